"""Calls and streams whose checks are fused into the kernels give NumPy's values, and the portable path's errors."""

from contextlib import nullcontext
from functools import partial

import numpy as np
import pytest

import xpeval as xe
from tests.backends import on_devices, on_torch_devices
from tests.gpu.harness import guarded
from tests.gpu.traffic import watching
from xpeval._array import simulated_gpu
from xpeval._array.dispatch import without_triton

pytestmark = on_devices
N = 600


@pytest.fixture(autouse=True)
def guard(backend, monkeypatch):
    for module in ("_intake.rows", "_array.buffer"):
        monkeypatch.setattr(f"xpeval.{module}.WORTH_A_KERNEL", 100)
    with simulated_gpu(kernels=True) if backend.name == "torch-as-gpu" else nullcontext(), guarded() as guard:
        yield guard


def labels(rng, n_classes, padded=False):
    y, p = rng.integers(n_classes, size=(2, N))
    p[::2] = y[::2]
    return np.where(padded & (rng.random(N) < 0.2), -100, y), p


def weights(rng):
    return (rng.integers(0, 4, N) / 3).astype("float32")


def same_error(call):
    with without_triton(), pytest.raises(ValueError) as expected:
        call()
    with pytest.raises(ValueError) as found:
        call()
    assert str(found.value) == str(expected.value)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    ("n_classes", "shift", "metric"),
    [
        (2, 0, xe.f1_score),
        (2, 0, partial(xe.specificity_score, pos_label=0)),
        (2, 1, xe.recall_score),
        (5, 0, xe.matthews_corrcoef),
        (5, 2**60, partial(xe.accuracy_score, normalize=False)),
        (5, 0, partial(xe.precision_score, average="micro")),
        (5, 1, xe.confusion_matrix),
        (5, 0, partial(xe.confusion_matrix, labels=[3, 1, 9], normalize="all")),
        (5, 40, partial(xe.cohen_kappa_score, weights="linear")),
        (5, 3, partial(xe.recall_score, average=None)),
        (5, 0, partial(xe.jaccard_score, average="weighted", labels=[4, 1])),
        (5, -2, partial(xe.f1_score, average="macro")),
        (5, 5000, partial(xe.f1_score, average="macro")),
    ],
)
def test_labels_counted_in_one_read(backend, n_classes, shift, metric, is_weighted, rng):
    (y, p), weight = labels(rng, n_classes, padded=True), weights(rng) if is_weighted else None
    y, p = np.where(y < 0, y, y + shift), p + shift
    expected = metric(y, p, sample_weight=weight, ignore_index=-100)
    backend.check(metric(backend(y), backend(p), sample_weight=backend(weight), ignore_index=-100), expected)


@pytest.mark.parametrize("pair", [[0, 1], [0, 0], [1, 1], [-1, 1]])
@pytest.mark.filterwarnings("ignore::xpeval.UndefinedMetricWarning")
def test_thresholded_scores_are_counted_with_their_padding(backend, pair, rng):
    y, scores = rng.choice([*pair, -100], N), rng.normal(size=N).astype("float32")
    scores[y == -100] = np.nan
    for threshold, metric in [
        (0.3, partial(xe.cohen_kappa_score, from_logits=True, sample_weight=weights(rng))),
        (9, xe.confusion_matrix),
        (-9, partial(xe.recall_score, average=None)),
        (0, xe.f1_score),
    ]:
        metric = partial(metric, threshold=threshold, ignore_index=-100)
        backend.check(metric(backend(y), backend(scores)), metric(y, scores))
    y[0], scores[0] = pair[0], np.nan
    same_error(lambda: metric(backend(y), backend(scores)))


@on_torch_devices
def test_a_lazily_negated_tensor_keeps_its_sign(backend, rng):
    y, p = rng.random((2, N))
    negated = (1j * backend(p)).conj().imag
    backend.check(xe.mean_squared_error(backend(y), negated), xe.mean_squared_error(y, -p))


def test_a_large_table_of_pairs_stays_on_the_device(backend, monkeypatch, rng):
    monkeypatch.setattr("xpeval._states.screened.FEW_CLASSES", 2)
    y, p = labels(rng, 5, padded=True)
    for metric in (xe.confusion_matrix, partial(xe.cohen_kappa_score, weights="linear", sample_weight=weights(rng))):
        backend.check(metric(backend(y), backend(2 * p), ignore_index=-100), metric(y, 2 * p, ignore_index=-100))
    backend.check(
        xe.confusion_matrix(backend(y), backend(p), ignore_index=0), xe.confusion_matrix(y, p, ignore_index=0)
    )


def test_a_label_that_a_glance_misses(backend, rng):
    y, p = rng.integers(3, size=(2, 3000))
    y[1] = 20
    backend.check(xe.confusion_matrix(backend(y), backend(p)), xe.confusion_matrix(y, p))


