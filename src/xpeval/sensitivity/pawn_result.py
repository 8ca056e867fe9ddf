"""PAWN indices, from the KS distance of each slice."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from .._array import Array, Device, as_index, namespace, place, ratio, widen
from .._display import Axes, Table
from .._docstrings import documented
from ._parameters import PARAMETERS
from ._reference import Summary
from .by_input import ByInput, exporter, stacked

Statistic: TypeAlias = Literal["median", "mean", "maximum"]
STATISTICS = ("median", "mean", "maximum")


def summarise(ks: np.ndarray, statistic: str) -> np.ndarray:
    """Reduce the last axis, leaving out the NaN of unused slices."""
    if statistic in ("minimum", "maximum"):
        return (np.fmin if statistic == "minimum" else np.fmax).reduce(ks, axis=-1)
    # Sorted, the sum does not depend on the order of the slices either.
    ordered = np.sort(ks, axis=-1).reshape(-1, ks.shape[-1])
    used = ordered == ordered
    count, rows = used.sum(axis=1), np.arange(len(ordered))
    if statistic == "mean":
        index = np.where(used, ordered, 0).cumsum(axis=1)[:, -1] / count.astype(ks.dtype)
    else:
        index = (ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2
    return index.reshape(ks.shape[:-1])


@dataclass(frozen=True, repr=False, eq=False)
class PawnResult(ByInput):
    """The result of `pawn` and `pawn_model`. It prints as a table, ranked by `statistic`.

    >>> from xpeval import pawn
    >>> result = pawn([0, 0, 0, 1], [0, 0, 0, 1], n_slices=2)
    >>> result.ks, result.counts, result.conditions
    (array([[0.25, 0.75]]), array([[3, 1]]), [[0, 1]])
    """

    statistic: Statistic
    """The summary that ranks the inputs, and to which the intervals and tests apply."""
    minimum: Array
    """`([outputs,] inputs)`, as are `mean`, `median` and `maximum`: summaries of `ks` over the slices."""
    mean: Array
    median: Array
    maximum: Array
    ks: Array
    """`([outputs,] inputs, slices)`, in rising order of the input, with missing values last. NaN where unused."""
    counts: Array
    """`(inputs, slices)`: the rows behind each distance. 0 where unused."""
    conditions: list[list[Any]]
    """For each input and slice in use: its value, the `(least, greatest)` of its values, or None if missing."""
    quantiles: Array
    """`([outputs,] points)`: up to 256 rising quantiles of the output."""
    cdf: Array
    """The output's CDF at `quantiles`."""
    conditional_cdfs: Sequence[Array]
    """For each input, `([outputs,] slices in use, points)`: each slice's CDF at `quantiles`."""
    low: Array | None = None
    """`([outputs,] inputs)` with `n_resamples`, and otherwise None; likewise `high`, `pvalue` and `null_threshold`."""
    high: Array | None = None
    pvalue: Array | None = None
    null_threshold: Array | None = None
    """An index above this is no noise. One below it may still be none, if a single slice or a tail stands out."""
    confidence_level: float | None = None
    dependence: str | None = None
    """What the test and the intervals took as independent, such as `"128 groups"`, or None for the rows."""

    @documented(PARAMETERS)
    def plot(self, ax: Axes | None = None, *, output: Any = None, top: int = 30) -> Axes:
        """Bars for `statistic` and a dot for each slice; with resamples, the intervals and noise thresholds too.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from ..plot._sensitivity import draw_pawn

        return draw_pawn(self, ax, output, top)

    @documented(PARAMETERS)
    def plot_cdf(self, name: Any, ax: Axes | None = None, *, output: Any = None) -> Axes:
        """The output's CDF in each slice of one input, against its unconditional CDF.

        Parameters
        ----------
        name : name
            The input.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from ..plot._sensitivity import draw_cdfs

        return draw_cdfs(self, name, ax, output)

    def _columns(self) -> dict[str, Array]:
        names = ["minimum", "mean", "median", "maximum"]
        names += [] if self.pvalue is None else ["low", "high", "pvalue", "null_threshold"]
        return {name: getattr(self, name) for name in names}

    def _table(self) -> Table:
        title, index = f"PAWN indices, ranked by {self.statistic} KS", getattr(self, self.statistic)
        if self.confidence_level is None:
            return self._ranked(title, index)
        alpha = 1 - self.confidence_level
        noise = self._rows(self.pvalue) > alpha * (1 + 1e-6)
        local = ~noise & (self._rows(index) <= self._rows(self.null_threshold))
        notes = [f"low and high: a {100 * self.confidence_level:g}% interval for the {self.statistic}."]
        notes += [f"noise: cannot be told from an inert input at the {100 * alpha:g}% level."] * bool(noise.any())
        notes += [f"local: no noise, but the {self.statistic} hides it. See ks and plot_cdf."] * bool(local.any())
        notes += [f"The rows are dependent, and were resampled as {self.dependence}."] * bool(self.dependence)
        remarks = np.where(noise, "noise", np.where(local, "local", ""))
        return self._ranked(title, index, notes, lambda output, i: str(remarks[output, i]))


class Profile(NamedTuple):
    """What was found for one input."""

    conditions: list[Any]
    counts: np.ndarray
    ks: np.ndarray
    """`(outputs, slices in use)`."""
    rises: Sequence[Array]
    """For each output, `(points, slices in use)`: the rows up to each quantile from the one before."""


class ConditionalCdfs(Sequence[Array]):
    """Each input's CDFs, made when they are asked for. As counts they take a fraction of the memory."""

    def __init__(self, profiles: Sequence[Profile], output_names: list[Any] | None, device: Device) -> None:
        self._parts = [(profile.rises, profile.counts) for profile in profiles]
        self._output_names, self._device = output_names, device.emptied()

    def __len__(self) -> int:
        return len(self._parts)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        rises, counts = self._parts[index]
        xp = namespace(rises[0])
        with self._device.scope():
            through = xp.cumulative_sum(as_index(xp.stack(list(rises))), axis=1)
            cdfs = xp.matrix_transpose(ratio(through, place(counts, through)))
            return exporter(self._device, self._output_names)(cdfs)


def assemble(
    names: list[Any],
    output_names: list[Any] | None,
    profiles: Sequence[Profile],
    references: Sequence[Summary],
    n_slices: int,
    statistic: Statistic,
    device: Device,
) -> PawnResult:
    width = max(n_slices, *(profile.counts.size for profile in profiles))
    ks = np.full((len(references), len(names), width), np.nan)
    counts = np.zeros(ks.shape[1:], np.int64)
    for i, profile in enumerate(profiles):
        ks[:, i, : profile.counts.size], counts[i, : profile.counts.size] = profile.ks, profile.counts
    export = exporter(device, output_names)
    return PawnResult(
        names,
        output_names,
        statistic,
        **{name: export(summarise(ks, name)) for name in ("minimum", *STATISTICS)},
        ks=export(ks),
        counts=device.export(counts),
        conditions=[profile.conditions for profile in profiles],
        quantiles=export(widen(stacked([reference.quantiles for reference in references]))),
        cdf=export(np.array([reference.through / reference.through[-1] for reference in references])),
        conditional_cdfs=ConditionalCdfs(profiles, output_names, device),
    )
