"""Launching a Triton kernel on the device and current stream of its arrays."""

import sys
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from typing import Any

import triton
import triton.language as tl

from ..backend import Array, is_tensor, namespace
from .call import Kernel, Launch, map_leaves

_compiled: dict[Hashable, Any] = {}

before_launch: ContextVar[Callable[[Hashable], None] | None] = ContextVar("before_launch", default=None)
"""Is given each launch's `variant`, and may raise to stop it."""


class KernelError(RuntimeError):
    """A kernel did not compile, load or start."""


def jit(function: Callable[..., Any]) -> Kernel:
    """`triton.jit`, but the result can be both compiled and interpreted, whatever the environment says."""
    return triton.JITFunction(function)


def strides(x: Array) -> tuple[Any, ...]:
    """In elements. A stride of 1 is compiled in, which lets a kernel load whole vectors."""
    steps = x.stride() if is_tensor(x) else [step // x.itemsize for step in x.strides]
    return tuple(tl.constexpr(1) if step == 1 else step for step in steps)


def empty(shape: int | tuple[int, ...], dtype: str, like: Array) -> Array:
    """A new contiguous array on the device of `like`."""
    xp = namespace(like)
    return xp.empty(shape, dtype=getattr(xp, dtype), device=like.device)


def blocks(length: int, size: int) -> int:
    """How many blocks of `size` cover `length`."""
    return -(-length // size)


def power_of_two(least: int) -> int:
    return 1 << max(least - 1, 0).bit_length()


def launch(kernel: Kernel, grid: int | tuple[int, ...], *arguments: Any, num_warps: int = 4, **named: Any) -> None:
    """Start `kernel` without waiting for it. CPU tensors go to Triton's interpreter.

    An array arrives as a pointer, an `int` as int64, a `float` as float64, and a tuple, named or not, as one of those.
    None, a `tl.constexpr`, and the value of a parameter that is annotated as one, are compiled in. An empty grid does
    nothing.
    """
    grid = (*grid, 1, 1)[:3] if isinstance(grid, tuple) else (grid, 1, 1)
    if 0 in grid:
        return
    arguments += tuple(named[name] for name in kernel.arg_names[len(arguments) :])
    pairs = zip(kernel.params, arguments, strict=True)
    arguments = tuple(tl.constexpr(value) if parameter.is_constexpr else value for parameter, value in pairs)
    call = Launch(kernel, grid, map_leaves(lambda x: tl.constexpr(x) if x is None else x, arguments), num_warps)
    if (notify := before_launch.get()) is not None:
        notify(call.variant())
    try:
        _start(call)
    except Exception as error:
        raise KernelError(f"{kernel.__name__} failed with {type(error).__name__}: {error}") from error


def _start(call: Launch) -> None:
    like = call.arrays()[0]
    if not is_tensor(like):
        with like.device:
            _start_compiled(call, like.device.id, sys.modules["cupy"].cuda.get_current_stream().ptr, _driver_for_cupy())
    elif like.is_cuda and not triton.knobs.runtime.interpret:
        cuda = sys.modules["torch"].cuda
        with cuda.device(like.device):
            _start_compiled(call, like.device.index, cuda.current_stream().cuda_stream, triton.runtime.driver.active)
    else:
        from . import interpreter

        interpreter.run(call)


def _start_compiled(call: Launch, device: int, stream: int, driver: Any) -> None:
    key = device, call.specialisation()
    if key not in _compiled:
        _compiled[key] = call.compile(driver.get_current_target())
    _compiled[key][call.grid](*call.raw_arguments(), stream=stream)


def _driver_for_cupy() -> Any:
    """Triton asks Torch for the current device, and has no driver if Torch is built for the CPU, or (in 3.6) absent."""
    try:
        return triton.runtime.driver.active
    except RuntimeError:
        from triton.backends.nvidia import driver as nvidia

    cuda = sys.modules["cupy"].cuda
    driver = object.__new__(nvidia.CudaDriver)
    driver.utils, driver.launcher_cls = nvidia.CudaUtils(), nvidia.CudaLauncher
    driver.get_current_device, driver.set_current_device = cuda.runtime.getDevice, cuda.runtime.setDevice
    driver.get_current_stream = lambda device: cuda.get_current_stream(device).ptr
    driver.get_device_capability = lambda device: divmod(int(cuda.Device(device).compute_capability), 10)
    triton.runtime.driver.set_active(driver)
    return driver
