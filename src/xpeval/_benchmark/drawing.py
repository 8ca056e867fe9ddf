"""Lines and labels, saved as SVG without any library, or in another format by Matplotlib."""

from html import escape
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

_FORMATS = (".svg", ".png", ".pdf")
_DOT = 2.5


class Line(NamedTuple):
    points: list[tuple[float, float]]
    colour: str
    width: float = 1
    dotted: bool = False
    """Whether each point is marked."""


class Label(NamedTuple):
    x: float
    y: float
    """Of the baseline."""
    text: str
    anchor: Literal["start", "middle", "end"] = "start"
    size: float = 10


class Drawing(NamedTuple):
    """In points, from the top left."""

    width: int
    height: int
    lines: list[Line]
    labels: list[Label]


def why_unsaveable(path: Path) -> str | None:
    suffix = path.suffix.lower()
    if suffix not in _FORMATS:
        return f"the name of the plot must end in one of {', '.join(_FORMATS)}"
    if suffix != ".svg" and not find_spec("matplotlib"):
        return f"{suffix} needs Matplotlib. Install it, or pass --plot {path.with_suffix('.svg')}"
    return None if path.parent.is_dir() else f"there is no folder {path.parent} for the plot"


def save(drawing: Drawing, path: Path) -> None:
    if path.suffix.lower() == ".svg":
        path.write_text(_as_svg(drawing), encoding="utf-8")
    else:
        _save_by_matplotlib(drawing, path)


def _as_svg(drawing: Drawing) -> str:
    width, height, lines, labels = drawing
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
    ]
    for points, colour, thickness, dotted in lines:
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{thickness}"/>')
        parts += [f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{_DOT}" fill="{colour}"/>' for x, y in points if dotted]
    for x, y, text, anchor, size in labels:
        parts.append(f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" font-size="{size}">{escape(text)}</text>')
    return "\n".join([*parts, "</svg>\n"])


def _save_by_matplotlib(drawing: Drawing, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((drawing.width / 72, drawing.height / 72), dpi=120)
    ax = figure.add_axes((0, 0, 1, 1), xlim=(0, drawing.width), ylim=(drawing.height, 0))
    ax.set_axis_off()
    for points, colour, width, dotted in drawing.lines:
        ax.plot(*zip(*points, strict=True), "-o" if dotted else "-", color=colour, lw=width, ms=2 * _DOT, mew=0)
    for x, y, text, anchor, size in drawing.labels:
        ax.text(x, y, text, ha={"start": "left", "middle": "center", "end": "right"}[anchor], size=size, color="black")
    figure.savefig(path, facecolor="white")
