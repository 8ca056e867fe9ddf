"""How often 95% intervals and bands hold the truth, and how often equal models differ at the 5% level.

    python -m benchmarks.coverage [-k WORD ...] [--rows 500] [--trials 2000] [--method bca]

Each cell is a percentage, and the median width. `-k hard` runs the designs of `hard_designs`, whose sizes are fixed.
Each line has its own seed, so any part of the study gives the same figures as the whole.
"""

import argparse
import warnings
import zlib
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

import xpeval as xe
from benchmarks.hard_designs import DESIGNS, Verdict, covers, rejects
from xpeval._array import backend
from xpeval.metrics.calibration import N_BINS

CLUSTER_SIZE, CORRELATION = 10, 0.5
RESAMPLES = 1000
CLASSIFICATION = ["accuracy", "f1", "roc_auc", "average_precision"]
REGRESSION = ["root_mean_squared_error", "r2"]


def noise(rng, n, clustered):
    """Standard normal values, correlated within each run of `CLUSTER_SIZE` if `clustered`."""
    if not clustered:
        return rng.normal(size=n)
    shared = rng.normal(size=n)[np.arange(n) // CLUSTER_SIZE]
    return np.sqrt(CORRELATION) * shared + np.sqrt(1 - CORRELATION) * rng.normal(size=n)


@dataclass
class Classifier:
    """Each class's scores are normal with variance 1. They are given as true probabilities, and cut at 0.5."""

    positives: float
    auc: float
    clustered: bool = False

    @cached_property
    def shift(self):
        return np.sqrt(2) * ndtri(self.auc)

    def draw(self, rng, n, n_models):
        y = noise(rng, n, self.clustered) < ndtri(self.positives)
        common = noise(rng, n, self.clustered)
        scores = [self.shift * y + (common + noise(rng, n, self.clustered)) / np.sqrt(2) for _ in range(n_models)]
        return y, [expit(self.shift * (s - self.shift / 2) + logit(self.positives)) for s in scores]

    def above(self, probability):
        """The shares of all rows that are true and false positives at this threshold."""
        cut = (logit(probability) - logit(self.positives)) / self.shift + self.shift / 2
        return self.positives * ndtr(self.shift - cut), (1 - self.positives) * ndtr(-cut)

    def curve(self, name, x):
        if name == "roc":
            return ndtr(self.shift + ndtri(x))
        if name == "pr":
            found = self.positives * x
            return found / (found + (1 - self.positives) * ndtr(ndtri(x) - self.shift))
        tp, fp = (np.diff(share) for share in self.above(np.linspace(0, 1, N_BINS + 1)))
        return (tp / (tp + fp))[np.ceil(N_BINS * x).astype(int) - 1]

    @cached_property
    def truth(self):
        tp, fp = self.above(0.5)
        precision = self.curve("pr", (np.arange(10**6) + 0.5) / 10**6).mean()
        values = 1 - fp - (self.positives - tp), 2 * tp / (tp + fp + self.positives), self.auc, precision
        return dict(zip(CLASSIFICATION, values, strict=True))


@dataclass
class Regressor:
    """The truth is the prediction, which has variance 9, plus an error."""

    lognormal: bool = False
    clustered: bool = False

    def draw(self, rng, n, n_models):
        prediction, error = 3 * noise(rng, n, self.clustered), noise(rng, n, self.clustered)
        return prediction + (np.exp(error) if self.lognormal else error), [prediction]

    @cached_property
    def truth(self):
        mean, square = (np.exp(0.5), np.exp(2)) if self.lognormal else (0, 1)
        return dict(zip(REGRESSION, (np.sqrt(square), 1 - square / (9 + square - mean**2)), strict=True))


def groups_of(n, clustered):
    return np.arange(n) // CLUSTER_SIZE if clustered else None


def report(population, rng, n, method, n_models=1, by_rows=False):
    y, predictions = population.draw(rng, n, n_models)
    options = {"threshold": 0.5} if isinstance(population, Classifier) else {}
    options |= {"groups": groups_of(n, population.clustered and not by_rows), "method": method, "random_state": rng}
    return xe.evaluate(y, dict(enumerate(predictions)), list(population.truth), n_resamples=RESAMPLES, **options)


def intervals(population, rng, n, method, by_rows=False):
    result = report(population, rng, n, method, by_rows=by_rows)
    return {name: covers(result.get(name), truth) for name, truth in population.truth.items()}


def false_positives(population, rng, n, method):
    return {x.metric: rejects(x) for x in report(population, rng, n, method, n_models=2).differences()}


def hard(design, rng, _n, method):
    return design(rng, {"n_resamples": RESAMPLES, "method": method, "random_state": rng})


def bands(population, rng, n, _method, curve, simultaneous):
    """A pointwise band scores the share of its points that hold the truth."""
    y, (score,) = population.draw(rng, n, 1)
    options = {"groups": groups_of(n, population.clustered), "n_resamples": RESAMPLES, "random_state": rng}
    band = xe.curve_band(curve, y, score, simultaneous=simultaneous, **options)
    truth = population.curve(curve, band.x)
    held = (band.low <= truth) & (truth <= band.high)
    hit = np.nan if np.isnan(band.low).any() else held.all() if simultaneous else held.mean()
    return {curve: Verdict(hit, np.mean(band.high - band.low))}


COMMON = {
    "balanced, AUC 0.85": Classifier(0.5, 0.85),
    "5% positives, AUC 0.92": Classifier(0.05, 0.92),
    "clusters, AUC 0.85": Classifier(0.5, 0.85, clustered=True),
}
STUDIES = {
    **{f"interval: {name}": partial(intervals, population) for name, population in COMMON.items()},
    "interval: 5% positives, AUC 0.75": partial(intervals, Classifier(0.05, 0.75)),
    "interval: 5% positives, AUC 0.85": partial(intervals, Classifier(0.05, 0.85)),
    "interval: 5% positives, AUC 0.98": partial(intervals, Classifier(0.05, 0.98)),
    "interval: clusters drawn by rows": partial(intervals, COMMON["clusters, AUC 0.85"], by_rows=True),
    "interval: normal errors": partial(intervals, Regressor()),
    "interval: lognormal errors": partial(intervals, Regressor(lognormal=True)),
    "interval: clusters, normal errors": partial(intervals, Regressor(clustered=True)),
    **{f"false positives: {name}": partial(false_positives, population) for name, population in COMMON.items()},
    **{
        f"{kind} {curve}: {name}": partial(bands, population, curve=curve, simultaneous=kind == "simultaneous")
        for kind in ("simultaneous", "pointwise")
        for name, population in COMMON.items()
        for curve in ("roc", "pr", "calibration")
    },
    **{f"hard: {name}": partial(hard, design) for name, design in DESIGNS.items()},
}


def run(name, n, trials, method="auto"):
    """For each metric, its rate among the trials that had a result, the share that had none, and the median width."""
    rng = np.random.default_rng([zlib.crc32(name.encode()), n])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", xe.UndefinedMetricWarning)
        warnings.simplefilter("ignore", xe.ZeroWidthIntervalWarning)
        outcomes = [STUDIES[name](rng, n, method) for _ in range(trials)]
    columns = {key: np.array([outcome[key] for outcome in outcomes], float) for key in outcomes[0]}
    return {key: (np.nanmean(x[:, 0]), np.isnan(x[:, 0]).mean(), np.nanmedian(x[:, 1])) for key, x in columns.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-k", nargs="*", default=[], help="run the lines whose names hold all of these")
    parser.add_argument("--rows", nargs="*", type=int, default=[50, 500, 5000])
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--method", default="auto")
    options = parser.parse_args()
    backend.KERNEL_LENGTH = 0  # thousands of calls repay loading the compiled kernels, whatever their size
    for name in (name for name in STUDIES if all(word in name for word in options.k)):
        for n in [0] if name.startswith("hard") else options.rows:
            cells = [
                f"{key} {100 * rate:.1f} [{width:.3f}]" + (f" ({none:.0%} undefined)" if none >= 0.005 else "")
                for key, (rate, none, width) in run(name, n, options.trials, options.method).items()
            ]
            print(" | ".join([name, *[str(n)] * bool(n), *cells]), flush=True)


if __name__ == "__main__":
    main()
