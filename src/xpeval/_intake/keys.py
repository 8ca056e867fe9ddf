"""Groups, strata and subgroups, whose labels need only be told apart."""

import sys
from collections.abc import Sized
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from .._array import ArrayLike, MissingValueError, as_identifiers, is_missing, on_host


class Keys(NamedTuple):
    data: ArrayLike
    levels: list[Any] | None = None
    """If `data` holds positions in place of the labels: the distinct ones, in rising order."""


def as_keys(data: ArrayLike, name: str) -> Keys:
    """Dates, the bins of `pandas.cut`, UUIDs and the like as numbers. Other labels stay as they are."""
    if not _holds_objects(data):
        return Keys(as_identifiers(data))
    if hasattr(data, "factorize"):
        codes, levels = sys.modules["pandas"].factorize(data, sort=True)
        missing = codes < 0
    else:
        items = np.asarray(data)
        missing = np.fromiter(map(is_missing, items), bool) if items.dtype == object else np.isnat(items)
        try:
            levels, codes = np.unique(items[~missing], return_inverse=True)
        except TypeError as error:
            raise TypeError(f"{name} mixes kinds of label ({error}). Pass labels of one type.") from None
    if missing.any():
        raise MissingValueError(f"{name} holds a missing value in row {missing.argmax()}. Remove or fill such rows.")
    return Keys(codes, list(levels))


def is_level_type(kind: type) -> bool:
    """Whether its values have an order, but are no numbers, and no text or rows, which have a length."""
    return not issubclass(kind, Number | np.bool | Sized) and getattr(kind, "__lt__") is not getattr(object, "__lt__")  # noqa: B009


def _holds_objects(data: ArrayLike) -> bool:
    """Whether `data` is a host vector of neither numbers nor text."""
    is_vector = isinstance(data, list | tuple) or len(getattr(data, "shape", ())) == 1
    if not is_vector or (hasattr(data, "device") and not on_host(data)):
        return False
    first = next(iter(data), 0)
    return isinstance(first, np.timedelta64) or (is_level_type(type(first)) and not is_missing(first))
