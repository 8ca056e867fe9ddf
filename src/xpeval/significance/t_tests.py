"""t tests on the scores of repeated runs or folds."""

from dataclasses import dataclass
from math import inf, isfinite, sqrt
from typing import Any

import numpy as np

from .._array import Array, ArrayLike, Device, Request, Term, reduce_terms
from .._display import number, p_clause
from .._docstrings import documented
from .._intake import as_number, refuse_misaligned
from .._states import difference, first_argument
from ._dependence import DEPENDENCE
from ._inference import Alternative, Question
from ._scores import finite_scores
from .result import SignificanceResult

# Scores such as 0.3 - 0.2 and 0.2 - 0.1 differ by rounding alone, which must not pass for an effect or a spread.
_ROUNDING = 8 * float(np.finfo(np.float64).eps)

_PAIRED = """
scores_a : array
    One learner's score on each split.
scores_b : array
    The other's, on the same splits.
"""


@dataclass(frozen=True, repr=False, eq=False)
class FiveByTwoResult(SignificanceResult):
    """The result of `t_test_5x2cv`, which adds Alpaydin's combined F test, two-sided by nature.

    Attributes
    ----------
    f_statistic, f_pvalue : 0-d array

    The other attributes are those of `SignificanceResult`.

    >>> a = [[0.90, 0.88], [0.91, 0.87], [0.89, 0.90], [0.92, 0.88], [0.90, 0.89]]
    >>> t_test_5x2cv(a, [[0.85, 0.85]] * 5).f_statistic.round(2)
    np.float64(5.63)
    """

    f_statistic: Array
    f_pvalue: Array

    def to_pandas(self) -> Any:
        """A data frame of one row."""
        return super().to_pandas().assign(f_statistic=float(self.f_statistic), f_pvalue=float(self.f_pvalue))

    def _notes(self) -> list[str]:
        return [f"Combined F test: F = {number(self.f_statistic)}, {p_clause(self.f_pvalue)}", *super()._notes()]


@documented(DEPENDENCE, _PAIRED)
def t_test(
    scores: ArrayLike, *, expected: float, alternative: Alternative = "two-sided", confidence_level: float = 0.95
) -> SignificanceResult:
    """Is the mean of independent runs' scores the `expected` value? The estimate is that mean.

    Parameters
    ----------
    scores : array of shape (runs,)
        One for each run.
    expected : float
        The mean under the null hypothesis.

    Returns
    -------
    SignificanceResult

    >>> t_test([0.81, 0.84, 0.83, 0.86], expected=0.8).pvalue.round(3)
    np.float64(0.044)
    """
    question, expected = Question.of(confidence_level, alternative), as_number("expected", expected)
    if not isfinite(expected):
        raise ValueError(f"expected={expected} is not finite. Pass the score to test against.")
    values, largest, device = finite_scores(scores, "scores")
    if values.shape not in ((values.size,), (values.size, 1)):
        raise ValueError(f"scores has shape {values.shape}. Pass a vector, with one score for each run.")
    moments, noise = _moments(values, values, first_argument), _ROUNDING * largest
    return _student(f"t test against {expected:g}", "mean", moments, expected, noise, 0.0, question, device)


@documented(DEPENDENCE, _PAIRED)
def paired_t_test(
    scores_a: ArrayLike,
    scores_b: ArrayLike,
    *,
    test_fraction: float,
    alternative: Alternative = "two-sided",
    confidence_level: float = 0.95,
) -> SignificanceResult:
    """Do two learners differ, given their scores on the same splits, `(splits,)` or `(repeats, folds)`?

    Parameters
    ----------
    test_fraction : float
        The share of the rows in each test set: 1/k for k folds. Training sets overlap, so Nadeau and Bengio's
        correction widens the variance by that much. 0 gives the plain test, which is for independent data sets.

    Returns
    -------
    SignificanceResult

    >>> a, b = [0.90, 0.88, 0.93, 0.91, 0.89], [0.88, 0.87, 0.89, 0.90, 0.86]
    >>> [paired_t_test(a, b, test_fraction=share).pvalue.round(3).item() for share in (0, 1 / 5)]
    [0.02, 0.066]
    """
    question, share = Question.of(confidence_level, alternative), as_number("test_fraction", test_fraction, 0, 1)
    if share == 1:
        raise ValueError("test_fraction=1 leaves no rows to train on. Pass the test sets' share: 0.1 for 10 folds.")
    a, b, noise, device = _paired(scores_a, scores_b)
    test = "Corrected paired t test" if share else "Paired t test"
    return _student(test, "mean A - B", _moments(a, b, difference), 0.0, noise, share / (1 - share), question, device)


