"""Bad values, found and counted on the device."""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from .._array import Array, as_index, namespace, on_host, place, to_host


class Cause(Enum):
    """Checkpoints hold positions in this list, so a new cause goes at its end."""

    WEIGHT = "sample_weight is negative, infinite or NaN"
    TRUTH_NAN = "y_true holds NaN, an infinite or a missing value"
    TRUTH_LABEL = "y_true holds a label out of range, or a missing one. {labels}"
    PREDICTION_NAN = "y_pred holds NaN or a missing value"
    PREDICTION_INFINITE = "y_pred holds an infinite value"
    PREDICTION_LABEL = "y_pred holds a score, or a missing or unknown label. Pass threshold= for scores. {labels}"
    PROBABILITY = "y_pred holds a value outside 0 to 1. Pass from_logits=True for logits"
    ROW_SUM = "a row of y_pred does not sum to 1. Pass from_logits=True for logits, or False to rank scores as they are"
    SOFTMAX = "a row of y_pred has infinite logits with no softmax"
    WIDE_INTEGER = (
        "y_true holds an integer past 2^53, whose variance would be inexact. Subtract an offset from both inputs"
    )
    UNEVEN_WEIGHT = "sample_weight differs between the labels of a row, but a metric scores whole rows"


_CAUSES = list(Cause)


class Findings:
    """The first cause found for each element of some batches."""

    def __init__(self, counted: Array | None) -> None:
        self._counted = counted
        self.cause: Array | None = None

    def note(self, cause: Cause, bad: Array, even_if_ignored: bool = False) -> None:
        """`bad` has an entry for each element, or for each of its columns."""
        if on_host(bad) and not bad.any():
            return
        xp, counted = namespace(bad), self._counted
        if counted is not None and not even_if_ignored:
            bad = bad & (counted if counted.ndim == bad.ndim else xp.any(counted, axis=1))
        if on_host(bad) and not bad.any():
            return
        found = as_index(bad if bad.ndim == 1 else xp.any(bad, axis=1)) * (_CAUSES.index(cause) + 1)
        self.cause = found if self.cause is None else xp.where(self.cause > 0, self.cause, found)

    def keep(self) -> Array | None:
        """The elements that are neither bad nor ignored. None stands for all."""
        counted = self._counted
        if counted is not None and counted.ndim == 2:
            counted = namespace(counted).any(counted, axis=1)
        if self.cause is None:
            return counted
        return self.cause == 0 if counted is None else counted & (self.cause == 0)


class Faults(NamedTuple):
    """Each is a 1-element int64 array. The last three describe the first bad element."""

    n_kept: Array
    n_weighed: Array
    """How many of those have a weight above 0."""
    n_bad: Array
    batch: Array
    cause: Array
    rank: Array

    @classmethod
    def none(cls, like: Array, n_kept: int = 0) -> "Faults":
        numbers = place([n_kept, 0, -1], like)
        kept, zero = numbers[:1], numbers[1:2]
        return cls(kept, kept, zero, zero, zero, numbers[2:])

    @classmethod
    def of(
        cls,
        findings: Findings,
        keep: Array | None,
        weight: Array | None,
        batches: list[int],
        stops: list[int],
        like: Array,
    ) -> "Faults":
        xp, faults = namespace(like), cls.none(like, stops[-1])
        if keep is not None:
            n_kept = xp.sum(as_index(keep), keepdims=True)
            faults = faults._replace(n_kept=n_kept, n_weighed=n_kept)
        if weight is not None:
            weighed = weight > 0 if weight.ndim == 1 else xp.any(weight > 0, axis=1)
            faults = faults._replace(
                n_weighed=xp.sum(as_index(weighed if keep is None else weighed & keep), keepdims=True)
            )
        if findings.cause is None:
            return faults
        bad = as_index(findings.cause > 0)
        first = xp.reshape(xp.argmax(bad), (1,))
        batch = place(batches, like)[xp.searchsorted(place(stops, like), first, side="right")]
        return faults._replace(n_bad=xp.sum(bad, keepdims=True), batch=batch, cause=findings.cause[first])

    def then(self, later: "Faults") -> "Faults":
        first: tuple[Array, ...] = self[3:]
        if not on_host(later.n_bad) or later.n_bad[0]:
            xp, earlier = namespace(self.n_bad), self.n_bad > 0
            first = tuple(xp.where(earlier, ours, theirs) for ours, theirs in zip(first, later[3:], strict=True))
        return Faults(self.n_kept + later.n_kept, self.n_weighed + later.n_weighed, self.n_bad + later.n_bad, *first)

    def describe(self, labels: Callable[[], str], unit: str) -> str | None:
        _, _, n_bad, batch, cause, rank = to_host(namespace(self.n_bad).concat(self)).tolist()
        if not n_bad:
            return None
        where = f"{unit} {batch} (counting from 0)" + (f" on rank {rank}" if rank >= 0 else "")
        why = _CAUSES[cause - 1].value.format(labels=labels()).rstrip(". ")
        return f"{n_bad:,} invalid row{'s' * (n_bad > 1)}, the first in {where}: {why}."
