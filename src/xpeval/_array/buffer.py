"""Copies of small batches that are alike but for their length, which can then be read as one."""

import struct
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from math import prod
from typing import Any, Self

import numpy as np

from .backend import Array, copy, is_tensor, kind, namespace, on_host
from .blocks import block_size
from .convert import as_array, is_text
from .dispatch import uses_triton
from .frames import column_names, content, declared_levels, role
from .guests import is_jax
from .indexes import is_labelled
from .lists import packed

MAX_BATCHES = 1024
WORTH_A_KERNEL = 2**14
"""A batch of more elements is not copied, if a GPU's kernels can check and sum it where it lies."""
_UNLIKE = (ValueError, TypeError, LookupError, RuntimeError, BufferError, OverflowError, struct.error)

Arguments = dict[str, Any]


def _meaning(data: Any, x: Array) -> tuple[Any, ...]:
    """What two arguments must share, beyond their dtype and shape."""
    is_bytes = is_text(x) and x.size > 0 and isinstance(x.flat[0], bytes)
    labels = role(data) and (column_names(data), prod(x.shape[1:]) == 1 and declared_levels(data))
    return x.ndim, x.device, is_bytes, labels


def _read(meaning: tuple[Any, ...], data: Any) -> Array:
    if _meaning(data, x := as_array(data, "")) != meaning:
        raise ValueError
    return x if x.ndim else namespace(x).reshape(x, (1,))


def _reader(first: Any, x: Array) -> Callable[[Any], Array] | None:
    """From arguments of the first one's type to arrays like its `x`. None if they are those arrays."""
    if type(first) is np.ndarray and first.dtype == x.dtype and x.ndim and not x.dtype.hasobject:
        return None if x.dtype.kind != "U" else partial(_as_wide, x.dtype)
    view = _own_view(first, x) if on_host(x) and x.ndim else None
    with suppress(*_UNLIKE):
        if view is not None and view(first).dtype == x.dtype:
            return view
    return partial(_read, _meaning(first, x))


def _own_view(first: Any, x: np.ndarray) -> Callable[[Any], np.ndarray] | None:
    """For the commonest containers, a way that takes a third of `as_array`'s time, and raises if it does not apply."""
    if is_tensor(first):
        return type(first).numpy if type(first).__name__ == "Tensor" else None
    if is_jax(first):
        return lambda data: np.asarray(memoryview(data))
    if type(first) is list and x.ndim == 1:
        return (
            _strings
            if is_text(x)
            else partial(packed, leading=type(first[0]))
            if type(first[0]) in (int, float)
            else None
        )
    if role(first) == "series" and hasattr(first, "dtype") and content(first) in ("numbers", "text"):
        return partial(_of_series, type(first.dtype), is_text(x))
    return None


def _strings(items: list[Any]) -> np.ndarray:
    if {*map(type, items)} != {str}:
        raise TypeError
    return np.array(items, object)


def _of_series(dtype: type, holds_text: bool, series: Any) -> np.ndarray:
    if type(series.dtype) is not dtype:
        raise TypeError
    return _strings(series.to_list()) if holds_text else series.to_numpy()


def _as_wide(dtype: np.dtype, x: np.ndarray) -> np.ndarray:
    return x.astype(dtype) if x.dtype.kind == "U" and x.itemsize < dtype.itemsize else x


class _Copies(dict[int, Array]):
    """Stands for a column on a device, where Torch may forbid writing to a tensor that was made for inference."""

    def __setitem__(self, rows: Any, x: Array) -> None:
        super().__setitem__(rows.start, copy(x))

    def __getitem__(self, rows: Any) -> Array:
        # A batch that was not taken may have left its copy at the last stop.
        parts = [x for start, x in self.items() if start < rows.stop] or [super().__getitem__(0)[:0, ...]]
        return namespace(parts[0]).concat(parts)


