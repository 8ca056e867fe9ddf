"""Designs on which a plain bootstrap fails. The manual has their rates from many more trials."""

from dataclasses import replace

import numpy as np
import pytest

import xpeval as xe
from benchmarks import coverage, hard_designs
from tests.uncertainty.marks import each_library
from xpeval._array import as_index
from xpeval.metrics._naming import resolve_many
from xpeval.uncertainty.assembly import report_of
from xpeval.uncertainty.reading import read


@pytest.mark.parametrize(
    ("design", "judged", "least", "most"),
    [
        ("calibration error 0.022, 300 rows", "l1", 0.88, 1),
        ("classes by Zipf's law, 500 rows", "f1_macro", 0.88, 1),
        ("8-step forecasts, 200 rows", "mean_absolute_error, test", 0, 0.12),
        ("1 cluster of 500 and 50 of 10", "roc_auc, test", 0, 0.12),
        ("calibration difference, effect", "ECE", 0.5, 1),
    ],
)
def test_rates(design, judged, least, most, monkeypatch):
    monkeypatch.setattr(coverage, "RESAMPLES", 200)
    assert least <= coverage.run(f"hard: {design}", 0, 50)[judged][0] <= most


@each_library
def test_a_calibrated_model_is_no_worse_for_a_small_subgroup(backend):
    y, p = hard_designs.sharpened(np.random.default_rng(0), 3200, 1)
    options = {"by": np.arange(3200) < 200, "n_resamples": 200, "random_state": 0}
    report = xe.evaluate(backend(y), backend(p), "ece", **options)
    small, large = (report.get(subgroup=name) for name in (True, False))
    backend.check(small.estimate, xe.expected_calibration_error(y[:200], p[:200]), 1e-5)
    assert float(small.estimate) > 3 * float(large.estimate)
    assert (float(small.low), float(large.low), small.method) == (0, 0, "test inversion")
    assert float(report.gap("ece", True, False).pvalue) > 0.2


def test_a_clear_calibration_error_gets_about_the_plain_interval(rng):
    y, p = rng.random((5000, 2)) < 0.2, rng.uniform(0.5, 1, (5000, 2))
    for given in [(y, p), (y[:, 0], p[:, 0])]:
        ours, plain = (
            xe.bootstrap("ece", *given, method=m, n_resamples=500, random_state=0) for m in ("auto", "percentile")
        )
        np.testing.assert_allclose([ours.low, ours.high], [plain.low, plain.high], atol=0.4 * plain.standard_error)


@pytest.mark.parametrize("method", ["auto", "percentile"])
def test_the_largest_error_has_no_interval(rng, method):
    y, a, b = rng.normal(size=(3, 50))
    with pytest.warns(xe.UndefinedMetricWarning, match="no valid interval for max_error.*beyond the data"):
        report = xe.evaluate(y, {"A": a, "B": b}, ["max_error", "mae"], method=method, n_resamples=50)
    with pytest.warns(xe.UndefinedMetricWarning, match="no valid interval"):
        difference = report.difference("max_error", "A", "B")
    assert difference.estimate == pytest.approx(np.abs(y - a).max() - np.abs(y - b).max())
    assert np.isnan([report.get("max_error", "A").high, difference.low, difference.pvalue]).all()
    assert "¶ No interval: the largest" in repr(report)


@pytest.mark.parametrize("method", ["auto", "bca", "percentile", "basic"])
def test_holm_can_reject_among_many_models(rng, method):
    right = rng.random((11, 2000)) < np.array([[0.95]] + [[0.5]] * 10)
    report = xe.evaluate(
        np.ones(2000), dict(enumerate(right)), "accuracy", method=method, n_resamples=200, random_state=0
    )
    pvalues = report.differences().to_pandas().pvalue_adjusted
    assert pvalues[:10].max() < 1e-10 < 0.01 < pvalues[10:].min()
    assert "<0.001" in repr(report.differences())


def test_p_values_beyond_the_resamples_follow_the_normal(rng):
    noise, base = rng.normal(size=(2, 2000))
    errors = 10 + (noise - noise.mean()) / noise.std() + 4.5 / np.sqrt(2000)
    report = xe.evaluate(np.zeros(2000), {"A": errors + base, "B": 10 + base}, "mae", random_state=0)
    assert 1e-7 < report.difference("mae", "A", "B").pvalue < 1e-4


def test_requests_that_could_never_finish_are_refused():
    with pytest.raises(ValueError, match="Pass n_resamples=5000000 or fewer"):
        xe.bootstrap("mae", np.zeros(2 * 10**6), np.ones(2 * 10**6), n_resamples=10**7)
    with pytest.raises(ValueError, match="over the limit"):
        xe.bootstrap("ece", [0, 1], [0.2, 0.7], n_bins=10**6)


@each_library
def test_a_report_from_records_in_any_order(backend, rng):
    (y, p), group, by = rng.integers(2, size=(2, 240)), rng.integers(30, size=240), np.arange(240) % 2
    metrics, options = resolve_many(["accuracy", "f1"], {}), {"n_resamples": 40, "random_state": 0}

    def statistics(chosen):
        rows = metrics["f1"].metric.take_in(backend(y[chosen]), backend(p[chosen]), backend(1 + group[chosen]))
        found = read(replace(rows, weight=None), metrics.values(), "A")
        for statistic in found:
            statistic.row = as_index(rows.weight) - 1
        return found, rows.device

    subgroups = {name: statistics(by == name)[0] for name in (0, 1)}
    whole, device = statistics(by >= 0)
    ours = report_of(whole, metrics, 30, device, subgroups=subgroups, **options)
    theirs = xe.evaluate(backend(y), {"A": backend(p)}, list(metrics), groups=group, by=by, **options)
    assert (ours.sizes, ours.groups) == (theirs.sizes, theirs.groups)
    for name in ("low", "high"):
        np.testing.assert_allclose(ours.to_pandas()[name], theirs.to_pandas()[name], atol=1e-5)
        np.testing.assert_allclose(ours.gaps().to_pandas()[name], theirs.gaps().to_pandas()[name], atol=1e-5)


@pytest.mark.parametrize(("risk", "is_refuted"), [(0.002, False), (0.02, False), (0.2, True)])
def test_a_subgroup_without_events_is_miscalibrated_only_if_many_were_due(rng, risk, is_refuted):
    interval = xe.bootstrap("ece", np.zeros(100), risk * rng.uniform(0.5, 1.5, 100), n_resamples=400, random_state=0)
    assert (interval.low > 0) == is_refuted
    assert interval.high > 0.03
