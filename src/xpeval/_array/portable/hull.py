"""The upper convex hull of a rising staircase."""

from ..backend import Array, arange, as_index, namespace
from ..dispatch import primitive


@primitive
def upper_hull(x: Array, y: Array) -> tuple[Array, Array]:
    """The hull's corners along the last axis, on which neither `x` nor `y` falls, padded with the last."""
    xp = namespace(x)
    batch, n = x.shape[:-1], x.shape[-1]
    x, y = xp.reshape(x, (-1,)), xp.reshape(y, (-1,))
    row = arange(x.shape[0], x) // n
    rows, true = x.shape[0] // n, xp.ones(1, dtype=xp.bool, device=x.device)

    keep = xp.concat([true, (x[1:] != x[:-1]) | (y[1:] != y[:-1]) | (row[1:] != row[:-1])])
    while True:  # drop every point that is not above the chord of its neighbours, until all are
        kept = xp.nonzero(keep)[0]
        x, y, row = x[kept], y[kept], row[kept]
        if x.shape[0] < 3:
            break
        dx, dy = x[1:] - x[:-1], y[1:] - y[:-1]
        keep = xp.concat([true, turns_right(dx[:-1], dy[:-1], dx[1:], dy[1:]) | (row[2:] != row[:-2]), true])
        if xp.all(keep):
            break

    bounds = as_index(xp.searchsorted(row, arange(rows + 1, x)))
    corners = arange(int(xp.max(bounds[1:] - bounds[:-1])), x)
    index = xp.reshape(xp.minimum(bounds[:-1][:, None] + corners, bounds[1:][:, None] - 1), (-1,))
    return xp.reshape(x[index], (*batch, -1)), xp.reshape(y[index], (*batch, -1))


def turns_right(dx: Array, dy: Array, next_dx: Array, next_dy: Array) -> Array:
    # Shares of each segment's length, since products of very large or small weights leave the float range.
    return dy / (dx + dy) > next_dy / (next_dx + next_dy)
