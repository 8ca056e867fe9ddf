"""What a resample draws: rows, or whole groups, perhaps within strata."""

from typing import Literal, NamedTuple

import numpy as np

from .._array import Array, ArrayLike, arange, as_index, has_time_index, namespace, sort_by, tally, to_host, widen
from .._intake import Rows, as_codes, as_count, check_choice
from .._intake.keys import as_keys

BlockSize = int | Literal["auto"] | None


class Coding(NamedTuple):
    codes: Array
    bound: int


class Units(NamedTuple):
    """Units are numbered so that each stratum's are consecutive."""

    of_row: Array | None
    """None if row i is unit i."""
    bounds: np.ndarray
    """Where each stratum starts, and where the last one stops."""
    are_groups: bool

    @property
    def n_units(self) -> int:
        return int(self.bounds[-1])

    def of_records(self, row: Array | None) -> Array | None:
        """The unit of records that come from these rows, where None means that record i has the number i."""
        return self.of_row if row is None else row if self.of_row is None else self.of_row[row]


class Layout(NamedTuple):
    """What is known of each row."""

    n_rows: int
    group: Coding | None = None
    stratum: Coding | None = None
    frequency: Array | None = None
    """How many observations the row stands for."""
    block_size: BlockSize = None
    """If the rows are in time order."""
    time: Array | None = None
    """With blocks: its place among all the rows."""

    def at(self, rows: Array) -> "Layout":
        group, stratum = (None if x is None else Coding(x.codes[rows], x.bound) for x in (self.group, self.stratum))
        frequency, time = (None if x is None else x[rows] for x in (self.frequency, self.time))
        return Layout(rows.shape[0], group, stratum, frequency, self.block_size, time)


def layout_of(
    rows: Rows, groups: ArrayLike | None, stratify: bool | ArrayLike, frequency_weights: bool, block_size: BlockSize
) -> Layout:
    """`block_size` is as `checked_block_size` gives it."""
    n, group = rows.truth.shape[0], None if groups is None else row_labels(groups, "groups", rows)
    frequency, stratum = _frequencies(rows) if frequency_weights else None, _strata(stratify, rows)
    if block_size is None:
        return Layout(n, group, stratum, frequency if group is None else None)  # a group keeps all its observations
    if stratum is not None:
        raise ValueError(
            "stratify cannot keep the strata's sizes when blocks of rows in time order are drawn. Leave stratify out, "
            "or pass block_size=1 if the rows are independent."
        )
    return Layout(n, block_size=block_size, time=arange(n, rows.truth))


def checked_block_size(block_size: BlockSize, timed: ArrayLike, groups: ArrayLike | None, n_rows: int) -> BlockSize:
    """None if the rows are not to be taken as a series. `timed` is the argument that may have a time index."""
    if block_size is None:
        return "auto" if groups is None and n_rows > 1 and has_time_index(timed, rising=True) else None
    if isinstance(block_size, str):
        check_choice("block_size", block_size, ("auto",))
    elif (block_size := as_count("block_size", block_size)) == 1:
        return None
    elif 2 * block_size > n_rows:
        raise ValueError(
            f"block_size={block_size:,} leaves under two whole blocks in {n_rows:,} rows. "
            "Pass block_size='auto', or a smaller one."
        )
    if groups is not None:
        raise ValueError(
            "groups and block_size each say which rows to draw together. Pass groups alone for independent groups, "
            "each of which keeps its order in time, or block_size alone for one series."
        )
    return block_size


def row_labels(data: ArrayLike, name: str, rows: Rows) -> Coding:
    """Labels, given for each row or for each element, as a code for each row."""
    codes, bound = as_codes(as_keys(data, name).data, name, rows.prediction, rows.arguments[1])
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


def number_units(layout: Layout, like: Array) -> Units:
    xp, (n, group, stratum) = namespace(like), layout[:3]
    if group is not None:
        sizes = tally((group.codes,), (group.bound,))
        number = xp.cumulative_sum(as_index(sizes > 0))
        n, unit = int(number[-1]), (number - 1)[group.codes]
    if stratum is None:
        return Units(None if group is None else unit, np.array([0, n]), group is not None)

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
    return Units(position if group is None else position[unit], bounds, group is not None)


def _strata(stratify: bool | ArrayLike, rows: Rows) -> Coding | None:
    if stratify is None or isinstance(stratify, bool | np.bool):
        if not stratify:
            return None
        try:
            return row_labels(rows.truth, rows.arguments[0], rows)
        except ValueError as error:
            raise ValueError(
                f"stratify=True needs one class label a row in {rows.arguments[0]}: {error} "
                "Or pass stratify= an array with a label for each row."
            ) from None
    return row_labels(stratify, "stratify", rows)


def _frequencies(rows: Rows) -> Array:
    weight, n = rows.weight, rows.truth.shape[0]
    if weight is None or weight.shape not in ((n,), (n, 1)):
        raise ValueError("frequency_weights=True needs sample_weight, with the number of observations in each row.")
    xp = namespace(weight)
    if xp.any(weight != xp.floor(weight)) or xp.sum(weight) > 2.0**53:
        raise ValueError(
            "sample_weight must hold whole numbers, which sum to at most 2^53, with frequency_weights=True. "
            "Leave that option out for importance weights."
        )
    return xp.reshape(weight, (-1,))
