"""What the first batch of a stream settles: its classes, and the store of each metric."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._intake import Options, Origin, Rows
from .._readers import Reader
from .._states import Records, ScoreRecords
from .._undefined import evaluate_as
from .classes import Classes
from .form import Form, example, takes_labels
from .recipe import Member, Recipe, with_options
from .routes import CodeReader, Route, counts_pairs, route
from .stores import RowStore, Store


@dataclass
class Traits:
    """What has been true of the batches so far."""

    ids: bool
    dtype: str | None = None
    """Of the predictions, if they are 16-bit floats: "mixed" once they have been anything else."""
    weighted: bool = False
    fractional_weights: bool = False
    nested: bool = False
    """Whether a row has held several elements."""

    def include(self, other: "Traits") -> None:
        self.dtype = other.dtype if self.dtype in (None, other.dtype) else "mixed"
        self.weighted |= other.weighted
        self.fractional_weights |= other.fractional_weights
        self.nested |= other.nested


class Setup(NamedTuple):
    """What follows from the first batch."""

    form: Form
    traits: Traits
    classes: Classes
    routes: dict[str, Route]
    stores: dict[tuple[Reader, bool], Store]
    ids: RowStore | None


def settle(
    form: Form, has_ids: bool, rows: Rows, options: Options | None, members: list[Member], recipe: Recipe
) -> Setup:
    if has_ids and recipe.max_bins is not None:
        raise ValueError("ids keeps a record of every row, which max_bins cannot cap. Leave one of them out.")
    classes = Classes(None) if options is None else Classes.settle(form, options, members, recipe, rows)
    pairs = options is not None and counts_pairs(form, classes, members)
    routes, stores = {}, dict[tuple[Reader, bool], Store]()
    for member in members:
        reader, named = (
            member.plan.state,
            replace(rows, metric=member.metric.name, arguments=member.metric.arguments),
        )
        if form.shape == "scores" and options is not None and options.labels is None and classes.labels is not None:
            reader = with_options(reader, labels=classes.labels)
        # The ordinary reader refuses whatever options do not suit this form, in its ordinary words.
        trial = example(form, classes.labels, takes_labels(reader), named)
        evaluate_as(member.metric.name, "quiet", reader.read_elements, trial)

        way = route(member, classes.in_code_space(reader, form, named), form, pairs, recipe.max_bins)
        routes[member.name] = way
        if way.key not in stores:
            template = _template(way.reader, form, classes, named)
            stores[way.key] = RowStore(template, aligned=True) if has_ids else way.store(template)
    ids = RowStore(ScoreRecords((None, None), None, Origin()), aligned=True) if has_ids else None
    return Setup(form, Traits(has_ids), classes, routes, stores, ids)


def _template(reader: Reader, form: Form, classes: Classes, rows: Rows) -> Records:
    trial = example(form._replace(predicts_text=False), np.arange(2), reads_codes(reader), rows)
    trial.rows.screened, trial.rows.n_codes = True, classes.count
    template: Any = evaluate_as(rows.metric, "quiet", reader.read_elements, trial)
    if form.shape != "columns" and getattr(template, "classes", None) is not None:
        template.classes = classes.labels
    return template


def reads_codes(reader: Reader) -> bool:
    return takes_labels(reader) or (isinstance(reader, CodeReader) and reader.threshold is None)
