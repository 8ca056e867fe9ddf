"""The package's main jobs at sizes that fill a large GPU, against the peers that run there."""

from functools import partial
from importlib import import_module
from typing import NamedTuple

import numpy as np

from benchmarks.job import Job, Peer
from benchmarks.jobs.streaming import epoch_peers
from benchmarks.peers import torcheval, torchmetrics
from xpeval._array import hardware
from xpeval._benchmark import jobs

PEER_RESAMPLES = 100


class Work(NamedTuple):
    main: jobs.Job
    size: int
    """The size at which the targets hold."""
    peers: list[Peer]
    ratio: float | None = None
    seconds: float | None = None

    def job(self, size):
        main = self.main
        return Job(
            main.name(size), partial(main.data, size), main.run, self.peers, None, main.tolerance(size), group="gpu"
        )


def bootstrapper(module, y, scores):
    levels = scores.new_tensor([0.025, 0.975])
    metric = module.classification.BinaryAUROC(validate_args=False)
    wrapped = module.wrappers.BootStrapper(metric, PEER_RESAMPLES, quantile=levels, sampling_strategy="multinomial")
    wrapped.to(scores.device).update(scores, y)
    return wrapped.compute()["quantile"]


def with_margins(y, scores):
    """XGBoost scores only a model's predictions. A model without trees predicts its base margin."""
    xgboost = import_module("xgboost")
    on_gpu = xgboost.build_info()["USE_CUDA"] and hardware.is_gpu(hardware.available()[-1])
    matrix = xgboost.DMatrix(np.zeros((len(y), 1), "float32"), y, base_margin=scores)
    settings = {"objective": "binary:logitraw", "eval_metric": "auc", "device": "cuda" if on_gpu else "cpu"}
    return xgboost.Booster(settings, [matrix]), matrix


def booster_auc(_module, booster, matrix):
    return float(booster.eval(matrix).rpartition(":")[2])


def both(name, **options):
    return [torcheval(name, **options), torchmetrics(name, **options)]


XGBOOST = Peer("XGBoost", "xgboost", booster_auc, with_margins, tolerance=1e-6)
CROSS_ENTROPY = Peer(
    "torch", "torch.nn.functional", lambda f, y, z: f.cross_entropy(z, y), tensors=True, tolerance=1e-4
)
BOOTSTRAPPER = Peer("torchmetrics", "torchmetrics", bootstrapper, tensors=True, share=PEER_RESAMPLES / jobs.RESAMPLES)

# The slowest comes last, so that a run that is cut short has the others.
WORK = {
    "auc": Work(jobs.AUC, 100_000_000, [*both("binary_auroc"), XGBOOST], ratio=3, seconds=0.008),
    "one_vs_rest": Work(jobs.ONE_VS_REST, 50_000, both("multiclass_auroc", num_classes=1000), ratio=10),
    "f1": Work(jobs.F1, 100_000_000, both("multiclass_f1_score", num_classes=100, average="macro"), ratio=2),
    "r2": Work(jobs.R2, 100_000_000, both("r2_score"), ratio=2),
    "tokens": Work(jobs.TOKENS, 16_384, [CROSS_ENTROPY], ratio=2),
    "updates": Work(jobs.EPOCH, 256, epoch_peers(jobs.UPDATES, jobs.THREE_METRICS), ratio=3),
    "pawn": Work(jobs.PAWN, 10_000_000, [], seconds=0.05),
    "bootstrap": Work(jobs.BOOTSTRAP, 1_000_000, [BOOTSTRAPPER], ratio=20, seconds=0.3),
}
JOBS = [work.job(work.size) for work in WORK.values()]
