"""Plots of what drives a model's output."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._array import Array
from .._display import number
from .._intake import as_count, check_choice, listing
from ..sensitivity import GradientResult, MorrisResult, PawnResult, ResponseCurves
from ..sensitivity.by_input import ByInput
from ._canvas import WIDE, Axes, Size, canvas, check_panels, panels
from ._rows import name_rows, remark, size_for
from ._style import BLUE, COLOURS, GUIDE, RED, grid, ink, next_stroke
from ._text import PLAIN, entry, label, legend, percent, wrapped
from ._thinning import floats

_MAX_CONDITIONS = 16
_MU_STAR = "mu* (mean size of the effects)"


class _Output(NamedTuple):
    """One output's part of a result."""

    result: ByInput
    position: int | None

    def __call__(self, x: Array) -> np.ndarray:
        return floats(x if self.position is None else x[self.position, ...])

    @property
    def name(self) -> str:
        names = self.result.output_names
        return "" if names is None or self.position is None else f"Output {names[self.position]}"

    def ranked(self, size: Array, top: int, signed: bool = False) -> tuple[np.ndarray, list[Any], str]:
        """The largest inputs, their names, and what to call them together."""
        keys = self(size) if signed else abs(self(size))
        order, names = np.argsort(-keys, kind="stable")[:top], self.result.names
        heading = "Input" if top >= len(names) else f"Input (top {top} of {len(names):,})"
        return order, [names[i] for i in order], heading


def _position(argument: str, wanted: Any, known: list[Any]) -> int:
    if wanted not in known:
        mend = f"Pass one of {listing(known, 20)}." if known else "The model has one output, so leave it out."
        raise ValueError(f"{argument}={wanted!r} is not in the result. {mend}")
    return known.index(wanted)


def _each_output(
    result: ByInput, output: Any, ax: Axes | None, size: Size, draw: Callable[[Axes, _Output], None], **key: Any
) -> Axes:
    """A panel for each output, or for the one named. `key` goes to the last panel's legend."""
    positions: list[Any] = [None] if result.output_names is None else list(range(len(result.output_names)))
    if output is not None:
        positions = [_position("output", output, result.output_names or [])]
    check_panels(len(positions), "Pass output= to draw one.")
    with canvas(ax, size if len(positions) == 1 else (0.7 * size[0], size[1])) as ax:
        axes = panels(ax, len(positions))
        for panel, position in zip(axes, positions, strict=True):
            draw(panel, _Output(result, position))
        legend(axes[-1], **key)
    return ax


def _height(result: ByInput, top: int, each: float = 1) -> Size:
    return size_for(each * max(4, min(as_count("top", top), len(result.names))))


def draw_pawn(result: PawnResult, ax: Axes | None, output: Any, top: int) -> Axes:
    index = getattr(result, result.statistic)

    def draw(ax: Axes, of: _Output) -> None:
        order, names, heading = of.ranked(index, top)
        rows, ks = np.arange(order.size), of(result.ks)[order]
        ax.barh(rows, of(index)[order], 0.7, color=COLOURS[5], label=f"{result.statistic.capitalize()} over the slices")
        at = np.broadcast_to(rows[:, None] + (0 if result.low is None else 0.22), ks.shape)  # clear of the interval
        ax.plot(ks.ravel(), at.ravel(), ".", color=BLUE, markersize=3.5, label="One slice")
        if result.confidence_level is not None:
            name = f"{percent(result.confidence_level)} interval"
            ax.hlines(rows, of(result.low)[order], of(result.high)[order], color=ink(), linewidth=1.5, label=name)
            noise = of(result.null_threshold)[order]
            ax.plot(noise, rows, "|", color=RED, markersize=14, markeredgewidth=2, label="Noise threshold")
        name_rows(ax, names)
        ax.set_xlim(left=0)
        label(ax, "PAWN index (KS distance)", heading, of.name, 34)

    return _each_output(result, output, ax, _height(result, top), draw, loc="lower right", beside=True)


