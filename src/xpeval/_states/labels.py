"""The states of metrics of predicted labels."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._array import Array, encode, equal, fuses, kind, namespace, on_host, tally_small_integers, widen
from .._intake import (
    NOT_FLAGGED,
    NOT_NAN,
    Batch,
    ClassUse,
    Coded,
    Options,
    Rows,
    apply_threshold,
    as_classes,
    binary_scores,
    choose_columns,
    class_array,
    declared_columns,
    doubt_columns,
    fractional_scores,
    indicators,
    listing,
    name_columns,
    numeric_prediction,
    positions,
    positive_label,
    predicted_labels,
    refuse_one_based,
    split_binary,
    true_columns,
)
from .._undefined import warn
from .base import ClassState, State
from .count_records import FEW_CLASSES, HitRecords, IndicatorRecords, LabelRecords, PairRecords, UncomparedRecords
from .counts import Confusion
from .records import Records
from .screened import counted_at_once, hits_at_once, thresholded_at_once

MAX_CONFUSION_CLASSES = 16_384
_MANY_CLASSES = 2**16
_AVERAGE_ADVICE = "Pass average='macro', 'weighted', 'micro' or None."


def refuse_multilabel(batch: Batch) -> None:
    if batch.truth.ndim == 2:
        rows = batch.rows
        raise ValueError(
            f"{' and '.join(rows.arguments)} have one shape with several columns, which means multilabel, but "
            f"{rows.metric} scores one label at a time. Pass one_hot=True for a one-hot truth, a single column, or "
            "multilabel=False to score them element by element."
        )


def one_label_a_row(rows: Rows) -> ValueError:
    return ValueError(
        f"A samplewise result scores the labels of each row, but {rows.arguments[0]} is not multilabel. "
        + _AVERAGE_ADVICE
    )


def row_weights(batch: Batch) -> Array | None:
    """For multilabel data that is scored a row at a time: the weight that each row's counted labels share."""
    weight = batch.weight
    if weight is None or weight.ndim == 1:
        return weight
    largest = namespace(weight).max(weight, axis=1)
    batch.refuse(
        (weight != largest[:, None]) & (weight != 0),
        f"sample_weight differs between the labels of a row, but this form of {batch.rows.metric} scores "
        "whole rows. Pass one weight for each row.",
    )
    return largest


def _indicator_records(batch: Batch, options: Options) -> IndicatorRecords:
    batch, classes = choose_columns(batch, options)
    if options.threshold is not None:
        masks = [*indicators(batch, [batch.truth]), apply_threshold(batch, numeric_prediction(batch), options)]
    elif options.from_logits:
        raise fractional_scores(batch, from_logits=True)
    else:
        masks = indicators(batch, [batch.truth, batch.prediction])
    return IndicatorRecords(tuple(masks), batch.weight, batch.origin, batch.rows.whole_weights, classes)


@dataclass(slots=True, unsafe_hash=True)
class _OfLabels(ClassState):
    only_sums_weight = True

    def wants(self, n_classes: int) -> frozenset[str]:
        return frozenset({"best"} if self.threshold is None else ())

    def _read_at_once(
        self, rows: Rows, binary: bool = False, pairs: bool = False, hits: bool = False
    ) -> Records | None:
        """A direct call on a GPU counts its labels before it knows what they are."""
        if not (rows.direct and fuses(rows.truth)) or (self.from_logits and self.threshold is None):
            return None
        if self.threshold is not None:
            records = None if hits else thresholded_at_once(self.arrange(rows), self)
        elif hits:
            records = hits_at_once(self.arrange(rows), self.ignore_index)
        else:
            records = counted_at_once(self.arrange(rows), self.ignore_index, binary, pairs)
        return records and self.finish(records, rows)

    def _read_as_pairs(self, rows: Rows) -> Records:
        """A direct call makes one row of each pair of labels that occurs, if that saves a pass over the data."""
        if rows.direct and rows.weight is None and self.class_axis is None:
            table = tally_small_integers(rows.truth, rows.prediction)
            if table is not None:
                truth, prediction = pairs = namespace(table).nonzero(table)
                rows = replace(rows, truth=truth, prediction=prediction, weight=widen(table[pairs]))
        return State.read(self, rows)


