"""Take a random case down each route to a value, and compare with its oracle.

For a long run, in which each failure prints its family and seed:

    NUMBA_BOUNDSCHECK=1 python -m tests.fuzz.harness --seeds 0 1000 --shrink

Each mix of dtypes is compiled, so with `XPEVAL_COMPILE=always` pass few `--floats` and `--integers`.
`--shrink` moves the sizes at which a path changes down among small cases. `--sizes 8192 131072 262144 524288` meets
them where they are: each case has one of those numbers of rows, or one more or fewer.
"""

import argparse
import pickle
import traceback
import warnings
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module
from itertools import product
from math import prod
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import torch

import xpeval as xe
from tests.backends import Backend
from tests.fuzz.families import FAMILIES, Draw
from xpeval._array import to_host
from xpeval.metrics._declare import declaration_of

SIZES = 3, 8, 16, 32, 64, 128, 256, 600
FLOATS = "float64", "float32", "float16"
INTEGERS = "int64", "int32", "int16", "int8", "uint8", "bool"
# Sizes at which a path changes, made small enough for small cases to fall on both sides.
SHRUNK = {
    "_array.backend": {"KERNEL_LENGTH": 16},
    "_array.threads": {"CHUNK": 128},
    "_array.buffer": {"MAX_BATCHES": 3},
    "_array.cpu.uncompiled.terms": {"_BLOCK": 64},
    "_states.logistic": {"_GLANCE": 32},
    "_states.stored": {"SMALL_TABLE": 32, "_WORTH_COMPACTING": 32},
    "_states.stored_scores": {"_WORTH_MERGING": 64, "_WORTH_THE_INTERVALS": 256},
}

CONTAINERS = (
    np.array,
    np.array,
    np.ndarray.tolist,
    lambda x: x.tolist() if x.dtype.kind in "UO" else torch.tensor(x),
    lambda x: pd.Series(x) if x.ndim == 1 else x,
    lambda x: pl.Series(x) if x.ndim == 1 else x,
)


@contextmanager
def shrunk():
    with ExitStack() as stack:
        for module, sizes in SHRUNK.items():
            stack.enter_context(patch.multiple(import_module(f"xpeval.{module}"), **sizes))
        yield


def laid_out(d, x):
    """The same values: in order, with gaps, reversed in memory, by column, or in the other byte order."""
    if not isinstance(x, np.ndarray):
        return x
    return d.one(
        lambda: x,
        lambda: x,
        lambda: x,
        lambda: np.stack([x, x], axis=-1)[..., 0],
        lambda: x[::-1].copy()[::-1],
        lambda: np.asfortranarray(x),
        lambda: x.astype(x.dtype.newbyteorder()),
    )()


def _on_host(result):
    if isinstance(result, tuple):
        return tuple(map(_on_host, result))
    return result if isinstance(result, dict | float | None) else to_host(result)


def assert_same(ours, expected, tolerance):
    if isinstance(expected, tuple):
        for own, theirs in zip(ours, expected, strict=True):
            assert_same(own, theirs, tolerance)
    elif isinstance(expected, dict):
        assert list(ours) == list(expected)
        assert_same(tuple(ours.values()), tuple(expected.values()), tolerance)
    elif expected is not None:
        assert np.shape(ours) == np.shape(expected), f"{np.shape(ours)} is not {np.shape(expected)}"
        np.testing.assert_allclose(_on_host(ours), expected, rtol=tolerance, atol=tolerance / 100)


