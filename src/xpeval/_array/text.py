"""Strings to codes."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .backend import ArrayLike, is_tuned


class Factors(NamedTuple):
    distinct: Sequence[str | bytes]
    codes: np.ndarray


def factorize(x: np.ndarray) -> Factors:
    if x.dtype.kind in "US" and x.itemsize and is_tuned(x):
        from .kernels import text

        return text.factorize(x)
    items = x.ravel().tolist()
    code = {item: i for i, item in enumerate(set(items))}
    return Factors(list(code), np.fromiter(map(code.__getitem__, items), np.int64, x.size).reshape(x.shape))


def factorize_series(data: ArrayLike) -> Factors | None:
    """Of a pandas or Polars series that holds only strings, without making a Python string for each row."""
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    distinct: Any
    if pandas is not None and isinstance(data, pandas.Series) and data.dtype.kind == "O":
        try:
            codes, distinct = data.factorize()
        except TypeError:  # the entries are lists or arrays
            return None
        distinct = distinct.tolist()
        whole = distinct and codes.min() >= 0 and all(isinstance(item, str) for item in distinct)
        return Factors(distinct, codes) if whole else None
    is_polars = polars is not None and isinstance(data, polars.Series) and len(data) and not data.has_nulls()
    if polars is not None and is_polars and data.dtype in (polars.String, polars.Categorical, polars.Enum):
        distinct = data.unique().cast(polars.String)
        return Factors(distinct.to_list(), data.cast(polars.Enum(distinct)).to_physical().to_numpy())
    return None


def sort_factors(parts: Sequence[Factors]) -> tuple[np.ndarray, list[np.ndarray]]:
    """All the distinct strings, sorted, and each part's codes as int64 positions among them."""
    spelled = [[_spell(item) for item in part.distinct] for part in parts]
    text = sorted(set().union(*spelled))
    position = {item: i for i, item in enumerate(text)}
    tables = [np.array([position[item] for item in items], np.int64) for items in spelled]
    return np.array(text, dtype=object), [table.take(part.codes) for table, part in zip(tables, parts, strict=True)]


def encode_text(arrays: Sequence[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    return sort_factors([factorize(x) for x in arrays])


def _spell(item: str | bytes) -> str:
    return item.decode(errors="backslashreplace") if isinstance(item, bytes) else str.__str__(item)
