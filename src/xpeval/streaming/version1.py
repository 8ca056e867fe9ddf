"""Opens the states of format version 1."""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import _states as states
from .._array import MISSING_TEXT, Device, apply_term, softmax_offsets
from .._intake import NEVER, RANK, Batch, Classes, ClassScores, Faults, Rows, class_array, positions
from .._states import Arrays, HitRecords, LabelRecords, Stored, StoredScores
from .members import Member, MetricSet
from .stream import Stream, Streams

_CAUSES = (
    "sample_weight is negative, infinite or NaN.",
    "y_true holds NaN, an infinite or a missing value.",
    "y_true holds a label out of range, or a missing one.",
    "y_pred holds NaN or a missing value.",
    "y_pred holds an infinite value.",
    "y_pred holds a score, or a missing or unknown label. Pass threshold= for scores.",
    "y_pred holds a value outside 0 to 1. Pass from_logits=True for logits.",
    "A row of y_pred does not sum to 1. Pass from_logits=True for logits.",
    "A row of y_pred has infinite logits with no softmax.",
    "y_true holds an integer past 2^53, whose variance would be inexact.",
    "sample_weight differs between the labels of a row, but a metric scores whole rows.",
)


def from_version_1(facts: dict[str, Any], arrays: Arrays, metrics: MetricSet) -> Streams:
    unused = {key: None for key in ("num_classes", "max_bins") if getattr(metrics, key) is None}
    metrics.check_same(facts["recipe"] | unused)
    streams = {}
    with np.errstate(all="ignore"):
        for i, (name, own) in enumerate(sorted(facts["streams"].items())):
            if own is not None:
                streams[name] = _stream(own, _under(arrays, f"{i}:"), metrics.by_stream[name], metrics)
    return Streams(streams, facts["n_batches"])


def _under(arrays: Arrays, prefix: str) -> Arrays:
    return {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)}


def _stream(facts: dict[str, Any], arrays: Arrays, members: list[Member], metrics: MetricSet) -> Stream:
    """Version 1 did not say what its arrays were. A stream of one row of the same form does, and is then refilled."""
    form, traits = facts["form"], facts["traits"]
    truth = np.zeros((1, form["width"]) if form["shape"] == "columns" else 1, int)
    prediction = np.zeros(1 if form["shape"] == "single" else (1, form["width"]), int)
    text = np.array([MISSING_TEXT], object) if form["text"] else None
    rows = Rows(truth, prediction, None, Device(truth), ("y_true", "y_pred"), "", text, form["predicts_text"])
    rows.columns, rows.keys = form["columns"], {"ids": np.zeros(1, int)} if traits["ids"] else None
    rows.whole_weights, rows.weighted = not traits["fractional_weights"], traits["weighted"]
    batch = Batch(rows, truth, *((None, ClassScores(prediction)) if form["shape"] == "scores" else (prediction, None)))
    (new,) = Streams({}).plus(metrics, {members[0].name: batch}).streams.values()

    n_kept, n_weighed, n_bad, number, cause, rank = (int(x[0]) for x in _under(arrays, "faults.").values())
    first = {_CAUSES[cause - 1]: np.array([number + (rank + 1) * RANK if n_bad else NEVER])}
    classes, stored = new.classes, {}
    if classes is not None:
        classes = replace(classes, negative=arrays.get("negative"), votes=arrays.get("votes"))
        if facts["negative_text"] is not None:
            labels = class_array([facts["negative_text"], classes.known()[1]])
            classes = replace(classes, labels=labels, negative=np.array([1, 0]))
    kinds = [_kind_of_store(member, new, members) for member in members]
    for member, kind in zip(members, kinds, strict=True):
        if (empty := new.stored.get(member.name)) is not None:
            old = _under(arrays, f"{kinds.index(kind)}/")
            own = _refilled(empty, old, member, classes, n_kept, form["shape"])
            stored[member.name] = replace(own, narrow=None) if isinstance(own, StoredScores) else own
    ids = tuple(
        {"ids": x["rows.0"], "starts": x.pop("rows.1"), "truth": x.pop("rows.0") * np.nan} | x
        for x in _chunks(_under(arrays, "ids/"))
    )
    faults = Faults(np.array([n_kept, n_weighed, n_bad]), first, {}, {})
    return Stream(new.layout._replace(nested=traits["nested"]), classes, faults, new.slots, stored, ids)


