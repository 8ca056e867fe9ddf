"""Make any values safe to read, and note which elements are bad, without reading a value on the host."""

import sys
from dataclasses import dataclass, replace
from typing import NamedTuple

from .._array import (
    EXACT_FLOATS,
    Array,
    as_index,
    is_finite,
    is_value,
    is_within,
    kind,
    namespace,
    on_host,
    row_sum,
    widen,
)
from .._intake import Elements, Label, keep_entries
from .._readers import CountReader, HitReader, LossReader, RowMeanReader, TermReader, row_sum_tolerance
from .._states import first_argument
from .classes import Classes
from .faults import Cause, Findings
from .form import takes_labels
from .recipe import Member


class Screened(NamedTuple):
    as_scores: Elements
    as_labels: Elements
    """The same, but for predictions of the truth's shape, which are codes here."""
    findings: Findings


@dataclass(frozen=True)
class Demands:
    """What some metrics ask of their inputs."""

    labels: bool
    probabilities: bool
    sum_to_one: bool
    spread_of_truth: bool
    whole_rows: bool

    @classmethod
    def of(cls, members: list[Member]) -> "Demands":
        readers = [m.plan.state for m in members]
        return cls(
            any(map(takes_labels, readers)),
            any(m.metric.needs == "probabilities" and not getattr(m.plan.state, "from_logits", None) for m in members),
            any(getattr(r, "sum_to_one", False) and getattr(r, "from_logits", None) is None for r in readers),
            any(isinstance(r, TermReader) and any(t.term is first_argument for t in r.terms) for r in readers),
            any(map(_scores_whole_rows, readers)),
        )


def _scores_whole_rows(reader: object) -> bool:
    if isinstance(reader, LossReader):
        return not (reader.multilabel or reader.from_logits)
    return isinstance(reader, HitReader | RowMeanReader) or (
        isinstance(reader, CountReader) and reader.samplewise is not False
    )


def _note_weights(findings: Findings, weight: Array | None) -> None:
    if weight is not None and not (on_host(weight) and is_within(weight, 0, sys.float_info.max)):
        findings.note(Cause.WEIGHT, ~((weight >= 0) & namespace(weight).isfinite(weight)), even_if_ignored=True)


def _may_be_non_finite(x: Array) -> bool:
    return kind(x) == "float" and not (on_host(x) and is_finite(x))


def screen_values(elements: Elements, demands: Demands) -> Screened:
    truth, prediction, findings = elements.truth, elements.prediction, Findings(None)
    xp = namespace(truth)
    _note_weights(findings, elements.weight)
    if _may_be_non_finite(truth):
        findings.note(Cause.TRUTH_NAN, ~xp.isfinite(truth))
    if demands.spread_of_truth and kind(truth) == "int":
        findings.note(Cause.WIDE_INTEGER, xp.abs(widen(truth)) >= float(EXACT_FLOATS))
    if _may_be_non_finite(prediction):
        findings.note(Cause.PREDICTION_NAN, xp.isnan(prediction))
        findings.note(Cause.PREDICTION_INFINITE, xp.isinf(prediction))
    return Screened(elements, elements, findings)


def screen_classes(
    elements: Elements, demands: Demands, classes: Classes, ignore_index: Label, from_text: bool
) -> Screened:
    xp = namespace(elements.truth)
    counted = None if ignore_index is None else ~is_value(elements.truth, ignore_index)
    findings = Findings(counted)
    _note_weights(findings, elements.weight)
    if counted is not None and counted.ndim == 2:
        elements = keep_entries(elements, counted)
    truth, prediction, weight = elements.truth, elements.prediction, elements.weight
    if demands.whole_rows and weight is not None and weight.ndim == 2:
        findings.note(Cause.UNEVEN_WEIGHT, (weight != xp.max(weight, axis=1, keepdims=True)) & (weight != 0))

    labelled = [truth, prediction] if demands.labels and prediction is not None else [truth]
    (codes, known), *predicted = classes.encode(labelled, counted, from_text)
    if _may_be_non_finite(truth):
        findings.note(Cause.TRUTH_NAN, ~xp.isfinite(truth))
    findings.note(Cause.TRUTH_LABEL, ~known)
    as_scores = replace(elements, truth=codes)

    if prediction is None:
        _screen_class_scores(as_scores, demands, findings)
    else:
        if _may_be_non_finite(prediction):
            findings.note(Cause.PREDICTION_NAN, xp.isnan(prediction))
        if demands.probabilities and _may_be_improbable(prediction):
            findings.note(Cause.PROBABILITY, _improbable(prediction))
    if not predicted:
        return Screened(as_scores, as_scores, findings)
    findings.note(Cause.PREDICTION_LABEL, ~predicted[0][1])
    return Screened(as_scores, replace(as_scores, prediction=predicted[0][0]), findings)


def _may_be_improbable(x: Array) -> bool:
    return not (on_host(x) and is_within(x, 0, 1))


def _improbable(x: Array) -> Array:
    x = as_index(x) if kind(x) == "bool" else x
    return (x < 0) | (x > 1)


def _screen_class_scores(elements: Elements, demands: Demands, findings: Findings) -> None:
    scores, xp = elements.scores, namespace(elements.truth)
    assert scores is not None
    if demands.labels or _may_be_non_finite(scores.view):
        findings.note(Cause.PREDICTION_NAN, elements.best_columns() < 0)
    if demands.sum_to_one and scores.n_classes > 2:
        (sums,) = scores.map(lambda block: (row_sum(block),))
        findings.note(Cause.ROW_SUM, ~(xp.abs(sums - 1) <= row_sum_tolerance(scores.view)))
    if demands.probabilities and _may_be_improbable(scores.view):
        findings.note(Cause.PROBABILITY, scores.map(lambda block: (xp.any(_improbable(block), axis=1),))[0])
