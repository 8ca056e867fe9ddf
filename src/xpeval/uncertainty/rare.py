"""Intervals where the events are too few for resampling, which never draws a kind of row that the data lacks."""

from math import prod, sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from .._array import Array, namespace, tally, widen
from .._states import HitRecords, IndicatorRecords, ScoreRecords
from ..metrics._averages import Averaged, Ranked
from .binomial import binomial_ends, discounted, effective_trials, jeffreys_ends, solve
from .intervals import Ends, Sample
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

    def given(self, proportion: float, variance: float) -> float:
        if self.is_plain or proportion in (0, 1):
            return self.units
        return float(effective_trials(proportion, variance, self.records))


def count_trials(statistic: BuiltIn, layout: Layout, chosen: Array | None) -> Trials:
    like, weight, row = statistic.like, statistic.records.weight, statistic.row
    xp = namespace(like)
    each = widen(xp.ones(like.shape[0], dtype=xp.bool, device=like.device) if chosen is None else chosen)
    if weight is not None:
        each = each * (weight if weight.ndim == 1 else xp.max(weight, axis=1))
    copies = None if layout.frequency is None else xp.maximum(layout.frequency, 1.0)
    by_record = _kish(each, copies if copies is None or row is None else copies[row])
    units = number_units(layout._replace(stratum=None), like)
    if (unit := units.of_records(row)) is None:
        same = weight is None or (layout.frequency is not None and bool(xp.all(weight == layout.frequency)))
        return Trials(by_record, by_record, same)
    sums, sizes = (tally((unit,), (units.n_units,), x) for x in (each, widen(each > 0)))
    return Trials(by_record, _kish(sums / xp.maximum(sizes, 1.0), copies), False)


def _kish(weight: Array, copies: Array | None) -> float:
    """Each weight is the total of `copies` equal ones."""
    xp = namespace(weight)
    if not (largest := float(xp.max(weight))) > 0:
        return 0
    weight = weight / largest
    squares = weight * weight
    return float(xp.sum(weight) ** 2 / xp.sum(squares if copies is None else squares / copies))


def rare_ends(
    statistic: BuiltIn,
    cell: Cell,
    layout: Layout,
    sample: Sample,
    resampled: tuple[Ends, str],
    alpha: float,
    auto: bool,
) -> tuple[Ends, str]:
    """The `resampled` ends and their method, or better ones. Without `auto`, only a proportion of 0 or 1 gets those."""
    assert cell.definition is not None
    formula, records = cell.definition.formula, statistic.records
    if cell.definition.trials is not None:
        return _proportion(statistic, cell, layout, sample, alpha, auto) or resampled
    if not (auto and isinstance(formula, Ranked) and isinstance(records, ScoreRecords)):
        return resampled
    if (model := formula.ranking.near_the_ends) is None:
        return resampled

    value, positive = sample.estimate, records.arrays[0]
    nearness = min(value, 1 - value)

    def size(chosen: Array) -> float:
        trials = count_trials(statistic, layout, chosen)
        return trials.records if nearness else trials.units

    is_auc = model == "binormal"
    sizes = (size(positive), size(~positive)) if is_auc else (size(positive),)
    if min(sizes) * nearness >= FEW_MISRANKED:
        return resampled
    # The wider of two intervals misses less often than either, so the model's may miss twice as often.
    alpha *= 2 - alpha if nearness else 1
    low, high = _binormal_ends(value, sizes, alpha) if is_auc else map(float, binomial_ends(value, sizes[0], alpha))
    ends, method = resampled
    wider = min(ends[0], low), max(ends[1], high)
    return wider, method if wider == ends else f"{method} + {model}"


def _proportion(
    statistic: BuiltIn, cell: Cell, layout: Layout, sample: Sample, alpha: float, auto: bool
) -> tuple[Ends, str] | None:
    assert cell.definition is not None
    assert cell.definition.trials is not None
    records, value = statistic.records, sample.estimate
    is_binary = isinstance(records, IndicatorRecords) and records.classes is None
    if not (at_edge := value in (0, 1)):
        if not auto or not (is_binary or isinstance(records, HitRecords)):
            return None
        if (value * (1 - value)) ** 2 > 4 * FEW_EVENTS * np.nanvar(sample.values):  # plainly not rare: spare the count
            return None
    trials = count_trials(statistic, layout, cell.definition.trials(records))
    if trials.units == 0:
        return None

    # F-beta is TP / (TP + cost * errors), which rises with the proportion TP / (TP + errors).
    f_cost = _error_cost(statistic, cell) if is_binary else None
    cost = 1.0 if f_cost is None else f_cost
    proportion, values = (x * cost / (1 - x + x * cost) for x in (value, sample.values))
    n = trials.given(proportion, float(np.nanvar(values)))
    if n * min(proportion, 1 - proportion) >= FEW_EVENTS:
        return None
    if trials.units < trials.records:
        n = float(discounted(n, trials.units, alpha))
    # A rare class leaves an F-score so few true positives that the mid-p interval hardly ever misses.
    method = "clopper-pearson" if at_edge else "mid-p" if f_cost is None else "jeffreys"
    ends = (jeffreys_ends if method == "jeffreys" else binomial_ends)(proportion, n, alpha)
    low, high = (float(p / (p + cost * (1 - p))) for p in ends)
    return (low, high), method


def _error_cost(statistic: BuiltIn, cell: Cell) -> float | None:
    """None for a metric that is no F-score."""
    assert cell.definition is not None
    if not isinstance(formula := cell.definition.formula, Averaged) or (weights := formula.rate.error_weights) is None:
        return None
    counts = statistic.records.summary()
    fp, fn = float(counts.fp), float(counts.fn)
    return (weights[0] * fp + weights[1] * fn) / (fp + fn) if fp + fn else max(weights)


def _binormal_ends(auc: float, sizes: tuple[float, ...], alpha: float) -> Ends:
    """The AUCs from which `auc` is no surprise, if some rising function makes both classes normal with one spread."""
    from scipy.special import ndtri, owens_t

    def variance(theta: np.ndarray) -> np.ndarray:
        of_a_pair = theta * (1 - theta)
        of_a_placement = of_a_pair - 2 * owens_t(ndtri(theta), sqrt(1 / 3))
        return (of_a_pair + (sum(sizes) - 2) * of_a_placement) / prod(sizes)

    share, z = np.array([auc, 1 - auc]), -NormalDist().inv_cdf(alpha / 2)
    low = solve(lambda theta: (share - theta) ** 2 > z * z * variance(theta), 0 * share, share)
    return float(low[0]), float(1 - low[1])
