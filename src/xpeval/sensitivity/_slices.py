"""Where to cut an input's sorted values into slices."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._array import Ranking, Runs

MAX_SLICES = 10_000


class Slices(NamedTuple):
    """Slice i holds the ranks `bounds[i]:bounds[i + 1]`, whose values run from `low[i]` to `high[i]`."""

    bounds: np.ndarray
    low: np.ndarray
    high: np.ndarray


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
