"""`python -m benchmarks.first_call [ROWS ...]`: a new process that scores some rows six ways, against scikit-learn.

The time is the whole process's, with its imports and without its data. The first column has no kernel cache.
"""

import json
import os
import subprocess
import sys
import tempfile

import numpy as np

from xpeval._benchmark.report import duration

SCRIPT = """
import json, time
start = time.perf_counter()
import numpy as np
import {library} as m
imported = time.perf_counter()
rng = np.random.default_rng(0)
y = rng.integers(0, 2, {n})
p = 1 / (1 + np.exp(rng.normal(size=y.size) + 0.5 - y))
labels, ready = (p > 0.5).astype(int), time.perf_counter()
values = [m.accuracy_score(y, labels), m.f1_score(y, labels), m.roc_auc_score(y, p), m.average_precision_score(y, p),
          m.log_loss(y, p), m.r2_score(y, p)]
print(json.dumps([time.perf_counter() - ready + imported - start, [float(x) for x in values]]))
"""


def run(library, n, cache, setting="auto"):
    environment = os.environ | {"NUMBA_CACHE_DIR": cache, "XPEVAL_COMPILE": setting}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, "-c", SCRIPT.format(library=library, n=n)]
    return json.loads(subprocess.check_output(command, env=environment))


def without_cache(library, n):
    with tempfile.TemporaryDirectory() as cache:
        return run(library, n, cache)


def main(sizes):
    print("| Rows | xpeval | With its kernels cached | scikit-learn | Ratio |\n" + "| --- " * 5 + "|")
    with tempfile.TemporaryDirectory() as cache:
        run("xpeval", 10**6, cache, "always")
        for n in sizes:
            repeats = range(3 if n <= 10**6 else 1)
            ours, theirs = (min(without_cache(name, n) for _ in repeats) for name in ("xpeval", "sklearn.metrics"))
            cached = min(run("xpeval", n, cache) for _ in repeats)
            np.testing.assert_allclose(ours[1], theirs[1], rtol=1e-9)
            assert cached[1] == ours[1]
            times = " | ".join(duration(seconds) for seconds, _ in (ours, cached, theirs))
            print(f"| {n:,} | {times} | {theirs[0] / ours[0]:.1f}x |", flush=True)


if __name__ == "__main__":
    main([int(float(n)) for n in sys.argv[1:]] or [1000, 50_000, 10**6, 10**7, 2 * 10**7])
