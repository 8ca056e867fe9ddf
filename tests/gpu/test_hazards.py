"""What goes wrong on a GPU alone: assertions in kernels, 32-bit indices, parallel scans and NCCL."""

import sys

import numpy as np
import pytest
import torch
import torch.distributed as dist
from torch.overrides import TorchFunctionMode

import xpeval as xe
from tests.backends import on_devices
from tests.cases import data, scalar_calls
from tests.gpu.calls import accumulated, inputs
from xpeval._array import namespace

pytestmark = on_devices
on_class_scores = pytest.mark.parametrize(
    "metric", [pytest.param(x.values[0], id=x.id) for x in scalar_calls() if x.values[1] == "multiclass-scores"]
)


def assert_alive(backend):
    """After an assertion in a kernel, every later call on that GPU fails."""
    backend.check(xe.accuracy_score(backend([0, 1]), backend([0, 0])), 0.5)


@on_class_scores
@pytest.mark.parametrize("label", [-1, 4, 2**40])
def test_a_label_out_of_range_gives_our_error(backend, metric, label):
    y, scores = data("multiclass-scores")
    y[-1] = label
    y, scores, acc = backend(y), backend(scores), xe.Accumulator({"m": metric})
    with pytest.raises(ValueError, match="out of range"):
        metric(y, scores)
    acc.update(y, scores)
    with pytest.raises(ValueError, match="out of range"):
        acc.compute()
    assert_alive(backend)


@on_class_scores
@pytest.mark.parametrize("row", [0, -1])
def test_nan_scores_give_our_error(backend, metric, row):
    """A row with NaN has no largest column and no bin, so it could index past either end of a table."""
    y, scores = data("multiclass-scores")
    y[row], scores[row] = 0, np.nan
    with pytest.raises(ValueError, match="holds NaN"):
        metric(backend(y), backend(scores))
    assert_alive(backend)


def test_other_indices_out_of_range_give_our_error(backend):
    y, beyond = backend([0, 1, 2, 1]), backend([0, 1, 2, 7])
    with pytest.raises(ValueError, match="out of range"):
        xe.cost_sensitive_error(y, beyond, cost=np.ones((3, 3)))
    with pytest.raises(ValueError, match="out of range"):
        xe.bootstrap("accuracy", beyond, backend(np.eye(4, 3)))
    with pytest.raises(ValueError, match="holds rows 0 to 7"):
        xe.cross_validate(lambda _x, _y, x: x, y, y, metrics="accuracy", cv=[(y, beyond)])
    acc = xe.Accumulator("confusion_matrix", num_classes=3)
    acc.update(y, beyond)
    with pytest.raises(ValueError, match="unknown label"):
        acc.compute()
    assert_alive(backend)


def test_more_than_2_to_the_31_scores(backend, rng):
    """Copies of a small matrix up to 2^31 elements, and other rows beyond. Without a GPU there are two copies."""
    size, copies = (16, 2) if backend.name == "torch-as-gpu" else (512, 2**31 // 512**2)
    y = np.tile(np.arange(size), 2)
    scores = (rng.normal(size=(2 * size, size)) + 2 * np.eye(size)[y]).astype(np.float16)
    truth, matrix = backend(y), backend(scores)
    xp, rows = namespace(matrix), backend(np.append(np.tile(np.arange(size), copies), np.arange(size, 2 * size)))
    truth, matrix = truth[rows], xp.take(matrix, rows, axis=0)

    names = ["accuracy", "top_k_accuracy", "f1_macro", "log_loss", "roc_auc"]
    expected = xe.Accumulator(names, from_logits=True)
    expected.update(y, scores, sample_weight=np.repeat([copies, 1], size))
    expected = expected.compute()
    backend.check(xe.top_k_accuracy_score(truth, matrix), expected["top_k_accuracy"])
    backend.check(xe.f1_score(truth, matrix, average="macro"), expected["f1_macro"])
    backend.check(xe.log_loss(truth, matrix, from_logits=True), expected["log_loss"], 1e-10)
    backend.check(xe.roc_auc_score(truth, matrix, from_logits=True), expected["roc_auc"], 1e-10)
    streamed = xe.Accumulator(names[:-1], from_logits=True)
    streamed.update(truth, matrix)
    for name, value in streamed.compute().items():
        backend.check(value, expected[name], 1e-10)

    matrix[-1, -1] = xp.nan
    for metric in (xe.accuracy_score, xe.average_precision_score):
        with pytest.raises(ValueError, match="holds NaN"):
            metric(truth, matrix)


class _ScanByDoubling(TorchFunctionMode):
    """Running sums on the CPU as a GPU makes them, each from its own tree of additions."""

    def __torch_function__(self, function, _types, args=(), kwargs=None):
        if function is not torch.cumsum or not args[0].is_cpu or not args[0].is_floating_point():
            return function(*args, **kwargs or {})
        x, reach = args[0], 1
        while reach < x.shape[-1]:
            x, reach = torch.cat([x[..., :reach], x[..., reach:] + x[..., :-reach]], -1), 2 * reach
        return x


def test_weighted_curves_never_turn_back(backend, rng):
    y, weight = rng.integers(0, 2, 5000), rng.random(5000)
    arguments = y, rng.normal(3 * y)
    on_device = tuple(map(backend, arguments))
    with _ScanByDoubling():
        fpr, tpr, _ = xe.roc_curve(*on_device, sample_weight=weight)
        det = xe.det_curve(*on_device, sample_weight=weight, drop_intermediate=True)
    assert all((np.diff(backend.host(x)) >= 0).all() for x in (fpr, tpr))
    backend.check(xe.auc(fpr, tpr), xe.roc_auc_score(*arguments, sample_weight=weight))
    backend.check(det, xe.det_curve(*arguments, sample_weight=weight, drop_intermediate=True))


@pytest.fixture
def one_rank(backend, monkeypatch):
    """NCCL, or Gloo without a GPU."""
    for library in ("GLOO", "NCCL"):
        monkeypatch.setenv(f"{library}_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    collectives = "gloo" if backend.name == "torch-as-gpu" else "nccl"
    dist.init_process_group(collectives, store=dist.HashStore(), rank=0, world_size=1)
    yield
    dist.destroy_process_group()


@pytest.mark.usefixtures("one_rank")
def test_all_reduce_with_one_rank(backend):
    acc = accumulated(inputs(backend, 500, "bfloat16"))
    reduced = acc.all_reduce().compute()
    for name, value in acc.compute().items():
        backend.check(reduced[name], backend.host(value))
    with pytest.raises(ValueError, match="empty"):  # a rank without rows takes part too
        xe.Accumulator("accuracy").all_reduce().compute()
