"""`python -m benchmarks.wide`: a seeded sample of ordinary calls, sorted by their ratio to the fastest peer."""

import argparse
import logging
import os
import resource
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

import xpeval as xe
from benchmarks.bandwidth import one_read
from benchmarks.wide.cells import Cell
from benchmarks.wide.contests import DISAGREED, Call, timed
from benchmarks.wide.rivals import REFERENCES
from benchmarks.wide.studies import Study
from xpeval._benchmark.report import duration
from xpeval.metrics._declare import DECLARED

GOAL, QUICK, BEHIND = 2, 1e-3, 50e-6


class Outcome(NamedTuple):
    cell: Cell | Study
    seconds: float
    peer: str
    ratio: float
    reads: float

    @property
    def is_short(self):
        return self.ratio < GOAL if self.seconds > QUICK else self.seconds * (1 - self.ratio) > BEHIND

    def __str__(self):
        times = f"{duration(self.seconds)} | {self.reads:.1f} | {self.peer} {duration(self.ratio * self.seconds)}"
        return f"| {self.ratio:.2f}x | {self.cell.seed} | {self.cell} | {times} |"


def measure(cell):
    """None if no peer can make the call."""
    contest = (cell if isinstance(cell, Study) else Call(cell)).contest()
    seconds, _ = timed(contest.ours, warm=True)
    DISAGREED.clear()
    peer = contest.peer()
    if others := REFERENCES.intersection(DISAGREED):
        print(f"Cell {cell.seed}, {cell}, differs from {', '.join(others)}")
    if not peer:
        return None
    return Outcome(cell, seconds, peer[0], peer[1] / seconds, seconds / one_read(contest.inputs))


def left_out():
    """Public functions that neither this sample nor a job of `python -m benchmarks --group all` times."""
    jobs = "".join(path.read_text() for path in Path(__file__).parent.parent.glob("jobs/*.py"))
    functions = [name for name in xe.__all__ if not isinstance(getattr(xe, name), type)]
    return [name for name in functions if getattr(xe, name) not in DECLARED and name not in jobs]


def report(outcomes, n_cells, n_worst):
    short = sorted((x for x in outcomes if x.is_short), key=lambda x: x.ratio)
    print("| Ratio | Cell | Call | xpeval | Reads | Fastest peer |\n" + "| --- " * 6 + "|")
    print(*short[:n_worst], sep="\n")
    print(f"\nOf {n_cells} cells, {len(outcomes)} had a peer that could make the call.")
    for interface in sorted({x.cell.interface for x in outcomes}):
        ratios = [x.ratio for x in outcomes if x.cell.interface == interface]
        n_short = sum(x.cell.interface == interface for x in short)
        print(f"  {interface}: {len(ratios)} cells, median {np.median(ratios):.1f}x, {n_short} short of the goal")
    slow = [x for x in outcomes if x.seconds > QUICK]
    print(
        f"The median is {np.median([x.ratio for x in outcomes]):.1f}x. Of the {len(slow)} calls that take over "
        f"{duration(QUICK)}, {sum(x.is_short for x in slow)} are under {GOAL}x. Of the others, "
        f"{sum(x.is_short for x in outcomes if x.seconds <= QUICK)} are more than {duration(BEHIND)} behind."
    )
    if names := left_out():
        print("Not timed anywhere:", ", ".join(names))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the first cell")
    parser.add_argument("--count", type=int, default=1400, help="how many cells to time")
    parser.add_argument("--cells", type=int, nargs="+", help="time the cells with these seeds instead")
    parser.add_argument("--worst", type=int, default=25, help="how many rows to print")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    # A peer that asks for a table of all pairs of 50,000 classes must fail, and not have the process killed.
    half = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2
    resource.setrlimit(resource.RLIMIT_DATA, (half, half))

    seeds, outcomes = options.cells or range(options.seed, options.seed + options.count), []
    for cell in ((Cell if seed % 20 else Study).draw(seed) for seed in seeds):
        try:
            outcomes.append(measure(cell))
        except (ValueError, TypeError) as error:
            print(f"Cell {cell.seed}, {cell}, was refused: {error}")
    report([x for x in outcomes if x is not None], len(seeds), options.worst)


if __name__ == "__main__":
    main()
