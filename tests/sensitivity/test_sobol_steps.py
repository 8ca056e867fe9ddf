"""Sampling and analysing apart: the design, its round trips, failed runs, groups and levels."""

import io
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from SALib.analyze import sobol as salib_analysis
from SALib.sample import sobol as salib_sampling
from scipy import stats

import xpeval as xe
from benchmarks.sobol_coverage import MODELS, ishigami
from xpeval._array import namespace, to_host
from xpeval.sensitivity._sequence import scrambled_points

CUBE = [(-np.pi, np.pi)] * 3


def same(a, b, tolerance=1e-10):
    assert a.names == b.names
    np.testing.assert_allclose(a.to_pandas(), b.to_pandas(), atol=tolerance)


@pytest.mark.parametrize("block", [4, 32, 64, 128])
def test_each_scramble_is_an_even_net_in_blocks_of_any_size(block):
    points, whole = (np.vstack([*scrambled_points(3, 4, 32, b, np.random.default_rng(0))]) for b in (block, 128))
    np.testing.assert_array_equal(points, whole)
    for net in points.reshape(4, 32, 6):
        assert (np.sort(net * 32 // 1, axis=0) == np.arange(32)[:, None]).all()
        assert (np.histogram2d(*net[:, ::3].T, bins=(4, 8), range=[(0, 1)] * 2)[0] == 1).all()
    assert np.unique(points).size == points.size


@pytest.mark.parametrize("second_order", [False, True])
@pytest.mark.parametrize("groups", [None, ["p", "q", "p", "r"]])
def test_agrees_with_salib_on_its_samples(backend, second_order, groups):
    problem = {"num_vars": 4, "names": list("abcd"), "bounds": [[-3, 3]] * 4} | ({"groups": groups} if groups else {})
    X = salib_sampling.sample(problem, 32, calc_second_order=second_order, seed=0)
    y = ishigami(X) + X[:, 1] * X[:, 3]
    theirs = salib_analysis.analyze(problem, y, calc_second_order=second_order, num_resamples=2)
    ours = xe.sobol_indices(backend(X), backend(y), names=problem["names"])
    assert ours.names == (["a + c", "b", "d"] if groups else list("abcd"))
    backend.check((ours.first_order, ours.total_order), (theirs["S1"], theirs["ST"]), 1e-10)
    pairs = np.nan_to_num(theirs["S2"]) if second_order else None
    backend.check(ours.second_order, pairs + pairs.T if second_order else None, 1e-10)


def test_salib_reads_our_samples_and_a_single_sequence_gets_wider_intervals():
    problem = {"num_vars": 3, "names": list("abc"), "bounds": CUBE}
    X = xe.sobol_samples(CUBE, n_samples=64, second_order=True, random_state=0)
    theirs = salib_analysis.analyze(problem, ishigami(X), num_resamples=2)
    np.testing.assert_allclose(xe.sobol_indices(X, ishigami(X)).first_order, theirs["S1"])

    X = salib_sampling.sample(problem, 256, seed=0)
    swapped = np.roll(X, X.shape[0] // 4, axis=0)  # the same eighths, whose halves no longer take turns
    wide, narrow = (xe.sobol_indices(rows, ishigami(rows)) for rows in (X, swapped))
    np.testing.assert_allclose(
        wide.first_order_high - wide.first_order, (narrow.first_order_high - narrow.first_order) * 2 / 1.3
    )


@pytest.mark.parametrize("name", MODELS)
def test_closed_forms(name):
    model, bounds, truths = MODELS[name]
    result = xe.sobol(model, bounds, n_samples=2**14, second_order=True, random_state=0)
    for order, truth in truths.items():
        np.testing.assert_allclose(getattr(result, order), truth, atol=0.012)
    np.testing.assert_array_equal(result.second_order, result.second_order.T)
    assert repr(result.pairs()).splitlines()[2].startswith("x0 & x2" if name == "Ishigami" else "x0 & x1")


def test_sobol_is_the_two_steps_joined(backend):
    options = {"n_samples": 64, "second_order": True, "like": backend([0.0]), "random_state": 0}
    seen = []

    def model(X):
        seen.append(to_host(X).copy())
        return namespace(X).stack([X[:, 0] * X[:, 1], X[:, 2] + X[:, 0] ** 2], axis=1)

    joined = xe.sobol(model, CUBE, batch_size=100, **options)
    X = xe.sobol_samples(CUBE, **options)
    np.testing.assert_array_equal(np.vstack(seen), backend.host(X))
    apart = xe.sobol_indices(X, model(X))
    same(joined, apart, 1e-10 if backend.wide else 1e-4)
    backend.check(apart.pairs().second_order, backend.host(joined.second_order)[:, [0, 0, 1], [1, 2, 2]], 1e-10)


@pytest.mark.parametrize("digits", ["%.17g", "%.6g", "%.2f", "%.0f"])
@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_round_trip_through_a_file(digits, read):
    X = xe.sobol_samples(CUBE, n_samples=128, second_order=True, random_state=0)
    text = pd.DataFrame(X, columns=list("abc")).to_csv(index=False, float_format=digits)
    same(xe.sobol_indices(read(io.StringIO(text)), ishigami(X)), xe.sobol_indices(X, ishigami(X), names=list("abc")))


@pytest.mark.parametrize(
    "bounds", [[(0, 1)], [(0, 1)] * 2, [(0, 1), (3, 3), (0, 1), (2, 2)], [stats.bernoulli(0.03)] * 3]
)
@pytest.mark.parametrize("second_order", [False, True])
def test_small_constant_and_coarse_designs_are_read(bounds, second_order):
    options = {"n_samples": 256, "second_order": second_order, "random_state": 1}
    X = xe.sobol_samples(bounds, **options)
    result = xe.sobol_indices(X, np.exp(X.sum(axis=1)))
    same(result, xe.sobol(lambda X: np.exp(X.sum(axis=1)), bounds, **options))
    assert (result.second_order is not None) == second_order


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X: X[:-1], "79 rows leave the last block short"),
        (lambda X: np.delete(X, 41, axis=0), r"row 4\d does not repeat row 4\d in column 'x"),
        (lambda X: X[np.random.default_rng(0).permutation(80)], "do not form a Sobol design"),
        (lambda X: np.column_stack([np.arange(80), X]), "no column but the inputs"),
        (lambda X: X[:5], "at least two samples"),
        (lambda X: xe.morris_samples(CUBE, n_trajectories=20, random_state=0), "do not form a Sobol design"),
    ],
)
def test_other_rows_are_refused(backend, spoil, message):
    X = spoil(xe.sobol_samples(CUBE, n_samples=16, random_state=0))
    with pytest.raises(ValueError, match=message):
        xe.sobol_indices(backend(X), backend(ishigami(X)))


