"""How often the 95% intervals of Morris, `sobol_from_data` and permutation importance hold the truth.

Run `python -m benchmarks.sensitivity_coverage [DATA_SETS]`.
"""

import sys
from functools import partial

import numpy as np

import xpeval as xe
from benchmarks.sobol_coverage import MODELS


def of_result(result, name):
    return [getattr(result, name + end) for end in ("", "_low", "_high")]


def morris(rng, n, name="mu_star"):
    model, bounds, _ = MODELS["g function"]
    return of_result(xe.morris(model, bounds, n_trajectories=n, n_levels=6, random_state=rng), name)


def from_data(rng, n, name):
    model, bounds, _ = MODELS[name]
    X = rng.uniform(*bounds[0], (n, len(bounds)))
    return of_result(xe.sobol_from_data(X, model(X)), "first_order")


def permutation(rng, n, metric):
    """The model leans on a strong input, a weak one, and one that has no bearing on the truth."""
    X = rng.normal(size=(n, 4))
    y = X @ [1, 0.3, 0, 0.7]
    result = xe.permutation_importance(
        lambda X: X @ [1, 0.3, 0.1], X[:, :3], y > 0 if metric == "roc_auc" else y, metric=metric, random_state=rng
    )
    return result.mean, result.low, result.high


def main(n_sets=400):
    rng = np.random.default_rng(0)
    cases = []
    for name in ("mu_star", "mu", "sigma"):
        truth = morris(rng, 100_000, name)[0]
        cases += [
            (f"Morris's `{name}`, g function, {n} trajectories", partial(morris, n=n, name=name), truth)
            for n in (20, 100)
        ]
    for name, (_, _, truths) in MODELS.items():
        for n in (500, 5000):
            cases.append(
                (f"`sobol_from_data`, {name}, {n} rows", partial(from_data, n=n, name=name), truths["first_order"])
            )
    for metric in ("r2", "roc_auc"):
        truth = permutation(rng, 300_000, metric)[0]
        cases.append((f"Permutation importance, {metric}, 300 rows", partial(permutation, n=300, metric=metric), truth))
    for title, draw, truth in cases:
        value, low, high = np.array([draw(rng) for _ in range(n_sets)]).transpose(1, 0, 2)
        covered = 100 * ((low <= truth) & (truth <= high)).mean(axis=0)
        width = (high - low).mean(axis=0) / (2 * np.quantile(abs(value - truth), 0.95, axis=0))
        print(
            f"| {title} | {covered.min():.1f} to {covered.max():.1f}% | {width.min():.1f} to {width.max():.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
