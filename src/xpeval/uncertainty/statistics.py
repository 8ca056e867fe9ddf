"""Metrics with their data, ready to be computed under any counts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import inf, prod
from typing import Any, NamedTuple

import numpy as np

from .._array import Array, arange, as_index, encode, namespace, place, take_rows, tally, to_host, widen
from .._intake import Rows, positions
from .._states import BinRecords, ColumnRecords, IndicatorRecords, Records, ScoreRecords
from .._undefined import Mode, evaluate_as
from ..metrics._declare import Definition, Metric
from ..metrics._sampling import EachClass, IntervalNeeds

OnCounts = Callable[[Array, int], list[Array]]
"""From counts `(resamples, units)` to each cell's values on the first so many."""


class Within(NamedTuple):
    """The key of a subgroup's cell that is resampled with all the rows."""

    subgroup: Any
    key: Any


class Cell(NamedTuple):
    """One metric of one model."""

    key: Any
    name: str
    metric: Metric | None = None
    definition: Definition | None = None
    labels: tuple[Any, ...] | None = None
    """If it has a value for each class or output: what those are."""
    view: Callable[["BuiltIn"], "BuiltIn"] | None = None
    """From its statistic to the binary one whose events it counts."""
    is_chosen: bool = False
    """Whether its threshold is chosen anew in each resample."""

    @property
    def range(self) -> tuple[float, float]:
        return (-inf, inf) if self.metric is None else self.metric.range

    @property
    def needs(self) -> IntervalNeeds | None:
        return None if self.definition is None else self.definition.interval

    def of(self, summary: Any, mode: Mode) -> Array:
        assert self.metric is not None
        assert self.definition is not None
        return evaluate_as(self.metric.name, mode, self.definition.formula, summary)

    def seen_in(self, statistic: "BuiltIn") -> "BuiltIn":
        return statistic if self.view is None else self.view(statistic)

    def with_labels(self, summary: Any, n: int) -> "Cell":
        """For a result of `n` values on this summary. Every resample and subgroup then gives the same ones."""
        assert self.definition is not None
        if not isinstance(needs := self.needs, EachClass):
            return self._replace(labels=tuple(range(n)))
        classes = needs.classes(summary)
        definition = self.definition._replace(formula=partial(needs.values, classes))
        return self._replace(labels=tuple(classes), definition=definition)

    def parts(self) -> list["Cell"]:
        """A cell for each of its values, for all but computing those."""
        if self.labels is None:
            return [self]
        assert self.definition is not None
        parts, within = [], self.key if isinstance(self.key, Within) else None
        for label in self.labels:
            name = f"{self.name}[{label}]"
            key = Within(within.subgroup, (within.key[0], name)) if within else (self.key[0], name)
            part = self._replace(key=key, name=name, labels=None)
            if isinstance(needs := self.needs, EachClass):
                definition = self.definition._replace(interval=needs.interval)
                part = part._replace(definition=definition, view=partial(_one_class, label))
            elif self.is_chosen and label == "threshold":  # it has neither the metric's range nor its optimism
                part = part._replace(metric=None, definition=None)
            parts.append(part)
        return parts

    def by_key(self, values: np.ndarray) -> dict[Any, Any]:
        """Its values on the host, or each of its parts' from along their last axis."""
        if self.labels is None:
            return {self.key: values}
        return {part.key: values[..., i] for i, part in enumerate(self.parts())}


def _one_class(label: Any, statistic: "BuiltIn") -> "BuiltIn":
    """One class against the rest."""
    records: Any = statistic.records
    column = int(positions([label], records.classes, -1)[0])
    truth, other, weight = (
        x if x is None or x.ndim == 1 else x[:, column] for x in (*records.arrays[:2], records.weight)
    )
    if records.arrays[0].ndim == 1:
        truth = as_index(truth) == column
    if isinstance(records, ColumnRecords):
        return replace(statistic, records=ScoreRecords((truth, other), weight, records.origin))
    predicted = as_index(other) == column if records.arrays[1].ndim == 1 else other
    return replace(statistic, records=IndicatorRecords((truth, predicted), weight, records.origin, False))


