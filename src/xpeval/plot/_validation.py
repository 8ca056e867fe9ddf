"""Plots of how well a model generalises."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._display import number
from .._intake import listing
from ..validation import BiasVariance, Bootstrap632, CrossValidation, LearnerComparison
from ._canvas import Axes, canvas, check_panels, panels
from ._matrices import cells, colour_bar
from ._rows import figures, intervals, name_rows, size_for
from ._style import BLUE, COLOURS, GREEN, RED, grid, ink
from ._text import label, legend
from ._thinning import floats


def draw_folds(result: CrossValidation, ax: Axes | None, metric: str | Iterable[str] | None) -> Axes:
    names = list(result.scores) if metric is None else [metric] if isinstance(metric, str) else list(metric)
    if not names or not all(name in result.scores for name in names):
        raise ValueError(f"metric={metric!r} is not in the result. Pass one or more of {listing(result.scores, 20)}.")
    check_panels(len(names), "Pass metric= to draw some of them.")
    folds = result.fold_numbers
    dots: dict[str, Any] = {"linestyle": "none", "markersize": 5 if len(folds) <= 50 else 2}
    with canvas(ax, (4.5 if len(names) == 1 else 3.2, 2.8)) as ax:
        axes = panels(ax, len(names))
        for panel, name in zip(axes, names, strict=True):
            panel.plot(folds, floats(result.scores[name]), marker="o", color=BLUE, label="Test", **dots)
            if result.train_scores is not None:
                panel.plot(folds, floats(result.train_scores[name]), marker="^", color=GREEN, label="Training", **dots)
            mean, pooled = float(result.mean[name]), float(result.pooled[name])
            panel.axhline(mean, color=BLUE, linewidth=1, label="Mean of the folds")
            panel.axhline(pooled, color=RED, linewidth=1, linestyle="dashed", label="Pooled")
            panel.locator_params(axis="x", integer=True)
            label(panel, "Fold", name, f"Mean {number(mean)}, pooled {number(pooled)}")
            grid(panel, "y")
        legend(axes[-1], beside=True)
    return ax


def draw_decomposition(result: BiasVariance, ax: Axes | None) -> Axes:
    """Each part starts where the last one ends, since under 0-1 loss a part may take away."""
    has_noise = bool(result.noise == result.noise)
    net = "{}" if result.loss_name == "squared" else "Net {}"
    parts = {"Bias" if has_noise else "Bias and noise": result.bias}
    parts[net.format("variance").capitalize()] = result.net_variance
    if has_noise:
        parts[net.format("noise").capitalize()] = result.net_noise
    sizes = np.array([float(x) for x in (*parts.values(), result.loss)])
    starts = np.append(np.cumsum(sizes[:-1]) - sizes[:-1], 0)
    with canvas(ax, size_for(5)) as ax:
        bars = ax.barh(range(sizes.size), sizes, 0.7, starts, color=[*COLOURS[: len(parts)], COLOURS[-1]])
        for bar in bars:
            bar.sticky_edges.x[:] = [0]
        name_rows(ax, [*parts, "Loss"])
        figures(ax, list(map(number, sizes)))
        label(ax, f"Mean {result.loss_name} loss over {result.n_rounds:,} rounds", "Part")
    return ax


def draw_632(result: Bootstrap632, ax: Axes | None) -> Axes:
    rows = {"Apparent": result.apparent, ".632": result.plain, ".632+": result.estimate}
    rows |= {"Out of bag": result.out_of_bag, "No information": result.no_information}
    values, scores = np.array([float(x) for x in rows.values()]), floats(result.scores)
    with canvas(ax, size_for(7)) as ax:
        at = np.linspace(2.65, 3.35, scores.size)
        ax.plot(scores, at, ".", color=COLOURS[5], markersize=3, alpha=0.6)
        intervals(ax, np.arange(values.size), values, values, values, ink())
        name_rows(ax, list(rows))
        figures(ax, list(map(number, values)))
        label(ax, result.name, "Estimate", f"Bootstrap estimates from {scores.size:,} resamples")
    return ax


def draw_comparison(result: LearnerComparison, ax: Axes | None) -> Axes:
    """Data sets differ in difficulty, so the shade is a score's rank in its row."""
    from scipy.stats import rankdata

    scores = floats(result.scores)
    ranks = rankdata(-scores if result.higher_is_better else scores, axis=1, nan_policy="omit")
    n, k = scores.shape
    size = float(np.clip(0.65 * k, 2.5, 14)), float(np.clip(0.32 * n, 1.6, 20))
    with canvas(ax, size) as ax:
        image = cells(ax, ranks, scores, "{:#.3g}".format, result.datasets, result.learners, size, (0.7, k), "Blues_r")
        bar = colour_bar(ax, image, "Rank on the data set", size[0])
        bar.set_ticks(range(1, k + 1, -(-k // 6)))
        bar.ax.invert_yaxis()
        label(ax, "Learner", "Data set", result._table().title, int(12 * size[0]))
    return ax
