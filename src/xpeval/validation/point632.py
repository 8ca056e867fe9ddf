"""Efron and Tibshirani's bootstrap estimates of how a model will score on new data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._array import Array, ArrayLike, arange, as_array, device_of, locate
from .._display import Axes, Table, Tabular, number
from .._docstrings import documented
from .._intake import as_count
from ..metrics._naming import MetricLike, resolve
from ..uncertainty.result import one_row
from ._learner import Examples, Fit, as_data, as_target
from ._models import Model, read_model
from ._no_information import no_information
from ._parameters import PARAMETERS
from ._protocol import refuse_many_fits, splits_of
from ._refit import Run, refit
from ._scoring import Scorer, direction, mean_of_defined
from ._splitter import RandomState, Split, common_length, draw_seed, in_memory, time_indexed
from .out_of_bag import OutOfBag

_IN_BAG = 0.632
_ROWS = {
    "estimate": ".632+",
    "plain": ".632",
    "out_of_bag": "out of bag",
    "apparent": "apparent",
    "no_information": "no information",
    "overfitting": "relative overfitting",
}


@dataclass(frozen=True, repr=False, eq=False)
class Bootstrap632(Tabular):
    """The result of `bootstrap_632`. The arrays are of the predictions' kind, on their device.

    Examples
    --------
    >>> bootstrap_632(lambda X, y, X_test: X_test, [0, 0, 1, 1], [0, 0, 1, 1])
    Bootstrap estimates from 200 resamples
                          error_rate
    .632+                          0
    .632                           0
    out of bag                     0
    apparent                       0
    no information               0.5
    relative overfitting           0
    """

    name: str
    estimate: Array
    """.632+, which leans further toward `out_of_bag` the more the model overfits."""
    plain: Array
    """.632: that share of `out_of_bag`, and the rest of `apparent`."""
    out_of_bag: Array
    """The mean of `scores`."""
    apparent: Array
    """The score of a model fitted to all the rows, on those rows."""
    no_information: Array
    """The score of that model's predictions, paired with the truth at random."""
    overfitting: Array
    """How far `out_of_bag` lies from `apparent` toward `no_information`, from 0 to 1."""
    scores: Array
    """`(n_resamples,)`: each resample's score on the rows that it left out."""

    def plot(self, ax: Axes | None = None) -> Axes:
        """The estimates side by side, with a dot for each resample's out-of-bag score."""
        from ..plot._validation import draw_632

        return draw_632(self, ax)

    def to_pandas(self) -> Any:
        """A data frame of one row."""
        return one_row(self, _ROWS, self.name)

    def _table(self) -> Table:
        rows = [[title, number(getattr(self, name))] for name, title in _ROWS.items()]
        return Table(f"Bootstrap estimates from {self.scores.shape[0]} resamples", ["", self.name], rows)


@documented(PARAMETERS)
def bootstrap_632(
    model: Model,
    X: Any,
    y: ArrayLike,
    *,
    metric: MetricLike = "error_rate",
    n_resamples: int = 200,
    groups: ArrayLike | None = None,
    higher_is_better: bool | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = None,
    progress: bool | None = None,
    **options: Any,
) -> Bootstrap632:
    """The out-of-bag, .632 and .632+ estimates of how a model will score on new data.

    Parameters
    ----------
    n_resamples : int
        The number of bootstrap samples, at most a million. Each takes a fit, and so do all the rows together.
    groups : array of shape (n,), optional
        A label for each row. Whole groups are drawn, and kept whole by splitters inside the model.

    Returns
    -------
    Bootstrap632
        The estimates, 0-d, and the `(n_resamples,)` out-of-bag scores.

    Examples
    --------
    >>> import numpy as np
    >>> def nearest(X_train, y_train, X_test):
    ...     return y_train[np.abs(X_test[:, None] - X_train).argmin(axis=1)]
    >>> noise = np.random.default_rng(0).random(400)
    >>> result = bootstrap_632(nearest, noise, np.arange(400) % 2, n_resamples=20, random_state=0)
    >>> result.estimate.round(1), result.plain.round(1)
    (np.float64(0.5), np.float64(0.3))
    """
    refuse_many_fits(as_count("n_resamples", n_resamples), f"n_resamples={n_resamples:,}")
    named = resolve(metric)
    X, y, groups = in_memory(X=X, y=y, groups=groups)
    scorer, name = Scorer(read_model(model, X := as_data(X)), y, [metric], options), named.name
    n = common_length(X=X, y=y, groups=groups, **scorer.per_row)
    if "sample_weight" in scorer.per_row:
        raise TypeError("bootstrap_632 takes no sample_weight. Use cross_validate with cv=OutOfBag() for weights.")
    groups = scorer.per_row.get("query") if groups is None else groups
    if groups is None and (timed := time_indexed(X=X, y=y)):
        raise ValueError(
            f"{timed} has a time index, and a bootstrap sample would train on the future of the rows that it tests. "
            "Use cross_validate with cv=TimeSeriesSplit() to test on later rows, or if the rows are independent, pass "
            "groups=range(len(X))."
        )
    sign = -1 if direction(named, higher_is_better) else 1
    examples = Examples(X, as_target(y, scorer.truth), as_data(groups))
    learner, seed = scorer.learner(), draw_seed(random_state)
    splits, total = splits_of(OutOfBag(n_resamples, random_state=seed), *examples[:3])

    everything = arange(n, locate(X).like)
    (predicted,) = learner.fit(everything, everything, *examples).responses.values()
    apparent = scorer.value(scorer.at(None), predicted, "direct")
    chance = no_information(scorer, name, predicted, seed)
    scores: list[float] = []

    def record(_: int, split: Split, fit: Fit) -> None:
        scores.append(scorer.of_fold(scorer.at(split[1]), fit.responses)[name])

    refit(learner, examples, splits, Run("bootstrap_632", total, n_jobs, progress), record)
    scorer.warn_of_undefined(len(scores), "resamples")

    out_of_bag = mean_of_defined(scores)
    plain = _IN_BAG * out_of_bag + (1 - _IN_BAG) * apparent
    # Efron and Tibshirani (1997), with `sign` turning a score into a loss.
    excess, room = sign * (out_of_bag - apparent), sign * (chance - apparent)
    overfitting = min(excess / room, 1.0) if excess > 0 and room > 0 else 0.0
    lean = _IN_BAG / (1 - (1 - _IN_BAG) * overfitting) - _IN_BAG
    estimate = plain + sign * lean * min(excess, room) if overfitting else plain
    export = device_of(predicted, as_array(predicted, "The predictions")).export
    return Bootstrap632(
        name, *map(export, (estimate, plain, out_of_bag, apparent, chance, overfitting, np.array(scores)))
    )
