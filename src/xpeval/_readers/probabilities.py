"""Readers for metrics of predicted probabilities."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from .._array import (
    Array,
    Term,
    apply_term,
    as_index,
    bucketize,
    equal,
    extent,
    is_within,
    log_softmax,
    map_rows,
    namespace,
    on_host,
    pick,
    place,
    row_argmax,
    row_sum,
    sigmoid,
    softmax_offsets,
    widen,
)
from .._intake import (
    Elements,
    Options,
    as_count,
    binary_scores,
    check_choice,
    choose_columns,
    indicators,
    numeric_prediction,
    refuse_nan,
    refuse_non_probabilities,
    true_columns,
)
from .._states import BinRecords, Order, Reduced, ScoreRecords, TermRecords
from .._undefined import warn
from .base import ClassReader
from .labels import refuse_multilabel, row_weights
from .ranks import refuse_undefined_softmax, row_sum_error

MAX_BINS, MAX_BINS_IN_ALL = 1_000_000, 2**28


def _two_way(elements: Elements, options: Options) -> tuple[Elements, Array, Array, Callable[[], None]]:
    """Binary or multilabel truth, probabilities or logits, and the check of those."""
    if elements.truth.ndim == 2:
        elements, _ = choose_columns(elements, options)
        (truth,), scores = indicators(elements, [elements.truth]), numeric_prediction(elements)
    else:
        binary, scores = binary_scores(elements, options)
        truth = binary.masks[0]
    check = refuse_nan if options.from_logits else refuse_non_probabilities
    return elements, truth, scores, partial(elements.rows.refuse, check, scores)


class Block(NamedTuple):
    """Some rows of class probabilities, or of logits with their `softmax_offsets`."""

    scores: Array
    offsets: tuple[Array, ...] = ()

    def at(self, column: Array) -> Array:
        """Each row's probability in one column, or for logits its log."""
        own = pick(self.scores, column)
        return log_softmax(own[:, None], *self.offsets)[:, 0] if self.offsets else widen(own)

    def probabilities(self) -> Array:
        return namespace(self.scores).exp(log_softmax(self.scores, *self.offsets)) if self.offsets else self.scores


def _by_block(
    elements: Elements, options: Options, function: Callable[[Block, Array], tuple[Array, ...]], truth: Array
) -> list[Array]:
    """`function(block, truth)` over checked class scores."""
    scores, suspect = elements.scores, list[bool]()

    def run(block: Array, truth: Array) -> tuple[Array, ...]:
        if options.from_logits:
            offsets = softmax_offsets(block)
            return (*function(Block(block, offsets), truth), offsets[1])
        if not elements.rows.screened:  # on the host, a block is quickest to check while it is in the cache
            suspect.append(not (on_host(block) and is_within(block, 0, 1)))
        return (*function(Block(block), truth), row_sum(block))

    *results, sums = map_rows(run, elements.prediction, truth) if scores is None else scores.map(run, truth)
    name = elements.rows.arguments[1]
    if options.from_logits:
        elements.rows.refuse(refuse_undefined_softmax, sums)
    elif not elements.rows.screened:
        if any(suspect):
            elements.rows.refuse(refuse_non_probabilities, elements.prediction if scores is None else scores.matrix())
        if (worst := row_sum_error(elements, *extent(sums))) is not None:
            mend = "multilabel=True to score each column alone" if scores is None else "from_logits=True for logits"
            warn(f"A row of {name} sums to {worst:.6g}, not to one. Pass probabilities, or {mend}.", UserWarning)
    return results


@dataclass(frozen=True, slots=True)
class Loss:
    """One loss in each of the forms that predictions take."""

    binary: Term
    """Of a 0/1 truth and a probability. NaN if that is not one."""
    binary_logit: Term
    classes: Callable[[Array, Block], Array]
    """Of a block's truth, as columns or (for probabilities alone) as indicators, and its class scores."""