class Case:
    def __init__(self, family, seed, backend, sizes=SIZES, floats=FLOATS, integers=INTEGERS):
        self.draw = d = Draw([seed, FAMILIES.index(family)], sizes, floats, integers)
        self.arrays, self.shared, calls, *forms = family(d)
        self.forms = forms[0] if forms else {}
        self.backend, self.n = backend, len(self.arrays["p"])
        has_narrow_exp = backend.name == "torch-as-gpu" and self.shared.get("from_logits")
        self.tolerance = 1e-4 if has_narrow_exp else 1e-7
        self.calls = [calls[i] for i in d.rng.permutation(len(calls))[:3]]
        self.expected = [self.oracle(call, slice(None)) for call in self.calls]

    def __str__(self):
        arrays = {name: f"{x.dtype}{x.shape}" for name, x in self.arrays.items() if x is not None}
        calls = [(f.__name__, {k: x for k, x in own.items() if np.ndim(x) == 0}) for f, own, _ in self.calls]
        return f"{arrays} {self.shared} {calls}"

    def counted(self):
        y, w = self.arrays["y"], self.arrays["w"]
        kept = np.ones(self.n, bool) if w is None else w > 0
        if "ignore_index" in self.shared and y.ndim == 1:
            kept &= y != (-1 if "y" in self.forms else self.shared["ignore_index"])
        return kept

    def oracle(self, call, rows):
        rows = np.arange(self.n)[rows]
        rows = rows[self.counted()[rows]]
        own = {
            k: x[rows].astype(float if x.dtype.kind == "f" else int) for k, x in self.arrays.items() if x is not None
        }
        return call[2](**own | {"w": own.get("w", np.ones(len(rows))).astype(float)})

    def given(self, rows=slice(None), hold=None, **keys):
        def held(name, x):
            x = self.forms.get(name, np.asarray)(x[rows])
            if not isinstance(x, np.ndarray):
                return x
            return laid_out(self.draw, self.backend(x)) if hold is None else hold(name, x)

        own = {name: x if x is None else held(name, x) for name, x in (self.arrays | keys).items()}
        return own.pop("y"), own.pop("p"), {"sample_weight": own.pop("w")} | own

    def direct(self):
        shared = {name: x for name, x in self.shared.items() if name != "num_classes"}
        for (function, options, _), expected in zip(self.calls, self.expected, strict=True):
            *data, per_row = self.given()
            assert_same(
                function(*[x for x in data if x is not None], **per_row, **shared, **options), expected, self.tolerance
            )

    def accumulator(self, **options):
        metrics = {str(i): partial(f, **own) for i, (f, own, _) in enumerate(self.calls)}
        return xe.Accumulator(metrics, **self.shared, **options)

    def accumulated(self, rows=None, max_bins=None, **keys):
        """Uneven, empty or equal batches, dealt to two accumulators that are saved or read now and then."""
        d, rows = self.draw, np.arange(self.n) if rows is None else rows
        new = partial(self.accumulator, max_bins=max_bins)
        both, count = [new(), new()], d.one(1, 2, 4, 9)
        cuts = np.sort(d.rng.integers(0, len(rows) + 1, count)) if d.one(True, False) else count
        for part in np.array_split(rows, cuts):
            i, (y, p, per_row) = d.one(0, 0, 0, 1), self.given(part, **keys)
            both[i].update(y, p, **per_row)
            if isinstance(p, np.ndarray) and p.dtype.kind != "O":
                p[...] = 0  # a loader may reuse its buffer
            event = d.rng.random()
            if event < 0.1:
                both[i] = pickle.loads(pickle.dumps(both[i]))
            elif event < 0.2:
                saved, both[i] = both[i].state_dict(), new()
                both[i].load_state_dict(saved)
            elif event < 0.3:
                with suppress(ValueError):  # the rows so far may have no value
                    both[i].compute()
        return both[0].merge(both[1])

    def check(self, results, expected):
        for ours, theirs in zip(results.values(), expected, strict=True):
            assert_same(ours, theirs, self.tolerance)

    def stream(self):
        self.check(self.accumulated().compute(), self.expected)

    def keys(self, count):
        of_row = self.arrays.get("query")
        of_row = np.arange(self.n) if of_row is None else np.unique(of_row, return_inverse=True)[1]
        keys = self.draw.one(np.sort, np.array)(self.draw.classes(count, self.n))[of_row]
        return self.draw.one(keys, keys, keys * -7, keys * 2**50, keys.astype("U8"))

    def with_repeats(self):
        """Every row and a few of them again, in any order, and ids that tell."""
        rng = self.draw.rng
        ids = np.arange(self.n) * 3
        return rng.permutation(np.r_[np.arange(self.n), rng.integers(0, self.n, 5)]), self.draw.one(
            ids, ids, ids.astype("U8")
        )

    def keyed(self):
        d = self.draw
        keys = {"by": self.keys(d.one(1, 2, 3)), "groups": self.keys(d.one(2, 10, self.n))}
        keys, rows = {name: keys[name] for name in d.one(["by"], ["groups"], keys)}, None
        if d.one(True, False, False, False):
            rows, keys["ids"] = self.with_repeats()
        acc = self.accumulated(rows, **keys)
        self.check_keyed(acc, keys)

    def check_keyed(self, acc, keys):
        self.check(acc.compute(), self.expected)
        if "by" in keys:
            results = acc.compute(by=True)
            for key in np.unique(keys["by"][self.counted()]).tolist():
                expected = [self.oracle(call, keys["by"] == key) for call in self.calls]
                if key in results or not all(x is np.nan for x in expected):
                    self.check(results.pop(key), expected)
            assert not results

    def repeated(self):
        rows, ids = self.with_repeats()
        self.check(self.accumulated(rows, ids=ids).compute(), self.expected)

    def changing(self):
        """Runs of batches, between which an argument changes its container or its dtype."""
        if self.backend.name != "numpy":
            return
        d, acc, holders = self.draw, self.accumulator(), {}
        keys = {name: self.keys(3) for name in d.one([], ["by"], ["groups"])}

        def hold(name, x):
            if name not in holders or d.rng.random() < 0.15:
                holders[name] = d.one(*CONTAINERS), d.one(False, False, name not in ("query", *keys))
            container, widens = holders[name]
            return container(x.astype(float) if widens and x.dtype.kind not in "UO" else x) if x.size else x

        for part in np.array_split(np.arange(self.n), np.sort(d.rng.integers(0, self.n + 1, 12))):
            y, p, per_row = self.given(part, hold, **keys)
            acc.update(y, p, **per_row)
        self.check_keyed(acc, keys)

    def sequences(self):
        """The rows as the tokens of padded sequences, whose number and length change from batch to batch."""
        d, y, p = self.draw, self.arrays["y"], self.arrays["p"]
        if "ignore_index" not in self.shared or self.forms or y.ndim > 1 or "query" in self.arrays:
            return
        acc = self.accumulator(multilabel=False, class_axis=-1 if p.ndim == 2 else None)
        keys = {name: self.keys(3) for name in d.one([], ["by"], ["groups"])}

        def padded(shape, name, x):
            filler = np.full((prod(shape) - len(x), *x.shape[1:]), self.shared["ignore_index"] if name == "y" else x[0])
            return self.backend(
                np.concatenate([x, filler.astype(x.dtype) if name != "y" else filler]).reshape(*shape, *x.shape[1:])
            )

        for part in np.array_split(np.arange(self.n), min(self.n, 7)):
            length = d.one(2, 3, 3, 11)
            y, p, per_row = self.given(part, partial(padded, (len(part) // length + 1, length)), **keys)
            acc.update(y, p, **per_row)
        self.check_keyed(acc, keys)

    def capped(self):
        """With `max_bins`, each value is within its bound, and does not depend on how the rows came."""
        declared = [declaration_of(function) for function, *_ in self.calls]
        keeps_rows = None in declared or any("multi_class" in options for _, options, _ in self.calls)
        if keeps_rows or not any(metric.needs == "scores" for metric in declared):
            return
        bins = self.draw.one(2, 5, 64, 4096)
        acc, shuffled = (self.accumulated(rows, bins) for rows in (None, self.draw.rng.permutation(self.n)))
        results, bounds = acc.compute(), acc.error_bounds()
        for (name, ours), again, exact, (function, *_) in zip(
            results.items(), shuffled.compute().values(), self.expected, self.calls, strict=True
        ):
            if exact is None:
                continue
            assert_same(again, _on_host(ours), self.tolerance)
            if name in bounds:
                ours, exact = (x[1] if function is xe.best_threshold else x for x in (ours, exact))
                is_out = abs(to_host(ours) - exact) > to_host(bounds[name]) + self.tolerance * (1 + abs(exact))
                assert not np.any(is_out), f"{function.__name__}: {ours} is not {exact} within {bounds[name]}"
            elif function is xe.confusion_matrix_at_thresholds:
                points, every = (
                    {*zip(to_host(x[1]).tolist(), to_host(x[3]).tolist(), strict=True)} for x in (ours, exact)
                )
                assert points <= every


ROUTES = Case.direct, Case.stream, Case.keyed, Case.repeated, Case.changing, Case.sequences, Case.capped


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seeds", nargs=2, type=int, default=(0, 100))
    parser.add_argument("--backend", default="numpy", help="torch-as-gpu runs the kernels in Triton's interpreter")
    parser.add_argument("--shrink", action="store_true", help="change paths at small sizes")
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    parser.add_argument("--floats", nargs="+", default=FLOATS)
    parser.add_argument("--integers", nargs="+", default=INTEGERS)
    parser.add_argument("--families", nargs="+", default=[family.__name__ for family in FAMILIES])
    given, counts = parser.parse_args(), Counter()
    warnings.simplefilter("ignore")
    families = [family for family in FAMILIES if family.__name__ in given.families]
    with Backend(given.backend, interprets=True).active() as backend, shrunk() if given.shrink else ExitStack():
        for seed, family in product(range(*given.seeds), families):
            case, route = None, Case
            try:
                case = Case(family, seed, backend, given.sizes, given.floats, given.integers)
                for route in ROUTES:
                    route(case)
                counts["passed"] += 1
            except Exception:
                counts["failed"] += 1
                print(family.__name__, seed, route.__name__, case, traceback.format_exc(-2), flush=True)
    print(dict(counts))


if __name__ == "__main__":
    main()
