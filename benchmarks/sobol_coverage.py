"""How often Sobol's 95% intervals hold the true indices, and how much wider they are than they need be.

Run `python -m benchmarks.sobol_coverage [SEEDS]`.
"""

import sys

import numpy as np

import xpeval as xe

G = np.array([0, 1, 4.5, 9, 99, 99, 99, 99])


def ishigami(X):
    return np.sin(X[:, 0]) * (1 + 0.1 * X[:, 2] ** 4) + 7 * np.sin(X[:, 1]) ** 2


def g_function(X):
    return np.prod((abs(4 * X - 2) + G) / (1 + G), axis=1)


def ishigami_indices():
    # The variance from the first input, from the second, and from the first and third together.
    first, second, joint = parts = np.array([(1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * np.pi**8 * 8 / 225])
    variances = [first, second, 0], [first + joint, second, joint], [[0, 0, joint], [0, 0, 0], [joint, 0, 0]]
    return [np.array(x) / parts.sum() for x in variances]


def g_indices():
    parts = 1 / (3 * (1 + G) ** 2)
    variance = np.prod(1 + parts) - 1
    pairs = np.outer(parts, parts) * (1 - np.eye(G.size))
    return [x / variance for x in (parts, parts / (1 + parts) * (1 + variance), pairs)]


ORDERS = ("first_order", "total_order", "second_order")
MODELS = {
    "Ishigami": (ishigami, [(-np.pi, np.pi)] * 3, dict(zip(ORDERS, ishigami_indices(), strict=True))),
    "g function": (g_function, [(0, 1)] * G.size, dict(zip(ORDERS, g_indices(), strict=True))),
}


def salib_samples(bounds, n_samples, second_order, random_state):
    from SALib.sample.sobol import sample

    problem = {"num_vars": len(bounds), "names": list(range(len(bounds))), "bounds": bounds}
    return sample(problem, n_samples, calc_second_order=second_order, seed=random_state)


def coverage(name, n_samples, n_seeds, second_order=False, sampler=xe.sobol_samples):
    """By order, for each index: the share of intervals that hold it, and their mean width over what is needed.

    That is twice the error within which 95% of the seeds stay.
    """
    model, bounds, truths = MODELS[name]
    samples = (sampler(bounds, n_samples=n_samples, second_order=second_order, random_state=s) for s in range(n_seeds))
    results, found = [xe.sobol_indices(X, model(X)) for X in samples], {}
    for order in ORDERS[: 2 + second_order]:
        cells = np.triu_indices(len(bounds), 1) if order == "second_order" else (slice(None),)
        index, low, high = (
            np.array([getattr(r, order + end)[cells] for r in results]) for end in ("", "_low", "_high")
        )
        truth = truths[order][cells]
        needed = 2 * np.quantile(abs(index - truth), 0.95, axis=0)
        found[order] = ((low <= truth) & (truth <= high)).mean(axis=0), (high - low).mean(axis=0) / needed
    return found


def main(n_seeds=1000):
    designs = [("ours", n, xe.sobol_samples, n_seeds) for n in (64, 256, 1024, 4096)]
    for source, n_samples, sampler, seeds in [*designs, ("SALib's", 256, salib_samples, n_seeds // 2)]:
        for name in MODELS:
            cells = [
                f"{100 * covered.min():.1f} to {100 * covered.max():.1f}%, {width.min():.1f} to {width.max():.1f}"
                for covered, width in coverage(name, n_samples, seeds, True, sampler).values()
            ]
            print("|", " | ".join([name, f"{n_samples}, {source}", *cells]), "|", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
