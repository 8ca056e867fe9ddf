"""Sums of the differences between a table's rows, for each of its columns."""

import numpy as np

from ..backend import Array, namespace, place
from ..dispatch import primitive


@primitive
def block_sums(blocks: Array, origin: Array) -> Array:
    """`(parts, 3, rows, columns)`: the sums of d, of d times the last row and of d squared, over each part's blocks.

    `blocks` is `(parts, blocks, rows, columns)`. The first and the last row are measured from `origin`. That is the
    first row's d, and each other's is its difference from the first.
    """
    xp, change = namespace(blocks), blocks - blocks[:, :, :1, :]
    change[:, :, 0, :] = blocks[:, :, 0, :] - origin
    last = blocks[:, :, -1:, :] - origin
    return xp.stack([xp.sum(change, axis=1), xp.sum(last * change, axis=1), xp.sum(change * change, axis=1)], axis=1)


@primitive
def difference_moments(table: Array, upper: np.ndarray, lower: np.ndarray) -> Array:
    """`(7, groups, columns)`: the moments of `table[upper] - table[lower]`, over the n of those `(n, groups)` rows.

    They are the mean and the centred sums of squares and cubes of the differences' sizes, the same of the differences
    themselves, and the centred sum of their fourth powers.
    """
    xp, n, found = namespace(table), len(upper), []
    change = xp.take(table, place(upper.ravel(), table), axis=0)
    change -= xp.take(table, place(lower.ravel(), table), axis=0)
    change = xp.reshape(change, (n, -1, table.shape[1]))
    for values in (xp.abs(change), change):
        mean = xp.sum(values, axis=0) / n
        values -= mean
        squares = values * values
        values *= squares
        found += [mean, xp.sum(squares, axis=0), xp.sum(values, axis=0)]
    return xp.stack([*found, xp.sum(squares * squares, axis=0)])
