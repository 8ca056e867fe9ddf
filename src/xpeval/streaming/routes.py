"""Which store serves each metric, and how its records come back out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._array import Device, as_index, encode_text, place
from .._intake import Elements, Rows, predicted_labels
from .._readers import (
    BinReader,
    ClassReader,
    CountReader,
    CurveReader,
    HitReader,
    OrderReader,
    PairReader,
    RankReader,
    Reader,
    lenient,
)
from .._states import LabelRecords, Records
from .classes import Classes
from .form import Form
from .ranks import RankStore
from .recipe import Member
from .stores import CellStore, RowStore, Store, SumStore

_FEW_CLASSES = 256


@dataclass(slots=True, unsafe_hash=True)
class CodeReader(ClassReader):
    """The true and the predicted code, from which every metric of labels can be had."""

    def read_elements(self, elements: Elements) -> LabelRecords:
        classes, codes = predicted_labels(elements, self)
        return LabelRecords(tuple(codes), elements.weight, elements.origin, elements.rows.whole_weights, classes)


class Route(NamedTuple):
    reader: Reader
    """What reads the screened batches."""
    store: Callable[[Records], Store]
    finish: Callable[[Any], Records] | None = None
    """From the stored records to the metric's own."""

    @property
    def key(self) -> tuple[Reader, bool]:
        """Metrics with equal keys share a store."""
        return self.reader, self.store is RowStore


def counts_pairs(form: Form, classes: Classes, members: list[Member]) -> bool:
    """Whether the table of all pairs of classes is kept: it serves every metric of labels, and their intervals."""
    wanted = any(isinstance(member.plan.state, PairReader) for member in members)
    return form.shape != "columns" and classes.labels is not None and (wanted or classes.count <= _FEW_CLASSES)


def route(member: Member, reader: Reader, form: Form, pairs: bool, max_bins: int | None) -> Route:
    """`reader` is the member's, in code space."""
    if pairs and isinstance(reader, CountReader | PairReader | HitReader) and getattr(reader, "top_k", None) is None:
        positive = None if reader.threshold is None else reader.pos_label
        return Route(CodeReader(positive, None, reader.threshold, reader.from_logits), CellStore)
    if isinstance(reader, HitReader):
        return Route(reader, CellStore)
    if isinstance(reader, CountReader):
        plain = replace(reader, samplewise=False, single_label=False, hits_suffice=False)
        keeps_rows = form.shape == "columns" and reader.samplewise is not False
        return Route(plain, RowStore, reader.finish) if keeps_rows else Route(plain, SumStore)
    if isinstance(reader, BinReader):
        plain_bins = replace(reader, single_label=False)
        return (
            Route(reader.events(), RowStore, reader.finish)
            if reader.strategy == "quantile"
            else Route(plain_bins, SumStore)
        )
    if isinstance(reader, OrderReader):
        return Route(reader, RowStore)
    if not isinstance(reader, CurveReader | RankReader):
        return Route(reader, SumStore)

    binary = form.shape == "single" or (form.shape == "scores" and form.width == 2)
    if binary:
        reader = CurveReader(**reader.shared())
    elif isinstance(reader, RankReader):
        if reader.multi_class == "ovo" and form.shape == "scores":
            if max_bins is not None:
                raise ValueError(
                    f"max_bins cannot cap {member.name}, which ranks each pair of classes. Use multi_class='ovr'."
                )
            return Route(lenient(reader), RowStore)
        reader = RankReader(**reader.shared(), pooled=reader.pooled)
    return Route(reader, lambda template: RankStore(template, max_bins))


def read_pairs(member: Member, pairs: Records, labels: np.ndarray, device: Device, whole: bool) -> Records:
    """A metric's own records, from codes: its ordinary reader is given the labels that they stand for."""
    reader: Any = member.plan.state
    text = None
    if labels.dtype.kind == "O":
        text, (labels,) = encode_text([labels])
    table = place(labels, pairs.arrays[0])
    truth, prediction = (table[as_index(codes)] for codes in pairs.arrays)
    metric = member.metric
    rows = Rows(
        truth, prediction, pairs.weight, device, metric.arguments, metric.name, text, text is not None, None, whole
    )
    reader = replace(reader, threshold=None, from_logits=None)
    return reader.read_elements(Elements(rows, truth, prediction, None, pairs.weight, pairs.origin))
