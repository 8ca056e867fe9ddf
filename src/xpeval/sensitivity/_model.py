"""Calling a user's model, and checking what it returns."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._array import (
    Array,
    Device,
    as_array,
    column_names,
    device_of,
    evaluating,
    follow,
    is_module,
    is_text,
    kind,
    module_input,
    namespace,
    on_host,
)
from .._intake import as_count, first_offender, listing
from ..validation._order import predict_in_order
from ._inputs import common_device

Trial = Callable[[int | None], str]
"""Says what was tried in one row of a batch, or with None in the whole batch."""

DEVICE_CELLS = 2**25


def batch_rows(batch_size: int | None, n_inputs: int, like: Array, host_cells: int) -> int:
    """The most rows to give a model at once."""
    if batch_size is not None:
        return as_count("batch_size", batch_size)
    return max(1, (host_cells if on_host(like) else DEVICE_CELLS) // n_inputs)


def response_method(model: Any, response: str | None) -> Callable[[Any], Any]:
    """The method that `response` names, or without one the model itself."""
    if response is not None and (not isinstance(response, str) or not hasattr(model, response)):
        raise ValueError(
            f"response={response!r} is no method of {type(model).__name__}. Pass a name such as 'predict'."
        )
    function = model if response is None else getattr(model, response)
    if not callable(function):
        raise TypeError(f"model is a {type(model).__name__}. Pass a function, or an object with a predict method.")
    return function


class Model:
    device: Device
    """Where results belong. Known after the first call, as are the other two."""
    n_outputs: int = 0
    output_names: list[Any] | None = None

    def __init__(
        self, model: Any, response: str | None, device: Device, *, pos_label: Any = None, signed: bool = False
    ):
        """`signed` says that the result changes sign with the positive class, which must then be known."""
        self.model, self.device = model, device
        if response is None:
            response = next((name for name in ("predict_proba", "predict") if hasattr(model, name)), None)
        self._function = response_method(model, response)
        self._classes: list[Any] | None = None
        self._positive = None
        if response in ("predict_proba", "predict_log_proba"):
            classes = getattr(model, "classes_", ())
            self._classes = [c.tolist() if hasattr(c, "tolist") else c for c in classes] or None
            self._positive = _positive_column(self._classes, pos_label, signed)
        elif pos_label is not None:
            raise ValueError("pos_label picks a column of predict_proba, which is not being called. Leave it out.")
        self._any_width = pos_label is not None

    def __call__(self, batch: Any, n_rows: int, trial: Trial, *, finite: bool = True) -> Array:
        """`(n_rows, outputs)`. It may be memory that the model reuses."""
        with evaluating(self.model):
            return self.check(self.respond(batch), n_rows, trial, finite=finite)

    def respond(self, batch: Any) -> Any:
        output = predict_in_order(self._function, module_input(self.model, batch) if is_module(self.model) else batch)
        shape: Any = getattr(output, "shape", ())
        if self._positive is not None and len(shape) == 2 and (shape[1] == 2 or self._any_width):
            return (output if column_names(output) is None else np.asarray(output))[:, self._positive]
        return output

    def check(self, output: Any, n_rows: int, trial: Trial, *, finite: bool = True) -> Array:
        try:
            values = as_array(output, "The model's output")
        except (TypeError, ValueError) as error:
            raise type(error)(f"The model returned no array of numbers {trial(None)}. {error}") from error
        if is_text(values):
            raise TypeError("The model returned text. Pass response= the name of a method that returns numbers.")
        width = values.shape[1] if values.ndim == 2 else 1
        if values.ndim not in (1, 2) or values.shape[0] != n_rows or not width or self.n_outputs not in (0, width):
            wanted = f"({n_rows},) or ({n_rows}, outputs)" if not self.n_outputs else f"({n_rows}, {self.n_outputs})"
            raise ValueError(
                f"The model returned shape {tuple(values.shape)} for {n_rows} rows {trial(None)}. "
                f"It must map each row of a table to its outputs, in shape {wanted}."
            )
        if not self.n_outputs:
            self.device, self.n_outputs = common_device(self.device, device_of(output, values)), width
            given = column_names(output) or (self._classes if len(self._classes or ()) == width else None)
            self.output_names = None if width == 1 else given or [f"y{i}" for i in range(width)]
        values = follow(values, self.device.like, "The model's output", "its input")
        values = namespace(values).reshape(values, (n_rows, width))
        if finite:
            require_finite(values, trial)
        return values


def require_finite(values: Array, trial: Trial, advice: str = "") -> None:
    xp = namespace(values)
    if kind(values) == "float" and not xp.all(good := xp.isfinite(values)):
        value, row = first_offender(values, ~good)
        count = int(xp.count_nonzero(~xp.all(good, axis=1)))
        raise ValueError(
            f"The model returned {'NaN' if value != value else value} {trial(row)}, and failed on {count:,} of a batch "
            f"of {values.shape[0]:,} rows. Keep the inputs within the range in which it is defined. {advice}".strip()
        )


def _positive_column(classes: list[Any] | None, pos_label: Any, signed: bool) -> int:
    known = classes or [0, 1]
    if pos_label is not None:
        if pos_label not in known:
            raise ValueError(f"pos_label={pos_label!r} is no class of the model. Pass one of {listing(known)}.")
        return known.index(pos_label)
    if known in ([0, 1], [1, 0], [-1, 1], [1, -1]):
        return known.index(1)
    if len(known) == 2 and signed:
        raise ValueError(f"The model's classes are {listing(known)}. Pass pos_label= to say whose probability to use.")
    return 1


def setting(name: Any, value: Any) -> str:
    return f"with input {name!r} at {value!r}"
