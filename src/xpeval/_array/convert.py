"""From whatever users hold to arrays that the primitives take."""

import sys
from functools import cache
from numbers import Number
from typing import Any

import array_api_compat as compat
import numpy as np

from . import backend
from .backend import Array, ArrayLike, Device, is_tensor, namespace, on_host, place, to_host
from .frames import frame_values, is_frame, is_series, role
from .lists import pack

MAX_SPARSE_CELLS = 2**31
MISSING_TEXT = "\0missing"
_READY = frozenset(map(np.dtype, "?bBhHiIlqefd"))


class MissingValueError(ValueError):
    pass


def as_array(data: ArrayLike, name: str) -> Array:
    """`data` as a real array without an autograd graph, or as a host array of text. Copies only if it must."""
    container: Any = type(data)
    if container is np.ndarray:
        return data if data.dtype in _READY else _from_numpy(data, name)
    if is_tensor(data):
        return _from_tensor(data, name)
    if container is list:
        packed = pack(data)
        return _from_sequence(data, name) if packed is None else packed
    if role(data) is not None and not is_chunked(data):
        return _from_frame(data, name)
    if hasattr(data, "toarray"):
        if np.prod(data.shape, dtype=float) > MAX_SPARSE_CELLS:
            raise ValueError(
                f"{name} is a sparse matrix of shape {data.shape}, over the limit of {MAX_SPARSE_CELLS:,} cells "
                "for making it dense. Score a subset of its columns or rows."
            )
        return as_array(data.toarray(), name)
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        raise MissingValueError(f"{name} has masked entries, which are missing values. Remove those rows.")
    if not on_host(data) and (compat.is_cupy_array(data) or hasattr(data, "__array_namespace__")):
        if "complex" in str(data.dtype):
            raise _not_real(name, data.dtype)
        return data
    return _from_sequence(data, name)


def _from_frame(data: ArrayLike, name: str) -> np.ndarray:
    if role(data) == "lazy":
        raise TypeError(f"{name} is a lazy {type(data).__name__}. Collect it into a data frame in memory first.")
    try:
        values = frame_values(data)
    except (TypeError, ValueError) as error:
        raise _no_array(name, error) from error
    return as_array(values, name)


def _from_sequence(data: ArrayLike, name: str) -> np.ndarray:
    try:
        array = np.asarray(data, dtype=object if type(data) is list and data and type(data[0]) is str else None)
        if array.dtype.kind in "US" and isinstance(data, list | tuple):
            array = np.asarray(data, dtype=object)  # NumPy would spell a NaN or a number among them as text
    except (ValueError, TypeError, RuntimeError) as error:
        raise _no_array(name, error) from error
    if array.ndim == 0 and array.dtype.kind in "OUS":
        raise TypeError(f"{name} is a {type(data).__name__}. Pass an array, a list or a data frame column.")
    return array if array.dtype in _READY else _from_numpy(array, name)


def as_identifiers(data: ArrayLike) -> ArrayLike:
    """For values that need only be told apart, such as 64-bit hashes: uint64 as int64, and anything else as it is."""
    if str(getattr(data, "dtype", "")).rpartition(".")[2].lower() != "uint64":
        return data
    if is_tensor(data) or compat.is_cupy_array(data):
        return data.view(namespace(data).int64)
    x = np.asarray(data)
    return x.view(np.int64) if x.dtype == np.uint64 else x


def fill_missing(data: ArrayLike) -> np.ndarray:
    """Host data, with each missing value as NaN or, among strings, as `MISSING_TEXT`."""
    if is_frame(data) or is_series(data):
        data = frame_values(data)
    x = (
        np.ma.filled(data.astype(object), np.nan)
        if isinstance(data, np.ma.MaskedArray)
        else np.array(data, dtype=object)
    )
    missing = np.vectorize(is_missing, [bool])(x)
    x[missing] = MISSING_TEXT if any(isinstance(item, str | bytes) for item in x.flat) else np.nan
    return x


def is_missing(item: object) -> bool:
    return item is None or type(item).__name__ in ("NAType", "NaTType") or (isinstance(item, float) and item != item)


def is_chunked(*data: ArrayLike) -> bool:
    """Whether any is a Dask array, frame or series. xarray's containers also answer to Dask's own test."""
    return "dask" in sys.modules and any(hasattr(type(x), "to_delayed") for x in data)


