"""Which rows depend on each other: as the user says, or as the table of inputs shows."""

from collections.abc import Callable
from itertools import pairwise
from math import prod
from typing import NamedTuple

import numpy as np

from .._array import (
    Array,
    ArrayLike,
    as_array,
    comparable,
    count_below,
    gather,
    has_nan,
    namespace,
    place,
    to_host,
    widen,
)
from .._intake.keys import as_keys
from ._inputs import Inputs
from ._sobol_design import find_design
from ._trajectories import find_trajectories

MIN_GROUPS = 6
_NEGLIGIBLE = 0.025
"""So many pairs of dependent rows for each row raise a variance by 5% at most."""
_MIN_SERIES, _MIN_BLOCKS, _SIGNIFICANT = 50, 10, 3.5
_MIN_LINKED, _FINE = 20, 32
_OF_SHUFFLED_DESIGN = 1.15
"""Empirical: a short Sobol sequence's samples are not independent, and shuffled rows do not show its scrambles."""


class Clusters(NamedTuple):
    """Sets of rows that are independent of each other. On the host."""

    label: np.ndarray
    """`(rows,)`: each row's cluster, from 0 up."""
    size: int
    kind: str
    """What they are, in the plural."""
    is_design: bool = False
    """Whether they are consecutive blocks in which each position has one role."""
    understated: float = 1.0
    """For clusters that are not quite independent: a sum's true spread over the one that they show."""

    @property
    def described(self) -> str:
        return f"{self.size:,} {self.kind}"


class Dependence:
    def __init__(self, inputs: Inputs, groups: ArrayLike | None) -> None:
        self._may_be_serial = False
        if groups is not None:
            self.clusters = given_clusters(groups, inputs.n_rows)
        else:
            self.clusters, is_grid = _found(inputs)
            self._may_be_serial = not is_grid and not (self.clusters and self.clusters.is_design)
        self._leaders: np.ndarray | None = None
        """The first row of each cluster, which stands for it in a series."""
        if self._may_be_serial and self.clusters is not None:
            self._leaders = np.sort(np.unique(self.clusters.label, return_index=True)[1])

    def of_input(self, slices: Array, persistence: Callable[[], float]) -> Clusters | None:
        """The clusters for one input, given each row's slice. `persistence` gives that of the output, if needed.

        Neighbouring rows mislead only if both the input and the output persist from one to the next.
        """
        if not self._may_be_serial or not (own := _persistence(self._series(slices))):
            return self.clusters
        if not (joint := own * persistence()):
            return self.clusters
        n = slices.shape[0] if self.clusters is None else self.clusters.size
        memory = (1 + joint) / (1 - joint)
        count = max(_MIN_BLOCKS, int(min(n**0.5, n / (6 * memory))))
        label = np.arange(n) * count // n
        if self.clusters is not None:
            label = label[self.clusters.label[self._leaders].argsort()][self.clusters.label]
        # In an autoregression, this share of a sum's variance comes from pairs of rows in different blocks.
        across = min(0.5, 2 * joint / (1 - joint**2) * count / n)
        return Clusters(label, count, "blocks of a series", understated=(1 - across) ** -0.5)

    def persistence(self, y: Array) -> float:
        """Of an output's ranks."""
        y = comparable(self._series(y))
        return _persistence(count_below(y, namespace(y).sort(y, stable=False))[0])

    def _series(self, x: Array) -> Array:
        return x if self._leaders is None else gather(x, place(self._leaders, x))


def _persistence(x: Array) -> float:
    """The correlation of neighbouring values, or 0 if chance explains it or the rows were sorted by them."""
    xp, n = namespace(x), x.shape[0]
    if n < _MIN_SERIES or xp.all(x[1:] >= x[:-1]) or xp.all(x[1:] <= x[:-1]):
        return 0.0
    centred = xp.astype(x, xp.float32)
    centred -= xp.mean(centred)
    correlation = float(centred[1:] @ centred[:-1] / (centred @ centred))
    return min(correlation, 0.999) if correlation * n**0.5 > _SIGNIFICANT else 0.0


def given_clusters(groups: ArrayLike, n_rows: int) -> Clusters | None:
    """None if each row is a group of its own."""
    keys = to_host(as_array(as_keys(groups, "groups").data, "groups"))
    if keys.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"groups has shape {keys.shape}, but X has {n_rows} rows. Pass a label for each row.")
    if keys.dtype.kind == "f" and has_nan(keys):
        raise ValueError(f"groups holds a missing value in row {np.isnan(keys).argmax()}. Give each row a label.")
    label, count = _codes(keys.ravel())
    if count < min(MIN_GROUPS, n_rows):
        raise ValueError(
            f"groups has {count} distinct labels, too few to show the noise between groups. Pass at least "
            f"{MIN_GROUPS}, such as shorter stretches of each run. If the rows are independent given their group, "
            "make the group a column of X instead."
        )
    return None if count == n_rows else Clusters(label, count, "groups")


