import copy
import gc
import weakref
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import xpeval as xe
from tests.cases import RANK_CORRELATIONS, data, every_metric, weights

CUTS = [0, 1, 1, 9, 30, 31, 80, 120]


@pytest.fixture(autouse=True)
def _small_buffer(monkeypatch):
    monkeypatch.setattr("xpeval._array.buffer.MAX_BATCHES", 3)


def feed(acc, backend, y, p, cuts=CUTS, **per_row):
    for start, stop in pairwise(cuts):
        acc.update(
            backend(y[start:stop]), backend(p[start:stop]), **{k: backend(x[start:stop]) for k, x in per_row.items()}
        )
    return acc


def classes(kind):
    return {"binary-labels": {"num_classes": 2}, "multiclass-labels": {"num_classes": 4}}.get(kind, {})


@every_metric
def test_equals_one_call(backend, metric, kind):
    y, p = data(kind)
    w, ids = weights(120), np.arange(120)
    new = partial(xe.Accumulator, {"m": metric}, **classes(kind))
    plain = feed(new(), backend, y, p)
    backend.check(plain.compute()["m"], metric(y, p))

    # Weighted after unweighted, through a merge and a checkpoint.
    weighted = new()
    weighted.load_state_dict(feed(new(), backend, y, p, sample_weight=w).state_dict())
    twice = np.concatenate([y, y]), np.concatenate([p, p])
    backend.check(plain.merge(weighted).compute()["m"], metric(*twice, sample_weight=np.append(np.ones(120), w)))

    repeated = feed(feed(new(), backend, y, p, CUTS[:5], ids=ids), backend, y, p, ids=ids)
    backend.check(repeated.compute()["m"], metric(y, p))


@every_metric
def test_bad_values_surface_in_compute(backend, metric, kind):
    y, p = (x.astype(float) for x in data(kind))
    w, valid = weights(120), np.ones(120, bool)
    valid[[12, 40, 100]] = False
    expected = metric(y[valid], p[valid], sample_weight=w[valid])
    bad = np.nan if metric.func.__name__ in RANK_CORRELATIONS else np.inf  # an infinite value has a rank
    p.reshape(120, -1)[12, -1], y.reshape(120, -1)[40, 0], w[100] = np.nan, bad, -1
    acc = feed(xe.Accumulator({"m": metric}, **classes(kind)), backend, y, p, sample_weight=w)
    with pytest.raises(ValueError, match=r"3 invalid rows, the first in batch 3 .*y_pred holds NaN"):
        acc.compute()
    backend.check(acc.compute(invalid="omit")["m"], expected)


@every_metric
def test_update_reads_no_value(metric, kind):
    y, p = data(kind)
    ignore = (
        {} if kind.startswith("regression") else {"ignore_index": -100, "multilabel": kind.startswith("multilabel")}
    )
    if kind.startswith("queries"):
        del ignore["multilabel"]
    for options, extra in (({}, ()), (ignore, ("sample_weight",)), (ignore, ("ids",))):
        acc = xe.Accumulator({"m": metric}, **classes(kind), **options)
        for _ in range(7):
            acc.update(
                *(torch.tensor(x, device="meta") for x in (y, p)),
                **dict.fromkeys(extra, torch.arange(120, device="meta")),
            )
        assert repr(acc).endswith("7 batches)")


@pytest.mark.parametrize("options", [{}, {"max_bins": 16}])
@pytest.mark.parametrize(
    ("shape", "metrics"),
    [((), ["roc_auc", "log_loss"]), ((2,), ["roc_auc", "f1"]), ((5,), ["roc_auc", "f1_macro", "log_loss"])],
)
def test_large_logits_read_no_value(shape, metrics, options):
    acc = xe.Accumulator(metrics, from_logits=True, **options)
    for rows in (10, 3_000_000, 3_000_000, 10):
        acc.update(
            torch.empty(rows, dtype=torch.int64, device="meta"),
            torch.empty(rows, *shape, dtype=torch.bfloat16, device="meta"),
        )
    assert repr(acc).endswith("4 batches)")


