"""A job's traffic for each of its elements."""

import warnings
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.traffic.counter import Traffic, counting
from xpeval._array import simulated_gpu
from xpeval._array.gpu import check


class Count(NamedTuple):
    traffic: Traffic
    elements: int
    repeats: int = 1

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
            call(*arguments)
    return Count(traffic, max(x.numel() for x in arguments), repeats)


def ours(job, kernels=True):
    return count(job.ours, job.tensors(), job.repeats, kernels)


def of_peer(job, peer):
    module = peer.load()
    return count(lambda *arguments: peer.run(module, *arguments), job.tensors(), job.repeats)
