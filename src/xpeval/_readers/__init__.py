"""Readers turn checked rows into records. Equal readers give equal records, which metrics may then share."""

from typing import Protocol

from .._intake import Rows
from .._summaries import Records
from .labels import CountReader, HitReader, PairReader
from .outputs import OrderReader, TermReader
from .probabilities import BinReader, Loss, LossReader
from .ranks import CurveReader, RankReader
from .row_means import RowMeanReader

__all__ = [
    "BinReader",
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
]


class Reader(Protocol):
    def read(self, rows: Rows) -> Records: ...
