"""Ways round a full sort."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from ... import backend, threads
from ...backend import Array, kind
from ...portable.sort import sort_by
from ...portable.tally import tally
from ...threads import parallel_map, pieces
from .sort import word_type

ROWS_PER_POSITIVE = 64
MAX_POSITIVES = 2**14  # with more, their index outgrows the cache, and a sort is as quick


def sort_coarsely(values: ndarray, signed_weight: ndarray) -> Any:
    return rank_against_positives(values, signed_weight, _tables, np.ascontiguousarray)


def rank_against_positives(
    values: ndarray, signed_weight: ndarray, tables: Callable[..., ndarray], in_rows: Callable[..., ndarray]
) -> Any:
    """Sort only the positives. For each of those thresholds, `tables` finds the weight above it, then that of the
    negatives and of the positives that equal it."""
    batch, n = values.shape[:-1], values.shape[-1]
    positive = signed_weight if signed_weight.dtype == np.bool else signed_weight > 0
    total = np.count_nonzero(positive)
    if not 0 < total * ROWS_PER_POSITIVE <= values.size or total * n > MAX_POSITIVES * values.size:
        return sort_by(values, signed_weight, descending=True)
    at = np.flatnonzero(positive)
    bounds = np.searchsorted(at, np.arange(0, values.size + 1, n))
    most = int(np.diff(bounds).max())
    if most * ROWS_PER_POSITIVE > 4 * n:  # this one row would take longer than a sort
        return sort_by(values, signed_weight, descending=True)
    values, weights = (
        in_rows(values.reshape(-1, n), word_type(values)),
        np.ascontiguousarray(signed_weight).reshape(-1, n),
    )
    # A row with fewer is padded with any other values: a needless threshold does no harm.
    thresholds = np.sort(values.take(at.take(bounds[:-1, None] + np.arange(most), mode="clip")))[:, ::-1].copy()
    parts = pieces(n, n if len(values) > 1 else max(2 * threads.CHUNK, 128 * most))
    own = parallel_map(lambda part: tables(values[:, part], weights[:, part], thresholds), parts)
    ranks = -((np.arange(3 * most + 1) * 2 + 1) // 3).astype(np.float32)
    return np.broadcast_to(ranks, (*batch, ranks.size)), sum(own[1:], own[0]).reshape(*batch, -1)


def _tables(values: ndarray, signed_weight: ndarray, thresholds: ndarray) -> ndarray:
    table = np.empty((len(values), 3 * thresholds.shape[1] + 1))
    for row, weight, own, cells in zip(values, signed_weight, thresholds, table, strict=True):
        rising = np.unique(own)
        reached = rising.searchsorted(row, "right")
        cell = 3 * (rising.size - reached) + (rising[reached - 1] == row) + (weight > 0)
        cells[:] = np.bincount(cell, weight if weight.dtype.kind == "f" else 2.0 * weight - 1, cells.size)
    return table


def merge_ties(values: Array, positive: Array, weight: Array | None) -> tuple[Array, Array] | None:
    """16-bit scores have so few values that a long vector of them needs a tally, and no sort."""
    if values.itemsize != 2 or kind(values) != "float" or values.size <= 32 * backend.KERNEL_LENGTH:
        return None
    table = tally((values.view(np.uint16), positive), (2**16, 2), weight).ravel()
    cell = np.flatnonzero(table != 0)
    return (cell >> 1).astype(np.uint16).view(values.dtype), table[cell] * (2.0 * (cell & 1) - 1)
