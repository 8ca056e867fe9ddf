"""A call of every public function, on one set of data."""

from functools import cache, partial
from types import SimpleNamespace

import numpy as np

import xpeval as xe
from tests.cases import data, scalar_calls
from xpeval._array import namespace, to_host, widen

_RESAMPLING = {"n_resamples": 16, "random_state": 0}


def n_rows(backend):
    """A GPU sorts and scans long arrays with other kernels than those that the rest of the suite reaches."""
    return 2400 if backend.name == "torch-as-gpu" else 100_000


@cache
def _on_host(n):
    """The scores and values are exact in both 16-bit types."""
    rng = np.random.default_rng(0)
    (y, score), (classes, scores) = data("binary-scores", n), data("multiclass-scores", n)
    table = np.round(rng.uniform(1, 2, (n, 3)) * 64) / 64
    return {
        "y": y,
        "score": score,
        "other": data("binary-scores", n, 1)[1],
        "classes": classes,
        "scores": scores,
        "table": table,
        "value": table[:, 0] + table[:, 1],
        "guess": table[:, 0] + table[:, 2],
        "folds": table[:10, :],
        "group": rng.integers(0, 50, n),
        "weight": rng.random(n),
        "risk": score.clip(1 / 64, 63 / 64),
        "relevant": np.eye(4, dtype=np.int64)[classes],
    }


def inputs(backend, n, dtype="float32"):
    arrays = _on_host(n)
    narrow = {name for name, x in arrays.items() if x.dtype.kind == "f" and name != "weight"}
    return SimpleNamespace(**{name: backend(x, dtype if name in narrow else None) for name, x in arrays.items()})


def numbers(result):
    """Nested tuples, lists and dicts of arrays as one host vector."""
    if isinstance(result, dict | tuple | list):
        return np.concatenate([numbers(x) for x in (result.values() if isinstance(result, dict) else result)])
    return np.ravel(result if isinstance(result, float) else to_host(result)).astype(np.float64)


def _model(x):
    x = widen(x)
    return x[:, 0] + x[:, 1] * x[:, 1]


def _learner(x_train, y_train, x_test):
    return widen(x_test[:, 0]) + namespace(y_train).mean(widen(y_train) - widen(x_train[:, 0]))


def _ends(result):
    return result.estimate, result.low, result.high


def accumulated(d, **options):
    acc = xe.Accumulator(["accuracy", "f1_macro", "roc_auc", "log_loss"], from_logits=True, **options)
    for part in (slice(0, 7), slice(7, 300), slice(300, None)):
        acc.update(d.classes[part], d.scores[part, :], sample_weight=d.weight[part])
    return acc


def _scalar(metric, truth, prediction, weighted, d):
    return metric(getattr(d, truth), getattr(d, prediction), sample_weight=d.weight if weighted else None)


def _scalar_metrics():
    """Each metric on class scores or on values, and the ranking ones on weighted binary scores too."""
    arguments = {"multiclass-scores": ("classes", "scores", False), "binary-risks": ("y", "risk", True)}
    arguments |= dict.fromkeys(("regression", "regression-positive"), ("value", "guess", True))
    arguments |= dict.fromkeys(("queries-grades", "queries-labels"), ("relevant", "scores", False))
    for case in scalar_calls():
        metric, kind = case.values
        if kind == "binary-scores" and "roc_auc" in case.id:
            yield case.id, partial(_scalar, metric, "y", "score", True)
        elif kind in arguments and not case.id.endswith("weighted"):
            yield case.id, partial(_scalar, metric, *arguments[kind])


@xe.mean_metric(higher_is_better=False)
def _cubed(xp, y_true, y_pred):
    return xp.abs(y_true - y_pred) ** 3


@xe.count_metric(higher_is_better=True)
def _product(xp, counts):
    return counts.tp * counts.tn


@xe.sweep_metric(higher_is_better=True, reduce="max")
def _best_gain(xp, at):
    return at.tp - at.fp


def _analysed(make, analyse, d, **sizes):
    x = make([(0, 1)] * 2, like=d.weight, random_state=0, **sizes)
    return analyse(x, _model(x))


