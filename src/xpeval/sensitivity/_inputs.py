"""A table of a model's inputs: read a column at a time, and copied with some columns changed."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from .._array import (
    Array,
    ArrayLike,
    Home,
    as_array,
    block_size,
    home_of,
    kind,
    namespace,
    on_host,
    parallel_map,
    place,
    spans,
    to_host,
)
from .._intake import listing
from .._intake.keys import is_level_type

HOST = Home(np.empty(0))


class Column(NamedTuple):
    values: Array
    """Real numbers, with NaN where one is missing. If there are `levels`, positions among those."""
    levels: Any = None
    """The distinct values of a column that does not hold numbers, in rising order."""

    def shown(self, values: np.ndarray) -> list[Any]:
        """Some of `values` as the user wrote them."""
        if self.levels is None:
            # Ranking may have changed the type that holds them.
            dtype = np.dtype({"bool": bool, "int": np.int64, "float": np.float64}[kind(self.values)])
            return (values.astype(dtype) if values.dtype != dtype and fits(values, dtype, False) else values).tolist()
        return [None if code != code else self.levels[int(code)] for code in values.tolist()]


class Inputs(ABC):
    argument: str
    """What messages call the table."""
    names: list[Any]
    n_rows: int
    home: Home = HOST
    categorical: set[int]

    @abstractmethod
    def column(self, index: int) -> Column: ...

    @abstractmethod
    def dtype_for(self, index: int) -> np.dtype[Any] | None:
        """The NumPy type in which a column reaches the model, or None if any number does so unchanged."""

    @abstractmethod
    def vary(self, rows: slice, columns: Sequence[int], values: np.ndarray, *, floats: bool = False) -> Any:
        """New data for the model: a copy of `rows` for each row of `values`, which then fill `columns`.

        Whole-number columns become floats if they cannot hold the values, or if `floats` is set.
        """

    def numbers(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those of `columns` that hold numbers, and their values in the first row, on the host."""
        read = {int(index): self.column(index) for index in columns}
        first = {index: column.values[0] for index, column in read.items() if column.levels is None}
        return np.array(list(first), int), np.array(list(first.values()), np.float64)

    def held(self, index: int, values: np.ndarray) -> np.ndarray:
        """`values` as the model will see them in a column, whose floats may be narrow."""
        dtype = self.dtype_for(index)
        return values if dtype is None or dtype.kind in "biu" else values.astype(dtype).astype(np.float64)

    def position(self, key: Any, option: str) -> int:
        if key in self.names:
            return self.names.index(key)
        if isinstance(key, Integral) and -len(self.names) <= int(key) < len(self.names):
            return int(key) % len(self.names)
        raise ValueError(
            f"{option} names {key!r}, which is no column of {self.argument}. "
            f"Pass one of {listing(self.names)}, or a position."
        )

    def describe(self, index: int) -> str:
        return f"Column {self.names[index]!r} of {self.argument}"


def fits(values: np.ndarray, dtype: np.dtype[Any], floats: bool) -> bool:
    """Whether a column of `dtype` can take `values`. Floats may round them; whole numbers may not."""
    return dtype.kind not in "biu" or (not floats and bool(np.all(values.astype(dtype) == values)))


class ArrayInputs(Inputs):
    def __init__(self, array: Array, home: Home) -> None:
        self.array, self.home, self.categorical = array, home, set()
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
        batch = xp.empty((len(values), *source.shape), dtype=dtype, device=source.device)

        def fill(part: slice) -> None:
            batch[:, part, :] = xp.astype(source[part, :], dtype, copy=False)
            for i, column in enumerate(columns):
                batch[:, part, column] = new[:, i : i + 1]

        if len(columns) == source.shape[1]:
            batch[...] = new[:, None, :]
        else:  # in pieces, so that the rows are still in the cache when their columns are written
            size = block_size(source) // (4 * len(values) * source.shape[1])
            parallel_map(fill, spans(source.shape[0], size), None if on_host(source) else 1)
        return self.home.export(xp.reshape(batch, (-1, source.shape[1])))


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


