"""The namespaces of Torch and CuPy, less the calls in which array-api-compat waits for the GPU or fails."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import array_api_compat as compat

from .host import Amended


def _bounded(of_arrays: Callable[..., Any], clamp: Callable[..., Any], a: Any, b: Any) -> Any:
    """array-api-compat would copy a Python number to the GPU, and Torch waits for such a copy."""
    if isinstance(a, int | float):
        return clamp(b, a)
    return clamp(a, b) if isinstance(b, int | float) else of_arrays(a, b)


def _argsort(xp: Any, x: Any, **options: Any) -> Any:
    """CuPy cannot sort bfloat16, and has no radix sort for float16."""
    return xp.argsort(x.astype(xp.float32) if x.itemsize == 2 and x.dtype.kind in "fV" else x, **options)


@cache
def amended(xp: Any) -> Any:
    if compat.is_torch_namespace(xp):
        return Amended(
            xp, maximum=partial(_bounded, xp.maximum, xp.clamp_min), minimum=partial(_bounded, xp.minimum, xp.clamp_max)
        )
    if compat.is_cupy_namespace(xp):  # its `clip` assigns through masks, which wait
        return Amended(xp, clip=lambda x, min=None, max=None: x.clip(min, max), argsort=partial(_argsort, xp))
    return xp
