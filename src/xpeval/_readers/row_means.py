"""`average="samples"`: a metric of each row's labels, averaged over the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .._array import Array, namespace, widen
from .._intake import Elements, Rows, arrange
from .._states import ColumnRecords, IndicatorRecords, TermRecords
from .labels import CountReader, one_label_a_row, row_weights
from .ranks import RankReader


@dataclass(slots=True, unsafe_hash=True)
class RowMeanReader:
    reader: CountReader | RankReader
    formula: Callable[[Any, Array | None], Array]
    """From a summary whose last axis is the rows, and which rows count, to their values. NaNs are left out."""

    def read(self, rows: Rows) -> TermRecords:
        return self.read_elements(arrange(rows, self.reader))

    def read_elements(self, elements: Elements) -> TermRecords:
        records = self.reader.read_elements(elements)
        if not isinstance(records, ColumnRecords) and not (
            isinstance(records, IndicatorRecords) and records.classes is not None
        ):
            raise one_label_a_row(elements.rows)
        weight = row_weights(elements)
        values = self.formula(records.by_row(), None if weight is None else weight > 0)
        xp = namespace(values)
        defined = ~xp.isnan(values)
        weight = widen(defined) if weight is None else xp.where(defined, weight, 0.0)
        return TermRecords.of_values(xp.where(defined, values, 0.0), weight, elements.origin)
