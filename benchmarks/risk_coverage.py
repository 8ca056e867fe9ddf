"""`python -m benchmarks.risk_coverage [TRIALS]`: how often 95% intervals by query and of risks hold the truth."""

import sys
import warnings

import numpy as np
from scipy.special import expit, logit

import xpeval as xe

RISKS = np.array([0.05, 0.2, 0.5, 0.8])


def queries(rng, n):
    """Uneven queries, which differ in how hard they are."""
    query = np.repeat(np.arange(n), 2 + rng.lognormal(2, 1, n).astype(int))
    y = rng.random(query.size) < 0.3
    y[np.searchsorted(query, np.arange(n))] = True
    return y, rng.normal(size=y.size) + y * rng.gamma(4, 0.5, n)[query], query


def risks(rng, n):
    """A model whose log odds are too extreme."""
    z = rng.normal(-1, 1.5, n)
    return rng.random(n) < expit(0.8 * z), expit(z)


def main(trials=400):
    warnings.simplefilter("ignore")
    rng, held = np.random.default_rng(0), {}
    options = {"n_resamples": 500, "random_state": rng, "progress": False}
    *population, query = queries(rng, 100_000)
    by_query = xe.evaluate(*population, ["ndcg@10", "hits@3"], query=query, n_resamples=0)
    curves = {
        "decision": xe.decision_curve(*risks(rng, 2_000_000), thresholds=RISKS).net_benefit,
        "logistic": expit(0.8 * logit(RISKS)),
    }

    def note(name, found, truth):
        held.setdefault(name, []).append((found.low <= truth) & (truth <= found.high))

    for _ in range(trials):
        y, scores, query = queries(rng, 50)
        report = xe.evaluate(y, scores, by_query.metrics, query=query, **options)
        for name in by_query.metrics:
            truth = by_query.get(name).estimate
            note(f"{name} of {truth:.2f}, 50 queries", report.get(name), truth)
        y, p = risks(rng, 300)
        note("Calibration slope, 300 rows", xe.bootstrap("calibration_slope", y, p, **options), 0.8)
        for curve, truth in curves.items():
            note(f"The {curve} band at {RISKS}, 300 rows", xe.curve_band(curve, y, p, x=RISKS, **options), truth)
    for name, outcomes in held.items():
        print(f"{name}: {np.round(100 * np.mean(outcomes, axis=0), 1)}%")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
