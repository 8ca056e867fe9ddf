"""Resamples as counts: how many times each unit was drawn."""

from typing import NamedTuple

from ..backend import Array, namespace, wide_float
from ..tiles import is_tile
from .sort import gather

_GOLDEN = 0x9E3779B97F4A7C15 - 2**64


class Draws(NamedTuple):
    """A batch of weightings of some records."""

    counts: Array
    """`(resamples, units)`."""
    unit: Array | None = None
    """`(records,)`: the unit that each record belongs to. None if record i is unit i."""

    @property
    def is_tile(self) -> bool:
        return is_tile(self.counts)

    def weights(self, weight: Array | None, ndim: int) -> Array:
        """The records' weights in each resample, `(resamples, ..., records)` with `ndim` axes after the first."""
        xp = namespace(self.counts)
        counts = self.counts if self.unit is None else gather(self.counts, self.unit)
        counts = xp.astype(counts, wide_float(counts), copy=False)
        if counts.ndim <= ndim:
            counts = xp.reshape(counts, (counts.shape[0], *(1,) * (ndim - 1), counts.shape[1]))
        return counts if weight is None else counts * weight


def random_below(bound: Array | int, seed: int, position: Array) -> Array:
    """A uniform integer under `bound` for each `position` in the stream of `seed`.

    This is SplitMix64 in wrapping int64 arithmetic, so it runs on any device, in blocks of any size.
    """
    z = position * _GOLDEN
    z += seed
    z ^= (z >> 30) & (2**34 - 1)
    z *= 0xBF58476D1CE4E5B9 - 2**64
    z ^= (z >> 27) & (2**37 - 1)
    z *= 0x94D049BB133111EB - 2**64
    z >>= 1
    z &= 2**63 - 1
    if isinstance(bound, int) and bound < 2**20:  # a multiplication is faster, and its bias under 2^-23
        z >>= 20
        z *= bound
        z >>= 43
        return z
    return z & (bound - 1) if isinstance(bound, int) and bound.bit_count() == 1 else z % bound
