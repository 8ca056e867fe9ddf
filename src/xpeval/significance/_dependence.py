"""Tests whose rows come in groups, or in time order."""

from math import ceil, inf, sqrt
from typing import NamedTuple

import numpy as np

from .._array import Array, ArrayLike, arange, tally, to_host, widen
from .._intake import Rows, refuse_misaligned
from .._states import Records
from ..uncertainty.dependence import Series, StandardError, cluster_degrees, stretch_length
from ..uncertainty.units import BlockSize, Coding, checked_block_size, row_labels

DEPENDENCE = """
groups : array of shape (n,), optional
    A label for each row, such as its patient. The tokens or pixels of one row are a group without being asked.
block_size : int or "auto", optional
    For rows in time order: how many neighbours may depend on each other. It is "auto" if the truth has a rising time
    index and there are no `groups`. 1 takes the rows as independent.
alternative : {"two-sided", "less", "greater"}
    What the estimate is under the alternative hypothesis. One side makes the interval one-sided too.
**options
    How to read labels and scores, such as `threshold=` or `ignore_index=`, as the metrics take them.
"""
"""Docstring entries for the tests on rows."""


class Dependence(NamedTuple):
    sets: Coding
    """Each record's group, or its stretch of time."""
    n_rows: int
    block_size: BlockSize

    @property
    def name(self) -> str:
        return "clustered" if self.block_size is None else "in time order"

    def standard_error(self, test: str, influence: Array, positive: Array | None = None) -> StandardError:
        """Of an estimate that errs by the sum of the records' `influence`: a mean, or with `positive` two of them."""
        codes, bound = self.sets
        if self.block_size is not None:
            most = inf if self.block_size == "auto" else ceil(self.n_rows / self.block_size) - 1
            return Series(to_host(self.sets.totals(influence)), self.n_rows, most).standard_error()
        cells, shape = ((codes,), (bound,)) if positive is None else ((codes, positive), (bound, 2))
        sums, sizes = (to_host(tally(cells, shape, x)).reshape(bound, -1).T for x in (influence, None))
        if (present := np.count_nonzero(sizes, axis=1)).min() < 2:
            found = (
                "rows in 1 group"
                if positive is None
                else f"positives in {present[1]} groups and negatives in {present[0]}"
            )
            raise ValueError(
                f"y_true has {found}, but {test} needs at least 2 to estimate a variance. Pass more groups, or one "
                "flat row for each element if those are independent."
            )
        # A large group pulls the mean towards itself, which hides this much of its deviation.
        totals = sizes.sum(axis=1)
        shares = sizes / totals[:, None]
        variance = float(np.sum(np.sum(sums / np.sqrt(1 - shares), axis=0) ** 2))
        return StandardError(sqrt(variance), cluster_degrees(list(zip(shares, 1 / totals, strict=True))))

    def n_independent(self) -> float:
        """The fewest independent records that these could amount to."""
        if self.block_size is None:
            return self.sets.occurring()[0].bound
        return self.standard_error("", widen(self.sets.codes) * 0).degrees + 1


def dependence_of(
    rows: Rows, records: Records, y_true: ArrayLike, groups: ArrayLike | None, block_size: BlockSize
) -> Dependence | None:
    """None if the records are independent."""
    like, n = records.arrays[0], rows.truth.shape[0]
    block_size = checked_block_size(block_size, y_true, groups, n)
    if groups is None and block_size is None and records.origin.per_row == 1:
        return None
    row = records.origin.rows(like)
    if groups is not None:
        refuse_misaligned({"y_true": y_true, "groups": groups})
        codes, bound = row_labels(groups, "groups", rows)
        return Dependence(Coding(codes if row is None else codes[row], bound), n, None)
    length = 1 if block_size is None else stretch_length(n)
    return Dependence(Coding((arange(n, like) if row is None else row) // length, ceil(n / length)), n, block_size)
