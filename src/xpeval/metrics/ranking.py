"""Single numbers that sum up a sweep of thresholds."""

from functools import partial
from typing import Literal, Unpack

from .._array import Array, Namespace, Step, namespace
from .._intake import Label, Options, ScoreOptions, as_number, check_choice, or_greater
from .._states import Measure, Sweep
from ._averages import RANK_AVERAGE, RankAverage, Ranking, define_ranking
from ._declare import Definition, metric
from ._queries import EmptyQueries, MeanOverQueries, at_k, average_precision, define_by_query, roc_auc
from ._sampling import NearTheEnds, Optimum

ONE_CLASS = "the truth has no positives or no negatives"
NO_POSITIVES = "the truth has no positives"

_QUERY = """
query : array of shape (n,), optional
    Each row's query, as any labels. The result is then the mean over the queries, `sample_weight` weighs whole queries,
    and tied scores count as the mean over their orders.
"""


def _by_query(average: RankAverage) -> bool | str:
    return average == "macro" or f"average={average!r}"


def _at_most_one(value: Array, sweep: Sweep) -> Array:
    """Rounding in a sum of weights can overshoot, though not in a sum of counts."""
    return namespace(value).minimum(value, 1.0) if sweep.is_weighted else value


def _trapezoid(_xp: Namespace, at: Step, _: float) -> Array:
    return (at.fp - at.fp_before) * ((at.tp + at.tp_before) / (2 * at.positives))


def _roc_auc(sweep: Sweep) -> Array:
    return _at_most_one(sweep.sum(_trapezoid) / sweep.negatives, sweep)


_AUC_BY_QUERY = MeanOverQueries(Measure(roc_auc), "no query has both a positive and a negative")
_ROC_AUC = Ranking(_roc_auc, ONE_CLASS, interval=NearTheEnds("binormal"), by_query=_AUC_BY_QUERY)


def _cut_trapezoid(xp: Namespace, at: Step, max_fpr: float) -> Array:
    run, limit = at.fp - at.fp_before, max_fpr * at.negatives
    width = xp.minimum(at.fp, limit) - xp.minimum(at.fp_before, limit)
    rise = (at.tp - at.tp_before) * (width / xp.where(run > 0, run, 1.0))
    return width * ((at.tp_before + rise / 2) / at.positives)


def _partial_auc(max_fpr: float, sweep: Sweep) -> Array:
    area, chance = sweep.sum(_cut_trapezoid, max_fpr) / sweep.negatives, max_fpr**2 / 2
    return namespace(area).minimum((1 + (area - chance) / (max_fpr - chance)) / 2, 1.0)


@metric("scores", higher_is_better=True, range=(0, 1), per_row=("query",), shared=RANK_AVERAGE + _QUERY)
def roc_auc_score(
    *,
    average: RankAverage = "macro",
    max_fpr: float | None = None,
    multi_class: Literal["ovr", "ovo", "raise"] = "ovr",
    pos_label: Label = None,
    **options: Unpack[ScoreOptions],
) -> Definition:
    """The area under the ROC curve: the chance that a positive outscores a negative, with ties counting half.

    `y_true` is `(n, ...)` labels or `(n, labels)` indicators. `y_score` has that shape, or one more axis for the
    classes. With `query`, those that have only one class are left out.

    Parameters
    ----------
    max_fpr : float, optional
        Cuts the curve off there, and rescales the area so that chance still scores 0.5 (McClish).
    multi_class : {"ovr", "ovo", "raise"}
        Whether to rank each class against the rest, or against each other class. "raise" refuses more than two.

    >>> roc_auc_score([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    np.float64(0.75)
    """
    ranking = _ROC_AUC
    if max_fpr is not None and as_number("max_fpr", max_fpr, 0, 1) < 1:
        if max_fpr == 0:
            raise ValueError("max_fpr=0 leaves no area. Pass a number above 0, and at most 1.")
        ranking = Ranking(partial(_partial_auc, float(max_fpr)), ONE_CLASS)
    check_choice("multi_class", multi_class, ("ovr", "ovo", "raise"))
    reading = {**options, "multi_class": multi_class, "sum_to_one": True, "either_class": ranking is _ROC_AUC}
    reading["by_query"] = _by_query(average) if ranking is _ROC_AUC else "max_fpr"
    if multi_class == "ovo" and average not in ("macro", "weighted"):
        raise ValueError(f"average={average!r} does not apply to multi_class='ovo'. Pass 'macro' or 'weighted'.")
    return define_ranking(ranking, or_greater(pos_label), average, reading)


