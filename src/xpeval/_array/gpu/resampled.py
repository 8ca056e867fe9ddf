"""Reductions over the records, with a lane for each resample."""

from collections.abc import Sequence
from math import prod
from typing import Any

import triton.language as tl

from ..backend import Array, namespace
from ..portable import reduce as portable
from ..portable.draws import Draws
from ..portable.reduce import Request, Sums, apply_term
from .check import checked, noise
from .keys import dense
from .launch import blocks, empty, jit, launch
from .loads import load, table
from .tiling import WARPS, Tile, larger, largest, piece_length, tile_for_lanes


@jit
def _reduce_lanes(
    values: tl.tuple,
    weight: tl.tuple,
    centre: tl.tensor,
    counts: tl.tuple,
    unit: tl.tensor,
    partial: tl.tensor,
    shape: tl.tuple,
    span: tl.tensor,
    HOW: tl.constexpr,
    BLOCK: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    """`partial` is `(pieces, 3, resamples, columns)`."""
    n, n_columns, n_resamples, n_units = shape
    groups = tl.cdiv(n_resamples, LANES) * n_columns
    piece, group = tl.program_id(0) // groups, tl.program_id(0) % groups
    column, resample = group % n_columns, group // n_columns * LANES + tl.arange(0, LANES)[None, :]
    exists, lane = resample < n_resamples, resample * n_columns + column
    middle = 0.0 if centre is None else tl.load(centre + lane, exists, 0)
    total, second = tl.zeros((BLOCK, LANES), tl.float64), tl.zeros((BLOCK, LANES), tl.float64)
    first = tl.full((BLOCK, LANES), float("-inf") if HOW == "max" else 0.0, tl.float64)
    for start in range(piece * span, tl.minimum(piece * span + span, n), BLOCK):
        at = start + tl.arange(0, BLOCK)[:, None]
        own = at if unit is None else tl.minimum(tl.maximum(tl.load(unit + at, at < n, 0), 0), n_units - 1)
        amount = load(counts, resample, own, (at < n) & exists).to(tl.float64)
        value = load(values, at, column, at < n)
        if weight is not None:
            given = load(weight, at, column, at < n).to(tl.float64)
            amount, value = amount * given, tl.where(given > 0, value, 0)
        value -= middle
        total += amount
        if HOW == "max":
            first = larger(first, tl.where(amount > 0, value, float("-inf")))
        else:
            first += value * amount
        if HOW == "spread":
            second += value * amount * value
    width = n_resamples * n_columns
    out = partial + piece * 3 * width + lane
    tl.store(out, tl.sum(total, 0, keep_dims=True), exists)
    tl.store(out + width, largest(first)[None, :] if HOW == "max" else tl.sum(first, 0, keep_dims=True), exists)
    tl.store(out + 2 * width, tl.sum(second, 0, keep_dims=True), exists)


def reduce_resampled(requests: Sequence[Request], weight: Array | None, draws: Draws) -> list[Sums]:
    """`reduce_terms` under draws. Each term is worked out once, for all the resamples."""
    tile = tile_for_lanes(draws.counts.shape[0])
    return [_reduce(apply_term(term, a, b), how, weight, draws, tile) for term, a, b, how in requests]


def _portably(values: Array, how: Any, weight: Array | None, draws: Draws, _: Tile) -> Sums:
    request = Request(lambda _xp, a, _b: a, values, values, how)
    return portable.reduce_terms.__wrapped__([request], weight, draws)[0]


def _sample(values: Array, how: str, weight: Array | None, draws: Draws, tile: Tile) -> Any:
    n, lanes, columns = 2 * max(256, 2 * tile.block) + 45, tile.lanes + 1, (2,) * (values.ndim - 1)
    weight = None if weight is None else noise(weight, (n, *columns)[: weight.ndim], 2)
    unit = None if draws.unit is None else noise(draws.unit, (n,), 3, 100)
    return noise(values, (n, *columns)), how, weight, Draws(noise(draws.counts, (n, lanes), 4).T, unit), tile


@checked(_portably, _sample)
def _reduce(values: Array, how: str, weight: Array | None, draws: Draws, tile: Tile) -> Sums:
    xp, (counts, unit), n = namespace(values), draws, values.shape[0]
    if not prod(values.shape):
        return NotImplemented
    result = (counts.shape[0], *values.shape[1:])
    shape = n, prod(values.shape[1:]), *counts.shape
    groups = blocks(counts.shape[0], tile.lanes) * shape[1]
    span = piece_length(n, groups, tile)
    partial = empty((blocks(n, span), 3, *result), "float64", values)
    unit = None if unit is None else dense(unit)

    def run(how: str, centre: Array | None = None) -> Array:
        arguments = table(values), table(weight), centre, table(counts), unit, partial, shape, span
        launch(_reduce_lanes, partial.shape[0] * groups, *arguments, how, *tile, num_warps=WARPS)
        return xp.sum(partial, axis=0)

    total, first, _ = run("max" if how == "max" else "sum")
    if how != "spread":
        return Sums(total, xp.max(partial[:, 1, ...], axis=0) if how == "max" else first)
    centre = first / xp.where(total > 0, total, 1.0)
    total, first, second = run(how, centre)
    return Sums(total, first, second, centre)