def _texts(conditions: list[Any]) -> list[str]:
    """With as many digits as tell the slices apart: years and timestamps share their leading ones."""
    ends = [x if isinstance(x, tuple) else ("missing" if x is None else x,) for x in conditions]
    digits = next((d for d in range(3, 17) if len({_shown(x[0], d) for x in ends}) == len(ends)), 17)
    return [" to ".join(dict.fromkeys(_shown(end, digits) for end in x)) for x in ends]


def _shown(value: Any, digits: int) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e11 else f"{value:.{digits}g}"


def draw_cdfs(result: PawnResult, name: Any, ax: Axes | None, output: Any) -> Axes:
    i = _position("name", name, result.names)
    conditions, texts = result.conditions[i], _texts(result.conditions[i])
    named = np.linspace(0, len(conditions) - 1, _MAX_CONDITIONS).round()

    def draw(ax: Axes, of: _Output) -> None:
        from matplotlib import colormaps

        x, colours = of(result.quantiles), colormaps["viridis"](np.linspace(0, 0.9, len(conditions)))
        for j, (condition, cdf) in enumerate(zip(conditions, of(result.conditional_cdfs[i]), strict=True)):
            style = {"color": RED, "linestyle": "dashed"} if condition is None else {"color": colours[j]}
            text = entry(texts[j]) if j in named else None
            ax.step(x, cdf, where="post", linewidth=1.2, label=text, **style)
        ax.step(x, of(result.cdf), where="post", color=ink(), linewidth=2.5, label="Unconditional")
        ax.set_ylim(-0.02, 1.02)
        label(ax, of.name or "Output", "Cumulative probability", width=34)
        grid(ax)

    return _each_output(result, output, ax, WIDE, draw, loc="lower right", beside=True, title=name)


def draw_bars(
    result: ByInput,
    ax: Axes | None,
    output: Any,
    top: int,
    bars: dict[str, tuple[Array, Array, Array]],
    quantity: str,
    level: float,
    of_what: str = "Input",
) -> Axes:
    """For each input, a bar with its interval for each of `bars`, ranked by the last of them."""

    def draw(ax: Axes, of: _Output) -> None:
        order, names, heading = of.ranked([*bars.values()][-1][0], top, signed=True)
        for i, (name, arrays) in enumerate(bars.items()):
            value, low, high = (of(x)[order] for x in arrays)
            rows = np.arange(order.size) + 0.38 * (i - (len(bars) - 1) / 2)
            ax.barh(rows, value, 0.72 / len(bars), color=COLOURS[5 - i], label=name if len(bars) > 1 else None)
            lines = ax.hlines(rows, low, high, color=ink(), linewidth=1.2)
        lines.set_label(f"{percent(level)} interval")
        name_rows(ax, names)
        label(ax, quantity, heading.replace("Input", of_what), of.name, 34)

    size = _height(result, top, 0.6 + 0.4 * len(bars))
    return _each_output(result, output, ax, size, draw, loc="lower right", beside=True)


def draw_morris(result: MorrisResult, ax: Axes | None, output: Any, top: int) -> Axes:
    top = as_count("top", top)
    if np.isnan(floats(result.sigma)).any():
        bars = {"mu*": (result.mu_star, result.mu_star_low, result.mu_star_high)}
        return draw_bars(result, ax, output, top, bars, _MU_STAR, result.confidence_level)

    def draw(ax: Axes, of: _Output) -> None:
        order, names, _ = of.ranked(result.mu_star, top)
        x, left, right, y, bottom, up = (of(v)[order] for v in result._with_ends("mu_star", "sigma").values())
        style: dict[str, Any] = {"color": COLOURS[5], "linewidth": 1.2}
        ax.hlines(y, left, right, label=f"{percent(result.confidence_level)} intervals", **style)
        ax.vlines(x, bottom, up, **style)
        ax.plot(x, y, "o", color=BLUE, markersize=5, clip_on=False, zorder=3)
        ax.axline((0, 0), slope=1, label="sigma = mu*", **GUIDE)
        width = 1.15 * right.max() or 1
        height = max(1.1 * up.max(), 0.25 * width)
        ax.set(xlim=(0, width), ylim=(0, height))
        _name_points(ax, names, x, y, np.column_stack([x / width, y / height]))
        shown = f"top {top} of {len(result.names):,} inputs" if top < len(result.names) else ""
        label(ax, _MU_STAR, "sigma (spread of the effects)", ", ".join(filter(None, [of.name, shown])), 36)
        grid(ax)

    return _each_output(result, output, ax, WIDE, draw, loc="upper left", beside=True)


