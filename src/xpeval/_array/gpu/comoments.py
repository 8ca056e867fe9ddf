"""Two variables' centres in one read, and their product about those in another."""

from collections.abc import Sequence
from typing import Any

from ..backend import Array, namespace
from ..portable import comoments as portable
from ..portable.reduce import Request, Sums
from ..portable.screened import Rule
from .check import checked
from .loads import MOST_RULES
from .reduce import digest, reduced, sample


def _sample(a: Array, b: Array, weight: Array | None, rules: Sequence[Rule] = ()) -> tuple[Any, ...]:
    (request,), weight, rules = sample([Request(portable.product, a, b)], weight, rules)
    return request.a, request.b, weight, rules


def _digest(found: tuple[Any, ...], *_: Any) -> tuple[Any, ...]:
    of_a, of_b, cross, *left_out = found
    spreads = digest([sums._replace(sound=None) for sums in (of_a, of_b)])
    return spreads, cross - of_a.first * of_b.first / of_a.weight, left_out


def _comoments(a: Array, b: Array, weight: Array | None, rules: Sequence[Rule]) -> tuple[Sums, Sums, Array, Array]:
    (of_a, of_b), left_out = reduced(portable.spreads(a, b), weight, rules)
    (cross,), _ = reduced([Request(portable.product, a, b)], weight, rules, (of_a.centre, of_b.centre))
    return of_a, of_b, cross.first, left_out


@checked(portable.comoments.__wrapped__, lambda *arguments: _sample(*arguments)[:3], digest=_digest)
def comoments(a: Array, b: Array, weight: Array | None) -> Any:
    return _comoments(a, b, weight, ())[:3]


@checked(portable.comoments_screened.__wrapped__, _sample, digest=_digest)
def comoments_screened(a: Array, b: Array, weight: Array | None, rules: Sequence[Rule]) -> Any:
    if len(rules) > MOST_RULES:
        return NotImplemented
    *sums, left_out = _comoments(a, b, weight, rules)
    return *sums, namespace(a).sum(left_out, axis=0)
