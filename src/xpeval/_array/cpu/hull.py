"""Andrew's monotone chain."""

import numpy as np
from numpy import ndarray

from ..portable.hull import turns_right
from ..threads import CHUNK, parallel_map, spans
from .jit import callee, kernel, plain


def upper_hull(x: ndarray, y: ndarray) -> tuple[ndarray, ndarray]:
    n = x.shape[-1]
    xs, ys = x.reshape(-1, n), y.reshape(-1, n)
    index = np.empty(xs.shape, np.int64)  # only the pages that hold corners are ever touched
    sizes = np.concatenate(
        parallel_map(lambda p: _chain(plain(xs[p]), plain(ys[p]), index[p]), spans(len(xs), CHUNK // n))
    )
    index = np.take_along_axis(index, np.minimum(np.arange(sizes.max()), sizes[:, None] - 1), -1)
    shape = (*x.shape[:-1], -1)
    return np.take_along_axis(xs, index, -1).reshape(shape), np.take_along_axis(ys, index, -1).reshape(shape)


callee(turns_right)


@kernel
def _chain(xs: ndarray, ys: ndarray, index: ndarray) -> ndarray:
    sizes = np.empty(len(xs), np.int64)
    for row in range(len(xs)):
        x, y, corners = xs[row], ys[row], index[row]
        corners[0], size, last = 0, 1, x.size - 1
        for i in range(1, x.size):
            b = corners[size - 1]
            if (i < last and ((x[i + 1] == x[i]) | (y[i] == y[b]))) or (x[i] == x[b] and y[i] == y[b]):
                continue  # straight below the next point, or level with the last corner
            while size > 1:
                a, b = corners[size - 2], corners[size - 1]
                if turns_right(x[b] - x[a], y[b] - y[a], x[i] - x[b], y[i] - y[b]):
                    break
                size -= 1
            corners[size] = i
            size += 1
        sizes[row] = size
    return sizes
