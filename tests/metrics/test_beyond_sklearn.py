"""The metrics that scikit-learn lacks, against brute force."""

from functools import partial

import numpy as np
import pytest
import scipy.stats
import sklearn.metrics as sk
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, log_softmax, softmax

import xpeval as xe
from tests.cases import data, on_each_path, uncompiled, weights


def counts_at(y, s, thresholds, w=1):
    called = s >= np.asarray(thresholds)[:, None]
    return tuple(np.sum(w * (called == c) * (y == t), 1) for c, t in ((1, 1), (1, 0), (0, 0), (0, 1)))


@pytest.mark.parametrize("w", [None, weights(120), np.arange(120) % 3])
def test_sweep(backend, w):
    y, s = data("binary-scores")
    sweep = partial(xe.threshold_sweep, backend(y), backend(s), sample_weight=backend(w))
    distinct, w = np.unique(s if w is None else s[w > 0])[::-1], 1 if w is None else w
    backend.check(sweep(), (distinct, *counts_at(y, s, distinct, w)))
    given = [0.5, -np.inf, 2, 0.3, 0.5]
    backend.check(sweep(thresholds=given), (given, *counts_at(y, s, given, w)))


@pytest.mark.parametrize(
    ("metric", "oracle"),
    [
        ("f1", sk.f1_score),
        ("precision", partial(sk.precision_score, zero_division=0)),
        ("accuracy", sk.accuracy_score),
        ("matthews_corrcoef", sk.matthews_corrcoef),
        ("f1_macro", partial(sk.f1_score, average="macro")),
        ("youden", partial(sk.balanced_accuracy_score, adjusted=True)),
        (partial(xe.fbeta_score, beta=2), partial(sk.fbeta_score, beta=2)),
        (partial(xe.cohen_kappa_score, weights="linear"), sk.cohen_kappa_score),
        (partial(xe.cost_sensitive_error, cost=[[0, 1], [3, 0]]), lambda y, p: np.mean((y < p) + 3 * (y > p))),
    ],
)
def test_any_label_metric_at_every_threshold(backend, metric, oracle):
    y, s = data("binary-scores")
    s = np.round(s * 8) / 8
    thresholds = np.unique(s)[::-1]
    expected = np.array([oracle(y, (s >= t).astype(int)) for t in thresholds])
    backend.check(xe.threshold_sweep(backend(y), backend(s)).metric(metric), expected)
    best = (np.argmin if "cost" in repr(metric) else np.argmax)(expected.round(12))
    backend.check(xe.best_threshold(backend(y), backend(s), metric=metric), (thresholds[best], expected[best]))


def test_best_threshold_rules(backend):
    best = partial(xe.best_threshold, backend([1, 0, 1, 0, 1, 0]), backend([6, 5, 4, 3, 2, 1]))
    backend.check(best(metric="accuracy"), (6, 2 / 3))
    backend.check(best(metric="recall", subject_to={"precision": 0.65}), (4, 2 / 3))
    backend.check(best(metric="recall", subject_to={"false_positive_rate": 0}), (6, 1 / 3))
    backend.check(xe.best_threshold(backend([0, 0, 1]), backend([3, 2, 1]), metric="error_rate"), (np.inf, 1 / 3))
    with pytest.warns(xe.UndefinedMetricWarning, match="no threshold meets"):
        backend.check(best(subject_to={"precision": 0.9, "recall": 0.9}), (np.nan, np.nan))
    with pytest.raises(ValueError, match="predicted labels"):
        best(metric="roc_auc")


@on_each_path
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 12))), st.sampled_from([0, 0.25, 0.5, 0.9, 1]))
def test_ranking_metrics(backend, rows, floor):
    y, s = map(np.array, zip(*rows, (True, 3), (False, 5), strict=True))
    thresholds = np.array([np.inf, *np.unique(s)[::-1]])
    tp, fp, tn, _ = counts_at(y, s, thresholds)
    tpr, fpr, arguments = tp / y.sum(), fp / (~y).sum(), (backend(y), backend(s))

    backend.check(
        xe.ks_statistic(*arguments), scipy.stats.ks_2samp(s[y], s[~y], method="asymp").statistic if rows else 1
    )
    backend.check(xe.break_even_point(*arguments), np.interp(y.sum(), tp + fp, tpr))
    for function, values, feasible in [
        (partial(xe.sensitivity_at_specificity, specificity=floor), tpr, tn / (~y).sum() >= floor),
        (partial(xe.precision_at_recall, recall=floor), tp / np.maximum(tp + fp, 1), tpr >= floor),
    ]:
        at = np.argmax(np.where(feasible, values, -1))
        backend.check(function(*arguments), values[at])
        backend.check(function(*arguments, return_threshold=True), (values[at], thresholds[at]))

    grid = np.linspace(0, 1, 2001)
    envelope = np.min((1 - tpr)[:, None] * grid + fpr[:, None] * (1 - grid), 0)
    x, cost = map(backend.host, xe.cost_curve(*arguments))
    assert np.all(np.diff(x) > 0)
    np.testing.assert_allclose(np.interp(grid, x, cost), envelope, atol=1e-6)
    backend.check(xe.expected_cost(*arguments), np.trapezoid(envelope, grid), 1e-6)


def test_rates_of_negatives(backend):
    y, p = data("multiclass-labels")
    (tn, fp), (fn, _) = sk.multilabel_confusion_matrix(y, p).transpose(1, 2, 0)
    arguments = backend(y), backend(p)
    backend.check(xe.specificity_score(*arguments, average=None), tn / (tn + fp))
    backend.check(xe.negative_predictive_value(*arguments, average="macro"), np.mean(tn / (tn + fn)))
    backend.check(xe.false_positive_rate(*arguments, average="micro"), fp.sum() / (fp + tn).sum())
    backend.check(xe.error_rate(*arguments), np.mean(y != p))


