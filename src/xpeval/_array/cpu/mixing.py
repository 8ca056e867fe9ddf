"""SplitMix64, from which the kernels take their random bits and their hashes."""

import numpy as np
from numpy import uint64 as u64

from .jit import inline

GOLDEN = u64(0x9E3779B97F4A7C15)


@inline
def scramble(z: np.uint64) -> np.uint64:
    """All but the last step, which leaves the high bits as they are."""
    z = (z ^ (z >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    return (z ^ (z >> u64(27))) * u64(0x94D049BB133111EB)


@inline
def mix(z: np.uint64) -> np.uint64:
    z = scramble(z)
    return z ^ (z >> u64(31))
