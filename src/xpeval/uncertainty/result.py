"""An estimate with its confidence interval."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .._array import Array
from .._display import Table, Tabular, number
from .._undefined import warn

if TYPE_CHECKING:
    from matplotlib.axes import Axes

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
    """The result of `bootstrap`. The arrays are of the predictions' kind, on their device.

    >>> from xpeval import bootstrap
    >>> bootstrap("accuracy", [0, 1] * 10, [0, 1] * 10, random_state=0)
    95% interval (clopper-pearson)
              estimate     low  high  standard error
    accuracy         1  0.8316     1               0
    """

    name: str
    estimate: Array
    """The metric on the data as it came."""
    low: Array
    high: Array
    standard_error: Array
    distribution: Array
    """`(n_resamples - n_undefined,)`: the metric on each resample that has one."""
    method: str
    """What gave the ends: `"bca"`, `"percentile"`, `"clopper-pearson"` and so on."""
    n_undefined: int
    confidence_level: float

    def _numbers(self) -> dict[str, float]:
        return {name: float(getattr(self, name)) for name in ("estimate", "low", "high", "standard_error")}

    def _record(self) -> dict[str, Any]:
        return {**self._numbers(), "method": self.method, "n_undefined": self.n_undefined}

    def to_pandas(self) -> Any:
        """A data frame of one row."""
        import pandas

        return pandas.DataFrame([{"metric": self.name, **self._record()}])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """A histogram of `distribution`, with the estimate and the interval's ends."""
        from ..plot._uncertainty import draw_distribution

        return draw_distribution(self, ax)

    def _table(self) -> Table:
        notes = []
        if self.n_undefined:
            total = self.n_undefined + self.distribution.shape[0]
            notes.append(f"Undefined on {self.n_undefined} of {total} resamples, which are left out.")
        if self.low == self.high:
            notes.append(ZERO_WIDTH)
        numbers = self._numbers()
        header = ["", *(name.replace("_", " ") for name in numbers)]
        title = f"{100 * self.confidence_level:g}% interval ({self.method})"
        return Table(title, header, [[self.name, *map(number, numbers.values())]], notes)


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
    if names := [name for name, x in intervals.items() if x.low == x.high]:
        warn(
            f"The interval has zero width for {some_of(names)}. Nearly all resamples give one value, "
            "so it understates the uncertainty.",
            ZeroWidthIntervalWarning,
        )
