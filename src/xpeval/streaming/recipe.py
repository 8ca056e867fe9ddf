"""What an accumulator was asked to compute."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._array import as_array, to_host
from .._intake import Label, Options, as_count
from .._readers import ClassReader, Reader, RowMeanReader
from ..metrics._declare import DECLARED, Definition, Metric
from ..metrics._naming import MetricsLike, resolve_many

MAX_BINS = 2**24
MAX_CLASSES = 2**27


class Member(NamedTuple):
    """One metric, with a plan that has no data."""

    name: str
    metric: Metric
    plan: Definition


def options_of(reader: Reader) -> ClassReader | None:
    """The part of a reader that holds the classification options. None for regression."""
    inner = reader.reader if isinstance(reader, RowMeanReader) else reader
    return inner if isinstance(inner, ClassReader) else None


def with_options(reader: Any, **options: Any) -> Any:
    if isinstance(reader, RowMeanReader):
        return replace(reader, reader=replace(reader.reader, **options))
    return replace(reader, **options)


@dataclass(frozen=True)
class Recipe:
    metrics: dict[str, partial[Any]]
    num_classes: int | None = None
    max_bins: int | None = None
    classes: tuple[Label, ...] | None = None
    """The classes, where a pass over all the data has found them."""
    direct: bool = False
    """Whether this stands for a direct call, which keeps scikit-learn's defaults."""

    @classmethod
    def of(
        cls, metrics: MetricsLike, num_classes: int | None, max_bins: int | None, options: dict[str, Any]
    ) -> "Recipe":
        calls = {}
        for name, named in resolve_many(metrics, options).items():
            if named.metric is None:
                raise TypeError(
                    f"{name} is not one of xpeval's metrics, so it has no summary to accumulate. "
                    "Pass a name such as 'roc_auc', or keep the rows and call it on them."
                )
            if "sample_weight" in named.options:
                raise TypeError("sample_weight belongs to each batch. Pass it to update.")
            calls[name] = partial(named.function, **named.options)
        if max_bins is not None and as_count("max_bins", max_bins, 2) > MAX_BINS:
            raise ValueError(
                f"max_bins={max_bins:,} is over the limit of {MAX_BINS:,}. Pass fewer, or None to be exact."
            )
        if num_classes is not None and as_count("num_classes", num_classes) > MAX_CLASSES:
            raise ValueError(
                f"num_classes={num_classes:,} is over the limit of {MAX_CLASSES:,}. Pass labels= with those that occur."
            )
        return cls(calls, num_classes and int(num_classes), max_bins and int(max_bins))

    def groups(self) -> dict[Options | None, list[Member]]:
        """The metrics, by how they read a batch. Usually they all agree."""
        groups: dict[Options | None, list[Member]] = {}
        for name, call in self.metrics.items():
            metric = DECLARED[call.func]
            plan = (metric.declaration if self.direct else metric.define)(**call.keywords)
            own = options_of(plan.state)
            shared = own and Options(**own.shared() | {"threshold": None})
            groups.setdefault(shared, []).append(Member(name, metric, plan))
        return groups

    def describe(self) -> dict[str, Any]:
        """As plain data. Two accumulators can be joined if these are equal."""
        return {"metrics": _plain(self.metrics), "num_classes": self.num_classes, "max_bins": self.max_bins}


def _plain(value: Any) -> Any:
    if isinstance(value, partial):
        return [value.func.__name__, _plain({key: x for key, x in value.keywords.items() if x is not None})]
    if isinstance(value, dict):
        return {key if isinstance(key, str) else str(_plain(key)): _plain(x) for key, x in value.items()}
    if callable(value):
        return value.__name__
    if isinstance(value, float | np.floating):
        return float(value) if np.isfinite(value) else str(float(value))
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(x) for x in (sorted(value) if isinstance(value, set | frozenset) else value)]
    return _plain(to_host(as_array(value, "an option")).tolist())
