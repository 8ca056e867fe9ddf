"""Percentile intervals from 1000 resamples of 100,000 rows. The ends agree within Monte Carlo error."""

from functools import partial

import sklearn.metrics

import xpeval as xe
from benchmarks import data
from benchmarks.job import Job, Peer

N, RESAMPLES = 100_000, 1000


def ours(metric, method="percentile"):
    def run(y, prediction):
        interval = xe.bootstrap(metric, y, prediction, n_resamples=RESAMPLES, method=method, random_state=0)
        return interval.low, interval.high

    return run


def rapidstats(name, field=None):
    def run(module, *data):
        result = getattr(module.Bootstrap(RESAMPLES, method="percentile", seed=0), name)(*data)
        low, _, high = result if field is None else getattr(result, field)
        return low, high

    return Peer("rapidstats", "rapidstats", run)


def scipy(name, share):
    def run(stats, *data):
        function, size = getattr(sklearn.metrics, name), int(RESAMPLES * share)
        result = stats.bootstrap(data, function, paired=True, n_resamples=size, method="percentile", batch=10, rng=0)
        return tuple(result.confidence_interval)

    return Peer("SciPy", "scipy.stats", run, share=share, tolerance=2e-3)


def mean(values):
    interval = xe.bootstrap("mean", None, values, random_state=0)
    return interval.low, interval.high


def blocks(block_size):
    def run(y, prediction):
        return xe.bootstrap("mae", y, prediction, block_size=block_size, n_resamples=RESAMPLES, random_state=0).high

    return run


FOOSTRAP = Peer("foostrap", "foostrap", lambda m, x: m.foostrap(x, boot_samples=2000, random_state=0).ci)
SCORES = partial(data.scores, N, "float64")
JOBS = [
    Job(
        "Bootstrap AUC, 100k x 1000",
        SCORES,
        ours("roc_auc"),
        [rapidstats("roc_auc"), scipy("roc_auc_score", 0.1)],
        40,
        5e-4,
    ),
    Job("Bootstrap AUC, 100k x 1000, BCa", SCORES, ours("roc_auc", "bca"), tolerance=5e-4),
    Job(
        "Bootstrap F1, 100k x 1000",
        partial(data.labels, N),
        ours("f1"),
        [rapidstats("confusion_matrix", "fbeta"), scipy("f1_score", 0.1)],
        100,
        5e-4,
    ),
    Job(
        "Bootstrap RMSE, 100k x 1000",
        partial(data.values, N),
        ours("root_mean_squared_error"),
        [rapidstats("root_mean_squared_error"), scipy("root_mean_squared_error", 1)],
        3,
        5e-4,
    ),
    Job("Bootstrap mean, 20k x 2000, BCa", lambda: data.values(20_000)[:1], mean, [FOOSTRAP], 4, 2e-3),
    *(
        Job(
            f"Bootstrap MAE, 100k x 1000, block_size={size!r}",
            partial(data.values, N),
            blocks(size),
            group="uncertainty",
        )
        for size in (1, 24, "auto")
    ),
]
