"""One part of the data to train on, and one to test."""

from collections.abc import Iterator
from math import ceil, floor
from numbers import Integral
from typing import Any

import numpy as np

from .._array import ROUNDING, Array, ArrayLike, Stream, arange, deal, locate, partition, shuffled, subset
from .._docstrings import documented
from .._intake import as_count, as_number
from ._labels import Labels, class_counts, read_keys, read_labels
from ._parameters import PARAMETERS
from ._splitter import RandomState, Sample, Split, Splitter, as_flag, common_length, draw_seed, in_memory, time_indexed

_TRAIN, _TEST = 0, 1  # a third part holds any rows that are left over
_DEFAULT_SHARE = 0.3


@documented(PARAMETERS)
class HoldOut(Splitter):
    """`n_repeats` independent random splits into a training and a test set.

    `stratify=True` keeps each class's share to within a row. Given `groups`, `test_size` counts groups, and a group
    is stratified by the class of which it holds the largest share.

    `split` takes `(n, ...)` data, and yields pairs of index vectors, `(train, test)`.

    Parameters
    ----------
    test_size : float or int
        A share, which is rounded up, or a count.

    Examples
    --------
    >>> [len(part) for part in next(HoldOut(test_size=0.07).split(range(100)))]
    [93, 7]
    """

    def __init__(
        self,
        test_size: float = _DEFAULT_SHARE,
        *,
        n_repeats: int = 1,
        stratify: bool = False,
        random_state: RandomState = None,
    ) -> None:
        self.test_size, self.n_repeats = _as_size("test_size", test_size), as_count("n_repeats", n_repeats)
        self.stratify = as_flag("stratify", stratify, " The labels go to split(X, y).")
        self.random_state, self._seed = random_state, draw_seed(random_state)

    def get_n_splits(
        self, X: ArrayLike | None = None, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> int:
        """How many pairs `split` yields."""
        return self.n_repeats

    def _check(self, sample: Sample) -> None:
        _sizes(sample, None, self.test_size)

    def _splits(self, sample: Sample) -> Iterator[Split]:
        sizes, strata = _sizes(sample, None, self.test_size), _strata(sample)
        for repeat in range(self.n_repeats):
            yield partition(_parts(sample, strata, sizes, Stream(self._seed, 2 * repeat * sample.n_units)), _TEST)


@documented()
def train_test_split(
    *arrays: Any,
    test_size: float | None = None,
    train_size: float | None = None,
    shuffle: bool | None = None,
    stratify: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    random_state: RandomState = None,
) -> list[Any]:
    """Split each of `arrays` along axis 0, in the same way, into its training and its test rows.

    Parameters
    ----------
    *arrays : arrays, data frames, sparse matrices or lists, of n rows each
        What to split.
    test_size : float or int, optional
        A share, which is rounded up, or a count. By default it is what `train_size` leaves, or else 0.3.
    train_size : float or int, optional
        A share, which is rounded down, or a count. By default it is what `test_size` leaves.
    shuffle : bool, optional
        With False the rows keep their order, and the test rows come last. The default is to shuffle, but rows with a
        time index must be told.
    stratify : array of shape (n,), optional
        Labels whose shares both parts keep.
    groups : array of shape (n,), optional
        A label for each row. No group is in both parts, and the sizes count groups.

    Returns
    -------
    list
        The training and the test rows of each array in turn, of its own kind and on its device.

    Examples
    --------
    >>> train_test_split(range(5), list("abcde"), test_size=2, shuffle=False)
    [[0, 1, 2], [3, 4], ['a', 'b', 'c'], ['d', 'e']]
    """
    if not arrays:
        raise ValueError("train_test_split got nothing to split. Pass at least one array.")
    if isinstance(stratify, bool | np.bool):
        raise TypeError(f"stratify={stratify} holds no labels. Pass stratify=y, or leave it out.")
    named = {f"arrays[{i}]": () if x is None else x for i, x in enumerate(arrays)}
    named = dict(zip(named, in_memory(**named), strict=True))
    stratify, groups = in_memory(stratify=stratify, groups=groups)
    n, device = common_length(**named, stratify=stratify, groups=groups), locate(named["arrays[0]"])
    if shuffle is None and stratify is None and groups is None and (timed := time_indexed(**named)):
        raise ValueError(
            f"{timed} has a time index, and a shuffled split would train on the future of the rows that it tests. Pass "
            "shuffle=False to test on the last rows, or shuffle=True if the rows are independent."
        )
    shuffle = shuffle is None or as_flag("shuffle", shuffle)
    if not shuffle and (stratify is not None or groups is not None):
        raise ValueError("shuffle=False cuts the rows at one point, which ignores stratify and groups. Leave it out.")
    if test_size is None and train_size is None:
        test_size = _DEFAULT_SHARE

    with device.scope():
        seed = draw_seed(random_state)
        classes = None if stratify is None else read_keys(stratify, "stratify", device.like)
        sample = Sample(n, device.like, classes, None if groups is None else read_keys(groups, "groups", device.like))
        n_train, n_test = sizes = _sizes(sample, train_size, test_size)
        order = shuffled(Stream(seed, 2 * n), n, device.like) if shuffle else arange(n, device.like)
        if stratify is None and groups is None:
            split = [order[:n_train], order[n_train : n_train + n_test]]
        else:
            part = subset(_parts(sample, _strata(sample), sizes, Stream(seed)), order)
            split = [subset(order, partition(part, chosen)[1]) for chosen in (_TRAIN, _TEST)]
    return [subset(x, index) for x in named.values() for index in split]


def _as_size(name: str, size: float) -> float:
    if isinstance(size, Integral):
        return as_count(name, size)
    # A float32 of 0.07 means 0.07, and not the 0.0700000003 that it widens to.
    share = as_number(name, float(str(size)) if isinstance(size, np.floating) else size)
    if not 0 < share < 1:
        raise ValueError(f"{name}={size!r} is out of range. Pass a share between 0 and 1, or a count as an integer.")
    return share


def _sizes(sample: Sample, train_size: float | None, test_size: float | None) -> tuple[int, int]:
    """In units. 7% of 100 is 7, although the product in floating point is a little more."""
    n, n_train, n_test = sample.n_units, None, None
    if train_size is not None:
        size = _as_size("train_size", train_size)
        n_train = size if isinstance(size, int) else floor(size * n * (1 + ROUNDING))
    if test_size is not None:
        size = _as_size("test_size", test_size)
        n_test = size if isinstance(size, int) else ceil(size * n * (1 - ROUNDING))
    n_train = n - (n_test or 0) if n_train is None else n_train
    n_test = n - n_train if n_test is None else n_test
    if min(n_train, n_test) < 1 or n_train + n_test > n:
        given = {"train_size": train_size, "test_size": test_size}
        raise ValueError(
            " and ".join(f"{name}={size}" for name, size in given.items() if size is not None)
            + f" would make {max(n_train, 0):,} to train on and {max(n_test, 0):,} to test, out of {sample.units}. "
            "Pass sizes that fit, and leave at least one on each side."
        )
    return n_train, n_test


def _strata(sample: Sample) -> Labels | None:
    """Each unit's class."""
    if sample.classes is None or sample.groups is None:
        return sample.classes
    starts, column, amount = class_counts(sample.groups, sample.classes)
    group = np.repeat(np.arange(sample.groups.size), np.diff(starts))
    largest_first = np.lexsort((-amount / sample.classes.counts[column], group))
    return read_labels(column[largest_first[starts[:-1]]], "y", sample.like)


def _parts(sample: Sample, strata: Labels | None, sizes: tuple[int, int], stream: Stream) -> Array:
    """Each row's part. This takes up to two of the stream's numbers for each unit."""
    if strata is None:
        quotas = np.array([[*sizes, rest] if (rest := sample.n_units - sum(sizes)) else sizes])
        return sample.by_row(deal(stream, None, quotas, sample.like))
    counts = strata.counts
    luck = stream._replace(start=stream.start + sample.n_units).below(2**19, counts.size, counts)
    test = _apportion(sizes[1], counts, luck)
    train = _apportion(sizes[0], counts - test, luck)
    quotas = np.column_stack([train, test, counts - train - test])
    return sample.by_row(deal(stream, strata.codes, quotas, sample.like))


def _apportion(total: int, counts: np.ndarray, luck: np.ndarray) -> np.ndarray:
    """`total` in proportion to `counts`, by largest remainders, with `luck` to break their ties."""
    shares, remainders = np.divmod(counts * total, counts.sum())
    shares[np.lexsort((luck, -remainders))[: total - shares.sum()]] += 1
    return shares
