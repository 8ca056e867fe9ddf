"""How much worse a fitted model scores when an input is shuffled."""

from collections.abc import Iterable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from .._array import (
    Array,
    ArrayLike,
    as_array,
    device_of,
    evaluating,
    is_module,
    is_text,
    module_input,
    spans,
)
from .._display import Axes, Table, number
from .._docstrings import documented
from .._intake import as_count, as_generator
from .._progress import progress_bar
from .._undefined import warn
from ..metrics._naming import MetricLike, resolve
from ..metrics._sampling import NoInterval
from ..uncertainty.engine import MAX_RESAMPLES, as_level
from ..validation._models import ModelSource, declared_task
from ..validation._scoring import DEFAULT_METRIC, Scorer, direction
from ..validation._splitter import common_length
from ._dependence import given_clusters
from ._input_groups import read_input_groups
from ._inputs import common_device
from ._intervals import student_quantile
from ._model import response_method
from ._parameters import PARAMETERS
from ._reading import read_inputs
from ._shuffles import ShuffledScores, draw_repeat
from .by_input import ByInput

_HELD_ROWS = 2**22
"""Shuffles are drawn for so many rows at a time, and each serves every input."""
_MIN_ROWS = 4


@dataclass(frozen=True, repr=False, eq=False)
class PermutationImportance(ByInput):
    """The result of `permutation_importance`. It prints as a ranked table.

    >>> from xpeval import permutation_importance
    >>> X = np.random.default_rng(0).random((100, 2))
    >>> permutation_importance(lambda X: X[:, 0], X, X[:, 0], metric="mae").importances.shape
    (2, 10)
    """

    metric: str
    baseline: Array
    """The metric with nothing shuffled."""
    mean: Array
    """`(inputs,)`: how much worse the metric gets. It is positive for an input that helps, whichever way is better."""
    low: Array
    """`(inputs,)`, like `high`: the interval, for the importance that this model has on unlimited rows."""
    high: Array
    std: Array
    """`(inputs,)`: the standard deviation over the repeats."""
    importances: Array
    """`(inputs, repeats)`."""
    confidence_level: float

    @documented(PARAMETERS)
    def plot(self, ax: Axes | None = None, *, top: int = 30) -> Axes:
        """Bars for the importances, with their intervals.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from ..plot._sensitivity import draw_bars

        bars = {"Importance": (self.mean, self.low, self.high)}
        return draw_bars(self, ax, None, top, bars, f"Worsening of {self.metric} when shuffled", self.confidence_level)

    def _columns(self) -> dict[str, Array]:
        return {"mean": self.mean, "low": self.low, "high": self.high, "std": self.std}

    def _table(self) -> Table:
        title = f"Permutation importance, with {100 * self.confidence_level:g}% intervals"
        note = f"How much worse {self.metric} gets than its {number(self.baseline)}."
        return self._ranked(title, self.mean, [note])


@documented(PARAMETERS)
def permutation_importance(
    model: Any,
    X: ArrayLike,
    y: ArrayLike | None,
    *,
    metric: MetricLike | None = None,
    n_repeats: int = 10,
    input_groups: Any = None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    higher_is_better: bool | None = None,
    names: Iterable[Any] | None = None,
    confidence_level: float = 0.95,
    response: str | None = None,
    batch_size: int | None = None,
    random_state: int | np.random.Generator | None = None,
    progress: bool | None = None,
    **options: Any,
) -> PermutationImportance:
    """How much worse a fitted model scores when each input, or group of inputs, is shuffled among the rows.

    Each repeat splits the rows into two random halves, and shuffles within each. How far one half's importance is
    from the whole's then shows the error from the choice of rows as well as from the shuffle.

    Parameters
    ----------
    model : callable or object
        A fitted estimator, which is asked for the predictions that the metric needs, or a function of `X`.
    y : array of shape (rows, ...)
        The truth. None for a metric that takes none.
    metric : str or callable, optional
        Any scalar metric. The default is accuracy for a classifier, and R2 for a regressor.
    n_repeats : int
        How many times each input is shuffled: at most 10 million shuffles in all.
    groups : array of shape (rows,), optional
        Labels of the sets of rows that depend on each other, such as subjects. A metric's `query` serves by default.
    higher_is_better : bool, optional
        Needed for a metric of your own that does not declare it.
    batch_size : int, optional
        The most rows that the model gets at once. By default it gets all of `X`, or several copies of a small one.
    **options
        For the metric, such as `average`, `pos_label` or `from_logits`.

    Returns
    -------
    PermutationImportance
        With arrays of shape `(inputs,)`.

    >>> X = np.random.default_rng(0).normal(size=(10_000, 3))
    >>> model = lambda X: X[:, 0] + 2 * X[:, 1]
    >>> permutation_importance(model, X, model(X), metric="mse", random_state=0).mean.round()
    array([2., 8., 0.])
    """
    n_repeats = as_count("n_repeats", n_repeats)
    level, rng = as_level("confidence_level", confidence_level), as_generator(random_state)
    inputs = read_inputs(X, "X", names=names)
    n, input_groups = inputs.n_rows, read_input_groups(input_groups, inputs.names)
    source = _source(model, response)
    if metric is None and (metric := DEFAULT_METRIC.get(str(declared_task(model)))) is None:
        raise TypeError(
            "The model does not say whether it is a classifier or a regressor. Pass, say, metric='accuracy' or 'r2'."
        )
    resolve(metric)  # so that a message names this function's argument
    scorer = Scorer(source, y, [metric], options, sample_weight)
    common_length(X=X, y=y, groups=groups, **{"sample_weight": sample_weight} | scorer.per_row)
    if n < _MIN_ROWS:
        raise ValueError(f"X has {n} rows, too few to shuffle within halves. Pass at least {_MIN_ROWS}.")
    groups = scorer.per_row.get("query") if groups is None else groups
    clusters = None if groups is None else given_clusters(groups, n)
    ((name, named),) = scorer.metrics.items()
    sign = 1 if direction(named, higher_is_better) else -1
    members = [input_groups.members(group) for group in range(len(input_groups.names))]
    if n_repeats * len(members) > MAX_RESAMPLES:
        raise ValueError(
            f"n_repeats={n_repeats:,} for each of {len(members):,} inputs is over the limit of {MAX_RESAMPLES:,} "
            "shuffles in all. Pass fewer; 10 suits most data."
        )
    whole, half = np.empty((2, len(members), n_repeats))

    with inputs.device.scope(), evaluating(model), progress_bar(whole.size, "permutation_importance", progress) as bar:
        shuffled = ShuffledScores(inputs, scorer, batch_size, whole.size, bar)
        plain = shuffled.plain
        baseline = shuffled.score(plain, None, "direct")
        for held in spans(n_repeats, _HELD_ROWS // n):
            repeats = [draw_repeat(n, clusters, scorer, inputs.device, rng) for _ in range(held.start, held.stop)]
            of_whole, of_half = shuffled.scores(members, repeats)
            whole[:, held] = baseline - of_whole
            half[:, held] = [shuffled.score(plain, repeat.half) for repeat in repeats] - of_half

        # A half differs from the whole by as much as the whole does from the truth.
        whole, errors = sign * whole + 0.0, half - whole
        count = np.count_nonzero(errors == errors, axis=1)
        mean, reach = whole.mean(axis=1), student_quantile(level, count) * np.sqrt(np.nansum(errors**2, axis=1) / count)
    needs = named.metric and named.metric.define(**named.options).interval
    if isinstance(needs, NoInterval):
        reach = reach + np.nan
        warn(f"{name} has no interval: {needs.why}. Returning nan for low and high.")
    elif baseline == baseline and np.isnan(reach).any():
        warn(f"{name} is undefined on half of these rows, so some importances have no interval. Returning nan for it.")
    array = as_array(plain, "The predictions")
    device = inputs.device if is_text(array) else common_device(inputs.device, device_of(plain, array))
    arrays = (np.float64(baseline), mean, mean - reach, mean + reach, whole.std(axis=1), whole)
    baseline, mean, low, high, std, whole = map(device.export, arrays)
    return PermutationImportance(input_groups.names, None, name, baseline, mean, low, high, std, whole, level)


def _source(model: Any, response: str | None) -> ModelSource:
    if isinstance(model, type):
        raise TypeError(f"model is the class {model.__name__}. Pass a fitted model.")
    if response is None and not is_module(model) and any(hasattr(model, x) for x in ("predict", "predict_proba")):
        return ModelSource(model)
    function = response_method(model, response)

    def predict(X: Any) -> Any:
        return function(module_input(model, X) if is_module(model) else X)

    known = {"classes_": model.classes_} if hasattr(model, "classes_") else {}
    return ModelSource(SimpleNamespace(predict=predict, **known), is_estimator=False)
