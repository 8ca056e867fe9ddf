"""What the labels mean: which classes there are, and which one is positive."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._array import EXACT_FLOATS, Array, as_index, as_mask, encode, kind, namespace, on_host, place, tally, to_host
from .batch import Batch
from .checks import first_offender, listing, refuse_non_finite
from .codes import Classes, known_codes
from .columns import declared_columns
from .labels import positions
from .one_hot import refuse_soft
from .options import Label, Options, Positive
from .rows import Rows


class Coded(NamedTuple):
    classes: np.ndarray
    """On the host. Some of them may not occur."""
    codes: list[Array]
    """Positions in `classes`, of any integer or boolean type: the truth's, and perhaps the predictions'."""

    def occurring(self, weight: Array | None = None, spare: int = 0) -> np.ndarray:
        """Which classes occur, with a weight above 0, if `spare` more codes stand for none. This waits for a device."""
        shape = (len(self.classes) + spare,)
        counts = sum(to_host(tally((codes,), shape, weight)) for codes in self.codes)
        return np.asarray(np.reshape(counts, (-1, *shape)).any(0))[: len(self.classes)]

    def recode(self, classes: np.ndarray, absent: int = 0) -> "Coded":
        """Positions in `classes` instead, and `absent` for a class that is not among them."""
        if classes is self.classes:
            return self
        position = positions(self.classes, classes, absent)
        if np.array_equal(position, np.arange(position.size)):
            return Coded(classes, self.codes)
        table = place(position.astype(np.uint8) if max(len(classes), absent) < 256 else position, self.codes[0])
        return Coded(classes, [table[as_index(codes)] for codes in self.codes])


class Binary(NamedTuple):
    masks: list[Array]
    """True at the positive class."""
    positive: Label
    others: list[Label]


def encode_labels(batch: Batch, arrays: Sequence[Array]) -> Coded:
    """Encode the truth, or the truth and predicted labels."""
    rows = batch.rows
    if len(arrays) == 2 and rows.text is not None and not rows.predicts_text:
        raise TypeError(
            f"{rows.arguments[0]} holds strings, but {rows.arguments[1]} holds numbers. Pass predicted labels "
            "as strings too, or pass threshold= and pos_label= for binary scores."
        )
    if batch.classes is not None:
        return _encode_as_known(batch, arrays)
    if rows.text is not None:
        return Coded(rows.text, list(arrays))
    if on_host(arrays[0]):
        encoded = encode(arrays)
    else:  # the wait that finds the labels also tells of any scores
        scores = [batch.prediction] if len(arrays) == 1 and batch.prediction is not None else []
        encoded = encode(arrays, batch.survey(list(arrays), *scores))
    if encoded is None:
        raise _not_labels(batch, arrays)
    if len(arrays) == 2 and (kinds := {*map(kind, arrays)}) != {"int"}:  # a report spells the labels as they came
        return Coded(encoded[0].astype(float if "float" in kinds else bool if kinds == {"bool"} else int), encoded[1])
    return Coded(*encoded)


def _encode_as_known(batch: Batch, arrays: Sequence[Array]) -> Coded:
    truth, *predicted = arrays
    if batch.one_hot is None:
        truth = known_codes(batch, truth, is_truth=True)
    elif "hard" not in batch.known:
        batch.known["hard"] = True
        refuse_soft(batch)
    codes = [truth, *(known_codes(batch, x, is_truth=False) for x in predicted)]
    assert batch.classes is not None
    return Coded(np.arange(0) if batch.classes.labels is None else batch.classes.labels, codes)


def one_hot_classes(batch: Batch, options: Options) -> Classes:
    width = batch.one_hot.shape[1]
    columns = declared_columns(batch, width, options)
    return Classes(np.arange(width) if columns is None else columns, declared=True)


def _not_labels(batch: Batch, arrays: Sequence[Array]) -> ValueError:
    rows, index = batch.rows, 0 if encode(arrays[:1]) is None else 1
    x, name = arrays[index], rows.arguments[index]
    xp = namespace(x)
    refuse_non_finite(x, name)
    value, _ = first_offender(x, (x != xp.floor(x)) | (xp.abs(x) > float(EXACT_FLOATS)))
    if abs(value) > EXACT_FLOATS:
        return ValueError(f"{name} holds {value:g}, which is too large to be an exact label. Use int64 or strings.")
    if index == 1:
        return fractional_scores(batch)
    return ValueError(
        f"{name} holds fractional values such as {value:g}, but {rows.metric} needs class labels there. "
        "Pass the true labels first, or use a regression metric."
    )


def fractional_scores(batch: Batch, from_logits: bool | None = None) -> ValueError:
    rows = batch.rows
    mend = "Pass threshold=0.5 for probabilities, or threshold=0 for logits."
    if from_logits:
        mend = "Pass threshold=0.5 as well, which with from_logits=True is a probability."
    if batch.truth.ndim == 2 or (batch.origin.per_row > 1 and rows.truth.ndim > 2):
        mend += " If the truth is one-hot and these are class scores, pass one_hot=True instead."
    return ValueError(f"{rows.arguments[1]} holds fractional scores, but {rows.metric} needs labels. {mend}")


def split_binary(rows: Rows, coded: Coded, options: Options, advice: str | None, weight: Array, find: bool) -> Binary:
    """The positive class. More than two classes are an error with this `advice`, unless that is None.

    Only with `find` may the codes be read, to leave out classes that have no `weight`.
    """
    positive = options.pos_label
    named = not isinstance(positive, Positive)
    if len(coded.classes) == 2 and coded.classes.tolist() == [0, 1] and (not named or positive == 1):  # the commonest
        return Binary([as_mask(codes) for codes in coded.codes], 1, [0])
    seen = labels = coded.classes.tolist()
    if find and (len(labels) > 2 or (named and positive not in labels)):
        seen = coded.classes[coded.occurring(weight)].tolist()
    if len(seen) > 2 and (advice is not None or not named):
        raise ValueError(
            f"{' and '.join(rows.arguments[: len(coded.codes)])} hold{'s' * (2 - len(coded.codes))} "
            f"{len(seen)} classes, {listing(seen)}, but {rows.metric} was called for binary labels. "
            + (advice or "Pass pos_label= to score one class against the rest.")
        )
    for both in (options.labels, rows.levels and rows.levels.values):
        if both is not None and len(both) == 2 and len(seen) < 2 and seen[0] in both:
            seen = sorted(both)
    positive = positive_label(rows, seen, positive)

    if positive not in labels:
        xp = namespace(coded.codes[0])
        masks = [xp.zeros_like(codes, dtype=xp.bool) for codes in coded.codes]
    else:
        masks = [is_code(codes, labels.index(positive)) for codes in coded.codes]
    return Binary(masks, positive, [label for label in seen if label != positive])


def is_code(codes: Array, code: int) -> Array:
    if kind(codes) == "bool":
        return codes if code == 1 else ~codes if code == 0 else codes & ~codes
    return codes == code if code < 128 else as_index(codes) == code


def positive_label(rows: Rows, seen: list[Label], stated: Label) -> Label:
    is_text = isinstance(seen[0], str)
    if not isinstance(stated, Positive):
        if stated in seen or (len(seen) == 1 and isinstance(stated, str) == is_text):
            return stated
        raise ValueError(
            f"pos_label={stated!r} is not among the labels {listing(seen)} of {rows.arguments[0]}. "
            "Pass pos_label= as the one that is the positive class."
        )
    if {*seen} <= {0, 1} or {*seen} <= {-1, 1}:
        return 1
    if not is_text and (stated is Positive.GREATER or (stated is Positive.GREATER_OF_TWO and len(seen) == 2)):
        return max(seen)
    raise ValueError(
        f"{rows.arguments[0]} holds the labels {listing(seen)}, so {rows.metric} cannot tell which class is "
        f"positive. Name it, as in pos_label={seen[-1]!r}."
    )


def name_columns(rows: Rows, coded: Coded, columns: np.ndarray | None, n_columns: int, of: str) -> Coded:
    """Recode labels as column numbers of `of`, a table with a column for each class, which may be declared."""
    classes, is_text = coded.classes, coded.classes.dtype.kind == "O"
    if columns is None and not is_text and classes[0] >= 0 and classes[-1] < n_columns:
        return coded.recode(np.arange(n_columns))
    seen = np.sort(classes[coded.occurring()])
    if columns is not None:
        if (unknown := seen[positions(seen, columns, -1) < 0]).size:
            raise ValueError(
                f"The data holds the labels {listing(unknown)}, which are not in labels={listing(columns)}. "
                "Add them, or pass ignore_index= for a padding label."
            )
    elif not is_text and seen[0] >= 0 and seen[-1] < n_columns:
        columns = np.arange(n_columns)
    elif len(seen) == n_columns and (is_text or not _looks_padded(seen, n_columns)):
        columns = seen
    else:
        raise ValueError(
            f"{rows.arguments[0]} holds {len(seen)} labels, {listing(seen)}, but {of} has {n_columns} classes, so "
            f"they are out of range for 0 to {n_columns - 1}. Pass labels= with the label of each class in order, "
            "or ignore_index= for a padding label."
        )
    return coded.recode(columns)


def _looks_padded(seen: np.ndarray, n_columns: int) -> bool:
    """Torch's padding label would shift every column, in a batch that happens to lack one class."""
    return bool(seen[0] == -100 and seen[1] >= 0 and seen[-1] < n_columns)


