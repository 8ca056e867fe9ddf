"""Seeing what makes the host wait for a GPU, and how much comes back."""

import warnings
from contextlib import contextmanager
from importlib import import_module

import pytest
import torch

from benchmarks.traffic.counter import Traffic, Waits


@contextmanager
def cuda_sync_mode(mode):
    """Torch's own detection of waits: `"warn"` or `"error"`."""
    with warnings.catch_warnings(action="ignore"):  # it calls itself a prototype
        torch.cuda.set_sync_debug_mode(mode)
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


@contextmanager
def watching(backend):
    """The `Traffic` of the code inside. On CUDA Torch, the waits are those that Torch itself reports."""
    traffic = Traffic()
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
