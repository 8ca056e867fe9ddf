"""Rows: all that is wanted of each row of class scores, in one read."""

from math import prod
from typing import Any

import numpy as np
import triton.language as tl
from triton.language.extra import libdevice

from ..backend import Array, bits, kind
from ..portable import rows as portable
from ..portable.rows import NEEDS_SOFTMAX, NEEDS_TRUTH, RowSummary
from .check import checked, like, noise
from .launch import blocks, empty, jit, launch, power_of_two, strides
from .loads import load, table, unpacked

_TILE = 1024


def _tile(scores: Array) -> tuple[int, int]:
    """Rows and columns. The long side lies along the axis whose entries are side by side."""
    n_classes = scores.shape[-1]
    steps = [abs(getattr(step, "value", step)) for step in strides(scores)]
    by_class = any(0 < step < steps[-1] and n > 1 for n, step in zip(scores.shape, steps, strict=True))
    size = _TILE // 2 if bits(scores) == 64 else _TILE
    columns = min(32, power_of_two(n_classes // 32)) if by_class else min(size, power_of_two(n_classes))
    return size // columns, columns


def _row_axes(scores: Array) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """The lengths and strides of the leading axes, innermost first, with neighbours joined where one stride serves."""
    lengths: list[int] = []
    steps: list[Any] = []
    for length, step in zip(scores.shape[-2::-1], strides(scores)[-2::-1], strict=True):
        if lengths and step == lengths[-1] * steps[-1]:
            lengths[-1] *= length
        elif length > 1:
            lengths.append(length)
            steps.append(step)
    return tuple(lengths or [1]), tuple(steps or [0])


def _sample(scores: Array, truth: Array | None, wanted: frozenset[str]) -> tuple[Any, ...]:
    rows, n_classes = 2 * _tile(scores)[0] + 5, min(scores.shape[-1], 2 * _TILE + 37)
    values = np.random.default_rng(0).integers(-1, 10, (n_classes, rows)) / 8
    values[-1, :4] = np.nan, np.inf, -np.inf, 30
    sample = like(values, scores).T
    if _tile(sample) != _tile(scores):
        sample = like(values.T, scores)
    return sample, None if truth is None else noise(truth, (rows,), stop=min(n_classes, 100) + 1), wanted


@checked(portable.row_summary.__wrapped__, _sample, tolerance=1e-5)
def row_summary(scores: Array, truth: Array | None, wanted: frozenset[str]) -> Any:
    if kind(scores) != "float":
        return NotImplemented
    n, n_classes = prod(scores.shape[:-1]), scores.shape[-1]
    index = "int8" if n_classes < 128 else "int32"
    types = {"best": index, "rank": index, "improbable": "bool"}
    out = RowSummary(**{name: empty(n, types.get(name, "float64"), scores) for name in wanted})
    rows, columns = _tile(scores)
    truth = None if wanted.isdisjoint(NEEDS_TRUTH) else table(truth)
    layout = *_row_axes(scores), strides(scores)[-1], n, n_classes
    softmax = not wanted.isdisjoint(NEEDS_SOFTMAX)
    launch(_rows, blocks(n, rows), scores, *layout, truth, *out, softmax, rows, columns)
    return out


def row_argmax(scores: Array) -> Array:
    return row_summary(scores, None, frozenset({"best"})).best if kind(scores) == "float" else NotImplemented


def row_rank(scores: Array, column: Array) -> Array:
    return row_summary(scores, column, frozenset({"rank"})).rank if kind(scores) == "float" else NotImplemented


def row_sum(rows: Array) -> Array:
    return row_summary(rows, None, frozenset({"total"})).total if kind(rows) == "float" else NotImplemented


@jit
def _rows(
    scores: tl.tensor,
    lengths: tl.tuple,
    row_strides: tl.tuple,
    class_stride: tl.tensor,
    n: tl.tensor,
    n_classes: tl.tensor,
    truth: tl.tuple,
    best_out: tl.tensor,
    rank_out: tl.tensor,
    top_out: tl.tensor,
    own_out: tl.tensor,
    total_out: tl.tensor,
    squares_out: tl.tensor,
    improbable_out: tl.tensor,
    log_sum_out: tl.tensor,
    log_own_out: tl.tensor,
    softmax_squares_out: tl.tensor,
    SOFTMAX: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Each lane keeps its own results for the columns that pass through it, and the lanes meet only at the end.

    The compiler drops whatever no output needs.
    """
    row = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    inside, rest = row < n, row
    first = scores + tl.zeros_like(row)
    for axis in tl.static_range(len(lengths) - 1):
        first += rest % lengths[axis] * row_strides[axis]
        rest //= lengths[axis]
    first += rest * row_strides[len(lengths) - 1]

    true_column = tl.zeros([ROWS], tl.int32)
    if truth is not None:
        true_column = tl.minimum(tl.maximum(load(truth, row, 0, inside).to(tl.int64), 0), n_classes - 1).to(tl.int32)
    # Only these fields need the score, so that others do not load it.
    needs_own = inside & (rank_out is not None or own_out is not None or log_own_out is not None)
    own = unpacked(tl.load(first + true_column.to(tl.int64) * class_stride, needs_own, 0))

    top = tl.full([ROWS, COLUMNS], float("-inf"), own.dtype)
    best = tl.zeros([ROWS, COLUMNS], tl.int32) + tl.arange(0, COLUMNS)[None, :]
    ahead, improbable = tl.zeros_like(best), tl.zeros_like(best)
    total, squares = tl.zeros([ROWS, COLUMNS], tl.float64), tl.zeros([ROWS, COLUMNS], tl.float64)
    # Both are relative to `top`. The first leaves out that score's own 1, so that a sure row keeps its tiny sum.
    exps, exp_squares = tl.zeros_like(top), tl.zeros_like(top)
    for start in range(0, n_classes, COLUMNS):
        wide_column = start + tl.arange(0, COLUMNS).to(tl.int64)[None, :]
        column, present = wide_column.to(tl.int32), inside[:, None] & (wide_column < n_classes)
        given = unpacked(tl.load(first[:, None] + wide_column * class_stride, present, 0))
        x = tl.where(present, given, float("-inf"))
        rises, is_other = x > top, column != true_column[:, None]
        if SOFTMAX:
            step = tl.where(x == float("-inf"), 0.0, tl.exp(-tl.abs(x - top)))
            exps = tl.where(rises, (exps + 1) * step, exps + step)
            if softmax_squares_out is not None:
                share, step = is_other.to(step.dtype), step * step
                exp_squares = tl.where(rises, exp_squares * step + share, exp_squares + share * step)
        best = tl.where(rises, column, best)
        top = tl.where(rises | (x != x), x, top)  # nothing rises above a NaN
        if rank_out is not None:
            ahead += ((x > own[:, None]) | ((x == own[:, None]) & (column < true_column[:, None]))).to(tl.int32)
        if improbable_out is not None:
            improbable = tl.where((given >= 0) & (given <= 1), improbable, 1)
        if total_out is not None:
            total += given.to(tl.float64)
        if squares_out is not None:
            other = tl.where(is_other, given, 0.0).to(tl.float64)
            squares += other * other

    has_nan = tl.max((top != top).to(tl.int32), 1) > 0
    row_top = tl.max(tl.where(top != top, float("-inf"), top), 1)
    row_best = tl.min(tl.where(top == row_top[:, None], best, 2**31 - 1), 1)
    _put(best_out, row, inside, tl.where(has_nan, -1, row_best))
    _put(top_out, row, inside, tl.where(has_nan, float("nan"), row_top))
    _put(own_out, row, inside, own)
    if rank_out is not None:
        _put(rank_out, row, inside, tl.where(has_nan, -1, tl.sum(ahead, 1)))
    if improbable_out is not None:
        _put(improbable_out, row, inside, tl.max(improbable, 1) > 0)
    if total_out is not None:
        _put(total_out, row, inside, tl.sum(total, 1))
    if squares_out is not None:
        _put(squares_out, row, inside, tl.sum(squares, 1))
    if SOFTMAX:
        is_best = best == row_best[:, None]
        scale = tl.where(is_best, 1.0, tl.exp(top - row_top[:, None]))
        others = tl.sum(tl.where(is_best, exps, (exps + 1) * scale), 1)
        others = tl.where(has_nan | (row_top == float("-inf")), float("nan"), others)
        log_sum = libdevice.log1p(others).to(tl.float64)
        below = tl.where(own == row_top, 0.0, own.to(tl.float64) - row_top.to(tl.float64))
        _put(log_sum_out, row, inside, log_sum)
        _put(log_own_out, row, inside, below - log_sum)
        if softmax_squares_out is not None:
            whole = 1 + others.to(tl.float64)
            _put(softmax_squares_out, row, inside, tl.sum(exp_squares * scale * scale, 1) / (whole * whole))


@jit
def _put(out: tl.tensor, row: tl.tensor, inside: tl.tensor, values: tl.tensor) -> None:
    if out is not None:
        tl.store(out + row, values.to(out.dtype.element_ty), inside)
