"""A kernel with its arguments, and the machine code that those call for."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

import triton
import triton.language as tl
from triton.compiler import ASTSource

from ..backend import Array, is_tensor

Kernel = Any
"""A function under `jit`."""

_ALIGNED = [["tt.divisibility", 16]]
_POINTERS = {"bool": "*u1", "bfloat16": "*bf16"} | {
    f"{name}{width}": f"*{code}{width}"
    for name, code in (("float", "fp"), ("int", "i"), ("uint", "u"))
    for width in (8, 16, 32, 64)
}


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
        types = [(path, x.dtype) for path, x in _leaves(self.arguments) if _is_array(x)]
        return self.kernel.fn, str(arrays[0].device), *constants, *types

    def specialisation(self) -> Hashable:
        """All that decides the machine code."""
        return self.kernel.fn, self.num_warps, _specialisation(self.arguments)

    def raw_arguments(self) -> tuple[Any, ...]:
        """As the compiled kernel takes them."""
        return map_leaves(_raw, self.arguments)

    def compile(self, target: Any) -> Any:
        leaves = list(_leaves(self.arguments))
        source = ASTSource(
            self.kernel,
            dict(zip(self.kernel.arg_names, map_leaves(_type, self.arguments), strict=True)),
            {path: _constant(value.value) for path, value in leaves if isinstance(value, tl.constexpr)},
            {path: _ALIGNED for path, value in leaves if _is_aligned(value)},
        )
        # A fused multiply-add would round some values differently from their equals elsewhere, and break ties.
        # Without a stated limit on registers, the assembler spills a few to fit one more block on a multiprocessor.
        options = {"num_warps": self.num_warps, "enable_fp_fusion": False, "maxnreg": min(255, 2048 // self.num_warps)}
        return triton.compile(source, target, options)


def map_leaves(function: Callable[[Any], Any], values: tuple[Any, ...]) -> tuple[Any, ...]:
    """Named tuples keep their names."""
    return tuple.__new__(
        type(values), [map_leaves(function, x) if isinstance(x, tuple) else function(x) for x in values]
    )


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


def _constant(value: Any) -> Any:
    """Triton 3.6 needs each entry of a tuple marked."""
    return map_leaves(tl.constexpr, value) if isinstance(value, tuple) else value


def _type(value: Any) -> str:
    if _is_array(value):
        return _POINTERS[str(value.dtype).removeprefix("torch.")]
    return "constexpr" if isinstance(value, tl.constexpr) else "i64" if isinstance(value, int) else "fp64"


def _raw(value: Any) -> Any:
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
