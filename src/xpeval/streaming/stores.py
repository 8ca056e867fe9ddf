"""Where records end up. A store's arrays are never changed in place, so stores may share them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import fields, is_dataclass, replace
from math import prod
from typing import Any

from .._array import Array, add, as_index, bits, copy, kind, namespace, take_rows, tally, widen
from .._states import Records

Arrays = dict[str, Array]


def masked(records: Records, keep: Array) -> Records:
    """With no weight, and harmless values, outside the elements to `keep`."""
    xp, repeats = namespace(keep), records.origin.repeats
    keep = xp.reshape(xp.broadcast_to(keep[:, None], (keep.shape[0], repeats)), (-1,))

    def kept(x: Array) -> Array:
        return xp.where(keep if x.ndim == 1 else keep[:, None], x, xp.zeros((), dtype=x.dtype, device=x.device))

    weight = widen(keep) if records.weight is None else kept(records.weight)
    return replace(records, arrays=tuple(map(kept, records.arrays)), weight=weight)


def n_bytes(*arrays: Array | None) -> int:
    return sum(prod(x.shape) * bits(x) // 8 for x in arrays if x is not None)


class Store(ABC):
    """`template` is records of the right kind, which supply everything but the arrays."""

    def __init__(self, template: Records) -> None:
        self.template = template

    @abstractmethod
    def add(self, records: Records, weighted: bool, borrowed: bool) -> None:
        """`weighted` says if the weights are the caller's, and `borrowed` if the arrays may be."""

    @abstractmethod
    def export(self) -> Arrays: ...

    @abstractmethod
    def absorb(self, arrays: Arrays) -> None:
        """Add what another store of this kind exported."""

    def compact(self) -> None:  # noqa: B027 (most have nothing to do)
        """Shrink what can be shrunk. Unlike `add`, this may wait for the device."""


