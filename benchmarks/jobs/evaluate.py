"""Reports and bands, from 1000 resamples of 100,000 rows. The ends agree within Monte Carlo error."""

from functools import partial

import numpy as np
import sklearn.metrics
from scipy.special import expit

import xpeval as xe
from benchmarks.job import Job, Peer

N, RESAMPLES = 100_000, 1000
RATES = np.arange(1, 10) / 10
METRICS = ["roc_auc", "average_precision", "f1", "accuracy", "brier_score_loss"]
RATE_METRICS = ["accuracy", "recall", "precision"]


def models(n_labels=1):
    """The truth, a subgroup or cluster for each row, and each model's probabilities."""
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, N)
    scores = [expit(rng.normal(size=N) + shift * (y - 0.5)) for shift in (1.5, 1.4, 1.2)]
    return y, rng.integers(0, n_labels, N), *scores


def ours(labels_are=None):
    def run(y, labels, *scores):
        options = {labels_are: labels} if labels_are else {}
        report = xe.evaluate(
            y, dict(enumerate(scores)), METRICS, threshold=0.5, n_resamples=RESAMPLES, random_state=0, **options
        )
        if labels_are == "by":
            report.gaps()
        intervals = [report.get(metric, model) for model in report.models for metric in METRICS]
        return tuple(end for interval in intervals for end in (interval.low, interval.high))

    return run


def rapidstats(share):
    """Percentile intervals, which are its quickest, and one confusion matrix for both F1 and accuracy."""

    def run(module, y, _, *scores):
        bootstrap, intervals = module.Bootstrap(int(RESAMPLES * share), method="percentile", seed=0), []
        for score in scores:
            matrix = bootstrap.confusion_matrix(y, score >= 0.5)
            intervals += bootstrap.roc_auc(y, score), bootstrap.average_precision(y, score)
            intervals += matrix.fbeta, matrix.acc, bootstrap.brier_loss(y, score)
        return tuple(end for low, _, high in intervals for end in (low, high))

    return Peer("rapidstats", "rapidstats", run, share=share, tolerance=2e-3)


def gaps(y, by, score, *_):
    """The first subgroup's ends, which are what the peer has to compare."""
    report = xe.evaluate(y, score, RATE_METRICS, threshold=0.5, by=by, n_resamples=RESAMPLES, random_state=0)
    report.gaps()
    intervals = [report.get(metric, subgroup=0) for metric in RATE_METRICS]
    return tuple(end for interval in intervals for end in (interval.low, interval.high))


def metric_frame(share):
    def run(fairlearn, y, by, score, *_):
        metrics = {name: getattr(sklearn.metrics, f"{name}_score") for name in RATE_METRICS}
        options = {"n_boot": int(RESAMPLES * share), "ci_quantiles": [0.025, 0.975], "random_state": 0}
        frame = fairlearn.MetricFrame(
            metrics=metrics, y_true=y, y_pred=1 * (score >= 0.5), sensitive_features=by, **options
        )
        frame.difference_ci()
        return tuple(end[metric].iloc[0] for metric in RATE_METRICS for end in frame.by_group_ci)

    return Peer("fairlearn", "fairlearn.metrics", run, share=share, tolerance=2e-2)


def band(y, score):
    """The ends at false positive rates of 10% to 90%."""
    found = xe.curve_band("roc", y, score, x=RATES, n_resamples=RESAMPLES, random_state=0)
    return found.low, found.high


def band_loop(share):
    def run(metrics, y, score):
        rng, heights = np.random.default_rng(0), []
        for _ in range(int(RESAMPLES * share)):
            rows = rng.integers(y.size, size=y.size)
            heights.append(np.interp(RATES, *metrics.roc_curve(y[rows], score[rows], drop_intermediate=False)[:2]))
        return np.quantile(heights, [0.025, 0.975], axis=0)

    return Peer("scikit-learn in a loop", "sklearn.metrics", run, share=share, tolerance=5e-3)


job = partial(Job, tolerance=1e-3, group="uncertainty")
JOBS = [
    job("Evaluate 3 models x 5 metrics, 100k x 1000", models, ours(), [rapidstats(0.1)], 100),
    job("Evaluate the same, with 10 subgroups and their gaps", partial(models, 10), ours("by")),
    job("Evaluate the same, with 5000 clusters", partial(models, 5000), ours("groups")),
    job("Gaps of 10 subgroups, 3 rates, 100k x 1000", partial(models, 10), gaps, [metric_frame(0.02)], 100),
    job("ROC band, 100k x 1000", lambda: models()[:3:2], band, [band_loop(0.05)], 10),
]
