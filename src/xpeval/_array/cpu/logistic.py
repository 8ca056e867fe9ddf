"""The sums of a logistic regression in one pass."""

import numpy as np
from numpy import ndarray

from .. import threads
from .jit import add_any_order, kernel, plain
from .terms import exp, log1p


def logistic_sums(
    x: ndarray, event: ndarray, weight: ndarray | None, intercept: ndarray, slope: ndarray
) -> list[ndarray]:
    lines = np.array([intercept, slope]).reshape(2, -1)

    def sums(part: slice) -> ndarray:
        own = None if weight is None else plain(weight[..., part]).reshape(lines.shape[1], -1)
        return _sums(plain(x[part]), plain(event[part]), own, lines)

    parts = threads.parallel_map(sums, threads.pieces(x.size, threads.CHUNK // 4))
    return list(np.add.reduce(parts).reshape(6, *slope.shape))


@kernel
def _sums(x: ndarray, event: ndarray, weight: ndarray | None, lines: ndarray) -> ndarray:
    sums = np.empty((6, lines.shape[1]))
    for r in range(lines.shape[1]):
        intercept, slope = lines[0, r], lines[1, r]
        loss = errors = errors_x = curvatures = curvatures_x = curvatures_xx = 0.0
        for i in range(x.size):
            sign, w = 2.0 * event[i] - 1, 1.0 if weight is None else weight[r, i]
            margin = sign * (intercept + slope * x[i])
            odds = exp(-abs(margin), ())
            likely = 1 / (1 + odds)
            error, curvature = (1.0 if margin < 0 else odds) * sign * likely * w, odds * likely * likely * w
            loss = add_any_order(loss, w * (log1p(odds, ()) - (margin if margin < 0 else 0.0)))
            errors, errors_x = add_any_order(errors, error), add_any_order(errors_x, error * x[i])
            curvatures, curvatures_x = (
                add_any_order(curvatures, curvature),
                add_any_order(curvatures_x, curvature * x[i]),
            )
            curvatures_xx = add_any_order(curvatures_xx, curvature * x[i] * x[i])
        for row, value in enumerate((loss, errors, errors_x, curvatures, curvatures_x, curvatures_xx)):
            sums[row, r] = value
    return sums
