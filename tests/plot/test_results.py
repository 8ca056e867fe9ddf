import inspect
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import metrics as sk

import xpeval as xe
from tests.backends import GPU
from tests.plot.reading import HOSTILE, assert_fits, blank, key, line, rows, spans
from tests.uncertainty.marks import each_library
from xpeval._array import namespace
from xpeval.plot._significance import cliques

RNG = np.random.default_rng(0)
Y = np.arange(80) % 2
A, B = (1 / (1 + np.exp(-RNG.normal(gap * (Y - 0.5)))) for gap in (2, 1))
X = RNG.uniform(1, 2, (80, 3))
NAMES = [*HOSTILE, "an input with a name that is a good deal longer than most"]
SEED = {"random_state": 0}
FEW = {"n_resamples": 40, **SEED}


def model(X):
    return X[:, 0] - 3 * X[:, 1] ** 2


def two_outputs(X):
    return namespace(X).stack([X[:, 0], 2 * X[:, 2]], axis=1)


def guess(on, shrink=1.0):
    return lambda X, y, X_test: on(shrink * X_test[:, 0] + y.mean())


def report(on=np.asarray, **options):
    metrics = {HOSTILE[0]: "roc_auc", "loss": "log_loss"}
    return xe.evaluate(Y, dict(zip(HOSTILE, (on(A), on(B)), strict=True)), metrics, **FEW | options)


def by_learner(on):
    return {name: on(X[:, i]) for i, name in enumerate(NAMES)}


RESULTS = {
    xe.ThresholdSweep: lambda on: xe.threshold_sweep(Y, on(A)),
    xe.DecisionCurve: lambda on: xe.decision_curve(Y, on(A)),
    xe.PooledScores: lambda on: xe.pool_confusion_matrices(on([[[5, 0], [1, 1]], [[5, 3], [0, 3]]])),
    xe.Interval: lambda on: xe.bootstrap("roc_auc", Y, on(A), **FEW),
    xe.Report: lambda on: report(on, by=np.repeat(HOSTILE, 40)),
    xe.Difference: lambda on: report(on).difference("loss", *HOSTILE),
    xe.Differences: lambda on: report(on).differences(),
    xe.Intervals: lambda on: xe.bootstrap("recall", Y, on(A > 0.5), average=None, **FEW),
    xe.Gap: lambda on: report(on, by=np.repeat(HOSTILE, 40)).gap("loss", *HOSTILE, model=HOSTILE[0]),
    xe.Gaps: lambda on: report(on, by=np.repeat(HOSTILE, 40)).gaps(),
    xe.Band: lambda on: xe.curve_band("roc", Y, on(A), **FEW),
    xe.SignificanceResult: lambda on: xe.t_test(on(A), expected=0.4, alternative="less"),
    xe.McNemarResult: lambda on: xe.mcnemar_test(Y, on(A > 0.5), on(B > 0.5)),
    xe.FiveByTwoResult: lambda on: xe.t_test_5x2cv(on(X[:5, :2]), on(X[5:10, :2])),
    xe.AucInterval: lambda on: xe.delong_interval(Y, on(A)),
    xe.FriedmanResult: lambda on: xe.friedman_test(by_learner(on)),
    xe.NemenyiResult: lambda on: xe.nemenyi_test(by_learner(on)),
    xe.CrossValidation: lambda on: xe.cross_validate(guess(on), X, A, metrics={HOSTILE[0]: "r2"}, cv=3),
    xe.BiasVariance: lambda on: xe.bias_variance(guess(on), X, A, X, A, noiseless=B, n_rounds=3, **SEED),
    xe.Bootstrap632: lambda on: xe.bootstrap_632(guess(on), X, A, metric="mean_squared_error", n_resamples=3, **SEED),
    xe.LearnerComparison: lambda on: xe.compare_learners(
        {name: guess(on, i) for i, name in enumerate(NAMES)}, dict.fromkeys(HOSTILE, (X, A)), metric="r2", cv=2
    ),
    xe.PawnResult: lambda on: xe.pawn(on(X), on(model(X)), names=NAMES, n_slices=3, **FEW),
    xe.SobolResult: lambda on: xe.sobol(model, [(0, 1)] * 3, names=NAMES, n_samples=64, like=on([0.0]), **SEED),
    xe.SobolPairs: lambda on: xe.sobol(
        model, [(0, 1)] * 3, names=NAMES, n_samples=8, second_order=True, like=on([0.0])
    ).pairs(),
    xe.MorrisResult: lambda on: xe.morris(model, [(0, 1)] * 3, names=NAMES, like=on([0.0]), **SEED),
    xe.FirstOrderResult: lambda on: xe.sobol_from_data(on(X), on(model(X)), names=NAMES),
    xe.PermutationImportance: lambda on: xe.permutation_importance(
        model, on(X), on(model(X)), metric="r2", names=NAMES, n_repeats=3, **SEED
    ),
    xe.GradientResult: lambda on: xe.gradient_sensitivity(model, on(X[0]), names=NAMES),
    xe.ResponseCurves: lambda on: xe.one_at_a_time(model, on(X[0]), names=NAMES),
}
each_result = pytest.mark.parametrize("kind", RESULTS, ids=lambda kind: kind.__name__)


