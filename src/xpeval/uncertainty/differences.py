"""Paired differences between models."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from .._array import Array, Device
from .._display import Table, number
from .engine import Settings, as_interval
from .intervals import Sample, choose_rule, p_value
from .result import Interval
from .tables import Exportable, interval_texts, notes_on

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Adjust = Literal["holm", "bonferroni", "bh"] | None


@dataclass(frozen=True, repr=False, eq=False)
class Difference(Interval):
    """A metric of `model_a` minus that of `model_b`, with an interval from paired resamples. The numbers are scalars.

    >>> from xpeval import evaluate
    >>> report = evaluate([0, 1] * 50, {"A": [0, 1] * 50, "B": [0, 1, 1, 1] * 25}, "accuracy", random_state=0)
    >>> report.difference("accuracy", "A", "B").estimate
    np.float64(0.25)
    """

    metric: str
    model_a: Any
    model_b: Any
    subgroup: Any
    pvalue: Array
    """Two-sided: one minus the confidence level at which the interval just leaves out 0."""
    pvalue_adjusted: Array
    """For the other pairs of models, in `Report.differences`."""

    def _numbers(self) -> dict[str, float]:
        return {**super()._numbers(), "pvalue": float(self.pvalue)}


def _minus(a: Any, b: Any) -> np.ndarray:
    """A difference that rounding explains is 0, so that it falls on neither side."""
    difference = np.subtract(a, b)
    return np.where(np.abs(difference) < 16 * np.finfo(difference.dtype).eps * np.abs(a), 0, difference)


def paired(a: Sample, b: Sample, key: tuple[str, Any, Any, Any], settings: Settings, device: Device) -> Difference:
    """`key` is the metric, both models and the subgroup."""
    metric, model_a, model_b, subgroup = key
    deleted = None if a.deleted is None or b.deleted is None else _minus(a.deleted, b.deleted)
    span = a.range[1] - a.range[0]
    sample = Sample(
        float(_minus(a.estimate, b.estimate)), _minus(a.values, b.values), deleted, a.jackknife, (-span, span)
    )
    rule = choose_rule(sample, settings.method, settings.alpha, is_difference=True)
    name = f"{metric}: {model_a} - {model_b}" + ("" if subgroup is None else f" in subgroup {subgroup}")
    method = rule.name if settings.n_resamples else "none"
    interval = as_interval(name, sample, rule.ends(settings.alpha), method, settings, device)
    pvalue = device.export(p_value(rule, interval.distribution.shape[0]))
    return Difference(*vars(interval).values(), *key, pvalue, pvalue)  # type: ignore[call-arg]


def adjusted(pvalues: np.ndarray, adjust: Adjust) -> np.ndarray:
    """For the family of those that are not NaN."""
    m = np.count_nonzero(~np.isnan(pvalues))
    order, result = np.argsort(pvalues)[:m], pvalues.copy()
    rising, rank = pvalues[order], np.arange(1, m + 1)
    if adjust == "holm":
        result[order] = np.maximum.accumulate(rising * (m + 1 - rank))
    elif adjust == "bh":
        result[order] = np.minimum.accumulate((rising * m / rank)[::-1])[::-1]
    elif adjust == "bonferroni":
        result[order] = rising * m
    return np.minimum(result, 1)


@dataclass(frozen=True, repr=False, eq=False)
class Differences(Exportable, Sequence[Difference]):
    """A sequence of `Difference`: one for each subgroup, metric and pair of models.

    >>> from xpeval import evaluate
    >>> models = {"A": [0, 1] * 50, "B": [0, 1, 1, 1] * 25, "C": [1, 1] * 50}
    >>> [(d.model_a, d.model_b) for d in evaluate([0, 1] * 50, models, "accuracy", random_state=0).differences()]
    [('A', 'B'), ('A', 'C'), ('B', 'C')]
    """

    _items: tuple[Difference, ...]
    adjust: Adjust

    def __len__(self) -> int:
        return len(self._items)

    @overload
    def __getitem__(self, index: int) -> Difference: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Difference]: ...
    def __getitem__(self, index: int | slice) -> Difference | Sequence[Difference]:
        return self._items[index]

    def plot(self, ax: "Axes | None" = None, *, metric: str | Iterable[str] | None = None) -> "Axes":
        """A forest plot with a panel for each metric, or for those in `metric`. It returns the first panel."""
        from ..plot._uncertainty import draw_differences

        return draw_differences(self, ax, metric)

    def _records(self) -> list[dict[str, Any]]:
        return [
            {"subgroup": x.subgroup, "metric": x.metric, "model_a": x.model_a, "model_b": x.model_b}
            | x._record()
            | {"pvalue_adjusted": float(x.pvalue_adjusted)}
            for x in self
        ]

    def _table(self, digits: int | None = None) -> Table:
        texts: dict[int, str] = {}
        for metric in dict.fromkeys(x.metric for x in self):
            own = {i: x for i, x in enumerate(self) if x.metric == metric}
            texts.update(zip(own, interval_texts(list(own.values()), digits), strict=True))
        header = ["subgroup", "metric", "models", "difference", "p", "adjusted p"]
        rows = [
            [
                "all" if x.subgroup is None else str(x.subgroup),
                x.metric,
                f"{x.model_a} - {x.model_b}",
                texts[i],
                number(x.pvalue),
                number(x.pvalue_adjusted),
            ]
            for i, x in enumerate(self)
        ]
        shown = slice(int(all(x.subgroup is None for x in self)), 6 if self.adjust else 5)
        title = f"Paired differences with {100 * self[0].confidence_level:g}% intervals"
        title += f"; p adjusted by {self.adjust} within each metric and subgroup" if self.adjust else ""
        return Table(title, header[shown], [row[shown] for row in rows], notes_on(self), 3 - shown.start)
