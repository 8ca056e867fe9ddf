"""Strings to codes."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from .backend import is_tuned
from .frames import content, is_series, series_codes, series_items
from .threads import parallel_map, threads_for
from .warmup import PASS, is_due, load

_SHORT_SERIES = 512
_SAMPLE, _FEW = 64, 4


class Factors(NamedTuple):
    distinct: Sequence[str | bytes]
    codes: np.ndarray


def _kernels_repay(x: np.ndarray) -> bool:
    return bool(x.itemsize) and is_tuned(x) and is_due(("factorize", x.dtype.kind), x.size, PASS // 8)


def factorize(x: np.ndarray) -> Factors:
    if x.dtype.kind in "US" and _kernels_repay(x):
        return load("cpu.text", "factorize")(x)
    if x.dtype.kind in "US" and x.size > _SAMPLE and (factors := _factorize_few(x)) is not None:
        return factors
    distinct, codes = _factorize_list(items := x.ravel().tolist(), set(items))
    return Factors(distinct, codes.reshape(x.shape))


def _factorize_few(x: np.ndarray) -> Factors | None:
    """Comparing with each of a few strings is quicker than making a Python string of every entry."""
    distinct = list(set(x.flat[:: x.size // _SAMPLE | 1].tolist()))
    if len(distinct) > _FEW:
        return None
    codes, found = np.zeros(x.shape, np.uint8), 0
    for code, item in enumerate(distinct):
        matches = x == item
        codes += matches.view(np.uint8) * np.uint8(code)
        found += int(np.count_nonzero(matches))
    return Factors(distinct, codes) if found == x.size else None


def _factorize_list(items: list[Any], distinct: set[Any]) -> Factors:
    codes = map({item: i for i, item in enumerate(distinct)}.__getitem__, items)
    if len(distinct) <= 256:
        return Factors(list(distinct), np.frombuffer(bytearray(codes), np.uint8))
    return Factors(list(distinct), np.fromiter(codes, np.int64, len(items)))


def factorize_strings(data: Any) -> Factors | None:
    """Of a list, series or object vector that holds only strings, in the fewest passes. None for anything else."""
    if is_series(data):
        if content(data) not in ("text", "categories"):
            return None
        if len(data) > _SHORT_SERIES:
            return _factorize_series(data)
        data = series_items(data)
    elif type(data) is np.ndarray and data.dtype == object and data.ndim == 1:
        if _repeats_its_objects(data) and (objects := _by_address(data)) is not None:
            found = factorize_strings(data[objects[0]].tolist())
            return found and Factors(found.distinct, found.codes.take(objects[1]))
        data = data.tolist()
    if type(data) is not list or not data or type(data[0]) is not str:
        return None
    try:
        distinct = set(data)
    except TypeError:  # some entries are lists or arrays
        return None
    return _factorize_list(data, distinct) if {*map(type, distinct)} == {str} else None


def _repeats_its_objects(x: np.ndarray) -> bool:
    """Labels are mostly a few objects many times over. Their addresses then tell them apart, without reading any."""
    return x.size > _SAMPLE**2 and len({*map(id, x[:: x.size // _SAMPLE**2 * _FEW])}) <= _SAMPLE**2 // _FEW**2


def _by_address(x: np.ndarray) -> tuple[Any, np.ndarray] | None:
    """Where each distinct object first occurs, and each entry's place among those. None if there is no quick way."""
    addresses = np.frombuffer(x.tobytes(), np.uintp)
    if (few := _factorize_few(addresses)) is not None:
        return [np.argmax(few.codes == code) for code in range(len(few.distinct))], few.codes
    return load("cpu.text", "first_rows")(addresses) if _kernels_repay(x) else None


def text_matches(truth: Any, predictions: Sequence[Any]) -> list[np.ndarray] | None:
    """Where each prediction equals the truth, if all are vectors of strings of one length. None for anything else."""
    if all(type(x) is np.ndarray and x.dtype.kind == "U" and x.shape == truth.shape[:1] for x in (truth, *predictions)):
        tuned = truth.size and _kernels_repay(truth) and load("cpu.text", "equal")
        return [tuned(truth, x) if tuned and x.dtype == truth.dtype else truth == x for x in predictions]
    arrays, are_objects = (truth, *predictions), type(truth) is np.ndarray and truth.dtype == object
    parts = parallel_map(factorize_strings, arrays, threads_for(truth.size) if are_objects else 1)
    if not all(parts) or len({*map(len, arrays)}) > 1:
        return None
    true, *others = cast(list[Factors], parts)
    place, absent = {item: i for i, item in enumerate(true.distinct)}, len(true.distinct)
    tables = (np.array([place.get(item, absent) for item in x.distinct], np.min_scalar_type(absent)) for x in others)
    return [table.take(x.codes) == true.codes for table, x in zip(tables, others, strict=True)]


def _factorize_series(series: Any) -> Factors | None:
    try:
        distinct, codes = series_codes(series)
    except TypeError:  # the entries are lists or arrays
        return None
    return Factors(distinct, codes) if codes.min() >= 0 and all(isinstance(item, str) for item in distinct) else None


def sort_factors(parts: Sequence[Factors]) -> tuple[np.ndarray, list[np.ndarray]]:
    """All the distinct strings, sorted, and each part's codes as int64 positions among them."""
    spelled = [[_spell(item) for item in part.distinct] for part in parts]
    text = sorted(set().union(*spelled))
    position = {item: i for i, item in enumerate(text)}
    tables = [np.array([position[item] for item in items], np.int64) for items in spelled]
    return np.array(text, dtype=object), [table.take(part.codes) for table, part in zip(tables, parts, strict=True)]


def encode_text(arrays: Sequence[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    return sort_factors([factorize(x) for x in arrays])


def _spell(item: str | bytes) -> str:
    return item.decode(errors="backslashreplace") if isinstance(item, bytes) else str.__str__(item)
