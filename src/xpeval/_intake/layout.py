"""What the shapes mean: which axis holds classes or outputs, and what the elements to be scored are."""

from dataclasses import dataclass, replace
from math import prod
from typing import Any, NamedTuple

from .._array import (
    Array,
    RowFunction,
    arange,
    as_index,
    expand,
    is_value,
    map_rows,
    namespace,
    row_argmax,
    take_rows,
    widen,
)
from .options import Options
from .rows import Rows


class Origin(NamedTuple):
    """How to find the index along axis 0 that a record came from."""

    per_row: int = 1
    kept: Array | None = None
    """The elements that were not ignored."""
    repeats: int = 1
    """Records for each element."""

    def rows(self, records: Array) -> Array | None:
        """The row of each record, or None if the records are the rows."""
        if self.per_row == self.repeats == 1 and self.kept is None:
            return None
        element = arange(records.shape[0], records) // self.repeats
        return (element if self.kept is None else self.kept[element]) // self.per_row


class ClassScores(NamedTuple):
    """A view of scores with the class axis last. Ignored elements drop out of whatever is read from it."""

    view: Array
    kept: Array | None = None

    @property
    def n_classes(self) -> int:
        return self.view.shape[-1]

    def _keep(self, x: Array) -> Array:
        return x if self.kept is None else take_rows(x, self.kept)

    def _spread(self, x: Array) -> Array:
        """`x`, with a filler at each ignored element."""
        return x if self.kept is None else expand(x, self.kept, prod(self.view.shape[:-1]))

    def reduce(self, function: Any, *per_element: Array) -> Array:
        """`function(view, *per_element)`, which gives a value for each element."""
        return self._keep(function(self.view, *map(self._spread, per_element)))

    def map(self, function: RowFunction, *per_element: Array) -> list[Array]:
        return [self._keep(x) for x in map_rows(function, self.view, *map(self._spread, per_element))]

    def column(self, index: int) -> Array:
        return self._keep(namespace(self.view).reshape(self.view[..., index], (-1,)))

    def matrix(self) -> Array:
        return self._keep(namespace(self.view).reshape(self.view, (-1, self.n_classes)))


@dataclass(slots=True)
class Elements:
    """The things to be scored, along one axis."""

    rows: Rows
    truth: Array
    """`(elements,)`, or `(elements, columns)` for several labels or outputs."""
    prediction: Array | None
    """Of the truth's shape. None if there are class `scores` instead."""
    scores: ClassScores | None = None
    weight: Array | None = None
    """`(elements,)`, or of the truth's shape."""
    origin: Origin = Origin()  # noqa: RUF009 (immutable)
    best: Array | None = None

    def best_columns(self) -> Array:
        """`row_argmax` of the class scores, worked out once."""
        if self.best is None and self.scores is not None:
            self.best = self.scores.reduce(row_argmax)
        return self.best


def arrange_outputs(rows: Rows) -> Elements:
    """For regression: a second axis holds outputs, and more axes than that hold elements."""
    truth, prediction = as_vector(rows.truth), as_vector(rows.prediction)
    if truth.shape != prediction.shape:
        raise _mismatch(rows, "They need the same shape.")
    return _flatten(rows, truth, prediction, None, columns=truth.ndim == 2)


def arrange(rows: Rows, options: Options) -> Elements:
    """For classification."""
    elements = arrange_shapes(rows, options)
    return elements if options.ignore_index is None else _ignore(elements, options)


def arrange_shapes(rows: Rows, options: Options) -> Elements:
    """The part of `arrange` that reads no values."""
    truth, prediction = rows.truth, rows.prediction
    if truth.ndim == 1 and rows.weight is None:
        if prediction.ndim == 1:
            return Elements(rows, truth, prediction)
        plain = options.class_axis is None and not options.multilabel and not rows.predicts_text
        if plain and prediction.ndim == 2 and prediction.shape[1] > 1:
            return Elements(rows, truth, None, ClassScores(prediction))
    if prediction.ndim <= 2:
        truth, prediction = as_vector(truth), as_vector(prediction)

    if prediction.ndim == truth.ndim + 1:
        axis = _class_axis(rows, truth, options.class_axis)
        view = prediction if axis == truth.ndim else namespace(prediction).moveaxis(prediction, axis, -1)
        if view.shape[-1] == 1:
            elements = _flatten(rows, truth, view[..., 0], None)
        elif rows.predicts_text:
            raise _mismatch(rows, "Predicted labels need the truth's shape.")
        else:
            elements = _flatten(rows, truth, None, ClassScores(view))
    elif truth.shape != prediction.shape:
        raise _mismatch(rows, "They need the same shape, or the scores need one more axis, for the classes.")
    elif truth.ndim > 2 and options.multilabel:
        axis = _label_axis(rows, options.class_axis)
        return _flatten(rows, truth, prediction, None, columns=True, axis=axis)
    else:
        if truth.ndim == 2 and options.multilabel is None and options.ignore_index is not None:
            raise _mismatch(
                rows,
                "With ignore_index, say what they are: multilabel=False for sequences of labels, "
                "or multilabel=True for a column per label.",
            )
        elements = _flatten(rows, truth, prediction, None, columns=truth.ndim == 2 and options.multilabel is not False)
    if options.multilabel and elements.scores is not None:
        raise _mismatch(rows, "multilabel=True needs them to have the same shape. Leave it out for class scores.")
    return elements


