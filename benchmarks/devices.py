"""The backends to time, and how to wait for each."""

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
        return import_module("torch").from_numpy(x).to(backend.removeprefix("torch-"))

    return tuple(map(one, data))


def synchroniser(backend):
    if backend == "cupy":
        return import_module("cupy").cuda.runtime.deviceSynchronize
    return import_module("torch").cuda.synchronize if backend == "torch-cuda" else None


def as_numbers(result):
    """Any result as one float64 vector."""
    if isinstance(result, tuple | list):
        return np.concatenate([as_numbers(part) for part in result])
    return np.ravel(to_host(result) if hasattr(result, "device") else result).astype(np.float64)
