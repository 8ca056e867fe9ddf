from itertools import permutations, product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

import xpeval as xe
from xpeval.significance._normal_range import range_tail

# The ranks in Zhou, Machine Learning (2016), table 2.5, with the figures printed there.
ZHOU = [[1, 2, 3], [1, 2.5, 2.5], [1, 2, 3], [1, 2, 3]]


def test_zhou(backend):
    friedman = xe.friedman_test(backend(ZHOU), higher_is_better=False, tie_correction=False)
    backend.check(friedman.mean_ranks, [1, 2.125, 2.875])
    backend.check((friedman.f_statistic, friedman.f_pvalue), (24.429, stats.f.sf(24.429, 2, 6)), 1e-4)
    backend.check(xe.nemenyi_test(backend(ZHOU), higher_is_better=False).critical_difference, 1.657, 2e-4)


@pytest.mark.parametrize(("alpha", "published"), [(0.05, 1.25), (0.1, 1.12)])
def test_demsar_critical_differences(rng, alpha, published):
    """Demšar (2006), JMLR 7, for 4 learners on 14 data sets."""
    assert xe.nemenyi_test(rng.random((14, 4)), alpha=alpha).critical_difference.round(2) == published


@pytest.mark.parametrize("shape", [(12, 5), (3, 63), (3, 70)])
def test_friedman_equals_scipy(backend, rng, shape):
    scores = rng.integers(0, 40 if shape[1] > 5 else 4, shape)
    result = xe.friedman_test(backend(scores))
    backend.check((result.statistic, result.pvalue), tuple(stats.friedmanchisquare(*scores.T)))
    backend.check(result.mean_ranks, stats.rankdata(-scores, axis=1).mean(0))


@pytest.mark.parametrize("method", ["chi2", "exact", "permutation"])
def test_all_tied(backend, method):
    result = xe.friedman_test(backend(np.ones((4, 3))), method=method)
    backend.check((result.statistic, result.pvalue, result.f_pvalue), (0, 1, 1))
    backend.check(xe.nemenyi_test(backend(np.ones((4, 3)))).pvalues, np.ones((3, 3)))


@given(arrays(int, st.sampled_from([(2, 4), (3, 3), (4, 3), (7, 2)]), elements=st.integers(0, 3)))
def test_exact_counts_every_order(scores):
    ranks = stats.rankdata(scores, axis=1)
    spread = (np.array(list(product(*map(permutations, ranks)))).sum(1) ** 2).sum(1)
    expected = np.mean(spread >= (ranks.sum(0) ** 2).sum())
    assert xe.friedman_test(scores, method="exact").pvalue == pytest.approx(expected)


def test_permutation_approaches_exact(rng):
    scores = rng.integers(0, 5, (10, 4)) + np.array([0, 0, 1, 1])
    drawn = [xe.friedman_test(scores, method="permutation", random_state=0).pvalue for _ in range(2)]
    assert drawn[0] == drawn[1] == pytest.approx(xe.friedman_test(scores, method="exact").pvalue, abs=0.015)


def test_complete_agreement():
    result = xe.friedman_test([[1, 2, 3]] * 4, method="exact")
    assert (result.pvalue, result.f_statistic) == (pytest.approx(6**-3), np.inf)
    assert xe.friedman_test([[1, 2, 3]] * 9).f_pvalue == pytest.approx(6**-8)


def test_small_tables_and_two_learners_are_exact_by_default():
    three = xe.friedman_test([[3, 2, 1], [3, 2, 1], [3, 1, 2]])
    assert (three.method, three.pvalue, three.f_pvalue) == ("exact", pytest.approx(7 / 36), pytest.approx(7 / 36))
    two = xe.friedman_test([[1, 0]] * 15 + [[0, 1]] * 6 + [[1, 1]])
    assert two.pvalue == two.f_pvalue == pytest.approx(stats.binomtest(15, 21).pvalue)


def test_permutations_that_could_never_finish_are_refused(rng):
    scores = rng.random((10, 10))
    with pytest.raises(ValueError, match="Pass n_resamples=1000000000 or fewer, or method='chi2'"):
        xe.friedman_test(scores, method="permutation", n_resamples=10**12)
    assert xe.friedman_test(scores, method="chi2").pvalue == pytest.approx(stats.friedmanchisquare(*scores.T).pvalue)


@pytest.mark.parametrize("shape", [(5, 12), (30, 7), (100_000, 3)])
def test_exact_refuses_large_tables(rng, shape):
    with pytest.raises(ValueError, match="Pass method='permutation'"):
        xe.friedman_test(rng.random(shape), method="exact")


@pytest.mark.parametrize(("wins", "losses"), [(12, 4), (13, 3), (4, 0), (0, 6), (5, 5), (0, 0)])
def test_nemenyi_of_two_is_the_sign_test(backend, wins, losses):
    result = xe.nemenyi_test(backend([[1, 0]] * wins + [[0, 1]] * losses + [[1, 1]] * 2))
    p = stats.binomtest(wins, wins + losses).pvalue if wins + losses else 1
    backend.check((result.pvalues, result.pvalue), (np.array([[1, p], [p, 1]]), p), 1e-9)
    assert (np.ptp(backend.host(result.mean_ranks)) > float(result.critical_difference)) == (p < 0.05)


@pytest.mark.parametrize("square", [60, 200, 1000])
def test_small_nemenyi_pvalues_keep_their_digits(square):
    tail = range_tail(np.sqrt([2 * square]), 2)
    assert tail == pytest.approx(2 * stats.norm.sf(square**0.5), rel=1e-10, abs=0)


@pytest.mark.parametrize("k", [3, 10, 60, 400])
def test_nemenyi_equals_scipy(rng, k):
    result, error = xe.nemenyi_test(rng.normal(size=(9, k)) + np.linspace(0, 3, k)), (k * (k + 1) / (12 * 9)) ** 0.5
    ranges = np.abs(result.mean_ranks - result.mean_ranks[0]) / error
    np.testing.assert_allclose(result.pvalues[0], stats.studentized_range.sf(ranges, k, np.inf), atol=1e-9)
    assert result.critical_difference == pytest.approx(stats.studentized_range.isf(0.05, k, np.inf) * error)


def test_pvalues_agree_with_the_critical_difference(rng):
    result = xe.nemenyi_test(rng.normal(size=(15, 6)) + np.arange(6) / 2)
    apart = np.abs(result.mean_ranks[:, None] - result.mean_ranks) > result.critical_difference
    assert apart.any()
    assert np.array_equal(apart, result.pvalues < 0.05)


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, lambda x: pd.DataFrame(x, dtype="Float64")])
def test_names_carry_through_and_missing_cells_are_named(make):
    result = xe.nemenyi_test(make({"<a>": [1.0, 2.0, 3.0], "b": [2.0, 3.0, 1.0]}))
    assert list(result.to_pandas()) == ["<a>", "b"]
    assert "&lt;a&gt;" in result._repr_html_()
    with pytest.raises(ValueError, match="row 2, column 'b'"):
        xe.friedman_test(make({"a": [1.0, 2.0, 3.0], "b": [2.0, 3.0, None]}))


def test_bad_tables():
    with pytest.raises(ValueError, match="row 'wine', column 1"):
        xe.nemenyi_test(pd.DataFrame([[1, 2], [1, np.nan]], index=["iris", "wine"]))
    with pytest.raises(ValueError, match=r"shape \(1, 3\)"):
        xe.friedman_test([[1, 2, 3]])
