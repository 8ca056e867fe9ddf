"""Time every job, for xpeval on each backend and then for each peer."""

from functools import lru_cache, partial
from importlib.util import find_spec
from time import perf_counter

import numpy as np
import pytest

from benchmarks.bandwidth import one_read
from benchmarks.jobs import all_jobs
from benchmarks.table import Timing
from xpeval._array import hardware
from xpeval._benchmark.timing import agree, as_numbers

JOBS = {job.name: job for job in all_jobs()}
SECONDS = 0.2


def contests(config):
    wanted = config.getoption("backend") or ["numpy", "torch-cpu", "torch-cuda", "cupy"]
    backends = [b for b in hardware.available() if b in wanted]
    on_cpu, on_cuda = not all(map(hardware.is_gpu, backends)), "torch-cuda" in backends
    for job in JOBS.values():
        if "all" not in config.getoption("group") and job.group not in (config.getoption("group") or ["main"]):
            continue
        if job.host_only and not on_cpu:
            continue
        for backend in ["numpy"] if job.host_only else backends:
            yield pytest.param(job, None, backend, id=f"{job.name} | xpeval {backend}")
        for peer in job.peers:
            places = ["torch-cpu" if peer.tensors else "numpy"] * on_cpu + ["torch-cuda"] * (peer.tensors and on_cuda)
            yield from (
                pytest.param(job, peer, backend, id=f"{job.name} | {peer.name} {backend}") for backend in places
            )


def pytest_generate_tests(metafunc):
    metafunc.parametrize(("job", "peer", "backend"), list(contests(metafunc.config)))


@lru_cache(maxsize=1)
def case(name):
    """A job's data, and a place for the first result, with which the later ones must agree."""
    return JOBS[name].data(), []


def test_job(benchmark, results, job, peer, backend):
    if peer is not None and not find_spec(peer.module.partition(".")[0]):
        results.absent.add(peer.name)
        pytest.skip(f"{peer.name} is not installed")
    data, reference = case(job.name)
    if peer is None:
        call = partial(job.ours, *hardware.move(data, backend))
    else:
        call = partial(peer.run, peer.load(), *hardware.move(peer.prepare(*data), backend))
    wait = hardware.synchroniser(backend)
    timed = call if wait is None else lambda: (call(), wait())[0]

    if wait is not None:
        wait()
    start = perf_counter()
    result = timed()
    first = perf_counter() - start
    value = as_numbers(result)
    del result

    benchmark.group = job.name
    slow = peer is not None and first > 2
    start = perf_counter()
    if not slow:
        timed()
    rounds = 1 if slow else int(np.clip(SECONDS / (perf_counter() - start), 2, 2000))
    benchmark.pedantic(timed, rounds=rounds)
    best = min(first, benchmark.stats.stats.min)

    reference.append(reference[0] if reference else value)
    tolerance = max(job.tolerance, (peer and peer.tolerance) or 0)
    agrees = agree(value, reference[0], tolerance)
    name, share = ("xpeval", 1) if peer is None else (peer.name, peer.share)
    is_large = sum(x.nbytes for x in data if isinstance(x, np.ndarray) and x.dtype != object) > 10**6
    floor = one_read(data) if peer is None and backend == "numpy" and is_large and find_spec("torch") else None
    results.timings.append(Timing(job, name, backend, best / share, first, agrees, floor))
    assert agrees, f"{name} gives {value[:4]}, but xpeval gives {reference[0][:4]}"
