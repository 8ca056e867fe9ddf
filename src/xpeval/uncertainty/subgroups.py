"""The rows of each subgroup, and their intervals."""

from itertools import pairwise
from typing import Any

import numpy as np

from .._array import (
    Array,
    ArrayLike,
    Device,
    arange,
    as_array,
    is_text,
    kind,
    namespace,
    on_host,
    parallel_map,
    sort_by,
    tally,
    thread_count,
    to_host,
)
from .._intake import Rows
from .._intake.keys import as_keys
from .engine import Outcome, Settings, estimate
from .statistics import BuiltIn, Statistic
from .units import Layout, row_labels

MAX_SUBGROUPS = 1000


def split_rows(by: ArrayLike, rows: Rows) -> dict[Any, Array]:
    """Each label that occurs, in sorted order, with the rising indices of its rows."""
    keys, levels = as_keys(by, "by", declared_order=True)
    labels = as_array(by if levels is None else keys, "by")
    codes, bound = row_labels(labels, "by", rows)
    sizes = to_host(tally((codes,), (bound,)))
    if (found := np.count_nonzero(sizes)) > MAX_SUBGROUPS:
        raise ValueError(
            f"by has {found:,} different values, over the limit of {MAX_SUBGROUPS:,} subgroups. Bin the values, "
            "or pass them as groups= if they are clusters to resample."
        )
    index = arange(codes.shape[0], codes)
    _, order = sort_by(codes * codes.shape[0] + index, index)
    bounds = np.unique(np.cumulative_sum(sizes, include_initial=True)).tolist()
    members = [order[start:stop] for start, stop in pairwise(bounds)]
    return dict(zip(levels or [_label(labels, int(own[0])) for own in members], members, strict=True))


def _label(labels: Array, row: int) -> Any:
    if is_text(labels):
        text = labels[row, ...].flat[0]
        return text.decode(errors="backslashreplace") if isinstance(text, bytes) else str.__str__(text)
    value = namespace(labels).reshape(labels[row, ...], (-1,))[0]
    return bool(value) if kind(labels) == "bool" else int(value)


def estimate_subgroups(
    members: dict[Any, Array], statistics: list[Statistic], layout: Layout, settings: Settings, device: Device, bar: Any
) -> dict[Any, dict[Any, Outcome]]:
    """Each is resampled by itself, from a stream of its own."""
    seeds = dict(zip(members, settings.rng.integers(2**63, size=len(members)), strict=True))
    share = {label: rows.shape[0] / layout.n_rows for label, rows in members.items()}

    def one(label: Any) -> dict[Any, Outcome]:
        rows, own = members[label], settings._replace(rng=np.random.default_rng(seeds[label]))
        if layout.frequency is not None and not namespace(rows).any(layout.frequency[rows] > 0):
            rows = rows[:0]
        return estimate([s.at(rows) for s in statistics], layout.at(rows), own, device, "resample", bar, share[label])

    # A large subgroup shares its blocks among the threads. Small ones get a thread each, for their sorts as well.
    threaded = on_host(device.like) and all(isinstance(s, BuiltIn) for s in statistics)
    small = [label for label in members if threaded and share[label] * 4 * thread_count() <= 1]
    small.sort(key=share.__getitem__, reverse=True)
    done = dict(zip(small, parallel_map(one, small), strict=True))
    return {label: done[label] if label in done else one(label) for label in members}
