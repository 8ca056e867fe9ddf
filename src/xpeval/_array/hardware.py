"""The backends that can be timed on this machine: what each runs on, how to wait for it, and its memory.

A backend is named "numpy", "torch-cpu", "torch-mps", "torch-cuda" or "cupy". The last two take a suffix such as ":1"
for a GPU other than the first. Any other name stands for CPU tensors.
"""

import platform
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from .dispatch import uses_triton
from .threads import thread_count


def available() -> list[str]:
    """Of several GPUs of one model, only the first."""
    names = ["numpy"]
    if find_spec("torch"):
        torch = import_module("torch")
        names += ["torch-cpu"] + ["torch-mps"] * torch.backends.mps.is_available()
        names += _one_of_each("torch-cuda", torch.cuda.device_count() if torch.cuda.is_available() else 0)
    if find_spec("cupy"):
        try:
            cuda = import_module("cupy").cuda
            names += _one_of_each("cupy", cuda.runtime.getDeviceCount() if cuda.is_available() else 0)
        except (ImportError, RuntimeError) as error:
            warnings.warn(f"CuPy is installed, but cannot be used: {error}", stacklevel=2)
    return names


def _one_of_each(library: str, count: int) -> list[str]:
    models: dict[str, str] = {}
    for name in (f"{library}:{index}" if index else library for index in range(count)):
        models.setdefault(describe(name), name)
    return list(models.values())


def _parts(backend: str) -> tuple[str, int]:
    library, _, index = backend.partition(":")
    return library, int(index or 0)


def is_gpu(backend: str) -> bool:
    return _parts(backend)[0] in ("torch-cuda", "torch-mps", "cupy")


def describe(backend: str) -> str:
    """The hardware, and the versions of the libraries that drive it."""
    library, index = _parts(backend)
    if library == "numpy":
        return f"{_cpu_model()}, threads: {thread_count()}, {_versions('numpy', 'numba')}"
    if library == "cupy":
        found = import_module("cupy").cuda.runtime.getDeviceProperties(index)
        return f"{found['name'].decode()}, {found['totalGlobalMem'] / 2**30:.0f} GiB, {_versions('cupy', 'triton')}"
    if library == "torch-cuda":
        found = import_module("torch").cuda.get_device_properties(index)
        return f"{found.name}, {found.total_memory / 2**30:.0f} GiB, {_versions('torch', 'triton')}"
    return f"{'Apple GPU' if library == 'torch-mps' else 'CPU tensors, not a GPU'}, {_versions('torch')}"


def _cpu_model() -> str:
    with suppress(OSError):
        if model := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return model[1]
    return platform.processor() or platform.machine()


def _versions(*modules: str) -> str:
    return ", ".join(f"{name} {import_module(name).__version__}" for name in modules if find_spec(name))


def fused_kernels(backend: str) -> str:
    """Whether the Triton forms have served `backend` so far, in words."""
    (x,) = move((np.zeros(1, np.float32),), backend)
    if not uses_triton(x):
        return "no"
    from .gpu.check import failures

    failed = failures(x)
    return f"not for {', '.join(failed)}" if failed else "yes"


@contextmanager
def selected(backend: str) -> Iterator[None]:
    """A context in which the backend's GPU is its library's current one."""
    library, index = _parts(backend)
    if not index:
        yield
        return
    with import_module("cupy").cuda.Device(index) if library == "cupy" else import_module("torch").cuda.device(index):
        yield


def move(data: tuple[Any, ...], backend: str) -> tuple[Any, ...]:
    """`data` with its NumPy arrays on the backend. Like the functions below, it uses the current GPU."""
    library = _parts(backend)[0]

    def one(x: Any) -> Any:
        if not isinstance(x, np.ndarray) or library == "numpy":
            return x
        if library == "cupy":
            return import_module("cupy").asarray(x)
        return import_module("torch").from_numpy(x).to({"torch-cuda": "cuda", "torch-mps": "mps"}.get(library, "cpu"))

    return tuple(map(one, data))


def synchroniser(backend: str) -> Callable[[], None] | None:
    library = _parts(backend)[0]
    if library == "cupy":
        return import_module("cupy").cuda.runtime.deviceSynchronize
    return getattr(import_module("torch"), library.removeprefix("torch-")).synchronize if is_gpu(backend) else None


def release(backend: str) -> None:
    """Give back what the library has cached, which the other one cannot use."""
    library = _parts(backend)[0]
    if library == "cupy":
        import_module("cupy").get_default_memory_pool().free_all_blocks()
    elif is_gpu(backend):
        getattr(import_module("torch"), library.removeprefix("torch-")).empty_cache()


def memory_meter(backend: str) -> Callable[[], int | None]:
    """A function that gives the most device memory taken since now, in bytes. Without CUDA it gives None."""
    library = _parts(backend)[0]
    if library == "cupy":  # its pool records no peak, but only grows
        release(backend)
        pool = import_module("cupy").get_default_memory_pool()
        before = pool.used_bytes()
        return lambda: pool.total_bytes() - before
    if library == "torch-cuda":
        cuda = import_module("torch").cuda
        cuda.reset_peak_memory_stats()
        before = cuda.memory_allocated()
        return lambda: cuda.max_memory_allocated() - before
    return lambda: None


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or "out of memory" in str(error)
