"""Metrics over batches."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from threading import RLock
from typing import Any, Literal, Self

import numpy as np

from .._array import ArrayLike, Buffer, Device, as_array, buffer_for, device_of, is_chunked, is_compiling, untraced
from .._docstrings import documented
from .._intake import LABEL_ARGUMENTS, Batch, NothingToScoreError, check_choice, listing, refuse_misaligned
from .._undefined import warn
from ..metrics._naming import MetricsLike, public_form, resolve
from ..uncertainty import Interval, Report
from .checkpoint import across_ranks, from_state_dict, moved, to_state_dict
from .intervals import intervals_of, paired_report
from .members import MetricSet
from .results import Results
from .stream import Streams

Invalid = Literal["raise", "omit"]

INVALID = """
invalid : {"raise", "omit"}
    What to do if a row held a bad value: raise and name the first such batch, or score the other rows.
"""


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
        # Every step ends by assigning this once, or by one `Buffer.add`.
        self._state: tuple[Streams, Buffer | None] = state, None
        return self

    def _with(self, state: Streams) -> Self:
        return object.__new__(type(self))._start(self._metrics, state)

    def _flushed(self, compact: bool = False) -> Streams:
        """The state, with the batches that waited in the buffer read as one."""
        with self._lock:
            state, buffer = self._state
            if buffer is not None and buffer.stops:
                batches = state.arrange(self._metrics, buffer.joined())
                state, buffer = state.plus(self._metrics, batches, buffer.stops, buffer.is_reused), buffer.emptied()
            self._state = (state := state.compacted() if compact else state), buffer
            return state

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
        given = {"y_pred": y_pred} if y_true is None else {"y_true": y_true, "y_pred": y_pred}
        if sample_weight is not None:
            given["sample_weight"] = sample_weight
        if by is not None:
            given["by"] = by
        if groups is not None:
            given["groups"] = groups
        if per_row:
            given |= {name: x for name, x in per_row.items() if x is not None}
        if is_compiling():
            return untraced(Accumulator.update)(self, **{"y_true": None} | given)
        with self._lock:
            buffer = self._state[1]
            if buffer is None or not buffer.add(given):
                self._add(given)

    def _add(self, given: dict[str, ArrayLike]) -> None:
        metrics, waited, state = self._metrics, self._state[1] and self._state[1].stops, self._flushed()
        if is_chunked(given.get("y_true"), given["y_pred"]):
            from .chunks import accumulate

            self._merge(accumulate(metrics, given))
        elif not (waited and self._state[1] and self._state[1].add(given)):  # it may only have been full
            batch = next(iter((batches := state.arrange(metrics, given)).values()), None)
            state = (moved(state, metrics, batch.rows.device) if batch else state).plus(metrics, batches)
            self._state = state, _buffer(given, batches, state, metrics) if batch else self._state[1]

    @contextmanager
    def _results(self, invalid: Invalid, device: Device | None = None) -> Iterator[Results]:
        check_choice("invalid", invalid, ("raise", "omit"))
        state = self._flushed(compact=True)
        with (state := moved(state, self._metrics, device) if device else state).where.scope():
            yield Results.of(state, self._metrics, invalid == "omit")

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
        with self._results(invalid) as results:
            if not by:
                return results.values()
            parts, names = {label: part.values() for label, part in results.by_subgroup().items()}, results.of_member
        for label, own in parts.items():
            if unscored := [name for name in names if name not in own]:
                warn(f"Subgroup {label!r} has nothing that {listing(unscored)} can score. Returning nan.")
                parts[label] = {name: own.get(name, results.device.export(np.nan)) for name in names}
        return parts

    def _step(self, invalid: Invalid, **given: ArrayLike) -> dict[str, Any]:
        """Update, and return this batch's own values, or none if it has nothing to score."""
        with self._lock:
            alone, values = Streams({}).plus(self._metrics, self._flushed().arrange(self._metrics, given)), {}
            # Only all the rows together can show that they have two readings.
            sure = {k: x._replace(faults=x.faults._replace(warnings={}, doubts={})) for k, x in alone.streams.items()}
            with suppress(NothingToScoreError), self._with(alone._replace(streams=sure))._results(invalid) as results:
                values = results.values("quiet")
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
        with self._results(invalid) as results:
            return results.error_bounds()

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
        with self._results(invalid) as results:
            return intervals_of(results, options)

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
            theirs = moved(theirs, self._metrics, ours.where) if ours.streams or ours.device else theirs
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
        return self._with(across_ranks(self._flushed(compact=True), self._metrics, group))

    def __copy__(self, _memo: object = None) -> Self:
        return self._with(self._flushed())

    __deepcopy__ = __copy__  # the arrays are never changed in place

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
        return f"Accumulator({list(self._metrics.named)}, {self._flushed().n_batches} batches)"


@documented(INVALID)
def compare(accumulators: Mapping[Any, Accumulator], *, invalid: Invalid = "raise", **options: Any) -> Report:
    """`evaluate`'s report for models that were scored batch by batch. Resamples draw the same groups for each.

    Parameters
    ----------
    accumulators : dict
        By model, with the same scalar metrics. Each was given the same `groups`, or else `ids`, in any order. If they
        were given `by`, the report has those subgroups.
    **options
        `n_resamples`, `confidence_level`, `method`, `random_state` and `progress`, as in `evaluate`.

    Returns
    -------
    report : Report
        With `.difference(metric, a, b)` and `.differences()`.

    Examples
    --------
    >>> a, b = Accumulator("accuracy"), Accumulator("accuracy")
    >>> a.update([0, 1] * 50, [0, 1] * 50, groups=range(100))
    >>> b.update([0, 1] * 50, [0, 1, 1, 1] * 25, groups=range(100))
    >>> compare({"A": a, "B": b}, random_state=0).difference("accuracy", "A", "B").estimate
    np.float64(0.25)
    """
    models = dict(accumulators) if isinstance(accumulators, Mapping) else {}
    if not models or not all(isinstance(accumulator, Accumulator) for accumulator in models.values()):
        raise TypeError("Pass a dict from each model's name to its Accumulator.")
    with ExitStack() as scopes:
        device = (first := next(iter(models.values())))._flushed().where
        results = {model: scopes.enter_context(own._results(invalid, device)) for model, own in models.items()}
        return paired_report(results, first._metrics.named, options)


def _buffer(given: dict[str, ArrayLike], batches: dict[str, Batch], state: Streams, metrics: MetricSet) -> Any:
    """For later batches like this one, which has been read and so has passed every check of shapes and types."""
    (batch, *others), (stream, *_) = batches.values(), state.streams.values()
    rows, scores = batch.rows, batch.scores
    if any(own.classes and own.classes.lacks_negative(rows) for own in state.streams.values()):
        return None  # joined batches would not show which negative label came first
    # Sequences may differ in length from batch to batch, and can be joined end to end if nothing belongs to a row.
    are_sequences = scores.view is rows.prediction and stream.layout.class_axis != 1 if scores else rows.truth.ndim == 2
    needs_rows = others or metrics.needs_whole_rows or "ids" in given
    n_axes = rows.truth.ndim if are_sequences and batch.origin.per_row > 1 and not needs_rows else 1
    is_read_once = scores is not None or stream.is_screened
    return buffer_for(given, rows.prediction, n_axes, is_read_once, LABEL_ARGUMENTS, refuse_misaligned)
