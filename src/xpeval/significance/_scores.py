"""Scores from folds, runs or data sets. They are summaries already, so they are read on the host."""

from collections.abc import Mapping
from math import isfinite
from typing import Any, NamedTuple

import numpy as np

from .._array import ArrayLike, Device, column_names, device_of, extent, row_index, to_host
from .._intake import as_numbers, refuse_misaligned

_MANY_LEARNERS = 64

RANK_TABLE = """
scores : array of shape (data sets, learners), data frame or dict
    A dict goes from each learner to its scores.
higher_is_better : bool
    False for losses or ranks.
"""
"""Docstring entries for the tests on ranks."""


def read_scores(scores: ArrayLike, name: str) -> tuple[np.ndarray, Device]:
    """As float64. A missing value becomes NaN, for the caller to point at."""
    if isinstance(scores, list | tuple) and scores and hasattr(scores[0], "device"):  # as metrics return them
        parts, devices = zip(*(read_scores(part, name) for part in scores), strict=True)
        return as_numbers(list(parts), name), devices[0]
    array = as_numbers(scores, name)
    return to_host(array).astype(np.float64, copy=False), device_of(scores, array)


def finite_scores(scores: ArrayLike, name: str) -> tuple[np.ndarray, float, Device]:
    """The scores, the largest of their magnitudes, and their device."""
    values, device = read_scores(scores, name)
    low, high = extent(values)
    if not (isfinite(low) and isfinite(high)):
        cell = tuple(np.argwhere(~np.isfinite(np.atleast_1d(values)))[0].tolist())
        value = np.atleast_1d(values)[cell]
        raise ValueError(
            f"{name}{list(cell)} is {'NaN or missing' if np.isnan(value) else value}. "
            "Every score must be finite: remove that run, or use a metric that is defined on it."
        )
    return values, max(-low, high), device


class RankTable(NamedTuple):
    doubled: np.ndarray
    """`(data sets, learners)`: twice each rank, which makes tied ranks whole. The best is 2."""
    names: list[Any]
    device: Device

    @property
    def mean_ranks(self) -> np.ndarray:
        return self.doubled.sum(axis=0) / (2 * len(self.doubled))


def rank_table(scores: ArrayLike, higher_is_better: bool) -> RankTable:
    if not isinstance(higher_is_better, bool | np.bool):
        raise TypeError(f"higher_is_better={higher_is_better!r} is not a boolean. Pass True or False.")
    if isinstance(scores, Mapping):
        refuse_misaligned({f"scores[{learner!r}]": own for learner, own in scores.items()})
        names: Any = list(scores)
        values, device = read_scores(list(scores.values()), "scores")
        values = values.T
    else:
        names, (values, device) = column_names(scores), read_scores(scores, "scores")
    if values.ndim != 2 or min(values.shape) < 2:
        raise ValueError(
            f"scores has shape {values.shape}. Pass a table with a row for each of at least 2 data sets, "
            "and a column for each of at least 2 learners."
        )
    names = names or list(range(values.shape[1]))
    index = row_index(scores)
    refuse_missing_cells(values, range(len(values)) if index is None else index, names)
    return RankTable(_doubled_ranks(-values if higher_is_better else values), names, device)


def refuse_missing_cells(values: np.ndarray, rows: Any, columns: list[Any]) -> None:
    if np.isnan(values).any():
        row, column = np.argwhere(np.isnan(values))[0]
        raise ValueError(
            f"scores holds NaN or a missing value in row {list(rows)[row]!r}, column {columns[column]!r}. "
            "Every learner needs a score on every data set: fill that cell, or remove its row or column."
        )


def _doubled_ranks(values: np.ndarray) -> np.ndarray:
    k = values.shape[1]
    if k < _MANY_LEARNERS:  # comparing all pairs beats sorting short rows
        columns = np.ascontiguousarray(values.T)
        ranks = np.full(columns.shape, k + 1, np.int8)
        for column in columns:
            ranks += (columns > column).view(np.int8) - (columns < column).view(np.int8)
        return ranks.T.astype(np.int64)
    order = (values.argsort() + np.arange(0, values.size, k)[:, None]).ravel()
    ordered, is_bound = values.take(order), np.ones(values.size + 1, np.bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_bound[1:-1])
    is_bound[::k] = True
    (bounds,), doubled = is_bound.nonzero(), np.empty(values.shape, np.int64)
    doubled.ravel()[order] = (bounds[:-1] + bounds[1:]).repeat(np.diff(bounds))
    doubled -= np.arange(-1, 2 * values.size - 1, 2 * k)[:, None]
    return doubled
