"""The state of losses of decision values."""

from dataclasses import dataclass, field
from math import inf

from .._array import Array, Term, arange, as_index, kind, namespace, on_host, row_summary, widen
from .._intake import NOT_NAN, Batch, Range, binary_scores, true_columns
from .base import ClassState
from .labels import refuse_multilabel
from .term_records import Reduced, TermRecords

_HAS_MARGIN = Range(if_nan="{name} holds NaN, or a row of equal infinite scores{found}. Remove those rows.")


def _lead(scores: Array, truth: Array) -> tuple[Array]:
    """The true class's score less the best of the others."""
    xp, scores = namespace(scores), scores if kind(scores) == "float" else widen(scores)
    own = row_summary(scores, truth, frozenset({"own"})).own  # a stream's label may be out of range
    classes, truth = arange(scores.shape[1], scores), as_index(truth)
    if on_host(scores) and scores.shape[1] < 16:  # NumPy is slow along short rows
        return (own - xp.max(xp.where(classes[:, None] == truth, -inf, scores.T), axis=0),)
    others = xp.where(truth[:, None] == classes, -inf, scores)
    return (own - row_summary(others, None, frozenset({"top"})).top,)


@dataclass(slots=True, unsafe_hash=True)
class MarginState(ClassState):
    """A `term` of whether each element is positive and of its decision value. A true class's lead counts as both."""

    term: Term = field(kw_only=True)

    def records(self, batch: Batch) -> TermRecords:
        refuse_multilabel(batch)
        if batch.scores is None:
            truth, decision = binary_scores(batch, self)
            positive, valid = truth.masks[0], NOT_NAN
        else:
            (decision,), valid = batch.scores.map(_lead, true_columns(batch, self).codes[0]), _HAS_MARGIN
            positive = namespace(decision).ones_like(decision, dtype=namespace(decision).bool)
        batch.require(decision, valid)
        return TermRecords.of((Reduced(self.term),), (positive, decision), batch.weight, batch.origin)
