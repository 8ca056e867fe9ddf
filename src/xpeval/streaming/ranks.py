"""The state of ranking metrics: rows, until a tally of their distinct scores is smaller."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._array import (
    EXACT_FLOATS,
    Array,
    arange,
    as_index,
    block_size,
    copy,
    extent,
    gather,
    kind,
    namespace,
    on_host,
    parallel_map,
    place,
    sort_by,
    spans,
    steps,
    tally,
    widen,
)
from .._states import ColumnRecords, Records, ScoreRecords, Sweep, Sweeps, signed
from .stores import Arrays, RowStore, n_bytes

SIXTEEN_BIT_VALUES = 2**16
_ENTRY_BYTES = 25
_WORTH_KEEPING = 2**20
_KEY_BITS = 52


class Tally(NamedTuple):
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
    def of(cls, score: Array, positive: Array, negative: Array) -> "Tally":
        xp = namespace(score)
        wide = widen(score)
        mixed = xp.abs(wide) >= float(EXACT_FLOATS) if kind(score) == "int" else xp.zeros_like(wide, dtype=xp.bool)
        return cls(wide, widen(positive), widen(negative), mixed, 0 * as_index(mixed[:, :1]))

    @classmethod
    def of_sorted(cls, scores: Array, mass: Array) -> "Tally":
        table = steps(scores, mass).table()
        return cls.of(table.thresholds, table.tp[:, 1:] - table.tp[:, :-1], table.fp[:, 1:] - table.fp[:, :-1])


def _key(score: Array) -> Array:
    """Rising integers on a scale that is like the logit between 0 and 1, and logarithmic outside."""
    xp = namespace(score)
    warped = xp.asinh(score * 2.0**14) + xp.asinh((score - 1) * 2.0**14)
    return as_index(xp.floor(xp.clip(warped, -1500.0, 1500.0) * 2.0**40)) + 2 ** (_KEY_BITS - 1)


def condense(parts: list[Tally], max_bins: int) -> Tally:
    """Join tallies, dropping as few bits of the key as leaves `max_bins` bins. No shape depends on a value.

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
    return Tally(least, by_bin(positive), by_bin(negative), (by_bin(mixed) > 0) | (least != gather(score, last)), shift)


