"""A batch that is just like an earlier one would pass the same checks of shapes and types, so it is only converted."""

from itertools import combinations
from math import prod
from typing import Any

import numpy as np

from .._array import Array, ArrayLike, as_array, column_names, is_reordering, is_text, namespace, role, row_index, widen
from .._intake import values_or_codes
from .._states import Arrays
from .streams import Arrived

_FEW_STRINGS = 4


class Shortcut:
    """For `(y_true, y_pred, sample_weight, by, groups)` of these `kinds`."""

    __slots__ = ("_frames", "_n_text", "_outline", "_shapes", "kinds", "subgroups")

    def __init__(self, given: tuple[ArrayLike, ...], n_text: int) -> None:
        self.kinds, self._n_text = tuple(map(type, given)), n_text
        self._frames = [(i, role(x) == "series") for i, x in enumerate(given) if role(x) is not None]
        self.subgroups: dict[str, int] = {}
        """If those are strings: the key of each that the accumulator knows."""
        self._outline: Any = None
        self._shapes: list[tuple[int, ...]] | None = None

    @classmethod
    def of(cls, given: tuple[ArrayLike, ...], new: Arrived, flat: Arrays) -> "Shortcut | None":
        """None if it took more than a conversion and a new shape to make the `flat` arrays of this batch."""
        rows, batch = new.rows, next(iter(new.batches.values()))
        is_moved = batch.scores.view is not rows.prediction if batch.scores else rows.truth.ndim > batch.truth.ndim > 1
        if is_moved or not rows.has_truth or rows.levels or not all(map(_is_plain, given)):
            return None
        own, text = cls(given, (rows.text is not None) + rows.predicts_text), rows.text
        own.learn(new.names)
        if (new.names or new.levels) and not own.subgroups:
            return None
        try:
            own._outline, arrays = own._converted(given, dict.fromkeys(() if text is None else text, 0))
        except (ValueError, TypeError, KeyError):
            return None
        if [*map(_content, arrays)] != [*map(_content, flat.values())]:
            return None
        if [x.shape for x in arrays] != (shapes := [x.shape for x in flat.values()]):
            own._shapes = shapes
        return own

    def learn(self, names: dict[int, Any]) -> None:
        self.subgroups |= {label: key for key, label in names.items() if type(label) is str}

    def arrays(self, given: tuple[ArrayLike, ...], codes: dict[str, int]) -> list[Array] | None:
        """The flat arrays, or None if the batch needs the checks after all. `codes` are those of the known strings."""
        try:
            outline, arrays = self._converted(given, codes)
            if outline != self._outline:
                return None
        except (ValueError, TypeError, KeyError):
            return None
        return arrays if self._shapes is None else [*map(namespace(arrays[0]).reshape, arrays, self._shapes)]

    def _converted(self, given: tuple[ArrayLike, ...], codes: dict[str, int]) -> tuple[tuple[Any, ...], list[Array]]:
        """What the arguments are like, and their arrays."""
        y_true, y_pred, weight, by, groups = given
        a = _coded(y_true, codes) if self._n_text else as_array(y_true, "y_true")
        b = _coded(y_pred, codes) if self._n_text > 1 else as_array(y_pred, "y_pred")
        outline: tuple[Any, ...] = a.shape, a.dtype, a.device, b.shape, b.dtype, b.device
        arrays = [a, b]
        if weight is not None or by is not None or groups is not None:
            for i, other in enumerate(given[2:]):
                if other is not None:
                    x = _coded(other, self.subgroups) if i == 1 and self.subgroups else as_array(other, "an argument")
                    outline += x.shape, x.dtype, x.device
                    arrays.append(x if i or is_text(x) else widen(x))
        if self._frames:
            outline += (*(given[i].dtype if is_series else column_names(given[i]) for i, is_series in self._frames),)
            indexes = [index for i, _ in self._frames if (index := row_index(given[i])) is not None]
            outline += (any(is_reordering(*pair) for pair in combinations(indexes, 2)),)
        return outline, arrays


def _is_plain(data: ArrayLike) -> bool:
    if role(data) is not None:
        return role(data) == "frame" or (role(data) == "series" and hasattr(type(data), "dtype"))
    return data is None or type(data) is list or hasattr(data, "__dlpack__")


def _content(x: Array) -> tuple[Any, ...]:
    return type(x), prod(x.shape), x.dtype, x.device


def _coded(data: ArrayLike, codes: dict[str, int]) -> np.ndarray:
    if len(codes) > _FEW_STRINGS and (type(data) is list or type(data) is np.ndarray):
        items = data if isinstance(data, list) else data.tolist()
        return np.fromiter(map(codes.__getitem__, items), np.int64, len(items))
    if (text := values_or_codes(data, "labels")[1]) is None:
        raise TypeError("These are no strings.")
    return np.array([codes[item] for item in text.distinct], np.int64).take(text.codes)  # type: ignore[index]
