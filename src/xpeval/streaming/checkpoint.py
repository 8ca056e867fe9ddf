"""An accumulator's state as plain data and named arrays."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import fields, replace
from io import BytesIO
from typing import Any

import numpy as np

from .._array import Device, Levels, follow, place, to_host
from .._intake import Classes, Origin, is_numbered, key_of, label_of, plain_label
from .._states import RECORD_TYPES, Arrays, Stored, StoredScores
from .faults import Faults
from .members import MetricSet
from .stream import BatchLayout, Stream
from .streams import Streams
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
        return np.arange(plain["range"])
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
        facts["faults"] = [to_host(faults.counts).tolist()]
        facts["faults"] += [{key: to_host(x).tolist() for key, x in own.items()} for own in faults[1:]]
        if classes is not None:
            learnt: dict[str, Any] = {
                key: None if (x := getattr(classes, key)) is None else to_host(x) for key in ("negative", "votes")
            }
            facts["classes"] = _fields(replace(classes, **learnt))
        for j, (slot, own) in enumerate(stored.items()):
            blank = type(own.blank).__name__, _fields(own.blank, "arrays", "weight")
            facts["stored"][slot] = [*blank, _fields(own, "blank", "totals", "chunks", "size", "settled", "bins")]
            arrays |= {f"{i}/{j}/{key}": x for key, x in own.arrays().items()}
        arrays |= {f"{i}/ids.{j}/{key}": x for j, chunk in enumerate(ids) for key, x in chunk.items()}
        streams.append(facts)
    subgroups = {"names": _plain(tuple(state.names.values())), "levels": _plain(state.levels)}
    return {"recipe": metrics.describe(), "n_batches": state.n_batches, "streams": streams} | subgroups, arrays


def imported(facts: dict[str, Any], arrays: Arrays, device: Device | None) -> Streams:
    """The reverse of `exported`, on this device."""
    like, streams, parts = np.zeros(1) if device is None else device.like, {}, dict[str, Arrays]()
    for name, x in arrays.items():
        part, _, key = name.rpartition("/")
        parts.setdefault(part, {})[key] = follow(x, like, "The other state", "this one")
    for i, own in enumerate(facts["streams"]):
        layout, classes, stored = BatchLayout(*_value(own["layout"])), None, {}
        counts, *by_message = own["faults"]
        faults = Faults(
            place(counts, like), *({key: place(x, like) for key, x in found.items()} for found in by_message)
        )
        if "classes" in own:
            known = _values(own["classes"])
            classes = Classes(
                **known | {k: place(known[k], like) for k in ("negative", "votes") if known[k] is not None}
            )
        for j, (slot, (kind, blank, rest)) in enumerate(own["stored"].items()):
            records = RECORD_TYPES[kind]((), None, **_values(blank) | {"origin": Origin(*blank["origin"])})
            empty = (StoredScores if "max_bins" in rest else Stored)(records, **rest)
            stored[slot] = empty.with_arrays(parts.get(f"{i}/{j}", {}))
        ids = tuple(chunk for part, chunk in parts.items() if part.startswith(f"{i}/ids."))
        layout = layout._replace(levels=layout.levels and Levels(*layout.levels))
        streams[own["name"]] = Stream(layout, classes, faults, own["slots"], stored, ids)
    names = {key_of(label): label for label in _value(facts["names"])}
    return Streams(streams, facts["n_batches"], device, names, _value(facts["levels"]))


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
    version, description, data = map(state.get, ("version", "description", "arrays"))
    if version not in range(1, VERSION + 1):
        raise ValueError(
            f"state has format version {version!r}, but this xpeval reads up to {VERSION}. Upgrade xpeval."
        )
    if not (
        isinstance(description, str)
        and isinstance(data, bytes)
        and state.get("checksum") == _checksum(description, data)
    ):
        raise ValueError("state is damaged: its contents do not match its checksum. Load another copy.")
    facts = json.loads(description)
    with np.load(BytesIO(data), allow_pickle=False) as archive:
        arrays = dict(archive)
    if version == 1:
        facts, arrays = exported(from_version_1(facts, arrays, metrics), metrics)
    metrics.check_same(facts["recipe"])
    return imported(facts, arrays, device)