@pytest.mark.parametrize(
    ("truth", "options"),
    [
        ([0, 1, 1, 0, 1, 1], {}),
        ([0, 1, 1, 0, 1, 1], {"from_logits": True, "sample_weight": np.arange(6.0)}),
        ([1, 2, 2, 1, 2, 2], {}),
        ([0, 0.3, 1, 0, 1, 1], {}),
        ([[0, 1], [1, 1], [1, 0]], {"from_logits": True}),
        ([[0, 1], [1, 0], [1, 0]], {"multilabel": True}),
    ],
)
def test_a_binary_loss_summed_in_one_read(backend, truth, options, rng):
    scores = rng.random(np.shape(truth))
    backend.check(xe.log_loss(backend(truth), backend(scores), **options), xe.log_loss(truth, scores, **options))


@pytest.mark.parametrize(("shape", "padding"), [((N, 2), None), ((N, 5), -100), ((3, 40, 7), 0)])
def test_a_loss_of_class_logits_is_summed_where_they_are_read(backend, guard, shape, padding, rng):
    y, scores = rng.integers(shape[-1], size=shape[:-1]), rng.normal(size=shape)
    if padding is not None:
        y[..., ::3] = padding
        scores[y == padding] = np.nan
    loss = partial(xe.log_loss, from_logits=True, ignore_index=padding, class_axis=-1)
    backend.check(loss(backend(y), backend(scores)), loss(y, scores))
    assert {call.kernel.__name__ for call in guard.launches} <= {"_rows"}

    y.flat[1], scores.flat[shape[-1] + 1] = 1, -np.inf
    backend.check(loss(backend(y), backend(scores)), np.inf)
    y.flat[1:3] = -1, 99
    same_error(lambda: loss(backend(y), backend(scores)))
    y.flat[1:3], scores.flat[shape[-1]] = 1, np.nan
    same_error(lambda: loss(backend(y), backend(scores)))
    if padding is not None:
        same_error(lambda: loss(backend(0 * y + padding), backend(scores)))


def test_a_binary_loss_still_refuses(backend):
    same_error(lambda: xe.log_loss(backend(np.eye(3)), backend(np.eye(3)), from_logits=True))
    same_error(lambda: xe.log_loss(backend([0, 1]), backend([0.5, 1.5])))


def test_masks_that_may_be_one_hot_are_still_refused(backend):
    masks = backend(np.eye(3, dtype=int)[np.arange(40).reshape(2, 4, 5) % 3])
    same_error(lambda: xe.f1_score(masks, masks, average="macro"))


@pytest.mark.parametrize("metric", [xe.r2_score, xe.accuracy_score, partial(xe.f1_score, average="macro")])
@pytest.mark.parametrize("bad", [-1, np.nan, np.inf, 0])
def test_bad_weights(backend, metric, bad, rng):
    (y, p), weight = labels(rng, 3), weights(rng) * (bad != 0)
    weight[-1] = bad
    same_error(lambda: metric(backend(y), backend(p), sample_weight=backend(weight)))


def values(rng):
    return (1e6 + rng.normal(size=(2, N))).astype("float64")


def logits(rng):
    return labels(rng, 5, padded=True)[0], rng.normal(size=(N, 5))


STREAMS = {
    "values": (values, ["r2", "max_error", "pearson_corrcoef"], {}),
    "outputs": (lambda rng: rng.normal(size=(2, N, 3)), ["r2", "mae", "pearson_corrcoef"], {}),
    "few classes": (partial(labels, n_classes=4, padded=True), ["f1_macro", "accuracy"], {"num_classes": 4}),
    "many classes": (partial(labels, n_classes=300, padded=True), ["f1_macro"], {"num_classes": 300}),
    "float classes": (lambda rng: np.array(labels(rng, 200, True), "float32"), ["f1_macro"], {"num_classes": 200}),
    "logits": (logits, ["log_loss", "top_k_accuracy", "f1_macro"], {"from_logits": True}),
    "bins": (lambda rng: (labels(rng, 2, True)[0], rng.random(N)), ["expected_calibration_error"], {}),
}


