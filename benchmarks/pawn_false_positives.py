"""How often PAWN's 5% test flags an inert input, and how often it finds a real one, on dependent rows.

Run `python -m benchmarks.pawn_false_positives [DATA_SETS] [WORD]`.
"""

import sys
from functools import partial

import numpy as np
from scipy.signal import lfilter
from scipy.special import ndtr

import xpeval as xe

N_INERT = 4
CUBE = [(0, 1)] * (2 + N_INERT)


def independent(rng, n=1000):
    return rng.random((n, len(CUBE))), None


def replicated(rng, shuffle=False):
    X = rng.random((200, len(CUBE))).repeat(rng.integers(1, 10, 200) if shuffle else 5, axis=0)
    return rng.permutation(X) if shuffle else X, None


def saltelli(rng, shuffle=False, **options):
    X = xe.sobol_samples(CUBE, n_samples=128, random_state=rng, **options)
    return rng.permutation(X) if shuffle else X, None


def morris(rng):
    return xe.morris_samples(CUBE, n_trajectories=100, random_state=rng), None


def series(rng, memory=0.9, n=1000):
    noise = rng.normal(0, (1 - memory**2) ** 0.5, (n + 200, len(CUBE)))
    return ndtr(lfilter([1], [1, -memory], noise, axis=0)[200:]), None


def runs(rng, count, within):
    """Each input varies between runs of uneven length, and also `within` them."""
    run = np.arange(count).repeat(rng.integers(500 // count, 1500 // count, count))
    between = rng.normal(size=(count, len(CUBE)))[run]
    return ndtr((between + within * rng.normal(size=between.shape)) / np.hypot(1, within)), run


DESIGNS = {
    "1000 independent rows": independent,
    "200 points, 5 replicates each": replicated,
    "200 points, 1 to 9 replicates, shuffled": partial(replicated, shuffle=True),
    "Saltelli design of 128": saltelli,
    "The same with second order": partial(saltelli, second_order=True),
    "Saltelli design of 128, shuffled": partial(saltelli, shuffle=True),
    "100 Morris trajectories": morris,
    "AR(0.9) series of 1000": series,
    "AR(0.5) series of 1000": partial(series, memory=0.5),
    "40 runs as `groups`, inputs fixed in each": partial(runs, count=40, within=0),
    "40 runs as `groups`, inputs varying": partial(runs, count=40, within=1),
    "10 runs as `groups`, inputs varying": partial(runs, count=10, within=1),
}


def rates(design, n_sets, seed=0):
    """The shares that are flagged: of inert inputs, of a strong one, a weak one, and one that matters in one slice."""
    rng, flagged = np.random.default_rng(seed), []
    for _ in range(n_sets):
        X, groups = design(rng)
        y = np.column_stack([X[:, 0] + 0.3 * X[:, 1], X[:, 0] + 50 * (X[:, 1] > 0.97)])
        flagged.append(xe.pawn(X, y, groups=groups, n_resamples=99, random_state=rng).pvalue <= 0.05)
    smooth, stepped = np.mean(flagged, axis=0)
    return smooth[2:].mean(), stepped[2:].mean(), smooth[0], smooth[1], stepped[1]


def main(n_sets=250, word=""):
    for name, design in DESIGNS.items():
        if word in name:
            print("|", " | ".join([name, *(f"{100 * x:.1f}%" for x in rates(design, int(n_sets)))]), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
