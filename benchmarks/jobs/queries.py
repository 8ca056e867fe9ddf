"""Metrics by query, correlations and risk models."""

from functools import partial

import numpy as np
from scipy.special import comb, expit, logit

import xpeval as xe
from benchmarks import data
from benchmarks.job import Job, Peer
from benchmarks.peers import FLOAT32, sklearn

N = 1_000_000
THRESHOLDS = np.arange(1, 100) / 100


def graded(n_queries=10_000, n_items=100):
    """Scores never tie, since each peer breaks ties in its own way."""
    rng = np.random.default_rng(0)
    y = rng.integers(5, size=(n_queries, n_items))
    return y, (rng.normal(size=y.shape) + y / 3).argsort().argsort().astype("float32")


def clicked():
    y, s = graded()
    return (y == 4).astype(np.int64), s


def uneven(n=2_000_000, n_queries=20_000, shuffled=False):
    """Every query has both classes, since the peers differ on those that do not."""
    rng = np.random.default_rng(0)
    shares = rng.lognormal(0, 1, n_queries)
    query = np.repeat(np.arange(n_queries), 2 + rng.multinomial(n - 2 * n_queries, shares / shares.sum()))
    y, first = (rng.random(n) < 0.3).astype(np.int64), np.searchsorted(query, np.arange(n_queries))
    y[first], y[first + 1] = 0, 1
    order = rng.permutation(n) if shuffled else slice(None)
    return y[order], (rng.normal(size=n) + y).astype("float32")[order], query[order]


def xgboost(metric):
    """Its metrics are reached through a booster without trees, whose base margin is the scores."""

    def prepare(y, s, query=None):
        import xgboost

        query = np.arange(len(y)).repeat(y.shape[1]) if query is None else query
        order = query.argsort(kind="stable")
        y, s = y.ravel()[order], s.ravel()[order]
        matrix = xgboost.DMatrix(np.zeros((y.size, 1), "float32"), y, base_margin=s, qid=query[order])
        settings = {"objective": "rank:ndcg", "eval_metric": metric, "ndcg_exp_gain": False}
        return xgboost.train(settings, matrix, 0), matrix

    def run(_, booster, matrix):
        return float(booster.eval(matrix).rpartition(":")[2])

    if metric == "auc":
        return Peer("XGBoost, whose AUC by query is another number", "xgboost", run, prepare, tolerance=np.inf)
    return Peer("XGBoost", "xgboost", run, prepare, tolerance=1e-6)


def frame(*columns):
    import polars

    return (polars.DataFrame(dict(zip("abc", columns, strict=False))),)


def polars(name, expression, module="polars"):
    return Peer(name, module, lambda m, table: table.select(expression(m)).item(), frame, tolerance=1e-6)


def by_group(pds, table):
    return table.group_by("c").agg(auc=pds.query_roc_auc("a", "b"))["auc"].mean()


def by_rank_sums(pl, table):
    positives, ranks = pl.col("a").sum(), (pl.col("b").rank() * pl.col("a")).sum()
    auc = (ranks - positives * (positives + 1) / 2) / (positives * (pl.len() - positives))
    return table.group_by("c").agg(auc=auc)["auc"].mean()


def retrieval(name, k):
    def run(module, y, s):
        import torch

        metric = getattr(module, name)(top_k=k)
        metric.update(s.ravel() + 1, y.ravel(), torch.arange(len(y), device=y.device).repeat_interleave(y.shape[1]))
        return metric.compute()

    return Peer("torchmetrics", "torchmetrics.retrieval", run, tensors=True, tolerance=FLOAT32)


def by_hand(formula):
    """Of the relevance of each query's first ten items, and its count of relevant ones."""

    def run(torch, y, s):
        return formula(y.gather(1, s.topk(10).indices).double(), y.sum(1)).mean()

    return Peer("Torch's topk, blind to ties", "torch", run, tensors=True)


def related(n=N, decimals=None):
    x, noise = np.random.default_rng(0).normal(size=(2, n))
    return (x, x + noise) if decimals is None else (x.round(decimals), (x + noise).round(decimals))


