"""How well each row's labels are ranked. As in scikit-learn, tied labels all take the worst of their ranks."""

from math import inf

from .._array import Array, AtRank, Namespace
from .._states import Lists, Measure
from ._declare import Definition, metric
from ._queries import BY_QUERY, define_by_query, share

_LABELS = f"""{BY_QUERY}
y_true : array of shape (n, labels)
    Whether each label applies to the row.
y_score : array of shape (n, labels)
    Scores that rank the true labels high.
query : array, optional
    For a flat truth and scores, with an entry for each pair of a row and a label: the row of each.
"""


def _is_needed(xp: Namespace, at: AtRank) -> Array:
    return xp.minimum(at.relevant - at.relevant_above, 1.0)


def _coverage(lists: Lists) -> Array:
    return lists.sums(_is_needed, None).total


@metric("scores", higher_is_better=False, range=(0, inf), per_row=("query",), shared=_LABELS)
def coverage_error(*, ignore_index: int | None = None) -> Definition:
    """How far down its ranked labels a row must go, on average, to cover all the true ones.

    >>> coverage_error([[1, 0, 0], [0, 1, 1]], [[0.9, 0.5, 0.1], [0.8, 0.2, 0.4]])
    np.float64(2.0)
    """
    return define_by_query(Measure(_coverage, (), 0.0), ignore_index, is_share=False, gains=None)


def _precision(_xp: Namespace, at: AtRank) -> Array:
    return at.relevant_tied / at.tied * (at.relevant_above + at.relevant_tied) / (at.above + at.tied)


def _average_precision(lists: Lists) -> Array:
    sums = lists.sums(_precision, None)
    return share(sums.total, sums.relevant)


@metric("scores", higher_is_better=True, range=(0, 1), per_row=("query",), shared=_LABELS)
def label_ranking_average_precision_score(*, ignore_index: int | None = None) -> Definition:
    """For each true label, the share of true ones among those that score at least as high. A row with none scores 1.

    >>> label_ranking_average_precision_score([[1, 0, 0], [0, 0, 1]], [[0.9, 0.5, 0.1], [0.8, 0.2, 0.4]])
    np.float64(0.75)
    """
    return define_by_query(Measure(_average_precision, (), 1.0), ignore_index, gains=None)


def _false_labels_ahead(_xp: Namespace, at: AtRank) -> Array:
    return at.relevant_tied / at.tied * (at.above + at.tied - at.relevant_above - at.relevant_tied)


def _loss(lists: Lists) -> Array:
    sums = lists.sums(_false_labels_ahead, None)
    return share(sums.total, sums.relevant * (sums.items - sums.relevant))


@metric("scores", higher_is_better=False, range=(0, 1), per_row=("query",), shared=_LABELS)
def label_ranking_loss(*, ignore_index: int | None = None) -> Definition:
    """The share of the pairs of a true and a false label in which the false one scores at least as high.

    A row with no such pair scores 0.

    >>> label_ranking_loss([[1, 0, 0], [0, 0, 1]], [[0.9, 0.5, 0.1], [0.8, 0.2, 0.4]])
    np.float64(0.25)
    """
    return define_by_query(Measure(_loss, (), 0.0), ignore_index, gains=None)
