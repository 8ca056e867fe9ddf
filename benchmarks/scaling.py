"""`python -m benchmarks.scaling`: time and memory at ten times the size, and the cost of a new process.

Each measurement runs in a process of its own. Memory is the peak that NumPy and Numba allocate beyond the inputs.
"""

import json
import os
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from time import perf_counter

import numpy as np

import xpeval as xe
from xpeval._array import warmup
from xpeval._benchmark.report import duration


def scores(n, dtype="float32"):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, n, np.uint8).view(bool)
    return y, (rng.standard_normal(n, "float32") + y).astype(dtype, copy=False)


def stream(rows, metrics, dtype="float32", **options):
    y, s = scores(2**22, dtype)

    def run():
        acc = xe.Accumulator(metrics, **options)
        for start in range(0, rows, 4096):
            batch = s[start % 2**22 :][:4096]
            acc.update(y[start % 2**22 :][:4096], batch if dtype == "float16" else batch + start * 1e-9)
        return acc.compute()

    return run


def pawn(n):
    x = np.random.default_rng(0).random((n, 20))
    return partial(xe.pawn, x, x[:, 0] + x[:, 1] ** 2)


# Each makes a call from a size: the usual one, and ten times that.
WORK = {
    "ROC AUC, float32 (rows)": (10**7, lambda n: partial(xe.roc_auc_score, *scores(n))),
    "Bootstrap AUC, 100k rows (resamples)": (
        1000,
        lambda n: partial(xe.bootstrap, "roc_auc", *scores(10**5), n_resamples=n),
    ),
    "Bootstrap AUC, 1000 resamples (rows)": (
        10**5,
        lambda n: partial(xe.bootstrap, "roc_auc", *scores(n), n_resamples=1000),
    ),
    "PAWN, 20 inputs (rows)": (10**6, pawn),
    "Streamed accuracy and log loss (rows)": (
        10**7,
        lambda n: stream(n, ["accuracy", "log_loss"], threshold=0.5, from_logits=True),
    ),
    "Streamed exact AUC, float32 (rows)": (10**7, lambda n: stream(n, "roc_auc")),
    "Streamed exact AUC, float16 (rows)": (10**7, lambda n: stream(n, "roc_auc", "float16")),
    "Streamed AUC, max_bins=4096 (rows)": (10**7, lambda n: stream(n, "roc_auc", max_bins=4096)),
}


def seconds(call):
    start = perf_counter()
    call()
    return perf_counter() - start


def measure(name, factor):
    size, make = WORK[name]
    call = make(size * factor)
    warmup.SETTING = "auto"
    first = seconds(call)
    warmup.SETTING = "always"
    call()
    warm = min(seconds(call) for _ in range(3 if first < 2 else 1))
    tracemalloc.start()
    call()
    return first, warm, tracemalloc.get_traced_memory()[1]


def in_new_process(name, factor, **environment):
    command = [sys.executable, "-m", "benchmarks.scaling", name, str(factor)]
    return json.loads(subprocess.check_output(command, env=os.environ | environment))


def import_seconds(modules):
    code = f"from time import perf_counter as t; s = t(); import {modules}; print(t() - s)"
    with_bytecode = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return min(float(subprocess.check_output([sys.executable, "-c", code], env=with_bytecode)) for _ in range(7))


def main(word=""):
    print("| Work | Size | Time | At 10x | Memory | At 10x | First call | First call, no kernel cache |")
    print("| --- " * 8 + "|")
    for name, (size, _) in WORK.items():
        if word in name:
            with tempfile.TemporaryDirectory() as cache:
                cold, usual, large = (in_new_process(name, factor, NUMBA_CACHE_DIR=cache) for factor in (1, 1, 10))
            memory = [f"{peak / 1e6:.0f} MB" for peak in (usual[2], large[2])]
            cells = [
                name,
                f"{size:,}",
                duration(usual[1]),
                duration(large[1]),
                *memory,
                duration(usual[0]),
                duration(cold[0]),
            ]
            print("| " + " | ".join(cells) + " |", flush=True)
    ours, theirs = import_seconds("xpeval"), import_seconds("numpy, array_api_compat")
    print(f"\nimport xpeval: {duration(ours)}, against {duration(theirs)} for NumPy and array-api-compat.")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        print(json.dumps(measure(sys.argv[1], int(sys.argv[2]))))
    else:
        main(*sys.argv[1:])