def refuse_one_based(rows: Rows, truth: Array, n_columns: int, ignore_index: Label, of: str) -> None:
    """Labels that are exactly 1 to C - 1 may lack class 0, or be counted from 1 and lack class C."""
    if rows.zero_based or ignore_index == 0 or kind(truth) == "bool" or truth.shape[0] < n_columns - 1:
        return
    if truth[:64].min() > 0 and truth.min() == 1 and np.array_equal(np.unique(truth), np.arange(1, n_columns)):
        raise ValueError(
            f"{rows.arguments[0]} holds the labels {listing(range(1, n_columns))}, and {of} has {n_columns} classes. "
            f"If the first is class 0, pass labels=range({n_columns}). If it is class 1, pass "
            f"labels=range(1, {n_columns + 1})."
        )


def indicators(batch: Batch, arrays: Sequence[Array]) -> list[Array]:
    """The truth, or the truth and predictions, of multilabel data as booleans."""
    rows, coded = batch.rows, encode_labels(batch, arrays)
    if not {*coded.classes.tolist()} <= {0, 1} or rows.text is not None:
        found = listing(coded.classes[coded.occurring()] if rows.text is None else rows.text)
        raise ValueError(
            f"{rows.arguments[0]} and {rows.arguments[1]} have one shape with several columns, which means "
            f"multilabel, but they hold the labels {found} and not just 0 and 1. "
            f"Pass multilabel=False{' and no class_axis' * (rows.truth.ndim > 2)} to score them element by element."
        )
    return split_binary(rows, coded, Options(), None, None, find=False).masks
