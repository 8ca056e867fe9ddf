"""A batch that is just like the last one would pass the same checks, so it can skip them."""

from typing import Any

import numpy as np

from .._array import (
    Array,
    ArrayLike,
    MissingValueError,
    as_array,
    column_names,
    is_text,
    kind,
    place,
    widen,
)
from .._intake import Label, Rows, values_or_codes


def _outline(truth: Array, prediction: Array) -> tuple[Any, ...]:
    return truth.shape, prediction.shape, truth.dtype, prediction.dtype, truth.device, prediction.device


class Shortcut:
    """Made from a batch that needed no rearranging. `codes` are those of the known labels, if they are text."""

    __slots__ = ("_codes", "_columns", "_outline", "_predicts_text", "_weight", "kinds")

    def __init__(self, given: tuple[ArrayLike, ...], rows: Rows, codes: dict[Label, int] | None) -> None:
        self.kinds = tuple(map(type, given))
        self._codes, self._predicts_text = codes, rows.predicts_text
        self._columns = None if rows.columns is None else [column_names(data) for data in given[:2]]
        self._outline, weight = _outline(rows.truth, rows.prediction), rows.weight
        self._weight: Any = None if weight is None else (weight.shape, weight.device, rows.whole_weights)

    def arrays(self, y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike) -> tuple[Array, ...] | None:
        """For arguments of these `kinds`: what a stream buffers, or None if the batch needs the checks after all."""
        try:
            if self._codes is None:
                truth, prediction = as_array(y_true, "y_true"), as_array(y_pred, "y_pred")
            else:
                truth = self._coded(y_true, "y_true")
                prediction = self._coded(y_pred, "y_pred") if self._predicts_text else as_array(y_pred, "y_pred")
                truth = place(truth, prediction)
            weight = None if sample_weight is None else as_array(sample_weight, "sample_weight")
        except (MissingValueError, KeyError):
            return None
        if _outline(truth, prediction) != self._outline:
            return None
        if self._columns is not None and [column_names(y_true), column_names(y_pred)] != self._columns:
            return None
        if weight is None:
            return truth, prediction
        if is_text(weight) or (weight.shape, weight.device, kind(weight) != "float") != self._weight:
            return None
        return truth, prediction, widen(weight)

    def _coded(self, data: ArrayLike, name: str) -> np.ndarray:
        """Raises `KeyError` for anything but known labels."""
        assert self._codes is not None
        _, factors = values_or_codes(data, name)
        if factors is None:
            raise KeyError(name)
        return np.array([self._codes[item] for item in factors.distinct], np.int64).take(factors.codes)