def correlations(name, method=None):
    def by_scipy(stats, x, y):
        """Of tables, SciPy gives a value for each column or pair of columns, where ours is the outputs' mean."""
        return np.mean([getattr(stats, name)(*pair)[0] for pair in zip(*np.atleast_2d(x.T, y.T), strict=True)])

    peers = [
        Peer("SciPy", "scipy.stats", by_scipy),
        Peer("hyper-corr", "hyper_corr", lambda m, *xy: getattr(m, name)(*xy, pvals=False)[0]),
    ]
    if method is None:
        return [*peers, polars("polars-ds", lambda pds: pds.kendall_tau("a", "b"), "polars_ds")]
    return [*peers, polars("Polars", lambda pl: pl.corr("a", "b", method=method))]


def survival():
    risk, log_time = related()
    return np.exp(-log_time).round(2), risk, np.random.default_rng(1).random(N) < 0.7


def slope_by_sklearn(linear_model, y, p):
    model = linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8)
    return model.fit(logit(p)[:, None], y).coef_[0, 0]


def intercept_by_scipy(optimize, y, p):
    z, share = logit(p), y.mean()
    return optimize.brentq(lambda shift: expit(shift + z).mean() - share, -10, 10)


def benefit_by_sklearn(metrics, y, p, at):
    _, fp, _, tp, thresholds = metrics.confusion_matrix_at_thresholds(y, p)
    reached = np.searchsorted(-thresholds, -at, side="right")
    return (np.r_[0, tp][reached] - np.r_[0, fp][reached] * at / (1 - at)) / len(y)


def benefit_by_rapidstats(metrics, y, p):
    counts = metrics.confusion_matrix(y, p >= 0.2)
    return (counts.tp - counts.fp / 4) / len(y)


def pass_by_scipy(_, correct):
    return np.mean(1 - comb(correct.shape[1] - correct.sum(1), 10) / comb(correct.shape[1], 10))


def scipy_bootstrap(name):
    def run(stats, x, y):
        options = {"n_resamples": 100, "paired": True, "method": "percentile", "rng": 0}
        return stats.bootstrap(
            (x, y), lambda a, b: getattr(stats, name)(a, b)[0], **options
        ).bootstrap_distribution.mean()

    return Peer("SciPy", "scipy.stats", run, share=0.05, tolerance=0.01)


def bootstrap(metric, x, y):
    return xe.bootstrap(metric, x, y, method="percentile", random_state=0).distribution.mean()


def auc_by_query(y, s, query):
    return xe.roc_auc_score(y, s, query=query)


risks = partial(data.scores, N, "float64")
POLARS = Peer("Polars, by rank sums", "polars", by_rank_sums, frame)
POLARS_DS = Peer("polars-ds", "polars_ds", by_group, frame, tolerance=1e-6)
SLOPE = Peer("scikit-learn", "sklearn.linear_model", slope_by_sklearn, tolerance=1e-6)
INTERCEPT = Peer("SciPy", "scipy.optimize", intercept_by_scipy)
AT_TEN = {
    xe.mean_reciprocal_rank: ("RetrievalMRR", lambda top, _: top.amax(1) / (top.argmax(1) + 1)),
    xe.precision_at_k: ("RetrievalPrecision", lambda top, _: top.mean(1)),
    xe.recall_at_k: ("RetrievalRecall", lambda top, relevant: top.sum(1) / relevant),
    xe.hit_rate: ("RetrievalHitRate", lambda top, _: top.amax(1)),
}
CORRELATIONS = {
    xe.pearson_corrcoef: correlations("pearsonr", "pearson"),
    xe.spearman_corrcoef: correlations("spearmanr", "spearman"),
    xe.kendall_tau: correlations("kendalltau"),
}
BENEFIT = Peer("rapidstats", "rapidstats.metrics", benefit_by_rapidstats)
CURVE = Peer("scikit-learn", "sklearn.metrics", partial(benefit_by_sklearn, at=THRESHOLDS))
PLAIN_PEERS = {
    **CORRELATIONS,
    **{f: [by_hand(formula)] for f, (_, formula) in AT_TEN.items()},
    xe.ndcg_score: [xgboost("ndcg@10")],
    xe.pass_at_k: [Peer("SciPy's comb", "scipy.special", lambda m, _, correct: pass_by_scipy(m, correct))],
    xe.concordance_index: [
        Peer("lifelines", "lifelines.utils", lambda m, time, risk: m.concordance_index(time, -risk))
    ],
    xe.calibration_slope: [SLOPE],
    xe.calibration_intercept: [INTERCEPT],
    xe.net_benefit: [BENEFIT],
    xe.decision_curve: [CURVE],
}
"""For the wide sample: those that take a truth and predictions alone."""
job = partial(Job, group="queries")