def test_cost_sensitive_error(backend, rng):
    (y, p), cost = data("multiclass-labels"), rng.integers(0, 9, (5, 5))
    backend.check(xe.cost_sensitive_error(backend(y), backend(p), cost=backend(cost)), cost[y, p].mean())
    labels = [4, 3, 2, 1, 0]
    backend.check(xe.cost_sensitive_error(backend(y), backend(p), cost=cost, labels=labels), cost[4 - y, 4 - p].mean())
    with pytest.raises(ValueError, match="cost has 2 classes"):
        xe.cost_sensitive_error(backend(y), backend(p), cost=cost[:2, :2])


def test_pooling(backend, rng):
    m = rng.integers(1, 50, (6, 2, 2))
    tp, fp, fn = m[:, 1, 1], m[:, 0, 1], m[:, 1, 0]
    p, r = tp / (tp + fp), tp / (tp + fn)
    micro = tp.sum() / (tp + fp).sum(), tp.sum() / (tp + fn).sum()
    harmonic = partial(scipy.stats.hmean, axis=0)
    expected = p.mean(), r.mean(), harmonic([p, r]).mean(), harmonic([p.mean(), r.mean()]), *micro, harmonic(micro)
    backend.check(xe.pool_confusion_matrices(backend(m)), expected)
    backend.check(xe.pool_confusion_matrices([backend(one) for one in m]), expected)


@pytest.mark.parametrize("kind", ["binary-scores", "multiclass-scores"])
def test_calibration_error(backend, kind):
    y, s = data(kind)
    event, confidence = (y, s) if s.ndim == 1 else (s.argmax(1) == y, s.max(1))
    bins = np.maximum(np.ceil(confidence * 8), 1)
    gaps = np.array([abs(np.mean((event - confidence)[bins == b])) for b in bins])
    for norm, expected in (("l1", gaps.mean()), ("l2", np.sqrt(np.mean(gaps**2))), ("max", gaps.max())):
        backend.check(xe.expected_calibration_error(backend(y), backend(s), n_bins=8, norm=norm), expected)


def test_weighted_quantile_bins_equal_repetition(backend, rng):
    (y, s), w = data("binary-scores"), rng.integers(0, 4, 120)
    curve = partial(xe.calibration_curve, strategy="quantile", n_bins=7)
    backend.check(curve(backend(y), backend(s), sample_weight=w / 4), curve(np.repeat(y, w), np.repeat(s, w)))


@pytest.mark.parametrize(
    "metric",
    [
        xe.log_loss,
        xe.brier_score_loss,
        xe.expected_calibration_error,
        xe.roc_auc_score,
        partial(xe.f1_score, average="macro"),
    ],
)
def test_logits(backend, metric, rng):
    y, z = rng.integers(0, 4, 80), rng.normal(size=(80, 4)).astype("f4").astype(float)
    backend.check(metric(backend(y), backend(z), from_logits=True), metric(y, softmax(z, 1)))
    y, cut = y % 2, {"threshold": 0.6} if isinstance(metric, partial) else {}
    expected = metric(y, expit(z[:, 1] - z[:, 0]), **cut)
    for scores in (z[:, 1] - z[:, 0], (z[:, 1] - z[:, 0])[:, None], z[:, :2]):
        backend.check(metric(backend(y), backend(scores), from_logits=True, **cut), expected)
    backend.check(metric(backend(y), backend(softmax(z[:, :2], 1)), **cut), expected)
    y = (rng.random(z.shape) < 0.5).astype(int)
    expected = np.mean(
        [metric(y[:, j], expit(z[:, j]), **cut, **({"average": "binary"} if cut else {})) for j in range(4)]
    )
    backend.check(metric(backend(y), backend(z), from_logits=True, **cut), expected)


def test_extreme_and_masked_logits(backend):
    z = np.array([[900, -900, 0], [0, 1, -np.inf], [-np.inf, 0, 0]])
    expected = -log_softmax(z[:2], 1)[[0, 1], [1, 1]].mean()
    backend.check(xe.log_loss(backend([1, 1, 0]), backend(z), from_logits=True, sample_weight=[1, 1, 0]), expected)
    backend.check(xe.log_loss(backend([0, 1]), backend([900.0, np.inf]), from_logits=True), 450)
    backend.check(xe.brier_score_loss(backend([0, 1]), backend([900.0, np.inf]), from_logits=True), 0.5)


def test_thresholds_are_probabilities_under_from_logits(backend):
    y, z = backend([0, 1, 1]), np.array([-1.0, 2, 0.5])
    backend.check(xe.roc_curve(y, backend(z), from_logits=True)[2], [np.inf, *expit([2, 0.5, -1])])
    backend.check(xe.threshold_sweep(y, backend(z), from_logits=True, thresholds=[0.7]).tp, [1])
    threshold, value = xe.best_threshold(y, backend(z), from_logits=True)
    backend.check(xe.f1_score(y, backend(z), from_logits=True, threshold=threshold), backend.host(value))


@uncompiled
def test_one_class_against_the_rest(backend):
    y, s = data("multiclass-scores")
    for scores in (s, s[:, 2]):
        backend.check(xe.roc_curve(backend(y), backend(scores), pos_label=2), sk.roc_curve(y == 2, s[:, 2]))
    z = np.random.default_rng(0).normal(size=s.shape)
    backend.check(
        xe.roc_curve(backend(y), backend(z), pos_label=2, from_logits=True), sk.roc_curve(y == 2, softmax(z, 1)[:, 2])
    )
