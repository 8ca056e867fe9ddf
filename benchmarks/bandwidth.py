"""How long memory takes to deliver a call's inputs, which no way of making the call can beat."""

from time import perf_counter

import numpy as np


def one_read(arrays):
    """The best time to add up the arrays' bytes as integers, on all of Torch's threads."""
    import torch

    flat = [
        np.ascontiguousarray(x).reshape(-1).view(np.uint8)
        for x in arrays
        if isinstance(x, np.ndarray) and x.dtype != object
    ]
    words = [torch.from_numpy(x[: x.size // 8 * 8].view(np.int64)) for x in flat]
    times = []
    for _ in range(10):
        start = perf_counter()
        for x in words:
            x.sum()
        times.append(perf_counter() - start)
    return min(times)
