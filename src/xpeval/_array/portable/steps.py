"""Running totals down a sorted array, with a step at each distinct value.

Each entry has a *signed weight*, on one of two sides. A boolean one is a weight of 1, on the positive side if true.
A float one is a weight, negated for the negative side.
"""

from typing import NamedTuple, Protocol

from ..backend import Array, arange, as_index, kind, namespace, widen
from ..dispatch import primitive
from .arithmetic import running_sum
from .draws import Draws
from .hull import upper_hull
from .sort import changes, gather
from .terms import Term, call_term

_LONGEST_PADDED = 2**22


class Step(NamedTuple):
    """What a term sees: the weight on each side down to one value, and down to the value before it."""

    threshold: Array
    tp: Array
    fp: Array
    tp_before: Array
    fp_before: Array
    positives: Array
    negatives: Array


class Steps(Protocol):
    """Reductions of `term(xp, step, parameter)` over the steps. Results have the batch axes' shape.

    A step may repeat the one before it, with no weight added, and terms must allow for that.
    """

    @property
    def positives(self) -> Array: ...

    @property
    def negatives(self) -> Array: ...

    def sum(self, term: Term, parameter: float = 0.0) -> Array: ...

    def max(self, term: Term, parameter: float = 0.0) -> Array: ...

    def hull(self) -> tuple[Array, Array]:
        """`(fp, tp)` at the corners of the upper convex hull from (0, 0), padded with the last one."""

    def table(self) -> "StepTable": ...


@primitive
def steps(values: Array, signed_weight: Array, draws: Draws | None = None) -> Steps:
    """The steps of `values`, which fall along their last axis. `draws.unit` has their shape, as has `signed_weight`."""
    xp = namespace(values)
    n = values.shape[-1]
    ends, padded = run_ends(changes(values))
    if draws is None and kind(signed_weight) == "bool":
        tp = xp.cumulative_sum(as_index(signed_weight), axis=-1, include_initial=True)
        if ends is None:
            return StepTable(values, tp, arange(n + 1, tp) - tp)
        tp = gather(tp, ends)
        return StepTable(gather(values, ends[..., 1:] - 1), tp, ends - tp, padded)

    if kind(signed_weight) == "bool":
        sides = [widen(signed_weight), widen(~signed_weight)]
    else:
        sides = [xp.where(signed_weight > 0, signed_weight, 0.0), xp.where(signed_weight < 0, -signed_weight, 0.0)]
    if draws is not None:
        unit = None if draws.unit is None else xp.reshape(draws.unit, (-1,))
        drawn = xp.reshape(Draws(draws.counts, unit).weights(None, 1), (-1, *values.shape))
        sides = [drawn * side for side in sides]
    whole = kind(signed_weight) == "bool" and draws is not None and kind(draws.counts) != "float"
    tp, fp = (xp.cumulative_sum(side, axis=-1, include_initial=True) if whole else running_sum(side) for side in sides)
    if ends is None:
        return StepTable(values, tp, fp)
    thresholds = gather(values, ends[..., 1:] - 1)
    ends = ends if ends.ndim == 1 else xp.broadcast_to(ends, tp.shape)
    return StepTable(thresholds, gather(tp, ends), gather(fp, ends), padded)


@primitive
def unsorted_steps(values: Array, signed_weight: Array, coarse: bool) -> Steps | None:
    """The `steps` of values in any order, or None unless a tuned form can find them for less than `sort_by` costs.

    The signed weights are then booleans. `coarse` allows what `sort_coarsely` does.
    """
    return None


@primitive
def run_ends(changes: Array) -> tuple[Array | None, bool]:
    """From where neighbours differ: 0, then how many entries lie at or above each step; and whether a vector's ties
    stay as repeated steps. A tuned form gives None for the first if nothing ties.

    Rows of a batch have runs of different lengths, so there every entry keeps a step: that of its run.
    So does every entry of a short vector, since dropping steps waits for a device.
    """
    xp, batch, n = namespace(changes), changes.shape[:-1], changes.shape[-1] + 1
    is_end = end_flags(changes)
    if not batch and n - 1 > _LONGEST_PADDED:
        return xp.nonzero(is_end)[0], False
    run = xp.cumulative_sum(as_index(is_end), include_initial=True)
    ends = xp.searchsorted(run[1:], run[:-1], side="right")
    return (xp.reshape(ends % (n + 1), (*batch, n + 1)), False) if batch else (ends, True)


def end_flags(changes: Array) -> Array:
    """For all the rows in turn: true before the first entry, and after each run."""
    xp = namespace(changes)
    edge = xp.ones((*changes.shape[:-1], 1), dtype=xp.bool, device=changes.device)
    return xp.reshape(xp.concat([edge, changes, edge], axis=-1), (-1,))


class StepTable:
    """The portable `Steps`: every step written out. `tp` and `fp` start with a 0, before the first threshold."""

    __slots__ = ("_padded", "_step", "_xp", "fp", "negatives", "positives", "thresholds", "tp")

    def __init__(self, thresholds: Array, tp: Array, fp: Array, padded: bool = False) -> None:
        self.thresholds, self.tp, self.fp, self._padded = thresholds, tp, fp, padded
        self._xp = namespace(tp)
        self._step: Step | None = None
        last = -1 if tp.ndim == 1 else (..., -1)
        self.positives, self.negatives = widen(tp[last]), widen(fp[last])

    def apply(self, term: Term, parameter: float = 0.0) -> Array:
        """The term at every step."""
        if self._step is None:
            tp, fp = widen(self.tp), widen(self.fp)
            totals = (self.positives, self.negatives) if tp.ndim == 1 else (tp[..., -1:], fp[..., -1:])
            self._step = Step(widen(self.thresholds), tp[..., 1:], fp[..., 1:], tp[..., :-1], fp[..., :-1], *totals)
        return call_term(self._step.tp, term, self._step, parameter)

    def sum(self, term: Term, parameter: float = 0.0) -> Array:
        return self._xp.sum(self.apply(term, parameter), axis=-1)

    def max(self, term: Term, parameter: float = 0.0) -> Array:
        return self._xp.max(self.apply(term, parameter), axis=-1)

    def hull(self) -> tuple[Array, Array]:
        return upper_hull(widen(self.fp), widen(self.tp))

    def table(self) -> "StepTable":
        if not self._padded:
            return self
        thresholds = self.thresholds
        (ends,) = self._xp.nonzero(end_flags(changes(thresholds)))
        return StepTable(thresholds[ends[1:] - 1], gather(self.tp, ends), gather(self.fp, ends))
