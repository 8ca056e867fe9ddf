"""From statistics that are already read to a report: on all rows, and on each subgroup."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from .._array import Device, arange, as_index, namespace, random_below
from .._progress import progress_bar
from .._undefined import warn
from ..metrics._naming import Named
from .dependence import MAX_STRETCHES
from .design import changes_without
from .engine import Method, Outcome, RandomState, Settings, as_settings, estimates_of, resample, without_interval
from .report import Facts, Report
from .result import some_of, warn_of_flaws
from .statistics import BuiltIn, Cell, Statistic, Within
from .units import Coding, Layout


class Subgroup(NamedTuple):
    share: float
    """Of all the rows."""
    data: Callable[[], tuple[list[Statistic], Layout]]
    """Makes its statistics and their layout, whose groups have the numbers that they have in all the rows."""


def report_of(
    statistics: list[BuiltIn],
    metrics: dict[str, Named],
    n_units: int,
    device: Device,
    *,
    subgroups: Mapping[Any, list[BuiltIn]] | None = None,
    sizes: Mapping[Any, int] | None = None,
    n_resamples: int = 2000,
    confidence_level: float = 0.95,
    method: Method = "auto",
    random_state: RandomState = None,
    progress: bool | None = None,
) -> Report:
    """As `evaluate`, from records whose `row` is their group, under `n_units`. Cells have keys `(model, metric)`.

    Each of `subgroups` has statistics of its own, with the same numbers for the groups. `sizes` are the rows of each,
    and under None of all. By default they are counted from the records.
    """
    settings = as_settings(n_resamples, confidence_level, method, random_state, optional=True)
    with device.scope():
        whole, parts = [s.by_rising_row() for s in statistics], dict(subgroups or {})
        layout, first = Layout(n_units, Coding(arange(n_units, whole[0].like), n_units)), {None: whole, **parts}
        sizes = dict(sizes or {name: own[0].n_observations for name, own in first.items()})
        groups = {name: own[0].n_rows_used(n_units) for name, own in first.items()}

        def data(name: Any) -> tuple[list[Statistic], Layout]:
            cells = {cell.key: cell for s in whole for cell in s.cells}  # with the classes of all the rows
            return [s.by_rising_row().with_cells([cells[c.key] for c in s.cells]) for s in parts[name]], layout

        own = {name: Subgroup(max(sizes[name], 1) / (sizes[None] + 1), partial(data, name)) for name in parts}
        facts = Facts({name: sizes[name] for name in first}, groups=groups, labels={x: {None: x} for x in parts})
        return assemble(list(whole), metrics, layout, own, facts, settings, device, progress)


def assemble(
    statistics: list[Statistic],
    metrics: dict[str, Named],
    layout: Layout,
    subgroups: Mapping[Any, Subgroup],
    facts: Facts,
    settings: Settings,
    device: Device,
    progress: bool | None,
) -> Report:
    """Cells that are `Within` a subgroup are resampled with all the rows."""
    estimates = estimates_of(statistics, "direct")
    settings.check_room(len(estimates) * (1 + len(subgroups)))
    with progress_bar(settings.n_resamples * (1 + len(subgroups)), "evaluate", progress) as bar:
        found = resample(statistics, estimates, layout, settings, device, bar)
        shared = _shared_units(layout, facts) if settings.n_resamples else None
        outcomes = {None: found}
        for name, seed in zip(subgroups, settings.rng.integers(2**63, size=len(subgroups)), strict=True):
            own = settings._replace(rng=np.random.default_rng(seed))
            outcomes[name] = _of_subgroup(subgroups[name], shared, own, device, bar)
    for key in [key for key in found if isinstance(key, Within)]:
        interval, sample = found.pop(key)
        shifts = sample.values - np.nanmean(sample.values) if interval.distribution.shape[0] else None
        outcomes[key.subgroup][key.key] = Outcome(interval, sample._replace(shared=shifts))

    cells = [cell for s in statistics for cell in s.cells if not isinstance(cell.key, Within)]
    models = list(dict.fromkeys(cell.key[0] for cell in cells))
    parts: dict[str, dict[Any, str]] = {}
    for cell in (cell for cell in cells if cell.labels is not None):
        parts.setdefault(cell.name, {}).update(zip(cell.labels or (), (x.name for x in cell.parts()), strict=True))
    for name in (name for metric in metrics for name in parts.get(metric, {None: metric}).values()):
        for cells_of, model in product(outcomes.values(), models):
            if (model, name) not in cells_of:  # a class of another model
                cells_of[model, name] = without_interval(Cell(None, name), np.nan, settings, device)
    report = Report(models, metrics, parts, facts, outcomes, settings, device)
    _warn(report)
    return report


def _shared_units(layout: Layout, facts: Facts) -> Callable[[Layout], Coding] | None:
    """If subgroups depend on each other, through groups or time: from one's layout to the sets of rows to delete.

    Deleting the same few hundred sets from each subgroup shows their correlation, at a fraction of a bootstrap's cost.
    """
    if layout.time is not None:
        n_sets = min(MAX_STRETCHES, round(layout.n_rows ** (2 / 3) / 2) + 1)
        return lambda own: Coding(own.time * n_sets // layout.n_rows, n_sets)  # type: ignore[operator]
    if layout.group is None or not facts.groups_span_subgroups:
        return None
    occurs = layout.group.totals() > 0
    of_group = namespace(occurs).cumulative_sum(as_index(occurs)) - 1
    if (n_sets := int(of_group[-1]) + 1) > MAX_STRETCHES:
        n_sets, of_group = MAX_STRETCHES, random_below(MAX_STRETCHES, 0, of_group)
    return lambda own: Coding(of_group[own.group.codes], n_sets)  # type: ignore[union-attr]


def _of_subgroup(
    subgroup: Subgroup, shared: Callable[[Layout], Coding] | None, settings: Settings, device: Device, bar: Any
) -> dict[Any, Outcome]:
    """It is resampled by itself."""
    statistics, layout = subgroup.data()
    estimates = estimates_of(statistics, "resample")
    outcomes = resample(statistics, estimates, layout, settings, device, bar, subgroup.share)
    live = [s for s in statistics if any(not np.isnan(estimates[x.key]) for c in s.cells for x in c.parts())]
    if shared is None or not live:
        return outcomes
    changes = changes_without(shared(layout), live, estimates)
    return {key: Outcome(x.interval, x.sample._replace(shared=changes.get(key))) for key, x in outcomes.items()}


def _warn(report: Report) -> None:
    intervals, undefined = {}, []
    for subgroup, model, metric, interval in report._cells():
        name = metric + (f" of {model}" if len(report.models) > 1 else "")
        intervals[name := name if subgroup is None else f"{name} in subgroup {subgroup}"] = interval
        if subgroup is not None and interval.estimate != interval.estimate:
            undefined.append(name)
    if undefined:
        warn(
            "These are undefined, because their subgroup lacks a class, a positive prediction or any spread: "
            f"{some_of(undefined)}. Returning NaN for those."
        )
    warn_of_flaws(intervals)
