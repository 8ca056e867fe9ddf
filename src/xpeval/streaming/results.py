"""From a stream's state to values, error bounds and records to resample."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from .._array import Array, Device, arange, as_index, namespace
from .._intake import Origin, listing
from .._states import Moments, Records
from .._undefined import Mode, evaluate_as
from ..metrics._averages import Ranked
from .ids import first_occurrences
from .ranks import RankStore
from .recipe import Member
from .routes import CodeReader, Route, read_pairs
from .stores import CellStore, RowStore, Store, SumStore
from .stream import Stream


def has_one_value(member: Member) -> bool:
    return member.metric.higher_is_better is not None or member.plan.value_at is not None


def _without_threshold(member: Member, result: Any) -> Array:
    return result if member.plan.value_at is None else result[member.plan.value_at]


class Results:
    """One reading of a stream, in which metrics that share a store share its summary."""

    def __init__(self, stream: Stream, device: Device, omit: bool, unit: str = "batch") -> None:
        stream.flush()
        self.device = device
        self._records: dict[Store, Records] = {}
        self._summaries: dict[Store, Any] = {}
        if stream.setup is None or stream.faults is None:
            raise ValueError("The accumulator is empty. Call update with at least one row first.")
        self.setup, self.n_kept = stream.setup, int(stream.faults.n_kept[0])
        classes = self.setup.classes
        fault = stream.faults.describe(self._about_labels, unit)
        if fault is not None and not (omit and self.n_kept):
            mend = ' compute(invalid="omit") scores the other rows.' if self.n_kept and unit == "batch" else ""
            raise ValueError(f"Found {fault}{mend}")
        if classes.is_outvoted():
            raise ValueError(
                f"Found {fault} So many rows hold another label that {listing(classes.known()[:1])} may itself be the "
                "stray one, and none can be omitted. Give the Accumulator labels= with the two classes."
            )
        if not self.n_kept:
            raise ValueError("Every label so far equals ignore_index, which leaves nothing to score.")
        if not stream.faults.n_weighed[0]:
            raise ValueError("sample_weight is all zero so far, which leaves nothing to score.")

    def _about_labels(self) -> str:
        classes = self.setup.classes
        if classes.labels is None:
            return ""
        mend = "; num_classes=, labels=, pos_label= and ignore_index= set them" * (self.setup.form.shape != "columns")
        return f"The classes are {listing(classes.known()[: classes.n_listed])}{mend}"

    @cached_property
    def _distinct(self) -> tuple[Array, Array]:
        assert self.setup.ids is not None
        ids = self.setup.ids.records()
        return first_occurrences(ids.arrays[0], ids.arrays[1], ids.weight)

    def _source(self, member: Member) -> tuple[Route, Store]:
        way = self.setup.routes[member.name]
        return way, self.setup.stores[way.key]

    def _stored(self, store: CellStore | RowStore) -> Records:
        if self.setup.ids is None:
            if isinstance(store, RowStore):
                store.settle()
            return store.records()
        records, (element, row) = store.records(), self._distinct
        xp, repeats = namespace(element), records.origin.repeats
        records = records.take(xp.reshape(element[:, None] * repeats + arange(repeats, element), (-1,)))
        weight = records.weight
        if not self.setup.traits.weighted and weight is not None and xp.all(weight == 1):
            weight = None
        return replace(records, weight=weight, origin=Origin(1, row if self.setup.traits.nested else None, repeats))

    def records(self, member: Member) -> Records:
        (way, store), whole = self._source(member), not self.setup.traits.fractional_weights
        assert isinstance(store, CellStore | RowStore)
        if store not in self._records:
            self._records[store] = self._stored(store)
        records: Any = self._records[store]
        if isinstance(way.reader, CodeReader):
            return read_pairs(member, records, self.setup.classes.known(), self.device, whole)
        if hasattr(records, "whole_weights"):
            records = replace(records, whole_weights=whole)
        return records if way.finish is None else way.finish(records)

    def summary(self, member: Member) -> Any:
        way, store = self._source(member)
        if isinstance(store, SumStore):
            return (
                replace(store.summary, n_records=self.n_kept) if isinstance(store.summary, Moments) else store.summary
            )
        if isinstance(way.reader, CodeReader) or way.finish is not None:
            return self.records(member).summary()
        if store not in self._summaries:
            self._summaries[store] = store.summary() if isinstance(store, RankStore) else self.records(member).summary()
        return self._summaries[store]

    def value(self, member: Member, mode: Mode = "direct") -> Any:
        return evaluate_as(member.metric.name, mode, lambda m: m.plan.formula(self.summary(m)), member)

    def error_bound(self, member: Member) -> Array:
        """How far the value is at most from the exact one, whatever the order of the scores within each bin."""
        value, store = self.value(member, "quiet"), self._source(member)[1]
        value = _without_threshold(member, value)
        xp = namespace(value)
        if not isinstance(store, RankStore) or store.is_exact:
            return xp.zeros_like(value)
        best = member.plan.formula
        worst = best.at_its_least() if isinstance(best, Ranked) else best
        ends = [
            evaluate_as(member.metric.name, "quiet", f, store.reordered(f_best))
            for f, f_best in ((best, True), (worst, False))
        ]
        ends = [_without_threshold(member, end) for end in ends]
        return xp.maximum(xp.abs(ends[0] - value), xp.abs(ends[1] - value))

    def resampled(self, member: Member) -> tuple[Records, Array | None] | str:
        """Records, and perhaps their frequencies; or why the state cannot give a right interval."""
        traits, store = self.setup.traits, self._source(member)[1]
        if member.metric.higher_is_better is None or getattr(self.value(member, "quiet"), "shape", None) != ():
            return "it is not a single number"
        if traits.ids:
            return self.records(member), None
        if traits.nested:
            return "its rows held several elements, such as tokens, and which belong together is no longer known"
        if isinstance(store, RankStore) and store.tally is not None:
            if not store.is_exact:
                return "max_bins has merged its scores"
            return store.frequencies() if store.is_resampled_by_frequency else "its rows have been merged by score"
        if isinstance(store, RowStore):
            return self.records(member), None
        if isinstance(store, SumStore) or traits.weighted:
            return "only sums over its rows are kept"
        records = self.records(member)
        return replace(records, weight=None), as_index(records.weight)
