"""Tally: range checks and counts in one read, in a private table for each block as far as that is small."""

import sys
from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import triton.language as tl

from ..backend import Array, as_index, bits, is_tensor, kind, namespace, widen
from ..portable import screened
from ..portable import tally as portable
from ..portable.draws import Draws
from ..portable.reduce import Request, reduce_terms
from ..portable.screened import LabelTally, Rule
from .check import RAGGED, checked, noise
from .launch import blocks, empty, jit, launch, power_of_two
from .loads import MOST_RULES, Inputs, keep_left_out, load_all, screen

_LEAST_ROWS = 2**15
"""For a block, so that its private tables cost little beside them."""
_MOST_BLOCKS = 2048
_PAST_PRIVATE = 1100
"""More cells than a private table has."""


class _Plan(NamedTuple):
    cells: int
    """The most in a private table."""
    width: int
    """The cells that are counted at once. The time for a row grows with them."""
    tile: int
    num_warps: int


_PLAIN, _WEIGHTED = _Plan(1024, 128, 1024, 8), _Plan(256, 8, 512, 2)


class _Tables(NamedTuple):
    """Where a kernel counts: the first cells in private tables, and any others by atomics in a shared one."""

    private: Array
    """`(blocks, tables, cells)`."""
    shared: Array | None
    size: int
    rows: int
    """For each block."""
    plan: _Plan

    @classmethod
    def of(cls, first: Array, n: int, count: int, size: int, weight: Array | None) -> "_Tables":
        is_weighted = weight is not None and kind(weight) != "bool"
        plan = _WEIGHTED if is_weighted else _PLAIN
        cells = min(plan.cells, max(plan.width, power_of_two(size)))
        rows = max(_LEAST_ROWS, blocks(n, _MOST_BLOCKS * plan.tile) * plan.tile)
        private = empty((max(1, blocks(n, rows)), count, cells), "float64" if is_weighted else "int32", first)
        xp, shared = namespace(first), None
        if size > cells:
            dtype = xp.int64 if n >= 2**31 and not is_weighted else private.dtype
            shared = xp.zeros((count, size), dtype=dtype, device=first.device)
        return cls(private, shared, size, rows, plan)

    def fill(self, kernel: Any, inputs: Inputs, *arguments: Any) -> tuple[Array, Array]:
        """The kernel's `(tables, size)` counts, and how many records each rule has left out."""
        xp, (n_blocks, _, cells) = namespace(self.private), self.private.shape
        left_out = empty((n_blocks, len(inputs.rules)), "int64", self.private) if inputs.rules else None
        *tables, (_, width, tile, num_warps) = self
        arguments += *tables, left_out, cells // width, width, tile
        launch(kernel, n_blocks, *arguments, **inputs.arguments(), num_warps=num_warps)
        counts = xp.sum(self.private, axis=0)
        if self.shared is not None:
            self.shared[:, :cells] = counts
        counts = counts[:, : self.size] if self.shared is None else self.shared
        return counts, None if left_out is None else xp.sum(left_out, axis=0)


def _must_repeat(weight: Array | None, size: int) -> bool:
    """Atomic sums of floats vary in their last digits, which Torch's deterministic mode forbids."""
    is_atomic = is_tensor(weight) and kind(weight) != "bool" and size > _WEIGHTED.cells
    return is_atomic and sys.modules["torch"].are_deterministic_algorithms_enabled()


