"""The confidence level of an interval."""

from .._intake import as_number


def as_confidence_level(confidence_level: float) -> float:
    level = as_number("confidence_level", confidence_level, 0, 1)
    if level in (0, 1):
        raise ValueError(f"confidence_level={level:g} leaves no interval. Pass a number between 0 and 1, such as 0.95.")
    return level
