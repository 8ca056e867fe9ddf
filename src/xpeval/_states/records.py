"""Rows reduced to what a summary needs of them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any, Self

from .._array import Array, Draws, as_index, fuses, namespace, take_rows, tally, widen
from .._intake import Origin

Arrays = dict[str, Array]
Resampler = Callable[[Array], Any]
"""From counts `(resamples, units)` to a summary with that leading axis. It may be called from any thread."""


RECORD_TYPES: dict[str, Any] = {}
"""By name, which is part of the format of checkpoints."""


@dataclass(slots=True)
class Records:
    """A stream keeps them as they are, or as their `totals`. Its checkpoints hold any further fields as plain data."""

    arrays: tuple[Array, ...]
    """Each has an entry for each record along axis 0."""
    weight: Array | None
    origin: Origin
    weighted: bool = field(default=False, kw_only=True)
    """Whether the caller gave weights. If not, any weight is a number of rows."""

    def __init_subclass__(cls) -> None:
        RECORD_TYPES[cls.__name__] = cls

    def summary(self) -> Any:
        raise NotImplementedError

    def resampler(self, unit: Array | None) -> Resampler:
        """Prepare for many batches of weights, in which record i counts as often as `unit[i]` was drawn."""
        raise NotImplementedError

    def units(self) -> Array | None:
        """A label for each record, if resamples must keep those with one label together."""
        return None

    def take(self, index: Array) -> Self:
        """These records, which may repeat, in this order. The caller must keep track of their rows."""
        weight = None if self.weight is None else take_rows(self.weight, index)
        return replace(self, arrays=tuple(take_rows(x, index) for x in self.arrays), weight=weight)

    @property
    def footprint(self) -> int:
        """About how many numbers it takes to summarise one resample."""
        return max(prod(self.cell_shape or ()), *(prod(x.shape) for x in self.arrays))

    @property
    def cell_shape(self) -> tuple[int, ...] | None:
        """If the arrays are vectors of codes, the number of codes in each: equal records are then cheap to find."""
        return None

    # The rest serves streams.

    def only(self, keep: Array) -> Self:
        """With no weight, and harmless values, outside the elements to `keep`. No shape changes."""
        xp = namespace(keep)
        keep = xp.reshape(xp.broadcast_to(keep[:, None], (keep.shape[0], self.origin.repeats)), (-1,))

        def kept(x: Array) -> Array:
            mask = xp.reshape(keep, (-1, *(1,) * (x.ndim - 1)))
            return xp.where(mask, x, xp.zeros((), dtype=x.dtype, device=x.device))

        weight = kept(self.weight) if self.weight is not None else keep if fuses(keep) else widen(keep)
        return replace(self, arrays=tuple(map(kept, self.arrays)), weight=weight)

    def storable(self) -> "Records":
        """The same records, in the form that `blank` describes."""
        return self

    def blank(self) -> "Records":
        """Without arrays, and with only plain data in the other fields."""
        return replace(self, arrays=(), weight=None, origin=Origin(repeats=self.origin.repeats))

    def unite(self, other: Self) -> Self:
        """With the fields that hold for the other's records too."""
        return replace(self, weighted=True) if other.weighted else self

    @property
    def n_cells(self) -> int | None:
        """How many records their totals amount to, or None if they have none."""
        return None

    def totals(self, key: Array | None = None, n_keys: int = 1) -> Arrays:
        """Arrays with an entry along axis 0 for each key, named for how they merge: `sum.*`, `max.*`, `spread.*`."""
        raise NotImplementedError

    def from_totals(self, totals: Arrays, keyed: bool) -> tuple["Records", Array]:
        """Records like these with those totals, and the entry that each came from. This may wait for the device."""
        raise NotImplementedError


RECORD_TYPES["Records"] = Records


@dataclass(slots=True)
class AdditiveRecords(Records):
    """Records whose summary is made of sums, so that there is nothing to prepare for resampling."""

    def summary(self, draws: Draws | None = None) -> Any:
        raise NotImplementedError

    def resampler(self, unit: Array | None) -> Resampler:
        return lambda counts: self.summary(Draws(counts, unit))


@dataclass(slots=True)
class TableRecords(AdditiveRecords):
    """The first arrays are codes of a cell in a table, for each column if they have any. The rest are summed."""

    screens = False
    """Whether a GPU may count vectors of them in the read that checks them."""

    @property
    def table_shape(self) -> tuple[int, ...]:
        raise NotImplementedError

    @property
    def n_cells(self) -> int | None:
        return prod(self.table_shape)

    def totals(self, key: Array | None = None, n_keys: int = 1) -> Arrays:
        shape = self.table_shape
        codes, values = self.arrays[: len(shape)], self.arrays[len(shape) :]
        tables = {f"sum.{i}": by_key(codes, shape, x, key, n_keys) for i, x in enumerate(values)}
        return {"sum.weight": self._counted(codes, shape, key, n_keys)} | tables

    def _counted(self, codes: tuple[Array, ...], shape: tuple[int, ...], key: Array | None, n_keys: int) -> Array:
        """Counts stay integers, which a device without float64 can still add exactly."""
        table = by_key(codes, shape, self.weight, key, n_keys)
        return table if self.weighted else as_index(table)

    def from_totals(self, totals: Arrays, keyed: bool) -> tuple[Records, Array]:
        weight, shape = totals["sum.weight"], self.table_shape
        xp, columns = namespace(weight), tuple(weight.shape[2:])
        weight, *values = (xp.reshape(x, (-1, *columns)) for _, x in sorted(totals.items(), reverse=True))
        used = xp.nonzero(xp.any(weight != 0, axis=1) if columns else weight != 0)[0]
        codes = [used // prod(shape[axis + 1 :]) % size for axis, size in enumerate(shape)]
        codes = [x == 1 if size == 2 else x for x, size in zip(codes, shape, strict=True)]
        if columns:
            codes = [xp.asarray(xp.broadcast_to(x[:, None], (x.shape[0], *columns)), copy=True) for x in codes]
        arrays = (*codes, *(take_rows(x, used) for x in reversed(values)))
        return replace(self, arrays=arrays, weight=widen(take_rows(weight, used))), used // prod(shape)


def by_key(codes: tuple[Array, ...], shape: tuple[int, ...], weight: Array | None, key: Array | None, n: int) -> Array:
    """A `tally` for each of `n` keys, as `(keys, cells[, columns])`."""
    first, xp = codes[0], namespace(codes[0])
    if key is not None:
        first = (key if first.ndim == 1 else key[:, None]) * shape[0] + as_index(first)
    table = tally((first, *codes[1:]), (n * shape[0], *shape[1:]), weight)
    if first.ndim == 1:
        return xp.reshape(table, (n, -1))
    return xp.moveaxis(xp.reshape(table, (first.shape[1], n, -1)), 0, -1)
