"""Readers for metrics of predicted labels."""

from dataclasses import dataclass, replace

import numpy as np

from .._array import Array, as_index, equal, kind, namespace, row_rank
from .._intake import (
    Coded,
    Elements,
    Options,
    Rows,
    apply_threshold,
    arrange,
    binary_scores,
    choose_columns,
    class_array,
    fractional_scores,
    indicators,
    listing,
    name_columns,
    numeric_prediction,
    positions,
    predicted_labels,
    refuse_flagged,
    refuse_nan,
    split_binary,
    true_columns,
)
from .._states import HitRecords, IndicatorRecords, LabelRecords, PairRecords, RowCounts
from .._undefined import warn
from .base import ClassReader

MAX_CONFUSION_CLASSES = 16_384
_AVERAGE_ADVICE = "Pass average='macro', 'weighted', 'micro' or None."


def refuse_multilabel(elements: Elements) -> None:
    if elements.truth.ndim == 2:
        rows = elements.rows
        raise ValueError(
            f"{' and '.join(rows.arguments)} are 2-D arrays of one shape, which means multilabel, but {rows.metric} "
            "scores one label at a time. Pass a single column, or multilabel=False to score them element by element."
        )


def one_label_a_row(rows: Rows) -> ValueError:
    return ValueError(
        f"A samplewise result scores the labels of each row, but {rows.arguments[0]} is not multilabel. "
        + _AVERAGE_ADVICE
    )


def _indicator_records(elements: Elements, options: Options) -> IndicatorRecords:
    elements, classes = choose_columns(elements, options)
    if options.threshold is not None:
        predicted = apply_threshold(elements, numeric_prediction(elements), options)
        masks = [*indicators(elements, [elements.truth]), predicted]
    elif options.from_logits:
        raise fractional_scores(elements.rows)
    else:
        masks = indicators(elements, [elements.truth, elements.prediction])
    return IndicatorRecords(tuple(masks), elements.weight, elements.origin, elements.rows.whole_weights, classes)


def row_weights(elements: Elements) -> Array | None:
    """For multilabel data that is scored a row at a time: the weight that each row's counted labels share."""
    weight = elements.weight
    if weight is None or weight.ndim == 1:
        return weight
    xp = namespace(weight)
    largest = xp.max(weight, axis=1)
    if not elements.rows.screened and not xp.all((weight == largest[:, None]) | (weight == 0)):
        raise ValueError(
            f"sample_weight differs between the labels of a row, but this form of {elements.rows.metric} scores "
            "whole rows. Pass one weight for each row."
        )
    return largest


@dataclass(slots=True, unsafe_hash=True)
class HitReader(ClassReader):
    """Is each prediction right? For multilabel data, all of a row's labels must be."""

    top_k: int | None = None

    def read_elements(self, elements: Elements) -> HitRecords:
        weight = elements.weight
        if self.top_k is not None:
            refuse_multilabel(elements)
            right = self._within_top(elements, self.top_k)
        elif elements.truth.ndim == 2:
            agree = equal(*_indicator_records(elements, self).arrays)
            right, weight = namespace(agree).all(agree, axis=1), row_weights(elements)
        else:
            right = self._exact(elements)
        return HitRecords((right,), weight, elements.origin, elements.rows.whole_weights)

    def _exact(self, elements: Elements) -> Array:
        truth, prediction = elements.truth, elements.prediction
        are_labels = prediction is not None and self.threshold is None and not self.from_logits
        if are_labels and elements.rows.text is None and "float" not in (kind(truth), kind(prediction)):
            return equal(truth, prediction)  # no need to know which classes there are
        return equal(*predicted_labels(elements, self).codes)

    def _within_top(self, elements: Elements, k: int) -> Array:
        scores, name = elements.scores, elements.rows.arguments[1]
        n_classes = 2 if scores is None else scores.n_classes
        if k == 1 and (scores is None or self.threshold is not None):
            if self.threshold is None:
                raise ValueError(
                    f"{name} holds one score a row, which does not say which class is on top. "
                    "Pass threshold=0.5 for probabilities, or threshold=0 for logits."
                )
            return self._exact(elements)
        if scores is None:
            truth, score = binary_scores(elements, self)
            elements.rows.refuse(refuse_nan, score)
            right = namespace(score).ones_like(truth.masks[0])
        else:
            rank = scores.reduce(row_rank, true_columns(elements, self).codes[0])
            elements.rows.refuse(refuse_flagged, rank)
            right = rank < min(k, n_classes)
        if k >= n_classes and not elements.rows.screened:
            warn(f"k={k} covers all {n_classes} classes, so {elements.rows.metric} is perfect whatever the scores.")
        return right


