"""The Draw kernels and the reductions with a lane for each resample, under Triton's interpreter."""

import numpy as np
import pytest
import torch
from scipy import stats

from tests.gpu.harness import assert_compiles, guarded, unchecked
from xpeval._array import Draws, Request, deletion_counts, draw_counts, reduce_terms, simulated_gpu

LIKE = torch.zeros(1)


@pytest.fixture(autouse=True)
def guard():
    with simulated_gpu(True), guarded() as guard:
        yield guard


def draw(sizes, resamples, seed=1):
    bounds = np.cumsum([0, *sizes])
    counts = draw_counts(seed, resamples, bounds, LIKE)
    assert counts.dtype == torch.uint8
    assert counts.stride(0) == 1
    return counts.numpy().astype(np.int64), bounds


@pytest.mark.parametrize(
    ("sizes", "n_resamples"), [([1], 35), ([1023], 1), ([1024], 35), ([2, 1100, 1, 40, 2049], 5), ([3] * 300, 9)]
)
def test_each_stratum_draws_exactly_its_size(sizes, n_resamples):
    counts, bounds = draw(sizes, range(n_resamples), 2**63 - 1)
    np.testing.assert_array_equal(np.add.reduceat(counts, bounds[:-1], 1), [sizes] * n_resamples)


def test_the_counts_are_multinomial():
    """Poisson counts alone would give the sum over half of a stratum twice this variance."""
    sizes, n_resamples = [5, 1100], 384
    counts, bounds = draw(sizes, range(n_resamples))
    for size, own in zip(sizes, np.split(counts, bounds[1:-1], axis=1), strict=True):
        chances = stats.binom.pmf(np.arange(3), size, 1 / size)
        expected = own.size * np.append(chances, 1 - chances.sum())
        assert stats.chisquare(np.bincount(own.ravel().clip(max=3)), expected).pvalue > 1e-3
        assert stats.chisquare(own.sum(0)).pvalue > 1e-3
        share = (size // 2) / size
        assert own[:, : size // 2].sum(1).var() == pytest.approx(size * share * (1 - share), rel=0.25)
    between = np.corrcoef(counts[:, 5:])[np.triu_indices(n_resamples, 1)]
    assert between.std() == pytest.approx(1100**-0.5, rel=0.02)
    assert abs(between).max() < 0.17


def test_a_resample_depends_only_on_the_seed_and_its_number():
    many, few = (draw([30, 1030], which)[0] for which in (range(12), range(7, 10)))
    np.testing.assert_array_equal(many[7:10], few)
    assert (draw([30, 1030], range(7, 10), seed=2)[0] != few).mean() > 0.6


def test_the_jackknife_has_the_same_layout(rng):
    group = rng.integers(9, size=50)
    counts = deletion_counts(torch.from_numpy(group), range(2, 7), tile=False)
    np.testing.assert_array_equal(counts, deletion_counts(group, range(2, 7), tile=False))
    assert counts.stride(0) == 1


def difference(_xp, a, b):
    return a - b


@pytest.mark.parametrize(("lanes", "columns", "extras"), [(35, (), False), (3, (2,), True), (9, (), True)])
def test_reductions_equal_the_portable_form(rng, lanes, columns, extras):
    a, b = rng.normal(1e6, size=(601, *columns)), rng.normal(size=(601, *columns))
    weight, unit = (rng.integers(3, size=a.shape) / 4, rng.integers(40, size=601)) if extras else (None, None)
    if extras:
        a[weight == 0] = np.nan
        a.flat[np.flatnonzero(weight)[0]] = np.inf if columns else 0
    counts = rng.poisson(1, (40 if extras else 601, lanes)).astype(np.uint8).T
    counts[0] = 0

    def reduced(form):
        requests = [Request(difference, form(a), form(b), how) for how in ("sum", "spread", "max")]
        total, spread, peak = reduce_terms(requests, form(weight), Draws(form(counts), form(unit)))
        return total.weight, total.first, spread.centre, spread.second, peak.first

    with np.errstate(all="ignore"):
        expected = reduced(lambda x: x)
    np.testing.assert_allclose(reduced(lambda x: None if x is None else torch.from_numpy(x)), expected, 1e-9)


@unchecked()
def test_the_kernels_compile_without_spills(guard):
    values = torch.rand(1100)
    for n_resamples in (3, 9):
        counts = draw_counts(0, range(n_resamples), np.array([0, 1100]), LIKE)
    requests = [Request(difference, values, values, how) for how in ("spread", "max")]
    reduce_terms(requests, values, Draws(counts, torch.arange(1100)))
    assert_compiles(guard.launches)
