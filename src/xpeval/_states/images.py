"""`per_image=True`: a metric of each image's counts, averaged over the images."""

from dataclasses import dataclass, replace

import numpy as np

from .._array import Array, arange, as_index, namespace, place, tally, widen
from .._intake import Batch, ClassUse, Coded, Origin, as_vector, listing, positions, positive_label, repeat_rows
from .count_records import IndicatorRecords, LabelRecords
from .counts import Counts
from .labels import LabelState
from .row_means import RowMeanState
from .term_records import MomentRecords

MAX_COUNTS = 2**28


@dataclass(slots=True, unsafe_hash=True)
class ImageMeanState(RowMeanState):
    """Its formula gets counts `(images, classes)`. Two classes are the positive one alone if `binary`."""

    binary: bool = False
    needs_whole_rows = True

    def class_use(self) -> ClassUse:
        if self.state.threshold is not None:
            return "binary"
        return "one" if self.binary and not self._lists_classes() else "listed"

    def _lists_classes(self) -> bool:
        """Whether `labels` says which of the predicted labels to score, however few of them occur."""
        return self.state.labels is not None and self.state.threshold is None and not self.state.names_positive

    def records(self, batch: Batch) -> MomentRecords:
        rows, xp, (per_row, *_) = batch.rows, namespace(batch.truth), batch.origin
        if per_row == 1 and rows.truth.ndim < 3:
            raise ValueError(
                f"per_image=True needs the images along axis 0, but {rows.arguments[0]} has shape "
                f"{tuple(rows.truth.shape)}. Pass (images, height, width), or multilabel=False for (images, pixels)."
            )
        pixels, n = LabelState(**self.state.shared()).records(batch), rows.truth.shape[0]
        keep = batch.flags and batch.flags.keep(batch.flags.bad())
        image = batch.origin.rows(batch.truth)
        image = arange(n, batch.truth) if image is None else image
        pixels.weighted = rows.weighted
        values = self.values(batch, self._counts(batch, pixels if keep is None else pixels.only(keep), image, n), None)

        is_by_image = rows.weight is not None and as_vector(rows.weight).shape == (n,)
        weight = xp.where(xp.isnan(values), 0.0, as_vector(rows.weight) if is_by_image else xp.ones_like(values))
        values = xp.where(weight > 0, values, 0.0)
        if batch.flags is None:
            return MomentRecords((values,), weight, Origin())
        # A stream keeps track of elements, so each pixel carries its share of its image.
        sizes = per_row if keep is None else xp.maximum(tally((image,), (n,), widen(keep)), 1.0)
        shares = repeat_rows(weight / sizes, per_row)
        return MomentRecords((repeat_rows(values, per_row),), shares, batch.origin, weighted=True)

    def _counts(self, batch: Batch, pixels: IndicatorRecords | LabelRecords, image: Array, n: int) -> Counts:
        classes, xp = pixels.classes, namespace(image)
        assert classes is not None
        if n * len(classes) > MAX_COUNTS:
            raise ValueError(
                f"{n:,} images of {len(classes):,} classes are over the limit of {MAX_COUNTS:,} in all. "
                "Pass them to an Accumulator in batches."
            )
        if isinstance(pixels, IndicatorRecords):
            table = widen(pixels.totals(image, n)["sum.weight"])
            return Counts(table[:, 3, :], table[:, 1, :], table[:, 2, :], None)
        table = xp.reshape(widen(replace(pixels, has_halves=True).totals(image, n)["sum.weight"]), (n, 3, -1))
        if (chosen := self._chosen(batch, pixels)) is not None:
            index = positions(chosen, classes, -1)
            table = xp.take(table, place(np.maximum(index, 0), table), axis=2) * place(1.0 * (index >= 0), table)
        return Counts(table[:, 0, :], table[:, 1, :], table[:, 2, :], None)

    def _chosen(self, batch: Batch, pixels: LabelRecords) -> tuple[object, ...] | None:
        """The classes to score, or None for all."""
        options, seen = self.state, pixels.classes
        if self._lists_classes() and (batch.scores is None or len(options.labels) == 1):
            return options.labels
        if self.binary and len(seen) > 2 and batch.scores is None and batch.classes is None:
            seen = seen[Coded(seen, [*map(as_index, pixels.arrays)]).occurring()]
        if self.binary and len(seen) <= 2:
            return (positive_label(batch.rows, seen.tolist(), options.pos_label),)
        if options.names_positive and options.threshold is None:
            raise ValueError(
                f"pos_label={options.pos_label!r} does not apply to the mean over the classes {listing(seen)}. "
                f"Pass labels=[{options.pos_label!r}] instead."
            )
        return options.labels
