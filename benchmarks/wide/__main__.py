"""Options: `--seed` of the first cell, `--seconds` to run for, `--cells` to name seeds, `--worst` rows to print."""

import argparse
import logging
import warnings
from functools import partial
from itertools import count
from pathlib import Path
from time import perf_counter

import numpy as np
import sklearn.base
import sklearn.metrics
import sklearn.model_selection

import xpeval as xe
from benchmarks.devices import as_numbers
from benchmarks.table import duration
from benchmarks.wide import rivals
from benchmarks.wide.cells import CONTAINERS, Cell
from xpeval.metrics._declare import DECLARED

RESAMPLES = 1000
PATIENCE = 1.0


def timed(call, warm=False):
    """The best time and the result. A slow call runs once."""
    if warm:
        call()
    times = []
    while not times or (sum(times) < 0.05 and len(times) < 30):
        start = perf_counter()
        result = call()
        times.append(perf_counter() - start)
    return min(times), result


def agree(ours, theirs):
    if isinstance(ours, str | tuple):  # curves and reports differ in form from one library to the next
        return True
    ours, theirs = as_numbers(ours), as_numbers(theirs)
    return ours.shape == theirs.shape and np.allclose(ours, theirs, 2e-3, 2e-3, equal_nan=True)


def fastest(calls, value, arguments, sample=None, scale=1):
    """The fastest right peer and its time. One that is very slow on a `sample` of the rows is scaled from that."""
    times = {}
    for name, call in calls.items():
        try:
            if sample is not None and (estimate := scale * timed(partial(call, *sample))[0]) > PATIENCE:
                times[f"{name}, scaled"] = estimate
                continue
            seconds, result = timed(partial(call, *arguments))
            if agree(value, result):
                times[name] = seconds
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException:  # the peer cannot take this data; Rust's panics are no Exception
            continue
    return min(times.items(), key=lambda item: item[1], default=None)


class Lookup(sklearn.base.BaseEstimator):
    """A model that costs nothing: its inputs are its predictions."""

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X


def measure(cell):
    arrays, wrap = cell.arrays(), CONTAINERS[cell.container]

    def part(rows):
        return tuple(None if x is None else wrap(x[rows]) for x in arrays)

    y, p, w = data = part(slice(None))
    function = partial(cell.function, **cell.options)
    scale = cell.rows // max(20_000 // cell.width, 4 * cell.width * (cell.task == "multiclass"), 100)
    sample = part(slice(cell.rows // scale)) if scale > 10 and cell.values != "presorted" else None
    seconds, value = timed(partial(function, y, p, sample_weight=w), warm=True)

    if cell.interface == "function":
        return seconds, fastest(rivals.functions(cell), value, data, sample, scale)

    if cell.interface == "Accumulator":
        size = max(32, cell.rows // 200)
        batches = [part(slice(start, start + size)) for start in range(0, cell.rows, size)]
        classes = {} if cell.task in ("regression", "multilabel") else {"labels": np.unique(arrays[0])}
        if cell.task == "multiclass" and cell.labels != "str":
            classes = {"num_classes": cell.width}

        def epoch():
            acc = xe.Accumulator({"value": function}, **classes)
            for truth, prediction, weight in batches:
                acc.update(truth, prediction, sample_weight=weight)
            return acc.compute()

        return timed(epoch, warm=True)[0], fastest(rivals.accumulators(cell), value, [batches])

    peer = fastest(rivals.functions(cell), value, data, sample, scale)
    if cell.interface == "cross_validate":
        name, folds = cell.metric.name, sklearn.model_selection.KFold(5)
        ours = partial(xe.cross_validate, lambda _x, _y, test: test, arrays[1], arrays[0], metrics=function, cv=folds)
        rival = rivals.functions(cell).get("scikit-learn")
        calls = rival and {
            "scikit-learn": lambda: (
                sklearn.model_selection.cross_validate(
                    Lookup(),
                    *arrays[1::-1],
                    cv=folds,
                    error_score="raise",
                    scoring=lambda m, X, y: rival(y, m.predict(X), None),
                )
                and name
            )
        }
        return timed(ours, warm=True)[0], fastest(calls or {}, name, ())

    groups = np.arange(cell.rows) // 5 if cell.seed % 3 == 0 else None
    by = np.arange(cell.rows) % 4 if cell.seed % 3 == 1 else None
    resamples = int(np.clip(2e8 // np.size(arrays[1]), 64, RESAMPLES))
    shared = {"sample_weight": w, "groups": groups, "n_resamples": resamples, "random_state": 0}
    ours = (
        partial(xe.bootstrap, function, y, p)
        if cell.interface == "bootstrap"
        else partial(xe.evaluate, y, p, function, by=by)
    )
    rng = np.random.default_rng(0)
    drawing, _ = timed(
        lambda: [x[rows] for rows in [rng.integers(cell.rows, size=cell.rows)] for x in arrays if x is not None]
    )
    times = [(f"{peer[0]} in a loop", (drawing + peer[1]) * resamples)] if peer else []
    if (method := rivals.bootstrap(cell, 50)) and (own := fastest({"rapidstats": method}, "", (y, p))):
        times.append((own[0], own[1] * resamples / 50))
    return timed(partial(ours, **shared), warm=True)[0], min(times, key=lambda item: item[1], default=None)


def left_out():
    """Public functions that neither this sample nor a job of `python -m benchmarks --group all` times."""
    jobs = "".join(path.read_text() for path in Path(__file__).parent.parent.glob("jobs/*.py"))
    functions = [name for name in xe.__all__ if not isinstance(getattr(xe, name), type)]
    return [name for name in functions if getattr(xe, name) not in DECLARED and name not in jobs]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in (("--seed", 0), ("--seconds", 600), ("--worst", 25)):
        parser.add_argument(option, type=int, default=default)
    parser.add_argument("--cells", type=int, nargs="+")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)

    start, lines, alone = perf_counter(), [], 0
    for seed in options.cells or count(options.seed):
        if perf_counter() - start > options.seconds:
            break
        cell = Cell.draw(seed)
        try:
            seconds, peer = measure(cell)
        except (ValueError, TypeError) as error:
            print(f"Cell {seed}, {cell}, was refused: {error}")
            continue
        alone += peer is None
        if peer is not None:
            ratio = peer[1] / seconds
            lines.append(
                (ratio, f"| {ratio:.2f}x | {seed} | {cell} | {duration(seconds)} | {peer[0]} {duration(peer[1])} |")
            )

    ratios = np.array([ratio for ratio, _ in lines])
    print("| Ratio | Cell | Call | xpeval | Fastest peer |\n" + "| --- " * 5 + "|")
    print(*(line for _, line in sorted(lines)[: options.worst]), sep="\n")
    print(f"\n{len(lines)} cells to seed {seed}: median {np.median(ratios):.1f}x, {np.sum(ratios < 2)} under 2x.")
    print(f"{alone} more cells had no peer that could make the call.")
    if names := left_out():
        print("Not timed anywhere:", ", ".join(names))


main()
