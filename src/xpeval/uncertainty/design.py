"""How statistics are resampled together: the cheapest way that gives the distribution that the caller asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._array import (
    Array,
    Draws,
    Request,
    arange,
    as_index,
    namespace,
    parallel_map,
    reduce_terms,
    spans,
    tally,
    tiles_pay,
    to_host,
    widen,
)
from .._states import first_argument
from .kinds import find_kinds
from .resampling import FrequencyResamples, Jackknife, Resamples, Samples, UnitResamples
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
    by_kind: Sequence[BuiltIn] = ()
    """Statistics of those weights. They cost so little that they wait for many blocks at once."""
    one_thread: bool = False

    def run(self, samples: Samples | None, bar: Any) -> dict[Any, np.ndarray]:
        """Each cell's values on the samples, on the host, by its key."""
        assert samples is not None
        cells = [cell for own, _ in self.direct for cell in own] + [c for s in self.by_kind for c in s.cells]
        of_kinds = [statistic.on_counts(None) for statistic in self.by_kind]

        def on_block(which: range) -> list[Array]:
            counts, size = samples.counts(which), len(which)
            values = [x for _, on_counts in self.direct for x in on_counts(counts, size)]
            if self.count_kinds is not None:
                values.append(self.count_kinds(counts)[:size, :])
            if bar is not None:
                bar.update(size)
            return values

        rounds, step = [], max(1, samples.in_a_block)
        each = max([64, *(statistic.footprint for statistic in self.by_kind)])
        for part in spans(samples.total, step * max(16, _ROUND // (each * step))):
            blocks = [range(start, min(start + step, part.stop)) for start in range(part.start, part.stop, step)]
            results = parallel_map(on_block, blocks, 1 if self.one_thread else self.resamples.max_threads)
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
        return jackknife._replace(samples=None, lacks=None, share=share)


def changes_without(sets: Coding, statistics: list[Statistic], estimates: dict[Any, Any]) -> dict[Any, np.ndarray]:
    """By key, how much each cell falls when each set of rows is deleted in turn: 0 if that leaves it undefined."""
    plan = design(statistics, Layout(sets.codes.shape[0], sets), 8 * sets.bound, np.random.default_rng(0))
    deleted = plan.run(plan.resamples.jackknife(1).samples, None)
    occurs, changes = to_host(sets.totals()) > 0, {}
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
        total, n, size = float(xp.sum(frequency)), layout.n_rows, max(s.size for s in statistics)
        if total <= 64 * n and total * size / n <= max(_SPELL_OUT, 4 * size):
            index = xp.repeat(arange(n, like), as_index(frequency))
            layout = layout.at(index)
            return [s.at(index).once_each(layout.frequency) for s in statistics], layout._replace(frequency=None)
    return statistics, layout


def design(statistics: list[Statistic], layout: Layout, work: int, rng: np.random.Generator) -> Design:
    """`work` is the number of resamples of this size that the whole call amounts to."""
    like, frequency = statistics[0].like, layout.frequency
    countable = _countable(statistics)
    weight = countable[0].records.weight if countable else None
    if len(countable) == len(statistics) and layout.group is None:
        is_frequency = weight is None or (frequency is not None and namespace(like).all(weight == frequency))
        if is_frequency and (kinds := find_kinds(countable, layout.stratum)):
            # Draw the kinds themselves, from a multinomial: the cost no longer depends on the rows.
            sizes = kinds.sizes if weight is None else to_host(kinds.of_row.totals(weight))
            bounds = np.flatnonzero(np.diff(kinds.stratum, prepend=-1, append=-1))
            footprint = max(s.footprint for s in kinds.statistics)
            drawn = FrequencyResamples(sizes.astype(np.int64), bounds, like, footprint, rng)
            return Design(drawn, None, [(s.cells, s.on_counts(None)) for s in kinds.statistics])

    units = number_units(layout, like)
    one_thread = any(isinstance(s, Custom) for s in statistics)  # a callable may keep state
    if frequency is not None:
        if units.of_row is not None:
            frequency = tally((units.of_row,), (units.n_units,), frequency)
        footprint = max(s.footprint for s in statistics)
        drawn = FrequencyResamples(to_host(frequency).astype(np.int64), units.bounds, like, footprint, rng)
        return Design(drawn, units, _direct(statistics, units, frequency), one_thread=one_thread)

    count_kinds, size, by_kind = None, 0, []
    if countable and (kinds := find_kinds(countable, None)):
        (count_kinds, size), by_kind = _kind_counter(kinds.of_row, units, weight), kinds.statistics
        statistics = [s for s in statistics if not any(s is c for c in countable)]
    size = max([size, *(s.size for s in statistics)])
    footprint = max(size, *(s.footprint for s in (*statistics, *by_kind)))
    roomy = footprint <= max(2**20, 64 * size)  # a tile holds many tables at once
    resamples = UnitResamples(units.bounds, like, footprint, roomy and tiles_pay(like, size, work), rng)
    return Design(resamples, units, _direct(statistics, units), count_kinds, by_kind, one_thread)


def _kind_counter(kind: Coding, units: Units, weight: Array | None) -> tuple[Callable[[Array], Array], int]:
    """From the units' counts to the weight of each kind of row, and how many numbers that reads for a resample."""
    unit, n, size = units.of_row, kind.codes.shape[0], kind.bound * units.n_units
    if unit is None or size > 2 * n:
        return lambda counts: tally((kind.codes,), (kind.bound,), weight, Draws(counts, unit)), n
    table = widen(tally((kind.codes, unit), (kind.bound, units.n_units), weight)).T  # each group's, counted once
    return lambda counts: reduce_terms([Request(first_argument, table, table)], None, Draws(counts))[0].first, size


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
