"""Inputs that are held in a data frame."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._array import as_array
from ._arrays import holds_text, object_column
from ._inputs import Column, Inputs, Shuffle, fits

_NUMPY_NAMES = {"Boolean": "bool", "Int128": "int64", "UInt128": "uint64"}
_PLAIN: dict[type, np.dtype[Any]] = {
    getattr(nw, name): np.dtype(name.lower()) for name in ("Float64", "Float32", "Int64", "Int32")
}


class FrameInputs(Inputs):
    def __init__(self, data: Any, argument: str, point: bool) -> None:
        if point and nw.dependencies.is_pandas_series(data):  # a row, such as `frame.iloc[0]`
            data = data.to_frame().T.infer_objects()
        frame = nw.from_native(data, allow_series=True, pass_through=True)
        if isinstance(frame, nw.Series):
            frame = frame.to_frame()
        if not isinstance(frame, nw.DataFrame):
            raise TypeError(f"{argument} is a {type(data).__name__}. Collect it into a data frame in memory first.")
        self.frame, self.n_rows, self.names = frame, len(frame), list(frame.columns)
        self._keys = list(self.names)  # the caller may give other `names`, for the results alone
        self._dtypes = list(frame.schema.values())
        self._levels: dict[int, Any] = {}
        self._plain = self._plain_columns()
        self.categorical = {i for i in range(len(self.names)) if i not in self._plain and self._is_categorical(i)}

    def _plain_columns(self) -> dict[int, np.dtype[Any]]:
        """The columns that can be read and made as one NumPy table, which spares the frame's cost for each."""
        if not all(isinstance(name, str) for name in self.names):
            return {}
        plain = {i: _PLAIN[type(dtype)] for i, dtype in enumerate(self._dtypes) if type(dtype) in _PLAIN}
        if not self.frame.implementation.is_pandas_like():
            return plain
        native = list(self.frame.to_native().dtypes)  # narwhals does not tell the nullable types from NumPy's
        return {i: dtype for i, dtype in plain.items() if isinstance(native[i], np.dtype)}

    def _series(self, index: int) -> Any:
        return self.frame.get_column(self._keys[index])

    def _is_categorical(self, index: int) -> bool:
        dtype = self._dtypes[index]
        if dtype in (nw.Object, nw.Unknown):
            return holds_text(self._series(index).to_numpy())
        return not (dtype.is_numeric() or dtype.is_temporal())

    def column(self, index: int) -> Column:
        series, dtype, name = self._series(index), self._dtypes[index], self.describe(index)
        if dtype.is_numeric() or dtype == nw.Boolean:
            exact = dtype.is_float() or not (dtype.is_decimal() or series.null_count())
            return Column(as_array((series if exact else series.cast(nw.Float64)).to_numpy(), name))
        if dtype.is_nested():
            raise TypeError(f"{name} has dtype {dtype}. Give each input a column of numbers, strings or times.")
        if dtype in (nw.Object, nw.Unknown):
            column = object_column(np.asarray(series.to_numpy(), object), name)
        else:
            column = _coded(series)
        self._levels[index] = column.levels
        return column

    def numbers(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        plain = [index for index in columns.tolist() if index in self._plain]
        others, values = super().numbers(np.array([index for index in columns if index not in self._plain]))
        if not plain:
            return others, values
        row = self.frame if len(plain) == len(self.names) else self.frame[:, plain]
        found = np.append(plain, others)
        return np.sort(found), np.append(row.to_numpy()[0], values)[found.argsort()]

    def dtype_for(self, index: int) -> np.dtype[Any] | None:
        if index in self._plain:
            return self._plain[index]
        dtype = self._dtypes[index]
        if dtype == nw.Boolean or dtype.is_float() or dtype.is_integer():
            return np.dtype(_NUMPY_NAMES.get(str(dtype), str(dtype).lower()))
        return None

    def vary(self, rows: slice, columns: Sequence[int], values: np.ndarray, *, floats: bool = False) -> Any:
        n_rows, tables = rows.stop - rows.start, defaultdict(list)
        for at, index in enumerate(columns if floats and n_rows == 1 else ()):
            if index in self._plain:
                tables[np.float32 if self._plain[index] == np.float32 else np.float64].append(at)
        parts = []
        for dtype, chosen in tables.items():
            table = (values if len(chosen) == len(columns) else values[:, chosen]).astype(dtype, copy=False)
            names = [self._keys[columns[at]] for at in chosen]
            parts.append(nw.from_numpy(table, names, backend=self.frame.implementation))

        made = {columns[at] for chosen in tables.values() for at in chosen}
        if kept := [index for index in range(len(self.names)) if index not in made]:
            # A gather copies, so a model that writes to its argument cannot reach the user's frame.
            rest = (self.frame[rows, kept] if made else self.frame[rows])[np.tile(np.arange(n_rows), len(values))]
            copy = np.arange(len(values)).repeat(n_rows)
            changed = [self._as_series(i, values[:, at], floats)[copy] for at, i in enumerate(columns) if i not in made]
            parts.append(nw.maybe_reset_index(rest.with_columns(changed) if changed else rest))
        varied = (parts[0] if len(parts) == 1 else nw.concat(parts, how="horizontal")[:, self._keys]).to_native()
        if tables and self.frame.implementation.is_pandas_like():
            varied.columns.name = self.frame.to_native().columns.name
        return varied

    def shuffled(self, shuffles: Sequence[Shuffle]) -> Any:
        own = np.arange(self.n_rows)
        changed = [
            self._series(i)[np.concatenate([donors if i in columns else own for columns, donors in shuffles])]
            for i in {column for columns, _ in shuffles for column in columns}
        ]
        rows = self.frame[np.tile(own, len(shuffles))]
        return nw.maybe_reset_index(rows.with_columns(changed) if changed else rows).to_native()

    def one_array(self) -> np.ndarray | None:
        is_alike = len(self._plain) == len(self.names) and len(set(self._plain.values())) == 1
        return self.frame.to_numpy() if is_alike else None

    def holding(self, array: np.ndarray) -> Any:
        backend = self.frame.implementation
        if backend.is_pandas():  # which would copy the table
            return backend.to_native_namespace().DataFrame(array, columns=self.frame.to_native().columns, copy=False)
        return nw.from_numpy(array, self._keys, backend=backend).to_native()

    def _as_series(self, index: int, values: np.ndarray, floats: bool) -> Any:
        series, levels, dtype = self._series(index), self._levels.get(index), self.dtype_for(index)
        if np.isnan(values).any():  # the column has nothing but missing values
            return series[[0] * len(values)]
        if isinstance(levels, nw.Series):
            return levels[values.astype(np.int64)]
        backend = self.frame.implementation
        if dtype is None:
            return nw.new_series(series.name, Column(values, levels).shown(values), backend=backend)
        if not fits(values, dtype, floats):
            return nw.new_series(series.name, values.astype(np.float64), backend=backend)
        # Writing into the column's own rows keeps its exact type, such as pandas' nullable integers.
        return series[np.zeros(len(values), int)].scatter(np.arange(len(values)), values.astype(dtype))


def frame_like(like: Any, columns: dict[Any, np.ndarray]) -> Any:
    """A data frame of the library of `like`."""
    data = {name: values.tolist() if values.dtype == object else values for name, values in columns.items()}
    return nw.from_dict(data, backend=nw.get_native_namespace(like)).to_native()


def _coded(series: Any) -> Column:
    known = series.drop_nulls()
    levels = known.unique().sort()
    if not len(known):
        codes = np.empty(0)
    elif series.dtype.is_temporal():
        codes = known.rank("dense").to_numpy().astype(np.int64) - 1
    else:
        codes = known.replace_strict(levels.to_list(), list(range(len(levels))), return_dtype=nw.Int64).to_numpy()
    if len(known) == len(series):
        return Column(codes, levels)
    values = np.full(len(series), np.nan)
    values[~series.is_null().to_numpy()] = codes
    return Column(values, levels)
