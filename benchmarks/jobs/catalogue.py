"""Every other metric, at a million rows and at a thousand."""

from functools import partial

import numpy as np
from scipy.spatial import ConvexHull

import xpeval as xe
from benchmarks import data
from benchmarks.job import Job, Peer
from benchmarks.peers import rapidstats, scors, sklearn, torcheval, torchmetrics

CLASSES = 10
LABELS, MULTICLASS = data.labels, partial(data.labels, n_classes=CLASSES)
SCORES, CLASS_SCORES = (
    partial(data.scores, dtype="float64"),
    partial(data.class_scores, n_classes=CLASSES, dtype="float64"),
)
MANY = {"num_classes": CLASSES}
COST = [[0, 1], [5, 0]]


def points(n):
    return np.linspace(0, 1, n), SCORES(n)[1]


def amounts(n):
    return tuple(np.abs(x) + 0.1 for x in data.values(n))


def tagged(n):
    return tuple(x.reshape(-1, CLASSES) for x in LABELS(n))


def coarse_scores(n):
    """scikit-learn reads all the rows for each threshold, so it gets only 11."""
    y, scores = SCORES(n)
    return y, scores.round(1)


def by_hand(formula):
    """A metric that scikit-learn lacks, as its users would write it."""
    return Peer("NumPy", "numpy", lambda _, y, p: formula(y, p))


