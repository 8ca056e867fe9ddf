"""The derivative of a model's output with respect to each input."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .._array import (
    Array,
    ArrayLike,
    as_array,
    evaluating,
    is_module,
    is_tensor,
    jacobian,
    module_input,
    to_host,
    widen,
)
from .._display import Axes, Table
from .._docstrings import documented
from .._intake import check_choice, listing
from .._undefined import warn
from ._baseline import Baseline
from ._differences import Slopes, at_best_step, at_step
from ._model import Model, setting
from ._parameters import PARAMETERS
from .by_input import ByInput, exporter


@dataclass(frozen=True, repr=False, eq=False)
class GradientResult(ByInput):
    """The result of `gradient_sensitivity`. Inputs that were held fixed get NaN.

    >>> from xpeval import gradient_sensitivity
    >>> gradient_sensitivity(lambda X: X[:, 0] ** 3, [2.0]).elasticity.round(6)
    array([3.])
    """

    baseline: Array
    """`([outputs])`: the model's output at x0."""
    gradient: Array
    """`([outputs,] inputs)`, as are the rest."""
    sensitivity: Array
    """The gradient's absolute value."""
    elasticity: Array
    """The relative change in the output for a relative change in the input. NaN if the output is 0."""
    step: Array
    """The step that was used, which is 0 for autograd."""
    reliable: Array
    """False where smaller and larger steps disagree."""
    method: str
    """`"autograd"`, `"central"` or `"forward"`."""

    @documented(PARAMETERS)
    def plot(
        self,
        ax: Axes | None = None,
        *,
        quantity: Literal["gradient", "elasticity"] = "gradient",
        output: Any = None,
        top: int = 30,
    ) -> Axes:
        """A tornado of signed bars, with unreliable ones hatched. Elasticities compare inputs of different units.

        Parameters
        ----------
        quantity : {"gradient", "elasticity"}
            What the bars show.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from ..plot._sensitivity import draw_tornado

        return draw_tornado(self, ax, quantity, output, top)

    def _columns(self) -> dict[str, Array]:
        return {"gradient": self.gradient, "sensitivity": self.sensitivity, "elasticity": self.elasticity}

    def _table(self) -> Table:
        fixed, reliable = np.isnan(self._rows(self.gradient)), self._rows(self.reliable)
        notes = ["unreliable: smaller and larger steps disagree. See one_at_a_time."] * (not reliable.all())
        notes += ["The elasticity is undefined where the output is 0."] * (not to_host(self.baseline).all())
        return self._ranked(
            f"Gradient ({self.method})",
            self.sensitivity,
            notes,
            lambda output, i: "held fixed" if fixed[output, i] else "" if reliable[output, i] else "unreliable",
        )


@documented(PARAMETERS)
def gradient_sensitivity(
    model: Any,
    x0: ArrayLike,
    *,
    method: Literal["auto", "autograd", "central", "forward"] = "auto",
    step: ArrayLike | None = None,
    categorical: Any = None,
    names: Iterable[Any] | None = None,
    response: str | None = None,
    pos_label: Any = None,
) -> GradientResult:
    """The gradient of `model` at `x0`. Categorical inputs stay fixed.

    Differences are taken in one batched call. It tries a ladder of steps on each input's own scale, and keeps the one
    at which the model's curvature and rounding disturb the slope least. Where smaller and larger steps disagree, as
    on a tree, there is a warning.

    Parameters
    ----------
    method : {"auto", "autograd", "central", "forward"}
        "auto" is autograd for a Torch module, or a differentiable function of a tensor `x0`, and otherwise "central".
    step : float, or a list or dict by input, optional
        The absolute step of the differences, in place of the ladder.

    Returns
    -------
    GradientResult
        With arrays of shape `([outputs,] inputs)`.

    >>> gradient_sensitivity(lambda X: X[:, 0] ** 2 + 2 * X[:, 1], [1, 1], method="forward", step=0.1)
    Gradient (forward)
    input  gradient  sensitivity  elasticity
    x0          2.1          2.1         0.7
    x1            2            2      0.6667
    """
    check_choice("method", method, ("auto", "autograd", "central", "forward"))
    if method == "autograd" and step is not None:
        raise ValueError('method="autograd" takes no step. Leave step out, or pass method="central".')
    baseline = Baseline(x0, categorical, names)
    predict = Model(model, response, baseline.inputs.device, pos_label=pos_label, signed=True)
    with baseline.inputs.device.scope():
        slopes = None
        if method in ("auto", "autograd") and step is None and (is_module(model) or is_tensor(x0)):
            slopes = _autograd(baseline, predict, insist=method == "autograd" or is_module(model))
        if slopes is not None:
            method = "autograd"
        elif method == "autograd":
            raise ValueError(
                'method="autograd" needs a Torch module, or a function of a tensor x0, whose output keeps its graph. '
                'Pass method="central" for other models.'
            )
        else:
            method = "central" if method == "auto" else method
            slopes = (
                at_best_step(baseline, predict, method == "forward")
                if step is None
                else at_step(baseline, predict, baseline.per_input("step", step), method == "forward")
            )
        value, gradient = slopes.baseline, slopes.slope + 0.0  # no -0
        elasticity = np.where(value[:, None] == 0, np.nan, gradient * baseline.x / value[:, None])

    if not slopes.reliable.all():
        doubtful = listing(baseline.names[i] for i in baseline.free[~slopes.reliable.all(axis=0)])
        warn(
            f"The slopes at smaller and larger steps disagree for inputs {doubtful}, so the gradient says little: "
            "near x0 the model has steps, as trees do, or kinks or noise. Use one_at_a_time to see its response.",
            UserWarning,
        )
    export = exporter(predict.device, predict.output_names)
    tables = (export(baseline.everywhere(x)) for x in (gradient, abs(gradient), elasticity, slopes.step))
    gradient, sensitivity, elasticity, steps = tables
    reliable = export(baseline.everywhere(slopes.reliable, True))
    return GradientResult(
        baseline.names, predict.output_names, export(value), gradient, sensitivity, elasticity, steps, reliable, method
    )


def _autograd(baseline: Baseline, predict: Model, insist: bool) -> Slopes | None:
    """None if the model cannot be differentiated."""
    row = baseline.inputs.vary(slice(0, 1), baseline.free.tolist(), baseline.x[None, :], floats=True)
    row = module_input(predict.model, row) if is_module(predict.model) else row
    try:
        with evaluating(predict.model):
            found = jacobian(predict.respond, row)
    except RuntimeError:  # as when the model hands its input to NumPy; any other fault recurs without autograd
        if insist:
            raise
        return None
    if found is None:
        return None
    value = to_host(widen(predict.check(found[0], 1, lambda _: "at x0")))[0].astype(np.float64)
    slope = to_host(as_array(found[1], "The gradient")).astype(np.float64)[:, baseline.free]
    if not (finite := np.isfinite(slope).all(axis=0)).all():
        at = int(finite.argmin())
        tried = setting(baseline.names[baseline.free[at]], baseline.x[at].item())
        raise ValueError(
            f"The model's derivative is not finite {tried}. Move x0 to where the model is smooth, or use one_at_a_time."
        )
    return Slopes(value, slope, np.zeros(slope.shape), np.ones(slope.shape, bool))
