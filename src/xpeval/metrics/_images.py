"""From a rate to its mean over images."""

from typing import Any

from .._array import Array, weighted_mean
from .._intake import Label, as_flag
from .._states import Counts, CountState, ImageMeanState
from .._undefined import fill, undefined
from ._averages import Average, Rate, ZeroDivision, check_rate_options, define_rate, mean_of_rows
from ._declare import Definition
from .custom import Bound

PER_IMAGE = """
per_image : bool
    Score each index of axis 0 by itself, and take the mean. An image's score is the mean over the classes in its
    truth or its prediction, among any `labels`. With `average="binary"`, two classes are the positive one alone.
    An image that has none is left out, unless `zero_division` gives it a score.
"""


def _over_classes(counts: Counts, *, rate: Rate) -> Array:
    return weighted_mean(rate.formula(counts))


def _of_images(scores: Array, _counted: Array | None, *, zero_division: ZeroDivision) -> Array:
    if zero_division != "warn":
        return fill(scores, float(zero_division))
    outcome = "Averaging the others, which zero_division= can change."
    return undefined(scores, "they are empty, and so are their predictions", among="images", outcome=outcome)


def define_overlap(
    rate: Rate, per_image: bool, pos_label: Label, average: Average, zero_division: ZeroDivision, options: Any
) -> Definition:
    if not as_flag("per_image", per_image):
        return define_rate(rate, pos_label, average, zero_division, options)
    check_rate_options(average, zero_division)
    if average not in ("binary", "macro"):
        raise ValueError(f"average={average!r} does not apply with per_image=True. Pass 'macro', or leave it out.")
    formulas = Bound(_of_images, (("zero_division", zero_division),)), Bound(_over_classes, (("rate", rate),))
    return Definition(ImageMeanState(CountState(pos_label, **options), *formulas, average == "binary"), mean_of_rows)
