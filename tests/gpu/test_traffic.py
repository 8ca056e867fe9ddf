"""Rows stay on the device, and the host seldom waits for it."""

import sys
from contextlib import nullcontext

import numpy as np
import pytest

import xpeval as xe
from tests.backends import on_devices
from tests.cases import RANK_CORRELATIONS, data, every_metric, weights
from tests.gpu.calls import CALLS, inputs, n_rows
from tests.gpu.traffic import cuda_sync_mode, watching
from xpeval._array import namespace, to_host

pytestmark = on_devices


def test_the_watch_sees_each_kind_of_wait(backend):
    x = backend(np.arange(100))
    for wait in (lambda: bool(x[0]), lambda: x[x > 3], lambda: namespace(x).nonzero(x), lambda: to_host(x)):
        with watching(backend) as traffic:
            wait()
        assert len(traffic.waits) == 1
    assert traffic.largest_copy == 100


@pytest.mark.parametrize("name", CALLS)
def test_no_rows_come_to_the_host(backend, name):
    d = inputs(backend, n_rows(backend))
    with watching(backend) as traffic:
        CALLS[name](d)
    assert traffic.largest_copy <= 300  # the most are PAWN's quantiles, and a table of pairs of labels


def assert_no_wait(backend, acc, *arrays, **per_row):
    strictly = cuda_sync_mode("error") if backend.name == "torch-cuda" else nullcontext()
    with watching(backend) as traffic, strictly, pytest.MonkeyPatch.context() as patch:
        patch.setattr("xpeval._array.buffer.MAX_BATCHES", 2)  # so that the buffer is emptied, twice
        for _ in range(4):
            acc.update(*arrays, **per_row)
    assert traffic.waits == []


@every_metric
def test_update_never_waits(backend, metric, kind):
    y, p = data(kind)
    classes = {"binary-labels": {"num_classes": 2}, "multiclass-labels": {"num_classes": 4}}.get(kind, {})
    assert_no_wait(backend, xe.Accumulator({"m": metric}, **classes), backend(y), backend(p))


@pytest.mark.parametrize("kind", ["binary-scores", "multiclass-scores"])
@pytest.mark.parametrize("extra", ["max_bins", "ids"])
def test_update_never_waits_with_every_option(backend, kind, extra):
    y, p = data(kind)
    capped = {"max_bins": 16} if extra == "max_bins" else {}
    acc = xe.Accumulator(["roc_auc", "log_loss", "brier_score_loss"], from_logits=True, ignore_index=-100, **capped)
    per_row = {"sample_weight": np.linspace(1, 2, 120)} | ({} if capped else {"ids": backend(np.arange(120))})
    assert_no_wait(backend, acc, y, backend(p, "bfloat16"), **per_row)  # the truth and the weights are on the host


def count_waits(backend, metric, *arrays, **options):
    with watching(backend) as traffic:
        metric(*arrays, **options)
    return len(traffic.waits)


@every_metric
def test_a_scalar_metric_waits_at_most_twice(backend, metric, kind):
    """But for the exceptions that the manual lists."""
    (y, p), weight = map(backend, data(kind)), backend(weights(120))
    most = 2
    if metric.func is xe.expected_cost:
        most = 20  # twice for each round of the convex hull
    elif metric.func in (xe.calibration_slope, xe.calibration_intercept):
        most = 8  # once for each step of Newton's method
    elif metric.func.__name__ in RANK_CORRELATIONS:
        most = 2 + (y.shape[1] if y.ndim == 2 else 1)
    elif metric.func is xe.roc_auc_score and kind == "multiclass-scores":
        pairs = metric.keywords.get("multi_class") == "ovo"
        assert count_waits(backend, metric, y, p, from_logits=True) <= 2 + pairs
        most = 3 + pairs
    assert count_waits(backend, metric, y, p) <= most
    assert count_waits(backend, metric, y, p, sample_weight=weight) <= most + 1


def test_float_labels_cost_no_more_waits(backend):
    y, p = data("binary-scores")
    assert count_waits(backend, xe.roc_auc_score, backend(y, "float32"), backend(p)) == 2


def test_a_long_vector_drops_its_ties_for_one_more_wait(backend, monkeypatch):
    y, p = data("binary-scores")
    on_device, curve, area = (backend(y), backend(p)), xe.roc_curve(y, p), xe.roc_auc_score(y, p)
    monkeypatch.setattr(sys.modules["xpeval._array.portable.steps"], "_LONGEST_PADDED", 100)
    assert count_waits(backend, xe.roc_auc_score, *on_device) == 3
    backend.check(xe.roc_auc_score(*on_device), area)
    backend.check(xe.roc_curve(*on_device), curve)


def test_labels_that_a_float_would_round_stay_apart(backend):
    y = 2**60 + np.array([0, 1, 1, 2])
    backend.check(xe.recall_score(backend(y), backend(y[::-1]), average=None, labels=y[[0, 1]]), [0.0, 1.0])
