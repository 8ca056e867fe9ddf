"""Morris's trajectories, on which each step moves one input: how to draw them, and how to recognise them in a table."""

from math import comb
from typing import Any, NamedTuple

import numpy as np

from .._array import changes_in_blocks
from ._distributions import Distributions
from ._input_groups import InputGroups

_MAX_LEVELS, _HEAD = 64, 64


class Trajectories(NamedTuple):
    group: np.ndarray
    """`(inputs,)`: each input's group, or -1 if it never moves."""
    step: np.ndarray
    """`(trajectories, groups)`: the step at which each group moves."""
    start: np.ndarray
    """`(trajectories, inputs)`: the first point, as `end` is the last."""
    end: np.ndarray

    @property
    def block(self) -> int:
        return self.step.shape[1] + 1

    def rows(self, part: slice, points: slice) -> np.ndarray:
        moved = np.arange(self.block)[points, None] > self.step[part][:, None, self.group]
        return np.where(moved, self.end[part, None], self.start[part, None]).reshape(-1, self.group.size)


def draw_trajectories(
    distributions: Distributions, groups: InputGroups, count: int, n_levels: int, rng: np.random.Generator
) -> Trajectories:
    """Each input steps between a level of the lower half and its counterpart in the upper half."""
    n_inputs, half = len(distributions.names), n_levels // 2
    shares = np.repeat(np.linspace(0, 1, n_levels)[:, None], n_inputs, axis=1)
    # A distribution's ends may be infinite, so its levels are the middles of equally likely ranges.
    shares[:, list(distributions.inverse)] = (np.arange(n_levels)[:, None] + 0.5) / n_levels
    levels = distributions.quantiles(shares)
    stuck = (levels[:half] == levels[half:]).any(axis=0) & (levels[0] != levels[-1])
    if unfit := [*distributions.levels, *np.flatnonzero(stuck)]:
        raise ValueError(
            f"bounds for {distributions.names[unfit[0]]!r} is categorical, or too coarse for every step to move it. "
            "Give it a (low, high) pair and round it in the model, or use sobol."
        )
    # Each input takes its levels equally often, so a few trajectories already show all of them.
    low = rng.permuted((np.arange(count)[:, None] + rng.integers(half, size=n_inputs)) % half, axis=0)
    falls = rng.integers(2, size=low.shape) * half
    step = rng.permuted(np.tile(np.arange(len(groups.names)), (count, 1)), axis=1)
    columns = np.arange(n_inputs)
    return Trajectories(groups.group, step, levels[low + falls, columns], levels[low + half - falls, columns])


def find_trajectories(table: np.ndarray) -> Trajectories | None:
    n_rows, n_inputs = table.shape
    for block in range(min(n_inputs + 1, n_rows // 2), 1, -1):
        # A glance at the first trajectory spares most tables a full read.
        could_fit = n_rows % block == 0 and np.count_nonzero(table[1:block] != table[: block - 1]) <= n_inputs
        if could_fit and (found := _with_block(table, block)) is not None:
            return found
    return None


def _with_block(table: np.ndarray, block: int) -> Trajectories | None:
    n_inputs, count = table.shape[1], len(table) // block
    start, end = np.ascontiguousarray(table[::block]), np.ascontiguousarray(table[block - 1 :: block])
    differs = start != end
    (columns,) = differs[0].nonzero()
    step, n_changes, n_steps = changes_in_blocks(table, block)
    # An input that moves does so once on each trajectory.
    if not columns.size or n_changes != count * columns.size or np.count_nonzero(differs[:, columns]) != n_changes:
        return None
    if n_steps == n_changes and block - 1 == n_inputs:
        return Trajectories(np.where(differs[0], np.arange(n_inputs), -1), step, start, end)

    _, first, together = np.unique(step[0, columns], return_index=True, return_inverse=True)
    leaders = columns[first[together]]
    # The steps that move nothing belong to constant inputs. Groups come in the order of their first inputs.
    idle = np.flatnonzero(~differs[0])[: block - 1 - first.size]
    if (
        n_steps != count * first.size
        or idle.size + first.size < block - 1
        or (step[:, columns] != step[:, leaders]).any()
    ):
        return None
    heads, group = np.union1d(leaders, idle), np.full(n_inputs, -1)
    group[columns] = heads.searchsorted(leaders)
    return Trajectories(group, step[:, heads], start, end)


def read_trajectories(table: np.ndarray) -> Trajectories:
    if (found := find_trajectories(table)) is None:
        raise ValueError(
            "The rows of X do not form two or more Morris trajectories, on which each input moves once, in a step of "
            "its own or of its group. Pass all the rows from morris_samples or SALib, in their order, with no column "
            "but the inputs and enough digits to show each step, and NaN in y for a failed run."
        )
    return found


def count_levels(trajectories: Trajectories, names: list[Any], given: int | None, head: int | None = _HEAD) -> int:
    """The levels of the grid on which the trajectories lie. The first `head` show them all, unless they are many."""
    (moving,) = np.nonzero(trajectories.group >= 0)
    start, end = (x[:head].T[moving].astype(np.float64) for x in (trajectories.start, trajectories.end))
    low, high = np.sort(np.minimum(start, end)), np.maximum(start, end)
    if (overlaps := low[:, -1] > high.min(axis=1)).any():
        raise ValueError(
            f"The rows of X do not form Morris trajectories: column {names[moving[overlaps.argmax()]]!r} does not step "
            "between the lower and the upper half of a grid. Pass rows from morris_samples, or from SALib with an even "
            "number of levels. For other rows, use sobol_from_data or pawn."
        )
    lengths = abs(end - start)
    length = lengths[:, :1]
    seen = 1 + int(np.count_nonzero(np.diff(low) > 1e-6 * length, axis=1).max())
    if head is not None and 16 * seen > head:
        return count_levels(trajectories, names, given, None)
    if given is not None:
        if given < 2 * seen:
            raise ValueError(f"n_levels={given}, but X has at least {2 * seen} levels. Pass that, or leave it out.")
        return given
    # A few random trajectories can miss a level of every input. An even grid then shows in those that were seen.
    count, n_inputs = start.shape[1], len(start)
    for half in range(seen, _MAX_LEVELS // 2 + 1):
        if half > seen and min(1, comb(half, seen) * (seen / half) ** count) ** n_inputs < 1e-6:
            break
        if half == seen and ((seen + 1) * (seen / (seen + 1)) ** count) < 1e-6 ** (1 / n_inputs):
            break
        places = (low - low[:, :1]) / length * half
        if np.allclose(lengths, length, 1e-4, 0) and abs(places - places.round()).max() < 1e-4 * half:
            return 2 * half
    return 2 * seen
