"""scikit-learn's text report of precision, recall and F1."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

from .._array import to_host
from .._intake import Label, LabelOptions, as_count, as_flag
from .._states import Counts, CountState
from .._undefined import warn
from ._averages import Average, Averaged, ZeroDivision, check_rate_options, chosen_classes, class_list
from ._declare import Definition, table
from .rates import F1, PRECISION, RECALL
from .tables import rates_and_support

MAX_DIGITS = 100
_COLUMNS = ("precision", "recall", "f1-score", "support")

Line = tuple[str, list[Any]]


def _lines(
    counts: Counts, labels: tuple[Label, ...] | None, names: Sequence[str] | None, zero_division: ZeroDivision
) -> tuple[list[Line], list[Line]]:
    """A line for each class, and a line for each average."""

    def scores(average: Average, zero_division: ZeroDivision) -> list[Any]:
        rates = [Averaged(rate, average, labels, zero_division) for rate in (PRECISION, RECALL, F1)]
        return [to_host(x).tolist() for x in rates_and_support(rates, counts) if x is not None]

    classes = class_list(*chosen_classes(counts, labels, each=True))
    if names is not None and len(names) != len(classes):
        message = f"target_names has {len(names)} entries, but there are {len(classes)} classes. Pass one for each."
        if labels is None:
            raise ValueError(message + " To include classes that do not occur, pass labels= too.")
        warn(message, UserWarning)
    columns = scores(None, zero_division)
    by_class = [(str(name), row) for name, *row in zip(classes if names is None else names, *columns, strict=False)]

    seen = chosen_classes(counts, None)[1]
    covers_all = seen is not None and (labels is None or {*class_list(counts, seen)} <= {*labels})
    headings: dict[Average, str] = {
        "micro": "accuracy" if covers_all else "micro avg",
        "macro": "macro avg",
        "weighted": "weighted avg",
    }
    quiet = 0.0 if zero_division == "warn" else zero_division  # the classes have had their warnings
    averages = [(heading, [*scores(average, quiet), sum(columns[3])]) for average, heading in headings.items()]
    if counts.multilabel:
        averages.append(("samples avg", [*scores("samples", zero_division), sum(columns[3])]))
    return by_class, averages


def _as_dict(by_class: list[Line], averages: list[Line]) -> dict[str, Any]:
    report: dict[str, Any] = {
        name: dict(zip(_COLUMNS, map(float, row), strict=True)) for name, row in by_class + averages
    }
    if averages[0][0] == "accuracy":
        report["accuracy"] = averages[0][1][0]
    return report


def _as_text(by_class: list[Line], averages: list[Line], digits: int) -> str:
    width = max(digits, *(len(name) for name, _ in by_class + averages))

    def line(name: str, cells: Sequence[str]) -> str:
        return f"{name:>{width}} " + "".join(f" {cell:>9}" for cell in cells) + "\n"

    def block(lines: list[Line], are_averages: bool) -> str:
        text = ""
        for name, (*rates, support) in lines:
            cells = [f"{rate:.{digits}f}" for rate in rates]
            text += line(name, [*(["", "", cells[2]] if are_averages and name == "accuracy" else cells), str(support)])
        return text

    return "\n".join([line("", _COLUMNS), block(by_class, False), block(averages, True)])


@table("labels")
def classification_report(
    *,
    target_names: Sequence[str] | None = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: ZeroDivision = "warn",
    pos_label: Label = None,
    **options: Unpack[LabelOptions],
) -> Definition:
    """Precision, recall, F1 and support for each class, with averages.

    Inputs are as in `precision_score`.

    Parameters
    ----------
    target_names : sequence of str, optional
        A name to show for each class. A multilabel data frame's column names are the default.
    digits : int
        Decimal places in the text, up to 100.
    output_dict : bool
        Whether to return the numbers in place of the text.

    Returns
    -------
    report : str or dict
        The dict holds Python floats, by class or average, and then by measure.

    >>> classification_report(["a", "a", "b"], ["a", "b", "b"], output_dict=True)["a"]["recall"]
    0.5
    """
    check_rate_options(None, zero_division)
    digits, output_dict = as_count("digits", digits, 0), as_flag("output_dict", output_dict)
    if digits > MAX_DIGITS:
        raise ValueError(
            f"digits={digits:,} is over the limit of {MAX_DIGITS}. For exact values, pass output_dict=True."
        )
    state = CountState(pos_label, samplewise=None, **options)

    def report(counts: Counts) -> str | dict[str, Any]:
        counts = replace(counts.wide(), rows=counts.rows, declared=counts.declared) if counts.weighted else counts
        lines = _lines(counts, state.labels, target_names, zero_division)
        return _as_dict(*lines) if output_dict else _as_text(*lines, digits)

    return Definition(state, report)
