"""Rows in time order, which are drawn in blocks of neighbours."""

from math import ceil, inf
from typing import Any

import numpy as np

from .._array import arange
from .dependence import Series, stretch_length
from .design import changes_without
from .statistics import Statistic
from .units import Coding, Layout

_LEAST_BLOCKS = 4


def in_blocks(
    statistics: list[Statistic], layout: Layout, estimates: dict[Any, Any], share: float = 1
) -> tuple[Layout, dict[Any, Series], str]:
    """The layout with its blocks as groups, each cell's influences in time order, and what to add to a method's name.

    Blocks cut the dependence across their ends, so a cell's interval is widened to what its influences call for.
    """
    if layout.block_size is None:
        return layout, {}, ""
    n, row = layout.n_rows, arange(layout.n_rows, statistics[0].like)
    stretch = stretch_length(n)
    changes = changes_without(Coding(row // stretch, ceil(n / stretch)), statistics, estimates)
    if layout.block_size == "auto":
        series = {key: _series(change, n, inf) for key, change in changes.items()}
        n_blocks = min(n, max(_LEAST_BLOCKS, 1 + min(x.degrees() for x in series.values())))
        blocks, name = Coding(row * n_blocks // n, n_blocks), f", auto blocks of {round(n / n_blocks)}"
    else:
        size = layout.block_size if share == 1 else max(1, min(layout.block_size, n // _LEAST_BLOCKS))
        blocks, name = Coding(row // size, ceil(n / size)), f", blocks of {size}"
        series = {key: _series(change, n, blocks.bound - 1) for key, change in changes.items()}
    return Layout(n, blocks), series, name


def _series(change: np.ndarray, n_rows: int, most_degrees: float) -> Series:
    if change.ndim > 1:  # a curve, which moves with the sum of its points
        change = change.sum(axis=1)
    return Series(change * (1 - 1 / change.size), n_rows, most_degrees)