def _name_points(ax: Axes, names: list[Any], x: np.ndarray, y: np.ndarray, shares: np.ndarray) -> None:
    """The first of the points that crowd each other names the crowd. `shares` are their places across the axes."""
    crowds: dict[int, list[Any]] = {}
    for i, name in enumerate(names):
        near = (j for j in crowds if (abs(shares[i] - shares[j]) < (0.08, 0.05)).all())
        crowds.setdefault(next(near, i), []).append(name)
    for i, crowd in crowds.items():
        text = ", ".join(map(str, crowd)) if len(crowd) <= 2 else f"{crowd[0]} and {len(crowd) - 1} more"
        ax.annotate(wrapped(text, 30), (x[i], y[i]), (4, 4), textcoords="offset points", fontsize="small", **PLAIN)


def draw_tornado(result: GradientResult, ax: Axes | None, quantity: str, output: Any, top: int) -> Axes:
    check_choice("quantity", quantity, ("gradient", "elasticity"))

    def draw(ax: Axes, of: _Output) -> None:
        order, names, heading = of.ranked(getattr(result, quantity), top)
        values, fixed = of(getattr(result, quantity))[order], np.isnan(of(result.gradient))[order]
        finite = np.isfinite(values)
        bars = ax.barh(range(order.size), np.where(finite, values, 0), 0.7, color=np.where(values < 0, RED, BLUE))
        for row, reliable in enumerate(of(result.reliable)[order]):
            if not finite[row]:
                remark(ax, row, "held fixed" if fixed[row] else "undefined")
            elif not reliable:
                bars[row].set(hatch="////", edgecolor="white")
                remark(ax, row, "unreliable", ink())
        ax.axvline(0, color=ink(), linewidth=0.8)
        reach = 1.08 * abs(values[finite]).max(initial=0) or 1
        ax.set_xlim(-reach, reach)
        name_rows(ax, names)
        label(ax, f"{quantity.capitalize()} of the output", heading, of.name, 34)

    return _each_output(result, output, ax, _height(result, top), draw)


def draw_responses(result: ResponseCurves, ax: Axes | None, name: Any, output: Any, top: int) -> Axes:
    values, top = floats(result.values), as_count("top", top)
    chosen = None if name is None else _position("name", name, result.names)
    if chosen is not None and np.isnan(values[chosen]).all():
        raise ValueError(f"name={name!r} was held fixed, so it has no curve. Pass an input that is not categorical.")
    # Every panel draws the same inputs in the same colours, so that one legend serves them all.
    effect = result._rows(result.effect)
    if output is not None:
        effect = effect[[_position("output", output, result.output_names or [])]]
    moved = [i for i in np.argsort(-effect.max(axis=0), kind="stable") if not np.isnan(values[i, 0])]

    def draw(ax: Axes, of: _Output) -> None:
        outputs = of(result.outputs)
        for i in moved[:top] if chosen is None else [chosen]:
            x = np.linspace(-1, 1, values.shape[1]) if chosen is None else values[i]
            text = f"{result.names[i]} ({number(values[i, 0])} to {number(values[i, -1])})"
            ax.plot(x, outputs[i], label=entry(text), **next_stroke(ax))
        ax.axhline(float(of(result.baseline)), label="Baseline", **GUIDE)
        across = "Move from the baseline, in units of delta" if chosen is None else name
        label(ax, across, of.name or "Output", width=36)
        grid(ax)

    title = f"Top {top} of {len(moved):,} inputs" if chosen is None and top < len(moved) else None
    return _each_output(result, output, ax, WIDE, draw, beside=chosen is None, title=title)
