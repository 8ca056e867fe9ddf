"""What a metric keeps of a batch, and the one rule by which metrics share that."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._intake import Batch, ClassUse, Options, Rows, arrange, prepare
from .records import Records


class State:
    """A way from a batch to records. It holds options and no data, and equal states give equal records.

    It reads no value and makes no shape that depends on one, except through the batch, so it serves streams too.
    """

    __slots__ = ()
    needs_truth = True
    only_sums_weight = False
    """Whether the weights go nowhere but into `tally` and `reduce_terms`, which take them in any type."""
    needs_whole_rows = False
    """Whether it must know which elements belong to one row, so that a stream may not join its batches."""
    columns_may_vary = False
    """Whether columns have no meaning from one row to the next, so that each batch may have its own number."""

    @property
    def options(self) -> Options | None:
        """How classification data is read. None for regression."""
        return None

    @property
    def arrangement(self) -> Hashable:
        """States for which this is equal can read one batch."""
        return None

    def arrange(self, rows: Rows, class_axis: int | None = None) -> Batch:
        return arrange(rows, self.options, class_axis)

    def class_use(self) -> ClassUse:
        """What a stream must know of the classes, where no column of scores shows them."""
        return "binary"

    def wants(self, n_classes: int) -> frozenset[str]:
        """The fields of `RowSummary` that it takes from class scores."""
        return frozenset()

    def source(self, batch: Batch) -> "State":
        """The state whose records it starts from, which others may share. Its own checks of the batch go here."""
        return self

    def records(self, batch: Batch) -> Records:
        """Of a state that is a source."""
        raise NotImplementedError

    def finish(self, records: Any, rows: Rows) -> Records:
        """Its own records from its source's, once all the rows are there. This may wait for the device."""
        return records

    def read(self, rows: Rows) -> Any:
        """Its own records of some rows."""
        batch = prepare(self.arrange(rows), self.options)
        return self.finish(read_batch(batch, [(rows.metric, self)])[0], rows)


@dataclass(slots=True, unsafe_hash=True)
class ClassState(Options, State):
    """A state of classification data."""

    @property
    def options(self) -> Options:
        return self

    @property
    def arrangement(self) -> Hashable:
        return (self.pos_label, self.labels, self.from_logits, self.ignore_index, self.class_axis, self.multilabel,
                self.one_hot)  # fmt: skip


def read_batch(batch: Batch, states: Sequence[tuple[str, State]]) -> list[Records]:
    """The records of each state's source, given with its metric's name. Equal sources are built once."""
    rows, built, found = batch.rows, dict[State, Records](), []
    if batch.scores is not None:
        batch.wanted = frozenset().union(*(state.wants(batch.scores.n_classes) for _, state in states))
    for rows.metric, state in states:
        if state.needs_truth and not rows.has_truth:
            raise TypeError(f"y_true is None, but {rows.metric} needs the truth. Pass it.")
        source = state.source(batch)
        if not built or (records := built.get(source)) is None:
            records = source.records(batch)
            records.weighted |= rows.weighted
            built |= {source: records} if len(states) > 1 else {}  # hashing a state takes as long as a small sum
        found.append(records)
    batch.settle_doubts()
    return found


def read_shared(rows: Rows, states: Sequence[tuple[str, State]]) -> list[Records]:
    """Each state's own records, given with its metric's name. Those that can be shared are the same object."""
    if len(states) == 1 and states[0][0] == rows.metric:  # looking for what to share takes a tenth of a small fold
        return [states[0][1].read(rows)]
    batches: dict[Hashable, list[tuple[str, State]]] = {}
    for name, state in states:
        batches.setdefault(state.arrangement, []).append((name, state))
    own: dict[State, Records] = {}
    for alike in batches.values():
        name, first = alike[0]
        batch = prepare(first.arrange(named := replace(rows, metric=name)), first.options)
        for (named.metric, state), records in zip(alike, read_batch(batch, alike), strict=True):
            if state not in own:
                own[state] = state.finish(records, named)
    return [own[state] for _, state in states]
