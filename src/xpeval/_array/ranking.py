"""Order statistics of a vector, each with the run of ties around it."""

from typing import NamedTuple, Protocol

import numpy as np

from . import backend
from .backend import Array, arange, bits, is_tensor, is_tuned, kind, namespace, on_host, place, to_host
from .encode import EXACT_FLOATS
from .extent import extent
from .sort import bucketize, sort_by, sortable

_FEW_EDGES = 64
_SORT_LENGTHS = 4
"""Up to this many times `KERNEL_LENGTH`, a sort is quicker than clearing the tables of bins."""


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


class _Sorted:
    def __init__(self, values: Array) -> None:
        self._values, self.size = comparable(values), values.shape[0]
        self._sorted = np.sort(self._values) if on_host(values) else namespace(values).sort(self._values, stable=False)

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
        if on_host(self._values) and edges.size <= _FEW_EDGES and not is_tuned(self._values):
            # Comparing with every edge vectorises, and a search does not.
            return np.add.reduce((self._values > edges[:, None]).view(np.uint8), 0, np.uint8)
        return bucketize(self._values, place(edges, self._values))


def comparable(values: Array) -> Array:
    """`values` in a type that every library can sort and search, and that `place` gives back."""
    if on_host(values):
        return values.astype(np.int32) if values.itemsize < 4 and kind(values) != "float" else sortable(values)
    xp = namespace(values)
    if kind(values) != "float":
        return xp.astype(values, xp.int64, copy=False)
    return xp.astype(values, xp.float32) if bits(values) < 32 else values


def compact(values: Array) -> Array:
    """`comparable(values)` with its entries side by side, since each pass over a table's column reads the table."""
    values = comparable(values)
    if on_host(values):
        return np.ascontiguousarray(values)
    return values.contiguous() if is_tensor(values) else values


def ranking(values: Array) -> Ranking:
    """Of a vector without NaN."""
    is_long = is_tuned(values) and values.size > _SORT_LENGTHS * backend.KERNEL_LENGTH
    if is_long and not (kind(values) == "int" and bits(values) == 64 and max(map(abs, extent(values))) > EXACT_FLOATS):
        from .kernels.ranking import Binned

        return Binned(values)
    return _Sorted(values)


def sorting_order(keys: Array) -> Array | None:
    """The order that sorts whole numbers from 0 up, or None if they already rise."""
    xp, n = namespace(keys), keys.shape[0]
    if n < 2 or xp.all(keys[1:] > keys[:-1]):
        return None
    if on_host(keys) and keys.max() < n:  # if each number occurs once, it is its own place
        order = np.full(n, -1, np.int64)
        order[keys] = np.arange(n)
        if order.min() >= 0:
            return order
    return sort_by(keys, arange(n, keys))[1]


def count_below(values: Array, reference: Array, *, rising: bool = False) -> tuple[Array, Array]:
    """For each value, how many of the sorted `reference` lie below it, and how many at or below it.

    With `rising`, the caller promises that `values` is a sorted vector too.
    """
    if rising and is_tuned(values):
        from .kernels import ranking

        return ranking.count_below(values, reference)
    if on_host(values):
        return reference.searchsorted(values), reference.searchsorted(values, "right")
    xp = namespace(values)
    return xp.searchsorted(reference, values), xp.searchsorted(reference, values, side="right")
