"""Sensitivity analysis of a cheap model, so that the analysis is what gets timed."""

from functools import partial
from importlib import import_module

import numpy as np

import xpeval as xe
from benchmarks.job import Job, Peer

GROUP = "sensitivity"
SAMPLES = 2**16


def table(n, d, dtype="float64", tails="uniform"):
    rng = np.random.default_rng(0)
    X = rng.uniform(-np.pi, np.pi, (n, d)) if tails == "uniform" else rng.lognormal(0, 3, (n, d))
    y = np.sin(X[:, 0]) + 7 * np.sin(X[:, 1]) ** 2 + 0.1 * X[:, 2] ** 4 * np.sin(X[:, 0])
    return X.astype(dtype), y.astype(dtype)


def frame(library, n, d):
    X, y = table(n, d)
    return import_module(library).DataFrame({f"x{i}": X[:, i].copy() for i in range(d)}), y


def pawn_job(name, data, target, n_inputs, compared, n_slices=10, tolerance=1e-4, **options):
    """SALib's time is linear in the inputs, so it gets the first `compared` only. It drops each input's last row."""

    def salib(module, X, y):
        problem = {"num_vars": compared, "names": [f"x{i}" for i in range(compared)]}
        return module.analyze(problem, X, y, S=n_slices)["median"]

    def prepare(X, y):
        return np.asfortranarray(np.asarray(X)[:, :compared]), y

    def ours(X, y):
        return xe.pawn(X, y, n_slices=n_slices).median[:compared]

    peer = Peer("SALib", "SALib.analyze.pawn", salib, prepare, share=compared / n_inputs)
    return Job(name, data, ours, [peer], target, tolerance, **options)


def resampled(X, y):
    return xe.pawn(X, y, n_resamples=1000, random_state=0).median


def safe(module, X, y):
    """Its index is a random estimate, and its noise floor is higher: it compares each slice with a subsample."""
    return module.pawn_indices(X, y, 10, Nboot=1000, dummy=True)[0].mean(axis=0)


def cheap(X):
    return X[:, 0] + 2 * X[:, 1] * X[:, 2] + X[:, 3] ** 2


def linear(X):
    """Unlike `cheap`, it depends on every input. The weights are ones of whatever kind of array `X` is."""
    return X @ (X[0, :] * 0 + 1)


def sobol(like):
    result = xe.sobol(cheap, [(0, 1)] * 10, n_samples=SAMPLES, like=like, random_state=0)
    return result.first_order, result.total_order


def salib_sobol(module, _):
    problem = {"num_vars": 10, "names": [f"x{i}" for i in range(10)], "bounds": [[0, 1]] * 10}
    X = import_module("SALib.sample.sobol").sample(problem, SAMPLES, calc_second_order=False, seed=0)
    result = module.analyze(problem, cheap(X), calc_second_order=False, seed=0)
    return result["S1"], result["ST"]


def scipy_sobol(stats, _):
    result = stats.sobol_indices(func=lambda x: cheap(x.T), n=SAMPLES, dists=[stats.uniform()] * 10, rng=0)
    return result.first_order, result.total_order


def sobol_job(name, peer, target):
    return Job(f"Sobol, 2^16 x 10, {name}", lambda: (np.zeros(1),), sobol, [peer], target, 1e-3, group=GROUP)


def ks_loop(model, stats, X):
    plain, ks = model(X), np.empty((X.shape[1], 10))
    for i, column in enumerate(X.T):
        for j, value in enumerate(np.quantile(column, np.arange(0.05, 1, 0.1), method="lower")):
            fixed = X.copy()
            fixed[:, i] = value
            ks[i, j] = stats.ks_2samp(model(fixed), plain).statistic
    return ks


def model_job(name, model):
    def ours(X):
        return xe.pawn_model(model, X).ks

    peer = Peer("SciPy", "scipy.stats", partial(ks_loop, model))
    return Job(name, lambda: table(100_000, 10)[:1], ours, [peer], 6, 1e-4, group=GROUP)


def local_job(name, n_inputs, ours, peer, ridge):
    """With `ridge` the model is scikit-learn's, whose checks make each call cost something. Otherwise it is NumPy's."""

    def data():
        X, y = table(200, n_inputs)
        weights = y @ X / 200
        model = import_module("sklearn.linear_model").Ridge().fit(X, y).predict if ridge else lambda X: X @ weights
        return model, X[0]

    name = f"{name}, {n_inputs} inputs, {'ridge model' if ridge else 'bare product'}"
    return Job(name, data, ours, peer, 2, 1e-6, host_only=True, group=GROUP)


def gradient(model, x0):
    return xe.gradient_sensitivity(model, x0).gradient


def adaptive_gradient(differentiate, model, x0):
    return differentiate.jacobian(lambda x: model(x.reshape(len(x), -1).T).reshape(x.shape[1:]), x0).df


def fixed_gradient(optimize, model, x0):
    return optimize.approx_fprime(x0, lambda x: model(x[None])[0])


def effects(model, x0):
    return xe.one_at_a_time(model, x0).effect


def effects_loop(_, model, x0):
    effect = np.empty(x0.size)
    for i, value in enumerate(x0):
        X = np.tile(x0, (21, 1))
        X[:, i] = np.linspace(0.9 * value, 1.1 * value, 21)
        effect[i] = np.ptp(model(X))
    return effect


GRADIENTS = [
    Peer("SciPy, adaptive", "scipy.differentiate", adaptive_gradient),
    Peer("SciPy, one step", "scipy.optimize", fixed_gradient),
]
LARGE = partial(table, 10**6, 20)
JOBS = [
    pawn_job("PAWN, 1M x 20", LARGE, 50, 20, 2),
    pawn_job("PAWN, 1M x 20, pandas", partial(frame, "pandas", 10**6, 20), 50, 20, 2, host_only=True, group=GROUP),
    pawn_job("PAWN, 1M x 20, Polars", partial(frame, "polars", 10**6, 20), 50, 20, 2, host_only=True, group=GROUP),
    pawn_job("PAWN, 1M x 20, skewed float32", partial(LARGE, "float32", "lognormal"), 50, 20, 2, group=GROUP),
    pawn_job("PAWN, 1M x 20, 100 slices", LARGE, 300, 20, 1, n_slices=100, group=GROUP),
    pawn_job("PAWN, 2000 x 10", partial(table, 2000, 10), 50, 10, 10, tolerance=5e-3, group=GROUP),
    Job(
        "PAWN, 10k x 10, 1000 resamples",
        partial(table, 10_000, 10),
        resampled,
        [Peer("SAFEpython", "safepython.PAWN", safe)],
        40,
        0.025,
        group=GROUP,
    ),
    sobol_job("peer with intervals", Peer("SALib", "SALib.analyze.sobol", salib_sobol), 30),
    sobol_job("peer without", Peer("SciPy", "scipy.stats", scipy_sobol), 2),
    model_job("pawn_model, 100k x 10", cheap),
    model_job("pawn_model, 100k x 10, no inert input", linear),
    *(local_job("Gradient", 30, gradient, GRADIENTS, ridge) for ridge in (True, False)),
    *(
        local_job("One at a time", 30, effects, [Peer("A loop", "numpy", effects_loop)], ridge)
        for ridge in (True, False)
    ),
]
