"""Saltelli's design: how its rows are laid out, and how to recognise it in a table."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._array import Array, first_mismatch, namespace, place, to_host, widen

N_SCRAMBLES = 8
_GLANCE = 2
_TELLING = 16
"""So many values of independent scrambles do not take turns by chance."""


class SobolDesign(NamedTuple):
    """Each sample is a block of rows made from two points, A and B.

    They are A, then A with each group of inputs taken from B, for the second order B with each taken from A, and B.
    """

    group: np.ndarray
    """`(inputs,)`: each input's group, or -1 if it never moves."""
    n_groups: int
    second_order: bool

    @property
    def block(self) -> int:
        return 2 + self.n_groups * (1 + self.second_order)

    def rows(self, pairs: Array, points: slice) -> Array:
        """Those rows of each sample's block, one block after the other, from `(samples, 2, inputs)`."""
        xp, row = namespace(pairs), np.arange(points.start, points.stop)
        rows = xp.take(pairs, place((row > self.n_groups).astype(np.int64), pairs), axis=1)
        for side in range(1 + self.second_order):
            at = 1 + side * self.n_groups + self.group - points.start
            for i in np.flatnonzero((at >= 0) & (at < row.size)).tolist():
                rows[:, int(at[i]), i] = pairs[:, 1 - side, i]
        return xp.reshape(rows, (-1, pairs.shape[2]))

    def first_fault(self, table: Array) -> tuple[int, int, int] | None:
        """The row and column of the first cell that breaks the design, and the row that it should repeat."""
        xp, count = namespace(table), table.shape[1]
        row = np.arange(self.block)[:, None]
        from_b = (row > self.n_groups) ^ (
            (row > 0) & (row < self.block - 1) & ((row - 1) % self.n_groups == self.group)
        )
        source = (from_b * (self.block - 1) * count + np.arange(count)).ravel()
        n = table.shape[0] // self.block
        # A wrong design fails within the first samples, before a table that is stored by column is copied.
        for stop in dict.fromkeys([min(n, _GLANCE), n]):
            if (at := first_mismatch(xp.reshape(table[: stop * self.block, :], (stop, -1)), source)) is not None:
                sample, cell = divmod(at, source.size)
                return at // count, at % count, sample * self.block + int(source[cell]) // count
        return None


def is_one_sequence(table: Array, design: SobolDesign) -> bool:
    """Whether the samples are a single Sobol sequence, whose two halves take turns along every input."""
    half = 1 << (table.shape[0] // design.block).bit_length() - 2
    for column in np.flatnonzero(design.group >= 0).tolist() if half >= _TELLING else ():
        halves = np.sort(to_host(widen(table[: 2 * half * design.block : design.block, column])).reshape(2, half))
        if np.count_nonzero(np.diff(halves[0])) >= _TELLING - 1:
            return bool((np.maximum(*halves)[:-1] <= np.minimum(*halves)[1:]).all())
    return False


def find_design(table: Array) -> SobolDesign | None:
    return next((design for design in _candidates(table, whole=True) if design.first_fault(table) is None), None)


def read_design(table: Array, names: list[Any]) -> SobolDesign:
    if (design := find_design(table)) is not None:
        return design
    reason, best = "", 0
    for design in _candidates(table, whole=False):
        row, column, source = design.first_fault(table) or (table.shape[0], -1, -1)
        if row >= max(design.block, best):
            best, reason = row, f" It starts as one with blocks of {design.block} rows, but "
            reason += (
                f"its {row:,} rows leave the last block short."
                if column < 0
                else f"row {row} does not repeat row {source} in column {names[column]!r}."
            )
    raise ValueError(
        f"The rows of X do not form a Sobol design of at least two samples.{reason} Pass all the rows from "
        "sobol_samples or SALib, in their order and with no column but the inputs, and NaN in y for a failed run. "
        "For other rows, use sobol_from_data or pawn."
    )


def _candidates(table: Array, whole: bool) -> Iterator[SobolDesign]:
    """The designs that could fit. Unless `whole`, those without groups may have lost rows."""
    n_rows, count = table.shape
    for n_groups in range(count, 0, -1):
        for second_order in (False, True):
            block = 2 + n_groups * (1 + second_order)
            if n_rows >= 2 * block and (n_rows % block == 0 or (n_groups == count and not whole)):
                yield SobolDesign(_groups(table, block, n_groups), n_groups, second_order)


def _groups(table: Array, block: int, n_groups: int) -> np.ndarray:
    """Each input's group, read from the first sample in which A and B differ: levels and rounded digits can tie."""
    xp, n, group = namespace(table), table.shape[0] // block, np.full(table.shape[1], -1)
    start = 0
    while start < n and (group < 0).any():
        stop = min(n, 8 * start + 1)
        differs = (
            table[start * block : stop * block : block, :] != table[(start + 1) * block - 1 : stop * block : block, :]
        )
        differs = to_host(differs) & (group < 0)
        for sample in np.unique(differs.argmax(axis=0)[differs.any(axis=0)]).tolist():
            rows = table[(start + sample) * block : (start + sample) * block + 1 + n_groups, :]
            moved = to_host(xp.not_equal(rows[1:, :], rows[:1, :]))
            group = np.where(differs[sample] & (group < 0), moved.argmax(axis=0), group)
        start = stop
    return group
