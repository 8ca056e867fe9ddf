"""Staying out of the graphs of `torch.compile`, which cannot follow NumPy views, locks and kernels."""

import sys
from collections.abc import Callable
from typing import Any


def is_compiling() -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and torch.compiler.is_compiling()


def untraced(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a caller that `is_compiling`: `function`, run eagerly between two graphs."""
    return sys.modules["torch"].compiler.disable(function)
