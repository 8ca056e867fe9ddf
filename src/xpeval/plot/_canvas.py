"""The axes to draw on, and the size of a figure that is made for a plot."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from .._display import Axes as Axes

Size: TypeAlias = tuple[float, float]
"""Inches, inside the frame of the axes."""

SQUARE, WIDE = (4.0, 4.0), (5.0, 3.4)
MAX_PANELS = 36
_SIZES: WeakKeyDictionary[Any, Size] = WeakKeyDictionary()
"""What was last asked of each figure's canvas."""


@contextmanager
def canvas(ax: Axes | None, size: Size = WIDE) -> Iterator[Axes]:
    """`ax`, or the axes of a new figure, which grows afterwards so that long names take no room from the data."""
    try:
        from matplotlib import axes
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "Plots need Matplotlib. Install it with: pip install matplotlib", name="matplotlib"
        ) from error
    if ax is not None:
        if not isinstance(ax, axes.Axes):
            raise TypeError(f"ax is a {type(ax).__name__}. Pass one Matplotlib Axes, and other options by keyword.")
        _SIZES[ax.figure] = size
        yield ax
        if is_ours(ax):
            _fit(ax.figure, size)
        return

    from matplotlib import pyplot

    figure, ax = pyplot.subplots(figsize=size, layout="constrained")
    figure.set_gid(_mark(figure))
    _SIZES[figure] = size
    try:
        yield ax
        _fit(figure, size)
    except BaseException:
        pyplot.close(figure)  # a notebook would show it beside the error
        raise


def is_ours(ax: Axes) -> bool:
    """Whether the figure grows to make room for what stands beside the axes: not once the user has sized it."""
    return bool(ax.figure.get_gid() == _mark(ax.figure))


def _mark(figure: Any) -> str:
    return "xpeval-{:.1f}x{:.1f}".format(*figure.bbox.size / figure.dpi)


def inches(ax: Axes, size: Size = WIDE) -> Size:
    """The size that `ax` will have, if `size` was asked of its canvas."""
    return size if is_ours(ax) else (ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi)


@contextmanager
def at_final_size(ax: Axes) -> Iterator[None]:
    """To measure what fits inside axes whose figure has yet to grow."""
    if not is_ours(ax) or (place := ax.get_subplotspec()) is None or ax.figure not in _SIZES:
        yield
        return
    width, height = np.array(_SIZES[ax.figure]) * ax.figure.dpi / ax.figure.bbox.size
    ax.set_position((0, 0, width, height))
    try:
        yield
    finally:
        ax.set_subplotspec(place)
        ax.set_in_layout(True)


def check_panels(n: int, mend: str) -> None:
    if n > MAX_PANELS:
        raise ValueError(f"The plot would have {n:,} panels, over the limit of {MAX_PANELS}. {mend}")


def panels(ax: Axes, n: int, max_columns: int = 3) -> list[Axes]:
    """The place of `ax`, shared among `n` axes, of which it becomes the first."""
    if n == 1:
        return [ax]
    if not is_ours(ax):  # the room is fixed, so stack panels that would be too narrow for their labels
        max_columns = max(1, min(max_columns, round((n * ax.bbox.width / ax.bbox.height / 1.5) ** 0.5)))
    n_rows = ceil(n / max_columns)
    shape, figure, place = (n_rows, ceil(n / n_rows)), ax.figure, ax.get_subplotspec()
    grid: Any
    gaps: dict[str, Any] = {} if figure.get_layout_engine() else {"wspace": 0.4, "hspace": 0.6}
    if place is None:
        box = ax.get_position()
        grid = figure.add_gridspec(*shape, left=box.x0, right=box.x1, bottom=box.y0, top=box.y1, **gaps)
    else:
        grid = place.subgridspec(*shape, **gaps)
    ax.set_subplotspec(grid[0])
    return [ax, *(figure.add_subplot(grid[i]) for i in range(1, n))]


def starts_row(ax: Axes, among: list[Axes]) -> bool:
    place = ax.get_subplotspec()
    return len(among) == 1 or place is None or bool(place.is_first_col())


def _fit(figure: Any, size: Size) -> None:
    n_rows, n_columns = figure.axes[0].get_gridspec().get_geometry()
    figure.set_size_inches(n_columns * size[0], n_rows * size[1])
    # By row and column: what reaches beyond the frame on the left, bottom, right and top.
    margins = np.zeros((n_rows, n_columns, 4))
    for ax in figure.axes:
        if (place := ax.get_subplotspec()) is not None and place.get_geometry()[:2] == (n_rows, n_columns):
            # A frame of the final size, against which rotated names and tall legends are measured.
            ax.set_position((0, 0, 1 / n_columns, 1 / n_rows))
            beyond = np.abs(ax.get_tightbbox(for_layout_only=True).extents - ax.bbox.extents) / figure.dpi
            margins[place.rowspan.start, place.colspan.start] = beyond
            ax.set_subplotspec(place)
            ax.set_in_layout(True)
    width = margins[..., ::2].max(axis=0).sum() + n_columns * (size[0] + 0.15)
    height = margins[..., 1::2].max(axis=1).sum() + n_rows * (size[1] + 0.15)
    figure.set_size_inches(round(width, 1), round(height, 1))
    figure.set_gid(_mark(figure))
