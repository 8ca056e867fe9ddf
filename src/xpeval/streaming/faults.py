"""The fault flags of many batches, counted on the device."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .._array import Array, namespace, place, to_host
from .._intake import Batch, Classes, Flags, count_true, listing
from .._undefined import warn

NEVER, RANK = 2**62, 2**40


class NothingToScoreError(ValueError):
    pass


class Faults(NamedTuple):
    counts: Array
    """How many elements were kept, how many of those have weight, and how many were bad."""
    first: dict[str, Array]
    """By message: the first batch with that fault, plus `RANK` for each rank from 1 up. Or `NEVER`."""
    warnings: dict[str, Array]
    doubts: dict[str, Array]
    """By message: 1 wherever it has held in every batch."""

    @classmethod
    def of(cls, flags: Flags, bad: Array, keep: Array, batch: Batch, stops: list[int]) -> "Faults":
        """Of some batches in a row, which stop at these elements."""
        xp, counts, weighed = namespace(batch.truth), place([stops[-1], stops[-1], 0], batch.truth), keep
        if batch.weight is not None:
            weighed = batch.weight > 0 if batch.weight.ndim == 1 else xp.any(batch.weight > 0, axis=1)
            weighed = weighed if keep is None else weighed & keep
        if weighed is not None:
            masks = enumerate((keep, weighed, bad))
            counts = xp.concat([counts[i : i + 1] if mask is None else count_true(mask) for i, mask in masks])
        return cls(counts, _firsts(flags.faults, stops), _firsts(flags.warnings, stops), flags.doubts)

    @classmethod
    def of_rules(cls, flags: Flags, messages: list[str | None], left_out: Array, n: int, number: int) -> "Faults":
        """Of the batch with this `number`, from how many of its `n` elements each of `flags.rules` has left out.

        One more rule may follow, for the elements without weight.
        """
        xp, first = namespace(left_out), dict[str, Array]()
        left, found = n - xp.cumulative_sum(left_out), xp.where(left_out > 0, number, NEVER)
        kept = left[len(messages) - 1 : len(messages)]
        counts = xp.concat([kept, left[-1:], (left[:1] if messages[0] is None else n) - kept])
        for i, message in enumerate(messages):
            if message is not None:
                first[message] = xp.minimum(first[message], found[i : i + 1]) if message in first else found[i : i + 1]
        return cls(counts, first, _firsts(flags.warnings, [n]), flags.doubts)

    def mapped(self, function: Callable[[Any], Any]) -> "Faults":
        return Faults(function(self.counts), *({key: function(x) for key, x in own.items()} for own in self[1:]))

    def later_by(self, n_batches: int) -> "Faults":
        return self._replace(first={key: x + n_batches for key, x in self.first.items()}) if n_batches else self

    def merge(self, other: "Faults") -> "Faults":
        least = namespace(self.counts).minimum
        first, warnings = _earliest(self.first, other.first), _earliest(self.warnings, other.warnings)
        doubts = {key: least(x, other.doubts[key]) for key, x in self.doubts.items() if key in other.doubts}
        return Faults(self.counts + other.counts, first, warnings, doubts)

    def check(self, omit: bool, unit: str, classes: Classes | None) -> None:
        """Raise or warn as a call on all the rows would."""
        n_kept, n_weighed, n_bad = to_host(self.counts).tolist()
        if n_bad and ((is_stray := classes is not None and classes.is_outvoted()) or not (omit and n_kept)):
            position, message = min(((int(x[0]), text) for text, x in self.first.items()), key=lambda pair: pair[0])
            rank, batch = divmod(position, RANK)
            where = f"{unit} {batch} (counting from 0)" + (f" on rank {rank - 1}" if rank else "")
            mend = 'compute(invalid="omit") scores the other rows.' if n_kept and unit == "batch" else ""
            if is_stray and classes is not None:
                mend = (
                    f"So many rows hold another label that {listing(classes.known()[:1])} may itself be the stray "
                    "one, and none can be omitted. Give the Accumulator labels= with the two classes."
                )
            found = f"{n_bad:,} invalid row{'s' * (n_bad > 1)}"
            raise ValueError(f"Found {found}, the first in {where}: {message} {mend}".strip())
        if not n_kept:
            raise NothingToScoreError("Every label so far equals ignore_index, which leaves nothing to score.")
        if not n_weighed:
            raise NothingToScoreError("sample_weight is all zero so far, which leaves nothing to score.")
        for message, holds in self.doubts.items():
            if namespace(holds).any(holds > 0):
                raise ValueError(message)
        for message, position in self.warnings.items():
            if position[0] < NEVER:
                warn(message, UserWarning)


def _firsts(masks: dict[str, Array], stops: list[int]) -> dict[str, Array]:
    """For each mask, the first batch in which it is true."""
    found = {}
    for message, mask in masks.items():
        xp = namespace(mask)
        at = xp.reshape(xp.argmax(xp.astype(mask, xp.int8)), (1,))
        number = 0 * at if len(stops) == 1 else xp.searchsorted(place(stops, mask), at, side="right")
        found[message] = xp.where(mask[at], number, NEVER)
    return found


def _earliest(ours: dict[str, Array], theirs: dict[str, Array]) -> dict[str, Array]:
    """All the shared messages go together, to spare a GPU a launch for each."""
    if not (shared := [message for message in ours if message in theirs]):
        return ours | theirs
    xp = namespace(ours[shared[0]])
    least = xp.minimum(*(xp.concat([own[message] for message in shared]) for own in (ours, theirs)))
    return ours | theirs | {message: least[i : i + 1] for i, message in enumerate(shared)}
