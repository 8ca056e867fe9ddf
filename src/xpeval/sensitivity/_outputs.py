"""The outputs that come with a table of inputs."""

from typing import Any, NamedTuple

import numpy as np

from .._array import (
    Array,
    ArrayLike,
    Device,
    as_array,
    bits,
    column_names,
    device_of,
    follow,
    is_text,
    namespace,
    to_host,
    widen,
)
from .._intake import refuse_misaligned, refuse_non_finite
from ._inputs import Inputs, common_device


class Outputs(NamedTuple):
    table: Array
    """`(rows, outputs)`, with NaN where one is missing."""
    names: list[Any] | None
    """None for a single output."""
    device: Device

    def refuse_non_finite(self) -> None:
        xp = namespace(self.table)
        if not xp.all(xp.isfinite(self.table)):
            for i, name in enumerate(self.names or [None]):
                refuse_non_finite(self.table[:, i], "y" if self.names is None else f"Column {name!r} of y")


def read_outputs(y: ArrayLike, X: ArrayLike, inputs: Inputs, groups: ArrayLike | None = None) -> Outputs:
    refuse_misaligned({"X": X, "y": y, "groups": groups})
    table = as_array(y, "y")
    if is_text(table):
        raise TypeError("y holds text. Pass numbers, such as a class's probability or y == label.")
    if table.ndim not in (1, 2) or table.shape[0] != inputs.n_rows or 0 in table.shape:
        raise ValueError(
            f"y has shape {tuple(table.shape)}, but X has {inputs.n_rows} rows. "
            "Pass an output, or a row of outputs, for each row of X."
        )
    device = common_device(inputs.device, device_of(y, table))
    table = follow(table, device.like, "y", "X")
    xp = namespace(table)
    table = xp.astype(table, xp.uint8) if table.dtype == xp.bool else table
    table = table[:, None] if table.ndim == 1 else table
    names = column_names(y) or [f"y{i}" for i in range(table.shape[1])]
    return Outputs(table, names if table.shape[1] > 1 else None, device)


def failed_runs(table: Array) -> np.ndarray | None:
    """A mask of the rows with an output that is not finite, or None if there is no such row."""
    xp = namespace(table)
    finite = xp.isfinite(table)
    return None if xp.all(finite) else ~to_host(xp.all(finite, axis=1))


def failure(table: Array, block: int, blocks: str) -> ValueError:
    """For outputs with failed runs, in a design whose `blocks` have `block` rows each."""
    failed = np.asarray(failed_runs(table))
    spoilt = np.count_nonzero(failed.reshape(-1, block).any(axis=1))
    return ValueError(
        f"y is NaN or infinite for {np.count_nonzero(failed):,} of the {failed.size:,} runs, first in row "
        f'{failed.argmax()}. Run those again, or pass missing="drop" to leave out the {spoilt:,} of '
        f"{failed.size // block:,} {blocks} that hold them."
    )


def require_two(independent: int, kept: int, total: int, blocks: str) -> None:
    """An interval needs two independent parts of the design."""
    if independent < 2:
        raise ValueError(
            f"Only {kept:,} of the {total:,} {blocks} are free of failed runs, which is too few. Run more."
        )


def in_order(x: Array) -> Array:
    """`x`, laid out in memory in the order of its axes."""
    xp = namespace(x)
    return xp.reshape(xp.reshape(x, (-1,)), x.shape)


def safe_units(table: Array) -> np.ndarray | None:
    """For each output, a power of 2 near its size, or None if all their fourth powers are far from overflow."""
    xp, wide = namespace(table), widen(table)
    size = to_host(xp.max(xp.where(xp.isfinite(wide), xp.abs(wide), 0.0), axis=0)).astype(np.float64)
    exponent = np.frexp(size)[1]
    return None if abs(exponent).max() < (64 if bits(wide) == 64 else 4) else np.ldexp(0.5, exponent)
