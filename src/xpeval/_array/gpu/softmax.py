"""The softmax of logits that are to be ranked. It must have the host's very bits, so it takes float64 exponentials."""

from typing import Any

import numpy as np
import triton.language as tl

from ..backend import Array, Namespace, kind
from ..portable import rows as portable
from .check import checked, like
from .launch import blocks, empty, jit, launch, power_of_two
from .loads import load, table
from .terms import device_term

_TILE = 512


def _exp(xp: Namespace, x: Array) -> Array:
    return xp.exp(x)


def _log1p(xp: Namespace, x: Array) -> Array:
    return xp.log1p(x)


def _sample(rows: Array, for_ranking: bool = False) -> tuple[Any, ...]:
    n_classes = min(rows.shape[1], _TILE + 37)
    values = np.random.default_rng(0).normal(0, 3, (_TILE // n_classes + 5, n_classes))
    values[:3, -1] = np.nan, np.inf, -np.inf
    return like(values, rows), for_ranking


@checked(portable.softmax_offsets.__wrapped__, _sample, tolerance=0)
def softmax_offsets(rows: Array, for_ranking: bool = False) -> Any:
    exp, log1p = (device_term(term, float, exact=True) for term in (_exp, _log1p))
    if not (for_ranking and kind(rows) == "float" and exp and log1p):
        return NotImplemented
    (n, n_classes), best = rows.shape, portable.row_argmax(rows)
    top, log_sum, columns = empty(n, "float64", rows), empty(n, "float64", rows), min(_TILE, power_of_two(n_classes))
    constants = exp.function, log1p.function, _TILE // columns, columns
    launch(_offsets, blocks(n, _TILE // columns), top, log_sum, table(rows), table(best), n, n_classes, *constants)
    return top, log_sum


@jit
def _offsets(
    top_out: tl.tensor,
    log_sum_out: tl.tensor,
    rows: tl.tuple,
    best_columns: tl.tuple,
    n: tl.tensor,
    n_classes: tl.tensor,
    EXP: tl.constexpr,
    LOG1P: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """One pass finds the largest term, which sets how they are rounded, and another sums them."""
    row = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    best = tl.minimum(load(best_columns, row, 0, row < n).to(tl.int64), n_classes - 1)
    top = tl.where(best < 0, float("nan"), load(rows, row, tl.maximum(best, 0), row < n).to(tl.float64))
    large = tl.zeros([ROWS, 1], tl.float64)
    for is_summing in tl.static_range(2):
        lanes = tl.zeros([ROWS, COLUMNS], tl.float64)
        for start in range(0, n_classes, COLUMNS):
            column = start + tl.arange(0, COLUMNS).to(tl.int64)[None, :]
            other = (row < n)[:, None] & (column < n_classes) & (column != best[:, None])
            terms = tl.where(other, EXP(load(rows, row[:, None], column, other).to(tl.float64) - top[:, None], 0), 0.0)
            lanes = lanes + ((terms + large) - large) if is_summing else tl.where(terms > lanes, terms, lanes)
        if not is_summing:
            large = tl.max(lanes, 1)[:, None] * n_classes.to(tl.float64)
    tl.store(top_out + row, top, row < n)
    tl.store(log_sum_out + row, LOG1P(tl.sum(lanes, 1), 0), row < n)
