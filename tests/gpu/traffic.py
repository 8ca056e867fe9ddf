"""Seeing what makes the host wait for a GPU, and how much comes back."""

import warnings
from contextlib import contextmanager, nullcontext
from functools import partial
from importlib import import_module
from importlib.util import find_spec

import pytest
import torch

from benchmarks.traffic.counter import Traffic, Waits


@contextmanager
def cuda_sync_mode(mode):
    """Torch's own detection of waits: `"warn"` or `"error"`."""
    before = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(action="ignore"):  # it calls itself a prototype
        torch.cuda.set_sync_debug_mode(mode)
    try:
        yield
    finally:
        with warnings.catch_warnings(action="ignore"):
            torch.cuda.set_sync_debug_mode(before)


@contextmanager
def watching(backend):
    """The `Traffic` of the code inside, but for the first-use checks of kernels, which may wait."""
    traffic = Traffic()
    with pytest.MonkeyPatch.context() as patch:
        if find_spec("triton"):
            check = import_module("xpeval._array.gpu.check")
            patch.setattr(check, "_check", partial(_unwatched, check._check, traffic))
        with _noting(backend, traffic):
            yield traffic


def _unwatched(function, traffic, *arguments):
    before = [*traffic.waits], traffic.largest_copy
    with cuda_sync_mode("default") if torch.cuda.is_available() else nullcontext():
        function(*arguments)
    traffic.waits[:], traffic.largest_copy = before


@contextmanager
def _noting(backend, traffic):
    """On CUDA Torch, the waits are those that Torch itself reports."""
    if backend.name == "cupy":
        array = import_module("cupy").ndarray
        get = array.get

        def noted(x, *args, **kwargs):
            traffic.read("get", x.size)
            return get(x, *args, **kwargs)

        with pytest.MonkeyPatch.context() as patch:  # masks and `nonzero` read their count through it too
            patch.setattr(array, "get", noted)
            yield traffic
    elif backend.name == "torch-cuda":
        with warnings.catch_warnings(record=True) as caught, cuda_sync_mode("warn"), Waits(traffic):
            warnings.filterwarnings("always", "called a synchronizing")
            yield traffic
        traffic.waits = [f"{warning.filename}:{warning.lineno}" for warning in caught]
    else:
        with Waits(traffic):
            yield traffic
