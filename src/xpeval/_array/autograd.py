"""Torch models: calling one without changing it, and its derivatives."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np

from .backend import is_tensor


def is_module(model: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(model, torch.nn.Module)


def module_input(module: Any, data: Any) -> Any:
    """`data` as a tensor on the module's device. Floats, and anything that was no tensor, take its dtype too."""
    torch = sys.modules["torch"]
    like = next((x for x in chain(module.parameters(), module.buffers()) if x.is_floating_point()), None)
    if not is_tensor(data):
        data = torch.from_numpy(np.array(data, np.float64, order="C"))
    return data if like is None else data.to(like.device, like.dtype if data.is_floating_point() else None)


@contextmanager
def evaluating(model: object) -> Iterator[None]:
    """A context in which a module drops nothing, updates no statistics and builds no graph."""
    if not is_module(model):
        yield
        return
    module: Any = model
    modes = [(part, part.training) for part in module.modules()]
    try:
        module.eval()
        with sys.modules["torch"].no_grad():
            yield
    finally:
        for part, training in modes:
            part.training = training


def jacobian(function: Callable[[Any], Any], row: Any) -> tuple[Any, Any] | None:
    """The output for a `(1, inputs)` tensor and its `(outputs, inputs)` derivatives, or None if no graph joins them."""
    torch = sys.modules["torch"]
    with torch.inference_mode(False), torch.enable_grad():
        row = row.detach().clone().requires_grad_()
        output = function(row.clone())  # the model may write to its argument, which a leaf forbids
        if not is_tensor(output) or not output.requires_grad:
            return None
        # Unlike `backward`, this leaves the parameters' gradients alone.
        rows = [torch.autograd.grad(one, row, retain_graph=True, allow_unused=True)[0] for one in output.reshape(-1)]
        return None if not rows or rows[0] is None else (output.detach(), torch.cat(rows))
