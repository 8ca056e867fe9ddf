"""Metrics over batches."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np

from .._array import ArrayLike, Device, follow, gather_objects, is_chunked
from .._intake import Rows, check_choice, take_in
from .._undefined import Mode, warn
from ..metrics._declare import export
from ..metrics._naming import MetricsLike
from ..uncertainty import Interval
from ..uncertainty.bootstrap import interval_of_records
from .checkpoint import Snapshot, from_state, to_state
from .recipe import Member, Recipe
from .results import Results, has_one_value
from .shortcut import Shortcut
from .stream import Stream

Invalid = Literal["raise", "omit"]

_ARGUMENTS = ("y_true", "y_pred")


class Accumulator:
    """Any of xpeval's metrics, tables and curves over batches, equal to one call on all the rows.

    `metrics` is one metric, a list, or a dict by display name. Other keywords, such as `threshold`, `from_logits`,
    `ignore_index`, `class_axis`, `pos_label` and `labels`, go to the metrics that take them.

    `num_classes` (at most 2^27) is needed only where shapes do not show it, as with predicted labels. `max_bins` caps
    the state of ranking metrics, which otherwise grows with the distinct scores; `error_bounds` says what that costs.

    >>> acc = Accumulator(["accuracy", "roc_auc"], threshold=0.5)
    >>> acc.update([0, 1], [0.1, 0.4])
    >>> acc.update([0, 1], [0.45, 0.8])
    >>> acc.compute()
    {'accuracy': np.float64(0.75), 'roc_auc': np.float64(0.75)}
    """

    def __init__(
        self, metrics: MetricsLike, *, num_classes: int | None = None, max_bins: int | None = None, **options: Any
    ) -> None:
        self._start(Recipe.of(metrics, num_classes, max_bins, options))

    def _start(self, recipe: Recipe, device: Device | None = None) -> Self:
        self._recipe, self._device, self._n_batches = recipe, device, 0
        self._shortcut: Shortcut | None = None
        streams = [Stream(options, members, recipe) for options, members in recipe.groups().items()]
        self._streams = {min(member.name for member in stream.members): stream for stream in streams}
        return self

    @classmethod
    def _of(cls, recipe: Recipe, device: Device | None = None) -> Self:
        return cls.__new__(cls)._start(recipe, device)

    def reset(self) -> None:
        """Forget every row."""
        self._start(self._recipe, self._device)

    def update(
        self,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        ids: ArrayLike | None = None,
    ) -> None:
        """Add a batch, in any shape that the metrics take. This copies what it needs, and never waits for a GPU.

        A batch with a wrong shape or dtype is refused at once, and changes nothing. Bad values surface in `compute`.
        Rows with the same one of `ids`, integers or strings, count once.
        """
        shortcut = self._shortcut
        if shortcut is not None and ids is None and (type(y_true), type(y_pred), type(sample_weight)) == shortcut.kinds:
            arrays = shortcut.arrays(y_true, y_pred, sample_weight)
            if arrays is not None:
                for stream in self._streams.values():
                    stream.append(arrays, self._n_batches)
                self._n_batches += 1
                return
        if is_chunked(y_true, y_pred):
            from .chunks import accumulate

            self.merge(accumulate(self._recipe, y_true, y_pred, sample_weight, ids))
            return
        rows = take_in(y_true, y_pred, sample_weight, _ARGUMENTS, "Accumulator", check=False)
        if 0 not in rows.truth.shape:
            batches = [stream.check(rows, ids) for stream in self._streams.values()]
            self._move_to(rows.device)
            for stream, batch in zip(self._streams.values(), batches, strict=True):
                stream.take(batch, self._n_batches)
            self._shortcut, codes = None, None
            if rows.text is not None and len(batches) == 1:
                codes = stream.known_codes()
            if ids is None and (codes or rows.text is None) and all(batch.is_as_it_came for batch in batches):
                self._shortcut = Shortcut((y_true, y_pred, sample_weight), rows, codes)
        self._n_batches += 1

    def _move_to(self, device: Device) -> None:
        """The state lives where the latest batch did."""
        own = self._device
        if own is not None and type(own.like) is type(device.like) and own.like.device == device.like.device:
            self._device = device._replace(like=own.like)
            return
        device = device.emptied()
        if self._n_batches:
            moved = self._of(self._recipe, device)
            moved._absorb(self._snapshot(compact=False))
            for name, stream in self._streams.items():
                vars(stream).update(vars(moved._streams[name]))
        self._device = device

    def _results(self, invalid: Invalid, unit: str = "batch") -> list[tuple[Member, Results]]:
        check_choice("invalid", invalid, ("raise", "omit"))
        pairs: dict[str, tuple[Member, Results]] = {}
        for stream in self._streams.values():
            results = Results(stream, self._where, invalid == "omit", unit)
            pairs |= {member.name: (member, results) for member in stream.members}
        return [pairs[name] for name in self._recipe.metrics]

    @property
    def _where(self) -> Device:
        return self._device or Device(np.zeros(1))

    def compute(self, *, invalid: Invalid = "raise") -> dict[str, Any]:
        """Each metric by name, over all the rows so far, on the device of the batches. More batches may follow.

        If a row held a bad value, this raises and names the first such batch. `invalid="omit"` scores the others.
        """
        return self._compute(invalid, "batch")

    def _compute(self, invalid: Invalid, unit: str, mode: Mode = "direct") -> dict[str, Any]:
        with self._where.scope():
            return {
                member.name: export(results.value(member, mode), self._where)
                for member, results in self._results(invalid, unit)
            }

    def error_bounds(self, *, invalid: Invalid = "raise") -> dict[str, Any]:
        """For each metric that is not a table or a curve, how far `compute` is at most from the exact value.

        That is 0 unless `max_bins` has merged distinct scores.

        >>> acc = Accumulator("roc_auc", max_bins=2)
        >>> acc.update([0, 1, 0, 1], [0.1, 0.2, 0.8, 0.9])
        >>> acc.compute(), acc.error_bounds()
        ({'roc_auc': np.float64(0.5)}, {'roc_auc': np.float64(0.25)})
        """
        with self._where.scope():
            scalar = [pair for pair in self._results(invalid) if has_one_value(pair[0])]
            return {member.name: export(results.error_bound(member), self._where) for member, results in scalar}

    def bootstrap(self, *, invalid: Invalid = "raise", **options: Any) -> dict[str, Interval]:
        """An interval for each metric, by name, with `bootstrap`'s `n_resamples`, `confidence_level`, `method`,
        `random_state` and `progress`.

        A metric whose state cannot give a right interval is left out and named in a warning, or in an error if that
        is all of them. With `ids`, every scalar metric has one.
        """
        intervals, refused = {}, []
        with self._where.scope():
            for member, results in self._results(invalid):
                kept = results.resampled(member)
                if isinstance(kept, str):
                    refused.append(f"{member.name} ({kept})")
                else:
                    arguments = member.metric, member.plan, kept[0], self._where, kept[1]
                    intervals[member.name] = interval_of_records(*arguments, name=member.name, **options)
        if refused:
            message = f"The state cannot give a right interval for {'; '.join(refused)}. Pass ids= to keep the rows."
            if not intervals:
                raise ValueError(message)
            warn(message, UserWarning)
        return intervals

    def _snapshot(self, compact: bool = True) -> Snapshot:
        with self._where.scope():
            streams = {name: stream.export(compact) for name, stream in self._streams.items()}
        return Snapshot(self._recipe.describe(), self._n_batches, streams)

    def _absorb(self, other: Snapshot, rank: int | None = None) -> None:
        ours = self._recipe.describe()
        if other.recipe != ours:
            key = next(key for key in ours if other.recipe.get(key) != ours[key])
            raise ValueError(
                f"The other state has {key}={other.recipe.get(key)}, but this accumulator has {key}={ours[key]}. "
                "Make both with the same arguments."
            )
        device = self._where
        rows = Rows(None, None, None, device, _ARGUMENTS, "Accumulator")
        with device.scope():
            steps = []
            for name, (facts, arrays) in other.streams.items():
                if facts is not None:
                    arrays = {key: follow(x, device.like, "The other state", "this one") for key, x in arrays.items()}
                    steps.append(
                        (self._streams[name], self._streams[name].accepting(facts, arrays, rows), facts, arrays)
                    )
            for stream, setup, facts, arrays in steps:
                stream.absorb(setup, facts, arrays, self._n_batches if rank is None else 0, rank)
        self._n_batches += other.n_batches

    def merge(self, other: "Accumulator") -> Self:
        """Add the rows of another accumulator that was made with the same arguments, and return this one."""
        if not isinstance(other, Accumulator):
            raise TypeError(
                f"other is a {type(other).__name__}. Pass an Accumulator, or use load_state_dict for a state."
            )
        snapshot, device = other._snapshot(), self._device
        try:
            if device is None and self._n_batches == 0:
                self._device = other._device
            self._absorb(snapshot)
        except ValueError:
            self._device = device
            raise
        with self._where.scope():
            for stream in self._streams.values():
                stream.export(compact=True)
        return self

    def state_dict(self) -> dict[str, Any]:
        """The state as strings, integers and bytes, with a format version. It is tied to no device or library."""
        return to_state(self._snapshot())

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Replace the state. One that is damaged, or from other arguments, is refused and changes nothing."""
        loaded = self._of(self._recipe, self._device)
        loaded._absorb(from_state(state))
        vars(self).update(vars(loaded))

    def all_reduce(self, group: Any = None) -> Self:
        """A new accumulator with the rows of every rank in a `torch.distributed` group, the same on each of them.

        Every rank must call this, with or without rows. Outside a distributed run, it is a copy.
        """
        states = gather_objects(self.state_dict, group, self._where.like)
        if states is None:
            return self.__copy__()
        reduced = self._of(self._recipe, self._device or Device(np.zeros(1), tensors=True))
        for rank, state in enumerate(states):
            reduced._absorb(from_state(state), rank)
        return reduced

    def __copy__(self) -> Self:
        twin = self._of(self._recipe, self._device)
        twin._absorb(self._snapshot(compact=False))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.__copy__()  # the arrays are never changed in place

    def __getstate__(self) -> tuple[Recipe, Device | None, dict[str, Any]]:
        return self._recipe, self._device, self.state_dict()

    def __setstate__(self, state: tuple[Recipe, Device | None, dict[str, Any]]) -> None:
        self._start(*state[:2])._absorb(from_state(state[2]))

    def __repr__(self) -> str:
        return f"Accumulator({list(self._recipe.metrics)}, {self._n_batches} batches)"
