"""Where the columns of a table change from one row to the next, and where its cells repeat."""

import numpy as np

from ..backend import Array, as_index, namespace, place, to_host
from ..blocks import block_size
from ..dispatch import primitive
from ..threads import spans


@primitive
def changes_in_blocks(table: Array, block: int) -> tuple[Array, int, int]:
    """Within consecutive blocks of so many rows: the `(blocks, columns)` row after which each column changes.

    That is any row for a column that does not change just once. Also, how many cells and how many rows change in all.
    """
    xp = namespace(table)
    blocks = xp.reshape(table, (-1, block, table.shape[1]))
    changed = blocks[:, 1:, :] != blocks[:, :-1, :]
    rows = as_index(xp.argmax(xp.astype(changed, xp.uint8), axis=1))
    return rows, int(xp.count_nonzero(changed)), int(xp.count_nonzero(xp.any(changed, axis=2)))


@primitive
def first_mismatch(rows: Array, source: np.ndarray) -> int | None:
    """The flat position of the first cell that differs from its row's cell in the column `source[its column]`."""
    xp = namespace(rows)
    for part in spans(rows.shape[0], block_size(rows) // (2 * source.size)):
        wrong = xp.take(rows[part, :], place(source, rows), axis=1) != rows[part, :]
        if xp.any(wrong):
            return part.start * source.size + int(to_host(wrong).argmax())
    return None
