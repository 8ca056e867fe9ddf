"""What values must be like, and the flags that say where they are not.

A call raises at its first fault. A stream may not wait for its device, so it flags the elements and raises later.
"""

import sys
from collections.abc import Callable
from math import inf, nextafter
from typing import NamedTuple

from .._array import Array, Rule, as_index, bits, is_between, kind, namespace, on_host, widen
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


class Deferred(NamedTuple):
    """A mask that is not made until it is needed, since a kernel may be able to apply its `rule` while it sums."""

    rule: Rule
    mask: Callable[[], Array]


class Flags:
    """The faults of one batch of a stream, by message."""

    def __init__(self) -> None:
        self._counted: Array | None = None
        self._padding: Deferred | None = None
        self._deferred: list[tuple[str, Deferred]] = []
        self.faults: dict[str, Array] = {}
        """A mask of the elements that have each. It is whole only once `bad` has been called."""
        self.warnings: dict[str, Array] = {}
        self.doubts: dict[str, Array] = {}
        """Other readings of the data. Each is refused if one of its entries is true in every batch."""

    @property
    def counted(self) -> Array | None:
        """Which elements are not ignored. None stands for all."""
        if self._counted is None and self._padding is not None:
            self._counted = self._padding.mask()
            self.count_only(self._counted)  # a kernel reads that more cheaply than the truth
        return self._counted

    def ignore(self, rule: Rule, counted: Callable[[], Array]) -> None:
        self._padding = Deferred(rule, counted)

    def count_only(self, counted: Array) -> None:
        self.ignore(Rule(is_between, counted, 0, 0), lambda: counted)

    def defer(self, message: str, rule: Rule, bad: Callable[[], Array]) -> None:
        """As `note`, for a vector."""
        self._deferred.append((message, Deferred(rule, bad)))

    def note(self, message: str, bad: Array, *, warns: bool = False) -> None:
        """`bad` has an entry for each element, or for each of its columns."""
        if on_host(bad) and not bad.any():
            return
        if not warns:  # the order of the faults decides which one an element is blamed for
            self._settle()
        bad = bad if bad.ndim == 1 else namespace(bad).any(bad, axis=1)
        bad = bad if self.counted is None else bad & self.counted
        if not on_host(bad) or bad.any():
            found = self.warnings if warns else self.faults
            found[message] = found[message] | bad if message in found else bad

    def _settle(self) -> None:
        deferred, self._deferred = self._deferred, []
        for message, own in deferred:
            self.note(message, own.mask())

    def rules(self) -> list[tuple[str | None, Rule]]:
        """All that leaves elements out, in order. Any padding comes first, and has no message."""
        padding = [] if self._padding is None else [(None, self._padding.rule)]
        noted = [(message, Rule(is_between, bad, 1, 1)) for message, bad in self.faults.items()]
        return [*padding, *noted, *((message, own.rule) for message, own in self._deferred)]

    def bad(self) -> Array | None:
        """The elements with any fault. None stands for none."""
        self._settle()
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
