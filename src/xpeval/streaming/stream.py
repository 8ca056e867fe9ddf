"""All that an accumulator has read. Nothing in it is changed in place, so each step is made whole or not at all."""

from typing import Any, NamedTuple

import numpy as np

from .._array import Array, ArrayLike, Device, Levels, Rule, is_between, on_host
from .._intake import Batch, Classes, Faults, Flags, Subgroups, keys_of, listing, plain_label, prepare, settle_classes
from .._states import Arrays, Records, Stored, can_screen, keeps_weights, read_batch, screened_totals, store
from .._undefined import evaluate_as
from .ids import id_columns
from .members import MetricSet


class BatchLayout(NamedTuple):
    """What the elements of a stream look like."""

    element: str
    """In words. Every batch must have the same."""
    given: tuple[str, ...]
    """The arguments of `update` that must come always or never."""
    has_scores: bool
    columns: tuple[Any, ...] | None
    class_axis: int | None
    levels: Levels | None
    nested: bool
    """Whether a row has held several elements."""

    @classmethod
    def of(cls, batch: Batch, columns_may_vary: bool) -> "BatchLayout":
        rows, scores, shape = batch.rows, batch.scores, () if columns_may_vary else tuple(batch.truth.shape[1:])
        if scores is not None:
            element, shape = f"scores for {scores.n_classes} classes", (scores.n_classes,)
        elif not columns_may_vary and (shape != tuple(batch.prediction.shape[1:]) or len(shape) > 1):
            element = f"a truth of shape {shape} and predictions of shape {tuple(batch.prediction.shape[1:])}"
        else:
            element = f"{shape[0]} columns" if shape else "one value"
        element += " an element" + (f" and {batch.one_hot.shape[1]} classes" if batch.one_hot is not None else "")
        if rows.text is not None:
            element += " and string predictions" if rows.predicts_text else " and string labels"
        columns = tuple(rows.columns) if shape and rows.columns is not None else None
        given = *sorted([*(rows.keys or ()), *(batch.extra or ())]), *["y_true"] * rows.has_truth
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
        both = BatchLayout._make(ours or theirs for ours, theirs in zip(self, other, strict=True))
        if not self.levels or not other.levels or self.levels == other.levels:
            return both
        values = dict.fromkeys(self.levels.values + other.levels.values)  # a frame infers each batch's own
        are_sorted = all([*own.values] == sorted(own.values) for own in (self.levels, other.levels))
        return both._replace(levels=Levels(tuple(sorted(values) if are_sorted else values), False))


class Stream(NamedTuple):
    """The state of the metrics that read batches alike. Usually all do."""

    layout: BatchLayout
    classes: Classes | None
    faults: Faults
    slots: dict[str, str]
    """For each metric, the first that shares what is stored for it."""
    stored: dict[str, Stored]
    ids: tuple[Arrays, ...] = ()
    """With ids: chunks of `id_columns`. Everything stored then has a record for each of their entries."""
    is_screened: bool = False
    """Whether the last batch was checked and summed in one read, so that copying a large one would not pay."""

    def after(self, earlier: "Stream | None", may_wait: bool) -> "Stream":
        """Merged with earlier rows, which its own layout, classes and numbers of batches already allow for."""
        layout, classes, faults, slots, stored, ids, is_screened = self
        if earlier is not None:
            stored = {slot: own.merge(stored[slot]) for slot, own in earlier.stored.items()}
            faults, ids = earlier.faults.merge(faults), earlier.ids + ids
        stored = stored if ids else {slot: own.bounded(may_wait) for slot, own in stored.items()}
        return Stream(layout, classes, faults, slots, stored, ids, is_screened)


