"""Inputs that are held in a data frame."""

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._array import as_array
from ._inputs import Column, Inputs, fits, holds_text, object_column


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
        self._series = [frame.get_column(name) for name in self.names]
        self.categorical = {i for i, series in enumerate(self._series) if _is_categorical(series)}
        self._levels: dict[int, Any] = {}

    def column(self, index: int) -> Column:
        series, name = self._series[index], self.describe(index)
        dtype = series.dtype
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

    def dtype_for(self, index: int) -> np.dtype[Any] | None:
        dtype = self._series[index].dtype
        if dtype == nw.Boolean or dtype.is_float() or dtype.is_integer():
            return np.dtype(_NUMPY_NAMES.get(str(dtype), str(dtype).lower()))
        return None

    def vary(self, rows: slice, columns: Sequence[int], values: np.ndarray, *, floats: bool = False) -> Any:
        source = self.frame[rows]
        # A gather copies, so a model that writes to its argument cannot reach the user's frame.
        batch = source[np.tile(np.arange(len(source)), len(values))]
        copy = np.arange(len(values)).repeat(len(source))
        changed = [self._as_series(index, new, floats)[copy] for index, new in zip(columns, values.T, strict=True)]
        return nw.maybe_reset_index(batch.with_columns(changed) if changed else batch).to_native()

    def _as_series(self, index: int, values: np.ndarray, floats: bool) -> Any:
        series, levels, dtype = self._series[index], self._levels.get(index), self.dtype_for(index)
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


_NUMPY_NAMES = {"Boolean": "bool", "Int128": "int64", "UInt128": "uint64"}


def _is_categorical(series: Any) -> bool:
    dtype = series.dtype
    if dtype in (nw.Object, nw.Unknown):
        return holds_text(series.to_numpy())
    return not (dtype.is_numeric() or dtype.is_temporal())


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
