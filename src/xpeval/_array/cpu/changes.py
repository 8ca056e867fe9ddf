"""Where the columns of a table change, in one read."""

import numpy as np
from numpy import ndarray

from ..threads import parallel_map, spans, threads_for
from .jit import kernel, plain


def changes_in_blocks(table: ndarray, block: int) -> tuple[ndarray, int, int]:
    blocks = plain(table).reshape(-1, block, table.shape[1])
    after = np.zeros((len(blocks), table.shape[1]), np.int64)
    parts = spans(len(blocks), -(-len(blocks) // threads_for(table.size)))
    found = parallel_map(lambda part: _changes(blocks[part], after[part]), parts)
    return after, sum(cells for cells, _ in found), sum(rows for _, rows in found)


@kernel
def _changes(blocks: ndarray, after: ndarray) -> tuple[int, int]:
    n_cells = n_rows = 0
    for index in range(len(blocks)):
        for row in range(blocks.shape[1] - 1):
            count = 0
            for column in range(blocks.shape[2]):
                changed = blocks[index, row, column] != blocks[index, row + 1, column]
                after[index, column] |= row if changed else 0
                count += changed
            n_cells += count
            n_rows += count > 0
    return n_cells, n_rows


def first_mismatch(rows: ndarray, source: ndarray) -> int | None:
    rows, (copies,) = plain(rows), np.nonzero(source != np.arange(source.size))
    pairs = plain(np.stack([copies, source[copies]]).astype(np.uint64))
    parts = spans(len(rows), -(-len(rows) // threads_for(rows.size)))
    found = parallel_map(lambda part: _first_mismatch(rows[part], pairs), parts)
    return next((part.start * source.size + at for part, at in zip(parts, found, strict=True) if at >= 0), None)


@kernel
def _first_mismatch(rows: ndarray, pairs: ndarray) -> int:
    for index in range(len(rows)):
        row = rows[index]
        for i in range(pairs.shape[1]):
            if row[pairs[0, i]] != row[pairs[1, i]]:
                return index * row.size + np.int64(pairs[0, i])
    return -1
