"""Ways round a full sort, which only the tuned forms take."""

from ..backend import Array
from ..dispatch import primitive
from .sort import sort_by


@primitive
def sort_coarsely(values: Array, signed_weight: Array) -> tuple[Array, Array]:
    """As a falling `sort_by` of signed weights, as in `steps`. But a run of negatives may come back as one entry, and
    the values as ranks."""
    return sort_by(values, signed_weight, descending=True)


@primitive
def merge_ties(values: Array, positive: Array, weight: Array | None) -> tuple[Array, Array] | None:
    """Each value that occurs on each side, with its total signed weight. None where a sort is as quick."""
    return None
