"""Testing on rows that come after the training rows."""

from collections.abc import Iterator

from .._array import ArrayLike, arange
from .._intake import as_count
from ._splitter import Sample, Split, Splitter, refuse_shared_groups, refuse_unsorted_times


class TimeSeriesSplit(Splitter):
    """Test on each of the last `n_splits` stretches of rows, after training on the rows before it.

    The arguments and the splits are scikit-learn's. The rows must be in time order, so a time index that is not is
    refused. Groups do not move the cuts: one that lies on both sides of a split is refused.

    Parameters
    ----------
    n_splits : int
        The number of test sets, at least 2.
    max_train_size : int, optional
        Train on only this many of the latest rows. By default, on all of them.
    test_size : int, optional
        The rows in each test set. The default is `n // (n_splits + 1)`.
    gap : int
        The rows left out between each training set and its test set.

    Examples
    --------
    >>> list(TimeSeriesSplit(2, gap=1).split(range(6)))
    [(array([0]), array([2, 3])), (array([0, 1, 2]), array([4, 5]))]
    """

    def __init__(
        self, n_splits: int = 5, *, max_train_size: int | None = None, test_size: int | None = None, gap: int = 0
    ) -> None:
        self.n_splits = as_count("n_splits", n_splits, 2)
        self.max_train_size = None if max_train_size is None else as_count("max_train_size", max_train_size, 0)
        self.test_size = None if test_size is None else as_count("test_size", test_size)
        self.gap = as_count("gap", gap, 0)

    def split(self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None) -> Iterator[Split]:
        """Yield `(train, test)` for the n rows of `X`: rising int64 row indices, as views of one array."""
        refuse_unsorted_times(X=X, y=y)
        return super().split(X, y, groups)

    def get_n_splits(
        self, X: ArrayLike | None = None, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> int:
        """How many pairs `split` yields."""
        return self.n_splits

    def _test_size(self, n_rows: int) -> int:
        return self.test_size or max(n_rows // (self.n_splits + 1), 1)

    def _check(self, sample: Sample) -> None:
        size = self._test_size(sample.n_rows)
        if sample.n_rows <= self.gap + size * self.n_splits:
            raise ValueError(
                f"n_splits={self.n_splits} test sets of {size:,} and gap={self.gap} leave nothing to train on, out of "
                f"{sample.n_rows:,} rows. Pass a smaller n_splits, test_size or gap."
            )
        if sample.groups is not None:
            for number, split in enumerate(self._splits(sample)):
                refuse_shared_groups(sample.groups, split, f"Split {number} of {self!r}")

    def _splits(self, sample: Sample) -> Iterator[Split]:
        rows, size = arange(sample.n_rows, sample.like), self._test_size(sample.n_rows)
        for start in range(sample.n_rows - self.n_splits * size, sample.n_rows, size):
            end = start - self.gap
            yield rows[max(end - (self.max_train_size or end), 0) : end], rows[start : start + size]