@dataclass(slots=True, unsafe_hash=True)
class HitState(_OfLabels):
    """Is each prediction right? For multilabel data, all of a row's labels must be."""

    top_k: int | None = None

    def class_use(self) -> ClassUse:
        return "none" if self.threshold is None and self.top_k is None else "binary"

    def wants(self, n_classes: int) -> frozenset[str]:
        by_rank = self.top_k is not None and (self.top_k > 1 or self.threshold is None)
        return frozenset({"rank"}) if by_rank else _OfLabels.wants(self, n_classes)

    def read(self, rows: Rows) -> Records:
        return (self._read_at_once(rows, hits=True) if self.top_k is None else None) or State.read(self, rows)

    def records(self, batch: Batch) -> HitRecords:
        weight = batch.weight
        if self.top_k is not None:
            refuse_multilabel(batch)
            right = self._within_top(batch, self.top_k)
        elif batch.truth.ndim == 2:
            agree = equal(*_indicator_records(batch, self).arrays)
            right, weight = namespace(agree).all(agree, axis=1), row_weights(batch)
        elif batch.flags and batch.scores is None and fuses(batch.truth):
            classes, codes = predicted_labels(batch, self)
            if len(classes) and batch.flags.rules():
                return UncomparedRecords(tuple(codes), weight, batch.origin, batch.rows.whole_weights)
            right = equal(*codes)
        else:
            right = self._exact(batch)
        return HitRecords((right,), weight, batch.origin, batch.rows.whole_weights)

    def _exact(self, batch: Batch) -> Array:
        truth, prediction = batch.truth, batch.prediction
        are_labels = prediction is not None and self.threshold is None and not self.from_logits
        if (
            are_labels
            and batch.rows.text is None
            and batch.classes is None
            and "float" not in map(kind, (truth, prediction))
        ):
            return equal(truth, prediction)  # no need to know which classes there are
        return equal(*predicted_labels(batch, self).codes)

    def _within_top(self, batch: Batch, k: int) -> Array:
        scores, name = batch.scores, batch.rows.arguments[1]
        n_classes = 2 if scores is None else scores.n_classes
        if k == 1 and (scores is None or self.threshold is not None):
            if self.threshold is None:
                raise ValueError(
                    f"{name} holds one score a row, which does not say which class is on top. Pass threshold=0.5"
                    + (" as well." if self.from_logits else " for probabilities, or threshold=0 for logits.")
                )
            return self._exact(batch)
        if scores is None:
            truth, score = binary_scores(batch, self)
            batch.require(score, NOT_NAN)
            right = namespace(score).ones_like(truth.masks[0])
        else:
            rank = batch.row_summary(true_columns(batch, self).codes[0]).rank
            batch.require(rank, NOT_FLAGGED)
            right = rank < min(k, n_classes)
        if k >= n_classes and batch.flags is None:
            warn(f"k={k} covers all {n_classes} classes, so {batch.rows.metric} is perfect whatever the scores.")
        return right


@dataclass(slots=True, unsafe_hash=True)
class LabelState(_OfLabels):
    """The true and the predicted class, or indicators of each, from which every metric of labels can be had."""

    keeps_rows: bool = False
    needs_pairs: bool = False

    def records(self, batch: Batch) -> IndicatorRecords | LabelRecords:
        if batch.truth.ndim == 2:
            return replace(_indicator_records(batch, self), keeps_rows=self.keeps_rows)
        classes, codes = predicted_labels(batch, self)
        is_declared = batch.scores is not None or (batch.classes is not None and batch.classes.declared)
        shared = batch.weight, batch.origin, batch.rows.whole_weights
        has_halves = batch.flags is not None and len(classes) > FEW_CLASSES and not self.needs_pairs
        return LabelRecords(tuple(codes), *shared, classes, classes if is_declared else None, has_halves)


@dataclass(slots=True, unsafe_hash=True)
class LabelHitState(HitState):
    """As `HitState`, but each label of multilabel data is right or wrong alone."""

    def source(self, batch: Batch) -> State:
        return (LabelState if batch.truth.ndim == 2 else HitState)(**self.shared())


def _declared(records: LabelRecords, rows: Rows, options: Options) -> np.ndarray | None:
    """A categorical's levels and any other classes that occur, or else the classes that the shapes declare."""
    if rows.levels is None or (records.declared is not None and len(records.declared) > len(rows.levels.values)):
        return records.declared
    levels = [level for level in rows.levels.values if level != options.ignore_index]
    if not levels or isinstance(levels[0], str) != isinstance(records.classes[0], str):
        return records.declared
    others = positions(records.classes, class_array(levels), -1) < 0
    if others.any():
        others &= Coded(records.classes, list(records.arrays)).occurring(records.weight, records.has_halves)
    return class_array([*levels, *records.classes[others].tolist()])


