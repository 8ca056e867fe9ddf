"""The state of losses of predicted probabilities."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from .._array import Array, Namespace, Term, apply_term, fuses, log_softmax, namespace, row_sum, widen
from .._intake import (
    HAS_SOFTMAX,
    Batch,
    ClassScores,
    Range,
    Rows,
    choose_columns,
    doubt_columns,
    has_usual_labels,
    indicators,
    numeric_prediction,
    refuse_improper,
    soft_truth,
    sum_tolerance,
    true_columns,
)
from .base import ClassState, State
from .labels import row_weights
from .probabilities import checked_rows, fields_to_check, two_way
from .records import Records
from .screened import class_loss_at_once, loss_at_once
from .term_records import Reduced, TermRecords, moment_records
from .terms import checked_now_or_later

_LOGITS = "from_logits=True for logits"


@dataclass(frozen=True, slots=True)
class Loss:
    """One loss in each form that its inputs take. A pair is for probabilities, and then for logits."""

    binary: tuple[Term, Term]
    """Of a truth of 0 or 1 and one score. NaN for a probability that is none."""
    soft: tuple[Term, Term]
    """The same, for a truth from 0 to 1."""
    of_row: tuple[tuple[Term, str, str], tuple[Term, str, str]]
    """For class scores and one true class: a term, and the fields of `RowSummary` that are its arguments."""
    of_share: tuple[Term, Term]
    """What one class adds, from its share of the truth and its probability, or for logits the log of that."""
    scale: Callable[[int], float]
    """For the sum over so many classes."""


@dataclass(slots=True, unsafe_hash=True)
class LossState(ClassState):
    """A loss for each element. A 2-D truth is one-hot, unless `multilabel` or `from_logits` is set."""

    loss: Loss = field(kw_only=True)
    only_sums_weight = True

    def wants(self, n_classes: int) -> frozenset[str]:
        if self.one_hot:
            return fields_to_check(self) | ({"top"} if self.from_logits else set())
        fields = frozenset(self.loss.of_row[bool(self.from_logits)][1:])
        return fields if self.from_logits else fields | fields_to_check(self)

    def read(self, rows: Rows) -> Any:
        """A direct call on a GPU sums a loss before it knows the labels."""
        is_plain = type(self) is LossState and self.labels is None and not (self.one_hot or self.names_positive)
        if is_plain and rows.direct and rows.text is None and fuses(rows.truth):
            return self._read_at_once(self.arrange(rows)) or State.read(self, rows)
        return State.read(self, rows)

    def _read_at_once(self, batch: Batch) -> Records | None:
        if batch.scores is not None:
            term, *fields = self.loss.of_row[bool(self.from_logits)]
            is_fused = {*fields} == {"log_own"} and self.loss.scale(batch.scores.n_classes) == 1
            return class_loss_at_once(batch, term, self.ignore_index) if is_fused else None
        has_columns, term = batch.truth.ndim == 2, self.loss.binary[bool(self.from_logits)]
        is_binary = batch.grid is None and (not has_columns or self.multilabel or self.from_logits)
        if not is_binary or self.ignore_index is not None:
            return None
        return loss_at_once(batch, term, has_columns and self.is_unstated)

    def records(self, batch: Batch) -> Records:
        if batch.one_hot is not None and batch.scores is not None:
            refuse_improper(batch, sum_tolerance(batch.one_hot))
            return self._of_shares(batch, batch.one_hot, _LOGITS)
        if batch.truth.ndim == 2 and not (self.multilabel or self.from_logits):
            scores, (truth,) = ClassScores(numeric_prediction(batch)), indicators(batch, [batch.truth])
            batch = replace(batch, scores=scores, wanted=fields_to_check(self))
            return self._of_shares(batch, truth, "multilabel=True to score each column alone")
        if self.is_unstated:
            doubt_columns(batch)
        soft = soft_truth(batch, self) if batch.scores is None or batch.scores.n_classes == 2 else None
        if batch.scores is not None and soft is None:
            return self._of_columns(batch)
        return self._of_two(batch, soft)

    def _of_two(self, whole: Batch, soft: Batch | None) -> Records:
        hard = whole if soft is None else soft
        batch, truth, scores, valid = two_way(hard, self)
        term = (self.loss.binary if soft is None else self.loss.soft)[bool(self.from_logits)]
        if soft is not None:
            whole.classes = hard.classes
            given = (whole if truth.ndim == 1 else choose_columns(whole, self)[0]).truth
            if has_usual_labels(whole):
                truth, term = given, partial(_of_share, term=term)
            else:
                truth = namespace(truth).where((given > 0) & (given < 1), widen(given), widen(truth))
        return _checked_by_sum(batch, term, (truth, scores), scores, valid)

    def _of_columns(self, batch: Batch) -> Records:
        assert batch.scores is not None
        truth, (term, *fields) = true_columns(batch, self).codes[0], self.loss.of_row[bool(self.from_logits)]
        if (scale := self.loss.scale(batch.scores.n_classes)) != 1:
            term = partial(_scaled, term=term, scale=scale)
        rows = batch.row_summary(truth) if self.from_logits else checked_rows(batch, self, truth, _LOGITS)
        arrays = tuple(getattr(rows, name) for name in fields)
        if self.from_logits:
            return _checked_by_sum(batch, term, arrays, rows.log_own, HAS_SOFTMAX)
        return TermRecords.of((Reduced(term),), arrays, batch.weight, batch.origin)

    def _of_shares(self, batch: Batch, truth: Array, other_reading: str) -> Records:
        """`truth` has a share for each column of the scores."""
        assert batch.scores is not None
        rows = checked_rows(batch, self, None, other_reading)

        def of_block(block: Array, shares: Array, *offsets: Array) -> tuple[Array]:
            block = log_softmax(block, *offsets) if offsets else block
            return (row_sum(apply_term(self.loss.of_share[bool(offsets)], shares, block)),)

        (losses,) = batch.scores.map(of_block, truth, *([rows.top, rows.log_sum] if self.from_logits else []))
        return moment_records([losses * self.loss.scale(batch.scores.n_classes)], row_weights(batch), batch.origin)


def _of_share(xp: Namespace, truth: Array, score: Array, *, term: Term) -> Array:
    return term(xp, xp.where(truth < 0, 0.0, truth), score)


def _scaled(xp: Namespace, a: Array, b: Array, *, term: Term, scale: float) -> Array:
    return term(xp, a, b) * scale


def _checked_by_sum(batch: Batch, term: Term, arrays: tuple[Array, ...], scores: Array, valid: Range) -> Records:
    check = checked_now_or_later(batch, partial(batch.require, scores, valid))
    return TermRecords.of((Reduced(term),), arrays, batch.weight, batch.origin, check, batch.rows.direct)
