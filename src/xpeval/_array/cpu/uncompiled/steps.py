"""Running totals. On the host, reading a value waits for nothing, and sums run in order."""

import numpy as np
from numpy import ndarray

from ...host import HOST
from ...portable.steps import end_flags


def run_ends(changes: ndarray) -> tuple[ndarray | None, bool]:
    if np.count_nonzero(changes) == changes.size:
        return None, False
    is_end, n = end_flags(changes), changes.shape[-1] + 1
    (ends,) = is_end.nonzero()
    if changes.ndim == 1:
        return ends, False
    run = HOST.cumulative_sum(is_end, dtype=np.int64, include_initial=True)
    return (ends[run[:-1]] % (n + 1)).reshape(*changes.shape[:-1], n + 1), False


def running_sum(x: ndarray) -> ndarray:
    return HOST.cumulative_sum(x, -1, include_initial=True)
