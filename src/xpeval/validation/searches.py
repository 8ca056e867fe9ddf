"""Our metrics as the `scoring=` of scikit-learn's searches."""

from functools import partial
from typing import Any, Self

from .._array import ArrayLike
from .._docstrings import documented
from .._intake import as_labels
from ..metrics._naming import MetricLike
from ._learner import as_data
from ._models import Model, ModelSource
from ._parameters import PARAMETERS
from ._scoring import Scorer, direction, per_row_options, scalar_metrics
from ._splitter import common_length, routing_request


class MetricScorer:
    """What `scorer` returns. Its private names are those that scikit-learn reads of its own scorers."""

    def __init__(self, metric: MetricLike, higher_is_better: bool | None, options: dict[str, Any]) -> None:
        self.metric, self._kwargs = metric, options
        (named,) = scalar_metrics([metric], options).values()
        self._name, self._sign = named.name, 1 if direction(named, higher_is_better) else -1
        self._function = partial(named.function, **named.options)
        per_row = ("sample_weight", *getattr(named.metric, "per_row", ()))
        self._requests: dict[str, bool | str | None] = dict.fromkeys(filter(named.takes, per_row))
        if fixed := per_row_options(named):
            name = min(fixed)
            raise TypeError(
                f"{name} has an entry for each row, which a scorer cannot cut to each fold. Enable scikit-learn's "
                f"metadata routing, call .set_score_request({name}=True) on the scorer, and pass {name} to fit."
            )
        if named.metric is not None:  # a search would turn a bad option into a NaN for every candidate
            named.metric.define(**named.options)

    def __call__(
        self,
        estimator: Model,
        X: Any,
        y_true: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        **per_row: ArrayLike,
    ) -> float:
        common_length(X=X, y_true=y_true, sample_weight=sample_weight, **per_row)
        scoring = Scorer(ModelSource(estimator), y_true, [self.metric], self._kwargs | per_row, sample_weight)
        if scoring.classes is not None and hasattr(estimator, "classes_"):  # a fold may lack some that it knows
            scoring.classes = tuple(sorted({*scoring.classes, *as_labels(estimator.classes_)}))
        responses = scoring.learner().ask_fitted(as_data(X))
        return self._sign * scoring.of_all(scoring.at(None), responses, "direct")[self._name]

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """Under metadata routing, say whether to be passed `sample_weight`, `query` or `event`, or by which name."""
        if unknown := requests.keys() - self._requests.keys():
            raise TypeError(f"{self._name} takes no {min(unknown)} for each row. It takes {list(self._requests)}.")
        self._requests |= requests
        return self

    def get_metadata_routing(self) -> Any:
        """For scikit-learn."""
        return routing_request(self, "score", self._requests)

    def _score_func(self, y_true: ArrayLike, y_pred: ArrayLike, **options: Any) -> float:
        """For tuning a threshold. If it named `labels`, LogisticRegressionCV would rebuild the scorer its own way."""
        return float(self._function(y_true, y_pred, **options))

    def _accept_sample_weight(self) -> bool:
        return "sample_weight" in self._requests

    def __repr__(self) -> str:
        return f"scorer({', '.join([repr(self._name), *(f'{k}={v!r}' for k, v in self._kwargs.items())])})"


@documented(PARAMETERS)
def scorer(metric: MetricLike, *, higher_is_better: bool | None = None, **options: Any) -> MetricScorer:
    """A `scoring=` for scikit-learn's searches and `cross_val_score`.

    It asks the estimator for the predictions that `cross_validate` would. Searches maximise, so a loss is negated.

    Returns
    -------
    scorer : callable
        `scorer(estimator, X, y, sample_weight=None)` gives a float. Under metadata routing, its
        `set_score_request(sample_weight=True)` asks for the weights.

    Examples
    --------
    >>> class Twice:
    ...     def fit(self, X, y): ...
    ...     def predict(self, X):
    ...         return 2 * X
    >>> scorer("mean_absolute_error")(Twice(), [1, 2], [2, 5])
    -0.5
    """
    return MetricScorer(metric, higher_is_better, options)
