"""From a formula for one query to its mean over the queries."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Literal

from .._array import Array, AtRank, Namespace, namespace
from .._intake import as_count, check_choice
from .._states import Lists, Measure, Moments, Queries, QueryState
from .._undefined import undefined
from ._declare import Definition
from ._sampling import Proportion

EmptyQueries = Literal["zero", "skip"]

BY_QUERY = """
y_true : array of shape (queries, items), or (n,) with `query`
    Each item's relevance, of 0 or more. An item is relevant if that is above 0.
y_score : array of the truth's shape
    Scores that rank the relevant items high. Tied scores count as the mean over their orders.
query : array of shape (n,), optional
    The query of each row, as any labels. The rows may come in any order.
k : int, optional
    Only the first `k` ranks count. None stands for all.
empty_queries : {"zero", "skip"}
    Whether a query with nothing relevant scores 0, or is left out of the mean.
ignore_index : int, optional
    Items with this truth, such as padding, are removed.
sample_weight : array, optional
    A weight for each query. With `query`, it is repeated on each of the query's rows, and a 0 removes its row.
"""


@dataclass(slots=True)
class MeanOverQueries:
    measure: Measure
    why: str = "no query has a relevant item"

    def __call__(self, summary: Queries | Moments) -> Array:
        moments = summary.moments(self.measure) if isinstance(summary, Queries) else summary
        return undefined(moments.parts[0].mean, self.why)


def at_k(formula: Callable[..., Array], k: int | None, empty_queries: EmptyQueries, *options: Hashable) -> Measure:
    check_choice("empty_queries", empty_queries, ("zero", "skip"))
    k = None if k is None else as_count("k", k)
    return Measure(formula, (k, *options), 0.0 if empty_queries == "zero" else None)


def define_by_query(measure: Measure, ignore_index: int | None, is_share: bool = True, **reading: Any) -> Definition:
    mean = MeanOverQueries(measure) if measure.fallback is None else MeanOverQueries(measure, "every item is ignored")
    return Definition(
        QueryState(measure, ignore_index, **reading), mean, Proportion(is_mean=True) if is_share else None
    )


def share(part: Array, whole: Array) -> Array:
    """Kept within 0 to 1, which the rounding of ties could leave."""
    return namespace(part).clip(part / whole, 0.0, 1.0)


def reciprocal(rank: Array) -> Array:
    return 1 / rank


def _precision_if_relevant(xp: Namespace, at: AtRank) -> Array:
    """Times the rank. If this item is relevant, each tied one before it is one of the others with equal chance."""
    others = (at.rank - at.above - 1) * (at.relevant_tied - 1) / xp.maximum(at.tied - 1, 1.0)
    return at.relevant_tied / at.tied * (at.relevant_above + others + 1)


def average_precision(lists: Lists, k: int | None) -> Array:
    sums = lists.sums(_precision_if_relevant, k, reciprocal)
    return share(sums.total, sums.relevant)


def _misranked(_xp: Namespace, at: AtRank) -> Array:
    return at.relevant_tied / at.tied * (at.above - at.relevant_above + (at.tied - at.relevant_tied) / 2)


def roc_auc(lists: Lists) -> Array:
    sums = lists.sums(_misranked, None)
    return 1 - share(sums.total, sums.relevant * (sums.items - sums.relevant))
