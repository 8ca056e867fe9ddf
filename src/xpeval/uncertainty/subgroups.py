"""The rows of each subgroup."""

from itertools import pairwise
from typing import Any

import numpy as np

from .._array import Array, ArrayLike, arange, as_array, is_text, kind, namespace, sort_by, tally, to_host
from .._intake import Rows
from .units import row_labels

MAX_SUBGROUPS = 1000


def split_rows(by: ArrayLike, rows: Rows) -> dict[Any, Array]:
    """Each label that occurs, in sorted order, with the rising indices of its rows."""
    labels = as_array(by, "by")
    codes, bound = row_labels(labels, "by", rows)
    sizes = to_host(tally((codes,), (bound,)))
    if (found := np.count_nonzero(sizes)) > MAX_SUBGROUPS:
        raise ValueError(
            f"by has {found:,} different values, over the limit of {MAX_SUBGROUPS:,} subgroups. Bin the values, "
            "or pass them as groups= if they are clusters to resample."
        )
    index = arange(codes.shape[0], codes)
    _, order = sort_by(codes * codes.shape[0] + index, index)
    bounds = np.unique(np.cumulative_sum(sizes, include_initial=True)).tolist()
    members = [order[start:stop] for start, stop in pairwise(bounds)]
    return {_label(labels, int(own[0])): own for own in members}


def _label(labels: Array, row: int) -> Any:
    if is_text(labels):
        text = labels[row, ...].flat[0]
        return text.decode(errors="backslashreplace") if isinstance(text, bytes) else str.__str__(text)
    value = namespace(labels).reshape(labels[row, ...], (-1,))[0]
    return bool(value) if kind(labels) == "bool" else int(value)
