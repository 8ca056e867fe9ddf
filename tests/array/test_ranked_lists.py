"""Ranking within lists, and the sums over two orders, against their definitions."""

import numpy as np
import pytest
from scipy.stats import rankdata

from xpeval import _array as ax


def every_field(_xp, at):
    return sum(value * factor for value, factor in zip(at, (1, 3, 5, 7, 11, 13, 17, 19), strict=True))


def by_definition(scores, gains, discounts):
    order, total, unfound = np.argsort(-scores.astype(float)), 0.0, 1.0
    for i, discount in zip(range(len(scores)), discounts, strict=False):
        higher, tied, relevant = scores > scores[order[i]], scores == scores[order[i]], gains > 0
        first = unfound * min(1, (tied & relevant).sum() / ((higher | tied).sum() - i))
        counts = [mask.sum() for mask in (higher, tied, higher & relevant, tied & relevant, relevant)]
        total += discount * every_field(np, ax.AtRank(i + 1, *counts, gains[tied].mean(), first))
        unfound -= first
    return total, len(scores), (gains > 0).sum()


def scored(rng, shape, levels, dtype):
    scores = (rng.integers(levels, size=shape) - levels // 2).astype(dtype)
    if scores.dtype.kind == "f":
        scores[rng.random(shape) < 0.02] = -np.inf
        scores[scores == 1] = -0.0
    return scores, rng.choice([0, 0, 0, 0.5, 2], shape)


@pytest.mark.parametrize("depth", [1, 10, 200, 1300])
@pytest.mark.parametrize(("levels", "dtype"), [(3, "float32"), (40, "int64"), (10**6, "float32")])
def test_uneven_segments(backend, rng, depth, levels, dtype):
    keys = rng.permutation(np.repeat([7, -2, 10**12, 3, 4, 5, 9, 8], [1, 2, 1300, 17, 64, 65, 100, 9]))
    (scores, gains), discounts = scored(rng, keys.shape, levels, dtype), rng.random(depth)
    expected = [by_definition(scores[keys == key], gains[keys == key], discounts) for key in np.unique(keys)]
    segments = ax.segments_of(ax.as_array(backend(keys), "keys"))
    scores, gains, discounts = (ax.as_array(backend(x), "x") for x in (scores, gains, discounts))
    sums = ax.segment_ranked_sums(scores, gains, segments, every_field, discounts)
    np.testing.assert_allclose([ax.to_host(x) for x in sums], np.transpose(expected), 1e-12 if backend.wide else 1e-5)


@pytest.mark.parametrize("depth", [3, 70])
@pytest.mark.parametrize(("levels", "dtype"), [(3, "float32"), (40, "int64")])
def test_padded_rows(backend, rng, depth, levels, dtype):
    (scores, gains), discounts = scored(rng, (6, 70), levels, dtype), rng.random(depth)
    kept = rng.random(scores.shape) < np.linspace(0, 1, 6)[:, None]
    expected = [by_definition(s[k], g[k], discounts) for s, g, k in zip(scores, gains, kept, strict=True)]
    if dtype == "float32":
        scores[~kept] = np.nan
    scores, gains, kept, discounts = (ax.as_array(backend(x), "x") for x in (scores, gains, kept, discounts))
    sums = ax.ranked_sums(scores, gains, kept, every_field, discounts)
    np.testing.assert_allclose([ax.to_host(x) for x in sums], np.transpose(expected), 1e-12 if backend.wide else 1e-5)


@pytest.mark.parametrize(("n", "levels"), [(1, 1), (40, 1), (40, 3), (200, 16), (300, 10**6)])
@pytest.mark.parametrize("weighted", [False, True])
def test_two_orders(backend, rng, n, levels, weighted):
    (a, b), exact = rng.integers(levels, size=(2, n)).astype(np.float32), rng.random(n) < 0.6
    weights = rng.integers(1 if n == 1 else 0, 4, (2, n)) if weighted else np.ones((1, n), int)
    first, second, mask, weight = (ax.as_array(backend(x), "x") for x in (a, b, exact, weights.astype(float)))
    orders, origin = ax.two_orders(first, second, traced=True)
    weight = ax.gather(weight, origin) if weighted else None

    def check(sums, expected):
        found = np.reshape([x if isinstance(x, float) else ax.to_host(x) for x in sums], (len(sums), -1))
        np.testing.assert_allclose(found, expected, 0 if backend.wide else 1e-4)

    def pairs(mask):
        return np.einsum("ri,ij,rj->r", weights, mask, weights)

    def products(w):
        x, y = (2 * rankdata(np.repeat(values, w)) - w.sum() - 1 for values in (a, b))
        return x @ x, x @ y, y @ y

    lower, same = a[:, None] < a, a[:, None] == a
    for own in [orders] if weighted else [orders, ax.two_orders(first, second, traced=False)[0]]:
        check(ax.rank_products(own, weight), np.transpose([products(w) for w in weights]))
        check([ax.untied_pairs(own, weight)], [pairs(lower)])
        check(ax.pair_counts(own, weight, None), [pairs((b[:, None] < b) & x) for x in (lower, same, True)])
    known = exact[:, None] & ((b[:, None] < b) | ((b[:, None] == b) & ~exact))
    check(ax.pair_counts(orders, weight, mask[origin]), [pairs(known & x) for x in (lower, same, True)])
