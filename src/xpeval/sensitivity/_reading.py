"""From the table that a user passes, with its names and categories, to `Inputs`."""

from collections.abc import Iterable
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np

from .._array import (
    ArrayLike,
    as_array,
    device_of,
    is_frame,
    is_series,
    namespace,
    pack,
    row_index,
)
from .._intake import listing
from ._arrays import ArrayInputs, ObjectInputs
from ._inputs import Inputs, position, refuse_reordered

MAX_CELLS = 2**31


def as_names(names: Iterable[Any], count: int) -> list[Any]:
    names = [names] if isinstance(names, str) else list(islice(names, count + 1))
    if len(names) != count or len(set(names)) != count:
        raise ValueError(f"names={listing(names)} does not fit the {count} inputs. Pass one distinct name for each.")
    return names


def check_cells(n_rows: int, n_inputs: int, advice: str) -> None:
    if n_rows * n_inputs > MAX_CELLS:
        raise ValueError(f"The samples need {n_rows * n_inputs:,} cells, over the limit of {MAX_CELLS:,}. {advice}")


def read_inputs(
    data: ArrayLike, argument: str, categorical: Any = None, names: Iterable[Any] | None = None, *, point: bool = False
) -> Inputs:
    """A vector is one column, or with `point` one row."""
    inputs: Inputs
    # A series without an index has no names to give a row.
    if is_frame(data) or (is_series(data) and not (point and row_index(data) is None)):
        from ._frames import FrameInputs

        inputs = FrameInputs(data, argument, point)
    else:
        inputs = _array_inputs(data, argument, point)
    inputs.argument = argument
    if not inputs.n_rows or not inputs.names:
        raise ValueError(f"{argument} is empty. Pass at least one row and one column.")
    if names is not None:
        inputs.names = as_names(names, len(inputs.names))
    if categorical is not None:
        inputs.categorical |= positions(categorical, inputs.names)
    return inputs


def _array_inputs(data: ArrayLike, argument: str, point: bool) -> Inputs:
    array: Any = data
    if isinstance(data, list | tuple) and (array := pack(list(data))) is None:
        array = np.array(data, dtype=object)
        array = array if any(issubclass(t, str | bytes | None) for t in set(map(type, array.flat))) else data
    mixed = isinstance(array, np.ndarray) and array.dtype.kind in "OUST"
    array = array if mixed else as_array(array, argument)
    if array.ndim > 2 or not (array.ndim or point):
        raise ValueError(f"{argument} has shape {tuple(array.shape)}. Pass a table with a column for each input.")
    if array.ndim < 2:
        size = array.shape[0] if array.ndim else 1
        array = namespace(array).reshape(array, (1, size) if point else (size, 1))
    if mixed:
        return ObjectInputs(array)
    return ArrayInputs(array, device_of(data, array))


def positions(categorical: Any, names: list[Any]) -> set[int]:
    if isinstance(categorical, range):  # among more keys than there are names and positions, one is wrong
        categorical = categorical[: 3 * len(names) + 1]
    keys: list[Any] = [categorical] if isinstance(categorical, str | Integral) else list(categorical)
    if not any(isinstance(key, bool | np.bool) for key in keys):
        return {position(key, names, "categorical") for key in keys}
    refuse_reordered(categorical, names, "categorical")
    if len(keys) != len(names):
        raise ValueError(
            f"categorical is a mask of length {len(keys)}, but there are {len(names)} columns. "
            "Pass a boolean for each, or a list of names or positions."
        )
    return set(np.flatnonzero(keys).tolist())
