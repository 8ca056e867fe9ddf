"""Inputs that are held in an array."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._array import (
    Array,
    Device,
    as_array,
    block_size,
    is_missing,
    namespace,
    on_host,
    parallel_map,
    place,
    spans,
    to_host,
)
from .._intake.keys import is_level_type
from ._inputs import Column, Inputs, default_names, fits


class ArrayInputs(Inputs):
    def __init__(self, array: Array, device: Device) -> None:
        self.array = self.numeric = array
        self.device, self.categorical = device, set()
        self.n_rows, self.names = array.shape[0], default_names(array.shape[1])
        self._dtype = to_host(array[:0, :0]).dtype

    def column(self, index: int) -> Column:
        return Column(self.array[:, index])

    def dtype_for(self, index: int) -> np.dtype[Any]:
        return self._dtype

    def numbers(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return columns, to_host(self.array[0, :]).astype(np.float64)[columns]

    def vary(self, rows: slice, columns: Sequence[int], values: np.ndarray, *, floats: bool = False) -> Array:
        xp, source = namespace(self.array), self.array[rows, :]
        new = place(values, source)
        dtype = source.dtype if fits(values, self._dtype, floats) else place(0.0, source).dtype
        new = xp.astype(new, dtype, copy=False)
        if floats and source.shape == (1, len(columns)):
            return self.device.export(new)
        batch = xp.empty((len(values), *source.shape), dtype=dtype, device=source.device)

        def fill(part: slice) -> None:
            batch[:, part, :] = xp.astype(source[part, :], dtype, copy=False)
            for i, column in enumerate(columns):
                batch[:, part, column] = new[:, i : i + 1]

        # In pieces, so that the rows are still in the cache when their columns are written.
        size = block_size(source) // (4 * len(values) * source.shape[1])
        parallel_map(fill, spans(source.shape[0], size), None if on_host(source) else 1)
        return self.device.export(xp.reshape(batch, (-1, source.shape[1])))

    def one_array(self) -> Array:
        return self.array


class ObjectInputs(Inputs):
    """A host array that mixes text, numbers and missing values."""

    def __init__(self, array: np.ndarray) -> None:
        self.array = array.astype(object, copy=False)
        self.n_rows, self.names = len(array), default_names(array.shape[1])
        self.categorical = {i for i in range(array.shape[1]) if holds_text(self.array[:, i])}
        self._levels: dict[int, Any] = {}

    def column(self, index: int) -> Column:
        column = object_column(self.array[:, index], self.describe(index))
        self._levels[index] = column.levels
        return column

    def dtype_for(self, index: int) -> None:
        return None

    def vary(self, rows: slice, columns: Sequence[int], values: np.ndarray, *, floats: bool = False) -> np.ndarray:
        batch = np.tile(self.array[rows], (len(values), 1, 1))
        for index, new in zip(columns, values.T, strict=True):
            batch[:, :, index] = np.array(Column(new, self._levels.get(index)).shown(new), object)[:, None]
        return batch.reshape(-1, len(self.names))

    def one_array(self) -> Array:
        return self.array


def holds_text(items: np.ndarray) -> bool:
    return any(issubclass(t, str | bytes) for t in set(map(type, items)))


def object_column(items: np.ndarray, name: str) -> Column:
    present = np.array([not (is_missing(x) or x != x) for x in items], bool)
    known, levels = items[present], None
    types = set(map(type, known))
    if len(types) != 1 or not is_level_type(types.pop()):
        known = as_array(known, name)
    if known.dtype.kind == "O":
        levels = sorted(set(known))
        known = np.fromiter(map({level: code for code, level in enumerate(levels)}.get, known), np.int64)
    if present.all():
        return Column(known, levels)
    values = np.full(len(items), np.nan)
    values[present] = known
    return Column(values, levels)
