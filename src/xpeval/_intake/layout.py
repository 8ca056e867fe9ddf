"""What the shapes mean: which axis holds classes or outputs, and what the elements to be scored are."""

from math import prod

from .._array import Array, namespace, on_host
from .batch import Batch, ClassScores, Origin
from .checks import listing
from .one_hot import may_be_one_hot
from .options import Options
from .rows import Rows


def arrange(rows: Rows, options: Options | None, class_axis: int | None = None) -> Batch:
    """The elements of classification data, or without `options` of regression data. This refuses only shapes.

    `class_axis` is that of a stream's earlier batches, which settles a batch in which two axes would fit.
    """
    if options is None:
        return arrange_numbers(rows, columns=rows.has_truth)
    truth, prediction = rows.truth, rows.prediction
    if options.one_hot:
        return _arrange_one_hot(rows, options, class_axis)
    if options.multilabel and truth.ndim == 1 and as_vector(prediction).ndim == 1:
        raise _mismatch(rows, "multilabel=True needs a column for each label. Leave it out for one label a row.")
    if truth.ndim == 1 and rows.is_flat and options.class_axis is None:
        if prediction.ndim == 1:
            return Batch(rows, truth, prediction, None, rows.weight)
        if prediction.ndim == 2 and prediction.shape[1] > 1 and not options.multilabel and not rows.predicts_text:
            return Batch(rows, truth, None, ClassScores(prediction), rows.weight)
    if prediction.ndim <= 2 and not options.multilabel:
        truth, prediction = as_vector(truth), as_vector(prediction)
    if truth.ndim > 2 and truth.shape != prediction.shape and truth.ndim >= prediction.ndim:
        truth, class_axis = _without_channel(rows, options.class_axis)

    if prediction.ndim == truth.ndim + 1:
        if options.multilabel:
            raise _mismatch(rows, "multilabel=True needs them to have the same shape. Leave it out for class scores.")
        axis = _class_axis(rows, prediction, truth, options.class_axis, class_axis)
        view = prediction if axis == truth.ndim else namespace(prediction).moveaxis(prediction, axis, -1)
        if view.shape[-1] == 1:
            return _flatten(rows, truth, view[..., 0], None)
        if rows.predicts_text:
            raise _mismatch(rows, "Predicted labels need the truth's shape.")
        batch = _flatten(rows, truth, None, ClassScores(view))
        batch.class_axis = None if truth.ndim == 1 else 1 if axis == 1 else -1
        return batch
    if truth.shape != prediction.shape:
        raise _mismatch(rows, "They need the same shape, or the scores need one more axis, for the classes.")
    return _arrange_alike(rows, truth, prediction, options)


def _arrange_alike(rows: Rows, truth: Array, prediction: Array, options: Options) -> Batch:
    """A truth and predictions of one shape: with a column for each label, or element by element."""
    named = options.class_axis is not None
    if named and (options.multilabel is False or rows.prediction.ndim == 1):
        raise _mismatch(rows, "Scored element by element, they have no class axis. Leave class_axis out.")
    if truth.ndim > 2 and (options.multilabel or named):
        axis = _label_axis(rows, prediction, options.class_axis)
        if truth.shape[axis] > 1 or options.multilabel:
            return _flatten(rows, truth, prediction, None, columns=True, axis=axis)
    if truth.ndim == 2 and options.multilabel is None and options.ignore_index is not None:
        raise _mismatch(
            rows,
            "With ignore_index, say what they are: multilabel=False for sequences of labels, "
            "or multilabel=True for a column per label.",
        )
    batch = _flatten(rows, truth, prediction, None, columns=truth.ndim == 2 and options.multilabel is not False)
    if truth.ndim > 2 and options.is_unstated and not named and rows.text is None and may_be_one_hot(truth):
        batch.grid = truth
    return batch


def arrange_numbers(rows: Rows, columns: bool) -> Batch:
    """With `columns`, the second of two axes holds outputs. Any other axes hold elements."""
    if rows.text is not None:
        raise TypeError(
            f"{rows.arguments[0] or rows.arguments[1]} holds strings, such as {listing(rows.text, 2)}, but "
            f"{rows.metric} needs numbers. Convert them, or use a classification metric."
        )
    truth, prediction = as_vector(rows.truth), as_vector(rows.prediction)
    if truth.shape != prediction.shape:
        raise _mismatch(rows, "They need the same shape.")
    if truth.ndim == 1 and rows.is_flat:
        return Batch(rows, truth, prediction, None, rows.weight)
    return _flatten(rows, truth, prediction, None, columns=columns and truth.ndim == 2)


def _arrange_one_hot(rows: Rows, options: Options, earlier: int | None) -> Batch:
    truth, prediction, xp = rows.truth, rows.prediction, namespace(rows.truth)
    if truth.ndim < 2 or rows.text is not None:
        raise _mismatch(rows, "one_hot=True needs a truth of numbers, with an axis for the classes. Leave it out.")
    if truth.shape == prediction.shape:
        axis = 1 if truth.ndim == 2 and options.class_axis is None else _label_axis(rows, truth, options.class_axis)
        scores, prediction = ClassScores(xp.moveaxis(prediction, axis, -1)), None
    elif truth.ndim == prediction.ndim + 1:
        axis, scores = _class_axis(rows, truth, prediction, options.class_axis, earlier), None
    else:
        raise _mismatch(rows, "With one_hot=True, pass class scores of the truth's shape, or predicted labels.")
    if truth.shape[axis] < 2:
        raise _mismatch(rows, "one_hot=True needs at least two classes. Leave it out for one value a row.")
    by_class = xp.moveaxis(truth, axis, -1)
    batch = _flatten(rows, by_class[..., 0], prediction, scores)
    batch.one_hot = xp.reshape(by_class, (-1, by_class.shape[-1]))
    batch.class_axis = None if truth.ndim == 2 else 1 if axis == 1 else -1
    return batch


