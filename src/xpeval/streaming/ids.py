"""Counting a row once, however often a sampler repeats it."""

import numpy as np

from .._array import Array, arange, as_index, copy, namespace, place, row_sum, widen
from .._intake import Batch, key_of
from .._states import Arrays, entries, joined


def id_columns(batch: Batch, keys: Arrays, keep: Array | None) -> Arrays:
    """Each element's `keys`, whether it starts a row, whether it counts, and one number that stands for its truth."""
    truth, text, xp = batch.truth, batch.rows.text, namespace(batch.truth)
    flat = xp.reshape(truth, (-1,))
    flat = widen(flat) if text is None else place([float(key_of(item)) for item in text], truth)[as_index(flat)]
    columns = xp.reshape(flat, (truth.shape[0], -1))
    found = {name: copy(x) for name, x in keys.items()} | ({} if keep is None else {"weight": keep})
    found["starts"] = arange(truth.shape[0], truth) % (truth.shape[0] // batch.rows.truth.shape[0]) == 0
    return found | {"truth": row_sum(columns / place(np.arange(columns.shape[1]) * np.pi + 1, truth))}


def first_occurrences(chunks: tuple[Arrays, ...], has_truth: bool) -> tuple[Array, Arrays]:
    """The counted elements that lie in the first row to hold their id, in order, and their `by` and `groups`."""
    table = joined(chunks)
    ids, xp = table["ids"], namespace(table["ids"])
    row = xp.cumulative_sum(as_index(table["starts"])) - 1
    element = xp.nonzero(table["weight"])[0] if "weight" in table else arange(ids.shape[0], ids)
    element = element[xp.argsort(ids[element], stable=True)]
    first, rows = xp.searchsorted(ids[element], ids[element]), row[element]
    is_first = rows == rows[first]

    # Each element of a repeat must equal the one in its place in the first row. Scores alone differ by rounding.
    position = arange(element.shape[0], ids)
    run = xp.cumulative_sum(as_index((first[1:] != first[:-1]) | (rows[1:] != rows[:-1])), include_initial=True)
    twin, truth = first + position - xp.searchsorted(run, run), table["truth"][element]
    differs = is_first[twin] & (xp.abs(truth - truth[twin]) > (1e-12 if has_truth else 1e-2) * xp.abs(truth))
    if xp.any(differs):
        raise ValueError(
            "Rows that share an id differ in their truth, so they are not repeats of one row. ids= only removes "
            "repeats. For the numbers of sentences, images or patients pass groups=, and for queries query=."
        )
    element = xp.sort(element[is_first])
    keys = {"groups": ids[table["starts"]][row]} | {name: table[name] for name in ("by", "groups") if name in table}
    return element, entries(keys, element)
