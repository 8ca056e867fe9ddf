"""`average="samples"`: a metric of each row's labels, averaged over the rows."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from .._array import Array, namespace, widen
from .._intake import Batch, ClassUse, Options
from .._undefined import evaluate_as
from .base import ClassState, State
from .count_records import IndicatorRecords
from .labels import one_label_a_row, row_weights
from .score_records import ColumnRecords
from .term_records import MomentRecords


@dataclass(slots=True, unsafe_hash=True)
class RowMeanState(State):
    state: ClassState
    formula: Callable[[Any, Array | None], Array]
    """From a summary whose last axis is the rows, and which rows count, to their values. NaNs are left out."""

    @property
    def options(self) -> Options:
        return self.state

    @property
    def arrangement(self) -> Hashable:
        return self.state.arrangement

    def class_use(self) -> ClassUse:
        return self.state.class_use()

    def wants(self, n_classes: int) -> frozenset[str]:
        return self.state.wants(n_classes)

    def values(self, batch: Batch, by_row: Any, counted: Array | None) -> Array:
        return evaluate_as(batch.rows.metric, None, self.formula, by_row, counted)

    def records(self, batch: Batch) -> MomentRecords:
        records = self.state.source(batch).records(batch)
        if not isinstance(records, ColumnRecords | IndicatorRecords):
            raise one_label_a_row(batch.rows)
        weight = row_weights(batch)
        values = self.values(batch, records.by_row(), None if weight is None else weight > 0)
        xp = namespace(values)
        defined = ~xp.isnan(values)
        weight = widen(defined) if weight is None else xp.where(defined, weight, 0.0)
        return MomentRecords((xp.where(defined, values, 0.0),), weight, batch.origin)
