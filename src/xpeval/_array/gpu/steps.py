"""`Steps` that are never written out, unless their table is asked for."""

from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from ..backend import Array, arange, kind, namespace, place, widen
from ..portable import steps as portable
from ..portable.draws import Draws
from ..portable.sort import sort_by
from ..portable.steps import Step, Steps, StepTable
from ..portable.terms import Term
from . import walk
from .check import RAGGED, checked, like, noise
from .coarse import ranked
from .keys import BLOCK, dense, has_keys, sort_with_sides
from .launch import blocks, empty, launch
from .loads import table
from .terms import DeviceTerm, device_term
from .tiling import WARPS, Tile, piece_length, tile_for_lanes
from .walk import Marked

KEYS_FROM = 2**14
"""A shorter vector saves too little by sorting keys alone to repay two waits."""
KEYS_FOR_EACH_ROW_FROM = 2**18
"""As that, for the launches that each row of a batch then needs."""


def steps(values: Array, signed_weight: Array, draws: Draws | None = None) -> Steps:
    return Walk(values, signed_weight, draws) if prod(values.shape) else NotImplemented


def unsorted_steps(values: Array, signed_weight: Array, coarse: bool) -> Steps | None:
    if coarse and (entries := ranked(values, signed_weight)):
        return Walk(*entries, None)
    n = values.shape[-1]
    least = KEYS_FROM if prod(values.shape) == n else KEYS_FOR_EACH_ROW_FROM
    if kind(signed_weight) != "bool" or n < least or not has_keys(values, n):
        return None
    found = Walk(values, signed_weight, None, by_keys=True)
    return None if found.totals is None else found