def test_failed_runs(backend):
    X = xe.sobol_samples(CUBE, n_samples=64, random_state=0)
    y = np.column_stack([ishigami(X), X[:, 0]])
    y[[0, 3, 101], 0], y[200, 1] = np.nan, np.inf
    with pytest.raises(ValueError, match=r'4 of the 320 runs, first in row 0.*missing="drop".* 3 of 64 samples'):
        xe.sobol_indices(backend(X), backend(y))
    result = xe.sobol_indices(backend(X), backend(y), missing="drop")
    kept = np.isfinite(y).reshape(64, -1).all(axis=1).repeat(5)
    expected = xe.sobol_indices(X[kept], y[kept])
    backend.check((result.first_order, result.total_order), (expected.first_order, expected.total_order), 1e-10)
    assert (result.n_samples, result.n_dropped) == (61, 3)
    assert "3 of 64 samples were left out" in repr(result)
    with pytest.raises(ValueError, match="Only 0 of the 64 samples"):
        xe.sobol_indices(backend(X), backend(y * np.nan), missing="drop")


def test_failed_runs_of_a_model_and_missing_values():
    def model(X):
        return np.where(X[:, 0] > 3, np.nan, ishigami(X))

    with pytest.raises(ValueError, match=r'failed on \d+ of a batch.*missing="drop"'):
        xe.sobol(model, CUBE, random_state=0)
    X = xe.sobol_samples(CUBE, n_samples=256, random_state=0)
    joined = xe.sobol(model, CUBE, n_samples=256, missing="drop", batch_size=5, random_state=0)
    for y in (pl.Series(model(X), nan_to_null=True), [None if v != v else v for v in model(X)]):
        same(xe.sobol_indices(X, y, missing="drop"), joined)
    assert joined.n_dropped > 0


@pytest.mark.parametrize("groups", [{"outer": ["x0", 2]}, ["outer", "x1", "outer"]])
def test_groups(groups):
    result = xe.sobol(ishigami, CUBE, input_groups=groups, random_state=0)
    assert result.names == ["outer", "x1"]
    np.testing.assert_allclose([result.first_order, result.total_order], [[0.5576, 0.4424]] * 2, atol=0.02)
    X = xe.sobol_samples(CUBE, n_samples=4096, input_groups=groups, random_state=0)
    same(xe.sobol_indices(X, ishigami(X), input_groups=groups), result)
    with pytest.raises(ValueError, match=r"move together in X, which are \[\['x0', 'x2'\], \['x1'\]\]"):
        xe.sobol_indices(X, ishigami(X), input_groups=["p", "p", "q"])


