"""Long curves, cut down on their device to the points that show."""

from itertools import pairwise

import numpy as np

from .._array import Array, namespace, place, to_host, widen

MAX_POINTS = 4096
COLUMNS = 900
_NEAR_ENDS = 60


def floats(x: Array) -> np.ndarray:
    return to_host(x).astype(np.float64)


def thinned(
    x: Array, y: Array, edges: np.ndarray | None = None, monotonic: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """At most `MAX_POINTS` points of a curve, on the host. `x` is finite and never falls.

    Between neighbouring `edges`, even ones by default, it keeps the first, last, lowest and highest point. The line
    through those covers the same heights in each such column as the whole curve does, so no spike is lost.
    """
    n, xp = x.shape[0], namespace(x)
    if n <= MAX_POINTS:
        return floats(x), floats(y)
    if edges is None:
        edges = np.linspace(float(x[0]), float(x[-1]), COLUMNS)
    # Finer columns at both ends keep the detail that a logarithmic axis would show.
    near = np.geomspace(1, n - 1, _NEAR_ENDS).astype(np.int64)
    inner = to_host(xp.searchsorted(widen(x), place(edges, x)))
    cuts = np.unique(np.concatenate([[0, n], near, n - near, inner]))
    kept = [cuts[:-1], cuts[1:] - 1]
    if not monotonic:
        for extreme in (xp.argmin, xp.argmax):
            kept.append(cuts[:-1] + to_host(xp.stack([extreme(y[a:b]) for a, b in pairwise(cuts.tolist())])))
    index = place(np.unique(np.concatenate(kept)), x)
    return floats(xp.take(x, index)), floats(xp.take(y, index))
