"""The result of `evaluate`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, product
from math import comb
from typing import Any, NamedTuple

import numpy as np

from .._array import Device, is_missing
from .._display import Axes, Table, number
from .._docstrings import documented
from .._intake import MISSING_LABEL, listing
from .._undefined import warn
from ..metrics._naming import MetricLike, Named, resolve
from .comparisons import ADJUST, Adjust, adjusted, check_adjust
from .differences import Difference, Differences, paired
from .engine import MAX_VALUES, Outcome, Settings
from .gaps import MAX_GAPS, NO_GAP, Gap, Gaps, compare_subgroups
from .result import ONLY_MODEL as ONLY_MODEL
from .result import Interval, Intervals, some_of, warn_of_flaws
from .tables import PANELS, Exportable, interval_texts, notes_on

_LOOKUP = """
metric : str or callable
    Its name in the report, or the metric as it was passed. For one class of `average=None`, a name like "recall[cat]".
model : optional
    Its name. It may be left out if there is only one.
subgroup : optional
    One of `.subgroups`, or None for all rows. With several `by` columns, also a label that only one of them has, a
    tuple with a label for each, or a dict by column.
"""


class Facts(NamedTuple):
    """What a report says of its data. Counts are by subgroup, with None for all rows."""

    sizes: dict[Any, int]
    events: Mapping[Any, int] = {}
    groups: Mapping[Any, int] = {}
    labels: Mapping[Any, dict[Any, Any]] = {}
    """Each subgroup's label in each column that defines it."""
    thresholds: Mapping[tuple[Any, str], float] = {}
    chosen: frozenset[tuple[Any, str]] = frozenset()
    """The models and metrics whose threshold was chosen on these rows."""

    @property
    def divisions(self) -> list[list[Any]]:
        """The lists of subgroups that are defined by the same columns, and so share no row."""
        found: dict[tuple[Any, ...], list[Any]] = {}
        for name, labels in self.labels.items():
            found.setdefault(tuple(labels), []).append(name)
        return list(found.values())

    @property
    def groups_span_subgroups(self) -> bool:
        return any(sum(self.groups[name] for name in own) > self.groups[None] for own in self.divisions)


