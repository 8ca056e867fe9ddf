import pickle
import subprocess
import sys
import weakref
from functools import partial

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import sklearn.metrics as sk
import torch
from hypothesis import given
from hypothesis import strategies as st

import xpeval as xe
from tests.cases import data, weights
from tests.uncertainty.marks import each_library
from xpeval._states import ScoreRecords
from xpeval.uncertainty.comparisons import adjusted

METRICS = ["roc_auc", "average_precision", "f1", "accuracy", "brier_score_loss"]
ORACLES = [
    sk.roc_auc_score,
    sk.average_precision_score,
    lambda y, s, **w: sk.f1_score(y, s >= 0.5, **w),
    lambda y, s, **w: sk.accuracy_score(y, s >= 0.5, **w),
    sk.brier_score_loss,
]
evaluate = partial(xe.evaluate, random_state=0, n_resamples=40)


def models(n=120, seed=0):
    y, a = data("binary-scores", n, seed)
    return y, {"A": a, "B": (a + data("binary-scores", n, seed + 1)[1]) / 2}


@each_library
@pytest.mark.parametrize("weighted", [False, True])
def test_estimates_overall_and_by_subgroup(backend, weighted):
    (y, scores), site = models(), np.array(["north", "south", "south"] * 40)
    w = weights(120) if weighted else None
    placed = {name: backend(s) for name, s in scores.items()}
    report = evaluate(backend(y), placed, METRICS, threshold=0.5, by=site, sample_weight=backend(w))
    assert (report.subgroups, report.sizes["north"]) == (["north", "south"], 40)
    for subgroup in (None, "south"):
        rows = site == subgroup if subgroup else slice(None)
        for metric, oracle in zip(METRICS, ORACLES, strict=True):
            cell = report.get(metric, "B", subgroup)
            backend.check(cell.estimate, oracle(y[rows], scores["B"][rows], sample_weight=w if w is None else w[rows]))
            assert backend.host(cell.low) < backend.host(cell.estimate) < backend.host(cell.high)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"stratify": True},
        {"groups": np.arange(120) // 4, "sample_weight": weights(120)},
        {"sample_weight": np.arange(120) % 3, "frequency_weights": True},
        {"sample_weight": np.arange(120) * 50, "frequency_weights": True},
    ],
)
def test_every_model_and_metric_reads_the_same_resamples(backend, options):
    def own(y, p, **options):
        return xe.accuracy_score(y, p, **options)

    y, scores = models()
    placed = {"A": backend(scores["A"]), "again": scores["A"]}
    metrics = ["accuracy", "error_rate", "roc_auc", own]
    report = evaluate(y, placed, metrics, threshold=0.5, n_resamples=8, method="percentile", **options)
    accuracy = backend.host(report.get("accuracy", "A").distribution)
    backend.check(report.get("own", "again").distribution, accuracy)
    backend.check(report.get("error_rate", "again").distribution, 1 - accuracy)
    backend.check(report.get("roc_auc", "again").distribution, backend.host(report.get("roc_auc", "A").distribution))


