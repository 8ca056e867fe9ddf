"""A metric with its data, ready to be computed under any counts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import inf, prod
from typing import Any

import numpy as np

from .._array import Array, ArrayLike, arange, as_index, kind, namespace, place, take_rows, tally, to_host, widen
from .._intake import Rows, refuse_nan, take_in
from .._summaries import Records
from .._undefined import evaluate_as
from ..metrics._declare import Metric, Plan
from ..metrics._naming import Named
from .units import Coding, Units

OnCounts = Callable[[Array, int], Array]
"""From counts `(resamples, units)` to the values of the first so many."""


def _not_a_scalar(name: str, value: Any) -> ValueError:
    found = f"shape {tuple(value.shape)}" if hasattr(value, "shape") else f"a {type(value).__name__}"
    return ValueError(
        f"{name} gives {found} here, but an interval needs one number. Pass a scalar metric, with an average "
        "over classes or outputs; for one class, use labels=[that class]."
    )


@dataclass
class BuiltIn:
    """Resampled by weights: the rows are read, and sorted, only once."""

    metric: Metric
    plan: Plan
    records: Records

    @property
    def range(self) -> tuple[float, float]:
        return self.metric.range

    @property
    def like(self) -> Array:
        return self.records.arrays[0]

    @property
    def footprint(self) -> int:
        return self.records.footprint

    def rows_of_records(self) -> Array | None:
        return self.records.origin.rows(self.like)

    def estimate(self) -> Array:
        value = self.plan.formula(self.records.summary())
        if getattr(value, "shape", None) != ():
            raise _not_a_scalar(self.metric.name, value)
        return value

    def on_counts(self, unit: Array | None, frequency: Array | None = None) -> OnCounts:
        """With `frequency`, the counts take the place of the weights that the records already have."""
        summarise = self.records.resampler(unit)
        share = None if frequency is None else 1 / namespace(frequency).maximum(frequency, 1.0)

        def values(counts: Array, size: int) -> Array:
            summary = summarise(counts if share is None else counts * share)
            return evaluate_as(self.metric.name, "resample", self.plan.formula, summary)[:size]

        return values

    def collapse(self, stratum: Coding | None) -> "tuple[BuiltIn, np.ndarray, np.ndarray] | None":
        """One record for each kind that occurs, with their frequencies and strata's bounds, if the kinds are few.

        Each record must be a unit, and any weights must be frequencies.
        """
        records, shape = self.records, self.records.cell_shape
        strata = 1 if stratum is None else stratum.bound
        if shape is None or prod(shape) * strata > max(64, 4 * self.like.shape[0]):
            return None
        if stratum is None:
            table = tally(records.arrays, shape, records.weight)
        else:
            nested = stratum.codes * shape[0] + as_index(records.arrays[0])
            table = tally((nested, *records.arrays[1:]), (strata * shape[0], *shape[1:]), records.weight)
        frequency = to_host(table).reshape(strata, *shape)
        of_cell, *codes = np.nonzero(frequency)
        if of_cell.size > max(16, self.like.shape[0] // 64):  # a multinomial draw costs as much as 64 rows' draws
            return None
        arrays = tuple(
            place(c.astype(bool) if kind(x) == "bool" else c, x) for c, x in zip(codes, records.arrays, strict=True)
        )
        bounds = np.append(np.unique(of_cell, return_index=True)[1], of_cell.size)
        cells = replace(self, records=replace(records, arrays=arrays, weight=None))
        return cells, frequency[frequency > 0].astype(np.int64), bounds

    def n_trials(self, units: Units, frequency_weights: bool) -> float:
        """If the metric is a proportion, the effective number of units in its denominator; otherwise 0."""
        if self.plan.trials is None:
            return 0
        xp, weight = namespace(self.like), self.records.weight
        trial = self.plan.trials(self.records)
        trial = widen(xp.ones(self.like.shape[0], dtype=xp.bool, device=self.like.device) if trial is None else trial)
        if weight is not None:
            trial = trial * (weight if weight.ndim == 1 else xp.max(weight, axis=1))
        if frequency_weights:
            return float(xp.sum(trial))
        if units.of_record is not None:
            sums, sizes = (tally((units.of_record,), (int(units.bounds[-1]),), x) for x in (trial, widen(trial > 0)))
            trial = sums / xp.maximum(sizes, 1.0)
        trial = trial / xp.max(trial)
        return float(xp.sum(trial) ** 2 / xp.sum(trial * trial))  # Kish's effective size


@dataclass
class Custom:
    """A user's callable, which is given the resampled rows themselves."""

    name: str
    function: Callable[..., Any]
    rows: Rows
    range = (-inf, inf)

    @property
    def like(self) -> Array:
        return self.rows.truth

    @property
    def footprint(self) -> int:
        return 64 * self.like.shape[0]  # small blocks keep the progress bar moving

    def rows_of_records(self) -> None:
        return None

    def _call(self, index: Array | None, weight: Array | None = None) -> float:
        rows = self.rows
        truth, prediction = (x if index is None else take_rows(x, index) for x in (rows.truth, rows.prediction))
        truth = rows.home.export(truth) if rows.text is None else rows.text[to_host(truth)]
        prediction = (
            rows.text[prediction] if rows.text is not None and rows.predicts_text else rows.home.export(prediction)
        )
        if weight is None and rows.weight is not None:
            weight = rows.weight if index is None else take_rows(rows.weight, index)
        value = self.function(
            truth, prediction, **({} if weight is None else {"sample_weight": rows.home.export(weight)})
        )
        if isinstance(value, tuple | list | dict | str | None) or prod(getattr(value, "shape", ())) != 1:
            raise _not_a_scalar(self.name, value)
        return float(value.item() if hasattr(value, "item") else value)

    def estimate(self) -> Array:
        return place(self._call(None), self.like)

    def on_counts(self, unit: Array | None, frequency: Array | None = None) -> OnCounts:
        xp, index = namespace(self.like), arange(self.like.shape[0], self.like)

        def value(counts: Array) -> float:
            counts = counts if unit is None else counts[unit]
            if not xp.any(xp.astype(counts, xp.bool)):
                return np.nan
            if frequency is None:
                return self._call(xp.repeat(index, as_index(counts)))
            return self._call(index[counts > 0], counts[counts > 0])

        def values(counts: Array, size: int) -> Array:
            return place([evaluate_as(self.name, "resample", value, counts[i, :]) for i in range(size)], self.like)

        return values

    def collapse(self, stratum: Coding | None) -> None:
        return None

    def n_trials(self, units: Units, frequency_weights: bool) -> float:
        return 0


Statistic = BuiltIn | Custom


def prepare(
    named: Named, y_true: ArrayLike, y_pred: ArrayLike, options: dict[str, Any]
) -> tuple[Rows, Callable[[Rows], Statistic]]:
    """The rows, and how to make the statistic from them. `options` includes `sample_weight`."""
    options = options | named.options
    metric = named.metric
    if metric is None:
        rows = take_in(y_true, y_pred, options.pop("sample_weight"), ("y_true", "y_pred"), named.name)
        refuse_nan(rows.truth, "y_true")
        refuse_nan(rows.prediction, "y_pred")
        if rows.weight is not None and rows.weight.shape[0] != rows.truth.shape[0]:
            raise ValueError(
                f"sample_weight has length {rows.weight.shape[0]}, but y_true has length {rows.truth.shape[0]}. "
                "Pass a weight for each row."
            )
        return rows, partial(Custom, named.name, partial(named.function, **options))
    if metric.higher_is_better is None:
        raise ValueError(
            f"{metric.name} gives a table or a curve, but an interval needs one number. Pass a scalar metric."
        )
    plan = metric.plan(y_true, y_pred, **options)
    return metric.take_in(plan), lambda rows: BuiltIn(metric, plan, plan.reader.read(rows))
