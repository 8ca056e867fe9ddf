"""The main jobs, at any size."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from .._array import Array
from ..metrics import f1_score, log_loss, r2_score, roc_auc_score
from ..sensitivity import pawn
from ..streaming import Accumulator
from ..uncertainty import bootstrap
from . import data

STEP = 4
UPDATES, RESAMPLES = 1000, 10_000
THREE_METRICS = ("accuracy", "f1_macro", "roc_auc")


class Job(NamedTuple):
    title: str
    shape: str
    """With a field for the size."""
    data: Callable[[int], data.Pair]
    run: Callable[[Array, Array], Any]
    """Returns numbers, or a tuple of them."""
    largest: int
    """No size takes more than about a gigabyte."""
    smallest: int
    tolerance: Callable[[int], float] = lambda _: 1e-8
    unit: str = "rows"

    def name(self, size: int) -> str:
        return f"{self.title}, {self.shape.format(f'{size:,}')}"

    def sizes(self, quick: bool) -> list[int]:
        sizes = [self.largest // STEP**2 if quick else self.largest]
        while sizes[0] // STEP >= self.smallest:
            sizes.insert(0, sizes[0] // STEP)
        return sizes


def batches(y: Array, scores: Array, updates: int) -> Iterator[tuple[Array, Array]]:
    size = len(y) // updates
    return ((y[start : start + size], scores[start : start + size]) for start in range(0, updates * size, size))


def epoch(y: Array, scores: Array, updates: int = UPDATES, metrics: Sequence[str] = THREE_METRICS) -> tuple[Any, ...]:
    accumulator = Accumulator(list(metrics))
    for batch in batches(y, scores, updates):
        accumulator.update(*batch)
    return tuple(accumulator.compute().values())


def _interval(y: Array, scores: Array) -> tuple[Array, Array]:
    result = bootstrap("roc_auc", y, scores, n_resamples=RESAMPLES, method="percentile", random_state=0)
    return result.low, result.high


AUC = Job("ROC AUC", "{} float32", data.scores, roc_auc_score, 32_000_000, 1000)
ONE_VS_REST = Job(
    "One-vs-rest AUC", "{} x 1000", partial(data.class_scores, n_classes=1000), roc_auc_score, 64_000, 250
)
F1 = Job(
    "Macro F1",
    "{} labels, 100 classes",
    partial(data.labels, n_classes=100),
    partial(f1_score, average="macro"),
    32_000_000,
    1000,
)
R2 = Job("R2", "{} float32", partial(data.values, dtype="float32"), r2_score, 32_000_000, 1000)
TOKENS = Job(
    "Log loss of logits",
    "{} x 32,000",
    partial(data.class_logits, n_classes=32_000),
    partial(log_loss, from_logits=True),
    4096,
    4,
    lambda _: 1e-6,  # a GPU may take `exp` in float32
)
EPOCH = Job(
    f"{UPDATES} updates of 3 metrics",
    "{} x 10",
    lambda size: data.class_scores(UPDATES * size, 10),
    epoch,
    4096,
    16,
    unit="rows a batch",
)
PAWN = Job("PAWN", "{} x 50", partial(data.model_runs, n_inputs=50), lambda x, y: pawn(x, y).median, 2_048_000, 2000)
# Each backend may draw its own resamples, so the ends agree only to within a standard error.
BOOTSTRAP = Job("Bootstrap AUC", f"{{}} x {RESAMPLES:,}", data.scores, _interval, 256_000, 1000, lambda n: 0.5 / n**0.5)

JOBS = [AUC, ONE_VS_REST, F1, R2, TOKENS, EPOCH, PAWN, BOOTSTRAP]
