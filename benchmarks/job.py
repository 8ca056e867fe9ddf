"""What a benchmark is made of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any


def unchanged(*data):
    return data


@dataclass
class Peer:
    """Another library's way to do a job."""

    name: str
    module: str
    run: Callable[..., Any]
    """Takes the imported module, and then the data."""
    prepare: Callable[..., tuple] = unchanged
    """Puts the data in the form that the peer likes best. It is not timed."""
    tensors: bool = False
    """Whether it takes Torch tensors, and so also runs on CUDA."""
    share: float = 1.0
    """If it is too slow to do the whole job, the part that it does. Its time is scaled up by that."""
    tolerance: float | None = None
    """Where it computes in less precision than the job asks for."""

    def load(self):
        return import_module(self.module)


@dataclass
class Job:
    name: str
    data: Callable[[], tuple]
    """Makes the arguments. NumPy arrays among them are moved to each backend."""
    ours: Callable[..., Any]
    """Returns numbers, or a tuple of them, as does each peer."""
    peers: list[Peer] = field(default_factory=list)
    target: float | None = None
    """The least ratio that is aimed for on the CPU."""
    tolerance: float = 1e-9
    host_only: bool = False
    """Whether the data is of a kind, such as a data frame, that has no other backend."""
    group: str = "main"
