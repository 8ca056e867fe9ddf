"""PAWN's test on rows that are not independent, and on inputs that matter only locally."""

import itertools

import numpy as np
import pandas as pd
import pytest
from SALib.sample import sobol as salib

import xpeval as xe
from benchmarks.pawn_false_positives import DESIGNS

FEW = {"n_resamples": 39, "random_state": 0}


def salib_design(rng):
    problem = {"num_vars": 6, "names": list("abcdef"), "bounds": [[0, 1]] * 6}
    return salib.sample(problem, 128, seed=rng).round(3), None


@pytest.mark.parametrize(
    ("design", "found"),
    [
        (DESIGNS["200 points, 5 replicates each"], "200 repeated points"),
        (DESIGNS["200 points, 1 to 9 replicates, shuffled"], "200 repeated points"),
        (DESIGNS["Saltelli design of 128"], "128 samples of a Sobol design"),
        (DESIGNS["Saltelli design of 128, shuffled"], "sets of rows that share"),
        (salib_design, "128 samples of a Sobol design"),
        (DESIGNS["100 Morris trajectories"], "100 Morris trajectories"),
        (DESIGNS["AR(0.9) series of 1000"], "blocks of a series"),
        (DESIGNS["40 runs as `groups`, inputs fixed in each"], "40 groups"),
        (DESIGNS["40 runs as `groups`, inputs varying"], "40 groups"),
    ],
)
def test_inert_inputs_of_dependent_rows_are_noise(rng, design, found):
    results = [xe.pawn(X, X[:, 0], groups=groups, **FEW) for X, groups in (design(rng) for _ in range(8))]
    flagged = np.array([result.pvalue <= 0.05 for result in results])
    assert flagged[:, 0].all()
    assert flagged[:, 1:].mean() <= 0.15  # of 40. Taken as independent rows, over half would be
    assert found in results[0].dependence
    assert found in repr(results[0])


def _grid(*levels):
    return np.array(list(itertools.product(*map(range, levels))), float)


@pytest.mark.parametrize(
    "design",
    [
        lambda rng: rng.integers(0, 3, (600, 3)),
        lambda rng: (rng.normal(size=(600, 1)) + rng.normal(size=(600, 5)) > 0) * 1.0,
        lambda rng: rng.random((600, 3)).round(2),
        lambda rng: _grid(2, 2).repeat(50, axis=0),
        lambda rng: _grid(8, 8, 8),
        lambda rng: (X := rng.random((600, 3)))[X[:, 0].argsort()],
        lambda rng: (X := rng.random((600, 3)))[X.sum(axis=1).argsort()],
    ],
    ids=["discrete", "correlated", "rounded", "factorial", "grid", "sorted by an input", "sorted by the output"],
)
def test_independent_rows_keep_the_exact_test(rng, design):
    X = design(rng)
    result = xe.pawn(X, X.sum(axis=1), **FEW)
    assert result.dependence is None
    assert (result.pvalue <= 0.05).all()


@pytest.mark.parametrize("within", [0, 1])
def test_groups_on_every_backend_and_in_any_order(backend, rng, within):
    run = np.arange(12).repeat(10)
    X = (rng.normal(size=(12, 2))[run] + within * rng.normal(size=(120, 2))).astype(np.float32)
    y, order = X[:, 0] + rng.normal(size=120).astype(np.float32), rng.permutation(120)
    expected = xe.pawn(X, y, groups=[f"run {i:02}" for i in run], n_slices=3, **FEW)
    result = xe.pawn(backend(X[order]), backend(y[order]), groups=backend(run[order]), n_slices=3, **FEW)
    backend.check((result.pvalue, result.high), (expected.pvalue, expected.high), 1e-9)


def test_groups_alone_ask_for_the_test_and_single_rows_are_independent(rng):
    X = rng.random((20, 2)).repeat(3, axis=0)
    assert xe.pawn(X, X[:, 0], groups=np.arange(60) // 3).pvalue.shape == (2,)
    assert xe.pawn(X, X[:, 0], groups=np.arange(60), **FEW).dependence is None


def test_intervals_of_replicates_are_those_of_their_points(rng):
    X = rng.random((300, 1)) + np.zeros(2)
    X[:, 1] = rng.random(300)
    y = X[:, 0] + rng.normal(0, 0.3, 300)
    once, often = (xe.pawn(X.repeat(n, axis=0), y.repeat(n), n_resamples=400, random_state=0) for n in (1, 8))
    np.testing.assert_allclose(often.high - often.low, once.high - once.low, rtol=0.25)


@pytest.mark.parametrize("edge", [0.97, 0.99])
@pytest.mark.parametrize("sign", [1, -1])
def test_an_input_that_matters_in_one_slice_is_no_noise(rng, edge, sign):
    for _ in range(10):
        X = rng.random((1000, 2))
        X[:10, 1] = 0.995
        result = xe.pawn(X, X[:, 0] + sign * 50 * (X[:, 1] > edge), **FEW)
        assert "noise" not in repr(result).splitlines()[3]
        assert (result.pvalue <= 0.05).all()
    assert repr(result).splitlines()[3].endswith("local")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": np.arange(30) // 10}, "3 distinct labels"),
        ({"groups": np.arange(29)}, "a label for each row"),
        ({"groups": [None, *range(29)]}, "missing value"),
        ({"groups": np.arange(30) // 2, "n_resamples": 0}, "Leave one out"),
        ({"groups": pd.Series(np.arange(30) // 2)[::-1]}, r"groups.loc\[X.index\]"),
        ({"y": pd.Series(np.arange(30))[::-1]}, r"y.loc\[X.index\]"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        xe.pawn(pd.DataFrame({"a": np.arange(30)}), **{"y": np.arange(30)} | options)
