"""An estimate with its confidence interval."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._array import Array, Device
from .._display import Axes, Table, Tabular, number, p_text
from .._docstrings import documented
from .._intake import listing
from .._undefined import warn

ONLY_MODEL = "model"
"""The name of predictions that came without one."""

UNDEFINED = "Undefined on these rows, or on all of their resamples."
OFTEN_UNDEFINED = "Undefined on over 1% of the resamples, which are left out."
ZERO_WIDTH = "The interval has zero width, and understates the uncertainty."


class ZeroWidthIntervalWarning(UserWarning):
    """Resampling did not move the metric, so the interval is a point and understates the uncertainty.

    >>> import warnings
    >>> from xpeval import bootstrap
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     interval = bootstrap("mean_absolute_error", [1, 2, 3], [2, 3, 4])
    >>> caught[0].category.__name__
    'ZeroWidthIntervalWarning'
    """


@dataclass(frozen=True, repr=False, eq=False)
class Interval(Tabular):
    """An estimate with its confidence interval: the result of `bootstrap`.

    Attributes
    ----------
    name : str
    estimate : 0-d array
        The metric on the data as it came. The arrays are of the predictions' kind, on their device.
    low, high : 0-d array
    standard_error : 0-d array
        The standard deviation of `distribution`.
    distribution : array of shape (n_resamples - n_undefined,)
        The metric on each resample that has one.
    method : str
        What gave the ends: "bca", "percentile", "clopper-pearson" and so on, and any blocks that were drawn.
    n_undefined : int
    confidence_level : float
    why_none : str
        For a metric that has no valid interval, the reason. Its ends are NaN.

    >>> from xpeval import bootstrap
    >>> bootstrap("accuracy", [0, 1] * 10, [0, 1] * 10, random_state=0)
    95% interval (clopper-pearson)
              estimate     low  high  standard error
    accuracy         1  0.8316     1               0
    """

    name: str
    estimate: Array
    low: Array
    high: Array
    standard_error: Array
    distribution: Array
    method: str
    n_undefined: int
    confidence_level: float
    why_none: str = field(default="", kw_only=True)

    def _flaw(self) -> str:
        """The note that a table of many intervals gives this one."""
        if self.why_none:
            return f"No interval: {self.why_none}."
        if self.method == "undefined" or self.estimate != self.estimate:
            return UNDEFINED
        if self.low == self.high:
            return ZERO_WIDTH
        return OFTEN_UNDEFINED if 99 * self.n_undefined > self.distribution.shape[0] else ""

    def _numbers(self) -> dict[str, float]:
        return {name: float(getattr(self, name)) for name in ("estimate", "low", "high", "standard_error")}

    def _record(self) -> dict[str, Any]:
        return {**self._numbers(), "method": self.method, "n_undefined": self.n_undefined}

    def to_pandas(self) -> Any:
        """A data frame of one row."""
        import pandas

        return pandas.DataFrame([{"metric": self.name, **self._record()}])

    @documented()
    def plot(self, ax: Axes | None = None) -> Axes:
        """A histogram of `distribution`, with the estimate and the interval's ends."""
        from ..plot._uncertainty import draw_distribution

        return draw_distribution(self, ax)

    def _table(self) -> Table:
        notes = []
        if self.n_undefined:
            total = self.n_undefined + self.distribution.shape[0]
            notes.append(f"Undefined on {self.n_undefined} of {total} resamples, which are left out.")
        if self.why_none or self.low == self.high:
            notes.append(self._flaw())
        numbers = self._numbers()
        header = ["", *(name.replace("_", " ") for name in numbers)]
        cells = [p_text(value) if name == "pvalue" else number(value) for name, value in numbers.items()]
        return Table(f"{100 * self.confidence_level:g}% interval ({self.method})", header, [[self.name, *cells]], notes)