class Walk:
    """With `by_keys`, the values are not yet sorted. Whatever launches a kernel is a function under `checked`."""

    def __init__(
        self, values: Array, signed_weight: Array, draws: Draws | None, by_keys: bool = False, tile: Tile | None = None
    ) -> None:
        self.values, self.signed_weight, self.draws, self.by_keys = values, signed_weight, draws, by_keys
        self.device, self.xp = values.device, namespace(values)
        self.batch = (*(() if draws is None else draws.counts.shape[:1]), *values.shape[:-1])
        if draws is not None:
            self.tile = tile or tile_for_lanes(draws.counts.shape[0])
        else:
            is_short = values.shape[-1] <= 512 and prod(self.batch) > 8
            self.tile = tile or (tile_for_lanes(32) if is_short else Tile(BLOCK, 1))
        self.keys = None if not by_keys else "float" if kind(values) == "float" else "int"

    @cached_property
    def totals(self) -> tuple[Array, Array] | None:
        """None if a value has no key."""
        return _totals(self)

    @cached_property
    def positives(self) -> Array:
        assert self.totals is not None
        return self.totals[0]

    @cached_property
    def negatives(self) -> Array:
        assert self.totals is not None
        return self.totals[1]

    def sum(self, term: Term, parameter: float = 0.0) -> Array:
        return _reduce(self, term, float(parameter), False)

    def max(self, term: Term, parameter: float = 0.0) -> Array:
        return _reduce(self, term, float(parameter), True)

    def hull(self) -> tuple[Array, Array]:
        return self.table().hull()

    def table(self) -> StepTable:
        return self.written_out.table() if self.batch else StepTable(*_table(self))

    @cached_property
    def written_out(self) -> Steps:
        """The portable form."""
        arrays = self.values, self.signed_weight
        return portable.steps.__wrapped__(*(sort_by(*arrays, descending=True) if self.by_keys else arrays), self.draws)

    @cached_property
    def parts(self) -> list[tuple[Array, Marked]] | None:
        """The sorted values and their marks: of all the rows together, or by keys of each one apart."""
        n, weight = self.values.shape[-1], self.signed_weight
        if not self.by_keys:
            sides, weight = (dense(weight), None) if kind(weight) == "bool" else (None, dense(widen(weight)))
            return [self._marked(dense(self.values), sides, weight, n)]
        values, sides, parts = self.xp.reshape(self.values, (-1, n)), self.xp.reshape(weight, (-1, n)), []
        for row in range(values.shape[0]):
            if (found := sort_with_sides(values[row, :], sides[row, :])) is None:
                return None
            parts.append(self._marked(found[0], None, found[1], found[0].shape[0]))
        return parts

    def _marked(self, values: Array, sides: Array | None, weight: Array | None, n: int) -> tuple[Array, Marked]:
        size, draws, n_resamples = values.shape[0], None, 1
        marks, repeats = empty(size, "uint8", values), weight if self.by_keys else None
        launch(walk.mark, blocks(size, BLOCK), values, sides, repeats, marks, size, n, self.by_keys, BLOCK)
        if self.draws is not None:
            counts, unit = self.draws
            unit = self.xp.broadcast_to(arange(n, counts) if unit is None else unit, self.values.shape)
            draws, n_resamples = (dense(unit), counts.shape[1], table(counts)), counts.shape[0]
        span = piece_length(n, self._groups(n_resamples, size // n), self.tile)
        return values, Marked(marks, weight, draws, n_resamples, size // n, n, span)

    def _groups(self, n_resamples: int, n_rows: int) -> int:
        """How many programs share each piece."""
        lanes = self.tile.lanes
        return blocks(n_rows, lanes) if self.draws is None else blocks(n_resamples, lanes) * n_rows

    @cached_property
    def before(self) -> list[Array]:
        return [self.join(part) for _, part in self.parts or ()]

    def join(self, part: Marked, large: Array | None = None, digits: str | None = None) -> Array:
        """`(pieces + 1, 5, lanes)`: see `walk.join_pieces`."""
        pieces, width, lanes = blocks(part.n, part.span), part.n_resamples * part.n_rows, self.tile.lanes
        own, before = (empty((length, 5, width), "float64", part.marks) for length in (pieces, pieces + 1))
        grid = pieces * self._groups(part.n_resamples, part.n_rows)
        launch(walk.sum_pieces, grid, part, own, large, digits, *self.tile, num_warps=WARPS)
        launch(walk.join_pieces, blocks(width, lanes), own, before, pieces, width, 256 // lanes, lanes)
        return before

    def reduce(
        self, values: Array, part: Marked, before: Array, term: DeviceTerm, parameter: float, largest: bool
    ) -> Array:
        results = empty((before.shape[0] - 1, before.shape[2]), "float64", before)
        grid = results.shape[0] * self._groups(part.n_resamples, part.n_rows)
        arguments = part, before, values, parameter, term.parameters, results
        constants = term.function, largest, term.expression.reads(0), self.keys, *self.tile
        launch(walk.reduce_steps, grid, *arguments, *constants, num_warps=WARPS)
        return (self.xp.max if largest else self.xp.sum)(results, axis=0)

    def joined(self, of_parts: list[Array]) -> Array:
        return self.xp.reshape(of_parts[0] if len(of_parts) == 1 else self.xp.concat(of_parts), self.batch)


def _sample(of: Walk, *arguments: Any) -> tuple[Any, ...]:
    """Runs of ties both short and long, of both signs where the type has them, over several pieces."""
    rng, rows = np.random.default_rng(0), (2,) * bool(of.values.ndim > 1)
    shape = (*rows, RAGGED if of.tile.lanes == 1 else 2 * max(256, 2 * of.tile.block) + 45)
    values = np.maximum(rng.integers(-60, 120, shape), rng.integers(2, size=shape) * 99)
    values = {"bool": values > 99, "int": values + 60, "float": (values - 50) / 8}[kind(of.values)]
    values = like(values if of.by_keys else np.sort(values)[..., ::-1], of.values)
    weight = noise(of.signed_weight, shape)
    if kind(weight) != "bool":
        weight = weight * like(rng.choice([-1, 1], shape), weight)
    draws = of.draws
    if draws is not None:
        draws = Draws(noise(draws.counts, (50, of.tile.lanes + 1), 1).T, place(rng.integers(50, size=shape), values))
    return Walk(values, weight, draws, of.by_keys, of.tile), *arguments


@checked(lambda of: (of.written_out.positives, of.written_out.negatives), _sample)
def _totals(of: Walk) -> tuple[Array, Array] | None:
    if of.parts is None:
        return None
    positives, negatives = (of.joined([before[-1, side, :] for before in of.before]) for side in (0, 1))
    return positives, negatives


def _reduce_portably(of: Walk, term: Term, parameter: float, largest: bool) -> Array:
    return (of.written_out.max if largest else of.written_out.sum)(term, parameter)


@checked(_reduce_portably, _sample)
def _reduce(of: Walk, term: Term, parameter: float, largest: bool) -> Array:
    if (compiled := device_term(term, Step, float)) is None or of.parts is None:
        return NotImplemented
    pairs = zip(of.parts, of.before, strict=True)
    return of.joined([of.reduce(*part, before, compiled, parameter, largest) for part, before in pairs])


def _table_portably(of: Walk) -> tuple[Array, Array, Array]:
    found = of.written_out.table()
    return found.thresholds, found.tp, found.fp


@checked(_table_portably, _sample)
def _table(of: Walk) -> tuple[Array, Array, Array]:
    """Float weights are summed in two parts, as in `running_sum`, so that no curve turns back."""
    if of.parts is None:
        return NotImplemented
    ((values, part),), (before,) = of.parts, of.before
    n_steps, is_whole = int(before[-1, 2, 0]), kind(of.signed_weight) == "bool"
    tp, fp = (empty(n_steps + 1, "int64" if is_whole else "float64", before) for _ in range(2))
    out = empty(n_steps, "float64", before), tp, fp
    large = None if is_whole else 2 * (before[-1, 0, :] + before[-1, 1, :])
    for digits in [None] if is_whole else ["leading", "rest"]:
        start = before if is_whole else of.join(part, large, digits)
        arguments = part, start, values, out, n_steps, large, digits, of.keys, BLOCK
        launch(walk.write_steps, before.shape[0] - 1, *arguments, num_warps=WARPS)
    return out
