"""Seeded data of each kind, and a call of every declared metric on each kind that it takes."""

from functools import partial

import numpy as np
import pytest
from scipy.special import softmax

from xpeval.metrics._declare import DECLARED


def data(kind, n=120, seed=0):
    """`(y_true, y_pred)`. Scores have ties, and like the weights they are exact in float32."""
    rng = np.random.default_rng(seed)
    task, _, form = kind.partition("-")
    if form == "positive":
        return tuple(np.abs(x) + 1 / 8 for x in data(task, n, seed))
    if task == "regression":
        y = rng.normal(3, 2, (n, 3) if form == "outputs" else n)
        return np.round(y * 64) / 64, np.round((y + rng.standard_t(3, y.shape)) * 64) / 64
    if task == "queries":
        y = rng.choice([0, 0, 0, 1, 3 if form == "grades" else 1], (n, 6))
        return y, np.round(rng.normal(y / 2) * 2) / 2
    if task == "multiclass":
        y = rng.permutation(np.arange(n) % 4) if n < 50 else rng.choice(4, n, p=[0.4, 0.3, 0.2, 0.1])
        scores = rng.multinomial(64, softmax(rng.normal(size=(n, 4)) + np.eye(4)[y], axis=1)) / 64
        return y, scores.argmax(1) if form == "labels" else scores
    y = (rng.random((n, 3) if task == "multilabel" else n) < 0.4).astype(np.int64)
    scores = np.round(rng.beta(2 + y, 3 - y) * 64) / 64
    if form == "risks":
        return y, scores.clip(1 / 64, 63 / 64)
    return y, (scores >= 0.5).astype(np.int64) if form == "labels" else scores


def weights(n, seed=1):
    return np.random.default_rng(seed).integers(1, 200, n) / 64


_REQUIRED = {"beta": 2, "specificity": 0.75, "recall": 0.75, "power": 1.5, "alpha": 0.25}
_KINDS = {
    "labels": ["binary-labels", "multiclass-labels", "multiclass-scores", "multilabel-labels"],
    "scores": ["binary-scores", "multiclass-scores", "multilabel-scores"],
    "probabilities": ["binary-scores", "multiclass-scores", "multilabel-scores"],
    "values": ["regression", "regression-outputs"],
}
RANK_CORRELATIONS = ("spearman_corrcoef", "kendall_tau", "concordance_index")
_ONE_LABEL = ("balanced", "matthews", "cohen", "top_k", "cost_sensitive")
# For metrics of a narrower domain, or that are another's formula under a second name.
_OWN_KINDS = {
    **{f"mean_{name}": ["regression-positive"] for name in ("gamma_deviance", "poisson_deviance", "squared_log_error")},
    **{name: ["regression-positive"] for name in ("mean_tweedie_deviance", "d2_tweedie_score")},
    "root_mean_squared_log_error": ["regression-positive"],
    "d2_absolute_error_score": ["regression"],
    "d2_brier_score": ["binary-scores"],
    "d2_log_loss_score": ["multiclass-scores"],
    "hamming_loss": ["multiclass-labels", "multilabel-labels"],
    "hinge_loss": ["binary-scores", "multiclass-scores"],
    "negative_likelihood_ratio": ["binary-labels"],
    "positive_likelihood_ratio": ["binary-labels"],
    **{name: ["binary-risks"] for name in ("calibration_slope", "calibration_intercept", "net_benefit")},
    "zero_one_loss": ["multiclass-labels"],
}


def _kinds(metric):
    if "query" in metric.per_row and "average" not in metric.keywords:
        return ["queries-grades" if "k" in metric.keywords else "queries-labels"]
    if metric.name in _OWN_KINDS:
        return _OWN_KINDS[metric.name]
    return ["regression"] if "event" in metric.per_row else _KINDS[metric.needs]


def _calls(function, metric, kind):
    options = {name: value for name, value in _REQUIRED.items() if name in metric.keywords}
    if kind.startswith("multilabel") and metric.name.startswith(_ONE_LABEL):
        return
    if metric.name == "top_k_accuracy_score" and kind.startswith("binary"):
        options |= {"k": 1, "threshold": 0.5}
    if kind == "queries-grades":
        options["k"] = 3
    if metric.name == "net_benefit":
        options["threshold"] = 0.25
    if "cost" in metric.keywords:
        options["cost"] = [[0, 1], [4, 0]] if kind.startswith("binary") else np.arange(16).reshape(4, 4) % 5
    if metric.needs == "probabilities" and kind.startswith("multilabel"):
        options["multilabel"] = True
    if "average" not in metric.keywords or kind.startswith("binary"):
        yield options
        return
    yield options | {"average": "macro"}
    if metric.name in ("f1_score", "specificity_score", "roc_auc_score"):
        yield options | {"average": "micro"}
        yield options | {"average": "weighted"}
    if metric.name == "roc_auc_score" and kind.startswith("multiclass"):
        yield options | {"multi_class": "ovo"}
    if metric.name == "f1_score" and kind.startswith("multilabel"):
        yield options | {"average": "samples", "zero_division": 1}


def scalar_calls():
    """Parameters `(metric, kind)`. A newly declared metric is included without any change here."""
    for function, metric in DECLARED.items():
        if metric.is_scalar and metric.arguments[0]:
            for kind in _kinds(metric):
                for options in _calls(function, metric, kind):
                    variant = options.get("average") or options.get("multi_class") or ""
                    yield pytest.param(partial(function, **options), kind, id=f"{metric.name}-{kind}-{variant}")


# The laws show that the other backends agree with these.
uncompiled = pytest.mark.backends("numpy", "torch-as-gpu", "strict-float32", "torch-cuda", "cupy")
on_each_path = pytest.mark.backends("numpy", "numpy-kernels", "torch-as-gpu", "torch-cuda", "cupy")

every_metric = pytest.mark.parametrize(("metric", "kind"), list(scalar_calls()))
