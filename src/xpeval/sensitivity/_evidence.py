"""A test and an interval for one PAWN index, from its resamples and from draws under the null hypothesis.

The index alone would miss an input that matters in one slice, or only for the output's extremes. So the test weighs
three signs together: the index, the largest distance of a slice for its size, and one slice's excess in a tail.
"""

from math import floor
from typing import NamedTuple

import numpy as np

from .._array import ROUNDING, Array, as_index, gather, namespace, place, tally, to_host, widen
from .pawn_result import summarise


class Evidence(NamedTuple):
    low: float
    high: float
    pvalue: float
    null_threshold: float


class Tails(NamedTuple):
    """Rising numbers of the lowest and of the highest outputs, none of which splits a tie."""

    lower: np.ndarray
    upper: np.ndarray


def tail_lengths(n_rows: int) -> np.ndarray:
    """Longer tails show in the KS distance itself."""
    lengths = 4 << np.arange(30)
    return lengths[lengths <= min(n_rows // 4, 2 * n_rows**0.5)]


def tail_excess(arranged: Array, tails: Tails, sizes: np.ndarray) -> np.ndarray:
    """The most surprising count of any slice in any tail, from `(draws, rows)` slice numbers in the output's order."""
    xp, (draws, n), n_slices = namespace(arranged), arranged.shape, sizes.shape[-1]
    shares, excess = (sizes / sizes.sum(axis=-1, keepdims=True))[..., None, :], np.zeros(draws)
    for lengths, is_upper in ((tails.lower, False), (tails.upper, True)):
        if not lengths.size:
            continue
        ranks = np.arange(lengths[-1])
        slices = as_index(gather(arranged, place(n - 1 - ranks if is_upper else ranks, arranged)))
        cell = slices + place(lengths.searchsorted(ranks, "right") * n_slices, slices)
        counts = xp.reshape(tally((cell.T,), (lengths.size * n_slices,)), (draws, -1, n_slices))
        counts, expected = widen(xp.cumulative_sum(counts, axis=1)), place(lengths[:, None] * shares, slices)
        # Poisson's log-likelihood ratio.
        surprise = xp.where(counts > expected, counts * xp.log(counts / expected) - counts + expected, 0.0)
        excess = np.maximum(excess, to_host(xp.max(surprise, axis=(1, 2))))
    return excess


def signs(ks: np.ndarray, sizes: np.ndarray, tail: np.ndarray, statistic: str) -> np.ndarray:
    """`(draws, 3)`, from `(draws, slices)` distances."""
    n = sizes.sum(axis=-1, keepdims=True)
    peak = summarise(ks * np.sqrt(sizes / np.maximum(n - sizes, 1)).astype(ks.dtype), "maximum")
    return np.stack([summarise(ks, statistic), peak, tail.astype(ks.dtype)], axis=-1)


def weigh(
    estimate: float, observed: np.ndarray, resampled: np.ndarray, null: np.ndarray, alpha: float, stretch: float
) -> Evidence:
    """`observed` and `null` are `signs`, whose index may have been taken on a coarser grid than `estimate`.

    The interval holds the true indices that could well have given `estimate`, noise and its bias included. The
    bootstrap sees only part of the bias, since the sample's CDFs are rough already. So the interval allows for
    anything from no bias to twice the bootstrap's, plus `stretch` times its spread. Near 0 the bias is larger
    still, and the null draws show it exactly: the lower end interpolates between those two cases.
    """
    rounding = max(ROUNDING, 4 * float(np.finfo(null.dtype).eps))
    null, seen = null.astype(np.float64), float(observed[0])

    def standard(among: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The signs' centres and scales among some draws, and on those scales each null draw's strongest sign."""
        centre = among.mean(axis=0)
        scale = np.maximum(among.std(axis=0), 1e3 * rounding * abs(centre) + 1e-100)
        return centre, scale, ((null - centre) / scale).max(axis=1)

    # The test is exact only if the observed signs have the same part in the scales as any draw.
    centre, scale, strongest = standard(np.vstack([null, observed]))
    own = ((observed - rounding * abs(observed) - centre) / scale).max()
    pvalue = (1 + np.count_nonzero(strongest >= own)) / (1 + len(null))
    allowed, threshold = floor(alpha * (1 + len(null)) + ROUNDING), 1.0
    if allowed:  # from the draws alone, so that it does not rise with the input's strength
        centre, scale, strongest = standard(null)
        threshold = min(1.0, centre[0] + scale[0] * np.sort(strongest)[-allowed] + (estimate - seen))
    is_noise = pvalue > alpha + ROUNDING

    bias = resampled.mean() - seen
    down, up = stretch * abs(np.quantile(resampled, [alpha / 2, 1 - alpha / 2]) - resampled.mean())
    excess = seen - np.quantile(null[:, 0], 1 - alpha / 2)
    low = estimate * excess / (excess + up + 2 * max(bias, 0)) if excess > 0 and not is_noise else 0.0
    high = min(1.0, estimate + down + 2 * max(-bias, 0))
    return Evidence(low, high, pvalue, max(threshold, estimate) if is_noise else threshold)
