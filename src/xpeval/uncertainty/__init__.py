"""Intervals, bands and reports, from resampling by weights."""

from .bands import Band, curve_band
from .bootstrap import bootstrap
from .differences import Difference, Differences
from .evaluate import evaluate
from .report import Report
from .result import Interval, ZeroWidthIntervalWarning

__all__ = [
    "Band",
    "Difference",
    "Differences",
    "Interval",
    "Report",
    "ZeroWidthIntervalWarning",
    "bootstrap",
    "curve_band",
    "evaluate",
]
