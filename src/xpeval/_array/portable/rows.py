"""Reductions along the rows of class scores."""

from ..backend import Array, arange, as_index, bits, kind, namespace, widen
from ..blocks import map_rows
from ..dispatch import primitive
from .sort import gather


@primitive
def pick(rows: Array, column: Array) -> Array:
    """`rows[i, column[i]]` for each i."""
    return gather(rows, as_index(column)[:, None])[:, 0]


@primitive
def row_argmax(scores: Array) -> Array:
    """Each row's first largest column, or -1 if the row holds NaN."""

    def argmax(rows: Array) -> tuple[Array]:
        xp = namespace(rows)
        best = xp.argmax(xp.astype(rows, xp.int8) if kind(rows) == "bool" else rows, axis=1)
        if kind(rows) != "float":
            return (best,)
        return (xp.where(xp.isnan(xp.max(rows, axis=1)), -1, best),)

    return map_rows(argmax, scores)[0]


@primitive
def row_rank(scores: Array, column: Array) -> Array:
    """How many columns come before `column` in each row, the lower one first in a tie; -1 if the row holds NaN."""

    def rank(rows: Array, column: Array) -> tuple[Array]:
        xp = namespace(rows)
        rows = xp.astype(rows, xp.int8) if kind(rows) == "bool" else rows
        own, earlier = pick(rows, column)[:, None], arange(rows.shape[1], rows) < as_index(column)[:, None]
        ahead = xp.count_nonzero((rows > own) | ((rows == own) & earlier), axis=1)
        return (xp.where(xp.any(rows != rows, axis=1), -1, ahead),)

    return map_rows(rank, scores, column)[0]


@primitive
def row_sum(rows: Array) -> Array:
    """Each row's sum in wide precision."""
    return namespace(rows).sum(widen(rows), axis=1)


@primitive
def softmax_offsets(rows: Array, for_ranking: bool = False) -> tuple[Array, Array]:
    """For `(rows, classes)` logits: each row's largest, and the log of the sum of their exponentials less that.

    The second is NaN if the row has no softmax. It keeps its tiny size for a sure row, so that sure rows do not tie.
    `for_ranking` rounds the terms until their sum is exact in any order, so that equal rows do tie.
    """
    xp = namespace(rows)
    best = as_index(row_argmax(rows))
    top = widen(pick(rows, xp.where(best < 0, 0, best)))
    is_best = arange(rows.shape[1], rows) == best[:, None]
    terms = xp.where(is_best, 0.0, xp.exp(widen(rows) - top[:, None]))
    if for_ranking and bits(terms) == 64:
        large = pick(terms, xp.maximum(as_index(row_argmax(terms)), 0))[:, None] * rows.shape[1]
        terms = (terms + large) - large
    return top, xp.log1p(row_sum(terms))


@primitive
def log_softmax(rows: Array, top: Array, log_sum: Array) -> Array:
    """Of all or some of the columns of logits, given their `softmax_offsets`."""
    rows, top = widen(rows), top[:, None]
    below = namespace(rows).where(rows == top, 0.0, rows - top)  # one infinite logit takes all the probability
    below -= log_sum[:, None]
    return below