def as_vector(x: Array) -> Array:
    """A column `(n, 1)` is a vector."""
    return x[:, 0] if x.ndim == 2 and x.shape[1] == 1 else x


def _mismatch(rows: Rows, advice: str) -> ValueError:
    true_name, name = rows.arguments
    return ValueError(
        f"{true_name} has shape {tuple(rows.truth.shape)} and {name} has shape {tuple(rows.prediction.shape)}. {advice}"
    )


def _without(shape: tuple[int, ...], axis: int) -> tuple[int, ...]:
    return (*shape[:axis], *shape[axis + 1 :])


def _without_channel(rows: Rows, stated: int | None) -> tuple[Array, int | None]:
    """A truth such as `(N, 1, H, W)` less its channel axis, and that axis. Any other truth stays as it is."""
    truth, shape = rows.truth, tuple(rows.prediction.shape)
    for axis in (1, truth.ndim - 1) if stated is None else (_label_axis(rows, truth, stated),):
        if truth.shape[axis] == 1 and _without(truth.shape, axis) in (shape, _without(shape, axis)):
            return namespace(truth).squeeze(truth, axis=axis), axis
    return truth, None


def _class_axis(rows: Rows, by_class: Array, labels: Array, stated: int | None, likely: int | None) -> int:
    shape = tuple(by_class.shape)
    candidates = {1, len(shape) - 1} if stated is None else {_label_axis(rows, by_class, stated)}
    fitting = [axis for axis in candidates if _without(shape, axis) == tuple(labels.shape)]
    if not fitting:
        axis = "axis 1 or the last" if stated is None else f"class_axis={stated}"
        raise _mismatch(rows, f"Without the class axis ({axis}), they must have the same shape.")
    if len(fitting) == 1 or shape[1] == 1:
        return fitting[0]
    if likely is None:
        raise _mismatch(rows, "Either axis 1 or the last could hold the classes. Pass class_axis=1 or class_axis=-1.")
    return likely % len(shape)


def _label_axis(rows: Rows, by_class: Array, stated: int | None) -> int:
    ndim = by_class.ndim
    if stated is None or not 0 < abs(stated) < ndim:
        raise _mismatch(rows, f"Pass class_axis= as the axis of the classes or labels, from 1 to {ndim - 1} or -1.")
    return stated % ndim


def _flatten(
    rows: Rows, truth: Array, prediction: Array | None, scores: ClassScores | None, columns: bool = False, axis: int = 1
) -> Batch:
    xp = namespace(truth)
    per_row = prod(truth.shape[1:]) // (truth.shape[axis] if columns else 1)

    def flat(x: Array) -> Array:
        if x.ndim == 1 + columns:
            return x
        return xp.reshape(xp.moveaxis(x, axis, -1), (-1, truth.shape[axis])) if columns else xp.reshape(x, (-1,))

    def for_each_element(name: str, x: Array) -> Array:
        if x.shape == truth.shape:
            return flat(x)
        if x.shape == rows.truth.shape and prod(x.shape) == prod(truth.shape):
            return flat(xp.reshape(x, truth.shape))
        if as_vector(x).shape == truth.shape[:1]:
            return repeat_rows(as_vector(x), per_row)
        raise ValueError(
            f"{name} has shape {tuple(x.shape)}, but {rows.arguments[0] or rows.arguments[1]} has shape "
            f"{tuple(rows.truth.shape)}. Pass one for each row, or for each element."
        )

    weight = None if rows.weight is None else for_each_element("sample_weight", rows.weight)
    extra = rows.extra and {name: for_each_element(name, x) for name, x in rows.extra.items()}
    prediction = None if prediction is None else flat(prediction)
    return Batch(rows, flat(truth), prediction, scores, weight, Origin(per_row), extra)


def keys_of(batch: Batch, by_row: bool) -> dict[str, Array]:
    """A stream's keys as vectors, for each element if one is an id or came so. `by_row` refuses the latter."""
    rows, length, xp = batch.rows, batch.truth.shape[0], namespace(batch.truth)
    keys, n, by_row = rows.keys or {}, rows.truth.shape[0], by_row or batch.truth.ndim > 1
    shapes = [shape := tuple(rows.truth.shape), *(_without(shape, axis) for axis in range(1, len(shape)))]
    for name, x in keys.items():
        is_by_element = x.shape in shapes and prod(x.shape) == length  # the truth may also have an axis of classes
        if x.shape not in ((n,), (n, 1)) and (by_row or not is_by_element):
            each = ", since a row is scored whole" if by_row else ", or for each element"
            raise ValueError(f"{name} has shape {tuple(x.shape)}, but there are {n} rows. Pass one a row{each}.")
    keys = {name: xp.reshape(x, (-1,)) for name, x in keys.items()}
    size = length if "ids" in keys else max([n, *(x.shape[0] for x in keys.values())])
    return {name: repeat_rows(x, size // x.shape[0]) for name, x in keys.items()}


def repeat_rows(x: Array, times: int) -> Array:
    """Each entry of a vector, so many times."""
    if times == 1:
        return x
    xp = namespace(x)  # on some devices, `repeat` waits
    return x.repeat(times) if on_host(x) else xp.reshape(xp.broadcast_to(x[:, None], (x.shape[0], times)), (-1,))
