"""From an effect and its standard error to a p-value and an interval."""

from collections.abc import Callable
from math import copysign, inf, nan
from typing import Any, Literal, NamedTuple, TypeVar, get_args

from .._array import Device
from .._intake import check_choice
from .._undefined import warn
from ..uncertainty.engine import as_level

Alternative = Literal["two-sided", "less", "greater"]
R = TypeVar("R")


class Question(NamedTuple):
    """What the caller asks of a test."""

    confidence_level: float
    alternative: str

    @classmethod
    def of(cls, confidence_level: float, alternative: Alternative) -> "Question":
        check_choice("alternative", alternative, get_args(Alternative))
        return cls(as_level("confidence_level", confidence_level), alternative)

    @property
    def tail(self) -> float:
        """The probability beyond each end that the interval has."""
        return (1 - self.confidence_level) / (2 if self.alternative == "two-sided" else 1)

    def quantile(self, df: float = inf) -> float:
        """Student's, which is the normal at infinite `df`."""
        from scipy.special import ndtri, stdtrit

        return -float(ndtri(self.tail) if df == inf else stdtrit(df, self.tail))

    def ends(self, estimate: float, standard_error: float, df: float = inf, limit: float = inf) -> tuple[float, float]:
        """They stay within `limit` of 0."""
        reach = self.quantile(df) * standard_error
        low = -limit if self.alternative == "less" else max(estimate - reach, -limit)
        return low, limit if self.alternative == "greater" else min(estimate + reach, limit)

    def verdict(self, test: str, effect: float, standard_error: float, df: float = inf) -> tuple[float, float]:
        """The statistic and the p-value."""
        from scipy.special import ndtr, stdtr

        if standard_error == 0:
            if effect == 0:
                return 0.0, 1.0
            warn(
                f"{test} is undefined: the difference is {effect:.6g} with no spread at all, "
                "so there is nothing to measure it against. Returning a p-value of nan."
            )
            return copysign(inf, effect), nan
        statistic = effect / standard_error
        beyond = {"less": statistic, "greater": -statistic, "two-sided": -abs(statistic)}[self.alternative]
        tail = float(ndtr(beyond) if df == inf else stdtr(df, beyond))
        return statistic, 2 * tail if self.alternative == "two-sided" else tail

    def answer(self, kind: Callable[..., R], device: Device, test: str, effect: str, *numbers: Any, **rest: float) -> R:
        """`numbers` are the estimate, its ends, the statistic, p, the standard error and any that `kind` adds."""
        arrays = list(map(device.export, numbers))
        return kind(test, effect, *arrays[:6], *self, *arrays[6:], **rest)
