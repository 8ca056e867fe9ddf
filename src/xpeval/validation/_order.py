"""Rows and columns are matched by position, so labels that show them to be in another order are refused."""

from collections.abc import Callable, Sequence
from typing import Any

from .._array import is_reordering, row_index


def in_another_order(first: Sequence[Any] | None, second: Sequence[Any] | None) -> bool:
    """Whether two lists of names differ in their order alone."""
    if first is None or second is None:
        return False
    return len({*first}) == len(first) == len(second) and {*first} == {*second} and [*first] != [*second]


def predict_in_order(predict: Callable[[Any], Any], X: Any) -> Any:
    """`predict(X)`, unless the index of that shows that the model has sorted or regrouped the rows."""
    asked = row_index(X)  # before the call, which may sort in place
    predicted = predict(X)
    if asked is None or (index := row_index(predicted)) is None:
        return predicted
    is_default = type(index).__name__ == "RangeIndex" and index.is_monotonic_increasing  # which labels no rows
    if not is_default and is_reordering(asked, index):
        raise ValueError(
            "The model's result has the index labels of the rows that it was given, in another order. Return "
            "result.loc[X.index] to match them by label, or result.to_numpy() to match them by position."
        )
    return predicted
