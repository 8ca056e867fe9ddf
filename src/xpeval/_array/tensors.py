"""Torch's many kinds of tensor, as plain dense ones."""

import sys
from typing import Any


def plain_tensor(x: Any, name: str) -> Any:
    """The values of a distributed, masked or quantized tensor. Masked ones are NaN. A nested tensor is refused."""
    torch = sys.modules["torch"]
    if x.is_nested:
        raise TypeError(
            f"{name} is a nested tensor, whose rows differ in length. To score all their entries together, pass "
            f"torch.cat({name}.unbind()) for each such argument."
        )
    if x.is_quantized:
        return x.dequantize()
    if type(x) is torch.Tensor:
        return x
    if isinstance(x, torch.masked.MaskedTensor):
        values, present = x.get_data().to_dense(), x.get_mask().to_dense()
        if present.all():
            return values
        return (values if values.is_floating_point() else values.float()).masked_fill(~present, float("nan"))
    distributed = sys.modules.get("torch.distributed.tensor")
    if distributed is not None and isinstance(x, distributed.DTensor):
        # Gathering it here would hang a program in which only one rank scores.
        if x.device_mesh.size() > 1 and not all(placement.is_replicate() for placement in x.placements):
            raise ValueError(
                f"{name} is a DTensor of which this rank holds only a part. On every rank, pass {name}.full_tensor()."
            )
        local = x.to_local()
        return local.wait() if hasattr(local, "wait") else local
    return x
