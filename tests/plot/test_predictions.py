import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.stats import norm
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

import xpeval as xe
from tests.plot.reading import HOSTILE, assert_fits, blank, key, line, rows
from tests.uncertainty.marks import each_library

CURVES = [xe.plot.roc, xe.plot.precision_recall, xe.plot.det, xe.plot.cost_curve, xe.plot.calibration]


@pytest.fixture
def data(rng):
    y = rng.integers(2, size=200)
    return y, 1 / (1 + np.exp(-rng.normal(y - 0.5)))


@each_library
def test_curves_show_what_scikit_learn_computes(backend, data, rng):
    (y, s), w = data, rng.integers(1, 4, size=200)
    roc, pr, det, cost, calibration = (f(y, {"A": backend(s)}, sample_weight=w, ax=blank()) for f in CURVES)
    y, s = np.repeat(y, w), np.repeat(s, w)
    fpr, tpr, _ = sk.roc_curve(y, s, drop_intermediate=False)
    precision, recall, _ = sk.precision_recall_curve(y, s)
    assert_allclose(line(roc, "A"), [fpr, tpr], atol=1e-5)
    assert key(roc) == [f"A (AUC {sk.roc_auc_score(y, s):.3f})", "Chance"]
    assert_allclose(line(det, "A"), [fpr, 1 - tpr], atol=1e-5)
    assert_allclose(det.xaxis.get_transform().transform(np.array([0.05])), norm.ppf(0.05))

    assert_allclose(line(pr, "A"), [recall[::-1], precision[::-1]], atol=1e-5)
    assert key(pr)[0] == f"A (AP {sk.average_precision_score(y, s):.3f})"
    steps = pr.lines[0].get_path().vertices
    assert_allclose(np.trapezoid(steps[:, 1], steps[:, 0]), sk.average_precision_score(y, s), atol=1e-5)
    assert_allclose(pr.lines[1].get_xydata(), y[np.argsort(-s)[: y.sum()]].mean(), atol=1e-5)
    assert_allclose(line(pr, "Chance")[1], y.mean(), atol=1e-5)

    x, height = line(cost, "A")
    assert_allclose(height, (np.outer(x, 1 - tpr) + np.outer(1 - x, fpr)).min(axis=1), atol=1e-5)
    assert_allclose(line(calibration, "A")[::-1], calibration_curve(y, s, n_bins=15, strategy="uniform"), atol=1e-5)


@each_library
def test_a_curve_for_each_class(backend, rng):
    y, s = rng.choice(["a", "b", "c"], 90), rng.dirichlet([1, 1, 1], 90)
    areas = [f"AUC {sk.roc_auc_score(y == c, s[:, j]):.3f}" for j, c in enumerate("abc")]
    assert key(xe.plot.roc(y, backend(s), ax=blank()))[:3] == [f"{c} ({a})" for c, a in zip("abc", areas, strict=True)]
    assert key(xe.plot.roc(y, backend(s), pos_label="b", ax=blank()))[0] == areas[1]
    indicators = y[:, None] == np.array(["a", "b", "c"])
    assert key(xe.plot.roc(indicators, {"M": backend(s)}, ax=blank()))[2] == f"M: 2 ({areas[2]})"


def test_ties_stay_on_the_chance_line_of_a_det_plot():
    fpr, fnr = line(xe.plot.det([0, 1] * 5, [0.5] * 10, ax=blank()), "AUC")
    assert fpr.size > 10
    assert_allclose(fpr + fnr, 1)


@pytest.mark.parametrize("plot", CURVES[:4])
def test_a_band_surrounds_its_curve(plot, data):
    ax = plot(*data, band=True, n_resamples=200, confidence_level=0.9, random_state=0, ax=blank())
    points = ax.lines[0].get_xydata()
    points = points[((points > 0.05) & (points < 0.95)).all(axis=1)]
    assert ax.collections[0].get_paths()[0].contains_points(points).all()
    assert ax.get_legend().get_title().get_text() == "90% pointwise band"


