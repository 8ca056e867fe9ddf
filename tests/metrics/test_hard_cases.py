"""Ordinary inputs on which some other tool is silently wrong. The expected values are from exact arithmetic."""

from fractions import Fraction
from math import log

import numpy as np
import pytest

import xpeval as xe
from tests.cases import uncompiled


@pytest.fixture
def wide(backend):
    if not backend.wide:
        pytest.skip("needs float64")
    return backend


@uncompiled
@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32"])
@pytest.mark.parametrize("from_logits", [None, True])
def test_saturation(backend, dtype, from_logits):
    for scores in ([7, 8], [200, 208], [-208, -200]):
        backend.check(xe.roc_auc_score(backend([0, 1]), backend(scores, dtype), from_logits=from_logits), 1)


def test_saturated_softmax_still_ranks(wide):
    logits = [[60, 0, 0], [50, 0, 0], [0, 60, 0], [0, 0, 60]]
    wide.check(xe.roc_auc_score(wide([0, 1, 1, 2]), wide(logits, "float32"), from_logits=True, average=None)[0], 1)


@pytest.mark.parametrize(
    ("offset", "dtype"), [(10000, "float32"), (1e9, "float64"), (1e15, "float64"), (2**62, "int64")]
)
def test_cancellation(wide, offset, dtype):
    y, p = (wide([offset + i for i in values], dtype) for values in ([0, 1, 2], [0, 1, 3]))
    wide.check(xe.r2_score(y, p), 1 / 2)
    wide.check(xe.explained_variance_score(y, p), 2 / 3)
    wide.check(xe.mean_squared_error(y, p), 1 / 3)


@pytest.mark.parametrize("value", [0.1, 1, 1e9 + 0.1, -1e-30])
@pytest.mark.parametrize("n", [3, 1001])
def test_constant_target(wide, value, n, rng):
    y = np.full(n, value)
    p = np.append(y[1:], 2 * value)
    for w in (None, rng.random(n)):
        wide.check(xe.r2_score(wide(y), wide(p), sample_weight=w), 0)
        wide.check(xe.explained_variance_score(wide(y), wide(p), sample_weight=w), 0)
        wide.check(xe.r2_score(wide(y), wide(y), sample_weight=w), 1)
    wide.check(xe.r2_score(wide(y), wide(p), force_finite=False), -np.inf)
    wide.check(xe.r2_score(wide(y), wide(y), force_finite=False), np.nan)
    wide.check(xe.r2_score(wide([5, *y]), wide([5, *p]), sample_weight=[0] + [1] * n), 0)


def test_integer_overflow(backend):
    y, p = backend([10, 200], "uint8"), backend([30, 100], "uint8")
    backend.check(xe.mean_squared_error(y, p), 5200)
    backend.check(xe.median_absolute_error(y, p), 60)
    backend.check(xe.max_error(y, p), 100)
    backend.check(xe.max_error(backend([-128], "int8"), backend([127], "int8")), 255)
    backend.check(xe.max_error(backend([-(2**63)]), backend([2**63 - 1])), 2.0**64)
    backend.check(xe.median_absolute_error(backend([0, 2**62 + 1]), backend([0, 2**62])), 0.5)


def test_narrow_sums(backend):
    y, p = backend(np.zeros(70_000), "float16"), backend(np.ones(70_000), "float16")
    backend.check(xe.mean_squared_error(y, p), 1)
    backend.check(xe.accuracy_score(p, p, sample_weight=p, normalize=False), 70_000)


def test_clipping_does_not_depend_on_dtype(backend):
    backend.check(xe.log_loss(backend([1, 0]), backend([2**-30, 0.5], "float32")), 31 * log(2) / 2)


def test_threshold_does_not_depend_on_dtype(backend):
    y, s = backend([0, 1]), backend([0.7, 0.75], "float32")  # the first is just under 0.7
    backend.check(xe.accuracy_score(y, s, threshold=0.7), 1)


