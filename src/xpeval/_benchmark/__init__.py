"""`python -m xpeval benchmark`: this machine's CPU against its GPUs."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from .._array import hardware, warmup
from .drawing import save, why_unsaveable
from .figure import figure
from .jobs import JOBS
from .report import report, setting
from .timing import climb


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m xpeval")
    summary = "Time the main jobs on this machine's CPU and GPUs. Exit with 1 if a GPU fails or gives another value."
    command = parser.add_subparsers(required=True).add_parser("benchmark", help=summary, description=summary)
    command.add_argument("--quick", action="store_true", help="stop at a sixteenth of the full sizes")
    command.add_argument(
        "--plot", type=Path, metavar="FILE", help="draw time against size: as .svg, or with Matplotlib as .png or .pdf"
    )
    options = parser.parse_args(arguments)
    if options.plot and (why := why_unsaveable(options.plot)):
        command.error(why)
    return options


def main(arguments: Sequence[str]) -> int:
    options = _parse(arguments)
    gpus = list(filter(hardware.is_gpu, hardware.available()))
    print(setting(gpus), end="\n\n", flush=True)
    warmup.SETTING = "always"  # the times are those of a process that has settled into its work
    races = []
    for job in JOBS:
        sizes = job.sizes(options.quick)
        print(f"Timing {job.name(sizes[-1])}", file=sys.stderr, flush=True)
        races.append(climb(job, sizes, gpus))
    print(report(races))
    if options.plot:
        save(figure(races), options.plot)
    return int(any(lane.fault for race in races for lane in race.lanes.values()))
