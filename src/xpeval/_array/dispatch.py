"""The table that picks each primitive's implementation.

A form is a function with the primitive's name and signature. It may return `NotImplemented`, and then the next one
serves. NumPy arrays try `numba`, `numpy` and the portable form. Others try `triton`, `library` and the portable form.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial, wraps
from importlib import import_module
from typing import Any, NamedTuple, ParamSpec, Protocol, TypeVar, cast

import array_api_compat as compat
import numpy as np

from . import backend
from .backend import Array, is_long, is_tensor, is_tuned
from .warmup import PASS, SORT, is_due, load

Function = Callable[..., Any]
P = ParamSpec("P")
R_co = TypeVar("R_co", covariant=True)


class Primitive(Protocol[P, R_co]):
    __wrapped__: Function
    """The portable form."""

    def __call__(self, *arguments: P.args, **options: P.kwargs) -> R_co: ...


class Forms(NamedTuple):
    """The modules that hold a primitive's tuned forms. Each is imported when it is first needed."""

    numba: str | None = None
    """In `cpu`."""
    numpy: str | None = None
    """In `cpu.uncompiled`."""
    triton: str | None = None
    """In `gpu`, for CUDA tensors and CuPy arrays."""
    library: str | None = None
    """In `gpu`, for tensors on any device and CuPy arrays. It must not need Triton."""
    like: Function | None = None
    """From the call's arguments, the array whose library decides. By default that is the first argument."""
    when: Function | None = None
    """From the call's arguments, whether Numba is worth loading. By default that is whether `like` is large."""


def _first(arrays: Any, *_: Any, **__: Any) -> Array:
    return arrays[0]


def _last(*arguments: Any, **_: Any) -> Array:
    return arguments[-1]


def _codes(orders: Any, *_: Any) -> Array:
    return orders.codes


def _repays(name: str, price: int, x: Array, *others: Any, **_: Any) -> bool:
    """Whether `x` is large, and enough work like this has been done to repay its kernels. See `warmup`.

    This suits only a primitive whose Numba form gives the same bits as the form that serves until then.
    """
    return is_tuned(x) and is_due((name, x.dtype, x.ndim, *[getattr(y, "dtype", None) for y in others]), x.size, price)


def _once_repaid(name: str, price: int = PASS) -> Function:
    return partial(_repays, name, price)


def _name(term: Any) -> str:
    return getattr(getattr(term, "func", term), "__qualname__", "")


def _reduction_repays(requests: Any, weight: Array, draws: Any = None) -> bool:
    term, a, b, _ = requests[0]
    return _repays(f"reduce {_name(term)}", PASS, a, b, weight) if draws is None else draws.is_tile


def _scan_repays(name: str, scores: Array, *_: Any) -> bool:
    return is_long(scores.size) and is_due((name, scores.dtype), scores.size, PASS)


def _sweep_repays(name: str, values: Array, carried: Array, **_: Any) -> bool:
    return is_long(2 * values.size) and is_due((name, values.dtype, values.ndim, carried.dtype), values.size, SORT)


def _walk_repays(values: Array, signed_weight: Array, draws: Any = None) -> bool:
    return _sweep_repays("steps", values, signed_weight) if draws is None else draws.is_tile


def is_long_tally(codes: Any, shape: tuple[int, ...], weight: Array) -> bool:
    return is_tuned(codes[0]) and (weight is not None or shape not in ((2,), (2, 2)))


def _tally_repays(codes: Any, shape: tuple[int, ...], weight: Array = None, draws: Any = None) -> bool:
    if draws is not None:
        return draws.is_tile
    return is_long_tally(codes, shape, weight) and _repays("tally", PASS, *codes, weight)


def _ranking_repays(name: str, scores: Array, *_: Any) -> bool:
    return is_long(16 * scores.size) and is_due((name,), scores.size, SORT)


_EXACT_SUMS = {"rank_products": 2**18, "pair_counts": 2**27}


def _pairs_repay(name: str, cost: int, orders: Any, weight: Array, *_: Any) -> bool:
    """An entry `cost`s the portable form about as much as so many entries of a sort.

    The forms add in different orders, so only sums that are exact integers can wait for their kernel.
    """
    n = (orders.codes if weight is None else weight).size
    if weight is not None or n > _EXACT_SUMS[name]:
        return is_long(n)
    return is_long(16 * cost * n) and is_due((name,), cost * n, SORT)


def _fit_repays(x: Array, _: Array, weight: Array, *__: Any) -> bool:
    work = (x if weight is None else weight).size
    return is_long(work) and is_due(("logistic_sums", weight is None), work, PASS)


def _split_repays(name: str, n: int) -> bool:
    return is_long(n) and is_due((name,), n, SORT)