@dataclass(slots=True, unsafe_hash=True)
class CountReader(ClassReader):
    """Counts for each class or label, or for the positive class alone."""

    binary: bool = False
    single_label: bool = False
    samplewise: bool | None = False
    """Whether to count along each multilabel row too. None does so only if the data is multilabel."""
    hits_suffice: bool = False
    """Whether only sums over all the classes are wanted, and not that of the true negatives."""

    def read(self, rows: Rows) -> IndicatorRecords | LabelRecords:
        if rows.direct and self.names_positive and not (self.binary or self.single_label) and self.threshold is None:
            warn(
                f"pos_label={self.pos_label!r} is ignored here. Use average='binary' or labels= for one class.",
                UserWarning,
            )
        if not (self.hits_suffice and rows.truth.ndim == 1):
            return self.read_elements(arrange(rows.grouped(), self))
        # Each miss is one false positive and one false negative, whatever its classes. So two can stand for them all.
        hits = HitReader(**self.shared()).read(rows)
        (right,) = hits.arrays
        codes = namespace(right).ones_like(right), right
        return LabelRecords(codes, hits.weight, hits.origin, hits.whole_weights, np.arange(2))

    def finish(self, records: IndicatorRecords) -> IndicatorRecords:
        if self.samplewise is False:
            return records
        weight = records.weight
        if weight is not None:
            weight = weight if weight.ndim == 1 else namespace(weight).max(weight, axis=1)
            weight = as_index(weight) if records.whole_weights else weight
        return replace(records, rows=RowCounts(records.by_row(), weight))

    def read_elements(self, elements: Elements) -> IndicatorRecords | LabelRecords:
        rows = elements.rows
        if self.single_label:
            refuse_multilabel(elements)
        if elements.truth.ndim == 2:
            records = _indicator_records(elements, self)
            if self.binary:
                raise ValueError(
                    f"{' and '.join(rows.arguments)} are multilabel, but average='binary'. Pass average='macro', "
                    "'weighted', 'micro', 'samples' or None, or multilabel=False to score them element by element."
                )
            if self.samplewise is not False:
                row_weights(elements)
            return self.finish(records)
        if self.samplewise:
            raise one_label_a_row(rows)
        shared = elements.weight, elements.origin, rows.whole_weights
        coded = predicted_labels(elements, self)
        if not self.binary:
            return LabelRecords(tuple(coded.codes), *shared, coded.classes)
        if elements.scores is not None and elements.scores.n_classes > 2:
            raise ValueError(
                f"{rows.arguments[1]} has scores for {elements.scores.n_classes} classes, but average='binary'. "
                + _AVERAGE_ADVICE
            )
        return IndicatorRecords(tuple(split_binary(elements, coded, self, _AVERAGE_ADVICE).masks), *shared)


def _is_small_table(coded: Coded) -> bool:
    """Whether all pairs of the classes that may occur cost little beside the rows."""
    return len(coded.classes) ** 2 <= min(2**22, max(2**14, 2 * coded.codes[0].shape[0]))


@dataclass(slots=True, unsafe_hash=True)
class PairReader(ClassReader):
    """The confusion matrix: of `labels`, of the classes that occur, or of the `n_costs` classes of a cost matrix."""

    n_costs: int | None = None

    def read(self, rows: Rows) -> PairRecords:
        return self.read_elements(arrange(rows.grouped(), self))

    def read_elements(self, elements: Elements) -> PairRecords:
        rows = elements.rows
        refuse_multilabel(elements)
        coded, shared = predicted_labels(elements, self), (elements.weight, elements.origin, rows.whole_weights)
        if self.n_costs is not None:
            if elements.scores is None or elements.scores.n_classes != self.n_costs:
                coded = name_columns(elements, coded, self.n_costs, self, "cost")
        elif rows.direct and self.labels is None and elements.scores is None and _is_small_table(coded):
            return PairRecords(tuple(coded.codes), *shared, coded.classes, drops_absent=True)  # one pass, not three
        else:
            if self.labels is None:
                classes = np.sort(coded.classes[coded.occurring(elements.weight)])
            else:
                classes = class_array(self.labels)
                in_truth = coded.classes[coded._replace(codes=coded.codes[:1]).occurring()]
                if positions(self.labels, in_truth, -1).max() < 0:
                    raise ValueError(
                        f"None of labels={listing(classes)} occurs in {rows.arguments[0]}, which holds "
                        f"{listing(in_truth)}. Pass at least one of those."
                    )
            if len(classes) > MAX_CONFUSION_CLASSES:
                raise ValueError(
                    f"{rows.metric} would need a table of {len(classes):,} by {len(classes):,} classes, over the limit "
                    f"of {MAX_CONFUSION_CLASSES:,}. Pass labels= with fewer, or use multilabel_confusion_matrix."
                )
            coded = coded.recode(classes, absent=len(classes))
        return PairRecords(tuple(coded.codes), *shared, coded.classes, has_others=self.n_costs is None)