@dataclass(frozen=True, repr=False, eq=False)
class Intervals(Interval):
    """An interval for each class or output. Index it by label for one `Interval`.

    Attributes
    ----------
    labels : tuple
        The classes, the numbers of the outputs, or "threshold" and "value".
    estimate, low, high, standard_error : array of shape (labels,)
    distribution : array of shape (n_resamples, labels)
        NaN where a class has no value in a resample.
    method : str
        Those of the single intervals, each named once.
    n_undefined : int
        The most that any of them has.

    >>> from xpeval import bootstrap
    >>> intervals = bootstrap("recall", ["a", "b", "c"] * 4, ["a", "b", "b"] * 4, average=None, random_state=0)
    >>> intervals.labels, intervals.estimate, intervals["c"].high.round(2)
    (('a', 'b', 'c'), array([1., 1., 0.]), np.float64(0.6))
    """

    labels: tuple[Any, ...]
    _parts: tuple[Interval, ...]

    @classmethod
    def of(cls, name: str, parts: Mapping[Any, Interval], values: list[np.ndarray], device: Device) -> "Intervals":
        """`values` are each part's on all the resamples."""
        first = next(iter(own := tuple(parts.values())))
        estimate, low, high, error = map(device.export, np.array([list(x._numbers().values()) for x in own]).T.copy())
        distribution, method = device.export(np.stack(values, axis=1)), "; ".join(dict.fromkeys(x.method for x in own))
        rest = max(x.n_undefined for x in own), first.confidence_level, tuple(parts), own
        return cls(name, estimate, low, high, error, distribution, method, *rest, why_none=first.why_none)

    def __len__(self) -> int:
        return len(self._parts)

    def __iter__(self) -> Iterator[Interval]:
        return iter(self._parts)

    def __getitem__(self, label: Any) -> Interval:
        if label not in self.labels:
            raise KeyError(f"{label!r} has no interval here. Pass one of {listing(self.labels, 20)}.")
        return self._parts[self.labels.index(label)]

    def to_pandas(self) -> Any:
        """A data frame with a row for each label."""
        import pandas

        rows = zip(self.labels, self, strict=True)
        return pandas.DataFrame([{"metric": self.name, "label": label, **x._record()} for label, x in rows])

    @documented()
    def plot(self, ax: Axes | None = None) -> Axes:
        """A forest plot, with a row for each label."""
        from ..plot._uncertainty import draw_intervals

        return draw_intervals(self, ax)

    def _table(self) -> Table:
        rows = [[x.name, *map(number, x._numbers().values()), x.method] for x in self]
        notes = [f"{x.name}: {x._flaw()}" for x in self if x._flaw()]
        header = ["", "estimate", "low", "high", "standard error", "method"]
        return Table(f"{100 * self.confidence_level:g}% intervals", header, rows, notes)


def one_row(result: object, columns: Iterable[str], label: str) -> Any:
    """A data frame of these attributes of `result`."""
    import pandas

    return pandas.DataFrame({name: float(getattr(result, name)) for name in columns}, index=[label])


def some_of(names: list[str]) -> str:
    return "; ".join(names[:5]) + (f"; and {len(names) - 5} more" if len(names) > 5 else "")


def warn_of_flaws(intervals: Mapping[str, Interval]) -> None:
    """One warning for each kind of flaw, which names the intervals that have it."""
    if names := [name for name, x in intervals.items() if x.method == "undefined" and x.estimate == x.estimate]:
        warn(f"The interval is NaN for {some_of(names)}: the metric is undefined on all resamples.")
    for why in dict.fromkeys(x.why_none for x in intervals.values() if x.why_none):
        names = [name for name, x in intervals.items() if x.why_none == why]
        warn(f"There is no valid interval for {some_of(names)}: {why}. Returning NaN for its ends.")
    if names := [name for name, x in intervals.items() if x.low == x.high]:
        warn(
            f"The interval has zero width for {some_of(names)}. Nearly all resamples give one value, "
            "so it understates the uncertainty.",
            ZeroWidthIntervalWarning,
        )
