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


def _tallied(
    codes: tuple[Array, ...], shape: tuple[int, ...], weight: Array | None, rules: Sequence[Rule], labels: bool = False
) -> tuple[Array, Array, Array]:
    """`(tables, cells)` counts, what each rule has left out, and for `labels` the largest. Those have three tables.

    Each block counts the first cells in private tables, and any others by atomics in a shared one.
    """
    first, inputs, is_weighted = codes[0], Inputs([*codes, weight], rules), _is_weight(weight)
    xp, n, columns, n_tables = namespace(first), prod(first.shape), first.shape[1:], 3 if labels else 1
    size, (most_cells, width, tile, num_warps) = prod(shape) * prod(columns), _WEIGHTED if is_weighted else _PLAIN
    cells = min(most_cells, max(width, power_of_two(size)))
    rows = max(_LEAST_ROWS, blocks(n, _MOST_BLOCKS * tile) * tile)
    n_blocks = max(1, blocks(n, rows))

    private = empty((n_blocks, n_tables, cells), "float64" if is_weighted else "int32", first)
    shared = words = None
    if size > cells:  # a count that fits in its low word takes narrow atomics
        shared = xp.zeros((n_tables, size), dtype=xp.float64 if is_weighted else xp.int64, device=first.device)
        words = shared if is_weighted or n >= 2**31 else shared.view(xp.int32)
    left_out = empty((n_blocks, len(rules)), "int64", first) if rules else None
    largest = empty(n_blocks, "int64", first) if labels else None
    layout = (n, rows, size, prod(shape), shape[-1]), columns[0] if columns else None
    constants = tuple(map(inputs.place, codes)), inputs.place(weight), cells // width, width, tile
    outputs = private, words, left_out, largest
    launch(_tally, n_blocks, *outputs, *layout, *constants, **inputs.arguments(), num_warps=num_warps)

    counts = xp.sum(private, axis=0)
    if shared is not None:
        shared[:, :cells] = counts
    counts = (as_index if weight is None else widen)(counts[:, :size] if shared is None else shared)
    return counts, xp.sum(left_out, axis=0) if rules else None, xp.max(largest) if labels else None


def _is_weight(weight: Array | None) -> bool:
    """A mask is not, and is counted in integers."""
    return weight is not None and kind(weight) != "bool"


def _must_repeat(weight: Array | None, size: int) -> bool:
    """Atomic sums of floats vary in their last digits, which Torch's deterministic mode forbids."""
    is_atomic = is_tensor(weight) and _is_weight(weight) and size > _WEIGHTED.cells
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
    return xp.reshape(_tallied(codes, shape, weight, ())[0], (*columns, *shape))


@checked(screened.tally_screened.__wrapped__, _sample)
def tally_screened(
    codes: tuple[Array, ...], shape: tuple[int, ...], weight: Array | None, rules: Sequence[Rule]
) -> Any:
    if _must_repeat(weight, prod(shape)) or len(rules) > MOST_RULES:
        return NotImplemented
    counts, left_out, _ = _tallied(codes, shape, weight, rules)
    return namespace(counts).reshape(counts, shape), left_out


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
    return LabelTally(*_tallied((truth, prediction), (size,), weight, rules, labels=True))


@jit
def _count(
    own: tl.tensor, shared: tl.tensor, offset: tl.tensor, cell: tl.tensor, weight: tl.tensor, counted: tl.tensor
) -> tl.tensor:
    """Add to a `(chunks, width)` private table, as far as the cells reach in it, and the rest to `shared`."""
    CHUNKS: tl.constexpr = own.shape[0]
    WIDTH: tl.constexpr = own.shape[1]
    if shared is not None:
        is_shared = counted & (cell >= CHUNKS * WIDTH)
        at = shared + (offset + cell) * (64 // shared.dtype.element_ty.primitive_bitwidth)
        tl.atomic_add(at, weight.to(shared.dtype.element_ty), is_shared, sem="relaxed")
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
def _tally(
    private: tl.tensor,
    shared: tl.tensor,
    left_out: tl.tensor,
    largest: tl.tensor,
    sizes: tl.tuple,
    n_columns: tl.tensor,
    CODES: tl.constexpr,
    WEIGHT: tl.constexpr,
    CHUNKS: tl.constexpr,
    WIDTH: tl.constexpr,
    TILE: tl.constexpr,
    arrays: tl.tuple,
    bounds: tl.tuple,
    RULES: tl.constexpr,
) -> None:
    """Each column has `each` of a table's cells, along axes of which the last has the length `last`.

    With `largest`, the codes are true and predicted labels, and the tables are of each one's tp, fp and fn.
    """
    n, rows, size, each, last = sizes
    block, empty_table = tl.program_id(0).to(tl.int64), tl.zeros([CHUNKS, WIDTH], private.dtype.element_ty)
    tables = (empty_table,) if largest is None else (empty_table, empty_table, empty_table)
    own_left_out, own_largest = tl.zeros([MOST_RULES], tl.int32), tl.full((), -1, tl.int32)
    for start in range(block * rows, tl.minimum(block * rows + rows, n), TILE):
        row = start + tl.arange(0, TILE).to(tl.int64)
        inside, column = row < n, tl.zeros_like(row)
        if n_columns is not None:
            row, column = row // n_columns, row % n_columns
        x = load_all(arrays, row, column, inside)
        present, own_left_out = screen(x, inside, own_left_out, bounds, RULES)
        if WEIGHT is None:
            weight = present.to(tl.int32)
        else:
            weight = tl.where(present, x[WEIGHT].to(private.dtype.element_ty), 0)

        first, second = x[CODES[0]].to(tl.int64), x[CODES[len(CODES) - 1]].to(tl.int64)
        if largest is None:
            cell = column * each + (first if len(CODES) == 1 else first * last + second)
            cells, counted = (cell,), ((cell >= 0) & (cell < size),)
        else:
            higher = tl.maximum(first, second)
            present &= (tl.minimum(first, second) >= 0) & (higher < size)
            own_largest = tl.maximum(own_largest, tl.max(tl.where(present, higher, -1).to(tl.int32), 0))
            is_miss = present & (first != second)
            cells, counted = (first, second, first), (present & (first == second), is_miss, is_miss)
        later = ()
        for i in tl.static_range(len(tables)):
            later += (_count(tables[i], shared, i * size, cells[i], weight, counted[i] & (weight != 0)),)
        tables = later

    at = tl.arange(0, CHUNKS)[:, None] * WIDTH + tl.arange(0, WIDTH)[None, :]
    for i in tl.static_range(len(tables)):
        tl.store(private + (block * len(tables) + i) * CHUNKS * WIDTH + at, tables[i])
    keep_left_out(left_out, block, own_left_out, RULES)
    if largest is not None:
        tl.store(largest + block, own_largest)
