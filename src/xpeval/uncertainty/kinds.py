"""Rows that no label metric can tell apart, which need only be counted."""

from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np

from .._array import kind, place, to_host
from .statistics import BuiltIn
from .units import Coding


class Kinds(NamedTuple):
    of_row: Coding
    sizes: np.ndarray
    stratum: np.ndarray
    """Of each kind, rising."""
    statistics: list[BuiltIn]
    """Each has one record for each kind, without a weight."""


def find_kinds(statistics: list[BuiltIn], stratum: Coding | None) -> Kinds | None:
    """The combinations of codes that occur, if they are few. Each row must have one record in each statistic."""
    n = statistics[0].like.shape[0]
    columns = [] if stratum is None else [stratum]
    for records in (statistic.records for statistic in statistics):
        columns += map(Coding, records.arrays, records.cell_shape or ())

    coding, known = None, np.zeros((0, 1), np.int64)  # `known` has each kind's codes in the columns done so far
    while columns:
        shape = [known.shape[1]]
        while columns and prod(shape) * columns[0].bound <= max(64, 4 * n):
            shape.append((column := columns.pop(0)).bound)
            coding = column if coding is None else coding.crossed(column)
        if coding is None or len(shape) == 1:
            return None
        coding, sizes = coding.occurring()
        if coding.bound > max(16, n // 64):  # a multinomial draw costs as much as 64 rows' draws
            return None
        old, *new = np.unravel_index(np.flatnonzero(sizes := to_host(sizes)), shape)
        known = np.vstack([known[:, old], *new])

    assert coding is not None
    codes_of_kinds = iter(known)
    of_kind = np.zeros(known.shape[1], np.int64) if stratum is None else next(codes_of_kinds)

    def collapsed(statistic: BuiltIn) -> BuiltIn:
        arrays = tuple(
            place(next(codes_of_kinds).astype(bool if kind(x) == "bool" else np.int64), x)
            for x in statistic.records.arrays
        )
        return replace(statistic, records=replace(statistic.records, arrays=arrays, weight=None))

    return Kinds(coding, sizes[sizes > 0], of_kind, list(map(collapsed, statistics)))
