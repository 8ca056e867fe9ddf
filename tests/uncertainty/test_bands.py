from functools import partial

import numpy as np
import pytest
import sklearn.calibration
import sklearn.metrics as sk
from hypothesis import given
from hypothesis import strategies as st

import xpeval as xe
from tests.cases import data, weights
from tests.uncertainty.marks import each_library
from xpeval._array import LANES, Draws, crossings

band = partial(xe.curve_band, random_state=0, n_resamples=40)
X = np.array([0.013, 0.217, 0.533, 0.871])


@pytest.mark.parametrize("weighted", [False, True])
def test_estimates_lie_on_the_curves(backend, weighted):
    (y, s), w = data("binary-scores"), weights(120) if weighted else None
    fpr, tpr, _ = sk.roc_curve(y, s, sample_weight=w, drop_intermediate=False)
    run = partial(band, y_true=backend(y), y_score=backend(s), sample_weight=backend(w))
    roc, pr = run("roc", x=X), run("pr", x=X)
    backend.check((roc.x, roc.estimate), (X, np.interp(X, fpr, tpr)))
    odds = np.average(y == 0, weights=w) / np.average(y, weights=w)
    backend.check(pr.estimate, X / (X + odds * np.interp(X, tpr, fpr)))
    if not weighted:
        calibration = run("calibration", n_bins=8)
        backend.check(
            (calibration.estimate, calibration.x),
            sklearn.calibration.calibration_curve(y, s, n_bins=8, strategy="uniform"),
        )


@each_library
def test_corners_take_the_best_threshold(backend):
    y, s = backend([1, 0, 1, 1, 0, 1]), backend([6, 5, 4, 3, 2, 1])
    backend.check(band("roc", y, s, x=2).estimate, [1 / 4, 3 / 4, 1])
    backend.check(band("pr", y, s, x=4).estimate, [1, 2 / 3, 3 / 4, 2 / 3])


@given(st.integers(0, 999), st.integers(1, 400), st.sampled_from([1, 3, 12, 1000]), st.booleans())
def test_the_tuned_crossings_equal_the_portable_ones(seed, n, distinct, last):
    rng = np.random.default_rng(seed)
    values, mass = -np.sort(rng.integers(0, distinct, n) * 1.0), rng.integers(-2, 3, n) / 4
    counts, unit = rng.poisson(1, (LANES, n)), rng.permutation(n)
    run = partial(crossings, values, mass, shares=np.arange(1 - last, 9) / 8, last=last)
    for tuned, portable in zip(
        run(Draws(np.asfortranarray(counts, np.uint8), unit)), run(Draws(counts, unit)), strict=True
    ):
        np.testing.assert_allclose(tuned, portable, atol=1e-12)


@pytest.mark.parametrize("curve", ["roc", "pr", "calibration"])
def test_bands_nest(backend, curve):
    run = partial(band, curve, *map(backend, data("binary-scores")))
    point, whole = run(), run(simultaneous=True)
    nested = np.array([backend.host(x) for x in (whole.low, point.low, point.estimate, point.high, whole.high)])
    assert (np.diff(nested, axis=0, prepend=0, append=1) >= 0).all()
    assert np.mean(nested[4] - nested[0]) > np.mean(nested[3] - nested[1])
    assert "simultaneous" in repr(whole)
    assert whole.to_pandas().high.tolist() == nested[4].tolist()


@pytest.mark.parametrize("curve", ["roc", "pr", "calibration"])
def test_copies_of_a_row_count_once_in_a_group_and_fully_as_frequencies(curve):
    y, s = data("binary-scores", 300)

    def width(*arrays, **options):
        result = band(curve, *arrays, n_resamples=300, **options)
        return np.median(result.high - result.low)

    copies = np.repeat(y, 4), np.repeat(s, 4)
    assert width(*copies, groups=np.arange(1200) // 4) == pytest.approx(width(y, s), rel=0.2)
    assert width(*copies) == pytest.approx(width(y, s) / 2, rel=0.2)
    many = width(y, s, sample_weight=np.full(300, 100), frequency_weights=True)
    assert many == pytest.approx(width(np.repeat(y, 100), np.repeat(s, 100)), rel=0.2)


def test_a_perfect_ranking_has_an_open_band():
    result = band("roc", [0] * 50 + [1] * 20, np.arange(70), x=[0.5])
    np.testing.assert_allclose([result.low, result.high], [[0.025 ** (1 / 20)], [1]])


@each_library
@pytest.mark.parametrize("curve", ["roc", "pr"])
@pytest.mark.parametrize("simultaneous", [False, True])
def test_no_positives(backend, curve, simultaneous):
    with pytest.warns(xe.UndefinedMetricWarning, match="no positives"):
        result = band(curve, backend([0, 0, 0]), backend([1, 2, 3]), simultaneous=simultaneous)
    assert np.isnan([backend.host(x) for x in (result.estimate, result.low, result.high)]).all()
    assert result.n_undefined == 40


@pytest.mark.parametrize(
    ("curve", "options", "message"),
    [
        ("det", {}, "curve='det'"),
        ("roc", {"x": [0.5, 0.2]}, "rising"),
        ("pr", {"x": [0, 1]}, "above 0"),
        ("roc", {"x": 10**6}, "over the limit"),
        ("calibration", {"x": 5}, "n_bins"),
        ("roc", {"n_bins": 5}, "takes no option"),
    ],
)
def test_bad_requests(curve, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        band(curve, [0, 1], [0.2, 0.8], **options)


def test_precision_has_no_upper_end_before_the_second_positive():
    found = band("pr", np.isin(np.arange(100), [10, 20, 30, 40, 50]), -np.arange(100), x=[0.1, 0.3, 0.5])
    assert (found.high == 1).tolist() == [True, True, False]
