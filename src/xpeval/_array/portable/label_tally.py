"""Counts for each class, from labels that nothing has checked yet."""

from typing import NamedTuple

from ..backend import Array, arange, as_index, kind, namespace, widen
from ..dispatch import primitive
from .compare import is_value
from .tally import tally


class LabelTally(NamedTuple):
    counts: Array
    """`(3, size)`: each label's true positives, false positives and false negatives. Floats only if the weights are."""
    n_bad: Array
    """The rows that were left out for a label that is not a whole number from 0 to `size - 1`, or for a weight that is
    negative or not finite."""
    largest: Array
    """The largest label in a row that was counted and has weight, or -1."""


@primitive
def tally_labels(
    truth: Array, prediction: Array, size: int, weight: Array | None = None, ignore: int | None = None
) -> LabelTally:
    """Check and count two vectors of labels, with no wait for the device.

    Rows whose truth is `ignore` are left out, as are those where `weight`, if it is boolean, is false.
    """
    xp = namespace(truth)
    is_mask = weight is not None and kind(weight) == "bool"
    present = weight if is_mask else xp.ones_like(truth, dtype=xp.bool)
    present = present if ignore is None else present & ~is_value(truth, ignore)
    labels = [widen(x) if kind(x) == "float" else as_index(x) for x in (truth, prediction)]
    bad = xp.zeros_like(present)
    for x in labels:
        bad = bad | ((x < 0) | (x >= size) | (x != xp.floor(x)) if kind(x) == "float" else (x < 0) | (x >= size))
    bad, weight = bad & present, None if weight is None or is_mask else widen(weight)
    if weight is not None:
        bad, present = bad | ~((weight >= 0) & (weight < xp.inf)), present & (weight > 0)
    counted = present & ~bad
    # The rows that do not count go to one more label.
    true, predicted = (as_index(xp.where(counted, x, size)) for x in labels)
    right = true == predicted
    by_truth, by_prediction = (tally((x, right), (size + 1, 2), weight)[:size, :] for x in (true, predicted))
    counts = xp.stack([by_truth[:, 1], by_prediction[:, 0], by_truth[:, 0]])
    largest = xp.max(xp.where(xp.any(counts > 0, axis=0), arange(size, counts), -1))
    return LabelTally(counts, as_index(xp.count_nonzero(bad)), largest)
