"""From a caller's metrics and predictions to statistics."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from .._array import ArrayLike
from .._intake import Rows, refuse_nan, take_in
from .._readers import Reader, lenient
from .._undefined import evaluate_as
from ..metrics._naming import Named
from .statistics import BuiltIn, Cell, Custom, Statistic


def read(rows: Rows, metrics: Iterable[Named], model: Any = None) -> list[Statistic]:
    """One model's statistics, whose cells have the keys `(model, metric's name)`. Equal readers share records."""
    statistics: list[Statistic] = []
    readers: set[Reader] = set()
    shared: dict[Reader, BuiltIn] = {}
    for named in metrics:
        name, metric, options, function = named
        if "sample_weight" in options:  # a partial's own weights win
            options = dict(options)
            own = rows_for(named, rows.truth, rows.prediction, options.pop("sample_weight"))
            weighed = replace(rows, weight=own.weight, whole_weights=own.whole_weights)
            statistics += read(weighed, [named._replace(options=options)], model)
            continue
        if metric is None:
            _check_for_callable(rows)
            statistics.append(Custom([Cell((model, name), name)], partial(function, **options), rows))
            continue
        if not metric.is_scalar:
            raise ValueError(
                f"{metric.name} gives a table or a curve, but an interval needs one number. Pass a scalar metric."
            )
        definition = metric.define(**options)
        key = lenient(definition.state)
        if definition.state not in readers:
            readers.add(definition.state)
            records = evaluate_as(metric.name, "direct", definition.state.read, replace(rows, metric=metric.name))
            if key not in shared:
                shared[key] = BuiltIn.of([], records)
        shared[key].cells.append(Cell((model, name), name, metric, definition))
    return [*shared.values(), *statistics]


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
