"""A stream may not wait for its device, so it flags the elements that have a fault, counts them, and raises later."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .._array import Array, Rule, as_index, is_between, namespace, on_host, place, to_host
from .checks import warn_caller

NEVER, RANK = 2**62, 2**40


class NothingToScoreError(ValueError):
    pass


class Deferred(NamedTuple):
    """A mask that is not made until it is needed, since a kernel may be able to apply its `rule` while it sums."""

    rule: Rule
    mask: Callable[[], Array]


class Flags:
    """The faults of one batch of a stream, by message."""

    def __init__(self) -> None:
        self._counted: Array | None = None
        self._padding: Deferred | None = None
        self._deferred: list[tuple[str, Deferred]] = []
        self.faults: dict[str, Array] = {}
        """A mask of the elements that have each. It is whole only once `bad` has been called."""
        self.warnings: dict[str, Array] = {}
        self.doubts: dict[str, Array] = {}
        """Other readings of the data. Each is refused if one of its entries is true in every batch."""

    @property
    def counted(self) -> Array | None:
        """Which elements are not ignored. None stands for all."""
        if self._counted is None and self._padding is not None:
            self._counted = self._padding.mask()
            self.count_only(self._counted)  # a kernel reads that more cheaply than the truth
        return self._counted

    def ignore(self, rule: Rule, counted: Callable[[], Array]) -> None:
        self._padding = Deferred(rule, counted)

    def count_only(self, counted: Array) -> None:
        self.ignore(Rule(is_between, counted, 0, 0), lambda: counted)

    def defer(self, message: str, rule: Rule, bad: Callable[[], Array]) -> None:
        """As `note`, for a vector."""
        self._deferred.append((message, Deferred(rule, bad)))

    def note(self, message: str, bad: Array, *, warns: bool = False) -> None:
        """`bad` has an entry for each element, or for each of its columns."""
        if on_host(bad) and not bad.any():
            return
        if not warns:  # the order of the faults decides which one an element is blamed for
            self._settle()
        bad = bad if bad.ndim == 1 else namespace(bad).any(bad, axis=1)
        bad = bad if self.counted is None else bad & self.counted
        if not on_host(bad) or bad.any():
            found = self.warnings if warns else self.faults
            found[message] = found[message] | bad if message in found else bad

    def _settle(self) -> None:
        deferred, self._deferred = self._deferred, []
        for message, own in deferred:
            self.note(message, own.mask())

    def rules(self) -> list[tuple[str | None, Rule]]:
        """All that leaves elements out, in order. Any padding comes first, and has no message."""
        padding = [] if self._padding is None else [(None, self._padding.rule)]
        noted = [(message, Rule(is_between, bad, 1, 1)) for message, bad in self.faults.items()]
        return [*padding, *noted, *((message, own.rule) for message, own in self._deferred)]

    def bad(self) -> Array | None:
        """The elements with any fault. None stands for none."""
        self._settle()
        union = None
        for bad in self.faults.values():
            union = bad if union is None else union | bad
        return union

    def keep(self, bad: Array | None) -> Array | None:
        """The elements that are neither `bad` nor ignored. None stands for all."""
        return self.counted if bad is None else ~bad if self.counted is None else self.counted & ~bad


def count_true(mask: Array) -> Array:
    """As an int64 array of one entry."""
    xp = namespace(mask)
    return xp.reshape(as_index(xp.asarray(xp.count_nonzero(mask))), (1,))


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
        xp, counts, weighed = namespace(like), place([stops[-1], stops[-1], 0], like), keep
        if weight is not None:
            weighed = weight > 0 if weight.ndim == 1 else xp.any(weight > 0, axis=1)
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

    def check(self, omit: bool, unit: str, stray: Callable[[], str] | None) -> None:
        """Raise or warn as a call on all the rows would. `stray` may give a reason why no row can be omitted."""
        n_kept, n_weighed, n_bad = to_host(self.counts).tolist()
        if n_bad and ((reason := stray and stray()) or not (omit and n_kept)):
            position, message = min(((int(x[0]), text) for text, x in self.first.items()), key=lambda pair: pair[0])
            rank, batch = divmod(position, RANK)
            where = f"{unit} {batch} (counting from 0)" + (f" on rank {rank - 1}" if rank else "")
            mend = 'compute(invalid="omit") scores the other rows.' if n_kept and unit == "batch" else ""
            found = f"{n_bad:,} invalid row{'s' * (n_bad > 1)}"
            raise ValueError(f"Found {found}, the first in {where}: {message} {reason or mend}".strip())
        if not n_kept:
            raise NothingToScoreError("Every label so far equals ignore_index, which leaves nothing to score.")
        if not n_weighed:
            raise NothingToScoreError("sample_weight is all zero so far, which leaves nothing to score.")
        for message, holds in self.doubts.items():
            if namespace(holds).any(holds > 0):
                raise ValueError(message)
        for message, position in self.warnings.items():
            if position[0] < NEVER:
                warn_caller(message, UserWarning)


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
