"""Metrics by query, against every order of the ties, scikit-learn and trec_eval."""

import pickle
import tracemalloc
from functools import cache, partial
from itertools import permutations, product
from math import comb

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

import xpeval as xe
from tests.cases import on_each_path
from xpeval.streaming import compare

PADDING = -100


def dcg(gains, k):
    return sum(gain / np.log2(rank + 2) for rank, gain in enumerate(gains[:k]))


def average_precision(gains, k):
    return sum((gains[: i + 1] > 0).mean() for i in np.flatnonzero(gains[:k])) / (gains > 0).sum()


def auc(gains, _):
    pairs = [i < j for i in np.flatnonzero(gains) for j in np.flatnonzero(gains == 0)]
    return np.mean(pairs) if pairs else np.nan


OF_ONE_ORDER = {
    xe.dcg_score: dcg,
    xe.ndcg_score: lambda gains, k: dcg(gains, k) / dcg(np.sort(gains)[::-1], k),
    xe.mean_reciprocal_rank: lambda gains, k: gains[:k].any() / (np.argmax(gains > 0) + 1),
    xe.precision_at_k: lambda gains, k: (gains[:k] > 0).sum() / (k or len(gains)),
    xe.recall_at_k: lambda gains, k: (gains[:k] > 0).sum() / (gains > 0).sum(),
    xe.hit_rate: lambda gains, k: gains[:k].any(),
    xe.average_precision_score: average_precision,
    xe.roc_auc_score: auc,
}
BINARY = (xe.average_precision_score, xe.roc_auc_score)


def over_orders(formula, gains, scores, k):
    orders = [list(order) for order in permutations(range(len(gains))) if (np.diff(scores[list(order)]) <= 0).all()]
    return np.mean([formula(gains[order], k) for order in orders]) if gains.any() else np.nan


def padded(seed=0, n=14, width=5, levels=3):
    rng = np.random.default_rng(seed)
    y, s = rng.choice([0, 0, 1, 3], (n, width)), rng.integers(levels, size=(n, width)) / 4
    y[0], y[1] = 0, 1
    y[:, 1:][rng.random((n, width - 1)) < 0.2] = PADDING
    return y, s


def flat(y, s, seed=0):
    query, item = np.random.default_rng(seed).permutation(np.argwhere(y != PADDING)).T
    return y[query, item], s[query, item], query


@cache
def of_each_query(metric, k):
    y, s = padded()
    y = np.minimum(y, 1) if metric in BINARY else y
    each = [over_orders(OF_ONE_ORDER[metric], a[a >= 0], b[a >= 0], k) for a, b in zip(y, s, strict=True)]
    return y, s, np.array(each)


@on_each_path
@pytest.mark.parametrize(("metric", "k"), [*product([*OF_ONE_ORDER][:-1], [None, 2, 7]), (xe.roc_auc_score, None)])
def test_ties_count_as_the_mean_over_their_orders(backend, metric, k, rng):
    y, s, each = of_each_query(metric, k)
    (gains, scores, query), weight = flat(y, s), rng.integers(4, size=len(y))
    for empty in ["skip"] if metric is xe.roc_auc_score else ["zero", "skip"]:
        options = {} if metric is xe.roc_auc_score else {"k": k, "empty_queries": empty}
        counted = (empty == "zero") | ~np.isnan(each)
        for w in (None, weight):
            expected = np.average(np.nan_to_num(each[counted]), weights=None if w is None else w[counted])
            own = {"query": backend(query * 10**11 - 5), "sample_weight": None if w is None else backend(w[query])}
            backend.check(metric(backend(gains), backend(scores), **own, **options), expected)
            own = {"ignore_index": PADDING, "sample_weight": backend(w)}
            own |= {"query": backend(np.arange(len(y))), "multilabel": False} if metric is xe.roc_auc_score else {}
            backend.check(metric(backend(y), backend(np.where(y < 0, np.nan, s)), **own, **options), expected)


