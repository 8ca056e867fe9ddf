"""Metrics as arguments: by function, by `functools.partial` or by name."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from functools import partial
from types import FunctionType
from typing import Any, NamedTuple, TypeAlias

from ._declare import DECLARED, Metric

MetricLike: TypeAlias = str | Callable[..., Any]
MetricsLike: TypeAlias = MetricLike | Iterable[MetricLike] | Mapping[str, MetricLike]

_SUFFIXES = {
    **dict.fromkeys(("binary", "micro", "macro", "weighted", "samples"), "average"),
    **dict.fromkeys(("ovr", "ovo"), "multi_class"),
}


class Named(NamedTuple):
    name: str
    metric: Metric | None
    """None for a callable of the user's own."""
    options: dict[str, Any]
    """What the name or the partial fixed. These win over shared options."""
    function: Callable[..., Any]

    def takes(self, option: str) -> bool:
        if self.metric is not None:
            return option in self.metric.keywords and option not in self.metric.arguments
        try:
            inspect.signature(self.function).bind_partial(None, None, **{option: None})
        except (TypeError, ValueError):  # the latter from a compiled function without a signature
            return False
        return True


def short_name(metric: Metric) -> str:
    return metric.name.removesuffix("_score")


def resolve(metric: MetricLike, argument: str = "metric") -> Named:
    if isinstance(metric, str):
        return _by_name(metric, argument)
    if not callable(metric):
        raise TypeError(f"{argument}={metric!r} is not a metric. Pass a name such as 'roc_auc', or a function.")
    function, options = metric, {}
    if isinstance(metric, partial) and not metric.args:
        function, options = metric.func, dict(metric.keywords)
    declared = DECLARED.get(function) if isinstance(function, FunctionType) else None
    name = getattr(function, "__name__", type(function).__name__) if declared is None else short_name(declared)
    return Named(name, declared, options, function)


def resolve_many(metrics: MetricsLike, shared_options: Mapping[str, Any]) -> dict[str, Named]:
    """One metric, a list or a dict, by display name, each with those of the shared options that it takes."""
    if isinstance(metrics, Mapping):
        if others := [name for name in metrics if not isinstance(name, str)]:
            raise TypeError(f"metrics has the key {others[0]!r}. Pass a dict from display names, as text, to metrics.")
        resolved = [resolve(metric, "metrics")._replace(name=name) for name, metric in metrics.items()]
    elif isinstance(metrics, Iterable) and not isinstance(metrics, str) and not callable(metrics):
        resolved = [resolve(metric, "metrics") for metric in metrics]
    else:
        resolved = [resolve(metrics, "metrics")]
    if not resolved:
        raise ValueError("metrics is empty. Pass at least one, such as ['accuracy'].")

    by_name: dict[str, Named] = {}
    for named in resolved:
        if named.name in by_name:
            raise ValueError(f"metrics names {named.name!r} twice. Pass a dict that gives each metric its own name.")
        taken = {option: value for option, value in shared_options.items() if named.takes(option)}
        by_name[named.name] = named._replace(options=taken | named.options)
    for option in shared_options:
        if not any(named.takes(option) for named in resolved):
            raise TypeError(
                f"No metric here takes the option {option!r}: they are {', '.join(by_name)}. "
                "Check its spelling, or leave it out."
            )
    return by_name


def _by_name(name: str, argument: str) -> Named:
    known = {key: f for f, m in DECLARED.items() for key in (short_name(m), m.name)}
    options: dict[str, Any] = {}
    base = name
    while base not in known and (suffix := base.rpartition("_")[2]) in _SUFFIXES and "_" in base:
        base, options = base.rpartition("_")[0], {_SUFFIXES[suffix]: suffix, **options}
    if base not in known:
        names = sorted(short_name(m) for m in DECLARED.values() if m.is_scalar)
        base = {"auroc": "roc_auc", "auprc": "average_precision", "ece": "expected_calibration_error"}.get(base, base)
        close = [n for n in names if n.startswith(base)] or get_close_matches(base, names)
        mend = f"Did you mean {' or '.join(map(repr, close))}?" if close else f"The names are {', '.join(names)}."
        raise ValueError(f"{argument}={name!r} is not a known metric. {mend}")
    declared = DECLARED[known[base]]
    if not options.keys() <= declared.keywords:
        raise ValueError(f"{argument}={name!r} has a suffix that {declared.name} does not take. Pass {base!r}.")
    return Named(name, declared, options, known[base])
