"""Designs on which a plain bootstrap fails, for `benchmarks.coverage`.

A trial gives a `Verdict` for each thing judged. Each design with a true null has a twin with an effect, for power.
"""

from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit, ndtr, ndtri

import xpeval as xe

ECE = "expected_calibration_error"


class Verdict(NamedTuple):
    hit: float
    """Whether the interval held the truth, or the test rejected. NaN if there was no result."""
    width: float


def covers(interval, truth):
    width = interval.high - interval.low
    return Verdict(np.nan if np.isnan(width) else interval.low <= truth <= interval.high, width)


def rejects(comparison):
    return Verdict(
        np.nan if np.isnan(comparison.pvalue) else comparison.pvalue < 0.05, comparison.high - comparison.low
    )


def sharpened(rng, n, slope):
    """The truth, and probabilities whose logits are `slope` times the true ones."""
    logits = 1.5 * rng.normal(size=n)
    return rng.random(n) < expit(logits), expit(slope * logits)


@cache
def calibration_error(slope, norm):
    """Over 15 equal bins of the whole population."""
    logits = 1.5 * ndtri((np.arange(10**6) + 0.5) / 10**6)
    bins = (15 * expit(slope * logits)).astype(int).clip(max=14)
    share = np.bincount(bins) / bins.size
    gaps = np.abs(np.bincount(bins, expit(logits) - expit(slope * logits))) / bins.size / share
    return {"l1": share @ gaps, "l2": np.sqrt(share @ gaps**2), "max": gaps.max()}[norm]


def calibration(rng, options, n, slope):
    norms = {norm: partial(xe.expected_calibration_error, norm=norm) for norm in ("l1", "l2", "max")}
    report = xe.evaluate(*sharpened(rng, n, slope), norms, **options)
    return {norm: covers(report.get(norm), calibration_error(slope, norm)) for norm in norms}


def calibration_gap(rng, options, slope):
    y, p = np.hstack([sharpened(rng, 200, slope), sharpened(rng, 10_000, 1)])
    return {"ECE": rejects(xe.evaluate(y, p, ECE, by=np.arange(10_200) < 200, **options).gap(ECE, True, False))}


def calibration_difference(rng, options, n, slope):
    """B sees less than A, so it fills fewer bins and has less bias. At a slope of 1 both are calibrated."""
    seen, unseen = rng.normal(size=(2, n)) * [[0.2], [1]]
    y = rng.random(n) < ndtr(seen + unseen)
    models = {"A": ndtr(slope * (seen + unseen)), "B": ndtr(seen / np.sqrt(2))}
    return {"ECE": rejects(xe.evaluate(y, models, ECE, **options).difference(ECE, "A", "B"))}


def binormal(rng, n, positives, shift):
    y = rng.random(n) < positives
    return y, shift * y + rng.normal(size=n)


def optimum(rng, options, n, positives=0.5, shift=1.5):
    x = (np.arange(10**4) + 0.5) / 10**4
    cut = shift / 2 + np.log((1 - x) / x) / shift
    truth = {
        "expected_cost": np.mean(x * ndtr(cut - shift) + (1 - x) * ndtr(-cut)),
        "ks_statistic": 2 * ndtr(shift / 2) - 1,
    }
    report = xe.evaluate(*binormal(rng, n, positives, shift), list(truth), **options)
    return {name: covers(report.get(name), value) for name, value in truth.items()}


def chosen_threshold(rng, options, n, again=True, positives=0.3, shift=1.5):
    """The truth is at the population's best threshold, by Youden's index."""
    y, score = binormal(rng, n, positives, shift)
    threshold = "youden" if again else xe.best_threshold(y, score, metric="youden")[0]
    metrics = ["recall", "specificity", "balanced_accuracy"]
    report = xe.evaluate(
        y, score, metrics + [partial(xe.best_threshold, metric="youden")] * again, threshold=threshold, **options
    )
    found = {name: covers(report.get(name), ndtr(shift / 2)) for name in metrics}
    return found | ({"threshold": covers(report.get("best_threshold")["threshold"], shift / 2)} if again else {})


