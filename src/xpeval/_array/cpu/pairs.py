"""Sums over mid-ranks and over pairs on the CPU: one walk along the second order for each resample."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy import ndarray
from numpy import uint64 as u64

from ..portable.pairs import PairCounts, TwoOrders
from .jit import kernel, plain, plain_or_none, prefetch
from .vectors import WIDTH, splat, vector_at

_BITS = WIDTH.bit_length() - 1
_AHEAD = 24
_LINE = 64


def _by_resample(weight: ndarray | None) -> tuple[ndarray | None, ndarray]:
    """The weights with a leading axis, and room for three sums of each."""
    if weight is None:
        return None, np.empty(3)
    return plain(weight).reshape(-1, weight.shape[-1]), np.empty((3, *weight.shape[:-1]))


def rank_products(orders: TwoOrders, weight: ndarray | None) -> tuple[ndarray, ndarray, ndarray]:
    weight, sums = _by_resample(weight)
    _rank_products(plain(orders.codes), orders.n_codes, plain(orders.changes), weight, sums.reshape(3, -1))
    return sums[0], sums[1], sums[2]


@kernel
def _rank_products(codes: ndarray, n_codes: int, changes: ndarray, weight: ndarray | None, sums: ndarray) -> None:
    n = codes.size
    is_plain = weight is None and n_codes == n  # then the codes are the ranks
    ranks = np.empty(0 if is_plain else n_codes)
    for r in range(sums.shape[1]):
        total, aa = float(n), (n - 1.0) * n * (n + 1.0) / 3
        if not is_plain:
            ranks[:] = 0
            for i in range(n):
                ranks[u64(codes[i])] += 1.0 if weight is None else weight[r, i]
            total = below = aa = 0.0
            for code in range(n_codes):
                total += ranks[code]
            for code in range(n_codes):
                own = float(ranks[code])
                ranks[code] = rank = below - (total - (below + own))
                aa, below = aa + own * rank * rank, below + own
        below = own = own_a = ab = bb = 0.0
        n_runs = 0
        for i in range(n):
            w = 1.0 if weight is None else weight[r, i]
            own, own_a = own + w, own_a + w * (2.0 * codes[i] - (n - 1) if is_plain else ranks[u64(codes[i])])
            if i == n - 1 or changes[i]:
                rank = below - (total - (below + own))
                ab, bb, below = ab + own_a * rank, bb + own * rank * rank, below + own
                n_runs += int(own > 0)
                own = own_a = 0.0
        # Where one run has all the weight, its rank is 0 but for the order in which the total was summed.
        sums[0, r], sums[1, r], sums[2, r] = aa, ab, bb if n_runs > 1 else 0.0


def pair_counts(orders: TwoOrders, weight: ndarray | None, exact: ndarray | None) -> PairCounts:
    weight, sums = _by_resample(weight)
    codes, n_codes, changes = orders
    # A tree in which each node holds, for each child, the weight of the codes under the children after it.
    sizes = [(n_codes >> shift | WIDTH - 1) + 1 for shift in range(0, n_codes.bit_length(), _BITS)]
    tree = np.empty(sum(sizes) + WIDTH, np.int32 if weight is None and codes.size < 2**31 else np.float64)
    tree = tree[-tree.ctypes.data % _LINE // tree.itemsize :]  # so that no node straddles cache lines
    levels = np.cumulative_sum(sizes[:-1], dtype=u64, include_initial=True)
    _pair_counts(plain(codes), plain(changes), weight, plain_or_none(exact), tree, levels, sums.reshape(3, -1))
    return PairCounts(*sums)


@intrinsic
def _add_before(_context: Any, tree: Any, index: Any, weight: Any) -> Any:
    """Add `weight` to the entries of a node that come before `index`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        tree, index, weight = arguments
        child, small = builder.and_(index, index.type(WIDTH - 1)), ir.IntType(32)
        node = vector_at(context, builder, signature.args[0], tree, builder.sub(index, child))
        lanes = ir.VectorType(small, WIDTH)(list(range(WIDTH)))
        is_before = builder.icmp_signed("<", lanes, splat(builder, builder.trunc(child, small)))
        added = builder.select(is_before, weights := splat(builder, weight), weights.type(None))
        add = builder.fadd if isinstance(signature.args[2], numba.types.Float) else builder.add
        builder.store(add(builder.load(node, align=1), added), node, align=1)

    return numba.void(tree, numba.uint64, tree.dtype), generate


@kernel
def _pair_counts(
    codes: ndarray,
    changes: ndarray,
    weight: ndarray | None,
    exact: ndarray | None,
    tree: ndarray,
    levels: ndarray,
    sums: ndarray,
) -> None:
    """From the last run to the first, each asks the tree about the entries after it, and then joins them."""

    def insert(i: int, w: float) -> None:
        at = u64(codes[i] + 1)  # 0 is left free, to ask for what is above it
        for level in range(levels.size):
            _add_before(tree, levels[level] + (at >> u64(_BITS * level)), w)

    for r in range(sums.shape[1]):
        tree[:] = 0
        alike = tied = total = later = 0.0
        stop = codes.size
        for start in range(codes.size - 1, -1, -1):
            prefetch(tree, u64(codes[u64(max(start - _AHEAD, 0))]))
            if start and not changes[u64(start - 1)]:
                continue
            if exact is not None:
                for i in range(u64(start), u64(stop)):
                    w = (1 if weight is None else weight[r, i]) * (1 - exact[i])
                    insert(i, w)
                    later += w
            joining = 0.0
            for i in range(u64(start), u64(stop)):
                w = (1 if weight is None else weight[r, i]) * (1 if exact is None else exact[i])
                own, before = u64(codes[i] + 1), u64(codes[i])
                above, at_least = tree[own], tree[before]
                for level in range(1, levels.size):
                    own, before = own >> u64(_BITS), before >> u64(_BITS)
                    above, at_least = above + tree[levels[level] + own], at_least + tree[levels[level] + before]
                alike, tied, joining = alike + w * above, tied + w * (at_least - above), joining + w
            for i in range(u64(start), u64(stop)):
                w = (1 if weight is None else weight[r, i]) * (1 if exact is None else exact[i])
                insert(i, w)
            total, later, stop = total + joining * later, later + joining, start
        sums[0, r], sums[1, r], sums[2, r] = alike, tied, total
