"""The fault flags of many batches, counted on the device."""

from typing import NamedTuple

from .._array import Array, as_index, namespace, place, to_host
from .._intake import Flags, count_true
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
    def of(cls, flags: Flags, bad: Array, keep: Array, weight: Array, stops: list[int], like: Array) -> "Faults":
        """Of some batches in a row, which stop at these elements."""
        xp, counts = namespace(like), place([stops[-1], stops[-1], 0], like)
        weighed = keep
        if weight is not None:
            weighed = weight > 0 if weight.ndim == 1 else xp.any(weight > 0, axis=1)
            weighed = weighed if keep is None else weighed & keep
        if weighed is not None:
            masks = enumerate((keep, weighed, bad))
            counts = xp.concat([counts[i : i + 1] if mask is None else count_true(mask) for i, mask in masks])

        def first(mask: Array) -> Array:
            at = xp.reshape(xp.argmax(xp.astype(mask, xp.int8)), (1,))
            number = 0 * at if len(stops) == 1 else xp.searchsorted(place(stops, like), at, side="right")
            return xp.where(mask[at], number, NEVER)

        found = ({message: first(mask) for message, mask in own.items()} for own in (flags.faults, flags.warnings))
        return cls(counts, *found, {message: as_index(holds) for message, holds in flags.doubts.items()})  # type: ignore[call-arg]

    def later_by(self, n_batches: int) -> "Faults":
        return self._replace(first={message: x + n_batches for message, x in self.first.items()})

    def merge(self, other: "Faults") -> "Faults":
        least = namespace(self.counts).minimum
        first, warnings = (
            ours | {key: least(ours[key], x) if key in ours else x for key, x in theirs.items()}
            for ours, theirs in zip(self[1:3], other[1:3], strict=True)
        )
        doubts = {key: least(x, other.doubts[key]) for key, x in self.doubts.items() if key in other.doubts}
        return Faults(self.counts + other.counts, first, warnings, doubts)

    def check(self, omit: bool, unit: str, stray: str | None) -> None:
        """Raise or warn as a call on all the rows would. `stray` says why no row may be omitted, if that is so."""
        n_kept, n_weighed, n_bad = to_host(self.counts).tolist()
        if n_bad and (stray or not (omit and n_kept)):
            position, message = min(((int(x[0]), text) for text, x in self.first.items()), key=lambda pair: pair[0])
            rank, batch = divmod(position, RANK)
            where = f"{unit} {batch} (counting from 0)" + (f" on rank {rank - 1}" if rank else "")
            mend = stray or ('compute(invalid="omit") scores the other rows.' if n_kept and unit == "batch" else "")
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
