"""Data as users hold it gives the result of clean arrays, or an error that names the cause."""

import datetime
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import torch

import xpeval as xe
from tests.cases import data

CALLS = [
    (xe.roc_auc_score, "binary-scores"),
    (xe.roc_auc_score, "multiclass-scores"),
    (xe.log_loss, "multiclass-scores"),
    (xe.top_k_accuracy_score, "multiclass-scores"),
    (partial(xe.f1_score, average="macro"), "multiclass-labels"),
    (partial(xe.f1_score, average="macro"), "multiclass-scores"),
    (partial(xe.f1_score, average="macro", threshold=0.5), "multilabel-scores"),
    (xe.accuracy_score, "binary-labels"),
    (xe.r2_score, "multilabel-scores"),
    (xe.median_absolute_error, "binary-scores"),
]


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


CONTAINERS = {
    "list": np.ndarray.tolist,
    "objects": lambda x: x.astype(object),
    "pandas": lambda x: (pd.Series if x.ndim == 1 else pd.DataFrame)(x, index=np.arange(len(x))[::-1]),
    "pandas nullable": lambda x: (pd.Series if x.ndim == 1 else pd.DataFrame)(x).convert_dtypes(),
    "polars": lambda x: pl.Series(x) if x.ndim == 1 else pl.DataFrame(x),
    "polars series": pl.Series,
    "strided": lambda x: np.repeat(x[::-1], 2, 0)[::-2],
    "fortran": np.asfortranarray,
    "read-only": read_only,
    "big-endian": lambda x: x.astype(x.dtype.newbyteorder(">")),
    "unmasked": np.ma.array,
    "long double": lambda x: x.astype(np.longdouble),
    "narrow": lambda x: x.astype("f2" if x.dtype.kind == "f" else "u1"),
    "unsigned": lambda x: x.astype("f4" if x.dtype.kind == "f" else "u8"),
    "graph": lambda x: torch.tensor(x, dtype=torch.float32, requires_grad=True) * 1,
    "bfloat16": lambda x: torch.tensor(x).bfloat16(),
}


@pytest.mark.parametrize("n", [120, 9000])
@pytest.mark.parametrize("container", CONTAINERS)
def test_containers(container, n):
    for metric, kind in CALLS:
        arrays = data(kind, n)
        result = metric(*map(CONTAINERS[container], arrays))
        assert isinstance(result, torch.Tensor if container in ("graph", "bfloat16") else np.float64)
        assert float(result) == pytest.approx(metric(*arrays), rel=1e-12)


def test_memory_mapped_and_sparse(tmp_path):
    y, s = data("multilabel-scores", 9000)
    np.save(tmp_path / "s.npy", s)
    assert xe.roc_auc_score(scipy.sparse.csr_array(y), np.load(tmp_path / "s.npy", mmap_mode="r")) == xe.roc_auc_score(
        y, s
    )


@pytest.mark.parametrize(
    "make",
    [
        list,
        np.array,
        partial(np.array, dtype="S"),
        partial(np.array, dtype=np.dtypes.StringDType()),
        pd.Series,
        partial(pd.Categorical, categories=["dog", "cat", "unused"]),
        pl.Series,
        partial(pl.Series, dtype=pl.Categorical),
    ],
)
def test_text(make):
    y, p = ["dog", "cat", "dog", "dog"], ["dog", "cat", "cat", "dog"]
    assert xe.confusion_matrix(make(y), p).tolist() == [[1, 0], [1, 2]]
    assert xe.recall_score(make(y), make(p), pos_label="dog") == 2 / 3
    assert xe.accuracy_score(make(y), make(p), ignore_index="cat") == 2 / 3


def test_decimals():
    assert xe.mean_absolute_error([Decimal("1.5")], [1]) == 0.5


def test_column_names():
    y = pd.DataFrame({"sport": [1, 0, 1], "art": [0, 1, 1]})
    assert list(xe.classification_report(y, y, output_dict=True))[:2] == ["sport", "art"]
    assert xe.recall_score(y, [[1, 1], [0, 0], [1, 1]], labels=["art"], average="macro") == 0.5
    with pytest.raises(ValueError, match="another order"):
        xe.mean_squared_error(y, y[["art", "sport"]])
    assert xe.accuracy_score(["art", "sport"], pl.DataFrame({"sport": [0.1, 0.8], "art": [0.9, 0.2]})) == 1


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0, None, 1], "y_true holds a missing value .* row 1"),
        (["a", float("nan"), "b"], "missing value"),
        (pd.Series(["a", None, "b"]), "missing value"),
        (pd.Series([True, None, False], dtype="boolean"), "missing value"),
        (pd.Series([0, None, 1], dtype="Int64"), "missing value"),
        (pl.Series([0, None, 1]), "missing value"),
        (np.ma.array([0, 1, 1], mask=[0, 1, 0]), "masked"),
        ([0, "a", 1], "int, str"),
        ([[0], [1, 2], [1]], "does not form one array"),
        ([0, 1j, 1], "complex"),
        (np.arange(3).astype("M8[D]"), "datetime"),
        ([0, 0.5, 1], "fractional"),
        ([0, np.inf, 1], "infinite"),
        ([0, 1e300, 1], "too large"),
        (["a", "b", "c"], "strings, but y_pred holds numbers"),
        ([0, 1], "same length"),
        (1, "same length"),
        (None, "NoneType"),
        ({0, 1, 2}, "set"),
        (iter([0, 1, 1]), "iterator"),
    ],
)
def test_bad_truth(y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        xe.accuracy_score(y, [0, 1, 1])


def test_empty(backend):
    with pytest.raises(ValueError, match="y_true is empty"):
        xe.mean_squared_error(backend([]), backend([]))


def test_host_truth_and_weights_follow_the_predictions(backend):
    for y in ([0, 1, 1], pd.Series([0, 1, 1]), np.array([1, 1, 0], "u4")[::-1], torch.tensor([0, 1, 1], device="cpu")):
        backend.check(xe.roc_auc_score(y, backend([0.5, 0.2, 0.9]), sample_weight=pl.Series([1, 1, 3])), 0.75)


def test_two_devices_are_an_error():
    strict = pytest.importorskip("array_api_strict")
    y, s = (strict.asarray([0, 1], device=strict.Device(name)) for name in ("device2", "device1"))
    with pytest.raises(ValueError, match=r"y_true is on .*device2.* y_score is on .*device1"):
        xe.roc_auc_score(y, s)


def test_results_share_no_memory_with_the_inputs():
    s, thresholds = np.linspace(1, 0, 9000), np.array([0.5])
    assert not np.shares_memory(xe.threshold_sweep(s > 0.5, s).thresholds, s)
    assert not np.shares_memory(xe.threshold_sweep(s > 0.5, s, thresholds=thresholds).thresholds, thresholds)
    assert s.flags.writeable


@pytest.mark.parametrize(
    ("first", "last", "message"), [(0, None, "missing"), (0.0, "1", "str"), (0, [1], "one array"), ("a", 1, "int")]
)
def test_a_long_list_is_checked_to_its_end(first, last, message):
    y = [first] * 99 + [last]
    with pytest.raises((ValueError, TypeError), match=message):
        xe.accuracy_score(y, y)
    assert xe.max_error([0] * 99 + [0.5], [0] * 100) == 0.5


def test_a_frame_without_a_common_type_is_named():
    frame = pl.DataFrame({"a": [datetime.date(2020, 1, 1), None], "b": [1, 2]})
    with pytest.raises((ValueError, TypeError), match="y_true"):
        xe.mean_squared_error(frame, frame)
