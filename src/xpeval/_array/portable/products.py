"""Sums of products."""

from ..backend import Array, namespace
from ..dispatch import primitive


@primitive
def sum_of_products(a: Array, b: Array) -> Array:
    """Along the last axis of arrays that broadcast together, however they are laid out."""
    return namespace(a).sum(a * b, axis=-1)
