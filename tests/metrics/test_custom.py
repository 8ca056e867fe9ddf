"""Users' own metrics work wherever xpeval's do."""

import pickle
from functools import partial

import numpy as np
import pytest
import sklearn.metrics as sk
from sklearn.linear_model import LinearRegression

import xpeval as xe
from tests.cases import data, uncompiled, weights
from tests.fuzz.own import best_f1, g_mean, huber, n_thresholds, within
from tests.interfaces import every_interface, streamed


@xe.mean_metric(higher_is_better=False, range=(0, 2))
def smape(xp, y_true, y_pred):
    return 2 * xp.abs(y_true - y_pred) / (xp.abs(y_true) + xp.abs(y_pred))


def plain_huber(y, p, delta, weight=None):
    error = abs(y - p)
    return np.average(np.where(error < delta, error**2 / 2, delta * (error - delta / 2)), weights=weight)


@every_interface
def test_every_interface(call):
    (y, p), (t, s), w = data("regression"), data("binary-scores"), weights(120)
    assert call(huber, y, p, delta=2.0, sample_weight=w) == pytest.approx(plain_huber(y, p, 2, w))
    assert call(smape, np.array([100, 200] * 9), np.array([110, 190] * 9)) == pytest.approx((20 / 210 + 20 / 390) / 2)
    assert call(within, y, p, tolerance=1) == pytest.approx(np.mean(abs(y - p) <= 1))
    expected = np.sqrt(sk.recall_score(t, s >= 0.5) * sk.recall_score(t, s >= 0.5, pos_label=0))
    assert call(g_mean, t, s, threshold=0.5) == pytest.approx(expected)
    assert call(best_f1, t, s) == pytest.approx(xe.best_threshold(t, s)[1])
    assert call(n_thresholds, t, s) == len({*s})


def test_every_backend(backend):
    (y, p), (t, s) = data("regression"), data("multiclass-scores")
    backend.check(huber(backend(y), backend(p), delta=0.5), plain_huber(y, p, 0.5))
    backend.check(streamed(within, backend(y), backend(p), tolerance=1), np.mean(abs(y - p) <= 1))
    each = [g_mean(t == c, s.argmax(1) == c) for c in range(4)]
    backend.check(g_mean(backend(t), backend(s), average=None), each)
    backend.check(n_thresholds(backend(t), backend(s), average=None), [len({*column}) for column in s.T])


@uncompiled
def test_bad_values_are_refused_even_where_the_term_hides_them(backend):
    for call in (within, partial(streamed, within)):
        with pytest.raises(ValueError, match="y_pred holds NaN"):
            call(backend([1.0, 2]), backend([1, np.nan]), tolerance=1)
    with pytest.warns(xe.UndefinedMetricWarning, match="its term is NaN"):
        assert np.isnan(backend.host(smape(backend([0, 1]), backend([0, 1]))))


def test_merged_scores_leave_a_formula_without_a_bound():
    for max_bins, bound in ((2, np.inf), (4, 0)):
        acc = xe.Accumulator(n_thresholds, max_bins=max_bins)
        acc.update([0, 0, 1, 1], [0.1, 0.2, 0.8, 0.9])
        assert acc.error_bounds() == {"n_thresholds": bound}


def test_cross_validation_and_pickles(rng):
    X = rng.normal(size=(60, 2))
    y = X.sum(1) + rng.normal(size=60)
    result = xe.cross_validate(
        LinearRegression(), X, y, metrics={"h": partial(huber, delta=9.0), "m": "mse"}, random_state=0
    )
    assert result.scores["h"] == pytest.approx(result.scores["m"] / 2)
    acc = xe.Accumulator([huber, "r2"], delta=2.0)
    acc.update(y, X[:, 0])
    assert pickle.loads(pickle.dumps(acc)).compute() == acc.compute()


def test_mistakes_in_a_declaration_are_named():
    declare = xe.mean_metric(higher_is_better=True)
    with pytest.raises(TypeError, match=r"must take \(xp, y_true, y_pred\)"):
        declare(lambda y_true, y_pred: 0)
    with pytest.raises(TypeError, match="'sample_weight', which xpeval supplies"):
        declare(lambda xp, y_true, y_pred, sample_weight=None: 0)
    with pytest.raises(TypeError, match="needs the option tolerance="):
        within([1], [1])
    with pytest.raises(ValueError, match="not a known metric"):
        xe.Accumulator("huber")


@pytest.mark.parametrize("names", [[0, 1], ["no", "yes"]])
def test_a_stream_keeps_the_rows_for_any_other_callable(names):
    (y, p), w = (np.array(names)[x] for x in data("binary-labels")), weights(120)
    acc = xe.Accumulator({"theirs": sk.matthews_corrcoef, "ours": "accuracy"})
    for part in np.split(np.arange(120), 8):
        acc.update(y[part], p[part], sample_weight=w[part], groups=part // 3)
        acc.load_state_dict(acc.state_dict())
    assert acc.compute()["theirs"] == sk.matthews_corrcoef(y, p, sample_weight=w)
    interval = acc.bootstrap(n_resamples=20, method="percentile", random_state=0)["theirs"]
    assert interval.low < interval.estimate < interval.high
