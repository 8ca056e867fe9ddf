"""Order statistics from a sort of keys alone."""

from collections.abc import Callable
from typing import Any

import numpy as np
import triton.language as tl

from ..backend import Array, bits, kind, namespace, place, to_host
from ..portable.ranking import Ranking, Runs
from ..portable.sort import changes
from ..portable.steps import end_flags
from .check import RAGGED, checked, like, noise
from .keys import BLOCK, column_keys, has_keys, mirrored, ordered_by_arrays, sort_alone
from .launch import blocks, empty, jit, launch
from .search import chunk_length, hold, search

_SPAN = 8 * BLOCK


def ranking(values: Array) -> Ranking:
    if not has_keys(values, values.shape[0]):
        return NotImplemented
    return _Distinct(column_keys(values[:, None])[0, :], values)


def column_rankings(table: Array) -> Callable[[int], Ranking | None]:
    if not has_keys(table, table.shape[0]):
        return NotImplemented
    keys = column_keys(table)

    def of_column(index: int) -> Ranking | None:
        found = _Distinct(keys[index, :], table)
        return None if kind(table) == "float" and found.has_nan() else found

    return of_column


class _Distinct:
    """A `Ranking` that knows the rank at which each distinct value starts. `like` has the values' type."""

    def __init__(self, keys: Array, like: Array) -> None:
        xp, self._keys, self.size = namespace(keys), keys, keys.shape[0]
        self._dtype = np.dtype(f"float{max(32, bits(like))}" if kind(like) == "float" else "int64")
        self._sorted, counts = sort_alone(keys, keep=True)
        self._repeats = counts is None
        if counts is None:
            (self._bounds,) = xp.nonzero(end_flags(changes(self._sorted)))
        else:
            self._bounds = xp.empty(counts.shape[0] + 1, dtype=xp.int64, device=keys.device)
            self._bounds[:1] = 0
            xp.cumsum(counts, 0, out=self._bounds[1:])

    def _values(self, keys: np.ndarray) -> np.ndarray:
        return mirrored(keys.astype(f"i{self._dtype.itemsize}")).view(self._dtype) if self._dtype.kind == "f" else keys

    def has_nan(self) -> bool:
        ends = to_host(self._sorted[:: max(1, self._sorted.shape[0] - 1)])
        return bool(np.isnan(self._values(ends)).any())

    def _runs(self, numbers: Array) -> Runs:
        xp, start, stop = namespace(numbers), self._bounds[numbers], self._bounds[numbers + 1]
        keys = xp.astype(self._sorted[start if self._repeats else numbers], xp.int64)
        keys, start, stop = to_host(xp.stack([keys, start, stop]))
        return Runs(self._values(keys), start, stop)

    def runs_at(self, ranks: np.ndarray) -> Runs:
        wanted = place(ranks.astype(np.int64), self._bounds)
        return self._runs(namespace(wanted).searchsorted(self._bounds, wanted, side="right") - 1)

    def all_runs(self, limit: int) -> Runs | None:
        count = self._bounds.shape[0] - 1
        return None if count > limit else self._runs(place(np.arange(count), self._bounds))

    def bucketize(self, edges: np.ndarray) -> Array:
        return _bucketize(self._keys, like(ordered_by_arrays(edges), self._keys))


@jit
def _slices(
    keys: tl.tensor,
    edges: tl.tensor,
    out: tl.tensor,
    n: tl.tensor,
    n_edges: tl.tensor,
    chunk: tl.tensor,
    SPAN: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    first, held = tl.program_id(0).to(tl.int64) * SPAN, hold(edges, n_edges, chunk, True)
    for start in range(first, tl.minimum(first + SPAN, n), BLOCK):
        at = start + tl.arange(0, BLOCK)[:, None]
        below, _ = search(edges, n_edges, chunk, held, tl.load(keys + at, at < n, 0), at < n)
        tl.store(out + at, below, at < n)


def _sample(keys: Array, edges: Array) -> tuple[Any, ...]:
    return noise(keys, (RAGGED,), stop=700), like(np.arange(70 if edges.shape[0] < 256 else 300) * 2, edges)


@checked(lambda keys, edges: namespace(keys).searchsorted(edges, keys), _sample)
def _bucketize(keys: Array, edges: Array) -> Array:
    n, n_edges = keys.shape[0], edges.shape[0]
    if not n_edges:
        return NotImplemented
    out = empty(n, "uint8" if n_edges < 256 else "int32", keys)
    launch(_slices, blocks(n, _SPAN), keys, edges, out, n, n_edges, chunk_length(n_edges), _SPAN, BLOCK)
    return out
