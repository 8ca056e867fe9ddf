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
        return module.analyze(salib_problem(compared), X, y, S=n_slices)["median"]

    def prepare(X, y):
        return np.asfortranarray(np.asarray(X)[:, :compared]), y

    def ours(X, y):
        return xe.pawn(X, y, n_slices=n_slices).median[:compared]

    peer = Peer("SALib", "SALib.analyze.pawn", salib, prepare, share=compared / n_inputs)
    return Job(name, data, ours, [peer], target, tolerance, **options)


def jaxgsa_problem(n_inputs, low=0.0, high=1.0):
    return import_module("jaxgsa").Problem.from_dict({f"x{i}": (low, high) for i in range(n_inputs)})


def as_jax(x):
    """In float32, which is JAX's default and its fastest."""
    return import_module("jax.numpy").asarray(np.asarray(x, np.float32))


def jaxgsa_pawn_job(name, data, target, tolerance, **options):
    """Its slices have equal widths within the stated bounds, and ours equal counts, so the indices differ a little."""

    def prepare(X, y):
        return jaxgsa_problem(X.shape[1], -np.pi, np.pi), as_jax(X), as_jax(y)

    def run(jaxgsa, *data):
        return np.asarray(jaxgsa.pawn.analyze(*data, verbose=False).pawn)

    peer = Peer("jaxgsa", "jaxgsa", run, prepare)
    return Job(name, data, lambda X, y: xe.pawn(X, y).median, [peer], target, tolerance, **options)


def weighted(X, n_outputs):
    """A model with many outputs, or for 1 a vector."""
    y = np.asarray(X) @ np.random.default_rng(0).random((X.shape[1], n_outputs))
    return y[:, 0] if n_outputs == 1 else y


def series(n, d, n_outputs):
    X, _ = table(n, d)
    return X, weighted(X, n_outputs)


def salib_problem(n_inputs):
    return {"num_vars": n_inputs, "names": [f"x{i}" for i in range(n_inputs)], "bounds": [[0, 1]] * n_inputs}


def analysis_jobs(method, count, n_inputs, n_outputs, jaxgsa_target=1):
    """The step after the runs. Ours also checks the design and gives intervals, as SALib does and jaxgsa does not.

    SALib gets our samples, and only the first output. jaxgsa gets its own, since it takes no others.
    """
    is_sobol = method == "Sobol"

    def data():
        sizes = {"n_samples" if is_sobol else "n_trajectories": count}
        X = (xe.sobol_samples if is_sobol else xe.morris_samples)([(0, 1)] * n_inputs, random_state=0, **sizes)
        return X, weighted(X, n_outputs)

    def ours(X, y):
        return xe.sobol_indices(X, y).total_order if is_sobol else xe.morris_indices(X, y).mu_star

    def first_of_ours(X, y):
        return ours(X, y) if n_outputs == 1 else ours(X, y)[0, :]

    def salib(module, X, y):
        if is_sobol:
            return module.analyze(salib_problem(n_inputs), y, calc_second_order=False, seed=0)["ST"]
        return np.asarray(module.analyze(salib_problem(n_inputs), X, y, seed=0)["mu_star"])

    def first_output(X, y):
        return X, np.ascontiguousarray(y.reshape(len(y), -1)[:, 0])

    def jaxgsa_samples(*_):
        sizes = {"base_n": count, "calc_second_order": False} if is_sobol else {"n_trajectories": count}
        module = import_module(f"jaxgsa.{method.lower()}")
        samples = module.sample(jaxgsa_problem(n_inputs), seed=0, verbose=False, **sizes)
        return samples, as_jax(weighted(samples.samples, n_outputs))

    def jaxgsa(module, samples, y):
        result = module.analyze(samples, y, verbose=False)
        return np.asarray(result.ST if is_sobol else result.mu_star)

    name = f"{method} analysis, {count} x {n_inputs}" + f", {n_outputs} outputs" * (n_outputs > 1)
    by_salib = Peer("SALib", f"SALib.analyze.{method.lower()}", salib, first_output, share=1 / n_outputs)
    by_jaxgsa = Peer("jaxgsa", f"jaxgsa.{method.lower()}", jaxgsa, jaxgsa_samples, tolerance=0.02 if is_sobol else 1e-4)
    return [
        Job(f"{name}, against SALib", data, first_of_ours, [by_salib], 20, group=GROUP),
        Job(f"{name}, against jaxgsa", data, ours, [by_jaxgsa], jaxgsa_target, group=GROUP),
    ]


