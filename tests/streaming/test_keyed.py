"""Subgroups and groups in streams."""

import pickle
import warnings
from datetime import date
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch

import xpeval as xe
from tests.cases import data, every_metric, weights
from tests.streaming.test_accumulator import classes, feed

pytestmark = pytest.mark.filterwarnings("ignore::xpeval.UndefinedMetricWarning")

BY, GROUPS = np.arange(120) // 7 % 3 * 10**12, np.arange(120) // 4


@pytest.fixture(autouse=True)
def _frequent_compaction(monkeypatch):
    monkeypatch.setattr("xpeval._array.buffer.MAX_BATCHES", 3)
    monkeypatch.setattr("xpeval._states.stored._WORTH_COMPACTING", 16)


@pytest.mark.backends("numpy", "torch-as-gpu", "torch-cuda", "cupy")
@every_metric
def test_each_subgroup_is_one_call_on_its_rows(backend, metric, kind):
    (y, p), w = data(kind), weights(120)
    for per_row in ({"by": BY}, {"by": BY, "groups": GROUPS, "sample_weight": w}):
        acc = feed(xe.Accumulator({"m": metric}, **classes(kind)), backend, y, p, **per_row)
        w = per_row.get("sample_weight")
        backend.check(acc.compute()["m"], metric(y, p, sample_weight=w))
        assert [*acc.compute(by=True)] == [0, 10**12, 2 * 10**12]
        for key, values in acc.compute(by=True).items():
            rows = key == BY
            backend.check(values["m"], metric(y[rows], p[rows], sample_weight=None if w is None else w[rows]), 1e-11)
        w = weights(120)


@pytest.mark.parametrize("width", [4, 300])
@pytest.mark.parametrize("extra", ["groups", "ids"])
def test_tokens_by_sentence_and_by_token(backend, width, extra, rng):
    y, z = rng.integers(0, 4, (12, 1000 if width > 4 else 30)), None
    z = (rng.normal(size=(*y.shape, width)) + 2 * np.eye(width)[y]).astype("f4")
    y[rng.random(y.shape) < 0.2] = -100
    options = {"from_logits": True, "ignore_index": -100}
    metrics = {"a": xe.accuracy_score, "f": partial(xe.f1_score, average="macro"), "p": xe.perplexity}
    for by in (np.arange(12) % 2, rng.integers(0, 2, y.shape))[: 1 + (width == 4)]:
        acc = feed(xe.Accumulator(metrics, **options), backend, y, z, [0, 3, 6, 12], by=by, **{extra: np.arange(12)})
        for key, values in acc.compute(by=True).items():
            own = np.where(by.reshape(12, -1) == key, y, -100)
            for name, metric in metrics.items():
                backend.check(values[name], metric(own, z, **options), 1e-11 + backend.exp_error)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["b", "a", None, "b"], ["a", "b", "missing"]),
        (pd.Categorical(["lo", "hi", "lo", "mid"], ["lo", "mid", "hi", "unused"]), ["lo", "mid", "hi"]),
        (["missing", "z", None, "z"], ["missing", "z", "(missing)"]),
        ([True, False, True, True], [False, True]),
        ([0.5, 2.0, np.nan, 0.5], [0.5, 2, "missing"]),
        ([date(2021, 1, 1), date(2020, 1, 1)] * 2, [date(2020, 1, 1), date(2021, 1, 1)]),
    ],
)
def test_any_labels_on_the_host(labels, expected):
    acc = xe.Accumulator("mean")
    for _ in range(3):
        acc.update(None, [1, 2, 3, 4], by=labels)
        acc = pickle.loads(pickle.dumps(acc))
    assert [*acc.compute(by=True)] == expected
    assert [*map(type, acc.compute(by=True))] == [*map(type, expected)]


def test_a_large_offset_survives_groups(rng):
    y, groups = 1e9 + rng.integers(0, 5, 600) / 4, np.arange(600) % 17
    p = y + rng.integers(-1, 2, 600) / 8
    acc = feed(xe.Accumulator(["r2", "explained_variance"]), np.asarray, y, p, [*range(0, 601, 20)], groups=groups)
    assert [*acc.compute().values()] == pytest.approx([xe.r2_score(y, p), xe.explained_variance_score(y, p)], rel=1e-12)


@pytest.mark.parametrize(
    ("metric", "kind"),
    [
        ("accuracy", "multiclass-scores"),
        ("log_loss", "binary-scores"),
        ("roc_auc", "binary-scores"),
        ("r2", "regression"),
    ],
)
def test_whole_groups_are_drawn(metric, kind):
    y, p = (np.repeat(x, 8, axis=0) for x in data(kind, 150))
    groups, options = np.arange(1200) // 8, {"n_resamples": 1000, "random_state": 0}
    ours = feed(xe.Accumulator(metric), np.asarray, y, p, [0, 333, 1200], groups=groups).bootstrap(**options)[metric]
    theirs = xe.bootstrap(metric, y, p, groups=groups, **options)
    assert [ours.estimate, ours.low, ours.high] == pytest.approx([theirs.estimate, theirs.low, theirs.high], rel=1e-6)


