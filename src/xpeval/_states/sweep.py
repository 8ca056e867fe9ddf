"""Sweep: the positive and negative weight at each threshold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from .._array import (
    Array,
    Draws,
    Namespace,
    Steps,
    StepTable,
    Term,
    apply_term,
    arange,
    as_index,
    gather,
    kind,
    namespace,
    on_host,
    parallel_map,
    sigmoid,
    sort_by,
    sort_coarsely,
    steps,
    unsorted_steps,
    widen,
)

_FEW_WEIGHTS = 2**15  # signed sooner by NumPy than by a kernel


class Sweep:
    """Falling scores along the last axis, each with its signed weight: see `_array.steps`."""

    __slots__ = ("_steps", "logits", "negatives", "positives", "scores", "signed_weight", "whole")

    def __init__(self, scores: Array, signed_weight: Array, logits: bool = False, draws: Draws | None = None) -> None:
        self.scores, self.signed_weight, self.logits = scores, signed_weight, logits
        self.whole = False  # whether float weights are counts of rows, which the table then gives as integers
        self._steps = steps(scores, signed_weight, draws)
        self.positives, self.negatives = self._steps.positives, self._steps.negatives

    @classmethod
    def of(cls, scores: Array, signed_weight: Array, logits: bool = False, *, coarse: bool = False) -> "Sweep":
        """Of scores in any order. A `coarse` one has no thresholds, and may lack the steps far from a positive."""
        if not on_host(scores) and (found := unsorted_steps(scores, signed_weight, coarse)) is not None:
            return _Unsorted(scores, signed_weight, logits, found)
        if coarse:
            return cls(*sort_coarsely(scores, signed_weight))
        return cls(*sort_by(scores, signed_weight, descending=True), logits)

    @property
    def is_weighted(self) -> bool:
        return kind(self.signed_weight) != "bool"

    def sum(self, term: Term, parameter: float = 0.0) -> Array:
        """The sum of `term(xp, step, parameter)` over the thresholds."""
        return self._steps.sum(term, parameter)

    def max(self, term: Term, parameter: float = 0.0) -> Array:
        return self._steps.max(term, parameter)

    def hull(self) -> tuple[Array, Array]:
        """`(fpr, tpr)` at the corners of the ROC convex hull, padded with (1, 1)."""
        fp, tp = self._steps.hull()
        return fp / self.negatives[..., None], tp / self.positives[..., None]

    def table(self) -> StepTable:
        """Of one binary problem: a step for each distinct score that has weight, with thresholds as users see them."""
        sweep = self
        if self.is_weighted and not namespace(self.signed_weight).all(weighed := self.signed_weight != 0):
            sweep = Sweep(self.scores[weighed], self.signed_weight[weighed])
        table = sweep._steps.table()
        tp, fp = (as_index(table.tp), as_index(table.fp)) if self.whole else (table.tp, table.fp)
        return StepTable(sigmoid(table.thresholds) if self.logits else widen(table.thresholds), tp, fp)

    def refuse_blurred(self, thresholds: Array, at: int) -> None:
        """A threshold that is returned for use must tell its score from the next one down."""
        if self.logits and at + 1 < thresholds.shape[0] and thresholds[at] == thresholds[at + 1]:
            raise ValueError(
                f"The best threshold lies between two logits that both have the probability {float(thresholds[at]):g}. "
                "Leave from_logits out, here and where you apply it, to get a threshold on the logits themselves."
            )

    def merge(self, other: Self) -> "Sweep":
        xp = namespace(self.scores)
        scores, weights = [self.scores, other.scores], [self.signed_weight, other.signed_weight]
        if scores[0].dtype != scores[1].dtype:
            scores = [widen(x) for x in scores]
        if weights[0].dtype != weights[1].dtype:
            weights = [as_floats(x) for x in weights]
        return Sweep.of(xp.concat(scores, axis=-1), xp.concat(weights, axis=-1), self.logits)


class _Unsorted(Sweep):
    """A sweep whose steps were found without sorting its `scores` and `signed_weight`, until those are asked for."""

    __slots__ = ("_given",)
    is_weighted = False

    def __init__(self, scores: Array, signed_weight: Array, logits: bool, found: Steps) -> None:
        self._given, self._steps, self.logits, self.whole = (scores, signed_weight), found, logits, False
        self.positives, self.negatives = found.positives, found.negatives

    def __getattr__(self, name: str) -> Array:
        if name not in ("scores", "signed_weight"):
            raise AttributeError(name)
        self.scores, self.signed_weight = sort_by(*self._given, descending=True)
        return getattr(self, name)


@dataclass(slots=True)
class Sweeps:
    """A sweep for each class, label or ordered pair of classes, made a part at a time to bound the memory."""

    parts: Sequence[Callable[[], Sweep]]
    classes: np.ndarray
    pairs: bool
    like: Array

    @classmethod
    def of(cls, parts: list[Sweep], classes: np.ndarray, pairs: bool = False) -> "Sweeps":
        return cls([partial(_same, sweep) for sweep in parts], classes, pairs, parts[0].positives)

    def each(self, formula: Callable[[Sweep], Array]) -> tuple[Array, Array]:
        """The formula for every sweep along the last axis, and the weights for a weighted average."""

        def apply(make: Callable[[], Sweep]) -> tuple[Array, Array]:
            sweep = make()
            return formula(sweep), sweep.positives + sweep.negatives if self.pairs else sweep.positives

        values, weights = zip(*parallel_map(apply, self.parts, None if on_host(self.like) else 1), strict=True)
        xp = namespace(self.like)
        return xp.concat(values, axis=-1), xp.concat(weights, axis=-1)


def _same(sweep: Sweep) -> Sweep:
    return sweep


def as_floats(signed_weight: Array) -> Array:
    """Booleans as the weights of 1 and -1 that they stand for."""
    return 2 * widen(signed_weight) - 1 if kind(signed_weight) == "bool" else signed_weight


def signed(positive: Array, weight: Array | None) -> Array:
    """The weights of elements along the last axis."""
    if weight is None:
        return positive
    if weight.shape == positive.shape and not (on_host(weight) and weight.size <= _FEW_WEIGHTS):
        return apply_term(_signed, positive, weight)
    return _signed(None, widen(positive), weight)


def _signed(_xp: Namespace, positive: Array, weight: Array) -> Array:
    return (2 * positive - 1) * weight


def sorted_once(
    scores: Array, signed_weight: Array, unit: Array | None, logits: bool = False
) -> Callable[[Array], Sweep]:
    """From resample counts to their sweep. `unit` runs along the last axis of `scores`."""
    xp = namespace(scores)
    unit = arange(scores.shape[-1], scores) if unit is None else unit
    scores, order = sort_by(scores, xp.broadcast_to(arange(scores.shape[-1], scores), scores.shape), descending=True)
    signed_weight, unit = gather(signed_weight, order), xp.reshape(unit[xp.reshape(order, (-1,))], order.shape)
    return lambda counts: Sweep(scores, signed_weight, logits, Draws(counts, unit))
