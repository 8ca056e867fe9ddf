"""What a stream keeps of one state: named arrays, each merged by sum, by maximum, as a spread or by concatenation.

Nothing here is changed in place, so a step that fails leaves what was there.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import accumulate
from math import prod
from typing import Self

import numpy as np

from .._array import (
    Array,
    Namespace,
    add,
    arange,
    as_index,
    as_mask,
    bits,
    combine_fields,
    copy,
    encode,
    kind,
    namespace,
    on_host,
    place,
    take_rows,
    tally,
    to_host,
    widen,
)
from .._intake import repeat_rows
from .moments import CoSpread, Spread
from .records import Arrays, Records, TableRecords

KEYS = ("by", "groups")
SMALL_TABLE = 2**17
_WORTH_COMPACTING = 2**17
_WEIGHTED_BYTES = 2**24


def _merged_spread(_xp: Namespace, *fields: Array) -> tuple[Array, ...]:
    both = Spread(*fields[:4]).merge(Spread(*fields[4:]))
    return both.weight, both.centre, both.first, both.second


_MERGE: dict[str, Callable[[Array, Array], Array]] = {
    "sum": add,
    "max": lambda a, b: namespace(a).maximum(a, b),
    "spread": lambda a, b: combine_fields(a, b, _merged_spread),
    "cospread": lambda a, b: CoSpread.unstacked(a).merge(CoSpread.unstacked(b)).stacked(),
}


def mark_of(name: str) -> str:
    return name.partition(".")[0]


def merged(first: Arrays, second: Arrays) -> Arrays:
    return first | {name: _MERGE[mark_of(name)](first[name], x) if name in first else x for name, x in second.items()}


def length(chunk: Arrays) -> int:
    return next(iter(chunk.values())).shape[0]


def n_bytes(arrays: Iterable[Array]) -> int:
    return sum(prod(x.shape) * bits(x) // 8 for x in arrays)


def entries(chunk: Arrays, index: Array) -> Arrays:
    return {name: take_rows(x, index) for name, x in chunk.items()}


def joined(chunks: Iterable[Arrays]) -> Arrays:
    """Along axis 0. A chunk without a `weight` has weights of 1, and a row's weight is that of all its columns."""
    first, *others = chunks
    if not others:
        return first
    chunks, xp = [first, *others], namespace(next(iter(first.values())))
    whole = {name: _concat([chunk[name] for chunk in chunks]) for name in first if name != "weight"}
    if given := [chunk["weight"] for chunk in chunks if "weight" in chunk]:
        columns, weights = max((w.shape[1:] for w in given), key=len), []
        for chunk in chunks:
            w = chunk["weight"] if "weight" in chunk else xp.ones(length(chunk), dtype=xp.bool, device=given[0].device)
            weights.append(xp.broadcast_to(w[:, None], (w.shape[0], *columns)) if w.ndim <= len(columns) else w)
        whole["weight"] = _concat(weights)
    return whole


def _concat(parts: list[Array]) -> Array:
    if any(x.dtype != parts[0].dtype for x in parts):
        are_floats = any(kind(x) == "float" for x in parts)
        parts = [widen(x) if are_floats else as_index(x) for x in parts]
    return namespace(parts[0]).concat(parts, axis=0)


