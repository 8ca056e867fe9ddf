"""Dealing rows into parts. Randomness is a key for each row, so one seed deals alike on every backend."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from ..backend import Array, arange, as_index, copy, namespace, place
from ..dispatch import primitive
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
        return stream_below(self, bound, n, like)


@primitive
def stream_below(stream: Stream, bound: int, n: int, like: Array) -> Array:
    return random_below(bound, stream.seed, arange(n, like) + stream.start)


def _keys(stream: Stream | None, n: int, like: Array) -> Array:
    return arange(n, like) << (KEY_BITS - n.bit_length()) if stream is None else stream.below(2**KEY_BITS, n, like)


@primitive
def shuffled(stream: Stream, n: int, like: Array) -> Array:
    """A random order of `n` rows."""
    return sort_by(_keys(stream, n, like), arange(n, like))[1]


def bags(seed: int, n: int, like: Array) -> Iterator[tuple[Array, Array]]:
    """Without end: `n` draws from `n` rows with replacement, and the rising rows that they missed."""
    size = n * max(1, _DRAWS_AT_ONCE // n)
    for start in count(0, size):
        block = Stream(seed, start).below(n, size, like)
        for first in range(0, size, n):
            drawn = block[first : first + n]
            yield drawn, undrawn(drawn)


@primitive
def undrawn(drawn: Array) -> Array:
    """The rising rows that as many draws as there are rows missed."""
    return namespace(drawn).nonzero(tally((drawn,), (drawn.shape[0],)) == 0)[0]


def stratified_keys(stream: Stream | None, stratum: Array | None, quotas: np.ndarray, like: Array) -> Array:
    """A key for each row, which orders the rows by stratum, and within one by the stream."""
    keys, stratum_bits = _keys(stream, int(quotas.sum()), like), (len(quotas) - 1).bit_length()
    return keys if stratum is None else (as_index(stratum) << (KEY_BITS - stratum_bits)) | (keys >> stratum_bits)


@primitive
def deal(stream: Stream | None, stratum: Array | None, quotas: np.ndarray, like: Array) -> Array:
    """Each row's part, such that `quotas[s, p]` rows of stratum s are in part p. Without a stream, they go in order."""
    xp, keys = namespace(like), stratified_keys(stream, stratum, quotas, like)
    # The last key of each quota bounds it, and an empty first quota gets a bound below every key.
    ordered = xp.concat([place([-1], like), xp.sort(keys, stable=False)])
    return xp.searchsorted(ordered[place(np.cumsum(quotas), like)], keys) % quotas.shape[1]


@primitive
def partition(part: Array, chosen: int) -> tuple[Array, Array]:
    """The rising indices of the rows outside the `chosen` part, and of those in it."""
    nonzero, inside = namespace(part).nonzero, part == chosen
    return nonzero(~inside)[0], nonzero(inside)[0]


def cut_out(rows: Array, start: int, stop: int) -> tuple[Array, Array]:
    """Copies of the `rows` outside `start:stop`, and of those in it."""
    return namespace(rows).concat((rows[:start], rows[stop:])), copy(rows[start:stop])
