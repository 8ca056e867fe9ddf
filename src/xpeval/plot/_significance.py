"""Plots of tests: an effect against its null value, and learners by mean rank."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._display import number, p_clause
from ..significance import AucInterval, FriedmanResult, NemenyiResult, SignificanceResult
from ._canvas import Axes, canvas, inches, is_ours
from ._rows import figures, intervals, name_rows, size_for
from ._style import BLUE, GUIDE, RED, ink
from ._text import PLAIN, label, legend, percent, wrapped
from ._thinning import floats


def draw_effect(result: SignificanceResult, ax: Axes | None) -> Axes:
    title = f"{result.test}: {p_clause(result.pvalue)}"
    return _one_interval(result, ax, result.effect, result.null_value, "Null hypothesis", title)


def draw_auc(result: AucInterval, ax: Axes | None) -> Axes:
    return _one_interval(result, ax, "roc_auc", 0.5, "Chance", f"Area under the ROC curve ({result.method})")


def _one_interval(
    result: SignificanceResult | AucInterval, ax: Axes | None, effect: str, null: float, null_name: str, title: str
) -> Axes:
    estimate, low, high = (float(x) for x in (result.estimate, result.low, result.high))
    known = [x for x in (estimate, low, high, null) if np.isfinite(x)]
    margin = 0.25 * np.ptp(known) or 0.1
    ends = np.clip([low, high], min(known) - margin, max(known) + margin)
    with canvas(ax, size_for(1)) as ax:
        name = f"{number(estimate)} ({number(low)}, {number(high)})"
        intervals(ax, [0], [estimate], ends[:1], ends[1:], label=name)
        for end, shown, arrow in zip((low, high), ends, "<>", strict=True):
            if np.isinf(end):
                ax.plot(shown, 0, arrow, color=BLUE)
        ax.axvline(null, label=null_name, **GUIDE)
        name_rows(ax, [effect])
        label(ax, f"Estimate ({percent(result.confidence_level)} interval)", "Effect", title)
        legend(ax, beside=True)
    return ax


def draw_ranks(result: FriedmanResult, ax: Axes | None) -> Axes:
    ranks = floats(result.mean_ranks)
    order, k = np.argsort(ranks, kind="stable"), ranks.size
    with canvas(ax, size_for(k)) as ax:
        intervals(ax, np.arange(k), ranks[order], np.full(k, (k + 1) / 2), ranks[order])
        ax.axvline((k + 1) / 2, **GUIDE)
        name_rows(ax, [result.names[i] for i in order])
        figures(ax, [f"{rank:.2f}" for rank in ranks[order]])
        ax.set(xlim=(0.8, k + 0.2), xticks=range(1, k + 1, -(-k // 12)))
        title = f"Friedman test on {result.n_datasets} data sets: {p_clause(result.pvalue)}"
        label(ax, "Mean rank (1 is best)", "Learner", title)
    return ax


def cliques(ranks: np.ndarray, critical: float) -> list[tuple[int, int]]:
    """The first and last of each longest run of rising `ranks` in which no two differ."""
    last = np.searchsorted(ranks, ranks + critical, side="right") - 1
    return [(i, int(j)) for i, j in enumerate(last) if j > i and (i == 0 or j > last[i - 1])]


def draw_critical_difference(result: NemenyiResult, ax: Axes | None) -> Axes:
    """Demšar's diagram. Heights are in rows of text, down from the axis of ranks."""
    ranks, critical = floats(result.mean_ranks), float(result.critical_difference)
    order, k = np.argsort(ranks, kind="stable"), ranks.size
    ranks, names = ranks[order], [f"{wrapped(result.names[i])} ({ranks[i]:.2f})" for i in order]
    runs, spacing = cliques(ranks, critical), 1 + 0.7 * max(name.count("\n") for name in names)
    first_row = 1.2 + 0.45 * len(runs)
    ruler = first_row + spacing * ((k + 1) // 2) + 0.6
    with canvas(ax, (float(np.clip(0.45 * k, 4, 9)), min(0.24 * (ruler + 0.5), 30))) as ax:
        left, right = 1 - 0.04 * k, max(k, 1 + critical) + 0.04 * k
        _leaders(ax, ranks, names, (left, right), first_row, spacing)
        for row, (i, j) in enumerate(runs):
            ends = [ranks[i] - 0.008 * k, ranks[j] + 0.008 * k]
            ax.plot(ends, [0.6 + 0.45 * row] * 2, color=RED, linewidth=3.5, solid_capstyle="round", gid=f"run-{row}")
        ax.plot([1, 1 + critical], [ruler] * 2, "|-", color=RED, markersize=7)
        text = f"Critical difference {critical:.2f} (alpha = {result.alpha:g})"
        ax.text(1, ruler - 0.35, text, fontsize="small", **PLAIN)
        if not is_ours(ax):  # the names must then fit inside the axes
            share = min(0.35, 0.55 * 9 * max(map(len, names)) / (72 * inches(ax)[0]))
            left, right = np.array([left, right]) + np.array([-1, 1]) * (right - left) * share / (1 - 2 * share)
        ax.set(xlim=(left, right), ylim=(ruler + 0.5, 0), xticks=range(1, k + 1, -(-k // 20)), yticks=[])
        ax.xaxis.tick_top()
        ax.xaxis.set_label_position("top")
        ax.spines[["left", "right", "bottom"]].set_visible(False)
        ax.spines["top"].set(visible=True, bounds=(1, k))
        ax.grid(False)
        label(ax, "Mean rank (1 is best)", "")
    return ax


def _leaders(
    ax: Axes, ranks: np.ndarray, names: Sequence[str], sides: tuple[float, float], first_row: float, spacing: float
) -> None:
    """A line from each rank down and out to its name: the better half to the left, so that no two lines cross."""
    for i, (rank, name) in enumerate(zip(ranks, names, strict=True)):
        on_left = 2 * i < len(names)
        side, y = sides[not on_left], first_row + spacing * (i if on_left else len(names) - 1 - i)
        ax.plot([rank, rank, side], [0, y, y], color=ink(), linewidth=0.8)
        style: dict[str, Any] = {"ha": "right" if on_left else "left", "va": "center", "fontsize": 9, **PLAIN}
        ax.annotate(
            name, (side, y), (-4 if on_left else 4, 0), textcoords="offset points", annotation_clip=False, **style
        )
