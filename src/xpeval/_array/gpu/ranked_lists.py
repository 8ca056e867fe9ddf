"""Ranking within rows, in one read and with no sort: a tile of rows stays in registers, and gives up a run at a time.

A row too long for that is cut into pieces. Each hands on its leading runs, among which are all those of the row.
"""

from typing import Any, NamedTuple

import numpy as np
import triton.language as tl

from ..backend import Array, namespace
from ..portable import ranked_lists as portable
from ..portable.ranked_lists import AtRank, RankedSums
from ..portable.terms import Term
from .check import checked, like, noise
from .launch import blocks, empty, jit, launch, power_of_two
from .loads import load, table
from .terms import device_term

_TILE = 1024
_DEEPEST = 256  # each rank takes a pass over the tile, so past this a sort is quicker


class _Entries(NamedTuple):
    """Each is a `table`, or None. An entry may stand for several items, some of them relevant."""

    scores: Any
    gains: Any
    items: Any
    relevant: Any = None


def _sample(scores: Array, gains: Array, kept: Array | None, term: Term, discounts: Array) -> tuple[Any, ...]:
    width = min(scores.shape[1], 2**17)
    shape = (3 if width > 64 else 133, width)
    mask = None if kept is None else like(np.random.default_rng(2).random(shape) < 0.8, kept)
    own = noise(scores, shape, stop=50)
    return own, own if gains is scores else noise(gains, shape, 1, 3), mask, term, discounts


