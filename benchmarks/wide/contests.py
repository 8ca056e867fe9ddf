"""A cell's call through its interface, and the race among the peers that can make it."""

from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import NamedTuple

import numpy as np
import sklearn.base
import sklearn.model_selection

import xpeval as xe
from benchmarks.wide import rivals
from benchmarks.wide.cells import CONTAINERS
from xpeval._benchmark.timing import as_numbers

RESAMPLES = 1000
PATIENCE = 1.0
DISAGREED = []
"""The peers that have given another value, and so did not count."""


class Contest(NamedTuple):
    ours: Callable
    peer: Callable
    """Gives the fastest peer's name and time, or None."""
    inputs: tuple
    """As plain arrays."""


def timed(call, warm=False):
    """The best time and the result. A slow call runs once."""
    if warm:
        call()
    times = []
    while not times or (sum(times) < 0.05 and len(times) < 30):
        start = perf_counter()
        result = call()
        times.append(perf_counter() - start)
    return min(times), result


def agree(ours, theirs):
    if isinstance(ours, str):  # a report: the same words, and numbers that differ at most by their rounding
        return all(
            a == b or abs(float(a) - float(b)) < 0.011 for a, b in zip(ours.split(), theirs.split(), strict=True)
        )
    if isinstance(ours, xe.DecisionCurve):
        ours = ours.net_benefit
    if isinstance(ours, xe.ThresholdSweep):
        ours = ours.tn, ours.fp, ours.fn, ours.tp, ours.thresholds
    if isinstance(ours, tuple) and len(ours) == 5:  # of logits, our thresholds are probabilities
        ours, theirs = ours[:4], theirs[:4]
    if isinstance(ours, tuple) and len(ours) == 3 and np.ndim(ours[0]):  # each library keeps other points of a curve
        ours, theirs = _area(*ours[:2]), _area(*theirs[:2])
    elif isinstance(ours, tuple):
        ours, theirs = ([x for x in own if x is not None] for own in (ours, theirs))
    ours, theirs = as_numbers(ours), as_numbers(theirs)
    return ours.shape == theirs.shape and np.allclose(ours, theirs, 2e-3, 2e-3, equal_nan=True)


def _area(first, second):
    return abs(np.trapezoid(as_numbers(first), as_numbers(second)))


def fastest(calls, value, arguments, sample=None, scale=1, oracles=()):
    """The fastest right peer and its time. One that is very slow on a `sample` of the rows is scaled from that.

    A peer that only loses digits on narrow floats still counts, if its entry in `oracles` gives our `value`.
    """
    times = {}
    for name, call in calls.items():
        try:
            if sample is not None and (estimate := scale * timed(partial(call, *sample))[0]) > PATIENCE:
                times[f"{name}, scaled"] = estimate
                continue
            seconds, result = timed(partial(call, *arguments))
            if value is None or agree(value, result) or (name in oracles and agree(value, oracles[name](*arguments))):
                times[name] = seconds
            else:
                DISAGREED.append(name)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException:  # the peer cannot take this data; Rust's panics are no Exception
            continue
    return min(times.items(), key=lambda item: item[1], default=None)


class Lookup(sklearn.base.BaseEstimator):
    """A model that costs nothing: its inputs are its predictions."""

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X


class Call:
    """A cell's data, with a method for each interface that gives our call and the race of the peers."""

    def __init__(self, cell):
        self.cell, self.arrays = cell, cell.arrays()
        self.data = self.part(slice(None))
        self.metric = partial(cell.function, **cell.options)
        self.direct = partial(self.metric, *(x for x in self.data[:2] if x is not None), sample_weight=self.data[2])

    def contest(self):
        ours, peer = getattr(self, self.cell.interface.lower())()
        return Contest(ours, peer, tuple(x for x in self.arrays if x is not None))

    def part(self, rows):
        arrays = self.arrays if self.cell.metric.arguments[0] else (None, *self.arrays[1:])
        return tuple(None if x is None else CONTAINERS[self.cell.container](x[rows]) for x in arrays)

    def fastest_function(self):
        cell = self.cell
        scale = cell.rows // max(20_000 // cell.width, 4 * cell.width * (cell.task == "multiclass"), 100)
        sample = self.part(slice(cell.rows // scale)) if scale > 10 and cell.values != "presorted" else None
        return fastest(rivals.functions(cell), self.direct(), self.data, sample, scale, rivals.oracles(cell))

    def function(self):
        return self.direct, self.fastest_function

    def accumulator(self):
        cell = self.cell
        size = max(32, cell.rows // 200)
        batches = [self.part(slice(start, start + size)) for start in range(0, cell.rows, size)]
        classes = (
            {} if cell.task in ("regression", "multilabel", "queries") else {"labels": cell.labelled(np.arange(2))}
        )
        if cell.task == "multiclass":
            classes = {"labels": np.unique(self.arrays[0])} if cell.labels == "str" else {"num_classes": cell.width}

        whole = cell.keys()
        keys = [{k: x[start : start + size] for k, x in whole.items()} for start in range(0, cell.rows, size)]

        def epoch():
            acc = xe.Accumulator({"value": self.metric}, **classes)
            for (truth, prediction, weight), own in zip(batches, keys, strict=True):
                acc.update(truth, prediction, sample_weight=weight, **own)
            return (
                [own["value"] for own in acc.compute(by=True).values()] if cell.key == "by" else acc.compute()["value"]
            )

        oracles = rivals.of_batches(cell, rivals.oracles(cell))
        return epoch, lambda: fastest(rivals.accumulators(cell), epoch(), [batches], oracles=oracles)

    def cross_validate(self):
        (y, p, _), folds = self.arrays, sklearn.model_selection.KFold(5)
        ours = partial(xe.cross_validate, lambda _x, _y, test: test, p, y, metrics={"value": self.metric}, cv=folds)

        def theirs(rival):
            options = {"cv": folds, "error_score": "raise", "scoring": lambda m, X, y: rival(y, m.predict(X), None)}
            return sklearn.model_selection.cross_validate(Lookup(), p, y, **options)["test_score"]

        calls, oracles = (
            {name: partial(theirs, rival) for name, rival in found(self.cell).items() if name == "scikit-learn"}
            for found in (rivals.functions, rivals.oracles)
        )
        return ours, lambda: calls and fastest(calls, ours().scores["value"], (), oracles=oracles)

    def bootstrap(self):
        return self._resampled(partial(xe.bootstrap, self.metric, *self.data[:2]))

    def evaluate(self):
        return self._resampled(partial(xe.evaluate, *self.data[:2], self.metric))

    def _resampled(self, ours):
        cell, rng = self.cell, np.random.default_rng(0)
        resamples = int(np.clip(2e8 // np.size(self.arrays[1]), 64, RESAMPLES))

        def draw():
            rows = rng.integers(cell.rows, size=cell.rows)
            return [x[rows] for x in self.arrays if x is not None]

        def race():
            peer = self.fastest_function()
            times = [(f"{peer[0]} in a loop", (timed(draw)[0] + peer[1]) * resamples)] if peer else []
            if (method := rivals.bootstrap(cell, 50)) and (own := fastest({"rapidstats": method}, None, self.data[:2])):
                times.append((own[0], own[1] * resamples / 50))
            return min(times, key=lambda item: item[1], default=None)

        return partial(ours, sample_weight=self.data[2], n_resamples=resamples, random_state=0, **cell.keys()), race
