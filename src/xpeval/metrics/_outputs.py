"""From a formula for one regression output to its average over several."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

from .._array import Array, ArrayLike, namespace, place, to_host
from .._intake import as_weights, check_choice
from .._states import Moments, OrderedLoss
from .._undefined import fill, silent_fallback, undefined

Multioutput: TypeAlias = Literal["raw_values", "uniform_average", "variance_weighted"] | ArrayLike


def as_multioutput(multioutput: Multioutput, *extra: str) -> str | np.ndarray:
    if isinstance(multioutput, str):
        check_choice("multioutput", multioutput, ("raw_values", "uniform_average", *extra))
        return multioutput
    return to_host(as_weights(multioutput, "multioutput")).astype(np.float64)


def mean_of_term(moments: Moments) -> Array:
    return moments.parts[0].mean


def averaged(
    formula: Callable[[Any], Array], multioutput: Multioutput, why: str = "an output has no weight"
) -> Callable[[Any], Array]:
    """From a formula for each output to the metric's own. `why` is what a NaN means."""
    how = as_multioutput(multioutput)
    return lambda summary: over_outputs(undefined(formula(summary), why), summary.n_columns, how)


def skill(
    score: Array, fallback: Array, summary: Moments | OrderedLoss, multioutput: str | np.ndarray, weights: Array = None
) -> Array:
    """The average of each output's `score` against a constant prediction, or of `fallback` where that has no loss."""
    if summary.n_columns is None:
        return over_outputs(silent_fallback(score, fallback), None, multioutput)
    return over_outputs(fill(score, fallback), summary.n_columns, multioutput, weights)


def of_several_rows(score: Array, summary: Moments | OrderedLoss) -> Array:
    return score if summary.n_records > 1 else undefined(score * np.nan, "there is only one row")


def over_outputs(values: Array, n_outputs: int | None, multioutput: str | np.ndarray, weights: Array = None) -> Array:
    """Average `values`, whose last axis holds the outputs unless `n_outputs` is None. A NaN is not left out."""
    xp = namespace(values)
    if isinstance(multioutput, np.ndarray):
        if multioutput.shape != (n_outputs or 1,):
            raise ValueError(
                f"multioutput has shape {multioutput.shape}, but there are {n_outputs or 1} outputs. "
                "Pass a weight for each."
            )
        weights = place(multioutput, values)
    elif multioutput == "raw_values":
        return values[..., None] if n_outputs is None else values
    if n_outputs is None:
        return values
    if weights is None:
        return xp.mean(values, axis=-1)
    return xp.sum(values * weights, axis=-1) / xp.sum(weights, axis=-1)