def _compared(d):
    models = {name: xe.Accumulator("brier") for name in ("score", "other")}
    for name, acc in models.items():
        acc.update(d.y, getattr(d, name), groups=d.group)
    return _ends(xe.compare(models, method="basic", **_RESAMPLING).difference("brier", "score", "other"))


# The keys start with the function's name.
EXACT = {
    **dict(_scalar_metrics()),
    **{
        name: lambda d, name=name: getattr(xe, name)(d.y, d.score, threshold=0.5)
        for name in ("class_likelihood_ratios", "positive_likelihood_ratio", "negative_likelihood_ratio")
    },
    "hamming_loss": lambda d: xe.hamming_loss(d.classes, d.scores),
    "zero_one_loss": lambda d: xe.zero_one_loss(d.classes, d.scores),
    "d2_brier_score": lambda d: xe.d2_brier_score(d.y, d.score),
    "mean_score": lambda d: xe.mean_score(d.value, sample_weight=d.weight),
    "pass_at_k": lambda d: xe.pass_at_k(d.relevant, k=2),
    "mean_metric": lambda d: _cubed(d.value, d.guess),
    "count_metric": lambda d: _product(d.y, d.score, threshold=0.5),
    "sweep_metric": lambda d: _best_gain(d.y, d.score),
    "decision_curve": lambda d: xe.decision_curve(d.y, d.risk),
    "confusion_matrix_at_thresholds": lambda d: xe.confusion_matrix_at_thresholds(d.y, d.score),
    "metric_at_thresholds": lambda d: xe.metric_at_thresholds(d.y, d.score, xe.f1_score),
    "scorer": lambda d: xe.scorer("r2")(SimpleNamespace(predict=_model), d.table, d.value),
    "auc": lambda d: xe.auc(*xe.roc_curve(d.y, d.score, sample_weight=d.weight)[:2]),
    "roc_curve": lambda d: xe.roc_curve(d.y, d.score),
    "precision_recall_curve": lambda d: xe.precision_recall_curve(d.y, d.score, sample_weight=d.weight),
    "det_curve": lambda d: xe.det_curve(d.y, d.score),
    "cost_curve": lambda d: xe.cost_curve(d.y, d.score),
    "calibration_curve": lambda d: xe.calibration_curve(d.y, d.score, strategy="quantile"),
    "threshold_sweep": lambda d: xe.threshold_sweep(d.y, d.score).metric("f1"),
    "best_threshold": lambda d: xe.best_threshold(d.y, d.score),
    "confusion_matrix": lambda d: xe.confusion_matrix(d.classes, d.scores, sample_weight=d.weight),
    "multilabel_confusion_matrix": lambda d: xe.multilabel_confusion_matrix(d.classes, d.scores),
    "precision_recall_fscore_support": lambda d: xe.precision_recall_fscore_support(d.classes, d.scores),
    "classification_report": lambda d: xe.classification_report(d.classes, d.scores, output_dict=True),
    "pool_confusion_matrices": lambda d: xe.pool_confusion_matrices(
        xe.multilabel_confusion_matrix(d.classes, d.scores)
    ),
    "Accumulator": lambda d: accumulated(d).compute(),
    "Accumulator-capped": lambda d: accumulated(d, max_bins=64).compute(),
    "Accumulator-merged": lambda d: accumulated(d).merge(accumulated(d)).compute(),
    "binomial_test": lambda d: _ends(xe.binomial_test(d.classes, d.scores, error_rate=0.4)),
    "mcnemar_test": lambda d: _ends(xe.mcnemar_test(d.y, d.score, d.other, threshold=0.5)),
    "delong_interval": lambda d: _ends(xe.delong_interval(d.y, d.score, groups=d.group)),
    "delong_test": lambda d: _ends(xe.delong_test(d.y, d.score, d.other)),
    "t_test": lambda d: _ends(xe.t_test(d.folds[:, 0], expected=1.5)),
    "paired_t_test": lambda d: _ends(xe.paired_t_test(d.folds[:, 0], d.folds[:, 1], test_fraction=0.1)),
    "t_test_5x2cv": lambda d: xe.t_test_5x2cv(d.folds[:5, :2], d.folds[5:, :2]).pvalue,
    "friedman_test": lambda d: xe.friedman_test(d.folds).pvalue,
    "nemenyi_test": lambda d: xe.nemenyi_test(d.folds).pvalues,
    "train_test_split": lambda d: xe.train_test_split(d.value, test_size=0.25, stratify=d.classes, random_state=0),
    "KFold": lambda d: list(xe.KFold(2, stratify=True, random_state=0).split(d.table, d.y, d.group)),
    "TimeSeriesSplit": lambda d: list(xe.TimeSeriesSplit(2).split(d.table)),
    "HoldOut": lambda d: list(xe.HoldOut(random_state=0).split(d.table)),
    "OutOfBag": lambda d: list(xe.OutOfBag(2, random_state=0).split(d.table)),
    "LeaveOneOut": lambda d: next(iter(xe.LeaveOneOut().split(d.table))),
    "cross_validate": lambda d: (
        xe.cross_validate(_learner, d.table, d.value, metrics="r2", cv=xe.KFold(2, random_state=0)).pooled
    ),
    "compare_learners": lambda d: (
        xe.compare_learners(
            dict.fromkeys("ab", _learner), {"one": (d.table, d.value)}, metric="r2", cv=xe.HoldOut(random_state=0)
        ).scores
    ),
    "bootstrap_632": lambda d: (
        (
            xe.bootstrap_632(_learner, d.table, d.value, metric="mean_absolute_error", n_resamples=2, random_state=0)
        ).estimate
    ),
    "bias_variance": lambda d: (
        xe.bias_variance(_learner, d.table, d.value, d.table, d.value, n_rounds=2, random_state=0).loss
    ),
    "pawn": lambda d: xe.pawn(d.table, d.value).ks,
    "pawn_model": lambda d: xe.pawn_model(_model, d.table, n_values=2).ks,
    "sobol": lambda d: xe.sobol(_model, [(0, 1)] * 2, n_samples=1024, like=d.weight, random_state=0).total_order,
    "sobol_samples": lambda d: xe.sobol_samples([(0, 1)] * 2, n_samples=64, like=d.weight, random_state=0),
    "sobol_indices": lambda d: _analysed(xe.sobol_samples, xe.sobol_indices, d, n_samples=256).total_order,
    "sobol_from_data": lambda d: xe.sobol_from_data(widen(d.table) + d.weight[:, None] / 64, d.value).first_order,
    "morris": lambda d: xe.morris(_model, [(0, 1)] * 2, like=d.weight, random_state=0).mu_star,
    "morris_samples": lambda d: xe.morris_samples([(0, 1)] * 2, like=d.weight, random_state=0),
    "morris_indices": lambda d: _analysed(xe.morris_samples, xe.morris_indices, d).mu_star,
    "gradient_sensitivity": lambda d: xe.gradient_sensitivity(_model, d.weight[:2], step=0.25).gradient,
    "one_at_a_time": lambda d: xe.one_at_a_time(_model, d.weight[:2]).outputs,
}

