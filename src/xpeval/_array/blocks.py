"""Work on score arrays a block of rows at a time, so that no temporary has their size."""

from collections.abc import Callable, Iterator
from math import prod

import numpy as np

from . import threads
from .backend import Array, is_tuned, namespace, on_host, unpacked
from .dispatch import uses_triton
from .memory import affordable
from .warmup import PASS, is_due, load

DEVICE_BLOCK = 2**25

RowFunction = Callable[..., tuple[Array, ...]]


def block_size(like: Array) -> int:
    """Elements in a block: what fits the cache on the host, and elsewhere enough to keep a GPU busy, if it has room."""
    return threads.CHUNK if on_host(like) else min(DEVICE_BLOCK, affordable(like))


def resamples_at_once(like: Array, footprint: int, *, from_draws: bool) -> int:
    """The resamples in a block, if each takes `footprint` numbers to summarise. `from_draws` says that their counts
    come from `draw_counts` or `deletion_counts`, which a GPU's kernels make as bytes, best read 32 at a time."""
    if on_host(like):
        return block_size(like) // footprint
    if not (from_draws and uses_triton(like)):
        return block_size(like) // (4 * footprint)
    room = 4 * block_size(like) // footprint  # a summary that has no kernel still fits
    return room - room % 32 if room > 32 else room


def _split(scores: Array, size: int) -> Iterator[Array]:
    each = prod(scores.shape[1:])
    if each > size and scores.ndim > 2:
        for i in range(scores.shape[0]):
            yield from _split(scores[i, ...], size)
    else:
        for part in threads.spans(scores.shape[0], size // each + 1):  # just long enough for the kernels
            yield scores[part, ...]


def map_rows(function: RowFunction, scores: Array, *per_row: Array) -> tuple[Array, ...]:
    """Call `function(rows, *their per_row entries)` on `(rows, classes)` blocks of `(..., classes)` scores.

    It returns a tuple of arrays with an entry for each row, and those are joined.
    """
    xp = namespace(scores)
    n_classes = scores.shape[-1]
    if scores.ndim == 2 and on_host(scores) and scores.size <= threads.CHUNK + n_classes:
        return function(_in_rows(unpacked(scores)), *per_row)
    jobs, start = [], 0
    for block in _split(scores, block_size(scores)):
        jobs.append((block, slice(start, start := start + prod(block.shape[:-1]))))

    def run(job: tuple[Array, slice]) -> tuple[Array, ...]:
        rows = xp.reshape(job[0], (-1, n_classes))
        if on_host(rows):
            rows = _in_rows(unpacked(rows))
        return function(rows, *(x[job[1], ...] for x in per_row))

    results = threads.parallel_map(run, jobs, threads.threads_for(3 * scores.size // 2) if on_host(scores) else 1)
    return results[0] if len(results) == 1 else tuple(xp.concat(parts) for parts in zip(*results, strict=True))


def _in_rows(x: np.ndarray) -> np.ndarray:
    if x.flags.c_contiguous or x.itemsize < 4 or not (is_tuned(x) and is_due(("in_rows", x.itemsize), x.size, PASS)):
        return np.ascontiguousarray(x)
    return load("cpu.layout", "in_rows")(x, x.dtype)
