"""The rules that every function applies to its arguments."""

from .checks import (
    as_count,
    as_generator,
    as_number,
    check_choice,
    first_offender,
    listing,
    nan_error,
    refuse_flagged,
    refuse_nan,
    refuse_non_finite,
    refuse_non_probabilities,
)
from .classes import (
    Coded,
    choose_columns,
    class_array,
    encode_labels,
    fractional_scores,
    indicators,
    is_code,
    name_columns,
    positions,
    positive_label,
    split_binary,
)
from .layout import ClassScores, Elements, Origin, arrange, arrange_outputs, arrange_shapes, counted, keep_entries
from .options import Label, LabelOptions, Options, Positive, ScoreOptions, as_labels, or_greater
from .rows import Rows, as_codes, as_numbers, as_weights, encode_text, take_in
from .scores import (
    apply_threshold,
    binary_scores,
    numeric_prediction,
    predicted_labels,
    probabilities,
    stand_in,
    true_columns,
)

__all__ = ["ClassScores", "Coded", "Elements", "Label", "LabelOptions", "Options", "Origin", "Positive", "Rows", "ScoreOptions", "apply_threshold", "arrange", "arrange_outputs", "arrange_shapes", "as_codes", "as_count", "as_generator", "as_labels", "as_number", "as_numbers", "as_weights", "binary_scores", "check_choice", "choose_columns", "class_array", "counted", "encode_labels", "encode_text", "first_offender", "fractional_scores", "indicators", "is_code", "keep_entries", "listing", "name_columns", "nan_error", "numeric_prediction", "or_greater", "positions", "positive_label", "predicted_labels", "probabilities", "refuse_flagged", "refuse_nan", "refuse_non_finite", "refuse_non_probabilities", "split_binary", "stand_in", "take_in", "true_columns"]
