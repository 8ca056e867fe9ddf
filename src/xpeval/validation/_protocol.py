"""Whatever `cv=` holds, as checked splits."""

import warnings
from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any, TypeAlias

from .._array import Array, ArrayLike, as_array, as_index, extent, for_host, is_text, kind, n_rows, namespace
from .._intake import as_count
from ._labels import read_keys
from ._splitter import RandomState, Split, Splitter, refuse_shared_groups, refuse_unsorted_times, time_indexed
from .folds import KFold
from .time_series import TimeSeriesSplit

Protocol: TypeAlias = Any
"""None, a number of folds, an object with `split(X, y, groups)`, or pairs of training and test indices."""

DEFAULT_FOLDS = 10
MAX_FITS = 1_000_000
_THEIR_FOLDS = ("sklearn.model_selection._split", "KFold")


def is_fold_count(cv: Protocol) -> bool:
    return cv is None or isinstance(cv, Integral)


def can_keep_groups(cv: Protocol) -> bool:
    """Whether it keeps any groups whole. Those of another library may not, and a split in time cuts what spans it."""
    return is_fold_count(cv) or (isinstance(cv, Splitter) and not isinstance(cv, TimeSeriesSplit))


def with_folds(cv: Protocol, X: Any, y: Any, groups: Any, stratify: bool, random_state: RandomState) -> Protocol:
    """None or a number as a splitter, and scikit-learn's folds in order as ours, which are the same and quicker."""
    if (type(cv).__module__, type(cv).__name__) == _THEIR_FOLDS and not cv.shuffle and groups is None:
        return KFold(cv.n_splits, shuffle=False)
    if not is_fold_count(cv):
        return cv
    n_splits = DEFAULT_FOLDS if cv is None else as_count("cv", cv, 2)
    if name := time_indexed(X=X, y=y):
        raise ValueError(
            f"{name} has a time index, and shuffled folds would train on the future of the rows that they test. Pass "
            f"cv=TimeSeriesSplit({n_splits}) to test on later rows, or if the rows are independent, "
            f"cv=KFold({n_splits}, {'stratify=True, ' * stratify}random_state=0)."
        )
    return KFold(n_splits, stratify=stratify, random_state=random_state)


def refuse_many_fits(count: int, asked: str) -> None:
    if count > MAX_FITS:
        raise ValueError(
            f"{asked} asks for more than the limit of {MAX_FITS:,} fits. A few hundred are usually enough."
        )


def splits_of(cv: Protocol, X: Any, y: Any, groups: ArrayLike | None) -> tuple[Iterator[Split], int | None]:
    """The splits, and their number if that is known."""
    if isinstance(cv, str | type) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise TypeError(
            f"cv={cv!r} is not a way to split. Pass a number of folds, a splitter such as KFold(5), "
            "or pairs of training and test indices."
        )
    total = len(cv) if hasattr(cv, "__len__") else None
    if hasattr(cv, "get_n_splits"):
        total = cv.get_n_splits(X, *(x if isinstance(cv, Splitter) else for_host(x) for x in (y, groups)))
    refuse_many_fits(total or 0, f"cv, with {total or 0:,} splits,")
    return grouped_splits(cv, X, y, groups, "cv"), total


def grouped_splits(cv: Protocol, X: Any, y: Any, groups: ArrayLike | None, name: str) -> Iterator[Split]:
    """The splits of a splitter or of pairs of indices, none of which has a group on both sides."""
    if isinstance(cv, Splitter):
        return ((as_array(train, "train"), as_array(test, "test")) for train, test in cv.split(X, y, groups))
    if type(cv).__name__ == "TimeSeriesSplit":
        refuse_unsorted_times(X=X, y=y)
    if hasattr(cv, "split"):
        with warnings.catch_warnings():  # whether ignoring them does harm is checked on each split
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            cv = cv.split(X, for_host(y), for_host(groups))
    return _checked(cv, n_rows(X, "X"), groups, name)


def _checked(pairs: Iterable[Any], n: int, groups: ArrayLike | None, name: str) -> Iterator[Split]:
    number, keys = -1, None if groups is None else read_keys(groups, "groups")
    for number, pair in enumerate(pairs):
        refuse_many_fits(number + 1, name)
        if not isinstance(pair, Iterable) or len(pair := tuple(pair)) != 2:
            raise TypeError(f"Split {number} of cv is not a pair. Pass (train, test) indices for each split.")
        split = (
            _indices(pair[0], f"The training set of split {number}", n),
            _indices(pair[1], f"The test set of split {number}", n),
        )
        if keys is not None:
            refuse_shared_groups(keys, split, f"{name}, in split {number},")
        yield split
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
