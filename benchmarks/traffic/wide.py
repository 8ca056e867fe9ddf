"""`python -m benchmarks.traffic.wide`: the wide sample's direct calls, by their bytes over the leanest peer's."""

import argparse
import logging
import warnings
from dataclasses import replace
from functools import partial
from itertools import count, islice
from math import isqrt

import numpy as np
import torch

from benchmarks.traffic import measure
from benchmarks.traffic.jobs import Job
from benchmarks.wide import rivals
from benchmarks.wide.cells import Cell
from benchmarks.wide.contests import agree


def resized(cell, elements):
    """The call on tensors of about this size. No peer that runs on a GPU takes strings, and hardly any weights."""
    has_columns = cell.task != "multiclass" or not cell.predicts_labels
    width = min(cell.width, isqrt(elements // 4))
    rows = elements // (width if has_columns else 1)
    return replace(cell, rows=rows, width=width, container="torch", interface="function", weighted=False)


def outcome(cell):
    """Our count, and the leanest right peer's name and count. None if no peer can make the call on tensors."""
    peers = rivals.on_tensors(cell) if cell.labels != "str" else {}
    if not peers:
        return None
    arrays, metric = cell.arrays()[:2], partial(cell.function, **cell.options)
    tensors, value, counts = tuple(map(torch.from_numpy, arrays)), metric(*arrays), {}
    for name, call in peers.items():
        try:
            if agree(value, call(*tensors, None)):
                counts[name] = measure.count(partial(call, w=None), tensors)
        except Exception:  # the peer cannot take this data
            continue
    if not counts:
        return None
    return cell, measure.ours(Job("", lambda: arrays, metric)), *min(counts.items(), key=lambda item: item[1].bytes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the first cell")
    parser.add_argument("--count", type=int, default=100, help="how many cells to count")
    parser.add_argument("--cells", type=int, nargs="+", help="count the cells with these seeds instead")
    parser.add_argument("--elements", type=int, default=2**20)
    parser.add_argument("--worst", type=int, default=15, help="how many rows to print")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)

    cells = (resized(Cell.draw(seed), options.elements) for seed in options.cells or count(options.seed))
    found = sorted(islice(filter(None, map(outcome, cells)), options.count), key=lambda x: -x[1].bytes / x[3].bytes)
    print("| Ratio | Cell | Call | xpeval | Leanest peer | Parts |\n" + "| --- " * 6 + "|")
    for cell, ours, name, peer in found[: options.worst]:
        sizes = f"{ours.bytes:.1f} | {name} {peer.bytes:.1f}"
        print(f"| {ours.bytes / peer.bytes:.2f} | {cell.seed} | {cell} | {sizes} | {ours.parts()} |")
    ratios = np.array([ours.bytes / peer.bytes for _, ours, _, peer in found])
    print(f"\nOf {ratios.size} calls, {(ratios > 1).sum()} move more than the peer. Median: {np.median(ratios):.2f}.")


if __name__ == "__main__":
    main()
