"""Dask arrays: each chunk is summarised where it lives, and the summaries are merged in a tree."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import dask
import dask.array as da
import numpy as np

from .._array import ArrayLike, as_array, is_chunked
from .._intake import (
    Coded,
    Label,
    Options,
    Positive,
    arrange_shapes,
    class_array,
    counted,
    encode_labels,
    name_columns,
    stand_in,
    take_in,
)
from ..metrics._declare import DECLARED
from .accumulator import Accumulator
from .form import Form, example, takes_labels
from .recipe import Member, Recipe

_FAN_IN = 8


def _chunks(**arguments: ArrayLike | None) -> list[tuple[Any, ...]]:
    """The arguments, cut alike along axis 0 and whole along the others. The first is a Dask collection."""
    arrays = {}
    for name, x in arguments.items():
        if x is not None:
            x = x.to_dask_array(lengths=True) if hasattr(x, "to_dask_array") else x
            x = x if is_chunked(x) else da.from_array(as_array(x, name), chunks=-1)
            arrays[name] = x.copy().compute_chunk_sizes() if np.isnan(x.shape).any() else x
    leader = next(arrays[name] for name in ("y_pred", "y_true") if is_chunked(arguments[name]))
    for name, x in arrays.items():
        if x.shape[:1] != leader.shape[:1] or not x.shape:
            raise ValueError(
                f"{name} has shape {x.shape}, but the other arrays have {leader.shape[:1]} rows. Pass equal lengths."
            )
    cut = {name: x.rechunk((leader.chunks[0], *x.shape[1:])).to_delayed().ravel() for name, x in arrays.items()}
    return [tuple(cut[name][i] if name in cut else None for name in arguments) for i in range(leader.numblocks[0])]


def _tree(join: Callable[..., Any], parts: list[Any]) -> Any:
    while len(parts) > 1:
        parts = [dask.delayed(join)(*parts[i : i + _FAN_IN]) for i in range(0, len(parts), _FAN_IN)]
    return parts[0].compute()


def _summarise(recipe: Recipe, y_true: Any, y_pred: Any, sample_weight: Any, ids: Any) -> Accumulator:
    accumulator = Accumulator._of(recipe)
    accumulator.update(y_true, y_pred, sample_weight=sample_weight, ids=ids)
    return accumulator


def _merged(first: Accumulator, *others: Accumulator) -> Accumulator:
    return reduce(Accumulator.merge, others, copy(first))  # a task must leave its inputs as they are


def accumulate(
    recipe: Recipe, y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None, ids: ArrayLike | None
) -> Accumulator:
    chunks = _chunks(y_true=y_true, y_pred=y_pred, sample_weight=sample_weight, ids=ids)
    summarise = dask.delayed(partial(_summarise, recipe), name="summarise")
    return _tree(_merged, [summarise(*chunk) for chunk in chunks])


Survey = tuple[Form | None, set[Label]]


def _survey(recipe: Recipe, y_true: Any, y_pred: Any) -> Survey:
    """A chunk's form and labels."""
    ((options, (member,)),) = recipe.groups().items()
    assert options is not None
    rows = take_in(y_true, y_pred, None, member.metric.arguments, member.metric.name, check=False)
    if 0 in rows.truth.shape:
        return None, set()
    elements = arrange_shapes(rows, options)
    form, arrays = Form.of(elements), [elements.truth]
    if form.shape == "single" and takes_labels(member.plan.state):
        arrays.append(elements.prediction)
    if (keep := counted(elements, options)) is not None:
        arrays = [x[keep] for x in arrays]
    if form.shape == "columns" or arrays[0].shape[0] == 0:
        return form, set()
    with rows.device.scope():
        coded = encode_labels(rows, arrays)
    return form, {*coded.classes[coded.occurring()].tolist()}


def _both(*surveys: Survey) -> Survey:
    return next((form for form, _ in surveys if form), None), set().union(*(labels for _, labels in surveys))


def _classes(form: Form, seen: list[Label], options: Options, member: Member) -> list[Label]:
    if form.shape == "scores":
        rows = take_in([0], [0], None, member.metric.arguments, member.metric.name)
        trial = example(form, class_array(seen), False, rows)
        return name_columns(
            trial, Coded(class_array(seen), [np.arange(len(seen))]), form.width, options, rows.arguments[1]
        ).classes.tolist()
    if len(seen) > 1:
        return seen
    positive = 1 if isinstance(options.pos_label, Positive) else options.pos_label
    unseen = (
        positive if positive != seen[0] and isinstance(positive, str) == isinstance(seen[0], str) else stand_in(seen[0])
    )
    return sorted([*seen, unseen])


def call_by_chunks(metric: Any, y_true: Any, y_pred: Any, sample_weight: Any, options: dict[str, Any]) -> Any:
    """A metric's direct call. For classification, a first pass finds the classes."""
    name, function = metric.name, next(f for f, m in DECLARED.items() if m is metric)
    recipe = Recipe(
        {name: partial(function, **{k: x for k, x in options.items() if k != "sample_weight"})}, direct=True
    )
    ((shared, (member,)),) = recipe.groups().items()
    if shared is not None:
        survey = dask.delayed(partial(_survey, recipe), name="survey")
        form, seen = _tree(_both, [survey(*chunk) for chunk in _chunks(y_true=y_true, y_pred=y_pred)])
        if form is not None and seen:
            recipe = replace(recipe, classes=tuple(_classes(form, sorted(seen), shared, member)))
    return accumulate(recipe, y_true, y_pred, sample_weight, None)._compute("raise", "chunk")[name]
