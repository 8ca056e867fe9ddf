"""What values must be like, and the flags that say where they are not.

A call raises at its first fault. A stream may not wait for its device, so it flags the elements and raises later.
"""

import sys
from collections.abc import Callable
from math import inf
from typing import NamedTuple

from .._array import Array, as_index, kind, namespace, on_host, widen
from .checks import first_offender

NAN = "{name} holds NaN or a missing value{found}. Remove or fill such rows."
LARGEST = sys.float_info.max


def _value_and_row(value: float, row: int) -> str:
    return f" ({value:g}) in row {row}"


class Range(NamedTuple):
    """The values that an array may hold, by default with both ends. NaN is never one of them."""

    low: float = -inf
    high: float = inf
    fault: str = ""
    """The message. `{name}` is the argument, `{metric}` the function, and `{found}` the bad value if that is known."""
    if_nan: str = NAN
    found: Callable[[float, int], str] = _value_and_row
    warns: bool = False
    """Whether values outside it are scored all the same, with a warning."""
    excludes_low: bool = False

    def holds(self, low: float, high: float) -> bool:
        return (self.low < low if self.excludes_low else self.low <= low) and high <= self.high

    def outside(self, x: Array) -> Array:
        # A library would round the ends to a narrow type, or wrap them.
        exact = kind(x) == "float" and {self.low, self.high} <= {-inf, 0, 1, inf}
        x = x if exact else widen(x)
        below = x <= self.low if self.excludes_low else x < self.low
        if self.high == LARGEST:
            return below | namespace(x).isinf(x)
        return below if self.high == inf else below | (x > self.high)

    def message(self, x: Array, name: str, metric: str) -> str:
        """About the first bad value of `x`. This waits for the device."""
        xp = namespace(x)
        if kind(x) == "float" and xp.any(missing := xp.isnan(x)):
            return self.if_nan.format(name=name, metric=metric, found=f" in row {first_offender(x, missing)[1]}")
        return self.fault.format(name=name, metric=metric, found=self.found(*first_offender(x, self.outside(x))))


NOT_NAN = Range()
FINITE = Range(-LARGEST, LARGEST, "{name} holds an infinite value{found}. Remove or fill such rows.")
WEIGHT = Range(0, LARGEST, "{name} is negative or infinite{found}. Every entry must be 0 or more.")
PROBABILITY = Range(
    0, 1, "{name} holds a value outside 0 to 1{found}, which is no probability. Pass from_logits=True for logits."
)
NOT_FLAGGED = Range(0, inf, NAN, found=lambda _, row: f" in row {row}")
"""For the primitives that mark a row with NaN by -1."""
HAS_SOFTMAX = Range(if_nan="{name} holds NaN, or a row of infinite logits with no softmax{found}. Remove those rows.")


class Flags:
    """The faults of one batch of a stream, by message."""

    def __init__(self) -> None:
        self.counted: Array | None = None
        """Which elements are not ignored. None stands for all."""
        self.faults: dict[str, Array] = {}
        """A mask of the elements that have each."""
        self.warnings: dict[str, Array] = {}
        self.doubts: dict[str, Array] = {}
        """Other readings of the data. Each is refused if one of its entries is true in every batch."""

    def note(self, message: str, bad: Array, *, warns: bool = False) -> None:
        """`bad` has an entry for each element, or for each of its columns."""
        if on_host(bad) and not bad.any():
            return
        bad = bad if bad.ndim == 1 else namespace(bad).any(bad, axis=1)
        bad = bad if self.counted is None else bad & self.counted
        if not on_host(bad) or bad.any():
            found = self.warnings if warns else self.faults
            found[message] = found[message] | bad if message in found else bad

    def bad(self) -> Array | None:
        """The elements with any fault. None stands for none."""
        union = None
        for bad in self.faults.values():
            union = bad if union is None else union | bad
        return union

    def keep(self, bad: Array | None) -> Array | None:
        """The elements that are neither `bad` nor ignored. None stands for all."""
        return self.counted if bad is None else ~bad if self.counted is None else self.counted & ~bad


def count_true(mask: Array) -> Array:
    """As an int64 array of one entry."""
    xp = namespace(mask)
    return xp.reshape(as_index(xp.asarray(xp.count_nonzero(mask))), (1,))
