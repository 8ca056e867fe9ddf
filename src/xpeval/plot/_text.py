"""Labels and legends, in which users' names stay text."""

from collections.abc import Sequence
from math import ceil
from textwrap import fill
from typing import Any

from ._canvas import Axes, inches, is_ours
from ._room import move_off_the_data, put_below

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
MAX_TICKS = 150
_GUARD = "\N{ZERO WIDTH SPACE}"


def wrapped(name: object, width: int = 60) -> str:
    text = str(name)
    return text if len(text) <= width else fill(text, width)


def entry(name: object) -> str:
    """An artist's label. Matplotlib hides those that start with an underscore, and reads dollars as mathematics.

    The label itself is escaped, so that it also survives the user's own call of `ax.legend()`.
    """
    text = wrapped(name, 80)
    return _GUARD + text.replace("$", r"\$") if "$" in text or text.startswith("_") else text


def label(ax: Axes, x: object, y: object, title: object = "", width: int = 48) -> None:
    """`width` is the characters that fit across the axes."""
    ax.set_xlabel(wrapped(x, width + 6), **PLAIN)
    ax.set_ylabel(wrapped(y, 40), **PLAIN)
    if title != "":
        ax.set_title("\n".join(wrapped(line, width) for line in str(title).split("\n")), fontsize="medium", **PLAIN)


def name_ticks(axis: Any, names: Sequence[object], limit: int = MAX_TICKS, **style: Any) -> None:
    """A name at 0, 1, 2 and so on, or at every so many if there are over `limit`."""
    step = ceil(len(names) / max(1, limit))
    axis.set_ticks(range(0, len(names), step), [wrapped(name) for name in names[::step]], **PLAIN, **style)


def legend(ax: Axes, loc: str = "best", *, beside: bool = False, title: object = None) -> None:
    """Of all that is labelled on `ax`: at `loc` or another free place inside, and otherwise outside.

    A large one stands beside the axes anyway, if the figure can grow for it.
    """
    handles, labels = ax.get_legend_handles_labels()
    if not handles:
        return
    lines = sum(1 + text.count("\n") for text in labels)
    longest = max(len(line) for text in labels for line in text.split("\n"))
    fontsize: Any = "small"
    if not is_ours(ax):
        width, height = (72 * side for side in inches(ax))
        if (points := min(0.9 * width / (0.55 * longest + 4), 0.6 * height / (1.5 * lines))) < 8:
            fontsize = max(points, 5)

    def draw(**style: Any) -> Any:
        box = ax.legend(handles, labels, fontsize=fontsize, **style)
        for text in box.get_texts():
            text.set_usetex(False)
            if (shown := text.get_text()).startswith(_GUARD):
                text.set(text=shown[1:].replace(r"\$", "$"), **PLAIN)
        if title is not None:
            box.set_title(wrapped(title))
            box.get_title().set(fontsize=fontsize, **PLAIN)
        return box

    is_large = beside or lines > 7 or longest > 44
    if not (is_ours(ax) and is_large) and move_off_the_data(ax, draw(loc="upper right"), loc):
        return
    if is_ours(ax):
        draw(loc="upper left", bbox_to_anchor=(1.02, 1), borderaxespad=0, frameon=False, ncols=ceil(lines / 20))
    else:
        put_below(ax, draw(loc="upper center", borderaxespad=0, frameon=False))


def percent(level: float) -> str:
    return f"{100 * level:g}%"
