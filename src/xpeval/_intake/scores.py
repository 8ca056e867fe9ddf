"""What the predictions mean: labels, binary scores or class scores, as logits or not."""

from typing import NamedTuple

import numpy as np

from .._array import Array, at_least, kind, namespace, place, sigmoid_at_least, widen
from .checks import refuse_flagged, refuse_nan
from .classes import (
    Binary,
    Coded,
    class_array,
    encode_labels,
    fractional_scores,
    is_code,
    name_columns,
    positive_label,
    split_binary,
)
from .layout import Elements
from .options import Label, Options, Positive

MULTICLASS_ADVICE = "Pass a column of scores for each class."


class BinaryScores(NamedTuple):
    truth: Binary
    scores: Array


def numeric_prediction(elements: Elements) -> Array:
    rows = elements.rows
    if rows.predicts_text:
        raise TypeError(f"{rows.arguments[1]} holds strings, but {rows.metric} needs numbers there. Pass scores.")
    return elements.prediction


def true_columns(elements: Elements, options: Options) -> Coded:
    """The column of class scores that each true label owns."""
    assert elements.scores is not None
    coded = encode_labels(elements.rows, [elements.truth])
    return name_columns(elements, coded, elements.scores.n_classes, options, elements.rows.arguments[1])


def binary_scores(elements: Elements, options: Options, advice: str | None = MULTICLASS_ADVICE) -> BinaryScores:
    """The positive class and its scores, which are not yet checked, from one channel or two.

    With `advice=None`, a named class may stand against several others.
    """
    rows, scores = elements.rows, elements.scores
    if scores is None:
        truth = split_binary(elements, encode_labels(rows, [elements.truth]), options, advice)
        return BinaryScores(truth, numeric_prediction(elements))

    if scores.n_classes > 2 and (advice is not None or isinstance(options.pos_label, Positive)):
        raise ValueError(
            f"{rows.arguments[1]} has scores for {scores.n_classes} classes, but {rows.metric} was called for binary "
            "scores. " + (advice or "Pass pos_label= to score one class against the rest.")
        )
    coded = true_columns(elements, options)
    labels = coded.classes.tolist()
    positive = positive_label(rows, labels, options.pos_label)
    column = labels.index(positive)
    truth = Binary([is_code(coded.codes[0], column)], positive, labels[:column] + labels[column + 1 :])

    others = place(np.delete(np.arange(len(labels)), column), scores.view)

    def score(block: Array) -> tuple[Array]:
        xp = namespace(block)
        own = block[:, column]
        if options.from_logits:
            rest = widen(xp.take(block, others, axis=1))
            return (widen(own) - _log_sum_exp(rest),)
        if kind(block) != "float":
            return (own,)
        broken = xp.isnan(block[:, 1 - column]) if len(labels) == 2 else xp.any(xp.isnan(block), axis=1)
        return (xp.where(broken, xp.nan, own),)

    return BinaryScores(truth, scores.map(score)[0])


def _log_sum_exp(rows: Array) -> Array:
    if rows.shape[1] == 1:
        return rows[:, 0]
    xp = namespace(rows)
    top = xp.max(rows, axis=1)
    return xp.where(xp.isinf(top), top, top + xp.log(xp.sum(xp.exp(rows - top[:, None]), axis=1)))


def apply_threshold(elements: Elements, scores: Array, options: Options) -> Array:
    assert options.threshold is not None
    elements.rows.refuse(refuse_nan, scores)
    return (sigmoid_at_least if options.from_logits else at_least)(scores, options.threshold)


def predicted_labels(elements: Elements, options: Options) -> Coded:
    """The true and the predicted class of each element, from whichever form the predictions take."""
    rows = elements.rows
    if options.threshold is not None:
        truth, scores = binary_scores(elements, options, "Leave threshold= out, and pass labels or class scores.")
        masks = [truth.masks[0], apply_threshold(elements, scores, options)]
        negative = truth.others[0] if truth.others else stand_in(truth.positive)
        if negative < truth.positive:
            return Coded(class_array([negative, truth.positive]), masks)
        return Coded(class_array([truth.positive, negative]), [~mask for mask in masks])
    if elements.scores is not None:
        classes, (true_column,) = true_columns(elements, options)
        best = elements.best_columns()
        rows.refuse(refuse_flagged, best)
        return Coded(classes, [true_column, best])
    if options.from_logits:
        raise fractional_scores(rows)
    return encode_labels(rows, [elements.truth, elements.prediction])


def stand_in(positive: Label) -> Label:
    """A label for the negative class, where the truth has no example of it."""
    return f"not {positive}" if isinstance(positive, str) else 1 if positive == 0 else 0
