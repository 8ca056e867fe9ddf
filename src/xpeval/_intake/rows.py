"""The arguments of a call, as numeric arrays in one place."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import inf, prod
from typing import Any

import numpy as np

from .._array import (
    EXACT_FLOATS,
    WORTH_A_KERNEL,
    Array,
    ArrayLike,
    Device,
    Factors,
    Levels,
    MissingValueError,
    as_array,
    as_identifiers,
    as_index,
    bits,
    column_names,
    device_of,
    encode,
    extent,
    factorize,
    factorize_strings,
    fill_missing,
    follow,
    fuses,
    is_chunked,
    is_text,
    kind,
    namespace,
    on_host,
    role,
    sort_factors,
    widen,
)
from .alignment import refuse_misaligned, shared_levels
from .checks import listing, refuse_non_finite
from .identifiers import Subgroups, as_key_array, as_subgroup_keys

KEYS = ("ids", "by", "groups")
LABEL_ARGUMENTS = ("query", *KEYS)


@dataclass(slots=True)
class Rows:
    truth: Array
    prediction: Array
    weight: Array | None
    device: Device
    arguments: tuple[str, str]
    """What the caller's function calls the truth and the predictions."""
    metric: str
    text: np.ndarray | None = None
    """If the labels are text: all of them, sorted. `truth` then holds positions in this."""
    predicts_text: bool = False
    columns: list[Any] | None = None
    whole_weights: bool = True
    weighted: bool = False
    """Whether the caller gave weights."""
    direct: bool = False
    """Whether this is a direct call. That needs only one summary, so one weighted row may stand for equal ones."""
    extra: dict[str, Array] | None = None
    """Further arguments with an entry for each row or element. Labels, such as queries, are int64 keys."""
    has_truth: bool = True
    """If not, `truth` is the predictions again."""
    zero_based: bool = False
    """Whether class 0 is known to own the first column, as it does for tensors."""
    levels: Levels | None = None
    """What a categorical truth, or else prediction, declares. The other argument may hold labels beyond these."""
    has_unchecked_weight: bool = False
    keys: dict[str, Array] | None = None
    """A stream's `KEYS`, as int64."""
    subgroups: Subgroups | None = None

    @property
    def is_flat(self) -> bool:
        """Whether there is nothing to arrange beside the truth and the predictions, if the truth is a vector."""
        return self.extra is None and (self.weight is None or self.weight.shape == self.truth.shape[:1])

    def check_weight(self) -> None:
        """For a call whose weights were taken in as they came."""
        if self.has_unchecked_weight and self.weight is not None:
            as_weights(self.weight, "sample_weight")

    def with_extra(self, given: Mapping[str, ArrayLike | None]) -> "Rows":
        """With these further arguments, by name. Any may be None."""
        rows = self
        for name, data in given.items():
            if data is not None:
                rows = replace(self) if rows is self else rows
                if name == "by":
                    x, rows.subgroups = as_subgroup_keys(data)
                else:
                    x = as_key_array(data, name)[0] if name in LABEL_ARGUMENTS else _as_real(data, name)
                own = {name: follow(x, self.prediction, name, self.arguments[1])}
                if name in KEYS:
                    rows.keys = (rows.keys or {}) | own
                else:
                    rows.extra = (rows.extra or {}) | own
        return rows


def take_in(
    y_true: ArrayLike | None,
    y_pred: ArrayLike,
    sample_weight: ArrayLike | None,
    arguments: tuple[str, str],
    metric: str,
    check: bool = True,
    extra: Mapping[str, ArrayLike | None] | None = None,
    only_sums_weight: bool = False,
) -> Rows:
    """Without `check`, no value on a device is read, and there may be no rows. `y_true` may be None.

    With `only_sums_weight`, many weights that a device's kernels can read are neither widened nor checked yet.
    """
    true_name, name = arguments
    if y_true is None:
        prediction, text = values_or_codes(y_pred, name, check)
        truth = prediction = prediction if prediction.shape else namespace(prediction).reshape(prediction, (1,))
        true_text, true_name = text, name
    else:
        truth, true_text = values_or_codes(y_true, true_name, check)
        prediction, text = values_or_codes(y_pred, name, check)
    if not truth.shape or not prediction.shape or truth.shape[0] != prediction.shape[0]:
        raise ValueError(
            f"{true_name} has shape {tuple(truth.shape)} and {name} has shape {tuple(prediction.shape)}. "
            "Both need the same length, with one entry for each row."
        )
    if check and (0 in truth.shape or 0 in prediction.shape):
        raise ValueError(f"{true_name if 0 in truth.shape else name} is empty. Pass at least one row.")

    are_arrays = truth is y_true and prediction is y_pred  # which hold no labels of rows, columns or levels
    device = Device(prediction) if are_arrays else device_of(y_pred, prediction)
    rows = Rows(truth, prediction, None, device, arguments, metric, has_truth=y_true is not None)
    rows.zero_based = not isinstance(prediction, np.ndarray) or (not are_arrays and device.is_converted)
    if extra or not are_arrays:
        refuse_misaligned({true_name: y_true, name: y_pred, "sample_weight": sample_weight, **(extra or {})})
    if not are_arrays and (role(y_true) or role(y_pred) or is_chunked(y_true, y_pred)):
        rows.levels = shared_levels(y_true, y_pred, arguments)
        if prediction.ndim == 2 or truth.ndim == 2:
            rows.columns = _shared_columns(column_names(y_true), column_names(y_pred), arguments)
    if text is not None and 0 not in truth.shape:  # an empty list does not show what it would hold
        if true_text is None:
            if on_host(truth) and kind(truth) == "float" and np.isnan(truth).all():
                raise ValueError(f"{true_name} holds only missing values. Remove or fill such rows.")
            raise TypeError(f"{name} holds strings, but {true_name} holds numbers. Convert one to match the other.")
        rows.text, (truth, rows.prediction) = sort_factors([true_text, text])
        rows.predicts_text = True
    elif true_text is not None:
        rows.text, (truth,) = sort_factors([true_text])
    rows.truth = follow(truth, rows.prediction, true_name, name)

    if sample_weight is not None:
        weight = _as_real(sample_weight if check else _with_missing(sample_weight, "sample_weight"), "sample_weight")
        if y_true is None and truth.shape == (1,) and not weight.shape:  # a batch's loss may come with one weight
            weight = weight[None]
        rows.weighted, rows.whole_weights = True, kind(weight) != "float"
        if only_sums_weight and _suits_kernels(weight, prediction):
            rows.weight, rows.has_unchecked_weight = follow(weight, prediction, "sample_weight", name), check
        else:
            if check:  # past this total, sums of weights are no longer exact integers
                rows.whole_weights &= _largest_weight(weight, "sample_weight") * prod(truth.shape) <= EXACT_FLOATS
            rows.weight = widen(follow(weight, rows.prediction, "sample_weight", name))
    return rows.with_extra(extra) if extra else rows


