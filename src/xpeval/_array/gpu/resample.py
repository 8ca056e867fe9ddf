"""The counts of resamples, as bytes that lie side by side for each unit.

Independent Poisson counts, given their total, are multinomial. So each unit gets a Poisson count whose mean is just
under 1, which streams through memory, and single draws then top each resample up to its size. A random number depends
only on the seed, the resample and the place, and so not on how many resamples are drawn at once.
"""

from math import factorial

import numpy as np
import triton.language as tl

from ..backend import Array, arange, namespace, place, to_host
from ..portable import resample as portable
from .check import RAGGED, checked
from .launch import blocks, empty, jit, launch, power_of_two
from .search import bisect
from .tiling import WARPS, Tile, piece_and_lanes, tile_for_lanes

MARGIN = 9
"""The Poisson total's mean is this many standard deviations short. It strays as far less than once in 10^17 times."""
POISSON_FROM = 1024
_PIECE = 1024
_LEVELS = tl.constexpr(13)  # a Poisson count above 12 has a probability under 2^-31
_GOLDEN = tl.constexpr(0x9E3779B97F4A7C15)


def deletion_counts(group: Array, deleted: range, *, tile: bool) -> Array:
    return (group[:, None] != arange(len(deleted), group) + deleted.start).T


@jit
def _random(seed: tl.tensor, position: tl.tensor) -> tl.tensor:
    """SplitMix64, as in `random_below`."""
    z = position.to(tl.uint64) * _GOLDEN + seed.to(tl.uint64)
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9
    return (z ^ (z >> 27)) * 0x94D049BB133111EB


