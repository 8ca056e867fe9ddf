"""An epoch of updates, and then the results."""

from functools import partial

from benchmarks import data
from benchmarks.job import Job, Peer
from benchmarks.peers import FLOAT32
from xpeval._benchmark import jobs

CLASSES = 10
THREE = jobs.THREE_METRICS
TEN = [
    *THREE,
    "f1_weighted",
    "precision_macro",
    "recall_macro",
    "precision_weighted",
    "average_precision",
    "top_k_accuracy",
    "confusion_matrix",
]


def torcheval(module, names):
    each = {"num_classes": CLASSES, "average": "macro"}
    by_support = each | {"average": "weighted"}
    makers = {
        "accuracy": module.MulticlassAccuracy,
        "f1_macro": partial(module.MulticlassF1Score, **each),
        "roc_auc": partial(module.MulticlassAUROC, **each),
        "f1_weighted": partial(module.MulticlassF1Score, **by_support),
        "precision_macro": partial(module.MulticlassPrecision, **each),
        "recall_macro": partial(module.MulticlassRecall, **each),
        "precision_weighted": partial(module.MulticlassPrecision, **by_support),
        "average_precision": partial(module.MulticlassAUPRC, **each),
        "top_k_accuracy": partial(module.MulticlassAccuracy, k=2),
        "confusion_matrix": partial(module.MulticlassConfusionMatrix, CLASSES),
    }
    return [makers[name]() for name in names]


def torchmetrics(module, names):
    kinds = {
        "accuracy": ("Accuracy", {"average": "micro"}),
        "f1_macro": ("F1Score", {}),
        "roc_auc": ("AUROC", {}),
        "f1_weighted": ("F1Score", {"average": "weighted"}),
        "precision_macro": ("Precision", {}),
        "recall_macro": ("Recall", {}),
        "precision_weighted": ("Precision", {"average": "weighted"}),
        "average_precision": ("AveragePrecision", {}),
        "top_k_accuracy": ("Accuracy", {"average": "micro", "top_k": 2}),
        "confusion_matrix": ("ConfusionMatrix", {}),
    }
    return [
        getattr(module, f"Multiclass{kinds[name][0]}")(CLASSES, validate_args=False, **kinds[name][1]) for name in names
    ]


def epoch_peers(updates, names):
    def theirs(make, module, y, scores):
        metrics = [metric.to(scores.device) for metric in make(module, names)]
        for truth, batch in jobs.batches(y, scores, updates):
            for metric in metrics:
                metric.update(batch, truth)
        return tuple(metric.compute() for metric in metrics)

    return [
        Peer("torcheval", "torcheval.metrics", partial(theirs, torcheval), tensors=True, tolerance=FLOAT32),
        Peer(
            "torchmetrics",
            "torchmetrics.classification",
            partial(theirs, torchmetrics),
            tensors=True,
            tolerance=FLOAT32,
        ),
    ]


def epoch(name, updates, size, names, group):
    ours, peers = partial(jobs.epoch, updates=updates, metrics=names), epoch_peers(updates, names)
    return Job(
        name, partial(data.class_scores, updates * size, CLASSES), ours, peers, 3 if group == "main" else 2, group=group
    )


JOBS = [
    epoch("1000 updates of 256 x 10, 3 metrics", 1000, 256, THREE, "main"),
    epoch("1000 updates of 32 x 10, 3 metrics", 1000, 32, THREE, "streaming"),
    epoch("20 updates of 65,536 x 10, 3 metrics", 20, 65_536, THREE, "streaming"),
    epoch("1000 updates of 256 x 10, 10 metrics", 1000, 256, TEN, "streaming"),
]
