"""Intervals, bands and reports, from resampling by weights."""

from .bands import Band, curve_band
from .bootstrap import bootstrap
from .differences import Difference, Differences
from .evaluate import evaluate
from .gaps import Gap, Gaps
from .report import Report
from .result import Interval, Intervals, ZeroWidthIntervalWarning

__all__ = [
    "Band",
    "Difference",
    "Differences",
    "Gap",
    "Gaps",
    "Interval",
    "Intervals",
    "Report",
    "ZeroWidthIntervalWarning",
    "bootstrap",
    "curve_band",
    "evaluate",
]
