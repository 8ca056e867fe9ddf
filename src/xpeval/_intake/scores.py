"""What the predictions mean: labels, binary scores or class scores, as logits or not."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._array import (
    Array,
    Namespace,
    at_least,
    bits,
    fuses,
    kind,
    least_logit,
    namespace,
    on_host,
    place,
    sigmoid_at_least,
    softmax_offsets,
    term_codes,
    widen,
)
from .batch import Batch
from .classes import (
    Binary,
    Coded,
    encode_labels,
    fractional_scores,
    is_code,
    name_columns,
    positive_label,
    refuse_one_based,
    split_binary,
)
from .columns import declared_columns, only_chooses, wrong_length
from .faults import FINITE, NOT_FLAGGED, NOT_NAN, Range
from .labels import class_array, stand_in
from .options import Options, Positive

MULTICLASS_ADVICE = "Pass a column of scores for each class."


class BinaryScores(NamedTuple):
    truth: Binary
    scores: Array


def numeric_prediction(batch: Batch) -> Array:
    rows = batch.rows
    if rows.predicts_text:
        raise TypeError(f"{rows.arguments[1]} holds strings, but {rows.metric} needs numbers there. Pass scores.")
    return batch.prediction


def sum_tolerance(probabilities: Array) -> float:
    return 2**-6 if bits(probabilities) == 16 else 1e-4


def sums_to_one(probabilities: Array, advice: str, warns: bool = False) -> Range:
    """The range of the rows' sums."""
    slack = sum_tolerance(probabilities)
    fault = "A row of {name} does not sum to 1{found}. " + advice
    return Range(1 - slack, 1 + slack, fault, found=_its_sum, warns=warns)


def _its_sum(total: float, row: int) -> str:
    return f": row {row} sums to {total:.6g}, not to one"


def true_columns(batch: Batch, options: Options, *, may_choose: bool = False) -> Coded:
    """The column of class scores that each true label owns. With `may_choose`, `labels=` may list only some."""
    assert batch.scores is not None
    n_columns = batch.scores.n_classes
    if only_chooses(options.labels, n_columns) and not may_choose:
        raise wrong_length(options.labels, n_columns, batch.rows.arguments[1])
    if (key := ("columns", options.labels)) not in batch.known:
        is_known = batch.classes is not None
        batch.known[key] = encode_labels(batch, [batch.truth]) if is_known else _find_columns(batch, options)
    return batch.known[key]


def _find_columns(batch: Batch, options: Options) -> Coded:
    assert batch.scores is not None
    rows, truth, n_columns = batch.rows, batch.truth, batch.scores.n_classes
    columns = declared_columns(batch, n_columns, options)
    if columns is None and rows.text is None:
        if options.labels is None:
            refuse_one_based(rows, truth, n_columns, options.ignore_index, rows.arguments[1])
        if kind(truth) == "int":
            if not on_host(truth) and batch.wanted:  # most likely these are columns, and one wait then does for all
                found = batch.row_summary(truth)
                batch.watch(found.best, found.rank, found.log_sum, found.improbable, found.total)
            low, high = batch.extent(truth)
            if low >= 0 and high < n_columns:
                return Coded(np.arange(n_columns), [truth])
    if columns is None and options.labels is not None:
        raise wrong_length(options.labels, n_columns, rows.arguments[1])
    return name_columns(rows, encode_labels(batch, [truth]), columns, n_columns, rows.arguments[1])


def binary_scores(batch: Batch, options: Options, advice: str | None = MULTICLASS_ADVICE) -> BinaryScores:
    """The positive class and its scores, which are not yet checked, from one channel or two.

    With `advice=None`, a named class may stand against several others.
    """
    rows, scores = batch.rows, batch.scores
    if scores is None:
        prediction, coded = numeric_prediction(batch), encode_labels(batch, [batch.truth])
        return BinaryScores(split_binary(rows, coded, options, advice, batch.weight, batch.flags is None), prediction)

    if scores.n_classes > 2 and (advice is not None or isinstance(options.pos_label, Positive)):
        raise ValueError(
            f"{rows.arguments[1]} has scores for {scores.n_classes} classes, but {rows.metric} was called for binary "
            "scores. " + (advice or "Pass pos_label= to score one class against the rest.")
        )
    coded = true_columns(batch, options, may_choose=options.threshold is not None)
    labels = coded.classes.tolist()
    positive = positive_label(rows, labels, options.pos_label)
    column = labels.index(positive)
    truth = Binary([is_code(coded.codes[0], column)], positive, labels[:column] + labels[column + 1 :])
    if (key := ("column", column, options.from_logits)) not in batch.known:
        batch.known[key] = _scores_of(batch, column, options.from_logits)
    return BinaryScores(truth, batch.known[key])