def _sample(codes: tuple[Array, ...], shape: tuple[int, ...], weight: Array | None, rules: Sequence[Rule]) -> Any:
    shape, inputs = tuple(min(size, _PAST_PRIVATE) for size in shape), Inputs([*codes, weight], rules)
    columns = [min(n, _PAST_PRIVATE // prod(shape) + 1) for n in codes[0].shape[1:]]
    records, others = (RAGGED // prod(columns) + 3, *columns), []
    for seed, x in enumerate(inputs.arrays):
        stop = min((size for own, size in zip(codes, shape, strict=True) if own is x), default=7)
        others.append(noise(x, records[: x.ndim], seed, stop))
    own, rules = inputs.swapped(others)
    return tuple(own[id(x)] for x in codes), shape, own[id(weight)], rules


def _tallied(codes: tuple[Array, ...], shape: tuple[int, ...], weight: Array | None, rules: Sequence[Rule]) -> Any:
    first, columns, inputs = codes[0], codes[0].shape[1:], Inputs([*codes, weight], rules)
    tables = _Tables.of(first, n := prod(first.shape), 1, prod(shape) * prod(columns), weight)
    places = map(inputs.place, (first, codes[1] if len(codes) == 2 else None, weight))
    counts, left_out = tables.fill(_tally, inputs, n, columns[0] if columns else None, prod(shape), shape[-1], *places)
    return namespace(first).reshape(as_index(counts) if weight is None else widen(counts), (*columns, *shape)), left_out


@checked(
    portable.tally.__wrapped__, lambda codes, shape, weight=None, draws=None: _sample(codes, shape, weight, ())[:3]
)
def tally(
    codes: tuple[Array, ...], shape: tuple[int, ...], weight: Array | None = None, draws: Draws | None = None
) -> Any:
    xp, columns = namespace(codes[0]), codes[0].shape[1:]
    if draws is not None:
        return NotImplemented
    # A sum for each cell needs no table, however many columns there are. But sums skip negative weights, which the
    # values of two keys' columns can be.
    if columns and (shape == (2, 2) or (shape == (2,) and (weight is None or weight.ndim == 1))):
        requests = [Request(term, codes[0], codes[-1]) for term in (_OF_FLAG if shape == (2,) else _OF_FLAGS)]
        counts = xp.reshape(xp.stack([sums.first for sums in reduce_terms(requests, weight)], axis=-1), (-1, *shape))
        return as_index(counts) if weight is None else counts
    if _must_repeat(weight, prod(shape) * prod(columns)):
        return NotImplemented
    return _tallied(codes, shape, weight, ())[0]


@checked(screened.tally_screened.__wrapped__, _sample)
def tally_screened(
    codes: tuple[Array, ...], shape: tuple[int, ...], weight: Array | None, rules: Sequence[Rule]
) -> Any:
    if _must_repeat(weight, prod(shape)) or len(rules) > MOST_RULES:
        return NotImplemented
    return _tallied(codes, shape, weight, rules)


_OF_FLAG = (lambda _, a, b: 1 - a, lambda _, a, b: a)
_OF_FLAGS = (
    lambda _, a, b: (1 - a) * (1 - b),
    lambda _, a, b: (1 - a) * b,
    lambda _, a, b: a * (1 - b),
    lambda _, a, b: a * b,
)


def _label_sample(truth: Array, prediction: Array, size: int, weight: Array | None, rules: Sequence[Rule]) -> Any:
    (truth, prediction), (size, _), weight, rules = _sample((truth, prediction), (size, size), weight, rules)
    prediction[::3] = namespace(truth).astype(truth[::3], prediction.dtype) if bits(truth) <= bits(prediction) else 0
    return truth, prediction, size, weight, rules


@checked(screened.tally_labels.__wrapped__, _label_sample)
def tally_labels(truth: Array, prediction: Array, size: int, weight: Array | None, rules: Sequence[Rule]) -> Any:
    if _must_repeat(weight, size) or len(rules) > MOST_RULES:
        return NotImplemented
    inputs, tables = Inputs([truth, prediction, weight], rules), _Tables.of(truth, truth.shape[0], 3, size, weight)
    largest, places = empty(tables.private.shape[0], "int64", truth), map(inputs.place, (truth, prediction, weight))
    counts, left_out = tables.fill(_tally_labels, inputs, truth.shape[0], largest, *places)
    return LabelTally(counts if weight is None else widen(counts), left_out, namespace(truth).max(largest))


@jit
def _count(
    own: tl.tensor, shared: tl.tensor, offset: tl.tensor, cell: tl.tensor, weight: tl.tensor, counted: tl.tensor
) -> tl.tensor:
    """Add to a `(chunks, width)` private table, as far as the cells reach in it, and the rest to `shared`."""
    CHUNKS: tl.constexpr = own.shape[0]
    WIDTH: tl.constexpr = own.shape[1]
    if shared is not None:
        is_shared = counted & (cell >= CHUNKS * WIDTH)
        tl.atomic_add(shared + offset + cell, weight.to(shared.dtype.element_ty), is_shared, sem="relaxed")
        counted &= ~is_shared
    near = tl.where(counted, cell, -1).to(tl.int32)
    for start in range(0, tl.max(near, 0) + 1, WIDTH):
        if own.dtype.is_floating():  # Triton's histogram takes no weights
            part = tl.sum(tl.where(near[None, :] == start + tl.arange(0, WIDTH)[:, None], weight[None, :], 0.0), 1)
        else:
            in_chunk = (near >= start) & (near < start + WIDTH)
            part = tl.histogram(tl.where(in_chunk, near - start, 0), WIDTH, mask=in_chunk)
        own += tl.where(tl.arange(0, CHUNKS)[:, None] * WIDTH == start, part[None, :], 0)
    return own


@jit
def _keep(private: tl.tensor, index: tl.tensor, own: tl.tensor) -> None:
    cell = tl.arange(0, own.shape[0])[:, None] * own.shape[1] + tl.arange(0, own.shape[1])[None, :]
    tl.store(private + index * own.numel + cell, own)


@jit
def _weights(x: tl.tuple, present: tl.tensor, WEIGHT: tl.constexpr) -> tl.tensor:
    """Without any, or for a mask, they are 0 or 1 as integers."""
    if WEIGHT is None:
        weight = present.to(tl.int32)
    else:
        weight = tl.where(present, x[WEIGHT].to(tl.int32 if x[WEIGHT].dtype.is_bool() else tl.float64), 0)
    return weight


@jit
def _tally(
    n: tl.tensor,
    n_columns: tl.tensor,
    each: tl.tensor,
    last: tl.tensor,
    FIRST: tl.constexpr,
    SECOND: tl.constexpr,
    WEIGHT: tl.constexpr,
    private: tl.tensor,
    shared: tl.tensor,
    size: tl.tensor,
    rows: tl.tensor,
    left_out: tl.tensor,
    CHUNKS: tl.constexpr,
    WIDTH: tl.constexpr,
    TILE: tl.constexpr,
    arrays: tl.tuple,
    bounds: tl.tuple,
    RULES: tl.constexpr,
) -> None:
    """Each column has a table of `each` cells, whose last axis has the length `last`."""
    block = tl.program_id(0).to(tl.int64)
    own, own_left_out = tl.zeros([CHUNKS, WIDTH], private.dtype.element_ty), tl.zeros([MOST_RULES], tl.int32)
    for start in range(block * rows, tl.minimum(block * rows + rows, n), TILE):
        row = start + tl.arange(0, TILE).to(tl.int64)
        inside, column = row < n, tl.zeros_like(row)
        if n_columns is not None:
            row, column = row // n_columns, row % n_columns
        x = load_all(arrays, row, column, inside)
        present, own_left_out = screen(x, inside, own_left_out, bounds, RULES)
        cell = x[FIRST].to(tl.int64)
        if SECOND is not None:
            cell = cell * last + x[SECOND].to(tl.int64)
        cell += column * each
        weight = _weights(x, present, WEIGHT)
        own = _count(own, shared, 0, cell, weight, (weight != 0) & (cell >= 0) & (cell < size))
    _keep(private, block, own)
    keep_left_out(left_out, block, own_left_out, RULES)


@jit
def _tally_labels(
    n: tl.tensor,
    largest: tl.tensor,
    TRUTH: tl.constexpr,
    PREDICTION: tl.constexpr,
    WEIGHT: tl.constexpr,
    private: tl.tensor,
    shared: tl.tensor,
    size: tl.tensor,
    rows: tl.tensor,
    left_out: tl.tensor,
    CHUNKS: tl.constexpr,
    WIDTH: tl.constexpr,
    TILE: tl.constexpr,
    arrays: tl.tuple,
    bounds: tl.tuple,
    RULES: tl.constexpr,
) -> None:
    block = tl.program_id(0).to(tl.int64)
    tp, own_left_out = tl.zeros([CHUNKS, WIDTH], private.dtype.element_ty), tl.zeros([MOST_RULES], tl.int32)
    fp, fn, own_largest = tl.zeros_like(tp), tl.zeros_like(tp), tl.full((), -1, tl.int32)
    for start in range(block * rows, tl.minimum(block * rows + rows, n), TILE):
        row = start + tl.arange(0, TILE).to(tl.int64)
        x = load_all(arrays, row, 0, row < n)
        present, own_left_out = screen(x, row < n, own_left_out, bounds, RULES)
        true, predicted = x[TRUTH].to(tl.int64), x[PREDICTION].to(tl.int64)
        higher = tl.maximum(true, predicted)
        present &= (tl.minimum(true, predicted) >= 0) & (higher < size)
        own_largest = tl.maximum(own_largest, tl.max(tl.where(present, higher, -1).to(tl.int32), 0))
        weight = _weights(x, present, WEIGHT)
        is_hit, is_miss = (weight != 0) & (true == predicted), (weight != 0) & (true != predicted)
        tp = _count(tp, shared, 0, true, weight, is_hit)
        fp = _count(fp, shared, size, predicted, weight, is_miss)
        fn = _count(fn, shared, 2 * size, true, weight, is_miss)
    _keep(private, 3 * block, tp)
    _keep(private, 3 * block + 1, fp)
    _keep(private, 3 * block + 2, fn)
    keep_left_out(left_out, block, own_left_out, RULES)
    tl.store(largest + block, own_largest)
