"""Morris's screening by elementary effects."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from .._array import (
    Array,
    ArrayLike,
    block_size,
    copy,
    difference_moments,
    namespace,
    parallel_map,
    place,
    spans,
    threads_for,
    to_host,
    widen,
)
from .._display import Axes, Table
from .._docstrings import documented
from .._intake import as_count, as_generator, check_choice
from .._progress import progress_bar
from ..uncertainty.engine import as_level
from ._distributions import Distributions
from ._input_groups import name_groups, read_input_groups
from ._intervals import reach, student_quantile
from ._model import Model, batch_rows
from ._outputs import Outputs, failed_runs, failure, in_order, read_outputs, require_two, safe_units
from ._parameters import PARAMETERS
from ._reading import check_cells, read_inputs
from ._trajectories import Trajectories, count_levels, draw_trajectories, read_trajectories
from .by_input import ENDS, ByInput, exporter

_HOST_CELLS = 2**21
_FIELDS = [name + end for name in ("mu_star", "mu", "sigma") for end in ENDS]

_PARAMETERS = """
bounds : list, dict or data frame
    For each input, a `(low, high)` pair or a SciPy distribution. A dict gives them by name. A data frame's two rows
    are the lows and the highs, and the samples are then such frames.
n_trajectories : int
    Each is a block of `inputs + 1` rows, and gives one effect for each input.
n_levels : int
    The even number of values that each input takes: equal steps from low to high, or a distribution's quantiles.
