"""An estimate with its confidence interval."""

from dataclasses import dataclass

from .._array import Array
from .._display import Table, Tabular, number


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
    """What gave the ends: `"bca"`, `"percentile"`, `"basic"` or `"clopper-pearson"`."""
    n_undefined: int
    confidence_level: float

    def _table(self) -> Table:
        notes = []
        if self.n_undefined:
            total = self.n_undefined + self.distribution.shape[0]
            notes.append(f"Undefined on {self.n_undefined} of {total} resamples, which are left out.")
        if self.low == self.high:
            notes.append("The interval has zero width, and understates the uncertainty.")
        cells = [self.name, *map(number, (self.estimate, self.low, self.high, self.standard_error))]
        title = f"{100 * self.confidence_level:g}% interval ({self.method})"
        return Table(title, ["", "estimate", "low", "high", "standard error"], [cells], notes)
