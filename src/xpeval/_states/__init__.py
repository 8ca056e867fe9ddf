"""The few summaries that every metric is a formula over, and the records that they are built from.

A summary may carry leading batch axes, which formulas ignore. Those that a stream keeps can `merge`.
"""

from .bins import BinRecords, Bins
from .count_records import HitRecords, IndicatorRecords, LabelRecords, PairRecords
from .counts import Confusion, Counts, Hits, RowCounts
from .moments import Moments, Reduced, TermRecords, difference, first_argument
from .order import Order, ValueRecords
from .records import Records, Resampler
from .score_records import ColumnRecords, ScoreRecords
from .sweep import Sweep, Sweeps, as_floats, signed

__all__ = [
    "BinRecords",
    "Bins",
    "ColumnRecords",
    "Confusion",
    "Counts",
    "HitRecords",
    "Hits",
    "IndicatorRecords",
    "LabelRecords",
    "Moments",
    "Order",
    "PairRecords",
    "Records",
    "Reduced",
    "Resampler",
    "RowCounts",
    "ScoreRecords",
    "Sweep",
    "Sweeps",
    "TermRecords",
    "ValueRecords",
    "as_floats",
    "difference",
    "first_argument",
    "signed",
]
