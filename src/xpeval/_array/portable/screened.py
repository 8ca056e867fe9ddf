"""Sums and counts of records that nothing has checked yet, so that a GPU can check them in the same read.

None of these waits for the device. The arrays are vectors, and `weight` may be of any type. For `reduce_screened` the
others may have up to `MOST_COLUMNS` columns, and a record fails a rule if any of its columns does.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..backend import Array, Namespace, arange, as_index, namespace, widen
from ..dispatch import primitive
from .reduce import Request, Sums, apply_term, reduce_terms
from .rows import row_summary
from .tally import tally
from .terms import Term

MOST_COLUMNS = 32


class Rule(NamedTuple):
    """It leaves out the records for which `test(xp, values, low, high)`, a term, is true."""

    test: Callable[..., Array]
    values: Array
    low: float = 0.0
    high: float = 0.0


def is_between(_xp: Namespace, x: Array, low: float, high: float) -> Array:
    return (x >= low) & (x <= high)


def is_outside(_xp: Namespace, x: Array, low: float, high: float) -> Array:
    return (x < low) | (x > high)


def is_nan(_xp: Namespace, x: Array, _low: float, _high: float) -> Array:
    return x != x


def screen(rules: Sequence[Rule], weight: Array | None) -> tuple[Array, Array, Array]:
    """Which records pass, their weight, and for each rule how many it is the first to leave out."""
    xp, counts = namespace(rules[0].values), []
    keep = xp.ones(rules[0].values.shape[0], dtype=xp.bool, device=rules[0].values.device)
    for test, values, low, high in rules:
        fails = test(xp, widen(values), low, high)
        caught = keep & (fails if fails.ndim == 1 else xp.any(fails, axis=1))
        counts.append(as_index(xp.asarray(xp.count_nonzero(caught))))
        keep = keep & ~caught
    return keep, keep if weight is None else xp.where(keep, widen(weight), 0.0), xp.stack(counts)


@primitive
def reduce_screened(
    requests: Sequence[Request], weight: Array | None, rules: Sequence[Rule]
) -> tuple[list[Sums], Array]:
    """`reduce_terms` of the records that pass, without `sound`, and how many each rule is the first to leave out."""
    _, weight, left_out = screen(rules, weight)
    return [sums._replace(sound=None) for sums in reduce_terms(requests, weight)], left_out


@primitive
def tally_screened(
    codes: tuple[Array, ...], shape: tuple[int, ...], weight: Array | None, rules: Sequence[Rule]
) -> tuple[Array, Array]:
    """The same for `tally`. The rules must leave out any code that is out of range."""
    xp, (keep, own, left_out) = namespace(codes[0]), screen(rules, weight)
    table = tally(tuple(xp.where(keep, as_index(x), 0) for x in codes), shape, widen(own))
    return as_index(table) if weight is None else table, left_out


class LabelTally(NamedTuple):
    counts: Array
    """`(3, size)`: each label's true positives, false positives and false negatives. Integers if there is no weight."""
    left_out: Array
    largest: Array
    """The largest label of a record that passed, or -1."""


@primitive
def tally_labels(truth: Array, prediction: Array, size: int, weight: Array | None, rules: Sequence[Rule]) -> LabelTally:
    """The same for true and predicted labels. The rules must leave out any that is not from 0 to `size - 1`."""
    xp, (keep, own, left_out) = namespace(truth), screen(rules, weight)
    true, predicted = (xp.where(keep, as_index(x), 0) for x in (truth, prediction))
    by_truth, by_prediction = (tally((x, true == predicted), (size, 2), widen(own)) for x in (true, predicted))
    counts = xp.stack([by_truth[:, 1], by_prediction[:, 0], by_truth[:, 0]])
    largest = xp.max(xp.concat([xp.where(keep, xp.maximum(true, predicted), -1), arange(1, true) - 1]))
    return LabelTally(as_index(counts) if weight is None else counts, left_out, largest)


@primitive
def reduce_log_own(logits: Array, truth: Array, term: Term, padding: int | None) -> Array:
    """How many rows of logits have a truth that is not `padding`, and their sum of a term of `RowSummary.log_own`.

    That is NaN if one of those labels is out of range.
    """
    xp, truth, log_own = namespace(truth), as_index(truth), row_summary(logits, truth, frozenset({"log_own"})).log_own
    values = xp.where((truth >= 0) & (truth < logits.shape[-1]), apply_term(term, log_own, log_own), xp.nan)
    counted = xp.ones_like(truth, dtype=xp.bool) if padding is None else truth != padding
    return xp.stack([xp.sum(widen(counted)), xp.sum(xp.where(counted, values, 0.0))])
