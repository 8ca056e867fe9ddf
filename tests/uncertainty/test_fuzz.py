"""Random cases of every interval, test and plot of predictions, in any container, against SciPy and scikit-learn.

`FUZZ_SEEDS=300` runs more, and `XPEVAL_COMPILE=always` the kernels, which each mix of dtypes compiles anew.
"""

import os
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

import xpeval as xe
from tests.significance.test_delong import by_pairs
from xpeval.metrics._naming import resolve

pytestmark = [
    pytest.mark.filterwarnings("ignore"),
    pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_SEEDS", 8)))),
]
# Either side of: few rows in a class, the jackknife's groups, kinds of row, the subgroups' jackknife, and the kernels.
SIZES = [12, 49, 256, 257, 1087, 1088, 2048, 2049, 8192, 8193]
FORMS = [
    np.asarray,
    lambda x: x.astype(np.float16),
    lambda x: x.astype(np.float32 if x.dtype.kind == "f" else np.int32),
    lambda x: np.stack([x, x], axis=-1)[..., 0],
    lambda x: x[::-1].copy()[::-1],
    lambda x: x.tolist(),
    lambda x: (pd.Series if x.ndim == 1 else pd.DataFrame)(x),
    lambda x: pl.Series(x) if x.ndim == 1 else np.asfortranarray(x),
]


def calibration_error(y, s, sample_weight):
    bins = np.searchsorted(np.linspace(0, 1, 16)[1:-1], s)
    return np.abs(np.bincount(bins, sample_weight * (y - s))).sum() / sample_weight.sum()


def at_half(metric, **options):
    return lambda y, s, sample_weight: metric(y, s >= 0.5, sample_weight=sample_weight, **options)


ORACLES = {
    "accuracy": at_half(sk.accuracy_score),
    "f1": at_half(sk.f1_score, zero_division=np.nan),
    "recall": at_half(sk.recall_score, zero_division=np.nan),
    "roc_auc": sk.roc_auc_score,
    "average_precision": sk.average_precision_score,
    "log_loss": sk.log_loss,
    "ece": calibration_error,
    "rmse": sk.root_mean_squared_error,
    "r2": sk.r2_score,
}


