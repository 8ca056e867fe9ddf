"""Timing one job on each backend, at rising sizes."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from .._array import hardware, to_host
from .._undefined import UndefinedMetricWarning
from .jobs import Job

CPU = "numpy"
SECONDS = 0.1
"""After the first call, which may compile, a call is repeated for this long."""
_FLOAT32_TOLERANCE = 1e-4


class Measured(NamedTuple):
    seconds: float
    value: np.ndarray
    peak_bytes: int | None


def as_numbers(result: Any) -> np.ndarray:
    """Any result as one float64 vector."""
    if isinstance(result, tuple | list):
        return np.concatenate([as_numbers(part) for part in result])
    return np.ravel(to_host(result) if hasattr(result, "device") else result).astype(np.float64)


def agree(value: np.ndarray, reference: np.ndarray, tolerance: float) -> bool:
    return value.shape == reference.shape and np.allclose(value, reference, tolerance, tolerance, equal_nan=True)


def measure(function: Callable[..., Any], data: tuple[Any, ...], backend: str) -> Measured:
    """The quickest of several calls, on data that is already on the backend."""
    arguments, wait = hardware.move(data, backend), hardware.synchroniser(backend) or (lambda: None)

    def timed() -> tuple[float, Any]:
        wait()
        start = perf_counter()
        result = function(*arguments)
        wait()
        return perf_counter() - start, result

    peak = hardware.memory_meter(backend)
    first, result = timed()
    value, peak_bytes, later = as_numbers(result), peak(), [timed()[0]]
    stop = perf_counter() + SECONDS - later[0]
    while perf_counter() < stop:
        later.append(timed()[0])
    return Measured(min(first, *later), value, peak_bytes)


@dataclass
class Lane:
    """What one backend did."""

    seconds: dict[int, float] = field(default_factory=dict)
    """By size."""
    fused_kernels: str = ""
    fault: str | None = None
    """Its first wrong value, or the error that stopped it."""
    is_stopped: bool = False


class Race(NamedTuple):
    job: Job
    lanes: dict[str, Lane]
    """The CPU's comes first."""


def climb(job: Job, sizes: Sequence[int], gpus: Sequence[str]) -> Race:
    """A backend that runs out of memory keeps the sizes that it has done."""
    cpu, lanes = Lane(), {gpu: Lane() for gpu in gpus}
    with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):  # small samples lack classes
        for size in sizes:
            try:
                data = job.data(size)
                cpu.seconds[size], reference, _ = measure(job.run, data, CPU)
            except MemoryError:
                break
            for gpu, lane in lanes.items():
                if not lane.is_stopped:
                    with hardware.selected(gpu):
                        _follow(job, size, data, reference, gpu, lane)
            del data
    return Race(job, {CPU: cpu} | lanes)


def _follow(job: Job, size: int, data: tuple[Any, ...], reference: np.ndarray, gpu: str, lane: Lane) -> None:
    try:
        lane.seconds[size], value, _ = measure(job.run, data, gpu)
        lane.fused_kernels = hardware.fused_kernels(gpu)
        hardware.release(gpu)
    except Exception as error:  # the other jobs and backends may still work
        lane.is_stopped = True
        if not hardware.is_out_of_memory(error):
            lane.fault = lane.fault or f"{job.name(size)} fails on {gpu}. {type(error).__name__}: {error}"
        return
    tolerance = max(job.tolerance(size), _FLOAT32_TOLERANCE if gpu == "torch-mps" else 0)
    if not lane.fault and not agree(value, reference, tolerance):
        lane.fault = f"{job.name(size)} gives {value[:4].tolist()} on {gpu}, but {reference[:4].tolist()} on the CPU."
