"""How much a GPU has room for."""

import sys
from time import monotonic

import array_api_compat as compat

from .backend import Array, is_tensor

_BYTES_PER_ELEMENT = 2**10
"""The hungriest work, binning the scores of weighted columns, takes two thirds of this for an element of a block."""
_LEAST = 2**16
_FRESH_SECONDS = 0.1
_seen: dict[str, tuple[float, int]] = {}


def _free_bytes(like: Array) -> int | None:
    """What the driver has left, and what the library has cached. Neither figure waits for the GPU."""
    if is_tensor(like) and like.is_cuda:
        cuda, device = sys.modules["torch"].cuda, like.device
        return cuda.mem_get_info(device)[0] + cuda.memory_reserved(device) - cuda.memory_allocated(device)
    if compat.is_cupy_array(like):
        with like.device as device:
            return device.mem_info[0] + sys.modules["cupy"].get_default_memory_pool().free_bytes()
    return None


def affordable(like: Array) -> int:
    """The most elements, a power of 2, in a block that fits the free memory of `like`'s device, if that is known."""
    key, now = str(like.device), monotonic()
    if key not in _seen or now - _seen[key][0] >= _FRESH_SECONDS:  # asking takes longer than a small update
        free = _free_bytes(like)
        elements = sys.maxsize if free is None else max(_LEAST, free // _BYTES_PER_ELEMENT)
        _seen[key] = now, 2 ** (elements.bit_length() - 1)
    return _seen[key][1]
