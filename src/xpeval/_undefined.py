"""What happens when a result is undefined, which depends on who is asking."""

from collections.abc import Callable
from contextvars import ContextVar
from math import nan
from typing import Any, Literal

import numpy as np

from ._array import Array, namespace, to_host
from ._intake import listing, warn_caller


class UndefinedMetricWarning(UserWarning):
    """A metric has no value for this data. The message says why, and what was returned instead.

    >>> import warnings
    >>> from xpeval import roc_auc_score
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     auc = roc_auc_score([1, 1], [0.2, 0.7])
    >>> auc, caught[0].category.__name__
    (np.float64(nan), 'UndefinedMetricWarning')
    """


Mode = Literal["direct", "quiet", "resample"]
"""A direct call warns and applies fallbacks, a quiet one only applies them, and a resample keeps a whole NaN."""

Parts = np.ndarray | Literal["rows", "outputs", "images"] | None
"""The labels of the parts of an average, or a word for parts that are only numbered."""

_asking: ContextVar[tuple[str, Mode]] = ContextVar("asking", default=("The metric", "direct"))


def evaluate_as(metric: str, mode: Mode | None, function: Callable[..., Any], *arguments: Any) -> Any:
    """`function(*arguments)`. A metric that a user's callable calls on a resample is still in a resample."""
    outer = _asking.get()[1]
    token = _asking.set((metric, outer if outer == "resample" or mode is None else mode))
    try:
        return function(*arguments)
    finally:
        _asking.reset(token)


def is_resampling() -> bool:
    return _asking.get()[1] == "resample"


def warn(message: str, category: type[Warning] = UndefinedMetricWarning) -> None:
    warn_caller(message, category)


def undefined(
    value: Array,
    why: str,
    fallback: float = nan,
    *,
    among: Parts = None,
    counted: Array | None = None,
    outcome: str | None = None,
) -> Array:
    """`value`, with `fallback` for NaN and a warning that says `why`.

    With `among`, the last axis holds parts of an average, which these name, and only the `counted` ones matter.
    """
    metric, mode = _asking.get()
    if mode == "resample" and among is None:
        return value
    missing = value != value
    if mode == "direct":
        noted = missing if counted is None else missing & counted
        if not (namespace(noted).any(noted) if noted.ndim else noted):
            return value
        if isinstance(among, str):
            where = f" for {among} {listing(np.flatnonzero(to_host(noted)))}"
        else:
            where = "" if among is None else f" for classes {listing(among[to_host(noted)])}"
        outcome = outcome or f"Returning {fallback:g}{'' if among is None else ' for those'}."
        warn(f"{metric} is undefined{where}: {why}. {outcome}")
    return value if fallback != fallback else fill(value, fallback)


def fill(value: Array, fallback: Array | float) -> Array:
    xp = namespace(value)
    return xp.where(xp.isnan(value), fallback, value)


def silent_fallback(value: Array, fallback: Array | float) -> Array:
    """`value`, with the conventional `fallback` for NaN everywhere but in a resample."""
    return value if _asking.get()[1] == "resample" else fill(value, fallback)
