"""Every function that scikit-learn also has, over its options."""

import warnings
from itertools import product

import numpy as np
import pytest
import sklearn.calibration
import sklearn.metrics
from hypothesis import given
from hypothesis import strategies as st

import xpeval as xe
from tests.backends import Backend
from tests.cases import data, on_each_path, uncompiled, weights

pytestmark = pytest.mark.filterwarnings("ignore::xpeval.UndefinedMetricWarning")

RATES = ["precision_score", "recall_score", "f1_score", "jaccard_score", "precision_recall_fscore_support"]
ERRORS = ["mean_squared_error", "root_mean_squared_error", "mean_absolute_error", "median_absolute_error"]
ERRORS += ["mean_absolute_percentage_error", "r2_score", "explained_variance_score"]
AVERAGES = ["micro", "macro", "weighted", None]
SUBSETS = [None, [2, 0], [3, 9, 1]]

GRID = [
    (RATES, ["binary-labels"], {"average": ["binary", *AVERAGES]}),
    (RATES, ["binary-labels"], {"average": ["binary"], "pos_label": [0]}),
    (RATES, ["multiclass-labels"], {"average": AVERAGES, "labels": SUBSETS, "zero_division": ["warn", 1]}),
    (RATES, ["multilabel-labels"], {"average": [*AVERAGES, "samples"], "labels": SUBSETS[:2]}),
    (["f1_score"], ["multiclass-labels"], {"average": AVERAGES, "labels": SUBSETS, "zero_division": [np.nan]}),
    (["recall_score"], ["multilabel-labels"], {"average": ["samples"], "zero_division": [np.nan]}),
    (["fbeta_score"], ["multiclass-labels"], {"average": AVERAGES, "beta": [0, 0.5, 3, np.inf]}),
    (["accuracy_score"], ["binary-labels", "multiclass-labels", "multilabel-labels"], {"normalize": [True, False]}),
    (["balanced_accuracy_score"], ["binary-labels", "multiclass-labels"], {"adjusted": [True, False]}),
    (["matthews_corrcoef"], ["binary-labels", "multiclass-labels"], {}),
    (["cohen_kappa_score"], ["multiclass-labels"], {"weights": [None, "linear", "quadratic"], "labels": SUBSETS}),
    (["confusion_matrix"], ["multiclass-labels"], {"normalize": [None, "true", "pred", "all"], "labels": SUBSETS}),
    (["multilabel_confusion_matrix"], ["multiclass-labels"], {"labels": SUBSETS}),
    (["multilabel_confusion_matrix"], ["multilabel-labels"], {"labels": SUBSETS[:2], "samplewise": [True, False]}),
    (
        ["roc_curve", "precision_recall_curve", "det_curve"],
        ["binary-scores"],
        {"drop_intermediate": [True, False], "pos_label": [None, 0]},
    ),
    (["roc_auc_score"], ["binary-scores", "multilabel-scores"], {"max_fpr": [None, 0.1, 0.5, 1]}),
    (["roc_auc_score"], ["multiclass-scores"], {"average": AVERAGES, "multi_class": ["ovr"]}),
    (["roc_auc_score", "average_precision_score"], ["multilabel-scores"], {"average": AVERAGES}),
    (["average_precision_score"], ["binary-scores"], {"pos_label": [0, 1]}),
    (["average_precision_score"], ["multiclass-scores"], {"average": AVERAGES}),
]
MEANS = [
    (["log_loss"], ["binary-scores", "multiclass-scores"], {"normalize": [True, False]}),
    (["brier_score_loss"], ["binary-scores", "multiclass-scores"], {"scale_by_half": ["auto", True, False]}),
    (ERRORS, ["regression", "regression-outputs"], {"multioutput": ["raw_values", "uniform_average"]}),
    (ERRORS, ["regression-outputs"], {"multioutput": [[1, 0, 3]]}),
    (ERRORS[-2:], ["regression-outputs"], {"multioutput": ["variance_weighted"], "force_finite": [True, False]}),
]


def over(grid):
    def variants(options):
        return [dict(zip(options, values, strict=True)) for values in product(*options.values())]

    calls = [
        pytest.param(name, kind, variants(options), id=f"{name}-{kind}-{i}")
        for i, (names, kinds, options) in enumerate(grid)
        for name, kind in product(names, kinds)
    ]
    return pytest.mark.parametrize(("name", "kind", "variants"), calls)


def compare(backend, name, y, p, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = getattr(sklearn.calibration if name == "calibration_curve" else sklearn.metrics, name)(
            y, p, **options
        )
    if "sample_weight" in options:
        options["sample_weight"] = backend(options["sample_weight"])
    backend.check(getattr(xe, name)(backend(y), backend(p), **options), expected)


def compare_each(backend, name, kind, variants):
    y, p = data(kind)
    for options, w in product(variants, [None, weights(len(y))]):
        compare(backend, name, y, p, sample_weight=w, **options)


@over(GRID)
def test_options(backend, name, kind, variants):
    compare_each(backend, name, kind, variants)


@uncompiled
@over(MEANS)
def test_options_of_means(backend, name, kind, variants):
    compare_each(backend, name, kind, variants)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *product(["precision_recall_fscore_support", "accuracy_score"], ["multiclass-labels", "multilabel-labels"]),
        *product(["average_precision_score", "log_loss"], ["binary-scores", "multiclass-scores"]),
        *product(["r2_score", "median_absolute_error"], ["regression", "regression-outputs"]),
        ("confusion_matrix", "binary-labels"),
        ("roc_curve", "binary-scores"),
    ],
)
def test_either_side_of_the_tuned_path(name, kind):
    """One metric of each state: a formula does not know the size."""
    for n, w in ((8192, None), (8193, None), (9000, weights(9000))):
        compare(Backend("numpy"), name, *data(kind, n), sample_weight=w)