@pytest.mark.backends("numpy", "torch-as-gpu")
def test_intervals_by_image_cost_nothing_for_each_pixel(backend, rng):
    sizes = []
    for side in (16, 64):
        acc = xe.Accumulator(["jaccard_macro", "log_loss", "expected_calibration_error"], from_logits=True)
        for start in range(0, 12, 4):
            y, z = rng.integers(0, 3, (4, side, side)), rng.normal(size=(4, 3, side, side))
            acc.update(backend(y), backend(z), groups=backend(np.arange(start, start + 4)))
        sizes.append(len(acc.state_dict()["arrays"]))
        assert len(acc.bootstrap(n_resamples=50, random_state=0)) == 3
    assert sizes[1] < 1.2 * sizes[0]


@pytest.mark.parametrize("shape", [(50,), (50, 7)])
def test_keyed_updates_read_no_value(shape):
    acc, like = xe.Accumulator(["accuracy", "f1_macro", "roc_auc", "log_loss"], from_logits=True), {"device": "meta"}
    for _ in range(9):
        keys = torch.arange(50, **like)
        acc.update(torch.empty(shape, dtype=int, **like), torch.empty(*shape, 3, **like), by=keys, groups=keys)
    assert repr(acc).endswith("9 batches)")


def test_compare_equals_evaluate(backend, rng):
    y, a = data("binary-scores", 240)
    models, groups, by = (
        {"A": a, "B": np.round(a + rng.normal(size=240) / 4, 2).clip(0, 1)},
        np.arange(240) // 4,
        np.arange(240) % 2,
    )
    metrics, accumulators = ["accuracy", "roc_auc", "brier_score_loss"], {}
    for name, s in models.items():
        order = rng.permutation(240)
        acc = accumulators[name] = xe.Accumulator(metrics, threshold=0.5)
        feed(acc, backend, y[order], s[order], [0, 100, 240], groups=groups[order] * 7, by=by[order])
    options = {"n_resamples": 400, "random_state": 0}
    ours, theirs = (
        xe.compare(accumulators, **options),
        xe.evaluate(y, models, metrics, threshold=0.5, groups=groups, by=by, **options),
    )
    assert (ours.subgroups, ours.sizes) == (theirs.subgroups, theirs.sizes)
    for metric in metrics:
        for subgroup in (None, 1):
            found, expected = (report.difference(metric, "A", "B", subgroup) for report in (ours, theirs))
            backend.check(found.estimate, expected.estimate, 1e-9)
            assert backend.host(found.standard_error) == pytest.approx(expected.standard_error, rel=0.2)


def test_what_cannot_be_paired_is_refused():
    def filled(metric="mean", **keys):
        acc = xe.Accumulator(metric)
        acc.update([1, 2, 3], [1, 2, 4], **keys)
        return acc

    for other, message in [
        (filled(), "no groups to pair"),
        (filled(groups=[1, 2, 4]), "different groups"),
        (filled("max_error", groups=[1, 2, 3]), "different metrics"),
        (filled(groups=[1, 2, 3], by=[0, 0, 1]), "different subgroups"),
    ]:
        with pytest.raises(ValueError, match=message):
            xe.compare({"A": filled(groups=[1, 2, 3]), "B": other})
    with pytest.raises(ValueError, match="Pass by= to update"):
        filled().compute(by=True)
    with pytest.raises(TypeError, match="No metric here takes group="):
        filled(group=[1, 2, 3])


@pytest.mark.parametrize("name", ["f1", "roc_auc"])
def test_each_class_gets_the_interval_that_a_call_gives(rng, name):
    y, groups = rng.integers(0, 3, 300), np.arange(300) // 3
    logits = rng.normal(size=(300, 3)) + np.eye(3)[y]
    options = {"average": None, "from_logits": True} | ({"multi_class": "ovr"} if name == "roc_auc" else {})
    acc = feed(xe.Accumulator(name, **options), np.asarray, y, logits, [0, 100, 300], groups=groups)
    found = acc.bootstrap(n_resamples=200, random_state=0)[name]
    expected = xe.bootstrap(name, y, logits, groups=groups, n_resamples=200, random_state=0, **options)
    assert found.low == pytest.approx(expected.low)
    assert found.high == pytest.approx(expected.high)


def test_subgroups_keep_their_64_bit_labels():
    by, acc = np.array([2**63 + 5, 1], np.uint64), xe.Accumulator("mae")
    acc.update([1, 2], [1, 3], by=by)
    assert pickle.loads(pickle.dumps(acc)).compute(by=True) == {1: {"mae": 1}, 2**63 + 5: {"mae": 0}}
    assert xe.evaluate([1, 2], [1, 3], "mae", by=by, n_resamples=0).get(subgroup=2**63 + 5).estimate == 0


