"""Rows in time order."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import scipy.fft

import xpeval as xe
from benchmarks.hard_designs import errors_in_time
from tests.cases import data
from xpeval.uncertainty.dependence import Series, cluster_degrees

bootstrap = partial(xe.bootstrap, random_state=0, n_resamples=200)


def timed(values):
    return pd.Series(values, pd.date_range("2020", periods=len(values)))


@pytest.mark.parametrize(
    ("metric", "kind"), [("mae", "regression"), ("f1", "binary-labels"), ("roc_auc", "binary-scores")]
)
def test_blocks_are_drawn_as_groups(backend, metric, kind):
    run = partial(bootstrap, metric, *map(backend, data(kind)), n_resamples=40)
    blocks = run(block_size=12)
    backend.check(blocks.distribution, backend.host(run(groups=np.arange(120) // 12).distribution))
    assert blocks.method.endswith(", blocks of 12")


@pytest.mark.parametrize("size", [1, 50])
@pytest.mark.usefixtures("every_kernel")
def test_groups_of_counted_rows_give_what_their_rows_give(backend, size):
    y, p = data("binary-labels", 600)
    options = {"groups": np.arange(600) // size, "n_resamples": 40, "random_state": 0}
    report = xe.evaluate(backend(y), backend(p), ["error_rate", "f1", "mae"], **options)
    backend.check(report.get("error_rate").distribution, backend.host(report.get("mae").distribution))


def test_a_rising_time_index_asks_for_blocks(rng):
    errors = errors_in_time(rng, 400, 8, 0)
    run = partial(bootstrap, "mae", y_pred=0 * errors)
    auto, plain = run(timed(errors)), run(errors)
    assert "auto blocks of" in auto.method
    assert auto.high - auto.low > 1.7 * (plain.high - plain.low)
    assert repr(auto) == repr(run(errors, block_size="auto"))
    assert repr(run(timed(errors), block_size=1)) == repr(plain)
    assert "blocks" not in run(timed(errors), groups=np.arange(400) // 8).method
    assert "blocks" not in run(timed(errors)[::-1]).method


def test_reports_and_bands_in_time_order(rng):
    y = errors_in_time(rng, 600, 20, 0) > 0
    scores = {name: y + errors_in_time(rng, 600, 20, 0) for name in "AB"}
    run = partial(xe.evaluate, timed(y), scores, "roc_auc", by=np.arange(600) % 2, n_resamples=100, random_state=0)
    report, plain = run(), run(block_size=1)
    assert "time order" in repr(report)
    assert "auto blocks" in report.difference("roc_auc", "A", "B", subgroup=1).method

    def width(x):
        return np.mean(x.high - x.low)

    assert width(report.differences()[0]) > 2 * width(plain.differences()[0])
    assert width(report.gaps()[0]) < width(report.get(model="A"))  # alternate rows share their slow changes
    band = partial(xe.curve_band, "roc", y_score=scores["A"], n_resamples=100, random_state=0)
    assert width(band(timed(y))) > 2 * width(band(y))


def test_the_cosine_estimate(rng):
    series = Series(np.diff(rng.normal(size=201)), 200)  # it does not persist, so nothing is corrected
    error = series.standard_error()
    cosines = scipy.fft.dct(series.influence, norm="ortho")[1 : error.degrees + 1]
    assert error == pytest.approx((np.sqrt(200 * np.mean(cosines**2)), round(0.4 * 200 ** (2 / 3))))
    assert Series(np.cumsum(rng.normal(size=200)), 200).degrees() <= 3


@pytest.mark.parametrize("sizes", [[7] * 9, [500] + [10] * 5, [1, 2, 3, 9]])
def test_degrees_of_freedom_from_the_hat_matrix(sizes):
    n, member = sum(sizes), np.repeat(np.eye(len(sizes)), sizes, axis=0)
    adjusted = (np.eye(n) - 1 / n) @ member / np.sqrt(1 - np.divide(sizes, n))
    values = np.linalg.eigvalsh(adjusted.T @ adjusted)
    assert cluster_degrees([(np.divide(sizes, n), 1.0)]) == pytest.approx(values.sum() ** 2 / (values**2).sum())


@pytest.mark.parametrize(
    ("options", "message", "advice"),
    [
        ({"block_size": 61}, "block_size='auto'", {"block_size": "auto"}),
        ({"block_size": "automatic"}, "'auto'", {"block_size": "auto"}),
        ({"block_size": 5, "groups": np.arange(120) // 3}, "Pass groups alone", {"block_size": None}),
        ({"stratify": True}, "block_size=1", {"block_size": 1}),
    ],
)
def test_refusals_and_their_advice(options, message, advice):
    y, p = data("binary-labels")
    with pytest.raises(ValueError, match=message):
        bootstrap("f1", timed(y), p, **options)
    assert bootstrap("f1", timed(y), p, **options | advice).estimate == xe.f1_score(y, p)
