"""Each peer, called in its fastest way, with validation off where it has the switch."""

import numpy as np

from benchmarks.job import Peer, unchanged

FLOAT32 = 1e-4


def sklearn(name, module="sklearn.metrics", **options):
    def run(metrics, *data):
        return getattr(metrics, name)(*data, **options)

    return Peer("scikit-learn", module, run, tolerance=1e-6)


def torcheval(name, prepare=unchanged, **options):
    def run(functional, y, prediction):
        return getattr(functional, name)(prediction, y, **options)

    return Peer("torcheval", "torcheval.metrics.functional", run, prepare, tensors=True, tolerance=FLOAT32)


def torchmetrics(name, pick=None, **options):
    is_regression = not name.startswith(("binary_", "multiclass_", "multilabel_"))

    def run(functional, y, prediction):
        if is_regression:
            return getattr(functional, name)(prediction, y, **options)
        result = getattr(functional.classification, name)(prediction, y, validate_args=False, **options)
        return result if pick is None else pick(result)

    return Peer("torchmetrics", "torchmetrics.functional", run, tensors=True, tolerance=FLOAT32)


def scors(name, **options):
    return Peer(
        "scors",
        "scors",
        lambda m, y, s: getattr(m, name)(y, s, **options),
        lambda y, s: (y.astype(np.uint8), s),
        tolerance=1e-6,
    )


def rapidstats(name, field=None):
    def run(metrics, *data):
        result = getattr(metrics, name)(*data)
        return result if field is None else getattr(result, field)

    return Peer("rapidstats", "rapidstats.metrics", run, tolerance=1e-6)
