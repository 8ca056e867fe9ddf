"""From truth and predictions to the summaries that plots read."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from .._array import ArrayLike, as_index
from .._intake import Label, Rows, ScoreOptions, check_choice, take_in
from .._states import ColumnRecords, CurveState, RankState, Records, ScoreRecords
from .._undefined import Mode, evaluate_as
from ..metrics._declare import DECLARED
from ..uncertainty import Band, curve_band
from ..uncertainty.bootstrap import interval_of_records
from ..uncertainty.engine import RandomState
from ..uncertainty.evaluate import options_for_model, refuse_a_frame_of_models
from ..uncertainty.units import BlockSize, layout_of
from ._text import percent

MAX_CURVES = 200


class CurveOptions(ScoreOptions, total=False):
    """The metric's own options, and those of `curve_band`."""

    simultaneous: bool
    groups: ArrayLike | None
    block_size: BlockSize
    stratify: bool | ArrayLike
    frequency_weights: bool
    n_resamples: int
    confidence_level: float
    random_state: RandomState
    progress: bool | None


_BAND_OPTIONS = CurveOptions.__optional_keys__ - ScoreOptions.__optional_keys__
_DESIGN = {"groups", "block_size", "stratify", "frequency_weights"}


class Model(NamedTuple):
    name: str | None
    truth: ArrayLike
    prediction: ArrayLike
    rows: Rows
    options: dict[str, Any]
    """Those of the metric."""
    resampling: dict[str, Any] | None
    """Those of its band, if it has one."""

    def records(self, metric: Callable[..., Any]) -> Records:
        return DECLARED[metric].define(**self.options).state.read(self.rows)

    def band(self, curve: Any, **changes: Any) -> Band | None:
        if self.resampling is None:
            return None
        return curve_band(curve, self.truth, self.prediction, **self.options | self.resampling | changes)

    def figures(self, name: str, metric: Callable[..., Any], records: Records, summary: Any) -> str:
        """What the legend says of a curve: a metric, and with a band its interval."""
        text, declared = f"{name} {float(apply(metric, summary)):.3f}", DECLARED[metric]
        if self.resampling is None:
            return text
        options = {name: x for name, x in self.resampling.items() if name != "simultaneous"}
        layout = layout_of(self.rows, self.truth, **{name: options.pop(name) for name in _DESIGN & options.keys()})
        found = interval_of_records(declared, declared.define(), records, self.rows.device, layout=layout, **options)
        return f"{text}, {percent(found.confidence_level)} CI {float(found.low):.3f}\N{EN DASH}{float(found.high):.3f}"


def models(metric: Any, y_true: ArrayLike, predictions: Any, band: bool = False, /, **options: Any) -> Iterator[Model]:
    """Each model's checked rows. `options` are those of `metric` and of a band, and each may be a dict by model."""
    check_choice("band", band, (True, False))
    if (of_band := options.keys() & _BAND_OPTIONS) and not band:
        raise TypeError(f"{min(of_band)} applies only to a band. Pass band=True, or leave it out.")
    declared = DECLARED[metric]
    declared.check_keywords({name: x for name, x in options.items() if name not in of_band})
    argument, is_named = declared.arguments[1], isinstance(predictions, Mapping)
    if is_named and not predictions:
        raise ValueError(f"{argument} is an empty dict. Pass at least one model's predictions.")
    for name, prediction in predictions.items() if is_named else [(None, predictions)]:
        own = options_for_model(name, options, list(predictions) if is_named else [])
        resampling = {name: own.pop(name) for name in of_band & own.keys()} if band else None
        arguments = "y_true", f"{argument}[{name!r}]" if is_named else argument
        rows = take_in(y_true, prediction, own.get("sample_weight"), arguments, declared.name)
        if not is_named and declared.needs != "values":
            refuse_a_frame_of_models(rows, [own])
        yield Model(str(name) if is_named else None, y_true, prediction, rows, own, resampling)


def apply(metric: Callable[..., Any], summary: Any, mode: Mode = "quiet", /, **options: Any) -> Any:
    """A metric's formula, so that a curve and the figures in its legend share one pass over the data."""
    declared = DECLARED[metric]
    return evaluate_as(declared.name, mode, declared.define(**options).formula, summary)


class Problem(NamedTuple):
    """One class against the rest."""

    name: str | None
    records: ScoreRecords
    pos_label: Label
    multilabel: bool = False


def problems(model: Model, n_models: int) -> Iterator[Problem]:
    """The binary problem, or one for each class or label."""
    options = {name: x for name, x in model.options.items() if name not in ("sample_weight", "pos_label")}
    pos_label = model.options.get("pos_label")
    records = (RankState if pos_label is None else CurveState)(pos_label, **options).read(model.rows)
    if not isinstance(records, ColumnRecords):
        yield Problem(model.name, replace(records, coarse=False), pos_label)
        return
    if (n := n_models * len(records.classes)) > MAX_CURVES:
        raise ValueError(
            f"{model.rows.arguments[1]} would give {n:,} curves, over the limit of {MAX_CURVES}. "
            "Pass pos_label= to draw one class against the rest, or fewer columns of multilabel data."
        )
    for j, label in enumerate(records.classes.tolist()):
        truth, weight = records.arrays[0], records.weight
        arrays = truth[:, j] if truth.ndim == 2 else as_index(truth) == j, records.columns(slice(j, j + 1))[0][0, :]
        own = ScoreRecords(arrays, weight if weight is None or weight.ndim == 1 else weight[:, j], records.origin)
        yield Problem(str(label) if model.name is None else f"{model.name}: {label}", own, label, truth.ndim == 2)
