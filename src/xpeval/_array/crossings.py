"""Where a running total down a sorted array passes given shares of its sum."""

from .arithmetic import ROUNDING
from .backend import Array, arange, namespace, wide_float, widen
from .draws import Draws
from .sort import gather
from .steps import steps


def crossings(values: Array, mass: Array, draws: Draws, shares: Array, *, last: bool) -> tuple[Array, Array, Array]:
    """The positive weight at which the negative weight reaches each of the rising `shares` of its total.

    `values` fall, and have float masses as in `steps`. Weight grows evenly within a run of ties. Where positives alone
    follow that point, `last` takes them in. The result is `(resamples, shares)`, and both totals, `(resamples, 1)`.
    """
    xp = namespace(values)
    slack = max(ROUNDING, 16 * float(xp.finfo(wide_float(values)).eps))
    nudge = 1 + slack if last else 1 - slack
    if draws.is_tile:
        from .kernels import crossings

        return crossings.crossings(values, mass, draws, shares, nudge)

    table = steps(values, mass, draws).table()
    tp, fp = widen(table.tp), widen(table.fp)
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
