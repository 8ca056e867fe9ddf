"""Splitters that test every row exactly once."""

from collections.abc import Iterator
from itertools import accumulate, pairwise

import numpy as np

from .._array import AllBut, Array, ArrayLike, Stream, arange, as_index, balance, cut_out, deal, on_host, partition
from .._docstrings import documented
from .._intake import as_count
from ._labels import class_counts, read_keys
from ._parameters import PARAMETERS
from ._splitter import RandomState, Sample, Split, Splitter, as_flag, common_length, draw_seed

_JITTER = 2**19


@documented(PARAMETERS)
class KFold(Splitter):
    """k-fold cross-validation, `n_repeats` times over. A repeat's folds come one after the other.

    Folds differ in size by at most one row, and with `stratify=True` by at most one row of each class too. Given
    `groups`, whole groups are packed into folds as evenly as their sizes and classes allow.

    `split` takes `(n, ...)` data, and yields pairs of index vectors, `(train, test)`.

    Parameters
    ----------
    n_splits : int
        The number of folds, at least 2.
    shuffle : bool
        Whether to deal the rows at random. Otherwise they go in order.

    Examples
    --------
    >>> [test for _, test in KFold(2, shuffle=False, stratify=True).split(range(6), list("aaaabb"))]
    [array([0, 1, 4]), array([2, 3, 5])]
    """

    def __init__(
        self,
        n_splits: int = 10,
        *,
        n_repeats: int = 1,
        shuffle: bool = True,
        stratify: bool = False,
        random_state: RandomState = None,
    ) -> None:
        self.n_splits, self.n_repeats = as_count("n_splits", n_splits, 2), as_count("n_repeats", n_repeats)
        self.shuffle = as_flag("shuffle", shuffle)
        self.stratify = as_flag("stratify", stratify, " The labels go to split(X, y).")
        if self.n_repeats > 1 and not shuffle:
            raise ValueError(
                f"n_repeats={n_repeats} would repeat the same folds with shuffle=False. Pass shuffle=True."
            )
        self.random_state = random_state
        self._seed = draw_seed(random_state) if shuffle or random_state is not None else 0

    def get_n_splits(
        self, X: ArrayLike | None = None, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> int:
        """How many pairs `split` yields."""
        return self.n_splits * self.n_repeats

    def _check(self, sample: Sample) -> None:
        if sample.n_units < self.n_splits:
            raise ValueError(
                f"n_splits={self.n_splits} would leave a fold empty, as there are only {sample.units}. "
                "Ask for no more folds than that."
            )

    def _splits(self, sample: Sample) -> Iterator[Split]:
        if not self.shuffle and sample.classes is None and sample.groups is None:
            yield from _in_turn(sample, self.n_splits)
            return
        for repeat in range(self.n_repeats):
            stream = Stream(self._seed, repeat * sample.n_units) if self.shuffle else None
            fold = self._of_rows(sample, stream) if sample.groups is None else self._of_groups(sample, stream)
            for chosen in range(self.n_splits):
                yield partition(fold, chosen)

    def _of_rows(self, sample: Sample, stream: Stream | None) -> Array:
        classes, k = sample.classes, self.n_splits
        if classes is None:
            return deal(stream, None, np.array([_fold_sizes(sample.n_rows, k)]), sample.like)
        # Deal in turn, class after class: the folds that one class leaves short come first for the next.
        dealt = np.append(0, classes.counts).cumsum()
        held = (dealt[:, None] + np.arange(k - 1, -1, -1)) // k
        return deal(stream, classes.codes, held[1:] - held[:-1], sample.like)

    def _of_groups(self, sample: Sample, stream: Stream | None) -> Array:
        assert sample.groups is not None
        entries = class_counts(sample.groups, sample.classes)
        share = entries.amount / np.bincount(entries.column, entries.amount)[entries.column]
        bulk = np.sqrt(np.add.reduceat(share * share, entries.starts[:-1]))
        if stream is not None:  # the bulkiest must still go early, but each repeat needs an order of its own
            bulk *= _JITTER + stream.below(_JITTER, bulk.size, bulk)
        fold = balance((-bulk).argsort(stable=True), entries, self.n_splits)
        return sample.by_row(fold.astype(np.uint8) if self.n_splits < 256 else fold)


class LeaveOneOut(Splitter):
    """Test each row alone, in order, or given `groups`, each group, in the order of their labels.

    `split` takes `(n, ...)` data, and yields pairs of index vectors, `(train, test)`.

    Examples
    --------
    >>> [test for _, test in LeaveOneOut().split(range(3), groups=["b", "a", "b"])]
    [array([1]), array([0, 2])]
    """

    def get_n_splits(
        self, X: ArrayLike | None = None, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> int:
        """The number of rows, or of groups."""
        return common_length(X=X, y=y) if groups is None else read_keys(groups, "groups").size

    def _splits(self, sample: Sample) -> Iterator[Split]:
        if sample.groups is None:
            return _in_turn(sample, sample.n_rows)
        group = sample.groups.codes if on_host(sample.like) else as_index(sample.groups.codes)
        return (partition(group, chosen) for chosen in range(sample.n_units))


def _fold_sizes(n_rows: int, n_folds: int) -> list[int]:
    size, longer = divmod(n_rows, n_folds)
    return [size + 1] * longer + [size] * (n_folds - longer)


def _stretches(n_rows: int, n_folds: int) -> Iterator[tuple[int, int]]:
    return pairwise(accumulate(_fold_sizes(n_rows, n_folds), initial=0))


def _in_turn(sample: Sample, n_folds: int) -> Iterator[Split]:
    """Folds of consecutive rows."""
    rows = arange(sample.n_rows, sample.like)
    return (cut_out(rows, *fold) for fold in _stretches(sample.n_rows, n_folds))


def unlisted(cv: object, X: object, groups: object) -> Iterator[Split] | None:
    """The splits of an array into consecutive folds, without a list of each training set. None for any others."""
    if type(cv) is not KFold or cv.shuffle or cv.stratify or groups is not None or not isinstance(X, np.ndarray):
        return None
    return (
        (AllBut(len(X), range(*fold)), np.arange(*fold, dtype=np.int64)) for fold in _stretches(len(X), cv.n_splits)
    )