@jit
def _poisson(
    counts: tl.tensor,
    totals: tl.tensor,
    pieces: tl.tensor,
    levels: tl.tensor,
    seed: tl.tensor,
    first: tl.tensor,
    n: tl.tensor,
    width: tl.tensor,
    BLOCK: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    """A piece has a start, a stop and a row of `levels`: the Poisson CDF in 31 bits, whose last entry is the most."""
    piece, lane = piece_and_lanes(width, LANES)
    stop, own = tl.load(pieces + 3 * piece + 1), levels + _LEVELS * tl.load(pieces + 3 * piece + 2)
    total = tl.zeros((BLOCK, LANES), tl.int32)
    for start in range(tl.load(pieces + 3 * piece), stop, BLOCK):
        unit = start + tl.arange(0, BLOCK)[:, None]
        uniform = (_random(seed, (first + lane) * 2 * n + unit) >> 33).to(tl.int32)
        count, top, k = tl.zeros((BLOCK, LANES), tl.int32), tl.max(uniform), 0
        level = tl.load(own)
        while top > level:
            count += (uniform > level).to(tl.int32)
            k += 1
            level = tl.load(own + k)
        tl.store(counts + unit * width + lane, count, (unit < stop) & (lane < width))
        total += tl.where(unit < stop, count, 0)
    tl.store(totals + (piece + 1) * width + lane, tl.sum(total, 0, keep_dims=True), lane < width)
    if piece == 0:
        tl.store(totals + lane, 0, lane < width)


@jit
def _top_up(
    words: tl.tensor,
    running: tl.tensor,
    strata: tl.tensor,
    n_strata: tl.tensor,
    step: tl.tensor,
    seed: tl.tensor,
    first: tl.tensor,
    n: tl.tensor,
    width: tl.tensor,
    BLOCK: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    """Each stratum has slots for as many draws as it could lack. `strata` is `(3, strata + 1)`: where the slots, the
    units and the pieces of each start. `running` has the Poisson total before each piece."""
    block, lane = piece_and_lanes(width, LANES)
    slot, units, pieces = block * BLOCK + tl.arange(0, BLOCK)[:, None], strata + n_strata + 1, strata + 2 * n_strata + 2
    inside = slot < tl.load(strata + n_strata)
    stratum, _ = bisect(strata + 1, n_strata - 1, slot + 1, 0 * slot, step, inside)
    start = tl.load(units + stratum)
    size = tl.load(units + stratum + 1) - start
    lacking = tl.broadcast_to(size - (slot - tl.load(strata + stratum)), (BLOCK, LANES))
    if running is not None:
        low, high = tl.load(pieces + stratum), tl.load(pieces + stratum + 1)
        counted = inside & (high > low) & (lane < width)
        drawn = running + lane
        lacking -= tl.load(drawn + high * width, counted, 0) - tl.load(drawn + low * width, counted, 0)
    share = (_random(seed, (first + lane) * 2 * n + n + slot) >> 11).to(tl.float64) * 2.0**-53
    byte = (start + tl.minimum((share * size).to(tl.int64), size - 1)) * width + lane
    one = tl.broadcast_to((1 << 8 * (lane % 4)).to(tl.int32), (BLOCK, LANES))
    tl.atomic_add(words + byte // 4, one, inside & (lacking > 0) & (lane < width), sem="relaxed")


def draw_counts(seed: int, resamples: range, bounds: np.ndarray, like: Array) -> Array:
    if bounds[-1] >= 2**31:
        return NotImplemented
    return _draw(seed, resamples, bounds, like, tile_for_lanes(len(resamples)))


def _sample(seed: int, _: range, bounds: np.ndarray, like: Array, tile: Tile) -> tuple[object, ...]:
    sizes = [3, RAGGED if np.diff(bounds).max() >= POISSON_FROM else POISSON_FROM - 1, 1, 500]
    return 0, range(5, 14), np.cumsum([0, *sizes]), like, tile


def _digest(counts: Array, _seed: int, _resamples: range, bounds: np.ndarray, *_: object) -> tuple[np.ndarray, ...]:
    """Two generators agree only in each stratum's total, and in how often they miss a unit or draw it once."""
    counts = to_host(counts).astype(np.int64)
    shares = np.array([(counts == k).mean() for k in (0, 1)])
    return np.add.reduceat(counts, bounds[:-1], 1), np.abs(shares - 0.368) < 0.02


@checked(lambda *arguments: portable.draw_counts.__wrapped__(*arguments[:4]), _sample, digest=_digest)
def _draw(seed: int, resamples: range, bounds: np.ndarray, like: Array, tile: Tile) -> Array:
    xp, n, sizes = namespace(like), int(bounds[-1]), np.diff(bounds)
    width, is_large = 4 * blocks(len(resamples), 4), sizes >= POISSON_FROM
    groups, shared = blocks(width, tile.lanes), (seed, resamples.start, n, width, *tile)
    counts = (xp.empty if is_large.all() else xp.zeros)((n, width), dtype=xp.uint8, device=like.device)
    slots = np.where(is_large, np.ceil(2 * MARGIN * np.sqrt(sizes)).astype(np.int64), sizes)
    strata = np.cumulative_sum([slots, sizes, is_large * -(-sizes // _PIECE)], axis=1, include_initial=True)

    running = None
    if n_pieces := int(strata[2, -1]):
        pieces, levels = (place(x, like) for x in _poisson_tables(bounds, is_large, strata[2]))
        totals = empty((n_pieces + 1, width), "int32", like)
        launch(_poisson, n_pieces * groups, counts, totals, pieces, levels, *shared, num_warps=WARPS)
        running = xp.cumulative_sum(totals, axis=0, dtype=xp.int32)
    arguments = counts.view(xp.int32), running, place(strata, like), sizes.size, power_of_two(sizes.size) // 2
    launch(_top_up, blocks(int(strata[0, -1]), tile.block) * groups, *arguments, *shared, num_warps=WARPS)
    return counts[:, : len(resamples)].T


def _poisson_tables(bounds: np.ndarray, is_large: np.ndarray, first_piece: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`_poisson`'s pieces and levels."""
    stratum = np.repeat(np.arange(is_large.size), np.diff(first_piece))
    start = bounds[stratum] + _PIECE * (np.arange(stratum.size) - first_piece[stratum])
    stop, row = np.minimum(start + _PIECE, bounds[stratum + 1]), (is_large.cumsum() - 1)[stratum]
    mean, k = 1 - MARGIN / np.sqrt(np.diff(bounds)[is_large, None]), np.arange(_LEVELS.value)
    cdf = np.cumsum(np.exp(-mean) * mean**k / [factorial(i) for i in k], axis=1)
    cdf[:, -1] = 1
    return np.stack([start, stop, row], axis=1), (np.round(cdf * 2**31) - 1).astype(np.int32)
