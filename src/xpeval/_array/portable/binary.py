"""Labels of two classes as codes, where only the positive label is known beforehand. This never waits."""

from typing import NamedTuple

from ..backend import Array, as_index, namespace
from ..dispatch import primitive
from .encode import whole_numbers


class BinaryCodes(NamedTuple):
    codes: Array
    """int8: 1 for the positive label, 0 for the negative one, and 2 for any other or for a negative not counted."""
    negative: Array
    """Whether that label is known yet, and if so its value."""
    votes: Array
    """How many counted labels are the negative one, and how many another that could have been."""


@primitive
def binary_codes(
    labels: Array,
    counted: Array | None,
    negative: Array | None,
    usual: int,
    positive: int,
    takes_any: bool,
    is_known: bool = False,
) -> BinaryCodes:
    """Of a vector. Unless `negative` knows it, the negative label is the `usual` one if that is among those `counted`.

    Otherwise it is the first that could be: any other whole number if it `takes_any`, or else 0 or -1. A caller
    that has seen that it `is_known` spares the search.
    """
    xp, (numbers, is_whole) = namespace(labels), whole_numbers(labels)
    is_positive = numbers == positive if is_whole is None else (numbers == positive) & is_whole
    possible = ~is_positive if takes_any else (numbers == 0) | (numbers == -1)
    for mask in (is_whole, counted):
        possible = possible if mask is None else possible & mask
    if negative is None or not is_known:
        merit = xp.astype(possible, xp.int8) + xp.astype(possible & (numbers == usual), xp.int8)
        at = xp.reshape(xp.argmax(merit), (1,))
        first = xp.concat([as_index(possible[at]), numbers[at]])
        negative = first if negative is None else xp.where(negative[0] > 0, negative, first)
    is_negative = possible & (numbers == negative[1])
    votes = xp.stack([as_index(xp.asarray(xp.count_nonzero(x))) for x in (is_negative, possible ^ is_negative)])
    codes = xp.astype(~is_negative, xp.int8) + xp.astype(~(is_negative | is_positive), xp.int8)
    return BinaryCodes(codes, negative, votes)