@dataclass(slots=True, unsafe_hash=True)
class CountState(_OfLabels):
    """Counts for each class or label, or for the positive class alone."""

    binary: bool = False
    single_label: bool = False
    samplewise: bool | None = False
    """Whether to count along each multilabel row too. None does so only if the data is multilabel."""
    hits_suffice: bool = False
    """Whether only sums over all the classes are wanted, and not that of the true negatives."""
    averages_seen: bool = False
    """Whether the result is a plain mean over classes, which covers those seen, but over all of several labels."""

    @property
    def _advice(self) -> str:
        """For more than two classes. A metric that is binary and single-label has no averages."""
        return "Pass labels of one class against the rest, such as y == c." if self.single_label else _AVERAGE_ADVICE

    def class_use(self) -> ClassUse:
        if self.binary or self.threshold is not None:
            return "binary"
        return "none" if self.hits_suffice else "all" if self.single_label else "listed"

    def read(self, rows: Rows) -> Records:
        if rows.direct and self.names_positive and not (self.binary or self.single_label) and self.threshold is None:
            message = f"pos_label={self.pos_label!r} is ignored here. Use average='binary' or labels= for one class."
            warn(message, UserWarning)
        if not self.samplewise and (counted := self._read_at_once(rows, self.binary, hits=self.hits_suffice)):
            return counted
        return State.read(self, rows) if self.hits_suffice else self._read_as_pairs(rows)

    def source(self, batch: Batch) -> State:
        rows = batch.rows
        if self.single_label:
            refuse_multilabel(batch)
        if batch.truth.ndim == 2:
            if self.binary:
                raise ValueError(
                    f"{' and '.join(rows.arguments)} are multilabel, but average='binary'. Pass average='macro', "
                    "'weighted', 'micro', 'samples' or None; one_hot=True for a one-hot truth; or multilabel=False "
                    "to score them element by element."
                )
            if self.samplewise is not False:
                row_weights(batch)
            if self.averages_seen and self.is_unstated and self.threshold is None and self.labels is None:
                doubt_columns(batch, if_a_column_is_empty=True)
            return LabelState(**self.shared(), keeps_rows=self.samplewise is not False)
        if self.samplewise:
            raise one_label_a_row(rows)
        if self.binary and batch.scores is not None and batch.scores.n_classes > 2:
            raise ValueError(
                f"{rows.arguments[1]} has scores for {batch.scores.n_classes} classes, but {rows.metric} was called "
                f"for two. {self._advice}"
            )
        if self.binary and batch.classes is not None and batch.classes.labels is not None:
            positive_label(rows, batch.classes.labels.tolist(), self.pos_label)  # refuse it now, and not in compute
        return (HitState if self.hits_suffice else LabelState)(**self.shared())

    def finish(self, records: HitRecords | IndicatorRecords | LabelRecords, rows: Rows) -> Records:
        if isinstance(records, IndicatorRecords):
            return records
        shared = records.weight, records.origin, records.whole_weights
        if isinstance(records, HitRecords):
            # Each miss is one false positive and one false negative, whatever its classes. So two can stand for all.
            (right,) = records.arrays
            codes = namespace(right).ones_like(right), right
            return LabelRecords(codes, *shared, np.arange(2), weighted=records.weighted)
        if self.binary:
            coded = Coded(records.classes, list(records.arrays))
            masks = split_binary(rows, coded, self, self._advice, records.weight, find=True).masks
            return IndicatorRecords(tuple(masks), *shared, weighted=records.weighted)
        if rows.levels is not None:
            records = replace(records, declared=_declared(records, rows, self))
        return _with_fewer_classes(records)


def _with_fewer_classes(records: LabelRecords) -> LabelRecords:
    """Where the classes far outnumber the records, tables need only cover those that occur."""
    k = len(records.classes)
    if k <= max(_MANY_CLASSES, 8 * records.arrays[0].shape[0]) or (encoded := encode(records.arrays)) is None:
        return records
    values, codes = encoded
    return replace(records, arrays=tuple(codes), classes=records.classes[values[values < k]])


def _refuse_large_table(n_classes: int, rows: Rows) -> None:
    if n_classes > MAX_CONFUSION_CLASSES:
        raise ValueError(
            f"{rows.metric} would need a table of {n_classes:,} by {n_classes:,} classes, over the limit "
            f"of {MAX_CONFUSION_CLASSES:,}. Pass labels= with fewer, or use multilabel_confusion_matrix."
        )


class _Counted(NamedTuple):
    confusion: Confusion

    def summary(self) -> Confusion:
        return self.confusion


