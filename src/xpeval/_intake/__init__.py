"""From arguments to one checked batch: the rules that calls, streams and Dask all apply."""

from .alignment import refuse_misaligned
from .batch import Batch, ClassScores, Origin
from .checks import (
    as_count,
    as_generator,
    as_number,
    check_choice,
    first_offender,
    listing,
    refuse_nan,
    refuse_non_finite,
    warn_caller,
)
from .classes import (
    Coded,
    encode_labels,
    fractional_scores,
    indicators,
    name_columns,
    positive_label,
    refuse_one_based,
    split_binary,
)
from .codes import Classes, ClassUse, settle_classes
from .columns import choose_columns, declared_columns, only_chooses
from .faults import FINITE, HAS_SOFTMAX, LARGEST, NAN, NOT_FLAGGED, NOT_NAN, PROBABILITY, Flags, Range, count_true
from .identifiers import as_key_array, key_of, label_of, plain_label
from .labels import class_array, positions, stand_in
from .layout import arrange, arrange_numbers, as_vector, repeat_rows
from .one_hot import doubt_columns, refuse_improper
from .options import Label, LabelOptions, Options, Positive, ScoreOptions, as_labels, or_greater
from .padding import counted
from .prepare import prepare
from .rows import Rows, as_codes, as_numbers, as_weights, take_in, values_or_codes
from .scores import (
    apply_threshold,
    binary_scores,
    numeric_prediction,
    predicted_labels,
    soft_truth,
    sum_tolerance,
    sums_to_one,
    true_columns,
)

__all__ = [
    "FINITE",
    "HAS_SOFTMAX",
    "LARGEST",
    "NAN",
    "NOT_FLAGGED",
    "NOT_NAN",
    "PROBABILITY",
    "Batch",
    "ClassScores",
    "ClassUse",
    "Classes",
    "Coded",
    "Flags",
    "Label",
    "LabelOptions",
    "Options",
    "Origin",
    "Positive",
    "Range",
    "Rows",
    "ScoreOptions",
    "apply_threshold",
    "arrange",
    "arrange_numbers",
    "as_codes",
    "as_count",
    "as_generator",
    "as_key_array",
    "as_labels",
    "as_number",
    "as_numbers",
    "as_vector",
    "as_weights",
    "binary_scores",
    "check_choice",
    "choose_columns",
    "class_array",
    "count_true",
    "counted",
    "declared_columns",
    "doubt_columns",
    "encode_labels",
    "first_offender",
    "fractional_scores",
    "indicators",
    "key_of",
    "label_of",
    "listing",
    "name_columns",
    "numeric_prediction",
    "only_chooses",
    "or_greater",
    "plain_label",
    "positions",
    "positive_label",
    "predicted_labels",
    "prepare",
    "refuse_improper",
    "refuse_misaligned",
    "refuse_nan",
    "refuse_non_finite",
    "refuse_one_based",
    "repeat_rows",
    "settle_classes",
    "soft_truth",
    "split_binary",
    "stand_in",
    "sum_tolerance",
    "sums_to_one",
    "take_in",
    "true_columns",
    "values_or_codes",
    "warn_caller",
]