class Streams(NamedTuple):
    streams: dict[str, Stream]
    n_batches: int = 0
    device: Device | None = None
    subgroups: Subgroups = Subgroups({})

    @property
    def where(self) -> Device:
        return self.device or Device(np.zeros(1))

    def arrange(self, metrics: MetricSet, given: dict[str, ArrayLike]) -> dict[str, Batch]:
        """The arguments of `update` as each stream reads them, unless they hold no rows."""
        rows, batches = metrics.take_in(given), {}
        for name, members in metrics.by_stream.items() if 0 not in rows.truth.shape else ():
            earlier = self.streams[name].layout if name in self.streams else None
            if earlier and earlier.columns and rows.columns is None:  # as for batches that waited in a buffer
                rows.columns = [*earlier.columns]
            batches[name] = members[0].definition.state.arrange(rows, earlier and earlier.class_axis)
        return batches

    def plus(
        self, metrics: MetricSet, batches: dict[str, Batch], stops: list[int] | None = None, borrowed: bool = True
    ) -> "Streams":
        """With one more batch, or with several in a row whose lengths are in proportion to these `stops`.

        It must be on this device. `borrowed` arrays may change once this returns.
        """
        streams, n_batches, device, subgroups = dict(self.streams), *self[1:]
        for name, batch in batches.items():
            ends = [stop * batch.truth.shape[0] // stops[-1] for stop in stops] if stops else [batch.truth.shape[0]]
            with batch.rows.device.scope():
                own = _read(streams.get(name), metrics, name, batch, ends, n_batches, borrowed)
                streams[name] = own.after(streams.get(name), on_host(batch.truth))
            device = device if stops else batch.rows.device.emptied()
            subgroups = subgroups.merge(batch.rows.subgroups)
        return Streams(streams, n_batches + len(stops or [1]), device, subgroups)

    def merge(self, other: "Streams", offset: int | None = None) -> "Streams":
        """`other` is on this device. Its batches are numbered from `offset`, or else after these."""
        streams = dict(self.streams)
        with other.where.scope():
            for name, theirs in other.streams.items():
                theirs = theirs._replace(faults=theirs.faults.later_by(self.n_batches if offset is None else offset))
                if (ours := streams.get(name)) is not None:
                    layout = ours.layout.merge(theirs.layout, "The other state")
                    classes = ours.classes and theirs.classes and ours.classes.merge(theirs.classes)
                    theirs = theirs._replace(layout=layout, classes=classes).after(ours, may_wait=True)
                streams[name] = theirs
        subgroups = self.subgroups.merge(other.subgroups)
        return Streams(streams, self.n_batches + other.n_batches, self.device or other.device, subgroups)

    def compacted(self) -> "Streams":
        streams = dict(self.streams)
        with self.where.scope():
            for name, own in self.streams.items():
                if not own.ids:
                    streams[name] = own._replace(stored={slot: x.compacted() for slot, x in own.stored.items()})
        return Streams(streams, *self[1:])


def _read(
    earlier: Stream | None, metrics: MetricSet, name: str, batch: Batch, ends: list[int], number: int, borrowed: bool
) -> Stream:
    """Batches that end at these elements, as a stream of their own. The first has this `number`."""
    members, keys = metrics.by_stream[name], keys_of(batch, metrics.needs_whole_rows)
    states = [(member.metric.name, member.definition.state) for member in members]
    own, options = BatchLayout.of(batch, states[0][1].columns_may_vary), states[0][1].options
    layout = own if earlier is None else earlier.layout.merge(own, "This batch")
    if keys and metrics.max_bins is not None:
        raise ValueError(f"{min(keys)} keeps each row's score, which max_bins cannot cap. Leave one of them out.")
    batch.flags, batch.classes = (flags := Flags()), metrics.classes if earlier is None else earlier.classes
    if options and batch.classes is None:
        batch.classes = settle_classes(batch, options, {state.class_use() for _, state in states}, metrics.num_classes)
    elif options and batch.classes and earlier and own.has_scores and own.columns and not earlier.layout.columns:
        batch.classes.merge(settle_classes(batch, options, (), metrics.num_classes))  # the names must not contradict
    batch = prepare(batch, options)
    found, first = evaluate_as("Accumulator", "quiet", read_batch, batch, states), dict[int, str]()
    slots = {m.name: first.setdefault(id(records), m.name) for m, records in zip(members, found, strict=True)}
    distinct: dict[str, Records] = dict(zip(slots.values(), found, strict=True))

    stored, ids = {}, tuple[Arrays, ...]()
    if not keys and len(ends) == 1 and flags.rules() and all(can_screen(records, batch) for records in found):
        messages, rules = map(list, zip(*flags.rules(), strict=True))  # the kernels that sum the batch apply these too
        rules += [] if batch.weight is None else [Rule(is_between, batch.weight, 0, 0)]
        for slot, records in distinct.items():
            totals, left_out = screened_totals(records, rules)
            stored[slot] = Stored(records.blank(), totals, is_summed=True)
        faults = Faults.of_rules(flags, messages, left_out, ends[0], number)
        return Stream(layout, batch.classes, faults, slots, stored, is_screened=True)
    keep: Array = flags.keep(bad := flags.bad())
    if "ids" in keys:
        ids, keys = (id_columns(batch, keys, keep),), {}
    per_key = ends[-1] // next(iter(keys.values()), batch.truth).shape[0]
    for slot, records in distinct.items():
        kept = records if keep is None else records.only(keep)  # which stores none of the caller's arrays
        as_rows = bool(ids) or keeps_weights(kept, keys, earlier and earlier.stored.get(slot))
        stored[slot] = store(kept, keys, per_key, borrowed and keep is None, as_rows, metrics.max_bins, slot)
    faults = Faults.of(flags, bad, keep, batch.weight, ends, batch.truth).later_by(number)
    return Stream(layout, batch.classes, faults, slots, stored, ids)
