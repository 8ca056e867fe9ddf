"""Ranking within lists: the rows of a matrix, or uneven segments of a vector.

Each item has a score and a gain, and is *relevant* if its gain is above 0. Tied items take each of their orders with
equal chance, so what lies at a rank is known only on average.
"""

from typing import NamedTuple

import numpy as np

from ..backend import Array, arange, as_index, kind, namespace, place, to_host, widen
from ..blocks import block_size
from ..dispatch import primitive
from ..threads import spans
from .sort import gather, sort_by, sortable
from .tally import tally_flags
from .terms import Term


class AtRank(NamedTuple):
    """What a term sees at one rank of a list. The counts are floats."""

    rank: Array
    """From 1."""
    above: Array
    """The items that score higher than those that may take this rank."""
    tied: Array
    """The items that may take it."""
    relevant_above: Array
    relevant_tied: Array
    relevant: Array
    """In the whole list."""
    gain: Array
    """The mean gain of the tied items."""
    first: Array
    """The chance that the first relevant item is here."""


class RankedSums(NamedTuple):
    """Floats, with an entry for each list."""

    total: Array
    items: Array
    relevant: Array


class Segments(NamedTuple):
    """List i holds the entries `order[bounds[i] : bounds[i + 1]]` of a vector."""

    order: Array | None
    """None if the entries are already in that order."""
    bounds: np.ndarray

    def arranged(self, x: Array) -> Array:
        return x if self.order is None else x[self.order]

    def shared(self, x: Array) -> Array | None:
        """The value that each list's entries have in common, or None if some list's differ."""
        xp, x = namespace(x), self.arranged(x)
        first, last = x[place(self.bounds[:-1], x)], x[place(self.bounds[1:] - 1, x)]
        within = xp.count_nonzero(x[1:] != x[:-1]) - xp.count_nonzero(first[1:] != last[:-1])
        return None if within else first


def positions(like: Array) -> Array:
    """Those of a vector, in 32 bits if they fit, which makes them quicker to carry through a sort."""
    xp, n = namespace(like), like.shape[0]
    return xp.arange(n, dtype=xp.int32 if n < 2**31 else xp.int64, device=like.device)


def segments_of(keys: Array) -> Segments:
    """A list for each distinct key, in rising order of the keys. This waits for the device."""
    xp, order = namespace(keys), None
    if not _is_rising(keys[:1024] if keys.shape[0] > 1024 else keys) or not _is_rising(keys):
        keys, order = sort_by(keys, positions(keys))
    stops = to_host(xp.nonzero(keys[1:] != keys[:-1])[0]) + 1
    return Segments(order, np.concatenate([[0], stops, [keys.shape[0]]]))


def _is_rising(keys: Array) -> bool:
    return bool(namespace(keys).all(keys[1:] >= keys[:-1]))


def list_counts(flags: Array, parts: Segments | Array | None) -> tuple[Array, Array]:
    """The items of each list, and the flagged ones. Lists are segments, or rows of which a mask keeps some."""
    if isinstance(parts, Segments):
        xp, bounds = namespace(flags), place(parts.bounds, flags)
        flagged = xp.cumulative_sum(as_index(parts.arranged(flags)), include_initial=True)[bounds]
        return widen(bounds[1:] - bounds[:-1]), widen(flagged[1:] - flagged[:-1])
    table = widen(tally_flags(flags.T) if parts is None else tally_flags(parts.T, flags.T)[:, 1, :])
    return table[:, 0] + table[:, 1], table[:, 1]


