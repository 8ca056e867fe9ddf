"""`row_summary` and `reduce_terms` against their definitions."""

import numpy as np
import pytest
from scipy.special import log_softmax

from xpeval import _array as ax

EVERYTHING = frozenset(ax.RowSummary._fields)


def first_argument(_xp, a, _b):
    return a


def difference(_xp, a, b):
    return a - b


@pytest.mark.parametrize("shape", [(70, 3), (2, 5, 60)])
def test_row_summary(backend, shape, rng):
    scores, classes = rng.integers(-1, 40, shape) / 32, shape[-1]
    truth = rng.integers(-2, classes + 2, np.prod(shape[:-1]))
    rows, column = scores.reshape(-1, classes), truth.clip(0, classes - 1)
    own, logs = np.arange(classes) == column[:, None], log_softmax(rows, 1)
    expected = ax.RowSummary(
        rows.argmax(1),
        (np.argsort(-rows, 1, stable=True) == column[:, None]).argmax(1),
        rows.max(1),
        rows[own],
        rows.sum(1),
        (rows**2 * ~own).sum(1),
        ((rows < 0) | (rows > 1)).any(1),
        -logs.max(1),
        logs[own],
        (np.exp(2 * logs) * ~own).sum(1),
    )
    for wanted in (EVERYTHING, {"best"}, {"log_own", "rank"}):
        summary = ax.row_summary(backend(scores), backend(truth), frozenset(wanted))
        for name, ours, theirs in zip(ax.RowSummary._fields, summary, expected, strict=True):
            if name in wanted:
                np.testing.assert_allclose(ax.to_host(ours), theirs, 1e-12 if backend.wide else 1e-5)
            else:
                assert ours is None


@pytest.mark.parametrize("shape", [(300,), (300, 3)])
@pytest.mark.parametrize("dtype", ["bool", "int32", "float32"])
def test_a_term_without_weight_adds_nothing_and_only_a_mask_hides_it(backend, shape, dtype, rng):
    a, b = rng.normal(size=(2, *shape))
    weight = rng.integers(0, 3, 300).astype(dtype)
    kept = weight > 0
    spoilt = np.where(kept, a.T, np.resize([np.nan, np.inf], 300)).T
    errors, w = (a - b)[kept].T, weight[kept].astype(float)
    for values, sound in [(a, True), (spoilt, dtype == "bool")]:
        requests = [ax.Request(difference, backend(values), backend(b), how) for how in ("sum", "max", "spread")]
        with np.errstate(all="ignore"):
            total, largest, spread = results = ax.reduce_terms(requests, backend(weight))
        backend.check((total.first, largest.first), (errors @ w, errors.max(-1)))
        squares = spread.second - spread.first**2 / spread.weight
        backend.check(squares, (errors - (errors @ w / w.sum())[..., None]) ** 2 @ w)
        assert all((ax.to_host(sums.sound) == sound).all() for sums in results)


@pytest.mark.parametrize("bad", [-1.0, np.nan, np.inf])
@pytest.mark.parametrize("how", ["sum", "max"])
def test_a_bad_weight_is_unsound(backend, bad, how):
    values, weight = backend(np.arange(200.0)), backend(np.r_[np.ones(199), bad])
    with np.errstate(all="ignore"):
        assert not ax.reduce_terms([ax.Request(first_argument, values, values, how)], weight)[0].sound
