"""The result of `evaluate`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, product
from typing import TYPE_CHECKING, Any

import numpy as np

from .._array import Device
from .._display import Table
from .._intake import check_choice, listing
from ..metrics._naming import MetricLike, Named, resolve
from .differences import Adjust, Difference, Differences, adjusted, paired
from .engine import Outcome, Settings
from .result import Interval, warn_of_flaws
from .tables import Exportable, interval_texts, notes_on

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ONLY_MODEL = "model"
"""The name of predictions that came without one."""


class Report(Exportable):
    """An `Interval` for each of `.models` and `.metrics`, on all rows and on each of `.subgroups`.

    >>> from xpeval import evaluate
    >>> evaluate([0, 1, 1, 1], [0, 1, 0, 1], ["accuracy", "recall"], by=["x", "x", "y", "y"], n_resamples=0)
    Estimates
    subgroup  n  accuracy  recall
    all       4     0.750   0.667
    x         2     1.000   1.000
    y         2     0.500   0.500
    """

    def __init__(
        self,
        models: list[Any],
        metrics: dict[str, Named],
        sizes: dict[Any, int],
        outcomes: dict[Any, dict[Any, Outcome]],
        settings: Settings,
        device: Device,
        clustered: bool,
    ) -> None:
        self.models, self.metrics, self.subgroups = models, list(metrics), list(sizes)[1:]
        self.sizes = sizes
        """The number of observations in each subgroup, and under None in all."""
        self.higher_is_better = {name: x.metric and x.metric.higher_is_better for name, x in metrics.items()}
        """By metric. None for a callable of the user's own."""
        self.n_resamples, self.confidence_level = settings.n_resamples, settings.level
        self._aliases = {name: _identity(named) for name, named in metrics.items()}
        self._outcomes, self._settings, self._device, self._clustered = outcomes, settings, device, clustered

    def get(self, metric: MetricLike | None = None, model: Any = None, subgroup: Any = None) -> Interval:
        """One cell. The metric or the model may be left out if there is only one, and no subgroup means all rows."""
        return self._outcome(self._name_of(metric), model, subgroup).interval

    def difference(self, metric: MetricLike, model_a: Any, model_b: Any, subgroup: Any = None) -> Difference:
        """`model_a` minus `model_b`, with its interval and p-value from the paired resamples."""
        difference = self._difference(self._name_of(metric), model_a, model_b, subgroup)
        warn_of_flaws({difference.name: difference})
        return difference

    def differences(self, adjust: Adjust = "holm") -> Differences:
        """Every pair of models. `pvalue_adjusted` allows for the other pairs of the same metric and subgroup.

        `adjust` is `"holm"`, `"bonferroni"`, `"bh"` for Benjamini and Hochberg's false discovery rate, or None.
        The intervals are not adjusted.
        """
        check_choice("adjust", adjust, ("holm", "bonferroni", "bh", None))
        if len(self.models) < 2:
            raise ValueError("The report has one model, so there are no differences. Pass evaluate a dict of models.")
        items: list[Difference] = []
        for subgroup, metric in product(self.sizes, self.metrics):
            family = [self._difference(metric, a, b, subgroup) for a, b in combinations(self.models, 2)]
            pvalues = adjusted(np.array([float(x.pvalue) for x in family]), adjust)
            items += (replace(x, pvalue_adjusted=self._device.export(p)) for x, p in zip(family, pvalues, strict=True))
        warn_of_flaws({x.name: x for x in items})
        return Differences(tuple(items), adjust)

    def plot(self, ax: "Axes | None" = None, *, metric: MetricLike | Iterable[MetricLike] | None = None) -> "Axes":
        """A forest plot with a panel for each metric, or for those in `metric`. It returns the first panel."""
        from ..plot._uncertainty import draw_report

        return draw_report(self, ax, metric)

    def _difference(self, metric: str, model_a: Any, model_b: Any, subgroup: Any) -> Difference:
        a, b = (self._outcome(metric, model, subgroup).sample for model in (model_a, model_b))
        with self._device.scope():
            return paired(a, b, (metric, model_a, model_b, subgroup), self._settings, self._device)

    def _name_of(self, metric: MetricLike | None) -> str:
        if metric is not None and metric not in self.metrics:
            with suppress(ValueError, TypeError):
                wanted = _identity(resolve(metric))
                if len(same := [name for name, alias in self._aliases.items() if alias == wanted]) == 1:
                    return same[0]
        return one_of("metric", metric, self.metrics)

    def _outcome(self, metric: str, model: Any, subgroup: Any) -> Outcome:
        subgroup = None if subgroup is None else one_of("subgroup", subgroup, self.subgroups)
        return self._outcomes[subgroup][one_of("model", model, self.models), metric]

    def _cells(self) -> Iterator[tuple[Any, Any, str, Interval]]:
        for subgroup, model, metric in product(self.sizes, self.models, self.metrics):
            yield subgroup, model, metric, self._outcomes[subgroup][model, metric].interval

    def _records(self) -> list[dict[str, Any]]:
        return [
            {"subgroup": subgroup, "model": model, "metric": metric, "n": self.sizes[subgroup], **interval._record()}
            for subgroup, model, metric, interval in self._cells()
        ]

    def _table(self, digits: int | None = None) -> Table:
        lines = list(product(self.sizes, self.models))
        names = {}
        if self.subgroups:
            names["subgroup"] = ["all" if subgroup is None else str(subgroup) for subgroup, _ in lines]
        if len(self.models) > 1 or self.models[0] != ONLY_MODEL or not self.subgroups:
            names["model"] = [str(model) for _, model in lines]
        columns = [*names.values(), [f"{self.sizes[subgroup]:,}" for subgroup, _ in lines]]
        for metric in self.metrics:
            own = [self._outcomes[subgroup][model, metric].interval for subgroup, model in lines]
            columns.append(interval_texts(own, digits))
        title = "Estimates"
        if self.n_resamples:
            title += f" with {100 * self.confidence_level:g}% intervals, from {self.n_resamples:,} resamples"
            title += " of whole groups" if self._clustered else ""
        notes = notes_on(interval for *_, interval in self._cells())
        return Table(title, [*names, "n", *self.metrics], list(zip(*columns, strict=True)), notes, len(names))


def _identity(named: Named) -> tuple[str, str]:
    """What two spellings of one metric share. It is text, so that a report keeps no data and can be pickled."""
    return named.name if named.metric is None else named.metric.name, repr(sorted(named.options.items()))


def one_of(argument: str, wanted: Any, known: Sequence[Any]) -> Any:
    if wanted is None and len(known) == 1:
        return known[0]
    if wanted not in known:
        mend = f"Pass one of {listing(known, 20)}." if known else "Pass by= to evaluate for subgroups."
        raise ValueError(f"{argument}={wanted!r} is not in the report. {mend}")
    return known[known.index(wanted)]  # an equal array scalar may hash otherwise
