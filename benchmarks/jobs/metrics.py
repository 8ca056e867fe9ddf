"""The main jobs among the metrics that need no sort."""

from functools import partial

import xpeval as xe
from benchmarks import data
from benchmarks.job import Job, Peer
from benchmarks.peers import rapidstats, sklearn, torcheval, torchmetrics

VALUES = partial(data.values, 10_000_000, "float32")

JOBS = [
    Job(
        "Macro F1, 10M labels, 100 classes",
        partial(data.labels, 10_000_000, 100),
        partial(xe.f1_score, average="macro"),
        [
            torchmetrics("multiclass_f1_score", num_classes=100),
            torcheval("multiclass_f1_score", num_classes=100, average="macro"),
            sklearn("f1_score", average="macro"),
        ],
        4,
    ),
    Job(
        "Binary F1, 1M",
        partial(data.labels, 1_000_000),
        xe.f1_score,
        [
            torcheval("binary_f1_score"),
            torchmetrics("binary_f1_score"),
            rapidstats("confusion_matrix", "fbeta"),
            sklearn("f1_score"),
        ],
        10,
    ),
    Job(
        "Top-5 accuracy, 50k x 1000",
        partial(data.class_scores, 50_000, 1000),
        partial(xe.top_k_accuracy_score, k=5),
        [
            torcheval("multiclass_accuracy", k=5),
            torchmetrics("multiclass_accuracy", num_classes=1000, top_k=5, average="micro"),
            sklearn("top_k_accuracy_score", k=5),
        ],
        2,
    ),
    *(
        Job(
            f"Log loss of logits, {rows:,} x 1000",
            partial(data.class_logits, rows, 1000),
            partial(xe.log_loss, from_logits=True),
            [Peer("Torch", "torch.nn.functional", lambda f, y, z: f.cross_entropy(z, y), tensors=True, tolerance=1e-5)],
            2,
        )
        for rows in (256, 20_000)
    ),
    Job(
        "Brier score, 1M",
        partial(data.scores, 1_000_000, "float64"),
        xe.brier_score_loss,
        [rapidstats("brier_loss"), sklearn("brier_score_loss")],
        10,
    ),
    Job(
        "MSE, 10M float32",
        VALUES,
        xe.mean_squared_error,
        [
            torchmetrics("mean_squared_error"),
            torcheval("mean_squared_error"),
            rapidstats("mean_squared_error"),
            sklearn("mean_squared_error"),
        ],
        2,
    ),
    Job(
        "R2, 10M float32",
        VALUES,
        xe.r2_score,
        [torchmetrics("r2_score"), torcheval("r2_score"), rapidstats("r2"), sklearn("r2_score")],
        2,
    ),
    Job(
        "Median error, 1M",
        partial(data.values, 1_000_000),
        xe.median_absolute_error,
        [sklearn("median_absolute_error")],
        3,
    ),
]