@dataclass(slots=True, unsafe_hash=True)
class LossReader(ClassReader):
    """A loss for each element. A 2-D truth is one-hot, unless `multilabel` or `from_logits` is set."""

    loss: Loss = field(kw_only=True)

    def read_elements(self, elements: Elements) -> TermRecords:
        if elements.scores is not None:
            truth = true_columns(elements, self).codes[0]
        elif elements.truth.ndim == 2 and not (self.multilabel or self.from_logits):
            (truth,), _ = indicators(elements, [elements.truth]), numeric_prediction(elements)
        else:
            elements, truth, scores, check = _two_way(elements, self)
            term = self.loss.binary_logit if self.from_logits else self.loss.binary
            if not self.from_logits or (elements.weight is None and not elements.rows.screened):
                diagnose = None if elements.rows.screened else check
                return TermRecords((truth, scores), elements.weight, elements.origin, (Reduced(term),), diagnose)
            check()
            return _loss_records(apply_term(term, truth, scores), elements.weight, elements)

        (losses,) = _by_block(elements, self, lambda block, y: (self.loss.classes(y, block),), truth)
        return _loss_records(losses, row_weights(elements), elements)


def _loss_records(losses: Array, weight: Array | None, elements: Elements) -> TermRecords:
    if weight is not None:  # a weight of 0 must remove even the infinite loss of a masked logit
        losses = namespace(losses).where((weight if weight.ndim == losses.ndim else weight[:, None]) > 0, losses, 0.0)
    return TermRecords.of_values(losses, weight, elements.origin)


@dataclass(slots=True, unsafe_hash=True)
class EventReader(ClassReader):
    """An event and its probability: the positive class, or with more classes, that the top class is right."""

    single_label: bool = False

    def read_elements(self, elements: Elements) -> ScoreRecords:
        if self.single_label:
            refuse_multilabel(elements)
        if elements.scores is not None and elements.scores.n_classes > 2:
            event, confidence = _by_block(elements, self, self._top, true_columns(elements, self).codes[0])
        else:
            elements, event, scores, check = _two_way(elements, self)
            check()
            confidence = sigmoid(scores) if self.from_logits else scores
        return ScoreRecords((event, confidence), elements.weight, elements.origin)

    def _top(self, block: Block, truth: Array) -> tuple[Array, Array]:
        xp, best = namespace(block.scores), as_index(row_argmax(block.scores))
        confidence = block.at(xp.maximum(best, 0))
        return equal(truth, best), xp.exp(confidence) if block.offsets else confidence


@dataclass(slots=True, unsafe_hash=True)
class BinReader(ClassReader):
    """Events, in bins of their probability."""

    n_bins: int = 15
    strategy: str = "uniform"
    single_label: bool = False

    def events(self) -> EventReader:
        return EventReader(**self.shared(), single_label=self.single_label)

    def read_elements(self, elements: Elements) -> BinRecords:
        if as_count("n_bins", self.n_bins) > MAX_BINS:
            raise ValueError(f"n_bins={self.n_bins:,} is over the limit of {MAX_BINS:,}. Pass fewer.")
        if elements.truth.ndim == 2 and self.n_bins * (columns := elements.truth.shape[1]) > MAX_BINS_IN_ALL:
            raise ValueError(
                f"n_bins={self.n_bins:,} for each of {columns:,} labels is over the limit of {MAX_BINS_IN_ALL:,} "
                "in all. Pass fewer."
            )
        check_choice("strategy", self.strategy, ("uniform", "quantile"))
        return self.finish(self.events().read_elements(elements))

    def finish(self, events: ScoreRecords) -> BinRecords:
        event, confidence, weight = events.arrays[0], widen(events.arrays[1]), events.weight
        xp = namespace(confidence)
        edges = np.arange(1, self.n_bins) * (1 / self.n_bins)
        full = weight if weight is None or weight.ndim == confidence.ndim else weight[:, None]
        if self.strategy == "quantile" and edges.size:
            flat = None if full is None else xp.reshape(xp.broadcast_to(full, confidence.shape), (-1,))
            # Through percentages, so that an edge rounds as it does in np.percentile.
            edges = Order.of(xp.reshape(confidence, (-1,)), flat).quantiles(edges * 100 / 100)
        index = bucketize(confidence, place(np.concatenate([edges, [np.inf]]), confidence))
        arrays = index, event, confidence if full is None else confidence * full
        return BinRecords(arrays, weight, events.origin, self.n_bins)
