"""All that an accumulator has read. Nothing in it is changed in place, so each step is made whole or not at all."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._array import MISSING_TEXT, Array, ArrayLike, Device, arange, declared_levels, follow, namespace
from .._intake import (
    Batch,
    Rows,
    as_key_array,
    as_subgroup_keys,
    key_of,
    missing_label,
    refuse_misaligned,
    refuse_reordered_outputs,
    repeat_rows,
    take_in,
)
from .._states import Arrays
from .members import MetricSet
from .stream import Stream, extended

KEYS = ("ids", "by", "groups")


class Arrived(NamedTuple):
    """One batch, as each stream reads it."""

    rows: Rows
    batches: dict[str, Batch]
    keys: Arrays
    """Those of `KEYS` that came, in the shape that they came in."""
    names: dict[int, Any]
    levels: tuple[Any, ...]

    def keys_for(self, batch: Batch, by_element: bool = False) -> Arrays:
        """With an entry for each row if they all have, and otherwise for each element."""
        n, length, xp = self.rows.truth.shape[0], batch.truth.shape[0], namespace(batch.truth)
        for name, x in self.keys.items():
            if x.shape not in ((n,), (n, 1)) and (x.shape != self.rows.truth.shape or batch.truth.ndim > 1):
                each = "" if batch.truth.ndim > 1 else ", or for each element"
                raise ValueError(f"{name} has shape {tuple(x.shape)}, but there are {n} rows. Pass one a row{each}.")
        flat = {name: xp.reshape(x, (-1,)) for name, x in self.keys.items()}
        size = length if by_element or "ids" in flat else max((x.shape[0] for x in flat.values()), default=n)
        keys = {name: repeat_rows(x, size // x.shape[0]) for name, x in flat.items()}
        return keys | {"starts": arange(length, batch.truth) % (size // n) == 0} if "ids" in keys else keys


class Streams(NamedTuple):
    streams: dict[str, Stream]
    n_batches: int = 0
    device: Device | None = None
    names: dict[int, Any] = {}  # noqa: RUF012 (never changed)
    """The label of each subgroup whose key is not that label itself."""
    levels: tuple[Any, ...] = ()
    """The order of the subgroups, if that was declared."""

    @property
    def where(self) -> Device:
        return self.device or Device(np.zeros(1))

    def arrive(self, metrics: MetricSet, y_true: ArrayLike, y_pred: ArrayLike, per_row: Mapping[str, Array]) -> Arrived:
        """Convert and arrange a batch. `per_row` holds the other arguments of `update` that came."""
        extra = {name: x for name, x in per_row.items() if name not in (*KEYS, "sample_weight")}
        if unknown := extra.keys() - {name for member in metrics.members.values() for name in member.metric.per_row}:
            raise TypeError(f"No metric here takes {min(unknown)}= in update. Check its spelling, or leave it out.")
        weight = per_row.get("sample_weight")
        only_sums = weight is not None and all(m.definition.state.only_sums_weight for m in metrics.members.values())
        rows = take_in(y_true, y_pred, weight, ("y_true", "y_pred"), "Accumulator", False, extra, only_sums)
        rows.zero_based, keys, names, levels, batches = True, {}, {}, None, {}
        if 0 in rows.truth.shape:
            return Arrived(rows, {}, {}, {}, ())
        for named in metrics.named.values() if rows.columns else ():
            refuse_reordered_outputs(named.options, rows.columns)
        if given := {name: per_row[name] for name in KEYS if name in per_row}:
            refuse_misaligned({"y_true": y_true, "y_pred": y_pred} | given)
            for name, data in given.items():
                x, labels = as_subgroup_keys(data) if name == "by" else as_key_array(data, name)
                if metrics.needs_whole_rows and x.shape[1:] not in ((), (1,)):
                    raise ValueError(f"{name} has shape {tuple(x.shape)}, but images are scored whole. Pass one a row.")
                keys[name] = follow(x, rows.prediction, name, "y_pred")
                if name == "by":
                    names, levels = labels, declared_levels(data)
        for name, members in metrics.by_stream.items():
            earlier = self.streams[name].layout.class_axis if name in self.streams else None
            batches[name] = members[0].definition.state.arrange(rows, earlier)
        return Arrived(rows, batches, keys, names, levels.values if levels else ())

    def named(self, names: dict[int, Any], levels: tuple[Any, ...]) -> "Streams":
        if names.keys() <= self.names.keys() and (self.levels or not levels):
            return self
        return self._replace(names=names | self.names, levels=self.levels or levels)

    def plus(self, metrics: MetricSet, new: Arrived) -> "Streams":
        """With one more batch, which is on this device."""
        streams = dict(self.streams)
        with new.rows.device.scope():
            for name, batch in new.batches.items():
                members, keys, stops = metrics.by_stream[name], new.keys_for(batch), [batch.truth.shape[0]]
                streams[name] = extended(streams.get(name), members, metrics, batch, keys, stops, self.n_batches)
        device = new.rows.device.emptied() if new.batches else self.device
        return self._replace(streams=streams, n_batches=self.n_batches + 1, device=device).named(*new[3:])

    def merge(self, other: "Streams", offset: int | None = None) -> "Streams":
        """`other` is on this device. Its batches are numbered from `offset`, or else after these."""
        streams, offset = dict(self.streams), self.n_batches if offset is None else offset
        with other.where.scope():
            for name, theirs in other.streams.items():
                if (ours := streams.get(name)) is None:
                    streams[name] = theirs._replace(faults=theirs.faults.later_by(offset))
                    continue
                ours.layout.merge(theirs.layout, "The other state")
                classes = ours.classes and theirs.classes and ours.classes.merge(theirs.classes)
                streams[name] = ours.merge(theirs, offset, classes, "The other state", may_wait=True)
        both = self._replace(streams=streams, n_batches=self.n_batches + other.n_batches)
        return both._replace(device=self.device or other.device).named(other.names, other.levels)

    def compacted(self) -> "Streams":
        with self.where.scope():
            return self._replace(streams={name: stream.compacted() for name, stream in self.streams.items()})

    def in_order(self, keys: list[int]) -> dict[int, Any]:
        """The labels of these subgroups, in their declared order, or else sorted."""
        rank = {key_of(level): i for i, level in enumerate(self.levels)}

        def position(key: int) -> tuple[Any, ...]:
            label = self.names.get(key, key)
            return rank.get(key, len(rank)), label == MISSING_TEXT, isinstance(label, str), label

        names = self.names | {key_of(MISSING_TEXT): missing_label(self.names.values())}
        return {key: names.get(key, key) for key in sorted(keys, key=position)}
