"""From a formula for one class to its averages over classes, labels or rows."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias

from .._array import Array, on_host, to_host, weighted_mean, widen
from .._intake import Label, check_choice
from .._states import (
    Counts,
    CountState,
    IndicatorRecords,
    LabelRecords,
    Moments,
    Queries,
    RankState,
    RowMeanState,
    Sweep,
    Sweeps,
)
from .._undefined import Parts, fill, undefined
from ._declare import Definition
from ._sampling import ClassMean, EachClass, NearTheEnds, Optimum, Proportion

RANK_AVERAGE = """
average : {"macro", "weighted", "micro", "samples"} or None
    For several classes or labels. "macro" is the mean over those for which it is defined, and "weighted" is that mean
    by support. "micro" ranks all the scores together, and "samples" each row's. None gives a value for each class.
"""

Average: TypeAlias = Literal["binary", "micro", "macro", "weighted", "samples"] | None
RankAverage: TypeAlias = Literal["micro", "macro", "weighted", "samples"] | None
ZeroDivision: TypeAlias = Literal["warn"] | float

RANK_AVERAGES = ("micro", "macro", "weighted", "samples", None)


class Rate(NamedTuple):
    """A ratio of one class's counts."""

    formula: Callable[[Counts], Array]
    why: str
    """What it means if the ratio is 0/0."""
    error_weights: tuple[float, float] | None = None
    """What a false positive and a false negative add to the denominator, unless the ratio is a plain proportion."""
    uses_tn: bool = True
    is_proportion: bool = True
    """Whether it is one, or an F-score, for which an interval on few events is known."""


@dataclass(slots=True)
class Averaged:
    """A rate with the caller's options, as a formula over counts."""

    rate: Rate
    average: Average
    labels: tuple[Label, ...] | None
    zero_division: ZeroDivision

    def __call__(self, counts: Counts) -> Array:
        if self.average == "samples" and counts.rows is not None:
            weight = None if counts.rows.weight is None else widen(counts.rows.weight)
            return weighted_mean(self.of_rows(counts.rows.counts, None if weight is None else weight > 0), weight)
        counts, counted = chosen_classes(counts, self.labels, each=self.average is None)
        if self.average in ("binary", "micro"):
            return self.defined(counts if counts.classes is None else counts.pooled(counted))
        values = self.defined(counts, counted, counts.classes)
        if self.average is None:
            return values if counted is None else values[counted]
        if self.average == "macro":
            return weighted_mean(values, counted)
        weighted = weighted_mean(values, widen(counts.support))
        if on_host(weighted) and not weighted.ndim and weighted == weighted:
            return weighted
        # With no true example of any chosen class, there is nothing to weight by.
        return fill(weighted, weighted_mean(values, counted))

    def defined(self, counts: Counts, counted: Array | None = None, among: Parts = None) -> Array:
        values = self.rate.formula(counts.wide())
        if self.zero_division != "warn":
            return fill(values, float(self.zero_division))
        outcome = "Using 0, which zero_division= can change."
        return undefined(values, self.rate.why, 0.0, among=among, counted=counted, outcome=outcome)

    def of_rows(self, counts: Counts, counted: Array | None) -> Array:
        return self.defined(counts, counted, "rows")

    def listed(self, counts: Counts) -> list[Label]:
        """The classes of the result without an average."""
        return class_list(*chosen_classes(counts, self.labels, each=True))

    def of_classes(self, classes: list[Label], counts: Counts) -> Array:
        return self.defined(counts.select(classes))

    def as_proportion(self) -> Proportion | None:
        return Proportion(self.trials, self.rate.error_weights) if self.rate.is_proportion else None

    def trials(self, records: IndicatorRecords | LabelRecords) -> Array:
        values = self.rate.formula(records.by_row().wide())
        return values == values


def chosen_classes(counts: Counts, labels: tuple[Label, ...] | None, each: bool = False) -> tuple[Counts, Array | None]:
    """The counts to average over, or to list with `each`, and which of their classes count, or None for all."""
    if counts.classes is None or counts.multilabel:
        return counts, None
    if labels is not None:
        return counts.select(labels), None
    if each and counts.declared is not None:
        return counts.select(counts.declared), None
    return counts, counts.tp + counts.fp + counts.fn > 0


