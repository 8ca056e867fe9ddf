"""The spreads of two variables with that of their product: all that a linear correlation needs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from .._array import Array, Draws, Request, Sums, arange, comoments, namespace, reduce_terms, widen
from .._intake import FINITE, Batch, Origin
from .base import State
from .moments import CoSpread, Moments, Spread
from .records import Arrays, Records, Resampler
from .term_records import SummedRecords, first_argument, key_sums
from .terms import checked_now_or_later, exactly_spread


@dataclass(slots=True)
class CoSpreadRecords(Records):
    """The two variables."""

    diagnose: Callable[[], None] | None = None
    """As for `TermRecords`."""

    def _moments(self, of_a: Sums, of_b: Sums, cross: Array) -> Moments:
        a, b = (Spread(own.weight, own.centre, own.first, own.second) for own in (of_a, of_b))
        shape = self.arrays[0].shape
        return Moments((CoSpread(a, b, cross),), shape[0], shape[1] if len(shape) == 2 else None)

    def summary(self) -> Moments:
        *sums, cross = comoments(self.arrays[0], self.arrays[1], self.weight)
        if self.diagnose is not None and not namespace(cross).all(sums[0].sound & sums[1].sound):
            self.diagnose()
        return self._moments(sums[0], sums[1], cross)

    def resampler(self, unit: Array | None) -> Resampler:
        whole = self.summary().parts[0]
        a, b = widen(self.arrays[0]) - whole.a.centre, widen(self.arrays[1]) - whole.b.centre
        requests = [
            *(Request(first_argument, x, x, "spread") for x in (a, b)),
            Request(first_argument, ab := a * b, ab),
        ]

        def summary(counts: Array) -> Moments:
            of_a, of_b, products = reduce_terms(requests, self.weight, Draws(counts, unit))
            cross = products.first - of_a.centre * of_b.first - of_b.centre * (of_a.first + of_a.weight * of_a.centre)
            return self._moments(of_a, of_b, cross)

        return summary

    @property
    def n_cells(self) -> int:
        return 0

    def totals(self, key: Array | None = None, n_keys: int = 1) -> Arrays:
        if key is None:
            stacked = self.summary().parts[0].stacked()[None, ...]
        else:
            xp, sums = namespace(key), key_sums(key, n_keys, self.weight, self.arrays[0])
            total, values = sums(1.0), [widen(x) for x in self.arrays]
            centres = [xp.where(total > 0, sums(x) / total, 0.0) for x in values]
            a, b = (x - xp.take(centre, key, axis=0) for x, centre in zip(values, centres, strict=True))
            of_a, of_b = (
                Spread(total, centre, sums(x), sums(x * x)) for x, centre in zip((a, b), centres, strict=True)
            )
            stacked = CoSpread(of_a, of_b, sums(a * b)).stacked()
        return _named(stacked)

    def totals_of(self, of_a: Sums, of_b: Sums, cross: Array) -> Arrays:
        return _named(self._moments(of_a, of_b, cross).parts[0].stacked()[None, ...])

    def from_totals(self, totals: Arrays, keyed: bool) -> tuple[Records, Array]:
        stacked = totals["cospread.0"]
        if not keyed:
            moments = Moments((CoSpread.unstacked(stacked[0, ...]),), 2, (None, *stacked.shape[1:-1])[-1])
            return SummedRecords((), None, Origin(), moments), None
        # Four records have the same moments: a standard deviation to either side, along each of two directions.
        xp, n, spread = namespace(stacked), stacked.shape[0], CoSpread.unstacked(stacked)
        weight, deviation = spread.a.weight, xp.sqrt(spread.a.variance)
        along = xp.where(deviation > 0, spread.covariance / deviation, 0.0)
        across = xp.sqrt(xp.maximum(spread.b.variance - along * along, 0.0))
        signs = (1, 1), (1, -1), (-1, 1), (-1, -1)
        a = [spread.a.mean + first * deviation for first, _ in signs]
        b = [spread.b.mean + (first * along + second * across) for first, second in signs]
        arrays = tuple(xp.concat([xp.where(weight > 0, x, 0.0) for x in values]) for values in (a, b))
        return replace(self, arrays=arrays, weight=xp.concat([weight / 4] * 4)), arange(4 * n, weight) % n


def _named(stacked: Array) -> Arrays:
    return {"cospread.0": stacked, "sum.weight": stacked[..., 0]}


def _require_finite(batch: Batch) -> None:
    for x, name in zip((batch.truth, batch.prediction), batch.rows.arguments, strict=True):
        batch.require(x, FINITE, name)


@dataclass(slots=True, unsafe_hash=True)
class CoSpreadState(State):
    def records(self, batch: Batch) -> CoSpreadRecords:
        check = checked_now_or_later(batch, partial(_require_finite, batch))
        arrays = tuple(map(partial(exactly_spread, batch), (batch.truth, batch.prediction), batch.rows.arguments))
        return CoSpreadRecords(arrays, batch.weight, batch.origin, check)
