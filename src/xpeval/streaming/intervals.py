"""Resampling what accumulators have kept."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._array import Array, arange, as_index, namespace, sort_by
from .._states import numbered
from .._undefined import warn
from ..uncertainty import Interval, Report
from ..uncertainty.assembly import report_of
from ..uncertainty.bootstrap import interval_of_records
from ..uncertainty.statistics import BuiltIn, Cell
from .results import Results


def intervals_of(results: Results, options: dict[str, Any]) -> dict[str, Interval]:
    intervals, refused = {}, []
    for name, ((_, metric, definition), stream, stored) in results.of_member.items():
        reason = stored.why_not_resampled()
        if not metric.is_scalar or definition.value_at is not None:
            reason = "it is a table, a curve or a threshold"
        elif stream.layout.nested and not (results.has("ids") or results.has("groups")):
            reason = "its rows held several elements, such as tokens, and which belong together is no longer known"
        if reason is not None:
            refused.append(f"{name} ({reason})")
            continue
        (records, groups), counts = results.records(name), None
        if groups is None and records.origin.merged:
            records, counts = replace(records, weight=None), as_index(records.weight)
        elif groups is not None and (results.has("groups") or stream.layout.nested or records.units() is not None):
            unit, order = sort_by(numbered({"groups": groups})[0], arange(groups.shape[0], groups))
            records = replace(records.take(order), origin=records.origin._replace(kept=as_index(unit)))
        intervals[name] = interval_of_records(metric, definition, records, results.device, counts, name=name, **options)
    if refused:
        message = f"The state cannot give a right interval for {'; '.join(refused)}. "
        message += "Pass groups= to update, with a number for each row, sentence or image."
        if not intervals:
            raise ValueError(message)
        warn(message, UserWarning)
    return intervals


def paired_report(models: Mapping[Any, Results], named: dict[str, Any], options: dict[str, Any]) -> Report:
    """Of results on one device."""
    whole, subgroups, first = list[BuiltIn](), dict[Any, list[BuiltIn]](), dict[str, Any]()
    for model, results in models.items():
        keys = [results.records(name)[1] for name in results.of_member]
        if any(own is None for own in keys):
            raise ValueError(f"{model!r} has no groups to pair. Pass groups= to update: a number a row or sentence.")
        xp, parts = namespace(keys[0]), results.by_subgroup() if results.has("by") else {}
        groups, first["model"] = xp.sort(xp.unique_values(xp.concat(keys))), first.get("model", model)
        for what, own in {"metrics": {*results.of_member}, "subgroups": {*parts}, "groups": groups}.items():
            theirs = first.setdefault(what, own)
            if own != theirs if own is not groups else own.shape != theirs.shape or xp.any(own != theirs):
                raise ValueError(f"{model!r} and {first['model']!r} have different {what}. Give each the same ones.")
        whole += _statistics(results, model, groups)
        for label, part in parts.items():
            subgroups.setdefault(label, []).extend(_statistics(part, model, groups))
    return report_of(whole, named, groups.shape[0], results.device, subgroups=subgroups, **options)


def _statistics(results: Results, model: Any, groups: Array) -> list[BuiltIn]:
    shared: dict[int, BuiltIn] = {}
    for name, ((_, metric, definition), _, _) in results.of_member.items():
        if not metric.is_scalar:
            raise ValueError(f"{name} is a table or a curve, but a report needs numbers. Leave it out.")
        records, keys = results.records(name)
        own = shared.setdefault(id(records), BuiltIn([], records, as_index(namespace(keys).searchsorted(groups, keys))))
        own.cells.append(Cell((model, name), name, metric, definition))
    return [*shared.values()]
