"""Conversion, and the primitives that the array API standard lacks. No other package knows a backend."""

from .arithmetic import ROUNDING, add, exact_difference, log_softmax, ratio, sigmoid, softmax_offsets, weighted_mean
from .backend import (
    Array,
    ArrayLike,
    Home,
    Namespace,
    arange,
    as_index,
    bits,
    copy,
    is_tuned,
    kind,
    namespace,
    on_host,
    place,
    to_host,
    widen,
)
from .blocks import RowFunction, block_size, map_rows, pick, row_argmax, row_rank, row_sum
from .collective import gather_objects
from .compare import as_mask, at_least, equal, is_value
from .convert import as_array, column_names, follow, home_of, is_chunked, is_text
from .draws import LANES, Draws, deletion_counts, draw_counts, draw_tile, random_below, tiles_pay
from .encode import EXACT_FLOATS, encode
from .reduce import Reduction, Sums, Term, apply_term, extent, has_nan, is_finite, reduce_term
from .sort import bucketize, gather, select, sort_by, take_rows
from .steps import Step, Steps, StepTable, steps
from .tally import tally, tally_small_integers
from .threads import parallel_map, spans, thread_count

__all__ = ["Array", "ArrayLike", "Draws", "EXACT_FLOATS", "Home", "LANES", "Namespace", "ROUNDING", "Reduction", "RowFunction", "Step", "StepTable", "Steps", "Sums", "Term", "add", "apply_term", "arange", "as_array", "as_index", "as_mask", "at_least", "bits", "block_size", "bucketize", "column_names", "copy", "deletion_counts", "draw_counts", "draw_tile", "encode", "equal", "exact_difference", "extent", "follow", "gather", "gather_objects", "has_nan", "home_of", "is_chunked", "is_finite", "is_text", "is_tuned", "is_value", "kind", "log_softmax", "map_rows", "namespace", "on_host", "parallel_map", "pick", "place", "random_below", "ratio", "reduce_term", "row_argmax", "row_rank", "row_sum", "select", "sigmoid", "softmax_offsets", "sort_by", "spans", "steps", "take_rows", "tally", "tally_small_integers", "thread_count", "tiles_pay", "to_host", "weighted_mean", "widen"]
