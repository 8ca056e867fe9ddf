"""A job's traffic for each of its elements."""

import warnings
from typing import NamedTuple

from benchmarks.traffic.counter import Traffic, counting
from xpeval._array import simulated_gpu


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


def count(call, arguments, repeats=1):
    """Of a call whose kernels have had their first use."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(undefined|No positive|no positive)")  # most of 50,000 classes are absent
        with simulated_gpu(), counting() as traffic:
            call(*arguments)
    return Count(traffic, max(x.numel() for x in arguments), repeats)


def ours(job):
    arguments = job.tensors()
    count(job.ours, arguments)
    return count(job.ours, arguments, job.repeats)


def of_peer(job, peer):
    module = peer.load()
    return count(lambda *arguments: peer.run(module, *arguments), job.tensors(), job.repeats)
