"""Seeded inputs."""

import numpy as np
from scipy.special import expit, softmax


def scores(n, dtype="float32", positives=0.5, tails="normal", logits=False):
    """int64 labels, and a classifier's probabilities for them."""
    rng = np.random.default_rng(0)
    y = (rng.random(n) < positives).astype(np.int64)
    z = (rng.normal(size=n) if tails == "normal" else rng.standard_cauchy(n)) + 1.5 * y - 0.75
    return y, (z if logits else expit(z)).astype(dtype)


def class_scores(n, n_classes, dtype="float32"):
    rng = np.random.default_rng(0)
    y, z = rng.integers(0, n_classes, n), rng.standard_normal((n, n_classes), dtype)
    z[np.arange(n), y] += 2
    return y, softmax(z, axis=1)


def labels(n, n_classes=2):
    """Predictions that are right about 70% of the time."""
    rng = np.random.default_rng(0)
    y = rng.integers(0, n_classes, n)
    return y, np.where(rng.random(n) < 0.7, y, rng.integers(0, n_classes, n))


def values(n, dtype="float64"):
    rng = np.random.default_rng(0)
    y = rng.normal(10, 2, n)
    return y.astype(dtype), (y + rng.normal(size=n)).astype(dtype)
