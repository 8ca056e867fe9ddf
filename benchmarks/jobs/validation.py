"""Splitting and refitting. The model does nothing, so that the time is all the library's own."""

from functools import partial

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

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


class Shifted(RegressorMixin, BaseEstimator):
    """Its last feature, plus the mean of the targets."""

    def fit(self, X, y):
        self.shift_ = y.mean()
        return self

    def predict(self, X):
        return X[:, -1] + self.shift_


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


def totals(splitter, X):
    """The total size of the training sets, and the test sets' mean share of the rows."""
    train, test = all_indices(splitter, X)
    return train, test / (len(X) * splitter.get_n_splits(X))


def splits(name, n, ours, theirs, peer=("scikit-learn", "sklearn.model_selection"), target=2, **options):
    """`ours` and `theirs` make a splitter, given their library's module."""
    peers = [Peer(*peer, lambda module, X: totals(theirs(module), X))]
    return job(name, lambda: labelled(n)[:1], lambda X: totals(ours(xe), X), peers, target, **options)


def leave_one_out(module):
    return module.LeaveOneOut()


def repeated_holdout(name, n):
    return splits(
        name,
        n,
        lambda m: m.HoldOut(0.25, n_repeats=5, random_state=0),
        lambda m: m.ShuffleSplit(5, test_size=0.25, random_state=0),
    )


def decomposition(name, model, loss, their_loss):
    """Each side draws its own 200 samples, so the parts agree within Monte Carlo error."""

    def ours(X, y):
        parts = xe.bias_variance(model, X[2000:], y[2000:], X[:2000], y[:2000], loss=loss, random_state=0)
        return parts.loss, parts.bias, parts.variance

    def theirs(module, X, y):
        return module.bias_variance_decomp(model, X[2000:], y[2000:], X[:2000], y[:2000], their_loss, random_seed=0)

    peers = [Peer("mlxtend", "mlxtend.evaluate", theirs)]
    return job(name, partial(features, 12_000), ours, peers, 2, tolerance=2e-3, host_only=True)


def comparison(name, sizes):
    learners = dict.fromkeys("abc", Idle())

    def theirs(module, *datasets):
        cv = module.StratifiedKFold(10, shuffle=True, random_state=0)
        return [module.cross_val_score(model, X, y, cv=cv).mean() for X, y in datasets for model in learners.values()]

    def ours(*datasets):
        return xe.compare_learners(learners, dict(enumerate(datasets))).scores

    return job(name, lambda: tuple(map(features, sizes)), ours, sklearn(theirs), 2, host_only=True)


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


def scoring(name, n):
    def run(scorer, X, y):
        return scorer(Idle().fit(X, y), X, y)

    theirs = Peer("scikit-learn", "sklearn.metrics", lambda m, X, y: run(m.get_scorer("roc_auc"), X, y))
    return job(name, partial(features, n), lambda X, y: run(xe.scorer("roc_auc"), X, y), [theirs], 2, host_only=True)


def in_time(module):
    return module.TimeSeriesSplit(10)


job = partial(Job, group="validation")
JOBS = [
    folds("Stratified 10-fold, 10M", partial(labelled, 10**7), "StratifiedKFold", 5),
    folds("Stratified 10-fold, 1M, 1000 classes", partial(labelled, 10**6, 1000), "StratifiedKFold", 2),
    folds("Stratified 10-fold, 1000", partial(labelled, 1000), "StratifiedKFold", 2),
    folds("Plain 10-fold, 1M", partial(labelled, 10**6), "KFold", 2, stratify=False),
    folds("Plain 10-fold, 1000", partial(labelled, 1000), "KFold", 2, stratify=False),
    folds("Stratified group folds, 1M in 100k", partial(labelled, 10**6, 2, 10**5), "StratifiedGroupKFold", 100),
    folds("Group folds, 1M in 100k", partial(labelled, 10**6, 2, 10**5), "GroupKFold", 2, stratify=False),
    splits("10 folds in order, 20k", 20_000, lambda m: m.KFold(10, shuffle=False), lambda m: m.KFold(10)),
    splits("Leave one out, 2000", 2000, leave_one_out, leave_one_out),
    splits("10 splits in time, 1M", 10**6, in_time, in_time, target=None),  # both only slice one range
    scoring("A scorer of AUC, 1M", 10**6),
    scoring("A scorer of AUC, 1000", 1000),
    repeated_holdout("Five hold-outs, 1M", 10**6),
    repeated_holdout("Five hold-outs, 1000", 1000),
    splits(
        "Out of bag, 20k x 50",
        20_000,
        lambda m: m.OutOfBag(50, random_state=0),
        lambda m: m.BootstrapOutOfBag(50, random_seed=0),
        ("mlxtend", "mlxtend.evaluate"),
        tolerance=2e-3,
    ),
    decomposition("Bias and variance, squared, 10k x 200", Shifted(), "squared", "mse"),
    decomposition("Bias and variance, 0-1, 10k x 200", Idle(), "0-1", "0-1_loss"),
    comparison("Compare 3 learners on 3 data sets", (200, 1000, 20_000)),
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
