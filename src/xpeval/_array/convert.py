"""From whatever users hold to arrays that the primitives take."""

import sys
from collections import deque
from collections.abc import Iterator, KeysView, Mapping, Set, ValuesView
from contextlib import suppress
from functools import cache
from numbers import Number
from typing import Any

import array_api_compat as compat
import numpy as np

from . import backend
from .backend import Array, Device, is_tensor, namespace, on_host, place, to_host
from .frames import content, frame_values, is_frame, is_series, role
from .guests import is_guest, lend, origin_of
from .indexes import is_data_array
from .lists import item_types, pack
from .tensors import plain_tensor
from .threads import CHUNK, parallel_map, spans

MAX_SPARSE_CELLS = 2**31
MAX_RANGE = 2**26
MISSING_TEXT = "\0missing"
_READY = frozenset(map(np.dtype, "bBhHiIlqefd"))
_LISTED = (KeysView, ValuesView, deque)
_FEW_BYTES = 2048


class MissingValueError(ValueError):
    """A missing value among strings or other objects. Among numbers it is NaN."""


def as_array(data: Any, name: str) -> Array:
    """`data` as a real array without an autograd graph, or as a host array of text. Copies only if it must.

    A missing number is NaN, however its container marked it, and a true boolean is the byte 1.
    """
    container: Any = type(data)
    if container is np.ndarray:
        return data if data.dtype in _READY else _from_numpy(data, name)
    if is_tensor(data):
        return _from_tensor(data, name)
    if container is list:
        packed = pack(data)
        return _from_sequence(data, name) if packed is None else packed
    if role(data) is not None:
        return _from_frame(data, name)
    if isinstance(data, np.ma.MaskedArray):
        return as_array(_unmasked(data), name)
    if on_host(data):
        return as_array(np.asarray(data), name)
    if is_guest(data):
        return as_array(borrow(data, name), name)
    if hasattr(container, "toarray"):
        return _from_sparse(data, name)
    if compat.is_cupy_array(data) or hasattr(container, "__array_namespace__"):
        return _from_device(data, name)
    if is_data_array(data):
        return as_array(data.to_numpy(), name)
    if isinstance(data, _LISTED):
        return as_array(list(data), name)
    if container is range:
        return _from_range(data, name)
    refuse_rowless(data, name)
    if shuffles_behind(data):
        raise unsettled_order(name)
    return _from_sequence(data, name)


def shuffles_behind(data: Any) -> frozenset[str]:
    """The shuffles in a Dask collection's graph that deal rows in the order in which they happen to arrive."""
    keys = data.__dask_graph__() if is_chunked(data) else ()
    names = (str(key[0] if isinstance(key, tuple) else key) for key in keys)
    return frozenset(name for name in names if name.startswith(("barrier-", "shuffle-barrier-")))


def unsettled_order(name: str) -> ValueError:
    return ValueError(
        f"{name} comes from a shuffled Dask frame, as after a merge, whose rows are in another order each time that it "
        "is computed. Call frame = frame.persist() or frame.compute() before taking its columns."
    )


def borrow(guest: Array, name: str) -> Array:
    """A guest's values, in the library that does the work for it."""
    return lend(guest, name, on_cpu_too=not backend.VIEW_CPU_TENSORS)


def refuse_rowless(data: Any, name: str) -> None:
    """For collections that cannot be read, or read again, row by row."""
    if isinstance(data, Iterator):
        why = f"which can be read only once. Pass list({name}), or give batches to an Accumulator"
    elif isinstance(data, Mapping):
        why = f"which has keys and values. Pass one of its entries, or {name}.values() if each key is a row"
    elif isinstance(data, Set) and not isinstance(data, KeysView):
        why = "which has no order, and drops repeats. Pass a list with an entry for each row"
    else:
        return
    raise TypeError(f"{name} is a {type(data).__name__}, {why}.")


def _from_sparse(data: Any, name: str) -> Array:
    if np.prod(data.shape, dtype=float) > MAX_SPARSE_CELLS:
        raise ValueError(
            f"{name} is a sparse matrix of shape {data.shape}, over the limit of {MAX_SPARSE_CELLS:,} cells "
            "for making it dense. Score a subset of its columns or rows."
        )
    return as_array(data.toarray(), name)


def _from_range(data: range, name: str) -> Array:
    if data[MAX_RANGE:]:
        raise ValueError(
            f"{name}={data} is over the limit of {MAX_RANGE:,} entries for a range. For so many, pass an array."
        )
    if max(abs(data.start), abs(data.stop)) < 2**52:  # past that, NumPy may miscount them
        return np.arange(data.start, data.stop, data.step)
    return _from_sequence(data, name)


