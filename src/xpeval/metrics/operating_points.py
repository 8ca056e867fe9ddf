"""The best value of one rate among the thresholds that keep another high enough."""

from math import inf
from typing import Any, NamedTuple, Unpack

from .._array import ROUNDING, Array, Namespace, Step, Term, as_index, namespace
from .._intake import Label, ScoreOptions, as_flag, as_number, check_choice
from .._states import CurveState, Sweep
from .._undefined import fill, undefined
from ._averages import RANK_AVERAGE, RANK_AVERAGES, RankAverage, Ranking, define_ranking
from ._declare import Definition, metric
from ._sampling import Choice
from .ranking import NO_POSITIVES, ONE_CLASS


def _sensitivity_if_specific(xp: Namespace, at: Step, floor: float) -> Array:
    specificity = (at.negatives - at.fp) / at.negatives
    return at.tp / at.positives * xp.where(specificity >= floor - ROUNDING, 1.0, 0 * specificity)


def _precision_if_recalled(xp: Namespace, at: Step, floor: float) -> Array:
    recall = at.tp / at.positives
    return at.tp / xp.where(at.tp > 0, at.tp + at.fp, 1.0) * xp.where(recall >= floor - ROUNDING, 1.0, 0 * recall)


class _Constrained(NamedTuple):
    term: Term
    """The rate where the constraint holds, 0 where it fails, and NaN if either is undefined."""
    floor: float
    why: str

    def best(self, sweep: Sweep) -> Array:
        return sweep.max(self.term, self.floor)

    def merit(self, counts: Any) -> Array:
        tp, fp = counts.tp, counts.fp
        at = Step(counts.thresholds, tp, fp, tp, fp, tp + counts.fn, fp + counts.tn)
        return fill(self.term(namespace(tp), at, self.floor), -inf)

    def best_and_threshold(self, sweep: Sweep) -> tuple[Array, Array]:
        table = sweep.table()
        xp = namespace(table.tp)
        values = table.apply(self.term, self.floor)
        best = undefined(xp.max(values), self.why)
        if not best > 0:
            return best, best + xp.inf
        at = int(xp.argmax(as_index(values >= best - ROUNDING)))
        sweep.refuse_blurred(table.thresholds, at)
        return best, 1 * table.thresholds[at]

    def define(self, pos_label: Label, average: RankAverage, return_threshold: bool, options: Any) -> Definition:
        if as_flag("return_threshold", return_threshold):
            check_choice("average", average, RANK_AVERAGES)
            state = CurveState(pos_label, **options)
            return Definition(state, self.best_and_threshold, Choice(self.merit, 1.0), value_at=0)
        return define_ranking(Ranking(self.best, self.why), pos_label, average, options)


@metric("scores", higher_is_better=True, range=(0, 1), shared=RANK_AVERAGE)
def sensitivity_at_specificity(
    *,
    specificity: float,
    return_threshold: bool = False,
    average: RankAverage = "macro",
    pos_label: Label = None,
    **options: Unpack[ScoreOptions],
) -> Definition:
    """The highest sensitivity among the thresholds whose specificity is at least `specificity`. Never interpolated.

    Shapes are as in `roc_auc_score`.

    Parameters
    ----------
    specificity : float
        The least that is allowed, from 0 to 1.
    return_threshold : bool
        For one class: whether to return `(sensitivity, threshold)`. That is the highest threshold that reaches the
        value, and infinity if no positive can be found.

    >>> sensitivity_at_specificity([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], specificity=0.9, return_threshold=True)
    (np.float64(0.5), np.float64(0.8))
    """
    rule = _Constrained(_sensitivity_if_specific, as_number("specificity", specificity, 0, 1), ONE_CLASS)
    return rule.define(pos_label, average, return_threshold, options)


@metric("scores", higher_is_better=True, range=(0, 1), shared=RANK_AVERAGE)
def precision_at_recall(
    *,
    recall: float,
    return_threshold: bool = False,
    average: RankAverage = "macro",
    pos_label: Label = None,
    **options: Unpack[ScoreOptions],
) -> Definition:
    """The highest precision among the thresholds whose recall is at least `recall`. Never interpolated.

    Shapes are as in `roc_auc_score`.

    Parameters
    ----------
    recall : float
        The least that is allowed, from 0 to 1.
    return_threshold : bool
        For one class: whether to return `(precision, threshold)`, with the highest threshold that reaches the value.

    >>> precision_at_recall([0, 1, 0, 0, 1], [0.1, 0.2, 0.3, 0.4, 0.8], recall=0.9)
    np.float64(0.5)
    """
    rule = _Constrained(_precision_if_recalled, as_number("recall", recall, 0, 1), NO_POSITIVES)
    return rule.define(pos_label, average, return_threshold, options)
