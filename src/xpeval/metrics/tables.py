"""Confusion matrices, and precision and recall side by side."""

from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Unpack

import numpy as np

from .._array import Array, ArrayLike, device_of, namespace, ratio, widen
from .._display import Table, number
from .._docstrings import documented
from .._intake import Label, LabelOptions, as_flag, as_weights, check_choice
from .._states import Confusion, ConfusionState, Counts, CountState
from .._undefined import evaluate_as, fill
from ._averages import Average, Averaged, ZeroDivision, check_rate_options, chosen_classes
from ._declare import Definition, export, table
from .rates import AVERAGE, F1, PRECISION, RECALL, fbeta

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_AXES = {"true": -1, "pred": -2, "all": (-2, -1)}


def _confusion(normalize: str | None, confusion: Confusion) -> Array:
    matrix = confusion.matrix
    xp = namespace(matrix)
    if normalize is None:
        return xp.reshape(xp.reshape(matrix, (-1,)), matrix.shape)  # a copy only if it is part of a larger table
    return fill(ratio(matrix, xp.sum(matrix, axis=_AXES[normalize], keepdims=True)), 0.0)


@table("labels")
def confusion_matrix(
    *, normalize: Literal["true", "pred", "all"] | None = None, pos_label: Label = None, **options: Unpack[LabelOptions]
) -> Definition:
    """How often each class is predicted as each other.

    The classes are `labels`, or those that score columns, `num_classes` or a categorical declare, or else those that
    occur, sorted. More than 16,384 are refused. Inputs are as in `accuracy_score`.

    Parameters
    ----------
    normalize : {"true", "pred", "all"}, optional
        Divides by the sum of each row, of each column or of everything.

    Returns
    -------
    matrix : array of shape (classes, classes)
        Entry `[i, j]` counts true class i predicted as class j. It is int64 for plain counts.

    >>> confusion_matrix([0, 0, 1, 1], [0, 1, 1, 1])
    array([[1, 1],
           [0, 2]])
    """
    check_choice("normalize", normalize, (*_AXES, None))
    return Definition(ConfusionState(pos_label, **options), partial(_confusion, normalize))


def _two_by_two(labels: tuple[Label, ...] | None, counts: Counts) -> Array:
    if counts.rows is not None:
        cells, weight = counts.rows.counts.cells, counts.rows.weight
        if weight is not None:
            cells = tuple(namespace(x).astype(x, weight.dtype) * weight for x in cells)
        counts = Counts(*cells)
    counts, counted = chosen_classes(counts, labels, each=True)
    xp = namespace(counts.tp)
    table = xp.reshape(xp.stack([counts.tn, counts.fp, counts.fn, counts.tp], axis=-1), (-1, 2, 2))
    return table if counted is None else table[counted]


@table("labels")
def multilabel_confusion_matrix(
    *, samplewise: bool = False, pos_label: Label = None, **options: Unpack[LabelOptions]
) -> Definition:
    """The confusion matrix of each class or label against the rest.

    Inputs are as in `precision_score`.

    Parameters
    ----------
    samplewise : bool
        Whether to give a matrix for each multilabel row.

    Returns
    -------
    matrices : array of shape (classes, 2, 2) or (n, 2, 2)
        Each is `[[tn, fp], [fn, tp]]`.

    >>> multilabel_confusion_matrix([[1, 0], [1, 1]], [[1, 0], [0, 1]])[0]
    array([[0, 0],
           [1, 1]])
    """
    state = CountState(pos_label, samplewise=as_flag("samplewise", samplewise), **options)
    return Definition(state, partial(_two_by_two, state.labels))


def rates_and_support(averaged: list[Averaged], counts: Counts) -> tuple[Array, Array, Array, Array | None]:
    precision, recall, f_score = (formula(counts) for formula in averaged)
    if averaged[0].average is not None:
        return precision, recall, f_score, None
    counts, counted = chosen_classes(counts, averaged[0].labels, each=True)
    return precision, recall, f_score, counts.support if counted is None else counts.support[counted]


