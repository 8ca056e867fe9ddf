"""Packing items into parts so that every column of a sparse table is spread evenly."""

from functools import cache
from heapq import heapreplace
from typing import Any, NamedTuple

import numpy as np

from ... import backend
from ...warmup import load

_LONG_LOOP = 2**20


class Entries(NamedTuple):
    """A host table of counts, by item and column. Item i has the entries `starts[i]:starts[i + 1]`, at least one."""

    starts: np.ndarray
    column: np.ndarray
    amount: np.ndarray


def balance(order: np.ndarray, entries: Entries, n_parts: int) -> np.ndarray:
    """Each item's part. In `order`, each goes where it adds least to the squares of the parts' shares of the columns.

    A tie goes to the smallest part, so none stays empty if there are enough items.
    """
    totals = np.bincount(entries.column, entries.amount)
    is_long = totals.sum() > backend.KERNEL_LENGTH
    if totals.size == 1 and not is_long:
        return _onto_smallest(order, entries.amount, n_parts)
    weight = entries.amount / totals[entries.column] ** 2
    filled, size, part = (np.zeros(n, np.int64) for n in (totals.size * n_parts, n_parts, order.size))
    arguments = order, *entries, weight, filled, size, part
    if is_long or weight.size * n_parts > _LONG_LOOP:
        return _compiled()(*map(np.ascontiguousarray, arguments))
    return np.array(_pack(*(x.tolist() for x in arguments)))


def _onto_smallest(order: np.ndarray, amount: np.ndarray, n_parts: int) -> np.ndarray:
    """What `_pack` does with one column. The heap holds each part as its size times `n_parts`, plus its number."""
    heap, part = list(range(n_parts)), np.empty_like(order)
    part[order] = [heapreplace(heap, heap[0] + step) for step in (amount[order] * n_parts).tolist()]
    return part % n_parts


@cache
def _compiled() -> Any:
    return load("cpu.jit", "kernel")(_pack)


def _pack(order: Any, starts: Any, column: Any, amount: Any, weight: Any, filled: Any, size: Any, part: Any) -> Any:
    """Each choice depends on the last, so this is a loop: over lists as it stands, and over arrays when compiled."""
    n_parts = len(size)
    for item in order:
        entries = range(starts[item], starts[item + 1])
        best, least = 0, np.inf
        for candidate in range(n_parts):
            cost = 0.0
            for entry in entries:
                cost += weight[entry] * filled[column[entry] * n_parts + candidate]
            if cost < least or (cost == least and size[candidate] < size[best]):
                best, least = candidate, cost
        part[item] = best
        for entry in entries:
            filled[column[entry] * n_parts + best] += amount[entry]
            size[best] += amount[entry]
    return part
