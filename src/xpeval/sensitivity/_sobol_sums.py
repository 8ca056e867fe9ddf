"""Sobol indices from sums over the samples, which are kept apart for each scramble to show the error."""

from bisect import bisect_right
from collections.abc import Iterator

import numpy as np

from .._array import (
    Array,
    bits,
    block_size,
    block_sums,
    namespace,
    parallel_map,
    place,
    spans,
    threads_for,
    to_host,
    widen,
)
from ._intervals import reach
from ._outputs import failed_runs, in_order, safe_units
from ._sobol_design import N_SCRAMBLES, SobolDesign

MARGIN, MARGIN_OF_ONE_SEQUENCE = 1.3, 2.0
"""Empirical factors on Student's interval. The errors of scrambles have long tails, which eight of them often miss.

The parts of a single sequence, such as SALib's, also share an error, which their differences cannot show.
"""
MAX_PAIRS = 2**24
_FEW_OUTPUTS, _OUTPUT_BLOCK, _SUMS_AT_ONCE = 8, 512, 2**20


class SobolSums:
    def __init__(self, design: SobolDesign, n_samples: int, n_outputs: int) -> None:
        groups, count = design.n_groups, min(N_SCRAMBLES, n_samples)
        if design.second_order and n_outputs * groups**2 > MAX_PAIRS:
            raise ValueError(
                f"There would be {n_outputs * groups**2:,} second-order indices, over the limit of {MAX_PAIRS:,}. "
                "Analyse fewer outputs at once, or join inputs with input_groups=."
            )
        self.design, self.n_samples = design, n_samples
        self._edges = [i * n_samples // count for i in range(count + 1)]
        self.kept = np.zeros(count, np.int64)
        """The samples of each scramble that have no failed run."""
        self._sums = np.zeros((count, 3 * design.block + design.second_order * groups * (1 + groups), n_outputs))
        """The `block_sums`, and then the products that the second order needs."""
        self._origin = np.full(n_outputs, np.nan)
        """One value of each output. Subtracting it keeps the digits of one with a large offset."""
        self._units: np.ndarray | None = None
        self._epsilon = 0.0

    def add(self, start: int, outputs: Array) -> None:
        """The `(rows, outputs)` of the samples from `start` on."""
        block, threads = self.design.block, threads_for(outputs)
        size = block_size(outputs) // (block * min(outputs.shape[1], _OUTPUT_BLOCK))
        pieces = [
            (scrambles, outputs[(first - start) * block : (stop - start) * block, :])
            for scrambles, first, stop in self._pieces(start, start + outputs.shape[0] // block, max(1, size))
        ]
        if np.isnan(self._origin[0]) and not any(self._start_from(y) for _, y in pieces):
            return
        for wave in spans(len(pieces), max(2, _SUMS_AT_ONCE // self._sums[0].size)):
            found = parallel_map(lambda piece: self._kept_sums(piece[1], len(piece[0])), pieces[wave], threads)
            for (scrambles, _), (kept, sums) in zip(pieces[wave], found, strict=True):
                self.kept[scrambles.start : scrambles.stop] += kept
                self._sums[scrambles.start : scrambles.stop] += sums

    def _pieces(self, start: int, stop: int, size: int) -> Iterator[tuple[range, int, int]]:
        """Up to `size` samples at a time, which lie within one scramble, or fill several of one length."""
        while start < stop:
            scramble = bisect_right(self._edges, start) - 1
            length, room = self._edges[scramble + 1] - start, min(size, stop - start)
            is_whole = length * len(self.kept) == self.n_samples and start == self._edges[scramble]
            count = max(1, min(room // length, _SUMS_AT_ONCE // self._sums[0].size)) if is_whole else 1
            yield range(scramble, scramble + count), start, (start := start + min(count * length, room))

    def _start_from(self, y: Array) -> bool:
        """Take the origin and the units from the first run that has not failed, if there is one."""
        failed = failed_runs(y)
        if failed is not None and failed.all():
            return False
        row = 0 if failed is None else int(failed.argmin())
        first = widen(y[row : min(y.shape[0], row + 4 * self.design.block), :])
        self._origin, self._units = to_host(first[0, :]).astype(np.float64), safe_units(first)
        self._epsilon = 2.0 ** (-52 if bits(first) == 64 else -23)
        return True

    def _kept_sums(self, outputs: Array, count: int) -> tuple[np.ndarray | int, np.ndarray]:
        """For each of `count` scrambles: the samples that are kept, and their `(sums, outputs)`."""
        xp, block = namespace(outputs), self.design.block
        each, sums = outputs.shape[0] // (count * block), self._sums_of(outputs, count)
        if np.isfinite(sums[:, :block]).all() or (failed := failed_runs(outputs)) is None:
            return each, sums
        spoilt, outputs = failed.reshape(count, -1, block).any(axis=2), widen(outputs)
        # At the origin, a sample adds nothing to any sum.
        outputs = xp.where(place(spoilt.repeat(block)[:, None], outputs), place(self._origin, outputs), outputs)
        return each - spoilt.sum(axis=1), self._sums_of(outputs, count)

    def _sums_of(self, outputs: Array, count: int) -> np.ndarray:
        xp, groups, sums = namespace(outputs), self.design.n_groups, np.empty((count, *self._sums.shape[1:]))
        for part in spans(outputs.shape[1], _OUTPUT_BLOCK):
            y, origin = widen(in_order(outputs[:, part])), self._origin[part]
            if self._units is not None:
                y, origin = y / place(self._units[part], y), origin / self._units[part]
            width, origin = y.shape[1], place(origin, y)
            y = xp.reshape(y, (count, -1, self.design.block, width))
            by_sample = xp.permute_dims(y, (0, 3, 2, 1))
            if width <= _FEW_OUTPUTS:  # with the samples side by side in memory, the loops are long
                y = xp.permute_dims(by_sample := in_order(by_sample), (0, 3, 2, 1))
            sums[:, : 3 * self.design.block, part] = to_host(block_sums(y, origin)).reshape(count, -1, width)
            if self.design.second_order:
                from_a = in_order(by_sample[..., : 1 + groups, :] - by_sample[..., :1, :])
                from_a[..., 0, :] = by_sample[..., 0, :] - origin[:, None]
                from_b = in_order(by_sample[..., 1 + groups : -1, :] - by_sample[..., -1:, :])
                products = to_host(from_b @ xp.matrix_transpose(from_a))
                sums[:, 3 * self.design.block :, part] = products.reshape(count, width, -1).mT
        return sums

    def estimates(self, level: float, margin: float) -> dict[str, np.ndarray]:
        """By the name of the order: `(3, groups, outputs)`, or `(3, groups, groups, outputs)`.

        The three are the indices and the ends of their intervals. They are NaN for a constant output.
        """
        groups, block, used = self.design.n_groups, self.design.block, self.kept > 0
        n = self.kept[used, None, None]
        change, with_b, squares = np.split(self._sums[used, : 3 * block], 3, axis=1)
        # The first row of a block is A, and the last is B, less A.
        a, moved = change[:, :1], np.s_[:, 1 : 1 + groups]
        both = 2 * a + change[:, -1:]
        mean = both.sum(axis=0) / (2 * n.sum())
        spread = (squares[:, :1] + with_b[:, :1] + with_b[:, -1:]) / 2 - mean * both + n * mean * mean
        size = abs(self._origin if self._units is None else self._origin / self._units)
        spread = np.where(spread.sum(axis=0) > n.sum() * (4 * self._epsilon * size) ** 2, spread, np.nan)
        # The estimators are products of outputs, centred on the mean of all the runs.
        centre = (a.sum(axis=(0, 1)) + change[:, 1:].sum(axis=(0, 1)) / block) / n.sum()

        def share(part: np.ndarray, whole: np.ndarray, *, of_squares: bool = False) -> np.ndarray:
            """The ratio of two sums over the scrambles, which lie along axis 0."""
            value = part.sum(axis=0) / whole.sum(axis=0)
            errors = (part - value * whole) / whole.mean(axis=0)
            powers = (errors * errors).sum(axis=0), (errors * errors * errors).sum(axis=0)
            below, above = (margin * x for x in reach(*powers, len(errors), level))
            if of_squares:  # the error grows with the value, so the upper end is taken on the scale of its root
                above += np.where(value > 0, above * above / (4 * value), 0)
            low, high = np.maximum(value - below, np.minimum(value, 0)), np.minimum(value + above, np.maximum(value, 1))
            return np.stack([value, low, high])

        first = with_b[moved] - centre * change[moved]
        found = {"first_order": share(first, spread), "total_order": share(squares[moved] / 2, spread, of_squares=True)}
        if self.design.second_order:
            products = self._sums[:, 3 * block :].reshape(len(used), groups, 1 + groups, -1)
            alone = products[used, :, 0] - centre * (change[:, 1 + groups : -1] - change[:, -1:]) - first
            pairs = found["second_order"] = np.full((3, groups, groups, size.size), 0 * abs(spread[0, 0]))
            for i in range(groups - 1):  # a row at a time, since the sums may fill much of the memory
                later = share(products[used, i, i + 2 :] + alone[:, i, None], spread)
                pairs[:, i, i + 1 :] = pairs[:, i + 1 :, i] = later
        return found