class CellStore(Store):
    """The weight of each distinct record."""

    table: Array | None = None

    def add(self, records: Records, weighted: bool, borrowed: bool) -> None:
        self.absorb({"table": _exact(tally(records.arrays, self.template.cell_shape or (), records.weight), weighted)})

    def export(self) -> Arrays:
        return {} if self.table is None else {"table": self.table}

    def absorb(self, arrays: Arrays) -> None:
        if arrays:
            self.table = arrays["table"] if self.table is None else add(self.table, arrays["table"])

    def records(self) -> Records:
        assert self.table is not None
        xp = namespace(self.table)
        flat, shape = xp.reshape(self.table, (-1,)), self.table.shape
        (cell,) = xp.nonzero(flat != 0)
        codes = (cell,) if len(shape) == 1 else (cell // shape[1], cell % shape[1])
        return replace(self.template, arrays=codes, weight=widen(flat[cell]))


def _exact(table: Array, weighted: bool) -> Array:
    """Counts stay integers, which a device without float64 can still add exactly."""
    return table if weighted else as_index(table)


class SumStore(Store):
    """A summary of fixed size."""

    summary: Any = None

    def add(self, records: Records, weighted: bool, borrowed: bool) -> None:
        self._join(records.summary())

    def _join(self, summary: Any) -> None:
        self.summary = summary if self.summary is None else self.summary.merge(summary)

    def export(self) -> Arrays:
        return {} if self.summary is None else dict(_leaves(self.summary, "sum"))

    def absorb(self, arrays: Arrays) -> None:
        if arrays:
            self._join(_filled(self.template.summary(), "sum", arrays))


def _children(node: Any) -> dict[str, Any]:
    if isinstance(node, tuple):
        return {str(i): child for i, child in enumerate(node)}
    return {f.name: getattr(node, f.name) for f in fields(node) if f.name != "classes"} if is_dataclass(node) else {}


def _leaves(node: Any, path: str) -> Iterator[tuple[str, Array]]:
    if hasattr(node, "shape"):
        yield path, node
    for name, child in _children(node).items():
        yield from _leaves(child, f"{path}.{name}")


def _filled(node: Any, path: str, arrays: Arrays) -> Any:
    if hasattr(node, "shape"):
        return arrays[path]
    children = {name: _filled(child, f"{path}.{name}", arrays) for name, child in _children(node).items()}
    return tuple(children.values()) if isinstance(node, tuple) else replace(node, **children) if children else node


class RowStore(Store):
    """The records themselves, in chunks. Weights that are only 0 or 1 are kept as booleans, or not at all."""

    def __init__(self, template: Records, aligned: bool = False) -> None:
        super().__init__(template)
        self.aligned = aligned
        """Whether records must keep their positions, even if they have no weight."""
        self.chunks: list[tuple[tuple[Array, ...], Array | None]] = []
        self.n_records = 0
        self._settled = 0

    def add(self, records: Records, weighted: bool, borrowed: bool) -> None:
        arrays, weight = records.arrays, records.weight
        if borrowed:
            arrays, weight = tuple(map(copy, arrays)), None if weight is None else copy(weight)
        self._append(arrays, weight if weighted or weight is None else weight > 0)

    def _append(self, arrays: tuple[Array, ...], weight: Array | None) -> None:
        self.chunks.append((arrays, weight))
        self.n_records += arrays[0].shape[0]

    def clear(self) -> None:
        self.chunks, self.n_records, self._settled = [], 0, 0

    def export(self) -> Arrays:
        named: Arrays = {}
        for i, (arrays, weight) in enumerate(self.chunks):
            named |= {f"rows.{i}.{j}": x for j, x in enumerate(arrays)}
            named |= {} if weight is None else {f"rows.{i}.weight": weight}
        return named

    def absorb(self, arrays: Arrays) -> None:
        width, i = len(self.template.arrays), 0
        while f"rows.{i}.0" in arrays:
            self._append(tuple(arrays[f"rows.{i}.{j}"] for j in range(width)), arrays.get(f"rows.{i}.weight"))
            i += 1

    def join(self) -> None:
        """Make one chunk of them all."""
        if len(self.chunks) < 2:
            return
        xp = namespace(self.chunks[0][0][0])
        arrays = tuple(_concat(list(parts)) for parts in zip(*(arrays for arrays, _ in self.chunks), strict=True))
        given = [weight for _, weight in self.chunks if weight is not None]
        weight = None
        if given:
            columns = max((w.shape[1:] for w in given), key=len)
            parts = [
                xp.ones(a[0].shape[0], dtype=xp.bool, device=a[0].device) if w is None else w for a, w in self.chunks
            ]
            weight = _concat(
                [xp.broadcast_to(w[:, None], (w.shape[0], *columns)) if w.ndim <= len(columns) else w for w in parts]
            )
        self.chunks = [(arrays, weight)]

    def compact(self) -> None:
        if self.n_records > 1.25 * self._settled:  # so that a run of merges takes linear time
            self.settle()

    def settle(self) -> None:
        """Join the chunks, and drop the records that are not counted."""
        self.join()
        if self.chunks and not self.aligned and self.template.origin.repeats == 1:
            arrays, weight = self.chunks[0]
            if weight is not None and kind(weight) == "bool" and weight.ndim == 1:
                index = namespace(weight).nonzero(weight)[0]
                self.clear()
                if index.shape[0]:
                    self._append(tuple(take_rows(x, index) for x in arrays), None)
        self._settled = self.n_records

    def records(self) -> Records:
        self.join()
        arrays, weight = self.chunks[0]
        return replace(self.template, arrays=arrays, weight=None if weight is None else widen(weight))


def _concat(parts: list[Array]) -> Array:
    if any(x.dtype != parts[0].dtype for x in parts):
        are_floats = any(kind(x) == "float" for x in parts)
        parts = [widen(x) if are_floats else as_index(x) for x in parts]
    return namespace(parts[0]).concat(parts, axis=0)
