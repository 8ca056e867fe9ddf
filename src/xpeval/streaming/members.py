"""What an accumulator was asked to compute."""

from collections.abc import Hashable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._array import ArrayLike, as_array, to_host
from .._intake import KEYS, Classes, Rows, as_count, refuse_reordered_outputs, take_in
from ..metrics._declare import Definition, Metric, keeping_rows
from ..metrics._naming import MetricsLike, Named, resolve_many

MAX_BINS = 2**24
MAX_CLASSES = 2**27


class Member(NamedTuple):
    name: str
    metric: Metric
    definition: Definition


class MetricSet:
    def __init__(self, named: dict[str, Named], num_classes: int | None, max_bins: int | None, direct: bool = False):
        """With `direct` it stands for a direct call, which keeps scikit-learn's defaults."""
        self.named, self.members, alike = named, dict[str, Member](), dict[Hashable, list[Member]]()
        for name, (_, metric, options, function) in named.items():
            metric = metric or keeping_rows(function, name, options)
            self.members[name] = Member(name, metric, (metric.declaration if direct else metric.define)(**options))
        for _, member in sorted(self.members.items()):
            alike.setdefault(member.definition.state.arrangement, []).append(member)
        self.by_stream = {members[0].name: members for members in alike.values()}
        """Those that can read one batch, under the first one's name. Usually all can."""
        states = [member.definition.state for member in self.members.values()]
        self.num_classes = num_classes if any(state.options for state in states) else None
        self.max_bins = max_bins if any(member.metric.needs == "scores" for member in self.members.values()) else None
        self.needs_whole_rows = any(state.needs_whole_rows for state in states)
        self._only_sums_weight = all(state.only_sums_weight for state in states)
        self.classes: Classes | None = None
        """The classes, where a pass over all the data has found them."""

    @classmethod
    def of(cls, metrics: MetricsLike, num_classes: int | None, max_bins: int | None, **options: Any) -> "MetricSet":
        named = resolve_many(metrics, options)
        for own in named.values():
            if data := own.options.keys() & {"sample_weight", *(own.metric.per_row if own.metric else ())}:
                raise TypeError(f"{min(data)} belongs to each batch. Pass it to update.")
        for option, given, least, limit, advice in (
            ("max_bins", max_bins, 2, MAX_BINS, "fewer, or None"),
            ("num_classes", num_classes, 1, MAX_CLASSES, "labels= with those that occur"),
        ):
            if given is not None and as_count(option, given, least) > limit:
                raise ValueError(f"{option}={given:,} is over the limit of {limit:,}. Pass {advice}.")
        found = cls(named, num_classes and int(num_classes), max_bins and int(max_bins))
        if found.num_classes != num_classes:
            raise TypeError("num_classes has no effect, since no metric here is of classes. Leave it out.")
        if found.max_bins != max_bins:
            raise TypeError("max_bins has no effect, since no metric here ranks scores. Leave it out.")
        return found

    def take_in(self, given: dict[str, ArrayLike]) -> Rows:
        """The arguments of `update`, of which any may be None."""
        extra: dict[str, Any] = {name: x for name, x in given.items() if x is not None}
        data = extra.pop("y_true", None), extra.pop("y_pred", None), extra.pop("sample_weight", None)
        for name in extra:
            if name not in KEYS and all(name not in member.metric.per_row for member in self.members.values()):
                raise TypeError(f"No metric here takes {name}= in update. Check its spelling, or leave it out.")
        rows = take_in(*data, ("y_true", "y_pred"), "Accumulator", False, extra, self._only_sums_weight)
        for named in self.named.values() if rows.columns else ():
            refuse_reordered_outputs(named.options, rows.columns)
        rows.zero_based = True
        return rows

    def describe(self) -> dict[str, Any]:
        """As plain data. Two accumulators can be joined if these are equal."""
        metrics = {name: _plain(partial(own.function, **own.options)) for name, own in self.named.items()}
        return {"metrics": metrics, "num_classes": self.num_classes, "max_bins": self.max_bins}

    def check_same(self, other: dict[str, Any]) -> None:
        for key, ours in self.describe().items():
            if other.get(key) != ours:
                raise ValueError(
                    f"The other state has {key}={other.get(key)}, but this accumulator has {key}={ours}. "
                    "Make both with the same arguments."
                )


def _plain(value: Any) -> Any:
    if isinstance(value, partial):
        return [_plain(value.func), _plain({key: x for key, x in value.keywords.items() if x is not None})]
    if isinstance(value, dict):
        return {key if isinstance(key, str) else str(_plain(key)): _plain(x) for key, x in value.items()}
    if callable(value):
        return getattr(value, "__name__", type(value).__name__)
    if isinstance(value, float | np.floating):
        return float(value) if np.isfinite(value) else str(float(value))
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, list | tuple | range | set | frozenset):
        return [_plain(x) for x in (sorted(value) if isinstance(value, set | frozenset) else value)]
    return _plain(to_host(as_array(value, "an option")).tolist())
