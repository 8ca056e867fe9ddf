"""The range of some arrays' values, in one read of each and one wait for all."""

from collections.abc import Sequence
from math import isnan, prod
from typing import Any

from ..backend import Array, Namespace, is_tensor, kind, namespace, to_host
from ..portable import extent as portable
from ..portable.encode import EXACT_FLOATS
from ..portable.reduce import Request, reduce_terms
from ..portable.terms import Term


def _value(_xp: Namespace, x: Array, _same: Array) -> Array:
    return x


def _negated(_xp: Namespace, x: Array, _same: Array) -> Array:
    return -x


def _whole_value(xp: Namespace, x: Array, _same: Array) -> Array:
    return xp.where(x == xp.floor(x), x, xp.nan)


def _flat(x: Array) -> Array | None:
    """A view with one or two axes, in any order of the values, if there is one."""
    xp = namespace(x)
    steps = x.stride() if is_tensor(x) else x.strides
    x = xp.permute_dims(x, tuple(sorted(range(x.ndim), key=lambda axis: -steps[axis])))
    if x.is_contiguous() if is_tensor(x) else x.flags.c_contiguous:
        return xp.reshape(x, (-1,))
    return x if x.ndim <= 2 else None


def _ends(x: Array, upper: Term) -> list[Array]:
    """The negated least value and the greatest."""
    xp, flat = namespace(x), _flat(x)
    flat = xp.reshape(x, (-1,)) if flat is None else flat
    ends = reduce_terms([Request(term, flat, flat, "max") for term in (_negated, upper)], None)
    return [xp.max(end.first) if flat.ndim == 2 else end.first for end in ends]


def survey(labels: Sequence[Array], *others: Array) -> Any:
    arrays = [*labels, *others]
    if not all(prod(x.shape) for x in arrays):
        return NotImplemented
    uppers = [_whole_value if i < len(labels) and kind(x) == "float" else _value for i, x in enumerate(arrays)]
    ends = to_host(namespace(arrays[0]).stack([end for pair in map(_ends, arrays, uppers) for end in pair]))
    extents: list[tuple[float, float]] = []
    for x, (below, high) in zip(arrays, ends.reshape(-1, 2).tolist(), strict=True):
        if kind(x) == "float":
            extents.append((high, high) if isnan(high) else (-below, high))
        elif max(below, high) < EXACT_FLOATS:
            extents.append((-int(below), int(high)))
        else:
            extents.append(portable.extent.__wrapped__(x))
    return extents


def extent(x: Array) -> Any:
    return NotImplemented if _flat(x) is None or not prod(x.shape) else survey((), x)[0]