def test_a_cell_is_what_bootstrap_gives(backend):
    y, scores = models()
    run = partial(xe.bootstrap, "roc_auc", y, backend(scores["B"]), groups=np.arange(120) // 3, random_state=0)
    report = evaluate(
        y, backend(scores["B"]), METRICS, threshold=0.5, groups=np.arange(120) // 3, by=np.arange(120) % 2
    )
    ours, theirs = report.get("roc_auc"), run(n_resamples=40)
    backend.check((ours.low, ours.high), (backend.host(theirs.low), backend.host(theirs.high)))


def test_ranking_metrics_and_resamples_share_one_preparation(monkeypatch):
    calls, resampler = [], ScoreRecords.resampler
    monkeypatch.setattr(ScoreRecords, "resampler", lambda *x: (calls.append(1), resampler(*x))[1])
    evaluate(*models(), ["roc_auc", "average_precision", "ks_statistic"])
    assert len(calls) == 2


@pytest.mark.parametrize("metric", ["accuracy", "mean_absolute_error"])
@pytest.mark.parametrize("method", ["percentile", "bca"])
def test_a_difference_against_scipy(metric, method, rng):
    y = rng.integers(0, 2, 600)
    a, b = (y ^ (rng.random(600) < rate) for rate in (0.2, 0.25))
    sign = 1 if metric == "accuracy" else -1
    theirs = scipy.stats.bootstrap((sign * (1.0 * (a == y) - (b == y)),), np.mean, method=method, rng=0)
    report = evaluate(y, {"A": a, "B": b}, metric, n_resamples=10_000, method=method)
    ours = report.difference(metric, "A", "B")
    assert ours.estimate == pytest.approx(sign * (np.mean(a == y) - np.mean(b == y)))
    np.testing.assert_allclose([ours.low, ours.high], theirs.confidence_interval, atol=0.2 * theirs.standard_error)
    assert report.difference(metric, "B", "A").pvalue == pytest.approx(ours.pvalue)


@given(st.integers(0, 999), st.sampled_from(["auto", "bca", "percentile", "basic"]), st.sampled_from([0.5, 0.8, 0.95]))
def test_the_p_value_inverts_the_interval(seed, method, level):
    options = {"threshold": 0.5, "n_resamples": 300, "method": method, "confidence_level": level}
    for d in evaluate(*models(60, seed), METRICS, **options).differences():
        assert (d.pvalue <= 1 - level) == (not d.low <= 0 <= d.high)
        assert 0 < d.pvalue == d.pvalue_adjusted <= 1


@each_library
def test_p_values_at_their_limits(backend):
    y, p = data("binary-labels")
    report = evaluate(y, {"A": backend(p), "same": backend(p), "opposite": backend(1 - p)}, "accuracy", n_resamples=199)
    pvalue = float(report.difference("accuracy", "A", "opposite").pvalue)
    assert pvalue < 0.01
    with pytest.warns(xe.ZeroWidthIntervalWarning, match="A - same"):
        differences = report.differences()
    backend.check(tuple(d.pvalue_adjusted for d in differences), (1, 3 * pvalue, 3 * pvalue))
    assert "†" in repr(differences)
    assert differences.to_pandas().pvalue.tolist() == pytest.approx([1, pvalue, pvalue])


def test_adjustments():
    p = np.array([0.04, np.nan, 0.01, 0.03, 0.5])
    np.testing.assert_allclose(adjusted(p, "holm"), [0.09, np.nan, 0.04, 0.09, 0.5])
    np.testing.assert_allclose(adjusted(p, "bonferroni"), [0.16, np.nan, 0.04, 0.12, 1])
    np.testing.assert_allclose(np.delete(adjusted(p, "bh"), 1), scipy.stats.false_discovery_control(np.delete(p, 1)))
    np.testing.assert_array_equal(adjusted(p, None), p)


@each_library
def test_a_subgroup_with_one_class(backend):
    y, scores = models()
    by = (y == 0) & (np.arange(120) < 60)
    with pytest.warns(xe.UndefinedMetricWarning, match="roc_auc of A in subgroup True"):
        report = evaluate(
            y,
            {k: backend(s) for k, s in scores.items()},
            ["roc_auc", "recall", "accuracy"],
            threshold=0.5,
            by=backend(by),
        )
    frame = report.to_pandas()
    assert frame.estimate.isna().tolist() == [False] * 12 + [True, True, False] * 2
    assert frame.subgroup.tolist() == [None] * 6 + [False] * 6 + [True] * 6
    assert "NaN*" in repr(report)
    assert np.isnan(backend.host(report.difference("roc_auc", "A", "B", subgroup=True).pvalue))


@each_library
@pytest.mark.parametrize("frequency_weights", [False, True])
def test_subgroups_with_nothing_to_score(backend, frequency_weights):
    (y, p), by = data("binary-labels"), np.arange(120) % 3
    options = {"sample_weight": by != 2, "frequency_weights": frequency_weights, "ignore_index": -1, "by": by}
    metrics = ["accuracy", partial(xe.f1_score, zero_division=np.nan), "roc_auc"]
    with pytest.warns(xe.UndefinedMetricWarning):
        report = evaluate(np.where(by == 1, -1, y), backend(p), metrics, **options)
    assert report.to_pandas().estimate.isna().tolist() == [False] * 6 + [True] * 6


@each_library
def test_subgroups_of_sentences(backend, rng):
    y, logits = rng.integers(-1, 3, (40, 5)), np.round(rng.normal(size=(40, 5, 3)) * 64) / 64
    by, options = np.arange(40) % 2, {"ignore_index": -1, "from_logits": True}
    report = evaluate(backend(y), backend(logits), ["f1_macro", "log_loss"], by=by, **options)
    backend.check(report.get("log_loss", subgroup=1).estimate, xe.log_loss(y[1::2], logits[1::2], **options))
    backend.check(
        report.get("f1_macro", subgroup=0).estimate, xe.f1_score(y[::2], logits[::2], average="macro", **options)
    )


def test_subgroups_do_not_depend_on_the_threads(monkeypatch):
    run = partial(evaluate, *data("regression", 600), "mean_squared_error", by=np.arange(600) % 20)
    first = run().to_pandas()
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    pd.testing.assert_frame_equal(run().to_pandas(), first, check_exact=True)


def test_options_by_model_and_by_metric():
    y, scores = models()
    predictions, w = {**scores, "labels": scores["A"] >= 0.25}, weights(120)
    metrics = {"F": "f1", "weighted": partial(xe.f1_score, sample_weight=w), "AUC": xe.roc_auc_score}
    report = evaluate(y, predictions, metrics, threshold={"A": 0.25, "B": 0.5}, n_resamples=0)
    assert report.get("F", "A").estimate == report.get("f1", "labels").estimate == sk.f1_score(y, scores["A"] >= 0.25)
    assert report.get("weighted", "B").estimate == pytest.approx(sk.f1_score(y, scores["B"] >= 0.5, sample_weight=w))
    assert report.get(xe.roc_auc_score, "A") is report.get("AUC", "A")
    difference = report.difference("AUC", "A", "B")
    assert difference.estimate > 0
    assert np.isnan([difference.low, difference.pvalue, report.get("F", "A").high]).all()


def test_frames_text_and_tensors_together():
    y, scores = models()
    frame = pd.DataFrame({"y": np.where(y, "ill", "well"), "site": pd.Categorical(["x", "y"] * 60), **scores})
    report = evaluate(frame.y, {"A": frame.A, "B": torch.tensor(frame.B)}, "roc_auc", by=frame.site, pos_label="ill")
    assert report.get(model="A", subgroup="y").estimate.item() == pytest.approx(
        sk.roc_auc_score(y[1::2], frame.A[1::2])
    )


def test_a_report_keeps_no_input_and_can_be_pickled():
    y, s = data("binary-scores")
    report, alive = evaluate(y, s, ["roc_auc", lambda y, s: s.mean()]), weakref.ref(s)
    del s
    assert alive() is None
    assert repr(pickle.loads(pickle.dumps(report))) == repr(report)


def test_names_stay_text():
    name, (y, scores) = "a_b & <c>|", models()
    report = evaluate(y, {name: scores["A"], "[*$x$\\\n_": scores["B"]}, {name: "roc_auc"}, by=[name, "--"] * 60)
    for result in (report, report.differences()):
        assert name in repr(result)
        assert "a_b &amp; &lt;c&gt;|" in result._repr_html_()
        assert r"a_b &amp; &lt;c&gt;\|" in result.to_markdown()
        assert r"\[\*\$x\$\\ \_" in result.to_markdown()
        assert r"a\_b \& \textless{}c\textgreater{}\textbar{}" in result.to_latex()
        assert r"{[}{*}\$x\$\textbackslash{} \_" in result.to_latex()
        assert "-{}-" in result.to_latex()
    assert f"{report.get(model=name).estimate:.5f} (" in report.to_markdown(digits=5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y_pred": {}}, "empty dict"),
        ({"y_pred": {"A": [0, 1, 1, 1], "B": [0, 1]}}, r"y_pred\['B'\] has shape"),
        ({"y_pred": {"B": [0, 1, np.nan, 1]}}, r"y_pred\['B'\].*NaN"),
        ({"metrics": ["f1", "roc_curve"]}, "one number"),
        ({"metrics": "roc_auc", "threshold": 0.5}, "takes the option 'threshold'"),
        ({"threshold": {"A": 0.5, "b": 0.5}}, "value for 'b'"),
        ({"by": [1, 2]}, "by has shape"),
        ({"groups": ["a", None, "b", "b"]}, "groups holds a missing value"),
        ({"by": [0.5, 1, 1, 1]}, "by does not hold labels"),
        ({"y_true": [0, 1] * 600, "y_pred": [0, 1] * 600, "by": range(1200)}, "over the limit"),
        ({"n_resamples": 1}, "n_resamples"),
    ],
)
def test_bad_requests(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        evaluate(**{"y_true": [0, 1, 0, 1], "y_pred": {"A": [0, 1, 1, 1]}, "metrics": "f1", **arguments})


def test_asking_for_what_is_not_in_the_report():
    report = evaluate(*models(), ["roc_auc", "log_loss"])
    for call, message in [
        (lambda: report.get("f1", "A"), "'roc_auc', 'log_loss'"),
        (lambda: report.get("roc_auc"), "'A', 'B'"),
        (lambda: report.get("roc_auc", "A", "north"), "Pass by="),
        (lambda: report.differences("sidak"), "adjust"),
        (lambda: evaluate(*data("binary-scores"), "roc_auc").differences(), "one model"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_a_few_thousand_rows_load_no_compiler(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))  # kernels that other tests have cached would repay loading
    script = """
import sys, numpy as np, xpeval as xe
y, s = np.arange(2000) % 2, np.linspace(0, 1, 2000)
xe.evaluate(y, s, ["roc_auc", "f1"], threshold=0.5, by=np.arange(2000) % 7)
xe.curve_band("roc", y, s)
assert "numba" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@each_library
def test_a_subgroup_without_weight_is_undefined(backend):
    y, s = backend([0, 1, 0, 1, 1, 0]), backend([0.25, 0.75, 0.75, 0.25, 1, 0])
    with pytest.warns(xe.UndefinedMetricWarning, match="subgroup 1"):
        report = evaluate(y, s, "expected_cost", by=[0, 0, 0, 0, 1, 1], sample_weight=[1, 1, 1, 1, 0, 0])
    assert np.isnan(float(report.get(subgroup=1).estimate))


def test_a_callable_cannot_change_the_inputs():
    def in_place(y_true, y_pred):
        y_pred -= y_true
        return np.abs(y_pred).mean()

    y, p = np.random.default_rng(0).normal(size=(2, 30))
    before = p.copy()
    report = evaluate(y, p, {"own": in_place, "ours": "mean_absolute_error"})
    np.testing.assert_array_equal(p, before)
    np.testing.assert_allclose(report.get("own").distribution, report.get("ours").distribution)


@pytest.mark.parametrize("metric", ["roc_auc", "accuracy", "log_loss"])
def test_a_frame_of_models_is_refused(metric):
    y, scores = models()
    frame, threshold = pd.DataFrame(scores), {"threshold": 0.5} if metric == "accuracy" else {}
    with pytest.raises(ValueError, match="If they are several models"):
        evaluate(y, frame, metric)
    assert evaluate(y, {name: frame[name] for name in frame.columns}, metric, **threshold).models == ["A", "B"]
    as_classes = evaluate(y, frame, metric, from_logits=True).get().estimate
    assert as_classes == pytest.approx(
        evaluate(y, frame.B - frame.A, metric, from_logits=True, **threshold).get().estimate, abs=0.02
    )
    assert evaluate(y, frame.assign(A=1 - frame.B), metric).models == ["model"]
