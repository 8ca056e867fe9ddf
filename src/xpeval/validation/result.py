"""What cross-validation found."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._array import Array, as_array, follow, namespace, to_host
from .._display import Axes, Table, Tabular, number
from .._intake import listing
from ..metrics._naming import MetricLike, resolve
from ..significance import SignificanceResult, paired_t_test


@dataclass(frozen=True, repr=False, eq=False)
class CrossValidation(Tabular):
    """The result of `cross_validate`. The arrays are of the predictions' kind, on their device.

    If each of n rows is tested once, the out-of-fold arrays have n entries, in the order of the rows. Repeats follow
    one another. With any splits, `rows` and `folds` say where each entry came from.

    Examples
    --------
    >>> from xpeval import KFold, cross_validate
    >>> y = [1.0, 2.0, 4.0, 9.0]
    >>> guess_mean = lambda X, y, X_test: [y.mean()] * len(X_test)
    >>> cv = cross_validate(guess_mean, y, y, metrics="max_error", cv=KFold(2, shuffle=False))
    >>> cv
    Cross-validation over 2 folds
               mean    std  pooled
    max_error   6.5  1.414     7.5
    >>> cv.predictions, cv.folds
    (array([6.5, 6.5, 1.5, 1.5]), array([0, 0, 1, 1]))
    """

    scores: dict[str, Array]
    """`(folds,)` for each metric."""
    mean: dict[str, Array]
    """Over the folds on which the metric is defined."""
    std: dict[str, Array]
    """The folds' sample standard deviation. Folds share training rows, so it gives no standard error."""
    pooled: dict[str, Array]
    """Each metric on all the out-of-fold predictions at once."""
    predictions: Array
    """Out of fold, from `predict` or `fit_predict`. If no metric needed those, the same as `y_score`."""
    y_score: Array | None
    """Out of fold, `(entries, classes)`: from `predict_proba`, or else `decision_function`, if a metric needed one."""
    y_true: Array
    """The truth for each entry, or None without `y`."""
    rows: Array
    """Each entry's row of the data."""
    folds: Array
    """Each entry's fold."""
    classes: list[Any] | None
    """The label of each column of class scores."""
    fit_time: Array
    """`(folds,)` seconds. For a callable this is the whole call, and `predict_time` is 0."""
    predict_time: Array
    """`(folds,)` seconds."""
    train_scores: dict[str, Array] | None
    """With `return_train_score`, `(folds,)` for each metric."""
    model_bytes: Array | None
    """`(folds,)`: the size of each fitted model's pickle."""
    fold_numbers: list[int]
    """Which splits these are. Only the result in a `FoldError` lacks some."""
    test_fraction: float
    """The test sets' mean share of the rows in use."""
    higher_is_better: dict[str, bool | None]
    """None for a callable of your own."""
    _training_sets: list[tuple[int, int]]
    """The size of each, and the sum of its indices."""
    estimators: list[Any] | None = None
    """With `return_estimator`, each fold's fitted model."""

    def compare(self, other: "CrossValidation", metric: MetricLike | None = None, **options: Any) -> SignificanceResult:
        """The corrected paired t test of this result minus `other`, which must come from the same splits.

        Parameters
        ----------
        other : CrossValidation
            Another model's result.
        metric : str or callable, optional
            Which metric to test, if the two have more than one in common.
        **options
            Keywords for `paired_t_test`.

        Returns
        -------
        SignificanceResult
            The mean difference and its p-value, 0-d.
        """
        if not isinstance(other, CrossValidation):
            raise TypeError(f"other is a {type(other).__name__}. Pass another result of cross_validate.")
        shared = [name for name in self.scores if name in other.scores]
        name = resolve(metric).name if callable(metric) else metric
        name = shared[0] if name is None and len(shared) == 1 else name
        if name is None or name not in shared:
            raise ValueError(
                f"metric={metric!r} does not name a metric that both results have. Pass one of {listing(shared)}."
            )
        if self._training_sets != other._training_sets or not (
            _same(self.rows, other.rows) and _same(self.folds, other.folds)
        ):
            raise ValueError(
                f"The two results come from different splits ({len(self.fold_numbers)} and {len(other.fold_numbers)} "
                "folds), so their scores do not pair up. Pass the same cv to both, with the same random_state."
            )
        return paired_t_test(self.scores[name], other.scores[name], test_fraction=self.test_fraction, **options)

    def plot(self, ax: Axes | None = None, *, metric: str | Iterable[str] | None = None) -> Axes:
        """Each fold's score, with their mean and the pooled score: a panel for each metric, or those in `metric`."""
        from ..plot._validation import draw_folds

        return draw_folds(self, ax, metric)

    def to_pandas(self) -> Any:
        """A row for each fold, with its scores and costs."""
        import pandas as pd

        columns = self.scores | {f"train_{name}": x for name, x in (self.train_scores or {}).items()}
        columns |= {"fit_time": self.fit_time, "predict_time": self.predict_time, "model_bytes": self.model_bytes}
        return pd.DataFrame(
            {name: to_host(x) for name, x in columns.items() if x is not None},
            index=pd.Index(self.fold_numbers, name="fold"),
        )

    def _table(self) -> Table:
        header = ["", "mean", "std", "pooled"]
        rows = [[name, *(number(x[name]) for x in (self.mean, self.std, self.pooled))] for name in self.scores]
        if self.train_scores is not None:
            header.append("train mean")
            rows = [[*row, number(to_host(self.train_scores[row[0]]).mean())] for row in rows]
        missing = {name: int(np.isnan(to_host(x)).sum()) for name, x in self.scores.items()}
        notes = [
            f"{name} is undefined on {count} folds, which its mean leaves out."
            for name, count in missing.items()
            if count
        ]
        return Table(f"Cross-validation over {len(self.fold_numbers)} folds", header, rows, notes)


def _same(ours: Array, theirs: Array) -> bool:
    ours = as_array(ours, "rows")
    theirs = follow(as_array(theirs, "rows"), ours, "other", "this result")
    return ours.shape == theirs.shape and bool(namespace(ours).all(ours == theirs))
