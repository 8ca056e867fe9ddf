"""Significance tests. Each side returns the statistic, the p-value or both."""

from functools import partial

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
        for name, n in [("1M", 10**6), ("1000", 1000)]
    ),
    *(
        job(f"Friedman, {n} x {k}", partial(table, n, k), lambda x: xe.friedman_test(x).statistic, [SCIPY], 2)
        for n, k in [(30, 8), (100_000, 10)]
    ),
]
