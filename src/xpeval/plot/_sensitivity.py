"""Plots of what drives a model's output."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._array import Array
from .._display import number
from .._intake import as_count, check_choice, listing
from ..sensitivity import GradientResult, PawnResult, ResponseCurves, SobolResult
from ..sensitivity.by_input import ByInput
from ._canvas import WIDE, Axes, Size, canvas, check_panels, panels
from ._rows import name_rows, remark, size_for
from ._style import BLUE, COLOURS, GUIDE, RED, grid, ink, next_stroke
from ._text import entry, label, legend, percent
from ._thinning import floats

_MAX_CONDITIONS = 16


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

    def ranked(self, size: Array, top: int) -> tuple[np.ndarray, list[Any], str]:
        """The largest inputs, their names, and what to call them together."""
        order, names = np.argsort(-abs(self(size)), kind="stable")[:top], self.result.names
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


def draw_sobol(result: SobolResult, ax: Axes | None, output: Any, top: int) -> Axes:
    def draw(ax: Axes, of: _Output) -> None:
        order, names, heading = of.ranked(result.total_order, top)
        for kind, shift, colour in (("first_order", -0.19, COLOURS[5]), ("total_order", 0.19, COLOURS[4])):
            value, low, high = (of(getattr(result, kind + end))[order] for end in ("", "_low", "_high"))
            rows = np.arange(order.size) + shift
            ax.barh(rows, value, 0.36, color=colour, label=kind.replace("_", " ").capitalize())
            lines = ax.hlines(rows, low, high, color=ink(), linewidth=1.2)
        lines.set_label(f"{percent(result.confidence_level)} interval")
        name_rows(ax, names)
        label(ax, "Sobol index (share of the variance)", heading, of.name, 34)

    return _each_output(result, output, ax, _height(result, top, 1.4), draw, loc="lower right", beside=True)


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
