"""The timings as Markdown."""

import platform
import sys
from collections.abc import Iterable, Sequence
from itertools import takewhile

from .._array import hardware
from .timing import CPU, Race


def duration(seconds: float) -> str:
    for unit, scale in (("s", 1), ("ms", 1e-3)):
        if seconds >= 0.9995 * scale:
            return f"{seconds / scale:.3g} {unit}" if seconds < 999.5 * scale else f"{seconds / scale:.0f} {unit}"
    return f"{seconds * 1e6:.3g} us"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    grid = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    grid.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in grid)


def setting(gpus: Sequence[str]) -> str:
    lines = [f"xpeval {sys.modules['xpeval'].__version__}, Python {platform.python_version()}, {platform.system()}"]
    lines += [f"CPU: {hardware.describe(CPU)}", *(f"{gpu}: {hardware.describe(gpu)}" for gpu in gpus)]
    if not gpus:
        lines.append("GPU: none that Torch or CuPy can use, so only the CPU is timed")
    return "\n".join(f"- {line}" for line in lines)


def wins_from(race: Race, gpu: str) -> str:
    """The size from which the GPU is faster at every size that was tried."""
    cpu, own = race.lanes[CPU].seconds, race.lanes[gpu].seconds
    won = list(takewhile(lambda size: own[size] < cpu[size], reversed(own)))
    if not won:
        return f"not at {max(own):,} {race.job.unit}"
    return f"{won[-1]:,} {race.job.unit}" + " or fewer" * (len(won) == len(own))


def _row(race: Race, backend: str) -> list[str]:
    """At the largest size that the backend reached."""
    lane = race.lanes[backend]
    if not lane.seconds:
        why = "failed" if lane.fault else "out of memory"
        return [race.job.title, "", backend, why, "", "", "", "NO" if lane.fault else ""]
    size = max(lane.seconds)
    cpu, own = race.lanes[CPU].seconds[size], lane.seconds[size]
    verdicts = [f"{cpu / own:.3g}x", wins_from(race, backend), lane.fused_kernels, "NO" if lane.fault else "yes"]
    return [race.job.name(size), duration(cpu), backend, duration(own), *verdicts]


def report(races: Sequence[Race]) -> str:
    header = ["Job", "CPU", "Backend", "GPU", "Speed-up", "GPU wins from", "Fused kernels", "Values agree"]
    rows = [_row(race, gpu) for race in races for gpu in race.lanes if gpu != CPU]
    if not rows:
        return table(header[:2], [_row(race, CPU)[:2] for race in races])
    note = "Each time is the best of several calls, with the data already in place. Values are compared at every size."
    faults = [lane.fault for race in races for lane in race.lanes.values() if lane.fault]
    return "\n\n".join([table(header, rows), note, *faults])