def _from_device(x: Array, name: str) -> Array:
    if "complex" in str(x.dtype):
        raise _not_real(name, x.dtype)
    return x.view(np.uint8) != 0 if compat.is_cupy_array(x) and x.dtype == bool else x


def _from_frame(data: Any, name: str) -> np.ndarray:
    if role(data) == "lazy":
        raise TypeError(f"{name} is a lazy {type(data).__name__}. Collect it into a data frame in memory first.")
    try:
        values = frame_values(data)
    except MemoryError:
        raise
    except Exception as error:  # each library has errors of its own for columns that NumPy cannot hold together
        raise _no_array(name, error) from error
    return as_array(values, name)


def _unmasked(x: Any) -> np.ndarray:
    if not np.ma.is_masked(x):
        return np.asarray(x)
    code = x.dtype.kind
    return np.asarray(x.astype(x.dtype if code == "f" else float if code in "biu" else object).filled(np.nan))


def _from_sequence(data: Any, name: str) -> np.ndarray:
    dtype = None
    if isinstance(data, list | tuple):
        types = item_types(data)
        if any(map(_needs_reading, types)):
            data = _read_items(data, name)
        elif any(issubclass(t, str | bytes) for t in types):
            dtype = object  # NumPy would spell a NaN or a number among them as text
    try:
        array = np.asarray(data, dtype)
        if array.dtype.kind in "US" and isinstance(data, list | tuple):
            array = np.asarray(data, object)
    except (ValueError, TypeError, RuntimeError) as error:
        raise _no_array(name, error) from error
    if array.ndim == 0 and array.dtype.kind in "OUS":
        raise TypeError(f"{name} is a {type(data).__name__}. Pass an array, a list or a data frame column.")
    return as_array(array, name)


@cache
def _needs_reading(item: type) -> bool:
    """Whether NumPy may misread an item of this type in a list, or fail to: it drops masks, and refuses graphs."""
    if item is np.ndarray or issubclass(item, np.generic):
        return False
    return issubclass(item, list | tuple) or hasattr(item, "__array__") or hasattr(item, "device")


def _read_items(data: Any, name: str) -> Any:
    """Nested lists, with every array in them on the host."""
    if not isinstance(data, list | tuple):
        if not _needs_reading(data.__class__):
            return data
        return _unmasked(data)[()] if isinstance(data, np.ma.MaskedArray) else to_host(as_array(data, name))[()]
    if data and is_tensor(data[0]) and all(type(x) is sys.modules["torch"].Tensor for x in data):
        with suppress(RuntimeError):  # one copy from the device, if they are alike
            return to_host(as_array(sys.modules["torch"].stack(data), name))
    return [_read_items(item, name) for item in data]


def as_identifiers(data: Any) -> Any:
    """For values that need only be told apart, such as 64-bit hashes: uint64 as int64, and anything else as it is."""
    x = data
    if is_series(data) and content(data) == "numbers":
        x = frame_values(data)
    elif isinstance(data, list | tuple) and data and type(data[0]) is int:
        with suppress(TypeError, OverflowError):
            x = np.array(data, np.uint64) if max(data) >= 2**63 and item_types(data) == {int} else data
    if str(getattr(x, "dtype", "")).rpartition(".")[2] != "uint64":
        return data
    if is_tensor(x) or compat.is_cupy_array(x):
        return x.view(namespace(x).int64)
    return data if np.ma.is_masked(x) else np.asarray(x).view(np.int64)


def fill_missing(data: Any) -> np.ndarray:
    """Host data, with each missing value as NaN or, among strings, as `MISSING_TEXT`."""
    if is_frame(data) or is_series(data):
        data = frame_values(data)
    elif isinstance(data, _LISTED):
        data = list(data)
    x = np.array(_read_items(data, "") if isinstance(data, list | tuple | np.ma.MaskedArray) else data, object)
    if x.size and all(isinstance(item, list | tuple | np.ndarray) for item in x.flat):  # a column of lists
        x = np.array(x.tolist(), object)
    missing = np.vectorize(is_missing, [bool])(x)
    x[missing] = MISSING_TEXT if any(isinstance(item, str | bytes) for item in x.flat) else np.nan
    return x


def is_missing(item: object) -> bool:
    if item is None or type(item).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return True
    return isinstance(item, Number | np.datetime64) and bool(item != item)


