"""A job's traffic for each of its elements."""

import warnings
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple
from unittest.mock import patch

from benchmarks.traffic.counter import Traffic, counting
from xpeval._array import simulated_gpu
from xpeval._array.gpu import binary, check, keys, ranking, reduce, rows, softmax, steps, tally, tiling

_LARGE_TILES = {
    (reduce, "_TILE"): 2**14,
    (reduce, "_LEAST_STEPS"): 1,
    (tally, "_PLAIN"): tally._PLAIN._replace(tile=2**15),
    (tally, "_WEIGHTED"): tally._WEIGHTED._replace(tile=2**15),
    (binary, "_TILE"): 2**13,
    (binary, "_LEAST_STEPS"): 4,
    (rows, "_TILE"): 2**16,
    (softmax, "_TILE"): 2**16,
    (keys, "BLOCK"): 2**14,
    (steps, "BLOCK"): 2**14,
    (ranking, "BLOCK"): 2**13,
    (tiling, "_MANY_LANES"): tiling.Tile(256, 32),
}
"""The interpreter takes about as long for a tile of any size. These touch the same entries in fewer steps."""


@contextmanager
def large_tiles():
    with ExitStack() as stack:
        for (module, name), value in _LARGE_TILES.items():
            stack.enter_context(patch.object(module, name, value))
        yield


class Count(NamedTuple):
    traffic: Traffic
    elements: int
    repeats: int
    result: Any

    @property
    def bytes(self):
        return self.traffic.bytes / (self.elements * self.repeats)

    @property
    def peak(self):
        return self.traffic.peak / self.elements

    def parts(self):
        """The operators and kernels that move most."""
        shares = ((name, moved / (self.elements * self.repeats)) for name, moved in self.traffic.moved.most_common(12))
        return ", ".join(f"{name} {share:.1f}" for name, share in shares if share >= 0.05)


def count(call, arguments, repeats=1, kernels=True):
    """As if every kernel had passed its first-use check, which a process makes only once."""
    with warnings.catch_warnings(), patch.object(check, "_refuse_unchecked", lambda _: None):
        warnings.filterwarnings("ignore", ".*(undefined|No positive|no positive)")  # most of 50,000 classes are absent
        with simulated_gpu(kernels), counting() as traffic:
            result = call(*arguments)
    return Count(traffic, max(x.numel() for x in arguments), repeats, result)


def ours(job, kernels=True):
    return count(job.ours, job.tensors(), job.repeats, kernels)


def of_peer(job, peer):
    module = peer.load()
    return count(lambda *arguments: peer.run(module, *arguments), job.tensors(), job.repeats)
