"""Sums of products, which are never written out."""

import numpy as np
from numpy import ndarray


def sum_of_products(a: ndarray, b: ndarray) -> ndarray:
    return np.einsum("...i,...i->...", a, b)  # `vecdot` would walk along the last axis even where that has gaps