class Report(Exportable):
    """An `Interval` for each model and metric, on all rows and on each subgroup: the result of `evaluate`.

    Attributes
    ----------
    models, metrics, subgroups : list
        Their names. A metric with a value for each class has a name for each, such as "recall[cat]".
    sizes, events, groups : dict
        The number of observations, of positives among them, and of groups, by subgroup and under None in all.
        `events` is empty unless the truth is binary, and `groups` unless there are groups.
    thresholds : dict
        By model and metric, for those that have one.
    higher_is_better : dict
        By metric. None for a callable of the user's own.
    n_resamples : int
    confidence_level : float

    >>> from xpeval import evaluate
    >>> evaluate([0, 1, 1, 1], [0, 1, 0, 1], ["accuracy", "recall"], by=["x", "x", "y", "y"], n_resamples=0)
    Estimates
    subgroup  n  events  accuracy  recall
    all       4       3     0.750   0.667
    x         2       1     1.000   1.000
    y         2       2     0.500   0.500
    """

    def __init__(
        self,
        models: list[Any],
        metrics: dict[str, Named],
        parts: dict[str, dict[Any, str]],
        facts: Facts,
        outcomes: dict[Any, dict[Any, Outcome]],
        settings: Settings,
        device: Device,
    ) -> None:
        named = {part: x for name, x in metrics.items() for part in parts.get(name, {None: name}).values()}
        self.models, self.metrics, self.subgroups = models, list(named), list(facts.sizes)[1:]
        self.higher_is_better = {name: x.metric and x.metric.higher_is_better for name, x in named.items()}
        self.n_resamples, self.confidence_level = settings.n_resamples, settings.level
        self._aliases, self._parts = {name: _identity(named) for name, named in metrics.items()}, parts
        self._outcomes, self._settings, self._device, self._clustered = outcomes, settings, device, bool(facts.groups)
        self._know(facts)

    def _know(self, facts: Facts) -> None:
        self._facts, self.sizes = facts, facts.sizes
        self.events, self.groups, self.thresholds = dict(facts.events), dict(facts.groups), dict(facts.thresholds)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_facts" not in state:  # pickled by version 0.1.0
            self._device, self._parts = vars(self).pop("_home"), {}
            self._know(Facts(self.sizes, labels={name: {None: name} for name in self.subgroups}))

    @documented(_LOOKUP)
    def get(self, metric: MetricLike | None = None, model: Any = None, subgroup: Any = None) -> Interval:
        """One cell. The metric may be left out if there is only one.

        Returns
        -------
        Interval
            Or `Intervals`, for all the classes of a metric with `average=None`.
        """
        name = self._name_of(metric, whole=True)
        if name not in self._parts:
            return self._outcome(name, model, subgroup).interval
        parts = {label: self._outcome(part, model, subgroup) for label, part in self._parts[name].items()}
        values = [x.sample.values for x in parts.values()]
        return Intervals.of(name, {label: x.interval for label, x in parts.items()}, values, self._device)

    @documented(_LOOKUP)
    def difference(self, metric: MetricLike, model_a: Any, model_b: Any, subgroup: Any = None) -> Difference:
        """One model's metric minus another's, with its interval and p-value from the paired resamples.

        Parameters
        ----------
        model_a
            The first model's name.
        model_b
            That of the model that is subtracted.

        Returns
        -------
        Difference
        """
        difference = self._difference(self._name_of(metric), model_a, model_b, self._subgroup(subgroup))
        warn_of_flaws({difference.name: difference})
        return difference

    @documented(ADJUST)
    def differences(self, adjust: Adjust = "holm") -> Differences:
        """Every pair of models. A family is the pairs of one metric and subgroup.

        Returns
        -------
        Differences
        """
        check_adjust(adjust)
        if len(self.models) < 2:
            raise ValueError("The report has one model, so there are no differences. Pass evaluate a dict of models.")
        n = len(self.sizes) * len(self.metrics) * comb(len(self.models), 2)
        if n > (limit := min(MAX_GAPS, MAX_VALUES // max(1, self.n_resamples))):  # each keeps its distribution
            raise ValueError(
                f"There are {n:,} differences, over the limit of {limit:,} with n_resamples={self.n_resamples:,}. "
                "Ask difference() for those that you need."
            )
        items: list[Difference] = []
        for subgroup, metric in product(self.sizes, self.metrics):
            family = [self._difference(metric, a, b, subgroup) for a, b in combinations(self.models, 2)]
            pvalues = adjusted(np.array([float(x.pvalue) for x in family]), adjust)
            items += (replace(x, pvalue_adjusted=self._device.export(p)) for x, p in zip(family, pvalues, strict=True))
        warn_of_flaws({x.name: x for x in items})
        return Differences(tuple(items), adjust)

    @documented(_LOOKUP)
    def gap(self, metric: MetricLike, subgroup_a: Any, subgroup_b: Any, model: Any = None) -> Gap:
        """A model's metric in one subgroup minus that in another, with its interval and p-value.

        Parameters
        ----------
        subgroup_a
            The first subgroup, as `get` takes it.
        subgroup_b
            The one that is subtracted. The two must share no row.

        Returns
        -------
        Gap
        """
        pair = [self._subgroup(name) for name in (subgroup_a, subgroup_b)]
        a, b = (self._facts.labels.get(name, {}) for name in pair)
        if all(a[column] == b[column] for column in a.keys() & b.keys()):
            raise ValueError(
                f"The subgroups {subgroup_a!r} and {subgroup_b!r} can share rows, so their gap has no interval here. "
                f"Pass two that differ in a column of by=, among {listing(self.subgroups, 20)}."
            )
        return self._gaps([(one_of("model", model, self.models), self._name_of(metric))], [pair], None)[0]

    @documented(ADJUST)
    def gaps(self, adjust: Adjust = "holm") -> Gaps:
        """Every pair of subgroups of each `by` column and of their crossing. A family is one metric's and model's.

        Returns
        -------
        Gaps
        """
        check_adjust(adjust)
        if not (divisions := [own for own in self._facts.divisions if len(own) > 1]):
            raise ValueError("The report has no two subgroups, so there are no gaps. Pass by= to evaluate.")
        cells = list(product(self.models, self.metrics))
        if (n := len(cells) * sum(len(own) * (len(own) - 1) // 2 for own in divisions)) > MAX_GAPS:
            raise ValueError(
                f"There are {n:,} gaps, over the limit of {MAX_GAPS:,}. Ask gap() for those that you need."
            )
        return Gaps(tuple(self._gaps(cells, divisions, adjust)), adjust)

    @documented(PANELS)
    def plot(self, ax: Axes | None = None, *, metric: MetricLike | Iterable[MetricLike] | None = None) -> Axes:
        """A forest plot with a panel for each metric. It returns the first panel."""
        from ..plot._uncertainty import draw_report

        return draw_report(self, ax, metric)

    def _difference(self, metric: str, model_a: Any, model_b: Any, subgroup: Any) -> Difference:
        a, b = (self._outcome(metric, model, subgroup) for model in (model_a, model_b))
        with self._device.scope():
            return paired(a, b, (metric, model_a, model_b, subgroup), self._settings, self._device)

    def _gaps(self, cells: list[tuple[Any, str]], divisions: list[list[Any]], adjust: Adjust) -> list[Gap]:
        gaps, pairs = list[Gap](), [pair for own in divisions for pair in combinations(own, 2)]
        export, level = self._device.export, self.confidence_level
        with self._device.scope():
            for model, metric in cells:
                outcomes = ([self._outcomes[name][model, metric] for name in own] for own in divisions)
                columns = np.hstack([compare_subgroups(own, self._settings) for own in outcomes])
                rows = zip(pairs, *columns, adjusted(columns[-1], adjust), strict=True)
                gaps += (Gap(metric, model, *pair, *map(export, row), level) for pair, *row in rows)  # type: ignore[call-arg]
        if self.n_resamples and (names := [x.name for x in gaps if x.low != x.low]):
            warn(f"The interval and the p-value are NaN for {some_of(names)}. {NO_GAP}")
        return gaps

    def _name_of(self, metric: MetricLike | None, whole: bool = False) -> str:
        """With `whole`, it may be the name of all of a metric's classes."""
        if metric is None and whole and len(self._aliases) == 1:
            return next(iter(self._aliases))
        if metric is not None and metric not in self.metrics and metric not in self._parts:
            with suppress(ValueError, TypeError):
                wanted = _identity(resolve(metric))
                if len(same := [name for name, alias in self._aliases.items() if alias == wanted]) == 1:
                    metric = same[0]
        return str(metric) if whole and metric in self._parts else one_of("metric", metric, self.metrics)

    def _subgroup(self, wanted: Any) -> Any:
        if wanted is None:
            return None
        if isinstance(wanted, Mapping | tuple) or is_missing(wanted) or wanted not in self.subgroups:
            same = [name for name, labels in self._facts.labels.items() if _is_called(wanted, labels)]
            if len(same) > 1:
                raise ValueError(f"subgroup={wanted!r} is a label in several columns. Pass one of {listing(same)}.")
            wanted = same[0] if same else wanted
        return one_of("subgroup", wanted, self.subgroups)

    def _outcome(self, metric: str, model: Any, subgroup: Any) -> Outcome:
        return self._outcomes[self._subgroup(subgroup)][one_of("model", model, self.models), metric]

    def _cells(self) -> Iterator[tuple[Any, Any, str, Interval]]:
        for subgroup, model, metric in product(self.sizes, self.models, self.metrics):
            yield subgroup, model, metric, self._outcomes[subgroup][model, metric].interval

    def _counts(self) -> dict[str, dict[Any, int]]:
        return {name: x for name, x in (("n", self.sizes), ("events", self.events), ("groups", self.groups)) if x}

    def _records(self) -> list[dict[str, Any]]:
        whole = {part: name for name, parts in self._parts.items() for part in parts.values()}
        records = []
        for subgroup, model, metric, interval in self._cells():
            record = {"subgroup": subgroup, "model": model, "metric": metric, "n": self.sizes[subgroup]}
            record |= interval._record() | {name: counts[subgroup] for name, counts in self._counts().items()}
            if self.thresholds:
                record["threshold"] = self.thresholds.get((model, whole.get(metric, metric)), np.nan)
            records.append(record)
        return records

    def _table(self, digits: int | None = None) -> Table:
        lines = list(product(self.sizes, self.models))
        names = {}
        if self.subgroups:
            names["subgroup"] = ["all" if subgroup is None else str(subgroup) for subgroup, _ in lines]
        if len(self.models) > 1 or self.models[0] != ONLY_MODEL or not self.subgroups:
            names["model"] = [str(model) for _, model in lines]
        facts = {name: [f"{counts[subgroup]:,}" for subgroup, _ in lines] for name, counts in self._counts().items()}
        notes = notes_on(interval for *_, interval in self._cells())
        if self.thresholds:
            texts = {model: self._threshold_text(model) for model in self.models}
            facts["threshold"] = [texts[model] for _, model in lines]
            again = ", and again in each resample" if self.n_resamples else ""
            notes += [f"§ Chosen on all these rows{again}."] * bool(self._facts.chosen)
        columns = [*names.values(), *facts.values()]
        for metric in self.metrics:
            own = [self._outcomes[subgroup][model, metric].interval for subgroup, model in lines]
            columns.append(interval_texts(own, digits))
        header = [*names, *facts, *self.metrics]
        return Table(self._title(), header, list(zip(*columns, strict=True)), notes, len(names))

    def _threshold_text(self, model: Any) -> str:
        own = (key for key in self.thresholds if key[0] == model)
        return ", ".join(dict.fromkeys(number(self.thresholds[k], 3) + "§" * (k in self._facts.chosen) for k in own))

    def _title(self) -> str:
        if not self.n_resamples:
            return "Estimates"
        blocks = next(filter(None, (x.interval.method.partition(", ")[2] for x in self._outcomes[None].values())), "")
        drawn = " of whole groups" if self._clustered else f" of {blocks} rows in time order" if blocks else ""
        return f"Estimates with {100 * self.confidence_level:g}% intervals, from {self.n_resamples:,} resamples{drawn}"


def _is_called(wanted: Any, labels: dict[Any, Any]) -> bool:
    def label(value: Any) -> Any:
        return MISSING_LABEL if is_missing(value) else value

    if isinstance(wanted, Mapping):
        return {column: label(value) for column, value in wanted.items()} == labels
    return [label(value) for value in (wanted if isinstance(wanted, tuple) else [wanted])] == list(labels.values())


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
