"""Sobol's variance-based indices, from Saltelli's design."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from .._array import Array, ArrayLike, Device, as_array, device_of, to_host
from .._display import Axes, Table
from .._docstrings import documented
from .._intake import as_count, as_generator, check_choice
from .._progress import progress_bar
from .._undefined import warn
from ..uncertainty.engine import as_level
from ._distributions import Distributions
from ._input_groups import name_groups, read_input_groups
from ._model import Model, batch_rows
from ._outputs import failure, read_outputs, require_two
from ._parameters import PARAMETERS
from ._reading import check_cells, read_inputs
from ._sequence import scrambled_points
from ._sobol_design import N_SCRAMBLES, SobolDesign, is_one_sequence, read_design
from ._sobol_sums import MARGIN, MARGIN_OF_ONE_SEQUENCE, SobolSums
from .by_input import ENDS, ByInput, exporter

MAX_INPUTS = 10_600
"""SciPy's sequence has 21,201 dimensions, and each input takes two."""
MAX_PREDICTIONS = 2**30
_HOST_CELLS = 2**19
"""A batch is written a column at a time, so it should fit the cache."""
_MANY_OUTPUTS = 512
"""What the first batch allows for."""

_PARAMETERS = """
n_samples : int
    A power of 2. Each sample is a block of `inputs + 2` rows, or `2 * inputs + 2` with `second_order`.
second_order : bool
    Whether to add the rows that give an index for each pair of inputs.
categorical : names, positions or a mask, optional
    Inputs whose entry in `bounds` is a list of equally likely levels, although it holds numbers.
"""


