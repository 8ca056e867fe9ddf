"""From `by=` to the rows of each subgroup."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._array import (
    Array,
    ArrayLike,
    MissingValueError,
    arange,
    as_array,
    as_index,
    column_names,
    follow,
    has_nan,
    is_frame,
    is_missing,
    is_series,
    is_text,
    kind,
    namespace,
    on_host,
    series_codes,
    sort_by,
    subset,
    to_host,
)
from .._intake import MISSING_LABEL, Rows, missing_label
from .._intake.keys import as_keys
from .units import Coding, row_labels

MAX_SUBGROUPS = 1000


class Division(NamedTuple):
    """One way to divide the rows: by a column of `by`, or by all of its columns together."""

    coding: Coding
    """Every code occurs."""
    labels: list[dict[Any, Any]]
    """For each code, the label in each of those columns, by the column's name. A lone column's name is None."""

    @property
    def names(self) -> list[Any]:
        """What a report calls each subgroup."""
        return [
            x[None] if None in x else ", ".join(_described(column, label) for column, label in x.items())
            for x in self.labels
        ]

    def members(self) -> list[Array]:
        """The rising indices of each subgroup's rows."""
        index = arange(n := self.coding.codes.shape[0], self.coding.codes)
        _, order = sort_by(self.coding.crossed(Coding(index, n)).codes, index)
        bounds = np.cumulative_sum(to_host(self.coding.totals()), include_initial=True).tolist()
        return [order[start:stop] for start, stop in pairwise(bounds)]


def _described(column: Any, label: Any) -> str:
    return f"{column} {label}" if str(label).startswith(tuple("<>=≤≥")) else f"{column}={label}"


def columns_of(by: Any) -> dict[Any, ArrayLike]:
    if by is None:
        return {}
    if is_frame(by):
        names = column_names(by) or []
        if len(set(names)) < len(names):
            raise ValueError("by has two columns of one name. Rename one of them, or leave it out.")
        by = {name: by[name] for name in names}
    if not isinstance(by, Mapping):
        return {None: by}
    if not by or (None in by and len(by) > 1):
        raise ValueError(
            "by has no columns, or one without a name. Pass a label for each row, or a dict of such by name."
        )
    return dict(by) if len(by) > 1 else {None: next(iter(by.values()))}


def argument_for(column: Any) -> str:
    return "by" if column is None else f"by[{column!r}]"


def divide(columns: Mapping[Any, ArrayLike], rows: Rows) -> list[Division]:
    """By each column, and if there are several by their crossing. Labels are in sorted or declared order."""
    divisions = [_by_column(column, labels, rows) for column, labels in columns.items()]
    if len(divisions) > 1:
        crossed = divisions[0]
        for other in divisions[1:]:
            coding, sizes = crossed.coding.crossed(other.coding).occurring()
            _check_number(coding.bound)
            pairs = np.argwhere(to_host(sizes).reshape(len(crossed.labels), -1))
            crossed = Division(coding, [crossed.labels[i] | other.labels[j] for i, j in pairs])
        divisions.append(crossed)
    _check_number(sum(x.coding.bound for x in divisions))
    return divisions


def _check_number(n: int) -> None:
    if n > MAX_SUBGROUPS:
        raise ValueError(
            f"by gives {n:,} subgroups, over the limit of {MAX_SUBGROUPS:,}. Bin the values or pass fewer columns, "
            "or pass them as groups= if they are clusters to resample."
        )


def _by_column(column: Any, data: ArrayLike, rows: Rows) -> Division:
    name = argument_for(column)
    try:
        keys, levels = as_keys(data, name, declared_order=True)
        labels = as_array(data if levels is None else keys, name)
        is_complete = is_text(labels) or kind(labels) != "float" or not has_nan(labels)
    except MissingValueError:
        is_complete = False
    if not is_complete:
        return _with_missing(column, data, rows)
    coding, _ = row_labels(labels, name, rows).occurring()
    _check_number(coding.bound)
    if levels is None:
        levels = [_label(labels, int(own[0])) for own in Division(coding, []).members()]
    return Division(coding, [{column: level} for level in levels])


def _with_missing(column: Any, data: ArrayLike, rows: Rows) -> Division:
    """The rows that have a label are read as any others, and the rest are one more subgroup."""
    missing, name = _is_missing(data), argument_for(column)
    if missing.shape != (rows.truth.shape[0],):
        raise ValueError(
            f"{name} has shape {missing.shape} and missing values, but {rows.arguments[0]} has shape "
            f"{tuple(rows.truth.shape)}. Pass a vector with one label for each row."
        )
    absent = follow(missing, rows.prediction, name, rows.arguments[1])
    if missing.all():
        return Division(Coding(as_index(~absent), 1), [{column: MISSING_LABEL}])
    filled = subset(data, np.where(missing, missing.argmin(), np.arange(missing.size)))
    (codes, bound), labels = _by_column(column, filled, rows)
    label = missing_label(x[column] for x in labels)
    return Division(Coding(namespace(codes).where(absent, bound, codes), bound + 1), [*labels, {column: label}])


def _is_missing(data: Any) -> np.ndarray:
    if is_series(data):
        distinct, codes = series_codes(data)
        return np.array([*(is_missing(x) or x != x for x in distinct), True])[codes]
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.getmaskarray(data) | _is_missing(data.data)
    if isinstance(data, list | tuple) or (on_host(data) and data.dtype.kind in "OUST"):
        return np.vectorize(lambda x: is_missing(x) or x != x, [bool])(np.array(data, dtype=object))
    values = data if on_host(data) else as_array(data, "by")
    return to_host(values != values)


def _label(labels: Array, row: int) -> Any:
    if is_text(labels):
        text = labels[row, ...].flat[0]
        return text.decode(errors="backslashreplace") if isinstance(text, bytes) else str.__str__(text)
    value = namespace(labels).reshape(labels[row, ...], (-1,))[0]
    return bool(value) if kind(labels) == "bool" else int(value)
