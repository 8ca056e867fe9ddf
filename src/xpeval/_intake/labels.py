"""Lists of class labels, on the host."""

from collections.abc import Sequence

import numpy as np

from .checks import listing
from .options import Label


def class_array(labels: Sequence[Label] | np.ndarray) -> np.ndarray:
    return np.asarray(labels, dtype=object if isinstance(labels[0], str) else None)


def numbered_classes(count: int) -> np.ndarray:
    """0, 1, 2 and so on. Very many are in 32 bits, since a stream may hold nothing else of their size."""
    return np.arange(count, dtype=np.int32 if count > 2**24 else np.int64)


def is_numbered(labels: np.ndarray) -> bool:
    """Whether they are 0, 1, 2 and so on."""
    return (
        labels.dtype.kind != "O"
        and (labels[0], labels[-1]) == (0, len(labels) - 1)
        and bool((labels[1:] > labels[:-1]).all())
    )


def positions(labels: Sequence[Label] | np.ndarray, classes: np.ndarray, absent: int) -> np.ndarray:
    """Where each label is in `classes`."""
    if isinstance(labels[0], str) != isinstance(classes[0], str):
        raise TypeError(
            f"The labels {listing(labels)} and {listing(classes)} cannot match: some are strings and some are "
            "numbers. Pass labels= in the same form as the data."
        )
    if classes.dtype.kind == "O" or len(labels) + len(classes) < 256:
        index = {label: i for i, label in enumerate(classes.tolist())}
        return np.array([index.get(label, absent) for label in labels], np.int64)
    order = classes.argsort(stable=True)
    found = order[classes.searchsorted(labels, sorter=order).clip(max=len(classes) - 1)]
    return np.where(classes[found] == labels, found, absent)


def stand_in(positive: Label) -> Label:
    """A label for the negative class, where the truth has no example of it."""
    return f"not {positive}" if isinstance(positive, str) else 1 if positive == 0 else 0