@pytest.mark.parametrize("levels", [4, 10**6])
def test_against_scikit_learn(backend, rng, levels):
    y, s, w = rng.integers(4, size=(40, 70)), rng.integers(levels, size=(40, 70)) / 8, rng.integers(1, 9, 40) / 8
    y[0], y[1] = 0, 3
    calls = [(name, y > 2, {}) for name in ("coverage_error", "label_ranking_loss")]
    calls += [("label_ranking_average_precision_score", y // 3, {}), ("dcg_score", y - 1.5, {"log_base": 10, "k": 9})]
    calls += [("ndcg_score", y, {"k": k}) for k in (None, 1, 10, 500)]
    for name, truth, options in calls:
        for weight in (None, w):
            result = getattr(xe, name)(backend(truth), backend(s), sample_weight=backend(weight), **options)
            backend.check(result, getattr(sk, name)(truth, s, sample_weight=weight, **options))


def test_against_trec_eval(rng):
    trec = pytest.importorskip("pytrec_eval")
    query, y, s = rng.integers(30, size=900), rng.choice([0, 0, 0, 0, 1, 2], 900), rng.permutation(900) / 1.0
    judged, run = (
        {str(q): {str(i): x[i].item() for i in np.flatnonzero(query == q)} for q in range(30)} for x in (y, s)
    )
    ours = {
        "ndcg": xe.ndcg_score(y, s, query=query),
        "ndcg_cut_10": xe.ndcg_score(y, s, query=query, k=10),
        "recip_rank": xe.mean_reciprocal_rank(y, s, query=query),
        "P_30": xe.precision_at_k(y, s, query=query, k=30),
        "recall_5": xe.recall_at_k(y, s, query=query, k=5),
        "success_1": xe.hit_rate(y, s, query=query, k=1),
        "map": xe.average_precision_score(y > 0, s, query=query),
        "map_cut_10": xe.average_precision_score(y > 0, s, query=query, k=10),
    }
    theirs = pd.DataFrame(trec.RelevanceEvaluator(judged, set(ours)).evaluate(run)).mean(axis=1)
    assert ours == pytest.approx(theirs.to_dict())


@pytest.mark.parametrize("k", [1, 3, 40])
def test_pass_at_k(backend, rng, k):
    correct = (rng.random((12, 200)) < np.linspace(0, 1, 12)[:, None] ** 4).astype(np.int64)
    correct[:, 40:][rng.random((12, 160)) < 0.5] = PADDING
    counts = zip((correct >= 0).sum(1), (correct > 0).sum(1), strict=True)
    expected = np.mean([1 - comb(n - c, k) / comb(n, k) for n, c in counts])
    backend.check(xe.pass_at_k(backend(correct), k=k, ignore_index=PADDING), expected)
    values, _, query = flat(correct, correct)
    backend.check(xe.pass_at_k(backend(values == 1), query=backend(query), k=k), expected)


@pytest.mark.parametrize("order", "CF")
def test_pass_at_k_of_many_problems(backend, rng, order):
    correct = np.asarray(rng.random((50, 6)) < rng.random((50, 1)), order=order)
    backend.check(xe.pass_at_k(backend(correct), k=3), np.mean([1 - comb(6 - c, 3) / 20 for c in correct.sum(1)]))


def test_one_huge_query_pads_no_others(monkeypatch, rng):
    monkeypatch.setattr("xpeval._array.backend.KERNEL_LENGTH", 10**9)
    monkeypatch.setattr("xpeval._array.backend.KERNEL_SIZE", 10**9)
    query = np.r_[np.zeros(20_000, int), 1 + np.arange(20_000) // 2]
    y, s = rng.integers(2, size=query.size), rng.random(query.size)
    tracemalloc.start()
    value = xe.ndcg_score(y, s, query=query)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    small = sk.ndcg_score(y[20_000:].reshape(-1, 2), s[20_000:].reshape(-1, 2), ignore_ties=True)
    assert value == pytest.approx((sk.ndcg_score([y[:20_000]], [s[:20_000]]) + 10_000 * small) / 10_001)
    assert peak < 400 * query.size


def test_any_labels_name_queries_and_classes():
    y, s, query = flat(*padded())
    names = np.array([f"q{q}" for q in query])
    dates = pd.Series(pd.to_datetime(query, unit="D"))
    for labels in (names, names.tolist(), pd.Series(names, dtype="category"), query / 1, dates):
        assert xe.ndcg_score(y, s, query=labels) == pytest.approx(xe.ndcg_score(y, s, query=query))
    clicks = np.where(y > 0, "click", "none")
    for metric in BINARY:
        assert metric(clicks, s, query=names, pos_label="click") == pytest.approx(metric(y > 0, s, query=query))


NAMES = ["ndcg@3", "mrr", "recall@2", "average_precision", "roc_auc"]


def directly(y, s, query):
    functions = partial(xe.ndcg_score, k=3), xe.mean_reciprocal_rank, partial(xe.recall_at_k, k=2), *BINARY
    return {name: f(y, s, query=query) for name, f in zip(NAMES, functions, strict=True)}


def test_a_query_may_be_split_across_batches_and_accumulators(backend):
    y, s, query = flat(*padded(n=30))
    y, accumulators = np.minimum(y, 1), [xe.Accumulator(NAMES), xe.Accumulator(NAMES)]
    for i, rows in enumerate(np.array_split(np.arange(len(y)), 5)):
        accumulators[i % 2].update(backend(y[rows]), backend(s[rows]), query=backend(query[rows]))
    resumed = xe.Accumulator(NAMES)
    resumed.load_state_dict(accumulators[0].state_dict())
    resumed.merge(pickle.loads(pickle.dumps(accumulators[1])))
    found = {name: float(value) for name, value in resumed.compute().items()}
    assert found == pytest.approx(directly(y, s, query), 1e-5)


def test_matrices_stream_in_constant_memory(backend):
    (y, s), sizes = padded(n=30), []
    acc = xe.Accumulator(["ndcg@3", "average_precision@3"], ignore_index=PADDING)
    y = np.minimum(y, 1)
    for _ in range(3):
        acc.update(backend(y[:, :4]), backend(s[:, :4]))
        acc.update(backend(y), backend(s))
        sizes.append(len(pickle.dumps(acc.state_dict())))
    for value, metric in zip(acc.compute().values(), (xe.ndcg_score, xe.average_precision_score), strict=True):
        backend.check(value, np.mean([metric(y[:, :n], s[:, :n], k=3, ignore_index=PADDING) for n in (4, 5)]))
    assert sizes[2] - sizes[0] < 50


def test_dask_chunks_may_cut_queries():
    da = pytest.importorskip("dask.array")
    y, s, query = flat(*padded(n=30))
    chunked = [da.from_array(x, chunks=17) for x in (y, s, query)]
    assert float(xe.ndcg_score(*chunked[:2], query=chunked[2])) == pytest.approx(xe.ndcg_score(y, s, query=query))


def test_resamples_draw_whole_queries(backend):
    y, s = padded(n=60)
    options = {"random_state": 0, "n_resamples": 100}
    each = np.array(
        [xe.ndcg_score([a[a >= 0].repeat(1)], [b[a >= 0]], ignore_index=-1) for a, b in zip(y, s, strict=True)]
    )
    expected = xe.bootstrap("mean", None, backend(each), **options)
    gains, scores, query = map(backend, flat(y, s))
    for found in (
        xe.bootstrap("ndcg", gains, scores, query=query, **options),
        xe.bootstrap("ndcg", backend(y), backend(s), ignore_index=PADDING, **options),
    ):
        backend.check(
            (found.estimate, found.standard_error), (float(expected.estimate), float(expected.standard_error))
        )


def test_a_report_pairs_models_by_query(rng):
    y, s, query = flat(*padded(n=80))
    y, better = np.minimum(y, 1), s + 0.3 * (y > 0)
    options = {"query": query, "random_state": 0, "n_resamples": 200}
    report = xe.evaluate(y, {"A": s, "B": better}, NAMES, by=query % 2, **options)
    grouped = xe.evaluate(y, {"A": s, "B": better}, NAMES, groups=query, by=query % 2, **options)
    for name, value in directly(y, s, query).items():
        assert report.get(name, "A").estimate == pytest.approx(value)
        assert 0 < report.difference(name, "B", "A").low == grouped.difference(name, "B", "A").low
    acc = xe.Accumulator("ndcg@3")
    acc.update(y, s, query=query)
    assert acc.bootstrap(random_state=0, n_resamples=200)["ndcg@3"].low == pytest.approx(report.get("ndcg@3", "A").low)
    with pytest.raises(ValueError, match="more than one group"):
        xe.bootstrap("ndcg", y, s, groups=rng.integers(9, size=len(y)), **options)


def test_cross_validation_keeps_queries_whole():
    y, s, query = flat(*padded(n=80))
    y, X = np.minimum(y, 1), (s + 0.3 * (y > 0))[:, None]
    result = xe.cross_validate(LogisticRegression(), X, y, metrics=NAMES, query=query, groups=query, random_state=0)
    assert result.pooled["mrr"] == pytest.approx(xe.mean_reciprocal_rank(y, X[:, 0], query=query))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: xe.ndcg_score([1, 0], [0.2, 0.1]), "query="),
        (lambda: xe.ndcg_score([[1], [0]], [[0.2], [0.1]]), "query="),
        (lambda: xe.ndcg_score([[1, -1]], [[0.2, 0.1]]), "ignore_index"),
        (lambda: xe.ndcg_score([[1, 0]], [[np.nan, 0.1]]), "y_score holds NaN"),
        (lambda: xe.ndcg_score([[1, 0]], [[0.2, 0.1]], k=0), "k=0"),
        (lambda: xe.ndcg_score([1, 0], [0.2, 0.1], query=[1, 2, 3]), "query has shape"),
        (lambda: xe.ndcg_score([1, 0], [0.2, 0.1], query=[1, np.nan]), "query holds NaN"),
        (lambda: xe.ndcg_score([1, 0], [0.2, 0.1], query=[1, 1], sample_weight=[1, 2]), "differs within a query"),
        (lambda: xe.ndcg_score([[1, 0]], [[0.2, 0.1]], sample_weight=[[1, 2]]), "differs within a query"),
        (lambda: xe.hit_rate([[1, 0]], [[0.2, 0.1]], empty_queries="drop"), "skip"),
        (lambda: xe.coverage_error([[2, 0]], [[0.2, 0.1]]), "other than 0 and 1"),
        (lambda: xe.pass_at_k([[1, 0]], k=3), "fewer than k=3"),
        (lambda: xe.pass_at_k([1, 0, 1], query=[1, 1, 2], k=2), "fewer than k=2"),
        (lambda: xe.pass_at_k([[0.5, 0]]), "other than 0 and 1"),
        (lambda: xe.average_precision_score([1, 0], [0.2, 0.1], k=1), "query="),
        (lambda: xe.roc_auc_score([1, 0], [0.2, 0.1], query=[1, 1], max_fpr=0.5), "max_fpr"),
        (lambda: xe.roc_auc_score([1, 0], [0.2, 0.1], query=[1, 1], average=None), "average"),
        (lambda: xe.roc_auc_score([1, 0, 2], [0.2, 0.1, 0], query=[1, 1, 1]), "y_true > 0"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_queries_with_their_index_in_another_order_are_refused():
    y, s, query = map(pd.Series, flat(*padded()))
    for call in (xe.ndcg_score, partial(xe.bootstrap, "ndcg"), partial(xe.evaluate, metrics="ndcg")):
        with pytest.raises(ValueError, match=r"query\.loc"):
            call(y, s, query=query[::-1])


def test_undefined_means():
    acc = xe.Accumulator("ndcg", empty_queries="skip", ignore_index=-1)
    acc.update([[0, -1]], [[0.2, 0.1]], ids=[7])
    with pytest.warns(xe.UndefinedMetricWarning, match="no query has a relevant item"):
        assert np.isnan(acc.compute()["ndcg"])
    with pytest.warns(xe.UndefinedMetricWarning, match="no query has a relevant item"):
        assert np.isnan(xe.ndcg_score([[0, 0]], [[0.2, 0.1]], empty_queries="skip"))
    with pytest.warns(xe.UndefinedMetricWarning, match="no query has both"):
        assert np.isnan(xe.roc_auc_score([0, 1], [0.2, 0.1], query=[1, 2]))


@pytest.mark.parametrize("name", ["hits@2", "roc_auc"])
def test_a_perfect_score_on_few_queries_is_not_certain(name):
    y, query = np.tile([1, 0, 0, 0], 20), np.arange(80) // 4
    interval = xe.bootstrap(name, y, y / 2, query=query, random_state=0)
    assert (interval.low, interval.high) == pytest.approx((0.025 ** (1 / 20), 1), abs=0.03)


def test_accumulators_are_paired_by_query():
    y, s, query = flat(*padded(n=80))
    models, accumulators = {"A": s, "B": s + 0.3 * (y > 0)}, {"A": xe.Accumulator("mrr"), "B": xe.Accumulator("mrr")}
    accumulators["A"].update(y, s, query=query)
    accumulators["B"].update(y[::-1], models["B"][::-1], query=query[::-1])
    reports = compare(accumulators, random_state=0), xe.evaluate(y, models, "mrr", query=query, random_state=0)
    assert reports[0].difference("mrr", "B", "A").low == pytest.approx(reports[1].difference("mrr", "B", "A").low)


def test_a_k_for_classes_leaves_average_precision_alone(rng):
    y, p = np.arange(30) % 3, rng.dirichlet([1, 1, 1], 30)
    report = xe.evaluate(y, p, ["top_k_accuracy", "average_precision"], k=2, n_resamples=0)
    assert report.get("average_precision").estimate == pytest.approx(xe.average_precision_score(y, p))
