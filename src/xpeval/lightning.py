"""Metrics for Lightning's `self.log` and `self.log_dict`. Importing this module needs Torch and torchmetrics."""

import sys
from typing import Any

import torch
import torchmetrics
from torch.utils._pytree import tree_leaves
from torch.utils.data import BatchSampler, DistributedSampler

from ._array import ArrayLike
from .metrics._naming import MetricLike, MetricsLike
from .streaming import Accumulator
from .streaming.accumulator import Invalid

__all__ = ["Metric", "Metrics"]


class Metric(torchmetrics.Metric):  # type: ignore[misc]
    """One scalar metric, exact over the epoch and over all ranks. The truth comes first, as everywhere in xpeval.

    The rows with which `DistributedSampler` pads a validation or test set do not count. The state is not in buffers,
    so casting the module leaves it alone. After `persistent(True)` it is in the module's `state_dict`, which every
    rank must then call.

    Parameters
    ----------
    metric : name or function
        As for `Accumulator`.
    invalid : {"raise", "omit"}
        As for `Accumulator.compute`.
    group : torch.distributed.ProcessGroup, optional
        The ranks to reduce over. By default, all.
    **options
        Those of `Accumulator`.

    Examples
    --------
    >>> auc = Metric("roc_auc")
    >>> auc.update(torch.tensor([0, 1]), torch.tensor([0.2, 0.7]))
    >>> auc.half().compute()
    tensor(1., dtype=torch.float64)
    """

    _name, _is_persistent = "value", False
    _computed_together: dict[str, Any] | None = None

    def __init__(self, metric: MetricLike, *, invalid: Invalid = "raise", group: Any = None, **options: Any) -> None:
        self._start(Accumulator({self._name: metric}, **options), self._name, invalid, group, None)

    def _start(self, accumulator: Accumulator, name: str, invalid: Invalid, group: Any, together: Any) -> "Metric":
        super().__init__(compute_with_cache=False, sync_on_compute=False)
        declared = accumulator._metrics.members[name].metric
        if not declared.is_scalar:
            raise ValueError(f"{declared.name} is not a single number, which self.log needs. Use an Accumulator.")
        self.accumulator, self._name, self._invalid, self._group = accumulator, name, invalid, group
        self._computed_together = together
        object.__setattr__(self, "higher_is_better", declared.higher_is_better)  # torchmetrics refuses assignment
        return self

    def update(self, y_true: ArrayLike, y_pred: ArrayLike, **batch: ArrayLike) -> None:
        """As `Accumulator.update`: it never waits for the GPU."""
        self._forget()
        if (rows := _without_padding({"y_true": y_true, "y_pred": y_pred, **batch})) is not None:
            self.accumulator.update(**rows)

    def forward(self, y_true: ArrayLike, y_pred: ArrayLike, **batch: ArrayLike) -> torch.Tensor:
        """Update, and return this batch's own value for `on_step=True`: NaN if it has none. This does wait."""
        return self._keep_step(self._step(y_true, y_pred, batch))

    def _step(self, y_true: ArrayLike, y_pred: ArrayLike, batch: dict[str, ArrayLike]) -> dict[str, Any]:
        self._forget()
        rows = _without_padding({"y_true": y_true, "y_pred": y_pred, **batch})
        return {} if rows is None else self.accumulator._step(self._invalid, **rows)

    def _keep_step(self, values: dict[str, Any]) -> torch.Tensor:
        self._update_count += 1
        self._forward_cache = torch.as_tensor(values.get(self._name, torch.nan), device=self.device)
        return self._forward_cache

    def _forget(self) -> None:
        if self._computed_together:
            self._computed_together.clear()

    def compute(self) -> torch.Tensor:
        """The value over the rows of every rank, each of which must call this."""
        values = {} if self._computed_together is None else self._computed_together
        if self._name not in values:
            values |= self.accumulator.all_reduce(self._group).compute(invalid=self._invalid)
        return torch.as_tensor(values.pop(self._name), device=self.device)

    def _wrap_compute(self, compute: Any) -> Any:
        return compute  # torchmetrics would only warn on a rank without rows, where that is no mistake

    def reset(self) -> None:
        super().reset()
        self._forget()
        self.accumulator.reset()

    def persistent(self, mode: bool = False) -> None:
        """Whether the rows so far are saved in `state_dict`, so that an epoch can be resumed."""
        self._is_persistent = mode

    def state_dict(self, destination: Any = None, prefix: str = "", keep_vars: bool = False) -> dict[str, Any]:
        destination = super().state_dict(destination, prefix, keep_vars)
        if self._is_persistent:  # only one rank's is written, so it holds the rows of all
            destination[f"{prefix}accumulator"] = self.accumulator.all_reduce(self._group).state_dict()
        return destination

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *arguments: Any) -> None:
        if (state := state_dict.pop(f"{prefix}accumulator", None)) is not None:
            self._forget()
            self.accumulator.load_state_dict(state)
            if _is_distributed() and torch.distributed.get_rank(self._group) > 0:  # every rank loads the same rows
                self.accumulator.reset()
        super()._load_from_state_dict(state_dict, prefix, *arguments)


