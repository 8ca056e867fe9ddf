"""Rows of whatever a model takes, kept in their own form: arrays, data frames, sparse matrices or lists."""

import sys
from collections.abc import Callable, Iterator, KeysView, Mapping, ValuesView
from itertools import chain, islice
from math import prod
from typing import Any, NamedTuple

import array_api_compat as compat
import numpy as np

from . import backend, threads
from .backend import Array, Device, as_index, is_tensor, is_tuned, namespace, on_host, to_host
from .convert import borrow, follow, is_chunked, refuse_rowless
from .frames import is_frame, is_series, take_frame_rows
from .guests import give_back, is_guest, is_jax, origin_of, put_beside
from .indexes import is_data_array
from .tensors import plain_tensor
from .warmup import PASS, is_due, load

_NARROW_BYTES = 64


class AllBut(NamedTuple):
    """For `subset`: all of `n` rows but one stretch. Narrow rows are copied in less time than listing them takes."""

    n: int
    left_out: range

    @property
    def shape(self) -> tuple[int]:
        return (self.n - len(self.left_out),)


def n_rows(data: Any, name: str) -> int:
    if is_tensor(data):
        data = plain_tensor(data, name)
    shape = getattr(data, "shape", None)
    if shape is not None and len(shape) > 0:
        if not isinstance(shape[0], int) and is_chunked(data):
            raise TypeError(f"{name} is a Dask collection of unknown length. Compute its frame first.")
        return int(shape[0])
    if shape is None and hasattr(data, "__len__") and not isinstance(data, str | bytes | Mapping | set | frozenset):
        return len(data)
    refuse_rowless(data, name)
    raise TypeError(
        f"{name} is a {type(data).__name__}, which has no rows to split. "
        "Pass an array, a data frame, a sparse matrix or a list."
    )


def _is_device_array(data: Any) -> bool:
    return not on_host(data) and (compat.is_cupy_array(data) or hasattr(data, "__array_namespace__"))


def locate(data: Any) -> Device:
    """Where indices into `data` belong. Its values are not read."""
    if is_guest(data):
        return Device(locate(borrow(data, "X")).like, False, origin_of(data))
    if is_tensor(data) and data.is_cpu and backend.VIEW_CPU_TENSORS:
        return Device(np.empty(0), True)
    if is_tensor(data) or _is_device_array(data):
        return Device(namespace(data).empty(0, device=data.device))
    return Device(np.empty(0))


def for_host(data: Any) -> Any:
    """`data` for a library that reads only host memory."""
    return to_host(data) if is_tensor(data) or _is_device_array(data) else data


def export_pairs(device: Device, pairs: Iterator[tuple[Array, Array]], n: int) -> Iterator[tuple[Any, Any]]:
    """For new indices into `n` rows, without the checks of `Device.export`, which cost as much as a split."""
    if is_jax(device.origin) and on_host(device.like) and n < 2**31:  # and JAX takes many for less than one at a time
        batches = iter(lambda: list(islice(pairs, 1 + 2**17 // n)), [])
        return chain.from_iterable(put_beside(batch, device.origin) for batch in batches)
    export = sys.modules["torch"].from_numpy if device.tensors else device.export
    return ((export(first), export(second)) for first, second in pairs)


def subset(data: Any, index: Array) -> Any:
    """A copy of the rows at `index`, which must be in range."""
    if type(index) is AllBut:
        left_out = slice(index.left_out.start, index.left_out.stop)
        if type(data) is np.ndarray and data.nbytes <= _NARROW_BYTES * index.n:
            return np.delete(data, left_out, 0)
        index = np.r_[: left_out.start, left_out.stop : index.n]
    elif type(index) is not np.ndarray and is_guest(index):
        index = as_index(borrow(index, "The split"))
    if type(data) is np.ndarray:
        return _from_host(data, to_host(index))
    if is_tensor(data):
        return _from_tensor(plain_tensor(data, "X").detach(), index)
    if is_guest(data):
        return give_back(subset(borrow(data, "X"), index), origin_of(data))
    if _is_device_array(data):
        return namespace(data).take(data, follow(index, data, "The split", "the data"), axis=0)
    if hasattr(data, "tocsr"):
        rows = data if data.format in ("csr", "csc") else data.tocsr()
        return rows[index if not on_host(index) and hasattr(data, "get") else to_host(index)].asformat(data.format)
    index = to_host(index)
    if isinstance(data, np.ndarray) or is_data_array(data):
        return data[index]
    if is_frame(data) or is_series(data):
        return take_frame_rows(data, index)
    if isinstance(data, KeysView | ValuesView):
        data = list(data)
    return [data[i] for i in index.tolist()]


def _from_host(x: np.ndarray, index: np.ndarray) -> np.ndarray:
    """`take` is several times faster than indexing, but would first copy all of an array that is not in C order."""
    is_large = index.size * prod(x.shape[1:]) > threads.CHUNK and not x.dtype.hasobject
    if x.flags.c_contiguous and not is_large:
        return x.take(index, 0)
    shape, is_table = (index.size, *x.shape[1:]), x.ndim == 2 and x.shape[1] > 1 and not x.dtype.hasobject
    has_rows = is_table and x.strides[0] > x.strides[1] == x.itemsize  # `table[:, :-1]` too
    is_unrolled = x.flags.c_contiguous and x.strides[0] in (8, 16, 32)  # `take` has quicker loops for those
    if has_rows and not is_unrolled and is_tuned(index) and is_due(("copy_rows", index.dtype), prod(shape), 4 * PASS):
        out, copy_rows = np.empty(shape, x.dtype), load("cpu.subsets", "copy_rows")
        _in_parts(lambda part: copy_rows(x, index[part], out[part]), index.size, is_large)
    elif x.flags.c_contiguous:  # in its default mode, `take` would write to a buffer first
        out = np.empty(shape, x.dtype)
        _in_parts(lambda part: x.take(index[part], 0, out[part], "clip"), index.size, is_large)
    elif is_table and x.flags.f_contiguous:
        out = np.empty(shape, x.dtype, "F")
        _in_parts(lambda part: x.T[part].take(index, 1, out.T[part], "clip"), shape[1], is_large)
    else:
        return x[index]
    return out


def _in_parts(fill: Callable[[slice], object], length: int, is_large: bool) -> None:
    """One long part a thread, because threads that first touch the same page of the result wait for each other."""
    threads.parallel_map(fill, threads.spans(length, -(-length // threads.thread_count()) if is_large else length))


def _from_tensor(x: Any, index: Array) -> Any:
    torch = sys.modules["torch"]
    if x.layout != torch.strided:
        return x.to_sparse_coo().index_select(0, follow(index, x, "The split", "the data")).to_sparse(layout=x.layout)
    device = locate(x)
    if device.tensors and (x.itemsize > 1 or not x.is_floating_point()):  # NumPy has no 8-bit floats
        return device.export(_from_host(to_host(x), to_host(index)))
    return x.index_select(0, follow(index, x, "The split", "the data"))
