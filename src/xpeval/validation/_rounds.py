"""What `bias_variance` keeps of the rounds' predictions, for each kind of loss."""

from .._array import Array, Device, as_index, copy, follow, namespace, pick, row_argmax, tally, widen
from .._intake import (
    Coded,
    Options,
    Rows,
    arrange,
    as_numbers,
    class_array,
    predicted_labels,
    refuse_nan,
    refuse_non_finite,
    take_in,
)
from ._labels import read_labels
from ._learner import Fit
from ._splitter import Split

_ROUNDS_AT_ONCE = 8

Parts = tuple[float, float, float, float, float]
"""The loss against the truth and against the best predictions, and the bias, the variance and the noise."""


def _beside(truth: Array, fit: Fit) -> Rows:
    return take_in(truth, fit.responses["predict"], None, ("y_test", "The model's prediction"), "bias_variance")


def _mean(x: Array) -> float:
    return float(namespace(x).mean(widen(x)))


class Moments:
    """Each test row's running mean and sum of squared deviations, by Welford's update."""

    device: Device
    trained_classes = None

    def __init__(self, truth: Array, best: Array) -> None:
        self.truth, self.best = as_numbers(truth, "y_test"), as_numbers(best, "noiseless")
        self.count = 0
        self.mean: Array = 0.0
        self.squares: Array = 0.0

    def record(self, _number: int, _split: Split, fit: Fit) -> None:
        rows = _beside(self.truth, fit)
        predicted = widen(arrange(rows, None).prediction)
        refuse_non_finite(predicted, rows.arguments[1])
        self.device, self.count, step = rows.device, self.count + 1, predicted - self.mean
        self.mean = self.mean + step / self.count
        self.squares = self.squares + step * (predicted - self.mean)

    def parts(self, n_rounds: int) -> Parts:
        xp = namespace(self.mean)
        truth, best = (
            xp.reshape(widen(follow(x, self.mean, "y_test", "the predictions")), self.mean.shape)
            for x in (self.truth, self.best)
        )
        bias, variance = _mean((self.mean - best) ** 2), _mean(self.squares) / n_rounds
        return _mean((self.mean - truth) ** 2) + variance, bias + variance, bias, variance, _mean((truth - best) ** 2)


class Votes:
    """How often each test row got each class. A last column counts labels that occur nowhere in the data."""

    device: Device

    def __init__(self, truth: Array, best: Array, trained_on: Array) -> None:
        self.truth = truth
        self.labels = [read_labels(truth, "y_test"), read_labels(best, "noiseless")]
        self.trained_classes = tuple(read_labels(trained_on, "y_train").values.tolist())
        known = {*self.trained_classes, *self.labels[0].values.tolist(), *self.labels[1].values.tolist()}
        if len({isinstance(label, str) for label in known}) > 1:
            raise TypeError("y_train, y_test and noiseless mix strings and numbers. Pass their labels in one form.")
        self.classes = class_array(sorted(known))
        self.votes: Array = 0
        self.uncounted: list[Array] = []

    def record(self, _number: int, _split: Split, fit: Fit) -> None:
        rows, k = _beside(self.truth, fit), len(self.classes)
        with rows.device.scope():
            if rows.prediction.ndim == 2 and rows.prediction.shape[1] == len(self.trained_classes) > 1:
                refuse_nan(rows.prediction, rows.arguments[1])
                coded = Coded(class_array(self.trained_classes), [row_argmax(rows.prediction)])
            else:
                coded = predicted_labels(arrange(rows, Options()), Options())
            self.device = rows.device
            self.uncounted.append(copy(as_index(coded.recode(self.classes, k).codes[-1])))
            if len(self.uncounted) > max(k, _ROUNDS_AT_ONCE):  # counting costs a pass over the whole table
                self._count()

    def _count(self) -> None:
        predicted = namespace(self.uncounted[0]).stack(self.uncounted)
        self.votes += tally((predicted,), (len(self.classes) + 1,))
        self.uncounted.clear()

    def parts(self, n_rounds: int) -> Parts:
        if self.uncounted:
            self._count()
        xp = namespace(self.votes)
        truth, best = (
            as_index(
                follow(Coded(x.values, [x.codes]).recode(self.classes).codes[0], self.votes, "y_test", "the votes")
            )
            for x in self.labels
        )
        main = xp.argmax(self.votes, axis=1)
        total, against_best, variance = (_mean(n_rounds - pick(self.votes, x)) / n_rounds for x in (truth, best, main))
        return total, against_best, _mean(main != best), variance, _mean(truth != best)
