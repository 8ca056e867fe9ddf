"""Arrays that another library does the work for: JAX's, and those of any library without 64-bit integers.

JAX narrows 64-bit types by default, and compiles each operation again for each shape. So NumPy views its CPU arrays,
and Torch or CuPy its GPU arrays. Only results go back.
"""

import sys
import warnings
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import array_api_compat as compat
import numpy as np

_NARROW = {"float64": "float32", "int64": "int32", "uint64": "uint32"}

TRACED = """\
{name} is being traced by jax.jit, jax.vmap or jax.grad, so it has no values yet. Return it from the traced \
function, and score it outside. Or call back to the host, with the metric that you need:
    score = lambda y, p: np.float32(xe.mean_squared_error(np.asarray(y), np.asarray(p)))
    value = jax.pure_callback(score, jax.ShapeDtypeStruct((), "float32"), y, jax.lax.stop_gradient(p), \
vmap_method="sequential")"""


def is_jax(x: object) -> bool:
    jax = sys.modules.get("jax")
    return jax is not None and isinstance(x, getattr(jax, "Array", ()))  # another thread may be importing it


def is_guest(x: Any) -> bool:
    if is_jax(x):
        return True
    if isinstance(x, np.ndarray | np.generic) or not hasattr(type(x), "__array_namespace__"):
        return False
    return not (compat.is_cupy_array(x) or _has_int64(x.__array_namespace__(), x.device))


@cache
def _has_int64(xp: Any, device: Any) -> bool:
    return "int64" in xp.__array_namespace_info__().dtypes(device=device, kind="signed integer")


def lend(x: Any, name: str, *, on_cpu_too: bool = False) -> Any:
    """A guest as a NumPy array, or on a GPU as a tensor or a CuPy array. A sharded one is gathered.

    `on_cpu_too` sends CPU arrays the way of GPU arrays, to Torch.
    """
    if not is_jax(x):
        return np.from_dlpack(x, device="cpu")
    jax, x = sys.modules["jax"], _addressable(x, name)
    device = _first_device(x.sharding)
    library = _gpu_library() if device.platform == "gpu" else import_module("torch") if on_cpu_too else None
    if library is None or x.dtype.name.startswith(("float8", "float4", "int4", "uint4")):  # few read these by DLPack
        return np.asarray(x)
    if len(x.sharding.device_set) > 1:
        x = x.addressable_data(0) if x.is_fully_replicated else jax.device_put(x, device)
    return library.from_dlpack(x)


def _addressable(x: Any, name: str) -> Any:
    if isinstance(x, sys.modules["jax"].core.Tracer):
        raise TypeError(TRACED.format(name=name))
    if x.is_fully_addressable:
        return x
    if x.is_fully_replicated:
        return x.addressable_data(0)
    raise ValueError(
        f"{name} is sharded over several processes, and this one holds only a part. In every process, pass "
        f"jax.experimental.multihost_utils.process_allgather({name}, tiled=True)."
    )


@cache
def _first_device(sharding: Any) -> Any:
    return min(sharding.addressable_devices, key=lambda device: device.id)


@cache
def _gpu_library() -> Any:
    for name in ("torch", "cupy"):
        if find_spec(name) and (library := import_module(name)).cuda.is_available():
            return library
    warnings.warn(
        "JAX's GPU arrays are copied to the host to be scored. To keep them on the GPU, install CuPy or Torch for it.",
        stacklevel=2,
    )
    return None


def origin_of(x: Any) -> Any:
    """An empty array that is placed as results for the guest `x` should be. Unlike a device, it can be pickled."""
    if not is_jax(x):
        return x.__array_namespace__().empty(0, device=x.device)
    return _empty_like(x.sharding, x.committed)


@cache
def _empty_like(placed: Any, committed: bool) -> Any:
    sharding, empty = sys.modules["jax"].sharding, np.empty(0, np.float32)
    if placed.is_fully_addressable and isinstance(placed, sharding.NamedSharding):  # as JAX's own sums are
        return _put(empty, sharding.NamedSharding(placed.mesh, sharding.PartitionSpec()), True)
    return _put(empty, _first_device(placed), committed and len(placed.device_set) == 1)


def _put(x: Any, where: Any, committed: bool) -> Any:
    jax = sys.modules["jax"]
    with jax.ensure_compile_time_eval():  # a constant may be scored inside a traced function
        if committed:
            return jax.device_put(x, where)
        with jax.default_device(where):
            return _identity()(x) if getattr(x, "shape", None) == () else jax.device_put(x)


@cache
def _identity() -> Any:
    """A compiled function takes in a number in a quarter of the time of `device_put`. Each shape would compile anew."""
    return sys.modules["jax"].jit(lambda x: x)


def give_back(x: Any, origin: Any) -> Any:
    """A result as an array like `origin`: in 32 bits where that is the library's way, and its values fit."""
    on_host = isinstance(x, np.ndarray | np.generic | float | int)
    x = np.array(x, order="C") if on_host else x  # JAX may share the memory, which an accumulator would change
    if not is_jax(origin):
        if (narrow := _narrowed(x)) is None:
            raise OverflowError(f"The result does not fit the 32-bit types of {origin.device}. Pass NumPy arrays.")
        return origin.__array_namespace__().asarray(narrow, device=origin.device)
    jax = sys.modules["jax"]
    if not jax.config.jax_enable_x64:
        if (narrow := _narrowed(x)) is None:
            with jax.enable_x64(True):
                return give_back(x, origin)
        x = narrow
    if not on_host:
        xp = compat.array_namespace(x)
        dense = xp.empty(x.shape, dtype=x.dtype, device=x.device)  # JAX takes no gaps between elements
        dense[...] = x
        x = jax.dlpack.from_dlpack(dense)
    return put_beside(x, origin)


def put_beside(x: Any, origin: Any) -> Any:
    """An array, or nested lists of them, placed as the JAX array `origin` is. JAX may narrow them, and share them."""
    return _put(x, origin.sharding if origin.committed else origin.device, origin.committed)


def _narrowed(x: Any) -> Any | None:
    """`x` in 32 bits or fewer. None if that would do more than round it."""
    if isinstance(x, np.ndarray) and not x.ndim and x.dtype == np.float64 and 1e-30 < abs(x.item() or 1) < 1e30:
        return x.astype(np.float32)  # nearly every result
    name = _NARROW.get(str(x.dtype).rpartition(".")[2])
    if name is None:
        return x
    xp = np if isinstance(x, np.ndarray) else compat.array_namespace(x)
    with np.errstate(all="ignore"):
        narrow = xp.astype(x, getattr(xp, name))
        is_lost = abs(narrow - x) > abs(x) * 2.0**-20 if name == "float32" else narrow != x
    return None if is_lost.any() else narrow
