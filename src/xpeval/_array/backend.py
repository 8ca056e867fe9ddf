"""Which library and device an array belongs to, and which path serves it."""

import sys
from collections.abc import Iterator, Sized
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeAlias

import array_api_compat as compat
import numpy as np

from .device import amended
from .guests import give_back, is_jax
from .host import HOST
from .warmup import PASS, is_due, load


class SupportsArray(Protocol):
    """What the arrays of NumPy, Torch, CuPy and JAX share, and what a result can be relied on to have."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def ndim(self) -> int: ...
    @property
    def dtype(self) -> Any: ...
    def __getitem__(self, key: Any, /) -> "Array": ...
    def __float__(self) -> float: ...
    def __int__(self) -> int: ...


if TYPE_CHECKING:

    class _Array(SupportsArray, Any):  # type: ignore[misc]
        """It has all else that its own library gives it, and may stand where that library's type is wanted."""

        # Without these, a checker would give `1 - x` the type of 1.
        def __eq__(self, other: object) -> Any: ...
        def __ne__(self, other: object) -> Any: ...
        def __radd__(self, other: Any) -> Any: ...

        __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __and__ = __or__ = __radd__
        __rsub__ = __rmul__ = __rtruediv__ = __rpow__ = __lt__ = __le__ = __gt__ = __ge__ = __radd__

    Array: TypeAlias = _Array | Any
else:
    Array = SupportsArray
"""A NumPy array or scalar, a Torch tensor, a CuPy or JAX array, or another array API array."""


class _Image(Protocol):
    @property
    def __array_interface__(self) -> Any: ...


ArrayLike: TypeAlias = SupportsArray | Sized | _Image | float
"""An array, a (nested) list, a data frame or its column, or a Pillow image."""

Namespace: TypeAlias = Any

# Host arrays past either size go to the compiled kernels. Smaller ones never import Numba.
KERNEL_LENGTH = 8192
KERNEL_SIZE = 2**18
# `simulated_gpu` clears this.
VIEW_CPU_TENSORS = True

_HOST_TYPES = (np.ndarray, np.generic)
_HOST_NUMBERS = (*_HOST_TYPES, float, int)
_WIDE_FLOATS: dict[tuple[Namespace, str], Any] = {}


def on_host(x: Array) -> bool:
    return isinstance(x, _HOST_TYPES)


