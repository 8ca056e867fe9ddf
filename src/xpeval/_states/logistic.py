"""The logistic regression of an event on one variable, for a batch of weightings at once."""

from typing import NamedTuple

from .._array import Array, logistic_sums, namespace, widen

_MOST_STEPS = 200
_GLANCE = 4096


class _Point(NamedTuple):
    """Two coefficients, the loss there, and Newton's step from there."""

    intercept: Array
    slope: Array
    loss: Array
    to_intercept: Array
    to_slope: Array


def _point(event: Array, x: Array, weight: Array | None, intercept: Array, slope: Array, fits_slope: bool) -> _Point:
    xp = namespace(x)
    loss, error, error_x, curvature, curvature_x, curvature_xx = logistic_sums(x, event, weight, intercept, slope)
    least = float(xp.finfo(x.dtype).smallest_normal) ** 0.25  # far from the fit, the curvature may underflow
    curvature = xp.maximum(curvature, least)
    if not fits_slope:
        return _Point(intercept, slope, loss, error / curvature, xp.zeros_like(slope))
    mean = curvature_x / curvature
    to_slope = (error_x - mean * error) / xp.maximum(curvature_xx - mean * curvature_x, least)
    return _Point(intercept, slope, loss, error / curvature - mean * to_slope, to_slope)


def _overlap(event: Array, x: Array, counted: Array) -> Array:
    """Whether no cut in `x` separates the events from the rest. If one does, the slope runs to infinity."""
    xp = namespace(x)
    if x.shape[0] > _GLANCE and xp.all(shown := _overlap(event[:_GLANCE], x[:_GLANCE], counted[..., :_GLANCE])):
        return shown
    sides = counted & event, counted & ~event
    low, high = (
        [end(xp.where(side, x, far), axis=-1) for side in sides] for end, far in ((xp.min, xp.inf), (xp.max, -xp.inf))
    )
    return (low[0] < high[1]) & (low[1] < high[0])


def fit_logistic(event: Array, x: Array, weight: Array | None, *, fits_slope: bool) -> tuple[Array, Array]:
    """The intercept and slope of greatest likelihood, or NaN where there are none. The slope may be held at 1.

    `weight` is None, `(records,)` or `(resamples, records)`. This is Newton's method within a trust region, and it
    waits for the device at each step.
    """
    xp = namespace(x)
    total = x.shape[0] if weight is None else xp.sum(weight, axis=-1)

    def mean(values: Array) -> Array:
        return xp.sum(values if weight is None else weight * values, axis=-1) / total

    prior = xp.log(mean(widen(event))) - xp.log(mean(widen(~event)))
    defined = xp.isfinite(prior)
    if fits_slope:
        defined = _overlap(event, x, xp.ones_like(event) if weight is None else weight > 0)
    centre = xp.sum(xp.where(defined, mean(x), 0.0)) / xp.maximum(xp.sum(widen(defined)), 1.0)
    x = x - centre
    spread = xp.sqrt(mean(x * x))
    # The start takes the model at its word, unless it is extreme, and matches the share of events.
    slope = xp.where(defined, xp.minimum(3 / spread, 1.0), 1.0) if fits_slope else xp.ones_like(prior)
    intercept = xp.where(defined, prior * xp.sqrt(1 + 0.35 * xp.square(slope * spread)), 0.0)

    eps, radius = float(xp.finfo(x.dtype).eps), xp.full_like(prior, 2.0)
    at = _point(event, x, weight, intercept, slope, fits_slope)
    for _ in range(_MOST_STEPS):
        length = xp.hypot(at.to_intercept, at.to_slope * spread)
        # Each step squares the error, so the last one needs no check.
        done = ~defined | (length <= 4 * eps**0.5 * (1 + xp.abs(at.slope) * spread * float(fits_slope)))
        if xp.all(done):
            break
        share = xp.where(done, 0.0, xp.minimum(radius / length, 1.0))
        moved = at.intercept + share * at.to_intercept, at.slope + share * at.to_slope
        trial = _point(event, x, weight, *moved, fits_slope)
        better = trial.loss <= at.loss * (1 + eps**0.75)
        radius = xp.where(better, xp.maximum(radius, 2 * share * length), share * length / 4)
        at = _Point(*(xp.where(better, new, old) for new, old in zip(trial, at, strict=True)))
    slope = xp.where(defined & done, at.slope + at.to_slope, xp.nan)
    return at.intercept + at.to_intercept - slope * centre, slope
