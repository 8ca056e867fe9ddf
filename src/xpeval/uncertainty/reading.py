"""From a caller's metrics and predictions to statistics."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from .._array import Array, ArrayLike, arange, namespace
from .._intake import Rows, refuse_nan, refuse_reordered_outputs, take_in
from .._states import State, read_shared
from ..metrics._naming import Named
from .statistics import BuiltIn, Cell, Custom, Statistic


def read(rows: Rows, metrics: Iterable[Named], model: Any = None) -> list[Statistic]:
    """One model's statistics, whose cells have the keys `(model, metric's name)`. Equal states share records."""
    statistics: list[Statistic] = []
    cells: list[Cell] = []
    states: list[tuple[str, State]] = []
    for named in metrics:
        name, metric, options, function = named
        refuse_reordered_outputs(options, rows.columns)
        if own := options.keys() & {"sample_weight"}:  # a partial's own weights win
            others = {key: x for key, x in options.items() if key not in own}
            given = rows_for(named, rows.truth, rows.prediction, options["sample_weight"])
            weighed = replace(rows, weight=given.weight, whole_weights=given.whole_weights, weighted=given.weighted)
            statistics += read(weighed, [named._replace(options=others)], model)
        elif metric is None:
            _check_for_callable(rows)
            statistics.append(Custom([Cell((model, name), name)], partial(function, **options), rows))
        elif not metric.is_scalar:
            raise ValueError(
                f"{metric.name} gives a table or a curve, but an interval needs one number. Pass a scalar metric."
            )
        else:
            rows = rows.with_extra({key: options.get(key) for key in metric.per_row if key not in (rows.extra or ())})
            definition = metric.define(**options)
            cells.append(Cell((model, name), name, metric, definition))
            states.append((metric.name, definition.state))
    shared: dict[int, BuiltIn] = {}
    for cell, records in zip(cells, read_shared(rows, states), strict=True):
        if id(records) not in shared:
            shared[id(records)] = BuiltIn.of([], records)
        shared[id(records)].cells.append(cell)
    return [*shared.values(), *statistics]


def own_groups(statistics: Iterable[Statistic], n_rows: int, frequency_weights: bool) -> Array | None:
    """A label for each row, if some records name the units, such as queries, that resamples must keep whole."""
    for statistic in statistics:
        if isinstance(statistic, BuiltIn) and (units := statistic.records.units()) is not None:
            if frequency_weights:
                raise ValueError(
                    "frequency_weights=True draws rows, but resamples draw whole queries. Leave it out, or pass "
                    "matrices with a row for each query."
                )
            if statistic.row is None:
                return units
            xp = namespace(units)  # a row without records joins the next one's unit
            return units[xp.minimum(xp.searchsorted(statistic.row, arange(n_rows, units)), units.shape[0] - 1)]
    return None


def rows_for(named: Named, y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None) -> Rows:
    arguments = ("y_true", "y_pred") if named.metric is None else named.metric.arguments
    return take_in(y_true, y_pred, sample_weight, arguments, named.name)


def _check_for_callable(rows: Rows) -> None:
    refuse_nan(rows.truth, rows.arguments[0])
    refuse_nan(rows.prediction, rows.arguments[1])
    if rows.weight is not None and rows.weight.shape[0] != rows.truth.shape[0]:
        raise ValueError(
            f"sample_weight has length {rows.weight.shape[0]}, but y_true has length {rows.truth.shape[0]}. "
            "Pass a weight for each row."
        )
