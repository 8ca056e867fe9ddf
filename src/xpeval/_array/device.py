"""The namespaces of Torch and CuPy, less the calls in which array-api-compat waits for the GPU or fails."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import array_api_compat as compat
import numpy as np

from .host import Amended


def _bounded(of_arrays: Callable[..., Any], clamp: Callable[..., Any], a: Any, b: Any) -> Any:
    """array-api-compat would copy a Python number to the GPU, and Torch waits for such a copy."""
    if isinstance(a, int | float):
        return clamp(b, a)
    return clamp(a, b) if isinstance(b, int | float) else of_arrays(a, b)


def _argsort(xp: Any, x: Any, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Any:
    """CuPy cannot sort bfloat16, and has a radix sort only for vectors, and not for those of float16.

    So a batch is sorted as one vector, and then by row.
    """
    if x.ndim == 1 or axis % x.ndim != x.ndim - 1 or not x.size:
        x = x.astype(xp.float32) if x.itemsize == 2 and x.dtype.kind in "fV" else x
        return xp.argsort(x, axis=axis, descending=descending, stable=stable)
    n, order = x.shape[-1], _argsort(xp, x.ravel(), descending=descending)
    if n < x.size:
        order = order[xp.argsort((order // n).astype(np.min_scalar_type(x.size // n - 1)), stable=True)] % n
    return order.reshape(x.shape)


def _sort(xp: Any, x: Any, *, axis: int = -1, **options: Any) -> Any:
    if x.ndim == 1 and x.itemsize != 2:
        return xp.sort(x, **options)
    return xp.take_along_axis(x, _argsort(xp, x, axis=axis, **options), axis=axis)


@cache
def amended(xp: Any) -> Any:
    if compat.is_torch_namespace(xp):
        return Amended(
            xp, maximum=partial(_bounded, xp.maximum, xp.clamp_min), minimum=partial(_bounded, xp.minimum, xp.clamp_max)
        )
    if compat.is_cupy_namespace(xp):  # its `clip` assigns through masks, which wait
        sorts = {"argsort": partial(_argsort, xp), "sort": partial(_sort, xp)}
        return Amended(xp, clip=lambda x, min=None, max=None: x.clip(min, max), **sorts)
    return xp