def as_vector(x: Array) -> Array:
    """A column `(n, 1)` is a vector."""
    return x[:, 0] if x.ndim == 2 and x.shape[1] == 1 else x


def _mismatch(rows: Rows, advice: str) -> ValueError:
    true_name, name = rows.arguments
    return ValueError(
        f"{true_name} has shape {tuple(rows.truth.shape)} and {name} has shape {tuple(rows.prediction.shape)}. {advice}"
    )


def _class_axis(rows: Rows, truth: Array, stated: int | None) -> int:
    shape = tuple(rows.prediction.shape)
    candidates = {1, len(shape) - 1} if stated is None else {_label_axis(rows, stated)}
    fitting = [axis for axis in candidates if shape[:axis] + shape[axis + 1 :] == tuple(truth.shape)]
    if not fitting:
        axis = "axis 1 or the last" if stated is None else f"class_axis={stated}"
        raise _mismatch(rows, f"Without their class axis ({axis}), the scores must have the truth's shape.")
    if len(fitting) == 2 and shape[1] > 1:
        raise _mismatch(rows, "Either axis 1 or the last could hold the classes. Pass class_axis=1 or class_axis=-1.")
    return fitting[0]


def _label_axis(rows: Rows, stated: int | None) -> int:
    ndim = rows.prediction.ndim
    if stated is None or not 0 < abs(stated) < ndim:
        raise _mismatch(rows, f"Pass class_axis= as the axis of the classes or labels, from 1 to {ndim - 1} or -1.")
    return stated % ndim


def _flatten(
    rows: Rows, truth: Array, prediction: Array | None, scores: ClassScores | None, columns: bool = False, axis: int = 1
) -> Elements:
    xp = namespace(truth)
    per_row = prod(truth.shape[1:]) // (truth.shape[axis] if columns else 1)

    def flat(x: Array) -> Array:
        if x.ndim == 1 + columns:
            return x
        return xp.reshape(xp.moveaxis(x, axis, -1), (-1, truth.shape[axis])) if columns else xp.reshape(x, (-1,))

    weight = rows.weight
    if weight is not None:
        if weight.shape == truth.shape:
            weight = flat(weight)
        elif as_vector(weight).shape == truth.shape[:1]:
            weight = as_vector(weight) if per_row == 1 else xp.repeat(as_vector(weight), per_row)
        else:
            raise ValueError(
                f"sample_weight has shape {tuple(weight.shape)}, but {rows.arguments[0]} has shape "
                f"{tuple(rows.truth.shape)}. Pass a weight for each row, or for each element."
            )
    return Elements(
        rows, flat(truth), None if prediction is None else flat(prediction), scores, weight, Origin(per_row)
    )


def keep_entries(elements: Elements, keep: Array) -> Elements:
    """The other labels of a multilabel row still count, so an ignored one just loses its weight."""
    xp, weight = namespace(keep), elements.weight
    weight = widen(keep) if weight is None else widen(keep) * (weight if weight.ndim == 2 else weight[:, None])
    truth, prediction = (xp.where(keep, x, xp.zeros_like(x)) for x in (elements.truth, elements.prediction))
    return replace(elements, truth=truth, prediction=prediction, weight=weight)


def counted(elements: Elements, options: Options) -> Array | None:
    """Where the truth is not `ignore_index`. None stands for everywhere."""
    text, label = elements.rows.text, options.ignore_index
    if text is not None:
        label = next((code for code, item in enumerate(text) if item == label), None)
    return None if label is None or isinstance(label, str) else ~is_value(elements.truth, label)


def _ignore(elements: Elements, options: Options) -> Elements:
    rows, truth, weight, keep = elements.rows, elements.truth, elements.weight, counted(elements, options)
    if keep is None:
        return elements
    xp = namespace(truth)
    prediction: Array = elements.prediction
    if truth.ndim == 2:
        elements = keep_entries(elements, keep)
        weight = elements.weight
    else:
        kept = as_index(xp.nonzero(keep)[0])
        if kept.shape[0] == truth.shape[0]:
            return elements
        weight = None if weight is None else weight[kept]
        scores = elements.scores and elements.scores._replace(kept=kept)
        prediction = None if prediction is None else prediction[kept]
        elements = Elements(rows, truth[kept], prediction, scores, weight, elements.origin._replace(kept=kept))
    if elements.truth.shape[0] == 0 or (weight is not None and not xp.any(weight > 0)):
        raise ValueError(
            f"Every label in {rows.arguments[0]} equals ignore_index={options.ignore_index!r} or has zero weight, "
            "which leaves nothing to score. Pass at least one labelled element."
        )
    return elements
