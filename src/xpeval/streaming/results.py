"""From a stream to values, error bounds and records to resample."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._array import EXACT_FLOATS, Array, Device, arange, as_index, namespace, sort_by
from .._intake import Coded, Origin, Rows, listing
from .._states import LabelRecords, Records, Stored, StoredScores, numbered
from .._undefined import Mode, evaluate_as
from ..metrics._averages import Ranked
from .ids import first_occurrences
from .members import Member
from .stream import Stream


class Results:
    """Of some rows of a stream. Metrics that share what is stored share its summary."""

    def __init__(self, stream: Stream, stored: dict[str, Stored], device: Device) -> None:
        self.stream, self._stored, self._device = stream, stored, device
        self._restored: dict[str, tuple[Records, Array | None]] = {}
        self._summaries: dict[Any, Any] = {}

    @classmethod
    def of(cls, stream: Stream, device: Device, omit: bool, unit: str) -> "Results":
        """Of all the rows of a compacted stream, if those have no fault."""
        stray, stored = None, stream.stored
        if stream.classes is not None and stream.classes.is_outvoted():
            stray = (
                f"So many rows hold another label that {listing(stream.classes.known()[:1])} may itself be the stray "
                "one, and none can be omitted. Give the Accumulator labels= with the two classes."
            )
        stream.faults.check(omit, unit, stray)
        if stream.ids:
            element, keys = first_occurrences(stream.ids, "y_true" in stream.layout.given)
            stored = {slot: own.at(element, keys) for slot, own in stored.items()}
        return cls(stream, stored, device)

    def by_subgroup(self) -> dict[int, "Results"]:
        if "by" not in self.stream.layout.given:
            raise ValueError("The batches had no subgroups. Pass by= to update.")
        parts = {slot: stored.split("by") for slot, stored in self._stored.items()}
        return {
            key: Results(self.stream, {slot: own[key] for slot, own in parts.items() if key in own}, self._device)
            for key in set().union(*parts.values())
        }

    def has_rows_for(self, member: Member) -> bool:
        if self.stream.slots[member.name] not in self._stored:
            return False
        weight = self.records(member)[0].weight
        return weight is None or bool(namespace(weight).any(weight > 0))

    def records(self, member: Member) -> tuple[Records, Array | None]:
        """The metric's own records, and the key of each one's group."""
        slot, classes = self.stream.slots[member.name], self.stream.classes
        if slot not in self._restored:
            records, keys = self._stored[slot].restored()
            if classes is not None and classes.rivals and isinstance(records, LabelRecords):
                rising, codes = Coded(classes.known(), [*records.arrays]).recode(np.sort(classes.known()))
                records = replace(
                    records, arrays=(*codes,), classes=rising, declared=rising if classes.declared else None
                )
            is_whole = records.weighted and getattr(records, "whole_weights", False) and records.weight is not None
            if is_whole and namespace(records.weight).sum(records.weight) > EXACT_FLOATS:  # as in a call
                records = replace(records, whole_weights=False)  # type: ignore[call-arg]
            merged = self._stored[slot].is_summed and not records.weighted
            units = None if "groups" in self.stream.layout.given else records.units()
            self._restored[slot] = (
                replace(records, origin=Origin(merged=merged)),
                keys.get("groups") if units is None else units,
            )
        (records, groups), layout = self._restored[slot], self.stream.layout
        rows = Rows(None, None, None, self._device, member.metric.arguments, member.metric.name, levels=layout.levels)
        rows.zero_based, rows.has_truth = True, "y_true" in layout.given
        return member.definition.state.finish(records, rows), groups

    def _summary(self, member: Member) -> Any:
        slot = self.stream.slots[member.name]
        if slot not in self._summaries:
            self._summaries[slot] = self._stored[slot].summary()
        if self._summaries[slot] is not None:
            return self._summaries[slot]
        records = self.records(member)[0]
        if id(records) not in self._summaries:
            self._summaries[id(records)] = records, records.summary()
        return self._summaries[id(records)][1]

    def value(self, member: Member, mode: Mode = "direct") -> Any:
        return evaluate_as(member.metric.name, mode, lambda own: own.definition.formula(self._summary(own)), member)

    def error_bound(self, member: Member) -> Array:
        """How far the value is at most from the exact one, whatever the order of the scores within each bin."""
        stored, (_, best, _, value_at, *_) = self._stored[self.stream.slots[member.name]], member.definition
        values = [self.value(member, "quiet")] * 3
        if isinstance(stored, StoredScores) and not stored.is_exact:
            worst = best.at_its_least() if isinstance(best, Ranked) else best
            for i, formula in enumerate((worst, best)):
                values[i] = evaluate_as(member.metric.name, "quiet", formula, stored.reordered(best=bool(i)))
        low, high, value = values if value_at is None else (own[value_at] for own in values)
        xp = namespace(value)
        return xp.zeros_like(value) if low is high else xp.maximum(xp.abs(low - value), xp.abs(high - value))

    def resampled(self, member: Member) -> tuple[Records, Array | None] | str:
        """Records, and perhaps their frequencies; or why the state cannot give a right interval."""
        stored, layout = self._stored[self.stream.slots[member.name]], self.stream.layout
        if not member.metric.is_scalar or member.definition.value_at is not None:
            return "it is a table, a curve or a threshold"
        if layout.nested and not {"ids", "groups"} & {*layout.given}:
            return "its rows held several elements, such as tokens, and which belong together is no longer known"
        if (reason := stored.why_not_resampled()) is not None:
            return reason
        records, groups = self.records(member)
        if groups is None:
            return (
                (replace(records, weight=None), as_index(records.weight)) if records.origin.merged else (records, None)
            )
        if "groups" not in layout.given and not layout.nested and records.units() is None:
            return records, None
        unit, order = sort_by(numbered({"groups": groups})[0], arange(groups.shape[0], groups))
        return replace(records.take(order), origin=records.origin._replace(kept=as_index(unit))), None


Pairs = list[tuple[Member, Results]]


def by_subgroup(pairs: Pairs) -> dict[int, Pairs]:
    """By the key of each subgroup, the metrics that count any of its rows. They may skip empty queries or images."""
    parts = {results: results.by_subgroup() for results in dict.fromkeys(results for _, results in pairs)}
    found: dict[int, Pairs] = {}
    for member, results in pairs:
        for key, part in parts[results].items():
            if part.has_rows_for(member):
                found.setdefault(key, []).append((member, part))
    return found
