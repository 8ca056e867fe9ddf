"""The values at which `pawn_model` fixes each input."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._array import as_array, compact, is_text, ranking, to_host
from .._intake import check_choice, listing, refuse_non_finite
from ._inputs import Column, Inputs, position, split_missing
from ._slices import MAX_SLICES, equal_slices, slice_per_value

RULES = ("quantile", "linspace")


def grid_rules(grid: Any, inputs: Inputs) -> list[Any]:
    """For each input, the name of a rule or the user's values."""
    count = len(inputs.names)
    if isinstance(grid, str) or not getattr(grid, "ndim", hasattr(grid, "__len__")):
        check_choice("grid", grid, RULES)
        rules = [grid] * count
    elif isinstance(grid, Mapping):
        given = {position(key, inputs.names, "grid"): values for key, values in grid.items()}
        rules = [given.get(index, "quantile") for index in range(count)]
    elif getattr(grid, "ndim", 0) == 1 or not any(isinstance(x, str) or hasattr(x, "__len__") for x in grid):
        rules = ["quantile" if index in inputs.categorical else grid for index in range(count)]
    elif len(rules := list(grid)) != count:
        raise ValueError(f"grid has {len(rules)} entries, but X has {count} columns. Pass one for each, or a dict.")
    for rule in rules:
        if isinstance(rule, str) or rule is None:
            check_choice("grid", rule, RULES)
    return rules


def grid_values(inputs: Inputs, index: int, rule: Any, n_values: int) -> tuple[np.ndarray, list[Any]]:
    """An input's rising values, as `Inputs.vary` takes them and as the user would write them."""
    column = inputs.column(index)
    if isinstance(rule, str):
        values = _from_data(inputs, index, column, rule, n_values)
    else:
        values = _from_user(rule, column, f"grid for {inputs.names[index]!r}")
    if column.levels is None and values.dtype.kind == "f":
        values = np.unique(inputs.held(index, values))
    return values, column.shown(values)


def _from_data(inputs: Inputs, index: int, column: Column, rule: str, n_values: int) -> np.ndarray:
    present = split_missing(compact(column.values))[0]
    if not present.shape[0]:
        return np.array([np.nan])
    ranked = ranking(present)
    if index in inputs.categorical:
        return slice_per_value(ranked, inputs.describe(index)).low
    bounds, low, high = equal_slices(ranked, n_values)
    if rule == "quantile" or column.levels is not None or ranked.all_runs(n_values) is not None:
        return ranked.runs_at((bounds[:-1] + bounds[1:] - 1) // 2).value
    if not np.isfinite([low[0], high[-1]]).all():
        raise ValueError(
            f'{inputs.describe(index)} holds an infinite value, so no even grid spans it. Pass grid="quantile".'
        )
    return np.linspace(float(low[0]), float(high[-1]), n_values)


def _from_user(given: Any, column: Column, name: str) -> np.ndarray:
    if column.levels is not None:
        codes = {level: code for code, level in enumerate(column.levels)}
        if unknown := [value for value in given if value not in codes]:
            raise ValueError(f"{name} holds {listing(unknown)}, which X does not. Pass some of {listing(codes)}.")
        given = [codes[value] for value in given]
    values = as_array(given, name)
    if is_text(values) or values.ndim > 1 or 0 in values.shape:
        raise ValueError(f"{name} is {given!r}. Pass a flat list of at least one number.")
    if values.ndim and values.shape[0] > MAX_SLICES:
        raise ValueError(f"{name} has {values.shape[0]:,} values, over the limit of {MAX_SLICES:,}. Pass fewer.")
    refuse_non_finite(values, name)
    return np.unique(to_host(values))