def many_outputs_job():
    """Samples, a cheap model and the analysis, on both sides."""
    weight = np.random.default_rng(0).random((10, 300))

    def ours(_):
        return xe.sobol(lambda X: X @ weight, [(0, 1)] * 10, n_samples=2048, random_state=0).total_order

    def run(sobol, _):
        samples = sobol.sample(jaxgsa_problem(10), base_n=2048, calc_second_order=False, seed=0, verbose=False)
        return np.asarray(sobol.analyze(samples, as_jax(samples.samples) @ as_jax(weight), verbose=False).ST)

    name = "Sobol, 2048 x 10, 300 outputs, with the model, against jaxgsa"
    return Job(name, lambda: (None,), ours, [Peer("jaxgsa", "jaxgsa.sobol", run)], 3, 0.02, host_only=True, group=GROUP)


def from_data_job():
    def salib(module, X, y):
        return module.analyze(salib_problem(X.shape[1]), X, y, num_resamples=2, seed=0)["S1"]

    def ours(X, y):
        return xe.sobol_from_data(X, y).first_order

    peer = Peer("SALib's RBD-FAST", "SALib.analyze.rbd_fast", salib)
    return Job("First order from data, 100k x 10", partial(table, 10**5, 10), ours, [peer], 2, 0.01, group=GROUP)


def permutation_job(metric, n, library=None):
    """Ten repeats of each of ten inputs. The two sides draw different shuffles."""

    def data():
        X, _ = frame(library, n, 10) if library else table(n, 10)
        y = weighted(X, 1) + np.random.default_rng(1).normal(size=n)
        linear_model = import_module("sklearn.linear_model")
        y, model = (y, linear_model.Ridge()) if metric == "r2" else (y > 0, linear_model.LogisticRegression())
        return model.fit(X, y), X, y

    def ours(model, X, y):
        return xe.permutation_importance(model, X, y, metric=metric, random_state=0).mean

    def run(inspection, *data):
        return inspection.permutation_importance(*data, scoring=metric, n_repeats=10, random_state=0).importances_mean

    name = f"Permutation importance, {metric}, {n:,} x 10" + (f", {library}" if library else "")
    return Job(name, data, ours, [Peer("scikit-learn", "sklearn.inspection", run)], 3, 0.02, True, GROUP)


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
    problem = salib_problem(10)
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
    jaxgsa_pawn_job("PAWN, 1M x 20, against jaxgsa", LARGE, 30, 2e-3),
    jaxgsa_pawn_job(
        "PAWN, 5000 x 10, 300 outputs, against jaxgsa", partial(series, 5000, 10, 300), 12, 0.03, group=GROUP
    ),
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
    many_outputs_job(),
    *analysis_jobs("Sobol", 2048, 10, 300, jaxgsa_target=3),
    *analysis_jobs("Sobol", 2**14, 10, 1),
    *analysis_jobs("Morris", 100, 20, 300),
    *analysis_jobs("Morris", 500, 50, 1),
    from_data_job(),
    *(permutation_job(metric, 10_000) for metric in ("roc_auc", "accuracy", "r2")),
    permutation_job("r2", 10_000, "pandas"),
    permutation_job("r2", 100_000),
    model_job("pawn_model, 100k x 10", cheap),
    model_job("pawn_model, 100k x 10, no inert input", linear),
    *(local_job("Gradient", 30, gradient, GRADIENTS, ridge) for ridge in (True, False)),
    *(
        local_job("One at a time", 30, effects, [Peer("A loop", "numpy", effects_loop)], ridge)
        for ridge in (True, False)
    ),
]
