"""A metric that Lightning's `self.log` accepts. Importing this module needs Torch and torchmetrics."""

from copy import copy
from typing import Any

import torch
import torchmetrics

from ._array import ArrayLike
from .metrics._naming import MetricLike, resolve
from .streaming import Accumulator
from .streaming.accumulator import Invalid

__all__ = ["Metric"]


class Metric(torchmetrics.Metric):  # type: ignore[misc]
    """One scalar metric, exact over the epoch and over all ranks. The truth comes first, as everywhere in xpeval.

    The keywords are `Accumulator`'s, `compute`'s `invalid`, and the `torch.distributed` group. The state is not in
    buffers, so casting the module leaves it alone.

    >>> auc = Metric("roc_auc")
    >>> auc.update(torch.tensor([0, 1]), torch.tensor([0.2, 0.7]))
    >>> auc.half().compute()
    tensor(1., dtype=torch.float64)
    """

    def __init__(self, metric: MetricLike, *, invalid: Invalid = "raise", group: Any = None, **options: Any) -> None:
        super().__init__(compute_with_cache=False, sync_on_compute=False)
        self.accumulator, self._invalid, self._group = Accumulator({"value": metric}, **options), invalid, group
        declared = resolve(metric).metric
        if declared is None or not declared.is_scalar:
            raise ValueError(f"metric={metric!r} is not a single number, which self.log needs. Use an Accumulator.")
        object.__setattr__(self, "higher_is_better", declared.higher_is_better)  # torchmetrics refuses assignment

    def update(self, y_true: ArrayLike, y_pred: ArrayLike, **batch: ArrayLike) -> None:
        """As `Accumulator.update`: it never waits for the GPU."""
        self.accumulator.update(y_true, y_pred, **batch)

    def forward(self, y_true: ArrayLike, y_pred: ArrayLike, **batch: ArrayLike) -> torch.Tensor:
        """Update, and return this batch's own value for `on_step=True`: NaN if it has none. This does wait."""
        self.update(y_true, y_pred, **batch)
        alone = copy(self.accumulator)
        alone.reset()
        alone.update(y_true, y_pred, **batch)
        try:
            value = alone._compute(self._invalid, "batch", "quiet")["value"]
        except ValueError:  # the epoch's compute says why, on every rank at once
            value = torch.nan
        self._forward_cache = torch.as_tensor(value, device=self.device)
        return self._forward_cache

    def compute(self) -> torch.Tensor:
        reduced = self.accumulator.all_reduce(self._group)
        return torch.as_tensor(reduced.compute(invalid=self._invalid)["value"], device=self.device)

    def reset(self) -> None:
        super().reset()
        self.accumulator.reset()
