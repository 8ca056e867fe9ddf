"""The loss of a logistic regression on one variable, with its first and second derivatives."""

from ..backend import Array, namespace, threads_for, widen
from ..blocks import block_size
from ..dispatch import primitive
from ..threads import parallel_map, spans


@primitive
def logistic_sums(x: Array, event: Array, weight: Array | None, intercept: Array, slope: Array) -> list[Array]:
    """The weighted sums of the loss, of `event - p` times 1 and `x`, and of `p * (1 - p)` times 1, `x` and `x * x`.

    `p` has the log odds `intercept + slope * x`. Those two may have an axis of resamples, and `weight` then has it too.
    """
    xp = namespace(x)

    def sums(part: slice) -> list[Array]:
        own, sign = x[part], 2 * widen(event[part]) - 1
        margin = sign * (intercept[..., None] + slope[..., None] * own)
        odds = xp.exp(-xp.abs(margin))
        likely, loss = 1 / (1 + odds), xp.log1p(odds) - xp.minimum(margin, 0.0)
        weighted, loss = (likely, loss) if weight is None else (likely * weight[..., part], loss * weight[..., part])
        error, curvature = xp.maximum(odds, widen(margin < 0)) * sign * weighted, odds * likely * weighted
        terms = loss, error, error * own, curvature, curvature * own, curvature * own * own
        return [xp.sum(term, axis=-1) for term in terms]

    parts = parallel_map(sums, spans(x.shape[0], block_size(x) // 16), threads_for(x))
    return [sum(own[1:], own[0]) for own in zip(*parts, strict=True)]
