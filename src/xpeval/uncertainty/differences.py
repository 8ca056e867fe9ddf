"""Paired differences between models."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._array import Array, Device
from .._display import Table
from .comparisons import Comparisons, correlations, levels_with, p_values, recovered
from .dependence import StandardError
from .engine import Outcome, Settings, as_interval
from .intervals import Sample, Student, choose_rule, influence, p_value
from .norms import InvertedTest
from .result import Interval


@dataclass(frozen=True, repr=False, eq=False)
class Difference(Interval):
    """A metric of `model_a` minus that of `model_b`, with an interval from paired resamples.

    Attributes
    ----------
    metric, model_a, model_b, subgroup
        What is compared. The subgroup is None for all rows.
    pvalue : 0-d array
        Two-sided: one minus the confidence level at which the interval just leaves out 0.
    pvalue_adjusted : 0-d array
        For the other pairs of models, in `Report.differences`.

    The other attributes are those of `Interval`.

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
    pvalue_adjusted: Array

    def _numbers(self) -> dict[str, float]:
        return {**super()._numbers(), "pvalue": float(self.pvalue)}


class Differences(Comparisons[Difference]):
    """A sequence of `Difference`, which prints as a table: one for each subgroup, metric and pair of models.

    >>> from xpeval import evaluate
    >>> models = {"A": [0, 1] * 50, "B": [0, 1, 1, 1] * 25, "C": [1, 1] * 50}
    >>> [(d.model_a, d.model_b) for d in evaluate([0, 1] * 50, models, "accuracy", random_state=0).differences()]
    [('A', 'B'), ('A', 'C'), ('B', 'C')]
    """

    def _names(self, item: Difference) -> dict[str, Any]:
        return {name: getattr(item, name) for name in ("subgroup", "metric", "model_a", "model_b")}

    def _table(self, digits: int | None = None) -> Table:
        names = {"subgroup": ["all" if x.subgroup is None else str(x.subgroup) for x in self]}
        names = {} if all(x.subgroup is None for x in self) else names
        family = "metric and subgroup" if names else "metric"
        names |= {"metric": [x.metric for x in self], "models": [f"{x.model_a} - {x.model_b}" for x in self]}
        return self._tabulated("Paired differences", family, names, "difference", digits)


def _minus(a: Any, b: Any) -> np.ndarray:
    """A difference that rounding explains is 0, so that it falls on neither side."""
    difference = np.subtract(a, b)
    return np.where(np.abs(difference) < 16 * np.finfo(difference.dtype).eps * np.abs(a), 0, difference)


def _paired_sample(a: Sample, b: Sample) -> Sample:
    if a.values.shape != b.values.shape:
        return Sample(a.estimate - b.estimate, np.empty(0), None, None, a.range)
    deleted = None if a.deleted is None or b.deleted is None else _minus(a.deleted, b.deleted)
    span, estimate = a.range[1] - a.range[0], float(_minus(a.estimate, b.estimate))
    sample = Sample(estimate, _minus(a.values, b.values), deleted, a.jackknife, (-span, span))
    if a.series is not None and b.series is not None:
        return sample._replace(series=a.series._replace(influence=_minus(a.series.influence, b.series.influence)))
    if (a.is_rare or b.is_rare) and (shape := influence(sample)) is not None:
        # Resamples show too little of the variance within a class of a few rows, and the jackknife does not.
        error = StandardError(shape.standard_error, shape.degrees)
        return sample._replace(model=Student(estimate, error, sample.range))
    return sample


def paired(a: Outcome, b: Outcome, key: tuple[str, Any, Any, Any], settings: Settings, device: Device) -> Difference:
    """`key` is the metric, both models and the subgroup."""
    (metric, model_a, model_b, subgroup), sides, alpha = key, (a.sample, b.sample), settings.alpha
    sample = _paired_sample(*sides)
    if all(isinstance(side.model, InvertedTest) for side in sides) and np.any(sample.values):
        # The two biases differ, and resamples show neither.
        z, at = levels_with(alpha)
        correlation = correlations(np.array([side.values - np.nanmean(side.values) for side in sides]))[0, 1]
        first, second = (choose_rule(side, settings.method, alpha).ends(z) for side in sides)
        found = recovered(first, second, correlation, sample.estimate)
        ends, method, pvalue = tuple(found[:, at]), InvertedTest.name, p_values(z, found[:, None])[0]
    else:
        rule = choose_rule(sample, settings.method, alpha, is_difference=True)
        ends, method, pvalue = rule.at(alpha), rule.name, p_value(rule)
    if a.interval.method == "none":
        method = "none"
    elif method != "undefined":
        method += "".join(a.interval.method.partition(", ")[1:])  # the blocks
    name = f"{metric}: {model_a} - {model_b}" + ("" if subgroup is None else f" in subgroup {subgroup}")
    interval = as_interval(name, sample, ends, method, settings, device, a.interval.why_none)
    pvalue = device.export(pvalue)
    fields: dict[str, Any] = dict(zip(("metric", "model_a", "model_b", "subgroup"), key, strict=True))
    return Difference(**vars(interval), **fields, pvalue=pvalue, pvalue_adjusted=pvalue)
