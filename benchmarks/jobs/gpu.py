"""Work of a size that fills a large GPU, against the peers that run there."""

from functools import partial

import numpy as np

import xpeval as xe
from benchmarks import data
from benchmarks.job import Job, Peer
from benchmarks.jobs.streaming import THREE, epoch
from benchmarks.peers import torcheval, torchmetrics

N, RESAMPLES, PEER_RESAMPLES = 100_000_000, 10_000, 100


def interval(y, scores):
    result = xe.bootstrap("roc_auc", y, scores, n_resamples=RESAMPLES, method="percentile", random_state=0)
    return result.low, result.high


def bootstrapper(module, y, scores):
    levels = scores.new_tensor([0.025, 0.975])
    metric = module.classification.BinaryAUROC(validate_args=False)
    wrapped = module.wrappers.BootStrapper(metric, PEER_RESAMPLES, quantile=levels, sampling_strategy="multinomial")
    wrapped.to(scores.device).update(scores, y)
    return wrapped.compute()["quantile"]


def inputs(n):
    x = np.random.default_rng(0).random((n, 50), "float32")
    return x, x[:, 0] + x[:, 1] ** 2


def both(name, **options):
    return [torcheval(name, **options), torchmetrics(name, **options)]


job = partial(Job, group="gpu")
JOBS = [
    job("ROC AUC, 100M float32", partial(data.scores, N), xe.roc_auc_score, both("binary_auroc")),
    job(
        "One-vs-rest AUC, 50k x 1000, GPU peers",
        partial(data.class_scores, 50_000, 1000),
        xe.roc_auc_score,
        both("multiclass_auroc", num_classes=1000),
    ),
    job(
        "Macro F1, 100M labels, 100 classes",
        partial(data.labels, N, 100),
        partial(xe.f1_score, average="macro"),
        both("multiclass_f1_score", num_classes=100, average="macro"),
    ),
    job("R2, 100M float32", partial(data.values, N, "float32"), xe.r2_score, both("r2_score")),
    epoch("1000 updates of 256 x 10, GPU peers", 1000, 256, THREE, "gpu"),
    job(
        "Bootstrap AUC, 1M x 10,000",
        partial(data.scores, N // 100),
        interval,
        [Peer("torchmetrics", "torchmetrics", bootstrapper, tensors=True, share=PEER_RESAMPLES / RESAMPLES)],
        tolerance=1e-3,
    ),
    job("PAWN, 10M x 50", partial(inputs, N // 10), lambda x, y: xe.pawn(x, y).median),
]
