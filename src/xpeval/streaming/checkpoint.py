"""An accumulator's state as plain data."""

import json
import zlib
from collections.abc import Mapping
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np

from .._array import to_host
from .stores import Arrays

FORMAT, VERSION = "xpeval.Accumulator", 1


class Snapshot(NamedTuple):
    recipe: dict[str, Any]
    n_batches: int
    streams: dict[str, tuple[dict[str, Any] | None, Arrays]]
    """By the name of their first metric."""


def _checksum(description: str, arrays: bytes) -> int:
    return zlib.crc32(arrays, zlib.crc32(description.encode()))


def to_state(snapshot: Snapshot) -> dict[str, Any]:
    facts, named = {}, {}
    for i, name in enumerate(sorted(snapshot.streams)):
        facts[name], arrays = snapshot.streams[name]
        for key, x in arrays.items():
            x = to_host(x)
            named[f"{i}:{key}"] = x.astype(np.float32) if x.dtype.name == "bfloat16" else x  # NumPy's format lacks it
    archive = BytesIO()
    np.savez(archive, **named)  # type: ignore[arg-type]
    description = json.dumps({"recipe": snapshot.recipe, "n_batches": snapshot.n_batches, "streams": facts})
    data = archive.getvalue()
    return {
        "format": FORMAT,
        "version": VERSION,
        "description": description,
        "arrays": data,
        "checksum": _checksum(description, data),
    }


def from_state(state: Mapping[str, Any]) -> Snapshot:
    if not isinstance(state, Mapping) or state.get("format") != FORMAT:
        raise ValueError("state is not an Accumulator's. Pass what its state_dict returned.")
    if state.get("version") != VERSION:
        raise ValueError(
            f"state has format version {state.get('version')!r}, but this xpeval reads version {VERSION}. "
            "Upgrade xpeval."
        )
    description, data = state.get("description"), state.get("arrays")
    if (
        not isinstance(description, str)
        or not isinstance(data, bytes)
        or state.get("checksum") != _checksum(description, data)
    ):
        raise ValueError("state is damaged: its contents do not match its checksum. Load another copy.")
    facts = json.loads(description)
    with np.load(BytesIO(data), allow_pickle=False) as archive:
        streams = {
            name: (own, {key.partition(":")[2]: archive[key] for key in archive.files if key.startswith(f"{i}:")})
            for i, (name, own) in enumerate(sorted(facts["streams"].items()))
        }
    return Snapshot(facts["recipe"], facts["n_batches"], streams)
