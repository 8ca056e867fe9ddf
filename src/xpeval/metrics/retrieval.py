"""How well each query's items are ranked, on average over the queries."""

from math import inf, log, prod

from .._array import Array, AtRank, Namespace, RankedSums, arange, as_index, list_counts, namespace, widen
from .._intake import FINITE, as_count, as_flag, as_number
from .._states import Lists, Measure
from ._declare import Definition, metric
from ._queries import BY_QUERY, EmptyQueries, at_k, define_by_query, reciprocal, share

_GAINS = """
ignore_ties : bool
    Accepted for programs written for scikit-learn, where it saves time. Here ties cost nothing, and always count.
"""


def _if_any_relevant(values: Array, sums: RankedSums) -> Array:
    return namespace(values).where(sums.relevant > 0, values, float("nan"))


def _gain(_xp: Namespace, at: AtRank) -> Array:
    return at.gain


def _discounted(lists: Lists, k: int | None, log_base: float = 2.0) -> RankedSums:
    return lists.sums(_gain, k, lambda rank: log(log_base, 2) / namespace(rank).log2(rank + 1))


def _dcg(lists: Lists, k: int | None, log_base: float) -> Array:
    sums = _discounted(lists, k, log_base)
    return namespace(sums.total).where(sums.total == 0, _if_any_relevant(sums.total, sums), sums.total)


def _ndcg(lists: Lists, k: int | None) -> Array:
    return share(_discounted(lists, k).total, _discounted(lists.ideal(), k).total)


@metric("scores", higher_is_better=True, range=(0, 1), per_row=("query",), shared=BY_QUERY + _GAINS)
def ndcg_score(
    *,
    k: int | None = None,
    empty_queries: EmptyQueries = "zero",
    ignore_index: int | None = None,
    ignore_ties: bool = False,
) -> Definition:
    """Normalized discounted cumulative gain: each query's `dcg_score`, as a share of that of its best order.

    The gain is the relevance itself. For exponential gains, pass `2**y_true - 1`.

    >>> ndcg_score([[3, 0, 1], [0, 1, 0]], [[0.9, 0.5, 0.1], [0.2, 0.8, 0.4]], k=2).round(3)
    np.float64(0.913)
    >>> ndcg_score([3, 1, 0, 0, 1], [0.9, 0.8, 0.5, 0.4, 0.1], query=["a", "b", "a", "b", "a"], k=2).round(3)
    np.float64(0.913)
    """
    as_flag("ignore_ties", ignore_ties)
    return define_by_query(at_k(_ndcg, k, empty_queries), ignore_index)


@metric("scores", higher_is_better=True, per_row=("query",), shared=BY_QUERY + _GAINS)
def dcg_score(
    *,
    k: int | None = None,
    log_base: float = 2,
    empty_queries: EmptyQueries = "zero",
    ignore_index: int | None = None,
    ignore_ties: bool = False,
) -> Definition:
    """Discounted cumulative gain: the sum of the relevances, each divided by the logarithm of 1 + its rank.

    Parameters
    ----------
    y_true : array of shape (queries, items), or (n,) with `query`
        Each item's gain, which may be negative.
    log_base : float
        The base of the logarithm.

    >>> dcg_score([[3, 0, 1]], [[0.9, 0.5, 0.1]])
    np.float64(3.5)
    """
    as_flag("ignore_ties", ignore_ties)
    if not 0 < (base := as_number("log_base", log_base)) < inf or base == 1:
        raise ValueError(f"log_base={base:g} is no base of a logarithm. Pass one such as 2.")
    return define_by_query(at_k(_dcg, k, empty_queries, base), ignore_index, is_share=False, gains=FINITE)


def _first(_xp: Namespace, at: AtRank) -> Array:
    return at.first


def _reciprocal_rank(lists: Lists, k: int | None) -> Array:
    sums = lists.sums(_first, k, reciprocal)
    return _if_any_relevant(sums.total, sums)


@metric("scores", higher_is_better=True, range=(0, 1), per_row=("query",), shared=BY_QUERY)
def mean_reciprocal_rank(
    *, k: int | None = None, empty_queries: EmptyQueries = "zero", ignore_index: int | None = None
) -> Definition:
    """The mean of 1 / the rank of each query's first relevant item. It is 0 if that lies past `k`.

    >>> mean_reciprocal_rank([[0, 1, 1], [1, 0, 0]], [[0.9, 0.5, 0.1], [0.8, 0.2, 0.4]])
    np.float64(0.75)
    """
    return define_by_query(at_k(_reciprocal_rank, k, empty_queries), ignore_index)


