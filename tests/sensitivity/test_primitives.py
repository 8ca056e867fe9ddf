"""The primitives behind PAWN, on every path, against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from xpeval._array import (
    LANES,
    Draws,
    Standing,
    block_sums,
    changes_in_blocks,
    column_rankings,
    count_below,
    difference_moments,
    group_profiles,
    random_groups,
    ranking,
    resampled_distances,
    sample_distance,
    to_host,
)

VALUES = st.lists(
    st.floats(allow_nan=False, allow_subnormal=False, width=32) | st.sampled_from([0.0, -0.0, 1.0]),
    min_size=1,
    max_size=60,
)


@given(VALUES)
def test_runs(backend, values):
    ordered, ranked = np.sort(values), ranking(backend(values))
    ranks = np.arange(len(values))[::-3].copy()
    value = ordered[ranks]
    np.testing.assert_array_equal(
        ranked.runs_at(ranks), [value, ordered.searchsorted(value), ordered.searchsorted(value, "right")]
    )
    distinct, counts = np.unique(values, return_counts=True)
    np.testing.assert_array_equal(ranked.all_runs(distinct.size), [distinct, counts.cumsum() - counts, counts.cumsum()])
    assert ranked.all_runs(distinct.size - 1) is None
    edges = ranked.all_runs(distinct.size).value[::2]
    np.testing.assert_array_equal(to_host(ranked.bucketize(edges)), edges.searchsorted(values))


@given(VALUES, st.sampled_from(["float32", "float64"]))
def test_column_rankings(backend, values, dtype):
    table = np.column_stack([values, values, np.negative(values)])
    table[-1, 1] = np.nan
    ranked = column_rankings(backend(table, dtype))
    assert ranked(1) is None
    for column in (0, 2):
        edges = ranked(column).runs_at(np.arange(0, len(values), 4)).value
        np.testing.assert_array_equal(edges, np.sort(table[:, column])[::4])
        np.testing.assert_array_equal(to_host(ranked(column).bucketize(edges)), edges.searchsorted(table[:, column]))


@pytest.mark.parametrize(("n", "decimals"), [(1, 0), (40, 0), (3000, 1), (20_000, 2), (20_000, 9)])
def test_group_profiles(backend, rng, n, decimals):
    y = rng.normal(size=n).round(decimals).astype(np.float32)
    groups = np.array([rng.choice([0, 1, 3], n), (y + rng.normal(size=n) > 0) * 2])
    sizes, order = np.array([np.bincount(row, minlength=4) for row in groups]), y.argsort()
    points = y[order][[0, 0, n // 3, n - 1]]
    stops = y[order].searchsorted(points, "right")
    with np.errstate(all="ignore"):
        ks, counts = group_profiles(backend(groups, "uint8"), sizes, backend(y[order]), backend(order), stops)
    for row, group in np.ndindex(2, 4):
        own = y[groups[row] == group]
        expected = stats.ks_2samp(own, y, method="asymp").statistic if own.size and n > 1 else 0 if own.size else np.nan
        backend.check(ks[row, group], expected)
        np.testing.assert_array_equal(to_host(counts)[row, :, group].cumsum(), (own <= points[:, None]).sum(axis=1))


@given(VALUES, VALUES)
def test_count_below(backend, values, reference):
    values, reference = np.sort(values), np.sort(reference)
    below, through = map(to_host, count_below(backend(values), backend(reference)))
    np.testing.assert_array_equal(below, np.sum(reference < values[:, None], axis=1))
    np.testing.assert_array_equal(through, np.sum(reference <= values[:, None], axis=1))


@pytest.mark.parametrize("n_values", [4, 1000])
def test_resampled_distances_equal_those_of_repeated_rows(backend, rng, n_values):
    y, groups = np.sort(rng.integers(0, n_values, 30)), rng.choice([0, 1, 3], (2, 30), p=[0.6, 0.3, 0.1])
    counts = rng.multinomial(30, np.full(30, 1 / 30), LANES)
    tile = np.ascontiguousarray(counts.T, np.uint8).T
    standing = Standing(*count_below(backend(y), backend(y)), 30)
    sizes = np.array([np.bincount(row, minlength=4) for row in groups])
    draws = Draws(tile if backend.name == "numpy-kernels" else backend(counts))
    with np.errstate(all="ignore"):
        found = resampled_distances(backend(groups, "uint8"), sizes, standing, draws)
        weights = counts[None, :, None, :] * (groups[:, None, None, :] == np.arange(4)[:, None])
        cdfs = weights @ (y[:, None] <= y) / weights.sum(axis=-1, keepdims=True)
    backend.check(found, abs(cdfs - (counts @ (y[:, None] <= y) / 30)[:, None, :]).max(axis=-1), 1e-6)


@given(st.integers(1, 700), st.integers(1, 700), st.integers(0, 3), st.sampled_from([-9, -0.2, 0, 0.2, 9]))
def test_sample_distance(backend, m, n, decimals, shift):
    rng = np.random.default_rng([m, n])
    a, b = np.sort(rng.normal(shift, size=m)).round(decimals), np.sort(rng.normal(size=n)).round(decimals)
    points = np.append(a, b)
    expected = abs(a.searchsorted(points, "right") / m - b.searchsorted(points, "right") / n).max()
    backend.check(sample_distance(backend(a), backend(b)), expected)


def test_random_groups_are_uniform(backend):
    groups = random_groups(np.array([1, 1, 2]), 7, range(6000), backend([0]), tuned=backend.name == "numpy-kernels")
    patterns, counts = np.unique(to_host(groups), axis=0, return_counts=True)
    assert (np.sort(patterns) == [0, 1, 2, 2]).all()
    np.testing.assert_allclose(counts, [500] * 12, atol=80)


def test_changes_in_blocks(backend, rng):
    after = rng.integers(0, 4, (30, 5))
    table = (np.arange(5)[:, None] > after[:, None, :]) + 2.0 * np.arange(30)[:, None, None]
    rows, n_cells, n_rows = changes_in_blocks(backend(table.reshape(150, 5)), 5)
    np.testing.assert_array_equal(to_host(rows), after)
    assert (n_cells, n_rows) == (150, sum(len(set(own)) for own in after))


def test_sums_of_differences(backend, rng):
    blocks, origin = rng.normal(size=(2, 7, 4, 3)), rng.normal(size=3)
    change = np.concatenate([blocks[:, :, :1] - origin, blocks[:, :, 1:] - blocks[:, :, :1]], axis=2)
    factors = np.ones(change.shape), blocks[:, :, -1:] - origin, change
    backend.check(block_sums(backend(blocks), backend(origin)), np.stack([(change * x).sum(1) for x in factors], 1))

    table, (upper, lower) = blocks.reshape(-1, 3), rng.integers(56, size=(2, 9, 2))
    change = table[upper] - table[lower]
    expected = [9 * stats.moment(x, k) if k > 1 else x.mean(0) for x in (abs(change), change) for k in (1, 2, 3)]
    backend.check(difference_moments(backend(table), upper, lower), [*expected, 9 * stats.moment(change, 4)])


@pytest.mark.parametrize("width", [2, 37])
def test_compiling_changes_no_bit_of_the_sums_of_differences(rng, width):
    blocks, rows = rng.normal(size=(2, 1003, 5, width)), rng.integers(5000, size=(2, 5000, 1))
    for function, arguments in [
        (block_sums, (blocks, blocks[0, 0, 1])),
        (difference_moments, (blocks.reshape(-1, width), *rows)),
    ]:
        np.testing.assert_array_equal(function(*arguments), function.__wrapped__(*arguments))
