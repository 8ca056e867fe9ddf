"""Sweeps."""

from functools import partial

import numpy as np

import xpeval as xe
from benchmarks import data
from benchmarks.job import Job, Peer
from benchmarks.peers import rapidstats, scors, sklearn, torcheval, torchmetrics

N = 10_000_000
AUC = [
    scors("roc_auc"),
    rapidstats("roc_auc"),
    torcheval("binary_auroc"),
    torchmetrics("binary_auroc"),
    sklearn("roc_auc_score"),
]
AP = [
    scors("average_precision"),
    rapidstats("average_precision"),
    torcheval("binary_auprc"),
    torchmetrics("binary_average_precision"),
    sklearn("average_precision_score"),
]


def rounded():
    y, s = data.scores(N)
    return y, s.round(2)


def presorted():
    y, s = data.scores(N)
    order = np.argsort(s)
    return y[order], s[order]


def probes(curve):
    """A few points stand for a curve. Every peer can keep all the points, so they are compared like that."""
    return tuple(rate[:: len(rate) // 50] for rate in curve[:2])


def ends(curve):
    return len(curve[0]), *probes(curve)


JOBS = [
    Job("ROC AUC, 10M float32", partial(data.scores, N), xe.roc_auc_score, AUC, 6),
    Job("ROC AUC, 10M float64", partial(data.scores, N, "float64"), xe.roc_auc_score, AUC, 4),
    Job("ROC AUC, 10M rounded to 0.01", rounded, xe.roc_auc_score, AUC, 4),
    Job("ROC AUC, 10M presorted", presorted, xe.roc_auc_score, AUC, 2),
    Job(
        "ROC AUC, 3M Cauchy, 0.1% positive",
        partial(data.scores, 3_000_000, positives=0.001, tails="cauchy", logits=True),
        xe.roc_auc_score,
        [peer for peer in AUC if peer.name != "torchmetrics"],  # its sigmoid saturates, which changes the answer
        6,
    ),
    Job("ROC AUC, 1000 rows", partial(data.scores, 1000), xe.roc_auc_score, AUC[1:], 1.5),
    Job("Average precision, 10M float32", partial(data.scores, N), xe.average_precision_score, AP, 5),
    Job(
        "ROC curve, 10M float32, every point",
        partial(data.scores, N),
        lambda y, s: ends(xe.roc_curve(y, s, drop_intermediate=False)),
        [
            torchmetrics("binary_roc", pick=ends),
            Peer("scikit-learn", "sklearn.metrics", lambda m, y, s: ends(m.roc_curve(y, s, drop_intermediate=False))),
        ],
        4,
    ),
    Job(
        "ROC curve, 10M float32",
        partial(data.scores, N),
        lambda y, s: ends(xe.roc_curve(y, s)),
        [Peer("scikit-learn", "sklearn.metrics", lambda m, y, s: ends(m.roc_curve(y, s)))],
        4,
    ),
    Job(
        "One-vs-rest AUC, 50k x 1000",
        partial(data.class_scores, 50_000, 1000),
        xe.roc_auc_score,
        [
            torchmetrics("multiclass_auroc", num_classes=1000),
            torcheval("multiclass_auroc", num_classes=1000),
            sklearn("roc_auc_score", multi_class="ovr"),
        ],
        15,
    ),
]
