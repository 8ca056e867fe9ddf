"""The state of a callable that xpeval knows nothing about: the rows as they came."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._array import MISSING_TEXT, Array, arange, as_index, copy, namespace, place, to_host
from .._intake import NAN, NOT_NAN, Batch, Rows, key_of
from .base import State
from .records import Records, Resampler


@dataclass(slots=True)
class WholeRecords(Records):
    """The truth and the predictions. Text is held as its keys."""

    text: tuple[str, ...] = ()
    predicts_text: bool = False
    rows: Rows | None = None
    """Once they are finished: where their results belong."""
    counts: Array | None = None
    """`(resamples, records)`, for a summary of resamples."""

    def unite(self, other: Self) -> Self:
        return replace(Records.unite(self, other), text=tuple(sorted({*self.text, *other.text})))

    def summary(self) -> Self:
        return self

    def resampler(self, unit: Array | None) -> Resampler:
        xp = namespace(self.arrays[0])
        return lambda counts: replace(self, counts=counts if unit is None else xp.take(counts, unit, axis=1))

    def call(self, function: Callable[..., Any]) -> Any:
        """`function` of copies of the rows, which it may write to."""
        assert self.rows is not None
        like, export = self.arrays[0], self.rows.device.export
        if self.counts is not None:
            index, own = arange(like.shape[0], like), replace(self, counts=None)
            drawn = (namespace(like).repeat(index, as_index(self.counts[i, :])) for i in range(self.counts.shape[0]))
            return place([float(own.take(rows).call(function)) for rows in drawn], like)
        truth, prediction = (
            self._spelled(x) if self.text and is_text else export(copy(x))
            for x, is_text in zip(self.arrays, (True, self.predicts_text), strict=True)
        )
        weights = {"sample_weight": export(copy(self.weight))} if self.weighted else {}
        value = function(truth if self.rows.has_truth else None, prediction, **weights)
        return place(value, like) if isinstance(value, int | float) else value

    def _spelled(self, keys: Array) -> np.ndarray:
        known = np.array([key_of(item) for item in self.text])
        order = known.argsort()
        return np.array(self.text, object)[order[known.searchsorted(to_host(keys), sorter=order)]]


@dataclass(frozen=True, slots=True)
class WholeState(State):
    needs_truth = False

    @property
    def arrangement(self) -> Hashable:
        return self

    def arrange(self, rows: Rows, class_axis: int | None = None) -> Batch:
        if rows.weight is not None and rows.weight.shape != rows.truth.shape[:1]:
            raise ValueError(f"sample_weight has shape {tuple(rows.weight.shape)}. Pass a weight for each row.")
        return Batch(rows, rows.truth, rows.prediction, None, rows.weight)

    def records(self, batch: Batch) -> WholeRecords:
        rows, arrays, xp = batch.rows, [batch.truth, batch.prediction], namespace(batch.truth)
        for i, (x, name) in enumerate(zip(arrays, rows.arguments, strict=True)):
            flat = xp.reshape(x, (x.shape[0], -1))
            if rows.text is None or (i and not rows.predicts_text):
                batch.require(flat, NOT_NAN, name)
                continue
            index = as_index(xp.reshape(x, (-1,)))
            missing = xp.reshape(place(rows.text == MISSING_TEXT, x)[index], flat.shape)
            batch.refuse(missing, NAN.format(name=name, found=""))
            arrays[i] = xp.reshape(place([key_of(item) for item in rows.text], x)[index], x.shape)
        text = () if rows.text is None else tuple(rows.text)
        return WholeRecords(tuple(arrays), batch.weight, batch.origin, text, rows.predicts_text)

    def finish(self, records: WholeRecords, rows: Rows) -> WholeRecords:
        return replace(records, rows=rows)
