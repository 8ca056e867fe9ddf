"""What the splitters share: scikit-learn's protocol, and reading the data to be split."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from .._array import (
    Array,
    ArrayLike,
    Device,
    as_index,
    export_pairs,
    has_time_index,
    is_chunked,
    locate,
    n_rows,
    namespace,
    on_host,
    place,
    shuffles_behind,
    subset,
    tally,
    unsettled_order,
)
from .._intake import as_generator, refuse_misaligned
from ..uncertainty.engine import RandomState as RandomState
from ._labels import Labels, read_keys
from ._trained import LeakError

Split = tuple[Array, Array]
"""The indices of the training rows and of the test rows."""


def draw_seed(random_state: RandomState) -> int:
    return int(as_generator(random_state).integers(2**62))


def as_flag(name: str, value: object, mend: str = "") -> bool:
    if not isinstance(value, bool | np.bool):
        raise TypeError(f"{name} is a {type(value).__name__}. Pass True or False.{mend}")
    return bool(value)


def in_memory(**data: Any) -> list[Any]:
    """Each argument, computed if it is a Dask collection: a fit takes rows from all its parts."""
    for name, x in data.items():
        if shuffles_behind(x):
            raise unsettled_order(name)
    return [x.compute() if is_chunked(x) else x for x in data.values()]


def common_length(**arrays: Any) -> int:
    """The number of rows of every array that is not None. Their indexes must not disagree on the order."""
    (first, n), *others = [(name, n_rows(x, name)) for name, x in arrays.items() if x is not None] or [("X", 0)]
    for name, length in others:
        if length != n:
            raise ValueError(f"{first} has {n:,} rows, but {name} has {length:,}. Pass one entry for each row in both.")
    if n == 0:
        raise ValueError(f"{first} is empty. Pass at least two rows to split.")
    refuse_misaligned(arrays)
    return n


def time_indexed(**arrays: Any) -> str | None:
    """The name of the first array whose rows are labelled with times."""
    return next((name for name, x in arrays.items() if has_time_index(x)), None)


def refuse_unsorted_times(**arrays: Any) -> None:
    if (name := time_indexed(**arrays)) and not has_time_index(arrays[name], rising=True):
        raise ValueError(
            f"{name} has a time index that is not in order, so TimeSeriesSplit would train on rows later than those it "
            "tests. Call .sort_index() on X and y first, with level= if the times are one level of several."
        )


def refuse_shared_groups(groups: Labels, split: Split, name: str) -> None:
    train, test = (tally((subset(groups.codes, rows),), (groups.size,)) > 0 for rows in split)
    if shared := int(namespace(train).sum(as_index(train & test))):
        raise LeakError(
            f"{name} puts {shared:,} of the {groups.size:,} groups on both sides, so the model would be tested on "
            "groups that it has trained on. Use a splitter that keeps groups whole, such as xpeval.KFold(5), or leave "
            "groups= out if they may be shared."
        )


def routing_request(owner: object, method: str, requests: Mapping[str, bool | str | None]) -> Any:
    """What `method` asks of scikit-learn's metadata routing. Only scikit-learn calls for this."""
    from sklearn.utils.metadata_routing import MetadataRequest

    request = MetadataRequest(owner=type(owner).__name__)
    for name, alias in requests.items():
        getattr(request, method).add_request(param=name, alias=alias)
    return request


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
    _groups_request: bool | str | None = True

    def split(self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None) -> Iterator[Split]:
        """Yield `(train, test)`: int64 row indices on the device of `X`, made one pair at a time.

        Parameters
        ----------
        X : array, data frame, sparse matrix or list of n rows
            Only its length and its device matter.
        y : array of shape (n,), optional
            Class labels, for stratifying.
        groups : array of shape (n,), optional
            A label for each row. No group is on both sides of a split.
        """
        n, device = common_length(X=X, y=y, groups=groups), locate(X if X is not None else y)
        if self.stratify and y is None:
            raise ValueError("stratify=True needs the class labels. Pass them, as in split(X, y).")
        with device.scope():
            classes = read_keys(y, "y", device.like) if self.stratify and y is not None else None
            sample = Sample(
                n, device.like, classes, None if groups is None else read_keys(groups, "groups", device.like)
            )
        self._check(sample)
        splits = self._splits(sample)
        if not on_host(device.like):
            splits = _within(device, splits)
        return export_pairs(device, splits, n) if device.is_converted else splits

    @abstractmethod
    def get_n_splits(
        self, X: ArrayLike | None = None, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> int:
        """How many pairs `split` yields."""

    def set_split_request(self, *, groups: bool | str | None) -> Self:
        """Under scikit-learn's metadata routing, say whether to be passed `groups`, as by default, or by which name."""
        self._groups_request = groups
        return self

    def get_metadata_routing(self) -> Any:
        """For scikit-learn."""
        return routing_request(self, "split", {"groups": self._groups_request})

    def _check(self, sample: Sample) -> None:
        if sample.n_units < 2:
            raise ValueError(f"{type(self).__name__} cannot split {sample.units}. Pass at least 2.")

    @abstractmethod
    def _splits(self, sample: Sample) -> Iterator[Split]: ...

    def __repr__(self) -> str:
        settings = (f"{name}={value!r}" for name, value in vars(self).items() if not name.startswith("_"))
        return f"{type(self).__name__}({', '.join(settings)})"