def _scores_of(batch: Batch, column: int, from_logits: bool | None) -> Array:
    """One class's scores, or with `from_logits` its log odds. They are NaN where any of the row's is."""
    scores = batch.scores
    assert scores is not None
    is_pair, others = scores.n_classes == 2, place(np.delete(np.arange(scores.n_classes), column), scores.view)

    def score(block: Array) -> tuple[Array, ...]:
        xp, own = namespace(block), block[:, column]
        if from_logits:
            return (widen(own) - _log_sum_exp(xp.take(block, others, axis=1)),)
        if is_pair and from_logits is None:
            total = widen(own) + widen(block[:, 1 - column])
            return own, xp.where(total == 0, 1.0, total)  # a margin beside its negative
        return (xp.where(xp.any(xp.isnan(block), axis=1), xp.nan, own) if kind(block) == "float" else own,)

    own, *sums = scores.map(score)
    if sums:  # one column says all that there is to say only if it settles the other
        advice = "Pass from_logits=True for logits, or from_logits=False to use the positive class's column alone."
        batch.watch(own)
        batch.require(sums[0], sums_to_one(scores.view, advice))
    return own


def _log_sum_exp(rows: Array) -> Array:
    if rows.shape[1] == 1:
        return widen(rows[:, 0])
    top, log_sum = softmax_offsets(rows, for_ranking=True)
    return namespace(rows).where(namespace(rows).isinf(top), top, top + log_sum)


def apply_threshold(batch: Batch, scores: Array, options: Options) -> Array:
    assert options.threshold is not None
    batch.require(scores, NOT_NAN)
    return (sigmoid_at_least if options.from_logits else at_least)(scores, options.threshold)


def _reaches(xp: Namespace, score: Array, _same: Array, *, least: float) -> Array:
    return xp.where(xp.isnan(score), -1.0, xp.where(score >= least, 1.0, 0.0))


def threshold_codes(scores: Array, threshold: float, from_logits: bool | None) -> Array:
    """For a GPU: int8 that are 1 where a score reaches the threshold, 0 where it does not, and -1 for NaN."""
    return term_codes(partial(_reaches, least=least_logit(threshold) if from_logits else threshold), scores)


def _thresholded_once(batch: Batch, threshold: float, from_logits: bool | None) -> Coded:
    """For a binary stream on a GPU. The codes mark NaN, so the kernel that counts them need not read the scores."""
    scores, (classes, (truth,)) = numeric_prediction(batch), encode_labels(batch, [batch.truth])
    predicted = threshold_codes(scores, threshold, from_logits)
    batch.require(predicted, NOT_FLAGGED)
    return Coded(classes, [truth, predicted])


def predicted_labels(batch: Batch, options: Options) -> Coded:
    """The true and the predicted class of each element, from whichever form the predictions take."""
    if options.threshold is not None and batch.classes is not None and batch.classes.rivals and fuses(batch.truth):
        return _thresholded_once(batch, float(options.threshold), options.from_logits)
    if options.threshold is not None:
        truth, scores = binary_scores(batch, options, "Leave threshold= out, and pass labels or class scores.")
        masks = [truth.masks[0], apply_threshold(batch, scores, options)]
        negative = truth.others[0] if truth.others else stand_in(truth.positive)
        # A stream's negative class may yet turn out to be another, so there it always comes first.
        if (batch.classes is not None and batch.classes.rivals) or negative < truth.positive:
            return Coded(class_array([negative, truth.positive]), masks)
        return Coded(class_array([truth.positive, negative]), [~mask for mask in masks])
    if batch.scores is not None:
        classes, (true_column,) = true_columns(batch, options, may_choose=True)
        best = batch.row_summary(true_column).best
        batch.require(best, NOT_FLAGGED)
        return Coded(classes, [true_column, best])
    if options.from_logits:
        raise fractional_scores(batch, from_logits=True)
    return encode_labels(batch, [batch.truth, batch.prediction])


def has_usual_labels(batch: Batch) -> bool:
    """Whether this is a stream on a GPU in which every valid label is 1, or else 0 or -1."""
    return batch.classes is not None and batch.classes.rivals == "usual" and fuses(batch.truth)


def _hardened(xp: Namespace, truth: Array, _same: Array) -> Array:
    """2 stands for whatever is no label."""
    return xp.where((truth > 0) & (truth <= 1), 1.0, xp.where((truth == 0) | (truth == -1), truth, 2.0))


def soft_truth(batch: Batch, options: Options) -> Batch | None:
    """If the truth may hold shares between 0 and 1: the batch with the label 1 in their place."""
    truth, xp = batch.truth, namespace(batch.truth)
    scores = batch.prediction if batch.scores is None else batch.scores.view
    # Whole predictions beside a fractional truth are the arguments in the wrong order.
    if kind(truth) != "float" or kind(scores) != "float" or options.names_positive:
        return None
    if has_usual_labels(batch):
        batch.require(truth, FINITE, batch.rows.arguments[0])
        hard = term_codes(_hardened, truth)
    else:
        is_share = (truth > 0) & (truth < 1)
        if on_host(truth) and not is_share.any():
            return None
        hard = xp.where(is_share, 1.0, truth)
    return replace(batch, rows=replace(batch.rows, zero_based=True), truth=hard)
