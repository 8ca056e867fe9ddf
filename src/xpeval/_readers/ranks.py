"""Readers for metrics that rank scores."""

from dataclasses import dataclass, replace
from functools import partial

from .._array import Array, bits, extent, has_nan, row_sum, softmax_offsets
from .._intake import (
    Elements,
    Options,
    binary_scores,
    choose_columns,
    indicators,
    numeric_prediction,
    refuse_nan,
    true_columns,
)
from .._states import ColumnRecords, ScoreRecords
from .base import ClassReader, Reader
from .labels import refuse_multilabel

MAX_PAIRED_CLASSES = 2048


def _binary_records(elements: Elements, positive: Array, scores: Array, reader: Options) -> ScoreRecords:
    elements.rows.refuse(refuse_nan, scores)
    return ScoreRecords(
        (positive, scores), elements.weight, elements.origin, bool(reader.from_logits), isinstance(reader, RankReader)
    )


@dataclass(slots=True, unsafe_hash=True)
class CurveReader(ClassReader):
    """One class, against the other or against the rest."""

    def read_elements(self, elements: Elements) -> ScoreRecords:
        refuse_multilabel(elements)
        truth, scores = binary_scores(elements, self, None)
        return _binary_records(elements, truth.masks[0], scores, self)


@dataclass(slots=True, unsafe_hash=True)
class RankReader(ClassReader):
    """One sweep for binary data, and otherwise one for each class or label."""

    pooled: bool = False
    """Rank all the columns together."""
    multi_class: str = "ovr"
    sum_to_one: bool = False
    """Refuse class scores that are no probabilities."""

    def read_elements(self, elements: Elements) -> ScoreRecords | ColumnRecords:
        rows, offsets = elements.rows, list[Array]()
        if elements.truth.ndim == 2:
            elements, classes = choose_columns(elements, self)
            (truth,), scores = indicators(elements, [elements.truth]), numeric_prediction(elements)
            rows.refuse(refuse_nan, scores)
        elif elements.scores is None or elements.scores.n_classes == 2:
            binary, scores = binary_scores(elements, self)
            return _binary_records(elements, binary.masks[0], scores, self)
        elif self.multi_class == "raise":
            raise ValueError(
                f"{rows.arguments[1]} has scores for more than two classes. Pass multi_class='ovr' or 'ovo'."
            )
        elif self.multi_class == "ovo" and elements.scores.n_classes > MAX_PAIRED_CLASSES:
            raise ValueError(
                f"multi_class='ovo' would rank each pair of {elements.scores.n_classes:,} classes, over the limit of "
                f"{MAX_PAIRED_CLASSES:,}. Pass multi_class='ovr'."
            )
        elif self.names_positive:
            raise ValueError(
                f"pos_label={self.pos_label!r} does not apply to scores for more than two classes. "
                "Pass average=None for the value of each class."
            )
        else:
            classes, (truth,) = true_columns(elements, self)
            scores = elements.scores.matrix()
            if self.from_logits:
                offsets = elements.scores.map(partial(softmax_offsets, for_ranking=True))
                rows.refuse(refuse_undefined_softmax, offsets[1])
            elif self.sum_to_one and self.from_logits is None and not rows.screened:
                _refuse_unnormalised(elements, rows.arguments[1])
            else:
                rows.refuse(refuse_nan, scores)
        return self.finish(ColumnRecords((truth, scores, *offsets), elements.weight, elements.origin, classes))

    def finish(self, records: ScoreRecords | ColumnRecords) -> ScoreRecords | ColumnRecords:
        if isinstance(records, ScoreRecords):
            return records
        if self.pooled:
            return records.pooled()
        return replace(records, pairs=self.multi_class == "ovo" and records.arrays[0].ndim == 1)


def lenient(reader: Reader) -> Reader:
    """The reader, less any check that changes no record. Metrics for which these are equal can share a sort."""
    return replace(reader, sum_to_one=False) if isinstance(reader, RankReader) and reader.sum_to_one else reader


def refuse_undefined_softmax(log_sums: Array, name: str) -> None:
    if has_nan(log_sums):
        raise ValueError(f"{name} holds NaN, or a row of infinite logits with no softmax. Remove those rows.")


def row_sum_tolerance(probabilities: Array) -> float:
    return 2**-6 if bits(probabilities) == 16 else 1e-4


def row_sum_error(elements: Elements, low: float, high: float) -> float | None:
    """The row sum furthest from 1, if rounding cannot explain it."""
    worst = low if 1 - low > high - 1 else high
    return None if abs(worst - 1) <= row_sum_tolerance(elements.rows.prediction) else worst


def _refuse_unnormalised(elements: Elements, name: str) -> None:
    assert elements.scores is not None
    worst = row_sum_error(elements, *extent(elements.scores.map(lambda block: (row_sum(block),))[0]))
    if worst is not None:
        refuse_nan(elements.scores.matrix(), name)
        raise ValueError(
            f"A row of {name} sums to {worst:.6g}, but multiclass {elements.rows.metric} expects probabilities that "
            "sum to 1. Pass from_logits=True for logits, or from_logits=False to rank the scores as they are."
        )
