"""Groups, strata and subgroups, whose labels need only be told apart."""

from collections.abc import KeysView, Sized, ValuesView
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from .._array import (
    MissingValueError,
    as_identifiers,
    declared_levels,
    is_data_array,
    is_missing,
    is_series,
    on_host,
    series_codes,
    series_items,
)


class Keys(NamedTuple):
    data: Any
    levels: list[Any] | None = None
    """If `data` holds positions in place of the labels: those that occur, in rising or declared order."""


def as_keys(data: Any, name: str, *, declared_order: bool = False) -> Keys:
    """Dates, the bins of `pandas.cut`, UUIDs and the like as numbers. Other labels stay as they are.

    With `declared_order`, which suits subgroups, any categorical becomes positions in the order of its levels. Groups
    and strata go without, so that a seed draws the same ones from a categorical as from its plain labels.
    """
    if isinstance(data, KeysView | ValuesView):
        data = list(data)
    first = _first_label(data)
    if is_missing(first):
        _refuse_missing(np.ones(1, bool), name)
    holds_objects = isinstance(first, np.timedelta64) or is_level_type(type(first))
    declared = declared_levels(data) if declared_order or holds_objects else None
    if declared is None and not holds_objects:
        bits = as_identifiers(data)
        if not declared_order or bits is data or not on_host(bits):
            return Keys(bits)
        found, codes = np.unique(bits.view(np.uint64), return_inverse=True)  # a subgroup shows its label
        return Keys(codes, found.tolist())
    if declared is not None or is_series(data):
        distinct, codes = series_codes(data)
        _refuse_missing(codes < 0, name)
        rank = None if declared is None else {level: i for i, level in enumerate(declared.values)}.__getitem__
        try:
            levels = sorted(distinct, key=rank)
        except TypeError as error:
            raise _mixed(name, error) from None
        position = {level: i for i, level in enumerate(levels)}
        return Keys(np.array([position[level] for level in distinct], np.int64)[codes], levels)
    items = np.asarray(data)
    _refuse_missing(np.fromiter(map(is_missing, items), bool) if items.dtype == object else np.isnat(items), name)
    try:
        found, codes = np.unique(items, return_inverse=True)
    except TypeError as error:
        raise _mixed(name, error) from None
    return Keys(codes, list(found))


def _refuse_missing(missing: np.ndarray, name: str) -> None:
    if missing.any():
        raise MissingValueError(f"{name} holds a missing value in row {missing.argmax()}. Remove or fill such rows.")


def _mixed(name: str, error: TypeError) -> TypeError:
    return TypeError(f"{name} mixes kinds of label ({error}). Pass labels of one type.")


def is_level_type(kind: type) -> bool:
    """Whether its values have an order, but are no numbers, and no text or rows, which have a length."""
    return not issubclass(kind, Number | np.bool | Sized) and getattr(kind, "__lt__") is not getattr(object, "__lt__")  # noqa: B009


def _first_label(data: Any) -> Any:
    """Of a host vector. Anything else counts as holding numbers."""
    if is_series(data):
        data = series_items(data, 1)
    elif is_data_array(data):
        data = data[:1].to_numpy()
    is_vector = isinstance(data, list | tuple) or (on_host(data) and data.ndim == 1)
    return next(iter(data), 0) if is_vector else 0
