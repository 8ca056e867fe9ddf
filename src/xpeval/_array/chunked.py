"""Dask's arrays and frames, as chunks of rows. Importing this module needs Dask."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import dask
import dask.array as da
import numpy as np

from .convert import as_array, is_chunked, shuffles_behind, unsettled_order

_FAN_IN = 8


def cut_alike(given: dict[str, Any]) -> list[Any]:
    """Delayed dicts of the arguments, cut alike along axis 0 and whole along the others."""
    arguments = {name: x for name, x in given.items() if x is not None}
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


def fold(read: Callable[..., Any], join: Callable[..., Any], chunks: list[Any]) -> Any:
    """`read` each chunk where it lives, and `join` the results in order, as a tree."""
    parts = [*map(dask.delayed(read, name="read"), chunks)]
    while len(parts) > 1:
        parts = [dask.delayed(reduce)(join, parts[i : i + _FAN_IN]) for i in range(0, len(parts), _FAN_IN)]
    return parts[0].compute()
