"""What metrics keep of the rows.

A state turns a batch into records. Records give a summary, of the rows as they are or of a batch of resamples, and
every metric is a formula over one of the few kinds of summary. A stream stores records, and merges what it stores.
"""

from .base import ClassState, State, read_batch, read_shared
from .baselines import ClassLoss, ClassLossState, OrderedLoss, OrderedLossState
from .bins import BinRecords, Bins, BinState
from .cospread import CoSpreadState
from .count_records import HitRecords, IndicatorRecords, LabelRecords, PairRecords
from .counts import Confusion, Counts, Hits, RowCounts
from .images import ImageMeanState
from .labels import ConfusionState, CountState, HitState, LabelHitState
from .losses import Loss, LossState
from .margins import MarginState
from .moments import Moments
from .order import Order, ValueRecords
from .pairs import Ordered, Pairs, PairState
from .queries import QueryState
from .query_records import Lists, Measure, Queries
from .ranks import CurveState, RankState
from .records import RECORD_TYPES, Arrays, Records, Resampler
from .risks import Decisions, DecisionState, LogOdds, LogOddsState
from .row_means import RowMeanState
from .score_records import ColumnRecords, ScoreRecords
from .screened import can_screen, screened_totals
from .stored import Stored, entries, joined, keeps_weights, numbered
from .stored_scores import StoredScores, store
from .sweep import Sweep, Sweeps, as_floats, signed
from .term_records import MomentRecords, Reduced, TermRecords, difference, first_argument, moment_records
from .terms import MeanState, OrderState, TermState
from .whole_rows import WholeRecords, WholeState

__all__ = [
    "RECORD_TYPES",
    "Arrays",
    "BinRecords",
    "BinState",
    "Bins",
    "ClassLoss",
    "ClassLossState",
    "ClassState",
    "CoSpreadState",
    "ColumnRecords",
    "Confusion",
    "ConfusionState",
    "CountState",
    "Counts",
    "CurveState",
    "DecisionState",
    "Decisions",
    "HitRecords",
    "HitState",
    "Hits",
    "ImageMeanState",
    "IndicatorRecords",
    "LabelHitState",
    "LabelRecords",
    "Lists",
    "LogOdds",
    "LogOddsState",
    "Loss",
    "LossState",
    "MarginState",
    "MeanState",
    "Measure",
    "MomentRecords",
    "Moments",
    "Order",
    "OrderState",
    "Ordered",
    "OrderedLoss",
    "OrderedLossState",
    "PairRecords",
    "PairState",
    "Pairs",
    "Queries",
    "QueryState",
    "RankState",
    "Records",
    "Reduced",
    "Resampler",
    "RowCounts",
    "RowMeanState",
    "ScoreRecords",
    "State",
    "Stored",
    "StoredScores",
    "Sweep",
    "Sweeps",
    "TermRecords",
    "TermState",
    "ValueRecords",
    "WholeRecords",
    "WholeState",
    "as_floats",
    "can_screen",
    "difference",
    "entries",
    "first_argument",
    "joined",
    "keeps_weights",
    "moment_records",
    "numbered",
    "read_batch",
    "read_shared",
    "screened_totals",
    "signed",
    "store",
]
