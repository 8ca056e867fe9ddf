"""Counts by bin of predicted probability."""

from dataclasses import dataclass, replace
from math import prod

import numpy as np

from .._array import (
    Array,
    Draws,
    Namespace,
    apply_term,
    bucketize,
    equal,
    fuses,
    namespace,
    place,
    sigmoid,
    tally,
    widen,
)
from .._intake import Batch, Rows, as_count, check_choice, doubt_columns, true_columns
from .base import ClassState, State
from .labels import refuse_multilabel
from .order import Order
from .probabilities import checked_rows, fields_to_check, two_way
from .records import Records, TableRecords

MAX_BINS, MAX_BINS_IN_ALL = 1_000_000, 2**24


@dataclass(slots=True)
class Bins:
    """The last axis runs over the bins."""

    weight: Array
    observed: Array
    """The weight of the positives."""
    expected: Array
    """The weighted sum of the probabilities."""
    multilabel: bool


@dataclass(slots=True)
class BinRecords(TableRecords):
    """Each element's bin, whether it is positive, and its probability times its weight."""

    n_bins: int
    screens = True

    @property
    def footprint(self) -> int:
        shape = self.arrays[0].shape
        return max(shape[0], 4 * self.n_bins) * prod(shape[1:])

    @property
    def table_shape(self) -> tuple[int, ...]:
        return self.n_bins, 2

    def summary(self, draws: Draws | None = None) -> Bins:
        index, positive, weighted = self.arrays
        table = widen(tally((index, positive), (self.n_bins, 2), self.weight, draws))
        expected = tally((index,), (self.n_bins,), weighted, draws)
        return Bins(table[..., 0] + table[..., 1], table[..., 1], expected, index.ndim == 2)


def _inverse_sum(xp: Namespace, log_sum: Array, _same: Array) -> Array:
    return xp.exp(-log_sum)


def _top_probability(log_sum: Array) -> Array:
    """A GPU takes one pass."""
    return apply_term(_inverse_sum, log_sum, log_sum) if fuses(log_sum) else namespace(log_sum).exp(-log_sum)


@dataclass(slots=True, unsafe_hash=True)
class EventState(ClassState):
    """An event and its probability: the positive class, or with more classes, that the top class is right."""

    def wants(self, n_classes: int) -> frozenset[str]:
        return (
            fields_to_check(self) | ({"best"} if self.from_logits else {"best", "top"})
            if n_classes > 2
            else frozenset()
        )

    def records(self, batch: Batch) -> Records:
        if batch.scores is not None and batch.scores.n_classes > 2:
            truth = true_columns(batch, self).codes[0]
            rows = checked_rows(batch, self, truth, "from_logits=True for logits")
            confidence = _top_probability(rows.log_sum) if self.from_logits else rows.top
            return Records((equal(truth, rows.best), confidence), batch.weight, batch.origin)
        batch, event, scores, valid = two_way(batch, self)
        batch.require(scores, valid)
        return Records((event, sigmoid(scores) if self.from_logits else scores), batch.weight, batch.origin)


@dataclass(slots=True, unsafe_hash=True)
class BinState(EventState):
    """Events, in bins of their probability."""

    n_bins: int = 15
    strategy: str = "uniform"
    single_label: bool = False

    def source(self, batch: Batch) -> State:
        if as_count("n_bins", self.n_bins) > MAX_BINS:
            raise ValueError(f"n_bins={self.n_bins:,} is over the limit of {MAX_BINS:,}. Pass fewer.")
        if batch.truth.ndim == 2 and self.n_bins * (columns := batch.truth.shape[1]) > MAX_BINS_IN_ALL:
            raise ValueError(
                f"n_bins={self.n_bins:,} for each of {columns:,} labels is over the limit of {MAX_BINS_IN_ALL:,} "
                "in all. Pass fewer."
            )
        check_choice("strategy", self.strategy, ("uniform", "quantile"))
        if self.single_label:
            refuse_multilabel(batch)
        if self.is_unstated:
            doubt_columns(batch)
        # Quantiles are known only once all the rows are.
        return EventState(**self.shared()) if self.strategy == "quantile" else replace(self, single_label=False)

    def records(self, batch: Batch) -> Records:
        return self._binned(EventState.records(self, batch))

    def finish(self, records: Records, rows: Rows) -> Records:
        return self._binned(records) if self.strategy == "quantile" else records

    def _binned(self, events: Records) -> BinRecords:
        event, confidence, weight = events.arrays[0], widen(events.arrays[1]), events.weight
        xp, steps = namespace(confidence), np.arange(1, self.n_bins)
        edges = steps * (1 / self.n_bins)
        full = weight if weight is None or weight.ndim == confidence.ndim else weight[:, None]
        if self.strategy == "quantile" and edges.size:
            flat = None if full is None else xp.reshape(xp.broadcast_to(full, confidence.shape), (-1,))
            # Through percentages, so that an edge rounds as it does in np.percentile.
            edges = Order.of(xp.reshape(confidence, (-1,)), flat).quantiles(edges * 100 / 100)
        else:  # a probability on an edge belongs below it, whichever way that edge was rounded
            edges = np.maximum(edges, steps / self.n_bins)
        index = bucketize(confidence, place(np.append(edges, np.inf), confidence))
        arrays = index, event, confidence if full is None else confidence * full
        return BinRecords(arrays, weight, events.origin, int(self.n_bins), weighted=events.weighted)
