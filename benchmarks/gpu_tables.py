"""What the GPU benchmarks found, as Markdown."""

import platform
import re
import subprocess
from dataclasses import dataclass, field
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.devices import is_gpu
from benchmarks.jobs.gpu import Work
from benchmarks.table import duration
from xpeval._array.threads import thread_count

CUPY_LIMIT = 1.5
"""The most that CuPy's time should be, over Torch's."""


class Measured(NamedTuple):
    seconds: float
    value: np.ndarray
    peak_bytes: int | None


@dataclass
class Outcome:
    """Of one job. What failed has no entry."""

    work: Work
    name: str
    ours: dict[str, Measured] = field(default_factory=dict)
    peers: dict[str, Measured] = field(default_factory=dict)
    wins_from: dict[str, str] = field(default_factory=dict)
    disagreeing: list[str] = field(default_factory=list)


def setting(backends, command):
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    gpu = "none, so these times say nothing of one"
    if any(map(is_gpu, backends)):
        query = ["nvidia-smi", "--query-gpu=name,memory.total,driver_version", "--format=csv,noheader"]
        gpu = "{}, {}, driver {}".format(*subprocess.check_output(query, text=True).splitlines()[0].split(", "))
    cupy = [f"cupy {import_module('cupy').__version__}"] if "cupy" in backends else []  # its package has many names
    names = ["numpy", "numba", "array_api_compat", "torch", "torchmetrics", "torcheval"]
    versions = cupy + [f"{name} {version(name)}" if find_spec(name) else f"no {name}" for name in names]
    return (
        f"- GPU: {gpu}\n"
        f"- CPU: {model[1] if model else platform.machine()}, {thread_count()} threads\n"
        f"- Python {platform.python_version()}, {', '.join(versions)}\n"
        f"- Command: `{command}`"
    )


def _grid(header, rows):
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows])


def _time(measured):
    return "" if measured is None else duration(measured.seconds)


def _memory(measured):
    return "" if measured is None or measured.peak_bytes is None else f"{measured.peak_bytes / 2**20:,.0f} MiB"


def _against_cpu(outcome, backend):
    cpu, ours = outcome.ours.get("numpy"), outcome.ours.get(backend)
    ratio = f"{cpu.seconds / ours.seconds:.3g}x" if cpu and ours else ""
    return [outcome.name, backend, _time(cpu), _time(ours), ratio, outcome.wins_from.get(backend, ""), _memory(ours)]


def _against_peers(outcome, backend):
    work, ours, torch = outcome.work, outcome.ours.get(backend), outcome.ours.get("torch-cuda")
    peers = sorted(outcome.peers.items(), key=lambda peer: peer[1].seconds)
    ratio = peers[0][1].seconds / ours.seconds if peers and ours else None
    targets = {}
    if ratio and work.ratio:
        targets[f"{work.ratio:g}x"] = ratio >= work.ratio
    if ours and work.seconds:
        targets[f"under {duration(work.seconds)}"] = ours.seconds < work.seconds
    if ours and torch and backend == "cupy":
        targets[f"{CUPY_LIMIT:g} times Torch"] = ours.seconds <= CUPY_LIMIT * torch.seconds
    return [
        outcome.name,
        backend,
        _time(ours),
        "" if ratio is None else f"{ratio:.3g}x",
        ", ".join(target + " MISSED" * (not met) for target, met in targets.items()),
        ", ".join(name + " " + _time(peer) + f" ({_memory(peer)})" * bool(_memory(peer)) for name, peer in peers),
        ", ".join(outcome.disagreeing),
    ]


def tables(outcomes, backends):
    cells = [(outcome, backend) for outcome in outcomes for backend in backends]
    cpu = ["Work", "Backend", "CPU", "GPU", "Ratio", "GPU wins from", "Peak device memory"]
    peers = ["Work", "Backend", "xpeval", "Ratio", "Target", "Peers", "Differs from the CPU's value"]
    return "\n\n".join(
        [
            _grid(cpu, [_against_cpu(*cell) for cell in cells]),
            "The data starts where the work is done. Peak memory leaves out the inputs. Sizes are tried in steps of 4.",
            _grid(peers, [_against_peers(*cell) for cell in cells]),
        ]
    )
