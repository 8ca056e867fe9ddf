"""The fuzzing of `tests.fuzz` through the Triton kernels, with every access checked, and cases for the other kernels.

For a long run, which ends with how often each kernel ran as one program and as several:

    python -m tests.gpu.fuzz --seeds 0 20 --compile
"""

import argparse
import ast
import sys
import traceback
import warnings
from collections import Counter
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from itertools import product
from math import prod
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

import xpeval as xe
from tests.backends import Backend
from tests.fuzz.families import FAMILIES, Draw
from tests.fuzz.harness import FLOATS, INTEGERS, ROUTES, Case, shrunk
from tests.gpu.harness import GPUTarget, guarded, interpreter
from xpeval._array import draw_counts, warmup
from xpeval._array.dispatch import without_triton
from xpeval.metrics._declare import declaration_of

SIZES = 8, 100, 300, 1024, 2048
"""Rows, give or take one. Tiles keep their true size, and the sizes at which a path changes move down among these."""
_SHRUNK = {
    "_array.blocks": {"DEVICE_BLOCK": 2048},
    "_array.gpu.binary": {"_LEAST_STEPS": 1},
    "_array.gpu.coarse": {"FEWEST_ROWS": 4, "FEWEST_THRESHOLDS": 16, "_ENTRIES_PER_POSITIVE": 2},
    "_array.gpu.distances": {"_MOST_GROUPS": 40},
    "_array.gpu.ranked_lists": {"_DEEPEST": 10},
    "_array.gpu.reduce": {"_LEAST_STEPS": 2},
    "_array.gpu.steps": {"KEYS_FROM": 100, "KEYS_FOR_EACH_ROW_FROM": 300},
    "_array.gpu.tally": {"_LEAST_ROWS": 2048},
}


@contextmanager
def on_kernels():
    """The backend, and the `Guard` of its launches."""
    xe.Accumulator("r2")  # loads the modules that are searched below
    with ExitStack() as stack:
        for module, sizes in _SHRUNK.items():
            stack.enter_context(patch.multiple(import_module(f"xpeval.{module}"), **sizes))
        for name, module in [*sys.modules.items()]:
            if name.startswith("xpeval.") and "WORTH_A_KERNEL" in vars(module):
                stack.enter_context(patch.object(module, "WORTH_A_KERNEL", 100))
        stack.enter_context(patch.object(warmup, "SETTING", "never"))
        stack.enter_context(shrunk())
        yield stack.enter_context(Backend("torch-as-gpu", interprets=True).active()), stack.enter_context(guarded())


def _drawn_portably(seed, resamples, bounds, like, _tile):
    return draw_counts.__wrapped__(seed, resamples, bounds, like).to(torch.uint8).T.contiguous().T


def resampled(case):
    """From the same counts, the kernels and the portable code give the same distribution."""
    function, options, _ = case.calls[0]
    if (
        case.expected[0] is None
        or not getattr(declaration_of(function), "is_scalar", False)
        or np.ndim(case.expected[0])
    ):
        return
    if np.size(case.arrays["p"]) > 1100:  # each block of resamples walks all the elements
        return
    y, p, per_row = case.given()
    shared = {name: x for name, x in case.shared.items() if name != "num_classes"}
    settings = {"method": "percentile", "n_resamples": case.draw.one(3, 9, 33), "random_state": 0}
    run = partial(xe.bootstrap, partial(function, **shared, **options), y, p, **per_row, **settings)
    try:
        with without_triton():
            expected = run().distribution
    except ValueError:  # these rows have no interval
        return
    with patch("xpeval._array.gpu.resample._draw", _drawn_portably), patch("xpeval._array.blocks.DEVICE_BLOCK", 2**16):
        np.testing.assert_allclose(run().distribution, expected, case.tolerance, case.tolerance / 100)


