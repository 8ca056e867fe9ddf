"""Calibration slopes and decision curves, against direct solutions of their equations."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

import xpeval as xe


def risks(rng, n=400, slope=0.7, shift=-0.5):
    z = np.round(rng.normal(-1, 1.5, n) * 64) / 64
    return (rng.random(n) < expit(shift + slope * z)).astype(np.int64), z


def fit(y, z, w=None):
    model = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-13).fit(z[:, None], y, w)
    return model.intercept_[0], model.coef_[0, 0]


def in_the_large(y, z, w=None):
    return brentq(lambda a: np.average(y - expit(a + z), weights=w), -1e5, 1e5, xtol=1e-14)


@pytest.mark.parametrize(("slope", "shift"), [(0.7, -0.5), (-3, 0), (0, -3), (8, 8)])
def test_slope_and_intercept(backend, rng, slope, shift):
    y, z = risks(rng, slope=slope, shift=shift)
    for w in (None, rng.integers(4, size=y.size)):
        for scores, options in ((z, {"from_logits": True}), (expit(z), {})):
            data, options = (backend(y), backend(scores)), options | {"sample_weight": backend(w)}
            backend.check(xe.calibration_slope(*data, **options), fit(y, z, w)[1], 1e-9)
            backend.check(xe.calibration_intercept(*data, **options), in_the_large(y, z, w), 1e-9)


@pytest.mark.parametrize(("scale", "offset"), [(1000, 0), (1e-6, 0), (1, 700), (30, -200)])
def test_wild_logits_converge(rng, scale, offset):
    y, z = risks(rng)
    wild = scale * z + offset
    assert xe.calibration_slope(y, wild, from_logits=True) * scale == pytest.approx(fit(y, z)[1])
    assert np.mean(expit(wild + xe.calibration_intercept(y, wild, from_logits=True))) == pytest.approx(y.mean())


@pytest.mark.parametrize("far", [1e6, 1e12, 3e38])
@pytest.mark.parametrize("count", [1, 1000])
def test_far_logits_change_nothing_if_they_are_right(rng, far, count):
    y, z = risks(rng)
    masked = np.r_[y, [0] * count], np.r_[z, [-far] * count]
    assert xe.calibration_slope(*masked, from_logits=True) == pytest.approx(fit(y, z)[1], 1e-9)
    assert xe.calibration_intercept(*masked, from_logits=True) == pytest.approx(in_the_large(y, z), 1e-9)


@pytest.mark.parametrize("gap", [1e-8, 1e-15, 1e-40])
def test_classes_that_barely_overlap_have_a_slope(gap):
    y, near = np.array([0, 1, 0, 1]), np.array([-2.0, -1, 1, 2])
    found = xe.calibration_slope([0, *y, 1], [-2, *near * gap, 3], from_logits=True)
    assert found == pytest.approx(fit(y, near)[1] / gap, 1e-9)
    # One pair in the wrong order pulls with gap / 2, and each of the two other rows with exp(-slope).
    assert xe.calibration_slope([0, 1, 0, 1], [-1, 0, gap, 1], from_logits=True) == pytest.approx(np.log(4 / gap))


@pytest.mark.parametrize("p", [[0.1, 0.2, 0.7, 0.8], [0.1, 0.5, 0.5, 0.8], [0.9, 0.8, 0.2, 0.1], [0.3] * 4])
def test_separated_risks_have_no_slope(backend, p):
    with pytest.warns(xe.UndefinedMetricWarning, match="do not overlap"):
        backend.check(xe.calibration_slope(backend([0, 0, 1, 1]), backend(p)), np.nan)


def test_refusals():
    with pytest.raises(ValueError, match="exactly 0 or 1 in row 1"):
        xe.calibration_slope([0, 1, 0], [0.2, 1.0, 0.4])
    with pytest.raises(ValueError, match="from_logits=True"):
        xe.net_benefit([0, 1], [-1.0, 2.0], threshold=0.2)
    with pytest.raises(ValueError, match="from 0 to under 1"):
        xe.net_benefit([0, 1], [0.1, 0.9], threshold=1)
    with pytest.raises(ValueError, match="rising"):
        xe.decision_curve([0, 1], [0.1, 0.9], thresholds=[0.5, 0.2])
    with pytest.warns(xe.UndefinedMetricWarning, match="no positives"):
        assert np.isnan(xe.calibration_intercept([0, 0], [0.2, 0.4]))


def benefit(y, p, t, w=None):
    return np.average((p >= t) * np.where(y, 1, -t / (1 - t)), weights=w)


def test_decision_curve(backend, rng):
    y, z = risks(rng)
    p, at = np.round(expit(z) * 8) / 8, np.arange(8) / 8  # many risks lie on a threshold
    for w in (None, rng.integers(4, size=y.size)):
        expected = at, *([benefit(y, own, t, w) for t in at] for own in (p, 1.0))
        backend.check(xe.decision_curve(backend(y), backend(p), thresholds=at, sample_weight=backend(w)), expected)
        backend.check(xe.net_benefit(backend(y), backend(p), threshold=0.25, sample_weight=backend(w)), expected[1][2])
    curve = xe.decision_curve(backend(y), backend(z), from_logits=True)
    backend.check(curve.net_benefit, [benefit(y, expit(z), t / 100) for t in range(1, 100)])


def test_streams(backend, rng):
    y, z = risks(rng)
    acc = xe.Accumulator(["calibration_slope", "net_benefit", "decision_curve"], from_logits=True, threshold=0.3)
    for rows in np.array_split(np.arange(y.size), 3):
        acc.update(backend(y[rows]), backend(z[rows]))
    found = acc.compute()
    backend.check(found["calibration_slope"], fit(y, z)[1], 1e-9)
    backend.check((found["net_benefit"], found["decision_curve"].net_benefit[29]), (benefit(y, expit(z), 0.3),) * 2)


@pytest.mark.parametrize("metric", [xe.calibration_slope, xe.calibration_intercept])
def test_resamples_equal_those_of_the_rows_themselves(backend, rng, metric):
    y, z = risks(rng, 80)
    options = {"n_resamples": 6, "method": "percentile", "random_state": 0}
    report = xe.evaluate(backend(y), backend(expit(z)), {"own": metric, "rows": lambda a, b: metric(a, b)}, **options)
    backend.check(report.get("own").distribution, backend.host(report.get("rows").distribution), 1e-9)


def test_a_decision_band_has_the_spread_of_a_mean(backend, rng):
    y, z = risks(rng, 2000)
    p, at = expit(z), [0.1, 0.3, 0.999]
    band = xe.curve_band("decision", backend(y), backend(p), x=at, random_state=0)
    backend.check(band.estimate, [benefit(y, p, t) for t in at])
    low, high = backend.host(band.low), backend.host(band.high)
    spread = [np.std((p >= t) * np.where(y, 1, -t / (1 - t))) / y.size**0.5 for t in at[:2]]
    np.testing.assert_allclose((high - low)[:2] / 2 / 1.96, spread, 0.1)
    assert low[2] < 0 < high[2]  # nobody was treated here, but somebody might be


def test_a_logistic_band_has_the_spread_of_the_fit(rng):
    y, z = risks(rng, 2000)
    at = np.array([0.05, 0.3, 0.8])
    band = xe.curve_band("logistic", y, expit(z), x=at, n_resamples=400, random_state=0)
    rows, points, coefficients = np.c_[np.ones_like(z), z], np.c_[np.ones(3), logit(at)], fit(y, z)
    np.testing.assert_allclose(band.estimate, expit(points @ coefficients))
    fitted = expit(rows @ coefficients)
    variance = np.diag(points @ np.linalg.inv(rows.T * fitted * (1 - fitted) @ rows) @ points.T)
    np.testing.assert_allclose((logit(band.high) - logit(band.low)) / 2 / 1.96, np.sqrt(variance), 0.15)
    wide = xe.curve_band("logistic", y, expit(z), x=at, n_resamples=400, random_state=0, simultaneous=True)
    assert np.all((wide.low < band.low) & (band.high < wide.high))
