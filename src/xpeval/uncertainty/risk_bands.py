"""Bands for the curves of risk models, which are smooth functions of the rows, and so nearly normal."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._array import Array, ArrayLike, place
from .._intake import as_count
from .._states import Decisions, LogOdds
from ..metrics.risk import MAX_THRESHOLDS, as_thresholds, benefits
from .normal import as_student, z_of

RISK_CURVES = ("decision", "logistic")


def risk_grid(x: int | ArrayLike | None, curve: str, options: dict[str, Any]) -> np.ndarray:
    if "thresholds" in options:
        raise TypeError("A band takes its thresholds as x=. Pass them there.")
    if x is None or isinstance(x, int | np.integer):
        steps = as_count("x", 100 if x is None else x, 2)
        x = np.arange(1, min(steps, MAX_THRESHOLDS + 2)) / steps
    grid = np.array(as_thresholds(x, "x"))
    if curve == "logistic" and grid[0] == 0:
        raise ValueError("x holds a risk of 0, whose log odds are infinite. Pass risks above 0.")
    return grid


def _log_odds(odds: LogOdds, grid: np.ndarray) -> Array:
    at = place(np.log(grid / (1 - grid)), odds.log_odds)
    return odds.fitted(lambda intercept, slope: intercept[..., None] + slope[..., None] * at)


def _net_benefit(decisions: Decisions, grid: np.ndarray) -> Array:
    return benefits(tuple(grid.tolist()), decisions).net_benefit


def risk_formula(curve: str, grid: np.ndarray) -> Callable[[Any], Array]:
    """From the summary to the curve's heights, which for a logistic curve are log odds."""
    return partial(_net_benefit if curve == "decision" else _log_odds, grid=grid)


def risk_ends(
    curve: str, grid: np.ndarray, height: np.ndarray, values: np.ndarray, units: float, alpha: float, simultaneous: bool
) -> tuple[np.ndarray, ...]:
    """The estimate, the two ends and the standard error, from the resamples' `values` of so many `units`."""
    values = values[~np.isnan(values).any(axis=1)]
    if len(values) < 2 or units < 2:
        values = np.full((2, grid.size), np.nan)
    spread, z = values.std(axis=0, ddof=1), z_of(alpha)
    if simultaneous:  # the largest standardised change along the curve sets the level
        largest = np.nan_to_num(np.abs(values - height) / np.hypot(spread, 1 / units)).max(axis=1)
        z = float(np.clip(np.quantile(largest, 1 - alpha), z, z_of(alpha / grid.size)))
    z = float(as_student(np.array([z]), max(units - 1, 1))[0]) * (units / max(units - 1, 1)) ** 0.5
    if curve == "logistic":
        low, high = height - z * spread, height + z * spread
        estimate, low, high, values = (1 / (1 + np.exp(-own)) for own in (height, low, high, values))
        return estimate, low, high, values.std(axis=0, ddof=1)
    # As in Wilson's interval, each end has the variance that it would have if it were true: the upper one with more
    # true positives, and the lower one with more false ones. So the band stays open where nobody was treated.
    up, down = z * z / (2 * units), z * z / (2 * units) * grid / (1 - grid)
    high = np.minimum(height + up + np.hypot(up, z * spread), 1)
    return height, np.maximum(height - down - np.hypot(down, z * spread), -grid / (1 - grid)), high, spread