@pytest.mark.parametrize(
    ("function", "kind"),
    [
        *((f, "binary-scores") for f in (xe.roc_curve, xe.precision_recall_curve, xe.det_curve, xe.cost_curve)),
        *((f, "binary-scores") for f in (xe.calibration_curve, xe.threshold_sweep, xe.best_threshold)),
        (partial(xe.calibration_curve, strategy="quantile"), "binary-scores"),
        (partial(xe.roc_curve, pos_label=2), "multiclass-scores"),
        (partial(xe.confusion_matrix, threshold=0.5, pos_label=0), "binary-scores"),
        (xe.confusion_matrix, "multiclass-labels"),
        (partial(xe.confusion_matrix, labels=[3, 1]), "multiclass-labels"),
        (xe.precision_recall_fscore_support, "multiclass-scores"),
        (partial(xe.multilabel_confusion_matrix, samplewise=True), "multilabel-labels"),
        (partial(xe.mean_absolute_error, multioutput="raw_values"), "regression-outputs"),
    ],
)
def test_tables_and_curves(backend, function, kind):
    y, p = data(kind)
    result, expected = (
        feed(xe.Accumulator({"m": function}, **classes(kind)), backend, y, p).compute()["m"],
        function(y, p),
    )
    backend.check(result, expected)
    for ours, theirs in zip(result, expected, strict=True) if isinstance(expected, tuple) else [(result, expected)]:
        assert backend.host(ours).dtype.kind == theirs.dtype.kind


def test_report(backend):
    y, p = data("multilabel-labels")
    acc = feed(xe.Accumulator("classification_report", zero_division=0), backend, y, p)
    assert acc.compute()["classification_report"] == xe.classification_report(y, p, zero_division=0)


@pytest.mark.parametrize(
    ("names", "options"),
    [
        ([-1, 1], {}),
        ([2, 1], {"pos_label": 1}),
        ([1, 0], {"pos_label": 0}),
        (["no", "cancer"], {"pos_label": "cancer"}),
        ([False, True], {}),
    ],
)
def test_binary_labels(backend, names, options):
    y, s = data("binary-scores")
    order = np.argsort(-y, stable=True)  # the first batches hold only positives
    y, s = np.array(names)[y[order]], s[order]
    metrics = {
        "auc": xe.roc_auc_score,
        "brier": xe.brier_score_loss,
        "matrix": partial(xe.confusion_matrix, threshold=0.5),
    }
    for name, value in feed(xe.Accumulator(metrics, **options), backend, y, s).compute().items():
        backend.check(value, metrics[name](y, s, **options))


@pytest.mark.parametrize("labels", [[10**12, 7, -3, 8], ["d", "b", "a", "c"]])
@pytest.mark.parametrize("kind", ["multiclass-scores", "multiclass-labels"])
def test_named_classes(backend, labels, kind):
    y, p = data(kind)
    y, p = np.array(labels)[y], p if p.ndim == 2 else np.array(labels)[p]
    metrics = {"f1": partial(xe.f1_score, average=None), "mcc": xe.matthews_corrcoef}
    metrics |= {"auc": partial(xe.roc_auc_score, average=None), "loss": xe.log_loss} if p.ndim == 2 else {}
    for name, value in feed(xe.Accumulator(metrics, labels=labels), backend, y, p).compute().items():
        np.testing.assert_allclose(
            xe._array.to_host(value), metrics[name](y, p, labels=labels), rtol=1e-12 if backend.wide else 1e-5
        )


def test_tokens_of_a_large_vocabulary(backend, rng):
    y, z = rng.integers(0, 400, (12, 7)), rng.normal(size=(12, 7, 400)).astype("f4")
    y[rng.random(y.shape) < 0.3], y[3:5] = -100, -100
    z[y == -100] = np.nan
    z[y >= 0, y[y >= 0]] += 3
    metrics = {
        "a": xe.accuracy_score,
        "f": partial(xe.f1_score, average="macro"),
        "k": xe.top_k_accuracy_score,
        "l": xe.log_loss,
    }
    options = {"from_logits": True, "ignore_index": -100}
    for name, value in feed(xe.Accumulator(metrics, **options), backend, y, z, [0, 3, 5, 12]).compute().items():
        backend.check(value, metrics[name](y, z, **options), 1e-12 + backend.exp_error)


@given(st.lists(st.integers(0, 120), max_size=8), st.booleans())
def test_any_batching_with_computes_between(backend, cuts, peek):
    y, s = data("binary-scores")
    acc = xe.Accumulator(["roc_auc", "r2", "median_absolute_error", "accuracy"], threshold=0.5)
    acc.update(backend(y[:20]), backend(s[:20]))
    for part in pairwise([20, *sorted(max(20, c) for c in cuts), 120]):
        feed(acc, backend, y, s, part)
        if peek:
            acc.compute()
    expected = xe.roc_auc_score(y, s), xe.r2_score(y, s), xe.median_absolute_error(y, s), np.mean(y == (s >= 0.5))
    backend.check(tuple(acc.compute().values()), expected)


