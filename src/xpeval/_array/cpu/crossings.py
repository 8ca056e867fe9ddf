"""`crossings` for a tile, with a vector lane for each resample."""

import numpy as np
from numpy import ndarray
from numpy import uint64 as u64

from ..portable.crossings import nudge_for
from ..portable.draws import Draws
from ..tiles import LANES
from .jit import kernel, plain

_STRIDE = 32


def crossings(
    values: ndarray, signed_weight: ndarray, draws: Draws, shares: ndarray, *, last: bool
) -> tuple[ndarray, ndarray, ndarray]:
    nudge = nudge_for(values, last)
    unit = np.arange(values.size) if draws.unit is None else draws.unit
    return _cross(plain(values), plain(signed_weight), plain(draws.counts.T), plain(unit), plain(shares), nudge)


@kernel
def _marks(values: ndarray, signed_weight: ndarray, counts: ndarray, unit: ndarray) -> tuple[ndarray, ndarray, ndarray]:
    """The running totals at every so many entries, between runs of ties, and at both ends of each long run."""
    room = 2 * (values.size // _STRIDE) + 3
    position, tps, fps = np.zeros(room, np.int64), np.zeros((room, LANES)), np.zeros((room, LANES))
    tp, fp, used = np.zeros(LANES), np.zeros(LANES), 1
    n = values.size
    for i in range(n):
        positive, negative, source = max(signed_weight[i], 0.0), max(-signed_weight[i], 0.0), u64(unit[i])
        for lane in range(LANES):
            tp[lane] += positive * counts[source, lane]
            fp[lane] += negative * counts[source, lane]
        if i + 1 < n and values[i + 1] == values[i]:
            continue
        long_run_next = i + _STRIDE < n and values[i + 1] == values[i + _STRIDE]
        if i + 1 == n or i + 1 - position[used - 1] >= _STRIDE or long_run_next:
            position[used] = i + 1
            for lane in range(LANES):
                tps[used, lane], fps[used, lane] = tp[lane], fp[lane]
            used += 1
    return position[:used], tps[:used], fps[:used]


@kernel
def _cross(
    values: ndarray, signed_weight: ndarray, counts: ndarray, unit: ndarray, shares: ndarray, nudge: float
) -> tuple[ndarray, ndarray, ndarray]:
    position, tps, fps = _marks(values, signed_weight, counts, unit)
    found = np.empty((LANES, shares.size))
    for lane in range(LANES):
        for k in range(shares.size):
            target = shares[k] * fps[-1, lane]
            mark = np.searchsorted(fps[:, lane], target * nudge, side="right")
            if mark == position.size:
                found[lane, k] = tps[-1, lane]
                continue
            start, stop = position[mark - 1], position[mark]
            tp_before, fp_before = tps[mark - 1, lane], fps[mark - 1, lane]
            tp, fp = tps[mark, lane], fps[mark, lane]
            if values[start] != values[stop - 1]:
                tp, fp = tp_before, fp_before
                for i in range(start, stop):
                    tp += max(signed_weight[i], 0.0) * counts[unit[i], lane]
                    fp += max(-signed_weight[i], 0.0) * counts[unit[i], lane]
                    if i + 1 == stop or values[i + 1] != values[i]:
                        if fp > target * nudge:
                            break
                        tp_before, fp_before = tp, fp
            found[lane, k] = tp_before + min(max((target - fp_before) / (fp - fp_before), 0.0), 1.0) * (tp - tp_before)
    return found, tps[-1].copy().reshape(LANES, 1), fps[-1].copy().reshape(LANES, 1)
