"""Whatever interrupts a step, or runs beside it, each batch counts once or not at all."""

import contextvars
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from itertools import count

import numpy as np
import pytest
import torch

import xpeval as xe

Y, S = np.array([0, 1, 1, 0]), np.array([0.25, 0.75, 0.25, 0.5])


def new():
    """With two streams, rows that wait in the buffer, and state of each kind."""
    metrics = {"table": xe.confusion_matrix, "sweep": xe.threshold_sweep, "mean": xe.mean_score}
    acc = xe.Accumulator(metrics, threshold=0.5)
    for shift in range(3):
        acc.update(Y, S + shift)
    return acc


def batches_counted(acc):
    """Which every metric must agree on."""
    table, sweep, mean = acc.compute().values()
    n = table.sum() // 4
    assert table.sum() == sweep.tp[-1] + sweep.fp[-1] == 4 * n
    assert repr(acc).endswith(f"{n} batches)")
    assert mean == pytest.approx(S.mean() + 3 / n)
    return n


def interrupted(step, at):
    """Run `step` with Ctrl-C at its `at`-th call or return. Returns whether it has fewer."""
    events = count()

    def interrupt(frame, event, _):
        if event in ("call", "return") and "xpeval" in frame.f_code.co_filename and next(events) == at:
            raise KeyboardInterrupt

    sys.setprofile(interrupt)
    try:
        step()
    except KeyboardInterrupt:
        pass
    finally:
        sys.setprofile(None)
    return next(events) <= at


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    ("step", "outcomes"),
    [
        (lambda acc, _: acc.update(Y, S), {3, 4}),
        (lambda acc, _: acc.update(Y, S.astype("f4")), {3, 4}),
        (lambda acc, _: acc.compute(), {3}),
        (lambda acc, _: acc.state_dict(), {3}),
        (lambda acc, other: acc.merge(other), {3, 4}),
    ],
    ids=["update", "update and flush", "compute", "state_dict", "merge"],
)
def test_an_interrupt_at_any_call(step, outcomes):
    seen, other = set(), new()
    other.reset()
    other.update(Y, S)
    for at in count():
        acc = new()
        is_over = contextvars.copy_context().run(interrupted, lambda acc=acc: step(acc, other), at)
        seen.add(batches_counted(acc))
        if is_over:
            break
    assert seen == outcomes


def test_threads_share_an_accumulator(monkeypatch):
    monkeypatch.setattr("xpeval._array.buffer.MAX_BATCHES", 7)
    acc, interval = xe.Accumulator(["confusion_matrix", "threshold_sweep"], threshold=0.5), sys.getswitchinterval()

    def work(_):
        for i in range(300):
            acc.update(Y, S)
            if i % 100 == 0:
                deepcopy(acc).compute()

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)
    table, sweep = acc.compute().values()
    assert table.sum() == 2 * sweep.tp[-1] == 4 * 300 * 4


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_inside_torch_compile():
    acc = xe.Accumulator(["roc_auc", "accuracy"], threshold=0.5)

    @torch.compile(backend="eager")
    def step(y, s):
        acc.update(y, s * 1)
        return xe.roc_auc_score(y, s + 1)

    for _ in range(3):
        assert step(torch.tensor(Y), torch.tensor(S)) == xe.roc_auc_score(Y, S)
    assert acc.compute()["accuracy"] == 0.5
    assert repr(acc).endswith("3 batches)")


def test_ranking_state_follows_the_distinct_scores():
    acc, y, s = xe.Accumulator("roc_auc"), np.arange(50_000) % 2, (np.arange(50_000) % 4 > 0).astype("f4")
    for _ in range(40):
        acc.update(y, s)
    (stored,) = acc._state[0].streams["roc_auc"].stored.values()
    assert stored.size < 400_000
    assert acc.compute() == {"roc_auc": 0.75}


def test_very_many_classes_cost_little():
    y = np.array([0, 5, 2**23 - 1] * 10)
    tracemalloc.start()
    acc = xe.Accumulator(["accuracy", "f1_macro"], num_classes=2**23)
    for _ in range(3):
        acc.update(y, y)
    assert acc.compute() == {"accuracy": 1, "f1_macro": 1}
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    assert len(acc.state_dict()["arrays"]) < 10_000