def has_rows(value: Any, n: int) -> bool:
    """Whether an option for a user's function has an entry for each of `n` rows."""
    shape = (len(value),) if isinstance(value, list | tuple | range) else getattr(value, "shape", None)
    return isinstance(shape, tuple) and shape[:1] == (n,)


def one_number(value: Any) -> float | None:
    """What a metric returned, or None if that is no scalar."""
    if isinstance(value, tuple | list | dict | str | None) or prod(getattr(value, "shape", ())) != 1:
        return None
    return float(value.item() if hasattr(value, "item") else value)


def not_a_scalar(name: str, value: Any) -> ValueError:
    found = f"shape {tuple(value.shape)}" if hasattr(value, "shape") else f"a {type(value).__name__}"
    return ValueError(
        f"{name} gives {found} here, but an interval needs one number. Pass a scalar metric, or one of xpeval's "
        "with average=None for an interval for each class."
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

    @property
    def size(self) -> int:
        return max(prod(x.shape) for x in self.records.arrays)

    @property
    def record_weight(self) -> Array | None:
        weight = self.records.weight
        return weight if weight is None or weight.ndim == 1 else namespace(weight).max(weight, axis=1)

    @property
    def record_share(self) -> Array | None:
        """Each record's part in the value. Those of a unit, such as a query, share one weight."""
        if (units := self.records.units()) is None:
            return self.record_weight
        values, (codes,) = encode([units])  # type: ignore[misc]
        weight = 1.0 if self.record_weight is None else self.record_weight
        return weight / widen(tally((codes,), values.shape)[as_index(codes)])

    @property
    def n_observations(self) -> int:
        weight, is_merged = self.record_weight, self.records.origin.merged
        return int(namespace(weight).sum(weight)) if is_merged and weight is not None else self.like.shape[0]

    def n_rows_used(self, n_rows: int) -> int:
        used = None if self.row is None else tally((self.row,), (n_rows,))
        return self.like.shape[0] if used is None else int(namespace(used).count_nonzero(used))

    def with_cells(self, cells: list[Cell]) -> "BuiltIn":
        return replace(self, cells=cells)

    def estimates(self, mode: Mode) -> dict[Any, float]:
        """By key. The first call also settles the labels of each cell that turns out to have several values."""
        if _weighs_nothing(self.like, self.records.weight):
            return {part.key: np.nan for cell in self.cells for part in cell.parts()}
        summary, found = self.records.summary(), dict[Any, Any]()
        for i, cell in enumerate(self.cells):
            value = cell.of(summary, "resample" if isinstance(cell.key, Within) else mode)
            if getattr(value, "ndim", 2) > 1:
                raise not_a_scalar(cell.name, value)
            if value.ndim and cell.labels is None:
                cell = self.cells[i] = cell.with_labels(summary, value.shape[0])
            found |= cell.by_key(to_host(value))
        return {key: float(value) for key, value in found.items()}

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

    def within(self, subgroup: Any, rows: Array) -> "BuiltIn":
        """A subgroup's rising `rows`, which keep their numbers so that they are resampled with all the others."""
        own = self.at(rows)
        cells = [cell._replace(key=Within(subgroup, cell.key)) for cell in self.cells]
        return BuiltIn(cells, own.records, rows if own.row is None else rows[own.row])

    def by_rising_row(self) -> "BuiltIn":
        if self.row is None or namespace(self.row).all(self.row[1:] >= self.row[:-1]):
            return self
        order = namespace(self.row).argsort(self.row)
        return BuiltIn(self.cells, self.records.take(order), self.row[order])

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
    row = record_share = None

    @property
    def like(self) -> Array:
        return self.rows.truth

    @property
    def footprint(self) -> int:
        return 64 * self.like.shape[0]  # small blocks keep the progress bar moving

    @property
    def size(self) -> int:
        return prod(self.rows.prediction.shape)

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

    def with_cells(self, cells: list[Cell]) -> "Custom":
        return replace(self, cells=cells)

    def estimates(self, mode: Mode) -> dict[Any, float]:
        copy = self.at(arange(self.like.shape[0], self.like))  # the callable may write to its arguments
        return {self.cells[0].key: self._value(copy.rows, mode)}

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
