import numpy as np
import pytest

import xpeval as xe
from tests.backends import GPU
from xpeval.sensitivity import _significance
from xpeval.sensitivity._evidence import weigh


def test_flags_the_input_that_matters_and_not_the_rare_one(backend, rng):
    X = np.column_stack([rng.random(300), np.arange(300) < 4, rng.random(300)])
    result = xe.pawn(
        backend(X), backend(X[:, 0] + rng.normal(0, 2 / 3, 300)), n_slices=3, n_resamples=99, random_state=0
    )
    index, low, high, pvalue, threshold = (
        backend.host(x) for x in (result.median, result.low, result.high, result.pvalue, result.null_threshold)
    )
    assert pvalue[0] == pytest.approx(0.01)
    assert (pvalue[1:] > 0.05).all()
    assert threshold[1] > 2 * threshold[0]
    assert threshold[0] == threshold[2]
    assert ((low <= index) & (index <= high)).all()
    assert (low > 0).tolist() == (index > threshold).tolist() == [True, False, False]
    assert [line.split()[0] for line in repr(result).splitlines() if line.endswith(" noise")] == ["x1", "x2"]


def test_pvalue_matches_enumeration(backend):
    # Of the 15 ways to pick two of six rows, the two at the ends are this far from the whole.
    result = xe.pawn(backend([1, 1, 0, 0, 0, 0]), backend(np.arange(6)), n_resamples=1500, random_state=0)
    backend.check(result.pvalue, [2 / 15], 0.03)


@pytest.mark.parametrize("statistic", ["median", "mean", "maximum"])
def test_inert_inputs_are_flagged_at_the_stated_rate(rng, statistic):
    rare = rng.permuted(np.broadcast_to(np.arange(100)[:, None] < 4, (100, 200)), axis=0)
    X, y = np.column_stack([rng.random((100, 200)), rare]), rng.normal(size=100)
    pvalue = xe.pawn(X, y, statistic=statistic, n_resamples=199, random_state=0).pvalue
    assert np.mean(pvalue.reshape(2, -1) <= 0.05, axis=1) == pytest.approx([0.05, 0.05], abs=0.04)


def test_the_test_is_exact_with_few_resamples(rng):
    """Of 20 like draws, each taken in turn as the observed one, exactly one is flagged at 5%."""
    for draws in rng.exponential(0.1, size=(10, 20, 3)):
        found = [weigh(x[0], x, draws[:, 0], np.delete(draws, i, axis=0), 0.05, 1) for i, x in enumerate(draws)]
        is_flagged = np.array([one.pvalue <= 0.05 for one in found])
        assert is_flagged.sum() == 1
        assert all(is_flagged | (draws[:, 0] <= [one.null_threshold for one in found]))


def test_intervals_cover_a_known_index(rng):
    # y is uniform on [0, 1] or on [0.3, 1.3], so each half is 0.15 from the whole.
    x = np.arange(400) % 2
    result = xe.pawn(x, rng.random((400, 100)) + 0.3 * x[:, None], n_resamples=200, random_state=0)
    assert np.mean(result.median) > 0.16
    assert np.mean((result.low <= 0.15) & (result.high >= 0.15)) >= 0.9
    assert np.mean(result.high - result.low) < 0.15


def test_equal_slice_sizes_share_a_null(rng, monkeypatch):
    drawn, original = [], _significance.random_groups
    monkeypatch.setattr(_significance, "random_groups", lambda *a, **k: drawn.append(a[0].size) or original(*a, **k))
    flag = np.arange(100) < 10
    xe.pawn(np.column_stack([rng.random((100, 12)), flag, ~flag]), rng.random(100), n_resamples=20)
    assert drawn == [10, 2]


@pytest.mark.backends("numpy", "numpy-kernels", *GPU)
def test_seed_alone_fixes_the_result(backend, rng, monkeypatch):
    X, y = rng.integers(0, 30, (90, 18)), backend(rng.integers(0, 9, 90))
    whole = xe.pawn(backend(X), y, n_resamples=40, random_state=1).to_pandas()
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(_significance, "block_size", lambda _: 9000)
    np.testing.assert_array_equal(
        xe.pawn(backend(X[:, 15:]), y, n_resamples=40, random_state=1).to_pandas(), whole[15:]
    )


def test_constant_data_is_noise(backend):
    result = xe.pawn(backend([[1, 1], [1, 2], [1, 3]]), backend([5, 5, 5]), n_resamples=30, random_state=0)
    backend.check((result.pvalue, result.low, result.high), ([1, 1], [0, 0], [0, 0]), 1e-6)
