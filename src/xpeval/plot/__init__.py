"""Plots of predictions. Each takes `ax=` and returns it. Results draw themselves, with `.plot()`."""

from ._curves import calibration, cost_curve, det, precision_recall, roc
from ._matrices import confusion_matrix
from ._residuals import residuals
from ._risk import decision_curve, logistic_calibration

__all__ = [
    "calibration",
    "confusion_matrix",
    "cost_curve",
    "decision_curve",
    "det",
    "logistic_calibration",
    "precision_recall",
    "residuals",
    "roc",
]
