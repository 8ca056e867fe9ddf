"""Classes and groups, numbered alike on every backend."""

from typing import NamedTuple

import numpy as np

from .._array import (
    Array,
    ArrayLike,
    Entries,
    as_array,
    as_index,
    encode,
    encode_text,
    follow,
    is_text,
    place,
    tally,
    to_host,
)
from .._intake import refuse_non_finite
from .._intake.keys import as_keys


class Labels(NamedTuple):
    values: np.ndarray
    """The sorted labels that occur, on the host."""
    codes: Array
    """Each row's position in `values`, of any integer or boolean type."""
    counts: np.ndarray

    @property
    def size(self) -> int:
        return len(self.values)


def is_vector(x: Array) -> bool:
    return x.ndim == 1 or tuple(x.shape[1:]) == (1,)


def read_labels(data: ArrayLike, name: str, like: Array | None = None) -> Labels:
    """With `like`, the codes go to its device."""
    x = as_array(data, name)
    if not is_vector(x):
        raise ValueError(f"{name} has shape {tuple(x.shape)}. Pass one label for each row.")
    x = x if x.ndim == 1 else x[:, 0]
    encoded = encode_text([x]) if is_text(x) else encode([x])
    if encoded is None:
        refuse_non_finite(x, name)
        raise ValueError(
            f"{name} holds fractional values, where labels are needed. Pass whole numbers, booleans or strings; "
            "to stratify by a continuous value, bin it first."
        )
    values, (codes,) = encoded
    counts = to_host(tally((codes,), (len(values),)))
    if not counts.all():
        number = np.cumsum(counts > 0) - 1
        values, counts = values[counts > 0], counts[counts > 0]
        codes = place(number.astype(np.uint8) if len(values) <= 256 else number, codes)[as_index(codes)]
    return Labels(values, codes if like is None else follow(codes, like, name, "X"), counts)


def read_keys(data: ArrayLike, name: str, like: Array | None = None) -> Labels:
    """Of groups or strata, which may also be dates, bins or 64-bit hashes. Their `values` then mean nothing."""
    return read_labels(as_keys(data, name).data, name, like)


def class_counts(groups: Labels, classes: Labels | None) -> Entries:
    """How many rows of each class each group has."""
    if classes is None:
        return Entries(np.arange(groups.size + 1), np.zeros(groups.size, np.int64), groups.counts)
    if groups.size * classes.size <= 4 * groups.codes.shape[0]:
        table = to_host(tally((groups.codes, classes.codes), (groups.size, classes.size))).ravel()
        cells = np.flatnonzero(table)
        counts = table[cells]
    else:
        cells, _, counts = read_labels(as_index(groups.codes) * classes.size + as_index(classes.codes), "groups")
    group = cells // classes.size
    starts = np.cumulative_sum(np.bincount(group), include_initial=True)
    return Entries(starts, cells - group * classes.size, counts)
