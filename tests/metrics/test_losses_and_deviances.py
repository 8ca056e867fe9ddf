"""Losses, deviances, their D2 scores and forecast errors, against scikit-learn or their definitions."""

from decimal import Decimal
from functools import partial

import numpy as np
import pytest
from scipy.special import logit
from sklearn import metrics as sk
from sklearn import model_selection
from sklearn.svm import LinearSVC

import xpeval as xe
from tests.cases import data, uncompiled, weights

POSITIVE, OUTPUTS, RAW = "regression-positive", "regression-outputs", {"multioutput": "raw_values"}
CALLS = [
    ("zero_one_loss", "multilabel-labels", {"normalize": False}),
    ("hamming_loss", "multiclass-labels", {}),
    ("hamming_loss", "multilabel-labels", {}),
    ("hinge_loss", "binary-scores", {}),
    ("hinge_loss", "multiclass-scores", {}),
    ("class_likelihood_ratios", "binary-labels", {}),
    ("class_likelihood_ratios", "binary-labels", {"labels": [1, 0]}),
    ("confusion_matrix_at_thresholds", "binary-scores", {}),
    ("confusion_matrix_at_thresholds", "binary-scores", {"pos_label": 0}),
    *(
        (name, kind, {})
        for name in ("d2_log_loss_score", "d2_brier_score")
        for kind in ("binary-scores", "multiclass-scores")
    ),
    ("mean_squared_log_error", POSITIVE, {}),
    ("root_mean_squared_log_error", POSITIVE, RAW),
    ("mean_poisson_deviance", POSITIVE, {}),
    ("mean_gamma_deviance", POSITIVE, {}),
    *(
        (name, POSITIVE, {"power": p})
        for name in ("mean_tweedie_deviance", "d2_tweedie_score")
        for p in (-1, 0, 1, 1.5, 2, 3)
    ),
    ("mean_pinball_loss", OUTPUTS, {"alpha": 0.9, "multioutput": [1, 2, 3]}),
    *(("d2_pinball_score", "regression", {"alpha": alpha}) for alpha in (0, 0.1, 0.75, 1)),
    ("d2_absolute_error_score", OUTPUTS, RAW),
]


@uncompiled
@pytest.mark.parametrize(("name", "kind", "options"), CALLS)
def test_against_scikit_learn(backend, name, kind, options):
    y, p = data(kind)
    for w in (None, weights(len(y))):
        expected = getattr(sk, name)(y, p, sample_weight=w, **options)
        backend.check(getattr(xe, name)(backend(y), backend(p), sample_weight=backend(w), **options), expected)


@uncompiled
@pytest.mark.parametrize("power", [-1, 1, 1.5])
def test_a_truth_at_the_edge_of_the_domain(backend, power):
    y, p = np.array([-0.0, 0, 2, 7] if power > 0 else [-3.0, 0, 2, 7]), np.array([0.5, 1, 2, 5])
    for name in ("mean_tweedie_deviance", "d2_tweedie_score"):
        backend.check(getattr(xe, name)(backend(y), backend(p), power=power), getattr(sk, name)(y, p, power=power))


@uncompiled
def test_forecast_errors(backend):
    y, p = data(OUTPUTS)
    y[0], p[0], w = 0, 0, weights(len(y))
    symmetric = np.average(2 * abs(y - p) / np.maximum(abs(y) + abs(p), 1e-9), 0, w)
    arguments = {"y_true": backend(y), "y_pred": backend(p), "sample_weight": backend(w), **RAW}
    backend.check(xe.symmetric_mean_absolute_percentage_error(**arguments), symmetric)
    backend.check(xe.weighted_absolute_percentage_error(**arguments), w @ abs(y - p) / (w @ abs(y)))


def test_each_likelihood_ratio_alone():
    y, p = data("binary-labels")
    ratios = xe.positive_likelihood_ratio(y, p), xe.negative_likelihood_ratio(y, p)
    assert ratios == pytest.approx(sk.class_likelihood_ratios(y, p))
    with pytest.raises(ValueError, match="y == c"):
        xe.positive_likelihood_ratio([0, 1, 2], [0, 1, 2])


@pytest.mark.parametrize("name", ["d2_log_loss_score", "d2_brier_score"])
def test_d2_of_one_hot_truth_and_of_logits(name):
    ours, theirs, (y, p) = getattr(xe, name), getattr(sk, name), data("multiclass-scores")
    p = (p + 0.25) / 2
    found = ours(np.eye(4)[y], p), ours(np.eye(4)[y], np.log(p) + 3, one_hot=True, from_logits=True)
    assert found == pytest.approx((theirs(y, p),) * 2)
    assert ours(y == 0, logit(p[:, 0]), from_logits=True) == pytest.approx(theirs(y == 0, p[:, 0]))
    for truth, options in ((p, {"one_hot": True}), (p > 0.2, {}), (np.eye(4)[y], {"multilabel": True})):
        with pytest.raises(ValueError, match=r"one 1 among zeros|one label at a time"):
            ours(truth, p, **options)


def test_close_values_and_large_offsets_lose_no_digits():
    y, p = Decimal(10**9 + 1), Decimal(10**9)
    for metric, exact in [
        (xe.mean_squared_log_error, ((1 + y) / (1 + p)).ln() ** 2),
        (xe.mean_poisson_deviance, 2 * (y * (y / p).ln() - 1)),
        (xe.mean_gamma_deviance, 2 * ((p / y).ln() + y / p - 1)),
    ]:
        assert metric([int(y)], [int(p)]) == pytest.approx(float(exact), rel=1e-6, abs=0)
    y, p = data("regression")
    assert xe.d2_pinball_score(y + 2**40, p + 2**40, alpha=0.3) == pytest.approx(
        sk.d2_pinball_score(y, p, alpha=0.3), 1e-12
    )
    assert xe.d2_tweedie_score(y + 2**24, p + 2**24, power=1) == pytest.approx(sk.r2_score(y, p), 1e-5)


