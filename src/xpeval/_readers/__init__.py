"""Readers turn rows into records. Equal readers give equal records, which metrics may then share."""

from .base import ClassReader, Reader
from .labels import CountReader, HitReader, PairReader
from .outputs import OrderReader, TermReader, numeric_outputs
from .probabilities import BinReader, Block, Loss, LossReader
from .ranks import CurveReader, RankReader, lenient, row_sum_tolerance
from .row_means import RowMeanReader

__all__ = [
    "BinReader",
    "Block",
    "ClassReader",
    "CountReader",
    "CurveReader",
    "HitReader",
    "Loss",
    "LossReader",
    "OrderReader",
    "PairReader",
    "RankReader",
    "Reader",
    "RowMeanReader",
    "TermReader",
    "lenient",
    "numeric_outputs",
    "row_sum_tolerance",
]
