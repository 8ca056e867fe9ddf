"""Totals of elements that are checked in the read that sums them, on a device whose kernels can do that."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from .._array import (
    EXACT_FLOATS,
    MOST_COLUMNS,
    Array,
    Namespace,
    Request,
    Rule,
    Term,
    as_index,
    comoments_screened,
    fuses,
    is_nan,
    is_outside,
    kind,
    namespace,
    reduce_log_own,
    reduce_screened,
    reduce_terms,
    tally_labels,
    tally_screened,
    to_host,
)
from .._intake import WEIGHT, Batch, Label, Options, Origin, padding_rule, threshold_codes
from .cospread import CoSpreadRecords
from .count_records import FEW_CLASSES, HitRecords, LabelRecords, UncomparedRecords
from .moments import Moments, Total
from .records import Arrays, Records, TableRecords
from .stored import SMALL_TABLE
from .term_records import Reduced, SummedRecords, TermRecords, first_argument

_MOST_GUESSED, _ROWS_A_CLASS = 2**18, 32
_GLANCE = 1024


def can_screen(records: Records, batch: Batch) -> bool:
    """Whether `screened_totals` serves these records of a batch."""
    are_sums = isinstance(records, TermRecords | CoSpreadRecords)
    if not (are_sums or getattr(records, "screens", False)) or records.weight is not batch.weight:
        return False
    assert batch.flags is not None
    n, shape = batch.truth.shape[0], records.arrays[0].shape
    fits = len(shape) == 1 or (are_sums and shape[1] <= MOST_COLUMNS)
    if not (fits and shape[0] == n and all(x.shape == shape and fuses(x) for x in records.arrays)):
        return False
    tested = all(rule.values.shape in ((n,), shape) for _, rule in batch.flags.rules())
    return tested and (batch.weight is None or batch.weight.ndim == 1) and (records.n_cells or 0) <= max(n, SMALL_TABLE)


def screened_totals(records: Records, rules: Sequence[Rule]) -> tuple[Arrays, Array]:
    """The `totals` of the records that pass, and how many each rule left out. One must leave out those of no weight."""
    xp, weight = namespace(records.arrays[0]), records.weight
    if isinstance(records, TermRecords):
        sums, left_out = reduce_screened(records.requests(), weight, rules)
        totals = records.totals_of(records.moments_of(sums))
        if "spread" in records.reductions:
            totals["sum.rows"] = records.arrays[0].shape[0] - xp.sum(left_out, keepdims=True)
        return totals, left_out
    if isinstance(records, CoSpreadRecords):
        of_a, of_b, cross, left_out = comoments_screened(records.arrays[0], records.arrays[1], weight, rules)
        return records.totals_of(of_a, of_b, cross), left_out
    assert isinstance(records, TableRecords)
    shape, tables = records.table_shape, {}
    if isinstance(records, UncomparedRecords):
        table, left_out = _hits(records.arrays[0], records.arrays[1], weight, rules)
    elif isinstance(records, LabelRecords) and records.has_halves:
        truth, prediction = records.arrays
        table, left_out, _ = tally_labels(truth, prediction, len(records.classes), weight, rules)
    else:
        codes, values = records.arrays[: len(shape)], records.arrays[len(shape) :]
        table, left_out = tally_screened(codes, shape, weight, rules)
        tables = {f"sum.{i}": tally_screened(codes, shape, x, rules)[0] for i, x in enumerate(values)}
    tables = {"sum.weight": table if records.weighted else as_index(table)} | tables
    return {name: xp.reshape(x, (1, -1)) for name, x in tables.items()}, left_out


def _hit(xp: Namespace, truth: Array, prediction: Array) -> Array:
    """NaN for an integer that a float may have rounded."""
    return xp.where(xp.abs(truth) < float(EXACT_FLOATS), xp.where(truth == prediction, 1.0, 0.0), xp.nan)


def _miss(xp: Namespace, truth: Array, prediction: Array) -> Array:
    return 1 - _hit(xp, truth, prediction)


def _hits(truth: Array, prediction: Array, weight: Array | None, rules: Sequence[Rule]) -> tuple[Array, Array]:
    """The weight of the misses and of the hits, and what any rules have left out."""
    requests = [Request(term, truth, prediction) for term in (_miss, _hit)]
    sums, left_out = reduce_screened(requests, weight, rules) if rules else (reduce_terms(requests, weight), None)
    return namespace(truth).stack([own.first for own in sums]), left_out


def _label_rules(batch: Batch, size: int, padding: Rule | None) -> list[Rule]:
    weight = batch.weight  # it is checked even beside padding, as in any call
    rules = [] if weight is None else [Rule(is_nan, weight), Rule(is_outside, weight, WEIGHT.low, WEIGHT.high)]
    rules += [] if padding is None else [padding]
    return rules + [Rule(is_outside, x, 0, size - 1) for x in (batch.truth, batch.prediction)]


def counted_at_once(batch: Batch, ignore_index: Label, binary: bool, pairs: bool) -> Records | None:
    """For a call: a few weighted records, with the counts of the batch's labels or of their `pairs`.

    This takes one read if the labels turn out to be small whole numbers, with nothing wrong. Otherwise it is None.
    """
    rows, truth, prediction = batch.rows, batch.truth, batch.prediction
    if prediction is None or batch.one_hot is not None or rows.text is not None or rows.levels is not None:
        return None
    padding, kinds = padding_rule(batch, ignore_index), {kind(truth), kind(prediction)}
    if truth.ndim > 1 or kinds - {"bool"} != {"int"} or (padding is None and ignore_index is not None):
        return None
    if binary and batch.grid is not None:  # such masks may be one-hot
        return None
    if binary or pairs:
        size = 2 if binary else _guessed_size(batch, ignore_index)
        # A large table costs a few passes, which may be more than a second read of the labels.
        pays = size <= FEW_CLASSES or size * size * (8 if padding is None else 2) <= truth.shape[0]
        table = _pairs(batch, size, padding) if pays else None
    else:
        table = _halves(batch, padding)
    if table is None or not table.any():
        return None
    blank = LabelRecords((), None, Origin(), rows.whole_weights, np.arange(table.shape[1]), weighted=rows.weighted)
    blank.has_halves = not (binary or pairs)
    if batch.grid is not None and not (table[::2, 2:] if blank.has_halves else table[2:]).any():
        return None  # a truth of zeros and ones may be one-hot
    return blank.from_totals({"sum.weight": table.reshape(1, -1)}, keyed=False)[0]


def thresholded_at_once(batch: Batch, options: Options) -> Records | None:
    """The same for one score a row, if the truth turns out to be zeros and ones."""
    assert options.threshold is not None
    is_plain = options.labels is None and not options.names_positive and batch.rows.text is None
    if not is_plain or batch.prediction is None or batch.truth.ndim > 1 or kind(batch.truth) == "float":
        return None
    codes = threshold_codes(batch.prediction, float(options.threshold), options.from_logits)
    return counted_at_once(replace(batch, prediction=codes), options.ignore_index, binary=True, pairs=True)


def hits_at_once(batch: Batch, ignore_index: Label) -> Records | None:
    """For a call: whether integer labels agree, counted in one read that also passes over any padding."""
    rows, truth, prediction, padding = batch.rows, batch.truth, batch.prediction, padding_rule(batch, ignore_index)
    if prediction is None or batch.one_hot is not None or batch.grid is not None or rows.text is not None:
        return None
    if truth.ndim > 1 or {kind(truth), kind(prediction)} != {"int"} or (padding is None and ignore_index is not None):
        return None
    rows.check_weight()
    table = to_host(_hits(truth, prediction, batch.weight, [] if padding is None else [padding])[0])
    blank = HitRecords((), None, Origin(), rows.whole_weights, weighted=rows.weighted)
    return blank.from_totals({"sum.weight": table.reshape(1, -1)}, keyed=False)[0] if table.sum() > 0 else None


def _has_faults(left_out: Sequence[float], rules: list[Rule], padding: Rule | None) -> bool:
    return any(n for n, rule in zip(left_out, rules, strict=True) if rule is not padding)


def _halves(batch: Batch, padding: Rule | None) -> np.ndarray | None:
    """A class that does not occur costs only its place in a table, so this allows for as many as cost little."""
    xp, size = namespace(batch.truth), 1024 if batch.weight is None else 256
    size = min(_MOST_GUESSED, max(size, batch.truth.shape[0] // _ROWS_A_CLASS))
    rules = _label_rules(batch, size, padding)
    counts, left_out, largest = tally_labels(batch.truth, batch.prediction, size, batch.weight, rules)
    *left_out, largest = to_host(xp.concat([left_out, xp.reshape(largest, (1,))])).tolist()
    return None if _has_faults(left_out, rules, padding) else to_host(counts[:, : largest + 1])


def _guessed_size(batch: Batch, ignore_index: Label) -> int:
    """A bound on the labels, from a glance at some."""
    xp, step = namespace(batch.truth), batch.truth.shape[0] // _GLANCE + 1
    seen = xp.concat([as_index(x[::step]) for x in (batch.truth, batch.prediction) if x is not None])
    largest = int(xp.max(seen if ignore_index is None else xp.where(seen == ignore_index, 0, seen)))
    return max(16, largest + 1 + largest // 8 * (largest >= 32))


def _pairs(batch: Batch, size: int, padding: Rule | None) -> Array | None:
    """Only a small table comes to the host."""
    xp, rules = namespace(batch.truth), _label_rules(batch, size, padding)
    table, left_out = tally_screened((batch.truth, batch.prediction), (size, size), batch.weight, rules)
    if size > FEW_CLASSES:
        return None if _has_faults(to_host(left_out).tolist(), rules, padding) else table
    both = to_host(xp.concat([xp.astype(left_out, table.dtype), xp.reshape(table, (-1,))]))
    return None if _has_faults(both[: len(rules)].tolist(), rules, padding) else both[len(rules) :].reshape(size, size)


def _of_flag(xp: Namespace, truth: Array, score: Array, *, term: Term) -> Array:
    return xp.where((truth == 0) | (truth == 1), term(xp, truth, score), xp.nan)


def loss_at_once(batch: Batch, term: Term, may_be_one_hot: bool) -> Records | None:
    """For a call: a loss summed in one read, if the truth turns out to be zeros and ones, with nothing wrong."""
    if may_be_one_hot and batch.weight is not None and batch.weight.ndim == 2:
        return None
    truth, is_spoilt = batch.truth, list[bool]()
    terms = (Reduced(partial(_of_flag, term=term)), *[Reduced(first_argument)] * may_be_one_hot)
    arrays, spoil = (truth, batch.prediction) * len(terms), partial(is_spoilt.append, True)
    moments = TermRecords.of(terms, arrays, batch.weight, batch.origin, spoil, ends_on_host=True).summary()
    # One-hot rows would have as many ones as rows.
    if is_spoilt or (may_be_one_hot and np.isclose(moments.parts[1].mean.sum(), 1)):
        return None
    return SummedRecords((), None, Origin(), replace(moments, parts=moments.parts[:1]))


def class_loss_at_once(batch: Batch, term: Term, ignore_index: Label) -> Records | None:
    """The same for a term of each row's `log_own`, if the labels turn out to be columns of the logits."""
    rows, is_plain = batch.rows, batch.weight is None and batch.one_hot is None and kind(batch.truth) == "int"
    if batch.scores is None or not is_plain or rows.levels is not None or rows.columns is not None:
        return None
    if ignore_index is not None and padding_rule(batch, ignore_index) is None:
        return None
    count, total = to_host(reduce_log_own(batch.scores.view, batch.truth, term, ignore_index))
    moments = Moments((Total(count, total),), int(count), None)
    return SummedRecords((), None, Origin(), moments) if count and np.isfinite(total) else None