# A device draws other resamples than the host does.
RESAMPLED = {
    "bootstrap": lambda d: (
        xe.bootstrap("roc_auc", d.y, d.score, sample_weight=d.weight, method="percentile", **_RESAMPLING).distribution
    ),
    "bootstrap-counts": lambda d: _ends(xe.bootstrap("f1_macro", d.classes, d.scores, **_RESAMPLING)),
    "bootstrap-groups": lambda d: _ends(
        xe.bootstrap("r2", d.value, d.guess, groups=d.group, method="basic", **_RESAMPLING)
    ),
    "evaluate": lambda d: _ends(
        xe.evaluate(
            d.y, {"a": d.score, "b": d.other}, "brier_score_loss", by=d.classes > 0, method="basic", **_RESAMPLING
        ).difference("brier_score_loss", "a", "b", True)
    ),
    "curve_band": lambda d: _ends(xe.curve_band("roc", d.y, d.score, x=10, stratify=True, **_RESAMPLING)),
    "compare": _compared,
    "permutation_importance": lambda d: (
        xe.permutation_importance(_model, d.table, d.value, metric="mse", n_repeats=2, random_state=0).importances
    ),
    "pawn-resampled": lambda d: xe.pawn(d.table[:, :1], d.value, **_RESAMPLING).high,
}

CALLS = EXACT | RESAMPLED
