"""Metrics at a threshold that is chosen on the same rows. Each resample chooses its own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import Any, NamedTuple

from .._array import ROUNDING, Array, Draws, as_index, block_size, gather, namespace, sigmoid, spans, tally, widen
from .._intake import Rows, ScoreOptions
from .._states import IndicatorRecords, Records, Resampler
from .._undefined import evaluate_as
from ..metrics._declare import DECLARED, Definition
from ..metrics._naming import Named, resolve
from ..metrics._sampling import Choice
from ..metrics.thresholds import AtThresholds, ThresholdSweep, best_threshold
from .reading import refuse_overridden
from .statistics import BuiltIn, Cell, Within
from .units import Coding

_READING = {"pos_label", *ScoreOptions.__optional_keys__}


class Chosen(NamedTuple):
    threshold: Array
    merit: Array
    counts: list[ThresholdSweep]
    """At that threshold: of all rows, and then along a last axis for each way of dividing them into subgroups."""


@dataclass(slots=True)
class ChoiceRecords(Records):
    """Whether each element is positive, the first of `thresholds` that it meets, and its subgroups."""

    thresholds: Array
    """Falling from infinity, which predicts no positives."""
    merit: Callable[[ThresholdSweep], Array]
    n_subgroups: tuple[int, ...]

    @property
    def footprint(self) -> int:
        return max(self.arrays[0].shape[0], 2 * self.thresholds.shape[0])

    def summary(self) -> Chosen:
        threshold, merit, counts = self.resampler(None)(widen(self.arrays[1] >= 0)[None, :])
        return Chosen(threshold[0], merit[0], [ThresholdSweep(None, *(x[0, ...] for x in own[1:])) for own in counts])

    def resampler(self, unit: Array | None) -> Resampler:
        def chosen(counts: Array) -> Chosen:
            xp, parts = namespace(counts), spans(counts.shape[0], 4 * block_size(counts) // self.footprint)
            found = [self._choose(Draws(counts if len(parts) == 1 else counts[part, :], unit)) for part in parts]
            threshold, merit, *cells = map(xp.concat, zip(*found, strict=True))
            return Chosen(threshold, merit, [ThresholdSweep(None, *cells[i : i + 4]) for i in range(0, len(cells), 4)])

        return chosen

    def _choose(self, draws: Draws) -> list[Array]:
        positive, place, *divisions = self.arrays
        xp, m = namespace(place), self.thresholds.shape[0]
        table = widen(tally((place, positive), (m, 2), self.weight, draws))
        fp, tp = (xp.cumulative_sum(table[..., side], axis=1) for side in (0, 1))
        cells = [tp, fp, fp[:, -1:] - fp, tp[:, -1:] - tp]
        merit = xp.reshape(self.merit(ThresholdSweep(None, *(xp.reshape(x, (-1,)) for x in cells))), tp.shape)
        best = xp.max(merit, axis=1, keepdims=True)
        # The highest drawn score wins a tie, and predicting no positives must be strictly best.
        ties = (merit >= best - ROUNDING * xp.abs(best)) & (table[..., 0] + table[..., 1] > 0)
        at = xp.argmax(xp.astype(ties, xp.int8), axis=1)
        undefined = xp.where(best[:, 0] > -inf, 0 * tp[:, 0], xp.nan)
        found = [self.thresholds[at] + undefined, best[:, 0] + undefined]
        found += [gather(x, at[:, None])[:, 0] + undefined for x in cells]
        if divisions:
            weights, is_above = draws.weights(self.weight, 1), place <= at[:, None]
            sides = [Draws(xp.where(side, weights, 0.0)) for side in (is_above, ~is_above)]
        for codes, n in zip(divisions, self.n_subgroups, strict=True):
            above, below = (tally((codes, positive), (n, 2), None, side) + undefined[:, None, None] for side in sides)
            found += [above[..., 1], above[..., 0], below[..., 0], below[..., 1]]
        return found


def threshold_rule(named: Named) -> Named | None:
    """What chooses the threshold of a metric, or is itself such a choice. None if nothing is chosen."""
    threshold = named.options.get("threshold")
    if not (isinstance(threshold, str) or callable(threshold)):
        return named if named.metric is not None and _choice(named) is not None else None
    if named.metric is None:
        return None
    if isinstance(threshold, str) or _choice(rule := resolve(threshold, "threshold")) is None:
        rule = resolve(partial(best_threshold, metric=threshold))
    refuse_overridden(reading := {k: v for k, v in named.options.items() if k in _READING}, [rule])
    return rule._replace(options=reading | rule.options)


def _choice(named: Named) -> Choice | None:
    if named.metric is None or not (named.metric is DECLARED[best_threshold] or named.options.get("return_threshold")):
        return None
    needs = named.metric.define(**named.options).interval
    return needs if isinstance(needs, Choice) else None


def read_choices(
    rows: Rows,
    metrics: Sequence[tuple[Named, Named]],
    model: Any,
    divisions: Sequence[tuple[Coding, Mapping[Any, int]]],
) -> tuple[list[BuiltIn], dict[str, float]]:
    """The statistics of metrics with their `threshold_rule`, and each one's threshold on the data as it came.

    Each of `divisions` is the rows' codes, with each subgroup's. The cells for those are `Within` them.
    """
    statistics: dict[str, tuple[BuiltIn, float]] = {}
    thresholds = {}
    for named, rule in metrics:
        assert rule.metric is not None
        if own := [x.name for x in (named, rule) if "sample_weight" in x.options]:
            raise ValueError(
                f"{own[0]} has a sample_weight of its own, but its threshold is chosen on all rows with theirs. "
                "Pass sample_weight= to the call instead."
            )
        definition, identity = rule.metric.define(**rule.options), repr((rule.name, sorted(rule.options.items())))
        if identity not in statistics:
            statistic = _statistic(definition, replace(rows, metric=rule.metric.name), [x for x, _ in divisions])
            statistics[identity] = statistic, float(statistic.records.summary().threshold)
        statistic, thresholds[named.name] = statistics[identity]
        cells = [_rule_cell(named, definition, model)] if rule is named else _metric_cells(named, model, divisions)
        if rule is named and divisions:
            raise ValueError(
                f"{named.name} chooses a threshold, which by= would leave the same in each subgroup. Pass it as "
                "threshold= to label metrics, or leave by= out and evaluate each subgroup's rows by themselves."
            )
        statistic.cells += cells
    return [statistic for statistic, _ in statistics.values()], thresholds


def _statistic(definition: Definition, rows: Rows, divisions: list[Coding]) -> BuiltIn:
    assert isinstance(definition.interval, Choice)
    records = evaluate_as(rows.metric, "direct", definition.state.read, rows)
    (positive, scores), xp = records.arrays, namespace(records.arrays[1])
    scores, row = widen(scores), records.origin.rows(scores)
    # Lowering a threshold past negatives alone improves no metric, so only positives' scores are worth trying.
    ends = xp.stack([xp.min(scores), xp.max(scores)])
    rising = xp.sort(xp.unique_values(xp.concat([scores[positive], ends])))
    place = rising.shape[0] + 1 - xp.searchsorted(rising, scores, side="right")
    thresholds = xp.concat([xp.full_like(rising[:1], inf), xp.flip(sigmoid(rising) if records.logits else rising)])
    arrays = (positive, place, *(x.codes if row is None else x.codes[row] for x in divisions))
    sizes = tuple(x.bound for x in divisions)
    return BuiltIn(
        [], ChoiceRecords(arrays, records.weight, records.origin, thresholds, definition.interval.merit, sizes), row
    )


def _rule_cell(named: Named, definition: Definition, model: Any) -> Cell:
    """The threshold and the value, in the order in which the metric returns them."""
    needs, step = definition.interval, 1 if definition.value_at else -1
    assert isinstance(needs, Choice)

    def both(chosen: Chosen) -> Array:
        return namespace(chosen.merit).stack([chosen.threshold, needs.sign * chosen.merit][::step], axis=-1)

    definition = definition._replace(formula=both, interval=None)
    return Cell(
        (model, named.name), named.name, named.metric, definition, ("threshold", "value")[::step], is_chosen=True
    )


def _metric_cells(named: Named, model: Any, divisions: Sequence[tuple[Coding, Mapping[Any, int]]]) -> list[Cell]:
    assert named.metric is not None
    options = {name: x for name, x in named.options.items() if name not in (*_READING, "threshold")}
    of_counts, key = AtThresholds(named.function, options), (model, named.name)

    def cell(key: Any, division: int, code: int) -> Cell:
        def formula(chosen: Chosen) -> Array:
            xp, counts = namespace(chosen.merit), chosen.counts[division]
            cells = [xp.reshape(x[..., code] if division else x, (-1,)) for x in counts[1:]]
            return xp.reshape(of_counts(ThresholdSweep(None, *cells)), chosen.merit.shape) + 0 * chosen.merit

        assert named.metric is not None
        definition, view = named.metric.define(**options)._replace(formula=formula), partial(_as_labels, division, code)
        return Cell(key, named.name, named.metric, definition, view=view, is_chosen=True)

    within = [(Within(name, key), i, code) for i, (_, codes) in enumerate(divisions, 1) for name, code in codes.items()]
    return [cell(*where) for where in [(key, 0, 0), *within]]


def _as_labels(division: int, code: int, statistic: BuiltIn) -> BuiltIn:
    """The predictions at the threshold that was chosen on the data, for all rows or for one subgroup."""
    records = statistic.records
    assert isinstance(records, ChoiceRecords)
    positive, place = records.arrays[:2]
    predicted = records.thresholds[place] >= records.summary().threshold
    labels = IndicatorRecords((positive, predicted), records.weight, records.origin, False)
    if not division:
        return BuiltIn([], labels, statistic.row)
    index = as_index(namespace(place).nonzero(records.arrays[1 + division] == code)[0])
    return BuiltIn([], labels.take(index), index if statistic.row is None else statistic.row[index])