@pytest.mark.backends("numpy", "torch-as-gpu", "torch-cuda", "cupy")  # not in tiny pieces, or without a scatter
def test_large_counts(backend):
    y = np.arange(2**24 + 2) > 0
    sweep = xe.threshold_sweep(backend(y), backend(np.where(y, 0.75, 0.25), "float32"))
    assert (backend.host(sweep.tp)[-1], backend.host(sweep.fp)[-1]) == (16_777_217, 1)
    assert backend.host(xe.confusion_matrix(backend(y), backend(y)))[1, 1] == 16_777_217


def test_ties(backend):
    y, s = backend([0, 1, 0, 1]), backend([0.25, 0.5, 0.5, 0.75])
    backend.check(xe.roc_auc_score(y, s), 7 / 8)
    backend.check(xe.average_precision_score(y, s), 5 / 6)
    backend.check(xe.roc_auc_score(backend([0, 1]), backend([-0.0, 0.0])), 1 / 2)
    backend.check(xe.roc_auc_score(y, backend([-np.inf, -np.inf, 0, np.inf])), 5 / 8)
    backend.check(xe.roc_auc_score(backend([0, 1]), backend([2**62, 2**62 + 1])), 1)


def test_top_k_ties(backend):
    y, s = backend([0, 1, 2]), backend(np.zeros((3, 3)))
    backend.check(xe.top_k_accuracy_score(y, s, k=2), 2 / 3)
    backend.check(xe.recall_score(y, s, average=None), [1, 0, 0])


@pytest.mark.parametrize(
    "name", ["roc_auc_score", "average_precision_score", "break_even_point", "ks_statistic", "expected_cost"]
)
def test_one_class(backend, name):
    s = backend([0.1, 0.2, 0.3])
    for label in [0] if name.startswith(("average", "break")) else [0, 1]:
        with pytest.warns(xe.UndefinedMetricWarning, match=f"{name} is undefined.*no positives") as caught:
            backend.check(getattr(xe, name)(backend([label] * 3), s), np.nan)
        assert caught[0].filename == __file__


@pytest.mark.parametrize("function", [xe.roc_auc_score, xe.average_precision_score])
def test_absent_class(backend, function):
    y, s = backend([0, 0, 1, 1]), backend(np.array([[6, 1, 1], [6, 1, 1], [1, 6, 1], [1, 6, 1]]) / 8)
    with pytest.warns(xe.UndefinedMetricWarning, match=r"classes \[2\]"):
        backend.check(function(y, s), 1)
    with pytest.warns(xe.UndefinedMetricWarning):
        backend.check(function(y, s, average=None), [1, 1, np.nan])


def test_absent_classes_one_against_one(backend):
    s = backend(np.array([[5, 1, 1, 1], [1, 5, 1, 1]]) / 8)
    with pytest.warns(xe.UndefinedMetricWarning):
        backend.check(xe.roc_auc_score(backend([0, 1]), s, multi_class="ovo"), 1)


def test_nan(backend):
    with pytest.raises(ValueError, match="y_score holds NaN"):
        xe.roc_auc_score(backend([0, 1, 0, 1]), backend([0.1, np.nan, 0.3, 0.8]))


def test_other_labels(backend):
    y, s = backend([1, 2, 1, 2]), backend([0.1, 0.4, 0.5, 0.8])
    backend.check(xe.roc_auc_score(y, s), 3 / 4)
    for function in (xe.roc_curve, xe.ks_statistic, xe.threshold_sweep):
        with pytest.raises(ValueError, match="pos_label"):
            function(y, s)


def test_named_labels(backend):
    y, s = ["cancer", "normal"], backend([0.9, 0.1])
    for function in (xe.roc_auc_score, xe.average_precision_score, xe.log_loss, xe.brier_score_loss):
        with pytest.raises(ValueError, match="pos_label"):
            function(y, s)
    backend.check(xe.roc_auc_score(y, s, pos_label="cancer"), 1)


