"""The classes of a stream. Labels on a device cannot be found without waiting, so shapes and options settle them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._array import (
    EXACT_FLOATS,
    MISSING_TEXT,
    Array,
    as_index,
    encode,
    kind,
    namespace,
    on_host,
    place,
    to_host,
    widen,
)
from .._intake import (
    Label,
    Options,
    Positive,
    Rows,
    class_array,
    listing,
    positive_label,
    stand_in,
)
from .._readers import CountReader, CurveReader, HitReader, LossReader, Reader
from .form import Form, takes_labels
from .recipe import Member, Recipe, options_of, with_options

IGNORED_TEXT, UNKNOWN_TEXT = -2, -1
_ALL = np.ones(1, np.bool)


def _is_binary(reader: Reader) -> bool:
    return not isinstance(reader, CurveReader) and (not takes_labels(reader) or getattr(reader, "binary", False))


def _allows_unlisted(reader: Reader) -> bool:
    """Whether `labels=` only chooses among the classes, so that it does not matter what the others are."""
    if isinstance(reader, CountReader):
        return takes_labels(reader) and not (reader.binary or reader.single_label)
    return takes_labels(reader) and getattr(reader, "n_costs", None) is None


@dataclass
class Classes:
    """The labels that codes 0, 1, ... stand for."""

    labels: np.ndarray | None
    """None if any whole number will do, as its own code."""
    learns_negative: bool = False
    """For binary data: code 1 is the positive class, and code 0 the first other label that comes."""
    conventional: bool = False
    negative: Array | None = None
    """Whether a numeric negative label is known yet, and that label. It stays on the device."""
    negative_text: str | None = None
    votes: Array | None = None
    """How many true labels have been that negative one, and how many another that could have been."""
    n_listed: int | None = None
    """If any label is valid: how many are listed. Two more codes stand for the rest, so that they can differ."""

    @classmethod
    def settle(cls, form: Form, options: Options, members: list[Member], recipe: Recipe, rows: Rows) -> "Classes":
        readers, labels, n = [m.plan.state for m in members], options.labels, recipe.num_classes
        if form.shape != "single" and n is not None and n != form.width and not (form.shape == "columns" and n == 2):
            raise ValueError(f"num_classes={n}, but the batch has {form}. Pass the right number, or leave it out.")
        if form.shape == "columns":
            return cls(np.arange(2))
        if recipe.classes is not None:
            return cls(class_array(recipe.classes))
        if form.shape == "scores":
            labels = labels or form.columns
            if labels is not None or not form.text:
                return cls(np.arange(form.width) if labels is None else class_array(labels))
        else:
            binary = n <= 2 if n is not None else any(isinstance(r, CurveReader) or _is_binary(r) for r in readers)
            numbered = n is not None and not form.text and {*(labels or ())} <= {*range(n)}
            if labels is not None and not numbered and len(labels) > binary:
                return cls._listed(labels) if all(map(_allows_unlisted, readers)) else cls(class_array(labels))
            if n is not None and not binary and any(map(_is_binary, readers)):
                raise ValueError(
                    f"num_classes={n}, but a metric is binary here. Leave it out, or pass an average or class scores."
                )
            if binary and (not form.text or isinstance(options.pos_label, str) or any(map(_is_binary, readers))):
                return cls._binary(form, options, rows)
            if numbered:
                return cls(np.arange(n or 0))
            if all(isinstance(reader, HitReader) for reader in readers):
                return cls(None)
        mend = "labels= with every class, in the order of any score columns"
        raise ValueError(
            "The shapes of this batch do not show what the classes are, and update does not read values. "
            f"Give the Accumulator {mend if form.text else 'num_classes= for labels 0, 1, 2 and so on, or ' + mend}."
        )

    @classmethod
    def _listed(cls, labels: tuple[Label, ...]) -> "Classes":
        unused = ["\0a", "\0b"] if isinstance(labels[0], str) else [max(labels) + 1, max(labels) + 2]
        return cls(class_array([*labels, *unused]), n_listed=len(labels))

    @classmethod
    def _binary(cls, form: Form, options: Options, rows: Rows) -> "Classes":
        conventional = isinstance(options.pos_label, Positive)
        positive = 1 if conventional else options.pos_label
        if form.text != isinstance(positive, str):
            raise ValueError(
                f"{rows.arguments[0]} holds {'strings' if form.text else 'numbers'}, so the Accumulator needs "
                "pos_label= as the one that is the positive class."
            )
        return cls(class_array([stand_in(positive), positive]), True, conventional)

    @property
    def count(self) -> int:
        return 0 if self.labels is None else len(self.labels)

    def known(self) -> np.ndarray:
        """`labels`, with the negative one as it has turned out. This waits for the device."""
        assert self.labels is not None
        seen, negative = (False, 0) if self.negative is None else to_host(self.negative).tolist()
        if not seen and self.negative_text is None:
            return self.labels
        return class_array([negative if seen else self.negative_text, self.labels.tolist()[1]])

    def absorb(self, negative: Array | None, negative_text: str | None, commit: bool) -> None:
        other = Classes(self.labels, True, self.conventional, negative, negative_text)
        if not other._has_negative():
            return
        if self._has_negative() and self.known()[0] != other.known()[0]:
            raise ValueError(
                f"The parts hold different labels, {listing(self.known())} and {listing(other.known())}, "
                "but the metrics are binary. Accumulate the same two classes in each."
            )
        if commit:
            self.negative, self.negative_text = negative, negative_text

    def _has_negative(self) -> bool:
        return self.negative_text is not None or (self.negative is not None and bool(self.negative[0]))

    def text_codes(self, text: np.ndarray, ignore_index: Label) -> np.ndarray:
        """The code of each of a batch's strings."""
        own = np.where(text == MISSING_TEXT, UNKNOWN_TEXT, self.count + np.arange(len(text)))
        if self.labels is None:
            return own
        if self.learns_negative and self.negative_text is None:
            self.negative_text = next((t for t in text if t not in (self.labels[1], ignore_index, MISSING_TEXT)), None)
        index = self.index()
        return np.array(
            [index.get(item, other) for item, other in zip(text.tolist(), own.tolist(), strict=True)], np.int64
        )

    def index(self) -> dict[Label, int]:
        """The code of each text label that is settled."""
        if self.labels is None:
            return {}
        if self.learns_negative:
            return {self.labels[1]: 1} | ({} if self.negative_text is None else {self.negative_text: 0})
        return self._index

    @cached_property
    def _index(self) -> dict[Label, int]:
        return {label: code for code, label in enumerate(self.known().tolist())}

    def encode(self, arrays: list[Array], counted: Array | None, from_text: bool) -> list[tuple[Array, Array]]:
        """For each array: its codes, and which of them are valid. The others are 0."""
        if on_host(arrays[0]) and counted is None and (codes := self._as_they_stand(arrays, from_text)):
            return [(x, _ALL) for x in codes]
        xp = namespace(arrays[0])
        wholes = [(x, x >= 0) for x in arrays] if from_text else [_whole(x) for x in arrays]
        if self.labels is None:
            return wholes
        if self.learns_negative and not from_text:
            self._learn(wholes, counted, int(self.labels[1]))
        coded = [self._look_up(x, from_text) for x, _ in wholes]
        if self.n_listed is not None:
            unlisted = [self.n_listed + as_index(x != wholes[0][0]) for x, _ in wholes]
            return [
                (xp.where(found, code, other), ok)
                for (code, found), other, (_, ok) in zip(coded, unlisted, wholes, strict=True)
            ]
        if self.learns_negative:
            (truth, ok), (code, found) = wholes[0], coded[0]
            ok = ok if counted is None else ok & counted
            rival = ~found & ((truth == 0) | (truth == -1)) if self.conventional else ~found
            self.vote(xp.stack([xp.sum(as_index(ok & side)) for side in (found & (code == 0), rival)]))
        return [
            (xp.where(found & ok, code, 0), found & ok) for (code, found), (_, ok) in zip(coded, wholes, strict=True)
        ]

    def _look_up(self, x: Array, from_text: bool) -> tuple[Array, Array]:
        """The code of each whole number, and whether it has one."""
        assert self.labels is not None
        labels = self.labels[: self.n_listed]
        if self.negative is not None:
            is_positive = x == int(labels[1])
            return as_index(is_positive), is_positive | ((self.negative[0] > 0) & (x == self.negative[1]))
        if from_text or np.array_equal(labels, np.arange(len(labels))):
            return x, (x >= 0) & (x < len(labels))
        order = np.argsort(labels)
        rising = place(labels[order].astype(np.int64), x)
        at = namespace(x).searchsorted(rising[:-1], x)
        return place(order, x)[at], rising[at] == x

    def vote(self, votes: Array) -> None:
        self.votes = votes if self.votes is None else self.votes + votes

    def is_outvoted(self) -> bool:
        """Whether the label that was taken as the negative one may have been a stray."""
        if self.votes is None or self.labels is None:
            return False
        negatives, rivals = to_host(self.votes).tolist()
        return rivals > negatives or (rivals == negatives > 0 and self.known()[0] != self.labels[0])

    def _as_they_stand(self, arrays: list[Array], from_text: bool) -> list[Array] | None:
        """Host arrays as codes, if that is what they hold, which takes one quick pass to see."""
        if self.labels is None or not (from_text or np.array_equal(self.known(), np.arange(self.count))):
            return None
        encoded = encode(arrays)
        if encoded is None or encoded[0][0] < 0 or encoded[0][-1] >= self.count:
            return None
        values, codes = encoded
        if values[-1] != len(values) - 1:
            codes = [as_index(x) for x in arrays]
        if self.learns_negative:
            zeros = [x.size - np.count_nonzero(x) for x in codes]
            self.vote(np.array([zeros[0], 0]))
            if any(zeros) and not from_text:
                self.negative = np.array([1, 0])
        return codes

    def _learn(self, wholes: list[tuple[Array, Array]], counted: Array | None, positive: int) -> None:
        """Take the usual negative label if it occurs, and otherwise the first other one."""
        assert self.labels is not None
        xp = namespace(wholes[0][0])
        if self.negative is not None and on_host(self.negative) and self.negative[0]:
            return
        x = xp.concat([x for x, _ in wholes])
        candidate = xp.concat([ok if counted is None else ok & counted for _, ok in wholes]) & (x != positive)
        if self.conventional:
            candidate = candidate & ((x == 0) | (x == -1))
        merit = as_index(candidate) + as_index(candidate & (x == int(self.labels[0])))
        at = xp.reshape(xp.argmax(merit), (1,))
        found = xp.concat([as_index(merit[at] > 0), x[at]])
        self.negative = found if self.negative is None else xp.where(self.negative[0] > 0, self.negative, found)

    def in_code_space(self, reader: Reader, form: Form, rows: Rows) -> Reader:
        """The reader, for labels that are already codes."""
        own = options_of(reader)
        if own is None:
            return reader
        if form.shape == "columns":
            return with_options(reader, ignore_index=None)
        code: Label = Positive.CONVENTIONAL
        if self.labels is not None and (self.count == 2 or isinstance(reader, CurveReader)):
            labels = self.labels.tolist()
            if not takes_labels(reader) and not (form.shape == "scores" and _by_column(reader)):
                code = labels.index(positive_label(rows, labels, own.pos_label))
        return with_options(reader, pos_label=code, labels=None, ignore_index=None)


def _by_column(reader: Reader) -> bool:
    """Whether the reader treats two columns of scores as two classes, with no positive one."""
    return isinstance(reader, LossReader) or (
        isinstance(reader, HitReader) and not (reader.top_k in (None, 1) and reader.threshold is not None)
    )


def _whole(x: Array) -> tuple[Array, Array]:
    """`x` as int64, and where that is exact."""
    xp = namespace(x)
    if kind(x) != "float":
        return as_index(x), xp.ones_like(x, dtype=xp.bool)
    x = widen(x)
    ok = (x == xp.floor(x)) & (xp.abs(x) <= float(EXACT_FLOATS))
    return as_index(xp.where(ok, x, 0.0)), ok
