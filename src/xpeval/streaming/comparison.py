"""Models whose batches went into accumulators, compared on paired resamples."""

from collections.abc import Mapping
from typing import Any

from .._array import Array, as_index, namespace
from .._docstrings import documented
from ..uncertainty import Report
from ..uncertainty.assembly import report_of
from ..uncertainty.statistics import BuiltIn, Cell
from .accumulator import INVALID, Accumulator, Invalid
from .results import Pairs, by_subgroup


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
    models = [*accumulators.items()] if isinstance(accumulators, Mapping) else []
    if not models or not all(isinstance(accumulator, Accumulator) for _, accumulator in models):
        raise TypeError("Pass a dict from each model's name to its Accumulator.")
    (first_model, first), whole, by_key = models[0], [], dict[int, list[BuiltIn]]()
    state, known = first._flushed(), None
    for model, accumulator in models:
        pairs = accumulator._with(accumulator._on(accumulator._flushed(), state.device))._results(invalid)[1]
        with state.where.scope():
            groups, has_by = _groups(pairs, model), "by" in pairs[0][1].stream.layout.given
            parts = by_subgroup(pairs) if has_by else {}
            own = {"metrics": {*accumulator._metrics.named}, "subgroups": {*parts}, "groups": groups}
            _check_paired(own, known := known or own, model, first_model)
            whole += _statistics(pairs, model, groups)
            for key, part in parts.items():
                by_key.setdefault(key, []).extend(_statistics(part, model, groups))
    subgroups = {label: by_key[key] for key, label in state.in_order([*by_key]).items()}
    return report_of(whole, first._metrics.named, groups.shape[0], state.where, subgroups=subgroups, **options)


def _groups(pairs: Pairs, model: Any) -> Array:
    """The keys of all the groups that have rows, rising."""
    keys = [results.records(member)[1] for member, results in pairs]
    if any(own is None for own in keys):
        raise ValueError(f"{model!r} has no groups to pair. Pass groups= to update: a number for each row or sentence.")
    xp = namespace(keys[0])
    return xp.sort(xp.unique_values(xp.concat(keys)))


def _check_paired(own: dict[str, Any], first: dict[str, Any], model: Any, first_model: Any) -> None:
    for what, (ours, theirs) in ((what, (own[what], first[what])) for what in own):
        if ours != theirs if what != "groups" else ours.shape != theirs.shape or namespace(ours).any(ours != theirs):
            raise ValueError(f"{model!r} and {first_model!r} have different {what}. Give every model the same ones.")


def _statistics(pairs: Pairs, model: Any, groups: Array) -> list[BuiltIn]:
    shared: dict[int, BuiltIn] = {}
    for member, results in pairs:
        if not member.metric.is_scalar:
            raise ValueError(f"{member.name} is a table or a curve, but a report needs numbers. Leave it out.")
        records, keys = results.records(member)
        own = shared.setdefault(id(records), BuiltIn([], records, as_index(namespace(keys).searchsorted(groups, keys))))
        own.cells.append(Cell((model, member.name), member.name, member.metric, member.definition))
    return [*shared.values()]
