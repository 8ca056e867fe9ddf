"""The response to each input alone, over a range around a baseline."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._array import Array, ArrayLike
from .._display import Axes, Table
from .._docstrings import documented
from .._intake import as_count, check_choice
from ._baseline import Baseline
from ._model import Model
from ._parameters import PARAMETERS
from .by_input import ByInput, exporter


@dataclass(frozen=True, repr=False, eq=False)
class ResponseCurves(ByInput):
    """The result of `one_at_a_time`. Inputs that were held fixed get NaN.

    >>> from xpeval import one_at_a_time
    >>> curves = one_at_a_time(lambda X: X[:, 0] ** 2, [2], delta=0.5, n_points=3)
    >>> curves.values, curves.outputs
    (array([[1., 2., 3.]]), array([[1., 4., 9.]]))
    """

    baseline: Array
    """`([outputs])`: the model's output at x0."""
    values: Array
    """`(inputs, points)`: the rising values that each input took, centred on x0."""
    outputs: Array
    """`([outputs,] inputs, points)`."""
    effect: Array
    """`([outputs,] inputs)`: the greatest output along each curve, less the least."""
    change: Array
    """`([outputs,] inputs)`: the output at the end of each curve, less that at its start."""

    @documented(PARAMETERS)
    def plot(self, ax: Axes | None = None, *, name: Any = None, output: Any = None, top: int = 10) -> Axes:
        """The response curves on one scale of moves, or that of the input `name` in its own units.

        Parameters
        ----------
        name : name, optional
            The one input to draw.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from ..plot._sensitivity import draw_responses

        return draw_responses(self, ax, name, output, top)

    def _columns(self) -> dict[str, Array]:
        return {"effect": self.effect, "change": self.change}

    def _table(self) -> Table:
        fixed = np.isnan(self._rows(self.effect))
        return self._ranked(
            "One input at a time", self.effect, (), lambda output, i: "held fixed" if fixed[output, i] else ""
        )


@documented(PARAMETERS)
def one_at_a_time(
    model: Any,
    x0: ArrayLike,
    *,
    delta: ArrayLike = 0.1,
    relative: bool = True,
    n_points: int = 21,
    categorical: Any = None,
    names: Iterable[Any] | None = None,
    response: str | None = None,
    pos_label: Any = None,
) -> ResponseCurves:
    """Move each input alone through `n_points` even values from `x0 - delta` to `x0 + delta`, in one batched call.

    Categorical inputs stay fixed.

    Parameters
    ----------
    delta : float, or a list or dict by input
        How far each input moves to either side.
    relative : bool
        Whether `delta` is a share of the input's size at `x0`.
    n_points : int
        The points on each curve.

    Returns
    -------
    ResponseCurves
        With curves of shape `([outputs,] inputs, n_points)`.

    >>> one_at_a_time(lambda X: X[:, 0] ** 2 - 5 * X[:, 1], [1, 1])
    One input at a time
    input  effect  change
    x1          1      -1
    x0        0.4     0.4
    """
    n_points = as_count("n_points", n_points, 2)
    check_choice("relative", relative, (True, False))
    baseline = Baseline(x0, categorical, names)
    predict = Model(model, response, baseline.inputs.device, pos_label=pos_label, signed=True)
    x, everyone = baseline.x, np.arange(baseline.free.size)
    reach = baseline.per_input("delta", delta) * (abs(x) if relative else 1)
    if relative and not x.all():
        raise ValueError(
            f"{baseline.inputs.describe(baseline.free[abs(x).argmin()])} is 0, so a relative delta does not move it. "
            "Pass relative=False with an absolute delta, or list it in categorical= to hold it fixed."
        )
    with baseline.inputs.device.scope():
        baseline.check_size(x.size * n_points)
        shares = np.arange(1 - n_points, n_points, 2) / (n_points - 1)
        values = baseline.moving(x[:, None] + reach[:, None] * shares, "delta", reach)
        centre, outputs = baseline.explore(predict, everyone, values)
        baseline.require_finite(outputs, everyone, values)
    outputs = baseline.everywhere(outputs.astype(np.float64))
    export = exporter(predict.device, predict.output_names)
    return ResponseCurves(
        baseline.names,
        predict.output_names,
        export(centre.astype(np.float64)),
        predict.device.export(baseline.everywhere(values[None])[0]),
        export(outputs),
        export(np.ptp(outputs, axis=-1)),
        export(outputs[..., -1] - outputs[..., 0]),
    )
