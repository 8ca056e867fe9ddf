"""Inputs that move together, and share one result."""

from collections.abc import Mapping
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from .._intake import listing
from ._inputs import position, refuse_reordered


class InputGroups(NamedTuple):
    names: list[Any]
    group: np.ndarray
    """`(inputs,)`: the position in `names` of each input's group."""

    def members(self, index: int) -> list[int]:
        return np.flatnonzero(self.group == index).tolist()


def read_input_groups(given: Any, names: list[Any]) -> InputGroups:
    if given is None:
        return InputGroups(names, np.arange(len(names)))
    if isinstance(given, str) or not hasattr(given, "__len__"):
        raise TypeError(f"input_groups={given!r} is not valid. Pass a dict from each group's name to its inputs.")
    if not isinstance(given, Mapping):
        refuse_reordered(given, names, "input_groups")
        labels = given.tolist() if hasattr(given, "tolist") else list(islice(given, len(names) + 1))
        if len(labels) != len(names) or any(isinstance(label, list | tuple | set) for label in labels):
            raise ValueError(
                f"input_groups={listing(labels)} is not one group name for each of the {len(names)} inputs. "
                "Pass that, or a dict from each group's name to its inputs."
            )
        numbers = {label: i for i, label in enumerate(dict.fromkeys(labels))}
        return InputGroups(list(numbers), np.array([numbers[label] for label in labels]))

    group = np.full(len(names), -1)
    for index, (name, keys) in enumerate(given.items()):
        keys = [keys] if isinstance(keys, str) or not hasattr(keys, "__len__") else list(keys)
        if not keys:
            raise ValueError(f"input_groups has no input in {name!r}. Give it one, or leave it out.")
        for column in (position(key, names, "input_groups") for key in keys):
            if group[column] >= 0:
                raise ValueError(f"input_groups lists the input {names[column]!r} twice. Put it in one group.")
            group[column] = index
    (alone,) = np.nonzero(group < 0)
    group[alone] = len(given) + np.arange(alone.size)
    if clashes := [names[i] for i in alone if names[i] in given]:
        raise ValueError(f"input_groups has a group named {clashes[0]!r}, like an input outside it. Rename the group.")
    return InputGroups([*given, *(names[i] for i in alone)], group)


def name_groups(group: np.ndarray, n_groups: int, given: Any, names: list[Any]) -> list[Any]:
    """Names for the groups that a design shows, in which an input that never moves has the group -1."""
    declared = read_input_groups(given, names)
    moving = group >= 0
    pairs = sorted(set(zip(group[moving].tolist(), declared.group[moving].tolist(), strict=True)))
    by_group = dict(pairs)
    if not len(pairs) == len(by_group) == len(set(by_group.values())):
        found = {index: [names[i] for i in np.flatnonzero(group == index)] for index in by_group}
        if given is not None:
            raise ValueError(
                f"input_groups differs from the groups that move together in X, which are {listing(found.values())}. "
                "Pass the input_groups with which X was sampled, or leave it out."
            )
        named = {
            index: inputs[0] if len(inputs) == 1 else " + ".join(map(str, inputs)) for index, inputs in found.items()
        }
    else:
        named = {index: declared.names[own] for index, own in pairs}
    # Groups that never move are alike, so they take the remaining names in order.
    used = {own for _, own in pairs}
    spare = (name for own, name in enumerate(declared.names) if own not in used)
    return [named[index] if index in named else next(spare, f"constant {index}") for index in range(n_groups)]
