"""What a resample draws: rows, or whole groups, perhaps within strata."""

from typing import NamedTuple

import numpy as np

from .._array import Array, ArrayLike, arange, as_index, namespace, sort_by, tally, to_host, widen
from .._intake import Rows, as_codes


class Coding(NamedTuple):
    codes: Array
    bound: int

    def at(self, rows: Array | None) -> "Coding":
        return self if rows is None else Coding(self.codes[rows], self.bound)


class Units(NamedTuple):
    """Units are numbered so that each stratum's are consecutive."""

    of_record: Array | None
    """None if record i is unit i."""
    bounds: np.ndarray
    """Where each stratum starts, and where the last one stops."""


def row_labels(data: ArrayLike, name: str, rows: Rows) -> Coding:
    """Groups or strata, given for each row or for each element, as a code for each row."""
    codes, bound = as_codes(data, name, rows.prediction, rows.arguments[1])
    xp, n = namespace(codes), rows.truth.shape[0]
    if codes.shape not in ((n,), (n, 1), rows.truth.shape):
        raise ValueError(
            f"{name} has shape {tuple(codes.shape)}, but {rows.arguments[0]} has shape {tuple(rows.truth.shape)}. "
            "Pass one label for each row."
        )
    codes = xp.reshape(codes, (n, -1))
    if codes.shape[1] > 1 and xp.any(codes != codes[:, :1]):
        raise ValueError(
            f"{name} differs within a row, but resampling keeps each index of axis 0 whole. "
            f"Pass {name}= with one label for each row, or flatten the inputs."
        )
    return Coding(codes[:, 0], bound)


def number_units(group: Coding | None, stratum: Coding | None, like: Array) -> Units:
    """From each record's group and stratum. Without groups, each record of `like` is a unit."""
    xp, n = namespace(like), like.shape[0]
    if group is not None:
        sizes = tally((group.codes,), (group.bound,))
        number = xp.cumulative_sum(as_index(sizes > 0))
        n, unit = int(number[-1]), (number - 1)[group.codes]
    if stratum is None:
        return Units(None if group is None else unit, np.array([0, n]))

    of_unit = stratum.codes
    if group is not None:
        of_unit = as_index(xp.round(tally((unit,), (n,), widen(stratum.codes)) / widen(sizes[sizes > 0])))
        if xp.any(of_unit[unit] != stratum.codes):
            raise ValueError(
                "A group has rows in more than one stratum, so groups cannot be drawn within strata. "
                "Leave stratify out, or pass it a label that is the same throughout each group."
            )
    _, order = sort_by(of_unit, arange(n, like))
    _, position = sort_by(order, arange(n, like))
    bounds = np.unique(np.cumulative_sum(to_host(tally((of_unit,), (stratum.bound,))), include_initial=True))
    return Units(position if group is None else position[unit], bounds)
