"""Many intervals in one table."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from math import floor, inf, isfinite, log10
from typing import Any, Protocol

from .._array import Array
from .._display import Table, Tabular, number
from .._docstrings import documented
from .._intake import as_count
from .result import OFTEN_UNDEFINED, UNDEFINED, ZERO_WIDTH

_MARKS = {UNDEFINED: "*", ZERO_WIDTH: "†", OFTEN_UNDEFINED: "‡", "": ""}
_OTHER_MARK = "¶"
MAX_DIGITS = 100

PANELS = """
metric : str or list of str, optional
    The metrics to draw. The default is all.
"""
_EXPORT = """
digits : int, optional
    The decimals of each number, up to 100. The default is three significant digits, or enough to tell the ends apart.
"""


class Estimate(Protocol):
    @property
    def estimate(self) -> Array: ...
    @property
    def low(self) -> Array: ...
    @property
    def high(self) -> Array: ...
    def _flaw(self) -> str: ...


def notes_on(intervals: Iterable[Estimate]) -> list[str]:
    flaws = dict.fromkeys(x._flaw() for x in intervals)
    return [f"{_MARKS.get(flaw, _OTHER_MARK)} {flaw}" for flaw in _MARKS | flaws if flaw and flaw in flaws]


def interval_texts(intervals: Sequence[Estimate], digits: int | None) -> list[str]:
    """With the same decimals throughout: by default three significant digits, or more to tell the ends apart."""
    numbers = [(float(x.estimate), float(x.low), float(x.high)) for x in intervals]
    largest = max((abs(value) for three in numbers for value in three if isfinite(value)), default=0)
    narrowest = min((high - low for _, low, high in numbers if 0 < high - low < inf), default=inf)
    unit = min(0.999 * largest / 100, narrowest / 2) if largest else 0.001
    decimals = max(0, -floor(log10(unit))) if digits is None else as_count("digits", digits, 0)
    if digits is not None and digits > MAX_DIGITS:
        raise ValueError(f"digits={digits:,} is over the limit of {MAX_DIGITS}. Pass fewer.")

    def text(value: float) -> str:
        if value != value:
            return "NaN"
        return number(value) if digits is None and (decimals > 8 or largest >= 1e9) else f"{value:.{decimals}f}"

    return [
        text(estimate)
        + (f" ({text(low)}, {text(high)})" if low == low else "")
        + _MARKS.get(interval._flaw(), _OTHER_MARK)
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

        frame = pandas.DataFrame(records := self._records())
        for name in (name for name in records[0] if name.startswith("subgroup")):
            frame[name] = pandas.Series([record[name] for record in records], dtype=object)
        return frame

    @documented(_EXPORT)
    def to_markdown(self, *, digits: int | None = None) -> str:
        """The table and its notes. Names stay text."""
        return self._table(digits).markdown()

    @documented(_EXPORT)
    def to_latex(
        self, *, digits: int | None = None, caption: str | bool = True, label: str | None = None, booktabs: bool = True
    ) -> str:
        """A `table` with its caption and notes. Names stay text, and a wide one has its intervals on a second line.

        Parameters
        ----------
        caption : str or bool
            Plain text. True is the table's own title, and False gives a bare `tabular` with no float around it.
        label : str, optional
            The key by which to refer to the table.
        booktabs : bool
            Whether the rules are those of the booktabs package, which the document must then load.
        """
        return self._table(digits).latex(caption, label, booktabs)
