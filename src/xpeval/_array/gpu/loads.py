"""How kernels read their inputs: each array once, of any type and strides, with the rules that screen its records."""

from collections.abc import Sequence
from typing import Any

import triton.language as tl

from ..backend import Array
from ..portable.screened import Rule
from .launch import jit, strides
from .terms import device_term

MOST_RULES = tl.constexpr(32)


def table(x: Array | None) -> tuple[Any, ...] | None:
    """A vector or a matrix as `load` takes it. A vector is the same in every column."""
    return None if x is None else (x, *strides(x), tl.constexpr(0))[:3]


class Inputs:
    """The distinct ones among some arrays and those that some rules test."""

    def __init__(self, arrays: Sequence[Array | None], rules: Sequence[Rule] = ()) -> None:
        self.rules = rules
        self.arrays = list({id(x): x for x in (*arrays, *(rule.values for rule in rules)) if x is not None}.values())

    def place(self, x: Array | None) -> int | None:
        """Where `x` is in what `load_all` returns."""
        return None if x is None else [*map(id, self.arrays)].index(id(x))

    def arguments(self) -> dict[str, Any]:
        """For a kernel, to pass on to `load_all` and `screen`."""
        terms = [device_term(rule.test, float, float, float) for rule in self.rules]
        return {
            "arrays": tuple(map(table, self.arrays)),
            "bounds": tuple((float(rule.low), float(rule.high)) for rule in self.rules) or None,
            "RULES": tuple((t.function, self.place(r.values)) for t, r in zip(terms, self.rules, strict=True) if t)
            or None,
        }

    def swapped(self, others: Sequence[Array]) -> tuple[dict[int, Array | None], list[Rule]]:
        """For samples: by `id`, what stands for each array, and the rules over those."""
        own = {id(None): None} | dict(zip(map(id, self.arrays), others, strict=True))
        return own, [rule._replace(values=own[id(rule.values)]) for rule in self.rules]


@jit
def load(source: tl.tuple, row: tl.tensor, column: tl.tensor, mask: tl.tensor) -> tl.tensor:
    """Entries of a `table`, and 0 where they are masked."""
    return unpacked(tl.load(source[0] + (row * source[1] + column * source[2]), mask, 0))


@jit
def load_all(arrays: tl.tuple, row: tl.tensor, column: tl.tensor, mask: tl.tensor) -> tl.tuple:
    x = ()
    for i in tl.static_range(len(arrays)):
        x += (load(arrays[i], row, column, mask),)
    return x


@jit
def unpacked(x: tl.tensor) -> tl.tensor:
    """16-bit floats as float32. Other types stay as they are."""
    if x.dtype.is_floating() and x.dtype.primitive_bitwidth == 16:
        x = x.to(tl.float32)
    return x


@jit
def screen(x: tl.tuple, inside: tl.tensor, left_out: tl.tensor, bounds: tl.tuple, RULES: tl.constexpr) -> tl.tuple:
    """Which of the records `inside` pass, and `left_out` with the others added at the first rule that each fails.

    A record is a whole row of a tile that has columns.
    """
    if RULES is not None:
        cause = tl.full(inside.shape, MOST_RULES, tl.int32)
        for i in tl.static_range(len(RULES)):
            fails = RULES[i][0](x[RULES[i][1]].to(tl.float64), bounds[i][0], bounds[i][1], bounds[i]) != 0
            cause = tl.minimum(cause, tl.where(inside & fails, i, MOST_RULES))
        is_first = inside
        if inside.numel > inside.shape[0]:
            cause = tl.broadcast_to(tl.min(cause, 1, keep_dims=True), inside.shape)
            is_first &= tl.arange(0, inside.shape[1])[None, :] == 0
        inside &= cause == MOST_RULES
        left_out += tl.histogram(tl.ravel(cause) % MOST_RULES, MOST_RULES, mask=tl.ravel(is_first & ~inside))
    return inside, left_out


@jit
def keep_left_out(out: tl.tensor, block: tl.tensor, left_out: tl.tensor, RULES: tl.constexpr) -> None:
    """`out` is `(blocks, rules)`."""
    if RULES is not None:
        rule = tl.arange(0, MOST_RULES)
        tl.store(out + block * len(RULES) + rule, left_out, rule < len(RULES))
