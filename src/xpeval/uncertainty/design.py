"""How statistics are resampled together: the cheapest way that gives the distribution that the caller asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from .._array import (
    Array,
    Draws,
    arange,
    as_index,
    namespace,
    parallel_map,
    spans,
    tally,
    tiles_pay,
    to_host,
    widen,
)
from .kinds import Kinds, find_kinds
from .resampling import Block, FrequencyResamples, Jackknife, Resamples, UnitResamples
from .statistics import BuiltIn, Cell, Custom, OnCounts, Statistic
from .units import Coding, Layout, Units, number_units

_SPELL_OUT = 2**24
_ROUND = 2**18


@dataclass
class Design:
    resamples: Resamples
    units: Units | None
    """None if it draws kinds of row."""
    direct: list[tuple[list[Cell], OnCounts]]
    count_kinds: Callable[[Array], Array] | None = None
    """From the units' counts to the weight of each kind of row."""
    by_kind: tuple[BuiltIn, ...] = ()
    """Statistics of those weights. They cost so little that they wait for many blocks at once."""
    one_thread: bool = False

    def run(self, blocks: list[Block], bar: Any) -> dict[Any, np.ndarray]:
        """Each cell's values on the blocks' samples, on the host, by its key."""
        cells = [cell for own, _ in self.direct for cell in own] + [c for s in self.by_kind for c in s.cells]
        of_kinds = [statistic.on_counts(None) for statistic in self.by_kind]

        def on_block(block: Block) -> list[Array]:
            counts = block.counts()
            values = [x for _, on_counts in self.direct for x in on_counts(counts, block.size)]
            if self.count_kinds is not None:
                values.append(self.count_kinds(counts)[: block.size, :])
            if bar is not None:
                bar.update(block.size)
            return values

        rounds = []
        each = max([64, *(statistic.footprint for statistic in self.by_kind)])
        for part in spans(len(blocks), max(16, _ROUND // (each * blocks[0].size))):
            results = parallel_map(on_block, blocks[part], 1 if self.one_thread else self.resamples.max_threads)
            values = [namespace(parts[0]).concat(parts) for parts in zip(*results, strict=True)]
            if self.count_kinds is not None:
                table = values.pop()
                values += [x for on_counts in of_kinds for x in on_counts(table, table.shape[0])]
            rounds.append(list(map(to_host, values)))
        found = [c.by_key(np.concatenate(parts)) for c, parts in zip(cells, zip(*rounds, strict=True), strict=True)]
        return {key: values for own in found for key, values in own.items()}

    def as_seen_by(self, statistic: Statistic, jackknife: Jackknife) -> Jackknife:
        """What a statistic's intervals need to know of the jackknife. It keeps no data alive."""
        share, units = None, self.units
        if jackknife.lacks is not None and units is not None and (units.are_groups or statistic.row is not None):
            unit = units.of_records(statistic.row)
            if units.are_groups or statistic.like.shape[0] > units.n_units:
                share = to_host(tally((jackknife.lacks[unit],), jackknife.stratum.shape, statistic.record_share))
                share = share / share.sum()
        return jackknife._replace(blocks=[], lacks=None, share=share)


def changes_without(sets: Coding, statistics: list[Statistic], estimates: dict[Any, Any]) -> dict[Any, np.ndarray]:
    """By key, how much each cell falls when each set of rows is deleted in turn: 0 if that leaves it undefined."""
    plan = design(statistics, Layout(sets.codes.shape[0], sets), 8 * sets.bound, np.random.default_rng(0))
    deleted = plan.run(plan.resamples.jackknife(1).blocks, None)
    occurs, changes = to_host(tally((sets.codes,), (sets.bound,))) > 0, {}
    for key, values in deleted.items():
        changes[key] = np.zeros((sets.bound, *values.shape[1:]))
        changes[key][occurs] = np.nan_to_num(estimates[key] - values, posinf=0, neginf=0)
    return changes


def simplified(statistics: list[Statistic], layout: Layout) -> tuple[list[Statistic], Layout]:
    """Without the rows that every statistic ignores, and with frequencies spelled out if that is little data."""
    like = statistics[0].like
    xp, rows = namespace(like), [s.row for s in statistics if s.row is not None]
    if len(rows) == len(statistics):
        used = xp.nonzero(sum(tally((row,), (layout.n_rows,)) for row in rows))[0]
        if used.shape[0] < layout.n_rows:
            statistics, layout = [s.at(used) for s in statistics], layout.at(used)
    if (frequency := layout.frequency) is not None:
        total, n = float(xp.sum(frequency)), layout.n_rows
        size = max(prod(s.rows.prediction.shape) if isinstance(s, Custom) else s.footprint for s in statistics)
        if total <= 64 * n and total * size / n <= max(_SPELL_OUT, 4 * size):
            index = xp.repeat(arange(n, like), as_index(frequency))
            layout = layout.at(index)
            return [s.at(index).once_each(layout.frequency) for s in statistics], layout._replace(frequency=None)
    return statistics, layout


def design(statistics: list[Statistic], layout: Layout, work: int, rng: np.random.Generator) -> Design:
    """`work` is the number of resamples of this size that the whole call amounts to."""
    like, frequency = statistics[0].like, layout.frequency
    countable = _countable(statistics)
    if len(countable) == len(statistics) and layout.group is None:
        weight = countable[0].records.weight
        is_frequency = weight is None or (frequency is not None and namespace(like).all(weight == frequency))
        if is_frequency and (kinds := find_kinds(countable, layout.stratum)):
            return _by_kind(kinds, weight, rng)

    units = number_units(layout, like)
    footprint = max(s.footprint for s in statistics)
    one_thread = any(isinstance(s, Custom) for s in statistics)  # a callable may keep state
    if frequency is not None:
        if units.of_row is not None:
            frequency = tally((units.of_row,), (units.n_units,), frequency)
        drawn = FrequencyResamples(to_host(frequency).astype(np.int64), units.bounds, like, footprint, rng)
        return Design(drawn, units, _direct(statistics, units, frequency), one_thread=one_thread)

    size = max(s.footprint if isinstance(s, BuiltIn) else prod(s.like.shape) for s in statistics)
    roomy = footprint <= max(2**20, 64 * max(map(_size, statistics)))  # a tile holds many tables at once
    resamples = UnitResamples(units.bounds, like, footprint, roomy and tiles_pay(like, size, work), rng)
    if not countable or not (kinds := find_kinds(countable, None)):
        return Design(resamples, units, _direct(statistics, units), one_thread=one_thread)

    kind, weight, unit = kinds.of_row, countable[0].records.weight, units.of_row
    if unit is not None and 2 * (pairs := units.n_units * kinds.stratum.size) <= kind.shape[0]:
        # Large groups hold each kind many times, so count those once.
        weight = widen(tally((unit, kind), (units.n_units, kinds.stratum.size), weight))
        weight, pair = namespace(like).reshape(weight, (-1,)), arange(pairs, like)
        kind, unit = pair % kinds.stratum.size, pair // kinds.stratum.size

    def count_kinds(counts: Array) -> Array:
        return tally((kind,), kinds.stratum.shape, weight, Draws(counts, unit))

    others = [s for s in statistics if not any(s is c for c in countable)]
    return Design(resamples, units, _direct(others, units), count_kinds, tuple(kinds.statistics), one_thread)


def _size(statistic: Statistic) -> int:
    return (
        max(prod(x.shape) for x in statistic.records.arrays) if isinstance(statistic, BuiltIn) else statistic.footprint
    )


def _direct(
    statistics: list[Statistic], units: Units, frequency: Array | None = None
) -> list[tuple[list[Cell], OnCounts]]:
    return [(s.cells, s.on_counts(units.of_records(s.row), frequency)) for s in statistics]


def _countable(statistics: list[Statistic]) -> list[BuiltIn]:
    """Those that have a few codes for each row, and the same weights."""
    coded = [s for s in statistics if isinstance(s, BuiltIn) and s.row is None and s.records.cell_shape is not None]

    def same_weight(a: Array | None, b: Array | None) -> bool:
        return a is b or (a is not None and b is not None and bool(namespace(a).all(a == b)))

    return [s for s in coded if same_weight(s.records.weight, coded[0].records.weight)]


def _by_kind(kinds: Kinds, frequency: Array | None, rng: np.random.Generator) -> Design:
    """Draw the kinds themselves, from a multinomial: the cost no longer depends on the rows."""
    n = kinds.stratum.size
    counts = to_host(tally((kinds.of_row,), (n,), frequency)).astype(np.int64)
    bounds = np.append(np.unique(kinds.stratum, return_index=True)[1], n)
    footprint = max(s.footprint for s in kinds.statistics)
    resamples = FrequencyResamples(counts, bounds, kinds.of_row, footprint, rng)
    return Design(resamples, None, [(s.cells, s.on_counts(None)) for s in kinds.statistics])
