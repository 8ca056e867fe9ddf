"""Where the cells of a table fail to repeat, in one read."""

import numpy as np
from numpy import ndarray

from ..threads import parallel_map, spans, threads_for
from .jit import kernel, plain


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
