"""First-order Sobol indices from given data: the variance between the means of an input's slices."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np

from .._array import Array, ArrayLike, block_size, parallel_map, spans, threads_for
from .._display import Axes, Table
from .._docstrings import documented
from .._intake import as_count, check_choice
from .._undefined import warn
from ..uncertainty.engine import as_level
from ._dependence import Clusters, Dependence
from ._outputs import read_outputs
from ._parameters import PARAMETERS, SLICING
from ._reading import read_inputs
from ._slice_means import Standardised, first_order
from ._slices import Sliced, check_slice_count, input_blocks, slice_inputs
from .by_input import ByInput, exporter

_MIN_ROWS = 4


@dataclass(frozen=True, repr=False, eq=False)
class FirstOrderResult(ByInput):
    """The result of `sobol_from_data`. It prints as a ranked table.

    >>> from xpeval import sobol_from_data
    >>> sobol_from_data([0, 0, 1, 1], [5, 5, 7, 7]).first_order
    array([1.])
    """

    first_order: Array
    """`([outputs,] inputs)`, like its interval's ends: the share of the variance that an input explains alone."""
    first_order_low: Array
    first_order_high: Array
    confidence_level: float
    n_slices: int
    dependence: str | None
    """What was taken as independent, such as `"128 groups"`, or None for the rows."""

    @documented(PARAMETERS)
    def plot(self, ax: Axes | None = None, *, output: Any = None, top: int = 30) -> Axes:
        """Bars for the indices, with their intervals.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from ..plot._sensitivity import draw_bars

        bars = {"First order": (self.first_order, self.first_order_low, self.first_order_high)}
        quantity = "First-order index (share of variance)"
        return draw_bars(self, ax, output, top, bars, quantity, self.confidence_level)

    def _columns(self) -> dict[str, Array]:
        return self._with_ends("first_order")

    def _table(self) -> Table:
        title = f"First-order indices from {self.n_slices} slices, with {100 * self.confidence_level:g}% intervals"
        notes = [f"The rows are dependent, and were taken as {self.dependence}."] * bool(self.dependence)
        return self._ranked(title, self.first_order, notes)


@documented(PARAMETERS, SLICING)
def sobol_from_data(
    X: ArrayLike,
    y: ArrayLike,
    *,
    n_slices: int | None = None,
    categorical: Any = None,
    missing: Literal["raise", "slice"] = "raise",
    names: Iterable[Any] | None = None,
    groups: ArrayLike | None = None,
    confidence_level: float = 0.95,
) -> FirstOrderResult:
    """Each input's share of the output's variance, from any rows, with no design and no model.

    The inputs are sliced as in `pawn`. The variance between the slices' means is corrected for the noise in those
    means, and for the trend within each slice. An inert input's index therefore scatters around 0.

    Parameters
    ----------
    n_slices : int, optional
        How many slices to cut each input into. The default is three times the cube root of the independent rows, up
        to 250. An input with no more distinct values gets a slice for each, as do text columns and `categorical`.

    Returns
    -------
    FirstOrderResult
        With arrays of shape `([outputs,] inputs)`.

    >>> X = np.random.default_rng(0).random((10_000, 3))
    >>> abs(sobol_from_data(X, X[:, 0] + 2 * X[:, 1]).first_order).round(1)
    array([0.2, 0.8, 0. ])
    """
    if n_slices is not None:
        check_slice_count("n_slices", n_slices := as_count("n_slices", n_slices, 2))
    check_choice("missing", missing, ("raise", "slice"))
    level = as_level("confidence_level", confidence_level)
    inputs = read_inputs(X, "X", categorical, names)
    outputs = read_outputs(y, X, inputs, groups)
    table, output_names, device = outputs
    if inputs.n_rows < _MIN_ROWS:
        raise ValueError(f"X has {inputs.n_rows} rows, too few for two slices of two. Pass at least {_MIN_ROWS}.")

    with device.scope():
        outputs.refuse_non_finite()
        dependence = Dependence(inputs, groups)
        if n_slices is None:
            units = inputs.n_rows if dependence.clusters is None else dependence.clusters.size
            n_slices = max(2, min(round(3 * units ** (1 / 3)), units // 4, 250))
        parts = spans(table.shape[1], block_size(table) // inputs.n_rows)

        @cache
        def persistence() -> float:
            return max(dependence.persistence(table[:, i]) for i in range(table.shape[1]))

        found, said = np.empty((3, table.shape[1], len(inputs.names))), None
        for block in input_blocks(inputs, table, table.shape[1]):
            sliced = slice_inputs(inputs, block, n_slices, missing, table[:, 0])
            clusters = [dependence.of_input(one.groups, persistence) for one in sliced]
            said = said or next((own.described for own in clusters if own), None)
            for part in parts:
                found[:, part, block] = _of_block(sliced, clusters, Standardised(table[:, part]), level)
    if np.isnan(found[0]).any():
        warn(
            "A first-order index is undefined for a constant output, and for an input with no slice of two independent "
            "rows. Returning nan for those."
        )
    value, low, high = map(exporter(device, output_names), found)
    return FirstOrderResult(inputs.names, output_names, value, low, high, level, n_slices, said)


def _of_block(sliced: list[Sliced], clusters: list[Clusters | None], y: Standardised, level: float) -> np.ndarray:
    """`(3, outputs, inputs)`: the indices and the ends of their intervals."""
    found = parallel_map(
        lambda i: first_order(sliced[i], clusters[i], y, level), range(len(sliced)), threads_for(y.values)
    )
    return np.array(found).transpose(1, 2, 0)
