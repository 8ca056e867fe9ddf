"""A long formula over a few small arrays, which a GPU would spend its time launching step by step."""

from collections.abc import Callable

from ..backend import Array, namespace
from ..dispatch import primitive


@primitive
def combine_fields(a: Array, b: Array, formula: Callable[..., tuple[Array, ...]]) -> Array:
    """`formula(xp, *fields of a, *fields of b)`, for wide arrays of one shape with their fields along the last axis.

    The formula is elementwise, is the same at every call, and returns each field of the result.
    """
    xp = namespace(a)
    return xp.stack(formula(xp, *(x[..., i] for x in (a, b) for i in range(a.shape[-1]))), axis=-1)
