"""Resamples as counts: how many times each unit was drawn."""

from typing import NamedTuple

import numpy as np

from . import backend
from .backend import Array, arange, namespace, on_host, place, wide_float
from .sort import gather

LANES = 32
"""Resamples in a tile: a block whose counts are bytes, side by side for each unit, as kernels read them."""

_RESAMPLES_PER_CALL = 768
_FEW_UNITS = 2**13
_GOLDEN = 0x9E3779B97F4A7C15 - 2**64


class Draws(NamedTuple):
    """A batch of weightings of some records."""

    counts: Array
    """`(resamples, units)`."""
    unit: Array | None = None
    """`(records,)`: the unit that each record belongs to. None if record i is unit i."""

    @property
    def is_tile(self) -> bool:
        counts = self.counts
        return on_host(counts) and counts.dtype == np.uint8 and counts.strides == (1, LANES) and len(counts) == LANES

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


def _host_random_below(bound: np.ndarray | int, seed: int, resamples: range, n: int) -> np.ndarray:
    """`(resamples, n)`, from 32 bits each of NumPy's generator, which is quicker. The bias is under `bound / 2^32`."""
    # Having freed one large array, glibc keeps each block's memory for the next, which halves the time.
    np.empty(2**21)
    words, stream = (n + 1) // 2, np.random.PCG64(seed)
    stream.advance(resamples.start * words)
    drawn = stream.random_raw((len(resamples), words)).view(np.uint32)[:, :n].astype(np.int64)
    drawn *= bound
    drawn >>= 32
    return drawn


def tiles_pay(like: Array, n_records: int, n_resamples: int) -> bool:
    """Whether resampling is enough work to repay loading the compiled kernels."""
    return on_host(like) and max(n_records, n_records * n_resamples // _RESAMPLES_PER_CALL) > backend.KERNEL_LENGTH


def draw_counts(seed: int, resamples: range, bounds: np.ndarray, like: Array) -> Array:
    """Counts `(resamples, units)`, where each stratum `bounds[s]:bounds[s + 1]` draws as many units as it has."""
    from .tally import tally

    xp = namespace(like)
    n, size = int(bounds[-1]), len(resamples)
    bound: Array | int = n
    if bounds.size > 2:
        stratum = xp.searchsorted(place(bounds[1:], like), arange(n, like), side="right")
        bound = place(np.diff(bounds), like)[stratum]
    if on_host(like) and n <= _FEW_UNITS:
        drawn = _host_random_below(bound, seed, resamples, n)
    else:
        drawn = random_below(bound, seed, xp.reshape(arange(size * n, like) + resamples.start * n, (size, n)))
    if bounds.size > 2:
        drawn += place(bounds, like)[stratum]
    drawn += xp.reshape(arange(size, like) * n, (size, 1))
    return xp.reshape(tally((xp.reshape(drawn, (-1,)),), (size * n,)), (size, n))


def draw_tile(seed: int, index: int, bounds: np.ndarray) -> np.ndarray:
    """The tuned `draw_counts`: the host's `index`-th tile, from a stream of its own."""
    from .kernels import draws

    return draws.draw_tile(seed, index, bounds)


def deletion_counts(group: Array, deleted: range, *, tile: bool) -> Array:
    """Jackknife counts: 1 for each unit outside the `deleted` group, a row for each of those."""
    if tile:
        from .kernels import draws

        return draws.deletion_tile(group, deleted.start)
    xp = namespace(group)
    return group != xp.reshape(arange(len(deleted), group) + deleted.start, (-1, 1))
