"""How two orders of the same entries agree: sums over their mid-ranks, and over their pairs.

A `weight` is None, `(entries,)` or `(resamples, entries)`, and counts as that many repeats of its entry.
"""

from functools import partial
from typing import NamedTuple

from ..backend import Array, Namespace, arange, as_index, namespace, widen
from ..dispatch import primitive
from .arithmetic import running_sum
from .ranked_lists import positions
from .reduce import Request, reduce_terms
from .sort import gather, sort_by, sortable
from .tally import scatter_add


class TwoOrders(NamedTuple):
    """Entries with two values each, in rising order of the second."""

    codes: Array
    """How many distinct first values are lower than the entry's."""
    n_codes: int
    changes: Array
    """Whether the next entry's second value is higher. The last entry has none."""

    @property
    def runs(self) -> Array:
        """How many distinct second values are lower than the entry's."""
        return namespace(self.changes).cumulative_sum(as_index(self.changes), include_initial=True)


def two_orders(first: Array, second: Array, *, traced: bool) -> tuple[TwoOrders, Array | None]:
    """Of vectors without NaN. If `traced`, also where each entry came from. This waits for the device."""
    xp = namespace(first)
    first, carried = sort_by(first, positions(first) if traced else second)
    codes = _distinct_below(first)
    second, back = sort_by(second[carried], positions(first)) if traced else sort_by(carried, codes)
    orders = TwoOrders(codes[back] if traced else back, int(xp.max(codes[-1:])) + 1, second[1:] != second[:-1])
    return orders, carried[back] if traced else None


def _distinct_below(ordered: Array) -> Array:
    """For each entry of a rising vector, how many distinct values are lower, in a type that is quick to carry."""
    xp = namespace(ordered)
    dtype = xp.int32 if ordered.shape[0] < 2**31 else xp.int64
    return xp.cumulative_sum(xp.astype(ordered[1:] != ordered[:-1], xp.int8), dtype=dtype, include_initial=True)


def _weight_below(codes: Array, n_codes: int, weight: Array | None) -> Array:
    """For each code and one more, the weight of the entries with lower ones."""
    return running_sum(widen(scatter_add(as_index(codes), n_codes, weight)))


def _centred_ranks(codes: Array, n_codes: int, weight: Array | None) -> Array:
    below = _weight_below(codes, n_codes, weight)
    return gather(below[..., :-1] - (below[..., -1:] - below[..., 1:]), as_index(codes))


@primitive
def rank_products(orders: TwoOrders, weight: Array | None) -> tuple[Array, Array, Array]:
    """The weighted sums of `a * a`, `a * b` and `b * b`.

    `a` is the weight below an entry's first value less that above it, which is twice its mid-rank less their mean.
    `b` is the same for its second value.
    """
    xp, (codes, n_codes, _) = namespace(orders.codes), orders
    a, b = _centred_ranks(codes, n_codes, weight), _centred_ranks(orders.runs, codes.shape[0], weight)
    weighted_a, weighted_b = (a, b) if weight is None else (a * weight, b * weight)
    return xp.sum(weighted_a * a, axis=-1), xp.sum(weighted_a * b, axis=-1), xp.sum(weighted_b * b, axis=-1)


def _doubled_ranks(ordered: Array) -> Array:
    """For each entry of a rising vector, how many are lower plus how many are no higher."""
    xp = namespace(ordered)
    return xp.searchsorted(ordered, ordered) + xp.searchsorted(ordered, ordered, side="right")


def _centred_product(_xp: Namespace, a: Array, b: Array, *, centre: float) -> Array:
    return (a - centre) * (b - centre)


def unsorted_rank_products(first: Array, second: Array) -> tuple[Array, ...]:
    """`rank_products` of two vectors without NaN or weights, in far fewer passes of array code, and with no wait."""
    first, second = sort_by(first, sortable(second))
    second, a = sort_by(second, _doubled_ranks(first))
    b, term = _doubled_ranks(second), partial(_centred_product, centre=float(first.shape[0]))
    return tuple(sums.first for sums in reduce_terms([Request(term, *x) for x in ((a, a), (a, b), (b, b))], None))


def untied_pairs(orders: TwoOrders, weight: Array | None) -> Array | float:
    """The weight of the pairs whose first values differ."""
    if weight is None and orders.n_codes == orders.codes.shape[0]:
        return orders.n_codes * (orders.n_codes - 1) / 2
    below = _weight_below(orders.codes, orders.n_codes, weight)
    return namespace(below).sum(below[..., :-1] * (below[..., 1:] - below[..., :-1]), axis=-1)


class PairCounts(NamedTuple):
    """The weight of the pairs whose second values differ, by how their first values compare."""

    alike: Array
    """The entry with the higher second value has the higher first value."""
    tied: Array
    total: Array


@primitive
def pair_counts(orders: TwoOrders, weight: Array | None, exact: Array | None) -> PairCounts:
    """Where the mask `exact` is false, the second value is only known to lie above the one given.

    Such an entry is never the lower of a pair, and it is higher than exact entries of its own value.
    """
    xp, (codes, n_codes, _) = namespace(orders.codes), orders
    n, runs, codes = codes.shape[0], orders.runs, as_index(codes)
    if exact is not None:
        runs, order = sort_by(2 * runs + as_index(~exact), arange(n, runs))
        codes, exact, weight = codes[order], exact[order], None if weight is None else gather(weight, order)
    asking = 1.0 if weight is None else weight
    asking = asking if exact is None else asking * widen(exact)

    def weight_between(weight: Array | None, start: Array, stop: Array) -> Array:
        if weight is None:
            return widen(stop - start)
        before = running_sum(weight)
        return gather(before, stop) - gather(before, start)

    # Each entry looks at the range of entries after its run. A stable partition on each bit of the codes in turn, from
    # the top, keeps those of them that share its bits so far in one range: a wavelet matrix.
    start, stop = xp.searchsorted(runs, runs, side="right"), xp.full_like(runs, n)
    later = weight_between(weight, start, stop)
    higher, arranged = xp.zeros_like(later), codes
    for bit in reversed(range((n_codes - 1).bit_length())):
        flags, is_low = (arranged >> bit) & 1, (codes >> bit) & 1 == 0
        ones = xp.cumulative_sum(flags, include_initial=True)
        order = xp.argsort(xp.astype(flags, xp.int8), stable=True)
        arranged, weight = arranged[order], None if weight is None else gather(weight, order)
        ones_to_start, ones_to_stop, zeros = ones[start], ones[stop], n - ones[-1:]
        high_start, high_stop = zeros + ones_to_start, zeros + ones_to_stop
        higher = higher + xp.where(is_low, weight_between(weight, high_start, high_stop), 0.0)
        start = xp.where(is_low, start - ones_to_start, high_start)
        stop = xp.where(is_low, stop - ones_to_stop, high_stop)
    return PairCounts(*(xp.sum(asking * x, axis=-1) for x in (higher, weight_between(weight, start, stop), later)))
