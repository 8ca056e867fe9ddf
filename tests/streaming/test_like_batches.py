"""Batches that are alike wait in a buffer, and are checked and read together. That may not show."""

from datetime import date

import jax.numpy as jnp
import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch

import xpeval as xe
from tests.cases import data, every_metric, weights
from tests.streaming.test_accumulator import classes
from xpeval._array import threads


@every_metric
def test_one_array_may_hold_every_batch_in_turn(metric, kind, monkeypatch):
    monkeypatch.setattr(threads, "CHUNK", 256)  # the buffer grows, fills and is used again
    y, p = data(kind, 600)
    arrays, acc = (y, p, weights(600)), xe.Accumulator({"m": metric}, **classes(kind))
    batch = [x[:2].copy() for x in arrays]
    for start in range(0, 600, 2):
        for own, x in zip(batch, arrays, strict=True):
            own[...] = x[start : start + 2]
        acc.update(*batch[:2], sample_weight=batch[2])
    assert acc._state[1] is not None
    assert acc.compute()["m"] == pytest.approx(metric(y, p, sample_weight=arrays[2]), rel=1e-12)


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series])
def test_text_that_is_new_ignored_or_missing(container):
    truth = [["a", "a"], ["a", "a"], ["b", "a"], ["pad", "b"], ["b", "b"], ["a", "b"]]
    prediction = [["a", "a"], ["a", "a"], ["b", "b"], ["a", "a"], ["b", "a"], ["a", "b"]]
    options = {"pos_label": "a", "ignore_index": "pad"}
    acc = xe.Accumulator("f1", **options)
    for y, p in zip(truth, prediction, strict=True):
        acc.update(container(y), container(p))
    expected = xe.f1_score(np.ravel(truth), np.ravel(prediction), **options)
    assert acc.compute()["f1"] == expected
    acc.update(container(["c", None]), container(["a", "b"]))
    with pytest.raises(ValueError, match="2 invalid rows, the first in batch 6"):
        acc.compute()
    assert acc.compute(invalid="omit")["f1"] == expected


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_columns_that_change_places_are_refused(frame):
    acc, usual = xe.Accumulator("mean_squared_error"), frame({"a": [1.0, 2.0], "b": [3.0, 5.0]})
    for _ in range(2):
        acc.update(usual, usual)
    with pytest.raises(ValueError, match="another order"):
        acc.update(usual, usual[["b", "a"]])


def test_weights_that_change_kind():
    acc = xe.Accumulator("confusion_matrix", num_classes=2)
    for weight in ([1, 2], [1, 2], [0.25, 0.5]):
        acc.update([0, 1], [0, 0], sample_weight=weight)
    with pytest.raises(TypeError, match="sample_weight holds strings"):
        acc.update([0, 1], [0, 0], sample_weight=["1", "2"])
    assert acc.compute()["confusion_matrix"].tolist() == [[2.25, 0], [4.5, 0]]


@pytest.mark.parametrize("axis", [1, 2, -1])
def test_like_batches_keep_their_class_axis(rng, axis):
    y, z = rng.integers(0, 3, (4, 3, 3, 3)), rng.normal(size=(4, 3, 3, 3, 3))
    acc, masks = xe.Accumulator("accuracy", class_axis=axis), xe.Accumulator("f1_macro", class_axis=axis)
    for labels, scores in zip(y, z, strict=True):
        acc.update(labels, scores)
        masks.update(scores > 0, scores > 1)
    z = np.concatenate(z)
    assert acc.compute()["accuracy"] == np.mean(np.concatenate(y) == z.argmax(axis))
    assert masks.compute()["f1_macro"] == pytest.approx(xe.f1_score(z > 0, z > 1, average="macro", class_axis=axis))


def test_a_later_series_is_checked_as_the_first_was():
    acc, usual = xe.Accumulator("confusion_matrix", num_classes=2), pd.Series([0, 1])
    for _ in range(3):
        acc.update(usual, usual, sample_weight=usual + 1)
    for prediction, weight in ((usual[::-1], usual), (usual, usual[::-1])):
        with pytest.raises(ValueError, match="another order"):
            acc.update(usual, prediction, sample_weight=weight)
    acc.update(usual.astype("category"), usual, sample_weight=usual)
    assert acc.compute()["confusion_matrix"].tolist() == [[3, 0], [0, 7]]


