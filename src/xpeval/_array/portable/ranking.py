"""Order statistics of a vector, each with the run of ties around it."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ..backend import Array, arange, bits, kind, namespace, place, to_host
from ..dispatch import primitive
from .extent import has_nan
from .sort import bucketize, sort_by


class Runs(NamedTuple):
    """On the host: a sort would put `value[i]` at the ranks `start[i]:stop[i]`."""

    value: np.ndarray
    start: np.ndarray
    stop: np.ndarray


class Ranking(Protocol):
    size: int

    def runs_at(self, ranks: np.ndarray) -> Runs:
        """The run that holds each rank."""

    def all_runs(self, limit: int) -> Runs | None:
        """Every run in rising order, or None if there are more than `limit`."""

    def bucketize(self, edges: np.ndarray) -> Array:
        """For each entry of the vector, how many of `edges`, which are rising `Runs.value`, lie below it."""


class Sorted:
    def __init__(self, values: Array) -> None:
        self._values, self.size = comparable(values), values.shape[0]
        self._sorted = namespace(values).sort(self._values, stable=False)

    def runs_at(self, ranks: np.ndarray) -> Runs:
        value = self._sorted[place(ranks, self._sorted)]
        return Runs(to_host(value), *map(to_host, count_below(value, self._sorted)))

    def all_runs(self, limit: int) -> Runs | None:
        xp = namespace(self._sorted)
        rises = self._sorted[1:] != self._sorted[:-1]
        if int(xp.count_nonzero(rises)) >= limit:
            return None
        return self.runs_at(np.append(0, to_host(xp.nonzero(rises)[0]) + 1))

    def bucketize(self, edges: np.ndarray) -> Array:
        return bucketize(self._values, place(edges, self._values))


def comparable(values: Array) -> Array:
    """`values` in a type that every library can sort and search, and that `place` gives back."""
    xp = namespace(values)
    if kind(values) != "float":
        return xp.astype(values, xp.int64, copy=False)
    return xp.astype(values, xp.float32) if bits(values) < 32 else values


@primitive
def compact(values: Array) -> Array:
    """`comparable(values)` with its entries side by side, since each pass over a table's column reads the table."""
    return comparable(values)


@primitive
def ranking(values: Array) -> Ranking:
    """Of a vector without NaN."""
    return Sorted(values)


@primitive
def column_rankings(table: Array) -> Callable[[int], Ranking | None]:
    """A function that gives the `ranking` of a column of `(rows, columns)`, or None if the column holds NaN.

    Threads may call it at once. A tuned form reads the table once for all its columns.
    """

    def of_column(index: int) -> Ranking | None:
        values = compact(table[:, index])
        return None if has_nan(values) else ranking(values)

    return of_column


@primitive
def sorting_order(keys: Array) -> Array | None:
    """The order that sorts whole numbers from 0 up, or None if they already rise."""
    xp, n = namespace(keys), keys.shape[0]
    if n < 2 or xp.all(keys[1:] > keys[:-1]):
        return None
    return sort_by(keys, arange(n, keys))[1]


def count_below(values: Array, reference: Array) -> tuple[Array, Array]:
    """For each value, how many of the sorted `reference` lie below it, and how many at or below it."""
    xp = namespace(values)
    return xp.searchsorted(reference, values), xp.searchsorted(reference, values, side="right")