@pytest.mark.parametrize("like", [None, pd.DataFrame(), pl.DataFrame()])
def test_categorical_inputs(like):
    bounds = {"soil": {"clay": 0.25, "None": 0.75}, "wet": [False, True], "layers": [1, 4], "dose": (0, 3)}
    options = {"categorical": "layers", "like": like, "n_samples": 1024, "random_state": 0}

    def model(X):
        soil, wet, layers, dose = np.asarray(X, object).T
        return 4 * (soil == "clay") + wet.astype(float) + layers + dose

    result, X = xe.sobol(model, bounds, **options), xe.sobol_samples(bounds, **options)
    np.testing.assert_allclose(result.first_order, np.array([3, 0.25, 2.25, 0.75]) / 6.25, atol=0.03)
    assert type(X) is (np.ndarray if like is None else type(like))
    text = pd.DataFrame(np.asarray(X, object), columns=list(bounds)).to_csv(index=False)
    same(xe.sobol_indices(pd.read_csv(io.StringIO(text)), model(X)), result)
    same(xe.sobol_indices(X, model(X), names=bounds), result)


def test_numeric_levels_on_a_device(backend):
    X = xe.sobol_samples([[1, 2, 8], (0, 1)], categorical=0, n_samples=32, like=backend([0.0]), random_state=0)
    assert set(backend.host(X)[:, 0]) == {1, 2, 8}


@pytest.mark.parametrize(
    ("bounds", "options", "message"),
    [
        ({"a": [1, 2, 3]}, {}, "name it in categorical="),
        ({"a": {"u": 0.5, "v": 0.2}}, {}, "sum to 1"),
        ({"a": ["u", "u"]}, {}, "each of its levels once"),
        ({"a": ["u", "v"]}, {"like": np.zeros(1)}, "are not numbers"),
        ({"num_vars": 1, "names": ["a"], "bounds": [[0, 1]]}, {}, "SALib problem"),
        (CUBE, {"input_groups": {"p": [0], "q": [0, 1]}}, "'x0' twice"),
        (CUBE, {"input_groups": {"x0": [1, 2]}}, "Rename the group"),
        (CUBE, {"input_groups": [[0, 1], [2]]}, "one group name for each"),
        (CUBE, {"input_groups": range(10**12)}, "one group name for each"),
        (CUBE * 100, {"n_samples": 2**16}, "over the limit"),
    ],
)
def test_bad_bounds(bounds, options, message):
    with pytest.raises(ValueError, match=message):
        xe.sobol_samples(bounds, **options)


def test_outputs_in_another_order_are_refused():
    X = xe.sobol_samples({"a": (0, 1), "b": (0, 1)}, n_samples=8, like=pd.DataFrame(), random_state=0)
    for analyse in (xe.sobol_indices, xe.morris_indices):
        with pytest.raises(ValueError, match=r"y.loc\[X.index\]"):
            analyse(X, X["a"][::-1])


def test_many_outputs_equal_each_alone_in_bounded_memory(rng):
    weights = rng.random((3, 1200))
    X = xe.sobol_samples(CUBE, n_samples=2048, random_state=0)
    tracemalloc.start()
    result = xe.sobol(lambda X: X @ weights, CUBE, n_samples=2048, random_state=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) * 1200 * 8 / 2
    np.testing.assert_allclose(result.total_order_high[700], xe.sobol_indices(X, X @ weights[:, 700]).total_order_high)


@pytest.mark.parametrize(("count", "second_order"), [(2000, False), (300, True)])
def test_memory_with_many_inputs(count, second_order):
    """One sample of 2000 inputs takes 32 MB, and the second-order sums of 300 take 6 MB."""
    options = {"n_samples": 8, "second_order": second_order, "batch_size": 100, "random_state": 0}
    xe.sobol(ishigami, CUBE, **options)
    tracemalloc.start()
    result = xe.sobol(lambda X: X[:, -1], [(0, 1)] * count, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    assert np.flatnonzero(result.total_order).tolist() == [count - 1]


def test_a_failed_run_is_named_as_the_model_got_it():
    def careless(X):
        X -= 10
        return np.where(X[:, 0] > -9.5, np.nan, 1.0)

    for method in (xe.sobol, xe.morris):
        with pytest.raises(ValueError, match=r"NaN at 'x0'=(0\.[5-9]|1)"):
            method(careless, [(0, 1)] * 2, random_state=0)
