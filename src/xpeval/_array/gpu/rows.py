"""Rows: all that is wanted of each row of class scores, in one read."""

from math import prod
from typing import Any, NamedTuple

import numpy as np
import triton.language as tl
from triton.language.extra import libdevice

from ..backend import Array, bits, kind, namespace
from ..portable import rows as portable
from ..portable import screened
from ..portable.rows import NEEDS_SOFTMAX, NEEDS_TRUTH, RowSummary
from ..portable.terms import Term
from .check import checked, like, noise
from .launch import blocks, empty, jit, launch, power_of_two, strides
from .loads import load, table, unpacked
from .terms import device_term

_TILE = 1024


def _tile(scores: Array) -> tuple[int, int]:
    """Rows and columns. The long side lies along the axis whose entries are side by side."""
    n_classes = scores.shape[-1]
    steps = [abs(getattr(step, "value", step)) for step in strides(scores)]
    by_class = any(0 < step < steps[-1] and n > 1 for n, step in zip(scores.shape, steps, strict=True))
    size = _TILE // 2 if bits(scores) == 64 else _TILE
    columns = min(32, power_of_two(n_classes // 32)) if by_class else min(size, power_of_two(n_classes))
    return size // columns, columns


class _Scores(NamedTuple):
    """As the kernels read them."""

    start: Array
    lengths: Any
    """Of the leading axes, innermost first, with neighbours joined where one stride serves."""
    row_strides: Any
    class_stride: Any
    n: Any
    n_classes: Any

    @classmethod
    def of(cls, scores: Array) -> "_Scores":
        lengths: list[int] = []
        steps: list[Any] = []
        for length, step in zip(scores.shape[-2::-1], strides(scores)[-2::-1], strict=True):
            if lengths and step == lengths[-1] * steps[-1]:
                lengths[-1] *= length
            elif length > 1:
                lengths.append(length)
                steps.append(step)
        sizes = prod(scores.shape[:-1]), scores.shape[-1]
        return cls(scores, tuple(lengths or [1]), tuple(steps or [0]), strides(scores)[-1], *sizes)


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
    layout, (rows, columns) = _Scores.of(scores), _tile(scores)
    index = "int8" if layout.n_classes < 128 else "int32"
    types = {"best": index, "rank": index, "improbable": "bool"}
    out = RowSummary(**{name: empty(layout.n, types.get(name, "float64"), scores) for name in wanted})
    truth, softmax = None if wanted.isdisjoint(NEEDS_TRUTH) else table(truth), not wanted.isdisjoint(NEEDS_SOFTMAX)
    launch(_rows, blocks(layout.n, rows), layout, truth, out, None, None, None, None, softmax, rows, columns)
    return out


def _sound_sample(logits: Array, truth: Array, term: Term, padding: int | None) -> tuple[Any, ...]:
    logits, truth, _ = _sample(logits, truth, frozenset())
    own = noise(truth, (logits.shape[0] - 4,), stop=min(logits.shape[1], 100))
    return logits[4:, :], own, term, None if padding is None else 1


@checked(screened.reduce_log_own.__wrapped__, _sound_sample, tolerance=1e-5)
def reduce_log_own(logits: Array, truth: Array, term: Term, padding: int | None) -> Any:
    if kind(logits) != "float" or (own := device_term(term, float, float)) is None:
        return NotImplemented
    layout, (rows, columns) = _Scores.of(logits), _tile(logits)
    sums = empty((blocks(layout.n, rows), 2), "float64", logits)
    arguments = layout, table(truth), RowSummary(), sums, padding, own.parameters, own.function
    launch(_rows, sums.shape[0], *arguments, True, rows, columns)
    return namespace(sums).sum(sums, axis=0)


def row_argmax(scores: Array) -> Array:
    return row_summary(scores, None, frozenset({"best"})).best if kind(scores) == "float" else NotImplemented


def row_sum(rows: Array) -> Array:
    return row_summary(rows, None, frozenset({"total"})).total if kind(rows) == "float" else NotImplemented


@jit
def _rows(
    scores: _Scores,
    truth: tl.tuple,
    out: RowSummary,
    sums: tl.tensor,
    padding: tl.tensor,
    parameters: tl.tuple,
    TERM: tl.constexpr,
    SOFTMAX: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Each lane keeps its own results for the columns that pass through it, and the lanes meet only at the end.

    The compiler drops whatever no output needs. `sums` has a program's part of `reduce_log_own`.
    """
    row = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    inside, rest, n_classes = row < scores.n, row, scores.n_classes
    first = scores.start + tl.zeros_like(row)
    for axis in tl.static_range(len(scores.lengths) - 1):
        first += rest % scores.lengths[axis] * scores.row_strides[axis]
        rest //= scores.lengths[axis]
    first += rest * scores.row_strides[len(scores.lengths) - 1]

    label = tl.zeros_like(row) if truth is None else load(truth, row, 0, inside).to(tl.int64)
    true_column = tl.minimum(tl.maximum(label, 0), n_classes - 1).to(tl.int32)
    own = unpacked(tl.zeros([ROWS], scores.start.dtype.element_ty))
    if out.rank is not None or out.own is not None or out.log_own is not None or sums is not None:
        own = unpacked(tl.load(first + true_column.to(tl.int64) * scores.class_stride, inside, 0))

    top = tl.full([ROWS, COLUMNS], float("-inf"), own.dtype)
    best = tl.zeros([ROWS, COLUMNS], tl.int32) + tl.arange(0, COLUMNS)[None, :]
    ahead, improbable = tl.zeros_like(best), tl.zeros_like(best)
    total, squares = tl.zeros([ROWS, COLUMNS], tl.float64), tl.zeros([ROWS, COLUMNS], tl.float64)
    # Both are relative to `top`. The first leaves out that score's own 1, so that a sure row keeps its tiny sum.
    exps, exp_squares = tl.zeros_like(top), tl.zeros_like(top)
    for start in range(0, n_classes, COLUMNS):
        wide_column = start + tl.arange(0, COLUMNS).to(tl.int64)[None, :]
        column, present = wide_column.to(tl.int32), inside[:, None] & (wide_column < n_classes)
        given = unpacked(tl.load(first[:, None] + wide_column * scores.class_stride, present, 0))
        x = tl.where(present, given, float("-inf"))
        rises, is_other = x > top, column != true_column[:, None]
        if SOFTMAX:
            step = tl.where(x == float("-inf"), 0.0, tl.exp(-tl.abs(x - top)))
            exps = tl.where(rises, (exps + 1) * step, exps + step)
            if out.softmax_squares is not None:
                share, step = is_other.to(step.dtype), step * step
                exp_squares = tl.where(rises, exp_squares * step + share, exp_squares + share * step)
        best = tl.where(rises, column, best)
        top = tl.where(rises | (x != x), x, top)  # nothing rises above a NaN
        if out.rank is not None:
            ahead += ((x > own[:, None]) | ((x == own[:, None]) & (column < true_column[:, None]))).to(tl.int32)
        if out.improbable is not None:
            improbable = tl.where((given >= 0) & (given <= 1), improbable, 1)
        if out.total is not None:
            total += given.to(tl.float64)
        if out.squares is not None:
            other = tl.where(is_other, given, 0.0).to(tl.float64)
            squares += other * other

    has_nan = tl.max((top != top).to(tl.int32), 1) > 0
    row_top = tl.max(tl.where(top != top, float("-inf"), top), 1)
    row_best = tl.min(tl.where(top == row_top[:, None], best, 2**31 - 1), 1)
    _put(out.best, row, inside, tl.where(has_nan, -1, row_best))
    _put(out.top, row, inside, tl.where(has_nan, float("nan"), row_top))
    _put(out.own, row, inside, own)
    if out.rank is not None:
        _put(out.rank, row, inside, tl.where(has_nan, -1, tl.sum(ahead, 1)))
    if out.improbable is not None:
        _put(out.improbable, row, inside, tl.max(improbable, 1) > 0)
    if out.total is not None:
        _put(out.total, row, inside, tl.sum(total, 1))
    if out.squares is not None:
        _put(out.squares, row, inside, tl.sum(squares, 1))
    if SOFTMAX:
        is_best = best == row_best[:, None]
        scale = tl.where(is_best, 1.0, tl.exp(top - row_top[:, None]))
        others = tl.sum(tl.where(is_best, exps, (exps + 1) * scale), 1)
        others = tl.where(has_nan | (row_top == float("-inf")), float("nan"), others)
        log_sum = libdevice.log1p(others).to(tl.float64)
        below = tl.where(own == row_top, 0.0, own.to(tl.float64) - row_top.to(tl.float64))
        _put(out.log_sum, row, inside, log_sum)
        _put(out.log_own, row, inside, below - log_sum)
        if sums is not None:
            counted = inside if padding is None else inside & (label != padding)
            values = tl.where(label == true_column, TERM(below - log_sum, below - log_sum, parameters), float("nan"))
            at = sums + 2 * tl.program_id(0).to(tl.int64)
            tl.store(at, tl.sum(counted.to(tl.float64), 0))
            tl.store(at + 1, tl.sum(tl.where(counted, values, 0.0), 0))
        if out.softmax_squares is not None:
            whole = 1 + others.to(tl.float64)
            _put(out.softmax_squares, row, inside, tl.sum(exp_squares * scale * scale, 1) / (whole * whole))


@jit
def _put(out: tl.tensor, row: tl.tensor, inside: tl.tensor, values: tl.tensor) -> None:
    if out is not None:
        tl.store(out + row, values.to(out.dtype.element_ty), inside)