def test_every_public_result_class_has_a_plot():
    classes = {x for name in xe.__all__ if isinstance(x := getattr(xe, name), type)}
    tools = {x for x in classes if issubclass(x, Exception) or hasattr(x, "split") or x is xe.Accumulator}
    assert classes - tools == RESULTS.keys()
    for kind in RESULTS:
        name, ax = list(inspect.signature(kind.plot).parameters.items())[1]
        assert (name, ax.default) == ("ax", None)
        assert kind.plot.__doc__


@each_result
def test_a_new_figure_is_labelled_and_fits(kind):
    result = RESULTS[kind](np.asarray)
    assert type(result) is kind
    ax = result.plot()
    assert ax.get_xlabel()
    assert ax.get_ylabel() or kind is xe.NemenyiResult
    assert_fits(ax)


@pytest.mark.backends("torch-as-gpu", "strict-float32", *GPU)
def test_results_on_a_device_draw_on_the_given_axes(backend):
    for kind, make in RESULTS.items():
        ax = blank()
        assert make(backend).plot(ax) is ax, kind
        assert ax.has_data(), kind


@each_library
def test_sweep(backend):
    thresholds = [0.7, 0.2, np.inf, 0.5]
    ax = xe.threshold_sweep(Y, backend(A), thresholds=thresholds).plot(blank(), metric=["youden", xe.f1_score])
    assert key(ax) == ["youden", "f1"]
    assert_allclose(line(ax, "f1"), [[0.2, 0.5, 0.7], [sk.f1_score(Y, t <= A) for t in (0.2, 0.5, 0.7)]], atol=1e-6)


def test_sweep_options_and_refusals():
    sweep = xe.threshold_sweep(Y, A)
    x, y = line(sweep.plot(blank(), metric={"F2": "fbeta"}, beta=2), "F2")
    assert_allclose(y[::20], [sk.fbeta_score(Y, t <= A, beta=2) for t in x[::20]])
    assert key(sweep.plot(blank(), metric="youden")) == ["youden"]
    with pytest.raises(ValueError, match="predicted labels"):
        sweep.plot(metric="roc_auc")


def test_pooled_scores_show_as_bars_and_tables():
    pooled = RESULTS[xe.PooledScores](np.asarray)
    assert_allclose([bar.get_width() for bar in pooled.plot(blank()).patches], pooled)
    assert pooled.to_pandas()["micro_recall"].item() == 0.8
    assert "<td>0.8</td>" in pooled._repr_html_()