@pytest.mark.parametrize("name", ["a", "z"])
def test_a_callable_gets_its_own_rows_beside_other_metrics(name):
    y, p = np.array([0.0, 1]), np.array([[0.25], [1]])
    acc = xe.Accumulator({name: lambda _, p: float(p.ndim), "mae": "mae"})
    by_query = xe.Accumulator({name: lambda _, p: p.sum(), "ndcg": "ndcg"})
    for i in range(3):
        acc.update(y, p)
        by_query.update(y, p[:, 0], query=np.array([i, i]))
    assert acc.compute() == {name: 2, "mae": 0.125}
    assert by_query.compute() == {name: 3.75, "ndcg": 1}


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical, pl.Series])
def test_named_subgroups_that_come_one_by_one(container, rng):
    by = np.array([f"site {i}" for i in range(9)])[(rng.random(120) * np.linspace(1, 9, 120)).astype(int)]
    values, acc = rng.random(120), xe.Accumulator("mse")
    for rows in np.split(np.arange(120), 30):
        acc.update(values[rows], np.zeros(4), by=container(by[rows].tolist()))
    found = {name: own["mse"] for name, own in acc.compute(by=True).items()}
    assert found == pytest.approx({name: np.mean(values[by == name] ** 2) for name in by})


@pytest.mark.parametrize("call", ["direct", "stream", "bootstrap"])
def test_weights_of_outputs_in_another_order_are_refused(call):
    y = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 5.0]})
    score = {
        "direct": lambda w: xe.mean_absolute_error(y, 0 * y, multioutput=w),
        "stream": lambda w: (acc := xe.Accumulator("mae", multioutput=w)).update(y, 0 * y) or acc.compute()["mae"],
        "bootstrap": lambda w: xe.bootstrap("mae", y, 0 * y, multioutput=w, n_resamples=50).estimate,
    }[call]
    weights = pd.Series({"b": 1.0, "a": 0.0})
    with pytest.raises(ValueError, match=r"multioutput\[y_true.columns\]"):
        score(weights)
    assert score(weights[y.columns]) == 4


def waiting(acc):
    return len(acc._state[1].stops)


@pytest.mark.parametrize("has_scores", [True, False])
def test_sequences_of_any_length_wait_together(backend, rng, has_scores):
    options = {"ignore_index": -100} | ({} if has_scores else {"multilabel": False})
    acc, truths, predictions = xe.Accumulator("accuracy", **options), [], []
    for shape in [(2, 5), (3, 4), (1, 1), (4, 3), (0, 2), (2, 1)]:
        truths.append(np.where(rng.random(shape) < 0.2, -100, rng.integers(0, 3, shape)))
        scores = rng.normal(size=(*shape, 3))
        predictions.append(scores.argmax(-1))
        acc.update(backend(truths[-1]), backend(scores if has_scores else predictions[-1]))
    assert waiting(acc) >= 3
    y, p = (np.concatenate([x.ravel() for x in own]) for own in (truths, predictions))
    backend.check(acc.compute()["accuracy"], np.mean((y == p)[y != -100]))
    acc.update(backend(np.full((2, 2), 7)), backend(np.zeros((2, 2, 3)) if has_scores else np.full((2, 2), 0.5)))
    with pytest.raises(ValueError, match="4 invalid rows, the first in batch 6"):
        acc.compute()


def test_a_weight_for_each_sequence_stays_with_it(rng):
    acc, (y, p), weight = xe.Accumulator("accuracy", multilabel=False), rng.integers(0, 2, (2, 9, 3)), rng.random(9)
    for rows in np.split(np.arange(9), 3):
        acc.update(y[rows], p[rows], sample_weight=weight[rows])
    assert acc.compute()["accuracy"] == pytest.approx(np.average((y == p).mean(1), weights=weight))


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series, torch.tensor, jnp.array])
def test_a_later_batch_of_another_dtype_keeps_its_values(container):
    acc, batches = xe.Accumulator("mean"), [[1, 2], [3, 300], [True, False], [0.5, 0.25], [0.125, 4.0], [7, 8]]
    for batch in batches:
        acc.update(None, container(batch))
    assert float(acc.compute()["mean"]) == pytest.approx(np.mean(batches))


def test_strings_of_other_widths_and_kinds():
    acc = xe.Accumulator("accuracy")
    for truth, prediction in [("ab", "ab"), ("a", "ab"), ("abc", "abd"), ("ab", "ab")]:
        for container in (np.array, np.array, list, list):
            acc.update(container([truth]), container([prediction]))
        acc.update([truth.encode()], [prediction.encode()])
    with pytest.raises(ValueError, match="string"):
        acc.update([1], [1])
    assert acc.compute() == {"accuracy": 0.5}


def test_what_a_buffer_cannot_check_is_refused_at_once():
    acc, two = xe.Accumulator("mae"), np.ones(2)
    for _ in range(2):
        acc.update(two, two, groups=two)
    with pytest.raises(ValueError, match="groups holds a missing"):
        acc.update(two, two, groups=two * np.nan)
    acc.reset()
    for _ in range(2):
        acc.update(two.astype("u8"), two)
    for truth, prediction in ((np.full(2, 2**63 + 1, "u8"), two), (two.astype("u8"), two[:1])):
        with pytest.raises(ValueError, match="y_true"):
            acc.update(truth, prediction)
    assert acc.compute() == {"mae": 0}


