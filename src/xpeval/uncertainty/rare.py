"""Intervals where the events are too few for resampling, which never draws a kind of row that the data lacks."""

from dataclasses import dataclass, replace
from math import prod, sqrt
from typing import NamedTuple

import numpy as np

from .._array import Array, namespace, tally, to_host, widen
from .._states import Counts, ScoreRecords
from ..metrics._averages import chosen_classes
from ..metrics._sampling import ClassMean, NearTheEnds, Proportion
from .binomial import binomial_ends, discounted, effective_trials, jeffreys_ends, solve, wilson_ends
from .intervals import Model, Sample, dependent_error, spread
from .normal import Ends, cdf
from .statistics import BuiltIn, Cell
from .units import Layout, number_units

FEW_EVENTS = 20
"""Successes or failures of a proportion."""
FEW_MISRANKED = 2
"""The distance of a ranking metric from 0 or 1, times the positives, or for AUC the size of the smaller class."""


class Trials(NamedTuple):
    """Effective numbers of some records: Kish's under weights."""

    records: float
    units: float
    is_plain: bool
    """Whether they are independent and weigh the same."""


def observations(statistic: BuiltIn, layout: Layout) -> Array | None:
    """How many observations each record stands for. None if each is one."""
    if statistic.records.origin.merged:
        return statistic.record_weight
    return layout.frequency if layout.frequency is None or statistic.row is None else layout.frequency[statistic.row]


def count_trials(statistic: BuiltIn, layout: Layout, chosen: Array | None) -> Trials:
    like, weight, copies = statistic.like, statistic.record_weight, observations(statistic, layout)
    xp = namespace(like)
    each = widen(xp.ones(like.shape[0], dtype=xp.bool, device=like.device) if chosen is None else chosen)
    if weight is not None:
        each = each * weight
    by_record = _kish(each, copies)
    units = number_units(layout._replace(stratum=None), like)
    if (unit := units.of_records(statistic.row)) is None:
        return Trials(by_record, by_record, weight is None or (copies is not None and bool(xp.all(weight == copies))))
    present = widen(each > 0) * (1.0 if copies is None or layout.frequency is not None else copies)  # merged rows
    sums, sizes = (tally((unit,), (units.n_units,), x) for x in (each, present))
    return Trials(by_record, _kish(sums / xp.maximum(sizes, 1.0), layout.frequency), False)


def _kish(weight: Array, copies: Array | None) -> float:
    """Each weight is the total of `copies` equal ones."""
    xp = namespace(weight)
    if not (largest := float(xp.max(weight))) > 0:
        return 0
    weight = weight / largest
    squares = weight * weight
    return float(xp.sum(weight) ** 2 / xp.sum(squares if copies is None else squares / xp.maximum(copies, 1.0)))


@dataclass(frozen=True)
class Binomial:
    """A proportion p among n trials, or the F-score p / (p + cost * (1 - p)), which rises with it."""

    name: str
    proportion: float
    n: float
    n_groups: float | None
    cost: float

    stands_alone = True

    def ends(self, z: np.ndarray) -> Ends:
        alpha = 2 * cdf(-z)
        n = self.n if self.n_groups is None else discounted(self.n, self.n_groups, alpha)
        if self.name == "jeffreys":
            ends = jeffreys_ends(self.proportion, n, alpha)
        else:
            ends = binomial_ends(np.full(z.shape, self.proportion), n, alpha)
        return ends / (ends + self.cost * (1 - ends))


def proportion_model(
    needs: Proportion, cell: Cell, statistic: BuiltIn, layout: Layout, sample: Sample, auto: bool
) -> Model | None:
    """Without `auto`, only a proportion of exactly 0 or 1 gets one."""
    value = sample.estimate
    at_edge = value in (0, 1)
    if not at_edge and (not auto or value * (1 - value) > 2 * sqrt(FEW_EVENTS) * spread(sample.values)):
        return None  # the events are plainly many
    statistic = cell.seen_in(statistic)
    records = statistic.records
    if not (at_edge or needs.is_mean) and records.cell_shape not in ((2,), (2, 2)):  # a record holds several trials
        return None
    trials = count_trials(statistic, layout, None if needs.trials is None else needs.trials(records))
    if trials.units == 0:
        return None

    cost = 1.0
    if (weights := needs.error_weights) is not None:
        counts = records.summary()
        fp, fn = (float(np.sum(to_host(x))) for x in (counts.fp, counts.fn))
        cost = (weights[0] * fp + weights[1] * fn) / (fp + fn) if fp + fn else max(weights)
    proportion, values = (x * cost / (1 - x + x * cost) for x in (value, sample.values))
    variance, n_groups = float(np.nanvar(values)), trials.units if trials.units < trials.records else None
    if n_groups is not None and not at_edge and (error := dependent_error(sample)) is not None:
        n_groups = min(n_groups, error.degrees + 1)
        slope = cost / (1 - value + value * cost) ** 2
        variance = max(variance, (slope * error.value) ** 2 * (1 - 1 / max(n_groups, 2)))  # as `discounted` expects it
    is_counted = trials.is_plain or proportion in (0, 1)
    n = trials.units if is_counted else float(effective_trials(proportion, variance, trials.records))
    if n * min(proportion, 1 - proportion) >= FEW_EVENTS:
        return None
    # A rare class leaves an F-score so few true positives that the mid-p interval hardly ever misses.
    name = "clopper-pearson" if at_edge else "mid-p" if weights is None else "jeffreys"
    return Binomial(name, proportion, n, n_groups, cost)