def _codes(values: np.ndarray) -> tuple[np.ndarray, int]:
    distinct, codes = np.unique(values, return_inverse=True)
    return codes, distinct.size


def _pairs(codes: np.ndarray) -> float:
    """How many pairs of rows are equal."""
    sizes = np.bincount(codes)
    return float(sizes @ (sizes - 1)) / 2


def _found(inputs: Inputs) -> tuple[Clusters | None, bool]:
    """The clusters, and whether the rows are a full grid, whose order is no series."""
    n, columns = inputs.n_rows, []
    if len(inputs.names) == 1:  # a value that repeats is then a level
        return None, False
    for index in range(len(inputs.names)):
        values = comparable(inputs.column(index).values)
        xp = namespace(values)
        ordered = xp.sort(values, stable=False)
        if int(xp.count_nonzero(ordered[1:] > ordered[:-1])) >= (1 - _NEGLIGIBLE) * n:
            return None, False
        columns.append(values)

    table = to_host(widen(inputs.table()))
    if (design := find_design(table)) is not None and np.unique(design.group[design.group >= 0]).size > 1:
        return Clusters(np.arange(n) // design.block, n // design.block, "samples of a Sobol design", True), False
    if (trajectories := find_trajectories(table)) is not None and trajectories.block > 2:
        return Clusters(np.arange(n) // trajectories.block, len(trajectories.step), "Morris trajectories"), False

    coded = [_codes(to_host(values)) for values in columns]
    if (linked := _linked(coded)) is not None:
        return linked, False
    point, count = coded[0]
    for codes, levels in coded[1:]:
        point, count = _codes(point * levels + codes)
    sizes, levels_by_size = np.bincount(point), sorted([1, *(levels for _, levels in coded)])
    if count == prod(levels_by_size) and sizes.min() == sizes.max():
        return None, True

    # Discrete inputs repeat points by chance, and correlated ones more often, although each row is a new draw.
    # Replicates show in that the points are few for the values that they take, or that each comes several times.
    by_chance = _by_chance(n, *(codes for codes, _ in coded))
    is_excess = _pairs(point) - by_chance > max(_NEGLIGIBLE * n, _SIGNIFICANT * by_chance**0.5)
    is_sparse = levels_by_size[-1] * levels_by_size[-2] >= 4 * count
    if is_excess and count >= MIN_GROUPS and (is_sparse or np.gcd.reduce(sizes) > 1):
        return Clusters(point, count, "repeated points"), False
    return None, False


def _by_chance(n: int, *columns: np.ndarray) -> float:
    """The pairs of rows that would be equal in all these columns, if the columns were independent."""
    every = n * (n - 1) / 2
    return every * prod(_pairs(codes) / every for codes in columns)


def _linked(coded: list[tuple[np.ndarray, int]]) -> Clusters | None:
    """Rows that share two finely graded inputs, as those of a design do when they are shuffled or some are lost."""
    n = coded[0][0].size
    fine = [column for column in coded if column[1] >= max(_FINE, n / (2 * len(coded) + 2))]
    pairs = [(_codes(a * levels + b)[0], a, b) for (a, _), (b, levels) in pairwise(fine + fine[:1] * (len(fine) > 2))]
    shared = [both for both, a, b in pairs if _pairs(both) > max(_NEGLIGIBLE * n, 20 * _by_chance(n, a, b))]
    if not shared or (found := _components(shared))[1] < _MIN_LINKED:
        return None
    # The last row of a Sobol block shares only one input with each of the others. Rounded inputs would join too much.
    wider = _components([found[0], *(codes for codes, _ in fine)])
    label, count = wider if 2.2 * wider[1] >= found[1] else found
    varies_within = 1.5 * count < max(int(both.max()) for both in shared)
    # Numbered by their values, so that the order of the rows does not matter.
    least = np.full(count, np.iinfo(np.int64).max)
    np.minimum.at(least, label, fine[0][0] * fine[1][1] + fine[1][0])
    label, understated = least.argsort(kind="stable").argsort()[label], _OF_SHUFFLED_DESIGN if varies_within else 1.0
    kind = "sets of rows that share their inputs" if varies_within else "repeated points"
    return Clusters(label, count, kind, understated=understated)


def _components(columns: list[np.ndarray]) -> tuple[np.ndarray, int]:
    """As `_codes`, for the sets of rows that equal codes in any of these columns join."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n = columns[0].size
    firsts = np.concatenate([np.unique(codes, return_index=True)[1][codes] for codes in columns])
    links = coo_array((np.ones(firsts.size, bool), (np.tile(np.arange(n), len(columns)), firsts)), (n, n))
    count, label = connected_components(links, directed=False)
    return label.astype(np.int64), count
