"""The states of metrics that rank scores."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._array import Array, softmax_offsets
from .._intake import (
    HAS_SOFTMAX,
    NOT_FLAGGED,
    NOT_NAN,
    Batch,
    ClassUse,
    Positive,
    Rows,
    binary_scores,
    choose_columns,
    doubt_columns,
    indicators,
    numeric_prediction,
    only_chooses,
    sums_to_one,
    true_columns,
)
from .base import ClassState, State
from .labels import refuse_multilabel
from .query_records import QueryRecords
from .score_records import ColumnRecords, ScoreRecords

MAX_PAIRED_CLASSES = 2048


@dataclass(slots=True, unsafe_hash=True)
class ScoreState(ClassState):
    """One class's scores, against the other class or, without `advice`, against the rest."""

    advice: str | None = "Pass a column of scores for each class."

    def records(self, batch: Batch) -> ScoreRecords:
        truth, scores = binary_scores(batch, self, self.advice)
        batch.require(scores, NOT_NAN)
        return ScoreRecords((truth.masks[0], scores), batch.weight, batch.origin, bool(self.from_logits), coarse=True)


@dataclass(slots=True, unsafe_hash=True)
class ScoresByQueryState(ScoreState):
    """The positive class is the relevant one."""

    advice: str | None = "By query, pass one score for each row, and a truth of two labels, such as y_true > 0."

    def records(self, batch: Batch) -> QueryRecords:  # type: ignore[override]
        assert batch.extra is not None
        arrays = ScoreState.records(self, batch).arrays
        return QueryRecords((*arrays, batch.extra["query"]), batch.weight, batch.origin)


def _binary_source(state: ClassState, batch: Batch, either_class: bool, **advice: None) -> ScoreState:
    """With `either_class`, the result is the same whichever of two columns is the positive one."""
    options = state.shared()
    if batch.scores is not None and batch.scores.n_classes == 2:
        advice = {}
        if either_class and isinstance(state.pos_label, Positive) and state.from_logits is not False:
            classes = true_columns(batch, state).classes.tolist()
            options["pos_label"] = state.pos_label if {*classes} in ({0, 1}, {-1, 1}) else max(classes)
    elif batch.classes is not None and batch.classes.labels is not None and len(batch.classes.labels) == 2:
        advice = {}
    return ScoreState(**options, **advice)


@dataclass(slots=True, unsafe_hash=True)
class CurveState(ClassState):
    """One class, against the other or against the rest, with a step at every score."""

    either_class: bool = False

    def class_use(self) -> ClassUse:
        return "one"

    def source(self, batch: Batch) -> State:
        refuse_multilabel(batch)
        return _binary_source(self, batch, self.either_class, advice=None)

    def finish(self, records: ScoreRecords, rows: Rows) -> ScoreRecords:
        return replace(records, coarse=False)


@dataclass(slots=True, unsafe_hash=True)
class ColumnState(ClassState):
    """The scores of each class or label."""

    pooled: bool = False
    """Rank all the columns together."""
    pairs: bool = False

    def records(self, batch: Batch) -> ScoreRecords | ColumnRecords:
        offsets: list[Array] = []
        if batch.scores is None:
            batch, classes = choose_columns(batch, self)
            scores, (truth,) = numeric_prediction(batch), indicators(batch, [batch.truth])
            batch.require(scores, NOT_NAN)
        else:
            if self.from_logits:
                offsets = batch.scores.map(partial(softmax_offsets, for_ranking=True))
                batch.watch(offsets[1])
            classes, (truth,) = true_columns(batch, self, may_choose=not self.pairs)
            scores = batch.scores.matrix()
            if offsets:
                batch.require(offsets[1], HAS_SOFTMAX)
        records = ColumnRecords((truth, scores, *offsets), batch.weight, batch.origin, classes, self.pairs)
        if batch.scores is not None and only_chooses(self.labels, len(classes)):
            records = records.of_columns(np.array(self.labels, np.int64))
        return records.pooled() if self.pooled else records


@dataclass(slots=True, unsafe_hash=True)
class RankState(ClassState):
    """One sweep for binary data, and otherwise one for each class or label."""

    pooled: bool = False
    multi_class: str = "ovr"
    sum_to_one: bool = False
    """Refuse class scores that are no probabilities."""
    either_class: bool = False
    """Whether the result is the same whichever of two classes is the positive one."""
    every_step: bool = False
    """Whether it needs the steps between negatives too."""
    by_query: bool | str = False
    """Whether any `query` argument is its own. Text names an option with which it refuses one."""

    def finish(self, records: ScoreRecords | ColumnRecords, rows: Rows) -> ScoreRecords | ColumnRecords:
        return replace(records, coarse=False) if self.every_step else records

    def wants(self, n_classes: int) -> frozenset[str]:
        if n_classes == 2 or self.from_logits:
            return frozenset()
        return frozenset({"total" if self.sum_to_one and self.from_logits is None else "best"})

    def source(self, batch: Batch) -> State:
        rows, scores = batch.rows, batch.scores
        if self.by_query and "query" in (batch.extra or ()):
            if isinstance(self.by_query, str):
                raise ValueError(f"{self.by_query} does not apply to the mean over queries. Leave it or query= out.")
            if batch.truth.ndim == 2:
                raise ValueError(
                    f"{rows.arguments[0]} has columns, which {rows.metric} reads as labels. Pass multilabel=False if "
                    "they are items of each row's query, or leave query= out."
                )
            return ScoresByQueryState(**self.shared())
        if batch.truth.ndim == 2:
            is_pair = batch.truth.shape[1] == 2 and (self.pooled or not self.either_class)
            if self.is_unstated and (self.from_logits or self.multi_class == "ovo" or is_pair):
                doubt_columns(batch)
            return ColumnState(**self.shared(), pooled=self.pooled)
        if scores is None or scores.n_classes == 2:
            return _binary_source(self, batch, self.either_class)
        if self.multi_class == "raise":
            raise ValueError(
                f"{rows.arguments[1]} has scores for more than two classes. Pass multi_class='ovr' or 'ovo'."
            )
        if self.multi_class == "ovo" and scores.n_classes > MAX_PAIRED_CLASSES:
            raise ValueError(
                f"multi_class='ovo' would rank each pair of {scores.n_classes:,} classes, over the limit of "
                f"{MAX_PAIRED_CLASSES:,}. Pass multi_class='ovr'."
            )
        if self.names_positive:
            raise ValueError(
                f"pos_label={self.pos_label!r} does not apply to scores for more than two classes. "
                "Pass average=None for the value of each class."
            )
        if wanted := self.wants(scores.n_classes):
            summary = batch.row_summary(true_columns(batch, self, may_choose=True).codes[0])
            advice = "Pass from_logits=True for logits, or from_logits=False to rank the scores as they are."
            if "total" in wanted:
                batch.require(summary.total, sums_to_one(scores.view, advice))
            else:
                batch.require(summary.best, NOT_FLAGGED)
        return ColumnState(**self.shared(), pooled=self.pooled, pairs=self.multi_class == "ovo")
