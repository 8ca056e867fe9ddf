"""Tally: range checks and counts in one read, in a private table for each block as far as that is small."""

import sys
from math import prod
from typing import Any, NamedTuple

import numpy as np
import triton.language as tl

from ..backend import Array, as_index, is_tensor, kind, namespace, widen
from ..portable import label_tally
from ..portable import tally as portable
from ..portable.draws import Draws
from ..portable.label_tally import LabelTally
from ..portable.reduce import Request, reduce_terms
from .check import RAGGED, checked, like, noise
from .launch import blocks, empty, jit, launch, power_of_two
from .loads import load, table

_LEAST_ROWS = 2**14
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


_PLAIN, _WEIGHTED = _Plan(1024, 128, 1024, 4), _Plan(256, 8, 512, 2)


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

    def fill(self, kernel: Any, *arguments: Any) -> Array:
        """The kernel's `(tables, size)` counts."""
        xp, (n_blocks, _, cells) = namespace(self.private), self.private.shape
        *tables, (_, width, tile, num_warps) = self
        launch(kernel, n_blocks, *arguments, *tables, cells // width, width, tile, num_warps=num_warps)
        counts = xp.sum(self.private, axis=0)
        if self.shared is None:
            return counts[:, : self.size]
        whole = xp.astype(self.shared, counts.dtype, copy=False)
        whole[:, :cells] = counts
        return whole


def _must_repeat(weight: Array | None, size: int) -> bool:
    """Atomic sums of floats vary in their last digits, which Torch's deterministic mode forbids."""
    is_atomic = is_tensor(weight) and kind(weight) != "bool" and size > _WEIGHTED.cells
    return is_atomic and sys.modules["torch"].are_deterministic_algorithms_enabled()


def _sample(codes: tuple[Array, ...], shape: tuple[int, ...], weight: Array | None = None, _: None = None) -> Any:
    shape = tuple(min(size, _PAST_PRIVATE) for size in shape)
    columns = [min(n, _PAST_PRIVATE // prod(shape) + 1) for n in codes[0].shape[1:]]
    records = (RAGGED // prod(columns) + 3, *columns)
    codes = tuple(noise(x, records, i, size) for i, (x, size) in enumerate(zip(codes, shape, strict=True)))
    return codes, shape, None if weight is None else noise(weight, records[: weight.ndim], 2)


@checked(portable.tally.__wrapped__, _sample)
def tally(
    codes: tuple[Array, ...], shape: tuple[int, ...], weight: Array | None = None, draws: Draws | None = None
) -> Any:
    first, columns = codes[0], codes[0].shape[1:]
    xp, size = namespace(first), prod(shape) * prod(columns)
    if draws is not None or _must_repeat(weight, size):
        return NotImplemented
    if columns and shape in ((2,), (2, 2)):  # a sum for each cell needs no table, however many columns there are
        terms = _OF_FLAG if shape == (2,) else _OF_FLAGS
        sums = reduce_terms([Request(term, first, codes[-1]) for term in terms], weight)
        counts = xp.stack([part.first for part in sums], axis=-1)
    else:
        n, second = prod(first.shape), table(codes[1]) if len(codes) == 2 else None
        layout = n, columns[0] if columns else None, prod(shape), shape[-1]
        counts = _Tables.of(first, n, 1, size, weight).fill(_tally, table(first), second, table(weight), *layout)
    return xp.reshape(as_index(counts) if weight is None else widen(counts), (*columns, *shape))


_OF_FLAG = (lambda _, a, b: 1 - a, lambda _, a, b: a)
_OF_FLAGS = (
    lambda _, a, b: (1 - a) * (1 - b),
    lambda _, a, b: (1 - a) * b,
    lambda _, a, b: a * (1 - b),
    lambda _, a, b: a * b,
)


def _label_sample(
    truth: Array, prediction: Array, size: int, weight: Array | None = None, ignore: int | None = None
) -> Any:
    size = min(size, _PAST_PRIVATE)
    labels = np.random.default_rng(0).integers(size + 1, size=(2, RAGGED))
    labels[1, ::3] = labels[0, ::3]
    truth, prediction = like(labels[0], truth), like(labels[1], prediction)
    return truth, prediction, size, None if weight is None else noise(weight, (RAGGED,), 2), ignore and 2


@checked(label_tally.tally_labels.__wrapped__, _label_sample)
def tally_labels(
    truth: Array, prediction: Array, size: int, weight: Array | None = None, ignore: int | None = None
) -> Any:
    if _must_repeat(weight, size):
        return NotImplemented
    xp, n = namespace(truth), truth.shape[0]
    tables = _Tables.of(truth, n, 3, size, weight)
    notes = empty((2, tables.private.shape[0]), "int64", truth)
    counts = tables.fill(_tally_labels, table(truth), table(prediction), table(weight), ignore, n, notes)
    return LabelTally(counts, xp.sum(notes[0]), xp.max(notes[1]))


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
def _weights(weight: tl.tuple, row: tl.tensor, column: tl.tensor, inside: tl.tensor) -> tl.tensor:
    """Without any, or for a mask, they are 0 or 1 as integers."""
    if weight is None:
        values = inside.to(tl.int32)
    else:
        values = load(weight, row, column, inside)
        values = values.to(tl.int32 if values.dtype.is_bool() else tl.float64)
    return values


@jit
def _tally(
    first: tl.tuple,
    second: tl.tuple,
    weight: tl.tuple,
    n: tl.tensor,
    n_columns: tl.tensor,
    each: tl.tensor,
    last: tl.tensor,
    private: tl.tensor,
    shared: tl.tensor,
    size: tl.tensor,
    rows: tl.tensor,
    CHUNKS: tl.constexpr,
    WIDTH: tl.constexpr,
    TILE: tl.constexpr,
) -> None:
    block = tl.program_id(0).to(tl.int64)
    own = tl.zeros([CHUNKS, WIDTH], private.dtype.element_ty)
    for start in range(block * rows, tl.minimum(block * rows + rows, n), TILE):
        row = start + tl.arange(0, TILE).to(tl.int64)
        inside, column = row < n, tl.zeros_like(row)
        if n_columns is not None:
            row, column = row // n_columns, row % n_columns
        cell = load(first, row, column, inside).to(tl.int64)
        if second is not None:
            cell = cell * last + load(second, row, column, inside).to(tl.int64)
        cell += column * each
        w = _weights(weight, row, column, inside)
        own = _count(own, shared, 0, cell, w, (w != 0) & (cell >= 0) & (cell < size))
    _keep(private, block, own)


@jit
def _label(labels: tl.tuple, row: tl.tensor, inside: tl.tensor) -> tl.tensor:
    """As int64. A float that is no whole number becomes one that is out of any range."""
    x = load(labels, row, 0, inside)
    if x.dtype.is_floating():
        x = tl.where((x == tl.floor(x)) & (tl.abs(x) < 2.0**62), x, 2.0**62)
    return x.to(tl.int64)


@jit
def _tally_labels(
    truth: tl.tuple,
    prediction: tl.tuple,
    weight: tl.tuple,
    ignore: tl.tensor,
    n: tl.tensor,
    notes: tl.tensor,
    private: tl.tensor,
    shared: tl.tensor,
    size: tl.tensor,
    rows: tl.tensor,
    CHUNKS: tl.constexpr,
    WIDTH: tl.constexpr,
    TILE: tl.constexpr,
) -> None:
    block = tl.program_id(0).to(tl.int64)
    tp = tl.zeros([CHUNKS, WIDTH], private.dtype.element_ty)
    fp, fn = tl.zeros_like(tp), tl.zeros_like(tp)
    n_bad, largest = tl.zeros([TILE], tl.int32), tl.full([TILE], -1, tl.int32)
    for start in range(block * rows, tl.minimum(block * rows + rows, n), TILE):
        row = start + tl.arange(0, TILE).to(tl.int64)
        inside = row < n
        true, predicted = _label(truth, row, inside), _label(prediction, row, inside)
        w = _weights(weight, row, 0, inside)
        present = inside if w.dtype.is_floating() else w != 0
        if ignore is not None:
            present &= true != ignore
        higher = tl.maximum(true, predicted)
        bad = (present & ((tl.minimum(true, predicted) < 0) | (higher >= size))) | ~((w >= 0) & (w < float("inf")))
        counted = present & ~bad & (w > 0)
        n_bad += bad.to(tl.int32)
        largest = tl.maximum(largest, tl.where(counted, higher, -1).to(tl.int32))
        tp = _count(tp, shared, 0, true, w, counted & (true == predicted))
        fp = _count(fp, shared, size, predicted, w, counted & (true != predicted))
        fn = _count(fn, shared, 2 * size, true, w, counted & (true != predicted))
    _keep(private, 3 * block, tp)
    _keep(private, 3 * block + 1, fp)
    _keep(private, 3 * block + 2, fn)
    tl.store(notes + block, tl.sum(n_bad, 0))
    tl.store(notes + tl.num_programs(0) + block, tl.max(largest, 0))
