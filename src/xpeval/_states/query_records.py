"""Items ranked within queries, and the mean of a measure over those queries."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from .._array import (
    Array,
    RankedSums,
    Segments,
    Term,
    arange,
    namespace,
    ranked_sums,
    segment_ranked_sums,
    segments_of,
    widen,
)
from .._intake import Origin
from .moments import Moments
from .records import Records, Resampler
from .term_records import MomentRecords

UNEVEN_WEIGHT = (
    "sample_weight differs within a query, but it weighs whole queries. Give all the items of a query one weight, "
    "or 0 to remove an item."
)


class Lists(NamedTuple):
    """The items of some queries: the rows of matrices, of which a mask may keep only some, or segments of vectors."""

    gains: Array
    scores: Array
    parts: Segments | Array | None

    def sums(self, term: Term, k: int | None, discount: Callable[[Array], Array] | None = None) -> RankedSums:
        """For each query, the sum of `term * discount(rank)` over the first `k` ranks."""
        gains, scores, parts = self
        longest = int(np.diff(parts.bounds).max()) if isinstance(parts, Segments) else scores.shape[1]
        ranks = widen(arange(min(k or longest, longest), scores) + 1)
        discounts = namespace(ranks).ones_like(ranks) if discount is None else discount(ranks)
        if isinstance(parts, Segments):
            return segment_ranked_sums(scores, gains, parts, term, discounts)
        return ranked_sums(scores, gains, parts, term, discounts)

    def ideal(self) -> "Lists":
        """In the order of their gains."""
        return self._replace(scores=self.gains)


class Measure(NamedTuple):
    """A number for each query."""

    formula: Callable[..., Array]
    """Of `Lists` and the `options`. It is NaN for a query on which it is undefined."""
    options: tuple[Hashable, ...] = ()
    fallback: float | None = None
    """What such a query scores. None leaves it out."""
    least_items: int = 0

    def records(self, lists: Lists, weight: Array | None, origin: Origin) -> MomentRecords:
        values = self.formula(lists, *self.options)
        xp, defined = namespace(values), values == values
        if self.fallback is None:
            weight = widen(defined) if weight is None else xp.where(defined, weight, 0.0)
        return MomentRecords((xp.where(defined, values, self.fallback or 0.0),), weight, origin)

    def too_few(self) -> str:
        return f"A query has fewer than k={self.least_items} samples, so no estimate is unbiased. Pass a smaller k."


class Queries(NamedTuple):
    """The summary of items that are kept whole, so that any measure can be taken of them."""

    moments: Callable[[Measure], Moments]


@dataclass(slots=True)
class QueryRecords(Records):
    """Each item's gain, score and query."""

    def units(self) -> Array:
        return self.arrays[2]

    def _by_query(self, unit: Array | None = None) -> tuple[Callable[[Measure], MomentRecords], Array | None]:
        """What gives a measure's record for each query, and each query's `unit`."""
        own, xp = self, namespace(self.arrays[0])
        if self.weight is not None and not xp.all(weighed := self.weight > 0) and xp.any(weighed):
            (index,) = xp.nonzero(weighed)
            own, unit = self.take(index), None if unit is None else unit[index]
        gains, scores, query = own.arrays
        segments = segments_of(query)
        if (weight := own.weight) is not None and (weight := segments.shared(weight)) is None:
            raise ValueError(UNEVEN_WEIGHT)
        if unit is not None and (unit := segments.shared(unit)) is None:
            raise ValueError(
                "A query has rows in more than one group, but resamples draw whole queries. Pass groups= a label that "
                "is the same throughout each query, and score metrics with different queries in calls of their own."
            )

        def records(measure: Measure) -> MomentRecords:
            if measure.least_items and np.diff(segments.bounds).min() < measure.least_items:
                raise ValueError(measure.too_few())
            return measure.records(Lists(gains, scores, segments), weight, Origin())

        return records, unit

    def summary(self) -> Queries:
        records, _ = self._by_query()
        return Queries(lambda measure: records(measure).summary())

    def resampler(self, unit: Array | None) -> Resampler:
        records, unit = self._by_query(arange(self.arrays[0].shape[0], self.arrays[0]) if unit is None else unit)
        resampler = cache(lambda measure: records(measure).resampler(unit))
        return lambda counts: Queries(lambda measure: resampler(measure)(counts))
