"""The backends that every test runs on, and how to check a result from each."""

import os
import warnings
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pytest

from xpeval._array import backend as switches
from xpeval._array import simulated_gpu, threads, to_host

CPU = ["numpy", "numpy-kernels", "torch", "torch-as-gpu", "strict", "strict-float32"]
GPU = ["torch-cuda", "cupy"]
# Other libraries do the work for these, so only the tests that name them run on them.
JAX = ["jax", "jax-x64", "jax-sharded", "jax-as-gpu"]
GUESTS = [*JAX, "strict-int32"]
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "2")

# For tests of what only a GPU does. The first two also run on the CPU tensors that take CUDA's path.
on_devices = pytest.mark.backends("torch-as-gpu", *GPU)
on_torch_devices = pytest.mark.backends("torch-as-gpu", "torch-cuda")
on_gpus = pytest.mark.backends(*GPU)


def why_absent(name):
    library = name.split("-")[0].replace("strict", "array_api_strict")
    if find_spec(library) is None:
        return f"{library} is not installed"
    with warnings.catch_warnings(action="ignore"):  # a remark on the CUDA installation is no fault of ours
        return "there is no GPU" if name in GPU and not import_module(library).cuda.is_available() else None


@dataclass
class Backend:
    name: str
    interprets: bool = False
    """Whether CPU tensors that stand for a GPU's get the Triton kernels."""

    @property
    def wide(self):
        """Whether the device has float64."""
        return self.name == "jax-x64" or self.name not in ("strict-float32", *GUESTS)

    def __call__(self, data, dtype=None):
        """`data` as this backend's array. Text and None stay as they are."""
        if data is None or np.asarray(data).dtype.kind in "OUS":
            return data
        library = self.name.split("-")[0]
        if dtype in ("float16", "bfloat16") and library == "strict":
            pytest.skip(f"{library} has no {dtype}")
        if dtype == "bfloat16" and library != "torch":
            dtype = import_module("ml_dtypes").bfloat16
        rounded_by_torch = library == "torch" and dtype == "bfloat16"
        x = np.array(data, None if rounded_by_torch else dtype, order="C")
        if library == "numpy":
            return x
        if library == "torch":
            torch = import_module("torch")
            tensor = torch.from_numpy(x).to("cuda" if self.name == "torch-cuda" else "cpu")
            return tensor.to(torch.bfloat16) if rounded_by_torch else tensor
        if library == "cupy":
            return import_module("cupy").asarray(x)
        if library == "jax":
            return self._as_jax(x)
        strict = import_module("array_api_strict")
        if self.name == "strict-int32":
            narrow = {"float64": "float32", "int64": "int32"}.get(x.dtype.name, x.dtype)
            return strict.asarray(x.astype(narrow), device=strict.Device("no_x64"))
        if self.wide:
            return strict.asarray(x, device=strict.Device("device1"))
        return strict.asarray(x.astype("float32") if x.dtype == "float64" else x, device=strict.Device("no_float64"))

    def _as_jax(self, x):
        jax = import_module("jax")
        if self.name != "jax-sharded":
            return jax.device_put(x)
        rows = jax.P("rows") if x.ndim and len(x) % jax.device_count() == 0 else jax.P()
        return jax.device_put(x, jax.NamedSharding(jax.sharding.Mesh(jax.devices(), ["rows"]), rows))

    def host(self, result):
        """`result` as NumPy, having checked that it is of this backend, on its device, and in wide precision."""
        like = self([0])
        if isinstance(like, np.ndarray):
            assert isinstance(result, np.generic) or (type(result) is np.ndarray and result.ndim > 0)
        else:
            assert type(result) is type(like)
            assert result.device == like.device
            assert not getattr(result, "requires_grad", False)
        value = to_host(result)
        assert value.dtype in (
            to_host(like).dtype if self.name in GUESTS else "int64",
            "float64" if self.wide else "float32",
        )
        return value

    @property
    def exp_error(self):
        """What to add to a tolerance for float32 logits, for which the GPU's kernels take a float32 `exp`."""
        return 1e-7 * (self.interprets or self.name in GPU)

    def check(self, result, expected, tolerance=1e-12):
        if isinstance(expected, tuple):
            assert len(result) == len(expected)
            for ours, theirs in zip(result, expected, strict=True):
                self.check(ours, theirs, tolerance)
        elif expected is None:
            assert result is None
        else:
            value, tolerance = self.host(result), tolerance if self.wide else max(tolerance, 2e-5)
            assert value.shape == np.shape(expected)
            np.testing.assert_allclose(value, expected, rtol=tolerance, atol=tolerance)

    @contextmanager
    def active(self):
        with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
            if self.name == "numpy-kernels":  # small inputs take the tuned path, in several pieces
                patch.setattr(switches, "KERNEL_LENGTH", 0)
                patch.setattr(threads, "CHUNK", 64)
            if self.name == "jax-x64":
                stack.enter_context(import_module("jax").enable_x64(True))
            if self.name == "jax-as-gpu":  # Torch takes the arrays by DLPack
                stack.enter_context(simulated_gpu(kernels=False))
            if self.name == "torch-as-gpu":  # a tensor made without `device=` has no values, and fails
                with simulated_gpu(self.interprets), import_module("torch").device("meta"):
                    yield self
            else:
                yield self
