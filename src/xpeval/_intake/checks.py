"""Checks on values and options, with messages that say where the fault is and how to mend it."""

import sys
import warnings
from collections.abc import Collection, Iterable
from itertools import islice
from math import isfinite, prod
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._array import Array, as_index, extent, has_nan, kind, namespace, to_host, widen


def listing(items: Iterable[Any], limit: int = 8) -> str:
    """A few items for a message."""
    shown = [repr(item.item() if hasattr(item, "item") else item) for item in islice(items, limit + 1)]
    return "[" + ", ".join(shown if len(shown) <= limit else [*shown[:limit], "..."]) + "]"


def first_offender(x: Array, bad: Array) -> tuple[float, int]:
    """The first value of `x` that is `bad`, and its row."""
    xp = namespace(x)
    at = int(xp.argmax(as_index(xp.reshape(bad, (-1,)))))
    return to_host(widen(xp.reshape(x, (-1,))[at : at + 1])).item(), at // prod(x.shape[1:])


def refuse_nan(x: Array, name: str) -> None:
    if has_nan(x):
        raise nan_error(name)


def nan_error(name: str) -> ValueError:
    return ValueError(f"{name} holds NaN or a missing value. Remove or fill those rows.")


def refuse_non_finite(x: Array, name: str) -> None:
    if kind(x) == "float" and not all(map(isfinite, extent(x))):
        value, row = first_offender(x, ~namespace(x).isfinite(x))
        found = "NaN or a missing value" if value != value else f"an infinite value ({value})"
        raise ValueError(f"{name} holds {found} in row {row}. Remove or fill such rows.")


def warn_caller(message: str, category: type[Warning]) -> None:
    """Warn at the line that called into this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_globals.get("__name__", "").partition(".")[0] == "xpeval":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if not isinstance(value, str | int | None) or value not in choices:
        raise ValueError(f"{name}={value!r} is not valid. Pass one of {', '.join(map(repr, choices))}.")


def as_flag(name: str, value: object) -> bool:
    """Text such as "false" would count as true."""
    check_choice(name, bool(value) if isinstance(value, np.bool_) else value, (True, False))
    return bool(value)


def as_count(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name}={value!r} is not an integer. Pass a whole number of at least {least}.")
    if int(value) < least:
        raise ValueError(f"{name}={value!r} is too small. Pass a whole number of at least {least}.")
    return int(value)


def as_number(name: str, value: Any, low: float = float("-inf"), high: float = float("inf")) -> float:
    """A Python number or a 0-d array, from `low` to `high`, as a float."""
    if not isinstance(value, Real) and getattr(value, "shape", None) != ():
        raise TypeError(f"{name}={value!r} is not a number. Pass a single number.")
    number = float(value)
    if not low <= number <= high:
        raise ValueError(f"{name}={number!r} is out of range. Pass a number from {low:g} to {high:g}.")
    return number


def as_generator(random_state: int | np.random.Generator | None) -> np.random.Generator:
    if random_state is None or isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state)
    return np.random.default_rng(as_count("random_state", random_state, 0))
