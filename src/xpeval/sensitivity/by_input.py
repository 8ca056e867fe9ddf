"""Results with a row for each input, or for each output and input."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._array import Array, Device, namespace, to_host
from .._display import Table, Tabular, number

ENDS = ("", "_low", "_high")
"""The suffixes of an estimate's field, and of those for its interval."""


@dataclass(frozen=True, repr=False, eq=False)
class ByInput(Tabular):
    names: list[Any]
    """The inputs, in the order of every array's inputs axis."""
    output_names: list[Any] | None
    """With several outputs, their names. Arrays that depend on the output then start with an axis for them."""

    @abstractmethod
    def _columns(self) -> dict[str, Array]:
        """The `([outputs,] inputs)` arrays that make the table."""

    def _with_ends(self, *names: str) -> dict[str, Array]:
        """These fields, each followed by the ends of its interval."""
        return {name + end: getattr(self, name + end) for name in names for end in ENDS}

    def to_pandas(self) -> Any:
        """The table's columns, unrounded.

        Returns
        -------
        pandas.DataFrame
            With a row for each input in the order given, or for each output and input.
        """
        import pandas as pd

        index = pd.Index(self.names, name="input", tupleize_cols=False)
        if self.output_names is not None:
            index = pd.MultiIndex.from_product([self.output_names, index], names=["output", "input"])
        return pd.DataFrame({name: to_host(x).ravel() for name, x in self._columns().items()}, index=index)

    def _ranked(
        self, title: str, by: Array, notes: Sequence[str] = (), remark: Callable[[int, int], str] | None = None
    ) -> Table:
        """The table, from the largest of `by` down within each output. `remark(output, input)` ends a row."""
        columns = {name: self._rows(x) for name, x in self._columns().items()}
        rows = []
        for output, keys in enumerate(self._rows(by)):
            lead = [] if self.output_names is None else [str(self.output_names[output])]
            for i in np.argsort(-keys, kind="stable"):
                cells = [number(x[output, i]) for x in columns.values()]
                rows.append([*lead, str(self.names[i]), *cells, *([remark(output, i)] if remark else [])])
        lead = [] if self.output_names is None else ["output"]
        header = [*lead, "input", *map(_heading, columns), *([""] if remark else [])]
        return Table(title, header, rows, notes)

    def _rows(self, x: Array) -> np.ndarray:
        return to_host(x).reshape(-1, len(self.names))


def _heading(field: str) -> str:
    return field.rpartition("_")[2] if field.endswith(("_low", "_high")) else field.replace("_", " ")


def exporter(device: Device, output_names: list[Any] | None) -> Callable[[Array], Array]:
    """Hands over arrays that start with an axis for the outputs, which a single output does without."""
    return lambda x: device.export(x if output_names is not None else x[0, ...])


def stacked(arrays: Sequence[Array]) -> Array:
    return arrays[0][None, ...] if len(arrays) == 1 else namespace(arrays[0]).stack(arrays)
