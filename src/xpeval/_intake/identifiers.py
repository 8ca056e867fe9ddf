"""Labels such as ids, groups and queries as int64 keys, which agree between batches and between machines."""

import json
from collections.abc import Iterable
from datetime import date, datetime
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np

from .._array import (
    MISSING_TEXT,
    Array,
    ArrayLike,
    MissingValueError,
    as_array,
    as_identifiers,
    as_index,
    declared_levels,
    encode_text,
    factorize,
    factorize_strings,
    is_missing,
    is_series,
    is_text,
    kind,
    on_host,
    series_codes,
)
from .keys import as_keys

MISSING_LABEL = "missing"


def missing_label(others: Iterable[Any]) -> str:
    """What to call the subgroup of the rows that have no label, so that it differs from all the others."""
    label, taken = MISSING_LABEL, {other for other in others if isinstance(other, str)}
    while label in taken:
        label = f"({label})"
    return label


class Subgroups(NamedTuple):
    """What the keys of subgroups stand for."""

    names: dict[int, Any]
    """The label of each key that is not that label itself."""
    levels: tuple[Any, ...] = ()
    """Their order, if that was declared."""

    def merge(self, other: "Subgroups | None") -> "Subgroups":
        return self if other is None else Subgroups(other.names | self.names, self.levels or other.levels)

    def in_order(self, keys: list[int]) -> dict[int, Any]:
        """The labels of these keys, in their declared order, or else sorted."""
        rank = {key_of(level): i for i, level in enumerate(self.levels)}

        def position(key: int) -> tuple[Any, ...]:
            label = self.names.get(key, key)
            return rank.get(key, len(rank)), label == MISSING_TEXT, isinstance(label, str), label

        names = self.names | {key_of(MISSING_TEXT): missing_label(self.names.values())}
        return {key: names.get(key, key) for key in sorted(keys, key=position)}


def plain_label(label: Any) -> Any:
    """As JSON can hold it. A label of a type other than those below is known by its text."""
    if isinstance(label, np.datetime64):
        label = label.astype("datetime64[us]")
    if isinstance(label, np.generic):
        label = label.item()
    if isinstance(label, tuple):
        return [plain_label(part) for part in label]
    if isinstance(label, date):
        return {"datetime" if isinstance(label, datetime) else "date": label.isoformat()}
    return label if isinstance(label, str | int | float | None) else str(label)


def label_of(plain: Any) -> Any:
    """The reverse of `plain_label`."""
    if isinstance(plain, dict):
        return datetime.fromisoformat(plain["datetime"]) if "datetime" in plain else date.fromisoformat(plain["date"])
    return tuple(map(label_of, plain)) if isinstance(plain, list) else plain


@lru_cache(2**12)
def _hashed(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest(), "little", signed=True)


def key_of(label: Any) -> int:
    """A whole number is its own key, and any other label's is a 64-bit hash."""
    if type(label) is str:
        return _hashed(label)
    plain = plain_label(label)
    if isinstance(plain, int) or (isinstance(plain, float) and plain.is_integer() and abs(plain) < 2**63):
        return int(plain) - 2**64 * (plain >= 2**63)  # a uint64 is known by its bits
    return _hashed(plain if isinstance(plain, str) else json.dumps(plain))


def as_subgroup_keys(by: ArrayLike) -> tuple[Array, Subgroups]:
    """As `as_key_array`. Rows without a label get `MISSING_TEXT`."""
    try:
        x, names = as_key_array(by, "by")
    except MissingValueError:
        found, codes = _with_gaps(by)
        labels = [MISSING_TEXT if is_missing(x) or x != x else x for x in found]
        labels = [int(x) if isinstance(x, float) and x.is_integer() else x for x in labels]
        keys = [*map(key_of, labels)]
        x, names = np.array(keys, np.int64)[codes], dict(zip(keys, labels, strict=True))
    if not names and on_host(x) and (x < 0).any() and as_identifiers(by) is not by:  # uint64 labels, past 2^63
        names = {key: key + 2**64 for key in np.unique(x[x < 0]).tolist()}
    return x, Subgroups(names, levels.values if (levels := declared_levels(by)) else ())


def _with_gaps(data: Any) -> tuple[list[Any], np.ndarray]:
    """Labels, some missing, and each entry's place among them. Each has the key that it would have without those."""
    if is_series(data):
        distinct, codes = series_codes(data)
        items = [*distinct, None]
    else:  # as objects, an array's dates would change their type, and its mask would be lost
        array = data if isinstance(data, np.ndarray) else np.array(data, object)
        items, codes = [*array.flat], np.arange(array.size).reshape(array.shape)
    items = [x.item() if isinstance(x, np.generic) and x.dtype.kind not in "mM" else x for x in items]
    return [x.decode(errors="backslashreplace") if isinstance(x, bytes) else x for x in items], codes


def as_key_array(data: Any, name: str) -> tuple[Array, dict[int, Any]]:
    """A key for each entry, and the labels of those keys that are not plain integers. No device is waited for."""
    if type(data) is np.ndarray and data.dtype.kind == "i":
        return data.astype(np.int64, copy=False), {}
    is_fixed_width = type(data) is np.ndarray and data.dtype.kind == "U"
    labels: Any
    if (text := factorize(data) if is_fixed_width else factorize_strings(data)) is not None:
        x, labels = text.codes, text.distinct if is_fixed_width else [*map(str.__str__, text.distinct)]
    else:
        x, labels = _codes_or_keys(data, name)
        if labels is None:
            return as_index(x), {0: False, 1: True} if kind(x) == "bool" else {}
    keys = [*map(key_of, labels)]
    return np.array(keys, np.int64).take(x), dict(zip(keys, labels, strict=True))


def _codes_or_keys(data: ArrayLike, name: str) -> tuple[Array, list[Any] | None]:
    """Whole numbers as they are. Other labels as positions among those that occur, which come with them."""
    data, labels = (as_identifiers(data), None) if hasattr(type(data), "is_cuda") else as_keys(data, name)
    x = as_array(data, name)
    if labels is not None or (not is_text(x) and kind(x) != "float"):
        return x, labels
    if not on_host(x):
        raise TypeError(f"{name} has dtype {x.dtype}. On a device, pass integers.")
    if is_text(x):
        distinct, (x,) = encode_text([x])
    elif np.isnan(x).any():
        raise MissingValueError(f"{name} holds NaN or a missing value. Remove or fill such rows.")
    else:
        distinct, x = np.unique(x, return_inverse=True)
    return x, [int(v) if isinstance(v, float) and v.is_integer() else v for v in distinct.tolist()]
