"""`python -m benchmarks.traffic`: what each job would launch, wait for, move and hold on a GPU. It needs none."""

import argparse
import logging
import re
import warnings
from contextlib import nullcontext

from benchmarks.traffic import measure
from benchmarks.traffic.jobs import JOBS

PEERS = ("torcheval", "torchmetrics")


def number(x):
    return f"{x:,.0f}" if x >= 100 else f"{x:.3g}" if x >= 1 else f"{x:.2f}"


def cell(count):
    traffic = count.traffic
    return f"**{number(count.bytes)}** / {number(count.peak)} / {len(traffic.launches):,} / {len(traffic.waits):,}"


def peer_cell(job, name):
    peer = next((peer for peer in job.peers if peer.name == name), None)
    if peer is None:
        return ""
    try:
        return cell(measure.of_peer(job, peer))
    except ModuleNotFoundError:
        return "not installed"
    except (RuntimeError, ValueError):
        return "fails"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", help="count only the jobs whose name matches this regular expression")
    parser.add_argument("--parts", action="store_true", help="list the operators and kernels that move most")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--portable", action="store_true", help="count what serves a device that lacks Triton")
    parser.add_argument("--true-tiles", action="store_true", help="keep a GPU's tiles, which takes far longer")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    warnings.filterwarnings("default", category=RuntimeWarning, module="xpeval")
    logging.disable(logging.WARNING)

    peers = () if options.no_peers else PEERS
    header = ["Work", "Budget", "xpeval", *peers, *["Parts"] * options.parts]
    print("Each cell has: **bytes moved** / peak extra bytes, both for each element / launches / waits.\n")
    print("| " + " | ".join(header) + " |\n" + "| --- " * len(header) + "|")
    for job in (job for job in JOBS if re.search(options.k, job.name, re.IGNORECASE)):
        with nullcontext() if options.true_tiles else measure.large_tiles():
            ours = measure.ours(job, kernels=not options.portable)
        budget = "" if job.budget is None else f"{job.budget:g}" + " MISSED" * (ours.bytes > job.budget)
        row = [job.name, budget, cell(ours), *(peer_cell(job, name) for name in peers), *[ours.parts()] * options.parts]
        print("| " + " | ".join(row) + " |", flush=True)


if __name__ == "__main__":
    main()
