"""Subgroups from several columns, and the gaps between them."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.stats
import sklearn.metrics as sk
from hypothesis import given
from hypothesis import strategies as st

import xpeval as xe
from tests.cases import data
from tests.uncertainty.marks import each_library
from xpeval.uncertainty.comparisons import adjusted

evaluate = partial(xe.evaluate, random_state=0, n_resamples=100)
SEX, SITE = ["F", "M"] * 60, ["north", "south", None] * 40


@each_library
@pytest.mark.parametrize("method", ["auto", "percentile"])
def test_a_gap_of_means_is_about_welchs(backend, rng, method):
    errors, by = 10 + rng.normal(size=700) * np.repeat([1, 2], [400, 300]), np.arange(700) >= 400
    report = evaluate(backend(errors), backend(0 * errors), "mae", by=backend(by), n_resamples=2000, method=method)
    gap, welch = report.gap("mae", False, True), scipy.stats.ttest_ind(errors[:400], errors[400:], equal_var=False)
    backend.check(gap.estimate, errors[:400].mean() - errors[400:].mean(), 1e-3)
    np.testing.assert_allclose([float(gap.low), float(gap.high)], welch.confidence_interval(), atol=0.025)
    assert float(gap.pvalue) == pytest.approx(welch.pvalue, abs=0.05)
    backend.check(report.gap("mae", True, False).high, -backend.host(gap.low))


@given(st.integers(0, 99), st.sampled_from([0.5, 0.8, 0.95]))
def test_the_p_value_inverts_the_interval(seed, level):
    options = {"threshold": 0.5, "by": np.arange(120) % 3, "confidence_level": level}
    for gap in evaluate(*data("binary-scores", 120, seed), ["recall", "brier", "roc_auc"], **options).gaps():
        assert (gap.pvalue <= 1 - level) == (not gap.low <= 0 <= gap.high)
        assert gap.low <= gap.estimate <= gap.high


def test_a_small_subgroup_without_errors_proves_nothing():
    right = np.arange(1005) % 10 != 7
    gap = evaluate(np.ones(1005), right, "accuracy", by=np.arange(1005) < 5).gap("accuracy", True, False)
    assert gap.estimate == pytest.approx(0.1)
    assert gap.low < -0.3


def test_groups_that_span_subgroups_cancel_from_a_gap(rng):
    site, later = np.tile(np.arange(60), 10), np.arange(600) >= 300
    errors = 20 + 3 * rng.normal(size=60)[site] + rng.normal(size=600) + 0.5 * later
    gap = evaluate(errors, 0 * errors, "mae", by=later, groups=site, n_resamples=2000).gap("mae", True, False)
    paired = scipy.stats.ttest_rel(*errors.reshape(2, 5, 60).mean(axis=1)[::-1]).confidence_interval()
    assert 0.85 < (gap.high - gap.low) / (paired.high - paired.low) < 1.6  # it would be 12 for independent subgroups


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, lambda x: pd.DataFrame(x, dtype="category")])
def test_each_column_and_their_crossing(make):
    y, s = data("binary-scores")
    report = evaluate(y, s, "brier", by=make({"sex": SEX, "site": SITE}))
    sites = ["site=north", "site=south", "site=missing"]
    assert report.subgroups == ["sex=F", "sex=M", *sites, *(f"sex={a}, {b}" for a in "FM" for b in sites)]
    for name in ("sex=M, site=missing", ("M", None), ("M", "missing"), {"site": np.nan, "sex": "M"}):
        assert report.get(subgroup=name).estimate == pytest.approx(sk.brier_score_loss(y[5::6], s[5::6]))
    gaps = report.gaps("bonferroni")
    assert len(gaps) == 1 + 3 + 15
    assert gaps[1].low == report.gap("brier", "north", "south").low
    frame = gaps.to_pandas()
    np.testing.assert_allclose(frame.pvalue_adjusted, adjusted(frame.pvalue.to_numpy(), "bonferroni"))
    assert repr(pickle.loads(pickle.dumps(report)).gaps("bonferroni")) == repr(gaps)


@pytest.mark.parametrize(
    "by",
    [
        [1, None, 2] * 40,
        np.array([1, np.nan, 2] * 40),
        np.ma.masked_equal([1, 0, 2] * 40, 0),
        pd.Series([1, None, 2] * 40, dtype="Int64"),
        pl.Series([1.0, np.nan, 2.0] * 40),
        pd.cut([1, 9, 3] * 40, [0, 2, 4]),
        pd.to_datetime(["2020", None, "2021"] * 40),
        ["a", np.nan, "missing"] * 40,
    ],
)
def test_rows_without_a_label_are_the_last_subgroup(by):
    y, p = data("binary-labels")
    report = evaluate(y, p, "accuracy", by=by, n_resamples=0)
    assert [report.get(subgroup=x).estimate for x in report.subgroups] == [
        np.mean(y[i::3] == p[i::3]) for i in (0, 2, 1)
    ]
    assert "missing" in report.subgroups[2]


@each_library
def test_counts_beside_the_rows(backend):
    (y, s), patient = data("binary-scores"), np.arange(120) // 4
    by = np.arange(120) >= 30
    report = evaluate(
        backend(y), {"A": backend(s), "B": s}, "f1", threshold={"A": 0.5, "B": 0.25}, groups=patient, by=by
    )
    assert report.events == {None: y.sum(), False: y[:30].sum(), True: y[30:].sum()}
    assert report.groups == {None: 30, False: 8, True: 23}
    assert repr(report).splitlines()[3].split()[:6] == ["all", "B", "120", str(y.sum()), "30", "0.25"]
    assert report.to_pandas().threshold.tolist() == [0.5, 0.25] * 3


@pytest.mark.parametrize(
    ("y", "metric", "options", "events"),
    [
        (["a", "b", "b"], "accuracy", {"pos_label": "b"}, {None: 2}),
        (["a", "b", "b"], "accuracy", {}, {}),
        ([0, 1, 2], "accuracy", {}, {}),
        ([0, 1, 2], "accuracy", {"ignore_index": 2}, {None: 1}),
        ([0, 1, 1], "mae", {}, {}),
        ([0, 1, 1], "accuracy", {"sample_weight": [5, 6, 7], "frequency_weights": True}, {None: 13}),
    ],
)
def test_events_are_counted_only_for_a_binary_truth(y, metric, options, events):
    assert evaluate(y, y, metric, n_resamples=0, **options).events == events


def test_a_subgroup_of_one_row_has_no_gap():
    y, p = data("regression")
    with pytest.warns(xe.ZeroWidthIntervalWarning):
        report = evaluate(y, p, "mae", by=np.minimum(np.arange(120), 1 + np.arange(120) % 2))
    with pytest.warns(xe.UndefinedMetricWarning, match="0 - 1"):
        gaps = report.gaps()
    assert np.isnan(gaps.to_pandas().pvalue).tolist() == [True, True, False]
    assert gaps[2].pvalue_adjusted == gaps[2].pvalue


def test_refusals_and_their_advice():
    y, p = data("binary-labels")
    report = evaluate(y, p, "accuracy", by={"a": np.arange(120) % 2, "b": np.arange(120) % 3})
    with pytest.raises(ValueError, match=r"several columns.*'a=1', 'b=1'"):
        report.get(subgroup=1)
    with pytest.raises(ValueError, match="can share rows"):
        report.gap("accuracy", "a=1", "b=1")
    gap = report.gap("accuracy", "a=1", (0, 1))
    assert gap.estimate == pytest.approx(np.mean((y == p)[1::2]) - np.mean((y == p)[4::6]))
    with pytest.raises(ValueError, match="Pass by="):
        evaluate(y, p, "accuracy").gaps()
    with pytest.raises(ValueError, match="over the limit of 1,000"):
        evaluate([0, 1] * 1000, [0, 1] * 1000, "f1", by={"a": np.arange(2000) % 40, "b": np.arange(2000) // 40})


@pytest.mark.parametrize("argument", ["by", "groups", "stratify"])
def test_labels_in_another_order_are_refused(argument):
    y, s = map(pd.Series, data("binary-scores"))
    labels = pd.Series(np.arange(120) // 30)
    calls = [partial(evaluate, y, s, "brier")]
    if argument != "by":
        calls += [
            partial(xe.bootstrap, "brier", y, s, random_state=0),
            partial(xe.curve_band, "roc", y, s, random_state=0),
        ]
    if argument == "groups":
        calls += [partial(xe.delong_interval, y, s), partial(xe.mcnemar_test, y, s > 0.5, s > 0.4)]
    for call in calls:
        with pytest.raises(ValueError, match=rf"{argument}\.loc\[y_true\.index\]"):
            call(**{argument: labels[::-1]})
        assert repr(call(**{argument: labels[::-1].loc[y.index]})) == repr(call(**{argument: labels.to_numpy()}))
