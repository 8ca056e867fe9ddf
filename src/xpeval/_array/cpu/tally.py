"""Scatter-add on the CPU."""

from math import prod
from typing import Any

import numpy as np
from numpy import ndarray
from numpy import uint64 as u64

from ..portable.draws import Draws
from ..portable.tally import are_flags
from ..tiles import LANES
from .jit import callee, kernel, plain, plain_or_none, strided
from .uncompiled.tally import in_parts, tally_by_bits

_BLOCK = 1024
_FEW_CELLS = 16


def tally(
    codes: tuple[ndarray, ...], shape: tuple[int, ...], weight: ndarray | None = None, draws: Draws | None = None
) -> Any:
    if draws is None and are_flags(shape, weight):
        return NotImplemented
    first, second = codes[0], codes[1] if len(codes) == 2 else None
    columns, size = first.shape[1:], prod(shape)
    cells = size * prod(columns)

    def arguments(part: slice) -> tuple[ndarray | int | None, ...]:
        weights = None if weight is None else plain(weight[part]).reshape(part.stop - part.start, -1)
        others = None if second is None else plain(second[part]).ravel()
        return plain(first[part]).ravel(), others, shape[-1], weights

    if draws is not None:
        table = np.zeros((prod(columns), size, LANES))
        _tally_tile(*arguments(slice(0, len(first))), plain(draws.counts.T), plain_or_none(draws.unit), table)
        return np.ascontiguousarray(table.reshape(cells, LANES).T).reshape(LANES, *columns, *shape)

    def tally_part(part: slice) -> ndarray:
        table = np.zeros((prod(columns), size), np.int64 if weight is None else np.float64)
        _tally(*arguments(part), table)
        return table

    return in_parts(tally_part, first, shape)


def tally_small_integers(a: ndarray, b: ndarray, *, is_result: bool = False) -> ndarray | None:
    return tally_by_bits(a, b, is_result, lambda x, y, bits: _tally_bits(strided(x), strided(y), bits))


@kernel
def _count_cells(cells: ndarray, table: ndarray) -> None:
    """Additions to one counter wait for each other. So few cells are counted by comparing, which vectorises, and
    so is a cell that fills much of a block, as in sorted or very uneven labels. This overwrites `cells`."""
    if table.size <= _FEW_CELLS:
        for each in range(table.size):
            table[each] += _occurrences(cells, each)
        return
    usual = cells[cells.size // 2]
    count = _occurrences(cells, usual)
    rest = u64(cells.size)
    if 3 * count > cells.size:
        table[usual] += count
        rest = u64(0)
        for i in range(cells.size):
            cells[rest] = cell = cells[i]
            rest += u64(cell != usual)
    for i in range(rest):
        table[cells[i]] += 1


@kernel
def _occurrences(cells: ndarray, cell: int) -> int:
    count = np.uint16(0)
    for i in range(cells.size):
        count = np.uint16(count + (cells[i] == np.uint16(cell)))
    return np.int64(count)  # type: ignore[return-value]


@callee
def _is_varied(first: ndarray, second: ndarray) -> bool:
    repeats = 0
    for i in range(min(16, first.size - 1)):
        repeats += (first[i] == first[i + 1]) & (second[i] == second[i + 1])
    return repeats < 4


@kernel
def _tally_bits(a: ndarray, b: ndarray, bits: int) -> ndarray:
    """The flat table, or an empty one if some value needs more bits."""
    table, cells = np.zeros(1 << 2 * bits, np.int64), np.empty(_BLOCK, np.uint16)
    for start in range(0, a.size, _BLOCK):
        first, second = a[start : start + _BLOCK], b[start : start + _BLOCK]
        seen = 0
        if table.size > _FEW_CELLS and _is_varied(first, second):  # in one loop, counting overlaps reading
            for i in range(first.size):
                x, y = np.int64(first[i]), np.int64(second[i])
                seen |= x | y  # type: ignore[assignment]
                table[u64((x << bits | y) & (table.size - 1))] += 1
        else:
            for i in range(first.size):
                x, y = np.int64(first[i]), np.int64(second[i])
                seen |= x | y  # type: ignore[assignment]
                cells[i] = (x << bits | y) & (table.size - 1)
            _count_cells(cells[: first.size], table)
        if seen >> bits:
            return table[:0]
    return table


@kernel
def _tally(first: ndarray, second: ndarray | None, stride: int, weight: ndarray | None, table: ndarray) -> None:
    columns = len(table)
    if columns == 1:
        cells = table[0]
        if weight is None and cells.size <= 2**16:
            block = np.empty(_BLOCK, np.uint16)
            for start in range(0, first.size, _BLOCK):
                length = min(_BLOCK, first.size - start)
                for i in range(length):
                    at = u64(start + i)
                    block[i] = (
                        first[at]
                        if second is None
                        else np.uint16(first[at]) * np.uint16(stride) + np.uint16(second[at])
                    )
                _count_cells(block[:length], cells)
            return
        for i in range(first.size):
            cell = u64(first[i]) if second is None else u64(first[i]) * u64(stride) + u64(second[i])
            cells[cell] += 1 if weight is None else weight[i, 0]
        return
    for row in range(first.size // columns):
        for column in range(columns):
            at = u64(row * columns + column)
            cell = u64(first[at]) if second is None else u64(first[at]) * u64(stride) + u64(second[at])
            table[column, cell] += 1 if weight is None else weight[row, u64(min(column, weight.shape[1] - 1))]


@kernel
def _tally_tile(
    first: ndarray,
    second: ndarray | None,
    stride: int,
    weight: ndarray | None,
    counts: ndarray,
    unit: ndarray | None,
    table: ndarray,
) -> None:
    columns = len(table)
    drawn = np.empty(LANES)
    for row in range(first.size // columns):
        source = u64(row) if unit is None else u64(unit[row])
        for lane in range(LANES):
            drawn[lane] = counts[source, lane]
        for column in range(columns):
            at = u64(row * columns + column)
            cell = u64(first[at]) if second is None else u64(first[at]) * u64(stride) + u64(second[at])
            scale = 1.0 if weight is None else weight[row, u64(min(column, weight.shape[1] - 1))]
            for lane in range(LANES):
                table[column, cell, lane] += scale * drawn[lane]
