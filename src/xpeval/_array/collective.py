"""The one collective that `torch.distributed` is asked for."""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from .backend import Array, is_tensor


def gather_objects(make: Callable[[], Any], group: Any, like: Array) -> list[Any] | None:
    """`make()` from every rank, in their order. None outside a distributed run."""
    torch = sys.modules.get("torch")
    if torch is None or not (torch.distributed.is_available() and torch.distributed.is_initialized()):
        return None
    gathered: list[Any] = [None] * torch.distributed.get_world_size(group)
    # NCCL sends objects through the current GPU, which must be this rank's own.
    with torch.cuda.device(like.device) if is_tensor(like) and like.is_cuda else nullcontext():
        torch.distributed.all_gather_object(gathered, make(), group)
    return gathered
