"""From arranged elements to a batch that states can read."""

from dataclasses import replace

from .batch import Batch
from .classes import one_hot_classes
from .faults import WEIGHT
from .one_hot import class_indices, doubt_grid
from .options import Options
from .padding import without_padding


def prepare(batch: Batch, options: Options | None) -> Batch:
    """The steps that read values, and that every metric with these `options` needs. Those are None for regression."""
    if batch.flags is not None and batch.weight is not None:  # a call has checked its weights on taking them in
        batch.require(batch.weight, WEIGHT, "sample_weight")
    if options is None:
        return batch  # a bad weight spoils the sums, which then have it checked
    batch.rows.check_weight()
    if batch.grid is not None:
        doubt_grid(batch)
    if batch.one_hot is not None:
        classes = batch.classes or one_hot_classes(batch, options)
        batch = replace(batch, truth=class_indices(batch.one_hot, options.ignore_index), classes=classes)
    if options.ignore_index is None:
        return batch
    batch.known["ignore_index"] = options.ignore_index
    return without_padding(batch, options.ignore_index)