def is_tensor(x: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(x, torch.Tensor)


def is_tuned(x: Array) -> bool:
    """Whether `x` is a host array that is large enough to repay loading the compiled kernels."""
    if not isinstance(x, np.ndarray) or (size := x.size) <= KERNEL_LENGTH:
        return False
    return size > KERNEL_SIZE or max(x.shape, default=0) > KERNEL_LENGTH


def is_long(n: int) -> bool:
    """Whether a host vector of this length would be `is_tuned`."""
    return n > KERNEL_LENGTH


def threads_for(x: Array) -> int | None:
    """`parallel_map`'s `max_threads` for work on `x`. Small arrays do not repay threads, and devices have their own."""
    return None if is_tuned(x) else 1


def namespace(x: Array) -> Namespace:
    return HOST if isinstance(x, _HOST_TYPES) else amended(compat.array_namespace(x))


def kind(x: Array) -> Literal["bool", "int", "float"]:
    if type(x) is np.ndarray or isinstance(x.dtype, np.dtype):  # CuPy's too
        code = x.dtype.kind
        return "bool" if code == "b" else "int" if code in "iu" else "float"
    xp = namespace(x)
    return "bool" if x.dtype == xp.bool else "int" if xp.isdtype(x.dtype, "integral") else "float"


def bits(x: Array) -> int:
    """The width of `x`'s dtype."""
    if isinstance(x.dtype, np.dtype):
        return 8 * x.dtype.itemsize
    xp = namespace(x)
    if kind(x) == "bool":
        return 8
    return (xp.iinfo if kind(x) == "int" else xp.finfo)(x.dtype).bits


def wide_float(x: Array) -> Any:
    """float64, or float32 if `x` is on a device that lacks it."""
    if isinstance(x, _HOST_TYPES):
        return np.float64
    xp = namespace(x)
    key = (xp, str(x.device))
    if key not in _WIDE_FLOATS:
        dtypes = xp.__array_namespace_info__().dtypes(device=x.device, kind="real floating")
        _WIDE_FLOATS[key] = xp.float64 if "float64" in dtypes else xp.float32
    return _WIDE_FLOATS[key]


def unpacked(x: Array) -> Array:
    """16-bit floats as float32, since NumPy has no vector code for them. Other types stay as they are."""
    if not on_host(x):
        xp = namespace(x)
        return xp.astype(x, xp.float32) if kind(x) == "float" and bits(x) < 32 else x
    if x.itemsize != 2 or x.dtype.kind in "iu":
        return x
    if is_tuned(x) and is_due(("unpacked", x.dtype), x.size, PASS):
        plain = load("cpu.jit", "plain")
        return plain(x.T).T if x.flags.f_contiguous else plain(x)
    return x.astype(np.float32)


def widen(x: Array) -> Array:
    """`x` as the widest float of its device, without a copy if it already is."""
    if isinstance(x, np.ndarray):
        return (unpacked(x) if x.size > KERNEL_LENGTH else x).astype(np.float64, copy=False)
    if isinstance(x, np.generic):
        return x if type(x) is np.float64 else np.float64(x)
    return namespace(x).astype(x, wide_float(x), copy=False)


def as_index(x: Array) -> Array:
    if isinstance(x, _HOST_TYPES):
        return x.astype(np.int64, copy=False)
    xp = namespace(x)
    return xp.astype(x, xp.int64, copy=False)


def arange(stop: int, like: Array) -> Array:
    if isinstance(like, _HOST_TYPES):
        return np.arange(stop, dtype=np.int64)
    xp = namespace(like)
    return xp.arange(stop, dtype=xp.int64, device=like.device)


def copy(x: Array) -> Array:
    if isinstance(x, _HOST_TYPES):
        return x.copy()
    return x.clone() if is_tensor(x) else namespace(x).asarray(x, copy=True)


def to_host(x: Array) -> np.ndarray:
    """`x` as a NumPy array: a view if it is in host memory, and otherwise a copy that waits for the device."""
    if isinstance(x, _HOST_TYPES):
        return np.asarray(x)
    if is_tensor(x):
        torch = sys.modules["torch"]
        if x.dtype == torch.bfloat16:
            from ml_dtypes import bfloat16

            return x.detach().view(torch.int16).numpy(force=True).view(bfloat16)
        return x.numpy(force=True)
    if compat.is_cupy_array(x):
        return x.get()
    return np.asarray(x) if is_jax(x) else np.from_dlpack(x, device="cpu")


def place(x: np.ndarray | np.generic | float | list[Any], like: Array) -> Array:
    """Host data on the device of `like`."""
    x = np.asarray(x)
    if isinstance(like, _HOST_TYPES):
        return x
    xp = namespace(like)
    if kind(x) == "float":
        x = x.astype(np.float64 if x.itemsize == 8 and wide_float(like) == xp.float64 else np.float32)
    elif x.dtype.kind == "u" and x.itemsize > 1:
        x = x.astype(np.int64)  # Torch has no arithmetic on the wide unsigned types
    if is_tensor(like):  # CUDA stages the copy, and need not wait for the work before it
        return sys.modules["torch"].from_numpy(np.array(x, order="C")).to(like.device, non_blocking=like.is_cuda)
    return xp.asarray(np.array(x, order="C"), device=like.device)


class Device(NamedTuple):
    """Where the results of a call belong: the library and device of its predictions."""

    like: Array
    """An array in the namespace that does the work. For CPU tensors that is NumPy."""
    tensors: bool = False
    """Whether host results go back as CPU tensors."""
    origin: Array | None = None
    """If the predictions are guests, such as JAX arrays: an empty one that is placed as results should be."""

    @property
    def is_converted(self) -> bool:
        """Whether results go to another library than that of `like`."""
        return self.tensors or self.origin is not None

    def emptied(self) -> "Device":
        """The same device, without a hold on the caller's data."""
        return self._replace(like=place([0], self.like))

    def scope(self) -> AbstractContextManager[Any]:
        """A context in which 0/0 is quietly NaN, and new arrays land on the right GPU."""
        return np.errstate(all="ignore") if isinstance(self.like, _HOST_TYPES) else self._device_scope()

    @contextmanager
    def _device_scope(self) -> Iterator[None]:
        with np.errstate(all="ignore"):
            if compat.is_cupy_array(self.like):
                with self.like.device:
                    yield
            else:
                yield

    def export(self, x: Array) -> Array:
        """A result, computed here or on the host, as the caller's kind of array."""
        if self.origin is not None:
            is_ours = isinstance(x, _HOST_NUMBERS) or type(x) is type(self.like)
            return give_back(x, self.origin) if is_ours else x
        if not isinstance(x, _HOST_NUMBERS):
            return x
        if self.tensors:
            import torch

            if not isinstance(x, np.ndarray):
                return torch.from_numpy(np.array(x))
            if not (x.flags.c_contiguous and x.flags.writeable and min(x.strides, default=0) >= 0):
                x = x.copy()
            return (
                torch.from_numpy(x.view(np.int16)).view(torch.bfloat16) if x.dtype.kind == "V" else torch.from_numpy(x)
            )
        if isinstance(self.like, _HOST_TYPES):
            return x if isinstance(x, np.generic) else np.asarray(x)[()]
        return place(x, self.like)


Home = Device
"""The name under which stored pickles of accumulators and reports look it up."""