def test_a_metric_of_counts_gives_no_comb():
    interval = xe.bootstrap("accuracy", np.tile(Y, 10), np.tile(A, 10) > 0.5, **SEED)
    ax = interval.plot(blank())
    counts, edges, _ = ax.patches[0].get_data()
    assert counts.sum() == 2000
    assert len(set(np.diff(np.floor(800 * edges)))) == 1
    assert [x.get_xdata()[0] for x in ax.lines] == [interval.estimate, interval.low, interval.high]


def test_intervals_without_spread_or_resamples():
    assert xe.bootstrap("accuracy", Y, Y, **FEW).plot(blank()).patches[0].get_data().values.tolist() == [40]
    bare = report(n_resamples=0)
    assert not bare.get("loss", HOSTILE[0]).plot(blank()).patches
    assert bare.plot(blank(), metric="loss").get_xlabel() == "loss"
    assert bare.differences().plot(blank(), metric="loss").get_xlabel() == "Difference in loss"


def test_forest():
    result = report()
    first, second = result.plot(blank()).figure.axes
    assert rows(first) == HOSTILE
    cells = [result.get("loss", name) for name in HOSTILE]
    assert second.lines[0].get_xdata().tolist() == [x.estimate for x in cells]
    assert spans(second.collections[0]).tolist() == [[x.low for x in cells], [x.high for x in cells]]
    with pytest.raises(ValueError, match="not in the report"):
        result.plot(metric="f1")


