"""How often PAWN's 95% intervals hold the true index, and how often its test flags an input.

Run `python -m benchmarks.pawn_coverage ROWS [DATA_SETS]`.
"""

import sys

import numpy as np

import xpeval as xe

NAMES = ["strong", "strong, symmetric", "interaction", "weak", "binary", "rare binary", "inert", "inert rare binary"]


def draw(rng, n):
    """Ishigami's function with three more terms."""
    X = rng.uniform(-np.pi, np.pi, (n, len(NAMES)))
    X[:, [4, 5, 7]] = rng.random((n, 3)) < [0.5, 0.02, 0.02]
    y = np.sin(X[:, 0]) * (1 + 0.1 * X[:, 2] ** 4) + 7 * np.sin(X[:, 1]) ** 2
    return X, y + 0.3 * X[:, 3] + X[:, 4] + 2 * X[:, 5]


def main(n_rows, n_sets=1000):
    rng = np.random.default_rng(0)
    population = xe.pawn(*draw(rng, 4_000_000))
    for statistic in ("median", "mean", "maximum"):
        truth = getattr(population, statistic) * np.array(["inert" not in name for name in NAMES])
        results = [
            xe.pawn(*draw(rng, n_rows), statistic=statistic, n_resamples=199, random_state=rng) for _ in range(n_sets)
        ]
        index, low, high, pvalue = (
            np.array([getattr(r, x) for r in results]) for x in (statistic, "low", "high", "pvalue")
        )
        columns = {"bias": index - truth, "too high": low > truth, "too low": high < truth, "width": high - low}
        columns |= {"covered": (low <= truth) & (truth <= high), "flagged": pvalue <= 0.05}
        print(f"{statistic:18}{'truth':>9}", *(f"{name:>8}" for name in columns))
        for i, name in enumerate(NAMES):
            print(f"{name:18}{truth[i]:9.3f}", *(f"{x[:, i].mean():8.3f}" for x in columns.values()))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
