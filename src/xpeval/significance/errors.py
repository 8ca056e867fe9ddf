"""Tests on counts of wrong predictions, from one test set."""

from bisect import bisect_left
from dataclasses import dataclass
from math import inf, lgamma, log, sqrt
from typing import Literal, Unpack

import numpy as np

from .._array import ROUNDING, Array, ArrayLike, tally, text_matches, to_host, widen
from .._docstrings import documented
from .._intake import Label, LabelOptions, as_number, check_choice, refuse_misaligned
from .._states import HitState
from ..uncertainty.units import BlockSize
from ._dependence import DEPENDENCE, dependence_of
from ._inference import Alternative, Question
from ._predictions import check_options, read_models
from .result import SignificanceResult


@dataclass(frozen=True, repr=False, eq=False)
class McNemarResult(SignificanceResult):
    """The result of `mcnemar_test`.

    Attributes
    ----------
    table : array of shape (2, 2)
        Counts. The rows are A right and A wrong, and the columns are B right and B wrong.

    The other attributes are those of `SignificanceResult`.

    >>> mcnemar_test([1, 1, 1, 1], [1, 1, 1, 0], [1, 0, 0, 0]).table
    array([[1, 2],
           [0, 1]])
    """

    table: Array

    def _notes(self) -> list[str]:
        only_a, only_b = int(self.table[0, 1]), int(self.table[1, 0])
        return [f"Only A is right on {only_a} predictions, and only B on {only_b}.", *super()._notes()]


@documented(DEPENDENCE)
def binomial_test(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    error_rate: float,
    groups: ArrayLike | None = None,
    block_size: BlockSize = None,
    alternative: Alternative = "two-sided",
    confidence_level: float = 0.95,
    pos_label: Label = None,
    **options: Unpack[LabelOptions],
) -> SignificanceResult:
    """The exact test of whether a model's true error rate is `error_rate`. Shapes are as in `accuracy_score`.

    The statistic is the number of errors, and the estimate is their share, with Clopper and Pearson's interval. Rows
    that depend on each other count as the fewer independent ones that have their variance, after Korn and Graubard.

    Parameters
    ----------
    error_rate : float
        The rate under the null hypothesis. `alternative="less"` asks whether the model errs less often.

    Returns
    -------
    SignificanceResult

    >>> binomial_test([1] * 20, [1] * 19 + [0], error_rate=0.3, alternative="less").pvalue.round(4)
    np.float64(0.0076)
    """
    from scipy.special import betainccinv, betaincinv

    check_options("binomial_test", options, LabelOptions)
    question, rate = Question.of(confidence_level, alternative), as_number("error_rate", error_rate, 0, 1)
    rows, records, (right,) = read_models("binomial_test", HitState(pos_label, **options), y_true, y_pred=y_pred)
    with rows.device.scope():
        n_wrong, n_records = int(tally((right,), (2,))[0]), right.shape[0]
        share, n, test = n_wrong / n_records, float(n_records), f"Binomial test against {rate:g}"
        if (dependence := dependence_of(rows, records, y_true, groups, block_size)) is not None:
            error, degrees = dependence.standard_error("binomial_test", (1 - share - widen(right)) / n)
            n = min(n, share * (1 - share) / error**2) if error > ROUNDING else dependence.n_independent()
            n *= (question.quantile() / question.quantile(degrees)) ** 2 if 0 < share < 1 else 1
            test += f", {dependence.name}"
    wrong = n_wrong if dependence is None else share * n

    less, greater = _at_most(wrong, n, rate), _at_least(wrong, n, rate)
    if alternative != "two-sided":
        pvalue = less if alternative == "less" else greater
    else:
        pvalue = _no_likelier(n_wrong, n_records, rate) if dependence is None else min(1.0, 2 * min(less, greater))
    low = 0.0 if share == 0 or alternative == "less" else betaincinv(wrong, n - wrong + 1, question.tail)
    high = 1.0 if share == 1 or alternative == "greater" else betainccinv(wrong + 1, n - wrong, question.tail)
    numbers = share, low, high, n_wrong, pvalue, sqrt(share * (1 - share) / n)
    return question.answer(SignificanceResult, rows.device, test, "error rate", *numbers, null_value=rate)