def _precision_gained(xp: Namespace, at: Step, _: float) -> Array:
    return (at.tp - at.tp_before) * (at.tp / xp.where(at.tp > 0, at.tp + at.fp, 1.0))


def _average_precision(sweep: Sweep) -> Array:
    return _at_most_one(sweep.sum(_precision_gained) / sweep.positives, sweep)


def _least_precision_gained(xp: Namespace, at: Step, _: float) -> Array:
    return (at.tp - at.tp_before) * xp.where(at.fp > 0, at.tp_before / (at.tp_before + at.fp), 1.0)


def _least_average_precision(sweep: Sweep) -> Array:
    """Ties flatter the average precision, so no order of whole runs of them is its worst."""
    return sweep.sum(_least_precision_gained) / sweep.positives


_AVERAGE_PRECISION = Ranking(_average_precision, NO_POSITIVES, _least_average_precision, NearTheEnds("binomial"))


@metric("scores", higher_is_better=True, range=(0, 1), per_row=("query",), shared=RANK_AVERAGE + _QUERY)
def average_precision_score(
    *,
    average: RankAverage = "macro",
    pos_label: Label = 1,
    k: int | None = None,
    empty_queries: EmptyQueries | None = None,
    **options: Unpack[ScoreOptions],
) -> Definition:
    """The mean, over the positives, of the precision at their score. Shapes are as in `roc_auc_score`.

    With `k` or `empty_queries` it is taken by query: of `(queries, items)` matrices of 0 and 1, or of flat rows.

    Parameters
    ----------
    k : int, optional
        Positives past the first `k` ranks of their query have a precision of 0.
    empty_queries : {"zero", "skip"}, optional
        Whether a query with no positive scores 0, as it does by default, or is left out of the mean.

    >>> average_precision_score([0, 1, 0, 1], [0.1, 0.4, 0.5, 0.8]).round(3)
    np.float64(0.833)
    """
    measure = at_k(average_precision, k, empty_queries or "zero")
    if k is None and empty_queries is None:
        ranking = _AVERAGE_PRECISION._replace(by_query=MeanOverQueries(measure))
        return define_ranking(ranking, pos_label, average, {**options, "by_query": _by_query(average)})
    # Logits rank as their probabilities do.
    unused = [name for name, x in options.items() if x is not None and name not in ("ignore_index", "from_logits")]
    if unused := unused + ["pos_label"] * Options(pos_label).names_positive + ["average"] * (average != "macro"):
        raise ValueError(
            f"{unused[0]} does not apply with k or empty_queries. Leave it out, and pass a truth of 0 and 1, with one "
            "score for each item."
        )
    return define_by_query(measure, options.get("ignore_index"), gains=None)


def _found_by_break_even(xp: Namespace, at: Step, _: float) -> Array:
    before, after = at.tp_before + at.fp_before, at.tp + at.fp
    taken = xp.minimum(after, at.positives) - xp.minimum(before, at.positives)
    return (at.tp - at.tp_before) * (taken / xp.where(after > before, after - before, 1.0))


def _break_even(sweep: Sweep) -> Array:
    return _at_most_one(sweep.sum(_found_by_break_even) / sweep.positives, sweep)


@metric("scores", higher_is_better=True, range=(0, 1), shared=RANK_AVERAGE)
def break_even_point(
    *, average: RankAverage = "macro", pos_label: Label = None, **options: Unpack[ScoreOptions]
) -> Definition:
    """The precision where it equals recall, interpolated within tied scores. Shapes are as in `roc_auc_score`.

    >>> break_even_point([0, 1, 0, 1], [0.1, 0.5, 0.5, 0.8])
    np.float64(0.75)
    """
    return define_ranking(Ranking(_break_even, NO_POSITIVES), pos_label, average, options)


def _gap(xp: Namespace, at: Step, _: float) -> Array:
    return xp.abs(at.tp / at.positives - at.fp / at.negatives)


def _ks(sweep: Sweep) -> Array:
    return sweep.max(_gap)


@metric("scores", higher_is_better=True, range=(0, 1), shared=RANK_AVERAGE)
def ks_statistic(
    *, average: RankAverage = "macro", pos_label: Label = None, **options: Unpack[ScoreOptions]
) -> Definition:
    """The Kolmogorov-Smirnov distance between the positives' and the negatives' scores: the largest |TPR - FPR|.

    Shapes are as in `roc_auc_score`.

    >>> ks_statistic([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    np.float64(0.5)
    """
    ranking = Ranking(_ks, ONE_CLASS, interval=Optimum())
    return define_ranking(ranking, pos_label, average, {**options, "either_class": True})
