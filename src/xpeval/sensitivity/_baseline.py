"""The point around which a local method works."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from .._array import ArrayLike, as_array, is_text, to_host
from .._intake import listing
from ._inputs import position, refuse_reordered
from ._model import Model, require_finite, setting
from ._reading import read_inputs

MAX_CELLS = 2**28


class Baseline:
    """`free` lists the inputs that may move, and `x` their values."""

    def __init__(self, x0: ArrayLike, categorical: Any, names: Iterable[Any] | None) -> None:
        self.inputs = inputs = read_inputs(x0, "x0", categorical, names, point=True)
        if inputs.n_rows != 1:
            raise ValueError(f"x0 has {inputs.n_rows} rows. Pass one point, as a vector or a table of one row.")
        self.names = inputs.names
        movable = np.ones(len(self.names), np.bool)
        movable[list(inputs.categorical)] = False
        self.free, self.x = inputs.numbers(movable.nonzero()[0])
        if not self.free.size:
            raise ValueError("x0 has no numeric input to vary, since categorical ones are held fixed. Use pawn_model.")
        if not np.isfinite(self.x).all():
            at = int(np.argmin(np.isfinite(self.x)))
            raise ValueError(
                f"{inputs.describe(self.free[at])} is {'missing' if np.isnan(self.x[at]) else 'infinite'}. "
                "Give it a finite value, or list it in categorical= to hold it fixed."
            )

    @cached_property
    def _is_narrow(self) -> np.ndarray:
        return np.array([self.inputs.is_narrow(i) for i in self.free.tolist()])

    def per_input(self, name: str, given: Any) -> np.ndarray:
        """A positive size for each free input, from one number, one for each input, or a dict by input."""
        refuse_reordered(given, self.names, name)
        if isinstance(given, Mapping):
            by_position = {position(key, self.names, name): size for key, size in given.items()}
            if absent := [self.names[i] for i in self.free if i not in by_position]:
                raise ValueError(f"{name} lacks the inputs {listing(absent)}. Give each numeric input a size.")
            given = [by_position.get(i, 1) for i in range(len(self.names))]
        array = as_array(given, name) if not isinstance(given, str) else np.array(given)
        if is_text(array) or tuple(array.shape) not in ((), (len(self.names),)):
            raise ValueError(
                f"{name}={given!r} is not valid. Pass a number, or one for each of the {len(self.names)} inputs."
            )
        sizes = np.broadcast_to(to_host(array).astype(np.float64), len(self.names))[self.free]
        if not ((sizes > 0) & (sizes < np.inf)).all():
            raise ValueError(f"{name}={given!r} is out of range. Pass finite numbers above 0.")
        return sizes

    def held(self, moved: np.ndarray, values: np.ndarray) -> np.ndarray:
        """`values[i]`, for the free input `moved[i]`, as the model will see them."""
        held = values.copy()
        for i in self._is_narrow[moved].nonzero()[0]:
            held[i] = self.inputs.held(self.free[moved[i]], values[i])
        return held

    def moving(self, values: np.ndarray, option: str, sizes: np.ndarray) -> np.ndarray:
        """`held` for a row of values for each free input, of which the last must differ from x0."""
        values = self.held(np.arange(self.free.size), values)
        if (lost := values[:, -1] == self.x).any():
            at = int(lost.argmax())
            raise ValueError(
                f"A {option} of {sizes[at]:g} is lost in rounding beside input {self.names[self.free[at]]!r}, which "
                f"is {self.x[at]:g}. Pass a larger {option}, or one for each input."
            )
        return values

    def check_size(self, n_trials: int) -> None:
        if (1 + n_trials) * len(self.names) > MAX_CELLS:
            raise ValueError(
                f"Varying x0 needs a batch of {1 + n_trials:,} x {len(self.names):,}, over the limit of {MAX_CELLS:,} "
                "cells. Try fewer points, hold inputs fixed with categorical=, or use autograd on a Torch model."
            )

    def explore(self, predict: Model, moved: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """In one call: the `(outputs,)` at x0, and `(outputs, *values.shape)` with each `moved[i]` at `values[i]`.

        They come to the host, in the model's own dtype. Only the first are known to be finite.
        """
        self.check_size(values.size)
        points = np.tile(self.x, (1 + values.size, 1))
        points[1 + np.arange(values.size), moved.repeat(values.shape[1])] = values.ravel()
        batch = self.inputs.vary(slice(0, 1), self.free.tolist(), points, floats=True)
        outputs = to_host(predict(batch, len(points), lambda _: "that vary each input around x0", finite=False)).copy()
        require_finite(outputs[:1], lambda _: "at x0")
        return outputs[0], outputs[1:].T.reshape(-1, *values.shape)

    def require_finite(self, outputs: np.ndarray, moved: np.ndarray, values: np.ndarray) -> None:
        """Of what `explore` returned for these arguments."""

        def trial(row: Any) -> str:
            return setting(self.names[self.free[moved[row // values.shape[1]]]], values.flat[row].item())

        require_finite(outputs.reshape(len(outputs), -1).T, trial)

    def everywhere(self, values: np.ndarray, fill: float = np.nan) -> np.ndarray:
        """`(outputs, free inputs, ...)` values with a place for each input that is held fixed."""
        full = np.full((len(values), len(self.names), *values.shape[2:]), fill, values.dtype)
        full[:, self.free] = values
        return full
