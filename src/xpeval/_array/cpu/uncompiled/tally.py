"""Scatter-add."""

from collections.abc import Callable
from math import isqrt, prod
from typing import Any

import numpy as np
from numpy import ndarray

from ... import threads
from ...backend import as_index, is_long
from ...portable.tally import are_flags, count_flags, flag_cells, tally_cells
from ...threads import parallel_map, pieces, shares, spans

_FEW_RECORDS = 8


def tally(codes: tuple[ndarray, ...], shape: tuple[int, ...], weight: ndarray | None = None, draws: Any = None) -> Any:
    if draws is not None or are_flags(shape, weight):
        return NotImplemented

    def tally_part(part: slice) -> ndarray:
        return tally_cells(tuple([x[part] for x in codes]), shape, None if weight is None else weight[part])

    return in_parts(tally_part, codes[0], shape)


def in_parts(tally_part: Callable[[slice], ndarray], first: ndarray, shape: tuple[int, ...]) -> ndarray:
    """Each part has its own table, so parts are much larger than a table."""
    columns = prod(first.shape[1:])
    tables = parallel_map(tally_part, pieces(len(first), max(threads.CHUNK // columns, 8 * prod(shape))))
    return sum(tables[1:], tables[0]).reshape(*first.shape[1:], *shape)


def tally_small_integers(a: ndarray, b: ndarray, *, is_result: bool = False) -> ndarray | None:
    return tally_by_bits(a, b, is_result, _tally_bits)


def tally_by_bits(a: ndarray, b: ndarray, is_result: bool, count: Callable[..., ndarray]) -> ndarray | None:
    """A sample tells how many bits a value takes. `count` gives a flat table, or an empty one if a value takes more."""
    if not ((is_result or is_long(a.size // 4)) and a.ndim == b.ndim == 1):
        return None
    if a.dtype.kind not in "iu" or b.dtype.kind not in "iu":
        return None
    step = a.size // 128 | 1
    seen = int(np.bitwise_or.reduce(a[::step] | b[::step]))
    bits = max(1, seen.bit_length())
    if not 0 <= seen < 256 or 4**bits > (max(256, 2 * a.size) if is_result else max(64, a.size // 8)):
        return None
    if a.size <= threads.CHUNK:
        table = count(a, b, bits)
        return table.reshape(2**bits, -1) if table.size else None
    parts = shares(a.size) if bits > 2 else pieces(a.size, 2 * threads.CHUNK)
    tables = parallel_map(lambda part: count(a[part], b[part], bits), parts)
    return sum(tables[1:], tables[0]).reshape(2**bits, -1) if all(table.size for table in tables) else None


def _tally_bits(a: ndarray, b: ndarray, bits: int) -> ndarray:
    table = np.zeros(4**bits, np.int64)
    for part in spans(a.size):
        if int(np.bitwise_or.reduce(a[part] | b[part])) >> bits:
            return table[:0]
        table += np.bincount(as_index(a[part]) << bits | b[part], minlength=table.size)
    return table


def tally_flags(first: ndarray, second: ndarray | None = None) -> ndarray:
    counts: Any
    if first.size <= 2 * threads.CHUNK:
        counts = count_flags(first, second, _count)
    else:
        by_column = first.ndim == 2 and (first.strides[0] < first.strides[1] or first.shape[1] > len(first))
        n = first.shape[by_column]
        parts: list[Any] = [(..., p) if by_column else p for p in pieces(n, 4 * threads.CHUNK * n // first.size)]
        found = parallel_map(lambda p: count_flags(first[p], None if second is None else second[p], _count), parts)
        counts = [np.concatenate(own) if by_column else sum(own) for own in zip(*found, strict=True)]
    table = np.array(flag_cells(len(first), *counts), np.int64).T
    return table if second is None else table.reshape(*first.shape[1:], 2, 2)


def _count(mask: ndarray) -> Any:
    if mask.ndim == 1:
        return np.count_nonzero(mask)
    counts, (n, columns) = mask.view(np.uint8), mask.shape
    if mask.flags.c_contiguous and n > 255 > columns:  # NumPy is slow on short rows, so add many side by side first
        whole = n - n % (layers := min(255, isqrt(n)))
        counts = np.concatenate(
            [np.add.reduce(counts[:whole].reshape(layers, -1, columns), 0, np.uint8), counts[whole:]]
        )
    return np.add.reduce(counts, 0, np.min_scalar_type(n)).astype(np.int64)


def scatter_add(cell: ndarray, size: int, weight: ndarray | None) -> ndarray:
    if weight is None or weight.ndim == 1:
        return np.bincount(cell, weight, minlength=size)
    if cell.size <= _FEW_RECORDS:
        table = np.zeros((size, len(weight)))
        for record, target in enumerate(cell):
            table[target] += weight[:, record]
        return table.T
    cell = cell + np.arange(len(weight))[:, None] * size
    return np.bincount(cell.ravel(), weight.ravel(), minlength=len(weight) * size).reshape(-1, size)