def confusions(shares, recall):
    """Each cell's probability. Errors fall on the other classes by their size."""
    shares = np.asarray(shares) / np.sum(shares)
    others = shares * (1 - np.eye(shares.size))
    return shares[:, None] * (recall * np.eye(shares.size) + (1 - recall) * others / others.sum(axis=1, keepdims=True))


def classes(rng, options, n, shares, recall):
    cells = confusions(shares, recall)
    y, p = np.divmod(rng.choice(cells.size, n, p=cells.ravel()), len(cells))
    hits, true, predicted = np.diag(cells), cells.sum(axis=1), cells.sum(axis=0)
    rates = {"balanced_accuracy": true, "precision_macro": predicted, "f1_macro": (true + predicted) / 2}
    report = xe.evaluate(y, p, list(rates), **options)
    return {name: covers(report.get(name), np.mean(hits / trials)) for name, trials in rates.items()}


def each_class(rng, options, n, shares, recall):
    y = rng.choice(len(shares), n, p=np.divide(shares, sum(shares)))
    p = np.where(rng.random(n) < recall, y, (y + 1) % len(shares))
    intervals = xe.bootstrap("recall", y, p, average=None, labels=range(len(shares)), **options)
    return {f"{share}%": covers(interval, recall) for share, interval in zip(shares, intervals, strict=True)}


def class_difference(rng, options, n, shares, loss):
    y = rng.choice(len(shares), n, p=np.divide(shares, sum(shares)))
    right = {"A": rng.random(n) < 0.8, "B": rng.random(n) < 0.8 - loss}
    models = {name: np.where(x, y, rng.integers(len(shares), size=n)) for name, x in right.items()}
    return {
        x.metric: rejects(x) for x in xe.evaluate(y, models, ["balanced_accuracy", "f1_macro"], **options).differences()
    }


def errors_in_time(rng, n, steps, persistence):
    """Standard normal errors: sums of `steps` shocks, as of a forecast that far ahead, or an AR(1) series."""
    shocks = lfilter(np.ones(steps) / np.sqrt(steps), [1, -persistence], rng.normal(size=n + 300))
    return shocks[300:] * np.sqrt(1 - persistence**2)


def forecasts(rng, options, n, steps=1, persistence=0.0, block_size="auto", ratio=1.0):
    a, b = (errors_in_time(rng, n, steps, persistence) for _ in range(2))
    truth = {"mean_absolute_error": np.sqrt(2 / np.pi), "mean_squared_error": 1}
    report = xe.evaluate(np.zeros(n), {"A": a, "B": ratio * b}, list(truth), block_size=block_size, **options)
    found = {f"{x.metric}, test": rejects(x) for x in report.differences()}
    return found | {f"{name}, interval": covers(report.get(name, "A"), value) for name, value in truth.items()}


CLUSTERS = {
    "40 lognormal clusters": lambda rng: np.ceil(rng.lognormal(1.8, 1.5, 40)).astype(int),
    "1 cluster of 500 and 50 of 10": lambda _: [500] + [10] * 50,
    "8 clusters of 20": lambda _: [20] * 8,
}


def clustered_scores(rng, sizes, loss=0.0):
    """Two models' scores about a threshold of 0. A cluster's rows of a class share half of each one's noise."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    y = rng.integers(2, size=group.size)
    own = (rng.normal(size=(2, y.size)) + rng.normal(size=(2, len(sizes), 2))[:, group, y]) / np.sqrt(2)
    return y, *(np.array([[1.2], [1.2 - loss]]) * (y - 0.5) + (rng.normal(size=y.size) + own) / np.sqrt(2)), group


def clusters(rng, options, sizes, loss=0.0):
    y, a, b, group = clustered_scores(rng, sizes(rng), loss)
    truth = {"roc_auc": ndtr(1.2 / np.sqrt(2)), "accuracy": ndtr(0.6)}
    report = xe.evaluate(y, {"A": a, "B": b}, list(truth), threshold=0, groups=group, **options)
    found = {f"{x.metric}, test": rejects(x) for x in report.differences()}
    return found | {f"{name}, interval": covers(report.get(name, "A"), value) for name, value in truth.items()}


def gaps(rng, options, sizes, loss=0.0, n_sites=None):
    """The first subgroup's scores are worse by `loss`. With sites, each has all subgroups, and shifts their scores."""
    by = np.repeat(np.arange(len(sizes)), sizes)
    y, site = rng.random(by.size) < 0.3, rng.integers(n_sites or 1, size=by.size)
    shift = rng.normal(0, 0.5, (n_sites, 2))[site, 1 * y] if n_sites else 0
    score = (1.5 - loss * (by == 0)) * (y - 0.5) + shift + rng.normal(size=y.size)
    report = xe.evaluate(
        y, score, ["roc_auc", "recall"], threshold=0, by=by, groups=site if n_sites else None, **options
    )
    found = [[x for x in report.gaps() if x.metric == name] for name in report.metrics]
    return {
        own[0].metric: Verdict(any(x.pvalue_adjusted < 0.05 for x in own), own[0].high - own[0].low) for own in found
    }


