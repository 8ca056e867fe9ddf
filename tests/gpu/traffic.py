"""Seeing what makes the host wait for a GPU, and how much comes back."""

import warnings
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module

import pytest
import torch
from torch.overrides import TorchFunctionMode

_READS = {"__array__", "__bool__", "__float__", "__index__", "__int__", "cpu", "item", "numpy", "tolist"}
_SHAPED_BY_VALUES = {"argwhere", "bincount", "equal", "masked_select", "nonzero", "unique", "unique_consecutive"}
_BLOCKING_UPLOADS = {"as_tensor", "asarray", "tensor"}


@dataclass
class Traffic:
    waits: list[str] = field(default_factory=list)
    largest_copy: int = 0
    """The most elements that came to the host at once."""

    def read(self, name, size):
        self.waits.append(name)
        self.largest_copy = max(self.largest_copy, size)


class _TorchCalls(TorchFunctionMode):
    """Notes the calls that would wait if their tensors were on a GPU."""

    def __init__(self, traffic):
        super().__init__()
        self.traffic = traffic

    def __torch_function__(self, function, _types, args=(), kwargs=None):
        name, kwargs = function.__name__, kwargs or {}
        if name in _READS:
            self.traffic.read(name, args[0].numel())
        elif name in _SHAPED_BY_VALUES or _waits_for_argument(name, args, kwargs):
            self.traffic.waits.append(name)
        return function(*args, **kwargs)


def _waits_for_argument(name, args, kwargs):
    if name in ("__getitem__", "__setitem__"):
        keys = args[1] if isinstance(args[1], tuple) else (args[1],)
        return any(torch.is_tensor(key) and (key.dtype == torch.bool or key.ndim == 0) for key in keys)
    if name == "repeat_interleave":
        return torch.is_tensor(args[1]) and "output_size" not in kwargs
    on_device = kwargs.get("device") is not None and torch.device(kwargs["device"]).type != "meta"
    return name in _BLOCKING_UPLOADS and on_device and not torch.is_tensor(args[0])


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
        with warnings.catch_warnings(record=True) as caught, cuda_sync_mode("warn"), _TorchCalls(traffic):
            warnings.filterwarnings("always", "called a synchronizing")
            yield traffic
        traffic.waits = [f"{warning.filename}:{warning.lineno}" for warning in caught]
    else:
        with _TorchCalls(traffic):
            yield traffic
