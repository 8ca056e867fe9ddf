"""Reductions along the rows of class scores."""

from typing import NamedTuple

from ..backend import Array, Namespace, arange, as_index, bits, kind, namespace, widen
from ..blocks import map_rows
from ..dispatch import primitive
from .elementary import reproducible
from .sort import gather


class RowSummary(NamedTuple):
    """What `row_summary` finds, with an entry for each row. A field that was not wanted is None."""

    best: Array = None
    """As `row_argmax`. This and `rank` may be of any signed type that holds the number of classes."""
    rank: Array = None
    """The true class's `row_rank`."""
    top: Array = None
    """The largest score, or NaN if the row holds one. This and the other floats are wide."""
    own: Array = None
    """The true class's score."""
    total: Array = None
    squares: Array = None
    """The sum of the squared scores of the classes other than the true one."""
    improbable: Array = None
    """Whether a score is NaN, or outside 0 to 1."""
    log_sum: Array = None
    """As in `softmax_offsets`: NaN if the row has no softmax, and otherwise -log of its largest probability."""
    log_own: Array = None
    """The log of the softmax at the true class, or NaN if the row has no softmax."""
    softmax_squares: Array = None
    """As `squares`, of the softmax."""


NEEDS_TRUTH = frozenset({"rank", "own", "squares", "log_own", "softmax_squares"})
NEEDS_SOFTMAX = frozenset({"log_sum", "log_own", "softmax_squares"})


@primitive
def row_summary(scores: Array, truth: Array | None, wanted: frozenset[str]) -> RowSummary:
    """The `wanted` fields for `(..., classes)` scores, whose leading axes are flattened.

    `truth` is a vector of integers or booleans. One that is out of range, such as padding, counts as the nearest class.
    """
    if wanted == {"best"}:  # alone, it can read a table that is stored by column in place
        return RowSummary(best=row_argmax(scores))
    if wanted == {"rank"}:
        return RowSummary(rank=row_rank(scores, truth))
    columns = () if wanted.isdisjoint(NEEDS_TRUTH) else (_clamp(truth, scores.shape[-1] - 1),)

    def of_block(rows: Array, column: Array = None) -> tuple[Array, ...]:
        block = _Block(rows, column)
        return tuple([getattr(block, name)() for name in wanted])

    return RowSummary(**dict(zip(wanted, map_rows(of_block, scores, *columns), strict=True)))


class _Block:
    """Each field of a `RowSummary`, for `(rows, classes)` scores and their true columns."""

    def __init__(self, rows: Array, column: Array) -> None:
        self.rows, self.column, self.xp = rows, column, namespace(rows)
        self._offsets: tuple[Array, Array] | None = None
        self._best: Array = None

    def offsets(self) -> tuple[Array, Array]:
        if self._offsets is None:
            self._offsets = softmax_offsets(self.rows)
        return self._offsets

    def best(self) -> Array:
        if self._best is None:
            self._best = row_argmax(self.rows)
        return self._best

    def rank(self) -> Array:
        return row_rank(self.rows, self.column)

    def top(self) -> Array:
        xp, best = self.xp, self.best()
        return xp.where(best < 0, xp.nan, widen(pick(self.rows, xp.maximum(as_index(best), 0))))

    def own(self) -> Array:
        return widen(pick(self.rows, self.column))

    def total(self) -> Array:
        return row_sum(self.rows)

    def squares(self) -> Array:
        return other_squares(self.rows, self.column)

    def improbable(self) -> Array:
        return row_improbable(self.rows)

    def log_sum(self) -> Array:
        return self.offsets()[1]

    def log_own(self) -> Array:
        return log_softmax(pick(self.rows, self.column)[:, None], *self.offsets())[:, 0]

    def softmax_squares(self) -> Array:
        return other_squares(self.xp.exp(log_softmax(self.rows, *self.offsets())), self.column)


def _clamp(labels: Array, most: int) -> Array:
    """Integers or booleans as indices from 0 to `most`."""
    xp = namespace(labels)
    return xp.minimum(xp.maximum(as_index(labels), 0), most)


@primitive
def other_squares(rows: Array, column: Array) -> Array:
    """Each row's sum of squares, but for its entry in `column`."""
    wide = widen(rows)
    return row_sum(cleared(wide * wide, column))


@primitive
def row_improbable(rows: Array) -> Array:
    """Whether each row holds NaN, or a value outside 0 to 1."""
    xp = namespace(rows)
    rows = xp.astype(rows, xp.int8) if kind(rows) == "bool" else rows
    return ~((xp.min(rows, axis=1) >= 0) & (xp.max(rows, axis=1) <= 1))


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
    """How many columns come before `column` in each row, the lower one first in a tie; -1 if the row holds NaN.

    A `column` that is out of range counts as the nearest.
    """

    def rank(rows: Array, column: Array) -> tuple[Array]:
        xp, column = namespace(rows), _clamp(column, rows.shape[1] - 1)
        rows = xp.astype(rows, xp.int8) if kind(rows) == "bool" else rows
        own, earlier = pick(rows, column)[:, None], arange(rows.shape[1], rows) < as_index(column)[:, None]
        ahead = xp.count_nonzero((rows > own) | ((rows == own) & earlier), axis=1)
        return (xp.where(xp.isnan(xp.max(rows, axis=1)), -1, ahead) if kind(rows) == "float" else ahead,)

    return map_rows(rank, scores, column)[0]


@primitive
def row_sum(rows: Array) -> Array:
    """Each row's sum in wide precision."""
    return namespace(rows).sum(widen(rows), axis=1)


@primitive
def softmax_offsets(rows: Array, for_ranking: bool = False) -> tuple[Array, Array]:
    """For `(rows, classes)` logits: each row's largest, and the log of the sum of their exponentials less that.

    The second is NaN if the row has no softmax. It keeps its tiny size for a sure row, so that sure rows do not tie.
    With `for_ranking`, equal rows get equal bits on any machine that has float64: the functions are `reproducible`,
    and the terms are rounded until their sum is exact in any order.
    """
    xp = namespace(rows)
    best = as_index(row_argmax(rows))
    column = xp.maximum(best, 0)
    top = xp.where(best < 0, xp.nan, widen(pick(rows, column)))
    exact = for_ranking and bits(top) == 64
    functions = reproducible(xp) if exact else xp
    # Floats widen as they are subtracted, which saves a pass.
    terms = cleared(functions.exp((rows if kind(rows) == "float" else widen(rows)) - top[:, None]), column)
    if exact:
        large = xp.max(terms, axis=1, keepdims=True) * rows.shape[1]
        terms = (terms + large) - large
    return top, xp.where(best < 0, xp.nan, functions.log1p(row_sum(terms)))


@primitive
def cleared(rows: Array, column: Array) -> Array:
    """`rows`, which it may overwrite, with a 0 in each row's `column`."""
    return namespace(rows).where(arange(rows.shape[1], rows) == as_index(column)[:, None], 0.0, rows)


@primitive
def log_softmax(rows: Array, top: Array, log_sum: Array) -> Array:
    """Of all or some of the columns of logits, given their `softmax_offsets`."""
    return log_probability(namespace(rows), widen(rows), top[:, None], log_sum[:, None])


def log_probability(xp: Namespace, logit: Array, top: Array, log_sum: Array) -> Array:
    return xp.where(logit == top, 0.0, logit - top) - log_sum  # one infinite logit takes all the probability
