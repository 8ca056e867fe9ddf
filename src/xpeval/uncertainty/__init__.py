"""Intervals, from resampling by weights."""

from .bootstrap import bootstrap
from .result import Interval, ZeroWidthIntervalWarning

__all__ = ["Interval", "ZeroWidthIntervalWarning", "bootstrap"]
