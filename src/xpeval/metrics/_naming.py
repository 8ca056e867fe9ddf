"""Metrics as arguments: by function, by `functools.partial` or by name."""

from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from ._declare import DECLARED, Metric

MetricLike: TypeAlias = str | Callable[..., Any]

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
    declared = next((m for f, m in DECLARED.items() if f is function), None)
    name = getattr(function, "__name__", type(function).__name__) if declared is None else short_name(declared)
    return Named(name, declared, options, function)


def _by_name(name: str, argument: str) -> Named:
    known = {key: f for f, m in DECLARED.items() for key in (short_name(m), m.name)}
    options: dict[str, Any] = {}
    base = name
    while base not in known and (suffix := base.rpartition("_")[2]) in _SUFFIXES and "_" in base:
        base, options = base.rpartition("_")[0], {_SUFFIXES[suffix]: suffix, **options}
    if base not in known:
        names = sorted(short_name(m) for m in DECLARED.values() if m.higher_is_better is not None)
        close = [n for n in names if n.startswith(base)] or get_close_matches(base, names)
        mend = f"Did you mean {' or '.join(map(repr, close))}?" if close else f"The names are {', '.join(names)}."
        raise ValueError(f"{argument}={name!r} is not a known metric. {mend}")
    declared = DECLARED[known[base]]
    if not options.keys() <= declared.keywords:
        raise ValueError(f"{argument}={name!r} has a suffix that {declared.name} does not take. Pass {base!r}.")
    return Named(name, declared, options, known[base])
