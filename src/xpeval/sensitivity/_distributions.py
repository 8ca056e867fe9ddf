"""The distributions from which `sobol` samples a model's inputs."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .._array import as_array, is_text, to_host
from ._inputs import Inputs, default_names
from ._reading import as_names, is_frame, read_inputs


class Distributions:
    def __init__(self, bounds: Any, names: Iterable[Any] | None) -> None:
        self.frame: Inputs | None = None
        """The bounds, if they came as a data frame."""
        given, entries = self._entries(bounds)
        if not entries:
            raise ValueError("bounds is empty. Pass a (low, high) pair or a SciPy distribution for each input.")
        self.names = (given or default_names(len(entries))) if names is None else as_names(names, len(entries))
        self._inverse = {
            i: getattr(entry, "ppf", None) or getattr(entry, "icdf", None) for i, entry in enumerate(entries)
        }
        self._inverse = {i: inverse for i, inverse in self._inverse.items() if inverse is not None}
        ends = [(0, 1) if i in self._inverse else _as_pair(entry, self.names[i]) for i, entry in enumerate(entries)]
        self._low, high = np.array(ends, np.float64).T
        self._width = high - self._low

    def _entries(self, bounds: Any) -> tuple[list[Any] | None, list[Any]]:
        if isinstance(bounds, Mapping):
            return list(bounds), list(bounds.values())
        if isinstance(bounds, list | tuple):
            return None, list(bounds)
        if is_frame(bounds):
            self.frame = frame = read_inputs(bounds, "bounds")
            columns = [frame.column(i) for i in range(len(frame.names))]
            return frame.names, [column.shown(column.values) for column in columns]
        if getattr(bounds, "ndim", 0) != 2:
            raise TypeError(f"bounds={bounds!r} is not valid. Pass a list with a (low, high) pair for each input.")
        return None, list(to_host(bounds))

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        """The inputs at `(..., inputs)` probabilities."""
        values = shares * self._width
        values += self._low
        for i, inverse in self._inverse.items():
            values[..., i] = inverse(values[..., i])  # type: ignore[misc]
            if not np.isfinite(values[..., i]).all():
                raise ValueError(
                    f"bounds for {self.names[i]!r} gives values that are not finite. Check its parameters."
                )
        return values


def _as_pair(entry: Any, name: Any) -> np.ndarray:
    pair = as_array(entry, f"bounds for {name!r}")
    if not is_text(pair) and pair.shape == (2,):
        pair = to_host(pair).astype(np.float64)
        if np.isfinite(pair).all() and pair[0] <= pair[1]:
            return pair
    raise ValueError(
        f"bounds for {name!r} is {entry!r}. Pass a finite (low, high) pair, in that order, or a SciPy distribution."
    )
