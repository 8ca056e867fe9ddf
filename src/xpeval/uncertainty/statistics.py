"""Metrics with their data, ready to be computed under any counts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf, prod
from typing import Any, NamedTuple

import numpy as np

from .._array import Array, arange, as_index, namespace, place, take_rows, to_host
from .._intake import Rows
from .._states import BinRecords, Records
from .._undefined import Mode, evaluate_as
from ..metrics._declare import Definition, Metric

OnCounts = Callable[[Array, int], list[Array]]
"""From counts `(resamples, units)` to each cell's values on the first so many."""


class Cell(NamedTuple):
    """One metric of one model."""

    key: Any
    name: str
    metric: Metric | None = None
    definition: Definition | None = None

    @property
    def range(self) -> tuple[float, float]:
        return (-inf, inf) if self.metric is None else self.metric.range

    def of(self, summary: Any, mode: Mode) -> Array:
        assert self.metric is not None
        assert self.definition is not None
        return evaluate_as(self.metric.name, mode, self.definition.formula, summary)


def one_number(value: Any) -> float | None:
    """What a metric returned, or None if that is no scalar."""
    if isinstance(value, tuple | list | dict | str | None) or prod(getattr(value, "shape", ())) != 1:
        return None
    return float(value.item() if hasattr(value, "item") else value)


def not_a_scalar(name: str, value: Any) -> ValueError:
    found = f"shape {tuple(value.shape)}" if hasattr(value, "shape") else f"a {type(value).__name__}"
    return ValueError(
        f"{name} gives {found} here, but an interval needs one number. Pass a scalar metric, with an average "
        "over classes or outputs; for one class, use labels=[that class]."
    )


def _weighs_nothing(records: Array, weight: Array | None) -> bool:
    return records.shape[0] == 0 or (weight is not None and not namespace(weight).any(weight > 0))


@dataclass
class BuiltIn:
    """Records, and the metrics that share them. They are resampled by weights, so no resample sorts them again."""

    cells: list[Cell]
    records: Records
    row: Array | None
    """The row of each record, rising. None if record i is row i."""

    @classmethod
    def of(cls, cells: list[Cell], records: Records) -> "BuiltIn":
        return cls(cells, records, records.origin.rows(records.arrays[0]))

    @property
    def like(self) -> Array:
        return self.records.arrays[0]

    @property
    def footprint(self) -> int:
        return self.records.footprint

    def estimates(self, mode: Mode) -> list[float]:
        if _weighs_nothing(self.like, self.records.weight):
            return [np.nan] * len(self.cells)
        summary = self.records.summary()
        values = [cell.of(summary, mode) for cell in self.cells]
        for cell, value in zip(self.cells, values, strict=True):
            if getattr(value, "shape", None) != ():
                raise not_a_scalar(cell.name, value)
        return list(map(float, values))

    def on_counts(self, unit: Array | None, frequency: Array | None = None) -> OnCounts:
        """With each unit's `frequency`, the counts take the place of that factor of the records' weights."""
        summarise = self.records.resampler(unit)
        share = None if frequency is None else 1 / namespace(frequency).maximum(frequency, 1.0)

        def values(counts: Array, size: int) -> list[Array]:
            summary = summarise(counts if share is None else counts * share)
            return [cell.of(summary, "resample")[:size, ...] for cell in self.cells]

        return values

    def at(self, rows: Array) -> "BuiltIn":
        """These rows, which may repeat, in this order."""
        index, row = rows, None
        if self.row is not None:
            xp = namespace(rows)
            start = xp.searchsorted(self.row, rows)
            length = xp.searchsorted(self.row, rows, side="right") - start
            row = xp.repeat(arange(rows.shape[0], rows), length)
            index = arange(row.shape[0], row) + (start + length - xp.cumulative_sum(length))[row]
            row = None if xp.all(length == 1) else row
        return BuiltIn(self.cells, self.records.take(index), row)

    def once_each(self, frequency: Array) -> "BuiltIn":
        """With the weight of one observation in each row, in place of that of `frequency` of them."""
        records, xp = self.records, namespace(frequency)
        frequency = xp.maximum(frequency if self.row is None else frequency[self.row], 1.0)

        def divided(x: Array) -> Array:
            return x / (frequency if x.ndim == 1 else frequency[:, None])

        weight, arrays = divided(records.weight), records.arrays
        if isinstance(records, BinRecords):  # its last array has the weight in it
            arrays = (*arrays[:-1], divided(arrays[-1]))
        return replace(self, records=replace(records, arrays=arrays, weight=None if xp.all(weight == 1) else weight))


@dataclass
class Custom:
    """A user's callable, which is given the resampled rows themselves."""

    cells: list[Cell]
    function: Callable[..., Any]
    rows: Rows
    row = None

    @property
    def like(self) -> Array:
        return self.rows.truth

    @property
    def footprint(self) -> int:
        return 64 * self.like.shape[0]  # small blocks keep the progress bar moving

    def _call(self, rows: Rows) -> float:
        export, text = rows.device.export, rows.text
        truth = export(rows.truth) if text is None else text[to_host(rows.truth)]
        prediction = (
            text[to_host(rows.prediction)] if text is not None and rows.predicts_text else export(rows.prediction)
        )
        weights = {} if rows.weight is None else {"sample_weight": export(rows.weight)}
        value = self.function(truth, prediction, **weights)
        if (number := one_number(value)) is None:
            raise not_a_scalar(self.cells[0].name, value)
        return number

    def _value(self, rows: Rows, mode: Mode) -> float:
        if _weighs_nothing(rows.truth, rows.weight):
            return np.nan
        return evaluate_as(self.cells[0].name, mode, self._call, rows)

    def estimates(self, mode: Mode) -> list[float]:
        copy = self.at(arange(self.like.shape[0], self.like))  # the callable may write to its arguments
        return [self._value(copy.rows, mode)]

    def on_counts(self, unit: Array | None, frequency: Array | None = None) -> OnCounts:
        xp, index = namespace(self.like), arange(self.like.shape[0], self.like)

        def drawn(counts: Array) -> Rows:
            counts = counts if unit is None else counts[unit]
            if frequency is None:
                return self.at(xp.repeat(index, as_index(counts))).rows
            return replace(self.at(index[counts > 0]).rows, weight=counts[counts > 0])

        def values(counts: Array, size: int) -> list[Array]:
            return [place([self._value(drawn(counts[i, :]), "resample") for i in range(size)], self.like)]

        return values

    def at(self, rows: Array) -> "Custom":
        old = self.rows
        truth, prediction = take_rows(old.truth, rows), take_rows(old.prediction, rows)
        weight = None if old.weight is None else take_rows(old.weight, rows)
        return replace(self, rows=replace(old, truth=truth, prediction=prediction, weight=weight))

    def once_each(self, frequency: Array) -> "Custom":
        return replace(self, rows=replace(self.rows, weight=None))


Statistic = BuiltIn | Custom
