"""What an element of a stream looks like, which its first batch settles."""

from typing import Any, Literal, NamedTuple

import numpy as np

from .._array import (
    Device,
    encode_text,
)
from .._intake import (
    ClassScores,
    Elements,
    Rows,
    listing,
)
from .._readers import CountReader, HitReader, PairReader, Reader
from .recipe import options_of


class Form(NamedTuple):
    shape: Literal["single", "columns", "scores"]
    width: int
    text: bool
    predicts_text: bool
    columns: tuple[Any, ...] | None

    @classmethod
    def of(cls, elements: Elements) -> "Form":
        rows, truth, scores = elements.rows, elements.truth, elements.scores
        named = rows.columns is not None and all(isinstance(name, str) for name in rows.columns)
        rest = rows.text is not None, rows.predicts_text
        columns = tuple(rows.columns or ()) if named else None
        if scores is not None:
            return cls("scores", scores.n_classes, *rest, columns if rest[0] else None)
        return cls("single", 1, *rest, None) if truth.ndim == 1 else cls("columns", truth.shape[1], *rest, columns)

    def __str__(self) -> str:
        held = {"single": "one value", "columns": f"{self.width} columns", "scores": f"scores for {self.width} classes"}
        names = "" if self.columns is None else f" named {listing(self.columns)}"
        labels = " and string predictions" if self.predicts_text else " and string labels" if self.text else ""
        return f"{held[self.shape]} an element{names}{labels}"


def takes_labels(reader: Reader) -> bool:
    """Whether predictions of the truth's shape are labels to this reader, rather than scores."""
    own = options_of(reader)
    if isinstance(own, HitReader) and own.top_k is not None:
        return False
    return isinstance(own, HitReader | CountReader | PairReader) and own.threshold is None


def example(form: Form, labels: np.ndarray | None, as_labels: bool, rows: Rows) -> Elements:
    """A few valid elements of this form on the host, with these labels, to try a reader on."""
    labels = np.arange(2) if labels is None else labels
    truth = (
        labels
        if form.shape == "single"
        else labels[[0, -1]]
        if form.shape == "scores"
        else np.eye(2, form.width, dtype=int)
    )
    text = None
    if truth.dtype.kind == "O":
        text, (truth,) = encode_text([truth])
    shape = truth.shape if form.shape != "scores" else (2, form.width)
    scores = np.full(shape, 1 / max(2, form.width))
    prediction = truth if form.shape != "scores" and (as_labels or form.predicts_text) else scores
    columns = None if form.columns is None else list(form.columns)
    own = Rows(truth, prediction, None, Device(truth), rows.arguments, rows.metric, text, form.predicts_text, columns)
    return (
        Elements(own, truth, None, ClassScores(scores)) if form.shape == "scores" else Elements(own, truth, prediction)
    )
