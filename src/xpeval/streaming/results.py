"""From what is stored to values, error bounds and records to resample."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._array import EXACT_FLOATS, Array, namespace
from .._intake import Coded, NothingToScoreError, Origin, Rows
from .._states import LabelRecords, Records, Stored, StoredScores
from .._undefined import Mode, evaluate_as
from ..metrics._averages import Ranked
from ..metrics._declare import export
from .ids import first_occurrences
from .members import Member, MetricSet
from .stream import Stream, Streams


class Results:
    """Of some rows. Metrics that share what is stored share its summary. Use it in its device's scope."""

    def __init__(self, state: Streams, of_member: dict[str, tuple[Member, Stream, Stored]]) -> None:
        self.state, self.device, self.of_member = state, state.where, of_member
        self._restored: dict[int, tuple[Records, Array | None]] = {}
        self._summaries: dict[int, Any] = {}

    @classmethod
    def of(cls, state: Streams, metrics: MetricSet, omit: bool, unit: str = "batch") -> "Results":
        """Of all the rows of a compacted state, if those have no fault."""
        if not state.streams:
            raise NothingToScoreError("The accumulator is empty. Call update with at least one row first.")
        found = dict[str, tuple[Stream, Stored]]()
        for stream in state.streams.values():
            stream.faults.check(omit, unit, stream.classes.stray if stream.classes else None)
            stored = stream.stored
            if stream.ids:
                element, keys = first_occurrences(stream.ids, "y_true" in stream.layout.given)
                stored = {slot: own.at(element, keys) for slot, own in stored.items()}
            found |= {name: (stream, stored[slot]) for name, slot in stream.slots.items()}
        return cls(state, {name: (member, *found[name]) for name, member in metrics.members.items()})

    def has(self, argument: str) -> bool:
        return argument in next(iter(self.state.streams.values())).layout.given

    def by_subgroup(self) -> dict[Any, "Results"]:
        """By label, with the metrics that count any of its rows. They may skip empty queries or images."""
        if not self.has("by"):
            raise ValueError("The batches had no subgroups. Pass by= to update.")
        parts, found = dict[int, dict[int, Stored]](), dict[int, Results]()
        for name, (member, stream, stored) in self.of_member.items():
            for key, part in (parts.get(id(stored)) or parts.setdefault(id(stored), stored.split("by"))).items():
                own = found.get(key) or found.setdefault(key, Results(self.state, {}))
                own.of_member[name] = member, stream, part
                if (weight := own.records(name)[0].weight) is not None and not namespace(weight).any(weight > 0):
                    del own.of_member[name]
        labels = self.state.subgroups.in_order([key for key, own in found.items() if own.of_member])
        return {label: found[key] for key, label in labels.items()}

    def records(self, name: str) -> tuple[Records, Array | None]:
        """The metric's own records, and the key of each one's group."""
        (_, metric, definition), (layout, classes, *_), stored = self.of_member[name]
        if id(stored) not in self._restored:
            records, keys = stored.restored()
            if records.units() is not None and not records.arrays[0].shape[0]:
                raise NothingToScoreError("Every row so far is padding, which leaves nothing to score.")
            changes: dict[str, Any] = {"origin": Origin(merged=stored.is_summed and not records.weighted)}
            if classes is not None and classes.rivals and isinstance(records, LabelRecords):
                rising, codes = Coded(known := classes.known(), [*records.arrays]).recode(np.sort(known))
                changes |= {"arrays": (*codes,), "classes": rising, "declared": rising if classes.declared else None}
            if records.weighted and getattr(records, "whole_weights", False) and records.weight is not None:
                changes["whole_weights"] = bool(namespace(records.weight).sum(records.weight) <= EXACT_FLOATS)
            units = None if "groups" in layout.given else records.units()
            self._restored[id(stored)] = replace(records, **changes), keys.get("groups") if units is None else units
        records, groups = self._restored[id(stored)]
        rows = Rows(None, None, None, self.device, metric.arguments, metric.name, levels=layout.levels, zero_based=True)
        rows.has_truth = "y_true" in layout.given
        return definition.state.finish(records, rows), groups

    def _value(self, name: str) -> Any:
        (member, _, stored), known = self.of_member[name], self._summaries
        source = stored if isinstance(stored, StoredScores) and stored.bins else self.records(name)[0]
        if id(source) not in known:
            known[id(source)] = source.summary(), source
        return member.definition.formula(known[id(source)][0])

    def values(self, mode: Mode = "direct") -> dict[str, Any]:
        return {
            name: export(evaluate_as(member.metric.name, mode, self._value, name), self.device)
            for name, (member, _, _) in self.of_member.items()
        }

    def error_bounds(self) -> dict[str, Any]:
        """How far each value is at most from the exact one, whatever the order of the scores within each bin."""
        bounds = {}
        for name, ((_, metric, (_, best, _, at)), _, stored) in self.of_member.items():
            if not metric.is_scalar and at is None:
                continue
            values = [evaluate_as(metric.name, "quiet", self._value, name)] * 3
            if isinstance(stored, StoredScores) and not stored.is_exact:
                for i, formula in enumerate((best.at_its_least() if isinstance(best, Ranked) else best, best)):
                    values[i] = evaluate_as(metric.name, "quiet", formula, stored.reordered(best=bool(i)))
            low, high, value = values if at is None else (own[at] for own in values)
            if hasattr(value, "dtype"):  # a plain callable may return anything
                xp = namespace(value)
                bound = xp.zeros_like(value) if low is high else xp.maximum(xp.abs(low - value), xp.abs(high - value))
                bounds[name] = export(bound, self.device)
        return bounds
