"""How a statistic is to be resampled: the cheapest way that gives the distribution that the caller asked for."""

from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np

from .._array import Array, ArrayLike, arange, as_index, namespace, take_rows, tally, tiles_pay, to_host, widen
from .._intake import Rows
from .resampling import FrequencyResamples, Resamples, UnitResamples
from .statistics import BuiltIn, OnCounts, Statistic
from .units import Coding, Units, number_units, row_labels

_SPELL_OUT = 2**24


class Design(NamedTuple):
    statistic: Statistic
    on_counts: OnCounts
    resamples: Resamples
    n_trials: Callable[[], float]


def design(
    rows: Rows,
    make: Callable[[Rows], Statistic],
    groups: ArrayLike | None,
    stratify: bool | ArrayLike,
    frequency_weights: bool,
    n_resamples: int,
    rng: np.random.Generator,
) -> Design:
    group = None if groups is None else row_labels(groups, "groups", rows)
    stratum = _strata(stratify, rows)
    frequency = _frequencies(rows) if frequency_weights else None
    if group is not None:
        frequency = None  # a group is drawn with all of its observations
    elif frequency is not None and (index := _spelled_out(frequency, rows)) is not None:
        rows = replace(
            rows, truth=take_rows(rows.truth, index), prediction=take_rows(rows.prediction, index), weight=None
        )
        frequency, stratum = None, stratum and stratum.at(index)

    statistic = make(rows)
    like, row = statistic.like, statistic.rows_of_records()
    xp = namespace(like)
    stratum = stratum and stratum.at(row)
    group = group.at(row) if group is not None else None if row is None else Coding(row, rows.truth.shape[0])

    def units() -> Units:
        return number_units(group, stratum, like)

    def n_trials() -> float:
        return statistic.n_trials(units(), frequency is not None)

    records_are_units = groups is None and (row is None or bool(xp.all(row[1:] != row[:-1])))
    if records_are_units and (rows.weight is None or frequency is not None) and (cells := statistic.collapse(stratum)):
        few, counts, bounds = cells
        return Design(
            statistic, few.on_counts(None), FrequencyResamples(counts, bounds, like, few.footprint, rng), n_trials
        )

    unit, bounds = units()
    if frequency is not None:
        frequency = frequency if row is None else frequency[row]
        if unit is not None:
            frequency = xp.round(
                tally((unit,), (int(bounds[-1]),), frequency) / widen(tally((unit,), (int(bounds[-1]),)))
            )
        drawn = FrequencyResamples(to_host(frequency).astype(np.int64), bounds, like, statistic.footprint, rng)
        return Design(statistic, statistic.on_counts(unit, frequency), drawn, n_trials)

    size = max(prod(like.shape), statistic.footprint if isinstance(statistic, BuiltIn) else 0)
    roomy = statistic.footprint <= max(2**20, 64 * prod(rows.prediction.shape))  # a tile holds many tables at once
    tiles = roomy and tiles_pay(like, size, n_resamples)
    return Design(
        statistic, statistic.on_counts(unit), UnitResamples(bounds, like, statistic.footprint, tiles, rng), n_trials
    )


def _strata(stratify: bool | ArrayLike, rows: Rows) -> Coding | None:
    if stratify is None or isinstance(stratify, bool | np.bool):
        if not stratify:
            return None
        try:
            return row_labels(rows.truth, rows.arguments[0], rows)
        except ValueError as error:
            raise ValueError(
                f"stratify=True needs one class label a row in {rows.arguments[0]}: {error} "
                "Or pass stratify= an array with a label for each row."
            ) from None
    return row_labels(stratify, "stratify", rows)


def _frequencies(rows: Rows) -> Array:
    weight, n = rows.weight, rows.truth.shape[0]
    if weight is None or weight.shape not in ((n,), (n, 1)):
        raise ValueError("frequency_weights=True needs sample_weight, with the number of observations in each row.")
    xp = namespace(weight)
    if xp.any(weight != xp.floor(weight)) or xp.sum(weight) > 2.0**53:
        raise ValueError(
            "sample_weight must hold whole numbers, which sum to at most 2^53, with frequency_weights=True. "
            "Leave that option out for importance weights."
        )
    return xp.reshape(weight, (-1,))


def _spelled_out(frequency: Array, rows: Rows) -> Array | None:
    """Each row's index as often as it was observed, if that is little enough data."""
    xp, n = namespace(frequency), frequency.shape[0]
    total, width = float(xp.sum(frequency)), prod(rows.prediction.shape[1:])
    if total > 64 * n or total * width > max(_SPELL_OUT, 4 * n * width):
        return None
    return xp.repeat(arange(n, frequency), as_index(frequency))