@checked(portable.ranked_sums.__wrapped__, _sample)
def ranked_sums(scores: Array, gains: Array, kept: Array | None, term: Term, discounts: Array) -> Any:
    (n, width), depth, traced = scores.shape, discounts.shape[0], device_term(term, AtRank)
    if depth > _DEEPEST or traced is None:
        return NotImplemented
    xp, is_ideal, totals = namespace(scores), scores is gains, None
    entries = _Entries(table(scores), None if is_ideal else table(gains), table(kept))
    while width > _TILE:
        pieces = blocks(width, _TILE)
        types = str(scores.dtype).removeprefix("torch."), "float64", "int32", "int32"
        runs = tuple(empty((n, pieces * depth), dtype, scores) for dtype in types)
        counts = empty((2, n, pieces), "float64", scores)
        launch(_leading_runs, n * pieces, entries, n, width, pieces, depth, runs, counts, _TILE)
        totals = xp.sum(counts, axis=-1) if totals is None else totals
        entries, width = _Entries(*map(table, runs)), pieces * depth
    out, columns = empty((3, n), "float64", scores), power_of_two(width)
    sizes = max(1, min(512 // columns, 128)), columns  # more rows would not fit the registers
    launch(_walk, blocks(n, sizes[0]), entries, n, width, totals, discounts, depth, out, *traced[:2], *sizes)
    return RankedSums(out[0, :], out[1, :], out[2, :])


@jit
def _entries(of: _Entries, row: tl.tensor, column: tl.tensor, inside: tl.tensor) -> tuple[tl.tensor, ...]:
    """Each entry's score and gain, and how many items and relevant ones it stands for."""
    score = load(of.scores, row, column, inside)
    if score.dtype.is_int() and score.dtype.primitive_bitwidth < 32:
        score = score.to(tl.int32)
    gain = (score if of.gains is None else load(of.gains, row, column, inside)).to(tl.float64)
    count = (inside if of.items is None else load(of.items, row, column, inside)).to(tl.int32)
    found = tl.where(gain > 0, count, 0) if of.relevant is None else load(of.relevant, row, column, inside)
    return score, gain, count, found


@jit
def _best_run(
    score: tl.tensor, gain: tl.tensor, count: tl.tensor, found: tl.tensor, lowest: tl.tensor
) -> tuple[tl.tensor, ...]:
    """Among the entries that still have a count: which are tied for the top, their score, and their sums."""
    top = tl.max(tl.where(count > 0, score, lowest[:, None]), 1)
    is_top = (count > 0) & (score == top[:, None])
    tied, relevant = tl.sum(tl.where(is_top, count, 0), 1), tl.sum(tl.where(is_top, found, 0), 1)
    return is_top, top, tl.sum(tl.where(is_top, gain, 0.0), 1), tied, relevant


@jit
def _lowest(score: tl.tensor, count: tl.tensor) -> tl.tensor:
    """A value of the scores' type that none of those that count lies below."""
    return tl.min(tl.where(count > 0, score, tl.zeros_like(score)), 1)


@jit
def _leading_runs(
    entries: _Entries,
    n: tl.tensor,
    width: tl.tensor,
    pieces: tl.tensor,
    depth: tl.tensor,
    runs: tl.tuple,
    totals: tl.tensor,
    COLUMNS: tl.constexpr,
) -> None:
    piece = tl.program_id(0).to(tl.int64) + tl.arange(0, 1)
    column = (piece % pieces * COLUMNS)[:, None] + tl.arange(0, COLUMNS)[None, :]
    score, gain, count, found = _entries(entries, (piece // pieces)[:, None], column, column < width)
    tl.store(totals + piece, tl.sum(count, 1).to(tl.float64))
    tl.store(totals + n * pieces + piece, tl.sum(found, 1).to(tl.float64))
    lowest = _lowest(score, count)
    for i in range(depth):
        is_top, top, gained, tied, relevant_tied = _best_run(score, gain, count, found, lowest)
        count = tl.where(is_top, 0, count)
        at = piece * depth + i
        tl.store(runs[0] + at, top.to(runs[0].dtype.element_ty))
        tl.store(runs[1] + at, gained)
        tl.store(runs[2] + at, tied)
        tl.store(runs[3] + at, relevant_tied)


@jit
def _walk(
    entries: _Entries,
    n: tl.tensor,
    width: tl.tensor,
    totals: tl.tensor,
    discounts: tl.tensor,
    depth: tl.tensor,
    out: tl.tensor,
    TERM: tl.constexpr,
    parameters: tl.tuple,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    row, column = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS), tl.arange(0, COLUMNS).to(tl.int64)[None, :]
    inside = (row < n)[:, None] & (column < width)
    score, gain, count, found = _entries(entries, row[:, None], column, inside)
    n_items, n_relevant = tl.sum(count, 1).to(tl.float64), tl.sum(found, 1).to(tl.float64)
    if totals is not None:
        n_items, n_relevant = tl.load(totals + row, row < n, 0), tl.load(totals + n + row, row < n, 0)

    lowest, zero = _lowest(score, count), tl.zeros([ROWS], tl.float64)
    rank, above, tied, relevant_above, relevant_tied = zero, zero, zero, zero, zero
    mean_gain, total, unfound = zero, zero, zero + 1
    for i in range(depth):
        is_top, _, gained, next_tied, next_relevant = _best_run(score, gain, count, found, lowest)
        starts = rank == above + tied
        count = tl.where(is_top & starts[:, None], 0, count)
        above, relevant_above = tl.where(starts, rank, above), relevant_above + tl.where(starts, relevant_tied, 0.0)
        tied = tl.where(starts, tl.maximum(next_tied, 1).to(tl.float64), tied)
        relevant_tied = tl.where(starts, next_relevant.to(tl.float64), relevant_tied)
        mean_gain = tl.where(starts, gained / tied, mean_gain)
        hazard = tl.minimum(relevant_tied / (above + tied - rank), 1.0)
        rank += 1
        value = TERM(
            rank, above, tied, relevant_above, relevant_tied, n_relevant, mean_gain, hazard * unfound, parameters
        )
        total += tl.where(rank <= n_items, value * tl.load(discounts + i), 0.0)
        unfound *= 1 - hazard
    tl.store(out + row, total, row < n)
    tl.store(out + n + row, n_items, row < n)
    tl.store(out + 2 * n + row, n_relevant, row < n)