"""


@dataclass(frozen=True, repr=False, eq=False)
class MorrisResult(ByInput):
    """The result of `morris` and `morris_indices`. It prints as a table, ranked by `mu_star`.

    An effect is the change in the output over one step, for the whole range of the input. A group of several inputs
    has no direction, so its `mu` and `sigma` are NaN.

    >>> from xpeval import morris
    >>> morris(lambda X: X[:, 0] - 2 * X[:, 1], [(0, 1), (0, 10)], random_state=0).mu.round(6)
    array([  1., -20.])
    """

    mu: Array
    """`([outputs,] inputs)`, like the other arrays: the mean effect."""
    mu_low: Array
    mu_high: Array
    mu_star: Array
    """The mean size of the effects, which ranks the inputs."""
    mu_star_low: Array
    mu_star_high: Array
    sigma: Array
    """The effects' standard deviation, which comes from curvature and from interactions."""
    sigma_low: Array
    sigma_high: Array
    confidence_level: float
    n_levels: int
    n_trajectories: int
    """The trajectories that were used."""
    n_dropped: int
    """The trajectories that were left out for a failed run."""

    @documented(PARAMETERS)
    def plot(self, ax: Axes | None = None, *, output: Any = None, top: int = 30) -> Axes:
        """`sigma` against `mu_star`, with their intervals. Groups of inputs have no `sigma`, and get bars.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from ..plot._sensitivity import draw_morris

        return draw_morris(self, ax, output, top)

    def _columns(self) -> dict[str, Array]:
        return self._with_ends("mu_star", "mu", "sigma")

    def _table(self) -> Table:
        total = self.n_trajectories + self.n_dropped
        notes = [f"{self.n_dropped:,} of {total:,} trajectories were left out for failed runs."] * bool(self.n_dropped)
        title = f"Morris effects on {self.n_levels} levels, with {100 * self.confidence_level:g}% intervals"
        return self._ranked(title, self.mu_star, notes)


@documented(PARAMETERS, _PARAMETERS)
def morris_samples(
    bounds: Any,
    *,
    n_trajectories: int = 50,
    n_levels: int = 4,
    input_groups: Any = None,
    like: ArrayLike | None = None,
    names: Iterable[Any] | None = None,
    random_state: int | np.random.Generator | None = None,
) -> Any:
    """The rows on which to run a model, anywhere, for `morris_indices`. They are in SALib's order.

    Returns
    -------
    array or data frame of shape (n_trajectories * (inputs + 1), inputs)

    >>> morris_samples([(0, 3), (0, 30)], n_trajectories=10, random_state=0).shape
    (30, 2)
    """
    distributions = Distributions(bounds, names, like)
    trajectories, _ = _draw(distributions, n_trajectories, n_levels, input_groups, random_state)
    check_cells(
        n_trajectories * trajectories.block, len(distributions.names), "Pass fewer n_trajectories, or use morris."
    )
    with distributions.device.scope():
        return distributions.as_samples(distributions.on_device(trajectories.rows(slice(None), slice(None))))


@documented(PARAMETERS)
def morris_indices(
    X: ArrayLike,
    y: ArrayLike,
    *,
    names: Iterable[Any] | None = None,
    input_groups: Any = None,
    n_levels: int | None = None,
    missing: Literal["raise", "drop"] = "raise",
    confidence_level: float = 0.95,
) -> MorrisResult:
    """Morris's statistics from the rows of `morris_samples`, or of SALib's sampler, and a model's outputs for them.

    The design is read from `X`: its trajectories, its groups of inputs and its number of levels.

    Parameters
    ----------
    X : array or data frame of shape (rows, inputs)
        All the samples in their order. They may have been rounded.
    input_groups : dict or list, optional
        The groups with which `X` was sampled, to name them. By default a group is named after its inputs.
    n_levels : int, optional
        The levels with which `X` was sampled. Only a very few trajectories from another sampler can fail to show it.

    Returns
    -------
    MorrisResult
        With arrays of shape `([outputs,] inputs)`.

    >>> X = morris_samples([(0, 1), (0, 1)], random_state=0)
    >>> morris_indices(X.round(3), X[:, 0] - 2 * X[:, 1]).mu_star.round(6)
    array([1., 2.])
    """
    check_choice("missing", missing, ("raise", "drop"))
    level = as_level("confidence_level", confidence_level)
    inputs = read_inputs(X, "X", names=names)
    outputs = read_outputs(y, X, inputs)
    with outputs.device.scope():
        if text := [i for i in sorted(inputs.categorical) if inputs.column(i).levels is not None]:
            raise TypeError(f"{inputs.describe(text[0])} holds no numbers, so a step has no size. Pass numeric inputs.")
        trajectories = read_trajectories(to_host(widen(inputs.table())))
        n_levels = count_levels(trajectories, inputs.names, None if n_levels is None else _as_levels(n_levels))
        group_names = name_groups(trajectories.group, trajectories.block - 1, input_groups, inputs.names)
        return _analyse(trajectories, group_names, n_levels, outputs, missing, level)


@documented(PARAMETERS, _PARAMETERS)
def morris(
    model: Any,
    bounds: Any,
    *,
    n_trajectories: int = 50,
    n_levels: int = 4,
    input_groups: Any = None,
    like: ArrayLike | None = None,
    names: Iterable[Any] | None = None,
    missing: Literal["raise", "drop"] = "raise",
    confidence_level: float = 0.95,
    response: str | None = None,
    pos_label: Any = None,
    batch_size: int | None = None,
    random_state: int | np.random.Generator | None = None,
    progress: bool | None = None,
) -> MorrisResult:
    """Screen many inputs with few runs of a model, by moving one at a time from random points of a grid.

    This is `morris_samples`, the model and `morris_indices` joined.

    Returns
    -------
    MorrisResult
        With arrays of shape `([outputs,] inputs)`.

    >>> result = morris(lambda X: X[:, 0] + X[:, 1] * X[:, 2], [(-1, 1)] * 4, random_state=0)
    >>> result.sigma > 1e-9
    array([False,  True,  True, False])
    """
    check_choice("missing", missing, ("raise", "drop"))
    level = as_level("confidence_level", confidence_level)
    distributions = Distributions(bounds, names, like)
    trajectories, group_names = _draw(distributions, n_trajectories, n_levels, input_groups, random_state)
    device, block, parts = distributions.device, trajectories.block, []
    predict = Model(model, response, device, pos_label=pos_label, signed=True)
    limit = batch_rows(batch_size, len(distributions.names), device.like, _HOST_CELLS)

    def rows(part: slice, points: slice) -> Array:
        return distributions.on_device(trajectories.rows(part, points))

    with device.scope(), progress_bar(n_trajectories * block, "morris", progress) as bar:
        for part in spans(n_trajectories, limit // block):
            y = distributions.run(predict, partial(rows, part), block, limit)
            if missing == "raise":
                distributions.refuse_failures(y, partial(rows, part), block)
            parts.append(y if part.stop == n_trajectories else copy(y))  # the model may reuse its memory
            bar.update(y.shape[0])
        outputs = Outputs(y if len(parts) == 1 else namespace(y).concat(parts), predict.output_names, predict.device)
        return _analyse(trajectories, group_names, int(n_levels), outputs, missing, level)


def _as_levels(n_levels: int) -> int:
    if (n_levels := as_count("n_levels", n_levels, 2)) % 2:
        raise ValueError(f"n_levels={n_levels} is odd, so steps would favour some levels. Pass {n_levels + 1}.")
    return n_levels


def _draw(
    distributions: Distributions, n_trajectories: int, n_levels: int, input_groups: Any, random_state: Any
) -> tuple[Trajectories, list[Any]]:
    count, n_levels = as_count("n_trajectories", n_trajectories, 2), _as_levels(n_levels)
    if count < n_levels // 2:
        raise ValueError(f"n_trajectories={count} cannot visit {n_levels} levels. Pass at least {n_levels // 2}.")
    check_cells(8 * count, len(distributions.names), "Pass fewer n_trajectories.")
    groups = read_input_groups(input_groups, distributions.names)
    check_cells(len(groups.names) + 1, len(distributions.names), "Join inputs with input_groups=.")
    return draw_trajectories(distributions, groups, count, n_levels, as_generator(random_state)), groups.names


def _analyse(
    trajectories: Trajectories, names: list[Any], n_levels: int, outputs: Outputs, missing: str, level: float
) -> MorrisResult:
    y, block, total = outputs.table, trajectories.block, len(trajectories.step)
    kept: Any = slice(None)
    if (failed := failed_runs(y)) is not None:
        if missing == "raise":
            raise failure(y, block, "trajectories")
        kept = ~failed.reshape(total, block).any(axis=1)
        require_two(kept.sum(), kept.sum(), total, "trajectories")

    # A group's first input that moves sets its direction. A group with none has no effect.
    (moving,) = np.nonzero((trajectories.start[0] != trajectories.end[0]) & (trajectories.group >= 0))
    sizes, leader = np.bincount(trajectories.group[moving], minlength=block - 1), np.zeros(block - 1, np.int64)
    leader[trajectories.group[moving[::-1]]] = moving[::-1]
    falls = (trajectories.end < trajectories.start).take(leader, axis=1)
    before = trajectories.step + np.arange(0, total * block, block)[:, None]
    upper, lower = ((before + side)[kept] for side in (~falls, falls))
    n, units, sums = len(upper), safe_units(y[: 2 * block, :]), np.empty((7, block - 1, y.shape[1]))

    def add(table: Array, part: slice, groups: slice) -> None:
        sums[:, groups, part] = to_host(difference_moments(table, upper[:, groups], lower[:, groups]))

    for part in spans(y.shape[1], 8 * block_size(y) // y.shape[0]):
        table = widen(in_order(y[:, part]))
        table = table if units is None else table / place(units[part], table)
        parts = spans(block - 1, block_size(y) // (4 * n * table.shape[1]))
        parallel_map(partial(add, table, part), parts, threads_for(y))
    # A step covers n_levels / 2 of the grid's gaps.
    scale = (1 if units is None else units) * 2 * (n_levels - 1) / n_levels
    sums[:, sizes == 0] = 0
    found = (_estimates(sums, n, level) * scale).mT
    found[1:, ..., sizes > 1] = np.nan
    arrays = dict(
        zip(_FIELDS, map(exporter(outputs.device, outputs.names), found.reshape(9, *found.shape[2:])), strict=True)
    )
    counts = {"n_levels": n_levels, "n_trajectories": n, "n_dropped": total - n}
    return MorrisResult(names, outputs.names, **arrays, confidence_level=level, **counts)


def _estimates(sums: np.ndarray, n: int, level: float) -> np.ndarray:
    """`(3, 3, groups, outputs)`: mu*, mu and sigma, each with the ends of its interval."""
    means, squares, cubes, fourths = sums[0:6:3], sums[1:6:3], sums[2:6:3], sums[6]
    below, above = reach(squares, cubes, n, level)
    found = np.empty((3, 3, *fourths.shape))
    found[:2, 0], found[:2, 1], found[:2, 2] = means, means - below, means + above
    found[0, 1] = np.maximum(found[0, 1], 0)
    # The error of a variance's logarithm depends on the kurtosis, which a few effects understate.
    kurtosis = np.fmax(n * fourths / squares[1] ** 2, 2)
    factor = np.exp(student_quantile(level, n - 1) / 2 * np.sqrt((kurtosis - (n - 3) / n) / (n - 1)))
    sigma = np.sqrt(squares[1] / (n - 1))
    found[2] = sigma, sigma / factor, sigma * factor
    return found
