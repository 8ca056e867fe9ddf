"""From a rate to its mean over images."""

from dataclasses import dataclass
from typing import Any

from .._array import Array, weighted_mean
from .._intake import Label, check_choice
from .._states import Counts, CountState, ImageMeanState
from .._undefined import fill, undefined
from ._averages import Average, Rate, ZeroDivision, check_rate_options, define_rate, mean_of_rows
from ._declare import Definition

PER_IMAGE = """
per_image : bool
    Score each index of axis 0 by itself, and take the mean. An image's score is the mean over the classes in its
    truth or its prediction, among any `labels`. With `average="binary"`, two classes are the positive one alone.
    An image that has none is left out, unless `zero_division` gives it a score.
"""


@dataclass(frozen=True)
class _OverClasses:
    rate: Rate

    def __call__(self, counts: Counts) -> Array:
        return weighted_mean(self.rate.formula(counts))


@dataclass(frozen=True)
class _EmptyImages:
    zero_division: ZeroDivision

    def __call__(self, scores: Array, _counted: Array | None) -> Array:
        if self.zero_division != "warn":
            return fill(scores, float(self.zero_division))
        outcome = "Averaging the others, which zero_division= can change."
        return undefined(scores, "they are empty, and so are their predictions", among="images", outcome=outcome)


def define_overlap(
    rate: Rate, per_image: bool, pos_label: Label, average: Average, zero_division: ZeroDivision, options: Any
) -> Definition:
    check_choice("per_image", per_image, (True, False))
    if not per_image:
        return define_rate(rate, pos_label, average, zero_division, options)
    check_rate_options(average, zero_division)
    if average not in ("binary", "macro"):
        raise ValueError(f"average={average!r} does not apply with per_image=True. Pass 'macro', or leave it out.")
    pixels = CountState(pos_label, **options)
    state = ImageMeanState(pixels, _EmptyImages(zero_division), _OverClasses(rate), average == "binary")
    return Definition(state, mean_of_rows)
