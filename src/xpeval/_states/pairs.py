"""Pairs of values, ordered by each in turn: the state of the rank correlations and of concordance."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from .._array import Array, TwoOrders, as_mask, kind, namespace, on_host, two_orders
from .._intake import NOT_NAN, Batch
from .base import State
from .records import Records, Resampler
from .weighings import Weighings


class Ordered(NamedTuple):
    """The predictions' order and the truth's, with what each entry has beside them."""

    orders: TwoOrders
    weight: Array | None
    exact: Array | None
    """False where the truth is censored."""


@dataclass(slots=True)
class Pairs:
    columns: list[tuple[TwoOrders, Weighings, Array | None]]
    n_columns: int | None
    unsorted: "RankedPairRecords | None" = None
    """Records without weights on a device, whose `columns` are made only once a formula needs them."""

    def each(self, formula: Callable[[Ordered], Array], plain: Callable[[Array, Array], Array] | None = None) -> Array:
        """The formula's values, with a last axis for the columns if there are any.

        `plain` gives the same from the predictions and the truth, if those have no weights.
        """

        def of_column(orders: TwoOrders, weighings: Weighings, exact: Array | None) -> Array:
            return weighings.apply(lambda weight: formula(Ordered(orders, weight, exact)))

        if self.unsorted is not None and plain is not None:
            pair = self.unsorted.arrays[1], self.unsorted.arrays[0]
            values = [plain(*(x[:, i] if x.ndim == 2 else x for x in pair)) for i in range(self.n_columns or 1)]
        else:
            if self.unsorted is not None and not self.columns:
                self.columns = self.unsorted.sorted_columns()
            values = [of_column(*column) for column in self.columns]
        return values[0] if self.n_columns is None else namespace(values[0]).stack(values, axis=-1)


@dataclass(slots=True)
class RankedPairRecords(Records):
    """The truth, the prediction, and for survival times whether the event was seen."""

    @property
    def n_columns(self) -> int | None:
        return self.arrays[0].shape[1] if self.arrays[0].ndim == 2 else None

    def _sorted(self, column: int, traced: bool) -> tuple[TwoOrders, Weighings, Array | None, Array | None]:
        truth, prediction, exact, weight = (
            x[:, column] if x is not None and x.ndim == 2 else x for x in (*(*self.arrays, None)[:3], self.weight)
        )
        orders, origin = two_orders(prediction, truth, traced=traced or weight is not None or exact is not None)
        weight, exact = (None if x is None else x[origin] for x in (weight, exact))
        return orders, Weighings.of(weight), exact, origin

    def sorted_columns(self) -> list[tuple[TwoOrders, Weighings, Array | None]]:
        return [self._sorted(column, False)[:3] for column in range(self.n_columns or 1)]

    def summary(self) -> Pairs:
        if self.weight is None and not on_host(self.arrays[0]):
            return Pairs([], self.n_columns, self)
        return Pairs(self.sorted_columns(), self.n_columns)

    def resampler(self, unit: Array | None) -> Resampler:
        columns = [self._sorted(column, True) for column in range(self.n_columns or 1)]
        columns = [(*own, origin if unit is None else unit[origin]) for *own, origin in columns]  # type: ignore[misc]
        return lambda counts: Pairs([(o, w.under(counts, u), exact) for o, w, exact, u in columns], self.n_columns)


@dataclass(slots=True, unsafe_hash=True)
class PairState(State):
    censored: bool = False
    """Whether the truth is a time, and `event=` says which are exact."""

    def records(self, batch: Batch) -> RankedPairRecords:
        rows, arrays = batch.rows, (batch.truth, batch.prediction)
        if batch.flags is None:
            batch.watch(*(x for x in arrays if kind(x) == "float"))
        for x, name in zip(arrays, rows.arguments, strict=True):
            batch.require(x, NOT_NAN, name)
        if not self.censored:
            return RankedPairRecords(arrays, batch.weight, batch.origin)
        if batch.truth.ndim == 2:
            raise ValueError(
                f"{rows.arguments[0]} has shape {tuple(batch.truth.shape)}. Pass one time and one risk for each row."
            )
        xp, event = namespace(batch.truth), (batch.extra or {}).get("event")
        if event is None:
            event = xp.ones_like(batch.truth, dtype=xp.bool)
        elif kind(event) != "bool":
            batch.require(event, NOT_NAN, "event")
            batch.refuse(
                (event != 0) & (event != 1),
                "event holds a value other than 0 and 1. Pass True where the event was seen, and False where the "
                "time is censored.",
            )
        return RankedPairRecords((*arrays, as_mask(event)), batch.weight, batch.origin)
