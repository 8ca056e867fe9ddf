"""Counting the launches, waits, bytes and memory of code that runs on CPU tensors as it would on a GPU."""

import weakref
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks.traffic import model

_READS = {"__array__", "__bool__", "__float__", "__index__", "__int__", "cpu", "item", "numpy", "tolist"}
_SHAPED_BY_VALUES = {"argwhere", "bincount", "equal", "masked_select", "nonzero", "unique", "unique_consecutive"}
_BLOCKING_UPLOADS = {"as_tensor", "asarray", "tensor"}


@dataclass
class Traffic:
    launches: list[str] = field(default_factory=list)
    waits: list[str] = field(default_factory=list)
    moved: Counter = field(default_factory=Counter)
    """Bytes, by operator or kernel."""
    atomics: int = 0
    """Entries of global memory that Triton kernels changed atomically."""
    peak: int = 0
    """The most bytes held at once, beside the inputs."""
    largest_copy: int = 0
    """The most elements that came to the host at once."""

    @property
    def bytes(self):
        return self.moved.total()

    def read(self, name, size):
        self.waits.append(name)
        self.largest_copy = max(self.largest_copy, size)


class Waits(TorchFunctionMode):
    """Notes the calls that would wait if their tensors were on a GPU."""

    def __init__(self, traffic):
        super().__init__()
        self.traffic, self.waiting = traffic, False

    def __torch_function__(self, function, _types, args=(), kwargs=None):
        name, kwargs, before = function.__name__, kwargs or {}, len(self.traffic.waits)
        if name in _READS:
            self.traffic.read(name, args[0].numel())
        elif name in _SHAPED_BY_VALUES or _waits_for_argument(name, args, kwargs):
            self.traffic.waits.append(name)
        self.waiting = len(self.traffic.waits) > before
        try:
            return function(*args, **kwargs)
        finally:
            self.waiting = False


def _waits_for_argument(name, args, kwargs):
    if name in ("__getitem__", "__setitem__"):
        keys = args[1] if isinstance(args[1], tuple) else (args[1],)
        return any(torch.is_tensor(key) and (key.dtype == torch.bool or key.ndim == 0) for key in keys)
    if name == "repeat_interleave":
        return torch.is_tensor(args[1]) and "output_size" not in kwargs
    on_device = kwargs.get("device") is not None and torch.device(kwargs["device"]).type != "meta"
    return name in _BLOCKING_UPLOADS and on_device and not torch.is_tensor(args[0])


class _Operators(TorchDispatchMode):
    def __init__(self, traffic, waits):
        super().__init__()
        self.traffic, self.waits, self.held = traffic, waits, {}

    def __torch_dispatch__(self, operator, _types, args=(), kwargs=None):
        name, kwargs, traffic = operator.overloadpacket.__name__, kwargs or {}, self.traffic
        result = operator(*args, **kwargs)
        if operator.namespace != "aten":
            return result
        masked = name == "index" and any(x.dtype == torch.bool for x in model.tensors(args[1]))
        if (masked or name in model.SHAPED_BY_VALUES or name == "_local_scalar_dense") and not self.waits.waiting:
            traffic.waits.append(name)  # TorchScript goes past `Waits`
        if not model.is_free(operator, result):
            traffic.launches.append(name)
            traffic.moved[name] += model.moved(name, args, kwargs, result)
        self._hold(model.tensors(result), model.tensors(args, kwargs))
        traffic.peak = max(traffic.peak, sum(self.held.values()) + model.workspace(name, args, kwargs, result))
        return result

    def _hold(self, results, arguments):
        given = {id(x.untyped_storage()) for x in arguments}
        for storage in (x.untyped_storage() for x in results):
            if (key := id(storage)) not in given and key not in self.held:
                self.held[key] = storage.nbytes()
                weakref.finalize(storage, self.held.pop, key)


class _Kernels:
    """Counts what Triton's interpreter loads and stores, for each lane that is not masked. An atomic does both."""

    def __init__(self, traffic):
        self.traffic = traffic

    def launched(self, call):
        self.traffic.launches.append(call.kernel.__name__)

    def accessed(self, access, addresses, itemsize, _program):
        is_atomic = access == "atomic"
        self.traffic.moved[self.traffic.launches[-1]] += addresses.size * itemsize * (1 + is_atomic)
        self.traffic.atomics += addresses.size * is_atomic


@contextmanager
def counting():
    """The `Traffic` of the code inside. Run that once before, so that no kernel's first-use check is counted."""
    from xpeval._array.gpu.interpreter import watched_by

    traffic = Traffic()
    with watched_by(_Kernels(traffic)), Waits(traffic) as waits, _Operators(traffic, waits):
        yield traffic
