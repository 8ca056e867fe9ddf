"""Seeded inputs."""

import numpy as np
from scipy.special import expit, softmax

Pair = tuple[np.ndarray, np.ndarray]


def scores(n: int, dtype: str = "float32", positives: float = 0.5, tails: str = "normal", logits: bool = False) -> Pair:
    """int64 labels, and a classifier's probabilities for them."""
    rng = np.random.default_rng(0)
    y = (rng.random(n) < positives).astype(np.int64)
    z = (rng.normal(size=n) if tails == "normal" else rng.standard_cauchy(n)) + 1.5 * y - 0.75
    return y, (z if logits else expit(z)).astype(dtype)


def class_logits(n: int, n_classes: int, dtype: str = "float32") -> Pair:
    rng = np.random.default_rng(0)
    y, z = rng.integers(0, n_classes, n), rng.standard_normal((n, n_classes), np.dtype(dtype))
    z[np.arange(n), y] += 2
    return y, z


def class_scores(n: int, n_classes: int, dtype: str = "float32") -> Pair:
    y, z = class_logits(n, n_classes, dtype)
    return y, softmax(z, axis=1)


def labels(n: int, n_classes: int = 2) -> Pair:
    """Predictions that are right about 70% of the time."""
    rng = np.random.default_rng(0)
    y = rng.integers(0, n_classes, n)
    return y, np.where(rng.random(n) < 0.7, y, rng.integers(0, n_classes, n))


def values(n: int, dtype: str = "float64") -> Pair:
    rng = np.random.default_rng(0)
    y = rng.normal(10, 2, n)
    return y.astype(dtype), (y + rng.normal(size=n)).astype(dtype)


def model_runs(n: int, n_inputs: int) -> Pair:
    """Inputs, of which two drive the output."""
    x = np.random.default_rng(0).random((n, n_inputs), np.float32)
    return x, x[:, 0] + x[:, 1] ** 2
