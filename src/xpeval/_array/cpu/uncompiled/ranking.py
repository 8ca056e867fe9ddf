"""Order statistics."""

from typing import Any

import numpy as np
from numpy import ndarray

from ...backend import is_tuned
from ...portable.distances import cdf_gaps
from ...portable.ranking import Sorted, comparable, count_below

_FEW_EDGES = 64
_PROBE_SPACING = 64


class _Compared(Sorted):
    def bucketize(self, edges: ndarray) -> ndarray:
        if edges.size > _FEW_EDGES or is_tuned(self._values):
            return super().bucketize(edges)
        # Comparing with every edge vectorises, and a search does not.
        return np.add.reduce((self._values > edges[:, None]).view(np.uint8), 0, np.uint8)


def ranking(values: ndarray) -> Sorted:
    return _Compared(values)


def compact(values: ndarray) -> ndarray:
    return np.ascontiguousarray(comparable(values))


def sorting_order(keys: ndarray) -> Any:
    """If each number under the length occurs once, it is its own place."""
    n = keys.size
    if n < 2 or (keys[1:] > keys[:-1]).all():
        return None
    if keys.max() >= n:
        return NotImplemented
    order = np.full(n, -1, np.int64)
    order[keys] = np.arange(n)
    return order if order.min() >= 0 else NotImplemented


def contenders(values: ndarray, reference: ndarray) -> ndarray:
    """Both CDFs rise, so a few probes bound the gap between them."""
    m, n = values.size, reference.size
    probes = np.append(np.arange(0, m, _PROBE_SPACING), m - 1)
    below, through = count_below(values[probes], reference)
    gaps = cdf_gaps(probes * n, (probes + 1) * n, m, below, through)
    bounds = cdf_gaps(probes[:-1] * n, (probes[1:] + 1) * n, m, below[1:], through[:-1])
    starts = probes[:-1][bounds >= gaps.max()]
    return np.minimum(starts[:, None] + np.arange(_PROBE_SPACING), m - 1).ravel()
