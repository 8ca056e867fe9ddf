"""Results as tables, for terminals, notebooks and papers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
else:
    Axes = Any

_SIZES = {78: r"\small", 86: r"\footnotesize"}
"""About how many characters of a table fit across a page in each font. A wider one gets the next smaller."""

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
        "§": r"\S{}",
        "¶": r"\P{}",
        # pdfLaTeX stops at these, which the names of age bands and doses often hold.
        **{c: f"${name}$" for c, name in zip("≤≥≠−", (r"\leq", r"\geq", r"\neq", "-"), strict=True)},  # noqa: RUF001
        **{c: rf"$\{name}$" for c, name in zip("αβδκμ", ("alpha", "beta", "delta", "kappa", "mu"), strict=True)},
    }
)


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f\x85\u2028\u2029]", " ", text)


def _as_markdown(text: str) -> str:
    # An underscore between letters or digits marks nothing up.
    return re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", escape(_one_line(text), quote=False))


def _as_latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", _one_line(text).translate(_LATEX))


def _with_minus(cell: str) -> str:
    return re.sub(r"(?<![^ (])-(?=\d)", "$-$", cell)


def _joined(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def number(value: object, digits: int = 4) -> str:
    return f"{float(value):.{digits}g}"  # type: ignore[arg-type]


def p_text(pvalue: object) -> str:
    """As journals print it. One that would round up to 0.05 gets the digits that show it to be less."""
    p = float(pvalue)  # type: ignore[arg-type]
    if 0.0495 <= p < 0.05:
        return f"{min(p, 0.0499):.4f}"
    return "NaN" if p != p else "<0.001" if p < 0.001 else f"{p:.3f}"


def p_clause(pvalue: object, name: str = "p") -> str:
    text = p_text(pvalue)
    return f"{name} < {text[1:]}" if text.startswith("<") else f"{name} = {text}"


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

    def latex(self, caption: str | bool = True, label: str | None = None, booktabs: bool = True) -> str:
        if label is not None and (caption is False or not re.fullmatch(r"[A-Za-z0-9:._-]+", label)):
            raise ValueError(f"label={label!r} needs a caption, and only letters, digits and :._- in its text.")
        top, middle, bottom = (r"\toprule", r"\midrule", r"\bottomrule") if booktabs else (r"\hline",) * 3
        table = self._stacked() if self._width() > max(_SIZES) else self
        header, *rows = (
            [*row[: self.n_names], *map(_with_minus, row[self.n_names :])] for row in table._padded(_as_latex)
        )
        lines = [rf"\begin{{tabular}}{{{('l' * self.n_names).ljust(len(header), 'r')}}}", top, _joined(header), middle]
        for i, row in enumerate(rows):
            starts_block = (
                i and row[0].strip() and (table is not self or (self.n_names > 1 and row[0] != rows[i - 1][0]))
            )
            lines += [r"\addlinespace"] * bool(booktabs and starts_block) + [_joined(row)]
        lines += [bottom, r"\end{tabular}"]
        if caption is False:
            return "\n\n".join(["\n".join(lines), *map(_as_latex, (self.title, *self.notes))])
        title = rf"\caption{{{_as_latex(self.title if caption is True else caption)}}}"
        size = next((size for width, size in _SIZES.items() if table._width() <= width), r"\scriptsize")
        notes = [*([] if caption is True else [f"{self.title}."]), *self.notes]
        head = [r"\begin{table}[htbp]", r"\centering", title + (rf"\label{{{label}}}" if label else "")]
        centred = r"\makebox[\linewidth]{%"  # even if it is too wide
        head += [r"\smallskip", size + r"\setlength{\tabcolsep}{4pt}", centred]
        foot = [rf"\par\smallskip{{\footnotesize {_as_latex(note)}\par}}" for note in notes]
        return "\n".join([*head, *lines[:-1], lines[-1] + "}", *foot, r"\end{table}"])

    def _width(self) -> int:
        return sum(len(cell) + 2 for cell in self._padded(str)[0])

    def _stacked(self) -> "Table":
        """With each interval under its estimate."""
        rows: list[Sequence[str]] = []
        for row in self.rows:
            cells = [(x, "", "") if i < self.n_names else x.partition(" (") for i, x in enumerate(row)]
            below = [bracket.strip() + rest for _, bracket, rest in cells]
            rows += [[cell[0] for cell in cells], *[below] * any(below)]
        return self._replace(rows=rows) if len(rows) > len(self.rows) else self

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
