import numpy as np
import pytest
from scipy import stats

import xpeval as xe

A = np.array([58, 56, 60, 57, 59, 55, 61, 58, 57, 60]) / 64
B = np.array([55, 56, 57, 58, 55, 54, 57, 56, 57, 56]) / 64


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
def test_plain_tests_equal_scipy(backend, alternative):
    one = xe.t_test(backend(A), expected=0.9, alternative=alternative)
    paired = xe.paired_t_test(backend(A), backend(B), test_fraction=0, alternative=alternative)
    for ours, theirs in [
        (one, stats.ttest_1samp(A, 0.9, alternative=alternative)),
        (paired, stats.ttest_rel(A, B, alternative=alternative)),
    ]:
        backend.check((ours.statistic, ours.pvalue, ours.low, ours.high), (*theirs, *theirs.confidence_interval()))


def test_the_correction(backend):
    result = xe.paired_t_test(backend(A.reshape(2, 5)), backend(B.reshape(2, 5)), test_fraction=0.2)
    t = (A - B).mean() / np.sqrt((1 / 10 + 1 / 4) * (A - B).var(ddof=1))
    backend.check((result.estimate, result.statistic, result.pvalue), ((A - B).mean(), t, 2 * stats.t.sf(t, 9)))


def test_5x2cv(backend):
    d = (A - B).reshape(5, 2)
    variances = ((d - d.mean(1, keepdims=True)) ** 2).sum(1)
    t, f = d[0, 0] / np.sqrt(variances.mean()), (d**2).sum() / (2 * variances.sum())
    result = xe.t_test_5x2cv(backend(A.reshape(5, 2)), backend(B.reshape(5, 2)))
    backend.check((result.statistic, result.pvalue, result.estimate), (t, 2 * stats.t.sf(t, 5), d.mean()))
    backend.check((result.f_statistic, result.f_pvalue), (f, stats.f.sf(f, 10, 5)))
    assert result.to_pandas()["f_pvalue"].item() == float(result.f_pvalue)


def test_a_list_of_metric_results(backend):
    backend.check(xe.t_test([backend(a) for a in A], expected=0.9).estimate, A.mean())


def test_rounding_is_neither_an_effect_nor_a_spread():
    assert xe.t_test([0.1] * 3, expected=0.1).pvalue == 1
    assert xe.paired_t_test([0.1 + 0.2] * 9 + [0.3], [0.3] * 10, test_fraction=0).pvalue == 1
    same = xe.t_test_5x2cv(A.reshape(5, 2), A.reshape(5, 2))
    assert same.pvalue == same.f_pvalue == 1
    with pytest.warns(xe.UndefinedMetricWarning, match="no spread"):
        assert np.isnan(xe.paired_t_test([0.3, 0.2, 0.9], [0.2, 0.1, 0.8], test_fraction=0.1).pvalue)
    with pytest.warns(xe.UndefinedMetricWarning, match="no spread"):
        assert np.isnan(xe.t_test_5x2cv(A.reshape(5, 2), A.reshape(5, 2) - 0.1).f_pvalue)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: xe.t_test([0.5], expected=0), "at least 2 scores"),
        (lambda: xe.t_test([0.5, None], expected=0), r"scores\[1\] is NaN"),
        (lambda: xe.t_test(np.ones((3, 2)), expected=0), "Pass a vector"),
        (lambda: xe.t_test(A, expected=0, confidence_level=1), "confidence_level=1"),
        (lambda: xe.paired_t_test(A, B[1:], test_fraction=0), r"scores_b has shape \(9,\)"),
        (lambda: xe.paired_t_test(A, B, test_fraction=1), "no rows to train"),
        (lambda: xe.paired_t_test([[1, 2]], [[1, np.inf]], test_fraction=0), r"scores_b\[0, 1\] is inf"),
        (lambda: xe.t_test_5x2cv(A, B), r"Pass \(5, 2\)"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("n", [1000, 8193, 10**6])
def test_rounding_in_a_long_sum_is_no_effect(n):
    result = xe.t_test(np.full(n, 0.1), expected=0.1)
    assert (result.estimate, result.standard_error, result.pvalue) == (0.1, 0, 1)
