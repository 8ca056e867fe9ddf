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


class Sweep:
    """Falling scores along the last axis, each with its mass: see `_array.steps`."""

    __slots__ = ("_steps", "logits", "mass", "negatives", "positives", "scores", "whole")

    def __init__(self, scores: Array, mass: Array, logits: bool = False, draws: Draws | None = None) -> None:
        self.scores, self.mass, self.logits = scores, mass, logits
        self.whole = False  # whether float masses are counts of rows, which the table then gives as integers
        self._steps = steps(scores, mass, draws)
        self.positives, self.negatives = self._steps.positives, self._steps.negatives

    @classmethod
    def of(cls, scores: Array, mass: Array, logits: bool = False, *, coarse: bool = False) -> "Sweep":
        """Of scores in any order. A `coarse` one has no thresholds, and may lack the steps far from a positive."""
        if (found := unsorted_steps(scores, mass, coarse)) is not None:
            return _Unsorted(scores, mass, logits, found)
        return cls(*sort_coarsely(scores, mass)) if coarse else cls(*sort_by(scores, mass, descending=True), logits)

    @property
    def is_weighted(self) -> bool:
        return kind(self.mass) != "bool"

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
        if self.is_weighted and not namespace(self.mass).all(weighed := self.mass != 0):
            sweep = Sweep(self.scores[weighed], self.mass[weighed])
        table = sweep._steps.table()
        tp, fp = (as_index(table.tp), as_index(table.fp)) if self.whole else (table.tp, table.fp)
        return StepTable(sigmoid(table.thresholds) if self.logits else widen(table.thresholds), tp, fp)

    def merge(self, other: Self) -> "Sweep":
        xp = namespace(self.scores)
        scores, masses = [self.scores, other.scores], [self.mass, other.mass]
        if scores[0].dtype != scores[1].dtype:
            scores = [widen(x) for x in scores]
        if masses[0].dtype != masses[1].dtype:
            masses = [as_floats(x) for x in masses]
        return Sweep.of(xp.concat(scores, axis=-1), xp.concat(masses, axis=-1), self.logits)


class _Unsorted(Sweep):
    """A sweep whose steps were found without its sorted `scores` and `mass`. Those are made if they are asked for."""

    __slots__ = ("_given",)
    is_weighted = False

    def __init__(self, scores: Array, mass: Array, logits: bool, found: Steps) -> None:
        self._given, self._steps, self.logits, self.whole = (scores, mass), found, logits, False
        self.positives, self.negatives = found.positives, found.negatives

    def __getattr__(self, name: str) -> Array:
        if name not in ("scores", "mass"):
            raise AttributeError(name)
        self.scores, self.mass = sort_by(*self._given, descending=True)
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


def as_floats(mass: Array) -> Array:
    """Boolean masses as the weights of 1 and -1 that they stand for."""
    return 2 * widen(mass) - 1 if kind(mass) == "bool" else mass


def signed(positive: Array, weight: Array | None) -> Array:
    """The masses of elements along the last axis."""
    if weight is None:
        return positive
    if weight.shape == positive.shape:
        return apply_term(_signed, positive, weight)
    return _signed(None, widen(positive), weight)


def _signed(_xp: Namespace, positive: Array, weight: Array) -> Array:
    return (2 * positive - 1) * weight


def sorted_once(scores: Array, mass: Array, unit: Array | None, logits: bool = False) -> Callable[[Array], Sweep]:
    """From resample counts to their sweep. `unit` runs along the last axis of `scores`."""
    xp = namespace(scores)
    unit = arange(scores.shape[-1], scores) if unit is None else unit
    scores, order = sort_by(scores, xp.broadcast_to(arange(scores.shape[-1], scores), scores.shape), descending=True)
    mass, unit = gather(mass, order), xp.reshape(unit[xp.reshape(order, (-1,))], order.shape)
    return lambda counts: Sweep(scores, mass, logits, Draws(counts, unit))
