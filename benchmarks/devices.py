"""The backends to time, how to wait for each, and how much of its memory a call takes."""

from importlib import import_module
from importlib.util import find_spec

import numpy as np

from xpeval._array import to_host


def available():
    names = ["numpy"]
    if find_spec("torch"):
        names += ["torch-cpu"] + ["torch-cuda"] * import_module("torch").cuda.is_available()
    if find_spec("cupy") and import_module("cupy").cuda.is_available():
        names.append("cupy")
    return names


def is_gpu(backend):
    return backend in ("torch-cuda", "cupy")


def move(data, backend):
    def one(x):
        if not isinstance(x, np.ndarray) or backend == "numpy":
            return x
        if backend == "cupy":
            return import_module("cupy").asarray(x)
        return import_module("torch").from_numpy(x).to("cuda" if backend == "torch-cuda" else "cpu")

    return tuple(map(one, data))


def synchroniser(backend):
    if backend == "cupy":
        return import_module("cupy").cuda.runtime.deviceSynchronize
    return import_module("torch").cuda.synchronize if backend == "torch-cuda" else None


def release(backend):
    """Give back what the library has cached, which the other one cannot use."""
    if backend == "cupy":
        import_module("cupy").get_default_memory_pool().free_all_blocks()
    elif backend == "torch-cuda":
        import_module("torch").cuda.empty_cache()


def memory_meter(backend):
    """A function that gives the most device memory taken since now, in bytes. Off a GPU it gives None."""
    if backend == "cupy":  # its pool records no peak, but only grows
        release(backend)
        pool = import_module("cupy").get_default_memory_pool()
        before = pool.used_bytes()
        return lambda: pool.total_bytes() - before
    if backend == "torch-cuda":
        cuda = import_module("torch").cuda
        cuda.reset_peak_memory_stats()
        before = cuda.memory_allocated()
        return lambda: cuda.max_memory_allocated() - before
    return lambda: None


def as_numbers(result):
    """Any result as one float64 vector."""
    if isinstance(result, tuple | list):
        return np.concatenate([as_numbers(part) for part in result])
    return np.ravel(to_host(result) if hasattr(result, "device") else result).astype(np.float64)
