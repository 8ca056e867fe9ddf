"""Scoring a learner on rows that it was not fitted to."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import comb
from typing import Any, NamedTuple

import numpy as np

from .._array import (
    AllBut,
    Array,
    ArrayLike,
    arange,
    as_array,
    device_of,
    follow,
    is_text,
    namespace,
    place,
    sorting_order,
    spread,
    subset,
)
from .._docstrings import documented
from .._undefined import Mode
from ..metrics._naming import MetricsLike
from ..uncertainty.statistics import has_rows
from ._learner import Examples, Fit, as_data, as_target
from ._models import Model, read_model
from ._nested import uses_groups
from ._parameters import PARAMETERS
from ._protocol import Protocol, can_keep_groups, splits_of, with_folds
from ._refit import FoldError, Run, refit
from ._scoring import Scorer, copy_of, mean_of_defined
from ._splitter import RandomState, Split, common_length, in_memory
from .folds import unlisted
from .result import CrossValidation


@documented(PARAMETERS)
def cross_validate(
    model: Model,
    X: Any,
    y: ArrayLike | None,
    *,
    metrics: MetricsLike | None = None,
    cv: Protocol = None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    fit_params: Mapping[str, Any] | None = None,
    return_train_score: bool = False,
    return_model_size: bool = False,
    return_estimator: bool = False,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: bool | None = None,
    **options: Any,
) -> CrossValidation:
    """Fit a new model on each split of the rows, and score it on the rows left out.

    A model that fails raises `FoldError`, which keeps the folds that finished.

    Parameters
    ----------
    y : array of shape (n, ...) or None
        The true labels or values. None if no metric takes a truth.
    metrics : str, callable, list or dict, optional
        Scalar metrics. The default is accuracy for a classifier and R2 for a regressor.
    sample_weight : array of shape (n,), optional
        Weights for the scores. Those for the fit go in `fit_params`.
    fit_params : dict, optional
        Keywords for `fit`. Those with n entries are cut to the training rows.
    return_train_score : bool
        Whether to score the training rows too, in `train_scores`.
    return_model_size : bool
        Whether to measure each fitted model's pickle, in `model_bytes`.
    return_estimator : bool
        Whether to keep each fitted model, in `estimators`.
    random_state : int or numpy.random.Generator, optional
        Shuffles the folds when `cv` is a number. Its fixed default makes any two calls comparable.

    Returns
    -------
    CrossValidation
        Each metric's `(folds,)` scores with their mean, and the out-of-fold predictions.

    Examples
    --------
    >>> import numpy as np
    >>> def nearest(X_train, y_train, X_test):
    ...     return y_train[np.abs(X_test[:, None] - X_train).argmin(axis=1)]
    >>> cv = cross_validate(nearest, np.r_[0:10, 20:30], [0] * 10 + [1] * 10, metrics=["accuracy", "f1"], cv=5)
    >>> cv.scores["accuracy"], cv.pooled["f1"]
    (array([1., 1., 1., 1., 1.]), np.float64(1.0))
    """
    X, y, groups, sample_weight = in_memory(X=X, y=y, groups=groups, sample_weight=sample_weight)
    options, fit_params = (dict(zip(x, in_memory(**x), strict=True)) for x in (options, fit_params or {}))
    n = common_length(X=X, y=y, groups=groups, sample_weight=sample_weight)
    source = read_model(model, X := as_data(X))
    scorer = Scorer(source, y, metrics, options, sample_weight)
    for_fit = {f"fit_params[{name!r}]": x for name, x in fit_params.items() if has_rows(x, n)}
    if for_fit or scorer.per_row:
        common_length(X=X, y=y, **scorer.per_row, **for_fit)
    for name, asked in (("return_model_size", return_model_size), ("return_estimator", return_estimator)):
        if asked and not source.is_estimator:
            raise ValueError(f"{name}=True needs an estimator: a callable leaves no fitted model.")
    if groups is None and can_keep_groups(cv):
        groups = scorer.per_row.get("query")  # part of a query ranks more easily than the whole
    cv = with_folds(cv, X, y, groups, scorer.has_classes, random_state)
    examples = Examples(X, as_target(y, scorer.truth), as_data(groups))
    splits, total = splits_of(cv, *examples[:3])
    if not return_train_score:
        splits = unlisted(cv, X, groups) or splits
    if not uses_groups(source.example):
        if groups is not None and not hasattr(cv, "split"):
            raise ValueError(
                "groups has no effect on splits that are given as indices. Leave it out, or pass a splitter."
            )
        examples = examples._replace(groups=None)

    keep = {"on_train": return_train_score, "weigh_model": return_model_size, "keep_model": return_estimator}
    learner, ledger = scorer.learner(fit_params=fit_params, **keep), _Ledger(scorer, n, return_model_size)
    try:
        refit(learner, examples, splits, Run("cross_validate", total, n_jobs, progress), ledger.record)
    except FoldError as error:
        if ledger.folds:
            error.finished = ledger.result("quiet")
            error.add_note(f"The {len(ledger.folds)} folds that finished are in this error's .finished.")
        raise
    scorer.warn_of_undefined(len(ledger.folds), "folds", " Use .pooled, or larger or stratified folds.")
    return ledger.result("direct")


class _Fold(NamedTuple):
    number: int
    test: Array
    training_set: tuple[int, int]
    fit: Fit
    scores: dict[str, float]
    train_scores: dict[str, float]


@dataclass
class _Ledger:
    """Scores each fold as it arrives, and keeps only what the result needs of it."""

    scorer: Scorer
    n_rows: int
    with_sizes: bool
    folds: list[_Fold] = field(default_factory=list)

    def record(self, number: int, split: Split, fit: Fit) -> None:
        train, test = split
        scores, train_scores = self.scorer.of_fold(self.scorer.at(test), fit.responses), {}
        if fit.train_responses:
            train_scores = self.scorer.of_fold(self.scorer.at(train), fit.train_responses, note=False)
        total = comb(train.n, 2) - int(test.sum()) if isinstance(train, AllBut) else int(namespace(train).sum(train))
        # A model may write every fold's predictions into one buffer.
        kept = fit._replace(responses={method: copy_of(x) for method, x in fit.responses.items()}, train_responses={})
        self.folds.append(_Fold(number, test, (train.shape[0], total), kept, scores, train_scores))

    def _entries(self) -> tuple[Callable[[Array], Array], Array, Array]:
        """A function that sorts each run of n predictions by row, and their rows and folds in that order."""
        like, n = self.folds[0].test, self.n_rows
        xp = namespace(like)
        rows = xp.concat([follow(fold.test, like, "A split", "the first") for fold in self.folds])
        order = sorting_order(rows if rows.shape[0] <= n else rows + arange(rows.shape[0], like) // n * n)

        def arranged(x: Array) -> Array:
            return x if order is None else subset(x, order)

        sizes = np.array([fold.test.shape[0] for fold in self.folds])
        return arranged, arranged(rows), arranged(spread(place([fold.number for fold in self.folds], like), sizes))

    def result(self, mode: Mode) -> CrossValidation:
        folds, scorer = self.folds, self.scorer
        arranged, rows, fold_of_entry = self._entries()
        first = next(iter(folds[0].fit.responses.values()))
        device = device_of(first, as_array(first, "The predictions"))

        def export(x: Array) -> Array:
            return x if is_text(x) else device.export(follow(x, device.like, "y", "the predictions"))

        def by_fold(values: list[Any]) -> Array:
            return device.export(place(values, device.like))

        responses = {}
        for method in folds[0].fit.responses:
            parts = [as_array(fold.fit.responses[method], method) for fold in folds]
            if len(shapes := {tuple(part.shape[1:]) for part in parts}) > 1:
                raise ValueError(
                    f"A row's predictions have the shapes {sorted(shapes)} in different folds. "
                    "Return the same shape in all, with a column for every class."
                )
            responses[method] = export(arranged(namespace(parts[0]).concat(parts)))
        targets = scorer.at(rows)
        pooled = scorer.of_all(targets, responses, mode)
        scores = {name: [fold.scores[name] for fold in folds] for name in scorer.metrics}
        y_score = responses.get("predict_proba", responses.get("decision_function"))
        in_use = [min(self.n_rows, fold.test.shape[0] + fold.training_set[0]) for fold in folds]
        return CrossValidation(
            scores={name: by_fold(values) for name, values in scores.items()},
            mean={name: device.export(mean_of_defined(values)) for name, values in scores.items()},
            std={name: device.export(_std(values)) for name, values in scores.items()},
            pooled={name: device.export(value) for name, value in pooled.items()},
            predictions=responses.get("predict", y_score),
            y_score=y_score,
            y_true=None if targets.truth is None else export(targets.truth),
            rows=export(rows),
            folds=export(fold_of_entry),
            classes=None if scorer.classes is None else list(scorer.classes),
            fit_time=by_fold([fold.fit.fit_time for fold in folds]),
            predict_time=by_fold([fold.fit.predict_time for fold in folds]),
            train_scores={name: by_fold([f.train_scores[name] for f in folds]) for name in folds[0].train_scores}
            or None,
            model_bytes=by_fold([fold.fit.model_bytes for fold in folds]) if self.with_sizes else None,
            fold_numbers=[fold.number for fold in folds],
            test_fraction=sum(fold.test.shape[0] for fold in folds) / sum(in_use),
            higher_is_better={name: getattr(m.metric, "higher_is_better", None) for name, m in scorer.metrics.items()},
            _training_sets=[fold.training_set for fold in folds],
            estimators=None if folds[0].fit.model is None else [fold.fit.model for fold in folds],
        )


def _std(values: list[float]) -> float:
    defined = [value for value in values if value == value]
    return float(np.std(defined, ddof=1)) if len(defined) > 1 and np.isfinite(defined).all() else np.nan
