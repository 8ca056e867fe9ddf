"""Multinomial counts for a tile of resamples.

Independent Poisson counts, given their total, are multinomial. So each unit gets a Poisson count whose mean
is just under 1, which streams through memory, and single draws then top each resample up to its size.
"""

import numpy as np
from numpy import ndarray
from numpy import uint64 as u64

from ..tiles import LANES
from .jit import kernel, plain
from .mixing import GOLDEN, mix

_LEVELS = 8  # a Poisson count above this has a probability under 2^-16, the grain of all their probabilities
_POISSON_FROM = 256
_ROWS = 64
_SUMMED = 2**15 // _LEVELS - 1  # the blocks whose counts 16 bits can sum


def draw_tile(seed: int, index: int, bounds: ndarray) -> ndarray:
    tile = np.empty((bounds[-1], LANES), np.uint8)
    _fill(u64(seed), u64(index), plain(bounds), tile)
    return tile.T


def deletion_counts(group: ndarray, deleted: range, *, tile: bool) -> ndarray:
    first, counts = deleted.start, np.ones((group.size, LANES), np.uint8)
    (units,) = np.nonzero((group >= first) & (group < first + LANES))
    counts[units, group[units] - first] = 0
    return counts.T


@kernel
def _poisson(state: np.uint64, mean: float, tile: ndarray, totals: ndarray) -> np.uint64:
    levels = np.empty(_LEVELS, np.int16)
    probability = cumulative = np.exp(-mean)
    for k in range(_LEVELS):
        levels[k] = min(np.rint(cumulative * 2.0**16), 2.0**16) - 2**15 - 1
        probability *= mean / (k + 1)
        cumulative += probability

    words = np.empty(_ROWS * LANES // 4, np.uint64)
    uniform = words.view(np.int16)
    counts = tile.reshape(-1)
    sums = np.empty(uniform.size, np.int16)
    for first in range(0, counts.size, _SUMMED * uniform.size):
        sums[:] = 0
        for start in range(first, min(counts.size, first + _SUMMED * uniform.size), uniform.size):
            for i in range(words.size):
                words[i] = mix(state)
                state += GOLDEN
            block = counts[start : start + uniform.size]
            for i in range(block.size):
                count = np.int16(0)
                for k in range(_LEVELS):
                    count = np.int16(count + (uniform[i] > levels[k]))
                block[i] = count
                sums[i] += count
        for i in range(sums.size):
            totals[i % LANES] += sums[i]
    return state


@kernel
def _fill(seed: np.uint64, index: np.uint64, bounds: ndarray, tile: ndarray) -> None:
    state = mix(seed + mix(index * GOLDEN))
    totals = np.empty(LANES, np.int64)
    for s in range(bounds.size - 1):
        stratum = tile[bounds[s] : bounds[s + 1]]
        n = len(stratum)
        totals[:] = 0
        if n >= _POISSON_FROM:
            state = _poisson(state, 1 - 3.5 / np.sqrt(n), stratum, totals)
        else:
            stratum[:] = 0
        for lane in range(LANES):
            if totals[lane] > n:  # one resample in thousands overshoots, and is drawn singly instead
                stratum[:, lane] = 0
                totals[lane] = 0
            for _ in range(n - totals[lane]):
                unit = u64((mix(state) >> u64(11)) * 2.0**-53 * n)
                stratum[unit, lane] += 1
                state += GOLDEN
