"""A sort that may skip the order among negatives that no positive separates."""

import numpy as np

from .backend import Array, is_tuned
from .sort import sort_by

ROWS_PER_POSITIVE = 64
MAX_POSITIVES = 2**14  # with more, their index outgrows the cache, and a sort is as quick


def sort_coarsely(values: Array, mass: Array) -> tuple[Array, Array]:
    """As a falling `sort_by` of masses, as in `steps`. But a run of negatives may come back as one entry, and the
    values as ranks."""
    if is_tuned(values):
        positive = mass if mass.dtype == np.bool else mass > 0
        n, total = values.shape[-1], np.count_nonzero(positive)
        if 0 < total * ROWS_PER_POSITIVE <= values.size and total * n <= MAX_POSITIVES * values.size:
            from .kernels import coarse

            if (ranked := coarse.rank_against_positives(values, mass, positive)) is not None:
                return ranked
    return sort_by(values, mass, descending=True)