class Case:
    """Every value is exact in float16."""

    def __init__(self, seed, salt, sizes=SIZES):
        self.rng = rng = np.random.default_rng([seed, salt])
        self.n = n = self.one(*sizes)
        self.y = rng.permutation(np.r_[[0, 1] * 3, rng.random(n - 6) < self.one(0.5, 0.05)]).astype(int)
        grain = self.one(8, 1024)
        self.a, self.b = np.clip(np.round(rng.beta(2 + self.y, 2, (2, n)) * grain), 1, grain - 1) / grain
        self.w = self.one(None, rng.integers(1, 4, n), rng.integers(1, 64, n) / 16)
        self.weights = np.ones(n) if self.w is None else self.w
        self.groups = rng.permutation(n) % self.one(6, min(n // 2, 300))

    def one(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def __call__(self, x):
        return x if x is None else self.one(*FORMS)(x)

    def design(self):
        counted = {"frequency_weights": True} if self.w is not None and self.w.dtype.kind == "i" else {}
        return self.one({}, counted, {"groups": self.groups}, {"stratify": True}, {"block_size": self.one(3, "auto")})

    def metric(self):
        name = self.one(*ORACLES)
        return name, {"threshold": 0.5} if name in ("accuracy", "f1", "recall") else {}

    def value(self, name, scores, rows):
        if len(set(self.y[rows])) < 2:
            return np.nan
        return ORACLES[name](self.y[rows], scores[rows], sample_weight=self.weights[rows])


def assert_where_defined(ours, expected):
    ours, expected = np.atleast_1d(ours, expected)
    assert_allclose(ours[~np.isnan(expected)], expected[~np.isnan(expected)], 1e-9, 1e-12)


def test_each_resample_is_the_metric_of_the_rows_that_it_drew(seed):
    c, drawn = Case(seed, 0), []
    (name, options), design = c.metric(), c.design()
    design.pop("frequency_weights", None)

    def witness(_y, _s, sample_weight):  # its own weights name the rows
        drawn.append(sample_weight.astype(int) - 1)
        return 0.0

    metrics = {name: partial(resolve(name).function, **options)}
    metrics["rows"] = partial(witness, sample_weight=1 + np.arange(c.n))
    common = {"sample_weight": c(c.w), "n_resamples": 4, "method": "percentile", "random_state": seed}
    found = xe.evaluate(c(c.y), c(c.a), metrics, **design, **common).get(name)
    assert found.estimate == pytest.approx(c.value(name, c.a, drawn[0]))
    if not np.isnan(expected := [c.value(name, c.a, rows) for rows in drawn[-4:]]).any():
        assert_allclose(found.distribution, expected, 1e-9, 1e-12)
    for copies in (np.bincount(rows, minlength=c.n) for rows in drawn[-4:]):
        if "groups" in design:
            assert (pd.Series(copies).groupby(c.groups).nunique() == 1).all()
        elif "block_size" not in design:
            assert (copies.sum(), copies @ c.y if design else c.y.sum()) == (c.n, c.y.sum())


def test_the_textbook_ends_of_a_distribution_are_scipys(seed):
    c = Case(seed, 1, [30, 100, 256])
    method, level = c.one("percentile", "basic", "bca"), c.one(0.5, 0.9, 0.99)
    options = {"confidence_level": level, "method": method}
    ours = xe.bootstrap("rmse", c(c.y), c(c.a), n_resamples=300, random_state=seed, **options)
    options |= {"n_resamples": 0, "bootstrap_result": SimpleNamespace(bootstrap_distribution=ours.distribution)}
    theirs = stats.bootstrap((c.y - c.a,), lambda x, axis: np.sqrt(np.mean(x**2, axis)), **options)
    tied = np.isclose(ours.distribution, ours.estimate, 1e-12, 0).any()  # SciPy's rounding then decides the bias
    assert_allclose([ours.low, ours.high], theirs.confidence_interval, 1e-2 if tied else 1e-9)
    assert ours.standard_error == pytest.approx(theirs.standard_error)


def test_counted_kinds_of_row_vary_as_the_rows_would(seed):
    c = Case(seed, 2)
    right, copies = (c.a >= 0.5) == c.y, c.rng.integers(1, c.one(2, 4, 1000), c.n)
    design = c.one({}, {"groups": c.groups}, {"sample_weight": copies, "frequency_weights": True})
    ours = xe.bootstrap("accuracy", c(c.y), c(c.a), threshold=0.5, n_resamples=1000, random_state=seed, **design)
    p = np.average(right, weights=design.get("sample_weight"))
    variance = p * (1 - p) / design.get("sample_weight", np.ones(c.n)).sum()
    if "groups" in design:
        variance = np.sum(np.bincount(c.groups, right - p) ** 2) / c.n**2
    assert ours.standard_error == pytest.approx(np.sqrt(variance), rel=0.12, abs=1e-9)
    assert abs(ours.distribution.mean() - p) <= 0.15 * np.sqrt(variance) + 1e-9


def test_a_report_has_each_subgroups_values_whatever_holds_them(seed):
    c = Case(seed, 3)
    (name, options), design, by = c.metric(), c.design(), c.rng.permutation(c.n) % 3
    run = partial(xe.evaluate, metrics=name, n_resamples=20, random_state=seed, **options, **design)
    report = run(c(c.y), {"A": c(c.a), "B": c(c.b)}, by=c(by), sample_weight=c(c.w))
    clean = run(c.y, {"A": c.a, "B": c.b}, by=by, sample_weight=c.w)
    for table in (lambda x: x, xe.Report.differences, xe.Report.gaps):
        pd.testing.assert_frame_equal(table(report).to_pandas(), table(clean).to_pandas())
    values = np.array([[c.value(name, s, by == i) for s in (c.a, c.b)] for i in range(3)])
    assert_where_defined(report.to_pandas().estimate[2:], values.ravel())
    assert_where_defined([x.estimate for x in report.differences()][1:], values[:, 0] - values[:, 1])
    assert_where_defined(report.gap(name, 2, 0, "B").estimate, values[2, 1] - values[0, 1])
    assert report.sizes[1] == (c.w[by == 1].sum() if "frequency_weights" in design else np.sum(by == 1))
    assert not any(x.low > x.estimate + 1e-12 or x.high < x.estimate - 1e-12 for *_, x in report._cells())


def test_bands_and_plots_hold_scikit_learns_curves(seed):
    c, x = Case(seed, 4, SIZES[:6]), np.array([0.1234, 0.5678, 0.9012])

    def given(function, *first, **options):
        return function(*first, c(c.y), c(c.a), sample_weight=c(c.w), **options)

    band = partial(given, xe.curve_band, n_resamples=8, simultaneous=c.one(True, False), **c.design())
    fpr, tpr, _ = sk.roc_curve(c.y, c.a, sample_weight=c.w, drop_intermediate=False)
    share, risks = np.average(c.y, weights=c.w), c.a[:, None] >= x
    curves = {
        "roc": np.interp(x, fpr, tpr),
        "pr": x / (x + (1 / share - 1) * np.interp(x, tpr, fpr)),
        "decision": np.average(risks * np.where(c.y[:, None], 1, x / (x - 1)), 0, c.weights),
    }
    for name, expected in curves.items():
        found = band(name, x=x)
        assert_allclose(found.estimate, expected, atol=1e-12)
        assert not ((found.low > expected + 1e-9) | (found.high < expected - 1e-9)).any()
    if c.w is None:
        assert_allclose(band("calibration", n_bins=5).estimate, calibration_curve(c.y, c.a)[0])
    assert_allclose(given(xe.plot.roc, ax=Figure().subplots()).lines[0].get_xydata().T, [fpr, tpr], atol=1e-12)
    image = given(xe.plot.confusion_matrix, threshold=0.5, ax=Figure().subplots()).images[0]
    assert_allclose(image.get_array(), sk.confusion_matrix(c.y, c.a >= 0.5, sample_weight=c.w))


def test_tests_on_rows(seed):
    c = Case(seed, 5)
    side, rate = c.one("two-sided", "less", "greater"), c.one(0.3, 0.5)
    a, b = (c.a >= 0.5) == c.y, (c.b >= 0.5) == c.y
    ours = xe.binomial_test(c(c.y), c(c.a), threshold=0.5, error_rate=rate, alternative=side)
    theirs = stats.binomtest(np.sum(~a), c.n, rate, side)
    assert_allclose([ours.pvalue, ours.low, ours.high], [theirs.pvalue, *theirs.proportion_ci()], 1e-7, 1e-200)
    names = c.one(np.arange(2), np.array(["no", "yes"]), np.array(["no", "yes"], object))
    held = c.one(np.asarray, list, pd.Series)
    ours = xe.mcnemar_test(*(held(names[1 * x]) for x in (c.y, c.a >= 0.5, c.b >= 0.5)))
    assert ours.table.tolist() == sk.confusion_matrix(a, b, labels=[True, False]).tolist()
    assert (a == b).all() or ours.pvalue == pytest.approx(stats.binomtest(np.sum(a > b), np.sum(a != b)).pvalue)

    ours = xe.delong_interval(c(c.y), c(c.a))
    assert ours.estimate == pytest.approx(sk.roc_auc_score(c.y, c.a))
    if c.n < 300:  # the oracle has a table of all pairs
        groups = c.one(None, c.groups) if len(set(c.groups[c.y == 1])) > 1 else None
        ours = xe.delong_test(c(c.y), c(c.a), c(c.b), groups=c(groups))
        expected = by_pairs(c.y, [c.a, c.b], groups)
        assert_allclose([ours.estimate, ours.standard_error**2, ours.degrees_of_freedom], expected, 1e-9, 1e-12)


def test_tests_on_scores(seed):
    c = Case(seed, 6)
    side = c.one("two-sided", "less", "greater")
    for ours, theirs in [
        (xe.t_test(c(c.a), expected=0.5, alternative=side), stats.ttest_1samp(c.a, 0.5, alternative=side)),
        (xe.paired_t_test(c(c.a), c(c.b), test_fraction=0), stats.ttest_rel(c.a, c.b)),
    ]:
        assert_allclose(
            [ours.statistic, ours.pvalue, ours.low], [*theirs, theirs.confidence_interval()[0]], 1e-8, 1e-12
        )
    a, b = c.a[:10].reshape(5, 2), c.b[:10].reshape(5, 2)
    t = (a - b)[0, 0] / np.sqrt((a - b).var(axis=1, ddof=1).mean())
    assert xe.t_test_5x2cv(c(a), c(b)).statistic == pytest.approx(t)

    n, k = c.one(6, 30), c.one(3, 8, 63, 64, 130)
    table = c.rng.integers(0, c.one(4, 1000), (n, k)) / 8
    friedman, nemenyi = xe.friedman_test(c(table)), xe.nemenyi_test(c(table), higher_is_better=False)
    assert_allclose([friedman.statistic, friedman.pvalue], stats.friedmanchisquare(*table.T), 1e-9, 1e-12)
    assert_allclose(nemenyi.mean_ranks, ranks := stats.rankdata(table, axis=1).mean(axis=0))
    apart = abs(ranks[0] - ranks[1]) / np.sqrt(k * (k + 1) / (12 * n))
    assert nemenyi.pvalues[0, 1] == pytest.approx(stats.studentized_range.sf(apart, k, np.inf), abs=1e-8)