def test_nothing_is_guessed_by_batch(backend):
    acc = feed(xe.Accumulator("roc_auc"), backend, [0, 1], [0.75, 1.0625], [0, 1, 2])
    backend.check(acc.compute()["roc_auc"], 1)


@pytest.mark.parametrize("copies", [1, 100_000])
def test_reused_buffers(backend, copies):
    y, s, w = backend([0, 1] * copies), backend([0.1, 0.9] * copies), backend([1.0, 1.0] * copies)
    acc = xe.Accumulator("roc_auc")
    acc.update(y, s, sample_weight=w)
    s[...] = backend([0.8, 0.2] * copies)
    acc.update(y, s, sample_weight=w)
    y[...], w[...] = 0, 0.0
    backend.check(acc.compute()["roc_auc"], 3 / 4)


def test_no_update_is_lost(backend):
    acc, zero = xe.Accumulator("mean_squared_error"), backend([0], "float32")
    acc.update(zero, backend([4096], "float32"))
    for _ in range(1000):
        acc.update(zero, zero + 1)
    backend.check(acc.compute()["mean_squared_error"], 184376 / 11, 1e-12 if backend.wide else 1e-4)


def test_a_constant_truth_stays_constant_when_merged(rng):
    for _ in range(300):
        parts = [xe.Accumulator("r2") for _ in range(3)]
        for part in parts:
            part.update(np.full(20, 0.1), np.full(20, 0.2), sample_weight=rng.random(20))
        for part in parts[1:]:
            parts[0].merge(part)
        assert parts[0].compute()["r2"] == 0


def test_cancellation_and_constants_across_batches(backend):
    if backend.wide:
        y = 1e9 + np.arange(120.0) % 3
        backend.check(feed(xe.Accumulator("r2"), backend, y, y + (y > 1e9 + 1)).compute()["r2"], 1 / 2)
        backend.check(
            feed(
                xe.Accumulator("r2"), backend, np.full(120, 0.1), np.full(120, 0.2), sample_weight=weights(120) / 3
            ).compute()["r2"],
            0,
        )


@pytest.mark.parametrize("rows", [4, 200_000])
def test_no_graph_and_no_input_is_kept(rows):
    scores = torch.rand(rows, requires_grad=True) * 1
    acc, alive = xe.Accumulator(["roc_auc", "log_loss"]), weakref.ref(scores.untyped_storage())
    acc.update(torch.arange(rows) % 2, scores)
    del scores
    gc.collect()
    assert alive() is None
    assert not acc.compute()["log_loss"].requires_grad


def test_empty_and_ignored_batches_have_no_effect(backend):
    acc = xe.Accumulator(["accuracy", "roc_auc", "log_loss"], ignore_index=-100)
    with pytest.raises(ValueError, match="empty"):
        acc.compute()
    acc.update([], [])
    acc.update(backend([-100, -100]), backend(np.full((2, 2), np.nan)))
    with pytest.raises(ValueError, match="ignore_index"):
        acc.compute()
    acc.update(backend([0, 1]), backend([[0.75, 0.25], [0.25, 0.75]]))
    backend.check(tuple(acc.compute().values()), (1, 1, -np.log(0.75)))
    acc.reset()
    with pytest.raises(ValueError, match="empty"):
        acc.compute()


@pytest.mark.parametrize(
    ("y", "p", "extra", "message"),
    [
        (np.zeros((2, 3), int), np.zeros((2, 3, 3)), {}, "class_axis"),
        ([0, 1], np.eye(4)[:2], {}, "scores for 4 classes.*3 classes"),
        ([0, 1], np.eye(3), {}, "same length"),
        ([0, 1], np.eye(3)[:2], {"sample_weight": [1]}, "sample_weight has shape"),
        ([0, 1], np.eye(3)[:2], {"ids": [1, 2]}, "always or never"),
        (["a", "b"], np.eye(3)[:2], {}, "string labels"),
    ],
)
def test_a_refused_batch_changes_nothing(backend, y, p, extra, message):
    acc = xe.Accumulator(["accuracy", "roc_auc"])
    acc.update(backend([0, 1, 2]), backend(np.eye(3)))
    before = acc.state_dict()
    with pytest.raises(ValueError, match=message):
        acc.update(backend(y), backend(p), **extra)
    assert acc.state_dict() == before