@pytest.mark.parametrize(
    ("name", "is_weighted"),
    [*((name, False) for name in STREAMS), ("outputs", True), ("few classes", True), ("bins", True)],
)
def test_streams(backend, name, is_weighted, rng):
    make, metrics, options = STREAMS[name]
    options = options if name in ("values", "outputs") else options | {"ignore_index": -100}
    batches = [(*make(rng), weights(rng) if is_weighted else None) for _ in range(3)]
    batches[1][1][5:8], batches[1][0][5:8] = 300 if "classes" in name else np.nan, 1
    batches[1][1][5] = 0.5 if name == "float classes" else batches[1][1][5]
    batches[2][0][0] = np.inf if name in ("values", "outputs") else -7
    if is_weighted:
        batches[2][2][1] = -1

    def accumulated(convert):
        acc = xe.Accumulator(metrics, **options)
        for y, p, weight in [[*map(convert, batch)] for batch in batches]:
            with watching(backend) as traffic:
                acc.update(y, p, sample_weight=weight)
            assert not traffic.waits
        return acc

    acc, on_host = accumulated(backend), accumulated(lambda x: x)
    assert all(stream.is_screened for stream in acc._flushed().streams.values())
    with pytest.raises(ValueError, match=f"Found {4 + is_weighted} invalid rows, the first in batch 1") as expected:
        on_host.compute()
    with pytest.raises(ValueError) as found:
        acc.compute()
    assert str(found.value) == str(expected.value)
    backend.check(*(tuple(own.compute(invalid="omit").values()) for own in (acc, on_host)), tolerance=1e-9)


def test_padding_stays_out_of_the_bins_of_sixteen_bit_scores(backend, rng, monkeypatch):
    monkeypatch.setattr("xpeval._states.stored_scores.SIXTEEN_BIT_VALUES", 64)
    y, scores = labels(rng, 2, padded=True)[0], rng.normal(size=N).astype("float16")
    acc = xe.Accumulator("roc_auc", ignore_index=-100)
    acc.update(backend(y), backend(scores))
    assert "bins.score" in str(acc.state_dict())
    with without_triton():  # the interpreter would take long over so many bins
        backend.check(acc.compute()["roc_auc"], xe.roc_auc_score(y, scores, ignore_index=-100))


def test_labels_are_compared_apart_if_a_stream_has_keys(backend, rng):
    (y, p), acc = labels(rng, 4, padded=True), xe.Accumulator("accuracy", num_classes=4, ignore_index=-100)
    acc.update(backend(y), backend(p), by=backend(p % 2))
    backend.check(acc.compute()["accuracy"], xe.accuracy_score(y, p, ignore_index=-100))


@pytest.mark.parametrize(
    ("dtype", "columns", "is_weighted"), [("float32", (), False), ("float64", (3,), True), ("float16", (2,), True)]
)
def test_tied_scores_are_merged_on_the_device(backend, dtype, columns, is_weighted, rng, monkeypatch):
    for name in ("_WORTH_MERGING", "_WORTH_THE_INTERVALS", "SIXTEEN_BIT_VALUES"):
        monkeypatch.setattr(f"xpeval._states.stored_scores.{name}", 64)
    monkeypatch.setattr("xpeval._array.gpu.steps.KEYS_FROM", 100)
    y, weight = rng.integers(2, size=(2, N, *columns)), weights(rng) if is_weighted else None
    scores = rng.choice([-np.inf, -1, -0.0, 0.0, 1e-7, 0.3, np.inf], y.shape).astype(dtype)
    scores[0] = abs(scores[0])
    acc = xe.Accumulator("average_precision")
    for batch in zip(y, scores, strict=True):
        with without_triton() if columns else nullcontext():
            acc.update(*map(backend, batch), sample_weight=backend(weight))
            found = acc.compute()["average_precision"]
    assert "bins.score" in str(acc.state_dict())
    weight = None if weight is None else np.tile(weight, 2)
    backend.check(found, xe.average_precision_score(*map(np.concatenate, (y, scores)), sample_weight=weight))


@pytest.mark.parametrize("options", [{"ignore_index": 1}, {}])
def test_a_stream_with_nothing_to_score(backend, options):
    def compute():
        acc = xe.Accumulator("f1_macro", num_classes=4, **options)
        acc.update(ones := backend([1] * N), ones, sample_weight=backend(np.zeros(N, "float32")))
        acc.compute()

    same_error(compute)


def test_a_kernel_that_fails_gives_one_warning_and_the_right_answers(backend, monkeypatch, rng):
    from xpeval._array.gpu import check, launch

    for record in ("_passed", "_failed", "_warned"):
        monkeypatch.setattr(check, record, set())
    monkeypatch.setattr(launch, "_start", lambda _: 1 / 0)
    (y, scores), acc = logits(rng), xe.Accumulator(["log_loss", "accuracy"], from_logits=True, ignore_index=-100)
    with pytest.warns(RuntimeWarning, match="portable") as caught:
        results = [xe.r2_score(backend(y), backend(y + 1)), acc.update(backend(y), backend(scores))]
    assert len(caught) == 1
    backend.check(results[0], xe.r2_score(y, y + 1))
    backend.check(acc.compute()["accuracy"], xe.accuracy_score(y, scores, ignore_index=-100))
