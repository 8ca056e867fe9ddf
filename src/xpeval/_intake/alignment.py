"""Rows are matched by position. Arguments whose own labels say otherwise are refused."""

from collections.abc import Hashable, Mapping
from itertools import combinations
from typing import Any

from .._array import Levels, axis_indexes, declared_levels, is_labelled, is_reordering, row_index, row_keys
from .checks import listing


def refuse_misaligned(arguments: Mapping[str, Any]) -> None:
    """Check arguments that have an entry for each row, by their names. Any may be None, or have no index.

    The same index labels in another order could be matched by label or by position. An unrelated index leaves only
    position.
    """
    for first, name in combinations([name for name, data in arguments.items() if is_labelled(data)], 2):
        one, other = arguments[first], arguments[name]
        if hasattr(type(one), "iloc") and hasattr(type(other), "iloc") and one.index.equals(other.index):
            continue  # the commonest: pandas' columns of one frame
        first_axes, axes, first_index, index = axis_indexes(one), axis_indexes(other), row_index(one), row_index(other)
        _refuse_reordered_keys(first, row_keys(one), name, row_keys(other))
        if first_axes and axes:
            _refuse_misaligned_axes(first, first_axes, name, axes)
        if first_index is not None and index is not None and is_reordering(first_index, index):
            labels = f"{first}.to_series().index" if first_axes else f"{first}.index"
            raise _reordered(first, name, "index labels", f"{name}.loc[{labels}]" if index.is_unique else None)


def refuse_reordered_outputs(options: Mapping[str, Any], columns: list[Any] | None) -> None:
    """A series of weights for the outputs must have the order of a frame's `columns`."""
    index = row_index(options.get("multioutput")) if columns else None
    if index is not None and [*index] != columns and {*index} == {*(columns or ())}:
        raise _reordered("The frame's columns", "multioutput", "labels", "multioutput[y_true.columns]")


def _refuse_reordered_keys(first: str, first_keys: list[Any] | None, name: str, keys: list[Any] | None) -> None:
    if first_keys and keys and first_keys != keys and set(first_keys) == set(keys):
        raise ValueError(
            f"{first} and {name} are the values of dicts with the same keys in another order. To match them by key, "
            f"pass [{name}.mapping[key] for key in {first}.mapping]. To match them by position, pass list({name})."
        )


def _refuse_misaligned_axes(first: str, first_axes: dict[Hashable, Any], name: str, axes: dict[Hashable, Any]) -> None:
    shared = [axis for axis in first_axes if axis in axes]
    leading = [next(iter(first_axes)), next(iter(axes))]
    if shared != [axis for axis in axes if axis in shared] or (leading[0] in shared) != (leading[1] in shared):
        order = ", ".join(map(repr, shared))
        raise ValueError(
            f"{first} has the dimensions {tuple(first_axes)} and {name} has {tuple(axes)}, in another order. To match "
            f"them by name, call .transpose({order}, ...) on both. To match them by position, pass {name}.to_numpy()."
        )
    for axis in shared:
        if first_axes[axis] is not None and axes[axis] is not None and is_reordering(first_axes[axis], axes[axis]):
            by_label = f"{name}.reindex_like({first})" if axes[axis].is_unique else None
            raise _reordered(first, name, f"labels along {axis!r}", by_label)


def _reordered(first: str, name: str, labels: str, by_label: str | None) -> ValueError:
    aligned = f"pass {by_label}" if by_label else "first give both an index without repeats"
    return ValueError(
        f"{first} and {name} have the same {labels} in another order. To match them by label, {aligned}. "
        f"To match them by position, pass {name}.to_numpy()."
    )


def shared_levels(y_true: Any, y_pred: Any, arguments: tuple[str, str]) -> Levels | None:
    """The levels that the truth declares, or else the predictions. A ranking that covers the truth's comes first."""
    of_truth, of_prediction = declared_levels(y_true), declared_levels(y_pred)
    if of_truth is None or of_prediction is None or not of_prediction.ordered:
        return of_truth or of_prediction
    common = set(of_truth.values) & set(of_prediction.values)
    orders = [[level for level in levels.values if level in common] for levels in (of_truth, of_prediction)]
    if of_truth.ordered and orders[0] != orders[1]:
        raise ValueError(
            f"{arguments[0]} has the ordered levels {listing(of_truth.values)}, and {arguments[1]} has them in another "
            f"order: {listing(of_prediction.values)}. Give both the same dtype."
        )
    return of_prediction if len(common) == len(of_truth.values) else of_truth
