"""Readers for metrics that rank scores."""

from dataclasses import dataclass

from .._array import Array, arange, as_index, bits, extent, log_softmax, namespace, row_sum
from .._intake import (
    Elements,
    Options,
    Rows,
    arrange,
    binary_scores,
    choose_columns,
    indicators,
    numeric_prediction,
    refuse_nan,
    true_columns,
)
from .._summaries import ColumnRecords, ScoreRecords
from .labels import refuse_multilabel


def _binary_records(elements: Elements, positive: Array, scores: Array, options: Options) -> ScoreRecords:
    refuse_nan(scores, elements.rows.arguments[1])
    return ScoreRecords((positive, scores), elements.weight, elements.origin, bool(options.from_logits))


@dataclass(slots=True, unsafe_hash=True)
class CurveReader(Options):
    """One class, against the other or against the rest."""

    def read(self, rows: Rows) -> ScoreRecords:
        elements = arrange(rows, self)
        refuse_multilabel(elements)
        truth, scores = binary_scores(elements, self, None)
        return _binary_records(elements, truth.masks[0], scores, self)


@dataclass(slots=True, unsafe_hash=True)
class RankReader(Options):
    """One sweep for binary data, and otherwise one for each class or label."""

    pooled: bool = False
    """Rank all the columns together."""
    multi_class: str = "ovr"
    sum_to_one: bool = False

    def read(self, rows: Rows) -> ScoreRecords | ColumnRecords:
        return self.read_elements(arrange(rows, self))

    def read_elements(self, elements: Elements) -> ScoreRecords | ColumnRecords:
        name = elements.rows.arguments[1]
        if elements.truth.ndim == 2:
            elements, classes = choose_columns(elements, self)
            (truth,), scores = indicators(elements, [elements.truth]), numeric_prediction(elements)
            refuse_nan(scores, name)
        elif elements.scores is None or elements.scores.n_classes == 2:
            binary, scores = binary_scores(elements, self)
            return _binary_records(elements, binary.masks[0], scores, self)
        elif self.multi_class == "raise":
            raise ValueError(f"{name} has scores for more than two classes. Pass multi_class='ovr' or 'ovo'.")
        else:
            classes, (truth,) = true_columns(elements, self)
            if self.from_logits:  # ranks as the softmax does, but does not saturate
                (scores,) = elements.scores.map(lambda block: (log_softmax(block),))
            else:
                scores = elements.scores.matrix()
            if self.sum_to_one and self.from_logits is None:
                _refuse_unnormalised(elements, name)
            else:
                refuse_nan(scores, name)

        if not self.pooled:
            return ColumnRecords(
                (truth, scores),
                elements.weight,
                elements.origin,
                classes,
                self.multi_class == "ovo" and truth.ndim == 1,
            )
        xp, k, weight = namespace(scores), scores.shape[1], elements.weight
        if truth.ndim == 1:
            truth = as_index(truth)[:, None] == arange(k, truth)
        if weight is not None:
            weight = xp.repeat(weight, k) if weight.ndim == 1 else xp.reshape(weight, (-1,))
        arrays = xp.reshape(truth, (-1,)), xp.reshape(scores, (-1,))
        return ScoreRecords(arrays, weight, elements.origin._replace(repeats=k))


def row_sum_error(elements: Elements, low: float, high: float) -> float | None:
    """The row sum furthest from 1, if rounding cannot explain it."""
    tolerance = 2**-6 if bits(elements.rows.prediction) == 16 else 1e-4
    worst = low if 1 - low > high - 1 else high
    return None if abs(worst - 1) <= tolerance else worst


def _refuse_unnormalised(elements: Elements, name: str) -> None:
    assert elements.scores is not None
    worst = row_sum_error(elements, *extent(elements.scores.map(lambda block: (row_sum(block),))[0]))
    if worst is not None:
        refuse_nan(elements.scores.matrix(), name)
        raise ValueError(
            f"A row of {name} sums to {worst:.6g}, but multiclass {elements.rows.metric} expects probabilities that "
            "sum to 1. Pass from_logits=True for logits, or from_logits=False to rank the scores as they are."
        )
