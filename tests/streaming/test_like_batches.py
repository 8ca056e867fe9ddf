"""Batches of one shape skip most checks and share a buffer. Neither may show."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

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
