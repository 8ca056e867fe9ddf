"""The table of results."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from benchmarks.job import Job
from xpeval._array.hardware import is_gpu
from xpeval._benchmark.report import duration, table


class Timing(NamedTuple):
    job: Job
    library: str
    backend: str
    seconds: float
    first_call: float
    agrees: bool
    one_read: float | None = None


@dataclass
class Results:
    timings: list[Timing] = field(default_factory=list)
    absent: set[str] = field(default_factory=set)

    def rows(self):
        for _, of_job in groupby(self.timings, lambda timing: timing.job.name):
            timings = list(of_job)
            for ours in (t for t in timings if t.library == "xpeval"):
                peers = [t for t in timings if t.library != "xpeval"]
                peers = [t for t in peers if is_gpu(t.backend) == is_gpu(ours.backend)] or peers
                peers.sort(key=lambda t: t.seconds)
                ratio = peers[0].seconds / ours.seconds if peers else None
                target = None if is_gpu(ours.backend) else ours.job.target
                missed = ratio is not None and target is not None and ratio < target
                yield [
                    ours.job.name,
                    ours.backend,
                    duration(ours.seconds),
                    duration(ours.first_call),
                    "" if ours.one_read is None else f"{ours.seconds / ours.one_read:.1f}",
                    "" if ratio is None else f"{ratio:.{1 if ratio < 100 else 0}f}x",
                    "" if target is None else f"{target:g}x" + " MISSED" * missed,
                    "yes" if all(t.agrees for t in (ours, *peers)) else "NO",
                    ", ".join(f"{t.library} {duration(t.seconds)}" for t in peers),
                ]

    def markdown(self):
        header = ["Work", "Backend", "xpeval", "First call", "Reads", "Ratio", "Target", "Agree", "Peers"]
        lines = [table(header, self.rows())]
        return "\n".join(
            lines + [f"\nNot installed, so skipped: {', '.join(sorted(self.absent))}."] * bool(self.absent)
        )
