"""Colours and strokes that readers with any kind of colour vision can tell apart."""

from typing import Any

from ._canvas import Axes

# Okabe and Ito's palette, less its black and its yellow, which vanish on dark and on white backgrounds, plus a grey.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
BLUE, RED, GREEN, *_ = COLOURS
GUIDE: dict[str, Any] = {"color": "#888888", "linestyle": (0, (2, 3)), "linewidth": 1, "zorder": 1.5}
_DASHES = ("solid", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1, 1, 1)), (0, (3, 1, 1, 1, 1, 1)))
_MARKERS = "os^Dv"
_SERIES = "xpeval-series"


def ink() -> Any:
    """The colour of text in the user's style."""
    from matplotlib import rcParams

    return rcParams["text.color"]


def colour(i: int) -> str:
    return COLOURS[i % len(COLOURS)]


def marker(i: int) -> str:
    return _MARKERS[i // len(COLOURS) % len(_MARKERS)]


def next_stroke(ax: Axes) -> dict[str, Any]:
    """A style for one more curve, unlike those of earlier calls on these axes."""
    i = sum((line.get_gid() or "").startswith(_SERIES) for line in ax.lines)
    return {"color": colour(i), "linestyle": _DASHES[i // len(COLOURS) % len(_DASHES)], "gid": f"{_SERIES}-{i}"}


def shading(colour: str, n_bands: int = 1) -> dict[str, Any]:
    """The more bands overlap, the paler each is. An outline shows where it ends under the others."""
    from matplotlib.colors import to_rgba

    fill, edge = to_rgba(colour, max(0.04, 0.2 / n_bands**0.75)), to_rgba(colour, 0.65)
    return {"facecolor": fill, "edgecolor": edge, "linewidth": 0.6}


def grid(ax: Axes, axis: Any = "both") -> None:
    ax.set_axisbelow(True)
    ax.grid(True, axis=axis, color="#888888", alpha=0.2, linewidth=0.6)
