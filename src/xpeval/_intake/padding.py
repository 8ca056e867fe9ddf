"""Elements whose truth is `ignore_index`."""

from dataclasses import replace
from functools import partial

from .._array import EXACT_FLOATS, Array, Rule, as_index, fuses, is_between, is_value, namespace, take_rows, widen
from .batch import Batch
from .options import Label


def counted(batch: Batch, ignore_index: Label) -> Array | None:
    """Where the truth is not `ignore_index`. None stands for everywhere."""
    text, label = batch.rows.text, ignore_index
    if text is not None:
        label = next((code for code, item in enumerate(text) if item == label), None)
    return None if label is None or isinstance(label, str) else ~is_value(batch.truth, label)


def padding_rule(batch: Batch, ignore_index: Label) -> Rule | None:
    """The padding as a kernel finds it, where one can."""
    is_exact = isinstance(ignore_index, int) and abs(ignore_index) < EXACT_FLOATS
    if not (is_exact and batch.truth.ndim == 1 and batch.rows.text is None and fuses(batch.truth)):
        return None
    return Rule(is_between, batch.truth, ignore_index, ignore_index)


def without_padding(batch: Batch, ignore_index: Label) -> Batch:
    """A call drops the ignored elements. A stream, whose shapes may not depend on values, only flags them."""
    if batch.flags is not None and (rule := padding_rule(batch, ignore_index)) is not None:
        batch.flags.ignore(rule, partial(counted, batch, ignore_index))
        return batch
    if (keep := counted(batch, ignore_index)) is None:
        return batch
    xp = namespace(keep)
    if keep.ndim == 2:
        batch = _keep_entries(batch, keep)
    if batch.flags is not None:
        batch.flags.count_only(keep if keep.ndim == 1 else xp.any(keep, axis=1))
        return batch
    if keep.ndim == 1:
        kept = as_index(xp.nonzero(keep)[0])
        if kept.shape[0] == keep.shape[0]:
            return batch
        batch = _keep_elements(batch, kept)
    if batch.truth.shape[0] == 0 or (batch.weight is not None and not xp.any(batch.weight > 0)):
        raise ValueError(
            f"Every label in {batch.rows.arguments[0]} equals ignore_index={ignore_index!r} or has zero weight, "
            "which leaves nothing to score. Pass at least one labelled element."
        )
    return batch


def _keep_entries(batch: Batch, keep: Array) -> Batch:
    """The other labels of a multilabel row still count, so an ignored one just loses its weight."""
    xp, weight = namespace(keep), batch.weight
    weight = widen(keep) if weight is None else widen(keep) * (weight if weight.ndim == 2 else weight[:, None])
    truth, prediction = (xp.where(keep, x, xp.zeros_like(x)) for x in (batch.truth, batch.prediction))
    return replace(batch, truth=truth, prediction=prediction, weight=weight)


def _keep_elements(batch: Batch, kept: Array) -> Batch:
    def at(x: Array | None) -> Array:
        return None if x is None else take_rows(x, kept)

    truth = at(batch.truth)
    return replace(
        batch,
        truth=truth,
        prediction=at(batch.prediction),
        scores=batch.scores and batch.scores._replace(kept=kept, truths=(truth, batch.truth)),
        weight=at(batch.weight),
        origin=batch.origin._replace(kept=kept),
        extra=batch.extra and {name: at(x) for name, x in batch.extra.items()},
        one_hot=at(batch.one_hot),
    )
