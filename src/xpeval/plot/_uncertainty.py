"""Plots of intervals, reports and differences."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .._display import number, p_clause
from ..metrics._naming import MetricLike
from ..uncertainty import Difference, Gap, Interval, Intervals, Report
from ..uncertainty.comparisons import Comparisons
from ..uncertainty.report import ONLY_MODEL, one_of
from ..uncertainty.tables import Estimate, interval_texts
from ._canvas import WIDE, Axes, canvas, check_panels, is_ours, panels, starts_row
from ._rows import figures, intervals, name_rows, size_for
from ._style import COLOURS, GUIDE, RED, colour, ink, marker
from ._text import MAX_TICKS, entry, label, legend, percent
from ._thinning import floats

_BINS = 40


def draw_distribution(interval: Interval, ax: Axes | None) -> Axes:
    values = floats(interval.distribution)
    values, (estimate, low, high) = values[np.isfinite(values)], _numbers([interval])[:, 0]
    with canvas(ax, WIDE) as ax:
        top = 1 if is_ours(ax) else 0.7  # leaves room for a legend that must stay inside
        if values.size:
            counts, edges = np.histogram(values, _edges(values))
            ax.stairs(counts, edges, fill=True, color=COLOURS[5], label=f"{values.size:,} resamples")
            ax.set_ylim(0, max(ax.get_ylim()[1], 1.05 * counts.max() / top))
        ax.axvline(estimate, ymax=top, color=ink(), label=f"Estimate {number(estimate)}")
        if low == low:
            name = f"{percent(interval.confidence_level)} interval {number(low)} to {number(high)}"
            ax.axvline(low, ymax=top, color=RED, linestyle="dashed", label=name)
            ax.axvline(high, ymax=top, color=RED, linestyle="dashed")
        if isinstance(interval, Difference):
            ax.axvline(0, ymax=top, label=f"No difference ({p_clause(interval.pvalue)})", **GUIDE)
        label(ax, interval.name, "Resamples", width=56)
        ax.locator_params(axis="x", nbins=6)
        legend(ax, "upper right", beside=True)
    return ax


def _edges(values: np.ndarray) -> np.ndarray:
    """A metric of counts lies on a lattice, and bins that held unequal numbers of its points would look like a comb."""
    low, span = values.min(), np.ptp(values)
    if span <= 1e-9 * abs(low):
        return low + np.array([-0.001, 0.001]) * (abs(low) or 1)
    step = np.diff(np.unique(((values - low) / span).round(5))).min()
    per_bin = np.ceil(1 / (step * min(_BINS, 1.2 * values.size**0.5)))
    width = per_bin * step * span
    return low - step * span / 2 + width * np.arange(np.floor((span + step * span / 2) / width) + 2)


def _numbers(cells: Sequence[Estimate]) -> np.ndarray:
    return np.array([[float(x.estimate), float(x.low), float(x.high)] for x in cells]).T


def _listed(metric: Any) -> list[Any]:
    listed = [metric] if isinstance(metric, str) or callable(metric) else list(metric)
    if not listed:
        raise ValueError("metric is empty. Pass at least one, or leave it out to draw them all.")
    return listed


def _subgroup(name: Any) -> str:
    return "all" if name is None else str(name)


def draw_report(report: Report, ax: Axes | None, metric: MetricLike | Iterable[MetricLike] | None) -> Axes:
    metrics = report.metrics if metric is None else [report._name_of(x) for x in _listed(metric)]
    cells = {
        name: {model: [report.get(name, model, subgroup) for subgroup in report.sizes] for model in report.models}
        for name in metrics
    }
    subgroups = [f"{_subgroup(name)} (n = {size:,})" for name, size in report.sizes.items()]
    return _forest(ax, cells, subgroups, "Model", report.confidence_level if report.n_resamples else None)


def draw_intervals(intervals: Intervals, ax: Axes | None) -> Axes:
    cells = {intervals.name: {label: [x] for label, x in zip(intervals.labels, intervals, strict=True)}}
    return _forest(ax, cells, [""], "Label", intervals.confidence_level)


def draw_comparisons(comparisons: Comparisons[Any], ax: Axes | None, metric: str | Iterable[str] | None) -> Axes:
    """Differences are pairs of models in each subgroup, and gaps are models in each pair of subgroups."""
    are_gaps, minus = isinstance(comparisons[0], Gap), "{} \N{MINUS SIGN} {}".format
    cells: dict[str, dict[Any, list[Any]]] = {}
    rows: dict[Any, str] = {}
    for x in comparisons:
        if are_gaps:
            series, rows[x.subgroup_a, x.subgroup_b] = x.model, minus(x.subgroup_a, x.subgroup_b)
        else:
            series, rows[x.subgroup] = minus(x.model_a, x.model_b), _subgroup(x.subgroup)
        cells.setdefault(x.metric, {}).setdefault(series, []).append(x)
    chosen = list(cells) if metric is None else [one_of("metric", x, list(cells)) for x in _listed(metric)]
    named = {f"{'Gap' if are_gaps else 'Difference'} in {name}": cells[name] for name in chosen}
    level = comparisons[0].confidence_level if any(x.low == x.low for x in comparisons) else None
    pvalue = "adjusted p" if comparisons.adjust else "p"
    return _forest(ax, named, list(rows.values()), "Subgroups" if are_gaps else "Models", level, pvalue, are_gaps)


def _forest(
    ax: Axes | None,
    cells: Mapping[str, Mapping[Any, Sequence[Any]]],
    subgroups: list[str],
    heading: str,
    level: float | None,
    pvalue: str | None = None,
    names_subgroups: bool = False,
) -> Axes:
    """`cells[metric][series][subgroup]`. Metrics have scales of their own, and so each has a panel."""
    check_panels(len(cells), "Pass metric= to draw some of them.")
    names, by_subgroup = list(next(iter(cells.values()))), names_subgroups or len(subgroups) > 1
    n_rows = len(subgroups) * max(1, 0.45 * len(names) + 0.4) if by_subgroup else len(names)
    has_key = by_subgroup and len(names) > 1
    title = names[0] if by_subgroup and not has_key and names[0] != ONLY_MODEL else ""
    with canvas(ax, size_for(n_rows, 4.5 if len(cells) == 1 else 3.0)) as ax:
        axes = panels(ax, len(cells), 2 if pvalue and not has_key else 3)
        for panel, (metric, series) in zip(axes, cells.items(), strict=True):
            if has_key:
                _side_by_side(panel, series, len(subgroups))
            else:
                own = [x for one in series.values() for x in one]
                intervals(panel, np.arange(len(own)), *_numbers(own))
                texts = interval_texts(own, None)
                if pvalue and level:
                    texts = [f"{t}, {p_clause(x.pvalue_adjusted, pvalue)}" for t, x in zip(texts, own, strict=True)]
                figures(panel, texts)
            if pvalue:
                panel.axvline(0, **GUIDE)
            first = starts_row(panel, axes)
            name_rows(panel, subgroups if by_subgroup else names, first)
            across = metric + (f" ({percent(level)} interval)" if level else "")
            down = "Subgroup" if by_subgroup and not names_subgroups else heading
            label(panel, across, down if first else "", title, width=36)
        legend(axes[-1], beside=True)
    return ax


def _side_by_side(ax: Axes, series: Mapping[Any, Sequence[Interval]], n_rows: int) -> None:
    for i, (name, own) in enumerate(series.items()):
        estimate, low, high = _numbers(own)
        at = np.arange(n_rows) + 0.8 * ((i + 0.5) / len(series) - 0.5)
        intervals(ax, at, estimate, low, high, colour(i), marker=marker(i), markersize=4, label=entry(name))
    for row in range(1, n_rows if n_rows <= MAX_TICKS else 0):
        ax.axhline(row - 0.5, color=GUIDE["color"], linewidth=0.4)
