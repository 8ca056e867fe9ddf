"""Dask collections: each chunk is read where it lives, and the states are merged in a tree."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import dask
import dask.array as da
import numpy as np

from .._array import MISSING_TEXT, ArrayLike, as_array, is_chunked, shuffles_behind, to_host, unsettled_order
from .._intake import Batch, Classes, ClassScores, Label, Positive, class_array, counted, stand_in, true_columns
from ..metrics._declare import Metric, export
from ..metrics._naming import Named
from .members import MetricSet
from .results import Results
from .streams import Streams

_FAN_IN = 8


def _chunks(arguments: dict[str, ArrayLike]) -> list[Any]:
    """Delayed dicts of the arguments, cut alike along axis 0 and whole along the others."""
    frames = {name: x for name, x in arguments.items() if hasattr(x, "map_partitions")}
    lengths: tuple[int, ...] = ()
    pieces: list[Any] = []
    if frames and len({x.npartitions for x in frames.values()}) == 1:
        # Converted apart, two columns of one shuffled frame would come back in different row orders.
        first, *others = frames.values()
        together = first.map_partitions(_boxed, [*frames], *others, meta=(None, object), align_dataframes=False)
        pieces = [dask.delayed(_unboxed)(box) for box in together.to_delayed()]
        (sizes,) = dask.compute([dask.delayed(_sizes)(piece) for piece in pieces]) if len(arguments) > 1 else ([],)
        lengths = tuple(own[0] for own in sizes if len(own) == 1)
        pieces = pieces if len(lengths) == len(sizes) else []
    arrays = {}
    for name, x in arguments.items():
        if not (pieces and name in frames):
            x = x.to_dask_array(lengths=True) if name in frames else x
            x = x if is_chunked(x) else da.from_array(as_array(x, name), chunks=-1)
            arrays[name] = x.copy().compute_chunk_sizes() if np.isnan(x.shape).any() else x
    shuffles = {name: shuffles_behind(x) for name, x in arguments.items()} if arrays else {}
    if len({*shuffles.values()}) > 1:
        raise unsettled_order(next(name for name, own in shuffles.items() if own))
    if not pieces:
        lengths = next(arrays[name] for name in ("y_pred", "y_true") if is_chunked(arguments.get(name))).chunks[0]
    for name, x in arrays.items():
        if x.shape[:1] != (sum(lengths),):
            raise ValueError(
                f"{name} has shape {x.shape}, but the others have {sum(lengths)} rows. Pass equal lengths."
            )
    cut = {name: x.rechunk((lengths, *x.shape[1:])).to_delayed().ravel() for name, x in arrays.items()}
    columns = {name: [*x.columns] for name, x in frames.items() if name in arrays and x.ndim == 2}
    return [
        dask.delayed(_gathered)(pieces[i] if pieces else {}, {name: x[i] for name, x in cut.items()}, columns)
        for i in range(len(pieces or lengths))
    ]


def _boxed(first: Any, names: list[str], *others: Any) -> Any:
    return type(first.index.to_series())([dict(zip(names, (first, *others), strict=True))])


def _unboxed(box: Any) -> dict[str, Any]:
    return box.iloc[0]


def _sizes(piece: dict[str, Any]) -> list[int]:
    return [*{len(x) for x in piece.values()}]


def _gathered(frames: dict[str, Any], arrays: dict[str, Any], columns: dict[str, list[Any]]) -> dict[str, Any]:
    if columns:
        import pandas

        arrays = arrays | {name: pandas.DataFrame(arrays[name], columns=own) for name, own in columns.items()}
    return frames | arrays


def _tree(join: Callable[..., Any], parts: list[Any]) -> Any:
    while len(parts) > 1:
        parts = [dask.delayed(reduce)(join, parts[i : i + _FAN_IN]) for i in range(0, len(parts), _FAN_IN)]
    return parts[0].compute()


def _arrived(metrics: MetricSet, chunk: dict[str, Any]) -> Any:
    per_row = {name: x for name, x in chunk.items() if name not in ("y_true", "y_pred")}
    return Streams({}).arrive(metrics, chunk.get("y_true"), chunk["y_pred"], per_row)


def _read(metrics: MetricSet, chunk: dict[str, Any]) -> Streams:
    return Streams({}).plus(metrics, _arrived(metrics, chunk)).compacted()


def accumulate(metrics: MetricSet, y_true: ArrayLike, y_pred: ArrayLike, per_row: dict[str, ArrayLike]) -> Streams:
    given = {name: x for name, x in ({"y_true": y_true, "y_pred": y_pred} | per_row).items() if x is not None}
    return _accumulate(metrics, _chunks(given))


def _accumulate(metrics: MetricSet, chunks: list[Any]) -> Streams:
    return _tree(Streams.merge, [*map(dask.delayed(partial(_read, metrics), name="read"), chunks)])


def _survey(metrics: MetricSet, chunk: dict[str, Any]) -> tuple[Batch | None, set[Label]]:
    """A chunk without its rows, if it has labels to find, and those. Bad ones are left for the second pass."""
    ((member,),), batches = metrics.by_stream.values(), _arrived(metrics, chunk).batches.values()
    batch, state = next(iter(batches), None), member.definition.state
    if batch is None or batch.truth.ndim == 2 or batch.one_hot is not None or state.options is None:
        return None, set()
    keep, rows, seen = counted(batch, state.options.ignore_index), batch.rows, set()
    are_labels = batch.scores is None and member.metric.needs == "labels" and state.options.threshold is None
    for x in map(to_host, [batch.truth, batch.prediction][: 1 + are_labels]):
        values = np.unique_values(x if keep is None else x[to_host(keep)])
        seen |= {*(values[values % 1 == 0] if rows.text is None else rows.text[values]).tolist()} - {MISSING_TEXT}
    scores = batch.scores and ClassScores(np.empty((0, batch.scores.n_classes)))
    return Batch(
        replace(rows, truth=None, prediction=None, weight=None, extra=None, device=rows.device.emptied()),
        None,
        None,
        scores,
    ), seen


def _both(first: Any, second: Any) -> Any:
    return first[0] or second[0], first[1] | second[1]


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


def call_by_chunks(
    metric: Metric, options: dict[str, Any], y_true: ArrayLike, y_pred: ArrayLike, per_row: dict[str, ArrayLike]
) -> Any:
    """A metric's direct call. For classification, a first pass finds the classes."""
    metrics = MetricSet({metric.name: Named(metric.name, metric, options, metric.declaration)}, None, None, direct=True)
    given = {name: x for name, x in ({"y_true": y_true, "y_pred": y_pred} | per_row).items() if x is not None}
    chunks, reading = _chunks(given), metrics.members[metric.name].definition.state.options
    if reading is not None:
        batch, seen = _tree(_both, [*map(dask.delayed(partial(_survey, metrics), name="survey"), chunks)])
        if batch is not None and seen:
            metrics.classes = _classes(batch, sorted(seen), metric, reading)
    state = _accumulate(metrics, chunks).compacted()
    if not state.streams:
        raise ValueError(f"{metric.arguments[1]} is empty. Pass at least one row.")
    with state.where.scope():
        results = Results.of(state.streams[metric.name], state.where, omit=False, unit="chunk")
        return export(results.value(metrics.members[metric.name]), state.where)
