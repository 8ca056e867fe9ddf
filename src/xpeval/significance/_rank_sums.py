"""How often chance alone spreads the learners' rank sums as far as was seen.

Under the null, every order of a row's ranks is equally likely. Ties stay as they are.
"""

from collections import Counter
from itertools import permutations
from math import factorial, prod

import numpy as np

from .._array import spans
from .._progress import progress_bar
from .errors import sign_test

MAX_EXACT_LEARNERS = 9
MAX_EXACT_WORK = 20_000_000
"""The rank-sum vectors that the exact test may form."""
MAX_SHUFFLED = 10**11
"""Ranks, in all permutations together: about half an hour."""
_ROW_WORK = 500  # what a row costs however few vectors it forms
_BLOCK = 2**20


def _spread(sums: np.ndarray) -> np.ndarray:
    """Rises with Friedman's statistic, as the total of the sums is fixed."""
    return np.einsum("...k,...k->...", sums, sums)


def wins_and_losses(doubled: np.ndarray) -> tuple[int, int]:
    """Of the first of two learners."""
    return int(np.count_nonzero(doubled[:, 0] == 2)), int(np.count_nonzero(doubled[:, 0] == 4))


def exact_pvalue(doubled: np.ndarray) -> float:
    """Add a row at a time to the distribution of the rank sums. Learners are exchangeable, so sums are kept sorted."""
    n, k = doubled.shape
    if k == 2:
        return sign_test(*wins_and_losses(doubled))
    base = 2 * k * n + 1
    if k > MAX_EXACT_LEARNERS or base ** (k - 1) >= 2**63 or n * _ROW_WORK > MAX_EXACT_WORK:
        raise _too_large(n, k)
    rows = [tuple(row) for row in np.sort(doubled).tolist()]
    rows.sort(key=lambda row: len(set(row)), reverse=True)  # half ranks multiply the states, so ties go last
    n_orders = [factorial(k) // prod(map(factorial, Counter(row).values())) for row in rows]
    orders: dict[tuple[int, ...], np.ndarray] = {}
    chance: np.ndarray = np.ones(1)
    sums, digits = np.array(rows[:1]), base ** np.arange(k - 1)
    work, orders_left = n * _ROW_WORK, sum(n_orders[1:])
    for row, count in zip(rows[1:], n_orders[1:], strict=True):
        if work + len(sums) * orders_left > MAX_EXACT_WORK:
            raise _too_large(n, k)
        work, orders_left = work + len(sums) * count, orders_left - count
        if row not in orders:
            orders[row] = np.array(sorted(set(permutations(row))))
        if orders_left == 0:
            break
        grown = np.sort((sums.astype(np.int32)[:, None] + orders[row].astype(np.int32)).reshape(-1, k))
        _, first, state = np.unique(grown[:, 1:] @ digits, return_index=True, return_inverse=True)
        sums, chance = grown[first].astype(np.int64), np.bincount(state, np.repeat(chance / count, count))
    spread = _spread(sums)[:, None] + 2 * sums @ orders[row].T + _spread(np.array(row))
    return min(float(chance @ (spread >= _spread(doubled.sum(axis=0))).mean(axis=1)), 1.0)


def _too_large(n: int, k: int) -> ValueError:
    return ValueError(
        f"method='exact' is over its limit of {MAX_EXACT_LEARNERS} learners and {MAX_EXACT_WORK:,} rank sums with "
        f"{n} data sets and {k} learners. Pass method='permutation'."
    )


def permutation_pvalue(doubled: np.ndarray, n_resamples: int, rng: np.random.Generator, progress: bool | None) -> float:
    if n_resamples * doubled.size > MAX_SHUFFLED:
        raise ValueError(
            f"n_resamples={n_resamples:,} of {doubled.size:,} scores is over the limit of {MAX_SHUFFLED:,} in all. "
            f"Pass n_resamples={MAX_SHUFFLED // doubled.size} or fewer, or method='chi2'."
        )
    seen, as_far = _spread(doubled.sum(axis=0).astype(np.float64)), 0
    with progress_bar(n_resamples, "friedman_test", progress) as bar:
        for part in spans(n_resamples, _BLOCK // doubled.size):
            size = part.stop - part.start
            shuffled = rng.permuted(np.broadcast_to(doubled, (size, *doubled.shape)), axis=2)
            as_far += int(np.count_nonzero(_spread(shuffled.sum(axis=1).astype(np.float64)) >= seen))
            bar.update(size)
    return (as_far + 1) / (n_resamples + 1)
