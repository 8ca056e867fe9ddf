"""Decision curves and logistic calibration curves."""

import numpy as np
from scipy.special import expit, logit

import xpeval as xe
from tests.metrics.test_risk import fit, risks
from tests.uncertainty.marks import each_library


@each_library
def test_decision_curves(backend, rng):
    y, z = risks(rng)
    models = {"$A$": backend(expit(z)), "B": backend(expit(z / 2))}
    ax = xe.plot.decision_curve(backend(y), models, thresholds=[0.1, 0.3], band=True, n_resamples=50, random_state=0)
    curve = xe.decision_curve(y, expit(z), thresholds=[0.1, 0.3])
    np.testing.assert_allclose(ax.lines[0].get_xydata().T, curve[:2], 1e-5)
    np.testing.assert_allclose(ax.lines[2].get_ydata(), curve.treat_all, 1e-4)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["$A$", "B", "Treat all", "Treat none"]
    assert len(ax.collections) == 2


def test_a_logistic_curve_joins_the_bins(rng):
    y, z = risks(rng)
    ax = xe.plot.calibration(y, z, from_logits=True)
    xe.plot.logistic_calibration(y, z, from_logits=True, ax=ax, band=True, n_resamples=50, random_state=0)
    (x, fitted), (intercept, slope) = ax.lines[-1].get_xydata().T, fit(y, z)
    np.testing.assert_allclose(x[[0, -1]], expit([z.min(), z.max()]))
    np.testing.assert_allclose(fitted, expit(intercept + slope * logit(x)))
    assert f"slope {slope:.2f}" in ax.lines[-1].get_label()


def test_their_bands_draw_themselves(rng):
    y, z = risks(rng)
    for curve, name in (("decision", "Net benefit"), ("logistic", "Observed share of positives")):
        assert xe.curve_band(curve, y, expit(z), n_resamples=20, random_state=0).plot().get_ylabel() == name
