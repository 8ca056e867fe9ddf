"""A metric's value if predictions had nothing to do with the truth: its value on all n * n pairs, never formed."""

from collections.abc import Callable
from math import prod

import numpy as np

from .._array import Array, Stream, arange, as_array, follow, is_text, namespace, place, shuffled, sort_by, widen
from ._labels import is_vector, read_labels
from ._scoring import Scorer, Targets, mean_of_defined

_OF_TWO_MOMENTS = ("mean_squared_error", "root_mean_squared_error", "r2_score", "explained_variance_score")
_SMALL_TABLE = 2**22
_SHUFFLED_ROWS = 200_000


def no_information(scorer: Scorer, name: str, predicted: Array, seed: int) -> float:
    def score(truth: Array, predicted: Array, weight: Array | None = None) -> float:
        return scorer.value(Targets(truth, weight), predicted)

    metric, truth = None if scorer.per_row else scorer.metrics[name].metric, scorer.truth
    array, n = as_array(predicted, "The predictions"), predicted.shape[0]
    if metric is not None and metric.needs == "values" and truth is not None:
        truth = follow(truth, array, "y", "the predictions")
        if metric.name in _OF_TWO_MOMENTS and truth.ndim <= 2:
            return score(_two_points(truth, [-1, -1, 1, 1]), _two_points(array, [-1, 1, -1, 1]))
        if metric.name == "mean_absolute_error" and truth.ndim == 1:
            return _mean_distance(widen(truth), widen(namespace(array).reshape(array, (-1,))))
    elif metric is not None and scorer.has_classes:
        are_labels = scorer.needs[name] == "labels" and is_vector(array)
        if (value := _by_class_shares(score, truth, array, are_labels)) is not None:
            return value
    shuffles = (shuffled(Stream(seed, i * n), n, array) for i in range(min(max(_SHUFFLED_ROWS // n, 4), 100)))
    return mean_of_defined([scorer.value(scorer.at(rows), predicted) for rows in shuffles])


def _two_points(x: Array, signs: list[float]) -> Array:
    """Values with the mean and the variance of `x`."""
    xp, x = namespace(x), widen(x)
    mean, spread = xp.mean(x, axis=0), xp.std(x, axis=0)
    return xp.stack([mean + sign * spread for sign in signs])


def _mean_distance(a: Array, b: Array) -> float:
    """The pairs across `a` and `b` are those of their union, less those within each."""
    xp, n = namespace(a), a.shape[0]

    def within(x: Array) -> float:
        rank = arange(x.shape[0], x)
        return float(xp.sum(sort_by(x - xp.mean(x), rank)[0] * widen(2 * rank - (x.shape[0] - 1))))

    return (within(xp.concat([a, b])) - within(a) - within(b)) / n**2


def _by_class_shares(score: Callable[..., float], truth: Array, predicted: Array, are_labels: bool) -> float | None:
    """Pair each class with each distinct label, or each row of scores, weighted by their shares. None if too many."""
    classes, n = read_labels(truth, "y"), truth.shape[0]
    like, counts, room = predicted, np.ones(n), max(_SMALL_TABLE, 4 * prod(predicted.shape))
    if are_labels:
        predicted, _, counts = read_labels(predicted, "The predictions")
        predicted = predicted if is_text(predicted) else place(predicted, like)
    if classes.size * prod(predicted.shape) > room:
        return None
    pairs = namespace(predicted).concat([predicted] * classes.size)
    return score(np.repeat(classes.values, len(counts)), pairs, np.outer(classes.counts / n, counts).ravel())
