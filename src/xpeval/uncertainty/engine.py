"""Resample any statistics together, and turn each one's values into an interval."""

from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from .._array import ROUNDING, Device
from .._intake import as_count, as_generator, as_number, check_choice
from .._undefined import Mode
from ..metrics._sampling import NoInterval, NormOfGaps
from .blocks import in_blocks
from .design import design, simplified
from .intervals import Sample, choose_rule, spread
from .models import gaps_cell, model_for, n_gaps_in
from .rare import rests_on_few_rows
from .result import Interval
from .statistics import Cell, Statistic
from .units import Layout

MAX_RESAMPLES = 10_000_000
MAX_VALUES = 250_000_000
MAX_DRAWS = 10**13
"""Of elements, in all resamples together. At a nanosecond each, that is three hours."""

Method = Literal["auto", "bca", "percentile", "basic"]
RandomState = int | np.random.Generator | None

RESAMPLING = """
n_resamples : int
    How many resamples to draw: at most 10 million.
method : {"auto", "bca", "percentile", "basic"}
    "auto" is BCa, with what the metric and the design need beyond that. The others are the textbook intervals.
groups : array of shape (n,), optional
    A label for each row, such as its patient. Whole groups are drawn.
block_size : int or "auto", optional
    For rows in time order: draw blocks of this many consecutive rows. It is "auto" if the truth has a rising time
    index and there are no `groups`. 1 takes the rows as independent.
stratify : bool or array of shape (n,)
    True keeps the size of each class, and an array that of each of its strata.
frequency_weights : bool
    Whether `sample_weight` counts the observations that a row stands for. Otherwise rows keep their weights.
"""
"""Docstring entries for the options that `bootstrap`, `evaluate` and `curve_band` share."""


class Settings(NamedTuple):
    n_resamples: int
    level: float
    method: str
    rng: np.random.Generator

    @property
    def alpha(self) -> float:
        return 1 - self.level

    def check_room(self, n_values: int, n_drawn: int = 0) -> None:
        """Each resample gives `n_values`, from `n_drawn` elements."""
        for size, limit, what in ((n_values, MAX_VALUES, "values"), (n_drawn, MAX_DRAWS, "elements")):
            if self.n_resamples * size > limit:
                raise ValueError(
                    f"n_resamples={self.n_resamples:,} for each of {size:,} {what} is over the limit of "
                    f"{limit:,} in all. Pass n_resamples={limit // size} or fewer."
                )


def as_level(name: str, value: float) -> float:
    level = as_number(name, value, 0, 1)
    if level in (0, 1):
        raise ValueError(f"{name}={level:g} decides nothing. Pass a number strictly between 0 and 1.")
    return level


def as_settings(
    n_resamples: int, confidence_level: float, method: Method, random_state: RandomState, *, optional: bool = False
) -> Settings:
    """With `optional`, no resamples at all is a valid request."""
    n_resamples = as_count("n_resamples", n_resamples, 0 if optional and n_resamples == 0 else 2)
    if n_resamples > MAX_RESAMPLES:
        raise ValueError(f"n_resamples={n_resamples:,} is over the limit of {MAX_RESAMPLES:,}. Pass fewer.")
    level = as_level("confidence_level", confidence_level)
    wanted = method.lower() if isinstance(method, str) else method
    check_choice("method", wanted, get_args(Method))
    return Settings(n_resamples, level, wanted, as_generator(random_state))


class Outcome(NamedTuple):
    interval: Interval
    sample: Sample


def estimates_of(statistics: list[Statistic], mode: Mode) -> dict[Any, float]:
    """The value of each cell, or of each of its parts, by key."""
    return {key: value for statistic in statistics for key, value in statistic.estimates(mode).items()}