@pytest.mark.parametrize("name", ["roc_auc_score", "average_precision_score", "roc_curve"])
def test_a_large_input_in_many_pieces(name, rng):
    y = rng.random(600_000) < 0.1
    compare(Backend("numpy"), name, y, rng.standard_cauchy(y.size).round(4) + y)


@pytest.mark.parametrize("average", ["macro", "weighted"])
def test_one_against_one(backend, average):
    compare(backend, "roc_auc_score", *data("multiclass-scores"), multi_class="ovo", average=average)


@pytest.mark.parametrize("name", ["roc_auc_score", "average_precision_score"])
def test_samples_average_of_rankings(backend, name):
    y, s = data("multilabel-scores")
    mixed = (y.sum(1) > 0) & (y.sum(1) < 3)
    compare(backend, name, y[mixed], s[mixed], average="samples", sample_weight=weights(mixed.sum()))


@pytest.mark.parametrize(("k", "normalize"), [(1, True), (2, False), (3, True)])
def test_top_k(backend, k, normalize, rng):
    y, s = rng.integers(0, 5, 90), rng.normal(size=(90, 5))
    compare(backend, "top_k_accuracy_score", y, s, k=k, normalize=normalize, sample_weight=weights(90))


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
@pytest.mark.parametrize("n_bins", [1, 4, 10, 300])
def test_calibration_curve(backend, strategy, n_bins):
    if backend.wide or strategy == "uniform":
        compare(backend, "calibration_curve", *data("binary-scores", 201), n_bins=n_bins, strategy=strategy)


@uncompiled
def test_max_error_and_auc(backend):
    y, p = data("regression")
    compare(backend, "max_error", y, p)
    compare(backend, "auc", np.sort(y), p)
    compare(backend, "auc", np.sort(y)[::-1], p)


@uncompiled
@pytest.mark.parametrize("name", ["log_loss", "brier_score_loss"])
def test_one_hot_truth_and_two_columns(backend, name):
    y, s = data("multiclass-scores")
    compare(backend, name, np.eye(4, dtype=int)[y], s)
    y, s = data("binary-scores")
    compare(backend, name, np.array(["no", "yes"])[y], np.stack([1 - s, s], 1))


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("multiclass-labels", {}),
        ("multiclass-labels", {"labels": [3, 1], "target_names": ["a long name for a class", "b"], "digits": 4}),
        ("multiclass-labels", {"labels": [0, 1, 2, 3, 4], "zero_division": 1}),
        ("binary-labels", {"sample_weight": weights(120)}),
        ("multilabel-labels", {"zero_division": 0}),
        ("multilabel-labels", {"zero_division": 0, "sample_weight": np.arange(120) + 1}),
    ],
)
def test_report(backend, kind, options):
    y, p = data(kind)
    expected = sklearn.metrics.classification_report(y, p, **options)
    assert xe.classification_report(backend(y), backend(p), **options) == expected
    ours = xe.classification_report(backend(y), backend(p), output_dict=True, **options)
    theirs = sklearn.metrics.classification_report(y, p, output_dict=True, **options)
    assert list(ours) == list(theirs)
    assert all(ours[name] == pytest.approx(theirs[name]) for name in theirs)


@on_each_path
@given(
    st.lists(
        st.tuples(st.booleans(), st.floats(-9, 9, width=32, allow_subnormal=False) | st.sampled_from([0.0, -0.0, 1.0]))
    )
)
def test_any_ranking(backend, rows):
    y, s = map(np.array, zip(*rows, (True, 0.0), (False, 1.0), strict=True))
    for name in ("roc_auc_score", "average_precision_score", "roc_curve", "precision_recall_curve", "det_curve"):
        compare(backend, name, y, s)


@on_each_path
@given(st.lists(st.tuples(*[st.sampled_from([-3, 0, 1, 2, 255, 256, 10**12])] * 2), min_size=1))
def test_any_labels(backend, rows):
    y, p = map(np.array, zip(*rows, strict=True))
    for name in ("confusion_matrix", "matthews_corrcoef", "cohen_kappa_score", "precision_recall_fscore_support"):
        compare(backend, name, y, p)


@pytest.mark.parametrize("dtype", ["bool", "float32"])
def test_a_report_spells_labels_as_they_came(backend, dtype):
    y, p = (x.astype(dtype) for x in data("binary-labels"))
    assert xe.classification_report(backend(y), backend(p)) == sklearn.metrics.classification_report(y, p)
