"""How often each significance test rejects a true null hypothesis at the 5% level, and a false one with an effect.

Run `python -m benchmarks.false_positives`. Every cell has its own seed, so `-k WORD` repeats any part of the table.
"""

import argparse
import warnings
import zlib
from functools import partial

import numpy as np
from scipy.special import ndtr, ndtri

import xpeval as xe
from benchmarks.hard_designs import CLUSTERS, clustered_scores, errors_in_time

ALPHA = 0.05


def binomial(rng, n, rate):
    return {"`binomial_test`": xe.binomial_test(np.zeros(n, bool), rng.random(n) < rate, error_rate=rate).pvalue}


def one_sample(rng, n, skewed):
    scores = rng.exponential(size=n) - 1 if skewed else rng.normal(size=n)
    return {"`t_test`": xe.t_test(scores, expected=0).pvalue}


def two_scores(rng, n, positives, cluster=1):
    """Two equally good models with correlated scores. In clusters, half of each one's own noise is shared by class."""
    y, group = rng.permutation(n) < round(n * positives), np.arange(n) // cluster
    noise = rng.normal(size=(2, n))
    if cluster > 1:
        noise = (noise + rng.normal(size=(2, n // cluster, 2))[:, group, y.astype(int)]) / 2**0.5
    return y, *(1.2 * y - 0.6 + (rng.normal(size=n) + noise) / 2**0.5), group


def mcnemar(rng, n):
    y, a, b, _ = two_scores(rng, n, 0.5)
    return {
        f"`mcnemar_test`, {method}": xe.mcnemar_test(y, a, b, threshold=0, method=method).pvalue
        for method in ("exact", "mid-p", "chi2")
    }


def delong(rng, n, positives, cluster=1):
    y, a, b, group = two_scores(rng, n, positives, cluster)
    pvalues = {"`delong_test`": xe.delong_test(y, a, b).pvalue}
    if cluster > 1:
        pvalues["`delong_test`, `groups=`"] = xe.delong_test(y, a, b, groups=group).pvalue
    return pvalues


def few_positives(rng, n, n_positives, loss=0.0):
    y = np.arange(n) < n_positives
    a, b = np.array([[1.2], [1.2 - loss]]) * y + (rng.normal(size=n) + rng.normal(size=(2, n))) / 2**0.5
    return {"`delong_test`": xe.delong_test(y, a, b).pvalue}


def clustered(rng, sizes, loss):
    y, a, b, group = clustered_scores(rng, sizes(rng), loss)
    options = {"threshold": 0, "groups": group}
    return {
        "`delong_test`, `groups=`": xe.delong_test(y, a, b, groups=group).pvalue,
        "`mcnemar_test`, `groups=`": xe.mcnemar_test(y, a, b, **options).pvalue,
        "`binomial_test`, `groups=`": xe.binomial_test(y, b, error_rate=ndtr(-0.6), **options).pvalue,
    }


def auc_interval(rng, n, n_positives, auc):
    """0 if the interval misses the truth."""
    y = np.arange(n) < n_positives
    score = 2**0.5 * ndtri(auc) * y + rng.normal(size=n)
    found = {method: xe.delong_interval(y, score, method=method) for method in ("auto", "wald")}
    return {f"`delong_interval`, {method}": float(x.low <= auc <= x.high) for method, x in found.items()}


def in_time(rng, n, loss):
    """Each model's noise for each class is an AR(0.8) series."""
    y = rng.integers(2, size=n)
    noise = np.array([[errors_in_time(rng, n, 1, 0.8) for _ in range(2)] for _ in range(2)])[:, y, np.arange(n)]
    a, b = np.array([[1.2], [1.2 - loss]]) * (y - 0.5) + noise
    return {
        "`delong_test`, `block_size=`": xe.delong_test(y, a, b, block_size="auto").pvalue,
        "`mcnemar_test`, `block_size=`": xe.mcnemar_test(y, a, b, threshold=0, block_size="auto").pvalue,
    }


def fold_scores(rng, n, n_splits, n_repeats, learner):
    """The accuracies `(2, splits)` of one learner on two sets of three features, which are equally informative."""
    y = rng.permutation(n) % 2
    features = rng.normal(size=(2, n, 3)) + 0.7 * y[:, None]
    distance = ((features[:, :, None] - features[:, None]) ** 2).sum(-1) if learner == "1-NN" else None
    scores = []
    for train, test in xe.KFold(n_splits, n_repeats=n_repeats, stratify=True, random_state=rng).split(y, y):
        if distance is not None:
            predicted = y[train][distance[:, test][:, :, train].argmin(-1)]
        else:
            low, high = (features[:, train[y[train] == label]].mean(1, keepdims=True) for label in (0, 1))
            predicted = ((features[:, test] - (low + high) / 2) * (high - low)).sum(-1) > 0
        scores.append((predicted == y[test]).mean(-1))
    return np.transpose(scores)


def paired(rng, n_repeats, learner):
    a, b = fold_scores(rng, 200, 10, n_repeats, learner)
    return {
        "`paired_t_test`": xe.paired_t_test(a, b, test_fraction=0.1).pvalue,
        "`paired_t_test`, uncorrected": xe.paired_t_test(a, b, test_fraction=0).pvalue,
    }


def five_by_two(rng, learner):
    result = xe.t_test_5x2cv(*fold_scores(rng, 200, 2, 5, learner).reshape(2, 5, 2))
    return {"`t_test_5x2cv`, t": result.pvalue, "`t_test_5x2cv`, F": result.f_pvalue}


def ranks(rng, n, k, levels=2**30):
    scores = rng.integers(0, levels, (n, k))
    result = xe.friedman_test(scores)
    method, options = ("exact", {}) if k == 3 else ("permutation", {"n_resamples": 199, "random_state": rng})
    small = xe.friedman_test(scores, method=method, **options)
    return {
        "`friedman_test`": result.pvalue,
        "`friedman_test`, F": result.f_pvalue,
        f"`friedman_test`, {method}": small.pvalue,
        "`nemenyi_test`, any pair": xe.nemenyi_test(scores).pvalue,
    }


LEARNERS = ("nearest centroid", "1-NN")
EFFECTS = [("", 0), (", with an effect", 1)]
CELLS = [
    *((f"{n} rows, error rate {p}", partial(binomial, n=n, rate=p)) for n, p in [(50, 0.05), (500, 0.2), (5000, 0.2)]),
    ("10 normal scores", partial(one_sample, n=10, skewed=False)),
    ("10 exponential scores", partial(one_sample, n=10, skewed=True)),
    *((f"{n} rows", partial(mcnemar, n=n)) for n in (50, 500, 5000)),
    *(
        (f"{n} rows, {round(n * share)} positive", partial(delong, n=n, positives=share))
        for n in (50, 500, 5000)
        for share in (0.5, 0.05)
    ),
    *((f"{g} clusters of 20 rows", partial(delong, n=20 * g, positives=0.5, cluster=20)) for g in (10, 30, 100)),
    *(
        (f"100 rows, {k} positive{effect}", partial(few_positives, n=100, n_positives=k, loss=loss))
        for k in (5, 10)
        for effect, loss in EFFECTS
    ),
    *(
        (name + effect, partial(clustered, sizes=sizes, loss=loss))
        for name, sizes in CLUSTERS.items()
        for effect, loss in EFFECTS
    ),
    *((f"500 rows in time order{effect}", partial(in_time, n=500, loss=loss)) for effect, loss in EFFECTS),
    *(
        (f"{n} rows, {k} positive, AUC {auc}", partial(auc_interval, n=n, n_positives=k, auc=auc))
        for n, k, auc in [(500, 250, 0.85), (500, 25, 0.85), (500, 25, 0.98), (50, 25, 0.95)]
    ),
    *((f"{r} x 10 folds, {name}", partial(paired, n_repeats=r, learner=name)) for r in (1, 10) for name in LEARNERS),
    *((f"5 x 2 folds, {name}", partial(five_by_two, learner=name)) for name in LEARNERS),
    *(
        (f"{n} data sets, {k} learners", partial(ranks, n=n, k=k))
        for n, k in [(4, 2), (3, 3), (5, 3), (14, 4), (30, 8)]
    ),
    ("14 data sets, 4 learners, 3 score levels", partial(ranks, n=14, k=4, levels=3)),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("-k", default="", help="run only the cells whose description holds this text")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", xe.UndefinedMetricWarning)  # a NaN p-value counts as no rejection
    warnings.simplefilter("ignore", xe.ZeroWidthIntervalWarning)

    print("| Null data | Test | Rejected |\n| --- | --- | --- |")
    for name, trial in CELLS:
        if arguments.k in name:
            rng = np.random.default_rng(zlib.crc32(name.encode()))
            trials = [trial(rng) for _ in range(arguments.trials)]
            for test in trials[0]:
                print(f"| {name} | {test} | {np.mean([t[test] <= ALPHA for t in trials]):.1%} |", flush=True)


if __name__ == "__main__":
    main()