def _kind_of_store(member: Member, new: Stream, members: list[Member]) -> Any:
    """Metrics for which this is equal shared a store, under the number of the first."""
    state, labels = member.definition.state, None if new.classes is None else new.classes.labels
    if not isinstance(state, states.CountState | states.ConfusionState | states.HitState) or getattr(
        state, "top_k", None
    ):
        return new.slots[member.name]
    has_table = any(isinstance(other.definition.state, states.ConfusionState) for other in members)
    if labels is not None and "columns" not in new.layout.element and (has_table or len(labels) <= 256):
        return (state.threshold,)
    by_row = "columns" in new.layout.element and getattr(state, "samplewise", False) is not False
    return type(state), state.threshold, by_row


def _chunks(old: Arrays) -> list[Arrays]:
    numbers = sorted({int(name.split(".")[1]) for name in old if name.startswith("rows.")})
    return [{k if k == "weight" else f"rows.{k}": x for k, x in _under(old, f"rows.{i}.").items()} for i in numbers]


def _refilled(empty: Stored, old: Arrays, member: Member, classes: Classes | None, n: int, shape: str) -> Stored:
    blank, arrays = empty.blank, {f"bins.{name}": x for name, x in _under(old, "tally.").items()}
    for i, chunk in enumerate(_chunks(old)):
        weight = {"weight": chunk.pop("weight")} if "weight" in chunk else {}
        rows = _rows([*chunk.values()], blank, member, classes, shape)
        arrays |= {f"chunk.{i}.{k}": x for k, x in ({f"rows.{j}": x for j, x in enumerate(rows)} | weight).items()}
    if "table" in old and old["table"].ndim == 2:
        cells = old["table"].nonzero()
        pairs = _rows([*cells], blank, member, classes, shape)
        totals = replace(blank, arrays=pairs, weight=1.0 * old["table"][cells]).totals()
    else:
        totals = {name: np.asarray(x)[None] for name, x in _totals(old, blank, n).items()}
    return replace(empty.with_arrays(arrays | totals), is_summed=bool(totals) or "tally.score" in old, settled=0)


def _rows(rows: list[np.ndarray], blank: Any, member: Member, classes: Classes | None, shape: str) -> tuple[Any, ...]:
    state: Any = member.definition.state
    if isinstance(blank, HitRecords) and len(rows) == 2:
        return (rows[0] == rows[1],)
    if isinstance(blank, LabelRecords) and classes is not None and classes.labels is not None and not classes.rivals:
        return tuple(positions(classes.labels, blank.classes, 0)[x.astype(int)] for x in rows)
    if isinstance(blank, states.ColumnRecords) and len(rows) == 4:  # offsets from another machine would break ties
        return *rows[:2], *softmax_offsets(rows[1].astype(np.float64), for_ranking=True)
    if not isinstance(blank, states.MomentRecords):
        return tuple(rows)
    terms = [term for term, _ in getattr(state, "terms", [(states.first_argument, "sum")])]
    if hasattr(state, "loss") and not state.from_logits and (shape == "single" or state.multilabel):
        terms = [state.loss.binary[0]]
    return tuple(map(apply_term, terms, rows[::2], rows[1::2]))


def _totals(old: Arrays, blank: Any, n_rows: int) -> Arrays:
    if "table" in old:
        return {"sum.weight": old["table"]}
    if "sum.tp" in old:
        tp, fp, fn, tn = (old[f"sum.{name}"] for name in ("tp", "fp", "fn", "tn"))
        if isinstance(blank, HitRecords):
            return {"sum.weight": np.array([fn.sum(), tp.sum()])}
        by_class = isinstance(blank, LabelRecords)
        return {"sum.weight": np.concatenate([tp, fp, fn]) if by_class else np.stack([tn, fp, fn, tp])}
    if isinstance(blank, states.BinRecords) and old.get("sum.weight") is not None:
        weight, observed, expected = (old[f"sum.{name}"].T for name in ("weight", "observed", "expected"))
        cells = {"sum.weight": [weight - observed, observed]}
        cells["sum.0"] = [expected * (observed == 0), expected * (observed > 0)]
        return {name: np.stack(x, axis=1).reshape(-1, *weight.shape[1:]) for name, x in cells.items()}
    totals: Arrays = {}
    for i, how in enumerate(blank.reductions if "sum.parts.0.weight" in old or "sum.parts.0.largest" in old else ()):
        part = _under(old, f"sum.parts.{i}.")
        if how == "spread":
            totals |= {f"spread.{i}": np.stack(np.broadcast_arrays(*part.values()), axis=-1), "sum.rows": n_rows}
        elif how == "max":
            totals[f"max.{i}"] = part["largest"]
        else:
            totals |= {"sum.weight": part["weight"], f"sum.{i}": part["total"]}
    return totals
