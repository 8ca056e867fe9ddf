"""Plots of threshold sweeps and pooled scores."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._array import as_array, device_of, namespace
from ..metrics import PooledScores, ThresholdSweep
from ..metrics._naming import MetricsLike, resolve_many
from ._canvas import Axes, canvas
from ._rows import name_rows, size_for
from ._style import BLUE, RED, grid, next_stroke
from ._text import entry, label, legend
from ._thinning import thinned


def _by_name(metrics: Any) -> dict[str, Any]:
    if isinstance(metrics, Mapping) and metrics:
        return dict(metrics)
    listed = [metrics] if isinstance(metrics, str) or callable(metrics) else list(metrics)
    # Only a sweep knows Youden's index, so a metric of no use here stands in while the names are checked.
    names = resolve_many(["roc_auc" if x == "youden" else x for x in listed], {})
    return {"youden" if x == "youden" else name: x for name, x in zip(names, listed, strict=True)}


def draw_sweep(sweep: ThresholdSweep, ax: Axes | None, metric: MetricsLike, options: dict[str, Any]) -> Axes:
    named, x = _by_name(metric), as_array(sweep.thresholds, "thresholds")
    xp = namespace(x)
    with canvas(ax) as ax, device_of(sweep.thresholds, x).scope():
        # Thresholds that the user gave may be in any order, and masked logits have no place on an axis.
        order = None if xp.all(x[:-1] >= x[1:]) else xp.argsort(x)
        x = xp.flip(x) if order is None else x[order]
        finite = slice(int(xp.count_nonzero(x == -xp.inf)), int(xp.count_nonzero(x < xp.inf)))
        for name, one in named.items():
            y = as_array(sweep.metric(one, **options), "metric")
            points = thinned(x[finite], (xp.flip(y) if order is None else y[order])[finite])
            marker, steps = "o" if points[0].size <= 50 else "", "steps-pre" if order is None else "default"
            ax.plot(*points, label=entry(name), drawstyle=steps, marker=marker, markersize=3, **next_stroke(ax))
        label(ax, "Threshold", next(iter(named)) if len(ax.lines) == 1 else "Value")
        grid(ax)
        legend(ax)
    return ax


def draw_pooled(scores: PooledScores, ax: Axes | None) -> Axes:
    macro, micro = np.split(np.array([float(x) for x in scores]), [4])
    with canvas(ax, size_for(7)) as ax:
        ax.bar_label(ax.barh(np.arange(4) - [0.2, 0.2, 0.2, 0], macro, 0.38, color=BLUE, label="Macro"), fmt=" %.3f")
        ax.bar_label(ax.barh(np.arange(3) + 0.2, micro, 0.38, color=RED, label="Micro"), fmt=" %.3f")
        name_rows(ax, ["Precision", "Recall", "F1", "F1 of macro averages"])
        ax.set(xlim=(0, 1.15), xticks=np.linspace(0, 1, 6))
        label(ax, "Pooled score", "Metric")
        legend(ax, "lower right", beside=True)
    return ax
