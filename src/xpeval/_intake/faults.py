"""What values must be like."""

import sys
from collections.abc import Callable
from math import inf, nextafter
from typing import NamedTuple

from .._array import Array, bits, kind, namespace, widen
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

    @property
    def least(self) -> float:
        """The least float in it."""
        return nextafter(self.low, inf) if self.excludes_low else self.low

    def holds(self, low: float, high: float) -> bool:
        return (self.low < low if self.excludes_low else self.low <= low) and high <= self.high

    def outside(self, x: Array) -> Array:
        if (self.low, self.high) == (-LARGEST, LARGEST) and kind(x) == "float":
            return namespace(x).isinf(x)
        # A library would round the ends to a narrow type, or wrap them.
        exact = kind(x) == "float" and {self.low, self.high} <= {-inf, 0, 1, inf}
        if kind(x) == "int":
            exact = self.low == 0 and (self.high == inf or (bits(x) == 64 and isinstance(self.high, int)))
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