def is_text(x: Array) -> bool:
    return isinstance(x, np.ndarray) and x.dtype.kind in "OUST"


def _no_array(name: str, error: Exception) -> ValueError:
    return ValueError(f"{name} does not form one array ({error}). Pass rows of equal length, and join batches first.")


def _not_real(name: str, dtype: object) -> TypeError:
    return TypeError(f"{name} has dtype {dtype}. Convert it to real numbers, booleans or string labels.")


def _from_numpy(x: np.ndarray, name: str) -> np.ndarray:
    code = x.dtype.kind
    if code == "T":
        x, code = x.astype(object), "O"
    if code == "O":
        return _from_objects(x, name)
    if code in "US" or x.dtype.name == "bfloat16":
        return x
    if code == "u" and x.itemsize == 8:
        if x.size == 0 or x.max() < 2**63:
            return x.astype(np.int64)
        if (x >> np.uint64(11) << np.uint64(11) != x)[x > 2**53].any():
            raise ValueError(
                f"{name} holds uint64 values past 2^63, which would be rounded. "
                f"Subtract an offset, or convert them to floats or strings."
            )
        return x.astype(np.float64)
    if code in "biu" or (code == "f" and x.itemsize in (2, 4, 8)):
        return x.astype(x.dtype.newbyteorder("="), copy=False)
    if code == "f" or x.dtype.name.startswith("float8"):
        return x.astype(np.float64)
    raise _not_real(name, x.dtype)


def _from_objects(x: np.ndarray, name: str) -> np.ndarray:
    items = x.ravel().tolist()
    types = set(map(type, items))
    if types and (all(issubclass(t, str) for t in types) or all(issubclass(t, bytes) for t in types)):
        return x
    if types and all(issubclass(t, list | tuple | np.ndarray) for t in types):
        return as_array(x.tolist(), name)
    if all(issubclass(t, Number | np.bool) for t in types):
        numbers = np.array(items).reshape(x.shape)
        return _from_numpy(numbers.astype(np.float64) if numbers.dtype.kind == "O" else numbers, name)
    for position, item in enumerate(items):
        if is_missing(item):
            row = position // (x.size // len(x))
            raise MissingValueError(f"{name} holds a missing value ({item}) in row {row}. Remove or fill such rows.")
    found = ", ".join(sorted(t.__name__ for t in types))
    raise TypeError(f"{name} holds values of type {found}. Make them all numbers or all strings.")


@cache
def _viewable(torch: Any) -> set[Any]:
    return {torch.bool, torch.uint8, torch.int32, torch.int64, torch.float16, torch.float32, torch.float64}


def _from_tensor(x: Any, name: str) -> Array:
    torch = sys.modules["torch"]
    if x.is_cpu and backend.VIEW_CPU_TENSORS and x.dtype in _viewable(torch) and x.layout is torch.strided:
        return x.numpy(force=True)
    if x.is_complex():
        raise _not_real(name, x.dtype)
    if x.layout != torch.strided:
        x = x.to_dense()
    if x.itemsize == 1 and x.is_floating_point():
        x = x.float()
    if x.is_cpu and backend.VIEW_CPU_TENSORS:
        return as_array(to_host(x), name)
    return x.detach().long() if x.dtype in (torch.uint16, torch.uint32, torch.uint64) else x.detach()


def device_of(data: ArrayLike, array: Array) -> Device:
    """Where results belong for predictions `data`, which became `array`."""
    return Device(array, array is not data and on_host(array) and is_tensor(data))


def _gpu(x: Array) -> str | None:
    """The name of the accelerator that holds `x`, or None for host memory."""
    if is_tensor(x):
        return None if x.is_cpu else str(x.device)
    if compat.is_cupy_array(x):
        return f"cuda:{x.device.id}"
    return None if on_host(x) or "cpu" in str(x.device).lower() else str(x.device)


def follow(x: Array, like: Array, name: str, like_name: str) -> Array:
    """The numeric array `x` in the library and on the device of `like`."""
    if on_host(x):
        return x if on_host(like) else place(x, like)
    xp = namespace(like)
    if namespace(x) is xp and x.device == like.device:
        return x
    source, target = _gpu(x), _gpu(like)
    if source is None or target is None:
        return place(to_host(x), like)
    if source != target:
        raise ValueError(f"{name} is on {source}, but {like_name} is on {target}. Move both to one device.")
    return xp.from_dlpack(x)
