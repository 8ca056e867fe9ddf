"""Small batches that are like the last one wait in a buffer, and are then read as one."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from .._array import (
    WORTH_A_KERNEL,
    Array,
    ArrayLike,
    Buffer,
    as_index,
    block_size,
    buffer_for,
    fuses,
    on_host,
    place,
)
from .._intake import Batch, ClassScores
from .._states import Arrays
from .members import MetricSet
from .shortcut import Shortcut
from .stream import extended
from .streams import Arrived, Streams


def flattened(new: Arrived, metrics: MetricSet, state: Streams) -> Arrays | None:
    """A batch as arrays with an entry for each element. None if it must be read at once."""
    first, *others = new.batches.values()
    nested, view = first.origin.per_row > 1, first.prediction if first.scores is None else first.scores.view
    if (
        first.grid is not None
        or metrics.needs_whole_rows
        or (nested and (others or (new.keys.keys() - {"ids"} and not on_host(view))))
    ):
        return None
    is_large = fuses(view) and prod(view.shape) > WORTH_A_KERNEL
    if is_large and (first.scores is not None or all(stream.is_screened for stream in state.streams.values())):
        return None
    if others and any(x.origin.per_row > 1 or _shapes(x) != _shapes(first) for x in others):
        return None
    if nested and first.scores is not None:
        if prod(view.shape) > block_size(view) // 8:
            return None
        view = first.scores.matrix()
    arrays = {"truth": first.truth, "prediction": view, "sample_weight": first.weight, "one_hot": first.one_hot}
    arrays |= (first.extra or {}) | (new.keys_for(first, by_element=True) if new.keys else {})
    return {name: x for name, x in arrays.items() if x is not None}


def _shapes(batch: Batch) -> tuple[Any, ...]:
    """Streams for which these are equal can be read from one buffer."""
    prediction = batch.prediction if batch.scores is None else batch.scores.view
    return batch.truth.shape, prediction.shape, id(batch.one_hot), [*(batch.extra or ())]


def signature(new: Arrived, arrays: Arrays) -> Any:
    """Batches for which this is equal pass the same checks of shapes and types."""
    rows, batch = new.rows, next(iter(new.batches.values()))
    shapes = [(name, type(x), x.device, x.dtype, x.shape[1:]) for name, x in arrays.items()]
    text = rows.text is None, rows.predicts_text, rows.columns, rows.levels
    return shapes, text, rows.whole_weights, rows.has_truth, rows.device.tensors, batch.origin.per_row > 1


class Pending:
    """Adding a batch is one step, which a failure cannot leave half done."""

    buffer: Buffer
    __slots__ = ("_extra", "_names", "_rows", "_text", "buffer", "shortcut", "signature")

    def __init__(self, given: tuple[ArrayLike, ...], new: Arrived, arrays: Arrays, last: "Pending | None") -> None:
        """`last` has been flushed."""
        self.signature, self._names = signature(new, arrays), [*arrays]
        self.buffer = last.buffer if last and last.signature == self.signature else buffer_for([*arrays.values()])
        self._rows = replace(new.rows, truth=None, prediction=None, weight=None, extra=None, text=None)
        self._rows.device, self._extra = new.rows.device.emptied(), [*(new.rows.extra or ())]
        self._text: dict[str, int] = {}
        self.shortcut = Shortcut.of(given, new, arrays)

    def emptied(self) -> "Pending":
        twin = Pending.__new__(Pending)
        for name in self.__slots__:
            setattr(twin, name, getattr(self, name))
        twin.buffer, twin._text = self.buffer.emptied(), {}
        return twin

    def add_like(self, given: tuple[ArrayLike, ...]) -> bool:
        """Add `(y_true, y_pred, sample_weight, by, groups)` if the shortcut takes them, and there is room."""
        (y_true, y_pred, weight, by, groups), shortcut = given, self.shortcut
        if shortcut is None or (type(y_true), type(y_pred), type(weight), type(by), type(groups)) != shortcut.kinds:
            return False
        return (arrays := shortcut.arrays(given, self._text)) is not None and self.buffer.add(arrays)

    def add(self, new: Arrived, arrays: Arrays) -> bool:
        """False if there is no room. The state knows the batch's subgroups."""
        if self.shortcut is not None and self.shortcut.subgroups:
            self.shortcut.learn(new.names)
        if new.rows.text is not None:
            codes = np.array([self._text.setdefault(item, len(self._text)) for item in new.rows.text])
            coded = ("truth", "prediction")[: 1 + new.rows.predicts_text]
            arrays = arrays | {name: _looked_up(codes, arrays[name]) for name in coded}
        return self.buffer.add([*arrays.values()])

    def flushed(self, state: Streams, metrics: MetricSet) -> Streams:
        """`state`, with these batches."""
        stops = self.buffer.stops
        if not stops:
            return state
        keys, streams = dict(zip(self._names, self.buffer.joined(), strict=True)), {}
        truth, prediction, weight, one_hot = (
            keys.pop(name, None) for name in ("truth", "prediction", "sample_weight", "one_hot")
        )
        extra = {name: keys.pop(name) for name in self._extra} or None
        text = np.array([*self._text], object) if self._text else None
        rows = replace(self._rows, truth=truth, prediction=prediction, weight=weight, text=text)
        with rows.device.scope():
            for name, stream in state.streams.items():
                scores = ClassScores(prediction) if stream.layout.has_scores else None
                batch = Batch(rows, truth, None if scores else prediction, scores, weight, extra=extra, one_hot=one_hot)
                arguments = metrics.by_stream[name], metrics, batch, keys, stops, state.n_batches, self.buffer.is_reused
                streams[name] = extended(stream, *arguments)
        return state._replace(streams=streams, n_batches=state.n_batches + len(stops))


def _looked_up(table: np.ndarray, codes: Array) -> Array:
    return table[codes] if on_host(codes) else place(table, codes)[as_index(codes)]
