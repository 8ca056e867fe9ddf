"""The elements to be scored, and the checks of their values."""

from dataclasses import dataclass, field
from functools import partial
from math import inf, prod
from typing import TYPE_CHECKING, Any, NamedTuple

from .._array import (
    NEEDS_TRUTH,
    Array,
    RowFunction,
    RowSummary,
    Rule,
    arange,
    as_index,
    expand,
    extent,
    fuses,
    has_nan,
    is_nan,
    is_outside,
    kind,
    map_rows,
    namespace,
    on_host,
    row_summary,
    survey,
    take_rows,
)
from .checks import warn_caller
from .faults import NOT_NAN, Range
from .flags import Flags
from .rows import Rows

if TYPE_CHECKING:
    from .codes import Classes


class Origin(NamedTuple):
    """How to find the index along axis 0 that a record came from."""

    per_row: int = 1
    kept: Array | None = None
    """The elements that were not ignored."""
    repeats: int = 1
    """Records for each element."""
    merged: bool = False
    """Whether a record stands for equal rows, and its weight is their number."""

    def rows(self, records: Array) -> Array | None:
        """The row of each record, or None if the records are the rows."""
        if self.per_row == self.repeats == 1 and self.kept is None:
            return None
        element = arange(records.shape[0], records) // self.repeats
        return (element if self.kept is None else self.kept[element]) // self.per_row


class ClassScores(NamedTuple):
    """A view of scores with the class axis last. Ignored elements drop out of whatever is read from it."""

    view: Array
    kept: Array | None = None
    truths: tuple[Array, Array] | None = None
    """With `kept`: the truth of those elements, and that of all."""

    @property
    def n_classes(self) -> int:
        return self.view.shape[-1]

    def _keep(self, x: Array) -> Array:
        return x if self.kept is None or x is None else take_rows(x, self.kept)

    def _spread(self, x: Array) -> Array:
        """`x`, with a filler at each ignored element. The truth's is `ignore_index`."""
        if self.truths is not None and x is self.truths[0]:
            return self.truths[1]
        return x if self.kept is None or x is None else expand(x, self.kept, prod(self.view.shape[:-1]))

    def summary(self, truth: Array | None, wanted: frozenset[str]) -> RowSummary:
        found = row_summary(self.view, self._spread(truth), wanted)
        return found if self.kept is None else RowSummary(*map(self._keep, found))

    def map(self, function: RowFunction, *per_element: Array) -> list[Array]:
        if self.kept is not None and any(x.ndim > 1 for x in per_element):
            return list(map_rows(function, self.matrix(), *per_element))
        return [self._keep(x) for x in map_rows(function, self.view, *map(self._spread, per_element))]

    def matrix(self) -> Array:
        return self._keep(namespace(self.view).reshape(self.view, (-1, self.n_classes)))


@dataclass(slots=True)
class Batch:
    """The things to be scored, along one axis. What several metrics need of them is worked out once."""

    rows: Rows
    truth: Array
    """`(elements,)`, or `(elements, columns)` for several labels or outputs."""
    prediction: Array
    """Of the truth's shape. None if there are class `scores` instead."""
    scores: ClassScores | None = None
    weight: Array | None = None
    """`(elements,)`, or of the truth's shape."""
    origin: Origin = Origin()  # noqa: RUF009 (immutable)
    extra: dict[str, Array] | None = None
    """Each of `Rows.extra`, with an entry for each element."""
    one_hot: Array = None
    """The truth as `(elements, classes)`, if it came so. `truth` is then each element's largest column."""
    grid: Array | None = None
    """The truth before it was flattened, if it may have a class axis that nobody has named."""
    class_axis: int | None = None

    flags: Flags | None = None
    """Where a stream notes faults. Without it they are raised."""
    classes: "Classes | None" = None
    """The classes, if they are known without reading the labels."""
    wanted: frozenset[str] = frozenset()
    """The fields of `RowSummary` that any metric will ask for."""
    known: dict[Any, Any] = field(default_factory=dict)
    """What has been worked out. An entry whose key holds an array's `id` keeps that array too."""
    watched: list[Array] | None = None

    def row_summary(self, truth: Array | None = None) -> RowSummary:
        """Of the class scores, in one read for all the metrics. `truth` is each element's column."""
        assert self.scores is not None
        truth = None if self.wanted.isdisjoint(NEEDS_TRUTH) else self.truth if truth is None else truth
        if (key := ("rows", id(truth))) not in self.known:
            self.known[key] = truth, self.scores.summary(truth, self.wanted)
        return self.known[key][1]

    def watch(self, *arrays: Array) -> None:
        """Have the next wait for the device tell the `extent` of these too."""
        if self.flags is None and not on_host(self.truth):
            self.watched = [*(self.watched or ()), *(x for x in arrays if x is not None)]

    def survey(self, labels: list[Array], *others: Array) -> list[tuple[float, float]]:
        """As the primitive, but for those that are watched as well."""
        others, self.watched = (*others, *(self.watched or ())), None
        spans = survey(labels, *others)
        self.known |= {("extent", id(x)): (x, span) for x, span in zip(others, spans[len(labels) :], strict=True)}
        return spans[: len(labels)]

    def extent(self, x: Array) -> tuple[float, float]:
        if (key := ("extent", id(x))) not in self.known:
            if self.watched:
                self.survey([], x)
            else:
                self.known[key] = x, extent(x)
        return self.known[key][1]

    def require(self, x: Array, valid: Range, name: str | None = None) -> None:
        """Check values that have an entry for each element. They came from argument `name`, or the predictions."""
        is_float, flags = kind(x) == "float", self.flags
        if (not is_float and valid.holds(-(2.0**63), 2.0**64)) or (key := (valid, id(x))) in self.known:
            return
        self.known[key] = x
        if (flags is None or on_host(x)) and self._holds(x, valid):
            return
        name, metric = name or self.rows.arguments[1], self.rows.metric
        if flags is None:
            if not valid.warns:
                raise ValueError(valid.message(x, name, metric))
            warn_caller(valid.message(x, name, metric), UserWarning)
        else:
            checks: list[Any] = [(valid.if_nan, is_nan, partial(namespace(x).isnan, x))] if is_float else []
            if valid.low > -inf or valid.high < inf:
                checks.append((valid.fault, is_outside, partial(valid.outside, x)))
            for text, test, bad in checks:
                message, warns = text.format(name=name, metric=metric, found=""), valid.warns and test is is_outside
                if not warns and fuses(x):
                    flags.defer(message, Rule(test, x, valid.least, valid.high), bad)
                else:
                    flags.note(message, bad(), warns=warns)

    def _holds(self, x: Array, valid: Range) -> bool:
        if valid is NOT_NAN and on_host(x):  # half the work of an extent
            return not has_nan(x)
        return valid.holds(*self.extent(x))

    def refuse(self, bad: Array, message: str) -> None:
        """`bad` is a mask of the elements, or of their columns."""
        if self.flags is not None:
            self.flags.note(message, bad)
        elif namespace(bad).any(bad):
            raise ValueError(message)

    def doubt(self, holds: Array, message: str) -> None:
        """Refuse the data if an entry of the vector `holds` is true of all of it, for it then has two readings."""
        if self.flags is not None:
            self.flags.doubts[message] = as_index(holds)
        else:
            self.known.setdefault("doubts", []).append((holds, message))
            self.watch(holds)

    def settle_doubts(self) -> None:
        for holds, message in self.known.pop("doubts", ()):
            if self.extent(holds)[1]:
                raise ValueError(message)
