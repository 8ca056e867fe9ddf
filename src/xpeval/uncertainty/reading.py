"""From a caller's metrics and predictions to statistics."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from .._array import Array, ArrayLike, arange, namespace
from .._intake import Rows, refuse_nan, refuse_reordered_outputs, take_in
from .._states import read_shared
from ..metrics._naming import Named
from .statistics import BuiltIn, Cell, Custom, Statistic, has_rows


def read(rows: Rows, metrics: Iterable[Named], model: Any = None) -> list[Statistic]:
    """One model's statistics, whose cells have the keys `(model, metric's name)`. Equal states share records."""
    alike: dict[frozenset[tuple[str, int]], list[Named]] = {}  # metrics with the same data of their own read together
    for named in metrics:
        refuse_reordered_outputs(named.options, rows.columns)
        alike.setdefault(frozenset((name, id(x)) for name, x in own_data(named).items()), []).append(named)
    return [statistic for some in alike.values() for statistic in _read_alike(rows, some, model)]


def own_data(named: Named) -> dict[str, Any]:
    """Those of its options that have an entry for each row."""
    names = getattr(named.metric, "per_row", ())
    return {k: x for k, x in named.options.items() if k == "sample_weight" or (k in names and x is not None)}


def _read_alike(rows: Rows, metrics: list[Named], model: Any) -> list[Statistic]:
    data = own_data(metrics[0])
    if "sample_weight" in data:
        given = rows_for(metrics[0], rows.truth, rows.prediction, data.pop("sample_weight"))
        rows = replace(rows, weight=given.weight, whole_weights=given.whole_weights, weighted=given.weighted)
    rows, callables, cells, states = rows.with_extra(data), [], [], []
    for name, metric, options, function in metrics:
        if metric is None:
            options = {key: x for key, x in options.items() if key != "sample_weight"}
            _check_for_callable(rows, name, options)
            callables.append(Custom([Cell((model, name), name)], partial(function, **options), rows))
        elif not metric.is_scalar:
            raise ValueError(
                f"{metric.name} gives a table or a curve, but an interval needs one number. Pass a scalar metric."
            )
        else:
            cells.append(Cell((model, name), name, metric, definition := metric.define(**options)))
            states.append((metric.name, definition.state))
    shared: dict[int, BuiltIn] = {}
    for cell, records in zip(cells, read_shared(rows, states), strict=True):
        if id(records) not in shared:
            shared[id(records)] = BuiltIn.of([], records)
        shared[id(records)].cells.append(cell)
    return [*shared.values(), *callables]


def refuse_overridden(options: Mapping[str, Any], metrics: Collection[Named]) -> None:
    """A name or a partial wins over an option of the call. If that leaves the option no metric, it has no effect."""
    for option, value in options.items():
        own = [x for x in metrics if option in x.options and x.options[option] is not value]
        own = [x for x in own if value is not None and repr(x.options[option]) != repr(value)]
        if own and len(own) == sum(option in x.options or x.takes(option) for x in metrics):
            raise ValueError(
                f"{option}= would have no effect, since {own[0].name} has another {option} of its own. Leave one out."
            )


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


def rows_for(named: Named, y_true: ArrayLike | None, y_pred: ArrayLike, sample_weight: ArrayLike | None) -> Rows:
    arguments = ("y_true", "y_pred") if named.metric is None else named.metric.arguments
    return take_in(y_true, y_pred, sample_weight, arguments, named.name)


def _check_for_callable(rows: Rows, name: str, options: Mapping[str, Any]) -> None:
    for option, value in options.items():
        if option != "labels" and has_rows(value, rows.truth.shape[0]):
            raise ValueError(
                f"{option}= has an entry for each row, but of the arguments of {name} only the truth, the predictions "
                f"and the weights are resampled. If {option} belongs with the rows, pass the row numbers in place of "
                f"y_true, and a metric that looks both up by those. If not, bind it in a lambda."
            )
    refuse_nan(rows.truth, rows.arguments[0])
    refuse_nan(rows.prediction, rows.arguments[1])
    if rows.weight is not None and rows.weight.shape[0] != rows.truth.shape[0]:
        raise ValueError(
            f"sample_weight has length {rows.weight.shape[0]}, but y_true has length {rows.truth.shape[0]}. "
            "Pass a weight for each row."
        )