def draws(d, backend):
    """Each stratum draws exactly its size, whichever resamples are drawn together."""
    bounds = np.cumsum([0, *(d.one(1, 2, 40, 1023, 1024, 2049) for _ in range(d.one(1, 2, 3)))])
    seed, count = int(d.rng.integers(2**63)), d.one(3, 8, 9, 33)
    counts, last = (draw_counts(seed, range(start, count), bounds, backend([0])).numpy() for start in (0, count - 1))
    np.testing.assert_array_equal(np.add.reduceat(counts.astype(int), bounds[:-1], 1), [np.diff(bounds)] * count)
    np.testing.assert_array_equal(last[0], counts[-1])


def pawn(d, backend):
    n = max(d.n, 100)
    x, y, n_slices = d.floats(d.values(n, d.one(1, 2, 3, 17))), d.floats(d.values(n)), d.one(2, 3, 10, 33, 41)
    backend.check(xe.pawn(backend(x), backend(y), n_slices=n_slices).ks, xe.pawn(x, y, n_slices=n_slices).ks)


def one_against_many(d, backend):
    count, logits = d.one(3, 4, 33, 520), d.one(True, False)
    y = d.classes(count, min(d.n, 40_000 // count))
    scores, y[:2] = d.floats(d.values(len(y), count)), (0, 1)
    metric = partial(d.one(xe.roc_auc_score, xe.average_precision_score), average=None, from_logits=logits)
    backend.check(metric(backend(d.integers(y)), backend(scores)), metric(y, scores), 1e-10)


def long_queries(d, backend):
    shape, k = (d.one(1, 3), d.one(1023, 1024, 1025, 2100)), d.one(1, 10, 11)
    y, scores = d.integers(d.classes(4, *shape)), d.floats(d.values(*shape))
    metric = partial(d.one(xe.ndcg_score, xe.mean_reciprocal_rank, xe.recall_at_k), k=k)
    backend.check(metric(backend(y), backend(scores)), metric(y, scores), 1e-10)


EVERY_FAMILY = [*FAMILIES, draws, pawn, one_against_many, long_queries]


def run(family, seed, backend, routes=(*ROUTES, resampled), sizes=SIZES):
    if family in FAMILIES:
        case = Case(family, seed, backend, sizes)
        for route in routes:
            route(case)
    else:
        family(Draw(seed, sizes, FLOATS, INTEGERS), backend)


def kernels():
    trees = [ast.parse(path.read_text()) for path in Path(interpreter.__file__).parent.glob("*.py")]
    calls = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call)]
    return {ast.unparse(call.args[0]).rpartition(".")[2] for call in calls if ast.unparse(call.func) == "launch"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs=2, type=int, default=(0, 10))
    parser.add_argument("--families", nargs="+", help="by default, all")
    parser.add_argument("--compile", action="store_true", help="also compile each variant of a kernel, for sm_90")
    given, counts, variants = parser.parse_args(), Counter(), {}
    warnings.simplefilter("ignore")
    warnings.filterwarnings("error", "xpeval's GPU kernel")
    families = [f for f in EVERY_FAMILY if f.__name__ in (given.families or [f.__name__])]
    for seed, family in product(range(*given.seeds), families):
        with on_kernels() as (backend, guard):
            try:
                run(family, seed, backend)
                counts["passed"] += 1
            except Exception:
                counts["failed"] += 1
                print(family.__name__, seed, traceback.format_exc(-4), flush=True)
        for call in guard.launches:
            counts[call.kernel.__name__, prod(call.grid) > 1] += 1
            variants[call.variant()] = call
    print(*(f"{name}: {counts[name, False]}, {counts[name, True]}" for name in sorted(kernels())), sep="\n")
    print(f"{counts['passed']} passed and {counts['failed']} failed, with {len(variants)} variants of the kernels")
    for call in variants.values() if given.compile else ():
        call.compile(GPUTarget("cuda", 90, 32))


if __name__ == "__main__":
    main()
