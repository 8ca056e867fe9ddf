"""Dask collections: each chunk is read where it lives, and the states are merged in a tree."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._array import MISSING_TEXT, ArrayLike, to_host
from .._array.chunked import cut_alike, fold
from .._intake import Batch, Classes, ClassScores, Label, Positive, class_array, counted, stand_in, true_columns
from ..metrics._declare import Metric
from ..metrics._naming import Named
from .members import MetricSet
from .results import Results
from .stream import Streams


def _read(metrics: MetricSet, chunk: dict[str, Any]) -> Streams:
    return Streams({}).plus(metrics, Streams({}).arrange(metrics, chunk)).compacted()


def accumulate(metrics: MetricSet, given: dict[str, ArrayLike], chunks: list[Any] | None = None) -> Streams:
    return fold(partial(_read, metrics), Streams.merge, chunks or cut_alike(given))


def _survey(metrics: MetricSet, chunk: dict[str, Any]) -> tuple[Batch | None, set[Label]]:
    """A chunk without its rows, if it has labels to find, and those. Bad ones are left for the second pass."""
    ((member,),), batches = metrics.by_stream.values(), Streams({}).arrange(metrics, chunk).values()
    batch, state = next(iter(batches), None), member.definition.state
    if batch is None or batch.truth.ndim == 2 or batch.one_hot is not None or state.options is None:
        return None, set()
    keep, rows, seen = counted(batch, state.options.ignore_index), batch.rows, set()
    are_labels = batch.scores is None and member.metric.needs == "labels" and state.options.threshold is None
    for x in map(to_host, [batch.truth, batch.prediction][: 1 + are_labels]):
        values = np.unique_values(x if keep is None else x[to_host(keep)])
        seen |= {*(values[values % 1 == 0] if rows.text is None else rows.text[values]).tolist()} - {MISSING_TEXT}
    scores = batch.scores and ClassScores(np.empty((0, batch.scores.n_classes)))
    rows = replace(rows, truth=None, prediction=None, weight=None, extra=None, device=rows.device.emptied())
    return Batch(rows, None, None, scores), seen


def _classes(batch: Batch, seen: list[Label], metric: Metric, options: Any) -> Classes:
    """What a direct call makes of data with these labels."""
    if batch.scores is not None:
        text = class_array(seen) if isinstance(seen[0], str) else None
        rows = replace(batch.rows, text=text, arguments=metric.arguments, metric=metric.name, zero_based=False)
        batch = replace(batch, rows=rows, truth=np.array(seen) if text is None else np.arange(len(seen)))
        return Classes(true_columns(batch, options, may_choose=True).classes, declared=True)
    if len(seen) == 1:
        positive = 1 if isinstance(options.pos_label, Positive) else options.pos_label
        is_other = positive != seen[0] and isinstance(positive, str) == isinstance(seen[0], str)
        seen = sorted([*seen, positive if is_other else stand_in(seen[0])])
    return Classes(class_array(seen))


def call_by_chunks(metric: Metric, options: dict[str, Any], given: dict[str, ArrayLike]) -> Any:
    """A metric's direct call. For classification, a first pass finds the classes."""
    metrics = MetricSet({metric.name: Named(metric.name, metric, options, metric.declaration)}, None, None, direct=True)
    chunks, reading = cut_alike(given), metrics.members[metric.name].definition.state.options
    if reading is not None:
        batch, seen = fold(partial(_survey, metrics), lambda a, b: (a[0] or b[0], a[1] | b[1]), chunks)
        if batch is not None and seen:
            metrics.classes = _classes(batch, sorted(seen), metric, reading)
    if not (state := accumulate(metrics, given, chunks).compacted()).streams:
        raise ValueError(f"{metric.arguments[1]} is empty. Pass at least one row.")
    with state.where.scope():
        return Results.of(state, metrics, omit=False, unit="chunk").values()[metric.name]
