"""The state of metrics that read batches alike. An update reads one batch into a stream of its own, and merges that."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from .._array import Levels, Rule, copy, is_between, on_host
from .._intake import Batch, Classes, Flags, listing, plain_label, prepare, settle_classes
from .._states import Arrays, Records, Stored, can_screen, read_batch, screened_totals, store
from .._undefined import evaluate_as
from .faults import Faults
from .ids import id_columns
from .members import Member, MetricSet


class BatchLayout(NamedTuple):
    """What the elements of a stream look like."""

    element: str
    """In words. Every batch must have the same."""
    given: tuple[str, ...]
    """The arguments of `update` that must come always or never."""
    has_scores: bool = False
    columns: tuple[Any, ...] | None = None
    class_axis: int | None = None
    levels: Levels | None = None
    nested: bool = False
    """Whether a row has held several elements."""

    @classmethod
    def of(cls, batch: Batch, keys: Arrays, columns_may_vary: bool) -> "BatchLayout":
        rows, scores, shape = batch.rows, batch.scores, tuple(batch.truth.shape[1:])
        if scores is not None:
            element, shape = f"scores for {scores.n_classes} classes", (scores.n_classes,)
        elif columns_may_vary:
            element, shape = "one value", ()
        elif shape != tuple(batch.prediction.shape[1:]) or len(shape) > 1:
            element = f"a truth of shape {shape} and predictions of shape {tuple(batch.prediction.shape[1:])}"
        else:
            element = f"{shape[0]} columns" if shape else "one value"
        element += " an element" + (f" and {batch.one_hot.shape[1]} classes" if batch.one_hot is not None else "")
        element += (
            " and string predictions" if rows.predicts_text else "" if rows.text is None else " and string labels"
        )
        columns = tuple(rows.columns) if shape and rows.columns is not None else None
        given = *sorted({*keys, *(batch.extra or ())} - {"starts"}), *["y_true"] * rows.has_truth
        return cls(element, given, scores is not None, columns, batch.class_axis, rows.levels, batch.origin.per_row > 1)

    def merge(self, other: "BatchLayout", what: str) -> "BatchLayout":
        if other.element != self.element:
            raise ValueError(
                f"{what} has {other.element}, but the earlier rows had {self.element}. Keep them alike, or call reset."
            )
        for name in {*self.given} ^ {*other.given}:
            has = "has" if name in other.given else "lacks"
            raise ValueError(f"{what} {has} {name}, unlike the earlier rows. Pass {name} always or never.")
        if self.columns and other.columns and plain_label(self.columns) != plain_label(other.columns):
            raise ValueError(
                f"{what} has the columns {listing(other.columns)}, but the earlier rows had {listing(self.columns)}. "
                "Select the same columns, in the same order, in every batch."
            )
        levels = self.levels or other.levels
        if self.levels and other.levels and self.levels != other.levels:  # each batch's own, as a frame infers them
            values = dict.fromkeys(self.levels.values + other.levels.values)
            are_sorted = all([*own.values] == sorted(own.values) for own in (self.levels, other.levels))
            levels = Levels(tuple(sorted(values) if are_sorted else values), False)
        return self._replace(
            columns=self.columns or other.columns,
            class_axis=self.class_axis or other.class_axis,
            levels=levels,
            nested=self.nested or other.nested,
        )


class Stream(NamedTuple):
    layout: BatchLayout
    classes: Classes | None
    faults: Faults
    slots: dict[str, str]
    """For each metric, the first that shares what is stored for it."""
    stored: dict[str, Stored]
    ids: tuple[Arrays, ...] = ()
    """With ids: chunks of `id_columns`. Everything stored then has a record for each of their entries."""
    is_screened: bool = False
    """Whether a batch has been checked and summed in one read, so that copying a large one would not pay."""

    def merge(self, other: "Stream", offset: int, classes: Classes | None, what: str, may_wait: bool) -> "Stream":
        """`offset` is added to the numbers of the other's batches, and `classes` are those of both."""
        layout, faults = self.layout.merge(other.layout, what), self.faults.merge(other.faults.later_by(offset))
        stored = {slot: own.merge(other.stored[slot]) for slot, own in self.stored.items()}
        ids, is_screened = self.ids + other.ids, self.is_screened or other.is_screened
        return Stream(layout, classes, faults, self.slots, stored, ids, is_screened).bounded(may_wait)

    def bounded(self, may_wait: bool) -> "Stream":
        return self if self.ids else self._replace(stored={k: x.bounded(may_wait) for k, x in self.stored.items()})

    def compacted(self) -> "Stream":
        return self if self.ids else self._replace(stored={k: x.compacted() for k, x in self.stored.items()})


