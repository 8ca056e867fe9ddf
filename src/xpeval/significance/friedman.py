"""Do several learners rank alike over several data sets?"""

from dataclasses import dataclass
from math import exp, inf, lgamma
from typing import Any, Literal

import numpy as np

from .._array import Array, ArrayLike, to_host
from .._display import Axes, Table, Tabular, number, p_clause
from .._docstrings import documented
from .._intake import as_count, as_generator, check_choice
from ._rank_sums import exact_pvalue, permutation_pvalue
from ._scores import RANK_TABLE, rank_table

_PERMUTATIONS = 9999
_FEW_SCORES = 16
"""In tables up to this size, the approximations reject 7% to 19% of true nulls."""


@dataclass(frozen=True, repr=False, eq=False)
class FriedmanResult(Tabular):
    """The result of `friedman_test`.

    Attributes
    ----------
    statistic, pvalue : 0-d array
        Friedman's chi-square. The arrays are of the scores' kind, on their device.
    f_statistic, f_pvalue : 0-d array
        Iman and Davenport's F, which is infinite if every data set ranks the learners in the same way.
    mean_ranks : array of shape (learners,)
        Rank 1 is the best.
    names : list
    n_datasets : int
    method : str
        What gave `pvalue`.

    >>> friedman_test({"forest": [0.9, 0.8, 0.7], "tree": [0.8, 0.7, 0.6], "stump": [0.6, 0.75, 0.5]}, method="exact")
    Friedman test on 3 data sets (exact)
            mean rank
    forest          1
    tree        2.333
    stump       2.667
    Chi-square = 4.667, p = 0.194
    Iman and Davenport's F = 7, p = 0.194
    """

    statistic: Array
    pvalue: Array
    f_statistic: Array
    f_pvalue: Array
    mean_ranks: Array
    names: list[Any]
    n_datasets: int
    method: str

    @documented()
    def plot(self, ax: Axes | None = None) -> Axes:
        """Each learner's mean rank, against the one that all would share if none were better."""
        from ..plot._significance import draw_ranks

        return draw_ranks(self, ax)

    def to_pandas(self) -> Any:
        """The mean ranks, with a row for each learner."""
        import pandas as pd

        return pd.DataFrame({"mean_rank": to_host(self.mean_ranks)}, index=self.names)

    def _table(self) -> Table:
        rows = [[str(name), number(rank)] for name, rank in zip(self.names, to_host(self.mean_ranks), strict=True)]
        notes = [
            f"Chi-square = {number(self.statistic)}, {p_clause(self.pvalue)}",
            f"Iman and Davenport's F = {number(self.f_statistic)}, {p_clause(self.f_pvalue)}",
        ]
        return Table(f"Friedman test on {self.n_datasets} data sets ({self.method})", ["", "mean rank"], rows, notes)


@documented(RANK_TABLE)
def friedman_test(
    scores: ArrayLike,
    *,
    higher_is_better: bool = True,
    tie_correction: bool = True,
    method: Literal["auto", "chi2", "exact", "permutation"] = "auto",
    n_resamples: int = _PERMUTATIONS,
    random_state: int | np.random.Generator | None = None,
    progress: bool | None = None,
) -> FriedmanResult:
    """Friedman's test of whether several learners rank alike over several data sets.

    Parameters
    ----------
    tie_correction : bool
        False gives the statistics and the approximate p-values that textbooks print.
    method : {"auto", "chi2", "exact", "permutation"}
        "exact" counts every order of each row, and "permutation" draws some. "auto" is the chi-square approximation,
        but exact where that is poor: for two learners, and for up to five in a table of up to 16 scores.
    n_resamples : int
        How many orders "permutation" draws. Times the number of scores, it may be at most 10^11.

    Returns
    -------
    FriedmanResult

    >>> result = friedman_test([[3, 2, 1], [3, 1.5, 1.5], [3, 2, 1], [3, 2, 1]], tie_correction=False)
    >>> result.mean_ranks, result.f_statistic.round(3)
    (array([1.   , 2.125, 2.875]), np.float64(24.429))
    """
    from scipy.special import chdtrc, fdtrc

    check_choice("method", method, ("auto", "chi2", "exact", "permutation"))
    check_choice("tie_correction", tie_correction, (True, False))
    if method == "auto" and n_resamples != _PERMUTATIONS:  # a loop over named methods may pass it to each
        raise ValueError("The default method draws no resamples. Pass method='permutation', or leave n_resamples out.")
    table = rank_table(scores, higher_is_better)
    n, k = table.doubled.shape
    # Whole numbers, so that complete agreement leaves a residual of exactly 0.
    centred = table.doubled - (k + 1)
    between = sum(total * total for total in centred.sum(axis=0).tolist())
    within = int(np.einsum("ij,ij->", centred, centred)) if tie_correction else n * k * (k * k - 1) // 3
    statistic = (k - 1) * between / within if between else 0.0
    residual = n * within - between
    f_statistic = (n - 1) * between / residual if residual else inf if between else 0.0

    # Both statistics rise with the spread of the rank sums, so they have the same exact p-value.
    is_small = tie_correction and (k == 2 or (k <= 5 and n * k <= _FEW_SCORES))
    method = ("exact" if is_small else "chi2") if method == "auto" else method
    f_pvalue = pvalue = exact_pvalue(table.doubled) if between and (is_small or method == "exact") else 1.0
    if method == "permutation":
        n_resamples, rng = as_count("n_resamples", n_resamples), as_generator(random_state)
        pvalue = permutation_pvalue(table.doubled, n_resamples, rng, progress)
    elif method == "chi2":
        pvalue = float(chdtrc(k - 1, statistic))
    if not is_small:
        # F is infinite when all data sets agree, which is still as likely as this.
        f_pvalue = max(
            float(fdtrc(k - 1, (k - 1) * (n - 1), f_statistic)), exp(-(n - 1) * lgamma(k + 1)) * (not residual)
        )
    statistic, pvalue, f_statistic, f_pvalue, ranks = map(
        table.device.export, (statistic, pvalue, f_statistic, f_pvalue, table.mean_ranks)
    )
    return FriedmanResult(statistic, pvalue, f_statistic, f_pvalue, ranks, table.names, n, method)
