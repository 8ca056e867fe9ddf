"""Tests on counts of wrong predictions, from one test set."""

from bisect import bisect_left
from dataclasses import dataclass
from math import lgamma, log, sqrt
from typing import Literal, Unpack

from .._array import Array, ArrayLike, tally, to_host
from .._intake import Label, LabelOptions, as_number, check_choice
from .._states import HitState
from ._inference import Alternative, Question
from ._predictions import check_options, read_models
from .result import SignificanceResult


@dataclass(frozen=True, repr=False, eq=False)
class McNemarResult(SignificanceResult):
    """The result of `mcnemar_test`.

    >>> mcnemar_test([1, 1, 1, 1], [1, 1, 1, 0], [1, 0, 0, 0]).table
    array([[1, 2],
           [0, 1]])
    """

    table: Array
    """`(2, 2)` counts. The rows are A right and A wrong, and the columns are B right and B wrong."""

    def _notes(self) -> list[str]:
        return [f"Only A is right on {int(self.table[0, 1])} predictions, and only B on {int(self.table[1, 0])}."]


def binomial_test(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    error_rate: float,
    alternative: Alternative = "two-sided",
    confidence_level: float = 0.95,
    pos_label: Label = None,
    **options: Unpack[LabelOptions],
) -> SignificanceResult:
    """The exact test of whether a model's true error rate is `error_rate`. Shapes are as in `accuracy_score`.

    `alternative="less"` asks whether it errs less often than that. The statistic is the number of errors, and the
    estimate is their share, with Clopper and Pearson's interval.

    >>> binomial_test([1] * 20, [1] * 19 + [0], error_rate=0.3, alternative="less").pvalue.round(4)
    np.float64(0.0076)
    """
    from scipy.special import betainccinv, betaincinv

    check_options("binomial_test", options, LabelOptions)
    question, rate = Question.of(confidence_level, alternative), as_number("error_rate", error_rate, 0, 1)
    rows, _, (right,) = read_models("binomial_test", HitState(pos_label, **options), y_true, y_pred=y_pred)
    with rows.device.scope():
        wrong, n = int(tally((right,), (2,))[0]), right.shape[0]

    if alternative == "two-sided":
        pvalue = _no_likelier(wrong, n, rate)
    else:
        pvalue = _at_most(wrong, n, rate) if alternative == "less" else _at_least(wrong, n, rate)
    low = 0.0 if wrong == 0 or alternative == "less" else betaincinv(wrong, n - wrong + 1, question.tail)
    high = 1.0 if wrong == n or alternative == "greater" else betainccinv(wrong + 1, n - wrong, question.tail)
    share = wrong / n
    share, low, high, wrong, pvalue, error = map(
        rows.device.export, (share, low, high, wrong, pvalue, sqrt(share * (1 - share) / n))
    )
    test = f"Binomial test against {rate:g}"
    return SignificanceResult(test, "error rate", share, low, high, wrong, pvalue, error, *question, null_value=rate)


def mcnemar_test(
    y_true: ArrayLike,
    pred_a: ArrayLike,
    pred_b: ArrayLike,
    *,
    method: Literal["exact", "mid-p", "chi2"] = "exact",
    correction: bool = True,
    confidence_level: float = 0.95,
    pos_label: Label = None,
    **options: Unpack[LabelOptions],
) -> McNemarResult:
    """Do two fitted classifiers differ in accuracy on the same rows? Shapes are as in `accuracy_score`.

    Only the rows that exactly one gets right count. The statistic is the smaller of those two counts, or with
    `method="chi2"` the chi-square, to which the continuity `correction` applies. `"mid-p"` is the exact test less
    half of the observed outcome's probability. The estimate is A's accuracy minus B's, with a Bonett-Price interval.

    >>> result = mcnemar_test([1] * 20, [1] * 18 + [0] * 2, [0] * 9 + [1] * 10 + [0])
    >>> result.estimate, result.pvalue.round(3)
    (np.float64(0.4), np.float64(0.021))
    """
    from scipy.special import chdtrc

    check_options("mcnemar_test", options, LabelOptions)
    check_choice("method", method, ("exact", "mid-p", "chi2"))
    question, reader = Question.of(confidence_level, "two-sided"), HitState(pos_label, **options)
    rows, _, right = read_models("mcnemar_test", reader, y_true, pred_a=pred_a, pred_b=pred_b)
    with rows.device.scope():
        table = to_host(tally(tuple(right), (2, 2)))[::-1, ::-1].copy()
    n, only_a, only_b = right[0].shape[0], int(table[0, 1]), int(table[1, 0])
    split, fewer = only_a + only_b, min(only_a, only_b)

    if method == "chi2":
        statistic = max(abs(only_a - only_b) - bool(correction), 0) ** 2 / max(split, 1)
        pvalue = float(chdtrc(1, statistic))
    else:
        statistic = float(fewer)
        tails = _at_most(fewer, split, 0.5) + _at_most(fewer - (method == "mid-p"), split, 0.5)
        pvalue = 1.0 if only_a == only_b else min(tails, 1.0)

    # One more row on each side keeps the interval honest when the models hardly ever disagree.
    estimate, centre = (only_a - only_b) / n, (only_a - only_b) / (n + 2)
    error = sqrt(((split + 2) / (n + 2) - centre**2) / (n + 2))
    low, high = question.ends(centre, error, limit=1.0)
    estimate, low, high, statistic, pvalue, error, table = map(
        rows.device.export, (estimate, min(low, estimate), max(high, estimate), statistic, pvalue, error, table)
    )
    test = f"McNemar's test ({method})"
    return McNemarResult(test, "accuracy A - B", estimate, low, high, statistic, pvalue, error, *question, table)


def _at_least(k: int, n: int, rate: float) -> float:
    from scipy.special import betainc

    return 1.0 if k <= 0 else 0.0 if k > n else float(betainc(k, n - k + 1, rate))


def _at_most(k: int, n: int, rate: float) -> float:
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
