"""What a metric's interval needs beyond plain resampling. A `Definition` names one of these as its `interval`."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from .._array import Array
from .._intake import Label
from .._states import Bins, Counts


class Proportion(NamedTuple):
    """Successes among trials. No resample holds a kind of row that the data lacks, so rare ones need a binomial."""

    trials: Callable[[Any], Array] | None = None
    """Which of the records are in the denominator. None for all."""
    error_weights: tuple[float, float] | None = None
    """For an F-score: what a false positive and a false negative add to the denominator."""
    is_mean: bool = False
    """Whether it is a mean of values from 0 to 1, which vary no more than successes and failures do."""


class NearTheEnds(NamedTuple):
    """A ranking metric, with the model that gives its interval when too few rows are misranked for resampling."""

    model: Literal["binormal", "binomial"]


class ClassMean(NamedTuple):
    """The mean of a proportion in each class. A class of a few rows shows less of its variance than it has."""

    rate: Callable[[Counts], Array]
    labels: tuple[Label, ...] | None = None
    adjusted: bool = False
    """Whether the mean is rescaled so that chance scores 0."""


class EachClass(NamedTuple):
    """A value for each class. Every resample must give the same classes, whichever of them it has drawn."""

    classes: Callable[[Any], list[Label]]
    """Of the result for this summary."""
    values: Callable[[list[Label], Any], Array]
    """Of these classes, along the last axis, with NaN where undefined."""
    interval: "Proportion | NearTheEnds | Optimum | None"
    """What one class against the rest needs."""


class NormOfGaps(NamedTuple):
    """A norm of the gaps in some bins. Noise in a gap of 0 can only raise it, so it is biased upwards."""

    gaps: Callable[[Bins], tuple[Array, Array, Array]]
    """As shares of all the weight: each bin's positives less those predicted, its positives, and all of its rows."""
    order: float


class Optimum(NamedTuple):
    """The best value over all thresholds, which is optimistic by more than resamples show."""


class Choice(NamedTuple):
    """The threshold at which `merit` is highest, and its value there. Each resample must choose again."""

    merit: Callable[[Any], Array]
    """Of a `ThresholdSweep`: minus infinity where a threshold is ruled out."""
    sign: float
    """The value is the merit times this."""


class NoInterval(NamedTuple):
    why: str


IntervalNeeds = Proportion | NearTheEnds | ClassMean | EachClass | NormOfGaps | Optimum | Choice | NoInterval
