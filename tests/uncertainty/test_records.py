import numpy as np
import pytest

import xpeval as xe
from tests.cases import data
from tests.uncertainty.marks import each_library
from xpeval._array import as_index
from xpeval.metrics._naming import resolve
from xpeval.uncertainty.bootstrap import interval_of_records


def of_records(name, y, p, weight=None, frequency=None, **options):
    metric = resolve(name).metric
    definition, rows = metric.define(), metric.take_in(y, p, weight)
    if frequency is not None:
        frequency = as_index(metric.take_in(y, p, frequency).weight)
    return interval_of_records(
        metric, definition, definition.state.read(rows), rows.device, frequency, random_state=0, **options
    )


@each_library
@pytest.mark.parametrize(("name", "kind"), [("roc_auc", "binary-scores"), ("f1", "binary-labels")])
def test_records_give_what_their_rows_give(backend, name, kind):
    y, p = map(backend, data(kind))
    ours, theirs = of_records(name, y, p, n_resamples=50), xe.bootstrap(name, y, p, n_resamples=50, random_state=0)
    backend.check((ours.low, ours.high), (backend.host(theirs.low), backend.host(theirs.high)))


@pytest.mark.parametrize("name", ["accuracy", "mean_absolute_error", "expected_calibration_error"])
@pytest.mark.parametrize("scale", [1, 100])
@pytest.mark.parametrize("each", [None, np.array([0.5, 2, 1, 3])])
def test_a_record_stands_for_its_observations(name, scale, each):
    y, p, frequency = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), np.array([50, 25, 20, 105]) * scale
    if each is None and name == "expected_calibration_error":
        each = np.ones(4)
    ours = of_records(name, y, p, None if each is None else each * frequency, frequency, n_resamples=1000)
    y, p, each = (None if x is None else np.repeat(x, frequency) for x in (y, p, each))
    theirs = xe.bootstrap(name, y, p, sample_weight=each, n_resamples=1000, random_state=0)
    assert ours.estimate == pytest.approx(theirs.estimate)
    np.testing.assert_allclose([ours.low, ours.high], [theirs.low, theirs.high], atol=0.4 * theirs.standard_error)
