"""Work of a size that fills a large GPU, against the peers that run there."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

import xpeval as xe
from benchmarks import data
from benchmarks.job import Job, Peer
from benchmarks.jobs.streaming import THREE, epoch
from benchmarks.peers import torcheval, torchmetrics

RESAMPLES, PEER_RESAMPLES = 10_000, 100


class Work(NamedTuple):
    job: Callable[[int], Job]
    """The job at any size."""
    size: int
    """The size in the table, at which the targets hold."""
    ratio: float | None = None
    seconds: float | None = None
    largest: int | None = None
    """Where the search for the size from which the GPU wins starts, if above `size`."""
    unit: str = "rows"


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


def auc(n):
    return job(f"ROC AUC, {n:,} float32", partial(data.scores, n), xe.roc_auc_score, both("binary_auroc"))


def one_vs_rest(n):
    peers = both("multiclass_auroc", num_classes=1000)
    return job(f"One-vs-rest AUC, {n:,} x 1000", partial(data.class_scores, n, 1000), xe.roc_auc_score, peers)


def f1(n):
    peers = both("multiclass_f1_score", num_classes=100, average="macro")
    ours = partial(xe.f1_score, average="macro")
    return job(f"Macro F1, {n:,} labels, 100 classes", partial(data.labels, n, 100), ours, peers)


def r2(n):
    return job(f"R2, {n:,} float32", partial(data.values, n, "float32"), xe.r2_score, both("r2_score"))


def updates(n):
    return epoch(f"1000 updates of {n:,} x 10, three metrics", 1000, n, THREE, "gpu")


def bootstrap(n):
    peer = Peer("torchmetrics", "torchmetrics", bootstrapper, tensors=True, share=PEER_RESAMPLES / RESAMPLES)
    # Each draws its own resamples, so the ends agree to about a standard error.
    return job(
        f"Bootstrap AUC, {n:,} x {RESAMPLES:,}", partial(data.scores, n), interval, [peer], tolerance=0.5 / n**0.5
    )


def pawn(n):
    return job(f"PAWN, {n:,} x 50", partial(inputs, n), lambda x, y: xe.pawn(x, y).median)


# The slowest comes last, so that a run that is cut short has the others.
WORK = [
    Work(auc, 100_000_000, ratio=3, seconds=0.01),
    Work(one_vs_rest, 50_000, ratio=10),
    Work(f1, 100_000_000, ratio=2),
    Work(r2, 100_000_000, ratio=2),
    Work(updates, 256, ratio=3, largest=16_384, unit="rows a batch"),
    Work(pawn, 10_000_000, seconds=0.15),
    Work(bootstrap, 1_000_000, ratio=20, seconds=0.5),
]
JOBS = [work.job(work.size) for work in WORK]
