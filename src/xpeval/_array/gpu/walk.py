"""The kernels of a walk down sorted values.

Each row is cut into pieces. One kernel sums each piece, a second gives each the totals before it, and a third walks
them all at once. A tile has entries down its first axis, and a *lane* along its second for each resample, or without
resamples for each row.

They read a byte for each entry, its *mark*: 1 if it ends a run of ties, plus 2 if it is positive, plus 4 times the
number of rows that it stands for.
"""

from typing import Any, NamedTuple

import triton.language as tl

from ..backend import Array
from .keys import key_value, ordered, wide
from .launch import jit
from .loads import load
from .tiling import larger, largest, take

MANY = tl.constexpr(63)
"""The most rows that a mark can tell of. An entry with so many has its count looked up."""


class Marked(NamedTuple):
    """Sorted rows as the kernels read them."""

    marks: Array
    weight: Array
    """Signed floats, the counts of keys, or None."""
    draws: Any
    """If there are resamples: each entry's unit, the number of units, and the `table` of their counts."""
    n_resamples: Any
    n_rows: Any
    n: Any
    """The entries in a row."""
    span: Any
    """The entries in a piece."""


@jit
def mark(
    values: tl.tensor,
    sides: tl.tensor,
    counts: tl.tensor,
    marks: tl.tensor,
    size: tl.tensor,
    n: tl.tensor,
    KEYS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """With `KEYS`, the values are those of `sort_with_sides`."""
    i = tl.arange(0, BLOCK)
    at = tl.program_id(0).to(tl.int64) * BLOCK + i
    inside = at < size
    order = ordered(tl.load(values + at, inside))
    beyond = ordered(tl.load(values + at + 1, (i == BLOCK - 1) & (at + 1 < size)))
    following = tl.where(i == BLOCK - 1, beyond, tl.gather(order, tl.minimum(i + 1, BLOCK - 1), 0))
    if KEYS:
        side, differs = (order & 1).to(tl.int32), order >> 1 != following >> 1
    else:
        side, differs = 0 if sides is None else tl.load(sides + at, inside).to(tl.int32), order != following
    count = 1 if counts is None else tl.minimum(tl.load(counts + at, inside), MANY).to(tl.int32)
    tl.store(marks + at, (differs | (at % n == n - 1)).to(tl.int32) + 2 * side + 4 * count, inside)


@jit
def _lanes(of: Marked, LANES: tl.constexpr) -> tuple[tl.tensor, ...]:
    """This program's piece, and its lanes' rows, resamples and numbers, and which of the lanes exist."""
    groups = tl.cdiv(of.n_rows, LANES) if of.draws is None else tl.cdiv(of.n_resamples, LANES) * of.n_rows
    piece, group = tl.program_id(0) // groups, tl.program_id(0) % groups
    across = tl.arange(0, LANES)[None, :]
    if of.draws is None:
        row, resample = group * LANES + across, 0
        exists = row < of.n_rows
    else:
        row, resample = group % of.n_rows, group // of.n_rows * LANES + across
        exists = resample < of.n_resamples
    return piece, row, resample, resample * of.n_rows + row, exists


@jit
def _entries(
    of: Marked,
    at: tl.tensor,
    inside: tl.tensor,
    resample: tl.tensor,
    exists: tl.tensor,
    large: tl.tensor,
    PART: tl.constexpr,
) -> tuple[tl.tensor, ...]:
    """Which of a tile's entries end a run, and their weight on each side. Small whole weights are int32."""
    if of.draws is None and exists is not None:
        inside &= exists
    marked = tl.load(of.marks + at, inside, 0).to(tl.int32)
    amount, is_positive = marked >> 2, marked & 2 != 0
    if of.weight is not None:
        if of.weight.dtype.element_ty.is_floating():
            signed = wide(tl.load(of.weight + at, inside, 0))
            amount, is_positive = tl.abs(signed), signed > 0
            if large is not None:  # as in `running_sum`
                leading = (amount + tl.load(large)) - tl.load(large)
                amount = leading if PART == "leading" else amount - leading
        else:
            amount = tl.where(amount == MANY, tl.load(of.weight + at, amount == MANY, 0).to(tl.int32), amount)
    if of.draws is not None:
        unit = tl.minimum(tl.maximum(tl.load(of.draws[0] + at, inside, 0), 0), of.draws[1] - 1)
        drawn = load(of.draws[2], resample, unit, inside & exists)
        amount = amount * drawn.to(tl.int32 if drawn.dtype.primitive_bitwidth <= 8 else tl.float64)
    return marked & 1 != 0, tl.where(is_positive, amount, 0), tl.where(is_positive, 0, amount)


@jit
def _total(x: tl.tensor) -> tl.tensor:
    return tl.sum(x, 0, keep_dims=True).to(tl.float64)


@jit
def sum_pieces(
    of: Marked, own: tl.tensor, large: tl.tensor, PART: tl.constexpr, BLOCK: tl.constexpr, LANES: tl.constexpr
) -> None:
    """`own` is `(pieces, 5, lanes)`: tp, fp, the number of steps, and tp and fp as of the last step."""
    piece, row, resample, lane, exists = _lanes(of, LANES)
    i, zero = tl.arange(0, BLOCK)[:, None], tl.zeros((1, LANES), tl.float64)
    tp, fp, steps, last_tp, last_fp = zero, zero, zero, zero, zero
    for start in range(piece * of.span, tl.minimum((piece + 1) * of.span, of.n), BLOCK):
        ends, positive, negative = _entries(of, row * of.n + start + i, start + i < of.n, resample, exists, large, PART)
        last = tl.max(tl.where(ends, i, -1), 0, keep_dims=True)
        last_tp = tl.where(last < 0, last_tp, tp + _total(tl.where(i <= last, positive, 0)))
        last_fp = tl.where(last < 0, last_fp, fp + _total(tl.where(i <= last, negative, 0)))
        tp, fp, steps = tp + _total(positive), fp + _total(negative), steps + _total(ends.to(tl.int32))
    found, width = (tp, fp, steps, last_tp, last_fp), of.n_resamples * of.n_rows
    for k in tl.static_range(5):
        tl.store(own + (5 * piece + k) * width + lane, found[k], exists)


@jit
def _previous_end(ends: tl.tensor, BLOCK: tl.constexpr) -> tl.tensor:
    """For each of the `ends` in a tile, the place of the one before it, or -1. The search doubles its reach."""
    i = tl.broadcast_to(tl.arange(0, BLOCK)[:, None], ends.shape)
    found = tl.where(i > 0, take(tl.where(ends, i, -1), tl.maximum(i - 1, 0)), -1)
    reach = 1
    while tl.max((ends & (found < 0) & (i > reach)).to(tl.int32)) > 0:
        found = tl.maximum(found, take(found, tl.maximum(i - reach, 0)))
        reach *= 2
    return found


@jit
def _take(x: tl.tensor, index: tl.tensor, otherwise: tl.tensor) -> tl.tensor:
    """`x` at each lane's `index`, which is -1 for `otherwise`."""
    return tl.where(index < 0, otherwise, take(x, tl.maximum(index, 0)))


@jit
def _at(x: tl.tensor, i: tl.tensor, index: tl.tensor, otherwise: tl.tensor) -> tl.tensor:
    """As `_take`, with one index for each lane."""
    return tl.where(index < 0, otherwise, _total(tl.where(i == index, x, 0)))


@jit
def join_pieces(
    own: tl.tensor, before: tl.tensor, pieces: tl.tensor, width: tl.tensor, BLOCK: tl.constexpr, LANES: tl.constexpr
) -> None:
    """`before` is as `own`, but of all the earlier pieces together. One more piece has the totals of the whole row."""
    i, lane = tl.arange(0, BLOCK)[:, None], tl.program_id(0).to(tl.int64) * LANES + tl.arange(0, LANES)[None, :]
    zero = tl.zeros((1, LANES), tl.float64)
    base_tp, base_fp, base_steps, last_tp, last_fp = zero, zero, zero, zero, zero
    for start in range(0, pieces + 1, BLOCK):
        at, inside = (start + i) * 5 * width + lane, (start + i <= pieces) & (lane < width)
        earlier, follows, is_piece = own + at - 5 * width, inside & (start + i > 0), inside & (start + i < pieces)
        tp = base_tp + tl.cumsum(tl.load(earlier, follows, 0), 0)
        fp = base_fp + tl.cumsum(tl.load(earlier + width, follows, 0), 0)
        steps = base_steps + tl.cumsum(tl.load(earlier + 2 * width, follows, 0), 0)
        ends = tl.load(own + at + 2 * width, is_piece, 0) > 0
        step_tp, step_fp = tp + tl.load(own + at + 3 * width, ends, 0), fp + tl.load(own + at + 4 * width, ends, 0)
        previous, last = _previous_end(ends, BLOCK), tl.max(tl.where(ends, i, -1), 0, keep_dims=True)
        found = tp, fp, steps, _take(step_tp, previous, last_tp), _take(step_fp, previous, last_fp)
        for k in tl.static_range(5):
            tl.store(before + at + k * width, found[k], inside)
        last_tp, last_fp = _at(step_tp, i, last, last_tp), _at(step_fp, i, last, last_fp)
        bottom = i == BLOCK - 1
        base_tp, base_fp = _total(tl.where(bottom, tp, 0)), _total(tl.where(bottom, fp, 0))
        base_steps = _total(tl.where(bottom, steps, 0))


@jit
def _threshold(values: tl.tensor, at: tl.tensor, ends: tl.tensor, KEYS: tl.constexpr) -> tl.tensor:
    value = tl.load(values + at, ends, 0)
    return wide(value) if KEYS is None else key_value(value, KEYS == "float")


@jit
def reduce_steps(
    of: Marked,
    before: tl.tensor,
    values: tl.tensor,
    parameter: tl.tensor,
    own_numbers: tl.tuple,
    results: tl.tensor,
    TERM: tl.constexpr,
    LARGEST: tl.constexpr,
    THRESHOLD: tl.constexpr,
    KEYS: tl.constexpr,
    BLOCK: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    """`results` is `(pieces, lanes)`. The values are read only if the term reads its `THRESHOLD`."""
    piece, row, resample, lane, exists = _lanes(of, LANES)
    i, width = tl.arange(0, BLOCK)[:, None], of.n_resamples * of.n_rows
    own, whole = before + piece * 5 * width + lane, before + tl.cdiv(of.n, of.span) * 5 * width + lane
    base_tp, base_fp = tl.load(own, exists, 0), tl.load(own + width, exists, 0)
    last_tp, last_fp = tl.load(own + 3 * width, exists, 0), tl.load(own + 4 * width, exists, 0)
    positives, negatives = tl.load(whole, exists, 0), tl.load(whole + width, exists, 0)
    result = tl.full((1, LANES), float("-inf") if LARGEST else 0.0, tl.float64)
    for start in range(piece * of.span, tl.minimum((piece + 1) * of.span, of.n), BLOCK):
        at = row * of.n + start + i
        ends, positive, negative = _entries(of, at, start + i < of.n, resample, exists, None, None)
        tp, fp = base_tp + tl.cumsum(positive, 0).to(tl.float64), base_fp + tl.cumsum(negative, 0).to(tl.float64)
        previous, last = _previous_end(ends, BLOCK), tl.max(tl.where(ends, i, -1), 0, keep_dims=True)
        threshold = _threshold(values, at, ends, KEYS) if THRESHOLD else tp
        tp_before, fp_before = _take(tp, previous, last_tp), _take(fp, previous, last_fp)
        value = TERM(threshold, tp, fp, tp_before, fp_before, positives, negatives, parameter, own_numbers)
        value = tl.broadcast_to(tl.where(ends, value, float("-inf") if LARGEST else 0.0), (BLOCK, LANES))
        result = larger(result, largest(value)[None, :]) if LARGEST else result + _total(value)
        last_tp, last_fp = _at(tp, i, last, last_tp), _at(fp, i, last, last_fp)
        base_tp, base_fp = base_tp + _total(positive), base_fp + _total(negative)
    tl.store(results + piece * width + lane, result, exists)


@jit
def write_steps(
    of: Marked,
    before: tl.tensor,
    values: tl.tensor,
    table: tl.tuple,
    n_steps: tl.tensor,
    large: tl.tensor,
    PART: tl.constexpr,
    KEYS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """A vector's `(thresholds, tp, fp)`, whose last two start with a 0. The "rest" of the weights adds to those."""
    piece, i = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    own = before + 5 * piece
    base_tp, base_fp, written = tl.load(own), tl.load(own + 1), tl.load(own + 2).to(tl.int64)
    for start in range(piece * of.span, tl.minimum((piece + 1) * of.span, of.n), BLOCK):
        at = start + i
        ends, positive, negative = _entries(of, at, at < of.n, None, None, large, PART)
        tp, fp = base_tp + tl.cumsum(positive, 0).to(tl.float64), base_fp + tl.cumsum(negative, 0).to(tl.float64)
        step = written + tl.cumsum(ends.to(tl.int32), 0)
        kept = ends & (step > 0) & (step <= n_steps)
        if PART == "rest":
            tp, fp = tp + tl.load(table[1] + step, kept, 0), fp + tl.load(table[2] + step, kept, 0)
        else:
            tl.store(table[0] + step - 1, _threshold(values, at, kept, KEYS), kept)
        tl.store(table[1] + step, tp, kept)
        tl.store(table[2] + step, fp, kept)
        base_tp, base_fp = base_tp + tl.sum(positive).to(tl.float64), base_fp + tl.sum(negative).to(tl.float64)
        written += tl.sum(ends.to(tl.int32))
    tl.store(table[1], 0, piece == 0)
    tl.store(table[2], 0, piece == 0)
