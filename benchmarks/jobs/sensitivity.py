"""Sensitivity analysis of a cheap model, so that the analysis is what gets timed."""

from functools import partial
from importlib import import_module

import numpy as np

import xpeval as xe
from benchmarks.job import Job, Peer

GROUP = "sensitivity"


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
]
