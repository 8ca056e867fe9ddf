"""Compiling a Triton kernel, and launching it on the device and current stream of its arrays."""

import sys
from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple

import triton
import triton.language as tl
from triton.compiler import ASTSource

from ..backend import Array, is_tensor, namespace

Kernel = Any
"""A function under `jit`."""

_ALIGNED = [["tt.divisibility", 16]]
_POINTERS = {"bool": "*u1", "bfloat16": "*bf16"} | {
    f"{name}{width}": f"*{code}{width}"
    for name, code in (("float", "fp"), ("int", "i"), ("uint", "u"))
    for width in (8, 16, 32, 64)
}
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


class Launch(NamedTuple):
    kernel: Kernel
    grid: tuple[int, ...]
    arguments: tuple[Any, ...]
    """In the kernel's order. Whatever is compiled in is a `tl.constexpr`."""
    num_warps: int

    def arrays(self) -> list[Array]:
        return [value for _, value in _leaves(self.arguments) if _is_array(value)]

    def variant(self) -> Hashable:
        """The kernel with its device, types and constants. Lengths, strides and alignment play no part."""
        arrays = self.arrays()
        constants = [_identity(x.value) for x in self.arguments if isinstance(x, tl.constexpr)]
        return self.kernel.fn, str(arrays[0].device), *constants, *(x.dtype for x in arrays)

    def specialisation(self) -> Hashable:
        """All that decides the machine code."""
        return self.kernel.fn, self.num_warps, _specialisation(self.arguments)

    def compile(self, target: Any) -> Any:
        leaves = list(_leaves(self.arguments))
        source = ASTSource(
            self.kernel,
            dict(zip(self.kernel.arg_names, map_leaves(_type, self.arguments), strict=True)),
            {path: value.value for path, value in leaves if isinstance(value, tl.constexpr)},
            {path: _ALIGNED for path, value in leaves if _is_aligned(value)},
        )
        # A fused multiply-add would round some values differently from their equals elsewhere, and break ties.
        return triton.compile(source, target, {"num_warps": self.num_warps, "enable_fp_fusion": False})


def launch(kernel: Kernel, grid: int | tuple[int, ...], *arguments: Any, num_warps: int = 4, **named: Any) -> None:
    """Start `kernel` without waiting for it. CPU tensors go to Triton's interpreter.

    An array arrives as a pointer, an `int` as int64, a `float` as float64, and a tuple as a tuple of those. None, a
    `tl.constexpr`, and the value of a parameter that is annotated as one, are compiled in. An empty grid does nothing.
    """
    grid = (*grid, 1, 1)[:3] if isinstance(grid, tuple) else (grid, 1, 1)
    if 0 in grid:
        return
    arguments += tuple(named[name] for name in kernel.arg_names[len(arguments) :])
    bound = tuple(
        tl.constexpr(value) if parameter.is_constexpr or value is None else value
        for parameter, value in zip(kernel.params, arguments, strict=True)
    )
    call = Launch(kernel, grid, bound, num_warps)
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
    _compiled[key][call.grid](*map_leaves(_raw, call.arguments), stream=stream)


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


def map_leaves(function: Callable[[Any], Any], values: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple([map_leaves(function, x) if isinstance(x, tuple) else function(x) for x in values])


def _leaves(values: tuple[Any, ...], path: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], Any]]:
    for i, value in enumerate(values):
        if isinstance(value, tuple):
            yield from _leaves(value, (*path, i))
        else:
            yield (*path, i), value


def _is_array(value: Any) -> bool:
    return not isinstance(value, int | float | tl.constexpr)


def _identity(constant: Any) -> Hashable:
    """Hashing a kernel would read its source."""
    if isinstance(constant, tuple):
        return tuple(map(_identity, constant))
    return constant.fn if isinstance(constant, triton.JITFunction) else constant


def _type(value: Any) -> str:
    if _is_array(value):
        return _POINTERS[str(value.dtype).removeprefix("torch.")]
    return "constexpr" if isinstance(value, tl.constexpr) else "i64" if isinstance(value, int) else "fp64"


def _raw(value: Any) -> Any:
    """What the compiled launcher takes."""
    if not _is_array(value):
        return value
    return value.data_ptr() if is_tensor(value) else value.data.ptr


def _is_aligned(value: Any) -> bool:
    raw = _raw(value)
    return isinstance(raw, int) and raw % 16 == 0


def _specialisation(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    return map_leaves(
        lambda x: (_identity(x.value),) if isinstance(x, tl.constexpr) else (_type(x), _is_aligned(x)), arguments
    )
