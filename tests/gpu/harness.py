"""Proving a kernel without a GPU: every access of an interpreted run is checked, and the same launch is compiled."""

import os
import re
import subprocess
import tempfile
from contextlib import contextmanager
from functools import partial
from itertools import product
from unittest.mock import patch

import numpy as np
import pytest
import torch

triton = pytest.importorskip("triton")

from triton.backends.compiler import GPUTarget  # noqa: E402

from xpeval._array.gpu import interpreter  # noqa: E402

NOBODY, SEVERAL = -1, -2
CAPABILITIES = [int(x) for x in os.environ.get("XPEVAL_TEST_SM", "80").split(",")]
"""The GPUs to compile for. Each takes as long again."""


class _Memory:
    """One tensor's elements, with the program that has read each and the one that has written it."""

    def __init__(self, tensor):
        self.start, self.itemsize = tensor.data_ptr(), tensor.element_size()
        length = 1 + sum((n - 1) * step for n, step in zip(tensor.shape, tensor.stride(), strict=True))
        self.stop = self.start + length * self.itemsize if tensor.numel() else self.start
        self.inside = np.zeros(max(length, 1), bool)
        if tensor.numel():
            np.lib.stride_tricks.as_strided(self.inside, tensor.shape, tensor.stride())[...] = True
        self.reader, self.writer = np.full((2, self.inside.size), NOBODY, np.int32)

    def places(self, addresses, itemsize):
        """Where the addresses are in the tensor, or None unless all of them are."""
        if itemsize != self.itemsize or addresses.min() < self.start or addresses.max() >= self.stop:
            return None
        places = (addresses - self.start) // itemsize
        return places if self.inside[places].all() else None


class Guard:
    """Fails a launch that strays outside its tensors, or in which one program touches what another one writes."""

    def __init__(self):
        self.launches = []
        self.moved = dict.fromkeys(("load", "store", "atomic"), 0)
        """Bytes."""

    def launched(self, call):
        self.launches.append(call)
        self._memories = [_Memory(x) for x in call.arrays()]

    def accessed(self, access, addresses, itemsize, program):
        if not addresses.size:
            return
        self.moved[access] += addresses.size * itemsize
        found = ((m, at) for m in self._memories if (at := m.places(addresses, itemsize)) is not None)
        memory, places = next(found, (None, None))
        assert memory is not None, f"a {access} is out of bounds"
        me = np.ravel_multi_index(program, self.launches[-1].grid)
        readers, writers = memory.reader[places], memory.writer[places]
        if access == "atomic":
            races = ((writers >= 0) & (writers != me)) | ((readers != NOBODY) & (readers != me))
            memory.writer[places] = SEVERAL
        elif access == "store":
            races = ((writers != NOBODY) & (writers != me)) | ((readers != NOBODY) & (readers != me))
            memory.writer[places] = me
        else:
            races = (writers != NOBODY) & (writers != me)
            memory.reader[places] = np.where((readers == NOBODY) | (readers == me), me, SEVERAL)
        assert not races.any(), f"a {access} races with another program"


def _dirty(empty, *arguments, **options):
    """A GPU's new memory holds whatever was there before, where the host's often holds zeros."""
    x = empty(*arguments, **options)
    return x.fill_(np.nan if x.is_floating_point() else 113)


@contextmanager
def guarded():
    """The `Guard` of every launch inside. A fault comes out as the warning about a failed kernel, which is an error."""
    guard = Guard()
    with interpreter.watched_by(guard), patch("torch.empty", partial(_dirty, torch.empty)):
        yield guard


def unchecked():
    """A context, or a test's decorator, in which kernels skip their first-use check."""
    return patch("xpeval._array.gpu.check._refuse_unchecked", lambda _: None)


def resources(call, capability):
    """The registers and the bytes of stack, where spills go, of a launch that is compiled for a GPU."""
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(call.compile(GPUTarget("cuda", capability, 32)).asm["cubin"])
        file.flush()
        usage = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name], text=True)
    return tuple(map(int, re.search(r"REG:(\d+) STACK:(\d+)", usage).groups()))


def assert_compiles(launches):
    """Each distinct one of a `Guard`'s launches must compile without spills."""
    if not isinstance(triton.language.sum, triton.JITFunction):
        pytest.skip("Triton cannot compile once it has been imported with TRITON_INTERPRET set")
    assert launches
    for call, capability in product({call.variant(): call for call in launches}.values(), CAPABILITIES):
        assert resources(call, capability)[1] == 0, f"{call.kernel.__name__} spills on sm_{capability}"
