"""NumPy as an array API namespace, without the Python wrappers that cost microseconds a call."""

from typing import Any

import numpy as np


class Amended:
    """A namespace with some of its functions replaced."""

    def __init__(self, xp: Any, **functions: Any) -> None:
        vars(self).update(functions, _xp=xp)

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, value := getattr(self._xp, name))
        return value


def _reduction(ufunc: np.ufunc) -> Any:
    reduce: Any = ufunc.reduce
    return lambda x, axis=None, dtype=None, keepdims=False: reduce(x, axis, dtype, None, keepdims)


def _all(x: Any, axis: Any = None, keepdims: bool = False) -> Any:
    if type(x) is np.bool:
        return x
    if axis is None and not keepdims:
        return np.True_ if np.count_nonzero(x) == x.size else np.False_
    return x.all(axis, keepdims=keepdims)


def _where(condition: Any, if_true: Any, if_false: Any) -> Any:
    if type(condition) is np.bool and isinstance(if_true, float) and isinstance(if_false, float):
        return np.float64(if_true if condition else if_false)  # arithmetic on 0-d arrays is ten times slower
    return np.where(condition, if_true, if_false)


def _cumulative_sum(x: Any, axis: int = 0, dtype: Any = None, include_initial: bool = False) -> Any:
    if not include_initial:
        return np.add.accumulate(x, axis, dtype)
    if x.ndim > 1:
        return np.cumulative_sum(x, axis=axis, dtype=dtype, include_initial=True)
    sums = np.zeros(x.size + 1, dtype or x.dtype)
    np.add.accumulate(x, 0, dtype, sums[1:])
    return sums


HOST = Amended(
    np,
    all=_all,
    any=_reduction(np.logical_or),
    max=_reduction(np.maximum),
    min=_reduction(np.minimum),
    sum=_reduction(np.add),
    cumulative_sum=_cumulative_sum,
    argsort=lambda x, axis=-1, stable=True: x.argsort(axis, "stable" if stable else None),
    full_like=lambda x, value, **options: (
        type(x)(value) if isinstance(x, np.generic) else np.full_like(x, value, **options)
    ),
    reshape=lambda x, shape: x.reshape(shape),
    where=_where,
)
