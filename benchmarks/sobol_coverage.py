"""How often Sobol's 95% intervals hold the true indices of Ishigami's function.

Run `python -m benchmarks.sobol_coverage N_SAMPLES [SEEDS]`.
"""

import sys

import numpy as np

import xpeval as xe

# The variance from the first input, from the second, and from the first and third together.
FIRST, SECOND, JOINT = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * np.pi**8 * 8 / 225
VARIANCES = {"first_order": [FIRST, SECOND, 0], "total_order": [FIRST + JOINT, SECOND, JOINT]}


def ishigami(X):
    return np.sin(X[:, 0]) * (1 + 0.1 * X[:, 2] ** 4) + 7 * np.sin(X[:, 1]) ** 2


def main(n_samples, n_seeds=1000):
    results = [xe.sobol(ishigami, [(-np.pi, np.pi)] * 3, n_samples=n_samples, random_state=s) for s in range(n_seeds)]
    for order, variances in VARIANCES.items():
        truth = np.array(variances) / (FIRST + SECOND + JOINT)
        index, low, high = (np.array([getattr(r, order + end) for r in results]) for end in ("", "_low", "_high"))
        covered = ((low <= truth) & (truth <= high)).mean(axis=0)
        reach = np.maximum(high - index, index - low).mean(axis=0)
        needed = np.quantile(np.abs(index - truth), 0.95, axis=0)
        print(f"{order}: covered {covered.round(3)}, reach over the 95th percentile error {(reach / needed).round(1)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