class RankStore(RowStore):
    def __init__(self, template: Records, max_bins: int | None) -> None:
        super().__init__(template)
        self.max_bins = max_bins
        self.tally: Tally | None = None
        self.sixteen_bits = False
        """Whether all the scores so far are of one 16-bit type, so that a tally of fixed size is exact."""
        self.weighted = False
        self._width = len(template.classes) if isinstance(template, ColumnRecords) else 1

    def add(self, records: Records, weighted: bool, borrowed: bool) -> None:
        super().add(records, weighted, borrowed)
        if self.max_bins is not None and 2 * self.n_records >= self.max_bins:
            self._fold(self.max_bins)
        elif self.sixteen_bits and 4 * self.n_records > _ENTRY_BYTES * SIXTEEN_BIT_VALUES:
            self._fold(SIXTEEN_BIT_VALUES)

    def _columns(self, part: slice) -> tuple[Array, Array]:
        records = self.records()
        if isinstance(records, ColumnRecords):
            return records.columns(part)[:2]
        return records.arrays[1][None, :], signed(records.arrays[0], records.weight)[None, :]

    def _parts(self, like: Array) -> list[slice]:
        entries = self.n_records + (0 if self.tally is None else 2 * self.tally.score.shape[1])
        return spans(self._width, 4 * block_size(like) // entries)

    def _fold(self, max_bins: int) -> None:
        """Move the rows into the tally."""
        if not self.chunks:
            return
        self.join()
        like = self.chunks[0][0][0]
        xp = namespace(like)

        def fold(part: slice) -> Tally:
            scores, mass = self._columns(part)
            if on_host(scores):  # waiting costs nothing here, and ties go fastest through the sort
                new = Tally.of_sorted(*sort_by(scores, mass, descending=True))
            elif kind(mass) == "bool":
                new = Tally.of(scores, mass, ~mass)
            else:
                new = Tally.of(scores, xp.maximum(mass, 0.0), xp.maximum(-mass, 0.0))
            old = [] if self.tally is None else [Tally(*(x[part, :] for x in self.tally))]
            return condense([*old, new], max_bins)

        self.tally = _stack(parallel_map(fold, self._parts(like), None if on_host(like) else 1))
        self.clear()

    def export(self) -> Arrays:
        return super().export() | (
            {} if self.tally is None else {f"tally.{k}": x for k, x in self.tally._asdict().items()}
        )

    def absorb(self, arrays: Arrays) -> None:
        super().absorb(arrays)
        if "tally.score" in arrays:
            other = Tally(*(arrays[f"tally.{name}"] for name in Tally._fields))
            self.tally = other if self.tally is None else self._joined([self.tally, other])

    def _joined(self, parts: list[Tally]) -> Tally:
        joined = condense(parts, self.max_bins or sum(part.score.shape[1] for part in parts))
        xp = namespace(joined.score)
        used = max(1, int(xp.max(xp.count_nonzero(joined.positive + joined.negative, axis=1))))
        return Tally(*(copy(x[:, : min(used, x.shape[1])]) for x in joined))

    def compact(self) -> None:
        if self.chunks and self.n_records > 1.25 * self._settled:
            self.summary()

    def summary(self) -> Sweep | Sweeps | None:
        """Of all the scores. If a tally of those is much smaller than the state, it becomes the state."""
        self.settle()
        if self.max_bins is not None:
            self._fold(self.max_bins)
        if not self.chunks and self.tally is None:
            return None
        like = self.chunks[0][0][0] if self.tally is None else self.tally.score
        sweeps = parallel_map(self._sweep, self._parts(like), None if on_host(like) else 1)
        if self.chunks and self._shrinks(sweeps):
            self.tally = _stack([Tally.of_sorted(sweep.scores, sweep.mass) for sweep in sweeps])
            self.clear()
        return self._wrap(sweeps)

    def _sweep(self, part: slice) -> Sweep:
        if self.tally is None:
            return Sweep.of(*self._columns(part))
        xp, (score, positive, negative) = namespace(self.tally.score), (x[part, :] for x in self.tally[:3])
        tallied = Sweep.of(xp.concat([score, score], axis=1), xp.concat([positive, -negative], axis=1))
        return tallied.merge(Sweep.of(*self._columns(part))) if self.chunks else tallied

    def _shrinks(self, sweeps: list[Sweep]) -> bool:
        (arrays, weight), xp = self.chunks[0], namespace(sweeps[0].scores)
        size = n_bytes(*arrays, weight, *(self.tally or ()))
        if self.tally is None and not self.is_resampled_by_frequency and size < _WORTH_KEEPING:
            return False  # a tally would cost these rows their intervals
        if kind(arrays[1]) == "int" and max(map(abs, extent(arrays[1]))) > EXACT_FLOATS:
            return False
        distinct = 1 + max(int(xp.max(xp.count_nonzero(s.scores[:, 1:] != s.scores[:, :-1], axis=1))) for s in sweeps)
        return _ENTRY_BYTES * self._width * distinct < size

    def _wrap(self, sweeps: list[Sweep]) -> Sweep | Sweeps:
        if isinstance(self.template, ColumnRecords):
            return Sweeps.of(sweeps, self.template.classes)
        assert isinstance(self.template, ScoreRecords)
        sweep = Sweep(sweeps[0].scores[0, :], sweeps[0].mass[0, :], self.template.logits)
        sweep.whole = not self.weighted
        return sweep

    @property
    def is_resampled_by_frequency(self) -> bool:
        return isinstance(self.template, ScoreRecords) and self.template.origin.repeats == 1 and not self.weighted

    @property
    def is_exact(self) -> bool:
        return self.tally is None or not namespace(self.tally.mixed).any(self.tally.mixed)

    def frequencies(self) -> tuple[Records, Array]:
        """Of one unweighted sweep: a record for each score and class that occurs, and how often it does."""
        sweep = self.summary()
        assert isinstance(sweep, Sweep)
        score, positive, negative = (x[0, :] for x in Tally.of_sorted(sweep.scores[None, :], sweep.mass[None, :])[:3])
        xp = namespace(score)
        count = as_index(xp.concat([positive, negative]))
        arrays = (arange(count.shape[0], count) < score.shape[0])[count > 0], xp.concat([score, score])[count > 0]
        return replace(self.template, arrays=arrays, weight=None), count[count > 0]

    def reordered(self, best: bool) -> Sweep | Sweeps:
        """With each mixed bin's positives all above its negatives, or all below."""
        assert self.tally is not None
        _, positive, negative, mixed, _ = self.tally
        xp = namespace(positive)
        rank = widen(arange(positive.shape[1], positive))
        scores = xp.concat(
            [rank + widen(mixed) * (0.25 if best else -0.25), xp.broadcast_to(rank, mixed.shape)], axis=1
        )
        return self._wrap([Sweep.of(scores, xp.concat([positive, -negative], axis=1))])


def _stack(parts: list[Tally]) -> Tally:
    """Tallies of different sweeps as one, padded to the longest."""
    xp, length = namespace(parts[0].score), max(part.score.shape[1] for part in parts)

    def padded(x: Array) -> Array:
        return xp.concat([x, xp.zeros((x.shape[0], length - x.shape[1]), dtype=x.dtype, device=x.device)], axis=1)

    *bins, shifts = zip(*parts, strict=True)
    score, positive, negative, mixed = (xp.concat([padded(x) for x in arrays]) for arrays in bins)
    return Tally(score, positive, negative, mixed, xp.concat(shifts))