RARE, ZIPF = [60, 25, 10, 4, 1], 1 / np.arange(1, 31)
DESIGNS = {
    **{f"calibrated, {n} rows": partial(calibration, n=n, slope=1) for n in (200, 2000)},
    **{f"calibration error 0.022, {n} rows": partial(calibration, n=n, slope=1.163) for n in (300, 2000)},
    **{f"calibration error 0.092, {n} rows": partial(calibration, n=n, slope=2) for n in (300, 2000)},
    "calibration gap, null": partial(calibration_gap, slope=1),
    "calibration gap, effect": partial(calibration_gap, slope=4),
    "calibration difference, null": partial(calibration_difference, n=1000, slope=1),
    "calibration difference, effect": partial(calibration_difference, n=1000, slope=2.5),
    "best over thresholds, 300 rows": partial(optimum, n=300),
    "threshold chosen again, 300 rows": partial(chosen_threshold, n=300),
    "threshold held fixed, 300 rows": partial(chosen_threshold, n=300, again=False),
    "classes of 60/25/10/4/1%, 300 rows": partial(classes, n=300, shares=RARE, recall=0.8),
    "classes by Zipf's law, 500 rows": partial(classes, n=500, shares=ZIPF, recall=0.7),
    "classes of equal size, 1000 rows": partial(classes, n=1000, shares=[1] * 10, recall=0.8),
    "each class's recall, 300 rows": partial(each_class, n=300, shares=RARE, recall=0.8),
    "classes by Zipf's law, null": partial(class_difference, n=500, shares=ZIPF, loss=0),
    "classes by Zipf's law, effect": partial(class_difference, n=500, shares=ZIPF, loss=0.15),
    "8-step forecasts, 200 rows": partial(forecasts, n=200, steps=8),
    "8-step forecasts, 200 rows, effect": partial(forecasts, n=200, steps=8, ratio=1.6),
    "8-step forecasts, 200 rows, blocks of 8": partial(forecasts, n=200, steps=8, block_size=8),
    "8-step forecasts, 200 rows, as independent": partial(forecasts, n=200, steps=8, block_size=1),
    "AR(0.9) forecasts, 1000 rows": partial(forecasts, n=1000, persistence=0.9),
    "1-step forecasts, 200 rows": partial(forecasts, n=200),
    **{name: partial(clusters, sizes=sizes) for name, sizes in CLUSTERS.items()},
    **{f"{name}, effect": partial(clusters, sizes=sizes, loss=1) for name, sizes in CLUSTERS.items()},
    "gap of 500 and 500 rows, null": partial(gaps, sizes=[500, 500]),
    "gap of 500 and 500 rows, effect": partial(gaps, sizes=[500, 500], loss=0.6),
    "gap of 40 and 1000 rows, null": partial(gaps, sizes=[40, 1000]),
    "gap within 30 sites, null": partial(gaps, sizes=[500, 500], n_sites=30),
    "gap within 30 sites, effect": partial(gaps, sizes=[500, 500], n_sites=30, loss=0.6),
    "gaps of 5 subgroups of 200, null": partial(gaps, sizes=[200] * 5),
}
