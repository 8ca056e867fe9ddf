"""DeLong's variance of the area under the ROC curve, and Obuchowski's for clusters."""

from dataclasses import dataclass
from math import log, sqrt
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Unpack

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
from .._display import Table, Tabular, number
from .._intake import Label, Rows, ScoreOptions, check_choice
from .._states import CurveState, Records
from .._undefined import warn
from ..uncertainty.result import ZERO_WIDTH, ZeroWidthIntervalWarning, one_row
from ..uncertainty.units import Coding, row_labels
from ._inference import Alternative, Question
from ._predictions import check_options, read_models
from .result import SignificanceResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLUMNS = ("estimate", "low", "high", "standard_error")


@dataclass(frozen=True, repr=False, eq=False)
class AucInterval(Tabular):
    """The result of `delong_interval`. The numbers are 0-d, of the scores' kind and on their device.

    >>> delong_interval([0, 0, 1, 1], [0.1, 0.3, 0.2, 0.4])
    95% interval (DeLong)
             estimate      low  high  standard error
    roc_auc      0.75  0.05705     1          0.3536
    """

    estimate: Array
    low: Array
    high: Array
    standard_error: Array
    confidence_level: float
    method: str

    def plot(self, ax: "Axes | None" = None) -> "Axes":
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


def delong_interval(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    confidence_level: float = 0.95,
    method: Literal["wald", "logit"] = "wald",
    pos_label: Label = None,
    **options: Unpack[ScoreOptions],
) -> AucInterval:
    """The area under the ROC curve with DeLong's interval, in O(n log n). Shapes are as in `roc_curve`.

    `groups`, a label for each row, marks clusters of correlated rows. `method="logit"` builds the interval on the
    log-odds scale, which covers better near 0 and 1; the usual `"wald"` is symmetric, and cut off at those.

    >>> interval = delong_interval([0, 0, 1, 1], [0.1, 0.3, 0.2, 0.4])
    >>> interval.estimate, interval.high
    (np.float64(0.75), np.float64(1.0))
    """
    from scipy.special import expit

    check_choice("method", method, ("wald", "logit"))
    question = Question.of(confidence_level, "two-sided")
    area, error, name, device = _area("delong_interval", y_true, groups, pos_label, options, y_score=y_score)
    if error == 0:
        low = high = area
        warn(
            "The interval for roc_auc has zero width, because the classes are separated perfectly or all scores tie. "
            "It understates the uncertainty.",
            ZeroWidthIntervalWarning,
        )
    elif method == "logit":
        low, high = expit(question.ends(log(area / (1 - area)), error / (area * (1 - area))))
    else:
        low, high = question.ends(area, error, limit=1.0)
    area, low, high, error = map(device.export, (area, max(low, 0.0), high, error))
    return AucInterval(area, low, high, error, question.confidence_level, name + ", logit" * (method == "logit"))


def delong_test(
    y_true: ArrayLike,
    score_a: ArrayLike,
    score_b: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    alternative: Alternative = "two-sided",
    confidence_level: float = 0.95,
    pos_label: Label = None,
    **options: Unpack[ScoreOptions],
) -> SignificanceResult:
    """Do two fitted models differ in ROC AUC on the same rows? The statistic is z, for A's area minus B's.

    Shapes and `groups` are as in `delong_interval`.

    >>> y = [0, 0, 0, 0, 1, 1, 1, 1]
    >>> result = delong_test(y, [1, 2, 3, 5, 4, 6, 7, 8], [1, 6, 3, 7, 4, 2, 5, 8])
    >>> result.estimate, result.pvalue.round(3)
    (np.float64(0.375), np.float64(0.1))
    """
    question = Question.of(confidence_level, alternative)
    gap, error, name, device = _area(
        "delong_test", y_true, groups, pos_label, options, score_a=score_a, score_b=score_b
    )
    test = f"{name}'s test"
    gap, low, high, statistic, pvalue, error = map(
        device.export, (gap, *question.ends(gap, error, limit=1.0), *question.verdict(test, gap, error), error)
    )
    return SignificanceResult(test, "roc_auc A - B", gap, low, high, statistic, pvalue, error, *question)


class _Area(NamedTuple):
    estimate: float
    standard_error: float
    method: str
    device: Device


def _area(
    test: str, y_true: ArrayLike, groups: ArrayLike | None, pos_label: Label, options: Any, **scores: ArrayLike
) -> _Area:
    """One model's area, or the difference of two."""
    check_options(test, options, ScoreOptions)
    rows, records, arrays = read_models(test, CurveState(pos_label, either_class=True, **options), y_true, **scores)
    positive = records.arrays[0]
    xp = namespace(positive)
    with rows.device.scope():
        n_negative, n_positive = to_host(tally((positive,), (2,))).tolist()
        _need_two(test, "rows", n_negative, n_positive)
        placed = parallel_map(lambda x: placements(x, positive), arrays, threads_for(positive))
        # Whole numbers, so that equal rankings cancel exactly.
        change = widen(placed[0] if len(placed) == 1 else placed[0] - placed[1])
        negative_sum, positive_sum = to_host(tally((positive,), (2,), change)).tolist()
        means = place([negative_sum / n_negative, positive_sum / n_positive], change)
        change -= xp.where(positive, means[1], means[0])

        if (cluster := _clusters(groups, rows, records)) is None:
            change *= change
            squares = to_host(tally((positive,), (2,), change)).tolist()
            spread = sum(s * n / (n - 1) for s, n in zip(squares, (n_negative, n_positive), strict=True))
        else:
            spread = _clustered_spread(test, change, positive, cluster)
    pairs = 2 * n_negative * n_positive
    error = sqrt(spread) / pairs
    name = "DeLong" if cluster is None else "Obuchowski"
    return _Area(positive_sum / pairs, error if error > ROUNDING / pairs else 0.0, name, rows.device)


def _clusters(groups: ArrayLike | None, rows: Rows, records: Records) -> Coding | None:
    """Each record's cluster. The tokens or pixels of one row are a cluster even without `groups`."""
    row = records.origin.rows(records.arrays[0])
    if groups is not None:
        codes, bound = row_labels(groups, "groups", rows)
        return Coding(codes if row is None else codes[row], bound)
    return Coding(row, rows.truth.shape[0]) if records.origin.per_row > 1 else None


def _clustered_spread(test: str, centred: Array, positive: Array, cluster: Coding) -> float:
    """Obuchowski's (1997) two sums of squares and their cross product, over the clusters' summed placements."""
    xp = namespace(centred)
    codes, shape = (cluster.codes, positive), (cluster.bound, 2)
    sums, present = tally(codes, shape, centred), tally(codes, shape) > 0
    negatives, positives = (int(xp.count_nonzero(present[:, side])) for side in (0, 1))
    _need_two(test, "groups", negatives, positives)
    n = int(xp.count_nonzero(present[:, 0] | present[:, 1]))
    # A negative that outranks more positives lowers the area, hence the difference.
    joint, of_negatives, of_positives = (
        float(xp.sum(x * x)) for x in (sums[:, 1] - sums[:, 0], sums[:, 0], sums[:, 1])
    )
    return (
        joint * n / (n - 1)
        + of_negatives * (1 / (negatives - 1) - 1 / (n - 1))
        + of_positives * (1 / (positives - 1) - 1 / (n - 1))
    )


def _need_two(test: str, units: str, negatives: int, positives: int) -> None:
    if min(negatives, positives) < 2:
        raise ValueError(
            f"y_true has positives in {positives} {units} and negatives in {negatives}, but {test} needs at least 2 of "
            f"each to estimate a variance. Pass more {units}."
        )