def is_chunked(*data: Any) -> bool:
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
    if code == "b":
        return x.view(np.uint8) != 0 if _has_odd_bytes(x) else x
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
    if code in "iu" or (code == "f" and x.itemsize in (2, 4, 8)):
        return x.astype(x.dtype.newbyteorder("="), copy=False)
    if code == "f" or x.dtype.name.startswith(("float8", "float6", "float4")):
        return x.astype(np.float64)
    if x.dtype.name in ("int2", "int4", "uint2", "uint4"):
        return x.astype(np.int8)
    raise _not_real(name, x.dtype)


def _has_odd_bytes(mask: np.ndarray) -> bool:
    """Whether any true byte is not 1. Pillow's are 255, and kernels add and index with them."""
    if mask.size <= _FEW_BYTES:
        return bool(mask.tobytes().translate(None, b"\0\1"))
    octets = mask.view(np.uint8)
    if mask.size <= 16 * CHUNK or not mask.flags.forc:
        return bool(octets.max() > 1)
    flat = octets.ravel("K")
    return bool(max(parallel_map(lambda part: flat[part].max(), spans(flat.size, 8 * CHUNK))) > 1)


def _from_objects(x: np.ndarray, name: str) -> np.ndarray:
    items = x.ravel().tolist()
    types = set(map(type, items))
    if types and (all(issubclass(t, str) for t in types) or all(issubclass(t, bytes) for t in types)):
        return x
    if all(map(_is_number, types)):
        numbers = np.array(items).reshape(x.shape)
        return _from_numpy(numbers.astype(np.float64) if numbers.dtype.kind == "O" else numbers, name)
    missing = np.fromiter(map(is_missing, items), bool, len(items))
    present = {type(item) for item, absent in zip(items, missing.tolist(), strict=True) if not absent}
    if all(map(_is_number, present)):
        return _from_objects(np.where(missing.reshape(x.shape), np.nan, x), name)
    if missing.any():
        row = missing.argmax() // (x.size // len(x))
        raise MissingValueError(
            f"{name} holds a missing value ({items[missing.argmax()]}) in row {row}. Remove or fill such rows."
        )
    if all(t is np.ndarray or _needs_reading(t) for t in types):
        return _from_rows(x, items, name)
    found = ", ".join(sorted(t.__name__ for t in types))
    raise TypeError(f"{name} holds values of type {found}. Make them all numbers or all strings.")


def _is_number(item: type) -> bool:
    return issubclass(item, Number | np.bool)


def _from_rows(x: np.ndarray, rows: list[Any], name: str) -> np.ndarray:
    """For objects that are themselves lists or arrays, as in a column of class scores."""
    if all(getattr(row, "shape", None) == () for row in rows):  # NumPy would keep 0-d arrays of text as objects
        return as_array([row.item() for row in rows], name).reshape(x.shape)
    if len({np.shape(row)[:1] if hasattr(row, "shape") else (len(row),) for row in rows}) > 1:
        raise _no_array(name, ValueError("its rows differ in length"))
    return as_array(x.tolist(), name)


@cache
def _viewable(torch: Any) -> set[Any]:
    return {torch.bool, torch.uint8, torch.int32, torch.int64, torch.float16, torch.float32, torch.float64}


def _from_tensor(x: Any, name: str) -> Array:
    torch = sys.modules["torch"]
    if type(x) is not torch.Tensor or x.is_nested or x.is_quantized:
        x = plain_tensor(x, name)
    if x.is_cpu and backend.VIEW_CPU_TENSORS and x.dtype in _viewable(torch) and x.layout is torch.strided:
        return _from_numpy(x.numpy(force=True), name) if x.dtype is torch.bool else x.numpy(force=True)
    if x.is_complex():
        raise _not_real(name, x.dtype)
    if x.layout != torch.strided:
        x = x.to_dense()
    if x.itemsize == 1 and x.is_floating_point():
        x = x.float()
    if x.is_cpu and backend.VIEW_CPU_TENSORS:
        return as_array(to_host(x), name)
    if x.dtype == torch.bool:  # a copy to the device keeps true bytes as they were
        return x.view(torch.uint8) != 0
    x = x.detach().resolve_neg()  # Torch may negate lazily, which a kernel would not see
    return x.long() if x.dtype in (torch.uint16, torch.uint32, torch.uint64) else x


def device_of(data: Any, array: Array) -> Device:
    """Where results belong for predictions `data`, which became `array`."""
    if array is data:
        return Device(array)
    if is_tensor(data):
        return Device(array, on_host(array))
    return Device(array, False, origin_of(data) if is_guest(data) else None)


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
