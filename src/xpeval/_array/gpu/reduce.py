"""Reduce: any terms of any arrays in one read, in float64, into sums for each block and then for the whole."""

from collections.abc import Sequence
from math import prod
from typing import Any

import triton.language as tl

from ..backend import Array, namespace
from ..portable import reduce as portable
from ..portable import screened
from ..portable.draws import Draws
from ..portable.reduce import Request, Sums
from ..portable.screened import Rule
from ..portable.terms import Term
from .check import RAGGED, checked, noise
from .launch import blocks, empty, jit, launch, power_of_two
from .loads import MOST_RULES, Inputs, keep_left_out, load, load_all, screen, table
from .resampled import reduce_resampled
from .terms import DeviceTerm, device_term
from .tiling import largest

_TILE = 1024
_LEAST_STEPS = 16
"""Tiles for a block, so that its sums cost little beside them."""
_MOST_BLOCKS = 1024
_MOST_TERMS = 8
"""What a block's registers hold."""


def _tile(like: Array) -> tuple[int, int]:
    columns = min(screened.MOST_COLUMNS, power_of_two(prod(like.shape[1:])))
    return _TILE // columns, columns


def _sample_shape(like: Array, n: int) -> tuple[int, ...]:
    return (n // _tile(like)[1], *(min(columns, 35) for columns in like.shape[1:]))


def sample(requests: Sequence[Request], weight: Array | None, rules: Sequence[Rule] | None = None) -> tuple[Any, ...]:
    shape, inputs = _sample_shape(requests[0].a, _LEAST_STEPS * _TILE + RAGGED), _inputs(requests, weight, rules or ())
    own, own_rules = inputs.swapped([noise(x, shape[: x.ndim], seed) for seed, x in enumerate(inputs.arrays)])
    requests = [request._replace(a=own[id(request.a)], b=own[id(request.b)]) for request in requests]
    return requests, own[id(weight)], rules and own_rules


def _inputs(requests: Sequence[Request], weight: Array | None, rules: Sequence[Rule]) -> Inputs:
    return Inputs([*(x for request in requests for x in (request.a, request.b)), weight], rules)


def digest(results: list[Sums], *_: Any) -> list[Any]:
    """Two forms may choose different centres, and spoil a sum with NaN or with an infinity."""
    xp, shared = namespace(results[0].first), []
    for weight, first, second, centre, sound in results:
        values = [first] if centre is None else [centre + first / weight, second - first * first / weight]
        shared.append([weight, sound, *(xp.where(xp.isfinite(x), x, xp.nan) for x in values)])
    return shared


@checked(
    portable.reduce_terms.__wrapped__, lambda requests, weight, draws=None: sample(requests, weight), digest=digest
)
def reduce_terms(requests: Sequence[Request], weight: Array | None, draws: Draws | None = None) -> Any:
    if draws is not None:
        return reduce_resampled(requests, weight, draws)
    if len(requests) > _MOST_TERMS:
        return reduce_terms(requests[:_MOST_TERMS], weight) + reduce_terms(requests[_MOST_TERMS:], weight)
    return reduced(requests, weight, ())[0]


@checked(screened.reduce_screened.__wrapped__, sample, digest=lambda found, *_: (digest(found[0]), found[1]))
def reduce_screened(requests: Sequence[Request], weight: Array | None, rules: Sequence[Rule]) -> Any:
    if len(requests) > _MOST_TERMS or len(rules) > MOST_RULES:
        return NotImplemented
    results, left_out = reduced(requests, weight, rules)
    if results is NotImplemented:
        return NotImplemented
    return [sums._replace(sound=None) for sums in results], namespace(left_out).sum(left_out, axis=0)


def reduced(
    requests: Sequence[Request], weight: Array | None, rules: Sequence[Rule], centres: Sequence[Array] = ()
) -> tuple[Any, Array]:
    """The sums, and what each block has left out. Two `centres`, for each column, come off each term's arguments."""
    terms = [term for request in requests if (term := device_term(request.term, float, float))]
    if len(terms) < len(requests):
        return NotImplemented, None
    like, inputs = requests[0].a, _inputs(requests, weight, rules)
    plan = tuple(
        (t.function, inputs.place(r.a), inputs.place(r.b), r.how) for t, r in zip(terms, requests, strict=True)
    )

    (n, *shape), (tile_rows, tile_columns) = like.shape, _tile(like)
    abreast = blocks(n_columns := prod(shape), tile_columns)
    rows = tile_rows * max(_LEAST_STEPS, blocks(n, tile_rows * max(1, _MOST_BLOCKS // max(1, abreast))))
    n_blocks = max(1, blocks(n, rows))
    sums, sound = _outputs(n_blocks, len(plan), shape, like)
    left_out = empty((n_blocks, len(rules)), "int64", like) if rules else None
    layout = n, n_columns, rows, tuple(term.parameters for term in terms), plan, inputs.place(weight)
    grid, tile = (abreast, n_blocks), (tile_rows, tile_columns)
    centres = tuple(table(namespace(x).reshape(x, (1, -1))) for x in centres)
    launch(_reduce, grid, sums, sound, left_out, centres or None, *layout, *tile, **inputs.arguments(), num_warps=8)
    if n_blocks > 1:
        parts, (sums, sound) = (sums, sound), _outputs(1, len(plan), shape, like)
        launch(_finish, n_columns, sums, sound, *parts, n_blocks, tuple(r.how for r in requests), _MOST_BLOCKS)
    results = [
        Sums(*(sums[0, i, field, ...] for field in range(4 if how == "spread" else 2)))._replace(sound=sound[0, i, ...])
        for i, (*_, how) in enumerate(requests)
    ]
    return results, left_out


def _outputs(n_blocks: int, n_terms: int, shape: list[int], like: Array) -> tuple[Array, Array]:
    """The first has the fields of `Sums`, in their order."""
    return empty((n_blocks, n_terms, 4, *shape), "float64", like), empty((n_blocks, n_terms, *shape), "bool", like)


def _apply_sample(term: Term, a: Array, b: Array) -> tuple[Any, ...]:
    shape = _sample_shape(a, RAGGED)
    first = noise(a, shape)
    return term, first, first if b is a else noise(b, shape, 1)


@checked(portable.apply_term.__wrapped__, _apply_sample)
def apply_term(term: Term, a: Array, b: Array) -> Any:
    own = device_term(term, float, float)
    if own is None or a.shape != b.shape or a.ndim not in (1, 2):
        return NotImplemented
    return applied(own, a, None if b is a else b)


@checked(portable.term_codes.__wrapped__, lambda term, x, dtype="int8": (*_apply_sample(term, x, x)[:2], dtype))
def term_codes(term: Term, x: Array, dtype: str = "int8") -> Any:
    own = device_term(term, float, float)
    return NotImplemented if own is None or x.ndim not in (1, 2) else applied(own, x, None, dtype=dtype)


def applied(own: DeviceTerm, a: Array, b: Array | None, c: Array | None = None, dtype: str = "float64") -> Array:
    """A term of `a` and `b`, or of `a` twice. With `c`, it has three arguments, and the last two are of each row."""
    out, (rows, columns), n_columns = empty(tuple(a.shape), dtype, a), _tile(a), prod(a.shape[1:])
    inputs = table(a), table(b), table(c), own.parameters, a.shape[0], n_columns
    n_tiles = blocks(a.shape[0], rows) * blocks(n_columns, columns)
    launch(_apply, n_tiles, table(out), *inputs, own.function, rows, columns)
    return out


@jit
def _apply(
    out: tl.tuple,
    a: tl.tuple,
    b: tl.tuple,
    c: tl.tuple,
    parameters: tl.tuple,
    n: tl.tensor,
    n_columns: tl.tensor,
    TERM: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    tile, abreast = tl.program_id(0).to(tl.int64), tl.cdiv(n_columns, COLUMNS)
    row = tile // abreast * ROWS + tl.arange(0, ROWS)[:, None]
    column = tile % abreast * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    inside = (row < n) & (column < n_columns)
    x = load(a, row, column, inside).to(tl.float64)
    if c is None:
        result = TERM(x, x if b is None else load(b, row, column, inside).to(tl.float64), parameters)
    else:
        result = TERM(x, load(b, row, 0, row < n).to(tl.float64), load(c, row, 0, row < n).to(tl.float64), parameters)
    tl.store(out[0] + (row * out[1] + column * out[2]), result, inside)


@jit
def _ratio(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return a / tl.where(b > 0, b, 1.0)


@jit
def _centre(w: tl.tensor, values: tl.tensor, total: tl.tensor) -> tl.tensor:
    """The mean along axis 0. The second step makes that of a constant exact, so that it shows no spread."""
    rough = _ratio(tl.sum(w * values, 0), total)
    return rough + _ratio(tl.sum(w * (values - rough), 0), total)


@jit
def _shifted(weight: tl.tensor, first: tl.tensor, second: tl.tensor, shift: tl.tensor) -> tl.tuple:
    """Centred sums, about a centre that is lower by `shift`."""
    moved = shift * weight
    return first + moved, second + shift * (2 * first + moved)


@jit
def _with_tile(sums: tl.tuple, before: tl.tensor, w: tl.tensor, values: tl.tensor, total: tl.tensor) -> tl.tuple:
    """The first and second sums and the centre of a spread of weight `before`, with a tile of weight `total` added."""
    own = _centre(w, values, total)
    apart = tl.where(w > 0, values - own, 0.0)
    gap = own - sums[2]
    # From the heavier side, since a light one may lie anywhere.
    centre = tl.where(
        before >= total, sums[2] + gap * _ratio(total, before + total), own - gap * _ratio(before, before + total)
    )
    first, second = _shifted(before, sums[0], sums[1], sums[2] - centre)
    own_first, own_second = _shifted(total, tl.sum(w * apart, 0), tl.sum(w * apart * apart, 0), own - centre)
    return first + own_first, second + own_second, centre


@jit
def _reduce(
    sums: tl.tensor,
    sound: tl.tensor,
    left_out: tl.tensor,
    centres: tl.tuple,
    n: tl.tensor,
    n_columns: tl.tensor,
    rows: tl.tensor,
    parameters: tl.tuple,
    PLAN: tl.constexpr,
    WEIGHT: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    arrays: tl.tuple,
    bounds: tl.tuple,
    RULES: tl.constexpr,
) -> None:
    """`PLAN` has, for each term, its function, the places of its two arguments in `arrays`, and its reduction."""
    block = tl.program_id(1).to(tl.int64)
    column = tl.program_id(0).to(tl.int64) * COLUMNS + tl.arange(0, COLUMNS)
    zero, lanes = tl.zeros([COLUMNS], tl.float64), tl.zeros([ROWS, COLUMNS], tl.float64)
    total, faults, states = zero, tl.zeros([ROWS, COLUMNS], tl.int32), ()
    is_plain: tl.constexpr = WEIGHT is None and RULES is None
    own_left_out = tl.zeros([MOST_RULES], tl.int32)
    if centres is not None:
        centre = load_all(centres, 0, column[None, :], column[None, :] < n_columns)
    for i in tl.static_range(len(PLAN)):
        if PLAN[i][3] == "spread":
            states += ((zero, zero, zero),)
        else:  # a lane's own, so that the lanes need not meet for each tile
            states += ((lanes - (float("inf") if PLAN[i][3] == "max" else 0.0),),)

    for start in range(block * rows, tl.minimum(block * rows + rows, n), ROWS):
        row = start + tl.arange(0, ROWS).to(tl.int64)[:, None]
        inside = (row < n) & (column < n_columns)[None, :]
        x = load_all(arrays, row, column[None, :], inside)
        present, own_left_out = screen(x, inside, own_left_out, bounds, RULES)
        if WEIGHT is None:
            w, weighed = present.to(tl.float64), present
        else:
            w = tl.where(present, x[WEIGHT].to(tl.float64), 0.0)
            weighed = w > 0
            present = weighed if x[WEIGHT].dtype.is_bool() else present
            faults |= tl.where((w >= 0) & (w < float("inf")), 0, -1)
        added = zero + tl.minimum(n - start, ROWS).to(tl.float64) if is_plain else tl.sum(w, 0)
        later = ()
        for i in tl.static_range(len(PLAN)):
            a, b = x[PLAN[i][1]].to(tl.float64), x[PLAN[i][2]].to(tl.float64)
            if centres is not None:
                a, b = a - centre[0], b - centre[1]
            values = tl.broadcast_to(PLAN[i][0](a, b, parameters[i]), ROWS, COLUMNS)
            is_finite = (values if PLAN[i][3] == "max" else tl.abs(values)) < float("inf")
            faults |= tl.where(present & ~is_finite, 1 << i, 0)
            if PLAN[i][3] == "max":
                rises = weighed & ((values > states[i][0]) | (values != values))
                later += ((tl.where(rises, values, states[i][0]),),)
            elif PLAN[i][3] == "sum":
                later += ((states[i][0] + tl.where(weighed, values if WEIGHT is None else w * values, 0.0),),)
            else:
                later += (_with_tile(states[i], total, w, tl.where(weighed, values, 0.0), added),)
        total, states = total + added, later

    for i in tl.static_range(len(PLAN)):
        if PLAN[i][3] == "spread":
            fields = total, states[i][0], states[i][1], states[i][2]
        else:
            fields = total, largest(states[i][0]) if PLAN[i][3] == "max" else tl.sum(states[i][0], 0)
        is_sound = tl.max((faults >> i) & 1, 0) == 0
        _keep(sums, sound, block * len(PLAN) + i, column, n_columns, fields, is_sound)
    keep_left_out(left_out, block, own_left_out, RULES)


@jit
def _keep(
    sums: tl.tensor,
    sound: tl.tensor,
    index: tl.tensor,
    column: tl.tensor,
    n_columns: tl.tensor,
    fields: tl.tuple,
    is_sound: tl.tensor,
) -> None:
    for field in tl.static_range(len(fields)):
        tl.store(sums + (4 * index + field) * n_columns + column, fields[field], column < n_columns)
    tl.store(sound + index * n_columns + column, is_sound, column < n_columns)


@jit
def _finish(
    sums: tl.tensor,
    sound: tl.tensor,
    block_sums: tl.tensor,
    block_sound: tl.tensor,
    n_blocks: tl.tensor,
    HOW: tl.constexpr,
    BLOCKS: tl.constexpr,
) -> None:
    """The blocks' results together, for one column."""
    column, n_columns = tl.program_id(0).to(tl.int64), tl.num_programs(0).to(tl.int64)
    block = tl.arange(0, BLOCKS).to(tl.int64)
    inside = block < n_blocks
    for i in tl.static_range(len(HOW)):
        index = block * len(HOW) + i
        at = block_sums + 4 * index * n_columns + column
        w, first = tl.load(at, inside, 0), tl.load(at + n_columns, inside, 0)
        total = tl.sum(w, 0)
        is_sound = tl.min(tl.load(block_sound + index * n_columns + column, inside, 1).to(tl.int32), 0) > 0
        if HOW[i] == "spread":
            centres = tl.load(at + 3 * n_columns, inside, 0)
            centre = _centre(w, centres, total)
            first, second = _shifted(w, first, tl.load(at + 2 * n_columns, inside, 0), centres - centre)
            _keep(sums, sound, i, column, n_columns, (total, tl.sum(first, 0), tl.sum(second, 0), centre), is_sound)
        elif HOW[i] == "max":
            _keep(sums, sound, i, column, n_columns, (total, largest(tl.where(inside, first, float("-inf")))), is_sound)
        else:
            _keep(sums, sound, i, column, n_columns, (total, tl.sum(first, 0)), is_sound)
