"""Intervals for a norm of noisy gaps, such as the calibration error, which is above 0 even when every true gap is 0.

They invert a test, by Chuang and Lai's hybrid resampling. For each candidate value, take the likeliest gaps with that
norm, add the resamples' noise, and see how surprising the observed norm would be.
"""

from dataclasses import dataclass
from math import inf

import numpy as np

from .intervals import LAST_Z, Sample, dependent_error, spread
from .normal import SIDES, Ends, as_student, cdf, quantile
from .rare import Trials

_SHRINKAGES = np.array([6, 4, 3, 2.5, 2, 1.6, 1.3, 1, 0.75, 0.5, 0.25, 0, -0.25, -0.5, -1, -2, -4])
"""In standard errors of each gap."""
_MOST_NOISE = 2**20


@dataclass(frozen=True)
class InvertedTest:
    candidates: np.ndarray
    """Rising from 0."""
    surprise: np.ndarray
    """How far the observed norm lies above those that each candidate gives, as a normal quantile. It falls."""
    step: float
    """The norm's standard error, by which the ends go on past the candidates."""
    degrees: float
    n_units: float

    name = "test inversion"
    stands_alone = True

    def ends(self, z: np.ndarray) -> Ends:
        t = as_student(z, self.degrees) * np.sqrt(1 + 1 / self.degrees)
        low, high = np.interp(SIDES * t, -self.surprise, self.candidates)
        high = high + self.step * np.maximum(t + self.surprise[-1], 0)
        # Events of this probability might not have shown at all.
        return np.stack([low, np.clip(high, 1 - cdf(-z) ** (1 / self.n_units), 1)])


def inverted_test(
    observed: np.ndarray, resampled: np.ndarray, order: float, trials: Trials, sample: Sample
) -> InvertedTest:
    """`observed` is the three declared arrays, `([labels,] bins)`, and `resampled` the first for each resample."""
    weighted, positives, share = observed
    scale = np.where(share > 0, share ** (1 / order - 1), 0)  # a bin without rows has no gap
    gaps = np.nan_to_num(weighted * scale)
    noise = np.nan_to_num(resampled[: max(200, _MOST_NOISE // gaps.size)] * scale - gaps)
    normal = np.random.default_rng(0).standard_normal(noise.shape)
    error = dependent_error(sample)
    counted = share.sum(axis=-1) > 0

    def norm(x: np.ndarray) -> np.ndarray:
        each = np.linalg.norm(x, order, axis=-1)
        return each if gaps.ndim == 1 else each[..., counted].mean(axis=-1)

    def unseen(candidate: np.ndarray) -> np.ndarray:
        """The binomial noise of these gaps beyond the data's, in which a bin may have no events, and so no noise."""
        then = np.clip(positives + (candidate - gaps) / scale, 0, share)
        more = (then * (share - then) - positives * (share - positives)) / (share * trials.records)
        return np.nan_to_num(scale * np.sqrt(np.maximum(more, 0)))

    size, deviation, sign = np.abs(gaps), np.hypot(noise.std(axis=0), unseen(0 * gaps)), np.sign(gaps)
    if order == inf:  # the likeliest gaps under a ceiling are those cut off at it
        top = size.max(axis=-1, keepdims=True)
        sizes = [np.minimum(size, part * top) for part in np.linspace(0.1, 1, 10)]
        sizes += [size + (size == top) * deviation * more for more in (0.5, 1, 2, 4)]
    else:
        least = float(np.max(size / deviation, where=deviation > 0, initial=0))
        far = np.linspace(least, _SHRINKAGES[0], 8)[1:-1] if least > _SHRINKAGES[0] else np.empty(0)
        sizes = [np.maximum(size - shrinkage * deviation, 0) for shrinkage in (*far, *_SHRINKAGES)]
    candidates, first = np.unique([0.0, *map(norm, sizes)], return_index=True)
    shapes, estimate = [sign * x for x in (0 * size, *sizes)], float(norm(gaps))
    surprise = np.array([_surprise(estimate, norm(shapes[i] + noise + unseen(shapes[i]) * normal)) for i in first])
    surprise = np.minimum.accumulate(surprise) - 1e-9 * np.arange(surprise.size)
    return InvertedTest(
        candidates, surprise, spread(norm(gaps + noise)), inf if error is None else error.degrees, trials.units
    )


def _surprise(observed: float, drawn: np.ndarray) -> float:
    """The normal quantile of `observed` among `drawn`, which goes on in a straight line beyond their outer 1%."""
    low, middle, high = np.quantile(drawn, [0.01, 0.5, 0.99])
    if low < observed < high:
        return quantile(float(np.mean(drawn < observed) + np.mean(drawn <= observed)) / 2)
    reach = max(abs((high if observed > middle else low) - middle), 1e-300)
    return float(np.clip(quantile(0.99) * (observed - middle) / reach, -100 * LAST_Z, 100 * LAST_Z))
