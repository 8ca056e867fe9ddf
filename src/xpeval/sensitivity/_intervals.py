"""Intervals for a mean of a few independent values, which may be skewed."""

import numpy as np


def student_quantile(level: float, degrees: float | np.ndarray) -> np.ndarray:
    from scipy.special import stdtrit

    return stdtrit(degrees, (1 + level) / 2)


def reach(squares: np.ndarray, cubes: np.ndarray, n: int, level: float) -> tuple[np.ndarray, np.ndarray]:
    """How far the interval extends below and above a mean of `n` values, given their centred sums of powers.

    It is Student's, with Cornish and Fisher's term for skew added on the side of the long tail. The other side is
    not shortened, since a few values say little about their skew.
    """
    quantile, error = student_quantile(level, n - 1), np.sqrt(squares / (n * (n - 1)))
    skew = np.where(squares > 0, cubes / (squares * np.sqrt(squares)), 0) * (2 * quantile**2 + 1) / 6
    return error * (quantile - np.minimum(skew, 0)), error * (quantile + np.maximum(skew, 0))
