"""Which pairs of learners differ in mean rank?"""

from bisect import bisect_left
from dataclasses import dataclass
from math import sqrt
from typing import Any

import numpy as np

from .._array import Array, ArrayLike, to_host
from .._display import Axes, Table, Tabular, number, p_text
from .._docstrings import documented
from ..uncertainty.engine import as_level
from ._normal_range import critical_range, range_tail
from ._rank_sums import wins_and_losses
from ._scores import RANK_TABLE, rank_table
from .errors import sign_test

MAX_LEARNERS = 16_384


@dataclass(frozen=True, repr=False, eq=False)
class NemenyiResult(Tabular):
    """The result of `nemenyi_test`.

    Attributes
    ----------
    critical_difference : 0-d array
        The arrays are of the scores' kind, on their device.
    mean_ranks : array of shape (learners,)
        Rank 1 is the best.
    pvalues : array of shape (learners, learners)
        They allow for all the comparisons.
    statistic : 0-d array
        The widest gap between mean ranks, in standard errors.
    pvalue : 0-d array
        The smallest of `pvalues`.
    names : list
    n_datasets : int
    alpha : float

    >>> nemenyi_test({"A": [3, 3, 3, 3], "B": [2, 1.5, 2, 2], "C": [1, 1.5, 1, 1]})
    Nemenyi test on 4 data sets: mean ranks and pairwise p-values
       mean rank      A      B      C
    A          1  1.000  0.249  0.022
    B      2.125  0.249  1.000  0.539
    C      2.875  0.022  0.539  1.000
    Mean ranks more than 1.657 apart differ at alpha = 0.05.
    """

    critical_difference: Array
    mean_ranks: Array
    pvalues: Array
    statistic: Array
    pvalue: Array
    names: list[Any]
    n_datasets: int
    alpha: float

    @documented()
    def plot(self, ax: Axes | None = None) -> Axes:
        """The critical-difference diagram: learners by mean rank, with bars joining those that do not differ."""
        from ..plot._significance import draw_critical_difference

        return draw_critical_difference(self, ax)

    def to_pandas(self) -> Any:
        """The p-values, with a row and a column for each learner."""
        import pandas as pd

        return pd.DataFrame(to_host(self.pvalues), index=self.names, columns=self.names)

    def _table(self) -> Table:
        names = [str(name) for name in self.names]
        cells = np.column_stack([to_host(self.mean_ranks), to_host(self.pvalues)])
        return Table(
            f"Nemenyi test on {self.n_datasets} data sets: mean ranks and pairwise p-values",
            ["", "mean rank", *names],
            [[name, number(row[0]), *map(p_text, row[1:])] for name, row in zip(names, cells, strict=True)],
            [f"Mean ranks more than {number(self.critical_difference)} apart differ at alpha = {self.alpha:g}."],
        )


@documented(RANK_TABLE)
def nemenyi_test(scores: ArrayLike, *, alpha: float = 0.05, higher_is_better: bool = True) -> NemenyiResult:
    """Nemenyi's comparison of all pairs of up to 16,384 learners, by their mean ranks over several data sets.

    For two learners it is the exact sign test. Memory grows with the pairs: about 50 MB for 1000 learners.

    Parameters
    ----------
    alpha : float
        The level of the critical difference.

    Returns
    -------
    NemenyiResult

    >>> nemenyi_test([[3, 2, 1], [3, 1.5, 1.5], [3, 2, 1], [3, 2, 1]]).critical_difference.round(3)
    np.float64(1.657)
    """
    alpha, table = as_level("alpha", alpha), rank_table(scores, higher_is_better)
    (n, k), sums = table.doubled.shape, table.doubled.sum(axis=0)
    if k > MAX_LEARNERS:
        raise ValueError(
            f"scores has {k:,} learners, over the limit of {MAX_LEARNERS:,} for a table of all pairs. "
            "Pass a row for each data set, and a column for each learner."
        )
    error = sqrt(k * (k + 1) / (12 * n))
    gaps, gap_of_pair = np.unique(np.abs(sums[:, None] - sums), return_inverse=True)  # each costs an integral
    ranges = gaps / (2 * n * error)
    tails, critical = (
        _of_two(table.doubled, alpha) if k == 2 else (range_tail(ranges, k), critical_range(alpha, k) * error)
    )
    pvalues = tails[gap_of_pair].reshape(k, k)
    critical, ranks, pvalues, statistic, pvalue = map(
        table.device.export,
        (critical, table.mean_ranks, pvalues, ranges[-1] / sqrt(2), pvalues.min()),
    )
    return NemenyiResult(critical, ranks, pvalues, statistic, pvalue, table.names, n, alpha)


def _of_two(doubled: np.ndarray, alpha: float) -> tuple[np.ndarray, float]:
    """The sign test, which the normal range would approximate poorly: p for no gap and for this one, and its limit."""
    wins, losses = wins_and_losses(doubled)
    untied = wins + losses
    too_few = bisect_left(range(untied // 2 + 1), True, key=lambda fewer: sign_test(fewer, untied - fewer) >= alpha)
    return np.array([1.0, sign_test(wins, losses)]), (untied - 2 * too_few + 1) / len(doubled)
