"""What the splitters share: scikit-learn's protocol, and reading the data to be split."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._array import Array, ArrayLike, Device, as_index, export_pairs, locate, n_rows, on_host, place, subset
from .._intake import as_generator
from ..uncertainty.engine import RandomState as RandomState
from ._labels import Labels, read_keys

Split = tuple[Array, Array]
"""The indices of the training rows and of the test rows."""


def draw_seed(random_state: RandomState) -> int:
    return int(as_generator(random_state).integers(2**62))


def as_flag(name: str, value: object, mend: str = "") -> bool:
    if not isinstance(value, bool | np.bool):
        raise TypeError(f"{name} is a {type(value).__name__}. Pass True or False.{mend}")
    return bool(value)


def common_length(**arrays: Any) -> int:
    """The number of rows of every array that is not None."""
    (first, n), *others = [(name, n_rows(x, name)) for name, x in arrays.items() if x is not None] or [("X", 0)]
    for name, length in others:
        if length != n:
            raise ValueError(f"{first} has {n:,} rows, but {name} has {length:,}. Pass one entry for each row in both.")
    if n == 0:
        raise ValueError(f"{first} is empty. Pass at least two rows to split.")
    return n


class Sample(NamedTuple):
    """The data to be split. Its *units* are the groups if it has them, and otherwise the rows."""

    n_rows: int
    like: Array
    classes: Labels | None
    groups: Labels | None

    @property
    def n_units(self) -> int:
        return self.n_rows if self.groups is None else self.groups.size

    @property
    def units(self) -> str:
        """For messages."""
        return f"{self.n_units:,} {'row' if self.groups is None else 'group'}{'s' * (self.n_units != 1)}"

    def by_row(self, of_unit: Array) -> Array:
        """A value for each unit, as one for each row."""
        if self.groups is None:
            return of_unit
        of_unit = place(of_unit, self.like) if isinstance(of_unit, np.ndarray) else of_unit
        return subset(of_unit, as_index(self.groups.codes))


def _within(device: Device, splits: Iterator[Split]) -> Iterator[Split]:
    while True:
        with device.scope():  # left before each yield, so that the caller's code never runs inside it
            split = next(splits, None)
        if split is None:
            return
        yield split


class Splitter(ABC):
    """A splitter draws its seed when it is made, so that it gives every learner the same splits."""

    stratify = False

    def split(self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None) -> Iterator[Split]:
        """Yield `(train, test)`: int64 row indices on the device of `X`, made one pair at a time.

        `y` is `(n,)` class labels, for stratifying. `groups` is `(n,)` labels, and no group is on both sides.
        """
        n, device = common_length(X=X, y=y, groups=groups), locate(X if X is not None else y)
        if self.stratify and y is None:
            raise ValueError("stratify=True needs the class labels. Pass them, as in split(X, y).")
        with device.scope():
            classes = read_keys(y, "y", device.like) if self.stratify else None
            sample = Sample(
                n, device.like, classes, None if groups is None else read_keys(groups, "groups", device.like)
            )
        self._check(sample)
        splits = self._splits(sample)
        if not on_host(device.like):
            splits = _within(device, splits)
        return export_pairs(device, splits) if device.is_converted else splits

    @abstractmethod
    def get_n_splits(self, X: ArrayLike = None, y: ArrayLike = None, groups: ArrayLike = None) -> int:
        """How many pairs `split` yields."""

    def _check(self, sample: Sample) -> None:
        if sample.n_units < 2:
            raise ValueError(f"{type(self).__name__} cannot split {sample.units}. Pass at least 2.")

    @abstractmethod
    def _splits(self, sample: Sample) -> Iterator[Split]: ...

    def __repr__(self) -> str:
        settings = (f"{name}={value!r}" for name, value in vars(self).items() if not name.startswith("_"))
        return f"{type(self).__name__}({', '.join(settings)})"
