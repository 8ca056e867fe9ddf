"""Plots of predictions. Each takes `ax=` and returns it. Results draw themselves, with `.plot()`."""

from ._curves import calibration, cost_curve, det, precision_recall, roc
from ._matrices import confusion_matrix
from ._residuals import residuals

__all__ = ["calibration", "confusion_matrix", "cost_curve", "det", "precision_recall", "residuals", "roc"]
