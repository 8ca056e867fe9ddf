"""PAWN's work on given data: each input is sliced once, and compared with every output."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._array import Array, parallel_map, thread_count, threads_for
from ..uncertainty.engine import Settings
from ._dependence import Dependence
from ._inputs import Inputs
from ._reference import Reference, Summary
from ._significance import Finding, Resampler
from ._slices import Sliced, input_blocks, slice_inputs
from .by_input import stacked
from .pawn_result import Profile

_INPUTS_FOR_OUTPUT = 16
"""A sorted output takes the memory of so many sliced inputs. The smaller of the two sets is the one that is held."""
_LONG = 2**17


class _Stack(NamedTuple):
    """Inputs whose slice numbers are in one array."""

    members: list[int]
    groups: Array
    """`(inputs, rows)`."""
    sizes: np.ndarray
    """`(inputs, slices)`, with 0 for those that an input lacks."""


class PawnAnalysis:
    def __init__(self, inputs: Inputs, outputs: Array, n_slices: int, missing: str) -> None:
        self.inputs, self.outputs, self.n_slices, self.missing = inputs, outputs, n_slices, missing
        n_outputs = outputs.shape[1]
        self.blocks = input_blocks(inputs, outputs, _INPUTS_FOR_OUTPUT * (n_outputs - 1))
        self._summaries: dict[int, Summary] = {}
        self._held: dict[int, tuple[Reference, Resampler | None]] = {}
        self._resampler: Callable[[Reference], Resampler] | None = None
        # A long output shares its own work among the threads.
        self._threads = threads_for(outputs) if inputs.n_rows < _LONG or n_outputs >= 4 * thread_count() else 1

    def resample(self, dependence: Dependence, statistic: str, settings: Settings, bar: Any) -> None:
        self._resampler = lambda reference: Resampler(reference, dependence, statistic, settings, bar)
        self._threads = 1  # the outputs draw their seeds in order

    @property
    def summaries(self) -> list[Summary]:
        return [self._summaries[output] for output in range(self.outputs.shape[1])]

    def of_inputs(self, block: slice) -> list[tuple[Profile, list[Finding]]]:
        """For each of a block of inputs: its profile, and with resamples a finding for each output."""
        sliced = slice_inputs(self.inputs, block, self.n_slices, self.missing, self.outputs[:, 0])
        conditions, stacks = [one.conditions for one in sliced], _stacks(sliced, self.n_slices)
        del sliced
        by_output = parallel_map(
            lambda output: self._study(output, stacks), range(self.outputs.shape[1]), self._threads
        )
        found = {}
        for stack, studies in zip(stacks, zip(*by_output, strict=True), strict=True):
            ks = np.array([distances for distances, _, _ in studies])
            for row, member in enumerate(stack.members):
                used = len(conditions[member])
                rises = [counts[row, :, :used] for _, counts, _ in studies]
                profile = Profile(conditions[member], stack.sizes[row, :used], ks[:, row, :used], rises)
                found[member] = profile, [findings[row] for _, _, findings in studies if findings]
        return [found[member] for member in range(len(conditions))]

    def _study(self, output: int, stacks: list[_Stack]) -> list[tuple[np.ndarray, Array, list[Finding]]]:
        if output in self._held:
            reference, resampler = self._held[output]
        else:
            reference = Reference(self.outputs[:, output])
            resampler = None if self._resampler is None else self._resampler(reference)
            self._summaries[output] = reference.summary
            if len(self.blocks) > 1:
                self._held[output] = reference, resampler
        studies = []
        for _, groups, sizes in stacks:
            ks, counts = reference.profile(groups, sizes, self.outputs.shape[1] * len(self.blocks))
            studies.append((ks, counts, [] if resampler is None else resampler.assess(groups, sizes, ks)))
        return studies


def _stacks(sliced: list[Sliced], n_slices: int) -> list[_Stack]:
    """One for each type of slice number. An input with many more slices stands alone, so as not to pad the others."""
    kinds = defaultdict(list)
    for index, one in enumerate(sliced):
        kinds[one.sizes.size < 256, index if one.sizes.size > 2 * n_slices else None].append(index)
    stacks = []
    for members in kinds.values():
        sizes = np.zeros((len(members), max(sliced[i].sizes.size for i in members)), np.int64)
        for row, i in zip(sizes, members, strict=True):
            row[: sliced[i].sizes.size] = sliced[i].sizes
        stacks.append(_Stack(members, stacked([sliced[i].groups for i in members]), sizes))
    return stacks
