"""Copies of small batches, joined along axis 0."""

from math import prod

import numpy as np

from .backend import Array, copy, namespace, on_host
from .blocks import block_size

MAX_BATCHES = 1024
_FIRST_BATCHES = 32


class Buffer:
    """Takes tuples of arrays that are alike but for their length, until it is full. It never waits for a device."""

    is_reused = False
    """Whether later batches overwrite what `joined` gave."""

    def __init__(self, first: tuple[Array, ...]) -> None:
        width = max(prod(x.shape[1:]) for x in first)
        self.room = block_size(first[0]) // (width if on_host(first[0]) else 8 * width)
        """The length from which it is full. A longer batch must not be added."""
        self.stops: list[int] = []
        self._batches: list[tuple[Array, ...]] = []

    def add(self, arrays: tuple[Array, ...]) -> bool:
        """Returns whether it is full."""
        stops = self.stops
        start = stops[-1] if stops else 0
        stops.append(stop := start + arrays[0].shape[0])
        self._keep(arrays, start, stop)
        return stop > self.room or len(stops) == MAX_BATCHES

    def _keep(self, arrays: tuple[Array, ...], start: int, stop: int) -> None:
        self._batches.append(tuple(map(copy, arrays)))

    def joined(self) -> tuple[Array, ...]:
        xp = namespace(self._batches[0][0])
        return tuple(xp.concat(parts) for parts in zip(*self._batches, strict=True))

    def clear(self) -> None:
        self.stops, self._batches = [], []


class _HostBuffer(Buffer):
    """One copy instead of two, into memory that stays in the cache."""

    is_reused = True

    def __init__(self, first: tuple[Array, ...]) -> None:
        super().__init__(first)
        self._arrays = self._allocate(first, _FIRST_BATCHES * len(first[0]))

    def _allocate(self, like: tuple[Array, ...], length: int) -> tuple[Array, ...]:
        self._length = min(length, 2 * self.room)
        return tuple([np.empty_like(x, shape=(self._length, *x.shape[1:])) for x in like])

    def _keep(self, arrays: tuple[Array, ...], start: int, stop: int) -> None:
        if stop > self._length:
            old, self._arrays = self._arrays, self._allocate(arrays, _FIRST_BATCHES * stop)
            self._keep(tuple([x[:start] for x in old]), 0, start)
        own = self._arrays
        own[0][start:stop], own[1][start:stop] = arrays[0], arrays[1]  # a loop would cost as much as small copies do
        if len(own) > 2:
            for i in range(2, len(own)):
                own[i][start:stop] = arrays[i]

    def joined(self) -> tuple[Array, ...]:
        return tuple([x[: self.stops[-1]] for x in self._arrays])


def buffer_for(first: tuple[Array, ...]) -> Buffer:
    """An empty buffer for batches of two or more arrays like these."""
    return _HostBuffer(first) if on_host(first[0]) else Buffer(first)