def numbered(keys: Arrays) -> tuple[Array, Arrays]:
    """A number for each combination of keys, rising with the first, and each number's keys. Some may not occur.

    This waits for the device.
    """
    number, found = None, dict[str, np.ndarray]()
    for name, x in keys.items():
        values, (codes,) = encode([x])  # type: ignore[misc]
        if number is None:
            number, found = as_index(codes), {name: values}
        else:
            pairs, (codes,) = encode([number * len(values) + as_index(codes)])  # type: ignore[misc]
            # `encode` may list numbers past the last that occurs.
            found = {key: known.take(pairs // len(values), mode="clip") for key, known in found.items()}
            number, found[name] = as_index(codes), values[pairs % len(values)]
    return number, {name: place(x, number) for name, x in found.items()}


def keeps_weights(records: Records, keys: Arrays, earlier: "Stored | None") -> bool:
    """Whether weighted rows in groups are still too few to sum. An interval on rare events needs each one's weight."""
    if not (records.weighted and "groups" in keys and isinstance(records, TableRecords)):
        return False
    own = n_bytes(x for x in (*records.arrays, records.weight) if x is not None)
    held = (n_bytes(chunk.values()) for chunk in earlier.chunks) if earlier else ()  # a device may hold very many
    return not (earlier and earlier.is_summed) and all(n <= _WEIGHTED_BYTES for n in accumulate(held, initial=own))


@dataclass(frozen=True)
class Stored:
    blank: Records
    """Records without arrays, which supply the other fields."""
    totals: Arrays = field(default_factory=dict)
    """Of all the rows together."""
    chunks: tuple[Arrays, ...] = ()
    """Records (`rows.*` and `weight`), or the totals of some keys, with any `KEYS` of each entry."""
    size: int = 0
    """The entries in those."""
    settled: int = 0
    """How many there were when they were last compacted."""
    is_summed: bool = False
    """Whether some rows have been merged into totals."""

    @classmethod
    def of(cls, records: Records, keys: Arrays, per_row: int, borrowed: bool, aligned: bool) -> Self:
        """Of one batch, without waiting for a device.

        `keys` have an entry for every `per_row` elements. `borrowed` says that the arrays may be the caller's, and
        `aligned` that every record must keep its place.
        """
        n, blank, has_weight = records.arrays[0].shape[0], records.blank(), records.weight is not None
        cells, totals = None if aligned else blank.n_cells, records.totals
        if cells is not None and not keys and cells <= max(n, SMALL_TABLE):
            return cls(blank, totals(), is_summed=True)
        each = per_row * records.origin.repeats
        if cells is not None and keys:
            on_its_own = not on_host(records.arrays[0])  # a device cannot say which keys are equal
            number, distinct = (arange(n // each, records.arrays[0]), keys) if on_its_own else numbered(keys)
            if cells * length(distinct) <= n:
                distinct = {name: copy(x) for name, x in distinct.items()}
                return cls(blank, is_summed=True).plus(totals(repeat_rows(number, each), length(distinct)) | distinct)
        records = records.storable()
        chunk = {f"rows.{i}": x for i, x in enumerate(records.arrays)}
        if has_weight and records.weight is not None:
            chunk["weight"] = records.weight if records.weighted else records.weight > 0
        chunk |= {name: repeat_rows(x, each) for name, x in keys.items()}
        return cls(blank).plus({name: copy(x) for name, x in chunk.items()} if borrowed or keys else chunk)

    def plus(self, chunk: Arrays) -> Self:
        return replace(self, chunks=(*self.chunks, chunk), size=self.size + length(chunk))

    def merge(self, other: Self) -> Self:
        return replace(
            self,
            blank=self.blank.unite(other.blank),
            totals=merged(self.totals, other.totals),
            chunks=self.chunks + other.chunks,
            size=self.size + other.size,
            is_summed=self.is_summed or other.is_summed,
        )

    def bounded(self, may_wait: bool) -> Self:
        """Compacted each time that it has doubled, which keeps the work linear."""
        if not self.chunks or self.size < max(_WORTH_COMPACTING, 2 * self.settled):
            return self
        cells = self.blank.n_cells
        is_table = cells is not None and self.size >= cells and not self._keys(self.chunks[0])
        return self.compacted() if may_wait or is_table else self

    def compacted(self) -> Self:
        """The least that holds the same: at most one chunk. With keys or without totals, this waits for the device."""
        if len(self.chunks) == 0 or (len(self.chunks) == 1 and self.size == self.settled and not self.totals):
            return self
        cells, is_keyed = self.blank.n_cells, bool(self._keys(self.chunks[0]))
        if cells is not None and not is_keyed and (self.totals or self.size >= cells):
            return type(self)(
                self.blank, merged(self.totals, self._records(joined(self.chunks)).totals()), is_summed=True
            )
        if cells is None or not is_keyed or keeps_weights(self.blank, self.chunks[0], self):
            return self.only(self._rows())
        if all("rows.0" not in chunk for chunk in self.chunks):
            number, distinct = numbered(self._keys(chunk := joined(self.chunks)))
            if length(distinct) > 0.9 * self.size > SMALL_TABLE / 8:  # so few keys repeat that summing would not pay
                return self.only(chunk)
        records, keys = self.restored()
        if length(keys):
            number, distinct = numbered(keys)
            if cells * length(distinct) <= length(keys):
                return replace(self, is_summed=True).only(records.totals(number, length(distinct)) | distinct)
        return self.only(_as_chunk(records) | keys)

    def only(self, chunk: Arrays) -> Self:
        """With this one chunk in place of its own."""
        return replace(self, chunks=(chunk,), size=length(chunk), settled=length(chunk))

    def _rows(self) -> Arrays:
        """Its chunks of records as one, less those that are not counted."""
        chunk = joined(chunk for chunk in self.chunks if "rows.0" in chunk)
        weight = chunk.get("weight")
        if weight is None or kind(weight) != "bool" or weight.ndim > 1 or self.blank.origin.repeats > 1:
            return chunk
        xp, chunk = namespace(weight), {name: x for name, x in chunk.items() if x is not weight}
        return chunk if xp.all(weight) else entries(chunk, xp.nonzero(weight)[0])

    @staticmethod
    def _keys(chunk: Arrays) -> Arrays:
        return {name: chunk[name] for name in KEYS if name in chunk}

    def _records(self, chunk: Arrays) -> Records:
        arrays = tuple(chunk[f"rows.{i}"] for i in range(sum(name.startswith("rows.") for name in chunk)))
        return replace(self.blank, arrays=arrays, weight=widen(chunk["weight"]) if "weight" in chunk else None)

    def restored(self) -> tuple[Records, Arrays]:
        """Its records, and the keys of each. Without keys, it must be compacted."""
        if self.totals:
            return self.blank.from_totals(self.totals, keyed=False)[0], {}
        rows = [self._rows()] if any("rows.0" in chunk for chunk in self.chunks) else []
        if of_keys := [chunk for chunk in self.chunks if "rows.0" not in chunk]:
            chunk = joined(of_keys)
            records, entry = self.blank.from_totals({k: x for k, x in chunk.items() if k not in KEYS}, keyed=True)
            if not rows:
                return records, entries(self._keys(chunk), entry)
            rows.append(_as_chunk(records) | entries(self._keys(chunk), entry))
        chunk = joined(rows)
        return self._records(chunk), self._keys(chunk)

    def at(self, elements: Array, keys: Arrays) -> Self:
        """The records of these elements, with these keys, if every record has kept its place."""
        repeats, xp = self.blank.origin.repeats, namespace(elements)
        chunk = entries(joined(self.chunks), xp.reshape(elements[:, None] * repeats + arange(repeats, elements), (-1,)))
        return self.only(chunk | {name: repeat_rows(x, repeats) for name, x in keys.items()})

    def split(self, key: str) -> dict[int, Self]:
        """By the values of a key that have any weight. It must be compacted."""
        chunk = self._rows() if "rows.0" in self.chunks[0] else self.chunks[0]
        number, distinct = numbered({key: chunk[key]})
        xp, sizes = namespace(number), to_host(tally((number,), (length(distinct),))).tolist()
        chunk, parts, start = entries(chunk, xp.argsort(number, stable=True)), {}, 0
        weight = chunk.get("weight", chunk.get("sum.weight"))
        for value, size in zip(to_host(distinct[key]).tolist(), sizes, strict=True):
            own = slice(start, start := start + size)
            if size and (weight is None or xp.any(as_mask(weight[own, ...]))):
                parts[value] = self.only({name: x[own, ...] for name, x in chunk.items()})
        return parts

    def why_not_resampled(self) -> str | None:
        """Sums can be resampled by group, or if they are plain counts of a few kinds of row."""
        if not self.is_summed or any("groups" in chunk for chunk in self.chunks):
            return None
        is_countable = self.blank.cell_shape is not None and not getattr(self.blank, "has_halves", False)
        return None if is_countable and not self.blank.weighted else "only sums over its rows are kept"

    def arrays(self) -> Arrays:
        """Everything, by name. A name with `chunk` for its mark is joined to others along axis 0."""
        return self.totals | {f"chunk.{i}.{name}": x for i, own in enumerate(self.chunks) for name, x in own.items()}

    def with_arrays(self, arrays: Arrays) -> Self:
        """The reverse of `arrays`, for one that is empty."""
        chunks: dict[str, Arrays] = {}
        for name, x in arrays.items():
            if mark_of(name) == "chunk":
                _, number, own = name.split(".", 2)
                chunks.setdefault(number, {})[own] = x
        totals = {name: x for name, x in arrays.items() if mark_of(name) in _MERGE}
        return replace(self, totals=totals, chunks=tuple(chunks.values()), size=sum(map(length, chunks.values())))


def _as_chunk(records: Records) -> Arrays:
    weight = {} if records.weight is None else {"weight": records.weight}
    return {f"rows.{i}": x for i, x in enumerate(records.arrays)} | weight