@pytest.mark.parametrize(
    ("metric", "y", "p", "message"),
    [
        (xe.mean_squared_log_error, [1, -1], [1, 1], "y_true .*mean_squared_log_error needs values above -1"),
        (xe.root_mean_squared_log_error, [1, 1], [1, -3], "y_pred .*above -1"),
        (xe.mean_poisson_deviance, [1, -1], [1, 1], "y_true .*0 or more"),
        (xe.mean_poisson_deviance, [1, 0], [1, 0], "y_pred .*above 0"),
        (xe.mean_gamma_deviance, [1, 0], [1, 1], "y_true .*above 0"),
        (xe.mean_gamma_deviance, [1, 1], [1, np.inf], "y_pred holds an infinite"),
        (partial(xe.mean_tweedie_deviance, power=-1), [-1, 1], [1, -2], "y_pred .*above 0"),
        (partial(xe.mean_tweedie_deviance, power=-1), [-np.inf, 1], [1, 2], "y_true holds an infinite"),
        (partial(xe.mean_tweedie_deviance, power=3), [1, 1], [1, np.inf], "y_pred holds an infinite"),
        (partial(xe.d2_tweedie_score, power=1.5), [1, -1], [1, 1], "y_true .*d2_tweedie_score"),
        (partial(xe.mean_pinball_loss, alpha=0), [np.inf, 1], [1, 1], "y_true holds an infinite"),
        (xe.symmetric_mean_absolute_percentage_error, [1, 1], [1, np.inf], "y_pred holds an infinite"),
        (xe.d2_brier_score, [0, 1], [0.5, 1.5], "no probability"),
    ],
)
@uncompiled
def test_values_outside_the_domain_are_refused_by_name(backend, metric, y, p, message):
    with pytest.raises(ValueError, match=message):
        metric(backend(y), backend(p))
    acc = xe.Accumulator({"value": metric})
    acc.update(backend(y), backend(p))
    with pytest.raises(ValueError, match=message.split("*")[0]):
        acc.compute()


@pytest.mark.parametrize(
    ("metric", "y", "p"),
    [
        (xe.d2_log_loss_score, [1, 1], [0.5, 0.9]),
        (xe.d2_brier_score, [0], [0.5]),
        (partial(xe.d2_tweedie_score, power=1), [0.1] * 3, [1, 2, 3]),
        (xe.d2_pinball_score, [1], [2]),
        (xe.weighted_absolute_percentage_error, [0, 0], [1, 2]),
        (xe.positive_likelihood_ratio, [0, 1], [0, 1]),
        (xe.negative_likelihood_ratio, [0, 0], [0, 1]),
    ],
)
def test_undefined_results(metric, y, p):
    with pytest.warns(xe.UndefinedMetricWarning):
        assert np.isnan(metric(y, p))


def test_fallbacks():
    assert xe.d2_pinball_score([[0.1, 0.1]] * 3, [[0.1, 0.2]] * 3, alpha=0.3, **RAW).tolist() == [1, 0]
    with pytest.warns(xe.UndefinedMetricWarning, match="false positives"):
        assert xe.class_likelihood_ratios([0, 1], [0, 1], replace_undefined_by={"LR+": np.inf, "LR-": 1}) == (np.inf, 0)
    for call in (
        partial(xe.class_likelihood_ratios, replace_undefined_by=0),
        partial(xe.class_likelihood_ratios, replace_undefined_by={"LR+": 1}),
        partial(xe.mean_tweedie_deviance, power=0.5),
        partial(xe.d2_pinball_score, alpha=2),
    ):
        with pytest.raises(ValueError, match=next(iter(call.keywords))):
            call([1, 2], [1, 2])


@pytest.mark.parametrize("labels", [["no", "yes"], [1, 2, 3]])
def test_hinge_loss_of_an_estimator(labels):
    y = np.array(labels)[np.arange(60) % len(labels)]
    X, cv = np.random.default_rng(0).normal(size=(60, 2)), xe.KFold(2, random_state=0)
    scoring = sk.make_scorer(sk.hinge_loss, response_method="decision_function")
    expected = model_selection.cross_val_score(LinearSVC(), X, y, cv=cv, scoring=scoring)
    assert xe.cross_validate(LinearSVC, X, y, metrics="hinge", cv=cv).scores["hinge"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "options"), [("f1_score", {}), ("recall_score", {"pos_label": 0}), ("confusion_matrix", {})]
)
@uncompiled
def test_a_metric_at_each_threshold(backend, name, options):
    y, s = data("binary-scores", 12)
    options = {"metric_params": options, "sample_weight": weights(12)}
    expected = sk.metric_at_thresholds(y, s, getattr(sk, name), **options)
    values, thresholds = xe.metric_at_thresholds(backend(y), backend(s), getattr(xe, name), **options)
    backend.check((values, thresholds), expected)


def test_any_function_at_each_threshold():
    y, s = data("binary-scores", 12)
    found = xe.metric_at_thresholds(np.where(y, "a", "b"), s, both, pos_label="a")
    np.testing.assert_allclose(found[0], sk.metric_at_thresholds(y, s, both)[0])
    with pytest.raises(ValueError, match="over the limit"):
        xe.metric_at_thresholds(np.arange(10**5 + 1) % 2, np.arange(10**5 + 1), both)


def both(y_true, y_pred):
    return np.mean(y_true == y_pred), y_pred.sum()
