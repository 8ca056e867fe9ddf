"""Bins of scores: a tally of the distinct ones, or of neighbours merged until `max_bins` are left."""

from functools import cache
from typing import NamedTuple

import numpy as np

from .._array import (
    EXACT_FLOATS,
    Array,
    arange,
    as_index,
    bucketize,
    changes,
    gather,
    kind,
    namespace,
    place,
    sort_by,
    steps,
    tally,
    unsorted_steps,
    widen,
)

_KEY_BITS = 52
_STRIDE = 64


class ScoreBins(NamedTuple):
    """Bins of scores that do not overlap, `(sweeps, bins)`. Bins without weight are padding."""

    score: Array
    """The least in the bin."""
    positive: Array
    negative: Array
    mixed: Array
    """Whether the bin holds more than one distinct score."""
    shift: Array
    """`(sweeps, 1)`: 0 if each score has its own bin, and otherwise 1 more than the bits dropped from `_key`."""

    @classmethod
    def of(cls, score: Array, positive: Array, negative: Array) -> "ScoreBins":
        xp = namespace(score)
        wide = widen(score)
        mixed = xp.abs(wide) >= float(EXACT_FLOATS) if kind(score) == "int" else xp.zeros_like(wide, dtype=xp.bool)
        return cls(wide, widen(positive), widen(negative), mixed, 0 * as_index(mixed[:, :1]))

    @classmethod
    def of_sorted(cls, scores: Array, signed_weight: Array) -> "ScoreBins":
        table = steps(scores, signed_weight).table()
        return cls.of(table.thresholds, table.tp[:, 1:] - table.tp[:, :-1], table.fp[:, 1:] - table.fp[:, :-1])


def _by_side(index: Array, size: int, signed_weight: Array, mask: Array = None) -> Array:
    """`(sweeps, size, 2)`: the negative and the positive weight at each index."""
    if kind(signed_weight) == "bool":
        return widen(tally((index.T, signed_weight.T), (size, 2), mask))
    return tally((index.T, signed_weight.T > 0), (size, 2), abs(signed_weight).T)


def distinct(scores: Array, signed_weight: Array) -> ScoreBins:
    """For a device, on which it waits: a bin for each distinct score, from one sort."""
    xp = namespace(scores)
    if scores.shape[0] == 1 and (found := unsorted_steps(scores[0, :], signed_weight[0, :], False)) is not None:
        step = found.table()
        score, tp, fp = (xp.flip(x)[None, :] for x in (step.thresholds, step.tp, step.fp))
        return ScoreBins.of(score, tp[:, :-1] - tp[:, 1:], fp[:, :-1] - fp[:, 1:])
    scores, signed_weight = sort_by(scores, signed_weight)
    index = xp.cumulative_sum(xp.astype(changes(scores), xp.int32), axis=1, dtype=xp.int32, include_initial=True)
    size = int(xp.max(index[:, -1])) + 1
    table, last = _by_side(index, size, signed_weight), xp.cumulative_sum(tally((index.T,), (size,)), axis=1) - 1
    return ScoreBins.of(gather(scores, last), table[..., 1], table[..., 0])


@cache
def _every_value(dtype: str) -> np.ndarray:
    import ml_dtypes

    with np.errstate(invalid="ignore"):
        values = np.arange(2**16, dtype=np.uint16).view(getattr(ml_dtypes, dtype, dtype)).astype(float)
    return np.unique(values[values == values])


def of_sixteen_bits(dtype: str, scores: Array, signed_weight: Array, mask: Array, old: list[ScoreBins]) -> ScoreBins:
    """A bin for every value of the scores' type, with the `old` ones added. That takes no sort and no wait.

    A `mask` says which records count, if the signed weights are booleans.
    """
    values = place(_every_value(dtype), scores)
    parts = [(scores, signed_weight, mask)]
    parts += [(bins.score, w, None) for bins in old for w in (bins.positive, -bins.negative)]
    table: Array = sum(_by_side(bucketize(x, values[:-1]), values.shape[0], *rest) for x, *rest in parts)
    return ScoreBins.of(namespace(table).broadcast_to(values, table.shape[:2]), table[..., 1], table[..., 0])


def _key(score: Array) -> Array:
    """Rising integers on a scale that is like the logit between 0 and 1, and logarithmic outside."""
    xp = namespace(score)
    warped = xp.asinh(score * 2.0**14) + xp.asinh((score - 1) * 2.0**14)
    return as_index(xp.floor(xp.clip(warped, -1500.0, 1500.0) * 2.0**40)) + 2 ** (_KEY_BITS - 1)


