"""An accumulator's state as plain data and named arrays."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import fields
from functools import partial
from io import BytesIO
from typing import Any

import numpy as np

from .._array import Device, Levels, as_array, device_of, exchange, follow, place, to_host
from .._intake import RANK, Classes, Faults, Origin, Subgroups, is_numbered, key_of, label_of, plain_label
from .._intake.labels import numbered_classes
from .._states import RECORD_TYPES, Arrays, Stored, StoredScores
from .members import MetricSet
from .stream import BatchLayout, Stream, Streams
from .version1 import from_version_1

FORMAT, VERSION = "xpeval.Accumulator", 2


def _plain(value: Any) -> Any:
    """Labels, and tuples or host arrays of them."""
    if not isinstance(value, np.ndarray):
        return plain_label(value)
    if value.dtype.kind == "i" and is_numbered(value):
        return {"range": len(value)}
    return {"array": [*map(plain_label, value)], "dtype": value.dtype.str}


def _value(plain: Any) -> Any:
    if isinstance(plain, dict) and "range" in plain:
        return numbered_classes(plain["range"])
    if isinstance(plain, dict) and "array" in plain:
        return np.fromiter(map(label_of, plain["array"]), plain["dtype"])
    return label_of(plain)


def _fields(instance: Any, *left_out: str) -> dict[str, Any]:
    return {own.name: _plain(getattr(instance, own.name)) for own in fields(instance) if own.name not in left_out}


def _values(plain: dict[str, Any]) -> dict[str, Any]:
    return {name: _value(x) for name, x in plain.items()}


def exported(state: Streams, metrics: MetricSet) -> tuple[dict[str, Any], Arrays]:
    """Plain facts, and arrays that are still on their device. Those are named `stream/slot/array`."""
    streams, arrays = [], dict[str, Any]()
    for i, (name, (layout, classes, faults, slots, stored, ids, _)) in enumerate(sorted(state.streams.items())):
        facts = {"name": name, "layout": _plain(tuple(layout)), "slots": slots, "stored": {}}
        facts["faults"] = faults.mapped(lambda x: to_host(x).tolist())
        facts |= {} if classes is None else {"classes": _fields(classes.mapped(to_host))}
        for j, (slot, own) in enumerate(stored.items()):
            blank = type(own.blank).__name__, _fields(own.blank, "arrays", "weight")
            facts["stored"][slot] = [*blank, _fields(own, "blank", "totals", "chunks", "size", "settled", "bins")]
            arrays |= {f"{i}/{j}/{key}": x for key, x in own.arrays().items()}
        arrays |= {f"{i}/ids.{j}/{key}": x for j, chunk in enumerate(ids) for key, x in chunk.items()}
        streams.append(facts)
    subgroups = {"names": _plain(tuple(state.subgroups.names.values())), "levels": _plain(state.subgroups.levels)}
    return {"recipe": metrics.describe(), "n_batches": state.n_batches, "streams": streams} | subgroups, arrays


def imported(facts: dict[str, Any], arrays: Arrays, device: Device | None) -> Streams:
    """The reverse of `exported`, on this device."""
    like, streams, parts = np.zeros(1) if device is None else device.like, {}, dict[str, Arrays]()
    for name, x in arrays.items():
        part, _, key = name.rpartition("/")
        parts.setdefault(part, {})[key] = follow(x, like, "The other state", "this one")
    for i, own in enumerate(facts["streams"]):
        layout, stored, placed = BatchLayout(*_value(own["layout"])), {}, partial(place, like=like)
        for j, (slot, (kind, blank, rest)) in enumerate(own["stored"].items()):
            records = RECORD_TYPES[kind]((), None, **_values(blank) | {"origin": Origin(*blank["origin"])})
            empty = (StoredScores if "max_bins" in rest else Stored)(records, **rest)
            stored[slot] = empty.with_arrays(parts.get(f"{i}/{j}", {}))
        classes = Classes(**_values(own["classes"])).mapped(placed) if "classes" in own else None
        ids = tuple(chunk for part, chunk in parts.items() if part.startswith(f"{i}/ids."))
        layout = layout._replace(levels=layout.levels and Levels(*layout.levels))
        streams[own["name"]] = Stream(layout, classes, Faults(*own["faults"]).mapped(placed), own["slots"], stored, ids)
    subgroups = Subgroups({key_of(label): label for label in _value(facts["names"])}, _value(facts["levels"]))
    return Streams(streams, facts["n_batches"], device, subgroups)


def moved(state: Streams, metrics: MetricSet, device: Device) -> Streams:
    if not state.streams or (type(like := state.where.like) is type(device.like) and like.device == device.like.device):
        return state
    return imported(*exported(state, metrics), device.emptied())


def across_ranks(state: Streams, metrics: MetricSet, group: Any) -> Streams:
    facts, arrays = exported(state, metrics)
    marks = {name: name.rpartition("/")[2].partition(".")[0] for name in arrays}
    if (parts := exchange(json.dumps(facts), arrays, marks, group)) is None:
        return state
    device, like = state.device if state.streams else None, next((x for _, own in parts for x in own.values()), None)
    reduced = Streams({}, 0, device or (None if like is None else device_of(like, as_array(like, "state")).emptied()))
    for rank, (description, arrays) in enumerate(parts):
        metrics.check_same((facts := json.loads(description))["recipe"])
        reduced = reduced.merge(imported(facts, arrays, reduced.device), (rank + 1) * RANK)
    return reduced


def _checksum(description: str, arrays: bytes) -> int:
    return zlib.crc32(arrays, zlib.crc32(description.encode()))


def to_state_dict(state: Streams, metrics: MetricSet) -> dict[str, Any]:
    (facts, arrays), archive = exported(state, metrics), BytesIO()
    arrays = {name: to_host(x) for name, x in arrays.items()}
    # NumPy's format lacks bfloat16.
    np.savez(archive, **{name: x.astype(np.float32) if x.dtype.kind == "V" else x for name, x in arrays.items()})
    description, data = json.dumps(facts), archive.getvalue()
    checksum = _checksum(description, data)
    return {"format": FORMAT, "version": VERSION, "description": description, "arrays": data, "checksum": checksum}


def from_state_dict(state: Mapping[str, Any], metrics: MetricSet, device: Device | None) -> Streams:
    if not isinstance(state, Mapping) or state.get("format") != FORMAT:
        raise ValueError("state is not an Accumulator's. Pass what its state_dict returned.")
    version, description, data = (state.get(key, 0) for key in ("version", "description", "arrays"))
    if version not in range(1, VERSION + 1):
        raise ValueError(f"state has format version {version!r}, but the latest here is {VERSION}. Upgrade xpeval.")
    if (type(description), type(data)) != (str, bytes) or state.get("checksum") != _checksum(description, data):
        raise ValueError("state is damaged: its contents do not match its checksum. Load another copy.")
    facts, arrays = json.loads(description), dict(np.load(BytesIO(data), allow_pickle=False))
    if version == 1:
        facts, arrays = exported(from_version_1(facts, arrays, metrics), metrics)
    metrics.check_same(facts["recipe"])
    return imported(facts, arrays, device)
