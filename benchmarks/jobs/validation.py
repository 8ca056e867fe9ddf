"""Splitting and refitting. The model does nothing, so that the time is all the library's own."""

from functools import partial

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

import xpeval as xe
from benchmarks import data
from benchmarks.job import Job, Peer

METRICS = {
    "accuracy": "accuracy",
    "f1": "f1",
    "roc_auc": "roc_auc",
    "average_precision": "average_precision",
    "log_loss": "neg_log_loss",
}


class Idle(ClassifierMixin, BaseEstimator):
    """Its features are the class probabilities."""

    def fit(self, X, y):
        self.classes_ = np.arange(2)
        return self

    def predict(self, X):
        return (X[:, 1] > 0.5).astype(np.int64)

    def predict_proba(self, X):
        return X


def features(n):
    y, p = data.scores(n, "float64")
    return np.column_stack([1 - p, p]), y


def labelled(n, n_classes=2, n_groups=None):
    y = data.labels(n, n_classes)[0]
    return (y, y) if n_groups is None else (y, y, np.random.default_rng(1).integers(0, n_groups, n))


def all_indices(splitter, *arrays):
    """The totals of the training and of the test sets, which any right set of folds shares."""
    return tuple(np.sum([(len(train), len(test)) for train, test in splitter.split(*arrays)], axis=0).tolist())


def sklearn(run):
    return [Peer("scikit-learn", "sklearn.model_selection", run)]


def folds(name, make, theirs, target, stratify=True):
    return job(
        name,
        make,
        lambda *arrays: all_indices(xe.KFold(10, stratify=stratify, random_state=0), *arrays),
        sklearn(lambda m, *arrays: all_indices(getattr(m, theirs)(10, shuffle=True, random_state=0), *arrays)),
        target,
    )


def holdout(name, n, stratify):
    def run(module, X, y):
        return [len(x) for x in module.train_test_split(X, y, test_size=0.25, stratify=y if stratify else None)]

    return job(name, partial(features, n), partial(run, xe), sklearn(run), 2)


def cross_validation(name, n, target):
    """Each side makes its own shuffled, stratified folds, so the means agree within the folds' noise."""

    def ours(X, y):
        return tuple(xe.cross_validate(Idle(), X, y, metrics=list(METRICS)).mean.values())

    def theirs(module, X, y):
        cv = module.StratifiedKFold(10, shuffle=True, random_state=0)
        scores = module.cross_validate(Idle(), X, y, scoring=METRICS, cv=cv)
        return tuple(abs(scores[f"test_{metric}"].mean()) for metric in METRICS)

    return job(name, partial(features, n), ours, sklearn(theirs), target, tolerance=10 / n, host_only=True)


job = partial(Job, group="validation")
JOBS = [
    folds("Stratified 10-fold, 10M", partial(labelled, 10**7), "StratifiedKFold", 5),
    folds("Stratified 10-fold, 1M, 1000 classes", partial(labelled, 10**6, 1000), "StratifiedKFold", 2),
    folds("Stratified 10-fold, 1000", partial(labelled, 1000), "StratifiedKFold", 2),
    folds("Plain 10-fold, 1M", partial(labelled, 10**6), "KFold", 2, stratify=False),
    folds("Plain 10-fold, 1000", partial(labelled, 1000), "KFold", 2, stratify=False),
    folds("Stratified group folds, 1M in 100k", partial(labelled, 10**6, 2, 10**5), "StratifiedGroupKFold", 100),
    folds("Group folds, 1M in 100k", partial(labelled, 10**6, 2, 10**5), "GroupKFold", 2, stratify=False),
    holdout("Train-test split, 1M x 2", 10**6, False),
    holdout("Train-test split, 1M x 2, stratified", 10**6, True),
    holdout("Train-test split, 1000 x 2", 1000, False),
    cross_validation("Cross-validation, five metrics, 1M x 2", 10**6, 5),
    cross_validation("Cross-validation, five metrics, 1000 x 2", 1000, 2),
    job(
        "Bootstrap .632+, 10k x 200",
        partial(features, 10_000),
        lambda X, y: xe.bootstrap_632(Idle(), X, y, metric="accuracy", random_state=0).plain,
        [
            Peer(
                "mlxtend",
                "mlxtend.evaluate",
                lambda m, X, y: m.bootstrap_point632_score(Idle(), X, y, random_seed=0).mean(),
            )
        ],
        5,
        tolerance=1e-3,
        host_only=True,
    ),
]
