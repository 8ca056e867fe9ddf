"""Running a kernel on CPU tensors, for `simulated_gpu`. It shows logic and traffic, and not speed."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any, Literal, Protocol
from unittest.mock import patch

import numpy as np
import torch
import triton
import triton.language as tl
from torch.utils._python_dispatch import _disable_current_modes
from triton.language.extra import libdevice
from triton.runtime import interpreter

from .call import Launch, map_leaves

Access = Literal["load", "store", "atomic"]

_lock = threading.RLock()  # the interpreter keeps its state in Triton's own modules
_builder = interpreter.interpreter_builder
_watchers: list["Watcher"] = []


class Watcher(Protocol):
    def launched(self, call: Launch) -> None: ...

    def accessed(self, access: Access, addresses: np.ndarray, itemsize: int, program: tuple[int, ...]) -> None:
        """One instruction of one program is about to touch these addresses. Those that are masked are left out."""


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)


def run(call: Launch) -> None:
    # The interpreter's own handling of the tensors is no part of the work that a Torch mode may be counting.
    with _lock, _disable_current_modes(), torch._C.DisableTorchFunction(), np.errstate(all="ignore"), _interpreting():
        for watcher in _watchers:
            watcher.launched(call)
        arguments = [x.value if isinstance(x, tl.constexpr) else x for x in map_leaves(_interpretable, call.arguments)]
        _interpreted(call.kernel.fn).run(*arguments, grid=call.grid, warmup=False)


@cache
def _interpreted(function: Callable[..., Any]) -> Any:
    return interpreter.InterpretedFunction(function)


def _interpretable(value: Any) -> Any:
    """Numbers get the widths that they have when compiled. What a compiled kernel could not take is refused."""
    if isinstance(value, tl.constexpr):
        return None if value.value is None else value
    if isinstance(value, torch.Tensor):
        return value
    if not isinstance(value, int | float):
        raise TypeError(f"a kernel cannot take {type(value)}")
    data, dtype = (np.array([value], np.int64), tl.int64) if isinstance(value, int) else (np.array([value]), tl.float64)
    return tl.tensor(interpreter.TensorHandle(data, dtype), dtype)


def _call(function: Any, *arguments: Any, **named: Any) -> Any:
    return _interpreted(function.fn).rewrite()(*arguments, **named)


def _in_numpy(name: str, *arguments: Any) -> Any:
    data = getattr(np, name)(*(x.handle.data for x in arguments))
    return tl.tensor(
        interpreter.TensorHandle(data, arguments[0].dtype), max(arguments, key=lambda x: len(x.shape)).type
    )


def _reporting(access: Access, method: str, pointers_at: int, mask_at: int) -> Callable[..., Any]:
    original = getattr(_builder, method)

    def report(*arguments: Any, **named: Any) -> Any:
        pointers, mask = arguments[pointers_at], arguments[mask_at]
        addresses = pointers.data[np.broadcast_to(mask.data, pointers.data.shape)].view(np.int64)
        itemsize = max(1, pointers.get_element_ty().primitive_bitwidth // 8)
        for watcher in _watchers:
            watcher.accessed(access, addresses, itemsize, _builder.grid_idx)
        return original(*arguments, **named)

    return report


@contextmanager
def _interpreting() -> Iterator[None]:
    """Lets one kernel call another, Triton's own among them, whether or not TRITON_INTERPRET was set at import."""
    patch_tensor = interpreter._patch_lang_tensor

    def with_loop_bounds(tensor: Any, scope: Any) -> None:  # Triton 3.6's own fails on NumPy 2.4
        patch_tensor(tensor, scope)
        scope.set_attr(tensor, "__index__", lambda self: int(self.handle.data.item()))

    patches = [
        (triton.JITFunction, "__call__", _call),
        (interpreter.InterpretedFunction, "__call__", _call),
        (interpreter, "_patch_lang_tensor", with_loop_bounds),
        (_builder, "options", replace(_builder.options, sanitize_overflow=False)),
        *((libdevice, name, partial(_in_numpy, name)) for name in _numpy_functions()),
    ]
    if _watchers:
        patches += [
            (_builder, method, _reporting(access, method, *positions)) for access, method, positions in _ACCESSES
        ]
    with ExitStack() as stack:
        for owner, name, value in patches:
            stack.enter_context(patch.object(owner, name, value))
        stack.callback(interpreter._patch_lang(tl.sum.fn).restore)
        yield


_ACCESSES: list[tuple[Access, str, tuple[int, int]]] = [
    ("load", "create_masked_load", (0, 1)),
    ("store", "create_masked_store", (0, 2)),
    ("atomic", "create_atomic_rmw", (1, 3)),
]
"""Each of the interpreter's ways to memory, with the positions of its pointers and its mask."""


@cache
def _numpy_functions() -> list[str]:
    """The interpreter lacks the device's maths library."""
    return [name for name in vars(libdevice) if isinstance(vars(np).get(name), np.ufunc)]
