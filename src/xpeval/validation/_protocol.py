"""Whatever `cv=` holds, as checked splits."""

from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any, TypeAlias

from .._array import Array, ArrayLike, as_array, as_index, extent, for_host, is_text, kind, n_rows, namespace
from .._intake import as_count
from ._splitter import RandomState, Split, Splitter
from .folds import KFold

Protocol: TypeAlias = Any
"""None, a number of folds, an object with `split(X, y, groups)`, or pairs of training and test indices."""

DEFAULT_FOLDS = 10


def with_folds(cv: Protocol, stratify: bool, random_state: RandomState) -> Protocol:
    """None or a number as a splitter. Anything else stays as it is."""
    if cv is None or isinstance(cv, Integral):
        n_splits = DEFAULT_FOLDS if cv is None else as_count("cv", cv, 2)
        return KFold(n_splits, stratify=stratify, random_state=random_state)
    return cv


def splits_of(cv: Protocol, X: Any, y: Any, groups: ArrayLike | None) -> tuple[Iterator[Split], int | None]:
    """The splits, and their number if that is known."""
    if isinstance(cv, Splitter):
        pairs = ((as_array(train, "train"), as_array(test, "test")) for train, test in cv.split(X, y, groups))
        return pairs, cv.get_n_splits(X, y, groups)
    if isinstance(cv, str | type) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise TypeError(
            f"cv={cv!r} is not a way to split. Pass a number of folds, a splitter such as KFold(5), "
            "or pairs of training and test indices."
        )
    total = len(cv) if hasattr(cv, "__len__") else None
    if hasattr(cv, "split"):
        arguments = X, for_host(y), for_host(groups)
        total = cv.get_n_splits(*arguments) if hasattr(cv, "get_n_splits") else None
        cv = cv.split(*arguments)
    elif groups is not None:
        raise ValueError("groups has no effect on splits that are given as indices. Leave it out, or pass a splitter.")
    return _checked(cv, n_rows(X, "X")), total


def _checked(pairs: Iterable[Any], n: int) -> Iterator[Split]:
    number = -1
    for number, pair in enumerate(pairs):
        if not isinstance(pair, Iterable) or len(pair := tuple(pair)) != 2:
            raise TypeError(f"Split {number} of cv is not a pair. Pass (train, test) indices for each split.")
        yield (
            _indices(pair[0], f"The training set of split {number}", n),
            _indices(pair[1], f"The test set of split {number}", n),
        )
    if number < 0:
        raise ValueError("cv holds no splits. If it is a generator that was used before, pass a list or the splitter.")


def _indices(data: ArrayLike, name: str, n: int) -> Array:
    index = as_array(data, name)
    if index.shape == (n,) and kind(index) == "bool":
        index = namespace(index).nonzero(index)[0]
    if 0 in index.shape:
        raise ValueError(f"{name} is empty. Pass a cv with at least one row on each side.")
    if index.ndim != 1 or is_text(index) or kind(index) != "int":
        raise ValueError(
            f"{name} has shape {tuple(index.shape)} and dtype {index.dtype}. Pass row numbers, or a mask of {n:,} rows."
        )
    low, high = extent(index)
    if low < 0 or high >= n:
        raise ValueError(f"{name} holds rows {low} to {high}, but X has {n:,}. Pass positions from 0 to {n - 1}.")
    return as_index(index)
