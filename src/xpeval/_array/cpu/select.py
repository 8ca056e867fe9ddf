"""Order statistics and binning without a sort."""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray

from ..threads import parallel_map, spans, threads_for
from .jit import kernel, plain
from .uncompiled.sort import sortable

_SAMPLE = 8192
_FEW_EDGES = 48


def select(values: ndarray, ranks: Sequence[int]) -> ndarray:
    """Bracket the ranks from a sample, and sort only the values between the brackets."""
    if values.ndim > 1:
        return np.array(parallel_map(lambda row: select(row, ranks), list(values), threads_for(2 * values.size)))
    n = values.size
    sample = np.sort(values[:: max(16, n // _SAMPLE) | 1])
    margin = 2.5 * sample.size**0.5  # five standard errors
    first, last = int(min(ranks) / n * sample.size - margin), int(max(ranks) / n * sample.size + margin)
    wanted = np.asarray(ranks)
    if first >= 0 and last < sample.size:
        low, high = sample[first].item(), sample[last].item()
        parts = parallel_map(lambda part: _between(plain(values[part]), low, high), spans(n))
        below, inside = sum(count for count, _ in parts), np.concatenate([kept for _, kept in parts])
        if below <= min(ranks) and max(ranks) < below + inside.size:
            values, wanted = inside, wanted - below
    return np.sort(sortable(values))[wanted]


@kernel
def _between(values: ndarray, low: float, high: float) -> tuple[int, ndarray]:
    kept = np.empty(values.size, values.dtype)
    below = count = 0
    for i in range(values.size):
        value = values[i]
        below += value < low
        kept[np.uint64(count)] = value
        count += (value >= low) & (value <= high)
    return below, kept[:count].copy()


def bucketize(values: ndarray, edges: ndarray) -> ndarray:
    flat, edges = values.reshape(-1), plain(edges)
    out = np.empty(flat.size, np.uint8 if edges.size < 256 else np.int32)
    parallel_map(lambda part: _bucketize(plain(flat[part]), edges, out[part]), spans(flat.size))
    return out.reshape(values.shape)


@kernel
def _bucketize(values: ndarray, edges: ndarray, out: ndarray) -> None:
    if edges.size <= _FEW_EDGES:  # comparing with every edge vectorises, and a search does not
        out[:] = 0
        for start in range(0, values.size, 2048):
            block, counts = values[start : start + 2048], out[start : start + 2048]
            for edge in edges:
                for i in range(block.size):
                    counts[i] += block[i] > edge
        return
    for i in range(values.size):
        first, length = 0, edges.size
        while length > 1:
            half = length >> 1
            first += half * (edges[np.uint64(first + half - 1)] < values[i])
            length -= half
        out[i] = first + (edges[np.uint64(first)] < values[i])