def holds_text(items: np.ndarray) -> bool:
    return any(issubclass(t, str | bytes) for t in set(map(type, items)))


def object_column(items: np.ndarray, name: str) -> Column:
    present = np.array([not (x is None or type(x).__name__ == "NAType" or x != x) for x in items], bool)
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


def default_names(count: int) -> list[Any]:
    return [f"x{i}" for i in range(count)]


def as_names(names: Iterable[Any], count: int) -> list[Any]:
    names = [names] if isinstance(names, str) else list(names)
    if len(names) != count or len(set(names)) != count:
        raise ValueError(f"names={listing(names)} does not fit the {count} inputs. Pass one distinct name for each.")
    return names


def is_frame(data: object) -> bool:
    """Whether `data` is a data frame or one of its columns, by a test that imports nothing."""
    return hasattr(type(data), "columns") or hasattr(type(data), "to_frame") or hasattr(type(data), "collect")


def read_inputs(
    data: ArrayLike, argument: str, categorical: Any = None, names: Iterable[Any] | None = None, *, point: bool = False
) -> Inputs:
    """A vector is one column, or with `point` one row."""
    inputs: Inputs
    # A series without an index has no names to give a row.
    if is_frame(data) and not (point and hasattr(data, "to_frame") and not hasattr(data, "index")):
        from ._frames import FrameInputs

        inputs = FrameInputs(data, argument, point)
    else:
        inputs = _array_inputs(data, argument, point)
    inputs.argument = argument
    if not inputs.n_rows or not inputs.names:
        raise ValueError(f"{argument} is empty. Pass at least one row and one column.")
    if names is not None:
        inputs.names = as_names(names, len(inputs.names))
    if categorical is not None:
        inputs.categorical |= _positions(categorical, inputs)
    return inputs


def _array_inputs(data: ArrayLike, argument: str, point: bool) -> Inputs:
    array = data
    if isinstance(data, list | tuple):
        array = np.array(data, dtype=object)
        array = array if holds_text(array.ravel()) or any(x is None for x in array.flat) else data
    mixed = isinstance(array, np.ndarray) and array.dtype.kind in "OUST"
    array = array if mixed else as_array(array, argument)
    if array.ndim > 2 or not (array.ndim or point):
        raise ValueError(f"{argument} has shape {tuple(array.shape)}. Pass a table with a column for each input.")
    if array.ndim < 2:
        size = array.shape[0] if array.ndim else 1
        array = namespace(array).reshape(array, (1, size) if point else (size, 1))
    if mixed:
        return ObjectInputs(array)
    return ArrayInputs(array, home_of(data, array))


def _positions(categorical: Any, inputs: Inputs) -> set[int]:
    keys: list[Any] = [categorical] if isinstance(categorical, str | Integral) else list(categorical)
    if not any(isinstance(key, bool | np.bool) for key in keys):
        return {inputs.position(key, "categorical") for key in keys}
    if len(keys) != len(inputs.names):
        raise ValueError(
            f"categorical is a mask of length {len(keys)}, but {inputs.argument} has {len(inputs.names)} columns. "
            "Pass a boolean for each, or a list of names or positions."
        )
    return set(np.flatnonzero(keys).tolist())


def common_home(inputs: Home, outputs: Home) -> Home:
    """Results live with the outputs, unless those are plain host data."""
    if not on_host(outputs.like) or (outputs.tensors and on_host(inputs.like)):
        return outputs
    return inputs


def split_missing(values: Array) -> tuple[Array, Array | None]:
    """The values that are present, and a mask of the others if there are any."""
    if kind(values) != "float":
        return values, None
    xp = namespace(values)
    missing = xp.isnan(values)
    return (values[~missing], missing) if xp.any(missing) else (values, None)
