"""Totals of elements that are checked in the read that sums them, on a device whose kernels can do that."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._array import (
    Array,
    Rule,
    as_index,
    fuses,
    is_nan,
    is_outside,
    kind,
    namespace,
    reduce_screened,
    tally_labels,
    tally_screened,
    to_host,
)
from .._intake import WEIGHT, Batch, Label, Origin, padding_rule
from .count_records import HitRecords, LabelRecords
from .records import Arrays, Records
from .stored import SMALL_TABLE
from .term_records import TermRecords

_FEWEST_GUESSED, _MOST_GUESSED = 256, 2**18
_ROWS_A_GUESS = 32


def can_screen(records: Records, batch: Batch) -> bool:
    """Whether `screened_totals` serves these records of a batch."""
    if not isinstance(records, HitRecords | LabelRecords | TermRecords) or records.weight is not batch.weight:
        return False
    n, vectors = batch.truth.shape[0], (*records.arrays, *([] if batch.weight is None else [batch.weight]))
    return all(x.shape == (n,) and fuses(x) for x in vectors) and records.n_cells <= max(n, SMALL_TABLE)


def screened_totals(records: Records, rules: Sequence[Rule]) -> tuple[Arrays, Array]:
    """The `totals` of the records that pass, and how many each rule left out. One must leave out those of no weight."""
    xp, weight = namespace(records.arrays[0]), records.weight
    if isinstance(records, TermRecords):
        sums, left_out = reduce_screened(records.requests(), weight, rules)
        totals = records.totals_of(records.moments_of(sums))
        if "spread" in records.reductions:
            totals["sum.rows"] = records.arrays[0].shape[0] - xp.sum(left_out, keepdims=True)
        return totals, left_out
    assert isinstance(records, HitRecords | LabelRecords)
    if isinstance(records, LabelRecords) and records.has_halves:
        table, left_out, _ = tally_labels(*records.arrays, len(records.classes), weight, rules)
    else:
        table, left_out = tally_screened(records.arrays, records.table_shape, weight, rules)
    return {"sum.weight": xp.reshape(table if records.weighted else as_index(table), (1, -1))}, left_out


def counted_at_once(batch: Batch, ignore_index: Label, binary: bool) -> LabelRecords | None:
    """For a call: a few weighted records on the host with the counts of the batch's labels, from one read of those.

    That works if the labels turn out to be small whole numbers, and nothing is wrong with them. Otherwise it is None.
    """
    rows, truth, prediction, weight = batch.rows, batch.truth, batch.prediction, batch.weight
    padding = padding_rule(batch, ignore_index)
    if prediction is None or batch.one_hot is not None or rows.text is not None or rows.levels is not None:
        return None
    kinds = {kind(truth), kind(prediction)}
    if truth.ndim > 1 or kinds - {"bool"} != {"int"} or (padding is None and ignore_index is not None):
        return None
    size = (
        2
        if binary
        else min(_MOST_GUESSED, max(_FEWEST_GUESSED * (4 if weight is None else 1), truth.shape[0] // _ROWS_A_GUESS))
    )
    faults = [Rule(is_outside, x, 0, size - 1) for x in (truth, prediction)]
    if weight is not None:  # even beside padding, as in any call
        faults = [Rule(is_nan, weight), Rule(is_outside, weight, WEIGHT.low, WEIGHT.high), *faults]
    rules = faults if padding is None else [*faults[:-2], padding, *faults[-2:]]
    counts, left_out, largest = tally_labels(truth, prediction, size, weight, rules)
    xp = namespace(truth)
    *left_out, largest = to_host(xp.concat([left_out, xp.reshape(largest, (1,))])).tolist()
    if largest < 0 or any(n for n, rule in zip(left_out, rules, strict=True) if rule is not padding):
        return None
    counts = to_host(counts[:, : largest + 1])
    if not counts.any() or (batch.grid is not None and not counts[::2, 2:].any()):  # zeros and ones may be one-hot
        return None
    classes = np.arange(max(largest + 1, 2 * binary))
    blank = LabelRecords((), None, Origin(), rows.whole_weights, classes, has_halves=True, weighted=rows.weighted)
    table = np.zeros((3, len(classes)), counts.dtype)
    table[:, : largest + 1] = counts
    if binary:  # with two classes, each one's misses are a cell of the table of pairs
        blank, table = replace(blank, has_halves=False), np.array([table[0, 0], *table[2], table[0, 1]])
    return blank.from_totals({"sum.weight": table.reshape(1, -1)}, keyed=False)[0]
