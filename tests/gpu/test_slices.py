"""PAWN's kernels under Triton's interpreter, against NumPy, with every access checked."""

import numpy as np
import pytest
import torch

import xpeval as xe
from tests.gpu.harness import assert_compiles, guarded, unchecked
from xpeval._array import column_rankings, group_profiles, ranking, simulated_gpu

SPECIAL = [np.inf, -np.inf, 0.0, -0.0, 1e-45, -1e-45, 1e-39, -1.0, 1.0]


@pytest.fixture(autouse=True)
def guard():
    with simulated_gpu(True), guarded() as guard:
        yield guard


def assert_ranks_alike(ours, values, n_edges=9):
    theirs, ranks = ranking(values), np.linspace(0, len(values) - 1, n_edges).astype(int)
    np.testing.assert_array_equal(ours.runs_at(ranks), expected := theirs.runs_at(ranks))
    np.testing.assert_equal(ours.all_runs(20), theirs.all_runs(20))
    edges = np.unique(expected.value)
    np.testing.assert_array_equal(ours.bucketize(edges), theirs.bucketize(edges))


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int64", "int8", "bool"])
def test_the_columns_of_a_table_are_ranked(rng, dtype):
    table = (rng.normal(size=(1301, 20)) * 20).astype(dtype)
    if "float" in dtype:
        table[:, 2], table[7, 4], table[9, 6] = rng.choice(SPECIAL, 1301), np.nan, -np.nan
    of_column = column_rankings(torch.from_numpy(table)[:, ::2])
    for column in (0, 1, 9):
        assert_ranks_alike(of_column(column), table[:, 2 * column])
    assert [of_column(i) is None for i in (2, 3)] == ["float" in dtype] * 2


@pytest.mark.parametrize("n_edges", [1, 31, 32, 300])
def test_any_number_of_edges(rng, n_edges):
    values = rng.normal(size=1100).round(3)
    assert_ranks_alike(ranking(torch.from_numpy(values)), values, n_edges)


def test_keys_may_repeat_as_they_do_from_cupy(monkeypatch, rng):
    monkeypatch.setattr("xpeval._array.gpu.ranking.sort_alone", lambda keys, keep: (keys.sort()[0], None))
    values = rng.choice(SPECIAL, 500).astype("float32")
    assert_ranks_alike(ranking(torch.from_numpy(values)), values)


@pytest.mark.parametrize(("inputs", "n_groups", "n"), [(1, 2, 1), (2, 35, 700), (18, 3, 1100)])
def test_profiles_equal_the_portable_form(rng, inputs, n_groups, n):
    """The last group is empty, and one tie is longer than a tile."""
    groups = rng.integers(n_groups - 1, size=(inputs, n), dtype="uint8")
    sizes = np.stack([np.bincount(row, minlength=n_groups) for row in groups])
    y = np.maximum(rng.normal(size=n).round(2), 0)
    values, order = np.sort(y), np.argsort(y)
    stops = values.searchsorted(values[[0, 0, n // 2, -1]], "right")
    with np.errstate(invalid="ignore"):
        expected = group_profiles(groups, sizes, values, order, stops)
    found = group_profiles(torch.from_numpy(groups), sizes, torch.from_numpy(values), torch.from_numpy(order), stops)
    np.testing.assert_equal([x.numpy() for x in found], list(expected))


@unchecked()
def test_the_kernels_compile_without_spills(guard):
    x = torch.rand(20, 3)
    xe.pawn(x, x[:, 0], n_slices=2)
    xe.pawn(x[:, :1].double(), x[:, 0], n_slices=2)
    assert {call.kernel.__name__ for call in guard.launches} >= {"_order", "_slices", "_walk_groups"}
    assert_compiles(guard.launches)
