"""Predicted probabilities, or their logits, checked."""

from .._array import Array, RowSummary
from .._intake import (
    HAS_SOFTMAX,
    NOT_NAN,
    PROBABILITY,
    Batch,
    Options,
    Range,
    binary_scores,
    choose_columns,
    indicators,
    numeric_prediction,
    sums_to_one,
)


def two_way(batch: Batch, options: Options) -> tuple[Batch, Array, Array, Range]:
    """Binary or multilabel truth, probabilities or logits, and the range that those must be in."""
    if batch.truth.ndim == 2:
        batch, _ = choose_columns(batch, options)
        scores, (truth,) = numeric_prediction(batch), indicators(batch, [batch.truth])
    else:
        binary, scores = binary_scores(batch, options)
        truth = binary.masks[0]
    return batch, truth, scores, NOT_NAN if options.from_logits else PROBABILITY


def fields_to_check(options: Options) -> frozenset[str]:
    return frozenset({"log_sum"} if options.from_logits else {"improbable", "total"})


def checked_rows(batch: Batch, options: Options, truth: Array | None, other_reading: str) -> RowSummary:
    """Of class probabilities or logits. `other_reading` is the option that rows with other sums may need."""
    assert batch.scores is not None
    rows = batch.row_summary(truth)
    if options.from_logits:
        batch.require(rows.log_sum, HAS_SOFTMAX)
        return rows
    if batch.flags is None:
        batch.watch(rows.total)
        if batch.extent(rows.improbable)[1]:
            batch.require(batch.scores.matrix(), PROBABILITY)
    else:
        batch.require(rows.total, NOT_NAN)
        batch.refuse(rows.improbable, PROBABILITY.fault.format(name=batch.rows.arguments[1], found=""))
    batch.require(rows.total, sums_to_one(batch.scores.view, f"Pass probabilities, or {other_reading}.", warns=True))
    return rows
