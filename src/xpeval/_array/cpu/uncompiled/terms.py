"""Terms as NumPy code."""

from typing import Any

import numpy as np
from numpy import ndarray

from ...host import HOST
from ...portable.elementary import ROUNDER
from ...portable.terms import Term, as_values


def call_term(like: ndarray, term: Term, *arguments: Any) -> ndarray:
    return as_values(np.asarray(term(HOST, *arguments))[()], like)


def power_of_two(k: ndarray) -> ndarray:
    return ((k + (ROUNDER + 1023)).view(np.int64) << 52).view(np.float64)


def exponent(x: ndarray) -> ndarray:
    return (x.view(np.int64) >> 52) - 1023.0