@dataclass(frozen=True, repr=False, eq=False)
class SobolResult(ByInput):
    """The result of `sobol` and `sobol_indices`. It prints as a table, ranked by total index.

    >>> from xpeval import sobol
    >>> sobol(lambda X: X[:, 0] * X[:, 1], [(-1, 1), (-1, 1)], random_state=0).total_order.round(1)
    array([1., 1.])
    """

    first_order: Array
    """`([outputs,] inputs)`, like its interval's ends: the share of the variance that an input explains alone."""
    first_order_low: Array
    first_order_high: Array
    total_order: Array
    """`([outputs,] inputs)`, like its ends: the share that an input explains alone or together with others."""
    total_order_low: Array
    total_order_high: Array
    confidence_level: float
    n_samples: int
    """The samples that were used, each a block of rows."""
    second_order: Array | None = None
    """`([outputs,] inputs, inputs)`, like its ends, or None if the design has no rows for it.

    The share that two inputs explain together and neither explains alone. It is symmetric, with 0 on the diagonal.
    """
    second_order_low: Array | None = None
    second_order_high: Array | None = None
    n_dropped: int = 0
    """The samples that were left out for a failed run."""

    @documented(PARAMETERS)
    def plot(self, ax: Axes | None = None, *, output: Any = None, top: int = 30) -> Axes:
        """Bars for the first-order and total indices, with their intervals.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from ..plot._sensitivity import draw_bars

        bars = {
            "First order": (self.first_order, self.first_order_low, self.first_order_high),
            "Total order": (self.total_order, self.total_order_low, self.total_order_high),
        }
        return draw_bars(self, ax, output, top, bars, "Sobol index (share of the variance)", self.confidence_level)

    def pairs(self) -> "SobolPairs":
        """The second-order indices as a table, with a row for each pair of inputs.

        Returns
        -------
        SobolPairs
        """
        if self.second_order is None or len(self.names) < 2:
            raise ValueError(
                "This result has no second-order indices. Sample two or more inputs with second_order=True."
            )
        left, right = np.triu_indices(len(self.names), 1)
        names = [f"{self.names[i]} & {self.names[j]}" for i, j in zip(left, right, strict=True)]
        device = device_of(self.second_order, as_array(self.second_order, "second_order"))
        value, low, high = (
            device.export(to_host(as_array(x, name))[..., left, right])
            for name, x in self._with_ends("second_order").items()
        )
        return SobolPairs(names, self.output_names, value, low, high, self.confidence_level)

    def _columns(self) -> dict[str, Array]:
        return self._with_ends("first_order", "total_order")

    def _table(self) -> Table:
        notes = [] if self.second_order is None else ["pairs() lists the second-order indices."]
        if self.n_dropped:
            notes.append(
                f"{self.n_dropped:,} of {self.n_samples + self.n_dropped:,} samples were left out for failed runs."
            )
        return self._ranked(f"Sobol indices, with {100 * self.confidence_level:g}% intervals", self.total_order, notes)


@dataclass(frozen=True, repr=False, eq=False)
class SobolPairs(ByInput):
    """The result of `SobolResult.pairs`, whose `names` are pairs of inputs. It prints as a ranked table.

    >>> from xpeval import sobol
    >>> pairs = sobol(lambda X: X[:, 0] * X[:, 1], [(-1, 1)] * 3, second_order=True, random_state=0).pairs()
    >>> pairs.names, abs(pairs.second_order).round(1)
    (['x0 & x1', 'x0 & x2', 'x1 & x2'], array([1., 0., 0.]))
    """

    second_order: Array
    """`([outputs,] pairs)`, like its interval's ends."""
    second_order_low: Array
    second_order_high: Array
    confidence_level: float

    @documented(PARAMETERS)
    def plot(self, ax: Axes | None = None, *, output: Any = None, top: int = 15) -> Axes:
        """Bars for the largest second-order indices, with their intervals.

        Parameters
        ----------
        top : int
            How many of the largest pairs to draw.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from ..plot._sensitivity import draw_bars

        bars = {"Second order": (self.second_order, self.second_order_low, self.second_order_high)}
        quantity = "Second-order index (share of variance)"
        return draw_bars(self, ax, output, top, bars, quantity, self.confidence_level, "Pair")

    def _columns(self) -> dict[str, Array]:
        return self._with_ends("second_order")

    def _table(self) -> Table:
        title = f"Second-order Sobol indices, with {100 * self.confidence_level:g}% intervals"
        return self._ranked(title, self.second_order)


@documented(PARAMETERS, _PARAMETERS)
def sobol_samples(
    bounds: Any,
    *,
    n_samples: int = 1024,
    second_order: bool = False,
    input_groups: Any = None,
    categorical: Any = None,
    like: ArrayLike | None = None,
    names: Iterable[Any] | None = None,
    random_state: int | np.random.Generator | None = None,
) -> Any:
    """The rows on which to run a model, anywhere, for `sobol_indices`. They are in SALib's order.

    The samples come from eight independent scrambles of Sobol's sequence, one after the other.

    Returns
    -------
    array or data frame of shape (n_samples * block, inputs)
        With levels that are not numbers, and no `like`, it is an array of objects.

    >>> sobol_samples({"dose": (0, 1), "soil": ["clay", "sand"]}, n_samples=8, random_state=0).shape
    (32, 2)
    """
    sampler = _Sampler(Distributions(bounds, names, like, categorical), n_samples, second_order, input_groups)
    distributions = sampler.distributions
    check_cells(
        sampler.n_samples * sampler.design.block, len(distributions.names), "Pass fewer n_samples, or use sobol."
    )
    with distributions.device.scope():
        (pairs,) = sampler.pairs(sampler.n_samples, as_generator(random_state))
        return distributions.as_samples(sampler.design.rows(pairs, slice(0, sampler.design.block)))


@documented(PARAMETERS)
def sobol_indices(
    X: ArrayLike,
    y: ArrayLike,
    *,
    names: Iterable[Any] | None = None,
    input_groups: Any = None,
    missing: Literal["raise", "drop"] = "raise",
    confidence_level: float = 0.95,
) -> SobolResult:
    """Sobol indices from the rows of `sobol_samples`, or of SALib's sampler, and a model's outputs for them.

    The design is read from `X`: its groups of inputs, and whether it has rows for the second order. The estimators
    are Saltelli's (2010) for the first order, Jansen's for the total, and Saltelli's (2002) for the second.

    Parameters
    ----------
    X : array or data frame of shape (rows, inputs)
        All the samples in their order. They may have been rounded.
    input_groups : dict or list, optional
        The groups with which `X` was sampled, to name them. By default a group is named after its inputs.

    Returns
    -------
    SobolResult
        With arrays of shape `([outputs,] inputs)`.

    >>> X = sobol_samples([(0, 1), (0, 1)], random_state=0)
    >>> sobol_indices(X.round(4), X[:, 0] + 2 * X[:, 1]).first_order.round(1)
    array([0.2, 0.8])
    """
    check_choice("missing", missing, ("raise", "drop"))
    level = as_level("confidence_level", confidence_level)
    inputs = read_inputs(X, "X", names=names)
    y, output_names, device = read_outputs(y, X, inputs)
    with device.scope():
        design = read_design(table := inputs.table(), inputs.names)
        group_names = name_groups(design.group, design.n_groups, input_groups, inputs.names)
        sums = SobolSums(design, inputs.n_rows // design.block, y.shape[1])
        sums.add(0, y)
        if missing == "raise" and sums.kept.sum() < sums.n_samples:
            raise failure(y, design.block, "samples")
        margin = MARGIN_OF_ONE_SEQUENCE if is_one_sequence(table, design) else MARGIN
        return _result(sums, group_names, output_names, level, margin, device)


@documented(PARAMETERS, _PARAMETERS)
def sobol(
    model: Any,
    bounds: Any,
    *,
    n_samples: int = 4096,
    second_order: bool = False,
    input_groups: Any = None,
    categorical: Any = None,
    like: ArrayLike | None = None,
    names: Iterable[Any] | None = None,
    missing: Literal["raise", "drop"] = "raise",
    confidence_level: float = 0.95,
    response: str | None = None,
    pos_label: Any = None,
    batch_size: int | None = None,
    random_state: int | np.random.Generator | None = None,
    progress: bool | None = None,
) -> SobolResult:
    """Each independent input's share of the variance of a model's output.

    This is `sobol_samples`, the model and `sobol_indices` joined, a batch of rows at a time.

    Returns
    -------
    SobolResult
        With arrays of shape `([outputs,] inputs)`.

    >>> result = sobol(lambda X: X[:, 0] + 2 * X[:, 1], {"a": (0, 1), "b": (0, 1)}, random_state=0)
    >>> result.first_order.round(2)
    array([0.2, 0.8])
    """
    check_choice("missing", missing, ("raise", "drop"))
    level, rng = as_level("confidence_level", confidence_level), as_generator(random_state)
    sampler = _Sampler(Distributions(bounds, names, like, categorical), n_samples, second_order, input_groups)
    distributions, design, n_samples = sampler.distributions, sampler.design, sampler.n_samples
    device, count, sums, done = distributions.device, len(distributions.names), None, 0
    predict = Model(model, response, device, pos_label=pos_label)

    def limit() -> int:
        width = max(count, (predict.n_outputs or _MANY_OUTPUTS) // 2)
        return batch_rows(batch_size, width, predict.device.like, _HOST_CELLS)

    with device.scope(), progress_bar(n_samples * design.block, "sobol", progress) as bar:
        # Samples are drawn for many batches at once, as a distribution is slow to call.
        for pairs in sampler.pairs(max(limit() // design.block, _HOST_CELLS // (2 * count)), rng):
            start = 0
            while start < pairs.shape[0]:
                stop = min(pairs.shape[0], start + max(1, limit() // design.block))
                rows = partial(design.rows, pairs[start:stop, ...])
                outputs = distributions.run(predict, rows, design.block, limit())
                sums = sums or SobolSums(design, n_samples, predict.n_outputs)
                sums.add(done, outputs)
                start, done = stop, done + stop - start
                if missing == "raise" and sums.kept.sum() < done:
                    distributions.refuse_failures(outputs, rows, design.block)
                bar.update(outputs.shape[0])
        assert sums is not None
        return _result(sums, sampler.names, predict.output_names, level, MARGIN, predict.device)


class _Sampler:
    def __init__(self, distributions: Distributions, n_samples: int, second_order: bool, input_groups: Any) -> None:
        check_choice("second_order", second_order, (True, False))
        self.distributions, self.n_samples = distributions, (n := as_count("n_samples", n_samples, 2))
        if n & (n - 1):
            raise ValueError(
                f"n_samples={n} is no power of 2, which Sobol's sequence needs to cover the space evenly. "
                f"Pass {2 ** (n.bit_length() - 1)} or {2 ** n.bit_length()}."
            )
        if (count := len(distributions.names)) > MAX_INPUTS:
            raise ValueError(f"bounds has {count:,} inputs, over the limit of {MAX_INPUTS:,}. Screen them with morris.")
        self.names, group = read_input_groups(input_groups, distributions.names)
        self.design = SobolDesign(group, len(self.names), bool(second_order))
        if n * self.design.block > MAX_PREDICTIONS:
            raise ValueError(
                f"n_samples={n:,} needs {n * self.design.block:,} predictions, over the limit of "
                f"{MAX_PREDICTIONS:,}. Pass fewer."
            )

    def pairs(self, at_most: int, rng: np.random.Generator) -> Iterator[Array]:
        """`(samples, 2, inputs)`: the points A and B of all the samples, `at_most` at a time."""
        count, n_scrambles = len(self.distributions.names), min(N_SCRAMBLES, self.n_samples)
        size = min(self.n_samples, 1 << max(0, at_most.bit_length() - 1))
        for shares in scrambled_points(count, n_scrambles, self.n_samples // n_scrambles, size, rng):
            yield self.distributions.on_device(self.distributions.quantiles(shares))


def _result(
    sums: SobolSums, names: list[Any], output_names: list[Any] | None, level: float, margin: float, device: Device
) -> SobolResult:
    kept = int(sums.kept.sum())
    require_two(int(np.count_nonzero(sums.kept)), kept, sums.n_samples, "samples")
    estimates, export = sums.estimates(level, margin), exporter(device, output_names)
    if np.isnan(estimates["total_order"][0]).any():
        warn("Sobol indices are undefined for an output that is constant over the samples. Returning nan for it.")
    arrays = {
        order + end: export(np.moveaxis(x, -1, 0))
        for order, found in estimates.items()
        for end, x in zip(ENDS, found, strict=True)
    }
    return SobolResult(
        names, output_names, **arrays, confidence_level=level, n_samples=kept, n_dropped=sums.n_samples - kept
    )
