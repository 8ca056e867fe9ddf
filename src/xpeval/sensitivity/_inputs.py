"""A table of a model's inputs: read a column at a time, and copied with some columns changed."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._array import (
    Array,
    Device,
    has_nan,
    kind,
    namespace,
    on_host,
    row_index,
)
from .._intake import listing
from ..validation._order import in_another_order

HOST = Device(np.empty(0))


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


Shuffle: TypeAlias = tuple[list[int], Array]
"""Columns, and for each row the one from which it takes them."""


class Inputs(ABC):
    argument: str
    """What messages call the table."""
    names: list[Any]
    n_rows: int
    device: Device = HOST
    categorical: set[int]
    numeric: Array | None = None
    """The table, if it came as one array of numbers."""

    @abstractmethod
    def column(self, index: int) -> Column: ...

    @abstractmethod
    def dtype_for(self, index: int) -> np.dtype[Any] | None:
        """The NumPy type in which a column reaches the model, or None if any number does so unchanged."""

    @abstractmethod
    def vary(self, rows: slice, columns: Sequence[int], values: np.ndarray, *, floats: bool = False) -> Any:
        """New data for the model: a copy of `rows` for each row of `values`, which then fill `columns`.

        Whole-number columns become floats if they cannot hold the values, or if `floats` is set. With that, the data
        may share the memory of `values`.
        """

    @abstractmethod
    def one_array(self) -> Array | None:
        """All the columns, if one array can hold them as they are."""

    def holding(self, array: Array) -> Any:
        """Rows like those of `one_array`, as data for the model."""
        return self.device.export(array)

    def shuffled(self, shuffles: Sequence[Shuffle]) -> Any:
        """Without `one_array`, new data for the model: a copy of the rows for each shuffle."""
        raise NotImplementedError

    def numbers(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those of `columns` that hold numbers, and their values in the first row, on the host."""
        read = {int(index): self.column(index) for index in columns}
        first = {index: column.values[0] for index, column in read.items() if column.levels is None}
        return np.array(list(first), int), np.array(list(first.values()), np.float64)

    def is_narrow(self, index: int) -> bool:
        """Whether a column holds floats that round a float64."""
        dtype = self.dtype_for(index)
        return dtype is not None and dtype.itemsize < 8 and dtype.kind not in "biu"

    def held(self, index: int, values: np.ndarray) -> np.ndarray:
        """`values` as the model will see them in a column."""
        return (values.astype(self.dtype_for(index)) if self.is_narrow(index) else values).astype(np.float64)

    def table(self) -> Array:
        """`(rows, inputs)` numbers that are equal where the inputs are."""
        if self.numeric is not None:
            return self.numeric
        table = np.empty((len(self.names), self.n_rows))
        for index, out in enumerate(table):
            values, levels = self.column(index)
            # A CSV reader takes a level such as "None" for a missing value.
            out[:] = values if levels is None else np.nan_to_num(values, nan=-1)
        return table.T

    def describe(self, index: int) -> str:
        return f"Column {self.names[index]!r} of {self.argument}"


def position(key: Any, names: list[Any], option: str) -> int:
    if key in names:
        return names.index(key)
    if isinstance(key, Integral) and -len(names) <= int(key) < len(names):
        return int(key) % len(names)
    raise ValueError(
        f"{option} names {key!r}, which is no column of the inputs. Pass one of {listing(names)}, or a position."
    )


def refuse_reordered(given: Any, names: list[Any], option: str) -> None:
    """For an option with an entry for each input, which may be a series that is labelled with their names."""
    if in_another_order(names, row_index(given)):
        raise ValueError(
            f"{option} is labelled with the inputs' names in another order than theirs, {listing(names)}. Put it in "
            f"that order with .loc to match them by name, or pass {option}.to_numpy() to match them by position."
        )


def fits(values: np.ndarray, dtype: np.dtype[Any], floats: bool) -> bool:
    """Whether a column of `dtype` can take `values`. Floats may round them; whole numbers may not."""
    return dtype.kind not in "biu" or (not floats and bool(np.all(values.astype(dtype) == values)))


def default_names(count: int) -> list[Any]:
    return [f"x{i}" for i in range(count)]


def common_device(inputs: Device, outputs: Device) -> Device:
    """Results live with the outputs, unless those are plain host data."""
    if not on_host(outputs.like) or (outputs.is_converted and on_host(inputs.like)):
        return outputs
    return inputs


def split_missing(values: Array) -> tuple[Array, Array | None]:
    """The values that are present, and a mask of the others if there are any."""
    if not has_nan(values):
        return values, None
    missing = namespace(values).isnan(values)
    return values[~missing], missing