@documented(DEPENDENCE)
def mcnemar_test(
    y_true: ArrayLike,
    pred_a: ArrayLike,
    pred_b: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    block_size: BlockSize = None,
    method: Literal["auto", "exact", "mid-p", "chi2"] = "auto",
    correction: bool = True,
    confidence_level: float = 0.95,
    pos_label: Label = None,
    **options: Unpack[LabelOptions],
) -> McNemarResult:
    """Do two fitted classifiers differ in accuracy on the same rows? Shapes are as in `accuracy_score`.

    Only the rows that exactly one gets right count. The estimate is A's accuracy minus B's, with a Bonett-Price
    interval. For rows that depend on each other, both rest on a robust variance and Student's t.

    Parameters
    ----------
    pred_a : array
        One model's predictions.
    pred_b : array
        The other's.
    method : {"auto", "exact", "mid-p", "chi2"}
        "auto" is the exact test for independent rows, which the other three need. Its statistic is the smaller of the
        two counts. "mid-p" takes off half of the observed outcome's probability.
    correction : bool
        Whether "chi2" is corrected for continuity.

    Returns
    -------
    McNemarResult

    >>> result = mcnemar_test([1] * 20, [1] * 18 + [0] * 2, [0] * 9 + [1] * 10 + [0])
    >>> result.estimate, result.pvalue.round(3)
    (np.float64(0.4), np.float64(0.021))
    """
    check_options("mcnemar_test", options, LabelOptions)
    check_choice("method", method, ("auto", "exact", "mid-p", "chi2"))
    check_choice("correction", correction, (True, False))
    if not correction and method != "chi2":
        raise ValueError(f"correction=False has no effect with method={method!r}. Pass method='chi2', or leave it out.")
    question, state = Question.of(confidence_level, "two-sided"), HitState(pos_label, **options)
    truth = y_true
    if not options and (matches := text_matches(y_true, [pred_a, pred_b])):  # no need to know which classes there are
        refuse_misaligned({"y_true": y_true, "pred_a": pred_a, "pred_b": pred_b})
        state, truth, (pred_a, pred_b) = HitState(), np.ones(len(matches[0]), bool), matches
    rows, records, right = read_models("mcnemar_test", state, truth, pred_a=pred_a, pred_b=pred_b)
    with rows.device.scope():
        table = to_host(tally(tuple(right), (2, 2)))[::-1, ::-1].copy()
        n, only_a, only_b = right[0].shape[0], int(table[0, 1]), int(table[1, 0])
        # One more row on each side keeps the interval honest when the models hardly ever disagree.
        estimate, centre = (only_a - only_b) / n, (only_a - only_b) / (n + 2)
        error, degrees = sqrt(((only_a + only_b + 2) / (n + 2) - centre**2) / (n + 2)), inf
        if (dependence := dependence_of(rows, records, y_true, groups, block_size)) is None:
            name: str = "exact" if method == "auto" else method
            statistic, pvalue = _independent_verdict(only_a, only_b, name, correction)
        elif method != "auto":
            raise ValueError(
                f"method={method!r} needs independent predictions, but these are {dependence.name}. Leave method out. "
                "If they are independent, pass one flat row for each, with block_size=1 and no groups."
            )
        else:
            influence = (widen(right[0]) - widen(right[1]) - estimate) / n
            robust, degrees = dependence.standard_error("mcnemar_test", influence)
            name, centre, error = dependence.name, estimate, max(error, robust)
            statistic, pvalue = question.verdict("mcnemar_test", estimate, error, degrees)
    low, high = question.ends(centre, error, degrees, limit=1.0)
    numbers = estimate, min(low, estimate), max(high, estimate), statistic, pvalue, error, table
    test, effect = f"McNemar's test ({name})", "accuracy A - B"
    return question.answer(McNemarResult, rows.device, test, effect, *numbers, degrees_of_freedom=degrees)


def _independent_verdict(only_a: int, only_b: int, method: str, correction: bool) -> tuple[float, float]:
    from scipy.special import chdtrc

    split, fewer = only_a + only_b, min(only_a, only_b)
    if method == "chi2":
        statistic = max(abs(only_a - only_b) - correction, 0) ** 2 / max(split, 1)
        return statistic, float(chdtrc(1, statistic))
    return float(fewer), sign_test(only_a, only_b, mid_p=method == "mid-p")


def sign_test(wins: int, losses: int, mid_p: bool = False) -> float:
    """The two-sided p-value of a fair coin."""
    n, fewer = wins + losses, min(wins, losses)
    return 1.0 if wins == losses else min(_at_most(fewer, n, 0.5) + _at_most(fewer - mid_p, n, 0.5), 1.0)


def _at_least(k: float, n: float, rate: float) -> float:
    from scipy.special import betainc

    return 1.0 if k <= 0 else 0.0 if k > n else float(betainc(k, n - k + 1, rate))


def _at_most(k: float, n: float, rate: float) -> float:
    from scipy.special import betaincc

    return 0.0 if k < 0 else 1.0 if k >= n else float(betaincc(k + 1, n - k, rate))


def _no_likelier(k: int, n: int, rate: float) -> float:
    """The probability of all counts that are no likelier than `k`."""
    mean = n * rate
    if k == mean or rate in (0, 1):
        return float(k == mean)
    ways, log_odds = lgamma(k + 1) + lgamma(n - k + 1), log(rate / (1 - rate))

    def likelier(j: int) -> bool:
        return ways - (lgamma(j + 1) + lgamma(n - j + 1)) + (j - k) * log_odds > 1e-7

    # Between k and its match on the far side of the mode, every count is likelier.
    if k < mean:
        low, high = k, bisect_left(range(n + 1), True, k + 1, key=lambda j: not likelier(j))
    else:
        low, high = k - 1 - bisect_left(range(k - 1, -1, -1), True, key=lambda j: not likelier(j)), k
    return min(_at_most(low, n, rate) + _at_least(high, n, rate), 1.0)
