"""The options that say how to read classification inputs."""

from dataclasses import dataclass
from enum import Enum
from numbers import Integral
from typing import Any, TypeAlias, TypedDict

from .._array import ArrayLike, as_array, to_host
from .checks import as_flag, as_number, listing

MAX_LABELS = 2**22

Label: TypeAlias = Any
"""A class label: a whole number, a boolean or a string."""


class Positive(Enum):
    """Rules for the positive class, where the caller names none."""

    CONVENTIONAL = "1 if the labels are 0/1, -1/1 or booleans, and otherwise an error"
    GREATER = "as CONVENTIONAL, but the greater of other numeric labels"
    GREATER_OF_TWO = "as GREATER, but only if both labels are known"


class ShapeOptions(TypedDict, total=False):
    labels: ArrayLike | None
    ignore_index: Label
    class_axis: int | None
    multilabel: bool | None
    one_hot: bool | None


class ScoreOptions(ShapeOptions, total=False):
    from_logits: bool | None


class LabelOptions(ScoreOptions, total=False):
    threshold: float | None


@dataclass(slots=True, unsafe_hash=True)
class Options:
    pos_label: Label = None
    labels: Any = None
    threshold: float | None = None
    from_logits: bool | None = None
    ignore_index: Label = None
    class_axis: int | None = None
    multilabel: bool | None = None
    one_hot: bool | None = None

    def shared(self, **changes: Any) -> dict[str, Any]:
        """These options as keywords, without those that a state adds."""
        return {name: getattr(self, name) for name in Options.__slots__} | changes

    @property
    def is_unstated(self) -> bool:
        """Whether nothing says what a truth of the predictions' shape is."""
        return self.multilabel is None and self.one_hot is None

    @property
    def names_positive(self) -> bool:
        """Whether the caller named a positive class other than the usual one."""
        return not isinstance(self.pos_label, Positive) and self.pos_label != 1

    def __post_init__(self) -> None:
        if self.pos_label is None:
            self.pos_label = Positive.CONVENTIONAL
        elif not isinstance(self.pos_label, Positive):
            self.pos_label = _as_label("pos_label", self.pos_label)
        if self.labels is not None:
            self.labels = as_labels(self.labels)
        if self.threshold is not None:
            self.threshold = as_number("threshold", self.threshold)
        if self.ignore_index is not None:
            self.ignore_index = _as_label("ignore_index", self.ignore_index)
        if self.class_axis is not None and not isinstance(self.class_axis, Integral):
            raise TypeError(f"class_axis={self.class_axis!r} is not an integer. Pass an axis, such as 1 or -1.")
        for name in ("multilabel", "one_hot", "from_logits"):
            if (value := getattr(self, name)) is not None:
                setattr(self, name, as_flag(name, value))
        if self.one_hot and self.multilabel:
            raise ValueError("one_hot=True gives each row one class, and multilabel=True several. Pass only one.")
        if self.from_logits and self.threshold is not None:
            if not 0 <= self.threshold <= 1:
                raise ValueError(
                    f"threshold={self.threshold:g} is not a probability, as it must be with from_logits=True. "
                    "Leave from_logits out to compare the logits themselves."
                )
            if self.threshold == 0:
                raise ValueError(
                    "With from_logits=True the threshold is a probability, and every score is at least 0. "
                    "Pass threshold=0.5, which is a logit of 0."
                )


def or_greater(pos_label: Label) -> Label:
    """For the functions whose scikit-learn namesakes take the greater label as positive."""
    return Positive.GREATER if pos_label is None else pos_label


def _as_label(name: str, label: Label) -> Label:
    if getattr(label, "shape", None) == ():
        label = to_host(label).item()
    if isinstance(label, bytes):
        return label.decode()
    if not isinstance(label, str | int | float):
        raise TypeError(f"{name}={label!r} is not a label. Pass one number, boolean or string.")
    return label


class _Labels(tuple[Label, ...]):
    """They have been checked, so a state that is made from another need not check them again."""

    __slots__ = ()


def as_labels(labels: ArrayLike) -> tuple[Label, ...]:
    if type(labels) is _Labels:
        return labels
    array = as_array(labels, "labels")
    if array.ndim != 1 or array.shape[0] == 0:
        raise ValueError(f"labels has shape {tuple(array.shape)}. Pass a flat list of at least one label.")
    if array.shape[0] > MAX_LABELS:
        raise ValueError(
            f"labels has {array.shape[0]:,} entries, over the limit of {MAX_LABELS:,}. Pass those that occur, "
            "or give an Accumulator num_classes=."
        )
    items = to_host(array).tolist()
    items = [item.decode() for item in items] if isinstance(items[0], bytes) else items
    if len(set(items)) < len(items):
        raise ValueError(f"labels={listing(items)} repeats a label. Pass each one once.")
    return _Labels(items)