class Buffer:
    """Takes batches like its `first` until it is full, and never waits for a device.

    An entry is an index of the first `n_axes` axes, whose lengths may vary. A batch is in the buffer from the moment
    that its stop is, so a failure cannot leave part of one.
    """

    def __init__(self, first: Arguments, n_axes: int, keys: Collection[str], check: Callable[[Arguments], None]):
        """Raises if such batches cannot wait. `keys` name labels, and `check` is for arguments with indexes."""
        arrays = {name: as_array(data, name) for name, data in first.items()}
        if any(name in keys and not is_text(x) and kind(x) == "float" for name, x in arrays.items()):
            raise TypeError  # a NaN among them must be refused at once
        if len({x.shape[:n_axes] for x in arrays.values()}) > 1:  # as with a weight for each sequence
            n_axes = 1
        self.stops: list[int] = []
        self.is_reused = any(map(on_host, arrays.values()))
        """Whether later batches overwrite what `joined` gave."""
        self._n_axes, self._check = n_axes, check if sum(map(is_labelled, first.values())) > 1 else None
        self._room = min(_room(x, n_axes) for x in arrays.values())
        self._columns: list[tuple[Any, ...]] = []
        for (name, data), x in zip(first.items(), arrays.values(), strict=True):
            shape = tuple(x.shape[n_axes:])  # the system lends no memory until it is written to
            entries = np.empty((self._room, *shape), x.dtype) if on_host(x) else _Copies()
            self._columns.append((name, type(data), _reader(data, x), x.dtype, shape, entries))

    def add(self, batch: Arguments) -> bool:
        """Returns whether the batch is like the first, and there was room."""
        stops, n_axes, lead = self.stops, self._n_axes, None
        if len(batch) != len(self._columns) or len(stops) == MAX_BATCHES:
            return False
        start = stops[-1] if stops else 0
        try:
            for name, container, read, dtype, shape, entries in self._columns:
                if type(x := batch[name]) is not container:
                    return False
                if read is not None:
                    x = read(x)
                if lead is None:
                    lead = x.shape[:n_axes]
                    stop = start + (lead[0] if n_axes == 1 else prod(lead[:-1]) * lead[n_axes - 1])
                if x.shape != lead + shape or (x.dtype is not dtype and x.dtype != dtype) or stop > self._room:
                    return False
                entries[start:stop] = x if n_axes == 1 else namespace(x).reshape(x, (stop - start, *shape))
            if self._check is not None:
                self._check(batch)
        except _UNLIKE:
            return False
        stops.append(stop)
        return True

    def joined(self) -> Arguments:
        """As one batch with as many axes. It must hold some."""
        index = (None,) * (self._n_axes - 1) + (...,)
        return {name: entries[: self.stops[-1]][index] for name, *_, entries in self._columns}

    def emptied(self) -> Self:
        """An empty buffer, which takes over this one's memory once something is added to it."""
        empty = object.__new__(type(self))
        columns = [(*facts, entries if on_host(entries) else _Copies()) for *facts, entries in self._columns]
        vars(empty).update(vars(self), stops=[], _columns=columns)
        return empty


def _room(x: Array, n_axes: int) -> int:
    """On the host it is a few blocks, so that threads can share the work. NumPy fills an array of objects at once."""
    cost = 32 if not on_host(x) or x.dtype.hasobject else -(-x.itemsize // 8)
    return 4 * block_size(x) // (cost * prod(x.shape[n_axes:]) or 1)


def buffer_for(
    first: Arguments, like: Array, n_axes: int, is_read_once: bool, keys: Collection[str], check: Any
) -> Buffer | None:
    """None if `like`, the batch's largest array, is not worth copying, or `as_array` cannot read an argument.

    `is_read_once` says that a GPU's kernels could check and sum the batch where it lies.
    """
    if prod(like.shape) <= (WORTH_A_KERNEL if is_read_once and uses_triton(like) else block_size(like)):
        with suppress(*_UNLIKE):
            return Buffer(first, n_axes, keys, check)
    return None
