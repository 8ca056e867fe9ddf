"""The counts that a report gives beside its estimates: of rows, positives and groups."""

from collections.abc import Iterable, Sequence
from typing import Any

from .._array import Array, as_index, is_value, namespace, to_host, widen
from .._intake import Rows
from ..metrics._naming import Named
from .report import Facts
from .subgroups import Division
from .units import Layout


def facts_of(
    rows: Rows, layout: Layout, divisions: Sequence[Division], metrics: Iterable[Named], frequency_weights: bool
) -> Facts:
    xp = namespace(rows.truth)
    frequency = xp.reshape(rows.weight, (-1,)) if frequency_weights else None

    def totals(each: Array | None) -> dict[Any, int]:
        found = {None: layout.n_rows if each is None else int(xp.sum(each))}
        for division in divisions:
            found |= zip(division.names, map(int, to_host(division.coding.totals(each))), strict=True)
        return found

    events, groups = {}, {}
    if (positives := _positives(rows, metrics)) is not None:
        events = totals(positives if frequency is None else positives * frequency)
    if (group := layout.group) is not None:
        groups = {None: int(xp.count_nonzero(group.totals()))}
        for division in divisions:
            groups |= zip(division.names, division.coding.n_distinct(group.codes).tolist(), strict=True)
    labels = {name: own for x in divisions for name, own in zip(x.names, x.labels, strict=True)}
    return Facts(totals(frequency), events, groups, labels)


def _positives(rows: Rows, metrics: Iterable[Named]) -> Array | None:
    """1 for each row that is positive, if the metrics classify a truth of one binary label a row."""
    options = [x.options for x in metrics if x.metric is not None and x.metric.needs != "values"]
    truth, xp = rows.truth, namespace(rows.truth)
    if not options or truth.shape[1:] not in ((), (1,)) or rows.prediction.shape[1:] not in ((), (1,), (2,)):
        return None
    named, ignored = ({_plain(own.get(name)) for own in options} - {None} for name in ("pos_label", "ignore_index"))
    if len(named) > 1 or (rows.text is not None and not named):
        return None

    def holds(label: Any) -> Array:
        if rows.text is not None:
            label = known.index(label) if label in (known := rows.text.tolist()) else -1
        return xp.reshape(is_value(truth, label), (-1,))

    positive = holds(next(iter(named), 1))
    other = ~positive
    for label in ignored:
        other = other & ~holds(label)
    if xp.any(other):  # all of these must be one class, which is 0 or -1 unless the caller named the positive one
        label = int(xp.reshape(truth, (-1,))[int(xp.argmax(as_index(other)))])
        if xp.any(other & ~xp.reshape(is_value(truth, label), (-1,))) or not (named or label in (0, -1)):
            return None
    return widen(positive)


def _plain(label: Any) -> Any:
    return label.item() if hasattr(label, "item") else label
