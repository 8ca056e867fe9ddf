"""Resamples and null draws of a PAWN index whose rows come in dependent clusters. They are made on the host."""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

import numpy as np

from .._array import Standing, block_size, group_distances, parallel_map, spans, tiles_pay
from ._dependence import Clusters
from ._evidence import Tails, signs, tail_excess
from ._sobol_design import N_SCRAMBLES
from .pawn_result import summarise

_MAX_PARTS, _POINTS, _TABLE_CELLS = 200, 64, 2**22
_SWAPPED_CELLS = 2**17
_FEW_SCRAMBLES = 1.2
"""Student's 97.5% quantile for eight values, over the normal one."""
_MAX_SWAPPED = 2000
"""With more clusters than this, flipping signs finds as much, at a cost that does not grow with the rows."""


class Drawn(NamedTuple):
    observed: np.ndarray
    null: np.ndarray
    """`signs`, like `observed`."""
    resampled: np.ndarray
    """Of the index."""


class ClusteredDraws:
    """For one output. `order` sorts its rows."""

    def __init__(
        self, order: np.ndarray, standing: Standing, tails: Tails, statistic: str, n_resamples: int, seed: int
    ) -> None:
        self.order, self.standing, self.tails = order, standing, tails
        self.statistic, self.n_resamples, self.seed = statistic, n_resamples, seed

    def __call__(self, slices: np.ndarray, sizes: np.ndarray, exact: np.ndarray, clusters: Clusters) -> Drawn:
        """For each row's slice, and the `exact` signs of those."""
        rng = np.random.default_rng(self.seed)
        # Unions of independent clusters are independent too, and a few hundred of them show the noise well enough.
        count = min(clusters.size, _MAX_PARTS)
        stops, tail_stops = self._stops(max(4, min(_POINTS, _TABLE_CELLS // (count * sizes.size))))
        cell = np.arange(stops.size).repeat(np.diff(stops, prepend=0)) * sizes.size + slices[self.order]

        def counted(part: np.ndarray) -> np.ndarray:
            """`(parts, points, slices)`: the rows up to each stop, given the part that each cluster lies in."""
            shape = (part.max() + 1, stops.size, sizes.size)
            cells = part[clusters.label[self.order]] * (stops.size * sizes.size) + cell
            return np.bincount(cells, minlength=prod(shape)).reshape(shape).cumsum(axis=1)

        table = counted(rng.permutation(clusters.size) % count)
        weight = rng.multinomial(count, np.full(count, 1 / count), self.n_resamples)
        index = np.concatenate(
            [self._resampled(sums) for sums in _weighted_sums(np.vstack([np.ones(count), weight]), table)]
        )
        one_each = np.empty(clusters.size, slices.dtype)
        one_each[clusters.label] = slices
        if clusters.size <= _MAX_SWAPPED and (clusters.is_design or (one_each[clusters.label] == slices).all()):
            observed, null = exact, self._swapped(slices if clusters.is_design else one_each, sizes.size, clusters)
        else:
            observed, null = self._flipped(table, stops, tail_stops, rng)
        null[:, :2] *= clusters.understated
        if clusters.is_design and clusters.size >= 2 * N_SCRAMBLES:
            # Some inputs of a Sobol sequence go together more than random ones would. That shows between its scrambles.
            scrambles = counted(np.arange(clusters.size) * N_SCRAMBLES // clusters.size)
            between, within = (len(x) * _terms(x).var(axis=0, ddof=1).sum() for x in (scrambles, table))
            null[:, :2] *= max(1, _FEW_SCRAMBLES * (between / within) ** 0.5)
        return Drawn(observed, null, index[1:] + (observed[0] - index[0]))

    def _stops(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The ranks at which the CDFs are compared, and those among them that bound a tail."""
        n = self.standing.total
        tails = np.concatenate([self.tails.lower, n - self.tails.upper])
        return np.union1d(self.standing.through[(np.arange(1, count + 1) * n - 1) // count], tails), tails

    def _resampled(self, sums: np.ndarray) -> np.ndarray:
        whole = sums.sum(axis=2, keepdims=True)
        return summarise(abs(sums / sums[:, -1:] - whole / whole[:, -1:]).max(axis=1), self.statistic)

    def _flipped(
        self, table: np.ndarray, stops: np.ndarray, tail_stops: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A gap between CDFs is a sum over the clusters. For an inert input, either sign of a term is as likely."""
        n, sizes, terms = self.standing.total, table[:, -1].sum(axis=0), _terms(table)
        flips = np.vstack([np.ones(len(table)), rng.integers(2, size=(self.n_resamples, len(table))) * 2 - 1])
        length, side = np.minimum(tail_stops, n - tail_stops), np.where(2 * tail_stops < n, 1, -1)
        unit = side[:, None] / np.sqrt(length[:, None] * sizes / n)
        found = []
        for gaps in _weighted_sums(flips, terms):
            tail = (gaps[:, stops.searchsorted(tail_stops)] * unit).max(axis=(1, 2), initial=0)
            found.append(signs((abs(gaps).max(axis=1) / sizes).astype(gaps.dtype), sizes, tail, self.statistic))
        draws = np.concatenate(found)
        # Centring on the sample's own CDF takes a cluster's worth from the spread.
        draws[1:, :2] *= (len(table) / (len(table) - 1)) ** 0.5
        return draws[0], draws[1:]

    def _swapped(self, slices: np.ndarray, n_slices: int, clusters: Clusters) -> np.ndarray:
        """The exact null, where clusters can trade their inputs: a slice for each cluster, or for each of its rows."""
        n, by_cluster = self.standing.total, slices.reshape(clusters.size, -1)
        source = self.order if clusters.is_design else clusters.label[self.order]
        tuned = tiles_pay(slices, n, self.n_resamples)

        def draw(part: slice) -> np.ndarray:
            count, rng = part.stop - part.start, np.random.default_rng([self.seed, part.start])
            orders = rng.permuted(np.tile(np.arange(clusters.size), (count, 1)), axis=1)
            groups = by_cluster[orders].reshape(count, -1).take(source, axis=1)
            cell = groups + (np.arange(count) * n_slices)[:, None]
            sizes = np.bincount(cell.ravel(), minlength=count * n_slices).reshape(count, -1)
            ks = group_distances(groups, sizes, self.standing, tuned=tuned)
            return signs(ks, sizes, tail_excess(groups, self.tails, sizes), self.statistic)

        return np.concatenate(parallel_map(draw, spans(self.n_resamples, _SWAPPED_CELLS // n)))


def _terms(table: np.ndarray) -> np.ndarray:
    """What each part adds to the gap between a slice's CDF and the whole one, in rows."""
    sizes, stops = table[:, -1].sum(axis=0), table.sum(axis=(0, 2))
    centred = table - table.sum(axis=2, keepdims=True) * (sizes / stops[-1])
    return centred - centred[:, -1:] * (stops / stops[-1])[:, None]


def _weighted_sums(weight: np.ndarray, table: np.ndarray) -> Iterator[np.ndarray]:
    """`(draws, points, slices)` in blocks, for `(draws, clusters)` weights of a `(clusters, points, slices)` table."""
    flat = table.reshape(len(table), -1).astype(np.float64)
    for part in spans(len(weight), block_size(flat) // flat.shape[1]):
        yield (weight[part] @ flat).reshape(-1, *table.shape[1:])
