"""Intervals, from resampling by weights."""

from .bootstrap import ZeroWidthIntervalWarning, bootstrap
from .result import Interval

__all__ = ["Interval", "ZeroWidthIntervalWarning", "bootstrap"]