def condense(parts: list[ScoreBins], max_bins: int) -> ScoreBins:
    """Join bins, dropping as few bits of the key as leaves `max_bins` bins. No shape depends on a value.

    The bins depend only on the set of all the scores, and not on how those were batched or merged.
    """
    xp = namespace(parts[0].score)
    score, positive, negative, mixed, shifts = (xp.concat(arrays, axis=1) for arrays in zip(*parts, strict=True))
    live = positive + negative > 0
    score = xp.where(live, score, xp.max(xp.where(live, score, -xp.inf), axis=1, keepdims=True))
    n = score.shape[1]
    score, order = sort_by(score, xp.broadcast_to(arange(n, score), score.shape))

    # Neighbours stay apart until the shift passes the level at which they differ.
    key, powers = _key(score), place(2 ** np.arange(_KEY_BITS + 1), score)
    level = xp.searchsorted(powers, xp.reshape(key[:, 1:] ^ key[:, :-1], (-1,)), side="right")
    level = xp.where(score[:, 1:] != score[:, :-1], xp.reshape(level, (score.shape[0], n - 1)) + 1, 0)
    shift = xp.max(shifts, axis=1, keepdims=True)
    if n > max_bins:
        apart = n - 1 - xp.cumulative_sum(tally((level.T,), (_KEY_BITS + 3,)), axis=1)
        shift = xp.maximum(shift, xp.sum(as_index(apart >= max_bins), axis=1, keepdims=True))
    index = xp.cumulative_sum(as_index(level > shift), axis=1, include_initial=True).T

    def by_bin(x: Array | None) -> Array:
        return tally((index,), (min(n, max_bins),), None if x is None else widen(gather(x, order)).T)

    sizes = by_bin(None)
    last = xp.cumulative_sum(sizes, axis=1) - 1
    least = gather(score, xp.minimum(last - sizes + 1, last))
    return ScoreBins(
        least, by_bin(positive), by_bin(negative), (by_bin(mixed) > 0) | (least != gather(score, last)), shift
    )


def coarsened(scores: Array, signed_weight: Array, shift: int, max_bins: int) -> ScoreBins:
    """On the host: a falling vector's bins, joined as by `condense` at this `shift`, or at one that it must reach.

    Keys are costly, so it takes a few, and then halves each stretch whose ends differ.
    """
    is_weighted = kind(signed_weight) == "float"
    if is_weighted and (live := signed_weight != 0).any() and not live.all():
        scores, signed_weight = scores[live], signed_weight[live]
    if not shift and len(scores) > 8 * max_bins:
        sample = scores[None, :: len(scores) // (4 * max_bins)]
        shift = int(condense([ScoreBins.of(sample, *np.ones((2, *sample.shape)))], max_bins).shift[0, 0])
    if not shift or (is_weighted and not signed_weight[0]):
        return ScoreBins.of_sorted(scores[None], signed_weight[None])

    def keyed(index: np.ndarray) -> np.ndarray:
        return np.stack([index, _key(widen(scores[index])) >> shift - 1])

    ends = keyed(np.r_[: len(scores) : _STRIDE, len(scores) - 1])
    low, high = ends[:, :-1], ends[:, 1:]
    for _ in range(_STRIDE.bit_length() - 1):
        low, high = (x.compress(low[1] != high[1], 1) for x in (low, high))
        middle = keyed((low[0] + high[0]) // 2)
        low, high = np.hstack([low, middle]), np.hstack([middle, high])
    starts = np.r_[0, np.sort(high[0, low[1] != high[1]])]
    last = np.r_[starts[1:], len(scores)] - 1
    if is_weighted:
        positive, negative = (np.add.reduceat(np.maximum(x, 0.0), starts) for x in (signed_weight, -signed_weight))
    else:
        positive = np.add.reduceat(signed_weight, starts, dtype=np.int64)
        negative = last + 1 - starts - positive
    bins = ScoreBins.of(scores[None, last], positive[None], negative[None])
    return bins._replace(mixed=bins.mixed | (scores[starts] != scores[last]), shift=np.array([[shift]]))


def stack(parts: list[ScoreBins]) -> ScoreBins:
    """Bins of different sweeps as one, padded to the longest."""
    xp, length = namespace(parts[0].score), max(part.score.shape[1] for part in parts)

    def padded(x: Array) -> Array:
        return xp.concat([x, xp.zeros((x.shape[0], length - x.shape[1]), dtype=x.dtype, device=x.device)], axis=1)

    *bins, shifts = zip(*parts, strict=True)
    score, positive, negative, mixed = (xp.concat([padded(x) for x in arrays]) for arrays in bins)
    return ScoreBins(score, positive, negative, mixed, xp.concat(shifts))
