"""Dealing rows into parts. Randomness is a key for each row, so one seed deals alike on every backend."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from . import backend
from .backend import Array, arange, as_index, copy, is_tuned, namespace, on_host, place
from .draws import random_below
from .sort import sort_by
from .tally import tally

KEY_BITS = 62
_DRAWS_AT_ONCE = 2048


class Stream(NamedTuple):
    """A stretch of the random numbers of `seed`, from position `start`."""

    seed: int
    start: int = 0

    def below(self, bound: int, n: int, like: Array) -> Array:
        """`n` whole numbers under `bound`."""
        if _is_long(n, like):
            from .kernels import deal

            return deal.below(self, bound, n)
        return random_below(bound, self.seed, arange(n, like) + self.start)


def _is_long(n: int, like: Array) -> bool:
    return n > backend.KERNEL_LENGTH and on_host(like)


def _keys(stream: Stream | None, n: int, like: Array) -> Array:
    return arange(n, like) << (KEY_BITS - n.bit_length()) if stream is None else stream.below(2**KEY_BITS, n, like)


def shuffled(stream: Stream, n: int, like: Array) -> Array:
    """A random order of `n` rows."""
    if _is_long(n, like):
        from .kernels import deal

        return deal.shuffled(stream, n)
    return sort_by(_keys(stream, n, like), arange(n, like))[1]


def bags(seed: int, n: int, like: Array) -> Iterator[tuple[Array, Array]]:
    """Without end: `n` draws from `n` rows with replacement, and the rising rows that they missed."""
    size = n * max(1, _DRAWS_AT_ONCE // n)
    for start in count(0, size):
        block = Stream(seed, start).below(n, size, like)
        for first in range(0, size, n):
            drawn = block[first : first + n]
            if on_host(like):
                missed = np.ones(n, np.bool)
                missed[drawn] = False
            else:
                missed = tally((drawn,), (n,)) == 0
            yield drawn, namespace(like).nonzero(missed)[0]


def deal(stream: Stream | None, stratum: Array | None, quotas: np.ndarray, like: Array) -> Array:
    """Each row's part, such that `quotas[s, p]` rows of stratum s are in part p. Without a stream, they go in order."""
    n, (n_strata, n_parts) = int(quotas.sum()), quotas.shape
    if _is_long(n, like):
        from .kernels import deal

        return deal.deal(stream, stratum, quotas)
    keys, stratum_bits = _keys(stream, n, like), (n_strata - 1).bit_length()
    if stratum is not None:
        keys = (as_index(stratum) << (KEY_BITS - stratum_bits)) | (keys >> stratum_bits)
    xp = namespace(like)
    if on_host(like):
        if quotas.shape == (1, 2) and quotas[0, 1]:  # one cut needs no sort
            return (keys >= np.partition(keys, quotas[0, 0])[quotas[0, 0]]).view(np.uint8)
        part = np.empty(n, np.uint8 if n_parts < 256 else np.int64)
        part[keys.argsort()] = (np.arange(quotas.size) % n_parts).astype(part.dtype).repeat(quotas.ravel())
        return part
    # The last key of each quota bounds it, and an empty first quota gets a bound below every key.
    ordered = xp.concat([place([-1], like), xp.sort(keys, stable=False)])
    return xp.searchsorted(ordered[place(np.cumsum(quotas), like)], keys) % n_parts


def partition(part: Array, chosen: int) -> tuple[Array, Array]:
    """The rising indices of the rows outside the `chosen` part, and of those in it."""
    if is_tuned(part):
        from .kernels import deal

        return deal.partition(part, chosen)
    nonzero, inside = namespace(part).nonzero, part == chosen
    return nonzero(~inside)[0], nonzero(inside)[0]


def cut_out(rows: Array, start: int, stop: int) -> tuple[Array, Array]:
    """Copies of the `rows` outside `start:stop`, and of those in it."""
    return namespace(rows).concat((rows[:start], rows[stop:])), copy(rows[start:stop])
