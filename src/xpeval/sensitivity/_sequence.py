"""Independent scrambles of Sobol's sequence."""

from collections.abc import Iterator

import numpy as np

_BITS = 30


def scrambled_points(
    n_inputs: int, n_scrambles: int, length: int, block: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """`length` pairs of points from each scramble in turn, as `(block, 2, inputs)` shares. The counts are powers of 2.

    The scramble is Matousek's: a random triangular matrix on the digits, and a random shift. SciPy has it too, but
    takes longer to set one up than a cheap model takes to run on it.
    """
    n_dimensions = 2 * n_inputs
    # Neighbouring dimensions are the most even together, so an input's two points take a pair of them.
    dimensions = np.arange(n_dimensions).reshape(n_inputs, 2).T.ravel()
    directions = _directions(n_dimensions, length)[:, None, dimensions]
    depth = len(directions)
    shifts, *noise = rng.integers(2**_BITS, size=(1 + depth, n_scrambles, n_dimensions), dtype=np.int32)
    scrambled = np.zeros((depth, n_scrambles, n_dimensions), np.int32)
    for digit in range(depth):
        place = _BITS - 1 - digit
        scrambled ^= (directions >> place & 1) * (1 << place | noise[digit] >> digit + 1)

    near = min(block, length).bit_length() - 1
    starts = _span(shifts, scrambled[near:]).reshape(-1, n_dimensions)
    together = max(1, block // length)
    for first in range(0, len(starts), together):
        scramble = (first << near) // length
        points = _span(starts[first : first + together], scrambled[:near, scramble : scramble + together])
        # The middle of each cell, since a quantile at 0 may be infinite.
        yield (points.reshape(-1, 2, n_inputs) + 0.5) * 2.0**-_BITS


def _directions(n_dimensions: int, length: int) -> np.ndarray:
    """`(log2(length), dimensions)` whole numbers, whose exclusive ors are the first `length` points."""
    from scipy.stats.qmc import Sobol

    sequence, directions = Sobol(n_dimensions, scramble=False, bits=_BITS), []
    for digit in range(length.bit_length() - 1):
        sequence.fast_forward(2**digit - sequence.num_generated)
        directions.append(sequence.random(1)[0] * 2**_BITS)
    return np.array(directions, np.int32).reshape(-1, n_dimensions)


def _span(starts: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """`(scrambles, 2 ** directions, dimensions)`: each start, combined with every subset of its directions."""
    points = np.empty((len(starts), 2 ** len(directions), starts.shape[1]), np.int32)
    points[:, 0] = starts
    for digit, direction in enumerate(directions):
        np.bitwise_xor(points[:, : 2**digit], direction[:, None], out=points[:, 2**digit : 2 ** (digit + 1)])
    return points
