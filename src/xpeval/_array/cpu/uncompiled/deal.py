"""Dealing rows into parts."""

import numpy as np
from numpy import ndarray

from ...portable.deal import Stream, stratified_keys


def undrawn(drawn: ndarray) -> ndarray:
    missed = np.ones(drawn.size, np.bool)
    missed[drawn] = False
    return missed.nonzero()[0]


def deal(stream: Stream | None, stratum: ndarray | None, quotas: ndarray, like: ndarray) -> ndarray:
    keys, n_parts = stratified_keys(stream, stratum, quotas, like), quotas.shape[1]
    if quotas.shape == (1, 2) and quotas[0, 1]:  # one cut needs no sort
        return (keys >= np.partition(keys, quotas[0, 0])[quotas[0, 0]]).view(np.uint8)
    part = np.empty(keys.size, np.uint8 if n_parts < 256 else np.int64)
    part[keys.argsort()] = (np.arange(quotas.size) % n_parts).astype(part.dtype).repeat(quotas.ravel())
    return part
