"""Tables as shaded cells: the confusion matrix above all."""

from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any, Literal, Unpack

import numpy as np

from .. import metrics
from .._array import ArrayLike
from .._docstrings import documented
from .._intake import Label, LabelOptions
from ..metrics._declare import DECLARED
from ._canvas import Axes, Size, canvas, check_panels, inches, panels, starts_row
from ._predictions import apply, models
from ._text import PLAIN, label, name_ticks
from ._thinning import floats

MAX_CLASSES = 2048
_SHARES = {None: "Count", "true": "Share of the true class", "pred": "Share of the predicted class", "all": "Share"}


@documented()
def confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike | Mapping[Any, ArrayLike],
    *,
    ax: Axes | None = None,
    normalize: Literal["true", "pred", "all"] | None = None,
    display_labels: Sequence[Any] | None = None,
    pos_label: Label = None,
    sample_weight: ArrayLike | None = None,
    **options: Unpack[LabelOptions],
) -> Axes:
    """The confusion matrix, with true classes as rows, and the numbers in the cells wherever they would be legible.

    Parameters
    ----------
    y_pred : array, or dict of arrays
        As in `xpeval.confusion_matrix`. A dict of models gives a panel for each, on one colour scale.
    normalize : {"true", "pred", "all"}, optional
        Divides by the sum of each row, of each column or of everything.
    display_labels : sequence, optional
        A name to show for each class.
    **options
        The metric's own, such as `labels=` and `threshold=`.

    Returns
    -------
    ax : matplotlib.axes.Axes
        Of the first panel.

    >>> [cell.get_text() for cell in confusion_matrix(["a", "a", "b"], ["a", "b", "b"]).texts]
    ['1', '1', '0', '1']
    """
    if isinstance(display_labels, Mapping | Set):
        raise TypeError(
            f"display_labels is a {type(display_labels).__name__}. Pass a list of names, and the classes in the same "
            "order as labels=."
        )
    check_panels(len(y_pred) if isinstance(y_pred, Mapping) else 1, "Pass fewer models.")
    given = dict(options, normalize=normalize, pos_label=pos_label, sample_weight=sample_weight)
    DECLARED[metrics.confusion_matrix].check_keywords(given)
    found = []
    for model in models(metrics.confusion_matrix, y_true, y_pred, **given):
        with model.rows.device.scope():
            records: Any = model.records(metrics.confusion_matrix)
            _check_classes(len(records.classes))  # before their table is made
            found.append((model.name, model.rows.device, records.summary()))
    classes = found[0][2].classes.tolist()
    if any(confusion.classes.tolist() != classes for *_, confusion in found):
        classes = sorted({c for *_, confusion in found for c in confusion.classes.tolist()})
    _check_classes(len(classes))
    names = classes if display_labels is None else list(display_labels)
    if len(names) != len(classes):
        raise ValueError(
            f"display_labels has {len(names)} entries, but there are {len(classes)} classes. Pass one for each. "
            "To include classes that do not occur, pass labels= too."
        )
    matrices = []
    for _, device, confusion in found:
        with device.scope():
            matrices.append(floats(apply(metrics.confusion_matrix, confusion.select(classes), normalize=normalize)))

    top = max(matrix.max() for matrix in matrices)
    whole = all((matrix % 1 == 0).all() for matrix in matrices) or top >= 1000
    spec = ".2f" if normalize else ",.0f" if whole else ".3g"

    def text(value: float) -> str:
        if value == 0 and len(classes) > 10:  # so that the few errors among many classes stand out
            return ""
        return "<.01" if normalize and 0 < value < 0.005 else format(value, spec)

    side = np.clip(len(classes) * max(0.3, 0.085 * len(text(top))), 2.8, 10 if len(found) == 1 else 7)
    with canvas(ax, (side, side)) as ax:
        axes = panels(ax, len(found), 4)
        for panel, (name, *_), matrix in zip(axes, found, matrices, strict=True):
            image = cells(panel, matrix, matrix, text, names, names, (side, side), (0, top or 1))
            label(panel, "Predicted class", "True class", "" if name is None else name, int(11 * side))
            if not starts_row(panel, axes):
                panel.set_ylabel("")
                panel.tick_params(labelleft=False)
        colour_bar(axes[-1], image, _SHARES[normalize] if sample_weight is None or normalize else "Weight", side)
    return ax


def _check_classes(n: int) -> None:
    if n > MAX_CLASSES:
        raise ValueError(f"There are {n:,} classes, over the limit of {MAX_CLASSES:,} for a plot. Pass fewer labels=.")


def cells(
    ax: Axes,
    values: np.ndarray,
    shown: np.ndarray,
    text: Callable[[float], str],
    rows: Sequence[Any],
    columns: Sequence[Any],
    size: Size,
    limits: tuple[float, float],
    cmap: str = "Blues",
) -> Any:
    """An image of `values` between `limits`, with `shown` written in the cells."""
    image = ax.imshow(values, cmap=cmap, vmin=limits[0], vmax=limits[1], aspect="auto")
    ax.grid(False)
    width, height = 72 * np.array(inches(ax, size)) / values.shape[::-1]  # of a cell, in points
    points = float(np.clip(0.8 * min(width, height), 6, 10))
    name_ticks(ax.yaxis, rows, int(len(rows) * height / 7), fontsize=points)
    slanted = 0.62 * points * max(len(str(name)) for name in columns) > width
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    name_ticks(ax.xaxis, columns, int(len(columns) * width / 9), fontsize=points, **slant)
    if min(width, height) < 8:
        return image
    texts = {at: written for at, value in np.ndenumerate(shown) if (written := text(value))}
    points = min(11, 0.7 * height, 1.45 * width / max(map(len, texts.values()), default=1))
    is_dark = image.to_rgba(values)[..., :3] @ [0.3, 0.59, 0.11] < 0.5
    for (i, j), written in texts.items() if points >= 4.5 else ():
        ink = "white" if is_dark[i, j] and values[i, j] == values[i, j] else "black"
        ax.text(j, i, written, ha="center", va="center", color=ink, fontsize=points, in_layout=False, **PLAIN)
    return image


def colour_bar(ax: Axes, image: Any, name: str, width: float) -> Any:
    """Beside `ax`, which is about `width` inches wide."""
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1 + 0.12 / width, 0, 0.15 / width, 1)), label=name)
    bar.ax.tick_params(labelsize="small")
    return bar
