"""Copies of small batches that are alike but for their length, which can then be read as one."""

from collections.abc import Callable, Collection
from contextlib import suppress
from copy import copy as shallow_copy
from functools import partial
from math import prod
from typing import Any, NamedTuple, Self

import numpy as np

from .backend import Array, ArrayLike, copy, is_tensor, kind, namespace, on_host
from .blocks import block_size
from .convert import as_array, is_text
from .frames import column_names, content, declared_levels, role
from .guests import is_jax
from .indexes import is_labelled

MAX_BATCHES = 1024
WORTH_A_KERNEL = 2**14
"""A batch of more elements is not copied, if a GPU's kernels can check and sum it where it lies."""
_FIRST_BATCHES = 32
_UNLIKE = (ValueError, TypeError, KeyError, RuntimeError, BufferError)

Arguments = dict[str, ArrayLike]


def _meaning(data: ArrayLike, x: Array) -> tuple[Any, ...]:
    """What two arguments must share, beyond their dtype and shape."""
    is_bytes = is_text(x) and x.size > 0 and isinstance(x.flat[0], bytes)
    return x.ndim, x.device, is_bytes, role(data) and (column_names(data), declared_levels(data))


def _read(meaning: tuple[Any, ...], data: ArrayLike) -> Array:
    if _meaning(data, x := as_array(data, "")) != meaning:
        raise ValueError
    return x if x.ndim else namespace(x).reshape(x, (1,))


def _reader(first: ArrayLike, x: Array) -> Callable[[Any], Array] | None:
    """From arguments of the first one's type to arrays like its `x`. None if they are those arrays."""
    view: Any = None
    if x.ndim and on_host(x) and x.dtype.kind != "O":  # a container's own view takes a third of `as_array`'s time
        if type(first) is np.ndarray and first.dtype == x.dtype:
            return None if x.dtype.kind != "U" else partial(_as_wide, x.dtype)
        if is_tensor(first) and type(first).__name__ == "Tensor":
            view = type(first).numpy
        elif is_jax(first):
            view = _viewed
        elif role(first) == "series" and content(first) == "numbers":
            view = partial(_numbers, getattr(first, "dtype", None))
    with suppress(*_UNLIKE):
        if view is not None and view(first).dtype == x.dtype:
            return view
    return partial(_read, _meaning(first, x))


def _as_wide(dtype: np.dtype, x: np.ndarray) -> np.ndarray:
    return x.astype(dtype) if x.dtype.kind == "U" and x.itemsize < dtype.itemsize else x


def _viewed(x: Any) -> np.ndarray:
    return np.asarray(memoryview(x))  # which refuses whatever is not in host memory


def _numbers(dtype: Any, series: Any) -> np.ndarray:
    if dtype is None or series.dtype != dtype:
        raise TypeError
    return series.to_numpy()


class _Copies(dict[int, Array]):
    """Stands for a column on a device, where Torch may forbid writing to a tensor that was made for inference."""

    def __setitem__(self, rows: Any, x: Array) -> None:
        super().__setitem__(rows.start, copy(x))

    def __getitem__(self, rows: Any) -> Array:
        parts = [x for start, x in self.items() if start < rows.stop] or [*self.values()]
        return namespace(parts[0]).concat(parts)


class _Column(NamedTuple):
    name: str
    read: Callable[[Any], Array] | None
    dtype: Any
    shape: tuple[int, ...]
    """Of one entry."""
    entries: Any


class Buffer:
    """Takes batches like its `first` until it is full, and never waits for a device.

    An entry is an index of the first `n_axes` axes, whose lengths may vary. A batch is in the buffer from the moment
    that its stop is, so a failure cannot leave part of one.
    """

    def __init__(self, first: Arguments, n_axes: int, keys: Collection[str], check: Callable[[Arguments], None]):
        """Raises unless joining such batches is safe. `check` is for arguments that label their rows."""
        self.stops: list[int] = []
        self._types, self._n_axes, self._columns = [*map(type, first.values())], n_axes, list[_Column]()
        self._check = check if sum(map(is_labelled, first.values())) > 1 else None
        self._size, rooms = 0, []
        for name, data in first.items():
            if data is not None:
                x = as_array(data, name)
                if name in keys and not is_text(x) and kind(x) == "float":  # a NaN must be refused at once
                    raise TypeError
                shape = tuple(x.shape[n_axes:])
                rooms.append(block_size(x) // (prod(shape) * (-(-x.itemsize // 8) if on_host(x) else 8) or 1))
                entries = np.empty((0, *shape), x.dtype) if on_host(x) else _Copies()
                self._columns.append(_Column(name, _reader(data, x), x.dtype, shape, entries))
        self._room = min(rooms)
        self.is_reused = any(on_host(column.entries) for column in self._columns)
        """Whether later batches overwrite what `joined` gave."""

    def add(self, batch: Arguments) -> bool:
        """Returns whether the batch is like the first, and there was room."""
        stops, n_axes, lead = self.stops, self._n_axes, None
        if [*map(type, batch.values())] != self._types or len(stops) == MAX_BATCHES:
            return False
        start = stops[-1] if stops else 0
        try:
            for name, read, dtype, shape, entries in self._columns:
                x = batch[name] if read is None else read(batch[name])
                if lead is None:
                    stop = start + prod(lead := x.shape[:n_axes])
                    if len(lead) < n_axes or stop > self._size:
                        return len(lead) == n_axes and self._grow(start, stop) and self.add(batch)
                if x.dtype != dtype or x.shape != lead + shape:
                    return False
                entries[start:stop] = x if n_axes == 1 else namespace(x).reshape(x, (stop - start, *shape))
            if self._check is not None:
                self._check(batch)
        except _UNLIKE:
            return False
        stops.append(stop)
        return True

    def _grow(self, start: int, stop: int) -> bool:
        if stop > self._room:
            return False
        size, columns = min(_FIRST_BATCHES * stop, self._room), [*self._columns]
        for i, old in enumerate(columns):
            if on_host(old.entries):
                columns[i] = old._replace(entries=np.empty((size, *old.shape), old.dtype))
                columns[i].entries[:start] = old.entries[:start]
        self._columns, self._size = columns, size
        return True

    def joined(self) -> Arguments:
        """As one batch with as many axes. It must hold some."""
        whole = {column.name: column.entries[: self.stops[-1]] for column in self._columns}
        return {name: x[(None,) * (self._n_axes - 1) + (...,)] for name, x in whole.items()}

    def emptied(self) -> Self:
        """An empty buffer, which takes over this one's memory once something is added to it."""
        empty = shallow_copy(self)
        empty.stops = []
        empty._columns = [x if on_host(x.entries) else x._replace(entries=_Copies()) for x in self._columns]
        return empty


def buffer_for(first: Arguments, like: Array, n_axes: int, keys: Collection[str], check: Any) -> Buffer | None:
    """None if the batch that holds `like` is large, or `as_array` cannot stand in for an argument, as for dates."""
    with suppress(*_UNLIKE):
        return Buffer(first, n_axes, keys, check) if prod(like.shape) <= block_size(like) else None
    return None
