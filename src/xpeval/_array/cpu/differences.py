"""Sums of the differences between a table's rows, in one read. Like NumPy, they add the rows in order."""

import numpy as np
from numpy import ndarray

from .jit import inline, kernel, plain


def block_sums(blocks: ndarray, origin: ndarray) -> ndarray:
    return _block_sums(plain(blocks), plain(origin))


@kernel
def _block_sums(blocks: ndarray, origin: ndarray) -> ndarray:
    n_parts, n_blocks, n_rows, n_columns = blocks.shape
    sums = np.zeros((n_parts, 3, n_rows, n_columns))
    for part in range(n_parts):
        for start in range(0, n_blocks - 3, 4):  # four blocks for each store
            _add_blocks(blocks[part, start:], 4, origin, sums[part])
        for start in range(n_blocks - n_blocks % 4, n_blocks):
            _add_blocks(blocks[part, start:], 1, origin, sums[part])
    return sums


@inline
def _add_blocks(blocks: ndarray, count: int, origin: ndarray, sums: ndarray) -> None:
    _, n_rows, n_columns = blocks.shape
    for row in range(n_rows):
        for column in range(n_columns):
            total, products, squares = sums[0, row, column], sums[1, row, column], sums[2, row, column]
            for i in range(count):
                change = blocks[i, row, column] - (blocks[i, 0, column] if row else origin[column])
                total += change
                products += (blocks[i, n_rows - 1, column] - origin[column]) * change
                squares += change * change
            sums[0, row, column], sums[1, row, column], sums[2, row, column] = total, products, squares


def difference_moments(table: ndarray, upper: ndarray, lower: ndarray) -> ndarray:
    return _moments(plain(table), plain(upper), plain(lower))


@kernel
def _moments(table: ndarray, upper: ndarray, lower: ndarray) -> ndarray:
    (n, n_groups), n_columns = upper.shape, table.shape[1]
    sums = np.zeros((7, n_groups, n_columns))
    for group in range(n_groups):
        for i in range(n):
            a, b = table[upper[i, group]], table[lower[i, group]]
            for column in range(n_columns):
                sums[0, group, column] += abs(a[column] - b[column])
                sums[3, group, column] += a[column] - b[column]
        for column in range(n_columns):
            sums[0, group, column] /= n
            sums[3, group, column] /= n
        for i in range(n):
            a, b = table[upper[i, group]], table[lower[i, group]]
            for column in range(n_columns):
                size = abs(a[column] - b[column]) - sums[0, group, column]
                sums[1, group, column] += size * size
                sums[2, group, column] += size * size * size
            for column in range(n_columns):
                change = a[column] - b[column] - sums[3, group, column]
                square = change * change
                sums[4, group, column] += square
                sums[5, group, column] += square * change
                sums[6, group, column] += square * square
    return sums
