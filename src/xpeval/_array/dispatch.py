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
from .warmup import PASS, is_due, load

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
    like: int | Function = 0
    """The argument whose library decides, or whose first item does: its position, or a function of the arguments."""
    reach: int | None = None
    """Host arrays count as large if so many times their size `is_long`. By default they do if they are `is_tuned`."""
    large_only: bool = False
    """Whether the `numpy` form leaves other arrays to the portable one."""
    when: Function | None = None
    """From the call's arguments, whether Numba serves. By default it takes tiles of resamples, and large arrays once
    enough such work has been done to repay compiling (see `warmup`). It must then give the same bits as the others."""


def _kind(argument: Any) -> object:
    """What a kernel would be compiled for."""
    if isinstance(argument, np.ndarray):
        return argument.dtype, argument.ndim
    if isinstance(argument, _SEQUENCES):
        return (*map(_kind, argument),)
    return getattr(getattr(argument, "func", argument), "__qualname__", None)


def _repays(work: int, *kind: object) -> bool:
    return is_long(work) and is_due(kind, work, PASS)


def _pairs_repay(cost: int, exact_to: int, orders: Any, weight: Array, *_: Any) -> bool:
    """An entry `cost`s the portable form about as much as so many entries of a sort.

    The forms add in different orders, so only sums that are exact integers can wait for their kernel.
    """
    n = (orders.codes if weight is None else weight).size
    if weight is not None or n > exact_to:
        return is_long(n)
    return is_long(16 * cost * n) and is_due(("pairs", cost), cost * n, PASS)