@pytest.mark.parametrize(
    ("metrics", "options", "y", "p", "message"),
    [
        ("f1_macro", {}, [0, 1], [0, 1], "num_classes"),
        ("f1_macro", {}, ["a", "b"], np.eye(2), "labels="),
        ("roc_auc", {}, ["a", "b"], [0.1, 0.2], "pos_label"),
        ("f1", {}, [0, 1], np.eye(3)[:2], "average='macro'"),
        ("accuracy", {"num_classes": 4}, [0, 1], np.eye(2), "num_classes=4"),
        ("accuracy", {"from_logits": True}, [0, 1], [0.1, 0.2], "threshold"),
        ("confusion_matrix", {"num_classes": 20_000}, [0, 1], [0, 1], "over the limit"),
        ("roc_auc_ovo", {"max_bins": 9}, [0, 1], np.eye(3)[:2], "max_bins"),
        ("roc_auc", {"threshold": 0.5}, [0, 1], [0, 1], "No metric here takes"),
        ("f1", {"max_bins": 9}, [0, 1], [0, 1], "max_bins has no effect"),
        ("r2", {"num_classes": 2}, [0, 1], [0, 1], "num_classes has no effect"),
    ],
)
def test_impossible_requests_fail_by_the_first_batch(metrics, options, y, p, message):
    with pytest.raises((ValueError, TypeError), match=message):
        xe.Accumulator(metrics, **options).update(y, p)


@pytest.mark.parametrize(
    ("metric", "options", "y", "p", "message"),
    [
        ("accuracy", {}, [0, 1, 3], np.eye(3), r"y_true holds a label out of range.*The classes are \[0, 1, 2\]"),
        ("f1", {}, [0, 1, 1], [0, 1, 0.5], "threshold"),
        ("f1", {}, [1, 0, -1], [1, 0, 0], "label out of range"),
        ("log_loss", {}, [0, 1, 1], [0.5, 0.5, 1.5], "from_logits=True"),
        ("roc_auc_micro", {}, [0, 1, 2], np.diag([1.0, 1, 2]), "does not sum to 1"),
        ("log_loss", {"from_logits": True}, [0, 1, 2], [[0, 0, 0], [0, 0, 0], [-np.inf] * 3], "no softmax"),
        ("max_error", {}, [0, 1, 2], [0, 1, np.inf], "infinite"),
    ],
)
def test_each_cause_is_named(backend, metric, options, y, p, message):
    acc = feed(xe.Accumulator(metric, **options), backend, y, p, [0, 2, 3])
    with pytest.raises(ValueError, match=f"batch 1 .*{message}"):
        acc.compute()
    expected = feed(xe.Accumulator(metric, **options), backend, y, p, [0, 2]).compute()[metric]
    backend.check(acc.compute(invalid="omit")[metric], backend.host(expected))


def test_ids_keep_a_row_whole(backend):
    acc = xe.Accumulator("accuracy", multilabel=False)
    acc.update(backend([[1, 1], [1, 0]]), backend([[1, 1], [1, 1]]), ids=["a", "b"])
    acc.update(backend([[1, 1, 1]]), backend([[0, 0, 0]]), ids=["a"])
    backend.check(acc.compute()["accuracy"], 3 / 4)


def test_state_follows_the_batches_and_copies_are_independent(backend):
    y, s = data("binary-scores")
    acc = feed(xe.Accumulator(["roc_auc", "f1"], threshold=0.5), np.asarray, y, s, [0, 60])
    twin = copy.deepcopy(acc)
    backend.check(feed(acc, backend, y, s, [60, 120]).compute()["roc_auc"], xe.roc_auc_score(y, s))
    assert twin.compute()["f1"] == xe.f1_score(y[:60], s[:60], threshold=0.5)


@pytest.mark.parametrize(
    ("metric", "kind"),
    [
        ("roc_auc", "binary-scores"),
        ("f1_macro", "multiclass-scores"),
        ("roc_auc", "multiclass-scores"),
        ("median_absolute_error", "regression"),
    ],
)
def test_intervals_agree_with_bootstrap(backend, metric, kind):
    y, p = data(kind, 400)
    options = {"n_resamples": 300 if backend.name.startswith("strict") else 2000, "random_state": 0}
    ours, theirs = (
        feed(xe.Accumulator(metric), backend, y, p, [0, 100, 400]).bootstrap(**options)[metric],
        xe.bootstrap(metric, y, p, **options),
    )
    backend.check(ours.estimate, theirs.estimate)
    assert backend.host(ours.standard_error) == pytest.approx(theirs.standard_error, rel=0.2)


