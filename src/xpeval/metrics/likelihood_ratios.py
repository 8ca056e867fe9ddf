"""How much a positive or a negative prediction changes the odds of the positive class."""

from collections.abc import Mapping
from functools import partial
from math import inf, nan
from numbers import Real
from typing import Any, Unpack

from .._array import Array, namespace, ratio
from .._intake import Label, LabelOptions, Positive, as_labels, as_number, or_greater
from .._states import Counts, CountState
from .._undefined import undefined
from ._declare import Definition, metric, table

_RANGES = {"LR+": (1, inf), "LR-": (0, 1)}


def _likelihood_ratio(name: str, fallback: float, counts: Counts) -> Array:
    tp, fp, fn, tn = counts.wide().cells
    of_positives, of_negatives, cell = (tp, fp, "false positives") if name == "LR+" else (fn, tn, "true negatives")
    value = ratio(of_positives, tp + fn) / ratio(of_negatives, fp + tn)
    why = f"{name} needs some positives in the truth, and some {cell}"
    return undefined(namespace(value).where(of_negatives > 0, value, nan), why, fallback)


def _both(fallbacks: Mapping[str, float], counts: Counts) -> tuple[Array, ...]:
    return tuple(_likelihood_ratio(name, fallbacks[name], counts) for name in _RANGES)


def _as_fallbacks(given: Any) -> dict[str, float]:
    pair: Any = dict.fromkeys(_RANGES, given) if isinstance(given, Real) else given
    if not isinstance(pair, Mapping) or pair.keys() != _RANGES.keys():
        raise ValueError(f"replace_undefined_by={given!r} is not valid. Pass NaN, 1, or a dict of 'LR+' and 'LR-'.")
    return {
        name: x if x != x else as_number(f"replace_undefined_by[{name!r}]", x, *_RANGES[name])
        for name, x in pair.items()
    }


@table("labels")
def class_likelihood_ratios(
    *, replace_undefined_by: float | Mapping[str, float] = nan, pos_label: Label = None, **options: Unpack[LabelOptions]
) -> Definition:
    """`positive_likelihood_ratio` and `negative_likelihood_ratio` together.

    Parameters
    ----------
    replace_undefined_by : float or dict
        The value of an undefined ratio: NaN, 1, or a dict with "LR+" of at least 1 and "LR-" from 0 to 1.
    labels : pair of labels, optional
        The negative class and the positive one.

    Returns
    -------
    positive, negative : 0-d arrays

    Examples
    --------
    >>> class_likelihood_ratios([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 1])
    (np.float64(4.0), np.float64(0.0))
    """
    if isinstance(pos_label, Positive | None) and (labels := options.get("labels")) is not None:
        pos_label = as_labels(labels)[-1]
    return Definition(_state(pos_label, options), partial(_both, _as_fallbacks(replace_undefined_by)))


def _state(pos_label: Label, options: LabelOptions) -> CountState:
    return CountState(or_greater(pos_label), binary=True, single_label=True, **options)


@metric("labels", higher_is_better=True, range=(0, inf))
def positive_likelihood_ratio(*, pos_label: Label = None, **options: Unpack[LabelOptions]) -> Definition:
    """LR+ of two classes: sensitivity / (1 - specificity). It is undefined without false positives.

    >>> positive_likelihood_ratio([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 1])
    np.float64(4.0)
    """
    return Definition(_state(pos_label, options), partial(_likelihood_ratio, "LR+", nan))


@metric("labels", higher_is_better=False, range=(0, inf))
def negative_likelihood_ratio(*, pos_label: Label = None, **options: Unpack[LabelOptions]) -> Definition:
    """LR- of two classes: (1 - sensitivity) / specificity. It is undefined without true negatives.

    >>> negative_likelihood_ratio([0, 0, 1, 1], [0, 0, 0, 1])
    np.float64(0.5)
    """
    return Definition(_state(pos_label, options), partial(_likelihood_ratio, "LR-", nan))
