"""DeLong's variance of the area under the ROC curve, and Obuchowski's for clusters."""

from dataclasses import dataclass
from math import inf, log, sqrt
from typing import Any, Literal, NamedTuple, Unpack

from .._array import (
    ROUNDING,
    Array,
    ArrayLike,
    Device,
    namespace,
    parallel_map,
    place,
    placements,
    tally,
    threads_for,
    to_host,
    widen,
)
from .._display import Axes, Table, Tabular, number
from .._docstrings import documented
from .._intake import Label, ScoreOptions, check_choice
from .._states import CurveState
from .._undefined import warn
from ..uncertainty.dependence import StandardError
from ..uncertainty.intervals import Rule
from ..uncertainty.rare import FEW_MISRANKED, FewMisranked
from ..uncertainty.result import ZERO_WIDTH, ZeroWidthIntervalWarning, one_row
from ..uncertainty.units import BlockSize
from ._dependence import DEPENDENCE, dependence_of
from ._inference import Alternative, Question
from ._predictions import check_options, read_models
from .result import SignificanceResult

_COLUMNS = ("estimate", "low", "high", "standard_error")
_FEW_ROWS = 25
"""With fewer in a class, the normal's 5% test rejects over 6% of true nulls."""
_FAR_FROM_THE_ENDS = 5
"""In standard errors. Nearer to 0 or 1, the area's distribution is too skewed for a symmetric interval."""


@dataclass(frozen=True, repr=False, eq=False)
class AucInterval(Tabular):
    """An area under the ROC curve with its interval: the result of `delong_interval`.

    Attributes
    ----------
    estimate, low, high, standard_error : 0-d array
        Of the scores' kind, on their device.
    confidence_level : float
    method : str
        Whose variance it is, and any scale or model that gave the ends.

    >>> delong_interval([0, 0, 1, 1] * 50, [0.1, 0.3, 0.2, 0.4] * 50)
    95% interval (DeLong)
             estimate     low    high  standard error
    roc_auc      0.75  0.6804  0.8196         0.03553
    """

    estimate: Array
    low: Array
    high: Array
    standard_error: Array
    confidence_level: float
    method: str

    @documented()
    def plot(self, ax: Axes | None = None) -> Axes:
        """The area and its interval, against chance."""
        from ..plot._significance import draw_auc

        return draw_auc(self, ax)

    def to_pandas(self) -> Any:
        """A data frame of one row."""
        return one_row(self, _COLUMNS, "roc_auc")

    def _table(self) -> Table:
        notes = [ZERO_WIDTH] if self.low == self.high else []
        cells = ["roc_auc", *(number(getattr(self, name)) for name in _COLUMNS)]
        title = f"{100 * self.confidence_level:g}% interval ({self.method})"
        return Table(title, ["", *_COLUMNS[:-1], "standard error"], [cells], notes)


@documented(DEPENDENCE)
def delong_interval(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    block_size: BlockSize = None,
    confidence_level: float = 0.95,
    method: Literal["auto", "wald", "logit"] = "auto",
    pos_label: Label = None,
    **options: Unpack[ScoreOptions],
) -> AucInterval:
    """The area under the ROC curve with DeLong's interval, in O(n log n). Shapes are as in `roc_curve`.

    Parameters
    ----------
    method : {"auto", "wald", "logit"}
        "wald" is symmetric, and cut off at 0 and 1. "logit" is built on the log-odds scale. "auto" is Wald's unless
        the area lies within five standard errors of 0 or 1, and keeps its width where hardly any row is misranked.

    Returns
    -------
    AucInterval

    >>> interval = delong_interval([0, 0, 1, 1], [0.1, 0.3, 0.2, 0.4], method="wald")
    >>> interval.estimate, interval.high
    (np.float64(0.75), np.float64(1.0))
    """
    from scipy.special import expit

    check_choice("method", method, ("auto", "wald", "logit"))
    question = Question.of(confidence_level, "two-sided")
    found = _area("delong_interval", y_true, groups, block_size, pos_label, options, y_score=y_score)
    area, (error, degrees), name = found.estimate, found.error, found.method
    nearness = min(area, 1 - area)
    if error and (method == "logit" or (method == "auto" and nearness < _FAR_FROM_THE_ENDS * error)):
        low, high = expit(question.ends(log(area / (1 - area)), error / (area * (1 - area)), degrees))
        name += ", logit"
    else:
        low, high = question.ends(area, error, degrees, limit=1.0)
    if method == "auto" and min(found.sizes) * nearness < FEW_MISRANKED and (error or not nearness):
        model = Rule("", FewMisranked("binormal", area, found.sizes).ends).at(1 - question.confidence_level)
        name += " + binormal" * bool(model[0] < low or model[1] > high)
        low, high = min(low, model[0]), max(high, model[1])
    if low == high:
        warn(
            "The interval for roc_auc has zero width, because the classes are separated perfectly or all scores tie. "
            "It understates the uncertainty.",
            ZeroWidthIntervalWarning,
        )
    area, low, high, error = map(found.device.export, (area, max(low, 0.0), high, error))
    return AucInterval(area, low, high, error, question.confidence_level, name)