JOBS = [
    job(
        "NDCG@10, 10,000 x 100",
        graded,
        partial(xe.ndcg_score, k=10),
        [xgboost("ndcg@10"), sklearn("ndcg_score", k=10, ignore_ties=True)],
        4,
    ),
    job("NDCG, 10,000 x 100", graded, xe.ndcg_score, [xgboost("ndcg@100"), sklearn("ndcg_score", ignore_ties=True)], 2),
    job("DCG@10, 10,000 x 100", graded, partial(xe.dcg_score, k=10), [sklearn("dcg_score", k=10, ignore_ties=True)], 2),
    *(
        job(f"{f.__name__}, k=10, 10,000 x 100", clicked, partial(f, k=10), [retrieval(name, 10), by_hand(formula)], 2)
        for f, (name, formula) in AT_TEN.items()
    ),
    job("AUC by query, 2M rows in 20,000 queries", uneven, auc_by_query, [xgboost("auc"), POLARS, POLARS_DS], 2),
    job(
        "AUC by query, the same rows shuffled",
        partial(uneven, shuffled=True),
        auc_by_query,
        [POLARS, POLARS_DS],
        2,
    ),
    job(
        "Average precision by query, 2M rows in 20,000 queries",
        uneven,
        lambda y, s, query: xe.average_precision_score(y, s, query=query),
        [xgboost("map@2000000")],
        2,
    ),
    *(
        job(f"{name}, 10,000 x 100", clicked, getattr(xe, name), [sklearn(name)], 2)
        for name in ("coverage_error", "label_ranking_average_precision_score", "label_ranking_loss")
    ),
    job(
        "pass@10, 10,000 x 100",
        lambda: (clicked()[0] > 0,),
        partial(xe.pass_at_k, k=10),
        [Peer("SciPy's comb", "scipy.special", pass_by_scipy)],
    ),
    job("Pearson, 1M", related, xe.pearson_corrcoef, CORRELATIONS[xe.pearson_corrcoef]),
    job("Pearson, 10M", partial(related, 10 * N), xe.pearson_corrcoef, CORRELATIONS[xe.pearson_corrcoef], 2),
    *(
        job(f"{name}, 1M{note}", partial(related, decimals=decimals), f, CORRELATIONS[f], target)
        for name, f in (("Spearman", xe.spearman_corrcoef), ("Kendall", xe.kendall_tau))
        for note, decimals, target in (("", None, 4), (" rounded to 0.1", 1, 2))
    ),
    *(
        job(f"Bootstrap of {name}, 10,000 x 2000", partial(related, 10_000), partial(bootstrap, name), [peer], 2)
        for name, peer in (("spearman", scipy_bootstrap("spearmanr")), ("kendall", scipy_bootstrap("kendalltau")))
    ),
    job(
        "Harrell's C, 1M",
        survival,
        lambda time, risk, event: xe.concordance_index(time, risk, event=event),
        [Peer("lifelines", "lifelines.utils", lambda m, time, risk, event: m.concordance_index(time, -risk, event))],
        2,
    ),
    job("Calibration slope, 1M", risks, xe.calibration_slope, [SLOPE], 2),
    job("Calibration intercept, 1M", risks, xe.calibration_intercept, [INTERCEPT], 2),
    job(
        "Net benefit, 1M",
        risks,
        partial(xe.net_benefit, threshold=0.2),
        [BENEFIT],
        2,
    ),
    job(
        "Decision curve, 1M x 99",
        risks,
        lambda y, p: xe.decision_curve(y, p).net_benefit,
        [CURVE],
        2,
    ),
]
