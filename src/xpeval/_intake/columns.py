"""Which column of scores is whose."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from .._array import MISSING_TEXT, namespace, place
from .batch import Batch
from .checks import listing
from .labels import class_array, positions
from .options import Label, Options


def only_chooses(labels: tuple[Label, ...] | None, n_columns: int) -> bool:
    """Whether `labels=` picks some of the numbered columns, and does not name them all."""
    return (
        labels is not None
        and len(labels) < n_columns
        and all(not isinstance(label, str) and label in range(n_columns) for label in labels)
    )


def declared_columns(batch: Batch, n_columns: int, options: Options, of: str | None = None) -> np.ndarray | None:
    """Each column's class, if `labels=`, a frame's column names or a categorical's levels say so.

    `of` names a table that is no prediction, such as a matrix of costs.
    """
    rows, labels = batch.rows, options.labels
    names = None
    if of is None and rows.columns is not None and len(rows.columns) == n_columns:
        names = as_classes(rows.columns, rows.text is not None, batch.one_hot is not None)
    if labels is not None and (of or rows.text is not None or not only_chooses(labels, n_columns)):
        if len(labels) != n_columns:
            raise wrong_length(labels, n_columns, of or rows.arguments[1])
        if names is not None and {*names} == {*labels} and tuple(names) != labels:
            raise ValueError(
                f"{rows.arguments[1]} has the columns {listing(names)}, but labels={listing(labels)} says that they "
                "are in another order. Put the columns in that order, or leave labels out."
            )
        return class_array(labels)
    if names is not None and (batch.one_hot is not None or _are_in_use(batch, names, options)):
        return class_array(names)
    levels = [level for level in rows.levels.values if level != options.ignore_index] if rows.levels else []
    if len(levels) != n_columns or not all(isinstance(level, str | int) for level in levels):
        return None
    if of is None and levels != sorted(levels):
        if {*levels} == {*range(n_columns)}:
            return None
        raise ValueError(
            f"The columns of {rows.arguments[1]} may follow the levels of {rows.arguments[0]}, or their sorted order "
            f"as scikit-learn's do. Pass labels={levels!r} or labels={sorted(levels)!r}."
        )
    return class_array(levels)


def wrong_length(labels: tuple[Label, ...], n_columns: int, of: str) -> ValueError:
    return ValueError(
        f"labels has {len(labels)} entries, but {of} has {n_columns} classes. Pass the label of each one, in order."
    )


def as_classes(names: list[Any], are_text: bool, any_type: bool = False) -> list[Any] | None:
    """A frame's column names, if they could be labels. `are_text` says which kind of labels the truth holds."""
    if len({*names}) != len(names):
        return None
    if all(isinstance(name, str) for name in names):
        if are_text or any_type:
            return names
        # Some libraries can only name their columns with text.
        names = [*map(_spelled_number, names)]
    are_whole = all(isinstance(name, Integral) or (isinstance(name, float) and name.is_integer()) for name in names)
    if not are_whole or names == [*range(len(names))]:
        return None
    return [*map(str if are_text else int, names)]


def _spelled_number(name: str) -> int | None:
    """The label that a name such as "2", "2.0" or "true" stands for."""
    whole = name.removesuffix(".0")
    return int(whole) if whole.removeprefix("-").isdecimal() else {"false": 0, "true": 1}.get(name.lower())


def _are_in_use(batch: Batch, names: list[Any], options: Options) -> bool:
    """Whether the truth holds those names. It is on the host, as frames are."""
    rows = batch.rows
    seen = np.unique(batch.truth).tolist() if rows.text is None else rows.text
    seen = [label for label in seen if label == label and label not in (options.ignore_index, MISSING_TEXT)]
    unknown = [label for label in seen if label not in names]
    # Numbers that are also positions might be either.
    if unknown and (len(unknown) < len(seen) or (rows.text is None and min(names) < len(names))):
        raise ValueError(
            f"{rows.arguments[0]} holds the labels {listing(unknown)}, which are not among the columns "
            f"{listing(names)} of {rows.arguments[1]}. Pass labels= with the label of each column, in order."
        )
    return not unknown


def choose_columns(batch: Batch, options: Options) -> tuple[Batch, np.ndarray]:
    """Multilabel data cut down to `labels=`, which holds column numbers or names, and the columns' labels."""
    n_columns, names = batch.truth.shape[1], batch.rows.columns
    if options.names_positive:
        raise ValueError(f"pos_label={options.pos_label!r} does not apply to multilabel data, where 1 is positive.")
    if options.labels is None:
        return batch, np.arange(n_columns) if names is None else np.fromiter(names, object)
    if names is not None and {*options.labels} <= {*names}:
        chosen = np.array([names.index(label) for label in options.labels])
    elif isinstance(options.labels[0], str):
        chosen = np.array([-1])
    else:
        chosen = positions(options.labels, np.arange(n_columns), -1)
    if chosen.min() < 0:
        raise ValueError(
            f"labels={listing(options.labels)} names a column that the multilabel data lacks. "
            f"Pass column names, or numbers from 0 to {n_columns - 1}."
        )
    xp = namespace(batch.truth)
    truth, prediction, weight = (
        x if x is None or x.ndim == 1 else xp.take(x, place(chosen, x), axis=1)
        for x in (batch.truth, batch.prediction, batch.weight)
    )
    return replace(batch, truth=truth, prediction=prediction, weight=weight), class_array(options.labels)