def test_subgroups_name_their_models_and_their_gaps():
    by = np.where((np.arange(80) < 20) & (Y == 1), "sick", "mixed")
    with pytest.warns(xe.UndefinedMetricWarning):
        result = report(by=by)
    ax = result.plot(blank(), metric=HOSTILE[0])
    assert (key(ax), rows(ax)) == (HOSTILE, ["all (n = 80)", "mixed (n = 70)", "sick (n = 10)"])
    assert [text.get_text() for text in ax.texts] == ["undefined"] * 2
    ax = report(by=np.arange(80) // 40).differences().plot(blank(), metric="loss")
    assert ax.get_title() == " \N{MINUS SIGN} ".join(HOSTILE)


def test_the_null_line_is_the_hypothesis_that_was_tested():
    tests = xe.t_test(A, expected=0.4), xe.binomial_test(Y, A > 0.5, error_rate=0.3), xe.delong_test(Y, A, B)
    assert [line(test.plot(blank()), "Null")[0, 0] for test in tests] == [0.4, 0.3, 0]


@given(st.lists(st.integers(0, 20), min_size=2, max_size=10), st.integers(0, 20))
def test_bars_join_just_the_learners_that_do_not_differ(ranks, critical):
    runs = cliques(np.sort(ranks), critical)
    for (i, a), (j, b) in combinations(enumerate(sorted(ranks)), 2):
        assert any(first <= i and j <= last for first, last in runs) == (b - a <= critical)
    assert not any(a[0] <= b[0] and b[1] <= a[1] for a, b in combinations(runs, 2))


def test_critical_difference_diagram():
    ax = xe.nemenyi_test({"C": [1, 1.5, 1, 1], "A": [3, 3, 3, 3], "B": [2, 1.5, 2, 2]}).plot(blank())
    assert [text.get_text()[:6] for text in ax.texts[:3]] == ["A (1.0", "B (2.1", "C (2.8"]
    assert_allclose([x.get_xdata() for x in ax.lines if x.get_gid()], [[1, 2.125], [2.125, 2.875]], atol=0.03)


def test_validation_plots_show_their_numbers():
    cv, split, comparison = (
        RESULTS[x](np.asarray) for x in (xe.CrossValidation, xe.BiasVariance, xe.LearnerComparison)
    )
    assert_allclose(line(cv.plot(blank()), "Test"), [[0, 1, 2], cv.scores[HOSTILE[0]]])
    *_, noise, loss = split.plot(blank()).patches
    assert_allclose([noise.get_x() + noise.get_width(), loss.get_width()], float(split.loss))
    assert comparison.plot(blank()).images[0].get_array().tolist() == [[1, 2, 3]] * 2
    with pytest.raises(ValueError, match="metric='f1'"):
        cv.plot(metric="f1")


def test_pawn():
    result = RESULTS[xe.PawnResult](np.asarray)
    ax, order = result.plot(blank(), top=2), np.argsort(-result.median)[:2]
    assert (rows(ax)[0], ax.get_ylabel()) == (HOSTILE[1], "Input (top 2 of 3)")
    assert_allclose([bar.get_width() for bar in ax.patches], result.median[order])
    assert_allclose(spans(ax.collections[0]), [result.low[order], result.high[order]])
    assert_allclose(line(ax, "Noise")[0], result.null_threshold[order])


@each_library
def test_conditional_cdfs(backend):
    x = np.where(np.arange(80) < 10, np.nan, Y)
    result = xe.pawn(backend(x[:, None]), backend(A), names=HOSTILE[:1], missing="slice")
    ax = result.plot_cdf(HOSTILE[0], blank())
    assert key(ax) == ["0", "1", "missing", "Unconditional"]
    assert ax.get_legend().get_title().get_text() == HOSTILE[0]
    at, cdf = line(ax, "1")
    assert_allclose(cdf, (A[x == 1, None] <= at + 1e-6).mean(axis=0), atol=1e-6)
    with pytest.raises(ValueError, match="name='age'"):
        result.plot_cdf("age")


def test_slices_with_the_same_leading_digits_get_their_own_names():
    ax = xe.pawn(1.7e9 + 10.0 * np.arange(80)[:, None], A, n_slices=2).plot_cdf("x0", blank())
    assert key(ax)[:2] == ["1700000000 to 1700000390", "1700000400 to 1700000790"]


def test_sobol_has_a_panel_for_each_output():
    result = xe.sobol(two_outputs, [(0, 1)] * 3, n_samples=64, **SEED)
    assert [rows(ax)[0] for ax in result.plot(blank()).figure.axes] == ["x0", "x2"]
    ax = result.plot(blank(), output=result.output_names[1], top=1)
    assert [bar.get_width() for bar in ax.patches] == [result.first_order[1, 2], result.total_order[1, 2]]


def test_tornado():
    ax = xe.gradient_sensitivity(model, [1, 1, 1], categorical=[2]).plot(blank())
    assert (rows(ax), ax.texts[0].get_text()) == (["x1", "x0", "x2"], "held fixed")
    assert_allclose([bar.get_width() for bar in ax.patches], [-6, 1, 0])
    ax = xe.gradient_sensitivity(model, [1, 1, 1]).plot(blank(), quantity="elasticity", top=1)
    assert_allclose(ax.patches[0].get_width(), 3)


def test_response_curves():
    result = xe.one_at_a_time(model, [1, 2, 1], delta=0.5, n_points=3, categorical=[2])
    assert key(result.plot(blank())) == ["x1 (1 to 3)", "x0 (0.5 to 1.5)", "Baseline"]
    assert line(result.plot(blank(), name="x1"), "x1").tolist() == [[1, 2, 3], [-2, -11, -26]]
    with pytest.raises(ValueError, match="held fixed"):
        result.plot(name="x2")


def test_gaps_and_classes(rng):
    y, p, by = rng.integers(3, size=(3, 300))
    gaps = xe.evaluate(y, p, "accuracy", by=by, n_resamples=50, random_state=0).gaps()
    ax = gaps.plot(blank())
    assert rows(ax) == [f"{a} \N{MINUS SIGN} {b}" for a, b in ("01", "02", "12")]
    np.testing.assert_allclose(spans(ax.collections[0]), gaps.to_pandas()[["low", "high"]].T)
    assert rows(gaps[2].plot(blank())) == rows(ax)[2:]
    each = xe.bootstrap("recall", y, p, average=None, n_resamples=50, random_state=0)
    np.testing.assert_allclose(spans(each.plot(blank()).collections[0]), [each.low, each.high])
