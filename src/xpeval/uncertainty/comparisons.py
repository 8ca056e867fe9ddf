"""Families of comparisons: their adjusted p-values, their table, and intervals built from those of the two sides."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, get_args, overload

import numpy as np

from .._display import Axes, Table, p_text
from .._docstrings import documented
from .._intake import check_choice
from .intervals import LAST_Z
from .normal import Ends, cdf, z_of
from .tables import PANELS, Exportable, interval_texts, notes_on

Adjust = Literal["holm", "bonferroni", "bh"] | None
T = TypeVar("T", bound=Any)

ADJUST = """
adjust : {"holm", "bonferroni", "bh"} or None
    How `pvalue_adjusted` allows for the other comparisons of its family. "bh" is Benjamini and Hochberg's false
    discovery rate. The intervals are not adjusted.
"""
_ADJUSTERS = {"holm": "Holm", "bonferroni": "Bonferroni", "bh": "Benjamini-Hochberg"}


def check_adjust(adjust: Adjust) -> None:
    check_choice("adjust", adjust, (*get_args(get_args(Adjust)[0]), None))


def adjusted(pvalues: np.ndarray, adjust: Adjust) -> np.ndarray:
    """For the family of those that are not NaN."""
    m = np.count_nonzero(~np.isnan(pvalues))
    order, result = np.argsort(pvalues)[:m], pvalues.copy()
    rising, rank = pvalues[order], np.arange(1, m + 1)
    if adjust == "holm":
        result[order] = np.maximum.accumulate(rising * (m + 1 - rank))
    elif adjust == "bh":
        result[order] = np.minimum.accumulate((rising * m / rank)[::-1])[::-1]
    elif adjust == "bonferroni":
        result[order] = rising * m
    return np.minimum(result, 1)


def levels_with(alpha: float) -> tuple[np.ndarray, int]:
    """Values of z from 0, between which the ends of an interval are nearly straight, and the place of alpha's."""
    z = np.union1d([*np.arange(0, 4, 0.4), 4, 5, 6, 7, LAST_Z], z_of(alpha))
    return z, int(np.searchsorted(z, z_of(alpha)))


def recovered(a: Ends, b: Ends, correlation: np.ndarray | float, difference: np.ndarray | float) -> Ends:
    """Zou and Donner's interval for a difference, from how far the two sides' own intervals reach each way.

    The last axis runs over z, from 0. The distance between the ends there is a doubt about bias, and adds in full.
    """

    def lower(low: np.ndarray, high: np.ndarray) -> np.ndarray:
        down, up = low[..., :1] - low, high - high[..., :1]
        reach = np.hypot(down - correlation * up, np.sqrt(1 - correlation**2) * up)
        return np.minimum.accumulate(low[..., :1] - high[..., :1] - reach, axis=-1)

    return np.stack([np.minimum(lower(a[0], b[1]), difference), np.maximum(-lower(b[0], a[1]), difference)])


def p_values(z: np.ndarray, ends: Ends) -> np.ndarray:
    """For `(2, comparisons, z)` ends: the least alpha at which each interval leaves out 0."""
    margin, rows = np.maximum(ends[0], -ends[1]), np.arange(len(ends[0]))
    holds_zero = margin <= 0
    first = holds_zero.argmax(axis=1)
    before, after = margin[rows, first - 1], margin[rows, first]
    crossing = np.where(first == 0, 0.0, z[first - 1] + (z[first] - z[first - 1]) * before / (before - after))
    crossing = np.where(holds_zero.any(axis=1), crossing, z[-1])
    return np.where(np.isnan(margin[:, 0]), np.nan, 2 * cdf(-crossing))


def correlations(changes: np.ndarray) -> np.ndarray:
    """Between the rows, which are centred already. NaN counts as no change, and a row without any has none."""
    changes = np.nan_to_num(changes, posinf=0, neginf=0)
    changes = changes / np.maximum(np.hypot.reduce(changes, axis=1, keepdims=True), np.finfo(float).tiny)
    return np.clip(changes @ changes.T, -1, 1)


@dataclass(frozen=True, repr=False, eq=False)
class Comparisons(Exportable, Sequence[T]):
    _items: tuple[T, ...]
    adjust: Adjust

    def __len__(self) -> int:
        return len(self._items)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[T]: ...
    def __getitem__(self, index: int | slice) -> T | Sequence[T]:
        return self._items[index]

    @documented(PANELS)
    def plot(self, ax: Axes | None = None, *, metric: str | Iterable[str] | None = None) -> Axes:
        """A forest plot with a panel for each metric. It returns the first panel."""
        from ..plot._uncertainty import draw_comparisons

        return draw_comparisons(self, ax, metric)

    @abstractmethod
    def _names(self, item: T) -> dict[str, Any]:
        """The columns of `to_pandas` that say what is compared."""

    def _records(self) -> list[dict[str, Any]]:
        return [self._names(x) | x._record() | {"pvalue_adjusted": float(x.pvalue_adjusted)} for x in self]

    def _tabulated(self, title: str, family: str, names: dict[str, list[str]], value: str, digits: int | None) -> Table:
        texts: dict[int, str] = {}
        for metric in dict.fromkeys(x.metric for x in self):
            own = {i: x for i, x in enumerate(self) if x.metric == metric}
            texts.update(zip(own, interval_texts(list(own.values()), digits), strict=True))
        columns = names | {value: [texts[i] for i in range(len(self))], "p": [p_text(x.pvalue) for x in self]}
        title += f" with {100 * self[0].confidence_level:g}% intervals"
        if self.adjust:
            columns["adjusted p"] = [p_text(x.pvalue_adjusted) for x in self]
            title += f"; p adjusted by {_ADJUSTERS[self.adjust]}'s method within each {family}"
        return Table(title, list(columns), list(zip(*columns.values(), strict=True)), notes_on(self), len(names))
