"""Handing the training groups to the splitters inside a model, such as that of a search."""

import inspect
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np

from .._array import ArrayLike, for_host, n_rows, subset, to_host
from ._labels import read_keys
from ._models import Model, declared_task, estimators_in
from ._protocol import grouped_splits
from ._splitter import Split, routing_request
from ._trained import LeakError
from .folds import KFold
from .holdout import HoldOut

_INNER_FOLDS = 5  # scikit-learn's, for cv=None


class _TrainingSet(NamedTuple):
    groups: Any
    y: Any


def _ranks(y: Any) -> np.ndarray:
    """A model may encode or scale `y` before it hands the rows on."""
    return np.unique(() if y is None else for_host(y), return_inverse=True)[1].ravel()


def _is_redrawn(before: Any, after: Any) -> bool:
    """Whether `after` is the `y` of as many rows drawn anew, as in bagging, and not a function of that `before`."""
    old, new = _ranks(before), _ranks(after)
    if not 0 < old.size == new.size or new.max() > old.max() or (old == new).all():
        return False
    if 2 * old.max() > old.size:  # of distinct values, anything is a function
        return bool(np.isin(for_host(after), for_host(before)).all())
    return np.unique(old * old.size + new).size > old.max() + 1


def _first_of_group(groups: ArrayLike) -> bytes:
    """Equal for labels that part the rows alike."""
    _, first, group = np.unique(read_keys(groups, "groups").codes, return_index=True, return_inverse=True)
    return first[group].tobytes()


class _WithGroups:
    """Stands in for an estimator's `cv` during one fit. Most estimators have no way to pass groups on to theirs.

    One inside another's folds sees only some of the rows. It finds those among the `known` training sets.
    """

    def __init__(self, owner: Model, known: list[_TrainingSet]) -> None:
        self.cv, self.known, self.name = owner.cv, known, f"The cv of {type(owner).__name__}"
        self.stratify, self.has_inner = declared_task(owner) == "classifier", len(_owners(owner)) > 1

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    def _groups(self, X: Any, y: Any) -> ArrayLike:
        if X is None:
            return self.known[0].groups
        n = n_rows(X, "X")
        found = [own for own in self.known if len(own.groups) == n]
        found = [own for own in found if not _is_redrawn(own.y, y)]
        if len(found) > 1:
            ranks = _ranks(y)
            found = [own for own in found if np.array_equal(_ranks(own.y), ranks)] or found
        if len(found) != 1 and len({_first_of_group(own.groups) for own in found}) != 1:
            raise LeakError(
                f"{self.name} gets {n:,} rows drawn from the {len(self.known[0].groups):,} training rows, and the "
                "model around it does not pass their groups on. To keep groups whole in the outer folds alone, leave "
                "groups= out and pass cv=list(KFold(5).split(X, y, groups))."
            )
        return found[0].groups

    def _splitter(self, y: Any, groups: ArrayLike) -> Any:
        if hasattr(self.cv, "split"):
            return self.cv
        stratify = self.stratify and y is not None and len(getattr(y, "shape", "n")) == 1
        if isinstance(self.cv, float):
            return HoldOut(self.cv, stratify=stratify, random_state=0)
        return KFold(
            max(2, min(self.cv or _INNER_FOLDS, read_keys(groups, "groups").size)), shuffle=False, stratify=stratify
        )

    def split(self, X: Any, y: Any = None, groups: ArrayLike | None = None) -> Iterator[Split]:
        groups = self._groups(X, y) if groups is None else groups
        for split in grouped_splits(self._splitter(y, groups), X, y, groups, self.name):
            train, test = map(to_host, split)
            if self.has_inner:
                self.known.append(_TrainingSet(subset(groups, train), None if y is None else subset(y, train)))
            yield train, test

    def get_n_splits(self, X: Any = None, y: Any = None, groups: ArrayLike | None = None) -> int:
        groups = self._groups(X, y) if groups is None else groups
        return int(self._splitter(y, groups).get_n_splits(X, y, groups))

    def get_metadata_routing(self) -> Any:
        own = getattr(self.cv, "get_metadata_routing", None)
        return routing_request(self, "split", {}) if own is None else own()


def _splits_rows(estimator: Model) -> bool:
    """Whether its `cv` is a splitter, or is a number or None in a place where scikit-learn takes a splitter too."""
    settings = getattr(estimator, "__dict__", {})
    cv = settings.get("cv", "")
    if hasattr(cv, "split"):
        return not isinstance(cv, str)
    takes_splitter = "cv_object" in getattr(estimator, "_parameter_constraints", {}).get("cv", ())
    return takes_splitter and isinstance(cv, Integral | float | None) and not settings.get("store_cv_results")


def _owners(model: Model) -> list[Model]:
    return list(filter(_splits_rows, estimators_in(model)))


def _names_groups(model: Model) -> bool:
    try:
        return "groups" in inspect.signature(model.fit).parameters
    except ValueError:  # a compiled method without a signature
        return False


def _is_routed_groups(model: Model) -> bool:
    is_on = "sklearn" in sys.modules and sys.modules["sklearn"].get_config()["enable_metadata_routing"]
    if not is_on or not hasattr(model, "get_metadata_routing"):
        return False
    try:
        return bool(model.get_metadata_routing().consumes("fit", ["groups"]))
    except NotImplementedError:  # one of its parts does not route
        return False


def uses_groups(model: Model) -> bool:
    return hasattr(model, "fit") and (bool(_owners(model)) or _names_groups(model) or _is_routed_groups(model))


@contextmanager
def given_groups(
    model: Model, y: Any, groups: ArrayLike | None, params: Mapping[str, Any]
) -> Iterator[Mapping[str, Any]]:
    """Within this, the model's splitters keep `groups` whole. It gives the keywords for `fit`."""
    if groups is None:
        yield params
        return
    owners, known = _owners(model), [_TrainingSet(for_host(groups), y)]
    originals = [(owner, owner.cv) for owner in owners]
    for owner, stand_in in [(owner, _WithGroups(owner, known)) for owner in owners]:
        owner.cv = stand_in
    try:
        yield {"groups": groups, **params} if _names_groups(model) or _is_routed_groups(model) else params
    finally:
        for owner, cv in originals:
            owner.cv = cv