@table("labels", shared=AVERAGE)
def precision_recall_fscore_support(
    *,
    beta: float = 1.0,
    pos_label: Label = 1,
    average: Average = None,
    warn_for: Collection[str] = ("precision", "recall", "f-score"),
    zero_division: ZeroDivision = "warn",
    **options: Unpack[LabelOptions],
) -> Definition:
    """Precision, recall, the F-score and the support, from one pass.

    Inputs are as in `precision_score`.

    Parameters
    ----------
    warn_for : collection of str
        Those of "precision", "recall" and "f-score" that warn of 0/0.

    Returns
    -------
    precision, recall, f_score, support : arrays of shape (classes,)
        With an `average`, three scalars and None.

    >>> precision_recall_fscore_support([0, 0, 1, 1], [0, 0, 0, 1])[1::2]
    (array([1. , 0.5]), array([2, 2]))
    """
    check_rate_options(average, zero_division)
    state = CountState(pos_label, binary=average == "binary", samplewise=average == "samples", **options)
    state.averages_seen = average == "macro"
    rates = {"precision": PRECISION, "recall": RECALL, "f-score": fbeta(beta)}
    for name in [warn_for] if isinstance(warn_for, str) else warn_for:
        check_choice("warn_for", name, rates)
    silent = 0.0 if zero_division == "warn" else zero_division
    averaged = [
        Averaged(rate, average, state.labels, zero_division if name in warn_for else silent)
        for name, rate in rates.items()
    ]
    return Definition(state, partial(rates_and_support, averaged))


class PooledScores(NamedTuple):
    """Averages over several binary confusion matrices. Each is 0-d.

    >>> pool_confusion_matrices([[[5, 0], [1, 1]], [[5, 3], [0, 3]]])
    Pooled confusion matrices
           precision  recall      f1
    macro       0.75    0.75  0.6667
    micro     0.5714     0.8  0.6667
    The F1 of macro precision and recall is 0.75.
    """

    macro_precision: Array
    macro_recall: Array
    macro_f1: Array
    """The mean of the matrices' F1 scores."""
    f1_of_macro: Array
    """The F1 score of `macro_precision` and `macro_recall`."""
    micro_precision: Array
    micro_recall: Array
    micro_f1: Array

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Bars for the macro and micro averages."""
        from ..plot._metrics import draw_pooled

        return draw_pooled(self, ax)

    def to_pandas(self) -> Any:
        """A data frame of one row."""
        import pandas as pd

        return pd.DataFrame([{name: float(x) for name, x in self._asdict().items()}])

    def _table(self) -> Table:
        rows = [["macro", *map(number, self[:3])], ["micro", *map(number, self[4:])]]
        note = f"The F1 of macro precision and recall is {number(self.f1_of_macro)}."
        return Table("Pooled confusion matrices", ["", "precision", "recall", "f1"], rows, [note])

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()


@documented()
def pool_confusion_matrices(matrices: ArrayLike, *, zero_division: ZeroDivision = "warn") -> PooledScores:
    """Macro and micro precision, recall and F1 of the confusion matrices of runs, data sets or class pairs.

    Parameters
    ----------
    matrices : array of shape (k, 2, 2), or a list of k matrices
        Each is `[[tn, fp], [fn, tp]]`.

    Returns
    -------
    scores : PooledScores
        A named tuple of 0-d arrays.

    >>> pooled = pool_confusion_matrices([[[5, 0], [1, 1]], [[5, 3], [0, 3]]])
    >>> pooled.macro_precision, pooled.f1_of_macro
    (np.float64(0.75), np.float64(0.75))
    """
    check_rate_options(None, zero_division)
    if isinstance(matrices, list | tuple) and {hasattr(m, "device") and m.shape == (2, 2) for m in matrices} == {True}:
        matrices = namespace(matrices[0]).stack(list(matrices))
    stacked = as_weights(matrices, "matrices")
    if stacked.ndim != 3 or stacked.shape[1:] != (2, 2):
        raise ValueError(f"matrices has shape {tuple(stacked.shape)}. Pass k binary matrices, of shape (k, 2, 2).")
    device, m = device_of(matrices, stacked), widen(stacked)
    counts = Counts(m[:, 1, 1], m[:, 0, 1], m[:, 1, 0], m[:, 0, 0], np.arange(m.shape[0]), multilabel=True)

    def pool(counts: Counts) -> PooledScores:
        precision, recall, f1, *micro = (
            Averaged(rate, average, None, zero_division)(counts)
            for average in ("macro", "micro")
            for rate in (PRECISION, RECALL, F1)
        )
        harmonic = namespace(m).where(precision + recall == 0, 0.0, 2 * precision * recall / (precision + recall))
        return PooledScores(precision, recall, f1, harmonic, *micro)

    with device.scope():
        return export(evaluate_as("pool_confusion_matrices", "direct", pool, counts), device)
