"""Data frames and their columns, from any library that Narwhals reads.

Wrapping one costs as much as scoring a thousand rows. So Narwhals is asked once what each class and each dtype is, and
plain data is not wrapped again.
"""

from functools import cache
from importlib import import_module
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

Role: TypeAlias = Literal["frame", "series", "bare frame", "bare series", "lazy"]
"""Bare ones, such as `pandas.Categorical` or an Arrow record batch, must be put in their library's usual container."""

Content: TypeAlias = Literal["numbers", "text", "categories", "other"]

_OF_ARRAYS = ("device", "__array_namespace__", "toarray", "to_delayed")
"""Attributes of arrays, sparse matrices and Dask's collections, none of which is Narwhals' to read."""
_SHORT = 2048
_ROLES: dict[type, Role | None] = {}
_IDENTITIES: dict[tuple[type, Any], tuple[Content, Any]] = {}


class Levels(NamedTuple):
    """What a categorical declares."""

    values: tuple[Any, ...]
    """In the declared order, with those that no row has."""
    ordered: bool
    """Whether that order is a ranking, as of grades."""


@cache
def _narwhals() -> Any:
    return import_module("narwhals.stable.v2")


def role(data: Any) -> Role | None:
    """None for whatever is no data frame or column."""
    try:
        return _ROLES[type(data)]
    except KeyError:
        return _ROLES.setdefault(type(data), _find_role(data))


def _find_role(data: Any) -> Role | None:
    container = type(data)
    if container.__module__ == "builtins" or any(hasattr(container, name) for name in _OF_ARRAYS):
        return None  # without loading Narwhals
    nw = _narwhals()
    pandas, arrow = nw.dependencies.get_pandas(), nw.dependencies.get_pyarrow()
    if arrow and isinstance(data, arrow.RecordBatch):
        return "bare frame"
    if (arrow and isinstance(data, arrow.Array)) or (
        pandas and isinstance(data, pandas.Index | pandas.api.extensions.ExtensionArray)
    ):
        return "bare series"
    if isinstance(data, nw.DataFrame.__base__ | nw.Series.__base__):
        return "bare frame" if hasattr(container, "columns") else "bare series"
    if nw.dependencies.is_into_series(data):
        return "series"
    if nw.dependencies.is_into_dataframe(data):
        return "frame"
    return "lazy" if isinstance(nw.from_native(data, pass_through=True), nw.LazyFrame) else None


def _native(data: Any) -> Any:
    """A frame or a series in its library's usual container."""
    if role(data) in ("frame", "series"):
        return data
    if hasattr(type(data), "to_native"):
        return data.to_native()
    libraries = _narwhals().dependencies
    if role(data) == "bare frame":
        return libraries.get_pyarrow().table(data)
    if hasattr(type(data), "__arrow_c_array__") and not hasattr(type(data), "dtype"):
        return libraries.get_pyarrow().chunked_array([data])
    return libraries.get_pandas().Series(data.to_flat_index() if hasattr(data, "levels") else data, copy=False)


def is_series(data: Any) -> bool:
    return role(data) in ("series", "bare series")


def is_frame(data: Any) -> bool:
    return role(data) in ("frame", "bare frame")


def wrap(data: Any) -> Any:
    """A frame or a series as Narwhals'."""
    data, nw = _native(data), _narwhals()
    if nw.dependencies.is_pandas_like_dataframe(data) and not data.columns.is_unique:  # which Narwhals refuses
        data = data.set_axis(range(data.shape[1]), axis=1)
    return nw.from_native(data, allow_series=True)


def _dtype(series: Any) -> Any:
    return series.dtype if hasattr(type(series), "dtype") else series.type


def _identify(series: Any) -> tuple[Content, Any]:
    """What a native series holds, and Narwhals' name for its library."""
    dtype = _dtype(series)
    key = type(series), type(dtype) if hasattr(dtype, "categories") else dtype  # those are slow to hash
    if (found := _IDENTITIES.get(key)) is None:
        wrapped = wrap(series)
        found = _IDENTITIES[key] = _content_of(wrapped.dtype), wrapped.implementation
    return found


def content(series: Any) -> Content:
    """What the dtype of a series says that it holds. Python objects count as text."""
    return _identify(_native(series))[0]


def _content_of(dtype: Any) -> Content:
    nw = _narwhals()
    if dtype in (nw.Categorical, nw.Enum):
        return "categories"
    if dtype in (nw.String, nw.Object):
        return "text"
    if dtype in (nw.Int128, nw.UInt128):
        return "other"
    return "numbers" if dtype.is_integer() or dtype.is_float() or dtype == nw.Boolean else "other"


