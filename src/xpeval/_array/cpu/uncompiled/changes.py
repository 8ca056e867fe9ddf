"""Where the columns of a table change."""

import numpy as np
from numpy import ndarray


def changes_in_blocks(table: ndarray, block: int) -> tuple[ndarray, int, int]:
    """Few cells change, so they are listed."""
    n_columns, changed = table.shape[1], table[1:] != table[:-1]
    changed[block - 1 :: block] = False
    cells = np.flatnonzero(changed)
    rows = cells // n_columns
    blocks = rows // block
    after = np.zeros((len(table) // block, n_columns), np.int64)
    after.reshape(-1)[cells + (blocks - rows) * n_columns] = rows - blocks * block
    return after, cells.size, min(1, cells.size) + int(np.count_nonzero(rows[1:] != rows[:-1]))