def _profiles_pay(groups: Array, *_: Any, repeats: int = 1) -> bool:
    is_large = is_long(groups.shape[1]) or is_long(groups.size * repeats // 256)
    return is_large and is_due(("group_profiles",), groups.size, SORT // 2)


def _order_repays(values: Array) -> bool:
    return is_long(len(values) // 4) and is_due(("ranking", values.dtype, values.ndim), values.size, SORT)


def _columns_repay(name: str, table: Array, work: int) -> bool:
    """NumPy adds the rows of a table in order, as the kernels do, only if they have several columns side by side."""
    return table.shape[-1] > 1 and table.flags.c_contiguous and is_long(work) and is_due((name,), work, SORT)


TABLE = {
    # Sums of terms
    "call_term": Forms(numpy="terms"),
    "power_of_two": Forms(numpy="terms", library="libraries"),
    "exponent": Forms(numpy="terms", library="libraries"),
    "apply_term": Forms(
        "reduce", "reduce", "reduce", like=_last, when=lambda term, a, b: _repays(f"apply {_name(term)}", PASS, a, b)
    ),
    "term_codes": Forms(triton="reduce", like=_last),
    "reduce_terms": Forms(
        "reduce", "reduce", "reduce", like=lambda requests, *_, **__: requests[0].a, when=_reduction_repays
    ),
    "reduce_screened": Forms(triton="reduce", like=lambda requests, *_: requests[0].a),
    "combine_fields": Forms(triton="fields"),
    "transposed": Forms(numpy="rows"),
    # Tallies
    "tally": Forms("tally", "tally", "tally", like=_first, when=_tally_repays),
    "tally_screened": Forms(triton="tally", like=_first),
    "tally_labels": Forms(triton="tally"),
    "tally_flags": Forms("flags", "tally", when=_once_repaid("tally_flags")),
    "tally_small_integers": Forms("tally", "tally", when=_once_repaid("tally_small_integers")),
    "scatter_add": Forms(numpy="tally", library="libraries"),
    "encode": Forms("encode", "encode", like=_first, when=lambda arrays, *_: _repays("encode", PASS, *arrays)),
    "binary_codes": Forms(triton="binary"),
    # Rows of class scores
    "row_summary": Forms(triton="rows"),
    "clamp": Forms(numpy="rows"),
    "other_squares": Forms("rows", when=_once_repaid("other_squares")),
    "row_improbable": Forms(numpy="rows"),
    "pick": Forms(numpy="rows"),
    "row_argmax": Forms("rows", "rows", "rows", "libraries", when=partial(_scan_repays, "row_argmax")),
    "row_rank": Forms("rows", triton="rows", when=partial(_scan_repays, "row_rank")),
    "row_sum": Forms("rows", "rows", "rows", when=_once_repaid("row_sum")),
    "cleared": Forms(numpy="rows", library="libraries"),
    "softmax_offsets": Forms("rows", triton="softmax", when=_once_repaid("softmax_offsets")),
    "log_softmax": Forms(numpy="rows", triton="probabilities"),
    # Checks and comparisons
    "survey": Forms(triton="extent", like=lambda labels, *others: [*labels, *others][0]),
    "extent": Forms(numpy="extent", triton="extent"),
    "has_nan": Forms(numpy="extent"),
    "is_finite": Forms(numpy="extent"),
    "as_mask": Forms(numpy="compare"),
    "equal": Forms(numpy="compare"),
    "is_value": Forms(numpy="compare"),
    "sigmoid": Forms(numpy="compare", triton="probabilities"),
    # Sorting and searching
    "sort_by": Forms("sort", "sort", when=partial(_sweep_repays, "sort_by"), library="sorting"),
    "changes": Forms(library="sorting"),
    "sort_coarsely": Forms("coarse", "coarse", when=_once_repaid("sort_coarsely", SORT)),
    "merge_ties": Forms(numpy="coarse"),
    "sortable": Forms(numpy="sort"),
    "unsort": Forms(numpy="sort"),
    "gather": Forms(numpy="sort", library="sorting"),
    "expand": Forms(numpy="sort"),
    "select": Forms("select", when=lambda values, _: is_long(values.shape[-1]) and _repays("select", PASS, values)),
    "bucketize": Forms("select", library="sorting", when=_once_repaid("bucketize", SORT)),
    "placements": Forms("placements", when=_once_repaid("placements", SORT)),
    # Sweeps
    "steps": Forms("tile_steps", "walk", "steps", when=_walk_repays),
    "unsorted_steps": Forms(triton="steps"),
    "run_ends": Forms(numpy="steps"),
    "running_sum": Forms(numpy="steps"),
    "upper_hull": Forms("hull"),
    "crossings": Forms("crossings", when=lambda _, __, draws, *___, **____: draws.is_tile),
    # Ranked lists, and pairs of orders
    "ranked_sums": Forms("ranked_lists", triton="ranked_lists", when=partial(_ranking_repays, "rows")),
    "segment_ranked_sums": Forms("ranked_lists", when=partial(_ranking_repays, "segments")),
    "distinct_below": Forms("pairs", when=_once_repaid("distinct_below", SORT)),
    "rank_products": Forms("pairs", like=_codes, when=partial(_pairs_repay, "rank_products", 1)),
    "pair_counts": Forms("pairs", like=_codes, when=partial(_pairs_repay, "pair_counts", 16)),
    "logistic_sums": Forms("logistic", when=_fit_repays),
    "comoments": Forms("comoments", when=lambda a, *_: is_long(a.size // 8)),
    # Resamples
    "draw_counts": Forms(triton="resample", like=_last),
    "draw_units": Forms(numpy="draws", like=_last),
    "draw_tile": Forms("draws", like=_last, when=lambda *_: True),
    "deletion_counts": Forms("draws", triton="resample", when=lambda *_, tile: tile),
    # Splits
    "stream_below": Forms("deal", like=_last, when=lambda _, __, n, ___: _split_repays("stream_below", n)),
    "shuffled": Forms("deal", like=_last, when=lambda _, n, __: _split_repays("shuffled", n)),
    "deal": Forms("deal", "deal", like=_last, when=lambda _, __, quotas, ___: _split_repays("deal", int(quotas.sum()))),
    "partition": Forms("deal", when=_once_repaid("partition")),
    "undrawn": Forms(numpy="deal"),
    # Order statistics and distances between distributions
    "ranking": Forms("ranking", "ranking", "ranking", when=_order_repays),
    "column_rankings": Forms("ranking", triton="ranking", when=_order_repays),
    "comparable": Forms(numpy="ranking"),
    "compact": Forms(numpy="ranking", library="libraries"),
    "sorting_order": Forms(numpy="ranking"),
    "count_below": Forms(
        "ranking", "ranking", when=lambda values, _, rising=False: rising and _repays("count_below", SORT, values)
    ),
    "group_distances": Forms(
        "distances", when=lambda groups, *_, tuned=False: tuned or _repays("group_distances", SORT, groups)
    ),
    "group_profiles": Forms("distances", triton="distances", when=_profiles_pay),
    "resampled_distances": Forms("distances", when=lambda *arguments: arguments[-1].is_tile),
    "random_groups": Forms("distances", like=_last, when=lambda *_, tuned: tuned),
    "contenders": Forms(numpy="ranking"),
    "changes_in_blocks": Forms("changes", "changes", when=_once_repaid("changes_in_blocks", SORT)),
    "block_sums": Forms("differences", when=lambda blocks, _: _columns_repay("block_sums", blocks, blocks.size)),
    "difference_moments": Forms(
        "differences", when=lambda x, rows, _: _columns_repay("difference_moments", x, rows.size * x.shape[1])
    ),
    "sum_of_products": Forms(numpy="products"),
    "first_mismatch": Forms("changes", when=_once_repaid("first_mismatch", SORT)),
    "spread": Forms(numpy="segments"),
    "segment_max": Forms(numpy="segments"),
}

_HOST_TYPES = (np.ndarray, np.generic)
_triton_allowed = ContextVar("triton_allowed", default=True)
_simulates_triton = False


def primitive(portable: Callable[P, R_co]) -> Primitive[P, R_co]:
    """Send each call of `portable` to its best form in `TABLE`."""
    name = portable.__name__
    numba, numpy, triton, library, like, when = TABLE[name]

    @cache
    def form(package: str, module: str) -> Function:
        return load(f"{package}.{module}", name)

    @wraps(portable)
    def call(*arguments: Any, **options: Any) -> Any:
        x = arguments[0] if like is None else like(*arguments, **options)
        result = NotImplemented
        if isinstance(x, _HOST_TYPES):
            if numba and (is_tuned(x) if when is None else when(*arguments, **options)):
                result = form("cpu", numba)(*arguments, **options)
            if numpy and result is NotImplemented:
                result = form("cpu.uncompiled", numpy)(*arguments, **options)
        else:
            if triton and uses_triton(x):
                result = form("gpu", triton)(*arguments, **options)
            if library and result is NotImplemented and (is_tensor(x) or compat.is_cupy_array(x)):
                result = form("gpu", library)(*arguments, **options)
        return portable(*arguments, **options) if result is NotImplemented else result

    return cast(Any, call)


def uses_triton(x: Array) -> bool:
    """Whether the Triton forms are offered `x`."""
    is_cuda = (x.is_cuda or (_simulates_triton and x.is_cpu)) if is_tensor(x) else compat.is_cupy_array(x)
    return is_cuda and _triton_allowed.get() and _has_triton()


@cache
def _has_triton() -> bool:
    try:
        import_module("triton")
    except (ImportError, OSError):
        return False
    return True


@contextmanager
def without_triton() -> Iterator[None]:
    """A context in which this thread's calls get no Triton form, so that they can serve as a reference."""
    token = _triton_allowed.set(False)
    try:
        yield
    finally:
        _triton_allowed.reset(token)


@contextmanager
def simulated_gpu(kernels: bool | None = None) -> Iterator[None]:
    """A context in which CPU tensors take the branch that CUDA tensors take, in every thread.

    They get the Triton forms if `kernels` is true, which by default it is under `TRITON_INTERPRET=1`.
    """
    global _simulates_triton
    before = backend.VIEW_CPU_TENSORS, _simulates_triton
    backend.VIEW_CPU_TENSORS = False
    _simulates_triton = os.environ.get("TRITON_INTERPRET") == "1" if kernels is None else kernels
    try:
        yield
    finally:
        backend.VIEW_CPU_TENSORS, _simulates_triton = before