@each_library
def test_band_options_reach_the_band(backend, data):
    options = {"groups": np.arange(200) // 4, "simultaneous": True, "n_resamples": 50, "random_state": 0}
    y, s = data[0], backend(data[1])
    ax, band = (
        xe.plot.calibration(y, s, band=True, ax=blank(), **options),
        xe.curve_band("calibration", y, s, **options),
    )
    assert_allclose(np.array(ax.collections[0].get_segments())[:, 0, 1], backend.host(band.low))


@pytest.mark.parametrize("plot", CURVES)
def test_names_appear_as_typed_over_several_calls(plot, data):
    ax = blank()
    for name in HOSTILE:
        assert plot(data[0], {name: data[1]}, ax=ax) is ax
    assert [text.split(" (")[0] for text in key(ax) if "(" in text] == HOSTILE
    assert len(set(key(ax))) == len(key(ax))
    assert len({x.get_color() for x in ax.lines if "(" in x.get_label()}) == 2
    assert ax.get_xlabel()
    assert ax.get_ylabel()
    ax.figure.draw_without_rendering()
    n_entries = len(key(ax))
    assert len(ax.legend().get_texts()) == n_entries
    ax.figure.draw_without_rendering()


def test_many_long_names_fit_and_differ(data):
    ax = xe.plot.roc(
        data[0], {f"a model with a name that goes on and on and on, number {i}": data[1] for i in range(12)}
    )
    assert_fits(ax)
    assert not ax.get_legend().get_window_extent().overlaps(ax.bbox)
    assert len({(x.get_color(), x.get_linestyle()) for x in ax.lines[:12]}) == 12


def test_a_figure_that_the_user_sized_keeps_its_size(data):
    ax = xe.plot.roc(*data)
    ax.figure.set_size_inches(3, 3)
    assert xe.plot.roc(*data, ax=ax).figure.get_size_inches().tolist() == [3, 3]


@each_library
def test_confusion_matrix(backend, rng):
    y, p = rng.integers(3, size=(2, 60))
    ax = xe.plot.confusion_matrix(y, backend(p), normalize="true", display_labels=[*HOSTILE, "c"], ax=blank())
    expected = sk.confusion_matrix(y, p, normalize="true")
    assert_allclose(ax.images[0].get_array(), expected, atol=1e-6)
    assert {text.get_position(): text.get_text() for text in ax.texts}[2, 0] == f"{expected[0, 2]:.2f}"
    assert rows(ax) == [*HOSTILE, "c"]


@pytest.mark.parametrize(
    "make", [blank, lambda: Figure().add_axes((0.1, 0.1, 0.8, 0.8)), lambda: Figure().subfigures(1, 2)[1].subplots()]
)
def test_models_share_classes_and_colours(make):
    ax = make()
    models = {HOSTILE[0]: ["a", "a", "a"], HOSTILE[1]: ["a", "c", "b"]}
    assert xe.plot.confusion_matrix(["a", "a", "b"], models, ax=ax) is ax
    first, second = ax.figure.axes
    ax.figure.figure.draw_without_rendering()
    assert [first.get_title(), second.get_title()] == HOSTILE
    assert first.images[0].get_array().tolist() == [[2, 0, 0], [1, 0, 0], [0, 0, 0]]
    assert first.images[0].get_clim() == second.images[0].get_clim() == (0, 2)
    assert not first.bbox.overlaps(second.bbox)


def test_many_classes(rng):
    names = np.array([f"a class with a long name {i}" for i in range(30)])
    ax = xe.plot.confusion_matrix(names, names)
    assert_fits(ax)
    assert (len(ax.texts), len(rows(ax))) == (30, 30)
    ax = xe.plot.confusion_matrix(np.arange(1000), np.arange(1000), ax=blank())
    assert not ax.texts
    assert len(rows(ax)) < 50


@pytest.mark.parametrize("plot", CURVES[:4])
def test_one_class_warns_and_still_draws(plot):
    with pytest.warns(xe.UndefinedMetricWarning):
        ax = plot([0, 0, 0], [0.1, 0.2, 0.3], ax=blank())
    assert "nan" in key(ax)[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda y, s: xe.plot.roc(y, {}), "empty dict"),
        (lambda y, s: xe.plot.roc(y, {"A": s, "B": s[1:]}), r"y_score\['B'\]"),
        (lambda y, s: xe.plot.roc(y + 1, s), "pos_label"),
        (lambda y, s: xe.plot.roc(y, s, ax="left"), "ax is a str"),
        (lambda y, s: xe.plot.roc(y, s, groups=y), "band=True"),
        (lambda y, s: xe.plot.det(y, s, colour="red"), "no option 'colour'"),
        (lambda y, s: xe.plot.roc(np.c_[y, y], np.c_[s, s], band=True), "one column"),
        (lambda y, s: xe.plot.roc(np.arange(201), np.eye(201)), "limit of 200"),
        (lambda y, s: xe.plot.confusion_matrix(y, s), "threshold"),
        (lambda y, s: xe.plot.confusion_matrix(y, y, display_labels=["a"]), "display_labels has 1"),
        (lambda y, s: xe.plot.confusion_matrix(y, y, display_labels={1: "yes", 0: "no"}), "is a dict"),
        (lambda y, s: xe.plot.confusion_matrix(y, dict.fromkeys(range(37), y)), "limit of 36"),
        (lambda y, s: xe.plot.confusion_matrix(np.arange(2049), np.arange(2049)), "limit of 2,048"),
    ],
)
def test_bad_input_is_named_and_leaves_no_figure(call, message, data):
    before = pyplot.get_fignums()
    with pytest.raises((ValueError, TypeError), match=message):
        call(*data)
    assert pyplot.get_fignums() == before