def class_list(counts: Counts, counted: Array | None) -> list[Label]:
    assert counts.classes is not None
    return (counts.classes if counted is None else counts.classes[to_host(counted)]).tolist()


def check_rate_options(average: Average, zero_division: ZeroDivision) -> None:
    check_choice("average", average, ("binary", *RANK_AVERAGES))
    if zero_division != "warn" and not (
        isinstance(zero_division, Real) and (zero_division in (0, 1) or zero_division != zero_division)
    ):
        raise ValueError(f"zero_division={zero_division!r} is not valid. Pass 'warn', 0, 1 or float('nan').")


def define_rate(
    rate: Rate, pos_label: Label, average: Average, zero_division: ZeroDivision, options: Any
) -> Definition:
    check_rate_options(average, zero_division)
    state = CountState(pos_label, binary=average == "binary", averages_seen=average == "macro", **options)
    state.hits_suffice = average == "micro" and state.labels is None and not rate.uses_tn
    averaged = Averaged(rate, average, state.labels, zero_division)
    if average == "samples":
        return Definition(RowMeanState(state, averaged.of_rows), mean_of_rows)
    if average is None:
        return Definition(state, averaged, EachClass(averaged.listed, averaged.of_classes, averaged.as_proportion()))
    if average == "macro":
        return Definition(state, averaged, ClassMean(rate.formula, state.labels) if rate.is_proportion else None)
    is_one_ratio = average == "binary" or (average == "micro" and state.labels is None)
    return Definition(state, averaged, averaged.as_proportion() if is_one_ratio else None)


def mean_of_rows(moments: Moments) -> Array:
    return undefined(moments.parts[0].mean, "no row has a value")


class Ranking(NamedTuple):
    """A number from one sweep. It must not read the thresholds, or change if a run of negatives becomes one step."""

    formula: Callable[[Sweep], Array]
    why: str
    """What it means if the number is NaN."""
    least: Callable[[Sweep], Array] | None = None
    """A floor under it however ties are broken, if putting their negatives first gives none."""
    interval: NearTheEnds | Optimum | None = None
    by_query: Callable[[Queries], Array] | None = None


@dataclass(slots=True)
class Ranked:
    """A ranking metric with the caller's average."""

    ranking: Ranking
    average: RankAverage

    def at_its_least(self) -> "Ranked":
        return Ranked(self.ranking._replace(formula=self.ranking.least or self.ranking.formula), self.average)

    def __call__(self, summary: Sweep | Sweeps | Queries) -> Array:
        formula, why = self.ranking.formula, self.ranking.why
        if isinstance(summary, Queries):
            assert self.ranking.by_query is not None
            return self.ranking.by_query(summary)
        if isinstance(summary, Sweep):
            return undefined(formula(summary), why)
        values, weights = summary.each(formula)
        outcome = None if self.average is None else "Averaging the others."
        values = undefined(values, why, among=summary.classes, outcome=outcome)
        if self.average is None:
            return values
        return weighted_mean(values, weights if self.average == "weighted" else None)

    def of_rows(self, sweep: Sweep, counted: Array | None) -> Array:
        formula, why = self.ranking[:2]
        return undefined(formula(sweep), why, among="rows", counted=counted, outcome="Averaging the others.")


def define_ranking(ranking: Ranking, pos_label: Label, average: RankAverage, options: Any) -> Definition:
    check_choice("average", average, RANK_AVERAGES)
    state = RankState(pos_label, pooled=average == "micro", **options)
    ranked = Ranked(ranking, average)
    if average == "samples":
        return Definition(RowMeanState(state, ranked.of_rows), mean_of_rows)
    if average is None:
        return Definition(state, ranked, EachClass(_swept_classes, lambda _, sweeps: ranked(sweeps), ranking.interval))
    return Definition(state, ranked, ranking.interval)


def _swept_classes(sweeps: Sweeps) -> list[Label]:
    return sweeps.classes.tolist()
