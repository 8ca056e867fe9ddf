"""The states of risk models: each event with its log odds, and counts at thresholds of risk."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._array import Array, Draws, at_least, bits, bucketize, namespace, place, sigmoid, tally, widen
from .._intake import FINITE, NOT_NAN, PROBABILITY, Batch, ClassUse, binary_scores
from .base import ClassState
from .labels import refuse_multilabel
from .logistic import fit_logistic
from .records import Records, Resampler, TableRecords
from .weighings import Weighings

_HAS_LOG_ODDS = FINITE._replace(
    fault="{name} holds a risk of exactly 0 or 1{found}, whose log odds are infinite, but {metric} needs those. Pass "
    "finite logits with from_logits=True, or clip the probabilities to the range that the model can resolve.",
    found=lambda _, row: f" in row {row}",
)


@dataclass(slots=True, unsafe_hash=True)
class RiskState(ClassState):
    """One class's probability, against the other class or against the rest."""

    def class_use(self) -> ClassUse:
        return "one"

    def risks(self, batch: Batch) -> tuple[Array, Array]:
        """The events, and their checked probabilities or logits."""
        refuse_multilabel(batch)
        truth, scores = binary_scores(batch, self, None)
        batch.require(scores, NOT_NAN if self.from_logits else PROBABILITY)
        return truth.masks[0], scores


class LogOdds(NamedTuple):
    event: Array
    log_odds: Array
    weighings: Weighings

    def fitted(self, formula: Callable[[Array, Array], Array], *, fits_slope: bool = True) -> Array:
        """`formula(intercept, slope)` of the logistic regression of the events on their log odds."""
        return self.weighings.apply(
            lambda weight: formula(*fit_logistic(self.event, self.log_odds, weight, fits_slope=fits_slope))
        )


@dataclass(slots=True)
class LogOddsRecords(Records):
    def summary(self) -> LogOdds:
        return LogOdds(self.arrays[0], self.arrays[1], Weighings.of(self.weight))

    def resampler(self, unit: Array | None) -> Resampler:
        whole = self.summary()
        return lambda counts: whole._replace(weighings=whole.weighings.under(counts, unit))


@dataclass(slots=True, unsafe_hash=True)
class LogOddsState(RiskState):
    def records(self, batch: Batch) -> LogOddsRecords:
        event, scores = self.risks(batch)
        xp, scores = namespace(scores), widen(scores)
        log_odds = scores if self.from_logits else xp.log(scores / (1 - scores))
        batch.require(log_odds, _HAS_LOG_ODDS)
        return LogOddsRecords((event, log_odds), batch.weight, batch.origin)


class Decisions(NamedTuple):
    """Shares of the whole weight. The last axis runs over the rising thresholds."""

    tp: Array
    fp: Array
    positives: Array


@dataclass(slots=True)
class DecisionRecords(TableRecords):
    """How many thresholds each element's risk reaches, and whether it is an event."""

    n_thresholds: int

    @property
    def table_shape(self) -> tuple[int, ...]:
        return self.n_thresholds + 1, 2

    @property
    def cell_shape(self) -> tuple[int, ...]:
        return self.table_shape

    def summary(self, draws: Draws | None = None) -> Decisions:
        table = widen(tally(self.arrays, self.table_shape, self.weight, draws))
        xp = namespace(table)
        reaching = xp.flip(xp.cumulative_sum(xp.flip(table, axis=-2), axis=-2), axis=-2)
        shares = reaching / xp.sum(reaching[..., :1, :], axis=-1, keepdims=True)
        return Decisions(shares[..., 1:, 1], shares[..., 1:, 0], shares[..., :1, 1])


@dataclass(slots=True, unsafe_hash=True)
class DecisionState(RiskState):
    thresholds: tuple[float, ...] = ()
    """Rising."""

    def records(self, batch: Batch) -> DecisionRecords:
        event, risk = self.risks(batch)
        risk = sigmoid(risk) if self.from_logits else risk
        if len(self.thresholds) == 1:
            reached = at_least(risk, self.thresholds[0])
        else:  # to reach a threshold is to pass the float before it
            exact = np.array(self.thresholds)
            edges = exact.astype(f"float{bits(place(exact[:1], risk))}")
            edges = np.where(edges < exact, edges, np.nextafter(edges, edges.dtype.type(-1)))
            reached = bucketize(risk, place(np.where(exact > 0, edges, -1), risk))
        return DecisionRecords((reached, event), batch.weight, batch.origin, len(self.thresholds))
