"""Copies of small batches, joined along axis 0."""

from collections.abc import Sequence
from copy import copy as shallow_copy
from math import prod
from typing import Self

import numpy as np

from .backend import Array, copy, namespace, on_host
from .blocks import block_size

MAX_BATCHES = 1024
WORTH_A_KERNEL = 2**14
"""A batch of more elements is not copied, if a GPU's kernels can check and sum it where it lies."""
_FIRST_BATCHES = 32


class Buffer:
    """Takes tuples of arrays that are alike but for their length, until it is full. It never waits for a device.

    A batch is in it from the moment that its stop is, so a failure cannot leave part of one.
    """

    is_reused = False
    """Whether later batches overwrite what `joined` gave."""

    def __init__(self, first: Sequence[Array]) -> None:
        width = max(prod(x.shape[1:]) for x in first)
        self._room = block_size(first[0]) // (width if on_host(first[0]) else 8 * width)
        self.stops: list[int] = []
        self._batches: list[Sequence[Array]] = []

    def add(self, arrays: Sequence[Array]) -> bool:
        """Returns whether there was room."""
        stops = self.stops
        start = stops[-1] if stops else 0
        stop = start + arrays[0].shape[0]
        if stop > self._room or len(stops) == MAX_BATCHES:
            return False
        self._keep(arrays, start, stop)
        stops.append(stop)
        return True

    def _keep(self, arrays: Sequence[Array], start: int, stop: int) -> None:
        self._batches[len(self.stops) :] = [tuple(map(copy, arrays))]

    def joined(self) -> tuple[Array, ...]:
        xp = namespace(self._batches[0][0])
        return tuple(xp.concat(parts) for parts in zip(*self._batches[: len(self.stops)], strict=True))

    def emptied(self) -> Self:
        """An empty buffer, which takes over this one's memory once something is added to it."""
        empty = shallow_copy(self)
        empty.stops, empty._batches = [], []
        return empty


class _HostBuffer(Buffer):
    """One copy instead of two, into memory that stays in the cache."""

    is_reused = True
    _arrays: Sequence[np.ndarray] = ((),)  # type: ignore[assignment]

    def _keep(self, arrays: Sequence[Array], start: int, stop: int) -> None:
        own = self._arrays
        if stop > len(own[0]):
            length = min(_FIRST_BATCHES * stop, self._room)
            old, own = own, [np.empty_like(x, shape=(length, *x.shape[1:])) for x in arrays]
            for new, x in zip(own, old if start else (), strict=False):
                new[:start] = x[:start]
            self._arrays = own
        own[0][start:stop], own[1][start:stop] = arrays[0], arrays[1]  # a loop would cost as much as small copies do
        if len(own) > 2:
            for i in range(2, len(own)):
                own[i][start:stop] = arrays[i]

    def joined(self) -> tuple[Array, ...]:
        return tuple([x[: self.stops[-1]] for x in self._arrays])


def buffer_for(first: Sequence[Array]) -> Buffer:
    """An empty buffer for batches of two or more arrays like these."""
    return _HostBuffer(first) if on_host(first[0]) else Buffer(first)
