"""The state of metrics by query: which items belong together, and the checks of their relevance."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

from .._array import (
    Array,
    as_mask,
    is_value,
    kind,
    namespace,
    place,
    widen,
)
from .._intake import FINITE, NOT_NAN, Batch, Label, Options, Range, Rows, arrange_numbers, numeric_prediction
from .base import State
from .query_records import UNEVEN_WEIGHT, Lists, Measure, QueryRecords
from .records import Records

RELEVANCE = FINITE._replace(
    low=0,
    fault="{name} holds a negative or infinite relevance{found}, but {metric} needs 0 or more. If it marks padding, "
    "pass it as ignore_index=.",
)
_TRUE_OR_FALSE = Range(
    0,
    1,
    "{name} holds a value other than 0 and 1{found}, but {metric} needs true or false. Compare it with a threshold "
    "first, or if it marks padding, pass it as ignore_index=.",
)


@dataclass(slots=True, unsafe_hash=True)
class QueryState(State):
    """Matrices become a value for each query at once. Flat rows are kept, since more of their query may follow."""

    measure: Measure | None
    ignore_index: Label = None
    gains: Range | None = RELEVANCE
    """None if they must be 0 or 1."""
    needs_truth: bool = True
    """If not, the predictions are the gains, and there are no scores."""
    columns_may_vary = True

    def __post_init__(self) -> None:
        self.ignore_index = Options(ignore_index=self.ignore_index).ignore_index

    @property
    def arrangement(self) -> Hashable:
        return "queries", self.needs_truth

    def arrange(self, rows: Rows, class_axis: int | None = None) -> Batch:
        if rows.has_truth and not self.needs_truth:
            raise TypeError(f"{rows.metric} takes no truth. Pass None for y_true.")
        if rows.extra and "query" in rows.extra:
            return arrange_numbers(rows, columns=False)
        name, shape = rows.arguments[0] or rows.arguments[1], tuple(rows.truth.shape)
        is_column = shape[1:] == (1,) and self.needs_truth and self.ignore_index is None
        if len(shape) != 2 or is_column:
            raise ValueError(
                f"{name} has shape {shape}, but {rows.metric} needs to know the queries. Pass matrices of shape "
                "(queries, items), which is (1, items) for one query, or pass query= with a label for each row."
            )
        return arrange_numbers(rows, columns=True)

    def source(self, batch: Batch) -> State:
        return replace(self, measure=None) if batch.extra and "query" in batch.extra else self

    def records(self, batch: Batch) -> Records:
        gains, scores, kept = self._checked(batch)
        xp, weight = namespace(gains), batch.weight
        if self.measure is None:
            assert batch.extra is not None
            weight = weight if kept is None else widen(kept) if weight is None else xp.where(kept, weight, 0.0)
            return QueryRecords((gains, scores, batch.extra["query"]), weight, batch.origin)

        if gains.ndim == 1:
            gains, scores, kept = (None if x is None else x[:, None] for x in (gains, scores, kept))
        if weight is not None and weight.ndim == 2:
            kept, by_item = weight > 0 if kept is None else kept & (weight > 0), weight
            weight = xp.max(xp.where(kept, by_item, 0.0), axis=1)
            batch.refuse(kept & (by_item != weight[:, None]), UNEVEN_WEIGHT)
        if kept is not None:  # a row of nothing but padding is no query
            weight = widen(xp.any(kept, axis=1)) * (1.0 if weight is None else weight)
        if self.measure.least_items:
            items = place([gains.shape[1]], gains) if kept is None else xp.count_nonzero(kept, axis=1)
            few = xp.broadcast_to(items < self.measure.least_items, gains.shape[:1])
            batch.refuse(few if weight is None else few & (weight > 0), self.measure.too_few())
        return self.measure.records(Lists(gains, scores, kept), weight, batch.origin)

    def _checked(self, batch: Batch) -> tuple[Array, Array, Array | None]:
        """The gains, the scores, and where they are not padding."""
        gains, scores, kept, xp = batch.truth, numeric_prediction(batch), None, namespace(batch.truth)
        name = batch.rows.arguments[0] or batch.rows.arguments[1]
        if self.ignore_index is not None:
            kept = ~is_value(gains, self.ignore_index)
            gains, scores = (xp.where(kept, x, xp.zeros_like(x)) for x in (gains, scores))
        if batch.flags is None:
            batch.watch(gains, scores)
        if kind(gains) != "bool":
            batch.require(gains, self.gains or _TRUE_OR_FALSE, name)
        if self.gains is None and kind(gains) == "float":
            message = _TRUE_OR_FALSE.fault.format(name=name, metric=batch.rows.metric, found="")
            batch.refuse((gains > 0) & (gains < 1), message)
        if self.gains is None and (self.measure is None or kind(gains) == "float"):
            gains = as_mask(gains)
        if not self.needs_truth:
            return gains, gains, kept
        batch.require(scores, NOT_NAN)
        return gains, scores, kept
