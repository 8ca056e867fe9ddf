"""What an accumulator was asked to compute."""

from collections.abc import Hashable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._array import as_array, to_host
from .._intake import Classes, as_count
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
        self.num_classes = num_classes if self.can_use("num_classes") else None
        self.max_bins = max_bins if self.can_use("max_bins") else None
        self.needs_whole_rows = any(m.definition.state.needs_whole_rows for m in self.members.values())
        self.classes: Classes | None = None
        """The classes, where a pass over all the data has found them."""

    def can_use(self, option: str) -> bool:
        members = self.members.values()
        return any(m.metric.needs == "scores" if option == "max_bins" else m.definition.state.options for m in members)

    @classmethod
    def of(cls, metrics: MetricsLike, num_classes: int | None, max_bins: int | None, **options: Any) -> "MetricSet":
        named = resolve_many(metrics, options)
        for own in named.values():
            if data := own.options.keys() & {"sample_weight", *(own.metric.per_row if own.metric else ())}:
                raise TypeError(f"{min(data)} belongs to each batch. Pass it to update.")
        if max_bins is not None and as_count("max_bins", max_bins, 2) > MAX_BINS:
            raise ValueError(f"max_bins={max_bins:,} is over the limit of {MAX_BINS:,}. Pass fewer, or None.")
        if num_classes is not None and as_count("num_classes", num_classes) > MAX_CLASSES:
            raise ValueError(
                f"num_classes={num_classes:,} is over the limit of {MAX_CLASSES:,}. Pass labels= with those that occur."
            )
        found = cls(named, num_classes and int(num_classes), max_bins and int(max_bins))
        if found.num_classes != num_classes:
            raise TypeError("num_classes has no effect, since no metric here is of classes. Leave it out.")
        if found.max_bins != max_bins:
            raise TypeError("max_bins has no effect, since no metric here ranks scores. Leave it out.")
        return found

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