def _is_relevant(_xp: Namespace, at: AtRank) -> Array:
    return at.relevant_tied / at.tied


def _precision(lists: Lists, k: int | None) -> Array:
    sums = lists.sums(_is_relevant, k)
    return _if_any_relevant(share(sums.total, sums.items if k is None else k), sums)


@metric("scores", higher_is_better=True, range=(0, 1), per_row=("query",), shared=BY_QUERY)
def precision_at_k(
    *, k: int | None = 10, empty_queries: EmptyQueries = "zero", ignore_index: int | None = None
) -> Definition:
    """The share of the first `k` ranks that hold a relevant item. A query with fewer items is still divided by `k`.

    >>> precision_at_k([[0, 1, 1], [1, 0, 0]], [[0.9, 0.5, 0.1], [0.8, 0.2, 0.4]], k=2)
    np.float64(0.5)
    """
    return define_by_query(at_k(_precision, k, empty_queries), ignore_index)


def _recall(lists: Lists, k: int | None) -> Array:
    sums = lists.sums(_is_relevant, k)
    return share(sums.total, sums.relevant)


@metric("scores", higher_is_better=True, range=(0, 1), per_row=("query",), shared=BY_QUERY)
def recall_at_k(
    *, k: int | None = 10, empty_queries: EmptyQueries = "zero", ignore_index: int | None = None
) -> Definition:
    """The share of each query's relevant items that are among its first `k`.

    >>> recall_at_k([[0, 1, 1], [1, 0, 0]], [[0.9, 0.5, 0.1], [0.8, 0.2, 0.4]], k=2)
    np.float64(0.75)
    """
    return define_by_query(at_k(_recall, k, empty_queries), ignore_index)


def _hit(lists: Lists, k: int | None) -> Array:
    sums = lists.sums(_first, k)
    return _if_any_relevant(share(sums.total, 1.0), sums)


@metric("scores", higher_is_better=True, range=(0, 1), per_row=("query",), shared=BY_QUERY)
def hit_rate(
    *, k: int | None = 10, empty_queries: EmptyQueries = "zero", ignore_index: int | None = None
) -> Definition:
    """The share of the queries that have a relevant item among their first `k`.

    >>> hit_rate([[0, 1, 1], [1, 0, 0]], [[0.9, 0.5, 0.1], [0.8, 0.2, 0.4]], k=1)
    np.float64(0.5)
    """
    return define_by_query(at_k(_hit, k, empty_queries), ignore_index)


def _chance_of_a_pass(samples: Array, correct: Array, k: int) -> Array:
    xp, drawn = namespace(samples), widen(arange(k, samples))[:, None]
    return 1 - xp.prod(xp.maximum(samples - correct - drawn, 0.0) / xp.maximum(samples - drawn, 1.0), axis=0)


def _passes(lists: Lists, k: int) -> Array:
    (samples, correct), shape = list_counts(lists.gains, lists.parts), lists.gains.shape
    k = min(k, prod(shape) // samples.shape[0])
    if lists.parts is None and shape[1] < shape[0]:  # there are fewer possible counts than problems
        return _chance_of_a_pass(samples[:1], widen(arange(shape[1] + 1, samples)), k)[as_index(correct)]
    return _chance_of_a_pass(samples, correct, k)


@metric("values", higher_is_better=True, range=(0, 1), arguments=("", "correct"), per_row=("query",), shared=BY_QUERY)
def pass_at_k(*, k: int = 1, ignore_index: int | None = None) -> Definition:
    """The chance that at least one of `k` samples solves a problem, estimated without bias from `k` or more of each.

    For a problem with n samples, of which c are correct, that is 1 - C(n - c, k) / C(n, k).

    Parameters
    ----------
    correct : array of shape (problems, samples), or (n,) with `query`
        Whether each sample is correct.
    query : array of shape (n,), optional
        The problem of each sample, as any labels.
    k : int
        The number of tries. A problem with fewer samples is refused.
    ignore_index : int, optional
        Samples with this value, such as padding, are removed.

    >>> pass_at_k([[True, False, False, False], [False, False, False, False]], k=2)
    np.float64(0.25)
    """
    k = as_count("k", k)
    return define_by_query(Measure(_passes, (k,), 0.0, k), ignore_index, gains=None, needs_truth=False)
