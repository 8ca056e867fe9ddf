"""Consecutive segments of an axis, whose lengths are known on the host."""

import numpy as np

from ..backend import Array, arange, namespace, place
from ..dispatch import primitive
from .sort import gather


@primitive
def spread(values: Array, lengths: np.ndarray) -> Array:
    """Each entry of the last axis, repeated for the length of its segment."""
    stops = place(lengths.cumsum(), values)
    return gather(values, namespace(values).searchsorted(stops, arange(int(lengths.sum()), values), side="right"))


@primitive
def segment_max(values: Array, lengths: np.ndarray) -> Array:
    """The largest in each consecutive segment of the last axis, and 0 for an empty one."""
    xp, filled = namespace(values), lengths > 0
    lengths = lengths[filled]
    while values.shape[-1] > lengths.size:
        # The standard has no segmented reduction: cut the segments into rows of one width, padded with repeats.
        width = -(-values.shape[-1] // lengths.size)
        stops, pieces = lengths.cumsum(), -(-lengths // width)
        first = (stops - lengths - width * (pieces.cumsum() - pieces)).repeat(pieces) + width * np.arange(pieces.sum())
        index = place(first[:, None], values) + arange(width, values)
        index = xp.minimum(index, place(stops.repeat(pieces)[:, None] - 1, values))
        padded = gather(values, xp.reshape(index, (-1,)))
        values, lengths = xp.max(xp.reshape(padded, (*values.shape[:-1], -1, width)), axis=-1), pieces
    return fill_empty(values, filled)


def fill_empty(values: Array, filled: np.ndarray) -> Array:
    """`values` of the `filled` segments, with a 0 for each of the others."""
    xp = namespace(values)
    if filled.all():
        return values
    return xp.where(place(filled, values), gather(values, place(np.maximum(filled.cumsum() - 1, 0), values)), 0)