def _suits_kernels(weight: Array, like: Array) -> bool:
    is_long = type(weight) is type(like) and prod(weight.shape) > WORTH_A_KERNEL
    return is_long and fuses(like) and kind(weight) == "float" and bits(weight) >= 32


def _as_real(data: ArrayLike, name: str) -> Array:
    x = as_array(data, name)
    if is_text(x):
        raise TypeError(f"{name} holds strings, such as {listing(x.flat, 2)}. Convert it to numbers.")
    return x


def as_numbers(data: ArrayLike, name: str) -> Array:
    x = _as_real(data, name)
    if 0 in x.shape:
        raise ValueError(f"{name} is empty. Pass at least one value.")
    return x


def as_weights(data: ArrayLike, name: str) -> Array:
    _largest_weight(weight := _as_real(data, name), name)
    return weight


def _largest_weight(weight: Array, name: str) -> float:
    """Of weights that are valid."""
    if 0 in weight.shape:
        raise ValueError(f"{name} is empty. Pass at least one value.")
    if not weight.shape:
        raise ValueError(f"{name} is a single number. Pass an array, with a weight for each entry.")
    low, high = extent(weight)
    if not -inf < low <= high < inf:
        refuse_non_finite(weight, name)
    if low < 0:
        raise ValueError(f"{name} holds a negative value ({low:g}). Every entry must be 0 or more.")
    if high == 0:
        raise ValueError(f"{name} is all zero, which leaves nothing to score. At least one entry must be above 0.")
    return high


def as_codes(data: ArrayLike, name: str, like: Array, like_name: str) -> tuple[Array, int]:
    """Labels such as groups, as int64 codes beside `like`, and a bound on those. Some codes may not occur."""
    x, factors = values_or_codes(as_identifiers(data), name)
    if factors is not None:
        text, (codes,) = sort_factors([factors])
        return follow(codes, like, name, like_name), len(text)
    x = follow(as_numbers(x, name), like, name, like_name)
    encoded = encode([x]) if x.shape else None
    if encoded is None:
        refuse_non_finite(namespace(x).reshape(x, (-1,)), name)
        raise ValueError(f"{name} does not hold labels. Pass an array of whole numbers, booleans or strings.")
    return as_index(encoded[1][0]), len(encoded[0])


def _with_missing(data: ArrayLike, name: str) -> Array:
    try:
        return as_array(data, name)
    except MissingValueError:
        return as_array(fill_missing(data), name)


def values_or_codes(data: ArrayLike, name: str, check: bool = True) -> tuple[Array, Factors | None]:
    """Numbers as they are, or text as codes with what those stand for."""
    may_be_text = data.dtype.kind == "O" if type(data) is np.ndarray else not hasattr(type(data), "device")
    if may_be_text and (text := factorize_strings(data)) is not None:
        return text.codes, text
    x = as_array(data, name) if check else _with_missing(data, name)
    if not is_text(x):
        return x, None
    text = factorize(x)
    return text.codes, text


def _shared_columns(
    of_truth: list[Any] | None, of_prediction: list[Any] | None, arguments: tuple[str, str]
) -> list[Any] | None:
    if of_truth is None or len(of_truth) != len(of_prediction or of_truth) or len(of_truth) == 1:
        return of_prediction
    if of_prediction is not None and of_truth != of_prediction and set(of_truth) == set(of_prediction):
        raise ValueError(
            f"{arguments[0]} has the columns {listing(of_truth)}, and {arguments[1]} has them in another order: "
            f"{listing(of_prediction)}. Put them in the same order."
        )
    return of_truth
