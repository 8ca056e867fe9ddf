"""A test's verdict, with the effect that it is about."""

from dataclasses import dataclass, field
from math import inf
from typing import Any

from .._array import Array
from .._display import Axes, Table, Tabular, number, p_text
from .._docstrings import documented
from ..uncertainty.result import ZERO_WIDTH, one_row

_COLUMNS = ("estimate", "low", "high", "statistic", "pvalue")


@dataclass(frozen=True, repr=False, eq=False)
class SignificanceResult(Tabular):
    """The result of a test of one effect.

    Attributes
    ----------
    test : str
    effect : str
        What `estimate` measures.
    estimate, low, high : 0-d array
        The effect and its interval. The arrays are of the inputs' kind, on their device.
    statistic, pvalue, standard_error : 0-d array
    confidence_level : float
    alternative : str
    null_value : float
        The effect under the null hypothesis.
    degrees_of_freedom : float
        Of Student's t, if the statistic is read against that, and otherwise infinite.

    >>> from xpeval import t_test
    >>> t_test([0.81, 0.84, 0.83, 0.86], expected=0.8)
    t test against 0.8, with a 95% interval
          estimate     low    high  statistic  p-value
    mean     0.835  0.8019  0.8681      3.363    0.044
    Student's t with 3 degrees of freedom.
    """

    test: str
    effect: str
    estimate: Array
    low: Array
    high: Array
    statistic: Array
    pvalue: Array
    standard_error: Array
    confidence_level: float
    alternative: str
    null_value: float = field(default=0.0, kw_only=True)
    degrees_of_freedom: float = field(default=inf, kw_only=True)

    @documented()
    def plot(self, ax: Axes | None = None) -> Axes:
        """The estimate and its interval, against `null_value`."""
        from ..plot._significance import draw_effect

        return draw_effect(self, ax)

    def to_pandas(self) -> Any:
        """A data frame of one row."""
        return one_row(self, _COLUMNS, self.effect)

    def _notes(self) -> list[str]:
        degrees = [f"Student's t with {round(self.degrees_of_freedom, 1):,.10g} degrees of freedom."]
        return degrees * bool(self.degrees_of_freedom < inf) + [ZERO_WIDTH] * bool(self.low == self.high)

    def _table(self) -> Table:
        side = "" if self.alternative == "two-sided" else f" (alternative: {self.alternative})"
        title = f"{self.test}{side}, with a {100 * self.confidence_level:g}% interval"
        cells = [self.effect, *(number(getattr(self, name)) for name in _COLUMNS[:-1]), p_text(self.pvalue)]
        return Table(title, ["", *_COLUMNS[:-1], "p-value"], [cells], self._notes())
