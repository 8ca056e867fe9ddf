"""Data as users hold it gives the result of clean arrays, or an error that names the cause."""

import datetime
import warnings
from collections import deque
from decimal import Decimal
from fractions import Fraction
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import torch
import xarray as xr
from PIL import Image

import xpeval as xe
from tests.cases import data
from xpeval._array import as_array, simulated_gpu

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
        lambda words: [np.array(word) for word in words],
    ],
)
def test_text(make):
    y, p = ["dog", "cat", "dog", "dog"], ["dog", "cat", "cat", "dog"]
    assert xe.confusion_matrix(make(y), p, labels=["cat", "dog"]).tolist() == [[1, 0], [1, 2]]
    assert xe.recall_score(make(y), make(p), pos_label="dog") == 2 / 3
    assert xe.accuracy_score(make(y), make(p), ignore_index="cat") == 2 / 3


def test_decimals():
    assert xe.mean_absolute_error(pl.Series([3], dtype=pl.Int128), [1]) == 2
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
        ([0, None, 1], "y_true holds NaN or a missing value in row 1"),
        (["a", float("nan"), "b"], "missing value"),
        (pd.Series(["a", None, "b"]), "missing value"),
        (pd.Series([True, None, False], dtype="boolean"), "missing value"),
        (pd.Series([0, None, 1], dtype="Int64"), "missing value"),
        (pl.Series([0, None, 1]), "missing value"),
        (np.ma.array([0, 1, 1], mask=[0, 1, 0]), "missing value"),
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
        (None, "y_true is None"),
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


def as_pillow_mask(mask):
    return Image.fromarray(mask.astype(np.uint8) * 255).convert("1")


ODD_MASKS = {
    "image": as_pillow_mask,
    "array": lambda mask: np.asarray(as_pillow_mask(mask)),
    "transposed": lambda mask: np.asarray(as_pillow_mask(mask.T)).T,
    "masked": lambda mask: np.ma.array(np.asarray(as_pillow_mask(mask))),
    "list of rows": lambda mask: list(np.asarray(as_pillow_mask(mask))),
    "frame": lambda mask: pd.DataFrame(np.asarray(as_pillow_mask(mask))),
    "tensor": lambda mask: torch.from_numpy(np.array(as_pillow_mask(mask))),
}


@pytest.mark.parametrize("make", ODD_MASKS.values(), ids=ODD_MASKS)
@pytest.mark.parametrize("side", [8, 256])
def test_true_bytes_that_are_not_1(make, side, rng, monkeypatch):
    y, p = rng.random((2, side, side)) < 0.5
    assert np.asarray(as_pillow_mask(y)).view(np.uint8).max() == 255
    monkeypatch.setattr("xpeval._array.convert.CHUNK", 64)
    assert np.array_equal(as_array(make(y), "y").view(np.uint8), y)
    f1 = partial(xe.f1_score, average="micro", multilabel=True)
    for weight in (None, rng.random(side)):
        assert float(f1(make(y), make(p), sample_weight=weight)) == pytest.approx(f1(y, p, sample_weight=weight))


def test_true_bytes_on_a_device(rng):
    y, p = rng.random((2, 50)) < 0.5
    odd = [torch.from_numpy(x * np.uint8(255)).view(torch.bool) for x in (y, p)]
    with simulated_gpu(kernels=False):
        assert as_array(odd[0], "y").view(torch.uint8).max() == 1
        assert float(xe.f1_score(*odd)) == pytest.approx(xe.f1_score(y, p))


def masked_tensor(values, present):
    with warnings.catch_warnings(action="ignore"):
        return torch.masked.masked_tensor(torch.tensor(values), torch.tensor(present))


NESTED = [[1, 2], [None, 4]]
WITH_A_GAP = {
    "lists": lambda: NESTED,
    "tuples": lambda: ((1.0, 2), (pd.NA, 4)),
    "NaT": lambda: [[1, 2], [pd.NaT, 4]],
    "decimals": lambda: [[Decimal(1), Fraction(2)], [Decimal("NaN"), 4]],
    "masked": lambda: np.ma.masked_equal([[1, 2], [3, 4]], 3),
    "masked rows": lambda: list(np.ma.masked_equal([[1, 2], [3, 4]], 3)),
    "masked items": lambda: [[1, 2], [np.ma.masked, 4]],
    "masked beside a list": lambda: [[1, 2], np.ma.masked_equal([3, 4], 3)],
    "masked tensor": lambda: masked_tensor([[1, 2], [3, 4]], [[True, True], [False, True]]),
    "rows as series": lambda: [pd.Series(row, dtype="Int64") for row in NESTED],
    "nullable": lambda: pd.DataFrame(NESTED, dtype="Int64"),
    "categories": lambda: pd.DataFrame(NESTED).astype("category"),
    "arrow in pandas": lambda: pd.DataFrame(NESTED, dtype="int64[pyarrow]"),
    "pandas lists": lambda: pd.Series(NESTED),
    "polars lists": lambda: pl.Series(NESTED),
    "polars arrays": lambda: pl.Series(NESTED, dtype=pl.Array(pl.Int64, 2)),
    "polars decimals": lambda: pl.DataFrame(NESTED, orient="row").cast(pl.Decimal(scale=1)),
    "arrow lists": lambda: pa.array(NESTED),
    "arrow table": lambda: pa.table({"a": [1, None], "b": [2, 4]}),
    "arrow dictionary": lambda: pa.table({"a": pa.array([1, None]).dictionary_encode(), "b": [2, 4]}),
}


