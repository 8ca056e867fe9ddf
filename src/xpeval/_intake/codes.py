"""Labels as codes, where the classes are known beforehand. No value on a device is read."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import Literal

import numpy as np

from .._array import (
    MISSING_TEXT,
    Array,
    Namespace,
    Rule,
    as_index,
    binary_codes,
    encode,
    fuses,
    is_outside,
    kind,
    namespace,
    on_host,
    place,
    term_codes,
    to_host,
    whole_numbers,
)
from .batch import Batch
from .checks import listing
from .columns import declared_columns
from .faults import FINITE, NOT_NAN, Range
from .labels import class_array, is_numbered, numbered_classes, stand_in
from .options import Label, Options, Positive
from .rows import Rows

ClassUse = Literal["none", "listed", "all", "binary", "one"]
"""What a metric must know of the classes: nothing, those in `labels=`, all, the two, or one against the rest."""


@dataclass(frozen=True)
class Classes:
    """The labels that codes 0, 1, ... stand for."""

    labels: np.ndarray | None
    """None if any label will do, as its own code."""
    declared: bool = False
    """Whether the user said so, and results therefore list each."""
    n_listed: int | None = None
    """If any label is valid: how many are listed. Two more codes stand for the rest, so that they can differ."""
    rivals: Literal["any", "usual"] | None = None
    """For binary data, whose code 1 is the positive class. Code 0 is the first other label, or the first 0 or -1."""
    negative: Array | None = None
    """Whether that label is known yet, and its value, on the device. Text is 0 here, and is put in `labels`."""
    votes: Array | None = None
    """How many true labels have been that negative one, and how many another that could have been."""

    def known(self) -> np.ndarray:
        """`labels`, with the negative one as it has turned out. This waits for the device."""
        assert self.labels is not None
        if self.negative is None or self.labels.dtype.kind == "O":
            return self.labels
        seen, negative = to_host(self.negative).tolist()
        return class_array([negative, self.labels.tolist()[1]]) if seen else self.labels

    def lacks_negative(self, rows: Rows) -> bool:
        """Whether binary data like these `rows` is yet to show its negative label. No device is waited for."""
        if self.negative is None:
            return bool(self.rivals) and (rows.text is not None or on_host(rows.truth))
        return on_host(self.negative) and not self.negative[0]

    def merge(self, other: "Classes") -> "Classes":
        ours, theirs = self.labels, other.labels
        if not self.rivals and ours is not None and theirs is not None and not np.array_equal(ours, theirs):
            raise ValueError(
                f"The parts have the classes {listing(ours)} and {listing(theirs)}. Give each Accumulator labels= with "
                "every class, or give all the parts the same categories or columns, in the same order."
            )
        learnt = [part for part in (self, other) if part.negative is not None and part.negative[0]]
        if len(learnt) == 2 and self.known()[0] != other.known()[0]:
            raise ValueError(
                f"The parts hold different labels, {listing(self.known())} and {listing(other.known())}, "
                "but the metrics are binary. Accumulate the same two classes in each."
            )
        return replace([*learnt, self][0], votes=self.votes)._vote(other.votes)

    def mapped(self, function: Callable[[Array], Array]) -> "Classes":
        """With `function` of each array that belongs on the device."""
        negative, votes = (x if x is None else function(x) for x in (self.negative, self.votes))
        return replace(self, negative=negative, votes=votes)

    def _vote(self, votes: Array | None) -> "Classes":
        return self if votes is None else replace(self, votes=votes if self.votes is None else self.votes + votes)

    def stray(self) -> str:
        """For an error, if the label that was taken as the negative one may have been a stray."""
        if self.votes is None or self.labels is None:
            return ""
        negatives, rivals = to_host(self.votes).tolist()
        is_usual = self.labels.dtype.kind != "O" and self.known()[0] == self.labels[0]
        if rivals < negatives or (rivals == negatives and (is_usual or not rivals)):
            return ""
        return (
            f"So many rows hold another label that {listing(self.known()[:1])} may itself be the stray one, and none "
            "can be omitted. Give the Accumulator labels= with the two classes."
        )


def settle_classes(batch: Batch, options: Options, uses: Collection[ClassUse], n: int | None) -> Classes:
    """The classes of a stream, from the shapes and the options of its first batch. `n` is `num_classes`."""
    rows, labels, by_class = batch.rows, options.labels, batch.scores and batch.scores.view
    by_class = batch.one_hot if by_class is None else by_class
    if by_class is not None or batch.truth.ndim == 2:
        width = batch.truth.shape[1] if by_class is None else by_class.shape[-1]
        if n not in (None, width, 2 if by_class is None else None):
            raise ValueError(f"num_classes={n}, but the batch has {width} columns. Pass that, or leave it out.")
        if by_class is None:
            return Classes(np.arange(2))
        if (columns := declared_columns(batch, width, options)) is not None or rows.text is None:
            return Classes(np.arange(width) if columns is None else columns, declared=True)
    else:
        is_text, has_two = rows.text is not None, "binary" in uses
        binary = n <= 2 if n is not None else has_two or "one" in uses
        numbered = n is not None and not is_text and all(label in range(n) for label in labels or ())
        if labels is not None and not numbered and len(labels) > binary:
            if not {*uses} <= {"none", "listed"}:
                return Classes(class_array(labels))
            unused = ["\0a", "\0b"] if isinstance(labels[0], str) else [max(labels) + 1, max(labels) + 2]
            return Classes(class_array([*labels, *unused]), n_listed=len(labels))
        if n is not None and not binary and has_two:
            raise ValueError(
                f"num_classes={n}, but a metric is binary here. Leave it out, or pass an average or class scores."
            )
        if binary and (not is_text or isinstance(options.pos_label, str) or has_two):
            return _binary(batch, options, declared=n == 2)
        if numbered:
            return Classes(numbered_classes(n or 0), declared=True)
        if {*uses} == {"none"}:
            return Classes(None)
        if rows.levels is not None and all(isinstance(level, str | int) for level in rows.levels.values):
            return Classes(class_array(rows.levels.values))
    mend = "labels= with every class, in the order of any score columns"
    raise ValueError(
        "The shapes of this batch do not show what the classes are, and update does not read values. Give the "
        f"Accumulator {mend if rows.text is not None else 'num_classes= for labels 0, 1, 2 and so on, or ' + mend}."
    )


def _binary(batch: Batch, options: Options, declared: bool) -> Classes:
    is_text, conventional = batch.rows.text is not None, isinstance(options.pos_label, Positive)
    positive = 1 if conventional else options.pos_label
    if is_text != isinstance(positive, str):
        raise ValueError(
            f"{batch.rows.arguments[0]} holds {'strings' if is_text else 'numbers'}, so the Accumulator needs "
            "pos_label= as the one that is the positive class."
        )
    return Classes(class_array([stand_in(positive), positive]), declared, rivals="usual" if conventional else "any")


def known_codes(batch: Batch, x: Array, is_truth: bool) -> Array:
    """The code of each label in `x`. One without is a fault, and gets any. `batch.classes` learns from them."""
    if (key := ("codes", id(x))) not in batch.known:
        codes = _as_they_stand(batch, x, is_truth)
        batch.known[key] = x, _checked_codes(batch, x, is_truth) if codes is None else codes
    return batch.known[key][1]


def _as_they_stand(batch: Batch, x: Array, is_truth: bool) -> Array | None:
    """`x` as codes, if that is what it holds. On the host, that takes one quick pass to see."""
    classes = batch.classes
    assert classes is not None
    if classes.labels is None or batch.rows.text is not None:
        return x if batch.rows.text is None and kind(x) != "float" else None
    if not on_host(x) or (batch.flags and batch.flags.counted is not None) or not is_numbered(classes.known()):
        return None
    encoded = encode([x])
    if encoded is None or encoded[0][0] < 0 or encoded[0][-1] >= len(classes.labels):
        return None
    codes = encoded[1][0] if encoded[0][-1] == len(encoded[0]) - 1 else as_index(x)
    if classes.rivals and (zeros := codes.size - np.count_nonzero(codes)):
        batch.classes = replace(classes, negative=np.array([1, 0]))._vote(np.array([zeros, 0]) if is_truth else None)
    return codes


def _checked_codes(batch: Batch, x: Array, is_truth: bool) -> Array:
    assert batch.classes is not None
    xp, name, is_text = namespace(x), batch.rows.arguments[not is_truth], batch.rows.text is not None
    batch.require(x, FINITE if is_truth else NOT_NAN, name)
    if batch.classes.rivals:
        return _binary_codes(batch, x, is_truth)
    labels, is_plain = batch.classes.labels, batch.classes.n_listed is None
    if labels is not None and is_plain and fuses(x) and not is_text and is_numbered(labels):
        # They are their own codes, and a kernel can check the range of a vector of integers as it counts them.
        high: float = len(labels) - 1
        if kind(x) == "bool" and high:
            return x
        if kind(x) == "float" or x.ndim == 2:
            x, high = term_codes(partial(_own_code, high=high), x, dtype="int8" if high < 128 else "int32"), inf
        batch.require(x, Range(0, high, _fault(batch, is_truth)), name)
        return x
    numbers, valid = _numbers(batch, x)
    classes, codes, labels = batch.classes, numbers, batch.classes.labels
    if labels is not None:
        codes, found = _look_up(numbers, np.arange(len(labels)) if is_text else labels, classes.n_listed)
        if classes.n_listed is None:
            valid = found if valid is None else found & valid
        else:
            truth = numbers if is_truth else _numbers(batch, batch.truth)[0]
            codes = xp.where(found, codes, classes.n_listed + as_index(numbers != truth))
    if valid is not None:
        batch.refuse(~valid, _fault(batch, is_truth))
    return codes


def _own_code(xp: Namespace, label: Array, _same: Array, *, high: float) -> Array:
    return xp.where((label >= 0) & (label <= high) & (label == xp.floor(label)), label, -1.0)


def _fault(batch: Batch, is_truth: bool) -> str:
    assert batch.classes is not None
    fault = "a label out of range, or a missing one" if is_truth else "a score, or a missing or unknown label"
    advice = "" if is_truth else " Pass threshold= for scores."
    return f"{batch.rows.arguments[not is_truth]} holds {fault}.{advice}{_described(batch.classes, batch)}"


def _described(classes: Classes, batch: Batch) -> str:
    if classes.labels is None:
        return ""
    if batch.truth.ndim == 2:
        return " Each label is 0 or 1. Pass multilabel=False to score the columns element by element."
    if classes.rivals:
        positive = classes.labels.tolist()[1]
        return (
            f" There are two classes, and {positive!r} is positive. pos_label= sets that, and num_classes= allows more."
        )
    known = listing(classes.labels[: classes.n_listed])
    return f" The classes are {known}; num_classes=, labels= and ignore_index= set them."


def _numbers(batch: Batch, x: Array) -> tuple[Array, Array | None]:
    """Labels as int64, and where those are valid, or None for everywhere. Known text gets its code."""
    classes, text = batch.classes, batch.rows.text
    assert classes is not None
    if text is None:
        return whole_numbers(x)
    labels: Sequence[Label] = [] if classes.labels is None else classes.labels.tolist()
    if classes.rivals and classes.negative is None:
        others = [item for item in text if item not in (labels[1], MISSING_TEXT, batch.known.get("ignore_index"))]
        labels = [*others[:1], labels[1]] if others else [None, labels[1]]
        if others:
            batch.classes = replace(classes, labels=class_array(labels), negative=place([1, 0], x))
    index = {MISSING_TEXT: -1} | {label: code for code, label in enumerate(labels)}
    numbers = place([index.get(item, len(labels) + i) for i, item in enumerate(text)], x)[as_index(x)]
    return numbers, numbers >= 0


def _look_up(numbers: Array, labels: np.ndarray, n_listed: int | None) -> tuple[Array, Array]:
    """The code of each whole number, and whether it has one."""
    if is_numbered(labels := labels[:n_listed]):
        return numbers, (numbers >= 0) & (numbers < len(labels))
    order = np.argsort(labels)
    rising = place(labels[order].astype(np.int64), numbers)
    at = namespace(numbers).searchsorted(rising[:-1], numbers)
    return place(order, numbers)[at], rising[at] == numbers


def _binary_codes(batch: Batch, x: Array, is_truth: bool) -> Array:
    flags, is_text = batch.flags, batch.rows.text is not None
    counted = None if flags is None else flags.counted
    if is_text:
        x, valid = _numbers(batch, x)
        counted = valid if counted is None else counted & valid
    classes = batch.classes
    assert classes is not None
    assert classes.labels is not None
    usual, positive = (0, 1) if is_text else map(int, classes.labels)
    negative, takes_any = classes.negative, classes.rivals == "any"
    is_known = negative is not None and on_host(negative) and bool(negative[0])
    codes, negative, votes = binary_codes(x, counted, negative, usual, positive, takes_any, is_known)
    batch.classes = (classes if is_text else replace(classes, negative=negative))._vote(votes if is_truth else None)
    if flags is not None and fuses(codes):
        flags.defer(_fault(batch, is_truth), Rule(is_outside, codes, 0, 1), lambda: codes > 1)
    else:
        batch.refuse(codes > 1, _fault(batch, is_truth))
    return codes
