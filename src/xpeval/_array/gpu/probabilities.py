"""Logits as probabilities in one pass, with the same bits as on any other device."""

from typing import Any

from ..backend import Array, namespace
from ..portable import arithmetic
from ..portable import rows as portable_rows
from .check import RAGGED, checked, noise
from .reduce import applied
from .terms import device_term


@checked(arithmetic.sigmoid.__wrapped__, lambda logits: (noise(logits, (RAGGED,)),), tolerance=0)
def sigmoid(logits: Array) -> Any:
    xp, term = namespace(logits), device_term(arithmetic.logistic, float, float, exact=True)
    return NotImplemented if term is None else xp.reshape(applied(term, xp.reshape(logits, (-1,)), None), logits.shape)


def _sample(rows: Array, top: Array, log_sum: Array) -> tuple[Array, ...]:
    return noise(rows, (301, min(35, rows.shape[1]))), noise(top, (301,), 1), noise(log_sum, (301,), 2)


@checked(portable_rows.log_softmax.__wrapped__, _sample, tolerance=0)
def log_softmax(rows: Array, top: Array, log_sum: Array) -> Any:
    term = device_term(portable_rows.log_probability, float, float, float)
    return NotImplemented if term is None else applied(term, rows, top, log_sum)
