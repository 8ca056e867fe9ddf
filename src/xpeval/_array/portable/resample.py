"""Drawing the counts of resamples."""

import numpy as np

from ..backend import Array, arange, namespace, place
from ..dispatch import primitive
from ..tiles import LANES
from .draws import random_below
from .tally import tally


@primitive
def draw_counts(seed: int, resamples: range, bounds: np.ndarray, like: Array) -> Array:
    """Counts `(resamples, units)`, where each stratum `bounds[s]:bounds[s + 1]` draws as many units as it has."""
    xp = namespace(like)
    n, size = int(bounds[-1]), len(resamples)
    bound: Array | int = n
    if bounds.size > 2:
        stratum = xp.searchsorted(place(bounds[1:], like), arange(n, like), side="right")
        bound = place(np.diff(bounds), like)[stratum]
    drawn = draw_units(bound, seed, resamples, n, like)
    if bounds.size > 2:
        drawn += place(bounds, like)[stratum]
    drawn += xp.reshape(arange(size, like) * n, (size, 1))
    return xp.reshape(tally((xp.reshape(drawn, (-1,)),), (size * n,)), (size, n))


@primitive
def draw_units(bound: Array | int, seed: int, resamples: range, n: int, like: Array) -> Array:
    """`(resamples, n)` uniform integers under `bound`."""
    size = len(resamples)
    return random_below(bound, seed, namespace(like).reshape(arange(size * n, like) + resamples.start * n, (size, n)))


@primitive
def draw_tile(seed: int, index: int, bounds: np.ndarray) -> np.ndarray:
    """`draw_counts` for the host's `index`-th tile, which its kernel draws from a stream of its own."""
    return draw_counts(seed, range(index * LANES, (index + 1) * LANES), bounds, bounds)


@primitive
def deletion_counts(group: Array, deleted: range, *, tile: bool) -> Array:
    """Jackknife counts: 1 for each unit outside the `deleted` group, a row for each of those."""
    xp = namespace(group)
    return group != xp.reshape(arange(len(deleted), group) + deleted.start, (-1, 1))