def test_a_tensor_that_joins_a_graph_later():
    acc = xe.Accumulator("mean")
    for has_graph in (False, False, True, True, False):
        acc.update(None, torch.full((2,), float(has_graph), requires_grad=has_graph))
    assert acc.compute() == {"mean": 0.4}


@pytest.mark.parametrize("keys", [{}, {"ids": [0, 1]}])
def test_queries_of_nothing_but_padding(keys):
    acc = xe.Accumulator("ndcg", ignore_index=-1)
    acc.update([-1, -1], [0.1, 0.2], query=[0, 0], **keys)
    with pytest.raises(ValueError, match="nothing to score"):
        acc.compute()


def test_many_groups_of_which_few_span_batches(rng):
    y, p, groups = rng.normal(size=60_000), rng.normal(size=60_000), np.arange(60_000) // 3
    acc, whole = (xe.Accumulator(["r2", "mae"]) for _ in range(2))
    for rows in np.split(np.arange(60_000), 6):
        acc.update(y[rows], p[rows], groups=groups[rows])
        acc.compute()
    whole.update(y, p, groups=groups)
    assert acc.compute()["r2"] == pytest.approx(xe.r2_score(y, p))
    ours, theirs = (own.bootstrap(n_resamples=50, random_state=0)["mae"] for own in (acc, whole))
    assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high))


def test_error_bounds_leave_out_what_is_no_number():
    acc = xe.Accumulator({"pair": lambda _y, _p: (1.0, 2.0), "auc": "roc_auc"}, max_bins=4)
    acc.update([0, 1], [0.1, 0.2])
    assert acc.error_bounds() == {"auc": 0}


def test_a_refused_batch_after_an_empty_one_changes_nothing(backend):
    acc, y = xe.Accumulator("mae"), backend([1.0, 2.0])
    acc.update(y, y + 1)
    acc.update(y[:0], y[:0])
    with pytest.raises(ValueError, match=r"y_pred has shape \(1,\)"):
        acc.update(y, y[:1])
    backend.check(acc.compute()["mae"], 1)


def test_an_empty_batch_need_not_look_like_text():
    acc, y = xe.Accumulator("accuracy"), np.array(["a", "b"])
    for rows in (slice(0), slice(2), slice(0)):
        acc.update(y[rows].tolist(), y[rows])
    assert acc.compute() == {"accuracy": 1}


@pytest.mark.parametrize(("positive", "negative", "stray"), [("spam", "ham", "Ham"), (1, -1, 0)])
def test_the_negative_label_is_that_of_the_first_batch_with_one(positive, negative, stray):
    acc = xe.Accumulator("f1", pos_label=positive)
    for label in (positive, negative, negative, stray):
        acc.update([label], [positive])
    with pytest.raises(ValueError, match="1 invalid row, the first in batch 3"):
        acc.compute()
    assert acc.compute(invalid="omit") == {"f1": 0.5}


def test_keys_of_one_hot_truth_have_no_class_axis(rng):
    acc, (y, p, by) = xe.Accumulator("accuracy", one_hot=True, class_axis=-1), rng.integers(0, 2, (3, 4, 5))
    with pytest.raises(ValueError, match=r"by has shape \(4, 5, 2\)"):
        acc.update(np.eye(2)[y], np.eye(2)[p], by=np.ones((4, 5, 2), int))
    for _ in range(3):
        acc.update(np.eye(2)[y], np.eye(2)[p], by=by)
    assert acc.compute(by=True)[1]["accuracy"] == np.mean((y == p)[by == 1])


@pytest.mark.parametrize(
    "by",
    [
        [b"a", b"a", None],
        np.ma.masked_equal([7, 7, 0], 0),
        pl.Series([2**60 + 1, 2**60 + 1, None]),
        pl.Series([date(2020, 1, 1), date(2020, 1, 1), None]),
        pd.Series(pd.to_datetime(["2020-01-01", "2020-01-01", None])),
        *(np.array(["2020-01-01", "2020-01-01", "NaT"], f"datetime64[{unit}]") for unit in ("D", "ns")),
        np.array([5, 5, "NaT"], "timedelta64[D]"),
    ],
)
def test_a_subgroup_is_the_same_beside_a_missing_one(by):
    acc = xe.Accumulator("mean")
    acc.update(None, [1.0], by=by[:1])
    acc.update(None, [3.0, 5.0], by=by[1:])
    found = acc.compute(by=True)
    assert found.pop("missing") == {"mean": 5}
    assert [*found.values()] == [{"mean": 2}]


def test_a_batch_of_nothing_but_missing_labels_is_called_that():
    with pytest.raises(ValueError, match="only missing values"):
        xe.Accumulator("accuracy").update([None, None], ["a", "b"])
