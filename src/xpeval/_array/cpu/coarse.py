"""Sort only the positives, and find each entry's place among them through an index of bins."""

from typing import Any

import numpy as np
from numpy import ndarray
from numpy import uint64 as u64

from . import radix
from .jit import kernel, plain
from .layout import in_rows
from .radix import fill_bins, key_of
from .uncompiled.coarse import rank_against_positives

_BLOCK = 1024
_BINS_PER_POSITIVE = 32


def sort_coarsely(values: ndarray, signed_weight: ndarray) -> Any:
    return rank_against_positives(values, signed_weight, _tables, in_rows)


def _tables(values: ndarray, signed_weight: ndarray, thresholds: ndarray) -> ndarray:
    most, words = thresholds.shape[1], f"u{values.itemsize}"
    how, n_bins = radix.coding(values.dtype, True), max(2, min(_BINS_PER_POSITIVE * most, values.shape[1] // 4))
    table = np.zeros((len(values), 3 * most + 2), np.float64 if signed_weight.dtype.kind == "f" else np.int32)
    _rank(plain(values.view(words)), plain(signed_weight), plain(thresholds.view(words)), how, n_bins, table)
    return table[:, :-1].astype(np.float64)


@kernel
def _signed(signed_weight: float) -> float:
    if isinstance(signed_weight, float):
        return signed_weight
    return np.int32(2 * signed_weight - 1)  # type: ignore[unreachable, unused-ignore]


@kernel
def _bins_for(keys: ndarray, n_bins: int) -> tuple[radix.Bins, tuple[np.uint64, np.uint64]]:
    """Bins for rising keys, less most of their widest gap: its start and length. Between floats of both signs, that
    is nearly all of the range."""
    start, gap = keys[0], u64(0)
    for j in range(keys.size - 1):
        if keys[j + 1] - keys[j] > gap:
            start, gap = keys[j], keys[j + 1] - keys[j]
    margin = min(gap >> u64(1), (keys[-1] - keys[0] - gap >> u64(6)) + u64(2))
    length, shift = gap - margin - margin, u64(0)
    span = keys[-1] - keys[0] - length
    while span >> shift >= n_bins:
        shift += u64(1)
    return (keys[0], shift, (span >> shift) + u64(2)), (start + margin, length)


@kernel
def _rank(
    words: ndarray, signed_weight: ndarray, thresholds: ndarray, how: radix.Coding, n_bins: int, table: ndarray
) -> None:
    """For each falling threshold: the weight above it, then that of the negatives and positives that equal it."""
    rows, count = thresholds.shape
    kept, keys, spare = np.empty(count, words.dtype), np.empty(count, np.uint64), u64(3 * count + 1)
    first, cell_of = np.empty(n_bins + 3, np.uint32), np.empty(n_bins + 2, np.uint32)
    block, close = np.empty(max(_BLOCK, count), np.uint32), np.empty(_BLOCK, np.uint32)
    in_order, chosen = isinstance(signed_weight[0, 0], float), np.empty(_BLOCK, np.uint32)  # floats add up as in NumPy
    for row in range(rows):
        distinct = 0
        for word in thresholds[row]:
            if distinct == 0 or key_of(word, how) != keys[distinct - 1]:
                kept[distinct], keys[distinct] = word, key_of(word, how)
                distinct += 1
        bins, skipped = _bins_for(keys[:distinct], n_bins)
        fill_bins(kept[:distinct], how, bins, skipped, block)
        for j in range(distinct + 1):
            first[np.int64(block[j - 1]) + 1 if j else 0 : np.int64(block[j]) + 1 if j < distinct else first.size] = j
        for b in range(cell_of.size):
            cell_of[b] = 3 * first[b] if first[b] == first[b + 1] else spare

        cells = table[row]
        for start in range(0, words.shape[1], _BLOCK):
            own, weights, n_close = (
                words[row, start : start + _BLOCK],
                signed_weight[row, start : start + _BLOCK],
                u64(0),
            )
            fill_bins(own, how, bins, skipped, block)
            for i in range(own.size):  # most entries share their bin with no threshold, and the others wait
                cell = cell_of[block[i]]
                if in_order:
                    chosen[i] = cell
                else:
                    cells[cell] += _signed(weights[i])
                close[n_close] = i
                n_close += u64(cell == spare)
            for at in close[:n_close]:
                key, place = key_of(own[at], how), u64(first[block[at]])
                length = u64(first[u64(block[at]) + u64(1)]) - place
                while length > 1:
                    half = length >> u64(1)
                    place += half * u64(keys[place + half - u64(1)] < key)
                    length -= half
                weight, threshold = _signed(weights[at]), keys[place]
                target = u64(3) * (place + u64(threshold < key)) + u64(threshold == key) + u64(weight > 0)
                if in_order:
                    chosen[at] = target
                else:
                    cells[target] += weight
            for i in range(own.size if in_order else 0):
                cells[chosen[i]] += _signed(weights[i])