class Metrics(torch.nn.ModuleDict):  # type: ignore[misc]
    """Several scalar metrics on one state, for `self.log_dict`. Each batch is read once for all of them.

    Parameters
    ----------
    metrics : metric, list, or dict by display name
        As for `Accumulator`.
    prefix : str
        Goes before each name, as in `"val_"`.
    invalid, group, **options
        As for `Metric`.

    Examples
    --------
    >>> metrics = Metrics(["accuracy", "roc_auc"], threshold=0.5, prefix="val_")
    >>> metrics.update(torch.tensor([0, 1]), torch.tensor([0.2, 0.4]))
    >>> metrics.compute()
    {'val_accuracy': tensor(0.5000, dtype=torch.float64), 'val_roc_auc': tensor(1., dtype=torch.float64)}
    """

    def __init__(
        self, metrics: MetricsLike, *, prefix: str = "", invalid: Invalid = "raise", group: Any = None, **options: Any
    ) -> None:
        super().__init__()
        self.accumulator, together = Accumulator(metrics, **options), dict[str, Any]()
        for name in self.accumulator._metrics.members:
            # Not through `add_module`, which refuses such names as "type" and "recall@0.5".
            self._modules[prefix + name] = object.__new__(Metric)._start(
                self.accumulator, name, invalid, group, together
            )

    @property
    def _first(self) -> Metric:
        return next(iter(self.values()))

    def update(self, y_true: ArrayLike, y_pred: ArrayLike, **batch: ArrayLike) -> None:
        """As `Accumulator.update`: it never waits for the GPU."""
        self._first.update(y_true, y_pred, **batch)

    def forward(self, y_true: ArrayLike, y_pred: ArrayLike, **batch: ArrayLike) -> dict[str, torch.Tensor]:
        """Update, and return this batch's own values, as `Metric` does."""
        values = self._first._step(y_true, y_pred, batch)
        return {name: metric._keep_step(values) for name, metric in self.items()}

    def compute(self) -> dict[str, torch.Tensor]:
        """The values over the rows of every rank, each of which must call this."""
        return {name: metric.compute() for name, metric in self.items()}

    def reset(self) -> None:
        """Forget every row. Lightning does this after each epoch in which they were logged."""
        self._first.reset()

    def persistent(self, mode: bool = False) -> None:
        """As `Metric.persistent`."""
        self._first.persistent(mode)


def _is_distributed() -> bool:
    return bool(torch.distributed.is_available() and torch.distributed.is_initialized())


def _evaluation_step() -> tuple[Any, int] | None:
    """The loader and the number of the batch that Lightning is validating or testing. It tells a metric neither."""
    frame = sys._getframe()
    while frame.f_back is not None:
        frame = frame.f_back
        if frame.f_code.co_name == "_evaluation_step" and "lightning" in frame.f_globals["__name__"]:
            step = frame.f_locals
            trainer = step["self"].trainer
            loaders = tree_leaves(trainer.test_dataloaders if trainer.testing else trainer.val_dataloaders)
            return loaders[step["dataloader_idx"]], step["batch_idx"]
    return None


def _without_padding(rows: dict[str, Any]) -> dict[str, Any] | None:
    """A batch less the repeat that `DistributedSampler` adds to the end of a rank's share, if anything is left."""
    if not _is_distributed() or rows.get("ids") is not None or (step := _evaluation_step()) is None:
        return rows
    loader, number = step
    batcher = getattr(loader, "batch_sampler", None)
    sampler = getattr(batcher or loader, "sampler", None)
    if not isinstance(sampler, DistributedSampler) or type(sampler).__len__ is not DistributedSampler.__len__:
        return rows
    n_longer = len(sampler.dataset) % sampler.num_replicas
    if not n_longer or sampler.drop_last or number < len(loader) - 1:
        return rows
    n_items = (
        1 if batcher is None else len(sampler) - number * batcher.batch_size if type(batcher) is BatchSampler else 0
    )
    if n_items > getattr(batcher, "batch_size", 1):  # the loader has dropped its last batch
        return rows
    if n_items != 1 and (n_items == 0 or tuple(torch.as_tensor(rows["y_pred"]).shape[:1]) != (n_items,)):
        raise ValueError(
            "DistributedSampler has padded this set with repeated rows, and the batch that was passed does not show "
            "which they are. Give the DataLoader sampler=xpeval.torch.UnpaddedSampler(dataset, shuffle=False), or "
            "pass ids= to update."
        )
    if sampler.rank < n_longer:
        return rows
    return None if n_items == 1 else {k: x if x is None else x[:-1] for k, x in rows.items()}