@pytest.mark.parametrize("make", WITH_A_GAP.values(), ids=WITH_A_GAP)
def test_a_missing_number_is_found_at_any_depth(make):
    np.testing.assert_array_equal(as_array(make(), "y"), [[1, 2], [np.nan, 4]])
    with pytest.raises(ValueError, match="y_pred holds NaN or a missing value"):
        xe.mean_absolute_error([[1, 2], [3, 4]], make())


@pytest.mark.parametrize("n", [1, 3000])
@pytest.mark.parametrize(
    "make",
    [
        list,
        pd.Series,
        pd.Categorical,
        pl.Series,
        pa.array,
        partial(np.array, dtype=np.dtypes.StringDType(na_object=None)),
        partial(pd.Series, dtype="string[pyarrow]"),
        partial(pl.Series, dtype=pl.Enum(["a", "b"])),
        lambda x: pa.array(x).dictionary_encode(),
        lambda x: np.ma.masked_equal([item or "c" for item in x], "c"),
        lambda x: [item or np.float32("nan") for item in x],
        lambda x: [[item] for item in x],
        lambda x: pl.Series([item and [1] for item in x]),
        lambda x: pa.array([item and [1] for item in x]),
    ],
)
def test_a_missing_label_or_list_is_found(make, n):
    with pytest.raises(ValueError, match=r"y_true holds a missing value .* row 1"):
        xe.accuracy_score(make(["a", None, "b"] * n), ["a", "a", "b"] * n)


@pytest.mark.parametrize(
    "make",
    [
        lambda x: list(torch.tensor(x, requires_grad=True) * 1),
        lambda x: list(torch.tensor(x).bfloat16()),
        lambda x: [list(row) for row in torch.tensor(x, requires_grad=True)],
        lambda x: [[np.array(item) for item in row] for row in x],
        lambda x: [[Fraction(item) for item in row] for row in x],
        lambda x: pd.Series(list(torch.tensor(x))),
        lambda x: dict(enumerate(x)).values(),
        deque,
        lambda x: scipy.sparse.csr_matrix(x).todense(),
        lambda x: xr.DataArray(x).chunk(1),
        lambda x: masked_tensor(x, [[True, True]] * 3),
        lambda x: torch.nn.Parameter(torch.tensor(x)),
    ],
)
def test_rows_in_other_collections(make):
    x = [[0.5, 1.0], [2.0, 3.0], [4.0, -1.0]]
    assert float(xe.mean_absolute_error(np.zeros((3, 2)), make(x))) == pytest.approx(11.5 / 6)


@pytest.mark.filterwarnings("ignore:In future, it will be an error for 'np.bool'")  # NumPy before 2.3
def test_a_list_of_booleans_may_hold_other_numbers():
    assert as_array([True, False] * 50, "y").dtype == bool
    for last in (2, -1, 0.5, np.True_):
        assert as_array([True] * 99 + [last], "y")[-1] == last


def test_a_generator_is_refused_unread():
    rows = iter([0, 1, 1])
    for call in (partial(xe.accuracy_score, y_pred=[0, 1, 1]), xe.train_test_split):
        with pytest.raises(TypeError, match=r"read only once\. Pass list\("):
            call(rows)
    assert list(rows) == [0, 1, 1]


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
@pytest.mark.parametrize("layout", [torch.jagged, torch.strided])
def test_nested_tensors_are_refused(layout):
    y = torch.nested.nested_tensor([torch.ones(2), torch.zeros(3)], layout=layout)
    with pytest.raises(TypeError, match=r"torch\.cat\(y_true\.unbind\(\)\)"):
        xe.mean_absolute_error(y, y)
    assert xe.mean_absolute_error(torch.cat(y.unbind()), torch.zeros(5)) == 0.4


def test_a_distributed_tensor_is_whole_or_refused():
    from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, init_device_mesh
    from torch.testing._internal.distributed.fake_pg import FakeStore

    torch.distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=2)
    try:
        mesh, part = init_device_mesh("cpu", (2,)), torch.tensor([1.0, 2.0])
        assert xe.mean_absolute_error([0, 0], DTensor.from_local(part, mesh, [Replicate()])) == 1.5
        for placement in (Shard(0), Partial()):
            x = DTensor.from_local(part, mesh, [placement])
            for call in (partial(xe.mean_absolute_error, x), xe.train_test_split):
                with pytest.raises(ValueError, match=r"holds only a part.*full_tensor\(\)"):
                    call(x)
    finally:
        torch.distributed.destroy_process_group()


@pytest.mark.parametrize("make", [list, pd.Series, pl.Series, pa.array])
def test_64_bit_hashes_are_told_apart(make):
    groups = np.array([2**63 + 1, 2**63 + 2, 5, 2**64 - 1], np.uint64)
    assert xe.LeaveOneOut().get_n_splits(groups=groups.tolist() if make is list else make(groups)) == 4