def test_a_subgroup_that_one_metric_cannot_score_keeps_the_others(backend):
    acc = xe.Accumulator({"skip": partial(xe.ndcg_score, empty_queries="skip"), "zero": xe.ndcg_score})
    acc.update(backend([[1, 0], [0, 0]]), backend([[0.9, 0.1], [0.9, 0.1]]), by=backend([3, 4]))
    with pytest.warns(xe.UndefinedMetricWarning, match="Subgroup 4 has nothing that .*skip"):
        results = acc.compute(by=True)
    backend.check((*results[3].values(), *results[4].values()), (1, 1, np.nan, 0))


@pytest.mark.parametrize("metric", [xe.r2_score, xe.explained_variance_score, xe.max_error, xe.pearson_corrcoef])
def test_keyed_sums_that_begin_with_no_weight(metric, backend):
    y, p, by = np.array([9.0, 1, 2, 4, 7]), np.array([0.0, 1.5, 2, 3, 5]), np.array([0, 1, 1, 1, 2])
    acc = xe.Accumulator({"m": metric})
    for rows, weight in ([0], 0.0), ([0], 0.0), ([1, 2], 1.0), ([3, 4], 1.0):
        acc.update(*map(backend, (y[rows], p[rows])), sample_weight=backend([weight] * len(rows)), by=backend(by[rows]))
        acc.state_dict()  # which sums the sums again
    results = acc.compute(by=True)
    assert [*results] == [1, 2]
    backend.check(acc.compute()["m"], metric(y[1:], p[1:]))
    backend.check((results[1]["m"], results[2]["m"]), (metric(y[1:4], p[1:4]), metric(y[4:], p[4:])))


@pytest.mark.parametrize("n", [1, 10_000])
def test_a_batch_of_one_subgroup_and_one_group(n):
    acc = xe.Accumulator("accuracy")
    acc.update([1] * n, [1] * n, by=[2**50] * n, groups=[2**50] * n)
    assert acc.compute(by=True) == {2**50: {"accuracy": 1}}


def test_compare_keeps_a_subgroup_that_one_metric_cannot_score(rng):
    y, by = rng.integers(0, 2, (60, 5)), np.arange(60) % 2
    y[by == 0, 0], y[by == 1] = 1, 0
    metrics = {"skips": partial(xe.ndcg_score, empty_queries="skip"), "counts": "ndcg"}
    models = {name: xe.Accumulator(metrics) for name in "AB"}
    for acc in models.values():
        acc.update(y, rng.random(y.shape), by=by, groups=np.arange(60))
    with warnings.catch_warnings(record=True, action="always") as caught:
        report = xe.compare(models, n_resamples=50, random_state=0)
    assert any("skips of A in subgroup 1" in str(warning.message) for warning in caught)
    assert np.isnan(report.get("skips", model="A", subgroup=1).estimate)
    assert report.get("counts", model="A", subgroup=1).estimate == 0


@pytest.mark.parametrize("size", [50, 4000])
def test_rare_errors_in_weighted_groups_get_the_interval_of_their_rows(backend, rng, size):
    y, weight, groups = rng.integers(2, size=4000), rng.random(4000) + 0.5, np.arange(4000) // 100
    p, acc = y ^ (rng.random(4000) < 0.004), xe.Accumulator("accuracy")
    for rows in np.split(np.arange(4000), 4000 // size):
        acc.update(
            *(backend(x[rows]) for x in (y, p)), sample_weight=backend(weight[rows]), groups=backend(groups[rows])
        )
    found = acc.bootstrap(n_resamples=500, random_state=0)["accuracy"]
    expected = xe.bootstrap("accuracy", y, p, sample_weight=weight, groups=groups, n_resamples=500, random_state=0)
    assert (float(found.low), float(found.high)) == pytest.approx((expected.low, expected.high), abs=1e-3)


def test_weighted_groups_are_summed_once_they_are_many(backend, rng, monkeypatch):
    monkeypatch.setattr("xpeval._states.stored._WEIGHTED_BYTES", 5000)
    y, p, weight = rng.integers(2, size=(20, 1000)), rng.integers(2, size=(20, 1000)), rng.random((20, 1000))
    acc = xe.Accumulator("accuracy")
    for i, n in enumerate([100] + [1000] * 19):
        acc.update(*map(backend, (y[i, :n], p[i, :n])), sample_weight=backend(weight[i, :n]), groups=backend([i] * n))
        weight[i, n:] = 0
    backend.check(acc.compute()["accuracy"], np.average(y == p, weights=weight))
    assert len(acc.state_dict()["arrays"]) < 5000
