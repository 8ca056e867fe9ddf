"""Do several learners rank alike over several data sets?"""

from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .._array import Array, ArrayLike, to_host
from .._display import Table, Tabular, number
from .._intake import as_count, as_generator, check_choice
from ._rank_sums import exact_pvalue, permutation_pvalue
from ._scores import rank_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class FriedmanResult(Tabular):
    """The result of `friedman_test`. The arrays are of the scores' kind, on their device.

    >>> friedman_test({"forest": [0.9, 0.8, 0.7], "tree": [0.8, 0.7, 0.6], "stump": [0.6, 0.75, 0.5]}, method="exact")
    Friedman test on 3 data sets (exact)
            mean rank
    forest          1
    tree        2.333
    stump       2.667
    Chi-square = 4.667, p = 0.1944
    Iman and Davenport's F = 7, p = 0.04938
    """

    statistic: Array
    pvalue: Array
    f_statistic: Array
    """Infinite if every data set ranks the learners in the same way."""
    f_pvalue: Array
    mean_ranks: Array
    """`(learners,)`. Rank 1 is the best."""
    names: list[Any]
    n_datasets: int
    method: str

    def plot(self, ax: "Axes | None" = None) -> "Axes":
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
            f"Chi-square = {number(self.statistic)}, p = {number(self.pvalue)}",
            f"Iman and Davenport's F = {number(self.f_statistic)}, p = {number(self.f_pvalue)}",
        ]
        if float(self.f_statistic) == inf:
            notes.append("All data sets agree, where the F approximation fails. Use method='exact'.")
        return Table(f"Friedman test on {self.n_datasets} data sets ({self.method})", ["", "mean rank"], rows, notes)


def friedman_test(
    scores: ArrayLike,
    *,
    higher_is_better: bool = True,
    tie_correction: bool = True,
    method: Literal["chi2", "exact", "permutation"] = "chi2",
    n_resamples: int = 9999,
    random_state: int | np.random.Generator | None = None,
    progress: bool | None = None,
) -> FriedmanResult:
    """Friedman's test on `scores`: `(data sets, learners)`, a data frame, or a dict from learner to its scores.

    The chi-square approximation is poor for small tables. `method="exact"` counts every order of each row, and
    `"permutation"` draws `n_resamples` of them. `tie_correction=False` gives the statistic that textbooks print.

    >>> result = friedman_test([[3, 2, 1], [3, 1.5, 1.5], [3, 2, 1], [3, 2, 1]], tie_correction=False)
    >>> result.mean_ranks, result.f_statistic.round(3)
    (array([1.   , 2.125, 2.875]), np.float64(24.429))
    """
    from scipy.special import chdtrc, fdtrc

    check_choice("method", method, ("chi2", "exact", "permutation"))
    table = rank_table(scores, higher_is_better)
    n, k = table.doubled.shape
    # Whole numbers, so that complete agreement leaves a residual of exactly 0.
    centred = table.doubled - (k + 1)
    between = sum(total * total for total in centred.sum(axis=0).tolist())
    within = int(np.einsum("ij,ij->", centred, centred)) if tie_correction else n * k * (k * k - 1) // 3
    statistic = (k - 1) * between / within if between else 0.0
    residual = n * within - between
    f_statistic = (n - 1) * between / residual if residual else inf if between else 0.0

    if method == "exact":
        pvalue = exact_pvalue(table.doubled) if between else 1.0
    elif method == "permutation":
        n_resamples, rng = as_count("n_resamples", n_resamples), as_generator(random_state)
        pvalue = permutation_pvalue(table.doubled, n_resamples, rng, progress)
    else:
        pvalue = float(chdtrc(k - 1, statistic))
    f_pvalue = float(fdtrc(k - 1, (k - 1) * (n - 1), f_statistic))
    statistic, pvalue, f_statistic, f_pvalue, ranks = map(
        table.device.export, (statistic, pvalue, f_statistic, f_pvalue, table.mean_ranks)
    )
    return FriedmanResult(statistic, pvalue, f_statistic, f_pvalue, ranks, table.names, n, method)
