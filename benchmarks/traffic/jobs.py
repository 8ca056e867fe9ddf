"""The calls that are counted. Scores are float32, labels int64 and logits bfloat16, unless a name says otherwise."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

import xpeval as xe
from benchmarks import data
from benchmarks.job import Peer
from benchmarks.jobs.queries import graded, retrieval
from benchmarks.peers import torcheval, torchmetrics

ROWS = 2**17
RESAMPLES = 64
PADDING = -100


class Job(NamedTuple):
    name: str
    data: Callable[[], tuple]
    """Makes the arguments. The largest has the job's elements."""
    ours: Callable
    peers: tuple[Peer, ...] = ()
    budget: float | None = None
    """The most bytes that may move for each element."""
    repeats: int = 1
    """How often each element is used: once for each resample, or for each update."""

    def tensors(self):
        return tuple(torch.as_tensor(x) for x in self.data())


def scores(dtype=torch.float32, n=ROWS // 4, **options):
    y, score = data.scores(n, **options)
    return y, torch.from_numpy(score).to(dtype)


def labels(n_classes, n=ROWS):
    """Unrelated predictions, on which torcheval moves least."""
    return tuple(np.random.default_rng(0).integers(0, n_classes, (2, n)))


def logits(n, n_classes):
    rng = np.random.default_rng(0)
    return rng.integers(0, n_classes, n), torch.from_numpy(rng.standard_normal((n, n_classes), "float32")).bfloat16()


def images(n=2, n_classes=21, side=64):
    y, scores = logits(n * side * side, n_classes)
    return y.reshape(n, side, side), scores.reshape(n, side, side, -1).permute(0, 3, 1, 2).contiguous()


def table(n=2**14, columns=10):
    x = np.random.default_rng(0).random((n, columns), "float32")
    return x, x[:, 0] + x[:, 1] ** 2


def with_weights(make):
    y, prediction = make()
    return y, prediction, np.random.default_rng(1).random(len(y), "float32")


def with_padding(make):
    y, prediction = make()
    return np.where(np.random.default_rng(1).random(len(y)) < 0.25, PADDING, y), prediction


def with_float_truth(make):
    y, prediction = make()
    return y.astype("float32"), prediction


def weighted(metric):
    return lambda y, prediction, weight: metric(y, prediction, sample_weight=weight)


def weighted_torcheval(name, argument):
    def run(functional, y, prediction, weight):
        return getattr(functional, name)(prediction, y, **{argument: weight})

    return (Peer("torcheval", "torcheval.metrics.functional", run),)


def feasible(peers, n_classes):
    """With very many classes, torchmetrics makes a table of all pairs, or launches operators for each class."""
    return peers[:1] if n_classes > 1000 else peers


def both(name, other=None, **options):
    peers = torcheval(name, **options), torchmetrics(other or name, **options)
    return feasible(peers, options.get("num_classes", 2))


def perplexity(**options):
    def run(functional, y, scores):
        return getattr(functional, "text", functional).perplexity(scores[None], y[None], **options)

    return Peer("torcheval", "torcheval.metrics.functional", run), Peer("torchmetrics", "torchmetrics.functional", run)


def accuracy(n_classes, k=1):
    return (
        torcheval("multiclass_accuracy", num_classes=n_classes, k=k),
        torchmetrics("multiclass_accuracy", num_classes=n_classes, top_k=k, average="micro"),
    )


def updates(metrics, **options):
    """Enough of them that a buffer of batches is emptied."""

    def run(y, prediction):
        acc = xe.Accumulator(metrics, **options)
        for _ in range(UPDATES):
            acc.update(y, prediction)
        return acc.compute()

    return run


def peer_updates(*names_and_options):
    def run(module, y, prediction):
        metrics = [getattr(module, name)(**options) for name, options in names_and_options]
        for metric in metrics:
            batch = (prediction[None], y[None]) if isinstance(metric, module.Perplexity) else (prediction, y)
            for _ in range(UPDATES):
                metric.update(*batch)
        return [metric.compute() for metric in metrics]

    return (Peer("torcheval", "torcheval.metrics", run),)


def one_vs_rest(n, k, budget=None):
    peers = both("multiclass_auroc", num_classes=k)
    return Job(f"One-vs-rest AUC, {k:,} classes", partial(data.class_scores, n, k), xe.roc_auc_score, peers, budget)


def f1(k, budget=None, n=ROWS):
    peers = both("multiclass_f1_score", num_classes=k, average="macro")
    return Job(f"Macro F1, {k:,} classes", partial(labels, k, n), macro_f1, peers, budget)


def of_logits(n, k, budget=None):
    make = partial(logits, n, k)
    losses = perplexity()[n > k :]  # torcheval's takes memory for every pair of rows
    return [
        Job(f"Log loss of logits, {k:,} classes", make, log_loss, losses, budget),
        Job(f"Accuracy of logits, {k:,} classes", make, xe.accuracy_score, accuracy(k), budget),
    ]


def bootstrap(name, metric, make, budget=None, **options):
    def run(y, prediction):
        return xe.bootstrap(metric, y, prediction, n_resamples=RESAMPLES, random_state=0, **options)

    jackknife = 0 if options.get("method") == "percentile" else 256
    return Job(name, make, run, budget=budget, repeats=RESAMPLES + jackknife)


def ndcg(n_queries, n_items, flat=False):
    def run(y, score):
        if not flat:
            return xe.ndcg_score(y, score, k=10)
        query = torch.arange(n_queries, device=y.device).repeat_interleave(n_items)
        return xe.ndcg_score(y.ravel(), score.ravel(), query=query, k=10)

    name = f"NDCG@10, {n_items:,} items a query" + ", flat" * flat
    return Job(name, partial(graded, n_queries, n_items), run, (retrieval("RetrievalNormalizedDCG", 10),))


UPDATES = 4
macro_f1 = partial(xe.f1_score, average="macro")
dice = partial(xe.dice_score, average="macro")
log_loss = partial(xe.log_loss, from_logits=True)
values = partial(data.values, ROWS, "float32")
tokens = partial(logits, 16, 32_000)
few_scores, few_values = partial(scores, n=2**11), partial(data.values, 2**11, "float32")
auc = both("binary_auroc")
binary_f1_updates = peer_updates(("BinaryF1Score", {}))

JOBS = [
    Job("ROC AUC", scores, xe.roc_auc_score, auc, 98),
    Job("ROC AUC of scores of both signs", partial(scores, logits=True), xe.roc_auc_score, auc, 98),
    Job("ROC AUC, bfloat16", partial(scores, torch.bfloat16), xe.roc_auc_score, auc),
    Job("ROC AUC, float64", partial(data.scores, ROWS // 4, "float64"), xe.roc_auc_score, auc),
    Job(
        "ROC AUC, weights",
        partial(with_weights, scores),
        weighted(xe.roc_auc_score),
        weighted_torcheval("binary_auroc", "weight"),
    ),
    Job(
        "ROC AUC, padding",
        partial(with_padding, scores),
        partial(xe.roc_auc_score, ignore_index=PADDING),
        (torchmetrics("binary_auroc", ignore_index=PADDING),),
    ),
    Job("Average precision", scores, xe.average_precision_score, both("binary_auprc", "binary_average_precision"), 110),
    Job("ROC curve", scores, partial(xe.roc_curve, drop_intermediate=False), (torchmetrics("binary_roc"),)),
    Job("Precision-recall curve", scores, xe.precision_recall_curve, both("binary_precision_recall_curve")),
    one_vs_rest(2 * ROWS, 3),
    one_vs_rest(ROWS // 16, 16),
    one_vs_rest(1000, 400, 59),
    Job(
        "One-vs-rest AUC of logits, 400 classes",
        partial(logits, 1000, 400),
        partial(xe.roc_auc_score, from_logits=True),
        both("multiclass_auroc", num_classes=400),
    ),
    f1(3, 24),
    f1(16, 24),
    f1(100, 24),
    f1(50_000, n=2**21),
    Job("Macro F1, 16 classes, weights", partial(with_weights, partial(labels, 16)), weighted(macro_f1), budget=28),
    Job(
        "Macro F1, 16 classes, padding",
        partial(with_padding, partial(labels, 16)),
        partial(macro_f1, ignore_index=PADDING),
        (torchmetrics("multiclass_f1_score", num_classes=16, average="macro", ignore_index=PADDING),),
        24,
    ),
    Job("Binary F1", partial(labels, 2), xe.f1_score, both("binary_f1_score"), 24),
    Job(
        "Confusion matrix, 16 classes",
        partial(labels, 16),
        xe.confusion_matrix,
        both("multiclass_confusion_matrix", num_classes=16),
        24,
    ),
    Job(
        "Accuracy, padding",
        partial(with_padding, partial(labels, 16)),
        partial(xe.accuracy_score, ignore_index=PADDING),
        (torchmetrics("multiclass_accuracy", num_classes=16, average="micro", ignore_index=PADDING),),
        27,
    ),
    Job(
        "Macro F1, 5 labels",
        lambda: [x.reshape(-1, 5) for x in labels(2, 5 * 2**13)],
        macro_f1,
        (torchmetrics("multilabel_f1_score", num_labels=5),),
        72,
    ),
    Job(
        "MCC, float32 labels",
        lambda: [x.astype("float32") for x in labels(2)],
        xe.matthews_corrcoef,
        (torchmetrics("binary_matthews_corrcoef"),),
        22,
    ),
    Job("Spearman's correlation", values, xe.spearman_corrcoef, (torchmetrics("spearman_corrcoef"),), 380),
    Job("Binary log loss", scores, xe.log_loss, budget=13),
    Job("MSE", values, xe.mean_squared_error, both("mean_squared_error"), 9),
    Job(
        "MSE, weights",
        partial(with_weights, values),
        weighted(xe.mean_squared_error),
        weighted_torcheval("mean_squared_error", "sample_weight"),
        13,
    ),
    Job("MSE, float16", partial(data.values, ROWS, "float16"), xe.mean_squared_error, both("mean_squared_error"), 4.5),
    ndcg(64, 100),
    ndcg(64, 100, flat=True),
    ndcg(2, 5000),
    Job("R2", values, xe.r2_score, both("r2_score"), 9),
    *of_logits(ROWS // 2, 3),
    *of_logits(ROWS // 8, 16),
    *of_logits(16, 32_000, 2.2),
    *of_logits(16, 50_000, 2.2),
    Job("Top-5 accuracy, 32,000 classes", tokens, partial(xe.top_k_accuracy_score, k=5), accuracy(32_000, 5), 2.2),
    Job(
        "Log loss of logits, 32,000 classes, padding",
        partial(with_padding, tokens),
        partial(log_loss, ignore_index=PADDING),
        perplexity(ignore_index=PADDING),
        2.2,
    ),
    Job(
        "Perplexity, 32,000 classes, weights",
        partial(with_weights, tokens),
        weighted(partial(xe.perplexity, from_logits=True)),
        budget=2.2,
    ),
    Job("Dice of (N, 21, H, W) logits", images, dice),
    Job("Dice of (N, 21, H, W) logits, per image", images, partial(dice, per_image=True)),
    Job(
        "Updates: macro F1, 16 classes",
        partial(labels, 16),
        updates("f1_macro", num_classes=16),
        peer_updates(("MulticlassF1Score", {"num_classes": 16, "average": "macro"})),
        24,
        UPDATES,
    ),
    Job("Updates: binary F1", partial(labels, 2), updates("f1"), binary_f1_updates, 22, UPDATES),
    Job("Updates: binary F1 of scores", scores, updates("f1", threshold=0.5), binary_f1_updates, 18, UPDATES),
    Job("Updates: binary log loss", scores, updates("log_loss"), budget=18, repeats=UPDATES),
    Job(
        "Updates: binary log loss, float32 labels",
        partial(with_float_truth, scores),
        updates("log_loss", from_logits=True),
        peer_updates(("BinaryNormalizedEntropy", {"from_logits": True})),
        19,
        UPDATES,
    ),
    Job("Updates: R2", values, updates("r2"), peer_updates(("R2Score", {})), 9, UPDATES),
    Job("Updates: ROC AUC", scores, updates("roc_auc"), peer_updates(("BinaryAUROC", {})), repeats=UPDATES),
    Job(
        "Updates: ROC AUC, float16",
        partial(scores, torch.float16, 2 * ROWS),
        updates("roc_auc"),
        peer_updates(("BinaryAUROC", {})),
        repeats=UPDATES,
    ),
    Job(
        "Updates: R2, 8 outputs",
        lambda: [x.reshape(-1, 8) for x in values()],
        updates("r2"),
        peer_updates(("R2Score", {})),
        9,
        UPDATES,
    ),
    Job(
        "Updates: log loss, accuracy and top-k, 32,000 classes",
        tokens,
        updates(["log_loss", "accuracy", "top_k_accuracy"], from_logits=True),
        peer_updates(("Perplexity", {}), ("MulticlassAccuracy", {}), ("MulticlassAccuracy", {"k": 2})),
        2.2,
        UPDATES,
    ),
    bootstrap("Bootstrap AUC", "roc_auc", few_scores, 20, method="percentile"),
    bootstrap("Bootstrap AUC, strata, BCa", "roc_auc", few_scores, 20, method="bca", stratify=True),
    bootstrap("Bootstrap RMSE", "root_mean_squared_error", few_values, 20, method="percentile"),
    Job("PAWN", table, xe.pawn, budget=140),
]
