"""Records of scores, and how they are swept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from .._array import (
    Array,
    arange,
    as_index,
    block_size,
    log_softmax,
    merge_ties,
    namespace,
    place,
    sort_by,
    spans,
    tally,
    to_host,
    widen,
)
from .records import Records, Resampler
from .sweep import Sweep, Sweeps, signed, sorted_once


@dataclass(slots=True)
class ScoreRecords(Records):
    """Whether each element is positive, and its score."""

    logits: bool = False
    coarse: bool = False
    """Whether the sweep needs no thresholds, and only the steps next to a positive."""

    def summary(self) -> Sweep:
        positive, scores = self.arrays
        if merged := merge_ties(scores, positive, self.weight):
            sweep = Sweep.of(*merged, self.logits)
            sweep.whole = self.weight is None
            return sweep
        return Sweep.of(scores, signed(positive, self.weight), self.logits, coarse=self.coarse)

    def resampler(self, unit: Array | None) -> Resampler:
        return sorted_once(self.arrays[1], signed(self.arrays[0], self.weight), unit, self.logits)


Part = Callable[[], tuple[Array, Array, Array | None]]
"""Makes scores and signed weights `(sweeps, records)`, and says which records those are, or None for all."""


@dataclass(slots=True)
class ColumnRecords(Records):
    """The truth, as a column number or as an indicator for each column, and a score for each column.

    Two more arrays, if there are any, are `softmax_offsets`: the scores are then ranked by their softmax.
    """

    classes: np.ndarray
    pairs: bool = False
    coarse: bool = True

    def summary(self) -> Sweeps:
        return self._sweeps([lambda part=part: Sweep.of(*part()[:2], coarse=self.coarse) for part in self._parts()])

    def resampler(self, unit: Array | None) -> Resampler:
        prepared = []
        for part in self._parts():
            scores, signed_weight, records = part()
            prepared.append(
                sorted_once(
                    scores, signed_weight, unit if records is None else records if unit is None else unit[records]
                )
            )
        return lambda counts: self._sweeps([partial(sweep, counts) for sweep in prepared])

    def _scores(self, columns: slice = slice(None)) -> Array:
        _, scores, *offsets = self.arrays
        return log_softmax(scores[:, columns], *offsets) if offsets else scores[:, columns]

    def _indicators(self) -> Array:
        truth, scores = self.arrays[:2]
        return truth if truth.ndim == 2 else as_index(truth)[:, None] == arange(scores.shape[1], truth)

    def by_row(self) -> Sweep:
        """An unweighted sweep for each record, over its labels."""
        weight = self.weight if self.weight is not None and self.weight.ndim == 2 else None
        # Not `Sweep.of`, which may wait for a device: a stream calls this at each update.
        return Sweep(*sort_by(self._scores(), signed(self._indicators(), weight), descending=True))

    def of_columns(self, chosen: np.ndarray) -> "ColumnRecords":
        """Only these classes, each against all the others."""
        (truth, scores, *offsets), index = self.arrays, place(chosen, self.arrays[1])
        arrays = as_index(truth)[:, None] == index, namespace(scores).take(scores, index, axis=1), *offsets
        return replace(self, arrays=arrays, classes=self.classes[chosen])

    def pooled(self) -> ScoreRecords:
        """All the columns as one binary problem."""
        xp, k, weight = namespace(self.arrays[1]), len(self.classes), self.weight
        if weight is not None:
            weight = xp.repeat(weight, k) if weight.ndim == 1 else xp.reshape(weight, (-1,))
        arrays = xp.reshape(self._indicators(), (-1,)), xp.reshape(self._scores(), (-1,))
        return ScoreRecords(arrays, weight, self.origin._replace(repeats=k), coarse=True)

    def _sweeps(self, parts: Sequence[Callable[[], Sweep]]) -> Sweeps:
        names = self.classes
        if self.pairs:
            pairs = combinations(self.classes.tolist(), 2)
            names = np.fromiter((pair for a, b in pairs for pair in ((a, b), (b, a))), object)
        return Sweeps(parts, names, self.pairs, self.arrays[1])

    def _parts(self) -> list[Part]:
        truth, scores = self.arrays[:2]
        n, k = scores.shape
        if self.pairs:
            order = namespace(truth).argsort(as_index(truth))
            bounds = np.cumulative_sum(to_host(tally((truth,), (k,))), include_initial=True).tolist()
            members = [order[bounds[c] : bounds[c + 1]] if bounds[c] < n else order[:0] for c in range(k)]
            return [partial(self._pair, a, b, members[a], members[b]) for a, b in combinations(range(k), 2)]
        return [partial(self.columns, columns) for columns in spans(k, max(1, 4 * block_size(scores) // n))]

    def columns(self, columns: slice) -> tuple[Array, Array, None]:
        truth, weight = self.arrays[0], self.weight
        if truth.ndim == 2:
            positive = truth[:, columns].T
        else:
            positive = (arange(columns.stop - columns.start, truth) + columns.start)[:, None] == as_index(truth)
        weight = weight[:, columns].T if weight is not None and weight.ndim == 2 else weight
        return self._scores(columns).T, signed(positive, weight), None

    def _pair(self, a: int, b: int, of_a: Array, of_b: Array) -> tuple[Array, Array, Array]:
        xp = namespace(of_a)
        records = xp.concat([of_a, of_b])
        is_a = arange(records.shape[0], records) < of_a.shape[0]
        weight = None if self.weight is None else self.weight[records]
        if records.shape[0] == 0:  # a sweep needs an entry, so lend it one without weight
            records = arange(1, records)
            is_a, weight = records > 0, widen(records)
        _, scores, *offsets = self.arrays
        scores = xp.stack([scores[:, a][records], scores[:, b][records]], axis=1)
        if offsets:
            scores = log_softmax(scores, *(x[records] for x in offsets))
        return scores.T, signed(xp.stack([is_a, ~is_a]), weight), records