def test_intervals_that_the_state_cannot_give_are_named(rng):
    y, s = data("binary-scores")
    acc = feed(xe.Accumulator(["roc_auc", "log_loss"]), np.asarray, y, s)
    with pytest.warns(UserWarning, match=r"log_loss \(only sums"):
        assert list(acc.bootstrap(n_resamples=20)) == ["roc_auc"]

    y, p = (np.repeat(x[:, None], 9, 1) for x in data("binary-labels"))
    with pytest.raises(ValueError, match=r"accuracy \(.*tokens"):
        feed(xe.Accumulator("accuracy", multilabel=False), np.asarray, y, p).bootstrap()
    ours = feed(xe.Accumulator("accuracy", multilabel=False), np.asarray, y, p, ids=np.arange(120)).bootstrap(
        random_state=0
    )
    assert ours["accuracy"].standard_error == pytest.approx(
        xe.bootstrap("accuracy", y[:, 0], p[:, 0]).standard_error, rel=0.1
    )


@pytest.mark.parametrize("metric", [xe.log_loss, xe.brier_score_loss])
@pytest.mark.parametrize("kind", ["binary-scores", "multilabel-scores"])
def test_losses_of_logits_with_ids_and_weights(backend, metric, kind):
    (y, z), w, ids = data(kind), np.append(np.ones(60), weights(60)), np.arange(120)
    acc = feed(xe.Accumulator({"m": metric}, from_logits=True), backend, y, z, [0, 60], ids=ids)
    feed(acc, backend, y, z, [60, 120], ids=ids, sample_weight=w)
    backend.check(acc.compute()["m"], metric(y, z, from_logits=True, sample_weight=w))


@pytest.mark.parametrize("names", [["O", "PER", "LOC", "ORG"], [50, 1, 0, -7]])
def test_labels_may_choose_among_unknown_classes(backend, names):
    y, p = (np.array(names)[x] for x in data("multiclass-labels"))
    metrics = {"f1": partial(xe.f1_score, average="micro"), "tnr": partial(xe.specificity_score, average=None)}
    metrics |= {"accuracy": xe.accuracy_score, "matrix": xe.confusion_matrix}
    for name, value in feed(xe.Accumulator(metrics, labels=names[1:3]), backend, y, p).compute().items():
        chosen = {} if name == "accuracy" else {"labels": names[1:3]}
        np.testing.assert_allclose(xe._array.to_host(value), metrics[name](y, p, **chosen), rtol=1e-6)


@pytest.mark.parametrize(
    ("stray", "names", "options"),
    [(-1, [0, 1], {}), (5, [1, 2], {"pos_label": 2}), ("?", ["n", "y"], {"pos_label": "y"})],
)
def test_a_stray_label_never_displaces_the_negatives(backend, stray, names, options):
    y, s = backend([names[0], names[0], names[1]]), backend([0.1, 0.9, 0.8])
    early, late = (xe.Accumulator("roc_auc", **options) for _ in range(2))
    late.update(y, s)
    for acc in (early, late):
        acc.update(backend([stray]), backend([0.5]))
        acc.state_dict()
    early.update(y, s)
    backend.check(late.compute(invalid="omit")["roc_auc"], 1 / 2)
    with pytest.raises(ValueError, match="labels= with the two classes"):
        early.compute(invalid="omit")


@pytest.mark.parametrize(
    ("y", "p"), [(["a", None, "b"], ["a", "a", "a"]), (["a", "a", "b"], ["a", None, "a"]), ([0, None, 1], [0, 0, 0])]
)
def test_a_missing_value_does_not_cost_its_batch(y, p):
    acc = xe.Accumulator("accuracy")
    acc.update(y, p)
    with pytest.raises(ValueError, match="missing"):
        acc.compute()
    assert acc.compute(invalid="omit") == {"accuracy": 1 / 2}


def test_hashes_as_ids():
    acc = xe.Accumulator("accuracy")
    acc.update([1, 1, 1], [1, 0, 0], ids=np.array([2**63 + 5, 2**63 + 6, 2**63 + 6], "uint64"))
    assert acc.compute() == {"accuracy": 1 / 2}


def test_a_batch_like_the_last_is_still_copied_and_screened(backend):
    y, p = backend([0, 1]), backend([0.0, 1.0])
    acc = xe.Accumulator("mean_absolute_error")
    for value in (1.0, 3.0, np.nan):
        p[1] = value
        acc.update(y, p)
    backend.check(acc.compute(invalid="omit")["mean_absolute_error"], 2 / 5)
    acc.update([0, 1], [0, 1])
    acc.update([0, None], [0, 1])
    with pytest.raises(ValueError, match="2 invalid rows, the first in batch 2"):
        acc.compute()
