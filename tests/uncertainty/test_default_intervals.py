"""Where the default departs from plain BCa."""

from functools import partial

import numpy as np
import pytest
import scipy.optimize
import scipy.stats

import xpeval as xe
from benchmarks import coverage
from tests.cases import data
from tests.uncertainty.marks import each_library
from xpeval.uncertainty.intervals import Sample, choose_rule

bootstrap = partial(xe.bootstrap, random_state=0, n_resamples=200)


def mid_p(k, n):
    def tail(p):
        return scipy.stats.binom.cdf(k, n, p) - scipy.stats.binom.pmf(k, n, p) / 2

    return np.array([scipy.optimize.brentq(lambda p, level=level: tail(p) - level, 0, 1) for level in (0.975, 0.025)])


def cells(tp, fp, fn, tn):
    return np.repeat([[1, 0, 1, 0], [1, 1, 0, 0]], [tp, fp, fn, tn], axis=1)


@pytest.mark.parametrize(
    ("metric", "kind"), [("roc_auc", "binary-scores"), ("f1", "binary-labels"), ("log_loss", "binary-scores")]
)
def test_ordinary_data_gets_plain_bca(metric, kind):
    default, bca = (bootstrap(metric, *data(kind, 1000), method=method) for method in ("auto", "bca"))
    assert (default.method, default.low, default.high) == ("bca", bca.low, bca.high)


@each_library
def test_few_events_get_a_binomial_interval(backend):
    y, p = map(backend, cells(3, 2, 9, 186))
    jaccard = np.array(scipy.stats.beta(3.5, 11.5).interval(0.95))
    expected = {"precision": mid_p(3, 5), "accuracy": mid_p(189, 200), "f1": 2 * jaccard / (1 + jaccard)}
    for metric, ends in expected.items():
        interval = bootstrap(metric, y, p)
        assert interval.method == ("jeffreys" if metric == "f1" else "mid-p")
        backend.check((interval.low, interval.high), tuple(ends), 1e-6)


@pytest.mark.parametrize("method", ["auto", "bca", "percentile"])
def test_f_scores_without_true_positives_have_width(method):
    jaccard = scipy.stats.beta.ppf(0.975, 1, 25)
    for beta, cost in [(1, 0.5), (2, (0.2 * 1 + 0.8 * 24) / 25)]:
        interval = bootstrap("fbeta", *cells(0, 1, 24, 475), beta=beta, method=method)
        assert (interval.low, interval.high) == pytest.approx((0, jaccard / (jaccard + cost * (1 - jaccard))))


def test_errors_in_one_group_count_for_less():
    run = partial(bootstrap, "accuracy", np.ones(400), np.arange(400) >= 10)
    assert run(groups=np.arange(400) // 10).low < run(groups=np.arange(400) % 40).low - 0.03


@each_library
@pytest.mark.parametrize(("metric", "name"), [("roc_auc", "binormal"), ("average_precision", "binomial")])
def test_a_perfect_ranking_has_width(backend, metric, name):
    y, s = backend([0] * 90 + [1] * 10), backend(np.arange(100))
    interval = bootstrap(metric, y, s)
    assert interval.method == f"percentile + {name}"
    assert 0.6 < backend.host(interval.low) < 0.95
    backend.check(interval.high, 1)
    with pytest.warns(xe.ZeroWidthIntervalWarning):
        bootstrap(metric, y, s, method="bca")


def test_few_groups_give_about_a_t_interval():
    means = 10 + scipy.stats.norm.ppf((np.arange(12) + 0.5) / 12)
    y, groups = np.repeat(means, 20), np.arange(240) // 20
    interval = bootstrap("mean_absolute_error", y, 0 * y, groups=groups, n_resamples=5000)
    assert interval.method.startswith("expanded bca")
    np.testing.assert_allclose(
        [interval.low, interval.high], scipy.stats.ttest_1samp(means, 0).confidence_interval(), atol=0.05
    )


@pytest.mark.parametrize(
    ("study", "metric"),
    [
        ("interval: 5% positives, AUC 0.98", "roc_auc"),
        ("interval: 5% positives, AUC 0.75", "f1"),
        ("interval: lognormal errors", "root_mean_squared_error"),
    ],
)
def test_coverage_in_weak_cells(study, metric, monkeypatch):
    monkeypatch.setattr(coverage, "RESAMPLES", 200)
    assert coverage.run(study, 500, 150)[metric][0] > 0.9


def test_a_biased_metric_stays_inside_its_interval(rng):
    for _ in range(10):
        p = rng.random(500)
        interval = bootstrap("expected_calibration_error", rng.random(500) < p, p)
        assert interval.low <= interval.estimate <= interval.high


@pytest.mark.parametrize("n", [1, 4])
def test_a_few_rows_that_agree_prove_no_difference(n):
    report = xe.evaluate([1] * n, {"A": [1] * n, "B": [0] * n}, "accuracy")
    difference = report.difference("accuracy", "A", "B")
    assert (difference.low, difference.high, difference.method) == (0, 1, "sign test")
    assert difference.pvalue == pytest.approx(scipy.stats.binomtest(n, n).pvalue)


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_the_standard_error_follows_the_scale(scale):
    y, p = np.random.default_rng(0).normal(size=(2, 30))
    plain, scaled = (bootstrap("mean_squared_error", y * x, p * x).standard_error for x in (1, scale))
    assert scaled / scale**2 == pytest.approx(plain)


def test_both_basic_ends_stay_in_range():
    sample = Sample(0.1, np.linspace(0.3, 0.5, 50), None, None, (0, 1))
    assert choose_rule(sample, "basic", 0.05).at(0.05) == (0, 0)