def extended(
    stream: Stream | None,
    members: list[Member],
    metrics: MetricSet,
    batch: Batch,
    keys: Arrays,
    stops: Sequence[int],
    offset: int,
    borrowed: bool = True,
) -> Stream:
    """With one more batch, or several in a row that stop at these elements. The first has the number `offset`.

    `keys` have an entry for each row or for each element. `borrowed` arrays may change once this returns.
    """
    state = members[0].definition.state
    layout, options = BatchLayout.of(batch, keys, state.columns_may_vary), state.options
    if stream is not None:
        stream.layout.merge(layout, "This batch")
    elif keys and metrics.max_bins is not None:
        raise ValueError(f"{layout.given[0]} keeps each row's score, which max_bins cannot cap. Leave one of them out.")
    classes = metrics.classes if stream is None else stream.classes
    if classes is None and options is not None:
        uses = {member.definition.state.class_use() for member in members}
        classes = settle_classes(batch, options, uses, metrics.num_classes)
    elif stream and classes and options and layout.has_scores and layout.columns and not stream.layout.columns:
        classes.merge(settle_classes(batch, options, (), metrics.num_classes))  # the first names may contradict them

    flags = Flags()
    batch = prepare(replace(batch, rows=replace(batch.rows), flags=flags, classes=classes, known={}), options)
    states = [(member.metric.name, member.definition.state) for member in members]
    found = evaluate_as("Accumulator", "quiet", lambda batch: read_batch(batch, states), batch)
    slots, distinct, first = {}, {}, dict[int, str]()
    for member, records in zip(members, found, strict=True):
        slots[member.name] = slot = first.setdefault(id(records), member.name)
        distinct[slot] = records

    if not keys and len(stops) == 1 and flags.rules() and all(can_screen(records, batch) for records in found):
        stored, faults = _screened(batch, flags, distinct, offset)
        own = Stream(layout, batch.classes, faults, slots, stored, is_screened=True)
    else:
        keep, ids = flags.keep(bad := flags.bad()), tuple[Arrays, ...]()
        if "ids" in keys:
            ids, keys = (id_columns(batch, {name: copy(x) for name, x in keys.items()}, keep),), {}
        per_key, stored = batch.truth.shape[0] // next(iter(keys.values()), batch.truth).shape[0], {}
        for slot, records in distinct.items():
            kept = records if keep is None else records.only(keep)
            stored[slot] = store(kept, keys, per_key, borrowed, bool(ids), metrics.max_bins, slot)
        faults = Faults.of(flags, bad, keep, batch.weight, [*stops], batch.truth).later_by(offset)
        own = Stream(layout, batch.classes, faults, slots, stored, ids)
    if stream is None:
        return own.bounded(on_host(batch.truth))
    return stream.merge(own, 0, batch.classes, "This batch", on_host(batch.truth))


def _screened(batch: Batch, flags: Flags, found: dict[str, Records], number: int) -> tuple[dict[str, Stored], Faults]:
    """The kernels that sum the batch apply its checks too."""
    messages, rules = map(list, zip(*flags.rules(), strict=True))
    rules += [] if batch.weight is None else [Rule(is_between, batch.weight, 0, 0)]
    stored = {}
    for slot, records in found.items():
        totals, left_out = screened_totals(records, rules)
        stored[slot] = Stored(records.blank(), totals, is_summed=True)
    return stored, Faults.of_rules(flags, messages, left_out, batch.truth.shape[0], number)
