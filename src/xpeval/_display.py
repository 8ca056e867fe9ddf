"""Results as tables, for terminals and notebooks."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from html import escape
from typing import NamedTuple


def number(value: object) -> str:
    return f"{float(value):.4g}"  # type: ignore[arg-type]


class Table(NamedTuple):
    """Cells are plain text. The first column names the rows."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()

    def text(self) -> str:
        grid = [self.header, *self.rows]
        first, *widths = (max(map(len, column)) for column in zip(*grid, strict=True))
        lines = ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]).rstrip() for row in grid]
        return "\n".join([self.title, *lines, *self.notes])

    def html(self) -> str:
        def line(tag: str, cells: Sequence[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(line("td", row) for row in self.rows)
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        # The classes keep a notebook's MathJax from reading dollar signs in names as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><table><caption>{escape(self.title)}</caption>'
            f"<thead>{line('th', self.header)}</thead><tbody>{body}</tbody></table>{notes}</div>"
        )


class Tabular(ABC):
    """A result that prints as its table. Dataclasses need `repr=False` to inherit that."""

    @abstractmethod
    def _table(self) -> Table: ...

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()
