"""`python -m benchmarks.gpu`: the GPU against the CPU and the peers, where it starts to win, and its peak memory."""

import argparse
import shlex
import sys
import traceback
import warnings
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter

import numpy as np

from benchmarks import devices
from benchmarks.gpu_tables import Measured, Outcome, setting, tables
from benchmarks.jobs.gpu import WORK
from xpeval._array import backend as switches

STEP, LEAST = 4, 16
SECONDS = 0.1
"""After the first call, which compiles, a call is repeated for this long."""


def measure(function, data, backend, share=1.0):
    call, wait = partial(function, *devices.move(data, backend)), devices.synchroniser(backend) or (lambda: None)

    def timed():
        wait()
        start = perf_counter()
        result = call()
        wait()
        return perf_counter() - start, result

    peak = devices.memory_meter(backend)
    first, result = timed()
    value, peak_bytes, later = devices.as_numbers(result), peak(), []
    while not later or sum(later) < SECONDS:
        later.append(timed()[0])
    return Measured(min([first, *later]) / share, value, peak_bytes)


def profile(job, data, backend):
    """Torch's profiler sees CuPy's kernels too."""
    arguments, on_gpu = devices.move(data, backend), devices.is_gpu(backend)
    with import_module("torch").profiler.profile() as profiled:
        devices.as_numbers(job.ours(*arguments))
    order = "self_device_time_total" if on_gpu else "self_cpu_time_total"
    print(f"{job.name}, {backend}\n{profiled.key_averages().table(sort_by=order, row_limit=12)}")


class Run:
    def __init__(self, options):
        self.options, self.backends = options, options.backend
        self.deadline, self.failures = perf_counter() + options.seconds, []

    @contextmanager
    def attempt(self, what, backend):
        """Time on a GPU is scarce, so one failure does not end the run."""
        try:
            yield
        except Exception as error:
            traceback.print_exc()
            self.failures.append(f"Failed: {what}, {backend}: {type(error).__name__}.")
        devices.release(backend)

    def scaled(self, size):
        return max(LEAST, round(size * self.options.scale))

    def contest(self, work):
        job = work.job(self.scaled(work.size))
        data, outcome = job.data(), Outcome(work, job.name)
        for backend in ["numpy", *self.backends]:
            with self.attempt(job.name, backend):
                outcome.ours[backend] = measure(job.ours, data, backend)
        place = next((backend for backend in self.backends if backend != "cupy"), "torch-cuda")
        for peer in job.peers:
            if find_spec(peer.module.partition(".")[0]):
                with self.attempt(f"{peer.name} on {job.name}", place):
                    outcome.peers[peer.name] = measure(partial(peer.run, peer.load()), data, place, peer.share)

        if reference := outcome.ours.get("numpy"):
            loose = {peer.name: peer.tolerance or 0 for peer in job.peers}
            for name, measured in (outcome.ours | outcome.peers).items():
                tolerance = max(job.tolerance, loose.get(name, 0))
                if not np.allclose(measured.value, reference.value, tolerance, tolerance, equal_nan=True):
                    outcome.disagreeing.append(name)
                    self.failures += [f"Failed: {job.name}, {name}: a wrong value."] * (name in outcome.ours)
        return outcome

    def find_where_the_gpu_wins(self, outcome):
        """Down from the largest size, until the CPU is faster."""
        work = outcome.work
        size, ahead = self.scaled(work.largest or work.size), [b for b in self.backends if b in outcome.ours]
        while ahead and size >= LEAST and perf_counter() < self.deadline:
            job, times = work.job(size), dict(outcome.ours)
            if job.name != outcome.name:
                data, times = job.data(), {}
                for backend in ["numpy", *ahead]:
                    with self.attempt(job.name, backend):
                        times[backend] = measure(job.ours, data, backend)
            if not times.keys() >= {"numpy", *ahead}:
                return
            for backend in list(ahead):
                if times[backend].seconds < times["numpy"].seconds:
                    outcome.wins_from[backend] = f"{size:,} {work.unit} or fewer"
                else:
                    ahead.remove(backend)
                    won = outcome.wins_from.get(backend, f"not at {size:,} {work.unit}")
                    outcome.wins_from[backend] = won.removesuffix(" or fewer")
            size //= STEP

    def profile(self, work):
        # The profiler takes minutes over the many blocks of a long bootstrap.
        job = work.job(self.scaled(work.size // 16 if work.job.__name__ == "bootstrap" else work.size))
        data = job.data()
        for backend in self.backends:
            with self.attempt(job.name, backend):
                job.ours(*devices.move(data, backend))
                profile(job, data, backend)


def parse_options(arguments):
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__.partition(": ")[2])
    add = parser.add_argument
    add("--backend", action="append", choices=["torch-cuda", "cupy", "torch-as-gpu"], help="default: both on the GPU")
    add("--job", action="append", choices=[work.job.__name__ for work in WORK], help="default: all")
    add("--scale", type=float, default=1.0, help="a factor for every size")
    add("--seconds", type=float, default=240.0, help="after this long, start no more smaller sizes")
    add("--table", type=Path, help="also write the tables to this file, after each job")
    add("--profile", action="store_true", help="print each job's slowest kernels, in place of the tables")
    options = parser.parse_args(arguments)
    options.backend = options.backend or ["torch-cuda", "cupy"]
    if absent := [b for b in options.backend if devices.is_gpu(b) and b not in devices.available()]:
        parser.error(f"no GPU for {' or '.join(absent)}. To try the command, pass --backend torch-as-gpu --scale 1e-4")
    return options


def main(arguments):
    options = parse_options(arguments)
    warnings.simplefilter("ignore")  # small samples lack classes
    switches.VIEW_CPU_TENSORS = False  # for torch-as-gpu
    run, chosen = Run(options), [work for work in WORK if work.job.__name__ in (options.job or [work.job.__name__])]
    if options.profile:
        for work in chosen:
            run.profile(work)
        return bool(run.failures)

    header, outcomes = setting(run.backends, shlex.join(["python", "-m", "benchmarks.gpu", *arguments])), []
    start = perf_counter()

    def report(done):
        print(f"{perf_counter() - start:4.0f} s  {done}", file=sys.stderr, flush=True)
        text = "\n\n".join([header, tables(outcomes, run.backends), *run.failures]) + "\n"
        if options.table:
            options.table.write_text(text)
        return text

    # The stated sizes come first, so that a slow machine loses only the search.
    for work in chosen:
        outcomes.append(run.contest(work))
        report(outcomes[-1].name)
    for outcome in outcomes:
        run.find_where_the_gpu_wins(outcome)
        text = report(f"{outcome.name}, other sizes")
    print(text)
    return bool(run.failures)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
