"""What a stream keeps of ranked scores: rows, until bins of their distinct values are smaller."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import isqrt
from typing import Self, TypeVar

import numpy as np

from .._array import (
    EXACT_FLOATS,
    Array,
    arange,
    bits,
    block_size,
    copy,
    extent,
    kind,
    merge_ties,
    namespace,
    on_host,
    parallel_map,
    place,
    sort_by,
    spans,
    widen,
)
from .records import Arrays, Records
from .score_bins import ScoreBins, coarsened, condense, distinct, of_sixteen_bits, stack
from .score_records import ColumnRecords, ScoreRecords
from .stored import Stored, entries, joined, mark_of, n_bytes
from .sweep import Sweep, Sweeps, signed

T = TypeVar("T")

SIXTEEN_BIT_VALUES = 2**16
_BIN_BYTES = 25
_WORTH_FOLDING = 2**20  # scores on the host, where the work on the bins would otherwise outweigh the sort
_WORTH_MERGING, _WORTH_THE_INTERVALS = 2**16, 2**20


def store(
    records: Records, keys: Arrays, per_key: int, borrowed: bool, aligned: bool, max_bins: int | None, metric: str
) -> Stored:
    """As `Stored.of`, in the form that suits the records."""
    if keys or aligned or type(records) not in (ScoreRecords, ColumnRecords):
        return Stored.of(records, keys, per_key, borrowed, aligned)
    if getattr(records, "pairs", False):
        if max_bins is not None:
            raise ValueError(f"max_bins cannot cap {metric}, which ranks each pair of classes. Use multi_class='ovr'.")
        return Stored.of(records, keys, per_key, borrowed, aligned)
    _, scores, *offsets = records.arrays
    is_narrow = kind(scores) == "float" and bits(scores) == 16 and not offsets
    narrow = str(scores.dtype).rpartition(".")[2] if is_narrow else None
    return replace(StoredScores.of(records, keys, per_key, borrowed, aligned), max_bins=max_bins, narrow=narrow)


@dataclass(frozen=True)
class StoredScores(Stored):
    bins: ScoreBins | None = None
    max_bins: int | None = None
    narrow: str | None = None
    """The type of all the scores so far, if it has 16 bits, so that bins of a fixed number are exact."""

    @property
    def _width(self) -> int:
        return len(self.blank.classes) if isinstance(self.blank, ColumnRecords) else 1

    def merge(self, other: Self) -> Self:
        both = [own for own in (self.bins, other.bins) if own is not None]
        bins = self._trimmed(both) if len(both) == 2 else next(iter(both), None)
        return replace(
            Stored.merge(self, other), bins=bins, narrow=self.narrow if self.narrow == other.narrow else None
        )

    def _trimmed(self, parts: list[ScoreBins]) -> ScoreBins:
        bins = condense(parts, self.max_bins or sum(part.score.shape[1] for part in parts))
        xp = namespace(bins.score)
        used = max(1, int(xp.max(xp.count_nonzero(bins.positive + bins.negative, axis=1))))
        return ScoreBins(*(copy(x[:, : min(used, x.shape[1])]) for x in bins))

    def bounded(self, may_wait: bool) -> Self:
        has_bins = self.max_bins is not None or self.narrow is not None
        if has_bins and self.chunks and on_host(self.chunks[0]["rows.1"]) and self.size * self._width < _WORTH_FOLDING:
            return self
        if self.max_bins is not None:
            return self._folded(self.max_bins) if 2 * self.size >= self.max_bins else self
        if self.narrow is not None and 4 * self.size > _BIN_BYTES * SIXTEEN_BIT_VALUES:
            return self._folded(SIXTEEN_BIT_VALUES)
        return Stored.bounded(self, may_wait)

    def compacted(self) -> Self:
        if self.max_bins is not None:
            return self._folded(self.max_bins)
        if self.narrow is not None and self.chunks and not on_host(self.chunks[0]["rows.1"]):
            # `bounded` keeps the rows few, and a sort to merge them would cost more than the metric's own.
            return Stored.compacted(self) if self.bins is None else self._folded(SIXTEEN_BIT_VALUES)
        own = Stored.compacted(self)
        if own is self or not own._repeats_enough():
            return own
        records = own._records(own.chunks[0])
        is_on_host = on_host(records.arrays[1])
        bins = stack(own._by_part(lambda part: (_sorted_bins if is_on_host else distinct)(*_sweeps(records, part))))
        if own.bins is not None or is_on_host:
            bins = own._trimmed([bins] if own.bins is None else [own.bins, bins])
        if n_bytes(bins) > n_bytes([*own.chunks[0].values(), *(own.bins or ())]):
            return own
        return replace(own, chunks=(), size=0, settled=0, is_summed=True, bins=bins)

    def _repeats_enough(self) -> bool:
        """Whether a sample of the rows has so many ties that sorting them all may well save memory."""
        (chunk,), n = self.chunks, self.size
        size, scores = n_bytes(chunk.values()), chunk["rows.1"]
        # Bins would cost a few rows their intervals.
        if size < (_WORTH_MERGING if self.bins is not None or self.has_frequencies else _WORTH_THE_INTERVALS):
            return False
        if kind(scores) == "int" and max(map(abs, extent(scores))) > EXACT_FLOATS:
            return False
        m = min(n // 2, 16 * isqrt(n) + 1)
        index = place(np.random.default_rng(0).choice(n, m, replace=False, shuffle=False), scores)
        xp, sample = namespace(scores), self._records(entries(chunk, index))
        rising = xp.sort(widen(_sweeps(sample, slice(0, 1))[0][0, :]))
        # Of so many equally likely values, a sample would hold this many distinct ones.
        most = size / (_BIN_BYTES * self._width)
        return m - int(xp.count_nonzero(rising[1:] == rising[:-1])) < -most * np.expm1(-m / most)

    def _by_part(self, function: Callable[[slice], T]) -> list[T]:
        like = self.chunks[0]["rows.1"] if self.bins is None else self.bins.score
        n = self.size + (0 if self.bins is None else 2 * self.bins.score.shape[1])
        return parallel_map(function, spans(self._width, 4 * block_size(like) // n), None if on_host(like) else 1)

    def _folded(self, max_bins: int) -> Self:
        """With the rows moved into the bins. No shape depends on a value on a device."""
        if not self.chunks:
            return self
        chunk = {**joined(self.chunks)}
        by_value = self.max_bins is None and not on_host(chunk["rows.1"])
        is_masked = by_value and "weight" in chunk and kind(chunk["weight"]) == "bool" and chunk["weight"].ndim == 1
        mask = chunk.pop("weight") if is_masked else None
        records = self._records(chunk)

        def fold(part: slice) -> ScoreBins:
            scores, weight = _sweeps(records, part)
            xp = namespace(scores)
            old = [] if self.bins is None else [ScoreBins(*(x[part, :] for x in self.bins))]
            if on_host(scores):  # waiting costs nothing here, and ties go fastest through the sort
                new = _host_bins(scores, weight, int(old[0].shift[0, 0]) if old else 0, max_bins)
            elif by_value:
                assert self.narrow is not None
                return of_sixteen_bits(self.narrow, scores, weight, mask, old)
            elif kind(weight) == "bool":
                new = ScoreBins.of(scores, weight, ~weight)
            else:
                new = ScoreBins.of(scores, xp.maximum(weight, 0.0), xp.maximum(-weight, 0.0))
            return condense([*old, new], max_bins)

        return replace(self, chunks=(), size=0, settled=0, is_summed=True, bins=stack(self._by_part(fold)))

    def summary(self) -> Sweep | Sweeps | None:
        """Of all its rows, if some are in bins. It must be compacted."""
        if self.bins is None:
            return None
        records, bins = self._records(self.chunks[0]) if self.size else None, self.bins

        def sweep(part: slice) -> Sweep:
            xp, (score, positive, negative) = namespace(bins.score), (x[part, :] for x in bins[:3])
            binned = Sweep.of(xp.concat([score, score], axis=1), xp.concat([positive, -negative], axis=1))
            return binned if records is None else binned.merge(Sweep.of(*_sweeps(records, part)))

        return self._wrap(self._by_part(sweep))

    def _wrap(self, sweeps: list[Sweep]) -> Sweep | Sweeps:
        if isinstance(self.blank, ColumnRecords):
            return Sweeps.of(sweeps, self.blank.classes)
        assert isinstance(self.blank, ScoreRecords)
        sweep = Sweep(sweeps[0].scores[0, :], sweeps[0].signed_weight[0, :], self.blank.logits)
        sweep.whole = not self.blank.weighted
        return sweep

    @property
    def has_frequencies(self) -> bool:
        """Whether its bins are counts of rows, which can be resampled."""
        return isinstance(self.blank, ScoreRecords) and self.blank.origin.repeats == 1 and not self.blank.weighted

    def why_not_resampled(self) -> str | None:
        if self.bins is None or (self.is_exact and self.has_frequencies):
            return None
        return "its rows have been merged by score" if self.is_exact else "max_bins has merged its scores"

    @property
    def is_exact(self) -> bool:
        return self.bins is None or not namespace(self.bins.mixed).any(self.bins.mixed)

    def restored(self) -> tuple[Records, Arrays]:
        """With bins, it must have one sweep: then a record for each score and class, with their weight."""
        if not isinstance(sweep := self.summary(), Sweep):
            return Stored.restored(self)
        bins = ScoreBins.of_sorted(sweep.scores[None, :], sweep.signed_weight[None, :])
        xp, (score, positive, negative) = namespace(bins.score), (x[0, :] for x in bins[:3])
        weight = xp.concat([positive, negative])
        (used,) = xp.nonzero(weight > 0)
        return replace(
            self.blank, arrays=(used < score.shape[0], score[used % score.shape[0]]), weight=weight[used]
        ), {}

    def reordered(self, best: bool) -> Sweep | Sweeps:
        """With each mixed bin's positives all above its negatives, or all below."""
        assert self.bins is not None
        _, positive, negative, mixed, _ = self.bins
        xp = namespace(positive)
        rank = widen(arange(positive.shape[1], positive))
        moved = rank + widen(mixed) * (0.25 if best else -0.25)
        scores = xp.concat([moved, xp.broadcast_to(rank, mixed.shape)], axis=1)
        return self._wrap([Sweep.of(scores, xp.concat([positive, -negative], axis=1))])

    def arrays(self) -> Arrays:
        bins = {} if self.bins is None else {f"bins.{name}": x for name, x in self.bins._asdict().items()}
        return Stored.arrays(self) | bins

    def with_arrays(self, arrays: Arrays) -> Self:
        bins = {name.removeprefix("bins."): x for name, x in arrays.items() if mark_of(name) == "bins"}
        return replace(Stored.with_arrays(self, arrays), bins=ScoreBins(**bins) if bins else None)


def _sweeps(records: Records, part: slice) -> tuple[Array, Array]:
    """Scores and signed weights, `(sweeps, records)`."""
    if isinstance(records, ColumnRecords):
        return records.columns(part)[:2]
    return records.arrays[1][None, :], signed(records.arrays[0], records.weight)[None, :]


def _sorted_bins(scores: Array, signed_weight: Array) -> ScoreBins:
    return ScoreBins.of_sorted(*sort_by(scores, signed_weight, descending=True))


def _host_bins(scores: Array, signed_weight: Array, shift: int, max_bins: int) -> ScoreBins:
    if len(scores) > 1:
        return _sorted_bins(scores, signed_weight)
    values, weight = scores[0], signed_weight[0]
    sides = (weight, None) if kind(weight) == "bool" else (weight > 0, abs(weight))
    return coarsened(*sort_by(*(merge_ties(values, *sides) or (values, weight)), descending=True), shift, max_bins)