@documented(DEPENDENCE)
def delong_test(
    y_true: ArrayLike,
    score_a: ArrayLike,
    score_b: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    block_size: BlockSize = None,
    alternative: Alternative = "two-sided",
    confidence_level: float = 0.95,
    pos_label: Label = None,
    **options: Unpack[ScoreOptions],
) -> SignificanceResult:
    """Do two fitted models differ in ROC AUC on the same rows?

    The statistic is A's area minus B's, in standard errors. It is read against Student's t with effective degrees of
    freedom if the rows depend on each other or a class has under 25, and otherwise against the normal.

    Parameters
    ----------
    score_a : array
        One model's scores, as in `roc_curve`.
    score_b : array
        The other's.

    Returns
    -------
    SignificanceResult

    >>> y = [0, 0, 0, 0, 1, 1, 1, 1] * 10
    >>> result = delong_test(y, [1, 2, 3, 5, 4, 6, 7, 8] * 10, [1, 6, 3, 7, 4, 2, 5, 8] * 10)
    >>> result.estimate, result.statistic.round(2)
    (np.float64(0.375), np.float64(5.92))
    """
    question = Question.of(confidence_level, alternative)
    gap, (error, degrees), _, name, device = _area(
        "delong_test", y_true, groups, block_size, pos_label, options, score_a=score_a, score_b=score_b
    )
    test = "{}'s test{}{}".format(*name.partition(", "))
    ends, verdict = question.ends(gap, error, degrees, limit=1.0), question.verdict(test, gap, error, degrees)
    numbers = gap, *ends, *verdict, error
    return question.answer(SignificanceResult, device, test, "roc_auc A - B", *numbers, degrees_of_freedom=degrees)


class _Area(NamedTuple):
    estimate: float
    error: StandardError
    sizes: tuple[float, ...]
    """The independent negatives and positives."""
    method: str
    device: Device


def _area(
    test: str,
    y_true: ArrayLike,
    groups: ArrayLike | None,
    block_size: BlockSize,
    pos_label: Label,
    options: Any,
    **scores: ArrayLike,
) -> _Area:
    """One model's area, or the difference of two."""
    check_options(test, options, ScoreOptions)
    rows, records, arrays = read_models(test, CurveState(pos_label, either_class=True, **options), y_true, **scores)
    positive = records.arrays[0]
    xp = namespace(positive)
    with rows.device.scope():
        n_negative, n_positive = to_host(tally((positive,), (2,))).tolist()
        sizes: tuple[float, ...] = n_negative, n_positive
        if min(sizes) < 2:
            raise ValueError(
                f"y_true has positives in {n_positive} rows and negatives in {n_negative}, but {test} needs at least "
                "2 of each to estimate a variance. Pass more rows."
            )
        placed = parallel_map(lambda x: placements(x, positive), arrays, threads_for(positive))
        # Whole numbers, so that equal rankings cancel exactly.
        change = widen(placed[0] if len(placed) == 1 else placed[0] - placed[1])
        negative_sum, positive_sum = to_host(tally((positive,), (2,), change)).tolist()
        means = place([negative_sum / n_negative, positive_sum / n_positive], change)
        change -= xp.where(positive, means[1], means[0])

        pairs, name = 2 * n_negative * n_positive, "DeLong"
        if (dependence := dependence_of(rows, records, y_true, groups, block_size)) is None:
            change *= change
            squares = to_host(tally((positive,), (2,), change)).tolist()
            error = sqrt(sum(s * n / (n - 1) for s, n in zip(squares, sizes, strict=True)))
            # Bell and McCaffrey's, which rest on the sizes: a few rows that agree by chance must not earn more.
            degrees = sum(1 / n for n in sizes) ** 2 / sum(1 / (n * n * (n - 1)) for n in sizes)
            degrees = degrees if min(sizes) < _FEW_ROWS else inf
        else:
            # A negative that outranks more positives lowers the area.
            error, degrees = dependence.standard_error(test, xp.where(positive, change, -change), positive)
            name = "Obuchowski" if dependence.block_size is None else f"DeLong, {dependence.name}"
            if positive_sum in (0, pairs):
                sizes = tuple(min(n, dependence.n_independent()) for n in sizes)
    scaled = StandardError(error / pairs if error > ROUNDING else 0.0, degrees)
    return _Area(positive_sum / pairs, scaled, sizes, name, rows.device)
