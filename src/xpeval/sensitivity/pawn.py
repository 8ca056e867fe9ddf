"""PAWN from given data."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from .._array import ArrayLike
from .._docstrings import documented
from .._intake import as_count, check_choice
from .._progress import progress_bar
from ..uncertainty.engine import as_settings
from ._dependence import Dependence
from ._outputs import read_outputs
from ._parameters import PARAMETERS, SLICING
from ._pawn_analysis import PawnAnalysis
from ._reading import read_inputs
from ._slices import check_slice_count
from .by_input import exporter
from .pawn_result import STATISTICS, PawnResult, Statistic, assemble

_RESAMPLES_FOR_GROUPS = 999


@documented(PARAMETERS, SLICING)
def pawn(
    X: ArrayLike,
    y: ArrayLike,
    *,
    n_slices: int = 10,
    categorical: Any = None,
    missing: Literal["raise", "slice"] = "raise",
    names: Iterable[Any] | None = None,
    statistic: Statistic = "median",
    groups: ArrayLike | None = None,
    n_resamples: int | None = None,
    confidence_level: float = 0.95,
    random_state: int | np.random.Generator | None = None,
    progress: bool | None = None,
) -> PawnResult:
    """Rank inputs by how far the output's distribution moves within slices of each (Pianosi and Wagener's PAWN).

    Each input is cut into slices, as equal as ties allow, and each slice's outputs are compared with all the outputs
    by the exact Kolmogorov-Smirnov distance.

    Parameters
    ----------
    n_resamples : int, optional
        With these, `statistic` gets a bias-corrected bootstrap interval, and each input a test against noise at the
        level `1 - confidence_level`. The default is none, or 999 with `groups`.

    Returns
    -------
    PawnResult
        With indices of shape `([outputs,] inputs)`.

    >>> X = [[0, 1], [1, 0], [2, 1], [3, 0], [4, 0], [5, 1]]
    >>> pawn(X, [0, 0, 0, 1, 2, 3], n_slices=3, names=["dose", "site"])
    PAWN indices, ranked by median KS
    input  minimum    mean  median  maximum
    dose    0.3333     0.5     0.5   0.6667
    site    0.1667  0.1667  0.1667   0.1667
    """
    check_slice_count("n_slices", n_slices := as_count("n_slices", n_slices, 2))
    check_choice("missing", missing, ("raise", "slice"))
    check_choice("statistic", statistic, STATISTICS)
    if n_resamples is None:
        n_resamples = 0 if groups is None else _RESAMPLES_FOR_GROUPS
    settings = as_settings(n_resamples, confidence_level, "percentile", random_state, optional=True)
    if groups is not None and not n_resamples:
        raise ValueError(
            "groups only affects the test and the intervals, which n_resamples=0 turns off. Leave one out."
        )
    inputs = read_inputs(X, "X", categorical, names)
    outputs = read_outputs(y, X, inputs, groups)
    table, output_names, device = outputs
    work = 2 * settings.n_resamples * len(inputs.names) * table.shape[1]

    with device.scope(), progress_bar(work, "pawn", progress) if work else nullcontext() as bar:
        outputs.refuse_non_finite()
        analysis = PawnAnalysis(inputs, table, n_slices, missing)
        if work:
            analysis.resample(Dependence(inputs, groups), statistic, settings, bar)
        found = [one for block in analysis.blocks for one in analysis.of_inputs(block)]
        profiles = [profile for profile, _ in found]
        result = assemble(inputs.names, output_names, profiles, analysis.summaries, n_slices, statistic, device)
        if not work:
            return result
        evidence = np.array([[one for one, _ in by_output] for _, by_output in found]).T
        low, high, pvalue, threshold = map(exporter(device, output_names), evidence)
        return replace(
            result,
            low=low,
            high=high,
            pvalue=pvalue,
            null_threshold=threshold,
            confidence_level=settings.level,
            dependence=next((said for _, by_output in found for _, said in by_output if said), None),
        )