def frame_values(data: Any) -> np.ndarray:
    """A frame or a series as a host array, in which a missing number is NaN, and any other missing value an object."""
    data = _native(data)
    if role(data) == "series":
        return data.to_numpy() if _identify(data)[0] in ("numbers", "text") else _series_values(wrap(data))
    if hasattr(type(data), "to_numpy"):  # if its columns have a numeric type in common, this may need no copy
        sample = (data if len(data) <= _SHORT else data.head(1)).to_numpy()
        if sample.dtype.kind in "biuf":
            return sample if len(sample) == len(data) else data.to_numpy()
    frame = wrap(data)
    if not frame.columns:
        return np.empty((len(frame), 0))
    columns = [_series_values(column) for column in frame.iter_columns()]
    if not all(column.dtype.kind in "biuf" for column in columns):
        columns = [column.astype(object) for column in columns]
    return np.stack(columns).swapaxes(0, 1)


def _series_values(series: Any) -> np.ndarray:
    nw, dtype = _narwhals(), series.dtype
    if dtype == nw.Decimal or dtype in (nw.Int128, nw.UInt128):  # NumPy has neither
        series = series.cast(nw.Float64)
    if _content_of(dtype) != "numbers" and series.null_count():  # to NumPy, a null list or category may become a value
        return np.fromiter(series.to_list(), object, len(series))
    return series.to_numpy()


def series_items(series: Any, limit: int | None = None) -> list[Any]:
    """The values of a series, or its first `limit`, as Python objects."""
    series = _native(series)
    if limit is not None:
        series = series.head(limit) if hasattr(type(series), "head") else series[:limit]
    return series.to_list() if hasattr(type(series), "to_list") else wrap(series).to_list()


def series_codes(data: Any) -> tuple[list[Any], np.ndarray]:
    """The distinct values of a series or a frame's only column, and each row's place among them, or -1 if missing.

    Each library's own hash table does the work, since Narwhals would make a join of it.
    """
    series = _only_column(data)
    held, library = _identify(series)
    if library.is_pandas() and not _is_arrow_dictionary(series):
        codes, distinct = series.factorize()
        return distinct.tolist(), codes
    if held not in ("text", "categories"):
        wrapped = wrap(series)
        distinct, ranks = wrapped.drop_nulls().unique().sort(), wrapped.rank("dense").cast(_narwhals().Int64)
        return list(distinct.to_numpy()), (ranks.fill_null(0) - 1).to_numpy()
    if library.is_polars():
        return _polars_codes(series, library.to_native_namespace())
    coded = wrap(series).to_arrow()
    coded = (coded.dictionary_decode() if hasattr(coded, "dictionary") else coded).dictionary_encode()
    return coded.dictionary.to_pylist(), coded.indices.fill_null(-1).to_numpy()


def _polars_codes(series: Any, polars: Any) -> tuple[list[Any], np.ndarray]:
    if series.dtype == polars.Object:
        places: dict[Any, int] = {}
        found = [-1 if item is None else places.setdefault(item, len(places)) for item in series.to_list()]
        return list(places), np.array(found, np.int64)
    distinct = (series.drop_nulls() if series.has_nulls() else series).unique().cast(polars.String)
    codes = series.cast(polars.Enum(distinct)).to_physical()
    return distinct.to_list(), (codes.cast(polars.Int64).fill_null(-1) if codes.has_nulls() else codes).to_numpy()


def _only_column(data: Any) -> Any:
    return next(wrap(data).iter_columns()).to_native() if is_frame(data) else _native(data)


def _is_arrow_dictionary(series: Any) -> bool:
    dtype = _dtype(series)
    return hasattr(getattr(dtype, "pyarrow_dtype", dtype), "index_type")


def take_frame_rows(data: Any, index: np.ndarray) -> Any:
    """The rows at `index`, in the same kind of container, with their labels."""
    if hasattr(type(data), "take"):  # which keeps bare containers bare, and repeated column names
        return data.take(index)
    return data[index]


def column_names(data: Any) -> list[Any] | None:
    """A data frame's column names, of whatever type. None for anything else."""
    if role(data) == "lazy":
        return list(_narwhals().from_native(data).collect_schema())
    if not (
        is_frame(data) or (hasattr(type(data), "to_delayed") and hasattr(type(data), "columns") and data.ndim == 2)
    ):
        return None
    names = data.columns
    if type(names) is not list:
        return names.tolist()
    return list(names) if names and type(names[0]) is str else wrap(data).columns  # Arrow's list holds the columns


def declared_levels(data: Any) -> Levels | None:
    """The levels of a categorical series, or of a frame's only column. None if it declares none.

    Polars' `Categorical` and Arrow's unordered dictionaries declare none: their order is the one in which rows came.
    """
    if not (is_series(data) or (is_frame(data) and data.shape[1] == 1)):
        return None
    series = _only_column(data)
    if _identify(series)[0] != "categories":
        return None
    if _is_arrow_dictionary(series):
        coded = wrap(series).to_arrow()
        return Levels(tuple(coded.dictionary.to_pylist()), True) if coded.type.ordered else None
    categories = getattr(series.dtype, "categories", None)  # that of Polars' `Categorical` is a pool, not a column
    if not hasattr(categories, "to_list"):
        return None
    return Levels(tuple(series.dtype.categories.to_list()), getattr(series.dtype, "ordered", True))