def test_without_matplotlib_the_error_gives_the_command():
    script = "import sys; sys.modules['matplotlib'] = None; import xpeval as xe; xe.plot.roc([0, 1], [0, 1])"
    error = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert error.strip().endswith("pip install matplotlib")


@pytest.mark.parametrize(
    ("plot", "metric"),
    list(zip(CURVES, ["roc_auc", "average_precision", "roc_auc", "expected_cost", "ece"], strict=True)),
)
def test_a_band_gives_the_legend_an_interval(plot, metric, data):
    options = {"groups": np.arange(200) // 4, "n_resamples": 50, "random_state": 0}
    x = xe.bootstrap(metric, *data, **options)
    assert key(plot(*data, band=True, ax=blank(), **options))[0].endswith(
        f"{x.estimate:.3f}, 95% CI {x.low:.3f}\N{EN DASH}{x.high:.3f}"
    )


@each_library
def test_the_operating_point(backend, data):
    y, s = data
    best = xe.best_threshold(y, s, metric="youden")[0]
    for plot in CURVES[:3]:
        ax = plot(y, {"A": backend(s), "B": s}, threshold={"A": 0.7, "B": "youden"}, ax=blank())
        for threshold in (0.7, best):
            (fpr, tpr), precision = ((s >= threshold)[y == side].mean() for side in (0, 1)), y[s >= threshold].mean()
            point = {xe.plot.roc: (fpr, tpr), xe.plot.det: (fpr, 1 - tpr)}.get(plot, (tpr, precision))
            assert_allclose(line(ax, f"at threshold {threshold:.3g}")[:, 0], point, atol=1e-6)


@pytest.mark.parametrize("make", [lambda: None, blank, lambda: Figure(layout="constrained").subplots()])
def test_a_legend_covers_no_curve(make, data):
    y, s = data
    for scores in ({"worse than chance": -s}, {i: (i - 3) * y + 9 * s[::-1] for i in range(7)}):
        ax = xe.plot.roc(y, scores, ax=make())
        ax.figure.draw_without_rendering()
        box = ax.get_legend().get_window_extent()
        assert not any(box.count_contains(ax.transData.transform(x.get_xydata())) for x in ax.lines[:-1])
        assert ax.figure.bbox.padded(1).contains(*box.p0)


@each_library
def test_residuals(backend, rng):
    prediction = np.sort(rng.permutation(3000) / 1024)
    error = np.round(rng.normal(size=3000) * prediction * 64) / 64
    ax = xe.plot.residuals(backend(prediction + error), {"A": backend(prediction)}, ax=blank())
    assert key(ax) == [f"A (RMSE {np.sqrt(np.mean(error**2)):.3g})"]
    assert_allclose(line(ax, "A"), [x.reshape(20, -1).mean(axis=1) for x in (prediction, error)], atol=1e-5)
    dots = ax.lines[0].get_ydata()
    assert (dots.size <= 2002, dots.min(), dots.max()) == (True, error.min(), error.max())
    with pytest.raises(ValueError, match="one column at a time"):
        xe.plot.residuals(np.eye(3), np.eye(3), ax=blank())


def test_the_options_of_a_band_may_differ_by_model(data):
    ax = xe.plot.roc(data[0], dict.fromkeys("AB", data[1]), band=True, confidence_level={"A": 0.5}, n_resamples=20)
    assert [text.split(", ")[1][:6] for text in key(ax)[:2]] == ["50% CI", "95% CI"]


@pytest.mark.parametrize("draw", [xe.plot.roc, xe.plot.calibration, xe.plot.confusion_matrix])
def test_a_frame_of_models_is_not_drawn_as_one_models_classes(draw, rng):
    y, frame = np.arange(30) % 3, pd.DataFrame(rng.random((30, 3)), columns=["forest", "tree", "stump"])
    with pytest.raises(ValueError, match="several models"):
        draw(y % 2, frame, ax=blank())
    draw(y, frame, from_logits=True, ax=blank())
