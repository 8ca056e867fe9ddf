"""A loss beside what the best constant prediction needs of the truth: its classes' shares, or its order."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from .._array import Array, Draws, Term, namespace, select, tally, widen
from .._intake import Batch, class_indices, is_one_hot, refuse_soft, true_columns
from .base import State
from .labels import refuse_multilabel
from .losses import LossState
from .moments import Moments
from .order import Order, ValueRecords
from .records import Arrays, Records, Resampler, TableRecords
from .sweep import Sweep
from .term_records import MomentRecords, Reduced, first_argument, moment_records
from .terms import OrderState, TermState

_GLANCE = 1024


class ClassLoss(NamedTuple):
    mean: Array
    shares: Array
    """Of each class in the truth, along the last axis."""


@dataclass(slots=True)
class ClassLossRecords(TableRecords):
    """Each element's true class, and its loss."""

    n_classes: int

    @property
    def table_shape(self) -> tuple[int, ...]:
        return (self.n_classes,)

    @property
    def footprint(self) -> int:
        return max(self.arrays[0].shape[0], self.n_classes)

    def summary(self, draws: Draws | None = None) -> ClassLoss:
        sizes = widen(tally(self.arrays[:1], self.table_shape, self.weight, draws))
        mean = MomentRecords(self.arrays[1:], self.weight, self.origin).summary(draws).parts[0].mean
        return ClassLoss(mean, sizes / namespace(sizes).sum(sizes, axis=-1, keepdims=True))

    def totals(self, key: Array | None = None, n_keys: int = 1) -> Arrays:
        truth, loss = self.arrays
        weighted = replace(self, arrays=(truth, loss if self.weight is None else loss * self.weight))
        return TableRecords.totals(weighted, key, n_keys)

    def from_totals(self, totals: Arrays, keyed: bool) -> tuple[Records, Array]:
        records, entry = TableRecords.from_totals(self, totals, keyed)
        return replace(records, arrays=(records.arrays[0], records.arrays[1] / records.weight)), entry


@dataclass(slots=True, unsafe_hash=True)
class ClassLossState(LossState):
    """The loss of probabilities, for elements that have one class each."""

    def records(self, batch: Batch) -> ClassLossRecords:
        if batch.one_hot is not None:
            refuse_soft(batch)
        if self.multilabel or self.from_logits:
            refuse_multilabel(batch)
        if batch.truth.ndim == 2:
            batch.refuse(
                ~is_one_hot(batch.truth, 1),
                f"{batch.rows.arguments[0]} has a row that is not one 1 among zeros, but {batch.rows.metric} needs "
                "one class a row. Score each column in a call of its own.",
            )
            terms = LossState.records(self, batch)
            truth, n_classes = class_indices(batch.truth, None), batch.truth.shape[1]
        elif batch.scores is None:
            terms = self._of_two(batch, soft=None)
            truth, n_classes = terms.arrays[0], 2
        else:
            truth, n_classes = true_columns(batch, self).codes[0], batch.scores.n_classes
            terms = LossState.records(self, batch)
        losses = terms.storable()
        if (diagnose := getattr(terms, "diagnose", None)) is not None:
            diagnose()
        return ClassLossRecords((truth, losses.arrays[0]), losses.weight, batch.origin, n_classes)


class OrderedLoss(NamedTuple):
    mean: Array
    truth: Sweep
    """The true values less one of them, all with positive weight."""
    n_records: int
    n_columns: int | None


@dataclass(slots=True)
class OrderedLossRecords(Records):
    """Each element's true value, and its loss."""

    def _apart(self) -> tuple[ValueRecords, MomentRecords]:
        truth, weight = widen(self.arrays[0]), self.weight
        xp, n = namespace(truth), truth.shape[0]
        some = truth[:: n // _GLANCE + 1, ...]  # their median is taken off, so that an offset costs no digits
        centre = select(some.T if some.ndim == 2 else some, [some.shape[0] // 2])[..., 0]
        ones = xp.ones(n, dtype=xp.bool, device=truth.device)
        values = ValueRecords((truth - centre,), ones if weight is None else weight, self.origin)
        return values, moment_records([self.arrays[1]], weight, self.origin)

    def summary(self) -> OrderedLoss:
        values, losses = self._apart()
        return _joined(values.summary(), losses.summary())

    def resampler(self, unit: Array | None) -> Resampler:
        values, losses = (records.resampler(unit) for records in self._apart())
        return lambda counts: _joined(values(counts), losses(counts))


def _joined(order: Order, moments: Moments) -> OrderedLoss:
    assert order.sweep is not None
    return OrderedLoss(moments.parts[0].mean, order.sweep, moments.n_records, moments.n_columns)


@dataclass(slots=True, unsafe_hash=True)
class OrderedLossState(State):
    """The loss `term` of each element's error, and its true value."""

    term: Term

    def records(self, batch: Batch) -> OrderedLossRecords:
        (losses,) = OrderState(self.term).records(batch).arrays
        truth = TermState((Reduced(first_argument, "spread"),)).records(batch).arrays[0]  # exact for huge integers
        return OrderedLossRecords((truth, losses), batch.weight, batch.origin)
