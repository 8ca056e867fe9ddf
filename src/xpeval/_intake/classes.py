"""What the labels mean: which classes there are, which one is positive, and which column is whose."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._array import (
    EXACT_FLOATS,
    Array,
    as_index,
    as_mask,
    encode,
    kind,
    namespace,
    on_host,
    place,
    survey,
    tally,
    to_host,
)
from .checks import first_offender, listing, refuse_non_finite
from .layout import Elements
from .options import Label, Options, Positive
from .rows import Rows


class Coded(NamedTuple):
    classes: np.ndarray
    """On the host. Some of them may not occur."""
    codes: list[Array]
    """Positions in `classes`, of any integer or boolean type: the truth's, and perhaps the predictions'."""

    def occurring(self, weight: Array | None = None) -> np.ndarray:
        """Which of the classes occur, with a weight above 0."""
        shape = (len(self.classes),)
        counts = sum(to_host(tally((codes,), shape, weight)) for codes in self.codes)
        return np.asarray(np.reshape(counts, (-1, *shape)).any(0))

    def recode(self, classes: np.ndarray, absent: int = 0) -> "Coded":
        """Positions in `classes` instead, and `absent` for a class that is not among them."""
        position = positions(self.classes.tolist(), classes, absent)
        if np.array_equal(position, np.arange(position.size)):
            return Coded(classes, self.codes)
        table = place(position.astype(np.uint8) if max(len(classes), absent) < 256 else position, self.codes[0])
        return Coded(classes, [table[as_index(codes)] for codes in self.codes])


class Binary(NamedTuple):
    masks: list[Array]
    """True at the positive class."""
    positive: Label
    others: list[Label]


def class_array(labels: Sequence[Label]) -> np.ndarray:
    return np.array(labels, dtype=object if isinstance(labels[0], str) else None)


def positions(labels: Sequence[Label], classes: np.ndarray, absent: int) -> np.ndarray:
    """Where each label is in `classes`."""
    if isinstance(labels[0], str) != isinstance(classes[0], str):
        raise TypeError(
            f"The labels {listing(labels)} and {listing(classes)} cannot match: some are strings and some are "
            "numbers. Pass labels= in the same form as the data."
        )
    index = {label: i for i, label in enumerate(classes.tolist())}
    return np.array([index.get(label, absent) for label in labels], np.int64)


def encode_labels(rows: Rows, arrays: Sequence[Array]) -> Coded:
    """Encode the truth, or the truth and predicted labels."""
    if rows.screened:
        return Coded(np.arange(rows.n_codes), list(arrays))
    if rows.text is not None:
        if len(arrays) == 2 and not rows.predicts_text:
            raise TypeError(
                f"{rows.arguments[0]} holds strings, but {rows.arguments[1]} holds numbers. Pass predicted labels "
                "as strings too, or pass threshold= and pos_label= for binary scores."
            )
        return Coded(rows.text, list(arrays))
    encoded = encode(arrays) if on_host(arrays[0]) else encode(arrays, _survey(rows, arrays))
    if encoded is None:
        raise _not_labels(rows, arrays)
    if len(arrays) == 2 and (kinds := {*map(kind, arrays)}) != {"int"}:  # a report spells the labels as they came
        return Coded(encoded[0].astype(float if "float" in kinds else bool if kinds == {"bool"} else int), encoded[1])
    return Coded(*encoded)


def _survey(rows: Rows, labels: Sequence[Array]) -> list[tuple[float, float]]:
    """The wait that finds the labels also tells of any scores, which then seldom need a check of their own."""
    if len(labels) == 2 or kind(rows.prediction) == "bool":
        return survey(labels)
    of_labels, rows.span = survey(labels, rows.prediction)
    return [of_labels]


def _not_labels(rows: Rows, arrays: Sequence[Array]) -> ValueError:
    index = 0 if encode(arrays[:1]) is None else 1
    x, name = arrays[index], rows.arguments[index]
    xp = namespace(x)
    refuse_non_finite(x, name)
    value, _ = first_offender(x, (x != xp.floor(x)) | (xp.abs(x) > float(EXACT_FLOATS)))
    if abs(value) > EXACT_FLOATS:
        return ValueError(f"{name} holds {value:g}, which is too large to be an exact label. Use int64 or strings.")
    if index == 1:
        return fractional_scores(rows)
    return ValueError(
        f"{name} holds fractional values such as {value:g}, but {rows.metric} needs class labels there. "
        "Pass the true labels first, or use a regression metric."
    )


def fractional_scores(rows: Rows) -> ValueError:
    return ValueError(
        f"{rows.arguments[1]} holds fractional scores, but {rows.metric} needs labels. "
        "Pass threshold=0.5 for probabilities, or threshold=0 for logits."
    )


def split_binary(elements: Elements, coded: Coded, options: Options, advice: str | None) -> Binary:
    """Find the positive class. More than two classes are an error with this `advice`, unless that is None."""
    labels, positive = coded.classes.tolist(), options.pos_label
    if labels == [0, 1] and (isinstance(positive, Positive) or positive == 1):  # by far the commonest case
        return Binary([as_mask(codes) for codes in coded.codes], 1, [0])
    seen = labels
    named = not isinstance(positive, Positive)
    if (len(labels) > 2 or (named and positive not in labels)) and not elements.rows.screened:
        seen = coded.classes[coded.occurring(elements.weight)].tolist()
    if len(seen) > 2 and (advice is not None or not named):
        raise ValueError(
            f"{' and '.join(elements.rows.arguments[: len(coded.codes)])} hold{'s' * (2 - len(coded.codes))} "
            f"{len(seen)} classes, {listing(seen)}, but {elements.rows.metric} was called for binary labels. "
            + (advice or "Pass pos_label= to score one class against the rest.")
        )
    if options.labels is not None and len(options.labels) == 2 and len(seen) < 2 and seen[0] in options.labels:
        seen = sorted(options.labels)
    positive = positive_label(elements.rows, seen, positive)

    if positive not in labels:
        xp = namespace(coded.codes[0])
        masks = [xp.zeros_like(codes, dtype=xp.bool) for codes in coded.codes]
    else:
        masks = [is_code(codes, labels.index(positive)) for codes in coded.codes]
    return Binary(masks, positive, [label for label in seen if label != positive])


def is_code(codes: Array, code: int) -> Array:
    if kind(codes) == "bool":
        return codes if code else ~codes
    return codes == code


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


def name_columns(elements: Elements, coded: Coded, n_columns: int, options: Options, of: str) -> Coded:
    """Recode the labels as column numbers of `of`, a table with a column for each class."""
    rows, classes = elements.rows, coded.classes
    is_text = rows.text is not None
    if options.labels is None and not is_text and classes[0] >= 0 and classes[-1] < n_columns:
        columns = np.arange(n_columns)
        return Coded(columns, coded.codes) if classes[-1] == len(classes) - 1 else coded.recode(columns)

    seen = classes[coded.occurring()]
    if options.labels is not None:
        if len(options.labels) != n_columns:
            raise ValueError(
                f"labels has {len(options.labels)} entries, but {of} has {n_columns} classes. "
                "Pass the label of each one, in order."
            )
        columns = class_array(options.labels)
        if (unknown := seen[positions(seen.tolist(), columns, -1) < 0]).size:
            raise ValueError(
                f"The data holds the labels {listing(unknown)}, which are not in labels={listing(columns)}. "
                "Add them, or pass ignore_index= for a padding label."
            )
    elif is_text and len({*(rows.columns or ())}) == n_columns and {*seen} <= {*(rows.columns or ())}:
        columns = np.array(rows.columns, dtype=object)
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


def indicators(elements: Elements, arrays: Sequence[Array]) -> list[Array]:
    """The truth, or the truth and predictions, of multilabel data as booleans."""
    rows = elements.rows
    coded = encode_labels(rows, arrays)
    labels = coded.classes.tolist()
    if not {*labels} <= {0, 1}:
        raise ValueError(
            f"{rows.arguments[0]} and {rows.arguments[1]} are 2-D arrays of one shape, which means multilabel, but "
            f"they hold the labels {listing(coded.classes[coded.occurring()])} and not just 0 and 1. "
            "Pass multilabel=False to score them element by element."
        )
    return split_binary(elements, coded, Options(), None).masks


def choose_columns(elements: Elements, options: Options) -> tuple[Elements, np.ndarray]:
    """Multilabel data cut down to `labels=`, which holds column numbers or names, and the columns' labels."""
    n_columns, names = elements.truth.shape[1], elements.rows.columns
    if options.names_positive:
        raise ValueError(f"pos_label={options.pos_label!r} does not apply to multilabel data, where 1 is positive.")
    if options.labels is None:
        return elements, np.arange(n_columns) if names is None else np.fromiter(names, object)
    by_name = names is not None and isinstance(options.labels[0], str)
    chosen = positions(options.labels, np.array(names, object) if by_name else np.arange(n_columns), -1)
    if chosen.min() < 0:
        raise ValueError(
            f"labels={listing(options.labels)} names a column that the multilabel data lacks. "
            f"Pass column names, or numbers from 0 to {n_columns - 1}."
        )
    xp = namespace(elements.truth)
    truth, prediction, weight = (
        x if x is None or x.ndim == 1 else xp.take(x, place(chosen, x), axis=1)
        for x in (elements.truth, elements.prediction, elements.weight)
    )
    return Elements(elements.rows, truth, prediction, None, weight, elements.origin), class_array(options.labels)
