"""Differences between subgroups."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._array import Array, spans
from .._display import Axes, Table, Tabular, number, p_text
from .._docstrings import documented
from .comparisons import Comparisons, correlations, levels_with, p_values, recovered
from .engine import Outcome, Settings
from .intervals import choose_rule
from .result import ONLY_MODEL

MAX_GAPS = 2_000_000
NO_GAP = "One of the subgroups has no interval, or one of zero width."


@dataclass(frozen=True, repr=False, eq=False)
class Gap(Tabular):
    """A model's metric in `subgroup_a` minus that in `subgroup_b`: the result of `Report.gap`.

    Attributes
    ----------
    metric, model, subgroup_a, subgroup_b
        What is compared, as the report names it.
    estimate, low, high : 0-d array
        The gap and its interval, which is Zou and Donner's, from the two subgroups' own. The ends are NaN if either
        of those is missing or has no width.
    pvalue : 0-d array
        Two-sided: one minus the confidence level at which the interval just leaves out 0.
    pvalue_adjusted : 0-d array
        For the other gaps of this metric and model, in `Report.gaps`.
    confidence_level : float

    >>> from xpeval import evaluate
    >>> site = ["north"] * 100 + ["south"] * 100
    >>> report = evaluate([1] * 200, [1] * 90 + [0] * 40 + [1] * 70, "recall", by=site, random_state=0)
    >>> gap = report.gap("recall", "north", "south")
    >>> print(f"{gap.estimate:.1f} ({gap.low:.1f} to {gap.high:.1f})", gap.pvalue < 0.01)
    0.2 (0.1 to 0.3) True
    """

    metric: str
    model: Any
    subgroup_a: Any
    subgroup_b: Any
    estimate: Array
    low: Array
    high: Array
    pvalue: Array
    pvalue_adjusted: Array
    confidence_level: float

    @property
    def name(self) -> str:
        model = "" if self.model == ONLY_MODEL else f" of {self.model}"
        return f"{self.metric}{model}: {self.subgroup_a} - {self.subgroup_b}"

    def to_pandas(self) -> Any:
        """A data frame of one row."""
        return Gaps((self,), None).to_pandas()

    @documented()
    def plot(self, ax: Axes | None = None) -> Axes:
        """The gap and its interval, against 0."""
        return Gaps((self,), None).plot(ax)

    def _record(self) -> dict[str, Any]:
        return {name: float(getattr(self, name)) for name in ("estimate", "low", "high", "pvalue")}

    def _flaw(self) -> str:
        return NO_GAP if self.low != self.low else ""

    def _table(self) -> Table:
        cells = [self.name, *map(number, (self.estimate, self.low, self.high)), p_text(self.pvalue)]
        title = f"Gap with a {100 * self.confidence_level:g}% interval"
        return Table(title, ["", "estimate", "low", "high", "p"], [cells], [NO_GAP] * bool(self._flaw()))


class Gaps(Comparisons[Gap]):
    """A sequence of `Gap`, which prints as a table: the result of `Report.gaps`.

    >>> from xpeval import evaluate
    >>> report = evaluate([1] * 300, [1, 1, 0, 1] * 75, "recall", by=["a", "b", "c"] * 100, random_state=0)
    >>> [(gap.subgroup_a, gap.subgroup_b) for gap in report.gaps()]
    [('a', 'b'), ('a', 'c'), ('b', 'c')]
    """

    def _names(self, item: Gap) -> dict[str, Any]:
        return {name: getattr(item, name) for name in ("model", "metric", "subgroup_a", "subgroup_b")}

    def _table(self, digits: int | None = None) -> Table:
        names = {} if all(x.model == ONLY_MODEL for x in self) else {"model": [str(x.model) for x in self]}
        names |= {"metric": [x.metric for x in self]}
        names |= {"subgroup": [str(x.subgroup_a) for x in self], "minus": [str(x.subgroup_b) for x in self]}
        return self._tabulated("Gaps between subgroups", "metric and model", names, "gap", digits)


def compare_subgroups(outcomes: Sequence[Outcome], settings: Settings) -> np.ndarray:
    """`(4, pairs)`: the gap, its ends and its p-value, for the pairs in the order of `itertools.combinations`.

    `outcomes` are one metric's and model's, in subgroups that share no row.
    """
    (z, at), n = levels_with(settings.alpha), len(outcomes)
    estimates, ends = np.array([x.sample.estimate for x in outcomes]), np.full((2, n, z.size), np.nan)
    for i, (interval, sample) in enumerate(outcomes):
        if interval.low < interval.high:
            ends[:, i] = choose_rule(sample, settings.method, settings.alpha).ends(z)
    shared = [x.sample.shared for x in outcomes]
    known = next((x for x in shared if x is not None), np.zeros(1))
    correlation = correlations(np.array([0 * known if x is None else x for x in shared], np.float64))

    columns, pairs = [], np.array(np.triu_indices(n, 1))
    for a, b in (pairs[:, part] for part in spans(pairs.shape[1], 2**12)):
        gap = estimates[a] - estimates[b]
        found = recovered(ends[:, a], ends[:, b], correlation[a, b, None], gap[:, None])
        columns.append((gap, *found[..., at], p_values(z, found)))
    return np.hstack(columns)
