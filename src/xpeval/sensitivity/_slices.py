"""Cutting each input's sorted values into slices."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._array import (
    Array,
    Ranking,
    Runs,
    block_size,
    column_rankings,
    compact,
    follow,
    namespace,
    parallel_map,
    ranking,
    spans,
    thread_count,
    threads_for,
)
from .._intake import first_offender
from ._inputs import Inputs, split_missing

MAX_SLICES = 10_000
_LONG, _WIDE_BLOCK = 2**18, 24


class Slices(NamedTuple):
    """Slice i holds the ranks `bounds[i]:bounds[i + 1]`, whose values run from `low[i]` to `high[i]`."""

    bounds: np.ndarray
    low: np.ndarray
    high: np.ndarray


class Sliced(NamedTuple):
    """One input."""

    groups: Array
    """`(rows,)`: each row's slice."""
    sizes: np.ndarray
    conditions: list[Any]


def input_blocks(inputs: Inputs, like: Array, at_least: int = 1) -> list[slice]:
    """The inputs to slice together. A long table is read in few passes, since each fetches it from memory again."""
    count = _WIDE_BLOCK if inputs.n_rows >= _LONG else max(4, thread_count())
    return spans(len(inputs.names), max(at_least, count, block_size(like) // (4 * inputs.n_rows)))


def slice_inputs(inputs: Inputs, block: slice, n_slices: int, missing: str, like: Array) -> list[Sliced]:
    """The slices of a block of inputs, on the device of `like`."""
    ranked = None if inputs.numeric is None else column_rankings(follow(inputs.numeric[:, block], like, "X", "y"))

    def of_input(index: int) -> Sliced | ValueError:
        try:
            return _slice(
                inputs, index, None if ranked is None else ranked(index - block.start), n_slices, missing, like
            )
        except ValueError as error:  # so that the first bad column is the one named, whichever thread is quickest
            return error

    sliced = []
    for found in parallel_map(of_input, range(block.start, block.stop), threads_for(like)):
        if isinstance(found, ValueError):
            raise found
        sliced.append(found)
    return sliced


def _slice(inputs: Inputs, index: int, ranked: Ranking | None, n_slices: int, missing: str, like: Array) -> Sliced:
    column, absent, xp = inputs.column(index), None, namespace(like)
    if ranked is None:
        values = compact(follow(column.values, like, "X", "y"))
        present, absent = split_missing(values)
        if absent is not None and missing == "raise":
            raise ValueError(
                f"{inputs.describe(index)} holds NaN or a missing value in row {first_offender(values, absent)[1]}. "
                'Remove or fill such rows, or pass missing="slice" to give them a slice of their own.'
            )
        if not present.shape[0]:
            return Sliced(xp.zeros(values.shape, dtype=xp.uint8, device=like.device), np.array(values.shape), [None])
        ranked = ranking(present)

    is_categorical = index in inputs.categorical
    bounds, low, high = (
        slice_per_value(ranked, inputs.describe(index)) if is_categorical else equal_slices(ranked, n_slices)
    )
    sizes = bounds[1:] - bounds[:-1]
    conditions = [a if a == b else (a, b) for a, b in zip(column.shown(low), column.shown(high), strict=True)]
    dtype = xp.uint8 if sizes.size < 256 else xp.int32
    found = xp.astype(ranked.bucketize(high), dtype, copy=False)
    if absent is None:
        return Sliced(found, sizes, conditions)
    groups = xp.full(absent.shape, sizes.size, dtype=dtype, device=like.device)
    groups[~absent] = found
    return Sliced(groups, np.append(sizes, inputs.n_rows - bounds[-1]), [*conditions, None])


def check_slice_count(name: str, count: int) -> int:
    if count > MAX_SLICES:
        raise ValueError(f"{name}={count} is over the limit of {MAX_SLICES:,}. Pass fewer; 10 suits most data.")
    return count


def slice_per_value(ranking: Ranking, column: str) -> Slices:
    if (runs := ranking.all_runs(MAX_SLICES)) is None:
        raise ValueError(
            f"{column} is categorical, with more than the limit of {MAX_SLICES:,} distinct values. "
            "Drop it if it is an identifier, or group its rare values."
        )
    return _of_runs(runs)


def equal_slices(ranking: Ranking, n_slices: int) -> Slices:
    """Slices as equal as ties allow, or one for each value if there are at most `n_slices` of those."""
    n = ranking.size
    bounds = _even_cuts(0, n, min(n, n_slices))
    slices, ends = _between(ranking, bounds)
    if (ends.stop[bounds.size - 1 :] == bounds[1:]).all():
        return slices
    if (runs := ranking.all_runs(n_slices)) is not None:
        return _of_runs(runs)

    # A tie as large as a slice reaches an end of one of those. It stands alone, and the rest is cut evenly again.
    nominal = n / n_slices
    large = ends.stop - ends.start >= nominal
    fences = np.unique(np.concatenate([[0, n], ends.start[large], ends.stop[large]]))
    lengths = np.diff(fences)
    parts = np.where(np.isin(fences[:-1], ends.start[large]), 1, np.maximum(1, np.round(lengths / nominal))).astype(int)
    cuts = np.concatenate([_even_cuts(*span, count)[:-1] for span, count in zip(pairwise(fences), parts, strict=True)])
    _, start, stop = ranking.runs_at(cuts)
    bounds = np.unique(np.append(np.where(cuts - start <= stop - cuts, start, stop), n))
    return _between(ranking, _join_slivers(np.diff(bounds).tolist(), nominal, n_slices))[0]


def _of_runs(runs: Runs) -> Slices:
    return Slices(np.append(0, runs.stop), runs.value, runs.value)


def _even_cuts(start: int, stop: int, count: int) -> np.ndarray:
    length = stop - start
    return np.arange(start * count + count // 2, (stop + 1) * count, length)[: count + 1] // count


def _between(ranking: Ranking, bounds: np.ndarray) -> tuple[Slices, Runs]:
    ends = ranking.runs_at(np.concatenate((bounds[:-1], bounds[1:] - 1)))
    return Slices(bounds, ends.value[: bounds.size - 1], ends.value[bounds.size - 1 :]), ends


def _join_slivers(sizes: list[int], nominal: float, n_slices: int) -> np.ndarray:
    """Bounds after each slice under half the nominal size has joined its smaller neighbour."""
    # Beside one dominant tie the slivers are all the variation there is, and joining them would hide the input.
    least = nominal / 2 if sum(size >= nominal / 2 for size in sizes) > 1 else 0
    while (smallest := min(sizes)) < least or len(sizes) > n_slices:
        at = sizes.index(smallest)
        neighbour = min((i for i in (at - 1, at + 1) if 0 <= i < len(sizes)), key=sizes.__getitem__)
        sizes[neighbour] += smallest
        del sizes[at]
    return np.cumsum([0, *sizes])
