"""A formula over a few small arrays, in one launch."""

from collections.abc import Callable
from functools import cache, partial
from math import prod
from typing import Any

import triton.language as tl

from ..backend import Array, Namespace, namespace
from ..portable import fields as portable
from .check import checked, noise
from .launch import blocks, empty, jit, launch
from .loads import load, table
from .terms import DeviceTerm, device_term

_TILE = 128


def _field(formula: Callable[..., tuple[Array, ...]], i: int, xp: Namespace, *fields: Array) -> Array:
    return formula(xp, *fields)[i]


@cache
def _terms(formula: Callable[..., tuple[Array, ...]], n_fields: int) -> list[DeviceTerm]:
    terms = (device_term(partial(_field, formula, i), *[float] * (2 * n_fields)) for i in range(n_fields))
    return [term for term in terms if term]


def _sample(a: Array, b: Array, formula: Callable[..., tuple[Array, ...]]) -> tuple[Any, ...]:
    return noise(a, (_TILE + 5, a.shape[-1])), noise(b, (_TILE + 5, a.shape[-1]), 1), formula


@checked(portable.combine_fields.__wrapped__, _sample)
def combine_fields(a: Array, b: Array, formula: Callable[..., tuple[Array, ...]]) -> Any:
    xp, (*shape, n_fields) = namespace(a), a.shape
    if len(terms := _terms(formula, n_fields)) < n_fields:
        return NotImplemented
    out, n = empty((*shape, n_fields), "float64", a), prod(shape)
    a, b = (table(xp.reshape(x, (n, n_fields))) for x in (a, b))
    functions, parameters, _ = zip(*terms, strict=True)
    launch(_combine, blocks(n, _TILE), out, a, b, n, parameters, functions, _TILE)
    return out


@jit
def _combine(
    out: tl.tensor,
    a: tl.tuple,
    b: tl.tuple,
    n: tl.tensor,
    parameters: tl.tuple,
    TERMS: tl.constexpr,
    TILE: tl.constexpr,
) -> None:
    row, fields = tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE), ()
    for i in tl.static_range(len(TERMS)):
        fields += (load(a, row, i, row < n),)
    for i in tl.static_range(len(TERMS)):
        fields += (load(b, row, i, row < n),)
    for i in tl.static_range(len(TERMS)):
        tl.store(out + row * len(TERMS) + i, TERMS[i](*fields, parameters[i]), row < n)
