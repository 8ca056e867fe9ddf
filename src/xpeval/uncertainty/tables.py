"""Many intervals in one table."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from math import floor, inf, isfinite, log10
from typing import Any

from .._display import Table, Tabular, number
from .._intake import as_count
from .result import ZERO_WIDTH, Interval

_NOTES = {
    "*": "Undefined on these rows, or on all of their resamples.",
    "†": ZERO_WIDTH,
    "‡": "Undefined on over 1% of the resamples, which are left out.",
}


def _mark(interval: Interval) -> str:
    if interval.method == "undefined" or interval.estimate != interval.estimate:
        return "*"
    if interval.low == interval.high:
        return "†"
    return "‡" if 99 * interval.n_undefined > interval.distribution.shape[0] else ""


def notes_on(intervals: Iterable[Interval]) -> list[str]:
    marks = set(map(_mark, intervals))
    return [f"{mark} {note}" for mark, note in _NOTES.items() if mark in marks]


def interval_texts(intervals: Sequence[Interval], digits: int | None) -> list[str]:
    """With the same decimals throughout: by default three significant digits, or more to tell the ends apart."""
    numbers = [(float(x.estimate), float(x.low), float(x.high)) for x in intervals]
    largest = max((abs(value) for three in numbers for value in three if isfinite(value)), default=0)
    narrowest = min((high - low for _, low, high in numbers if 0 < high - low < inf), default=inf)
    unit = min(0.999 * largest / 100, narrowest / 2) if largest else 0.001
    decimals = max(0, -floor(log10(unit))) if digits is None else as_count("digits", digits, 0)

    def text(value: float) -> str:
        if value != value:
            return "NaN"
        return number(value) if digits is None and (decimals > 8 or largest >= 1e9) else f"{value:.{decimals}f}"

    return [
        text(estimate) + (f" ({text(low)}, {text(high)})" if low == low else "") + _mark(interval)
        for interval, (estimate, low, high) in zip(intervals, numbers, strict=True)
    ]


class Exportable(Tabular):
    @abstractmethod
    def _table(self, digits: int | None = None) -> Table: ...

    @abstractmethod
    def _records(self) -> list[dict[str, Any]]: ...

    def to_pandas(self) -> Any:
        """A data frame with a row for each interval. Its `subgroup` is None for all the rows together."""
        import pandas

        records = self._records()
        subgroups = pandas.Series([record["subgroup"] for record in records], dtype=object)
        return pandas.DataFrame(records).assign(subgroup=subgroups)

    def to_markdown(self, *, digits: int | None = None) -> str:
        """The table and its notes, with `digits` decimals. Names stay text."""
        return self._table(digits).markdown()

    def to_latex(self, *, digits: int | None = None) -> str:
        """A `tabular` and its notes, with `digits` decimals. It needs no package, and names stay text."""
        return self._table(digits).latex()
