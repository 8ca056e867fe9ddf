"""A truth that has a class axis: said to, or only looking as if it had."""

from .._array import Array, as_index, is_value, kind, namespace, on_host, row_argmax, row_sum, widen
from .batch import Batch

_FEW = 4


def is_one_hot(x: Array, axis: int) -> Array:
    """For each element: whether it has a single 1 along `axis`, and otherwise zeros."""
    xp = namespace(x)
    ones = x if kind(x) == "bool" else x == 1
    return (xp.count_nonzero(x, axis=axis) == 1) & xp.any(ones, axis=axis)


def _axes(truth: Array) -> list[int]:
    return [axis for axis in sorted({1, truth.ndim - 1}) if truth.shape[axis] > 1]


def may_be_one_hot(truth: Array) -> bool:
    """False if a glance rules it out. A glance at a device would wait for it."""

    def corner(axis: int) -> Array:
        return truth[tuple(slice(None if i == axis else _FEW) for i in range(truth.ndim))]

    return any(not on_host(truth) or is_one_hot(corner(axis), axis).all() for axis in _axes(truth))


def all_one_hot(truth: Array) -> Array:
    """A vector that says whether every element is one-hot, along axis 1 and along the last."""
    xp = namespace(truth)
    return xp.concat([xp.reshape(xp.all(is_one_hot(truth, axis)), (1,)) for axis in _axes(truth)])


def doubt_grid(batch: Batch) -> None:
    """Masks that are scored element by element would have another score as one-hot masks."""
    batch.doubt(
        all_one_hot(batch.grid),
        f"{batch.rows.arguments[0]} is one-hot along an axis. If that holds the classes, pass one_hot=True and "
        "class_axis=1 or class_axis=-1. To score it element by element, pass multilabel=False.",
    )


def doubt_columns(batch: Batch, *, if_a_column_is_empty: bool = False) -> None:
    """For a metric that scores one-hot classes and several labels differently."""
    truth, xp = batch.truth, namespace(batch.truth)
    if truth.ndim != 2 or batch.rows.text is not None or not may_be_one_hot(truth):
        return
    if if_a_column_is_empty:  # these are labels, of which any but 0 and 1 is refused, so each is read only once
        truth, prediction = (xp.astype(x, xp.bool, copy=False) for x in (truth, batch.prediction))
        holds = all_one_hot(truth) & all_one_hot(prediction) & ~(xp.any(truth, axis=0) | xp.any(prediction, axis=0))
    else:
        holds = all_one_hot(truth)
    batch.doubt(
        holds,
        f"Each row of {batch.rows.arguments[0]} is one-hot, and {batch.rows.metric} scores classes and labels "
        "differently here. Pass one_hot=True if each row has one class, or multilabel=True to score each column alone.",
    )


def class_indices(one_hot: Array, ignore_index: object) -> Array:
    """Each element's largest column, or `ignore_index` where it is filled with that."""
    xp = namespace(one_hot)
    index = xp.maximum(as_index(row_argmax(one_hot)), 0)
    if not isinstance(ignore_index, int) or ignore_index in (0, 1):
        return index
    return xp.where(is_value(one_hot[:, 0], ignore_index), ignore_index, index)


def refuse_soft(batch: Batch) -> None:
    batch.refuse(
        ~is_one_hot(batch.one_hot, 1),
        f"{batch.rows.arguments[0]} has an element that is not one 1 among zeros, as one_hot=True says. Only log_loss "
        "and brier_score_loss take soft targets. For several labels a row, pass multilabel=True instead.",
    )


def refuse_improper(batch: Batch, tolerance: float) -> None:
    """Soft targets are class probabilities."""
    targets, xp = batch.one_hot, namespace(batch.one_hot)
    proper = xp.all(widen(targets) >= 0, axis=1) & (xp.abs(row_sum(targets) - 1) <= tolerance)
    batch.refuse(
        ~proper,
        f"{batch.rows.arguments[0]} has an element whose classes' shares are NaN or negative, or do not sum to 1, as "
        "they must with one_hot=True. For several labels a row, pass multilabel=True instead.",
    )
