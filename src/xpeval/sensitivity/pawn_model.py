"""PAWN on a model: fix one input, and predict again."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._array import Array, ArrayLike, namespace, parallel_map, spans, thread_count, threads_for, to_host, widen
from .._docstrings import documented
from .._intake import as_count, check_choice
from .._progress import progress_bar
from ._grids import grid_rules, grid_values
from ._inputs import Inputs
from ._model import Model, batch_rows, setting
from ._parameters import PARAMETERS
from ._reading import read_inputs
from ._reference import Reference
from ._slices import check_slice_count
from .by_input import stacked
from .pawn_result import STATISTICS, PawnResult, Profile, Statistic, assemble

_HOST_CELLS = 2**21
_KEPT_CELLS = 2**22
"""Predictions are gathered up to about this many numbers, and then compared on all threads."""


@documented(PARAMETERS)
def pawn_model(
    model: Any,
    X: ArrayLike,
    *,
    n_values: int = 10,
    grid: Any = "quantile",
    categorical: Any = None,
    names: Iterable[Any] | None = None,
    statistic: Statistic = "median",
    response: str | None = None,
    pos_label: Any = None,
    batch_size: int | None = None,
    progress: bool | None = None,
) -> PawnResult:
    """Rank a model's inputs by how far its predictions' distribution moves when each is held fixed.

    For each input and grid value, all the rows of `X` are predicted again with that input fixed, and compared with
    the plain predictions by the exact Kolmogorov-Smirnov distance. Missing values reach the model as they are.

    Parameters
    ----------
    n_values : int
        How many values each input takes. A categorical input, or one with no more distinct values, uses its own.
    grid : {"quantile", "linspace"}, list or dict
        The medians of equal slices, or equal steps from the least value to the greatest. It may also be values for
        every numeric input, a list with an entry for each input, or a dict of those by column.

    Returns
    -------
    PawnResult
        With indices of shape `([outputs,] inputs)`.

    >>> result = pawn_model(lambda X: X[:, 0], [[0, 5], [1, 6], [2, 7], [3, 8]], grid=[0, 1.5])
    >>> result.ks
    array([[0.75, 0.5 ],
           [0.  , 0.  ]])
    """
    check_slice_count("n_values", n_values := as_count("n_values", n_values, 2))
    check_choice("statistic", statistic, STATISTICS)
    inputs = read_inputs(X, "X", categorical, names)
    predict = Model(model, response, inputs.device, pos_label=pos_label)
    limit, rules = batch_rows(batch_size, len(inputs.names), inputs.device.like, _HOST_CELLS), grid_rules(grid, inputs)

    with inputs.device.scope():
        threads = threads_for(inputs.device.like)
        grids = parallel_map(lambda i: grid_values(inputs, i, rules[i], n_values), range(len(rules)), threads)
        total = inputs.n_rows * (1 + sum(len(values) for values, _ in grids))
        with progress_bar(total, "pawn_model", progress) as bar:
            run = _Predictor(predict, inputs, limit, bar)
            (plain,) = run.predictions([], np.empty((1, 0)), [])
            with predict.device.scope():
                references = [Reference(plain[:, output]) for output in range(predict.n_outputs)]
                profiles = [run.profile(index, *own, references) for index, own in enumerate(grids)]
        width = n_values if any(isinstance(rule, str) for rule in rules) else 1
        summaries = [reference.summary for reference in references]
        return assemble(inputs.names, predict.output_names, profiles, summaries, width, statistic, predict.device)


class _Predictor:
    def __init__(self, predict: Model, inputs: Inputs, limit: int, bar: Any) -> None:
        self.predict, self.inputs, self.limit, self.bar = predict, inputs, limit, bar

    def profile(self, index: int, values: np.ndarray, shown: list[Any], references: list[Reference]) -> Profile:
        n, n_outputs = self.inputs.n_rows, len(references)
        found = []
        for group in spans(len(values), max(thread_count(), _KEPT_CELLS // (n * n_outputs))):
            samples = self.predictions([index], values[group, None], shown[group])
            pairs = [(reference, sample[:, i]) for sample in samples for i, reference in enumerate(references)]
            threads = threads_for(references[0].sorted)
            found += parallel_map(lambda pair: pair[0].compare(pair[1]), pairs, threads)
        ks = to_host(stacked([distance for distance, _ in found])).reshape(-1, n_outputs).T
        rises = np.array([rise for _, rise in found], np.min_scalar_type(n)).reshape(len(values), n_outputs, -1)
        return Profile(shown, np.full(len(values), n), ks, list(rises.transpose(1, 2, 0)))

    def predictions(self, columns: list[int], values: np.ndarray, shown: list[Any]) -> list[Array]:
        """`(rows, outputs)` for each row of `values`, which fixes no column or one."""
        samples = []
        for copies in spans(len(values), self.limit // self.inputs.n_rows):
            parts = [
                self._batch(rows, columns, values[copies], shown[copies])
                for rows in spans(self.inputs.n_rows, self.limit)
            ]
            joined = parts[0] if len(parts) == 1 else namespace(parts[0]).concat(parts, axis=1)
            samples += [joined[i, ...] for i in range(joined.shape[0])]
        return samples

    def _batch(self, rows: slice, columns: list[int], values: np.ndarray, shown: list[Any]) -> Array:
        size = rows.stop - rows.start

        def trial(row: int | None) -> str:
            if not columns:
                return "of X" if row is None else f"for row {rows.start + row} of X"
            name = self.inputs.names[columns[0]]
            if row is None:
                return setting(name, shown if len(shown) > 1 else shown[0])
            return f"for row {rows.start + row % size} of X {setting(name, shown[row // size])}"

        output = self.predict(self.inputs.vary(rows, columns, values), size * len(values), trial)
        self.bar.update(size * len(values))
        xp, wide = namespace(output), widen(output)
        return xp.reshape(xp.asarray(wide, copy=wide is output or None), (len(values), size, -1))
