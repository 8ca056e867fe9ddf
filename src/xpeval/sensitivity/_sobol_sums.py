"""Sobol indices from sums over the samples, which are kept apart for each scramble to show the error."""

from bisect import bisect_right
from collections.abc import Iterator

import numpy as np

from .._array import (
    Array,
    bits,
    block_size,
    namespace,
    parallel_map,
    place,
    spans,
    sum_of_products,
    threads_for,
    to_host,
    widen,
)
from ._intervals import Estimate, reach_of
from ._outputs import failed_runs, in_order, safe_units
from ._sobol_design import SobolDesign

N_SCRAMBLES = 8
MARGIN, MARGIN_OF_ONE_SEQUENCE = 1.3, 2.0
"""Empirical factors on Student's interval. The errors of scrambles have long tails, which eight of them often miss.

The parts of a single sequence, such as SALib's, also share an error, which their differences cannot show.
"""
MAX_PAIRS = 2**24
_FEW_OUTPUTS, _OUTPUT_BLOCK, _PIECES_AT_ONCE = 8, 512, 64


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
        self._sums = np.zeros((count, n_outputs, 3 + 3 * groups + design.second_order * (2 + groups) * groups))
        self._origin = np.full(n_outputs, np.nan)
        """One value of each output. Subtracting it keeps the digits of one with a large offset."""
        self._units: np.ndarray | None = None
        self._epsilon = 0.0

    def add(self, start: int, outputs: Array) -> None:
        """The `(rows, outputs)` of the samples from `start` on."""
        block, threads = self.design.block, threads_for(outputs)
        size = block_size(outputs) // (2 * block * min(outputs.shape[1], _OUTPUT_BLOCK))
        pieces = [
            (scrambles, outputs[(first - start) * block : (stop - start) * block, :])
            for scrambles, first, stop in self._pieces(start, start + outputs.shape[0] // block, max(1, size))
        ]
        if np.isnan(self._origin[0]) and not any(self._start_from(y) for _, y in pieces):
            return
        for wave in spans(len(pieces), _PIECES_AT_ONCE * _OUTPUT_BLOCK // max(_OUTPUT_BLOCK, outputs.shape[1])):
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
            count = max(1, room // length) if is_whole else 1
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
        """For each of `count` scrambles: the samples that are kept, and their `(outputs, sums)`."""
        xp, block, outputs = namespace(outputs), self.design.block, widen(outputs)
        each, sums = outputs.shape[0] // (count * block), self._sums_of(outputs, count)
        if np.isfinite(sums).all() or (failed := failed_runs(outputs)) is None:
            return each, sums
        spoilt = failed.reshape(count, -1, block).any(axis=2)
        # At the origin, a sample adds nothing to any sum.
        outputs = xp.where(place(spoilt.repeat(block)[:, None], outputs), place(self._origin, outputs), outputs)
        return each - spoilt.sum(axis=1), self._sums_of(outputs, count)

    def _sums_of(self, outputs: Array, count: int) -> np.ndarray:
        xp, block = namespace(outputs), self.design.block
        sums = []
        for part in spans(outputs.shape[1], _OUTPUT_BLOCK):
            y, origin = outputs[:, part], self._origin[part]
            if self._units is not None:
                y, origin = y / place(self._units[part], y), origin / self._units[part]
            y = xp.permute_dims(xp.reshape(y, (count, -1, block, y.shape[1])), (0, 3, 2, 1))
            if y.shape[1] <= _FEW_OUTPUTS:  # with the samples side by side, the loops are long
                y = in_order(y)
            sums.append(to_host(self._terms(y, place(origin[:, None, None], y))))
        return np.concatenate(sums, axis=1)

    def _terms(self, y: Array, origin: Array) -> Array:
        """`(scrambles, outputs, sums)`, from `(scrambles, outputs, block, samples)`."""
        xp, groups = namespace(y), self.design.n_groups
        a, b = y[..., :1, :] - origin, y[..., -1:, :] - origin
        from_a = y[..., 1 : 1 + groups, :] - y[..., :1, :]
        sums = [xp.sum(x, axis=-1) for x in (a, b, a * a + b * b, from_a)]
        sums += [sum_of_products(b, from_a), sum_of_products(from_a, from_a)]
        if self.design.second_order:
            from_b = y[..., 1 + groups : -1, :] - y[..., -1:, :]
            sums += [xp.sum(from_b, axis=-1), sum_of_products(a, from_b)]
            products = in_order(from_b) @ xp.matrix_transpose(in_order(from_a))
            sums.append(xp.reshape(products, (*y.shape[:2], -1)))
        return xp.concat(sums, axis=-1)

    def estimates(self, level: float, margin: float) -> dict[str, Estimate]:
        """By the name of the order: `(outputs, groups)`, or `(outputs, groups, groups)`. NaN for a constant output."""
        groups, used = self.design.n_groups, self.kept > 0
        n = self.kept[used, None, None]
        a, b, squares, from_a, b_from_a, from_a_squares, from_b, a_from_b, products = np.split(
            self._sums[used], [1, 2, *(3 + groups * np.arange(6))], axis=-1
        )
        mean = (a + b).sum(axis=0) / (2 * n.sum())
        spread = squares / 2 - mean * (a + b) + n * mean * mean
        size = abs(self._origin if self._units is None else self._origin / self._units)[:, None]
        spread = np.where(spread.sum(axis=0) > n.sum() * (4 * self._epsilon * size) ** 2, spread, np.nan)
        # The estimators are products of outputs, centred on the mean of all the runs.
        total = (1 + groups) * a + (1 + groups * self.design.second_order) * b
        centre = (total.sum(axis=0) + (from_a.sum(axis=(0, 2)) + from_b.sum(axis=(0, 2)))[:, None]) / n.sum()
        centre /= self.design.block

        def share(part: np.ndarray, whole: np.ndarray, *, of_squares: bool = False) -> Estimate:
            """The ratio of two sums over the scrambles, which lie along axis 0."""
            value = part.sum(axis=0) / whole.sum(axis=0)
            below, above = (margin * x for x in reach_of((part - value * whole) / whole.mean(axis=0), level))
            if of_squares:  # the error grows with the value, so the upper end is taken on the scale of its root
                above += np.where(value > 0, above * above / (4 * value), 0)
            low, high = np.maximum(value - below, np.minimum(value, 0)), np.minimum(value + above, np.maximum(value, 1))
            return Estimate(value, low, high)

        first = b_from_a - centre * from_a
        found = {"first_order": share(first, spread), "total_order": share(from_a_squares / 2, spread, of_squares=True)}
        if self.design.second_order:
            pairs = products.reshape(*first.shape, groups) + (a_from_b - centre * from_b - first)[..., None]
            pairs = np.triu(pairs, 1)
            found["second_order"] = share(pairs + pairs.mT, spread[..., None])
        return found
