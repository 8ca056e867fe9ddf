from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import stats

import xpeval as xe
from xpeval._array import warmup


def disagreeing(both, only_a, only_b, neither):
    a, b = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [both, only_a, only_b, neither], axis=1)
    return np.ones_like(a), a, b


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
def test_binomial_equals_scipy(backend, alternative):
    y, scores = np.ones(50, int), np.arange(50) / 64
    result = xe.binomial_test(backend(y), backend(scores), error_rate=0.2, alternative=alternative, threshold=0.25)
    expected = stats.binomtest(16, 50, 0.2, alternative)
    backend.check((result.statistic, result.estimate, result.pvalue), (16, 0.32, expected.pvalue))
    backend.check((result.low, result.high), tuple(expected.proportion_ci()), 1e-9)


@given(st.integers(1, 40), st.sampled_from([0, 0.01, 0.1, 0.25, 1 / 3, 0.5, 0.9, 1]))
@example(9, 0.5)
@example(19, 0.1)
def test_two_sided_binomial_at_every_count(n, rate):
    for wrong in range(n + 1):
        mass = stats.binom.pmf(np.arange(n + 1), n, rate)
        result = xe.binomial_test(np.zeros(n), np.arange(n) < wrong, error_rate=rate)
        assert result.pvalue == pytest.approx(mass[mass <= mass[wrong] * (1 + 1e-9)].sum(), rel=1e-9, abs=0)


def test_mcnemar(backend):
    arrays = [backend(x) for x in disagreeing(59, 6, 16, 80)]
    exact = xe.mcnemar_test(*arrays)
    backend.check((exact.statistic, exact.pvalue), (6, stats.binomtest(6, 22).pvalue))
    backend.check((exact.estimate, exact.table), (-10 / 161, np.array([[59, 6], [16, 80]])))
    p12, p21 = 7 / 163, 17 / 163
    error = np.sqrt((p12 + p21 - (p12 - p21) ** 2) / 163)
    backend.check((exact.low, exact.high), stats.norm.interval(0.95, p12 - p21, error))
    mid = stats.binomtest(6, 22).pvalue - stats.binom.pmf(6, 22, 0.5)
    backend.check(xe.mcnemar_test(*arrays, method="mid-p").pvalue, mid)
    for correction, chi2 in [(True, 81 / 22), (False, 100 / 22)]:
        result = xe.mcnemar_test(*arrays, method="chi2", correction=correction)
        backend.check((result.statistic, result.pvalue), (chi2, stats.chi2.sf(chi2, 1)))
    assert "Only A is right on 6" in repr(exact)


@pytest.mark.parametrize("method", ["exact", "mid-p", "chi2"])
@pytest.mark.parametrize("each", [0, 3])
def test_no_disagreement(backend, method, each):
    result = xe.mcnemar_test(*map(backend, disagreeing(5, each, each, 2)), method=method)
    backend.check(result.pvalue, 1)
    assert result.low < 0 < result.high


def test_strings_against_class_scores():
    result = xe.mcnemar_test(["a", "b", "c"], ["a", "b", "b"], np.eye(3)[[1, 1, 2]])
    assert result.table.tolist() == [[1, 1], [1, 0]]


def test_bad_arguments():
    with pytest.raises(ValueError, match="pred_b has shape"):
        xe.mcnemar_test([0, 1], [0, 1], [0, 1, 1])
    with pytest.raises(ValueError, match="pred_a holds fractional"):
        xe.mcnemar_test([0, 1], [0.2, 0.7], [0, 1])
    with pytest.raises(ValueError, match=r"error_rate=30\.0"):
        xe.binomial_test([0, 1], [0, 1], error_rate=30)
    with pytest.raises(ValueError, match="alternative='lower'"):
        xe.binomial_test([0, 1], [0, 1], error_rate=0.3, alternative="lower")


def test_mcnemar_on_equal_groups_is_a_t_test_of_their_means(backend, rng):
    right = rng.random((2, 12, 30)) < rng.uniform(0.3, 0.9, (2, 12, 1))
    expected, flat = stats.ttest_rel(*right.mean(axis=2)), [backend(x.ravel()) for x in right]
    grouped = xe.mcnemar_test(np.ones(360), *flat, groups=np.arange(360) // 30)
    tokens = xe.mcnemar_test(np.ones((12, 30)), *map(backend, right), multilabel=False)
    for result in (grouped, tokens):
        backend.check((result.statistic, result.pvalue), (expected.statistic, expected.pvalue), 1e-5)
        backend.check((result.low, result.high), tuple(expected.confidence_interval()), 1e-5)
    with pytest.raises(ValueError, match="Leave method out"):
        xe.mcnemar_test(np.ones(360), *flat, groups=np.arange(360) // 30, method="exact")
    with pytest.raises(ValueError, match="rows in 1 group"):
        xe.mcnemar_test(np.ones(360), *flat, groups=np.zeros(360))


def test_copies_of_a_row_add_nothing_to_a_binomial_test():
    wrong = np.arange(200) < 30
    copied = xe.binomial_test(np.zeros(1000), wrong.repeat(5), error_rate=0.1, groups=np.arange(1000) // 5)
    expected = stats.binomtest(30, 200).proportion_ci()
    assert (copied.statistic, copied.low, copied.high) == pytest.approx((150, *expected), abs=1e-3)
    assert 0.025 < copied.pvalue < 0.04
    perfect = xe.binomial_test(np.zeros(1000), np.zeros(1000), error_rate=0.1, groups=np.arange(1000) // 50)
    assert perfect.high == pytest.approx(stats.binomtest(0, 20).proportion_ci().high)


def test_a_time_index_makes_runs_of_errors_count_for_less(rng):
    a, b = (rng.random(40) < 0.6).repeat(20), (rng.random(40) < 0.5).repeat(20)
    y = pd.Series(np.ones(800), pd.date_range("2020", periods=800))
    timed, independent = (xe.mcnemar_test(y, a, b, block_size=size) for size in (None, 1))
    assert "time order" in timed.test
    assert timed.high - timed.low > 3 * (independent.high - independent.low)


@pytest.mark.parametrize("make", [list, np.array, partial(np.array, dtype=object), pd.Series, pd.Categorical])
@pytest.mark.parametrize("n", [50, 9000])
def test_strings_give_what_their_codes_give(rng, make, n, monkeypatch):
    monkeypatch.setattr(warmup, "SETTING", "always")
    codes, names = rng.integers(4, size=(3, n)) // [[1], [1], [2]], ["a", "ab", "".join("ab"), "abcde"]
    expected = xe.mcnemar_test(*np.where(codes == 2, 1, codes)).table
    y, a, b = ([names[code] for code in row] for row in codes)
    assert xe.mcnemar_test(make(y), make(a), make(b)).table.tolist() == expected.tolist()
    with pytest.raises(ValueError, match="pred_b holds a missing value"):
        xe.mcnemar_test(make(y), make(a), make([*b[1:], None]))
