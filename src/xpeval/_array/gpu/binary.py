"""Binary labels as bytes in one read, after a search for the negative label that stops as soon as it can."""

from typing import Any, NamedTuple

import numpy as np
import triton.language as tl

from ..backend import Array, kind, namespace, place
from ..portable import binary as portable
from ..portable.binary import BinaryCodes
from ..portable.encode import EXACT_FLOATS
from .check import RAGGED, checked, like, noise
from .launch import blocks, empty, jit, launch
from .loads import load, table

_TILE = 1024
_LEAST_STEPS = 32
"""Tiles for a block, whose search usually ends at the first."""
_MOST_BLOCKS = 2048
_EXACT = tl.constexpr(EXACT_FLOATS)


class _Labels(NamedTuple):
    given: Any
    counted: Any
    n: Any
    rows: Any
    """For each block."""
    positive: Any


def _sample(
    labels: Array, counted: Array | None, negative: Array | None, _: int, __: int, takes_any: bool, *___: bool
) -> Any:
    values = np.random.default_rng(0).integers(-2, 5, RAGGED) / 2
    labels = like(values, labels) if kind(labels) == "float" else noise(labels, (RAGGED,), stop=3)
    counted = None if counted is None else noise(counted, (RAGGED,), 1)
    return labels, counted, None if negative is None else place([0, 0], negative), 0, 1, takes_any


@checked(portable.binary_codes.__wrapped__, _sample)
def binary_codes(
    labels: Array,
    counted: Array | None,
    negative: Array | None,
    usual: int,
    positive: int,
    takes_any: bool,
    is_known: bool = False,
) -> Any:
    xp, n = namespace(labels), labels.shape[0]  # the search sees for itself whether the label `is_known`
    rows = _TILE * max(_LEAST_STEPS, blocks(n, _TILE * _MOST_BLOCKS))
    n_blocks, shared = blocks(n, rows), (_Labels(table(labels), table(counted), n, rows, positive), takes_any, _TILE)
    best, votes, learnt = (empty(shape, "int64", labels) for shape in (n_blocks, (n_blocks, 2), 2))
    launch(_search, n_blocks, best, negative, usual, *shared)
    codes = empty(n, "int8", labels)
    launch(_code, n_blocks, codes, votes, learnt, xp.min(best), negative, *shared)
    return BinaryCodes(codes, learnt, xp.sum(votes, axis=0))


@jit
def _read(of: _Labels, row: tl.tensor, TAKES_ANY: tl.constexpr) -> tl.tuple:
    """Whole numbers, which of them are positive, and which could be the negative label."""
    x, is_whole = load(of.given, row, 0, row < of.n), row < of.n
    if x.dtype.is_floating():
        is_whole &= (x == tl.floor(x)) & (tl.abs(x) <= tl.full((), _EXACT, x.dtype))
        x = tl.where(is_whole, x, 0)
    number = x.to(tl.int64)
    possible = is_whole & (number != of.positive if TAKES_ANY else (number == 0) | (number == -1))
    if of.counted is not None:
        possible &= load(of.counted, row, 0, row < of.n)
    return number, is_whole & (number == of.positive), possible


@jit
def _search(
    best: tl.tensor, negative: tl.tensor, usual: tl.tensor, of: _Labels, TAKES_ANY: tl.constexpr, TILE: tl.constexpr
) -> None:
    """Each block's `best` is its first row with the usual label, or `n` plus its first with another, or `2 * n`."""
    block, n = tl.program_id(0).to(tl.int64), of.n
    start, stop, found = block * of.rows, tl.minimum((block + 1) * of.rows, n), 2 * n
    if negative is not None:
        stop = tl.where(tl.load(negative) > 0, start, stop)
    while (start < stop) & (found >= n):
        row = start + tl.arange(0, TILE).to(tl.int64)
        number, _, possible = _read(of, row, TAKES_ANY)
        found = tl.minimum(found, tl.min(tl.where(possible, tl.where(number == usual, row, n + row), 2 * n), 0))
        start += TILE
    tl.store(best + block, found)


@jit
def _code(
    codes: tl.tensor,
    votes: tl.tensor,
    learnt: tl.tensor,
    best: tl.tensor,
    negative: tl.tensor,
    of: _Labels,
    TAKES_ANY: tl.constexpr,
    TILE: tl.constexpr,
) -> None:
    block, found, n = tl.program_id(0).to(tl.int64), tl.load(best), of.n
    is_known = found < 2 * n
    label = load(of.given, found % n, 0, is_known).to(tl.int64)
    if negative is not None:
        was_known = tl.load(negative) > 0
        is_known, label = is_known | was_known, tl.where(was_known, tl.load(negative + 1), label)
    tl.store(learnt, is_known, block == 0)
    tl.store(learnt + 1, label, block == 0)

    negatives, rivals = tl.zeros([TILE], tl.int32), tl.zeros([TILE], tl.int32)
    for start in range(block * of.rows, tl.minimum((block + 1) * of.rows, n), TILE):
        row = start + tl.arange(0, TILE).to(tl.int64)
        number, is_positive, possible = _read(of, row, TAKES_ANY)
        is_negative = possible & (number == label)
        tl.store(codes + row, tl.where(is_negative, 0, tl.where(is_positive, 1, 2)), row < n)
        negatives += is_negative.to(tl.int32)
        rivals += (possible & ~is_negative).to(tl.int32)
    tl.store(votes + 2 * block, tl.sum(negatives.to(tl.int64), 0))
    tl.store(votes + 2 * block + 1, tl.sum(rivals.to(tl.int64), 0))
