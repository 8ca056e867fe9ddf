"""Standard errors and their degrees of freedom, for rows that come in clusters or in time order."""

from collections.abc import Sequence
from math import atan, ceil, inf, pi, sqrt
from typing import NamedTuple

import numpy as np

MAX_STRETCHES = 256
"""A series is summed over at most this many stretches of equal length, since only its slow changes matter."""

_TOLERATED_FREQUENCY = 0.6  # over the spectrum's half-width: the mean of an AR(1) spectrum up to there is 10% low
_ENOUGH_POINTS = 32


class StandardError(NamedTuple):
    value: float
    degrees: float


def cluster_degrees(sides: Sequence[tuple[np.ndarray, float]]) -> float:
    """Bell and McCaffrey's degrees of freedom for a sum of means over the same clusters.

    Each side is the clusters' shares of one mean's rows, and that mean's variance if the rows were independent. With
    equal clusters the result is their number less one, and it falls as a few clusters come to dominate.
    """
    # The adjusted residuals' covariance is a diagonal, less the outer product of one vector for each side.
    room = [np.maximum(1 - share, 1e-12) for share, _ in sides]
    diagonal = sum(variance * share / rest for (share, variance), rest in zip(sides, room, strict=True))
    vectors = np.array([share * np.sqrt(variance / rest) for (share, variance), rest in zip(sides, room, strict=True)])
    own, products = np.sum(vectors**2, axis=0), np.einsum("ig,jg->ij", vectors, vectors)
    off_diagonal = max(float(np.sum(products**2) - np.sum(own**2)), 0.0)
    trace = sum(variance for _, variance in sides)
    return max(1.0, float(trace**2 / (np.sum((diagonal - own) ** 2) + off_diagonal)))


def stretch_length(n_rows: int) -> int:
    return ceil(n_rows / MAX_STRETCHES)


class Series(NamedTuple):
    """The influence on a statistic of each stretch of rows, in time order."""

    influence: np.ndarray
    n_rows: int
    most_degrees: float = inf

    def _half_width(self) -> float:
        """In cosines: the frequency at which the spectrum of a fitted AR(1) series has fallen by half."""
        u, width = self.influence - self.influence.mean(), inf
        while True:
            if (squares := float(u @ u)) > 0:
                correlation = float(u[1:] @ u[:-1]) / squares
                correlation += (1 + 3 * correlation) / u.size  # Kendall's correction for its bias
                if correlation > 0:
                    width = min(width, u.size * (1 - correlation) / (pi * sqrt(correlation)))
            if u.size < 4 * _ENOUGH_POINTS:
                return max(width, 1.0)
            u = u[: u.size // 4 * 4].reshape(-1, 4).sum(axis=1)  # a slow drift under quick noise shows in longer sums

    def degrees(self) -> int:
        """How many slow cosines to trust: Lazarus, Lewis, Stock and Watson's rule, or fewer if the series persists."""
        n = self.influence.size
        degrees = min(0.4 * self.n_rows ** (2 / 3), n / 2, _TOLERATED_FREQUENCY * self._half_width())
        return int(max(1, min(max(round(degrees), 2), self.most_degrees, n - 1)))

    def standard_error(self) -> StandardError:
        """From the equal-weighted cosine estimate of the long-run variance, for which Student's t is right."""
        degrees = self.degrees()
        # A cosine transform, as the Fourier transform of the series followed by its mirror image.
        sizes = np.abs(np.fft.rfft(np.concatenate([self.influence, self.influence[::-1]]))[1 : degrees + 1])
        reach = degrees / self._half_width()
        fall = atan(reach) / reach if reach else 1.0  # the fitted spectrum's mean over those cosines, against its peak
        return StandardError(float(np.hypot.reduce(sizes)) / sqrt(2 * degrees * fall), degrees)
