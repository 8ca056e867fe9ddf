"""`python -m benchmarks.traffic.wide`: the wide sample's calls and streams, by their bytes over the leanest peer's."""

import argparse
import logging
import sys
import warnings
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import count, islice
from math import isqrt
from typing import NamedTuple

import numpy as np
import torch

import xpeval as xe
from benchmarks.traffic import measure
from benchmarks.wide import rivals
from benchmarks.wide.cells import Cell
from benchmarks.wide.contests import agree
from xpeval._array import warmup


class Outcome(NamedTuple):
    cell: Cell
    ours: measure.Count
    name: str
    peer: measure.Count

    @property
    def ratio(self):
        return self.ours.bytes / self.peer.bytes

    def __str__(self):
        sizes = f"{self.ours.bytes:.2f} | {self.name} {self.peer.bytes:.2f}"
        return f"| {self.ratio:.3f} | {self.cell.seed} | {self.cell} | {sizes} | {self.ours.parts()} |"


def resized(cell, elements):
    """The call on tensors of about this size. Peers on a GPU take hardly any weights, and do not resample."""
    has_columns = cell.task != "multiclass" or not cell.predicts_labels
    width = min(cell.width, isqrt(elements // 4))
    rows = elements // (width if has_columns else 1)
    interface = "Accumulator" if cell.interface == "Accumulator" and not cell.key else "function"
    return replace(cell, rows=rows, width=width, container="torch", interface=interface, weighted=False)


def streamed(cell, y, prediction):
    has_classes = cell.task in ("binary", "multiclass")
    classes = {"num_classes": max(2, cell.width)} if has_classes else {}
    acc = xe.Accumulator({"value": partial(cell.function, **cell.options)}, **classes)
    acc.update(y, prediction)
    return acc.compute()["value"]


def contestants(cell):
    """Our call `(y, prediction)`, and by name those of the peers that run on a GPU. A stream has one batch."""
    peers = {name: partial(call, w=None) for name, call in rivals.on_tensors(cell).items()}
    if cell.interface == "function":
        return partial(cell.function, **cell.options), peers
    streams = {name: run for name, run in rivals.accumulators(cell).items() if name in peers}
    return partial(streamed, cell), {name: lambda y, p, run=run: run([(y, p, None)]) for name, run in streams.items()}


def outcome(cell):
    """None if no peer gives the right value on tensors."""
    ours, peers = contestants(cell)
    if cell.labels == "str" or not peers:
        return None
    arrays = cell.arrays()[:2]
    tensors, value, counts = tuple(map(torch.from_numpy, arrays)), ours(*arrays), {}
    for name, call in peers.items():
        try:
            if agree(value, (found := measure.count(call, tensors)).result):
                counts[name] = found._replace(result=None)
        except Exception:  # the peer cannot take this data
            continue
    if not counts:
        return None
    found = measure.count(ours, tensors)
    assert agree(value, found.result), f"the kernels give another value than NumPy for cell {cell.seed}"
    return Outcome(cell, found._replace(result=None), *min(counts.items(), key=lambda item: item[1].bytes))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the first cell")
    parser.add_argument("--count", type=int, default=100, help="how many cells to count")
    parser.add_argument("--cells", type=int, nargs="+", help="count the cells with these seeds instead")
    parser.add_argument("--elements", type=int, default=2**20)
    parser.add_argument("--worst", type=int, default=15, help="how many rows to print")
    parser.add_argument("--true-tiles", action="store_true", help="keep a GPU's tiles, which takes far longer")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    warmup.SETTING = "never"

    cells, found = (resized(Cell.draw(seed), options.elements) for seed in options.cells or count(options.seed)), []
    with nullcontext() if options.true_tiles else measure.large_tiles():
        for one in islice(filter(None, map(outcome, cells)), options.count):
            print(one, file=sys.stderr, flush=True)
            found.append(one)
    print("| Ratio | Cell | Call | xpeval | Leanest peer | Parts |\n" + "| --- " * 6 + "|")
    print(*sorted(found, key=lambda one: -one.ratio)[: options.worst], sep="\n")
    ratios = np.array([one.ratio for one in found])
    print(f"\nOf {ratios.size} calls, {(ratios > 1).sum()} move more than the peer. Median: {np.median(ratios):.2f}.")


if __name__ == "__main__":
    main()
