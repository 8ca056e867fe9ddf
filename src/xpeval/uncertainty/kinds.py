"""Rows that no label metric can tell apart, which need only be counted."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._array import Array, as_index, kind, namespace, place, tally, to_host
from .statistics import BuiltIn
from .units import Coding


class Kinds(NamedTuple):
    of_row: Array
    stratum: np.ndarray
    """Of each kind, rising."""
    statistics: list[BuiltIn]
    """Each has one record for each kind, without a weight."""


def find_kinds(statistics: list[BuiltIn], stratum: Coding | None) -> Kinds | None:
    """The combinations of codes that occur, if they are few. Each row must have one record in each statistic."""
    like = statistics[0].like
    n = like.shape[0]
    columns = [] if stratum is None else [stratum]
    for statistic in statistics:
        records = statistic.records
        assert records.cell_shape is not None
        columns += map(Coding, records.arrays, records.cell_shape)

    xp, room = namespace(like), max(64, 4 * n)
    code, known = None, np.zeros((0, 1), np.int64)  # `known` has each kind's codes in the columns done so far
    while columns:
        shape = [known.shape[1]]
        while columns and np.prod([*shape, columns[0].bound], dtype=float) <= room:
            codes, bound = columns.pop(0)
            code = as_index(codes) if code is None else code * bound + as_index(codes)
            shape.append(bound)
        if len(shape) == 1:
            return None
        occurs = tally((code,), (int(np.prod(shape)),)) > 0
        old, *new = np.unravel_index(np.flatnonzero(to_host(occurs)), shape)
        if old.size > max(16, n // 64):  # a multinomial draw costs as much as 64 rows' draws
            return None
        code, known = (xp.cumulative_sum(as_index(occurs)) - 1)[code], np.vstack([known[:, old], *new])

    codes_of_kinds = iter(known)
    of_kind = np.zeros(known.shape[1], np.int64) if stratum is None else next(codes_of_kinds)

    def collapsed(statistic: BuiltIn) -> BuiltIn:
        arrays = tuple(
            place(next(codes_of_kinds).astype(bool if kind(x) == "bool" else np.int64), x)
            for x in statistic.records.arrays
        )
        return replace(statistic, records=replace(statistic.records, arrays=arrays, weight=None))

    return Kinds(code, of_kind, list(map(collapsed, statistics)))
