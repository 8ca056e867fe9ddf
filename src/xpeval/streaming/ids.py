"""Counting a row once, however often a sampler repeats it."""

from hashlib import blake2b

import numpy as np

from .._array import (
    Array,
    ArrayLike,
    arange,
    as_array,
    as_identifiers,
    as_index,
    encode_text,
    follow,
    is_text,
    kind,
    namespace,
)
from .._intake import Elements


def element_ids(ids: ArrayLike, elements: Elements) -> tuple[Array, Array]:
    """An int64 id for each element, and whether it is the first of its row."""
    rows, x = elements.rows, as_array(as_identifiers(ids), "ids")
    if is_text(x):
        text, (codes,) = encode_text([x])
        digests = b"".join(blake2b(item.encode(errors="surrogatepass"), digest_size=8).digest() for item in text)
        x = np.frombuffer(digests, "<i8")[codes]
    elif kind(x) != "int":
        raise TypeError(f"ids has dtype {x.dtype}. Pass integers or strings, such as each row's index in the data set.")
    x, n, length = as_index(follow(x, elements.truth, "ids", "y_pred")), rows.truth.shape[0], elements.truth.shape[0]
    xp, per_row = namespace(x), elements.origin.per_row
    if x.shape not in ((n,), (n, 1)) and (x.shape != rows.truth.shape or elements.truth.ndim == 2):
        each = "" if elements.truth.ndim == 2 else ", or for each element"
        raise ValueError(f"ids has shape {tuple(x.shape)}, but there are {n} rows. Pass one id for each row{each}.")
    return xp.reshape(xp.broadcast_to(xp.reshape(x, (n, -1)), (n, per_row)), (-1,)), arange(length, x) % per_row == 0


def first_occurrences(ids: Array, starts_row: Array, counted: Array | None) -> tuple[Array, Array]:
    """The `counted` elements that lie in the first row to hold their id, in order, and their rows."""
    xp = namespace(ids)
    row = xp.cumulative_sum(as_index(starts_row)) - 1
    element = arange(ids.shape[0], ids) if counted is None else xp.nonzero(counted)[0]
    element = element[xp.argsort(ids[element], stable=True)]
    rising = ids[element]
    first = element[xp.searchsorted(rising, rising)]
    element = xp.sort(element[row[element] == row[first]])
    return element, row[element]
