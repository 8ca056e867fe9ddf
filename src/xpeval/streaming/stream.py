"""The state of metrics that read batches alike: a buffer of copies, and the stores that it is emptied into."""

from dataclasses import asdict, replace
from math import prod
from typing import Any, NamedTuple

import numpy as np

from .._array import Array, ArrayLike, Buffer, Device, bits, block_size, buffer_for, kind, namespace, place
from .._intake import ClassScores, Elements, Label, Options, Rows, arrange_shapes
from .._readers import numeric_outputs
from .._undefined import evaluate_as
from .classes import IGNORED_TEXT
from .faults import Cause, Faults
from .form import Form
from .ids import element_ids
from .ranks import RankStore
from .recipe import Member, Recipe
from .screen import Demands, screen_classes, screen_values
from .setup import Setup, Traits, reads_codes, settle
from .stores import Arrays, Store, masked


class Batch(NamedTuple):
    elements: Elements
    ids: tuple[Array, Array] | None
    setup: Setup

    @property
    def is_as_it_came(self) -> bool:
        rows, scores = self.elements.rows, self.elements.scores
        prediction = self.elements.prediction if scores is None else scores.view
        return (
            self.elements.truth is rows.truth and prediction is rows.prediction and self.elements.weight is rows.weight
        )


class Stream:
    def __init__(self, options: Options | None, members: list[Member], recipe: Recipe) -> None:
        self.options, self.members, self.recipe = options, members, recipe
        self.demands = Demands.of(members)
        self.setup: Setup | None = None
        self.faults: Faults | None = None
        self._buffer: Buffer | None = None
        self._numbers: list[int] = []
        self._signature: Any = None

    def check(self, rows: Rows, ids: ArrayLike | None) -> Batch:
        """Everything that can refuse a batch. It changes nothing."""
        elements = numeric_outputs(rows) if self.options is None else arrange_shapes(rows, self.options)
        setup = self._fitting(Form.of(elements), ids is not None, rows, "This batch")
        return Batch(elements, None if ids is None else element_ids(ids, elements), setup)

    def _fitting(self, form: Form, has_ids: bool, rows: Rows, what: str) -> Setup:
        setup = self.setup
        if setup is None:
            return settle(form, has_ids, rows, self.options, self.members, self.recipe)
        if form != setup.form:
            raise ValueError(
                f"{what} has {form}, but the earlier rows had {setup.form}. Keep them alike, or call reset."
            )
        if has_ids != setup.traits.ids:
            raise ValueError(
                f"{what} {'has' if has_ids else 'lacks'} ids, unlike the earlier rows. Pass ids always or never."
            )
        return setup

    def take(self, batch: Batch, number: int) -> None:
        elements, ids, setup = batch
        self.setup, rows = self.setup or setup, elements.rows
        truth, weight, scores = elements.truth, elements.weight, elements.scores
        prediction: Array = elements.prediction if scores is None else scores.view
        if rows.text is not None:
            truth, prediction = self._from_text(rows, truth, prediction)
        nested = elements.origin.per_row > 1
        signature = truth.dtype, prediction.dtype, weight is not None and weight.ndim, rows.whole_weights, nested
        if signature != self._signature:
            self.flush()
            self._signature, self._buffer = signature, None
            narrow = (
                str(prediction.dtype).rpartition(".")[2]
                if kind(prediction) == "float" and bits(prediction) == 16
                else "mixed"
            )
            self._include(Traits(setup.traits.ids, narrow, weight is not None, not rows.whole_weights, nested))

        if scores is not None and prediction.ndim > 2 and prod(prediction.shape) <= block_size(truth) // 8:
            prediction = scores.matrix()
        arrays = (truth, prediction, *(() if weight is None else (weight,)), *(ids or ()))
        if prediction.ndim > 2:
            self._reduce_alone(arrays, number)
        else:
            self.append(arrays, number)

    def append(self, arrays: tuple[Array, ...], number: int) -> None:
        """Add the truth, the predictions, and any weights and ids of a batch whose kind `take` saw last."""
        buffer = self._buffer
        if buffer is None:
            buffer = self._buffer = buffer_for(arrays)
        if arrays[0].shape[0] > buffer.room:
            self._reduce_alone(arrays, number)
            return
        self._numbers.append(number)
        if buffer.add(arrays):
            self.flush()

    def _reduce_alone(self, arrays: tuple[Array, ...], number: int) -> None:
        self.flush()
        self._reduce(arrays, [number], [arrays[0].shape[0]], borrowed=True)

    def _include(self, traits: Traits) -> None:
        assert self.setup is not None
        own, form = self.setup.traits, self.setup.form
        own.include(traits)
        derived = form.shape == "scores" and self.options is not None and self.options.from_logits
        for store in self.setup.stores.values():
            if isinstance(store, RankStore):
                store.weighted, store.sixteen_bits = own.weighted, own.dtype not in (None, "mixed") and not derived

    def _from_text(self, rows: Rows, truth: Array, prediction: Array) -> tuple[Array, Array]:
        assert self.setup is not None
        assert self.options is not None
        assert rows.text is not None
        codes = self.setup.classes.text_codes(rows.text, self.options.ignore_index)
        truth = place(np.where(rows.text == self.options.ignore_index, IGNORED_TEXT, codes), truth)[truth]
        return truth, codes[prediction] if rows.predicts_text else prediction

    def known_codes(self) -> dict[Label, int]:
        """Of text labels, for which `_from_text` would do no more than look them up."""
        assert self.setup is not None
        assert self.options is not None
        codes = self.setup.classes.index()
        return {} if self.options.ignore_index in codes else codes

    def flush(self) -> None:
        if self._buffer is not None and self._numbers:
            self._reduce(self._buffer.joined(), self._numbers, self._buffer.stops, self._buffer.is_reused)
            self._buffer.clear()
            self._numbers = []

    def _reduce(self, arrays: tuple[Array, ...], numbers: list[int], stops: list[int], borrowed: bool) -> None:
        assert self.setup is not None
        form, traits, classes, _, stores, id_store = self.setup
        truth, prediction, *rest = arrays
        weight = rest[0] if len(rest) % 2 else None
        device, columns = Device(truth), None if form.columns is None else list(form.columns)
        rows = Rows(truth, prediction, weight, device, ("y_true", "y_pred"), "Accumulator", columns=columns)
        rows.whole_weights, rows.screened, rows.n_codes = not traits.fractional_weights, True, classes.count
        in_classes = form.shape == "scores"
        elements = Elements(
            rows, truth, None if in_classes else prediction, ClassScores(prediction) if in_classes else None, weight
        )

        with device.scope():
            if self.options is None:
                as_scores, as_labels, findings = screen_values(elements, self.demands)
            else:
                label = self.options.ignore_index
                label = (
                    None if label is None else IGNORED_TEXT if form.text else None if isinstance(label, str) else label
                )
                as_scores, as_labels, findings = screen_classes(elements, self.demands, classes, label, form.text)
            read = {
                reader: evaluate_as(
                    "Accumulator", "quiet", reader.read_elements, as_labels if reads_codes(reader) else as_scores
                )
                for reader, _ in stores
            }
            xp = namespace(truth)
            if in_classes and self.options is not None and self.options.from_logits:
                for records in read.values():  # only the reader finds out that a row has no softmax
                    if kind(last := records.arrays[-1]) == "float":
                        findings.note(Cause.SOFTMAX, xp.any(xp.reshape(xp.isnan(last), (truth.shape[0], -1)), axis=1))
            keep = findings.keep()
            for (reader, _), store in stores.items():
                records = read[reader]
                if getattr(store.template, "classes", None) is not None:
                    records.classes = store.template.classes  # type: ignore[attr-defined]
                store.add(
                    records if keep is None else masked(records, keep), weight is not None, borrowed and keep is None
                )
            if id_store is not None:
                kept = None if keep is None else xp.astype(keep, xp.int8)
                id_store.add(replace(id_store.template, arrays=tuple(rest[-2:]), weight=kept), False, borrowed)
            self._note(Faults.of(findings, keep, as_scores.weight, numbers, stops, truth))

    def _note(self, faults: Faults) -> None:
        self.faults = faults if self.faults is None else self.faults.then(faults)

    def _named_stores(self, setup: Setup) -> dict[str, Store]:
        """Each store under the number of the first metric that uses it."""
        names = {setup.routes[m.name].key: str(i) for i, m in reversed(list(enumerate(self._by_name())))}
        return {names[key]: store for key, store in setup.stores.items()} | ({"ids": setup.ids} if setup.ids else {})

    def _by_name(self) -> list[Member]:
        return sorted(self.members, key=lambda member: member.name)

    def export(self, compact: bool) -> tuple[dict[str, Any] | None, Arrays]:
        """The state, as plain facts and as arrays that are still on their device."""
        self.flush()
        if self.setup is None or self.faults is None:
            return None, {}
        form, traits, classes = self.setup[:3]
        arrays = {f"faults.{name}": x for name, x in self.faults._asdict().items()}
        arrays |= {name: x for name, x in (("negative", classes.negative), ("votes", classes.votes)) if x is not None}
        for name, store in self._named_stores(self.setup).items():
            if compact:
                store.compact()
            arrays |= {f"{name}/{key}": x for key, x in store.export().items()}
        return {"form": form._asdict(), "traits": asdict(traits), "negative_text": classes.negative_text}, arrays

    def accepting(self, facts: dict[str, Any], arrays: Arrays, rows: Rows) -> Setup:
        """Everything that can refuse another's state. It changes nothing."""
        self.flush()
        form = Form(**facts["form"] | {"columns": facts["form"]["columns"] and tuple(facts["form"]["columns"])})
        setup = self._fitting(form, facts["traits"]["ids"], rows, "The other state")
        setup.classes.absorb(arrays.get("negative"), facts["negative_text"], commit=False)
        return setup

    def absorb(self, setup: Setup, facts: dict[str, Any], arrays: Arrays, first_batch: int, rank: int | None) -> None:
        self.setup = setup
        setup.classes.absorb(arrays.get("negative"), facts["negative_text"], commit=True)
        if "votes" in arrays:
            setup.classes.vote(arrays["votes"])
        self._include(Traits(**facts["traits"]))
        faults = Faults(*(arrays[f"faults.{name}"] for name in Faults._fields))
        self._note(
            faults._replace(
                batch=faults.batch + first_batch, rank=faults.rank if rank is None else 0 * faults.rank + rank
            )
        )
        for name, store in self._named_stores(setup).items():
            prefix = f"{name}/"
            store.absorb({key.removeprefix(prefix): x for key, x in arrays.items() if key.startswith(prefix)})