def _profiles_repay(groups: Array, *_: Any, repeats: int = 1) -> bool:
    is_large = is_long(groups.shape[1]) or is_long(groups.size * repeats // 256)
    return is_large and is_due(("group_profiles",), groups.size, PASS // 2)


def _order_repays(values: Array) -> bool:
    return is_long(len(values) // 4) and _repays(values.size, "ranking", _kind(values))


def _columns_repay(name: str, table: Array, work: int) -> bool:
    """NumPy adds the rows of a table in order, as the kernels do, only if they have several columns side by side."""
    return table.shape[-1] > 1 and table.flags.c_contiguous and _repays(work, name)


TABLE = {
    # Sums of terms
    "call_term": Forms(numpy="terms"),
    "power_of_two": Forms(numpy="terms", library="libraries"),
    "exponent": Forms(numpy="terms", library="libraries"),
    "apply_term": Forms("reduce", "reduce", "reduce", like=1, reach=1, large_only=True),
    "term_codes": Forms(triton="reduce", like=-1),
    "reduce_terms": Forms(
        "reduce", "reduce", "reduce", like=lambda requests, *_, **__: requests[0].a, reach=1, large_only=True
    ),
    "reduce_screened": Forms(triton="reduce", like=lambda requests, *_: requests[0].a),
    "comoments_screened": Forms(triton="comoments"),
    "combine_fields": Forms(triton="fields"),
    "transposed": Forms(numpy="rows"),
    # Tallies
    "tally": Forms("tally", "tally", "tally", reach=1, large_only=True),
    "tally_screened": Forms(triton="tally"),
    "tally_labels": Forms(triton="tally"),
    "tally_flags": Forms(numpy="tally"),
    "tally_small_integers": Forms("tally", "tally"),
    "scatter_add": Forms(numpy="tally", library="libraries"),
    "encode": Forms("encode", "encode", reach=1, large_only=True),
    "binary_codes": Forms(triton="binary"),
    # Rows of class scores
    "row_summary": Forms(triton="rows"),
    "reduce_log_own": Forms(triton="rows"),
    "other_squares": Forms("rows", reach=1),
    "row_improbable": Forms(numpy="rows"),
    "row_argmax": Forms("rows", "rows", "rows", "libraries", reach=1),
    "row_rank": Forms("rows", reach=1),
    "row_sum": Forms("rows", "rows", "rows", reach=1, large_only=True),
    "cleared": Forms(numpy="rows", library="libraries"),
    "softmax_offsets": Forms("rows", triton="softmax", reach=1),
    "log_softmax": Forms(numpy="rows", triton="probabilities"),
    # Checks and comparisons
    "survey": Forms(triton="extent", like=lambda labels, *others: [*labels, *others][0]),
    "extent": Forms(numpy="extent", triton="extent"),
    "has_nan": Forms(numpy="extent"),
    "as_mask": Forms(numpy="compare"),
    "equal": Forms(numpy="compare"),
    "sigmoid": Forms(numpy="compare", triton="probabilities", reach=1, large_only=True),
    # Sorting and searching
    "sort_by": Forms("sort", "sort", library="sorting", reach=2),
    "changes": Forms(library="sorting"),
    "sort_coarsely": Forms("coarse", "coarse", large_only=True),
    "merge_ties": Forms(numpy="coarse", large_only=True),
    "sortable": Forms(numpy="sort"),
    "unsort": Forms(numpy="sort"),
    "gather": Forms(numpy="sort", library="sorting"),
    "expand": Forms(numpy="sort"),
    "select": Forms("select", when=lambda values, _: is_long(values.shape[-1]) and _repays(values.size, "select")),
    "bucketize": Forms("select", library="sorting", reach=1),
    "placements": Forms("placements"),
    # Sweeps
    "steps": Forms("tile_steps", "walk", "steps", reach=2),
    "unsorted_steps": Forms(triton="steps"),
    "run_ends": Forms(numpy="steps"),
    "running_sum": Forms(numpy="steps"),
    "upper_hull": Forms("hull", when=lambda x, _: is_tuned(x)),
    "crossings": Forms("crossings", when=lambda _, __, draws, *___, **____: draws.is_tile),
    # Ranked lists, and pairs of orders
    "ranked_sums": Forms("ranked_lists", triton="ranked_lists", reach=16),
    "segment_ranked_sums": Forms("ranked_lists", reach=16),
    "rank_products": Forms("pairs", when=partial(_pairs_repay, 1, 2**18)),
    "pair_counts": Forms("pairs", when=partial(_pairs_repay, 16, 2**27)),
    # These two kernels add in their own order, so they cannot wait to be compiled.
    "logistic_sums": Forms("logistic", when=lambda x, _, w, *__: is_long((x if w is None else w).size // 8)),
    "comoments": Forms("comoments", triton="comoments", when=lambda a, *_: is_long(a.size // 8)),
    # Resamples
    "draw_counts": Forms(triton="resample", like=-1),
    "draw_units": Forms(numpy="draws", like=-1),
    "draw_tile": Forms("draws", like=-1, when=lambda *_: True),
    "deletion_counts": Forms("draws", triton="resample", when=lambda *_, tile: tile),
    # Splits
    "stream_below": Forms("deal", like=-1, when=lambda _, __, n, ___: _repays(n, "stream_below")),
    "shuffled": Forms("deal", like=-1, when=lambda _, n, __: _repays(n, "shuffled")),
    "deal": Forms("deal", "deal", like=-1, when=lambda _, __, quotas, ___: _repays(int(quotas.sum()), "deal")),
    "partition": Forms("deal"),
    "undrawn": Forms(numpy="deal"),
    # Order statistics and distances between distributions
    "ranking": Forms("ranking", "ranking", "ranking", when=_order_repays),
    "column_rankings": Forms("ranking", triton="ranking", when=_order_repays),
    "compact": Forms(numpy="ranking", library="libraries"),
    "sorting_order": Forms(numpy="ranking"),
    "group_distances": Forms(
        "distances",
        when=lambda groups, *_, tuned=False: tuned or (is_tuned(groups) and _repays(groups.size, "distances")),
    ),
    "group_profiles": Forms("distances", triton="distances", when=_profiles_repay),
    "resampled_distances": Forms("distances"),
    "random_groups": Forms("distances", like=-1, when=lambda *_, tuned: tuned),
    "contenders": Forms(numpy="ranking", large_only=True),
    "changes_in_blocks": Forms("changes", "changes"),
    "block_sums": Forms("differences", when=lambda blocks, _: _columns_repay("block_sums", blocks, blocks.size)),
    "difference_moments": Forms(
        "differences", when=lambda x, rows, _: _columns_repay("difference_moments", x, rows.size * x.shape[1])
    ),
    "first_mismatch": Forms("changes"),
    "spread": Forms(numpy="segments"),
    "segment_max": Forms(numpy="segments"),
}

_HOST_TYPES, _SEQUENCES = (np.ndarray, np.generic), (tuple, list)
_triton_allowed = ContextVar("triton_allowed", default=True)
_simulates_triton = False


def primitive(portable: Callable[P, R_co]) -> Primitive[P, R_co]:
    """Send each call of `portable` to its best form in `TABLE`."""
    name = portable.__name__
    numba, numpy, triton, library, like, reach, large_only, when = TABLE[name]

    @cache
    def form(package: str, module: str) -> Function:
        return load(f"{package}.{module}", name)

    @wraps(portable)
    def call(*arguments: Any, **options: Any) -> Any:
        x = arguments[like] if isinstance(like, int) else like(*arguments, **options)
        x, result = x[0] if isinstance(x, _SEQUENCES) else x, NotImplemented
        if isinstance(x, _HOST_TYPES):
            is_large = x.size * (reach or 1) > backend.KERNEL_LENGTH and (reach or is_tuned(x))
            if when is not None:
                compiles = when(*arguments, **options)
            elif numba and (compiles := getattr(options.get("draws", arguments[-1]), "is_tile", None)) is None:
                compiles = is_large and is_due((name, _kind(arguments)), x.size, PASS)
            if numba and compiles:
                result = form("cpu", numba)(*arguments, **options)
            if numpy and result is NotImplemented and (is_large or not large_only):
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
