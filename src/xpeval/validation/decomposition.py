"""Splitting a learner's loss into bias, variance and noise, after Domingos (2000)."""

from dataclasses import dataclass
from math import nan
from typing import Any, Literal

import numpy as np

from .._array import Array, ArrayLike, arange, column_names, locate
from .._display import Axes, Table, Tabular, number
from .._docstrings import documented
from .._intake import as_count, check_choice
from ..uncertainty.result import one_row
from ._learner import Examples, Learner, as_data, as_target
from ._models import Model, read_model
from ._order import in_another_order
from ._parameters import PARAMETERS
from ._protocol import refuse_many_fits, splits_of
from ._refit import Run, refit
from ._rounds import Moments, Votes
from ._scoring import read_truth
from ._splitter import RandomState, common_length, in_memory
from .out_of_bag import OutOfBag

_PARTS = ("loss", "bias", "variance", "noise", "net_variance", "net_noise")


@dataclass(frozen=True, repr=False, eq=False)
class BiasVariance(Tabular):
    """The result of `bias_variance`: means over the test rows, 0-d, of the predictions' kind and on their device.

    `loss` is exactly `bias + net_variance + net_noise`.

    Examples
    --------
    >>> bias_variance(lambda X, y, X_test: X_test + 1, [1, 2], [1, 2], [3, 4], [3, 4])
    Bias and variance of the squared loss, over 200 rounds
              mean
    loss         1
    bias         1
    variance     0
    The bias includes the noise. Pass noiseless= to tell them apart.
    """

    loss: Array
    """Against `y_test`, averaged over the rounds."""
    bias: Array
    """The loss of the main prediction, the rounds' mean or mode, against `noiseless`, or without that `y_test`."""
    variance: Array
    """The loss of a round's prediction against the main one."""
    noise: Array
    """The loss of `noiseless` against `y_test`. NaN without it."""
    net_variance: Array
    """What variance adds to the loss: all of it for squared loss. For 0-1 loss it helps on rows that are biased."""
    net_noise: Array
    """What noise adds to the loss, and 0 without `noiseless`. For squared loss its expectation is that of `noise`."""
    loss_name: str
    n_rounds: int

    def plot(self, ax: Axes | None = None) -> Axes:
        """The parts as bars that add up to the loss."""
        from ..plot._validation import draw_decomposition

        return draw_decomposition(self, ax)

    def to_pandas(self) -> Any:
        """A data frame of one row."""
        return one_row(self, _PARTS, self.loss_name)

    def _table(self) -> Table:
        has_noise = bool(self.noise == self.noise)
        shown = [name for name in _PARTS if has_noise or "noise" not in name]
        if self.loss_name == "squared":
            shown.remove("net_variance")
        return Table(
            f"Bias and variance of the {self.loss_name} loss, over {self.n_rounds} rounds",
            ["", "mean"],
            [[name.replace("_", " "), number(getattr(self, name))] for name in shown],
            [] if has_noise else ["The bias includes the noise. Pass noiseless= to tell them apart."],
        )


@documented(PARAMETERS)
def bias_variance(
    model: Model,
    X_train: Any,
    y_train: ArrayLike,
    X_test: Any,
    y_test: ArrayLike,
    *,
    loss: Literal["squared", "0-1", "zero_one"] = "squared",
    n_rounds: int = 200,
    noiseless: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = None,
    progress: bool | None = None,
) -> BiasVariance:
    """Refit `model` on bootstrap samples of the training rows, and decompose its loss on the test rows.

    Parameters
    ----------
    X_train : array, data frame, sparse matrix or list of n rows
        The features to draw from.
    y_train : array of shape (n, ...)
        Their labels or values.
    X_test : array, data frame, sparse matrix or list of m rows
        The features to predict in every round.
    y_test : array of shape (m,), or (m, outputs) for squared loss
        Their labels or values.
    loss : {"squared", "0-1", "zero_one"}
        The last two are the same, for class labels.
    n_rounds : int
        The number of fits, from 2 to a million.
    noiseless : array of the shape of `y_test`, optional
        The best possible predictions: the true function, or each row's likeliest class. It tells noise from bias.
    groups : array of shape (n,), optional
        A label for each training row. Whole groups are drawn, and kept whole by splitters inside the model.

    Returns
    -------
    BiasVariance
        The loss and its parts, 0-d.

    Examples
    --------
    >>> guess_mean = lambda X, y, X_test: [y.mean()] * len(X_test)
    >>> parts = bias_variance(guess_mean, range(100), [0, 2] * 50, [0], [3], n_rounds=500, random_state=0)
    >>> parts.bias.round(), parts.variance.round(2)
    (np.float64(4.0), np.float64(0.01))
    """
    check_choice("loss", loss, ("squared", "0-1", "zero_one"))
    n_rounds = as_count("n_rounds", n_rounds, 2)
    refuse_many_fits(n_rounds, f"n_rounds={n_rounds:,}")
    X_train, y_train, groups = in_memory(X_train=X_train, y_train=y_train, groups=groups)
    X_test, y_test, noiseless = in_memory(X_test=X_test, y_test=y_test, noiseless=noiseless)
    common_length(X_train=X_train, y_train=y_train, groups=groups)
    n_test = common_length(X_test=X_test, y_test=y_test, noiseless=noiseless)
    outputs = column_names(y_train) or column_names(y_test)
    for name, frame in (("y_test", y_test), ("noiseless", noiseless)):
        if in_another_order(outputs, column_names(frame)):
            raise ValueError(f"{name} has the outputs' columns in another order. Pass {name}[{outputs!r}].")
    trained_on, truth = read_truth(y_train, "y_train"), read_truth(y_test, "y_test")
    best = truth if noiseless is None else read_truth(noiseless, "noiseless")
    if best.shape != truth.shape:
        raise ValueError(f"noiseless has shape {tuple(best.shape)}. Pass one of y_test's shape, {tuple(truth.shape)}.")
    rounds = Moments(truth, best) if loss == "squared" else Votes(truth, best, trained_on)
    examples = Examples(as_data(X_train), as_target(y_train, trained_on), as_data(groups), as_data(X_test))
    learner = Learner(read_model(model, examples.X), classes=rounds.trained_classes, filler=-np.inf, outputs=outputs)

    bags, _ = splits_of(OutOfBag(n_rounds, random_state=random_state), *examples[:3])
    everything = arange(n_test, locate(examples.X_test).like)
    splits = ((train, everything) for train, _ in bags)
    refit(learner, examples, splits, Run("bias_variance", n_rounds, n_jobs, progress), rounds.record)

    total, against_best, bias, variance, noise = rounds.parts(n_rounds)
    net_variance = variance if loss == "squared" else against_best - bias
    total, bias, variance, noise, net_variance, net_noise = map(
        rounds.device.export,
        (total, bias, variance, nan if noiseless is None else noise, net_variance, total - against_best),
    )
    name = "squared" if loss == "squared" else "0-1"
    return BiasVariance(total, bias, variance, noise, net_variance, net_noise, name, n_rounds)
