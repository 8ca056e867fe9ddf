"""What a reader would see in a figure."""

import numpy as np
from matplotlib.figure import Figure

HOSTILE = ["cost $\\x$", "_baseline"]


def blank():
    return Figure().subplots()


def key(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def rows(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


def line(ax, start):
    (found,) = (x for x in ax.lines if x.get_label().startswith(start))
    return found.get_xydata().T


def spans(collection):
    """The left and right ends of horizontal lines."""
    return np.array(collection.get_segments())[:, :, 0].T


def assert_fits(ax):
    figure = ax.figure
    figure.draw_without_rendering()
    box, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    assert min(box.x0, box.y0, width - box.x1, height - box.y1) > -0.02
    assert ax.bbox.width / figure.dpi > 2.4
