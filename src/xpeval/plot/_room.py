"""Finds a legend room where it covers no data."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ._canvas import Axes, at_final_size
from ._style import GUIDE

_PLACES = ("upper right", "upper left", "lower left", "lower right", "center right", "lower center", "upper center")
_UNDER_THE_LABEL = 0.5
"""Inches from the frame, past the ticks and the name of the axis."""


def move_off_the_data(ax: Axes, box: Any, preferred: str) -> bool:
    """Whether there is a free place inside the axes. Guide lines are no data."""
    with at_final_size(ax):
        data = list(_data(ax))
        for place in _PLACES if preferred == "best" else (preferred, *_PLACES):
            box.set_loc(place)
            extent = box.get_window_extent().padded(3)
            if not any(_touches(extent, *shape) for shape in data):
                return True
    return False


def put_below(ax: Axes, box: Any) -> None:
    """The figure keeps its size, so the axes give up the room."""
    from matplotlib.transforms import ScaledTranslation

    figure: Any = ax.figure
    box.set_bbox_to_anchor((0.5, 0), ax.transAxes + ScaledTranslation(0, -_UNDER_THE_LABEL, figure.dpi_scale_trans))
    if figure.get_figure(root=True).get_layout_engine() is None and (place := ax.get_subplotspec()) is not None:
        whole = place.get_position(figure)
        needed = (box.get_window_extent().height + (_UNDER_THE_LABEL + 0.05) * figure.dpi) / figure.bbox.height
        room = min(max(needed - min(whole.y0, 0.11), 0), whole.height / 2)  # the usual margin holds the label
        ax.set_position((whole.x0, whole.y0 + room, whole.width, whole.height - room))


def _data(ax: Axes) -> Iterator[tuple[Any, str]]:
    """Each thing drawn, as a path on the screen, and whether that is "points", a "line" or an "area"."""
    from matplotlib.collections import LineCollection, PathCollection
    from matplotlib.path import Path

    ax.get_xlim()  # which settles the limits, if they are automatic
    for line in (line for line in ax.lines if str(line.get_color()) != GUIDE["color"] and len(line.get_path())):
        yield (
            line.get_transform().transform_path(line.get_path()),
            "points" if line.get_linestyle() == "None" else "line",
        )
    for patch in ax.patches:
        yield patch.get_transform().transform_path(patch.get_path()), "area"
    for many in ax.collections:
        if isinstance(many, PathCollection):
            yield Path(many.get_offset_transform().transform(many.get_offsets())), "points"
            continue
        kind = "line" if isinstance(many, LineCollection) else "area"
        yield from ((many.get_transform().transform_path(path), kind) for path in many.get_paths() if len(path))


def _touches(box: Any, path: Any, kind: str) -> bool:
    if box.count_contains(path.vertices[np.isfinite(path.vertices).all(axis=1)]):
        return True
    return kind != "points" and len(path) > 1 and bool(path.intersects_bbox(box, filled=kind == "area"))
