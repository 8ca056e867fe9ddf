"""Significance tests. Each side returns the same part of the result: a statistic, a p-value or an interval."""

from functools import partial
from operator import attrgetter

import numpy as np

import xpeval as xe
from benchmarks import data
from benchmarks.job import Job, Peer


def two_models(n, dtype="float64"):
    y, a = data.scores(n, "float64", logits=True)
    b = a + 0.1 * np.random.default_rng(1).normal(size=n)
    return y, a.astype(dtype), b.astype(dtype)


def two_classifiers(n):
    y, a, b = two_models(n)
    return y, (a > 0).astype(np.int64), (b > 0).astype(np.int64)


def table(*shape):
    return (np.random.default_rng(0).random(shape).round(2),)


def delong(*arrays):
    result = xe.delong_test(*arrays)
    return abs(result.statistic), result.pvalue


def mlstatkit(module, *arrays):
    z, pvalue = module.Delong_test(*arrays, return_ci=False, return_auc=False)
    return abs(z), pvalue


def one_model(n):
    return two_models(n)[:2]


def area(y, score):
    interval = xe.delong_interval(y, score)
    return interval.estimate, interval.low, interval.high


def area_by_ranks(stats, y, score):
    """DeLong's interval from midranks, as Sun and Xu compute it."""
    ranks, positive = stats.rankdata(score), y == 1
    shares = [(ranks[side] - stats.rankdata(score[side])) / np.count_nonzero(~side) for side in (positive, ~positive)]
    reach = stats.norm.ppf(0.975) * np.sqrt(sum(x.var(ddof=1) / x.size for x in shares))
    return shares[0].mean() + np.array([0, -reach, reach])


def verdict(result):
    return result.pvalue, result.low, result.high


def binomial(stats, y, predicted):
    result = stats.binomtest(np.count_nonzero(y != predicted), y.size, 0.227)
    return result.pvalue, *result.proportion_ci()


def student(result):
    return result.pvalue, *result.confidence_interval()


def five_by_two(stats, a, b):
    differences = a - b
    t = differences[0, 0] / np.sqrt(differences.var(axis=1, ddof=1).mean())
    f = np.mean(differences**2) / differences.var(axis=1, ddof=1).mean()
    return 2 * stats.t.sf(abs(t), 5), stats.f.sf(f, 10, 5)


def nemenyi(stats, scores):
    """The p-value of each pair, which is one integral each."""
    n, k = scores.shape
    ranks, (i, j) = stats.rankdata(-scores, axis=1).mean(axis=0), np.triu_indices(k, 1)
    pvalues = np.ones((k, k))
    ranges = np.abs(ranks[i] - ranks[j]) / np.sqrt(k * (k + 1) / (12 * n))
    pvalues[i, j] = pvalues[j, i] = stats.studentized_range.sf(ranges, k, np.inf)
    return pvalues


def named_classes(kind):
    return tuple(np.array(["benign", "malignant"], kind)[x.astype(int)] for x in two_classifiers(10**6))


def matrices(k):
    return (np.random.default_rng(0).integers(1, 100, (k, 2, 2)),)


def pooled(metrics, matrices):
    """Each cell is a weighted row, which is the only way to hand scikit-learn counts."""
    score = partial(metrics.precision_recall_fscore_support, [0, 0, 1, 1], [0, 1, 0, 1], average="binary")
    *each, micro = (score(sample_weight=m.ravel())[:3] for m in (*matrices, matrices.sum(axis=0)))
    precision, recall, f1 = np.mean(each, axis=0)
    return precision, recall, f1, 2 * precision * recall / (precision + recall), *micro


def scipy(run):
    return [Peer("SciPy", "scipy.stats", run)]


SIZES = [("1M", 10**6), ("1000", 1000)]
MLSTATKIT = [Peer("MLstatkit", "MLstatkit", mlstatkit)]
MLXTEND = Peer("mlxtend", "mlxtend.evaluate", lambda m, *arrays: m.mcnemar(m.mcnemar_table(*arrays), exact=True)[1])
SCIPY = Peer("SciPy", "scipy.stats", lambda m, scores: m.friedmanchisquare(*scores.T).statistic)
job = partial(Job, group="significance", tolerance=1e-6)

JOBS = [
    job("DeLong test, 1M", partial(two_models, 10**6), delong, MLSTATKIT, 20),
    job("DeLong test, 1M float32", partial(two_models, 10**6, "float32"), delong, MLSTATKIT, 20),
    job("DeLong test, 1000", partial(two_models, 1000), delong, MLSTATKIT, 2),
    *(
        job(f"McNemar, {name}", partial(two_classifiers, n), lambda *x: xe.mcnemar_test(*x).pvalue, [MLXTEND], 2)
        for name, n in SIZES
    ),
    *(
        job(
            f"McNemar, 1M strings as {kind.__name__}",
            partial(named_classes, kind),
            lambda *x: xe.mcnemar_test(*x).pvalue,
            [MLXTEND],
            2,
            host_only=True,
        )
        for kind in (str, object)
    ),
    *(
        job(f"Friedman, {n} x {k}", partial(table, n, k), lambda x: xe.friedman_test(x).statistic, [SCIPY], 2)
        for n, k in [(30, 8), (100_000, 10), (2000, 100)]
    ),
    *(
        job(f"Nemenyi, {n} x {k}", partial(table, n, k), lambda x: xe.nemenyi_test(x).pvalues, scipy(nemenyi), 2)
        for n, k in [(30, 8), (100, 20)]
    ),
    *(job(f"DeLong interval, {name}", partial(one_model, n), area, scipy(area_by_ranks), 2) for name, n in SIZES),
    *(
        job(
            f"Binomial test, {name}",
            lambda n=n: two_classifiers(n)[:2],
            lambda *x: verdict(xe.binomial_test(*x, error_rate=0.227)),
            scipy(binomial),
            2,
        )
        for name, n in SIZES
    ),
    job(
        "t test, 30 runs",
        partial(table, 30),
        lambda x: verdict(xe.t_test(x, expected=0.4)),
        scipy(lambda stats, x: student(stats.ttest_1samp(x, 0.4))),
        2,
    ),
    job(
        "Paired t test, 30 runs",
        lambda: tuple(table(2, 30)[0]),
        lambda a, b: verdict(xe.paired_t_test(a, b, test_fraction=0)),
        scipy(lambda stats, a, b: student(stats.ttest_rel(a, b))),
        2,
    ),
    job(
        "5x2cv t and F tests",
        lambda: tuple(table(2, 5, 2)[0]),
        lambda a, b: attrgetter("pvalue", "f_pvalue")(xe.t_test_5x2cv(a, b)),
        scipy(five_by_two),
        2,
    ),
    job(
        "Pool 10 confusion matrices",
        partial(matrices, 10),
        xe.pool_confusion_matrices,
        [Peer("scikit-learn", "sklearn.metrics", pooled)],
        2,
    ),
]