@dataclass(slots=True, unsafe_hash=True)
class ConfusionState(_OfLabels):
    """The confusion matrix: of `labels`, of the classes declared or seen, or of the `n_costs` classes of a cost."""

    n_costs: int | None = None
    cost_names: tuple[Any, ...] | None = None
    """The column names of a cost that is a frame."""
    graded: bool = False
    """Whether the order of the classes decides the result."""

    def class_use(self) -> ClassUse:
        return "binary" if self.threshold is not None else "listed" if self.n_costs is None else "all"

    def read(self, rows: Rows) -> Any:
        is_bare = rows.weight is None and rows.text is None and rows.levels is None and rows.extra is None
        if rows.direct and is_bare and self in _WITHOUT_OPTIONS:  # the table is then the result
            table = tally_small_integers(rows.truth, rows.prediction, is_result=True)
            if table is not None:
                (classes,) = (table.sum(0) + table.sum(1)).nonzero()
                return _Counted(Confusion(table.take(classes, 0).take(classes, 1), classes))
        return self._read_at_once(rows, pairs=True) or self._read_as_pairs(rows)

    def source(self, batch: Batch) -> State:
        refuse_multilabel(batch)
        n_classes = 0 if batch.classes is None or batch.classes.labels is None else len(batch.classes.labels)
        if self.labels is None:
            _refuse_large_table(n_classes, batch.rows)
        return LabelState(**self.shared(), needs_pairs=n_classes > FEW_CLASSES)

    def finish(self, records: LabelRecords, rows: Rows) -> PairRecords:
        coded = Coded(records.classes, list(records.arrays))
        shared = records.weight, records.origin, records.whole_weights
        if self.n_costs is not None:
            coded = self._by_cost(coded, records.declared, rows, self.n_costs)
            return PairRecords(tuple(coded.codes), *shared, coded.classes, weighted=records.weighted)
        classes, k = _declared(records, rows, self), len(coded.classes)
        if self.labels is not None:
            classes, in_truth = (
                class_array(self.labels),
                coded.classes[coded._replace(codes=coded.codes[:1]).occurring()],
            )
            if positions(self.labels, in_truth, -1).max() < 0:
                raise ValueError(
                    f"None of labels={listing(classes)} occurs in {rows.arguments[0]}, which holds "
                    f"{listing(in_truth)}. Pass at least one of those."
                )
        elif classes is None:
            is_small = k * k <= min(2**22, max(2**14, 2 * coded.codes[0].shape[0]))
            if rows.direct and is_small and not (self.graded and rows.text is not None):  # one pass, not three
                return PairRecords(records.arrays, *shared, coded.classes, drops_absent=True, weighted=records.weighted)
            classes = np.sort(coded.classes[coded.occurring(records.weight)])
        _refuse_large_table(len(classes), rows)
        if self.graded and self.labels is None and not (rows.levels and rows.levels.ordered):
            _refuse_alphabetical(classes, rows)
        has_others = not np.array_equal(classes, coded.classes)
        coded = coded.recode(classes, absent=len(classes))
        return PairRecords(tuple(coded.codes), *shared, classes, has_others, weighted=records.weighted)

    def _by_cost(self, coded: Coded, declared: np.ndarray | None, rows: Rows, n_costs: int) -> Coded:
        names = None if self.cost_names is None else as_classes([*self.cost_names], coded.classes.dtype.kind == "O")
        if names is not None and not {*names}.isdisjoint(coded.classes.tolist()):
            if unknown := [label for label in coded.classes[coded.occurring()].tolist() if label not in names]:
                raise ValueError(
                    f"The data holds the labels {listing(unknown)}, which are not among the columns {listing(names)} "
                    "of cost. Name its rows and columns after the classes, or pass cost.to_numpy()."
                )
            return coded.recode(class_array(names))
        columns = declared_columns(Batch(rows, None, None), n_costs, self, "cost")
        if columns is None and declared is not None and len(declared) == n_costs:
            return coded.recode(declared)
        if columns is None and coded.classes.dtype.kind != "O" and coded.classes[0] == 1 and on_host(coded.codes[0]):
            seen = coded.classes[coded.occurring()]
            refuse_one_based(rows, seen, n_costs, self.ignore_index, "cost")
        return name_columns(rows, coded, columns, n_costs, "cost")


def _refuse_alphabetical(classes: np.ndarray, rows: Rows) -> None:
    if len(classes) > 2 and isinstance(classes[0], str) and classes.tolist() == sorted(classes):
        raise ValueError(
            f"{rows.metric} weighs a disagreement by its distance, but nothing says that the order of "
            f"{listing(classes)} is the alphabet's. Pass labels= with the grades in order, or ordered categoricals."
        )


_WITHOUT_OPTIONS = (ConfusionState(), ConfusionState(graded=True))