def resample(
    statistics: list[Statistic],
    estimates: dict[Any, float],
    layout: Layout,
    settings: Settings,
    device: Device,
    bar: Any,
    share: float = 1,
) -> dict[Any, Outcome]:
    """The outcome for each estimate, all from the same resamples. These rows are this `share` of the caller's."""
    settings.check_room(len(estimates))
    live, outcomes = [], {}
    for statistic in statistics:
        for part in (part for cell in statistic.cells for part in cell.parts()):
            if not _is_live(part, estimates, settings):
                outcomes[part.key] = without_interval(part, estimates[part.key], settings, device)
        if cells := [c for c in statistic.cells if any(_is_live(part, estimates, settings) for part in c.parts())]:
            live.append(statistic.with_cells(cells))
    if not live:
        bar.update(settings.n_resamples)
        return outcomes

    live, layout = simplified(live, layout)
    layout, series, blocks = in_blocks(live, layout, estimates, share)
    gaps = {c.key: gaps_cell(c) for s in live for c in s.cells if isinstance(c.needs, NormOfGaps)}
    drawn = [s.with_cells([*s.cells, *(gaps[c.key] for c in s.cells if c.key in gaps)]) for s in live]
    plan = design(drawn, layout, int(settings.n_resamples / share), settings.rng)
    n_gaps = sum(n_gaps_in(s) for s in live for c in s.cells if c.key in gaps)
    settings.check_room(len(estimates) + n_gaps, min(plan.resamples.footprint, max(s.size for s in live)))
    resampled, deleted, jackknife = plan.run(plan.resamples.resamples(settings.n_resamples), bar), {}, None
    if settings.method in ("auto", "bca"):
        jackknife = plan.resamples.jackknife(share)
        bar.total += len(jackknife.stratum)
        deleted = plan.run(jackknife.samples, bar)

    for statistic in live:
        own = None if jackknife is None else plan.as_seen_by(statistic, jackknife)
        for cell in (part for whole in statistic.cells for part in whole.parts() if part.key not in outcomes):
            key = cell.key
            # Deleting a few rows seldom moves a chosen threshold, so the jackknife says nothing of its shape.
            without = None if cell.is_chosen and settings.method == "auto" else deleted.get(key)
            sample = Sample(estimates[key], resampled[key], without, own, cell.range, series=series.get(key))
            noise = resampled[gaps[key].key] if key in gaps else None
            model = model_for(cell, statistic, layout, sample, settings.method, noise)
            sample = sample._replace(model=model, is_rare=rests_on_few_rows(model))
            rule = choose_rule(sample, settings.method, settings.alpha)
            method = rule.name if rule.name == "undefined" else rule.name + blocks
            interval = as_interval(cell.name, sample, rule.at(settings.alpha), method, settings, device)
            outcomes[key] = Outcome(interval, sample)
    return outcomes


def _is_live(cell: Cell, estimates: dict[Any, float], settings: Settings) -> bool:
    return settings.n_resamples > 0 and not np.isnan(estimates[cell.key]) and not isinstance(cell.needs, NoInterval)


def without_interval(cell: Cell, value: float, settings: Settings, device: Device) -> Outcome:
    """For a metric that is undefined, has no valid interval, or was not asked for one."""
    why = cell.needs.why if isinstance(cell.needs, NoInterval) and settings.n_resamples and value == value else ""
    method = "undefined" if settings.n_resamples and not why else "none"
    sample = Sample(value, np.broadcast_to(np.nan, 0 if why else settings.n_resamples), None, None, cell.range)
    return Outcome(as_interval(cell.name, sample, (np.nan, np.nan), method, settings, device, why), sample)


def as_interval(
    name: str, sample: Sample, ends: tuple[float, float], method: str, settings: Settings, device: Device, why: str = ""
) -> Interval:
    values, (low, high) = sample.values[~np.isnan(sample.values)], ends
    slack = ROUNDING * abs(high)
    if low == high or high - low <= slack < np.inf:
        low = high = sample.estimate if abs(sample.estimate - high) <= slack else high
    estimate, low, high, error, kept = map(device.export, (sample.estimate, low, high, spread(values), values))
    n_undefined = sample.values.size - values.size
    return Interval(name, estimate, low, high, error, kept, method, n_undefined, settings.level, why_none=why)