def few(curve):
    return tuple(x[:: len(x) // 20 + 1] for x in curve[:2])


def derived(name, formula, **options):
    """A metric that scikit-learn lacks, as its users would get it from a function that it has."""
    return Peer("scikit-learn", "sklearn.metrics", lambda m, *data: formula(getattr(m, name)(*data, **options)))


def entry(name, make, *peers, pick=None, **options):
    """A metric with its namesake in scikit-learn, unless a derived one is among the peers."""
    function = partial(getattr(xe, name), **options)
    if not any(peer.name in ("scikit-learn", "NumPy") for peer in peers):
        peers += (derived(name, pick or (lambda result: result), **options),)
    return name, make, function if pick is None else lambda *data: pick(function(*data)), peers


def of_matrix(formula):
    return derived("confusion_matrix", lambda m: formula(*m.ravel()))


def of_roc(formula):
    return derived("roc_curve", lambda curve: formula(*curve[:2]), drop_intermediate=False)


def of_pr(formula):
    return derived("precision_recall_curve", lambda curve: formula(*curve[:2]))


def area_under_envelope(fpr, tpr):
    corners = np.sort(ConvexHull(np.vstack([np.column_stack([fpr, tpr]), [1, 0]])).vertices)[:-1]
    run, rise = np.diff(fpr[corners]), np.diff(tpr[corners])
    x = run / (run + rise)
    return np.trapezoid([0, *((1 - tpr[corners[1:]]) * x + fpr[corners[1:]] * (1 - x)), 0], [0, *x, 1])


def calibration_error(calibration, y, p):
    observed, expected = calibration.calibration_curve(y, p, n_bins=15)
    sizes = np.histogram(p, 15, (0, 1))[0]
    return np.average(np.abs(observed - expected), weights=sizes[sizes > 0])


ENTRIES = [
    entry(
        "accuracy_score",
        MULTICLASS,
        torcheval("multiclass_accuracy"),
        torchmetrics("multiclass_accuracy", average="micro", **MANY),
    ),
    entry("error_rate", LABELS, torchmetrics("binary_hamming_distance"), derived("zero_one_loss", float)),
    entry("balanced_accuracy_score", MULTICLASS, torchmetrics("multiclass_recall", **MANY)),
    entry(
        "precision_score",
        LABELS,
        torcheval("binary_precision"),
        torchmetrics("binary_precision"),
        rapidstats("confusion_matrix", "precision"),
    ),
    entry("recall_score", LABELS, torcheval("binary_recall"), torchmetrics("binary_recall")),
    entry(
        "specificity_score",
        LABELS,
        torchmetrics("binary_specificity"),
        of_matrix(lambda tn, fp, fn, tp: tn / (tn + fp)),
    ),
    entry(
        "negative_predictive_value",
        LABELS,
        torchmetrics("binary_negative_predictive_value"),
        of_matrix(lambda tn, fp, fn, tp: tn / (tn + fn)),
    ),
    entry(
        "false_positive_rate",
        LABELS,
        rapidstats("confusion_matrix", "fpr"),
        of_matrix(lambda tn, fp, fn, tp: fp / (tn + fp)),
    ),
    entry("f1_score", MULTICLASS, torchmetrics("multiclass_f1_score", **MANY), average="macro"),
    entry("fbeta_score", LABELS, torchmetrics("binary_fbeta_score", beta=2.0), beta=2),
    entry("jaccard_score", LABELS, torchmetrics("binary_jaccard_index")),
    entry("matthews_corrcoef", MULTICLASS, torchmetrics("multiclass_matthews_corrcoef", **MANY)),
    entry("cohen_kappa_score", MULTICLASS, torchmetrics("multiclass_cohen_kappa", **MANY)),
    entry("top_k_accuracy_score", CLASS_SCORES, torcheval("multiclass_accuracy", k=2)),
    entry("cost_sensitive_error", LABELS, derived("confusion_matrix", lambda m: (m * COST).sum() / m.sum()), cost=COST),
    entry(
        "confusion_matrix",
        MULTICLASS,
        torchmetrics("multiclass_confusion_matrix", **MANY),
        torcheval("multiclass_confusion_matrix", **MANY),
    ),
    entry("multilabel_confusion_matrix", MULTICLASS),
    entry("precision_recall_fscore_support", MULTICLASS),
    entry("classification_report", MULTICLASS, pick=lambda report: report["macro avg"]["f1-score"], output_dict=True),
    entry("threshold_sweep", SCORES, derived("confusion_matrix_at_thresholds", lambda c: few((c[4], c[3]))), pick=few),
    entry("roc_curve", SCORES, pick=few),
    entry("precision_recall_curve", SCORES, torchmetrics("binary_precision_recall_curve", pick=few), pick=few),
    entry("det_curve", SCORES, pick=few),
    entry("calibration_curve", SCORES, sklearn("calibration_curve", "sklearn.calibration")),
    entry("auc", points),
    entry("average_precision_score", SCORES, scors("average_precision"), torcheval("binary_auprc")),
    entry("break_even_point", SCORES, of_pr(lambda p, r: p[np.argmin(np.abs(p - r) + (r == 0))])),
    entry("expected_cost", SCORES, of_roc(area_under_envelope)),
    entry("ks_statistic", SCORES, rapidstats("max_ks"), of_roc(lambda fpr, tpr: np.abs(tpr - fpr).max())),
    entry(
        "sensitivity_at_specificity",
        SCORES,
        torchmetrics("binary_sensitivity_at_specificity", pick=lambda r: r[0], min_specificity=0.9),
        of_roc(lambda fpr, tpr: tpr[fpr <= 0.1].max()),
        specificity=0.9,
    ),
    entry(
        "precision_at_recall",
        SCORES,
        torchmetrics("binary_precision_at_fixed_recall", pick=lambda r: r[0], min_recall=0.9),
        of_pr(lambda p, r: p[r >= 0.9].max()),
        recall=0.9,
    ),
    entry("best_threshold", SCORES, of_pr(lambda p, r: np.nanmax(2 * p * r / (p + r))), pick=lambda best: best[1]),
    entry("log_loss", SCORES),
    entry("brier_score_loss", CLASS_SCORES),
    entry(
        "expected_calibration_error",
        SCORES,
        torchmetrics("binary_calibration_error"),
        Peer("scikit-learn", "sklearn.calibration", calibration_error),
    ),
    entry("zero_one_loss", LABELS, torchmetrics("binary_hamming_distance")),
    entry("hamming_loss", tagged, torchmetrics("multilabel_hamming_distance", num_labels=CLASSES, average="micro")),
    entry("class_likelihood_ratios", LABELS),
    entry("positive_likelihood_ratio", LABELS, derived("class_likelihood_ratios", lambda both: both[0])),
    entry("negative_likelihood_ratio", LABELS, derived("class_likelihood_ratios", lambda both: both[1])),
    entry("hinge_loss", CLASS_SCORES, torchmetrics("multiclass_hinge_loss", **MANY)),
    entry("d2_log_loss_score", SCORES),
    entry("d2_brier_score", CLASS_SCORES),
    entry("confusion_matrix_at_thresholds", SCORES, pick=few),
    entry(
        "metric_at_thresholds",
        coarse_scores,
        Peer("scikit-learn", "sklearn.metrics", lambda m, y, scores: m.metric_at_thresholds(y, scores, m.f1_score)),
        metric_func="f1",
    ),
    entry("mean_squared_log_error", amounts, torchmetrics("mean_squared_log_error")),
    entry("root_mean_squared_log_error", amounts),
    entry("mean_poisson_deviance", amounts, torchmetrics("tweedie_deviance_score", power=1)),
    entry("mean_gamma_deviance", amounts, torchmetrics("tweedie_deviance_score", power=2)),
    entry("mean_tweedie_deviance", amounts, torchmetrics("tweedie_deviance_score", power=1.3), power=1.3),
    entry("d2_tweedie_score", amounts, power=1.3),
    entry("mean_pinball_loss", data.values, alpha=0.9),
    entry("d2_pinball_score", data.values, alpha=0.9),
    *(
        entry(name, data.values, *peers)
        for name, peers in {
            "mean_squared_error": [
                torchmetrics("mean_squared_error"),
                torcheval("mean_squared_error"),
                rapidstats("mean_squared_error"),
            ],
            "root_mean_squared_error": [
                torchmetrics("mean_squared_error", squared=False),
                rapidstats("root_mean_squared_error"),
            ],
            "mean_absolute_error": [torchmetrics("mean_absolute_error")],
            "mean_absolute_percentage_error": [torchmetrics("mean_absolute_percentage_error")],
            "median_absolute_error": [],
            "max_error": [],
            "d2_absolute_error_score": [],
            "symmetric_mean_absolute_percentage_error": [
                torchmetrics("symmetric_mean_absolute_percentage_error"),
                by_hand(lambda y, p: 2 * np.mean(np.abs(y - p) / (np.abs(y) + np.abs(p)))),
            ],
            "weighted_absolute_percentage_error": [
                torchmetrics("weighted_mean_absolute_percentage_error"),
                by_hand(lambda y, p: np.abs(y - p).sum() / np.abs(y).sum()),
            ],
            "r2_score": [torchmetrics("r2_score"), torcheval("r2_score"), rapidstats("r2")],
            "explained_variance_score": [torchmetrics("explained_variance")],
        }.items()
    ),
]

JOBS = [
    Job(f"{name}, 1M", partial(make, 1_000_000), ours, list(peers), 2, group="1M")
    for name, make, ours, peers in ENTRIES
]
JOBS += [
    Job(f"{name}, 1000", partial(make, 1000), ours, [p for p in peers if p.name == "scikit-learn"], 3, group="1000")
    for name, make, ours, peers in ENTRIES
]
JOBS.append(
    Job(
        "One read of two int64 vectors, 1M",
        partial(LABELS, 1_000_000),
        lambda y, p: (y.max(), p.max()),
        host_only=True,
        group="1M",
    )
)
