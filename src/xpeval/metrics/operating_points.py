"""The best value of one rate among the thresholds that keep another high enough."""

from typing import Any, NamedTuple, Unpack

from .._array import ROUNDING, Array, ArrayLike, Namespace, Step, Term, namespace
from .._intake import Label, ScoreOptions, as_number
from .._readers import CurveReader
from .._states import Sweep
from .._undefined import undefined
from ._averages import RankAverage, Ranking, ranking_plan
from ._declare import Plan, metric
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

    def best_and_threshold(self, sweep: Sweep) -> tuple[Array, Array]:
        table = sweep.table()
        xp = namespace(table.tp)
        values = table.apply(self.term, self.floor)
        best = undefined(xp.max(values), self.why)
        threshold = xp.max(xp.where(values >= best - ROUNDING, table.thresholds, -xp.inf))
        return best, xp.where(best > 0, threshold, best + xp.inf)

    def plan(
        self,
        y_true: ArrayLike,
        y_score: ArrayLike,
        sample_weight: ArrayLike | None,
        pos_label: Label,
        average: RankAverage,
        return_threshold: bool,
        options: Any,
    ) -> Plan:
        if return_threshold:
            reader = CurveReader(pos_label, **options)
            return Plan(y_true, y_score, sample_weight, reader, self.best_and_threshold, value_at=0)
        return ranking_plan(Ranking(self.best, self.why), y_true, y_score, sample_weight, pos_label, average, options)


@metric("scores", higher_is_better=True, range=(0, 1))
def sensitivity_at_specificity(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    specificity: float,
    return_threshold: bool = False,
    average: RankAverage = "macro",
    pos_label: Label = None,
    sample_weight: ArrayLike | None = None,
    **options: Unpack[ScoreOptions],
) -> Plan:
    """The highest sensitivity among the thresholds whose specificity is at least `specificity`. Never interpolated.

    Shapes are as in `roc_auc_score`. With `return_threshold`, the result is `(sensitivity, threshold)` for one
    class. That is the highest threshold that reaches the value, and infinity if no positive can be found.

    >>> sensitivity_at_specificity([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], specificity=0.9, return_threshold=True)
    (np.float64(0.5), np.float64(0.8))
    """
    rule = _Constrained(_sensitivity_if_specific, as_number("specificity", specificity, 0, 1), ONE_CLASS)
    return rule.plan(y_true, y_score, sample_weight, pos_label, average, return_threshold, options)


@metric("scores", higher_is_better=True, range=(0, 1))
def precision_at_recall(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    recall: float,
    return_threshold: bool = False,
    average: RankAverage = "macro",
    pos_label: Label = None,
    sample_weight: ArrayLike | None = None,
    **options: Unpack[ScoreOptions],
) -> Plan:
    """The highest precision among the thresholds whose recall is at least `recall`. Never interpolated.

    Shapes are as in `roc_auc_score`. With `return_threshold`, the result is `(precision, threshold)` for one class,
    with the highest threshold that reaches the value.

    >>> precision_at_recall([0, 1, 0, 0, 1], [0.1, 0.2, 0.3, 0.4, 0.8], recall=0.9)
    np.float64(0.5)
    """
    rule = _Constrained(_precision_if_recalled, as_number("recall", recall, 0, 1), NO_POSITIVES)
    return rule.plan(y_true, y_score, sample_weight, pos_label, average, return_threshold, options)
