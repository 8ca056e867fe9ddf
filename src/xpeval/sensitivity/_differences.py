"""Finite differences, with the step chosen from how the model responds to a ladder of steps.

Too large a step measures curvature, and too small a one measures rounding. The precision in which a model really
computes cannot be read from its dtypes, but it shows in how the slopes at neighbouring steps disagree.
"""

from typing import NamedTuple

import numpy as np

from ._baseline import Baseline
from ._model import Model

# The ratio is no power of 2, so that slopes from coarsely rounded outputs do not agree by accident.
_LADDER = 0.125 / 4.3 ** np.arange(12)
_FAR_FROM_ONE, _FINE_SCALE = 64.0, 1e-6
_AGREE, _CONTRADICT = 0.01, 0.25


class Slopes(NamedTuple):
    baseline: np.ndarray
    """`(outputs,)`."""
    slope: np.ndarray
    """`(outputs, free inputs)`, like the rest."""
    step: np.ndarray
    reliable: np.ndarray


class _Rungs(NamedTuple):
    """`(outputs, ladders, steps)`, from the largest step down."""

    slope: np.ndarray
    response: np.ndarray
    """The larger change in the output, on either side."""
    step: np.ndarray
    rounding: np.ndarray
    """The spacing of the output's dtype near its value."""
    parted: np.ndarray
    """Whether the outputs at the two ends of the difference are unequal."""


def _climb(
    baseline: Baseline, predict: Model, moved: np.ndarray, steps: np.ndarray, second: np.ndarray | None, needed: int
) -> tuple[np.ndarray, _Rungs]:
    """Try `x + steps` and, unless the differences are forward, `x + second * steps`.

    The model must be finite at rung `needed` of each input's first ladder. Other steps may leave its domain.
    """
    x = baseline.x[moved, None]
    offsets = steps if second is None else np.hstack([steps, second[:, None] * steps])
    values = baseline.held(moved, x + offsets)
    centre, outputs = baseline.explore(predict, moved, values)
    first = np.s_[: baseline.free.size, needed :: steps.shape[1]]
    baseline.require_finite(outputs[:, first[0], first[1]], moved, values[first])

    epsilon = float(np.spacing(outputs.dtype.type(1))) if outputs.dtype.kind not in "biu" else 0.0
    centre = centre.astype(np.float64)
    change, offsets = outputs.astype(np.float64) - centre[:, None, None], values - x
    rise, a = change[..., : steps.shape[1]], offsets[:, : steps.shape[1]]
    slope, response, parted = rise / a, abs(rise), rise != 0
    if second is not None:  # the slope at x of the parabola through three points, however they were rounded
        other, b = change[..., steps.shape[1] :], offsets[:, steps.shape[1] :]
        slope, response = (slope * b - other / b * a) / (b - a), np.maximum(response, abs(other))
        parted = rise != other
    response = np.where(np.isfinite(slope) | (response == 0), response, np.nan)
    rounding = epsilon * (abs(centre[:, None, None]) + response)
    slope, step = np.where(response == 0, 0.0, slope), np.broadcast_to(abs(steps), slope.shape)
    return centre, _Rungs(slope, response, step, rounding, parted & (response > 0))


def _scale(x: np.ndarray) -> np.ndarray:
    return np.where(x == 0, 1.0, abs(x))


def at_step(baseline: Baseline, predict: Model, step: np.ndarray, forward: bool) -> Slopes:
    """With the user's step, checked for a flat or a jump against one that is large for the input."""
    x, everyone = baseline.x, np.arange(baseline.free.size)
    baseline.moving((x + step)[:, None], "step", step)
    steps = np.column_stack([np.maximum(step, _LADDER[0] * _scale(x)), step])
    centre, rungs = _climb(baseline, predict, everyone, steps, None if forward else -np.ones(x.size), 1)
    coarse, fine = np.moveaxis(rungs.response / rungs.step, -1, 0)
    flat = (fine == 0) & (coarse > 0)
    jumps = (fine > 10 * coarse) & (rungs.response[..., 1] > 4 * rungs.rounding[..., 1])
    return Slopes(centre, rungs.slope[..., 1], rungs.step[..., 1], ~(flat | jumps))


def at_best_step(baseline: Baseline, predict: Model, forward: bool) -> Slopes:
    # An input's size is the best guess at its scale. One of 1e-9 or 1e9 may yet act on a scale of 1, so it gets
    # a second ladder, which leads away from 0 if it could cross it. One of 0 has no size, and gets a finer one too.
    x, count = baseline.x, baseline.free.size
    (far,) = np.nonzero((abs(np.log(_scale(x))) > np.log(_FAR_FROM_ONE)) | (x == 0))
    tiny = (abs(x[far]) < 1) & (x[far] != 0)
    scales = np.append(_scale(x), np.where(tiny, np.sign(x[far]), np.where(x[far] == 0, _FINE_SCALE, 1.0)))
    second = None if forward else np.append(-np.ones(count), np.where(tiny, 2.0, -1.0))
    moved = np.append(np.arange(count), far)
    centre, rungs = _climb(baseline, predict, moved, scales[:, None] * _LADDER, second, _LADDER.size - 3)

    *found, doubt = _choose(rungs)
    better = (doubt[:, count:] < doubt[:, far]) & (doubt[:, far] > 1e-7)
    # A reliable answer gives way only to another.
    better &= found[2][:, count:] | ~found[2][:, far]
    for part in found:
        part[:, far] = np.where(better, part[:, count:], part[:, far])
    return Slopes(centre, *(part[:, :count] for part in found))


def _choose(rungs: _Rungs) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each ladder's best slope, its step, whether it is reliable, and its relative error."""
    slope, response, step, rounding, parted = rungs
    jumps = abs(np.diff(slope, axis=-1))
    # Noise that shows between two fine steps is in the coarser ones too, where it is divided by a larger step.
    noise = np.fmax.accumulate((jumps * step[..., 1:])[..., ::-1], axis=-1)[..., ::-1]
    own = np.concatenate([jumps[..., :1], jumps], axis=-1)
    error = np.maximum(own, np.fmax(np.concatenate([noise, noise[..., -1:]], axis=-1), rounding) / step)
    # Where the true slope is 0, errors are measured against a small part of the slopes nearby.
    nearby = np.take_along_axis(response / step, np.argmax(response == response, axis=-1)[..., None], axis=-1)
    doubt = error / (abs(slope) + 1e-2 * nearby)
    # Steps too small to part the two sides agree perfectly on a slope of 0, and prove nothing. The sides may still
    # differ from x0's output, since a matrix product rounds each row of a batch in its own way.
    doubt = np.where(parted & (doubt == doubt), doubt, np.inf)

    # The last two steps only witness the noise.
    best = np.argmin(doubt[..., :-2], axis=-1)[..., None]
    slope, step, rounding, error, doubt = (
        np.take_along_axis(part, best, axis=-1)[..., 0] for part in (slope, step, rounding, error, doubt)
    )
    inert, flat = ~parted.any(axis=-1), ~parted[..., -3]
    reliable = inert | (doubt <= _AGREE) | (error <= 4 * rounding / step)
    # A model that is flat at x0 and moves further out, as a tree does, has a derivative of 0.
    slope = np.where(inert | (flat & ~reliable & (doubt > _CONTRADICT)), 0.0, slope)
    return slope, step, reliable, doubt
