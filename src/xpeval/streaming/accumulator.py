"""Metrics over batches."""

import json
from collections.abc import Mapping
from contextlib import suppress
from threading import RLock
from typing import Any, Literal, Self

import numpy as np

from .._array import ArrayLike, Device, as_array, device_of, exchange, is_chunked, is_compiling, untraced
from .._docstrings import documented
from .._intake import check_choice, listing
from .._undefined import Mode, warn
from ..metrics._declare import export
from ..metrics._naming import MetricsLike, public_form, resolve
from ..uncertainty import Interval
from ..uncertainty.bootstrap import interval_of_records
from .checkpoint import exported, from_state_dict, imported, to_state_dict
from .faults import RANK, NothingToScoreError
from .members import MetricSet
from .pending import Pending, flattened, signature
from .results import Pairs, Results, by_subgroup
from .streams import Streams

Invalid = Literal["raise", "omit"]

INVALID = """
invalid : {"raise", "omit"}
    What to do if a row held a bad value: raise and name the first such batch, or score the other rows.
"""


def _values(pairs: Pairs, device: Device, mode: Mode = "direct") -> dict[str, Any]:
    with device.scope():
        return {member.name: export(results.value(member, mode), device) for member, results in pairs}


class Accumulator:
    """Metrics, tables and curves over batches, equal to one call on all the rows.

    Each step is made whole or not at all, and several threads may share one accumulator.

    Parameters
    ----------
    metrics : metric, list, or dict by display name
        xpeval's metrics and those of its decorators keep only what they need. Any other callable
        `(y_true, y_pred)` is called on all the rows, so those are all kept.
    num_classes : int, optional
        For labels 0, 1, 2 and so on, where shapes do not show their number. At most 2^27.
    max_bins : int, optional
        Caps the state of ranking metrics, which otherwise grows with the distinct scores. See `error_bounds`.
    **options
        Such as `threshold`, `from_logits`, `ignore_index` and `labels`. Each goes to the metrics that take it.

    Examples
    --------
    >>> acc = Accumulator(["accuracy", "roc_auc"], threshold=0.5)
    >>> acc.update([0, 1], [0.1, 0.4])
    >>> acc.update([0, 1], [0.45, 0.8])
    >>> acc.compute()
    {'accuracy': np.float64(0.75), 'roc_auc': np.float64(0.75)}
    """

    def __init__(
        self, metrics: MetricsLike, *, num_classes: int | None = None, max_bins: int | None = None, **options: Any
    ) -> None:
        self._start(MetricSet.of(metrics, num_classes, max_bins, **options), Streams({}))

    def _start(self, metrics: MetricSet, state: Streams) -> Self:
        self._metrics, self._lock = metrics, RLock()
        # Every step ends by assigning this once, or by one `Pending.add`.
        self._state: tuple[Streams, Pending | None] = state, None
        return self

    def _with(self, state: Streams) -> Self:
        return object.__new__(type(self))._start(self._metrics, state)

    def _flushed(self, compact: bool = False) -> Streams:
        with self._lock:
            state, pending = self._state
            if pending is not None:
                state, pending = pending.flushed(state, self._metrics), pending.emptied()
            self._state = (state := state.compacted() if compact else state), pending
            return state

    def _on(self, state: Streams, device: Device | None) -> Streams:
        """`state` on that device."""
        like, own = np.zeros(1) if device is None else device.like, state.where.like
        if not state.streams or (type(own) is type(like) and own.device == like.device):
            return state
        return imported(*exported(state, self._metrics), device and device.emptied())

    def reset(self) -> None:
        """Forget every row."""
        with self._lock:
            self._state = Streams({}, device=self._state[0].device), None

    @documented()
    def update(
        self,
        y_true: ArrayLike | None,
        y_pred: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        by: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        **per_row: ArrayLike | None,
    ) -> None:
        """Add a batch, in any shape that the metrics take. This copies what it needs, and never waits for a GPU.

        A batch with a wrong shape or dtype is refused at once, and changes nothing. Bad values surface in `compute`.

        Parameters
        ----------
        y_true : array of shape (n, ...), or None
            The true labels or values. None for metrics that take no truth.
        by : array of shape (n,) or of the truth's, optional
            Each row's subgroup, for `compute(by=True)`: whole numbers on a device, or any labels on the host.
        groups : array of shape (n,) or of the truth's, optional
            Likewise each row's sentence, image or patient. `bootstrap` and `compare` draw whole groups.
        **per_row
            `ids`, integers or strings: rows that share one are repeats, and count once. And any further argument
            that the metrics take for each row, such as `query`.
        """
        if is_compiling():
            return untraced(Accumulator.update)(
                self, y_true, y_pred, sample_weight=sample_weight, by=by, groups=groups, **per_row
            )
        given = y_true, y_pred, sample_weight, by, groups
        with self._lock:
            pending = self._state[1]
            if per_row or pending is None or not pending.add_like(given):
                named = {"sample_weight": sample_weight, "by": by, "groups": groups} | per_row
                self._add(given, {name: x for name, x in named.items() if x is not None})

    def _add(self, given: tuple[ArrayLike, ...], per_row: dict[str, ArrayLike]) -> None:
        (state, pending), metrics = self._state, self._metrics
        if is_chunked(*given[:2]):
            from .chunks import accumulate

            return self._merge(accumulate(metrics, given[0], given[1], per_row))
        new = state.arrive(metrics, given[0], given[1], per_row)
        arrays = flattened(new, metrics, state) if new.batches else None
        if arrays is not None and pending is not None and signature(new, arrays) == pending.signature:
            self._state = state.named(new.names, new.levels), pending
            if pending.add(new, arrays):
                return
            self._state = _, pending = pending.flushed(self._state[0], metrics), pending.emptied()
            if pending.add(new, arrays):
                return
        state = self._flushed()
        state = (self._on(state, new.rows.device) if new.batches else state).plus(metrics, new)
        self._state = state, None if arrays is None else Pending(given, new, arrays, self._state[1])

    def _results(self, invalid: Invalid) -> tuple[Streams, Pairs]:
        check_choice("invalid", invalid, ("raise", "omit"))
        state, of_member = self._flushed(compact=True), dict[str, Results]()
        if not state.streams:
            raise NothingToScoreError("The accumulator is empty. Call update with at least one row first.")
        with state.where.scope():
            for stream in state.streams.values():
                of_member |= dict.fromkeys(stream.slots, Results.of(stream, state.where, invalid == "omit", "batch"))
        return state, [(member, of_member[name]) for name, member in self._metrics.members.items()]

    @documented(INVALID)
    def compute(self, *, by: bool = False, invalid: Invalid = "raise") -> dict[Any, Any]:
        """Each metric over all the rows so far, on the device of the batches. More batches may follow.

        Parameters
        ----------
        by : bool
            Whether to score each subgroup of `update`'s `by` by itself.

        Returns
        -------
        results : dict
            `{metric: value}`, or with `by=True` `{subgroup: {metric: value}}`. A subgroup is left out if no metric
            counts any of its rows.
        """
        check_choice("by", by, (True, False))
        state, pairs = self._results(invalid)
        if not by:
            return _values(pairs, state.where)
        with state.where.scope():
            parts = by_subgroup(pairs)
        results = {}
        for key, label in state.in_order([*parts]).items():
            own = _values(parts[key], state.where)
            if unscored := [name for name in self._metrics.members if name not in own]:
                warn(f"Subgroup {label!r} has nothing that {listing(unscored)} can score. Returning nan.")
            results[label] = {name: own.get(name, state.where.export(np.nan)) for name in self._metrics.members}
        return results

    def _step(self, invalid: Invalid, y_true: ArrayLike, y_pred: ArrayLike, **per_row: ArrayLike) -> dict[str, Any]:
        """Update, and return this batch's own values, or none if it has nothing to score."""
        with self._lock:
            state = self._flushed()
            new = state.arrive(self._metrics, y_true, y_pred, {k: x for k, x in per_row.items() if x is not None})
            alone = Streams({}).plus(self._metrics, new)
            # Only all the rows together can show that they have two readings.
            sure = {k: x._replace(faults=x.faults._replace(warnings={}, doubts={})) for k, x in alone.streams.items()}
            values = {}
            with suppress(NothingToScoreError):
                values = _values(self._with(alone._replace(streams=sure))._results(invalid)[1], alone.where, "quiet")
            self._merge(alone)
            return values

    @documented(INVALID)
    def error_bounds(self, *, invalid: Invalid = "raise") -> dict[str, Any]:
        """How far `compute` is at most from the exact value. That is 0 unless `max_bins` has merged distinct scores.

        Returns
        -------
        bounds : dict
            For each metric that is not a table or a curve, a bound of its value's shape.

        >>> acc = Accumulator("roc_auc", max_bins=2)
        >>> acc.update([0, 1, 0, 1], [0.1, 0.2, 0.8, 0.9])
        >>> acc.compute(), acc.error_bounds()
        ({'roc_auc': np.float64(0.5)}, {'roc_auc': np.float64(0.25)})
        """
        state, pairs = self._results(invalid)
        with state.where.scope():
            scalar = [(m, results) for m, results in pairs if m.metric.is_scalar or m.definition.value_at is not None]
            return {member.name: export(results.error_bound(member), state.where) for member, results in scalar}

    @documented(INVALID)
    def bootstrap(self, *, invalid: Invalid = "raise", **options: Any) -> dict[str, Interval]:
        """Intervals from the kept state. With `groups`, whole groups are drawn.

        A metric whose state cannot give a right interval is left out and named in a warning, or in an error if that
        is all of them. With `groups` or `ids`, every scalar metric has one.

        Parameters
        ----------
        **options
            `n_resamples`, `confidence_level`, `method`, `random_state` and `progress`, as in `xpeval.bootstrap`.

        Returns
        -------
        intervals : dict
            An `Interval` for each metric, by name; or `Intervals`, if it has a value for each class or output.
        """
        (state, pairs), intervals, refused = self._results(invalid), {}, []
        with state.where.scope():
            for (name, metric, definition), results in pairs:
                if isinstance(kept := results.resampled(self._metrics.members[name]), str):
                    refused.append(f"{name} ({kept})")
                else:
                    arguments = metric, definition, kept[0], state.where, kept[1]
                    intervals[name] = interval_of_records(*arguments, name=name, **options)
        if refused:
            message = (
                f"The state cannot give a right interval for {'; '.join(refused)}. "
                "Pass groups= to update, with a number for each row, sentence or image."
            )
            if not intervals:
                raise ValueError(message)
            warn(message, UserWarning)
        return intervals

    def merge(self, other: "Accumulator") -> Self:
        """Add the rows of `other`, an accumulator that was made with the same arguments, and return this one."""
        if not isinstance(other, Accumulator):
            raise TypeError(f"other is a {type(other).__name__}. Pass an Accumulator, or use load_state_dict.")
        self._metrics.check_same(other._metrics.describe())
        self._merge(other._flushed())
        return self

    def _merge(self, theirs: Streams) -> None:
        with self._lock:
            ours = self._flushed()
            theirs = self._on(theirs, ours.device) if ours.streams or ours.device else theirs
            self._state = ours.merge(theirs), None

    def state_dict(self) -> dict[str, Any]:
        """The state as strings, integers and bytes, with a format version. It is tied to no device or library."""
        return to_state_dict(self._flushed(compact=True), self._metrics)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Take `state`, from `state_dict`. One that is damaged, or from other arguments, changes nothing."""
        with self._lock:
            self._state = from_state_dict(state, self._metrics, self._state[0].device), None

    def all_reduce(self, group: Any = None) -> Self:
        """A new accumulator with the rows of every rank in a `torch.distributed` `group`, the same on each of them.

        Every rank must call this, with or without rows. Outside a distributed run, it is a copy.
        """
        state = self._flushed(compact=True)
        facts, arrays = exported(state, self._metrics)
        marks = {name: name.rpartition("/")[2].partition(".")[0] for name in arrays}
        if (parts := exchange(json.dumps(facts), arrays, marks, group)) is None:
            return self._with(state)
        reduced = Streams({})
        for rank, (description, arrays) in enumerate(parts):
            self._metrics.check_same((facts := json.loads(description))["recipe"])
            if reduced.device is None:
                like = next((x for _, own in parts for x in own.values()), None)
                own = None if like is None else device_of(like, as_array(like, "state")).emptied()
                reduced = reduced._replace(device=state.device if state.streams else own)
            reduced = reduced.merge(imported(facts, arrays, reduced.device), (rank + 1) * RANK)
        return self._with(reduced)

    def __copy__(self) -> Self:
        return self._with(self._flushed())

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.__copy__()  # the arrays are never changed in place

    def __getstate__(self) -> dict[str, Any]:
        metrics, state, device = self._metrics, self.state_dict(), self._state[0].device
        return {
            "metrics": {name: (public_form(named), named.options) for name, named in metrics.named.items()},
            "num_classes": metrics.num_classes,
            "max_bins": metrics.max_bins,
            "like": device and device.export(device.like),
            "state_dict": state,
        }

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, tuple):  # format version 1
            own, device, saved = vars(state[0]), state[1], state[2]
            named = {name: resolve(call)._replace(name=name) for name, call in own["metrics"].items()}
        else:
            own, like, saved = state, state["like"], state["state_dict"]
            device = None if like is None else device_of(like, as_array(like, "state"))
            named = {name: resolve(f)._replace(name=name, options=x) for name, (f, x) in own["metrics"].items()}
        metrics = MetricSet(named, own["num_classes"], own["max_bins"])
        self._start(metrics, from_state_dict(saved, metrics, device))

    def __repr__(self) -> str:
        state, pending = self._state
        n_batches = state.n_batches + (0 if pending is None else len(pending.buffer.stops))
        return f"Accumulator({list(self._metrics.named)}, {n_batches} batches)"
