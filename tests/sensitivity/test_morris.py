import io

import numpy as np
import pandas as pd
import pytest
from SALib.analyze import morris as salib_analysis
from SALib.sample import morris as salib_sampling
from scipy import stats

import xpeval as xe
from xpeval._array import namespace

BOUNDS = [[-3.0, 3.0], [0.0, 1.0], [10.0, 12.0], [-1.0, 0.0]]
PROBLEM = {"num_vars": 4, "names": list("abcd"), "bounds": BOUNDS}


def model(X):
    return namespace(X).sin(X[:, 0]) * X[:, 2] + X[:, 1] ** 2 - X[:, 3] * X[:, 1]


def same(a, b, tolerance=1e-10):
    assert (a.names, a.n_levels) == (b.names, b.n_levels)
    np.testing.assert_allclose(a.to_pandas(), b.to_pandas(), atol=tolerance)


@pytest.mark.parametrize(("count", "n_levels"), [(20, 4), (4, 4), (30, 6), (3, 10), (5, 2)])
def test_agrees_with_salib_on_its_samples(backend, count, n_levels):
    X = salib_sampling.sample(dict(PROBLEM), count, n_levels, seed=1)
    theirs = salib_analysis.analyze(dict(PROBLEM), X, model(X), num_levels=n_levels, num_resamples=2)
    ours = xe.morris_indices(backend(X), backend(model(X)))
    assert ours.n_levels == n_levels
    backend.check((ours.mu, ours.mu_star, ours.sigma), (theirs["mu"], theirs["mu_star"], theirs["sigma"]), 1e-10)


def test_groups_agree_with_salib(backend):
    problem = PROBLEM | {"groups": ["p", "q", "p", "r"]}
    X = salib_sampling.sample(problem, 12, seed=0)
    theirs = salib_analysis.analyze(problem, X, model(X), num_resamples=2)
    ours = xe.morris_indices(backend(X), backend(model(X)), input_groups=problem["groups"])
    assert ours.names == ["p", "q", "r"]
    backend.check((ours.mu_star, ours.sigma), (theirs["mu_star"], theirs["sigma"]), 1e-10)
    assert np.isnan(backend.host(ours.mu)).tolist() == [True, False, False]


def test_salib_reads_our_samples():
    X = xe.morris_samples(BOUNDS, n_levels=6, random_state=0)
    theirs = salib_analysis.analyze(dict(PROBLEM), X, model(X), num_levels=6, num_resamples=2)
    np.testing.assert_allclose(xe.morris_indices(X, model(X)).mu, theirs["mu"])
    np.testing.assert_allclose(np.unique(X[:, 2]), np.linspace(10, 12, 6))


@pytest.mark.parametrize(("count", "n_levels"), [(2, 4), (3, 6), (9, 8)])
@pytest.mark.parametrize("bounds", [BOUNDS, [stats.norm()] * 4, [stats.expon(), (0, 1), (5, 5), stats.bernoulli(0.5)]])
def test_morris_is_the_two_steps_joined(backend, bounds, count, n_levels):
    options = {"n_trajectories": count, "n_levels": n_levels, "like": backend([0.0]), "random_state": 0}
    X = xe.morris_samples(bounds, **options)
    same(xe.morris(model, bounds, batch_size=7, **options), xe.morris_indices(X, model(X)), 1e-4)


def test_effects_of_several_outputs_are_for_the_whole_range(backend):
    def two(X):
        return namespace(X).stack([2 * X[:, 0] - X[:, 2], 1e30 * X[:, 1]], axis=1)

    result = xe.morris(two, BOUNDS, like=backend([0.0]), random_state=0)
    np.testing.assert_allclose(backend.host(result.mu) / [[1], [1e30]], [[12, 0, -2, 0], [0, 1, 0, 0]], atol=1e-5)
    np.testing.assert_allclose(backend.host(result.sigma_high) / [[1], [1e30]], 0, atol=1e-5)


@pytest.mark.parametrize("digits", ["%.6g", "%.1f"])
def test_round_trip_through_a_file(digits):
    bounds = dict(zip("abcd", BOUNDS, strict=True))
    X = xe.morris_samples(bounds, like=pd.DataFrame(), random_state=0)
    read = pd.read_csv(io.StringIO(X.to_csv(index=False, float_format=digits)))
    same(xe.morris_indices(read, model(X.to_numpy())), xe.morris(model, bounds, random_state=0))


def test_failed_runs(backend):
    X = xe.morris_samples(BOUNDS, n_trajectories=12, random_state=0)
    y = model(X)
    y[[1, 2, 58]] = np.nan
    with pytest.raises(ValueError, match=r"3 of the 60 runs.* 2 of 12 trajectories"):
        xe.morris_indices(backend(X), backend(y))
    result = xe.morris_indices(backend(X), backend(y), missing="drop")
    same(result, xe.morris_indices(X[5:55], y[5:55]), 1e-4)
    assert (result.n_trajectories, result.n_dropped) == (10, 2)
    assert "2 of 12 trajectories were left out" in repr(result)


def test_intervals_cover():
    truth = xe.morris(model, BOUNDS, n_trajectories=50_000, random_state=0)
    results = [xe.morris(model, BOUNDS, n_trajectories=20, random_state=seed) for seed in range(1, 101)]
    for name in ("mu", "mu_star", "sigma"):
        low, high = (np.array([getattr(r, name + end) for r in results]) for end in ("_low", "_high"))
        value = getattr(truth, name)
        assert np.mean((low <= value) & (value <= high), axis=0).min() >= 0.9
        assert ((high - low).mean(axis=0) < 1.5 * truth.sigma).all()


def _swap(X):
    X[[6, 7]] = X[[7, 6]]
    return X


@pytest.mark.parametrize(
    "spoil",
    [
        _swap,
        lambda X: X[:-1],
        lambda X: X[:5],
        lambda X: X + np.random.default_rng(0).normal(0, 1e-3, X.shape),
        lambda X: np.where(np.arange(50)[:, None] == 17, np.nan, X),
        lambda X: xe.sobol_samples(BOUNDS, n_samples=8, random_state=0),
    ],
)
def test_other_rows_are_refused(backend, spoil):
    X = spoil(xe.morris_samples(BOUNDS, n_trajectories=10, random_state=0))
    with pytest.raises(ValueError, match=r"do not form (two or more )?Morris trajectories"):
        xe.morris_indices(backend(X), backend(np.ones(len(X))))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: xe.morris_samples(BOUNDS, n_levels=5), "Pass 6"),
        (lambda: xe.morris_samples(BOUNDS, n_levels=8, n_trajectories=3), "at least 4"),
        (lambda: xe.morris_samples({"a": ["u", "v"]}), "'a' is categorical"),
        (lambda: xe.morris_samples([stats.bernoulli(0.2)]), "too coarse"),
        (lambda: xe.morris_indices([0, 1, 2, 3], [0, 1, 2, 3]), "lower and the upper half"),
        (lambda: xe.morris_indices([0, 2, 1, 3], [0, 1, 2, 3], n_levels=2), "at least 4 levels"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