@dataclass(frozen=True)
class FewMisranked:
    name: str
    value: float
    sizes: tuple[float, ...]
    """Of the positives, and for the binormal model of the negatives."""

    stands_alone = False

    def ends(self, z: np.ndarray) -> Ends:
        from scipy.special import ndtri

        alpha = 2 * cdf(-z)
        if 0 < self.value < 1:  # the wider of two intervals misses less often than either, so this may miss more
            alpha = alpha * (2 - alpha)
        if self.name == "binomial":
            return binomial_ends(np.full(z.shape, self.value), self.sizes[0], alpha)
        return binormal_ends(self.value, self.sizes, -ndtri(alpha / 2))


def ranking_model(needs: NearTheEnds, statistic: BuiltIn, layout: Layout, value: float) -> Model | None:
    if not isinstance(statistic.records, ScoreRecords):
        return None
    positive, nearness = statistic.like, min(value, 1 - value)

    def size(chosen: Array) -> float:
        trials = count_trials(statistic, layout, chosen)
        return trials.records if nearness else trials.units

    sizes = (size(positive), size(~positive)) if needs.model == "binormal" else (size(positive),)
    return FewMisranked(needs.model, value, sizes) if min(sizes) * nearness < FEW_MISRANKED else None


def binormal_ends(auc: float, sizes: tuple[float, ...], z: np.ndarray) -> Ends:
    """The AUCs from which `auc` is no surprise, if some rising function makes both classes normal with one spread."""
    from scipy.special import ndtri, owens_t

    def variance(theta: np.ndarray) -> np.ndarray:
        of_a_pair = theta * (1 - theta)
        of_a_placement = of_a_pair - 2 * owens_t(ndtri(theta), sqrt(1 / 3))
        return (of_a_pair + (sum(sizes) - 2) * of_a_placement) / prod(sizes)

    share = np.array([[auc], [1 - auc]])
    low = solve(lambda theta: (share - theta) ** 2 > z * z * variance(theta), 0 * share * z, share + 0 * z)
    return np.stack([low[0], 1 - low[1]])


@dataclass(frozen=True)
class SmallClasses:
    """Wilson's interval for a mean of proportions, on the number of trials that has its variance."""

    mean: float
    n: float
    chance: float
    """The mean that the metric rescales to 0."""

    name = "wilson"
    stands_alone = False

    def ends(self, z: np.ndarray) -> Ends:
        return (wilson_ends(self.mean, self.n, z) - self.chance) / (1 - self.chance)


def class_mean_model(needs: ClassMean, statistic: BuiltIn, layout: Layout, sample: Sample) -> Model | None:
    weight, copies = statistic.records.weight, observations(statistic, layout)
    if weight is not None:  # what matters is how many rows each class has, whatever they weigh
        weight = widen(weight > 0) * (1.0 if copies is None else copies if weight.ndim == 1 else copies[:, None])
    counts, counted = chosen_classes(replace(statistic.records, weight=weight).summary(), needs.labels)
    cells = np.array([to_host(x if counted is None else x[counted]) for x in counts.cells], np.float64).reshape(4, -1)
    # A cell is among a rate's trials if it defines the rate by itself.
    trials = cells[~np.isnan(needs.rate(Counts(*np.eye(4))))].sum(axis=0)
    rates, trials = needs.rate(Counts(*cells))[trials > 0], trials[trials > 0]
    if trials.size < 2 or np.min(trials * np.minimum(rates, 1 - rates)) >= FEW_EVENTS:
        return None

    chance = 1 / trials.size if needs.adjusted else 0.0
    estimate, values = (chance + (1 - chance) * x for x in (sample.estimate, sample.values))
    # Jeffreys' half a success and half a failure in each class stand for the outcomes that it has not shown.
    smoothed = (rates * trials + 0.5) / (trials + 1)
    unseen = np.sum((smoothed * (1 - smoothed) - rates * (1 - rates)) / trials) / trials.size**2
    edge = 0.5 / trials.sum()
    mean = float(np.clip(2 * estimate - np.nanmean(values), edge, 1 - edge))
    return SmallClasses(mean, mean * (1 - mean) / float(np.nanvar(values) + unseen), chance)


def rests_on_few_rows(model: Model | None) -> bool:
    return isinstance(model, FewMisranked | SmallClasses) or (isinstance(model, Binomial) and model.n < FEW_EVENTS)