@documented(DEPENDENCE, _PAIRED)
def t_test_5x2cv(
    scores_a: ArrayLike,
    scores_b: ArrayLike,
    *,
    alternative: Alternative = "two-sided",
    confidence_level: float = 0.95,
) -> FiveByTwoResult:
    """Dietterich's t and Alpaydin's F, on scores of shape `(5, 2)` from five repeats of 2-fold cross-validation.

    The t statistic's numerator is the first fold's difference alone. The estimate is the mean of all ten, and its
    interval takes the standard error of a single one, which is conservative.

    Returns
    -------
    FiveByTwoResult

    >>> a = [[0.90, 0.88], [0.91, 0.87], [0.89, 0.90], [0.92, 0.88], [0.90, 0.89]]
    >>> t_test_5x2cv(a, [[0.85, 0.85]] * 5).pvalue.round(3)
    np.float64(0.05)
    """
    from scipy.special import fdtrc

    question, test = Question.of(confidence_level, alternative), "5x2cv paired t test"
    a, b, noise, device = _paired(scores_a, scores_b)
    differences = a - b
    if differences.shape != (5, 2):
        raise ValueError(
            f"scores_a and scores_b have shape {differences.shape}. Pass (5, 2): a row for each repeat, "
            "and a column for each fold."
        )
    error = _beyond(noise, sqrt(np.mean((differences[:, 0] - differences[:, 1]) ** 2) / 2))
    mean, size = _beyond(noise, float(differences.mean())), _beyond(noise, sqrt(np.mean(differences**2)))
    first = _beyond(noise, float(differences[0, 0]))
    statistic, pvalue = question.verdict(test, first if error else first or mean or size, error, 5)
    if error:
        f_statistic = (size / error) ** 2
        f_pvalue = float(fdtrc(10, 5, f_statistic))
    else:
        f_statistic, f_pvalue = inf if size else 0.0, pvalue
    numbers = mean, *question.ends(mean, error, 5), statistic, pvalue, error, f_statistic, f_pvalue
    return question.answer(FiveByTwoResult, device, test, "mean A - B", *numbers, degrees_of_freedom=5)


def _beyond(noise: float, value: float) -> float:
    return value if abs(value) > noise else 0.0


def _paired(scores_a: ArrayLike, scores_b: ArrayLike) -> tuple[np.ndarray, np.ndarray, float, Device]:
    """A and B, and the size of the rounding error in their difference."""
    refuse_misaligned({"scores_a": scores_a, "scores_b": scores_b})
    a, largest_a, device = finite_scores(scores_a, "scores_a")
    b, largest_b, _ = finite_scores(scores_b, "scores_b")
    a, b = (x[:, 0] if x.shape[1:] == (1,) else x for x in (a, b))
    if a.shape != b.shape:
        raise ValueError(
            f"scores_a has shape {a.shape} and scores_b has shape {b.shape}. Pass a score for each on the same splits."
        )
    return a, b, _ROUNDING * max(largest_a, largest_b), device


def _moments(a: np.ndarray, b: np.ndarray, term: Term) -> tuple[int, float, float]:
    """The number of terms, their mean, and the sum of their squared deviations."""
    a, b, n = a.reshape(-1), b.reshape(-1), a.size
    _, residue, squares, rough = map(float, reduce_terms([Request(term, a, b, "spread")], None)[0][:4])
    # The residue is the first sum's rounding error, which must not pass for a spread.
    return n, rough + residue / n, max(squares - residue * residue / n, 0.0)


def _student(
    test: str,
    effect: str,
    moments: tuple[int, float, float],
    expected: float,
    noise: float,
    overlap: float,
    question: Question,
    device: Device,
) -> SignificanceResult:
    n, mean, squares = moments
    if n < 2:
        raise ValueError(
            f"{test} needs at least 2 scores to estimate their spread, but got 1. Pass more runs or folds."
        )
    error = _beyond(noise, sqrt(squares / (n - 1))) * sqrt(1 / n + overlap)
    verdict = question.verdict(test, _beyond(noise, mean - expected), error, n - 1)
    numbers = mean, *question.ends(mean, error, n - 1), *verdict, error
    return question.answer(
        SignificanceResult, device, test, effect, *numbers, null_value=expected, degrees_of_freedom=n - 1
    )
