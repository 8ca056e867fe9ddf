"""A fitted model's scores on copies of the rows in which some columns are shuffled."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._array import (
    Array,
    Device,
    as_array,
    block_size,
    copy,
    device_of,
    follow,
    gather,
    is_text,
    namespace,
    parallel_map,
    place,
    spans,
    subset,
    threads_for,
    to_host,
    widen,
)
from .._undefined import Mode, evaluate_as
from ..validation._scoring import Scorer, Targets, copy_of
from ._dependence import Clusters
from ._inputs import Inputs, Shuffle
from ._model import batch_rows

_HOST_CELLS = 2**19
_SHORT, _KEPT_CELLS = 2**14, 2**20
"""Predictions of few rows are gathered, up to so many numbers, to be scored as the outputs of one call."""


class Repeat(NamedTuple):
    donors: Array
    """For each row, another of its own half."""
    half: Targets


def draw_repeat(n: int, clusters: Clusters | None, scorer: Scorer, device: Device, rng: np.random.Generator) -> Repeat:
    order, middle, step = rng.permutation(n), n // 2, 1
    if clusters is not None:  # whole groups go to each half, and a row's donor is of another group
        label = rng.permutation(clusters.size)[clusters.label]
        order, sizes = order[label[order].argsort(kind="stable")], np.bincount(label)
        middle, step = int(sizes[: clusters.size // 2].sum()), int(sizes.max())
    donors, in_half = np.empty(n, np.int64), np.zeros(n, bool)
    for rows in (order[:middle], order[middle:]):
        donors[rows] = np.roll(rows, min(step, rows.size // 2))
    in_half[order[:middle]] = True
    return Repeat(place(donors, device.like), scorer.at(np.flatnonzero(in_half)))


class _Copies:
    """Shuffled copies of the rows, which hold until the next are made.

    Writing a large table anew takes as long as a cheap model does. So of a single copy only the shuffled columns are
    written, until the model is found to write to it too.
    """

    def __init__(self, inputs: Inputs, count: int) -> None:
        self._inputs, self._array = inputs, (array := inputs.one_array())
        self.is_reused = count == 1 and array is not None and not is_text(array)
        self._columns: dict[int, Array] = {}
        """Those that were shuffled last, as they were before."""
        if array is not None:
            self._buffer = namespace(array).concat([array] * count)

    def make(self, shuffles: list[Shuffle]) -> Any:
        if (array := self._array) is None:
            return self._inputs.shuffled(shuffles)
        n, known, used = array.shape[0], self._columns, {i for columns, _ in shuffles for i in columns}
        self._columns = {i: known[i] if i in known else copy(array[:, i]) for i in used}

        def fill(part: slice) -> None:
            for slot, (columns, donors) in enumerate(shuffles):
                rows = slice(slot * n + part.start, slot * n + part.stop)
                if not self.is_reused:
                    self._buffer[rows, :] = array[part, :]
                for i in columns:
                    self._buffer[rows, i] = gather(self._columns[i], donors[part])

        parallel_map(fill, spans(n, 2 * block_size(array) // array.shape[1]), threads_for(array))
        return self._inputs.holding(self._buffer[: n * len(shuffles), :])

    def was_kept(self) -> bool:
        """Undo the last shuffle, and say whether the model got the right rows each time since the last call."""
        if not self.is_reused:
            return True
        xp, ours, array = namespace(self._buffer), self._buffer, self._array
        for i, column in self._columns.items():
            ours[:, i] = column
        self.is_reused = bool(xp.all(ours == array) or xp.all((ours == array) | ((ours != ours) & (array != array))))
        return self.is_reused


class ShuffledScores:
    def __init__(self, inputs: Inputs, scorer: Scorer, batch_size: int | None, n_shuffles: int, bar: Any) -> None:
        self._scorer, self._learner, self._all, self._bar = scorer, scorer.learner(), scorer.at(None), bar
        (self._named,), self._n = scorer.metrics.values(), inputs.n_rows
        limit = batch_rows(batch_size, len(inputs.names), inputs.device.like, _HOST_CELLS)
        self._limit = limit if batch_size else max(limit, self._n)
        self._n_copies = max(1, min(limit // self._n, n_shuffles))
        self._copies = _Copies(inputs, self._n_copies)
        self.plain = copy_of(self._predict([([], np.arange(self._n))])[0])
        """The predictions with nothing shuffled."""
        self._copies.was_kept()

    def score(self, predicted: Array, half: Targets | None, mode: Mode = "resample") -> float:
        if half is None:
            return self._scorer.value(self._all, predicted, mode)
        return self._scorer.value(half, subset(predicted, half.rows), mode)

    def scores(self, members: list[list[int]], repeats: list[Repeat]) -> np.ndarray:
        """`(2, groups, repeats)`: on all the rows and on each repeat's half, for each group of columns."""
        together = _KEPT_CELLS // (self._n * len(repeats))
        if self._n <= _SHORT and min(together, len(members)) > 1 and self._takes_outputs():
            parts = [self._as_outputs(members[part], repeats) for part in spans(len(members), together)]
            return np.concatenate(parts, axis=1)
        found = np.empty((2, len(members), len(repeats)))
        for group, r, predicted in self._predictions(members, repeats):
            found[:, group, r] = self.score(predicted, None, "quiet"), self.score(predicted, repeats[r].half)
        return found

    def _takes_outputs(self) -> bool:
        """Whether the metric can score many predictions of one truth in one call, which costs less than many calls."""
        named, truth = self._named, self._all.truth
        has_option = named.metric is not None and named.takes("multioutput") and "multioutput" not in named.options
        is_plain = not self._scorer.per_row and truth is not None and truth.ndim == self.plain.ndim == 1
        return has_option and is_plain and not is_text(self.plain)

    def _as_outputs(self, members: list[list[int]], repeats: list[Repeat]) -> np.ndarray:
        like = widen(as_array(self.plain, "The predictions"))
        xp = namespace(like)
        kept = xp.empty((len(repeats), len(members), self._n), dtype=like.dtype, device=like.device)
        for group, r, predicted in self._predictions(members, repeats):
            kept[r, group, :] = widen(as_array(predicted, "The predictions"))

        def values(targets: Targets, predicted: Array) -> np.ndarray:
            truth = xp.broadcast_to(follow(targets.truth, like, "y", "the predictions"), predicted.shape)
            options = {**self._named.options, "sample_weight": targets.weight, "multioutput": "raw_values"}
            metric = partial(self._named.function, truth.T, **options)
            mode: Mode = "quiet" if targets is self._all else "resample"
            return to_host(evaluate_as(self._named.name, mode, metric, predicted.T))

        found = [
            (values(self._all, kept[r, ...]), values(half, gather(kept[r, ...], place(np.asarray(half.rows), like))))
            for r, (_, half) in enumerate(repeats)
        ]
        return np.array(found).transpose(1, 2, 0)

    def _predictions(self, members: list[list[int]], repeats: list[Repeat]) -> Iterator[tuple[int, int, Array]]:
        """With their group and repeat. Each holds only until the next is taken, and a later one replaces it."""
        jobs = [(group, r) for group in range(len(members)) for r in range(len(repeats))]
        for turn in (jobs[part] for part in spans(len(jobs), len(repeats) if self._n_copies == 1 else self._n_copies)):
            while True:
                for batch in (turn[part] for part in spans(len(turn), self._n_copies)):
                    predictions = self._predict([(members[group], repeats[r].donors) for group, r in batch])
                    yield from ((*job, predicted) for job, predicted in zip(batch, predictions, strict=True))
                if self._copies.was_kept():
                    break
            self._bar.update(len(turn))

    def _predict(self, shuffles: list[Shuffle]) -> list[Array]:
        rows, n = self._copies.make(shuffles), self._n
        if n <= self._limit:
            predicted = self._ask(rows)
            return [predicted[i * n : (i + 1) * n, ...] for i in range(len(shuffles))]
        parts = [copy_of(self._ask(subset(rows, np.arange(part.start, part.stop)))) for part in spans(n, self._limit)]
        arrays = [as_array(part, "The predictions") for part in parts]
        return [device_of(parts[0], arrays[0]).export(namespace(arrays[0]).concat(arrays))]

    def _ask(self, rows: Any) -> Array:
        (predicted,) = self._learner.ask_fitted(rows).values()
        return predicted
