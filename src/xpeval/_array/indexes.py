"""The labels that pandas and xarray put on rows and on other axes."""

import sys
from collections.abc import Hashable
from functools import cache
from typing import Any

import numpy as np

from .frames import role

_DICT_VALUES: Any = type({}.values())
_TIMES = ("datetime64", "datetime", "date", "period", "timedelta64", "timedelta")


def is_data_array(data: Any) -> bool:
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(data, xarray.DataArray)


def is_labelled(data: Any) -> bool:
    """Whether `data` may have labels on its rows: it is pandas' or xarray's, wraps such, or is a dict's values."""
    container: Any = type(data)
    return _labels_rows(container)


@cache
def _labels_rows(container: Any) -> bool:
    return hasattr(container, "reindex") or hasattr(container, "to_native") or issubclass(container, _DICT_VALUES)


def row_keys(data: Any) -> list[Hashable] | None:
    """The keys behind a dict's `.values()`."""
    return list(data.mapping) if isinstance(data, _DICT_VALUES) else None


def axis_indexes(data: Any) -> dict[Hashable, Any] | None:
    """For an xarray `DataArray`: the name of each axis, in order, with its index or None."""
    if not is_data_array(data):
        return None
    indexes = data.indexes
    return {axis: indexes.get(axis) for axis in data.dims}


def row_index(data: Any) -> Any | None:
    """The pandas index that labels the rows of a series, a frame or a `DataArray`. None if they have only positions."""
    if role(data) in ("frame", "series"):
        return data.index if hasattr(type(data), "reindex") else None
    if role(data) is not None and hasattr(type(data), "to_native"):
        return row_index(data.to_native())
    return next(iter((axis_indexes(data) or {}).values()), None)


def is_reordering(first: Any, second: Any) -> bool:
    """Whether two indexes hold the same labels, each as often, but in another order."""
    if first is second or len(first) != len(second) or first.equals(second):
        return False
    if first.dtype.kind in "iu" and second.dtype.kind in "iu" and first.to_numpy().sum() != second.to_numpy().sum():
        return False  # as for a test set beside new predictions, which then need no hash table
    codes, distinct = first.append(second).factorize(use_na_sentinel=False)
    one, other = codes.reshape(2, -1)
    counts = np.bincount(one, minlength=len(distinct)) - np.bincount(other, minlength=len(distinct))
    return not counts.any() and bool((one != other).any())


def has_time_index(data: Any, *, rising: bool = False) -> bool:
    """Whether the rows are labelled with dates, periods or durations, in any level of their index.

    With `rising`, whether they are also in the order of those.
    """
    index = row_index(data)
    if index is None:
        return False
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    times = [level for level in levels if level.inferred_type in _TIMES or hasattr(level, "calendar")]
    return any(not rising or level.is_monotonic_increasing for level in times)
