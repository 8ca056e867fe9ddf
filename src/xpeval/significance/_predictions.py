"""Several models' predictions of one truth, as records in one place."""

from collections.abc import Mapping
from typing import Any

from .._array import Array, ArrayLike, follow
from .._intake import Rows, refuse_misaligned, take_in
from .._states import Records, State


def check_options(test: str, options: Mapping[str, Any], known: type) -> None:
    """`known` is the TypedDict that lists the options."""
    if unknown := options.keys() - known.__annotations__.keys():
        raise TypeError(
            f"{test} takes no option {min(unknown)!r}. Beside its named ones, it takes "
            f"{', '.join(known.__annotations__)}."
        )


def read_models(
    test: str, reader: State, y_true: ArrayLike, **predictions: ArrayLike
) -> tuple[Rows, Records, list[Array]]:
    """The first model's rows and records, and the last array of every model's records, on the first one's device."""
    refuse_misaligned({"y_true": y_true, **predictions})
    read = []
    for name, prediction in predictions.items():
        rows = take_in(y_true, prediction, None, ("y_true", name), test)
        with rows.device.scope():
            read.append((rows, reader.read(rows)))
    first, records = read[0]
    like, like_name = records.arrays[-1], first.arguments[1]
    arrays = [follow(other.arrays[-1], like, rows.arguments[1], like_name) for rows, other in read]
    if any(x.shape != like.shape for x in arrays):
        raise ValueError(
            f"{' and '.join(predictions)} score different numbers of elements, "
            f"{' and '.join(str(x.shape[0]) for x in arrays)}. Pass both in the same form."
        )
    return first, records, arrays
