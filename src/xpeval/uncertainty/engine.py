"""Resample any statistics together, and turn each one's values into an interval."""

from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from .._array import ROUNDING, Device
from .._intake import as_count, as_generator, as_number, check_choice
from .._undefined import Mode
from .design import design, simplified
from .intervals import Ends, Sample, choose_rule
from .rare import rare_ends
from .result import Interval
from .statistics import BuiltIn, Statistic
from .units import Layout

MAX_RESAMPLES = 10_000_000
MAX_VALUES = 250_000_000

Method = Literal["auto", "bca", "percentile", "basic"]
RandomState = int | np.random.Generator | None


class Settings(NamedTuple):
    n_resamples: int
    level: float
    method: str
    rng: np.random.Generator

    @property
    def alpha(self) -> float:
        return 1 - self.level

    def check_room(self, n_values: int) -> None:
        if self.n_resamples * n_values > MAX_VALUES:
            raise ValueError(
                f"n_resamples={self.n_resamples:,} for each of {n_values:,} values is over the limit of "
                f"{MAX_VALUES:,} in all. Pass fewer."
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


def estimate(
    statistics: list[Statistic],
    layout: Layout,
    settings: Settings,
    device: Device,
    mode: Mode,
    bar: Any,
    share: float = 1,
) -> dict[Any, Outcome]:
    """Each cell's outcome by its key, all from the same resamples.

    `mode` is that of the estimates, and `share` is the part of the caller's rows that these are.
    """
    estimates, live, outcomes = {}, [], {}
    for statistic in statistics:
        values = statistic.estimates(mode)
        estimates.update({cell.key: value for cell, value in zip(statistic.cells, values, strict=True)})
        if settings.n_resamples and not np.isnan(values).all():
            live.append(statistic)
            continue
        for cell, value in zip(statistic.cells, values, strict=True):
            sample = Sample(value, np.full(settings.n_resamples, np.nan), None, None, cell.range)
            method = "undefined" if settings.n_resamples else "none"
            outcomes[cell.key] = Outcome(
                as_interval(cell.name, sample, (np.nan,) * 2, method, settings, device), sample
            )
    if not live:
        bar.update(settings.n_resamples)
        return outcomes

    live, layout = simplified(live, layout)
    plan = design(live, layout, int(settings.n_resamples / share), settings.rng)
    resampled, deleted, jackknife = plan.run(plan.resamples.resamples(settings.n_resamples), bar), {}, None
    if settings.method in ("auto", "bca"):
        jackknife = plan.resamples.jackknife(share)
        bar.total += len(jackknife.stratum)
        deleted = plan.run(jackknife.blocks, bar)
        jackknife = jackknife._replace(blocks=[])  # they would keep the data alive

    for statistic in live:
        for cell in statistic.cells:
            sample = Sample(estimates[cell.key], resampled[cell.key], deleted.get(cell.key), jackknife, cell.range)
            rule = choose_rule(sample, settings.method, settings.alpha)
            found = rule.ends(settings.alpha), rule.name
            if isinstance(statistic, BuiltIn) and rule.name != "undefined":
                found = rare_ends(statistic, cell, layout, sample, found, settings.alpha, settings.method == "auto")
            outcomes[cell.key] = Outcome(as_interval(cell.name, sample, *found, settings, device), sample)
    return outcomes


def _spread(values: np.ndarray) -> float:
    """The standard deviation. Squares of tiny or huge values would leave the range of a float."""
    exponent = int(np.frexp(np.abs(values).max())[1])
    return float(np.ldexp(np.std(np.ldexp(values, -exponent), ddof=1, dtype=np.float64), exponent))


def as_interval(name: str, sample: Sample, ends: Ends, method: str, settings: Settings, device: Device) -> Interval:
    values, (low, high) = sample.values[~np.isnan(sample.values)], ends
    slack = ROUNDING * abs(high)
    if low == high or high - low <= slack < np.inf:
        low = high = sample.estimate if abs(sample.estimate - high) <= slack else high
    spread = _spread(values) if values.size > 1 else np.nan
    estimate, low, high, spread, kept = map(device.export, (sample.estimate, low, high, spread, values))
    return Interval(name, estimate, low, high, spread, kept, method, sample.values.size - values.size, settings.level)
