"""Handing the training groups to the splitters inside a model, such as that of a search."""

import inspect
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from numbers import Integral
from typing import Any

from .._array import ArrayLike, for_host, n_rows, to_host
from ._labels import read_keys
from ._models import Model, declared_task, estimators_in
from ._protocol import grouped_splits
from ._splitter import Split, routing_request
from ._trained import LeakError
from .folds import KFold
from .holdout import HoldOut

_INNER_FOLDS = 5  # scikit-learn's, for cv=None


class _WithGroups:
    """Stands in for an estimator's `cv` during one fit. Most estimators have no way to pass groups on to theirs."""

    def __init__(self, owner: Model, groups: ArrayLike) -> None:
        self.cv, self.groups, self.name = owner.cv, groups, f"The cv of {type(owner).__name__}"
        self.stratify = declared_task(owner) == "classifier"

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
        groups = self.groups if groups is None else groups
        if n_rows(X, "X") != len(groups):
            raise LeakError(
                f"{self.name} gets {n_rows(X, 'X'):,} of the {len(groups):,} training rows, and the model around it "
                "does not pass their groups on. Enable scikit-learn's metadata routing, if that model supports it. Or "
                "to keep groups whole in the outer folds alone, leave groups= out and pass cv=list(KFold(5).split(X, y, groups))."
            )
        splits = grouped_splits(self._splitter(y, groups), X, y, groups, self.name)
        return ((to_host(train), to_host(test)) for train, test in splits)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: ArrayLike | None = None) -> int:
        groups = self.groups if groups is None else groups
        return int(self._splitter(y, groups).get_n_splits(X, y, groups))

    def get_metadata_routing(self) -> Any:
        return routing_request(self, "split", {"groups": True})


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


def _is_routing() -> bool:
    return "sklearn" in sys.modules and sys.modules["sklearn"].get_config()["enable_metadata_routing"]


def _is_routed_groups(model: Model) -> bool:
    if not _is_routing() or not hasattr(model, "get_metadata_routing"):
        return False
    try:
        return bool(model.get_metadata_routing().consumes("fit", ["groups"]))
    except NotImplementedError:  # one of its parts does not route
        return False


def uses_groups(model: Model) -> bool:
    return hasattr(model, "fit") and (bool(_owners(model)) or _names_groups(model) or _is_routed_groups(model))


@contextmanager
def given_groups(model: Model, groups: ArrayLike | None, params: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """Within this, the model's splitters keep `groups` whole. It gives the keywords for `fit`."""
    if groups is None:
        yield params
        return
    originals = [(owner, owner.cv) for owner in _owners(model)]
    routing: AbstractContextManager[Any] = nullcontext()
    # A splitter inside another's folds sees only some of the rows, and only routing can cut the groups to match.
    if not params and "sklearn" in sys.modules and any(len(_owners(owner)) > 1 for owner, _ in originals):
        routing = sys.modules["sklearn"].config_context(enable_metadata_routing=True)
    for owner, _ in originals:
        owner.cv = _WithGroups(owner, for_host(groups))
    try:
        with routing:
            yield {"groups": groups, **params} if _names_groups(model) or _is_routed_groups(model) else params
    finally:
        for owner, cv in originals:
            owner.cv = cv
