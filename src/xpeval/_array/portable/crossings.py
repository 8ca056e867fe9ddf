"""Where a running total down a sorted array passes given shares of its sum."""

from ..backend import Array, arange, namespace, wide_float, widen
from ..dispatch import primitive
from .arithmetic import ROUNDING
from .draws import Draws
from .sort import gather
from .steps import steps


def nudge_for(values: Array, last: bool) -> float:
    """The factor that takes a target just past, or just short of, a total that equals it but for rounding."""
    slack = max(ROUNDING, 16 * float(namespace(values).finfo(wide_float(values)).eps))
    return 1 + slack if last else 1 - slack


@primitive
def crossings(
    values: Array, signed_weight: Array, draws: Draws, shares: Array, *, last: bool
) -> tuple[Array, Array, Array]:
    """The positive weight at which the negative weight reaches each of the rising `shares` of its total.

    `values` fall, and have signed float weights as in `steps`. Weight grows evenly within a run of ties. Where
    positives alone follow that point, `last` takes them in. The result is `(resamples, shares)`, and both totals,
    `(resamples, 1)`.
    """
    xp = namespace(values)
    table = steps(values, signed_weight, draws).table()
    tp, fp = widen(table.tp), widen(table.fp)
    nudge = nudge_for(values, last)
    target, n = shares * fp[:, -1:], fp.shape[1] - 1
    # The standard has no batched search, so find by halving the last step that is not past the target.
    before = xp.broadcast_to(arange(1, fp), target.shape)
    for bit in reversed(range(n.bit_length())):
        further = xp.clip(before + 2**bit, max=n)
        before = xp.where(gather(fp, further) <= target * nudge, further, before)
    after = xp.clip(before + 1, max=n)
    run = gather(fp, after) - gather(fp, before)
    part = xp.clip((target - gather(fp, before)) / xp.where(run > 0, run, 1.0), 0.0, 1.0)
    return gather(tp, before) + part * (gather(tp, after) - gather(tp, before)), tp[:, -1:], fp[:, -1:]
