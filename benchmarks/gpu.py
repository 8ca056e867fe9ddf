"""`python -m benchmarks.gpu`: the GPU against the peers that run there, with its targets and peak memory."""

import argparse
import shlex
import sys
import traceback
import warnings
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from benchmarks.jobs.gpu import WORK
from xpeval._array import hardware, simulated_gpu
from xpeval._benchmark.report import duration, setting, table
from xpeval._benchmark.timing import CPU, agree, as_numbers, measure

LEAST = 16
CUPY_LIMIT = 1.5
"""The most that CuPy's time should be, over Torch's."""
HEADER = ["Work", "Backend", "xpeval", "CPU", "Ratio", "Target", "Peers", "Differs from the CPU's value"]


def shown(measured):
    if measured is None:
        return ""
    memory = "" if measured.peak_bytes is None else f" ({measured.peak_bytes / 2**20:,.0f} MiB)"
    return duration(measured.seconds) + memory


def row(work, name, backend, ours, peers, disagreeing):
    """What failed has no entry in `ours` or `peers`."""
    own, torch = ours.get(backend), ours.get("torch-cuda")
    ranked = sorted(peers.items(), key=lambda peer: peer[1].seconds)
    ratio = ranked[0][1].seconds / own.seconds if ranked and own else None
    targets = {}
    if ratio and work.ratio:
        targets[f"{work.ratio:g}x"] = ratio >= work.ratio
    if own and work.seconds:
        targets[f"under {duration(work.seconds)}"] = own.seconds < work.seconds
    if own and torch and backend == "cupy":
        targets[f"{CUPY_LIMIT:g} times Torch"] = own.seconds <= CUPY_LIMIT * torch.seconds
    return [
        name,
        backend,
        shown(own),
        shown(ours.get(CPU)),
        "" if ratio is None else f"{ratio:.3g}x",
        ", ".join(target + " MISSED" * (not met) for target, met in targets.items()),
        ", ".join(f"{peer} {shown(measured)}" for peer, measured in ranked),
        ", ".join(disagreeing),
    ]


class Run:
    def __init__(self, backends, scale):
        self.backends, self.scale, self.failures = backends, scale, []

    @contextmanager
    def attempt(self, what, backend):
        """Time on a GPU is scarce, so one failure does not end the run."""
        try:
            yield
        except Exception as error:
            traceback.print_exc()
            self.failures.append(f"Failed: {what}, {backend}: {type(error).__name__}.")
        hardware.release(backend)

    def job(self, work, size):
        return work.job(max(LEAST, round(size * self.scale)))

    def contest(self, work):
        """A row for each backend."""
        job, ours, peers = self.job(work, work.size), {}, {}
        data = job.data()
        for backend in [CPU, *self.backends]:
            with self.attempt(job.name, backend):
                ours[backend] = measure(job.ours, data, backend)
        place = next((backend for backend in self.backends if backend != "cupy"), "torch-cuda")
        for peer in job.peers:
            if find_spec(peer.module.partition(".")[0]):
                with self.attempt(f"{peer.name} on {job.name}", place):
                    measured = measure(partial(peer.run, peer.load()), peer.prepare(*data), place)
                    peers[peer.name] = measured._replace(seconds=measured.seconds / peer.share)

        loose = {peer.name: peer.tolerance or 0 for peer in job.peers}
        disagreeing = [
            name
            for name, measured in (ours | peers).items()
            if CPU in ours and not agree(measured.value, ours[CPU].value, max(job.tolerance, loose.get(name, 0)))
        ]
        self.failures += [f"Failed: {job.name}, {name}: a wrong value." for name in disagreeing if name in ours]
        return [row(work, job.name, backend, ours, peers, disagreeing) for backend in self.backends]

    def profile(self, work):
        """Torch's profiler sees CuPy's kernels too. It takes minutes over the many blocks of a long bootstrap."""
        job = self.job(work, work.size // 16 if work is WORK["bootstrap"] else work.size)
        data = job.data()
        for backend in self.backends:
            with self.attempt(job.name, backend):
                arguments = hardware.move(data, backend)
                job.ours(*arguments)
                with import_module("torch").profiler.profile() as profiled:
                    as_numbers(job.ours(*arguments))
                order = "self_device_time_total" if hardware.is_gpu(backend) else "self_cpu_time_total"
                print(f"{job.name}, {backend}\n{profiled.key_averages().table(sort_by=order, row_limit=12)}")


def parse_options(arguments):
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__.partition(": ")[2])
    add = parser.add_argument
    add("--backend", action="append", choices=["torch-cuda", "cupy", "torch-as-gpu"], help="default: both on the GPU")
    add("--job", action="append", choices=WORK, help="default: all")
    add("--scale", type=float, default=1.0, help="a factor for every size")
    add("--table", type=Path, help="also write the table to this file, after each job")
    add("--profile", action="store_true", help="print each job's slowest kernels, in place of the table")
    options = parser.parse_args(arguments)
    options.backend = options.backend or ["torch-cuda", "cupy"]
    if absent := [b for b in options.backend if hardware.is_gpu(b) and b not in hardware.available()]:
        parser.error(f"no GPU for {' or '.join(absent)}. To try the command, pass --backend torch-as-gpu --scale 1e-4")
    return options


def main(arguments):
    options = parse_options(arguments)
    run, rows = Run(options.backend, options.scale), []
    peers = ", ".join(f"{name} {version(name)}" for name in ("torchmetrics", "torcheval") if find_spec(name))
    if find_spec("xgboost"):
        xgboost = import_module("xgboost")
        peers += f", xgboost {xgboost.__version__}" + " (built for the CPU)" * (not xgboost.build_info()["USE_CUDA"])
    command = shlex.join(["python", "-m", "benchmarks.gpu", *arguments])
    header, text = f"{setting(run.backends)}\n- Peers: {peers or 'none'}\n- Command: `{command}`", ""
    with warnings.catch_warnings(action="ignore", category=UserWarning), simulated_gpu():  # small samples lack classes
        for name in options.job or WORK:
            if options.profile:
                run.profile(WORK[name])
                continue
            rows += run.contest(WORK[name])
            print(rows[-1][0], file=sys.stderr, flush=True)
            note = "In brackets is the peak device memory, without the inputs."
            text = "\n\n".join([header, table(HEADER, rows), note, *run.failures]) + "\n"
            if options.table:
                options.table.write_text(text)
    print(text)
    return bool(run.failures)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
