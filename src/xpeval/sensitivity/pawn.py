"""PAWN from given data."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from .._array import (
    Array,
    ArrayLike,
    Device,
    as_array,
    block_size,
    column_names,
    compact,
    device_of,
    follow,
    group_distances,
    is_text,
    namespace,
    parallel_map,
    ranking,
    spans,
    threads_for,
    to_host,
)
from .._intake import as_count, check_choice, first_offender, refuse_non_finite
from .._progress import progress_bar
from ..uncertainty.engine import as_settings
from ._inputs import Inputs, common_device, split_missing
from ._reading import read_inputs
from ._reference import Reference
from ._significance import Evidence, Resampler
from ._slices import check_slice_count, equal_slices, slice_per_value
from .by_input import exporter, stacked
from .pawn_result import STATISTICS, PawnResult, Profile, Statistic, assemble

_SHARING_DRAWS = 16
"""The inputs in a block when resampling. Each block draws the resamples again, and holds its inputs' slices."""


def pawn(
    X: ArrayLike,
    y: ArrayLike,
    *,
    n_slices: int = 10,
    categorical: Any = None,
    missing: Literal["raise", "slice"] = "raise",
    names: Iterable[Any] | None = None,
    statistic: Statistic = "median",
    n_resamples: int = 0,
    confidence_level: float = 0.95,
    random_state: int | np.random.Generator | None = None,
    progress: bool | None = None,
) -> PawnResult:
    """Rank inputs by how far the output's distribution moves within slices of each (Pianosi and Wagener's PAWN).

    `X` is `(rows, inputs)`, as an array or a data frame, and `y` is `(rows,)` or `(rows, outputs)`. Each input is
    cut into `n_slices` slices, as equal as ties allow, and each slice's outputs are compared with all the outputs
    by the exact Kolmogorov-Smirnov distance. An input with at most `n_slices` distinct values gets a slice for
    each, as do text columns and those in `categorical` (names, positions or a mask). With `missing="slice"`, an
    input's missing values form one more slice.

    `statistic` ranks the inputs. With `n_resamples`, it gets a bias-corrected bootstrap interval, and a
    permutation test for each input's own slice sizes at the level `1 - confidence_level`.

    >>> X = [[0, 1], [1, 0], [2, 1], [3, 0], [4, 0], [5, 1]]
    >>> pawn(X, [0, 0, 0, 1, 2, 3], n_slices=3, names=["dose", "site"])
    PAWN indices, ranked by median KS
    input  minimum    mean  median  maximum
    dose    0.3333     0.5     0.5   0.6667
    site    0.1667  0.1667  0.1667   0.1667
    """
    check_slice_count("n_slices", n_slices := as_count("n_slices", n_slices, 2))
    check_choice("missing", missing, ("raise", "slice"))
    check_choice("statistic", statistic, STATISTICS)
    n_resamples, level, _, rng = as_settings(n_resamples, confidence_level, "percentile", random_state, optional=True)
    inputs = read_inputs(X, "X", categorical, names)
    outputs, output_names, device = _read_outputs(y, inputs)
    work = 2 * n_resamples * len(inputs.names) * len(outputs)

    with device.scope(), progress_bar(work, "pawn", progress) if work else nullcontext() as bar:
        references = [Reference(output) for output in outputs]
        standings = [reference.standing for reference in references]
        resamplers = [Resampler(s, statistic, n_resamples, 1 - level, rng, bar) for s in standings if work]
        like, threads = outputs[0], threads_for(outputs[0])

        def study(block: slice) -> tuple[list[Profile], list[list[Evidence]]]:
            sliced = parallel_map(
                lambda index: _slice(inputs, index, n_slices, missing, like),
                range(block.start, block.stop),
                threads,
            )
            return _profile(sliced, references, resamplers)

        size = _SHARING_DRAWS if work else block_size(like) // (4 * inputs.n_rows)
        # Resampling shares its own work among the threads.
        blocks = parallel_map(study, spans(len(inputs.names), size), 1 if work else threads)
        profiles = [profile for block, _ in blocks for profile in block]
        result = assemble(inputs.names, output_names, profiles, references, n_slices, statistic, device)
        if not work:
            return result
        evidence = np.concatenate([found for _, found in blocks], axis=1).transpose(2, 0, 1)
        low, high, pvalue, threshold = map(exporter(device, output_names), evidence)
        return replace(result, low=low, high=high, pvalue=pvalue, null_threshold=threshold, confidence_level=level)


