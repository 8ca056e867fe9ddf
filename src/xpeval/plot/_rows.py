"""Plots with a named row for each thing: forests and bars."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._canvas import Axes, Size, is_ours
from ._style import BLUE, grid
from ._text import MAX_TICKS, PLAIN, name_ticks


def size_for(n_rows: float, width: float = 4.5) -> Size:
    return width, float(np.clip(0.32 * n_rows + 0.3, 1.1, 0.2 * MAX_TICKS))


def name_rows(ax: Axes, names: Sequence[Any], shown: bool = True) -> None:
    """Row 0 is at the top."""
    name_ticks(ax.yaxis, names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0, labelleft=shown)
    ax.locator_params(axis="x", nbins=5)
    grid(ax, "x")


def intervals(ax: Axes, at: Any, estimate: Any, low: Any, high: Any, colour: Any = BLUE, **style: Any) -> None:
    """A dot and a line for each. Those that are undefined say so, since a gap could pass for an oversight."""
    ax.hlines(at, low, high, color=colour, linewidth=1.6)
    ax.plot(estimate, at, **{"marker": "o", "markersize": 5, "linestyle": "none", "color": colour, **style})
    for row in np.asarray(at)[np.isnan(estimate)][:MAX_TICKS]:
        remark(ax, row, "undefined", colour)


def remark(ax: Axes, row: float, text: str, colour: Any = "#777777") -> None:
    where = ax.get_yaxis_transform()
    ax.text(0.02, row, text, transform=where, va="center", color=colour, fontsize="small", style="italic", **PLAIN)


def figures(ax: Axes, texts: Sequence[str]) -> None:
    """A column of numbers beside the rows, if the figure can grow for it."""
    place: dict[str, Any] = {"xycoords": ax.get_yaxis_transform(), "textcoords": "offset points"}
    for row, text in enumerate(texts if is_ours(ax) and len(texts) <= MAX_TICKS else ()):
        ax.annotate(text, (1, row), (6, 0), va="center", fontsize="small", annotation_clip=False, **place, **PLAIN)
