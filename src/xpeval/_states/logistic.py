"""The logistic regression of an event on one variable, for a batch of weightings at once."""

from typing import NamedTuple

from .._array import Array, logistic_sums, namespace, widen

_MOST_STEPS = 1000  # near separation a step adds only 1 to the nearest margins, and those underflow at 745
_GLANCE = 4096
_SURE = 40.0  # log odds past this are a risk of 0 or 1


class _Point(NamedTuple):
    """Two coefficients, the loss there, and Newton's step from there."""

    intercept: Array
    slope: Array
    loss: Array
    to_intercept: Array
    to_slope: Array
    is_curved: Array
    """False if the curvature in the slope has underflowed, so that a short step is no sign of the fit."""


def _point(event: Array, x: Array, weight: Array | None, intercept: Array, slope: Array, fits_slope: bool) -> _Point:
    xp = namespace(x)
    loss, error, error_x, curvature, curvature_x, curvature_xx = logistic_sums(x, event, weight, intercept, slope)
    least = float(xp.finfo(x.dtype).smallest_normal) ** 0.75
    curvature = xp.maximum(curvature, least)
    if not fits_slope:
        return _Point(intercept, slope, loss, error / curvature, xp.zeros_like(slope), curvature > 0)
    mean = curvature_x / curvature
    variance = curvature_xx - mean * curvature_x
    to_slope = (error_x - mean * error) / xp.maximum(variance, least)
    return _Point(intercept, slope, loss, error / curvature - mean * to_slope, to_slope, variance > least)


def _overlap(event: Array, x: Array, weight: Array | None, step: int) -> tuple[Array, Array, Array]:
    """Whether no cut in `x` separates the events from the rest, and a span in which they mix.

    If a cut does, the slope runs to infinity. Every `step`th record is tried first.
    """
    xp, some = namespace(x), x[::step]
    sides = event[::step], ~event[::step]
    if weight is not None:
        sides = tuple(side & (weight[..., ::step] > 0) for side in sides)
    low = [xp.min(xp.where(side, some, xp.inf), axis=-1) for side in sides]
    high = [xp.max(xp.where(side, some, -xp.inf), axis=-1) for side in sides]
    mixes = (low[0] < high[1]) & (low[1] < high[0])
    if step > 1 and not xp.all(mixes):
        return _overlap(event, x, weight, 1)
    return mixes, xp.maximum(*low), xp.minimum(*high)


def fit_logistic(event: Array, x: Array, weight: Array | None, *, fits_slope: bool) -> tuple[Array, Array]:
    """The intercept and slope of greatest likelihood, or NaN where there are none. The slope may be held at 1.

    `weight` is None, `(records,)` or `(resamples, records)`. This is Newton's method within a trust region, and it
    waits for the device at each step.
    """
    xp, step = namespace(x), max(1, x.shape[0] // _GLANCE)
    events, others = (
        xp.sum(widen(own) if weight is None else xp.where(own, weight, 0.0), axis=-1) for own in (event, ~event)
    )
    prior = xp.log(events) - xp.log(others)
    defined, some = xp.isfinite(prior), xp.sort(x[::step])
    # Quantiles, since one far logit would move a mean so far that the others lost their digits.
    below, median, above = (some[int(share * some.shape[0])] for share in (0.16, 0.5, 0.84))
    spread = xp.where(above > below, (above - below) / 2, 1.0)
    # The start takes the model at its word, unless it is extreme, and matches the share of events.
    if fits_slope:
        defined, low, high = _overlap(event, x, weight, step)
        low, high = xp.min(xp.where(defined, low, xp.inf)), xp.max(xp.where(defined, high, -xp.inf))
        centre = xp.where(low <= high, xp.minimum(xp.maximum(median, low), high), median)  # where the digits matter
        x, slope = x - centre, xp.ones_like(prior) * xp.minimum(3 / spread, 1.0)
        reach = xp.maximum(xp.max(x), -xp.min(x))
    else:
        centre, slope, reach = 0.0, xp.ones_like(prior), 1.0
        median, spread = xp.minimum(xp.maximum(median, -_SURE), _SURE), xp.minimum(spread, _SURE)
    start = prior * xp.sqrt(1 + 0.35 * xp.square(slope * spread)) + slope * (centre - median)

    eps, radius = float(xp.finfo(x.dtype).eps), xp.full_like(prior, 2.0)
    at = _point(event, x, weight, xp.where(defined, start, 0.0), slope, fits_slope)
    for _ in range(_MOST_STEPS):
        # Each step squares the error, so the last one needs no check.
        is_short = xp.abs(at.to_intercept) <= 4 * eps**0.5 * (1 + eps**0.25 * xp.abs(at.intercept))
        is_short &= xp.abs(at.to_slope) <= 4 * eps**0.5 * (xp.abs(at.slope) + 1 / reach)
        if xp.all(done := ~defined | (is_short & at.is_curved)):
            break
        length = xp.hypot(at.to_intercept, at.to_slope * spread)
        share = xp.where(done, 0.0, xp.minimum(radius / length, 1.0))
        moved = at.intercept + share * at.to_intercept, at.slope + share * at.to_slope
        trial = _point(event, x, weight, *moved, fits_slope)
        better = trial.loss <= at.loss * (1 + eps**0.75)
        radius = xp.where(better, xp.maximum(radius, 2 * share * length), share * length / 4)
        at = _Point(*(xp.where(better, new, old) for new, old in zip(trial, at, strict=True)))
    slope = xp.where(defined & done, at.slope + at.to_slope, xp.nan)
    return at.intercept + at.to_intercept - slope * centre, slope
