"""Where each value stands among those of the other side."""

from ..backend import Array, arange, as_index, namespace
from ..dispatch import primitive
from .sort import changes, sort_by, unsort


@primitive
def placements(values: Array, side: Array) -> Array:
    """For each value, twice the number of lower values on the other boolean `side`, plus the number of equal ones."""
    xp, index = namespace(values), arange(values.shape[0], values)
    ordered, order = sort_by(values, index)
    edge = xp.ones(1, dtype=xp.bool, device=values.device)
    is_bound = xp.concat([edge, changes(ordered), edge])
    bounds, run = xp.nonzero(is_bound)[0], xp.cumulative_sum(as_index(is_bound[:-1])) - 1
    side = side[order]
    below = xp.cumulative_sum(as_index(side), include_initial=True)[bounds]
    of_true = below[1:] + below[:-1]
    placed = xp.where(side, (bounds[1:] + bounds[:-1] - of_true)[run], of_true[run])
    return unsort(placed, order)
