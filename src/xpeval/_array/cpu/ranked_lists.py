"""Ranking within lists on the CPU.

Nothing short is sorted. An item's count of higher scores, which vector compares find without a branch, is the rank at
which its run of ties starts. With few ranks wanted, a cheap bound first rules out most of the items.
"""

from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy import ndarray
from numpy import uint64 as u64

from .. import threads
from ..portable.encode import EXACT_FLOATS
from ..portable.extent import extent
from ..portable.ranked_lists import AtRank, RankedSums, Segments
from ..portable.terms import Term
from ..trace import Expression, trace
from . import radix
from .jit import Function, add_any_order, kernel, plain
from .layout import as_words, in_rows
from .terms import compiled
from .vectors import WIDTH, splat, vector_at

_COUNTED_BYTES = 2048  # comparing every pair of so many bytes of scores is quicker than sorting them
_SLACK = 14

Block = tuple[ndarray, ndarray, ndarray]
"""The scores and gains of some lists, one after another, and their bounds."""


def ranked_sums(scores: ndarray, gains: ndarray, kept: ndarray | None, term: Term, discounts: ndarray) -> RankedSums:
    def block(rows: slice) -> Block:
        own = [in_rows(x[rows], x.dtype).reshape(-1) for x in arrays]
        bounds = np.arange(rows.stop - rows.start + 1) * scores.shape[1]
        if kept is not None:
            index = np.flatnonzero(kept[rows])
            own, bounds = [x.take(index) for x in own], index.searchsorted(bounds)
        return own[0], own[-1], bounds

    arrays = [scores] if scores is gains else [scores, gains]
    return _by_block(block, threads.pieces(len(scores), threads.CHUNK // (2 * scores.shape[1])), term, discounts)


def segment_ranked_sums(
    scores: ndarray, gains: ndarray, segments: Segments, term: Term, discounts: ndarray
) -> RankedSums:
    order, bounds = segments

    def block(lists: slice) -> Block:
        own = bounds[lists.start : lists.stop + 1]
        index = slice(own[0], own[-1]) if order is None else order[own[0] : own[-1]].astype(np.intp)
        gained = gains[index]
        return gained if scores is gains else scores[index], gained, own - own[0]

    cuts = np.unique(bounds.searchsorted(np.r_[: bounds[-1] : threads.CHUNK // 4, bounds[-1]])).tolist()
    return _by_block(block, [slice(*ends) for ends in pairwise(cuts)], term, discounts)


def _by_block(block: Callable[[slice], Block], parts: list[slice], term: Term, discounts: ndarray) -> RankedSums:
    traced = trace(term, AtRank)
    assert traced is not None
    walk, sums = _walker(traced.expression, traced.parameters), np.empty((3, parts[-1].stop))
    discounts = plain(discounts)

    def run(lists: slice) -> None:
        scores, gains, bounds = block(lists)
        wide = plain(plain(gains).astype(np.float64, copy=False))
        scores, lengths = wide if scores is gains else _as_floats(scores), bounds[1:] - bounds[:-1]
        keys, outputs = np.zeros(int(lengths.max()) + WIDTH, scores.dtype), (sums[1, lists], sums[2, lists])
        runs = _runs(scores, wide, bounds, discounts.size, False, keys, *outputs)
        if not runs.size:
            scores, wide, is_long = scores.copy(), wide.copy(), lengths > _COUNTED_BYTES // keys.itemsize
            starts, stops, how = bounds[:-1][is_long], bounds[1:][is_long], radix.coding(keys.dtype, True)
            radix.sort_segments(as_words(scores), as_words(wide), how, starts, stops, _SLACK)
            runs = _runs(plain(scores), plain(wide), bounds, discounts.size, True, keys, *outputs)
        walk(runs, bounds, discounts, sums[2, lists], sums[0, lists])

    threads.parallel_map(run, parts)
    return RankedSums(*sums)


def _as_floats(scores: ndarray) -> ndarray:
    """In the same order. Each further type would be compiled for."""
    is_wide = scores.dtype.kind in "iu" and scores.itemsize == 8
    if is_wide and scores.size and max(map(abs, extent(scores))) > EXACT_FLOATS:
        scores = np.unique_inverse(scores)[1]
    if scores.dtype.kind in "biu":
        scores = scores.astype(np.float32 if scores.itemsize < 4 else np.float64)
    return plain(scores)


@intrinsic
def _count_higher(_context: Any, keys: Any, n: Any, start: Any, out: Any) -> Any:
    """For a vector's worth of keys from `start`, how many of the first `n` are higher."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        keys, n, start, out = arguments
        dtype = signature.args[0].dtype
        data = context.make_array(signature.args[0])(context, builder, keys).data
        own = builder.load(vector_at(context, builder, signature.args[0], keys, start), align=1)
        lanes = ir.VectorType(ir.IntType(dtype.bitwidth), WIDTH)
        counts = cgutils.alloca_once_value(builder, lanes(None))
        with cgutils.for_range(builder, n) as loop:
            is_higher = builder.fcmp_ordered(">", splat(builder, builder.load(builder.gep(data, [loop.index]))), own)
            builder.store(builder.sub(builder.load(counts), builder.sext(is_higher, lanes)), counts)
        wide = builder.zext(builder.load(counts), ir.VectorType(ir.IntType(64), WIDTH))
        builder.store(wide, vector_at(context, builder, signature.args[3], out, start), align=1)

    return numba.void(keys, numba.int64, numba.int64, out), generate


@kernel
def _runs(
    scores: ndarray,
    gains: ndarray,
    bounds: ndarray,
    depth: int,
    is_sorted: bool,
    keys: ndarray,
    items: ndarray,
    relevant: ndarray,
) -> ndarray:
    """A row for each list's leading ranks. Where a run of ties starts: its items, its relevant ones, and its gain.

    It gives up, and returns no rows, if it needs the long lists sorted and they are not.
    """
    runs = np.zeros((min(scores.size, depth * items.size) + 1, 3))
    above, where = np.empty(keys.size, np.int64), np.empty(keys.size, np.uint64)
    n_groups, counted = -(-3 * (depth + 1) // (2 * WIDTH)) * WIDTH, _COUNTED_BYTES // keys.itemsize
    slot, spare = 0, len(runs) - 1
    for s in range(items.size):
        start, n = u64(bounds[s]), bounds[s + 1] - bounds[s]
        found = 0
        for i in range(n):
            found += gains[start + u64(i)] > 0
        items[s], relevant[s] = n, found

        if n < 2 * n_groups or n_groups > counted:
            chosen = n
            for i in range(n):
                keys[i], where[i] = scores[start + u64(i)], start + u64(i)
        else:  # more than `depth` groups have an item at or above `bound`, so none below it can be among the leaders
            for i in range(n_groups):
                keys[i] = scores[start + u64(i)]
            for first in range(n_groups, n - n_groups + 1, n_groups):
                for i in range(n_groups):
                    score = scores[start + u64(first) + u64(i)]
                    keys[i] = score if score > keys[i] else keys[i]
            for i in range(0, n_groups, WIDTH):
                _count_higher(keys, n_groups, i, above)
            best = 0
            for i in range(n_groups):
                best = max(best, above[i] << 32 | i if above[i] <= depth else 0)
            bound, n_open, chosen = keys[u64(best & 0xFFFFFFFF)], 0, 0
            for i in range(n_groups):  # only these groups have an item above it
                above[u64(n_open)] = i
                n_open += keys[i] > bound
            for first in range(0, n - n_groups + 1, n_groups):
                for i in range(n_open):
                    where[u64(chosen)] = at = start + u64(first + above[i])
                    chosen += scores[at] > bound
            for i in range(n - n % n_groups, n):
                where[u64(chosen)] = start + u64(i)
                chosen += scores[start + u64(i)] > bound
            for i in range(chosen):
                keys[i] = scores[where[i]]
            if chosen < depth:  # the run of ties at the bound is among them
                tied, found, gain = 0, 0, 0.0
                for i in range(n):
                    is_tied, own = scores[start + u64(i)] == bound, gains[start + u64(i)]
                    tied, found = tied + is_tied, found + (is_tied & (own > 0))
                    gain = add_any_order(gain, own if is_tied else 0.0)
                runs[slot + chosen, 0], runs[slot + chosen, 1], runs[slot + chosen, 2] = tied, found, gain

        if chosen <= counted:
            for i in range(0, chosen, WIDTH):
                _count_higher(keys, chosen, i, above)
        elif is_sorted:
            first = 0
            for i in range(chosen):
                above[i] = first = first if keys[i] == keys[u64(first)] else i
        else:
            return runs[:0]
        for i in range(chosen):
            run, own = u64(slot + above[i] if above[i] < depth else spare), gains[where[i]]
            runs[run, 0] += 1
            runs[run, 1] += own > 0
            runs[run, 2] += own
        slot += min(n, depth)
    return runs


@cache
def _walker(expression: Expression, parameters: tuple[float, ...]) -> Function:
    term = compiled(expression)

    @kernel
    def walk(runs: ndarray, bounds: ndarray, discounts: ndarray, in_all: ndarray, totals: ndarray) -> None:
        slot = 0
        for s in range(totals.size):
            ranks = min(bounds[s + 1] - bounds[s], discounts.size)
            above = tied = relevant_above = relevant = gain = total = 0.0
            unfound = 1.0
            for i in range(ranks):
                run = u64(slot + i)
                if runs[run, 0]:
                    above, relevant_above = np.float64(i), relevant_above + relevant
                    tied, relevant, gain = runs[run, 0], runs[run, 1], runs[run, 2]
                hazard = min(relevant / (above + tied - i), 1.0)
                value = term(
                    i + 1.0, above, tied, relevant_above, relevant, in_all[s], gain / tied, hazard * unfound, parameters
                )
                total += value * discounts[i]
                unfound *= 1 - hazard
            totals[s] = total
            slot += ranks

    return walk