def test_column_shapes(backend):
    y, p, w = backend([0, 0, 0]), backend([1, 2, 3]), backend([[1], [0], [0]])
    backend.check(xe.mean_squared_error(y, p, sample_weight=w), 1)
    backend.check(xe.mean_squared_error(y, backend([[1], [2], [3]])), 14 / 3)
    backend.check(xe.accuracy_score(backend([[1], [2], [0]]), p), 2 / 3)


@pytest.mark.parametrize(
    ("w", "cause"), [([0, 0], "all zero"), ([1, -1], "negative"), ([1, np.inf], "infinite"), ([1, np.nan], "NaN")]
)
def test_bad_weights(backend, w, cause):
    for function in (xe.roc_auc_score, xe.accuracy_score, xe.mean_squared_error):
        with pytest.raises(ValueError, match=f"sample_weight.*{cause}"):
            function(backend([0, 1]), backend([0, 1]), sample_weight=backend(w))


def test_a_dominant_weight_does_not_drown_the_rest(wide):
    y, p, big = wide([0, 1, 1, 2]), wide([0, 1, 0, 2]), 10**20
    w = np.array([big, 1, 1, 1], float)
    wide.check(xe.specificity_score(y, p, sample_weight=w, average=None)[0], 2 / 3)
    total, truth, predicted = big + 3, [big, 2, 1], [big + 1, 1, 1]
    chance = Fraction(sum(a * b for a, b in zip(truth, predicted, strict=True)), total**2)
    wide.check(xe.cohen_kappa_score(y, p, sample_weight=w), float((Fraction(big + 2, total) - chance) / (1 - chance)))


def test_rows_with_the_same_logits_tie_in_any_order(wide, rng):
    rest = rng.normal(size=30)
    logits = [[0.3, *rng.permutation(rest)] for _ in range(62)]
    wide.check(xe.roc_auc_score(wide(np.arange(62) % 31), wide(logits), from_logits=True, average=None)[0], 1 / 2)


def test_huge_integer_weights_do_not_wrap(wide):
    wide.check(xe.confusion_matrix(wide([0, 0]), wide([0, 0]), sample_weight=[2**63 - 1] * 2), [[2.0**64]])


def test_a_positive_class_is_never_silently_ignored():
    with pytest.warns(UserWarning, match="pos_label=2 is ignored"):
        xe.f1_score([1, 2], [1, 2], pos_label=2, average="macro")
    with pytest.raises(ValueError, match="pos_label=2 does not apply"):
        xe.average_precision_score([0, 1, 2], np.eye(3), pos_label=2)


@pytest.mark.parametrize("filler", [9.97e36, 1e200])
def test_a_filler_without_weight_is_removed(wide, filler):
    y, p, w = wide([filler, 1, 2, 3]), wide([0, 1, 2, 4]), [0, 1, 1, 1]
    wide.check(xe.r2_score(y, p, sample_weight=w), 1 / 2)
    wide.check(xe.explained_variance_score(y, p, sample_weight=w), 2 / 3)
    wide.check(xe.mean_squared_error(y, p, sample_weight=w), 1 / 3)


def test_uint64_values_are_never_rounded_silently():
    with pytest.raises(ValueError, match="uint64"):
        xe.roc_auc_score([0, 1], np.array([2**63, 2**63 + 1], "uint64"))


@pytest.mark.parametrize("function", [xe.expected_cost, xe.ks_statistic, xe.break_even_point])
def test_a_label_without_weight_is_undefined(backend, function):
    y, s = backend([[0, -1], [1, -1]]), backend([[0.1, 0.5], [0.9, 0.5]])
    with pytest.warns(xe.UndefinedMetricWarning):
        assert np.isnan(backend.host(function(y, s, ignore_index=-1, multilabel=True, average=None))[1])


def test_a_huge_first_value_with_almost_no_weight():
    y, w = np.arange(100.0) % 7, np.ones(100)
    p = y + 0.5
    y[0], p[0], w[0] = 1e20, 1e20, 1e-40
    assert xe.r2_score(y, p, sample_weight=w) == pytest.approx(xe.r2_score(y[::-1], p[::-1], sample_weight=w[::-1]))
