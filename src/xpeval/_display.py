"""Results as tables, for terminals, notebooks and papers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from html import escape
from typing import NamedTuple

_LATEX = str.maketrans(
    {
        **{c: "\\" + c for c in "#$%&_{}"},
        **{c: "{" + c + "}" for c in "[]*"},  # these would be read as part of the line break before them
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "†": r"\dag{}",
        "‡": r"\ddag{}",
    }
)


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f\x85\u2028\u2029]", " ", text)


def _as_markdown(text: str) -> str:
    # An underscore between letters or digits marks nothing up.
    return re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", escape(_one_line(text), quote=False))


def _as_latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", _one_line(text).translate(_LATEX))


def number(value: object) -> str:
    return f"{float(value):.4g}"  # type: ignore[arg-type]


class Table(NamedTuple):
    """Cells are plain text. The first `n_names` columns name the rows."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    n_names: int = 1

    def _padded(self, cell: Callable[[str], str], least: int = 0) -> list[list[str]]:
        grid = [list(map(cell, row)) for row in (self.header, *self.rows)]
        widths = [max(least, *map(len, column)) for column in zip(*grid, strict=True)]
        return [
            [text.ljust(widths[i]) if i < self.n_names else text.rjust(widths[i]) for i, text in enumerate(row)]
            for row in grid
        ]

    def text(self) -> str:
        return "\n".join([self.title, *("  ".join(row).rstrip() for row in self._padded(_one_line)), *self.notes])

    def markdown(self) -> str:
        header, *rows = self._padded(_as_markdown, 3)
        rule = [":".ljust(len(x), "-") if i < self.n_names else ":".rjust(len(x), "-") for i, x in enumerate(header)]
        table = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
        return "\n\n".join([table, *map(_as_markdown, (self.title, *self.notes))])

    def latex(self) -> str:
        """It needs no package."""
        header, *rows = (" & ".join(row) + r" \\" for row in self._padded(_as_latex))
        columns = ("l" * self.n_names).ljust(len(self.header), "r")
        table = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
        return "\n\n".join(["\n".join(table), *map(_as_latex, (self.title, *self.notes))])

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
