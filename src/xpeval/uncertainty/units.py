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

    def totals(self, weight: Array | None = None) -> Array:
        return tally((self.codes,), (self.bound,), weight)

    def occurring(self) -> tuple["Coding", Array]:
        """Numbered anew without the codes that do not occur, and how often each old code does."""
        number = namespace(self.codes).cumulative_sum(as_index((sizes := self.totals()) > 0))
        n = int(number[-1])
        return self if n == self.bound else Coding((number - 1)[as_index(self.codes)], n), sizes

    def crossed(self, other: "Coding") -> "Coding":
        """With a code for each pair of codes: bytes if those fit, which are several times quicker to make."""
        xp, bound = namespace(self.codes), self.bound * other.bound
        first, second = (xp.astype(x.codes, xp.uint8) if bound < 256 else as_index(x.codes) for x in (self, other))
        return Coding(first * other.bound + second, bound)

    def n_distinct(self, unit: Array) -> np.ndarray:
        """How many units have each code."""
        pairs = namespace(unit).unique_values(unit * self.bound + as_index(self.codes))
        return to_host(Coding(pairs % self.bound, self.bound).totals())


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
    rows: Rows,
    timed: ArrayLike,
    groups: ArrayLike | None = None,
    block_size: BlockSize = None,
    stratify: bool | ArrayLike = False,
    frequency_weights: bool = False,
) -> Layout:
    """`timed` is the argument that may have a time index."""
    check_choice("frequency_weights", frequency_weights, (True, False))
    block_size = checked_block_size(block_size, timed, groups, n := rows.truth.shape[0])
    group = None if groups is None else row_labels(groups, "groups", rows)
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
    """None if the rows are not to be taken as a series."""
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
            "groups, or a metric's queries, and block_size each say which rows to draw together. Pass groups alone "
            "for independent groups, each of which keeps its order in time, or block_size alone for one series."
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
    n, group, stratum, unit = *layout[:3], None
    if group is not None:
        unit, n = group = group.occurring()[0]
    if stratum is None:
        return Units(unit, np.array([0, n]), group is not None)

    if group is not None:
        mean = group.totals(widen(stratum.codes)) / widen(group.totals())
        of_row, stratum = stratum.codes, Coding(as_index(namespace(mean).round(mean)), stratum.bound)
        if namespace(mean).any(stratum.codes[unit] != of_row):
            raise ValueError(
                "A group has rows in more than one stratum, so groups cannot be drawn within strata. "
                "Leave stratify out, or pass it a label that is the same throughout each group."
            )
    _, order = sort_by(stratum.codes, arange(n, like))
    _, position = sort_by(order, arange(n, like))
    bounds = np.unique(np.cumulative_sum(to_host(stratum.totals()), include_initial=True))
    return Units(position if unit is None else position[unit], bounds, group is not None)


def _strata(stratify: bool | ArrayLike, rows: Rows) -> Coding | None:
    if stratify is None or isinstance(stratify, bool | np.bool):
        if not stratify:
            return None
        if not rows.has_truth:
            raise ValueError("stratify=True needs y_true. Leave it out, or pass it an array with a label for each row.")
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
