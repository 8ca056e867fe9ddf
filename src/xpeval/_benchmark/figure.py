"""Time against size, on logarithmic axes, with a panel for each job."""

from collections.abc import Callable, Iterable, Sequence
from math import ceil, floor, log10

from ..plot._style import colour
from .drawing import Drawing, Label, Line
from .report import duration
from .timing import CPU, Race

_COLUMNS, _WIDTH, _HEIGHT, _KEY = 4, 250, 220, 30
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 20, 28, 44
_GRID = "#dddddd"


def figure(races: Sequence[Race]) -> Drawing:
    drawing = Drawing(_COLUMNS * _WIDTH, _KEY + ceil(len(races) / _COLUMNS) * _HEIGHT, [], [])
    for i, backend in enumerate(races[0].lanes):
        x = _LEFT + 130 * i
        drawing.lines.append(Line([(x, 18), (x + 20, 18)], colour(i), 1.5, True))
        drawing.labels.append(Label(x + 28, 22, "CPU" if backend == CPU else backend, size=11))
    for i, race in enumerate(races):
        if race.lanes[CPU].seconds:
            _panel(drawing, race, i % _COLUMNS * _WIDTH, _KEY + i // _COLUMNS * _HEIGHT)
    return drawing


def _axis(values: Iterable[float], start: float, end: float) -> tuple[list[float], Callable[[float], float]]:
    """The powers of ten that span `values`, and where a value lies."""
    logs = [log10(value) for value in values]
    low = floor(min(logs))
    high = max(ceil(max(logs)), low + 1)
    return [10.0**k for k in range(low, high + 1)], lambda v: start + (end - start) * (log10(v) - low) / (high - low)


def _count(n: float) -> str:
    return f"{n / 1e6:g}M" if n >= 1e6 else f"{n / 1e3:g}k" if n >= 1e3 else f"{n:g}"


def _panel(drawing: Drawing, race: Race, x0: float, y0: float) -> None:
    left, right, top, bottom = x0 + _LEFT, x0 + _WIDTH - _RIGHT, y0 + _TOP, y0 + _HEIGHT - _BOTTOM
    sizes, x = _axis(race.lanes[CPU].seconds, left, right)
    times, y = _axis((seconds for lane in race.lanes.values() for seconds in lane.seconds.values()), bottom, top)
    for size in sizes:
        drawing.lines.append(Line([(x(size), top), (x(size), bottom)], _GRID))
        drawing.labels.append(Label(x(size), bottom + 14, _count(size), "middle", 9))
    for time in times:
        drawing.lines.append(Line([(left, y(time)), (right, y(time))], _GRID))
        drawing.labels.append(Label(left - 6, y(time) + 3, duration(time), "end", 9))
    drawing.labels.append(Label(left, top - 9, race.job.title, size=11))
    drawing.labels.append(Label((left + right) / 2, bottom + 30, race.job.unit.capitalize(), "middle"))
    for i, lane in enumerate(race.lanes.values()):
        if points := [(x(size), y(seconds)) for size, seconds in lane.seconds.items()]:
            drawing.lines.append(Line(points, colour(i), 1.5, True))