def _read_outputs(y: ArrayLike, inputs: Inputs) -> tuple[list[Array], list[Any] | None, Device]:
    table = as_array(y, "y")
    if is_text(table):
        raise TypeError("y holds text, which has no CDF. Pass numbers, such as a class's probability or y == label.")
    if table.ndim not in (1, 2) or table.shape[0] != inputs.n_rows or 0 in table.shape:
        raise ValueError(
            f"y has shape {tuple(table.shape)}, but X has {inputs.n_rows} rows. "
            "Pass an output, or a row of outputs, for each row of X."
        )
    device = common_device(inputs.device, device_of(y, table))
    table = follow(table, device.like, "y", "X")
    outputs = [table] if table.ndim == 1 else [table[:, i] for i in range(table.shape[1])]
    given = column_names(y)
    names = given or [f"y{i}" for i in range(len(outputs))]
    for name, output in zip(names, outputs, strict=True):
        refuse_non_finite(output, f"Column {name!r} of y" if given or len(outputs) > 1 else "y")
    return outputs, names if len(outputs) > 1 else None, device


class _Sliced(NamedTuple):
    groups: Array
    """`(rows,)`: each row's slice."""
    sizes: np.ndarray
    conditions: list[Any]


def _slice(inputs: Inputs, index: int, n_slices: int, missing: str, like: Array) -> _Sliced:
    column = inputs.column(index)
    values = compact(follow(column.values, like, "X", "y"))
    xp = namespace(values)
    present, absent = split_missing(values)
    if absent is not None and missing == "raise":
        raise ValueError(
            f"{inputs.describe(index)} holds NaN or a missing value in row {first_offender(values, absent)[1]}. "
            'Remove or fill such rows, or pass missing="slice" to give them a slice of their own.'
        )
    if not present.shape[0]:
        return _Sliced(xp.zeros(values.shape, dtype=xp.uint8, device=values.device), np.array(values.shape), [None])

    ranked = ranking(present)
    is_categorical = index in inputs.categorical
    bounds, low, high = (
        slice_per_value(ranked, inputs.describe(index)) if is_categorical else equal_slices(ranked, n_slices)
    )
    sizes = bounds[1:] - bounds[:-1]
    conditions = [a if a == b else (a, b) for a, b in zip(column.shown(low), column.shown(high), strict=True)]
    if absent is None:
        return _Sliced(ranked.bucketize(high), sizes, conditions)
    groups = xp.full(values.shape, sizes.size, dtype=xp.int32, device=values.device)
    groups[~absent] = xp.astype(ranked.bucketize(high), xp.int32)
    return _Sliced(groups, np.append(sizes, inputs.n_rows - bounds[-1]), [*conditions, None])


def _profile(
    sliced: list[_Sliced], references: list[Reference], resamplers: list[Resampler]
) -> tuple[list[Profile], list[list[Evidence]]]:
    """A block of inputs against each output."""
    sizes = np.zeros((len(sliced), max(one.sizes.size for one in sliced)), np.int64)
    for row, one in zip(sizes, sliced, strict=True):
        row[: one.sizes.size] = one.sizes
    xp = namespace(sliced[0].groups)
    dtype = xp.uint8 if sizes.shape[1] <= 256 else xp.int32
    groups = stacked([xp.astype(one.groups, dtype, copy=False) for one in sliced])

    ks, cdfs, evidence = [], [], []
    for output, reference in enumerate(references):
        arranged = reference.arrange(groups)
        ks.append(to_host(group_distances(arranged, sizes, reference.standing)))
        cdfs.append([reference.slice_cdfs(arranged[i, :], one.sizes) for i, one in enumerate(sliced)])
        if resamplers:
            evidence.append(resamplers[output].assess(arranged, sizes, ks[-1]))
    distances = np.array(ks)
    profiles = [
        Profile(one.conditions, one.sizes, distances[:, i, : one.sizes.size], stacked([cdf[i] for cdf in cdfs]))
        for i, one in enumerate(sliced)
    ]
    return profiles, evidence