@primitive
def ranked_sums(scores: Array, gains: Array, kept: Array | None, term: Term, discounts: Array) -> RankedSums:
    """For each row of a matrix, the sum over its leading ranks of `term(xp, at) * discounts[rank - 1]`.

    The highest score comes first. `discounts` is no longer than a row, and ranks past its end are left out, as are the
    items that the mask `kept` does not hold. No value is read on the host.
    """
    xp, (n, width) = namespace(scores), scores.shape
    parts = [
        _of_block(scores[rows, :], gains[rows, :], None if kept is None else kept[rows, :], term, discounts)
        for rows in spans(n, block_size(scores) // (4 * width))
    ]
    return parts[0] if len(parts) == 1 else RankedSums(*map(xp.concat, zip(*parts, strict=True)))


def _of_block(scores: Array, gains: Array, kept: Array | None, term: Term, discounts: Array) -> RankedSums:
    xp, (n, width), depth = namespace(scores), scores.shape, discounts.shape[0]
    scores, gains = sortable(scores), widen(gains)
    items = xp.full((n, 1), width, dtype=xp.int64, device=scores.device)
    if kept is not None:  # the others join the last run of ties, which is then cut short
        scores = xp.where(kept, scores, -xp.inf if kind(scores) == "float" else xp.min(scores))
        gains, items = xp.where(kept, gains, 0.0), xp.sum(as_index(kept), axis=1, keepdims=True)
    scores, gains = sort_by(scores, gains, descending=True)

    edge = xp.ones((n, 1), dtype=xp.bool, device=scores.device)
    starts = xp.concat([edge, scores[:, 1:] != scores[:, :-1]], axis=1)
    run = xp.cumulative_sum(as_index(xp.reshape(starts, (-1,))))
    leading, row_start = xp.reshape(run, (n, width))[:, :depth], arange(n, run)[:, None] * width
    start, stop = (
        xp.reshape(xp.searchsorted(run, xp.reshape(leading + after, (-1,))), (n, depth)) - row_start for after in (0, 1)
    )

    relevant = xp.cumulative_sum(widen(gains > 0), axis=1, include_initial=True)
    gained = xp.cumulative_sum(gains, axis=1, include_initial=True)
    rank, above, end = widen(arange(depth, run) + 1), widen(start), widen(xp.minimum(stop, items))
    tied, relevant_above = xp.maximum(end - above, 1.0), gather(relevant, start)
    relevant_tied = gather(relevant, stop) - relevant_above
    # The chance of a relevant item here if there was none before.
    hazard = xp.minimum(relevant_tied / xp.maximum(end - rank + 1, 1.0), 1.0)
    first = hazard * xp.cumulative_prod(1 - hazard, axis=1, include_initial=True)[:, :-1]
    gain = xp.where(stop - start == 1, gains[:, :depth], (gather(gained, stop) - gather(gained, start)) / tied)
    values = term(xp, AtRank(rank, above, tied, relevant_above, relevant_tied, relevant[:, -1:], gain, first))
    total = xp.cumulative_sum(xp.where(rank <= end, values * discounts, 0.0), axis=1)[:, -1]  # in the kernels' order
    return RankedSums(total, widen(items[:, 0]), relevant[:, -1])


@primitive
def segment_ranked_sums(scores: Array, gains: Array, segments: Segments, term: Term, discounts: Array) -> RankedSums:
    """`ranked_sums` for the segments of vectors. `discounts` is no longer than the longest."""
    xp, (order, bounds) = namespace(scores), segments
    lengths = np.diff(bounds)
    # Lists of like length share a matrix, so that padding never doubles one.
    size_class = np.frexp(np.maximum(lengths, 8) - 1)[1].astype(np.uint8)
    by_size, parts = size_class.argsort(kind="stable"), []
    for members in np.split(by_size, np.flatnonzero(np.diff(size_class[by_size])) + 1):
        width = int(lengths[members].max())
        for part in spans(members.size, block_size(scores) // width):
            lists = members[part]
            index, stops = place(bounds[lists, None], scores) + arange(width, scores), bounds[lists + 1, None]
            kept = None if lengths[lists].min() == width else index < place(stops, scores)
            index = xp.reshape(index if kept is None else xp.where(kept, index, 0), (-1,))
            index = index if order is None else order[index]
            gained = xp.reshape(gains[index], (-1, width))
            own = gained if scores is gains else xp.reshape(scores[index], (-1, width))
            parts.append(ranked_sums(own, gained, kept, term, discounts[: min(width, discounts.shape[0])]))
    if len(parts) == 1:
        return parts[0]
    back = np.empty_like(by_size)
    back[by_size] = np.arange(by_size.size)
    return RankedSums(*(xp.concat(columns)[place(back, scores)] for columns in zip(*parts, strict=True)))
