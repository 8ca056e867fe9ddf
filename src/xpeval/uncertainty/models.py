"""From what a metric's declaration says that it needs, to the model that its interval rests on."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from .._array import to_host
from ..metrics._sampling import ClassMean, NearTheEnds, NormOfGaps, Optimum, Proportion
from .intervals import Model, Sample, spread
from .normal import SIDES, Ends, hull
from .norms import inverted_test
from .rare import class_mean_model, count_trials, proportion_model, ranking_model
from .statistics import BuiltIn, Cell, Statistic
from .units import Layout

_OPTIMISM = 1 / (2 ** (2 / 3) - 1)
"""An optimum's bias over the bias that resamples show. It grows as the noise's variance to the power 2/3 (Kim and
Pollard), and a resample has twice the data's."""


def gaps_cell(cell: Cell) -> Cell:
    """What must be resampled beside a norm: the gaps themselves."""
    needs, definition = cell.needs, cell.definition
    assert isinstance(needs, NormOfGaps)
    assert definition is not None
    definition = definition._replace(formula=lambda bins: needs.gaps(bins)[0], interval=None)
    return cell._replace(key=("gaps", cell.key), definition=definition)


def n_gaps_in(statistic: Any) -> int:
    return statistic.records.n_bins * prod(statistic.like.shape[1:])


@dataclass(frozen=True)
class Optimism:
    """A normal interval about the estimate less all of its bias. BCa sees only a part of that."""

    centre: float
    standard_error: float
    range: tuple[float, float]
    rare: Model | None
    """What the same metric would need at a fixed threshold."""

    name = "optimism"
    stands_alone = False

    def ends(self, z: np.ndarray) -> Ends:
        ends = np.clip(self.centre + SIDES * z * self.standard_error, *self.range)
        return ends if self.rare is None else hull(ends, self.rare.ends(z))


def model_for(
    cell: Cell, statistic: Statistic, layout: Layout, sample: Sample, method: str, gaps: np.ndarray | None
) -> Model | None:
    """None where resampling is enough. `gaps` are the resampled values of a norm's `gaps_cell`."""
    needs, auto, values = cell.needs, method == "auto", sample.values[~np.isnan(sample.values)]
    if cell.definition is None or values.size < 2:
        return None
    assert isinstance(statistic, BuiltIn)
    model = None
    if isinstance(needs, NearTheEnds) and statistic.records.units() is not None:  # a mean over queries
        needs = Proportion(is_mean=True)
    if isinstance(needs, Proportion):
        model = proportion_model(needs, cell, statistic, layout, sample, auto)
    elif auto and isinstance(needs, NearTheEnds):
        model = ranking_model(needs, cell.seen_in(statistic), layout, sample.estimate)
    elif auto and isinstance(needs, ClassMean):
        model = class_mean_model(needs, cell.seen_in(statistic), layout, sample)
    elif auto and isinstance(needs, NormOfGaps):
        assert gaps is not None
        observed = np.array([to_host(x) for x in needs.gaps(statistic.records.summary())], np.float64)
        model = inverted_test(observed, gaps, needs.order, count_trials(statistic, layout, None), sample)
    if auto and (cell.is_chosen or isinstance(needs, Optimum)):
        centre = sample.estimate + _OPTIMISM * (sample.estimate - float(values.mean()))
        bounds = min(sample.range[0], values.min()), max(sample.range[1], values.max())
        return Optimism(centre, spread(values), bounds, model)
    return model
