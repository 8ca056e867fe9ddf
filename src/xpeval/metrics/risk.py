"""Models of risk: whether their log odds are calibrated, and what acting on them is worth."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Unpack

import numpy as np

from .._array import Array, ArrayLike, place, to_host
from .._intake import Label, ScoreOptions, as_number, as_numbers, listing
from .._states import Decisions, DecisionState, LogOdds, LogOddsState
from .._undefined import undefined
from ._declare import Definition, metric, table
from .ranking import ONE_CLASS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_THRESHOLDS = 10_000
_ARGUMENTS = ("y_true", "y_prob")


def _slope(odds: LogOdds) -> Array:
    why = f"{ONE_CLASS}, or their risks do not overlap"
    return undefined(odds.fitted(lambda _, slope: slope), why)


@metric("probabilities", higher_is_better=None, arguments=_ARGUMENTS)
def calibration_slope(*, pos_label: Label = None, **options: Unpack[ScoreOptions]) -> Definition:
    """The slope of the logistic regression of the events on the predicted log odds.

    It is 1 for a calibrated model, and below 1 if the risks are too extreme. A risk of exactly 0 or 1 is refused.

    >>> calibration_slope([0, 0, 0, 1, 0, 1, 1, 1], [0.1] * 4 + [0.9] * 4).round(3)
    np.float64(0.5)
    """
    return Definition(LogOddsState(pos_label, **options), _slope)


def _intercept(odds: LogOdds) -> Array:
    return undefined(odds.fitted(lambda intercept, _: intercept, fits_slope=False), ONE_CLASS)


@metric("probabilities", higher_is_better=None, arguments=_ARGUMENTS)
def calibration_intercept(*, pos_label: Label = None, **options: Unpack[ScoreOptions]) -> Definition:
    """Calibration in the large: what must be added to the log odds for the mean risk to equal the share of events.

    That is the intercept of a logistic regression whose slope is held at 1. It is 0 for a calibrated model, and below
    0 if the risks are too high. A risk of exactly 0 or 1 is refused.

    >>> calibration_intercept([0, 0, 0, 1], [0.5] * 4).round(3)
    np.float64(-1.099)
    """
    return Definition(LogOddsState(pos_label, **options), _intercept)


def _benefit(tp: Array, fp: Array, threshold: Array) -> Array:
    return tp - fp * (threshold / (1 - threshold))


def _net_benefit(threshold: float, decisions: Decisions) -> Array:
    return _benefit(decisions.tp[..., 0], decisions.fp[..., 0], threshold)


@metric("probabilities", higher_is_better=True, range=(-np.inf, 1), arguments=_ARGUMENTS)
def net_benefit(*, threshold: float, pos_label: Label = None, **options: Unpack[ScoreOptions]) -> Definition:
    """The true positives for each row, less the false ones at the odds of the threshold: (TP - FP t / (1 - t)) / n.

    Parameters
    ----------
    threshold : float
        The risk, from 0 to under 1, at and above which one would act.

    >>> net_benefit([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], threshold=0.2)
    np.float64(0.4375)
    """
    thresholds = as_thresholds([as_number("threshold", threshold)], "threshold")
    return Definition(DecisionState(pos_label, thresholds=thresholds, **options), partial(_net_benefit, thresholds[0]))


class DecisionCurve(NamedTuple):
    """The result of `decision_curve`. To treat nobody has a net benefit of 0.

    Attributes
    ----------
    thresholds : array of shape (m,)
    net_benefit : array of shape (m,)
        Of treating those whose risk is at least the threshold.
    treat_all : array of shape (m,)
        The net benefit of treating everybody.

    >>> decision_curve([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], thresholds=[0.2, 0.5]).treat_all
    array([0.375, 0.   ])
    """

    thresholds: Array
    net_benefit: Array
    treat_all: Array

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The net benefit by threshold, beside that of treating all and of treating none."""
        from ..plot._risk import draw_decision_curve

        return draw_decision_curve(self, ax)


def benefits(thresholds: tuple[float, ...], decisions: Decisions) -> DecisionCurve:
    at, positives = place(list(thresholds), decisions.tp), decisions.positives
    return DecisionCurve(at, _benefit(decisions.tp, decisions.fp, at), _benefit(positives, 1 - positives, at))


@table("probabilities", DecisionCurve, arguments=_ARGUMENTS)
def decision_curve(
    *, thresholds: ArrayLike | None = None, pos_label: Label = None, **options: Unpack[ScoreOptions]
) -> Definition:
    """The `net_benefit` at each threshold, beside that of treating everybody.

    Parameters
    ----------
    thresholds : array of shape (m,), optional
        Up to 10,000 rising risks, from 0 to under 1. The default is 0.01, 0.02, ..., 0.99.

    Returns
    -------
    curve : DecisionCurve
        `thresholds`, `net_benefit` and `treat_all`, each of shape `(m,)`.

    >>> decision_curve([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], thresholds=[0.2, 0.5]).net_benefit
    array([0.4375, 0.25  ])
    """
    at = as_thresholds(np.arange(1, 100) / 100 if thresholds is None else thresholds, "thresholds")
    return Definition(DecisionState(pos_label, thresholds=at, **options), partial(benefits, at))


def as_thresholds(thresholds: ArrayLike, name: str) -> tuple[float, ...]:
    given = to_host(as_numbers(thresholds, name)).astype(np.float64)
    if given.size > MAX_THRESHOLDS:
        raise ValueError(f"{name} has {given.size:,} entries, over the limit of {MAX_THRESHOLDS:,}. Pass fewer.")
    if given.ndim != 1 or not (0 <= given[0] <= given[-1] < 1 and np.all(np.diff(given) > 0)):
        wanted = "a risk" if name == "threshold" else "a flat list of rising risks"
        raise ValueError(f"{name} holds {listing(given.flat)}. Pass {wanted}, from 0 to under 1.")
    return tuple(given.tolist())
