"""`per_image=True`: a metric of each image's counts, averaged over the images."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from .._array import (
    Array,
    arange,
    block_size,
    namespace,
    parallel_map,
    place,
    spans,
    threads_for,
    to_host,
    widen,
)
from .._intake import Batch, ClassUse, Coded, Origin, as_vector, listing, positions, positive_label, repeat_rows
from .count_records import IndicatorRecords, LabelRecords
from .counts import Counts
from .labels import LabelState
from .row_means import RowMeanState
from .term_records import MomentRecords

Pixels = IndicatorRecords | LabelRecords


@dataclass(slots=True, unsafe_hash=True)
class ImageMeanState(RowMeanState):
    """Its formula gets each image's `score`, which comes from counts `(images, classes)`.

    Two classes are the positive one alone if `binary`.
    """

    score: Callable[[Counts], Array]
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
        pixels.weighted = rows.weighted
        values = self.values(batch, self._by_image(batch, pixels if keep is None else pixels.only(keep)), None)

        is_by_image = rows.weight is not None and as_vector(rows.weight).shape == (n,)
        weight = xp.where(xp.isnan(values), 0.0, as_vector(rows.weight) if is_by_image else xp.ones_like(values))
        values = xp.where(weight > 0, values, 0.0)
        if batch.flags is None:
            return MomentRecords((values,), weight, Origin())
        # A stream keeps track of elements, so each pixel carries its share of its image.
        sizes = per_row if keep is None else xp.maximum(xp.sum(widen(xp.reshape(keep, (n, -1))), axis=1), 1.0)
        shares = repeat_rows(weight / sizes, per_row)
        return MomentRecords((repeat_rows(values, per_row),), shares, batch.origin, weighted=True)

    def _by_image(self, batch: Batch, pixels: Pixels) -> Array:
        """Each image's score. A block of images is counted at a time, so that memory follows the block."""
        like, (per_row, kept, *_), n = pixels.arrays[0], batch.origin, batch.rows.truth.shape[0]
        xp, classes = namespace(like), pixels.classes
        assert classes is not None
        chosen = self._chosen(batch, pixels) if isinstance(pixels, LabelRecords) else None
        index = None if chosen is None else positions(chosen, classes, -1)
        parts = spans(n, block_size(like) // max(per_row * prod(like.shape[1:]), 3 * len(classes), len(chosen or ())))
        starts = np.array([part.start * per_row for part in parts])
        if kept is not None and len(parts) > 1:
            starts = to_host(xp.searchsorted(kept, place(starts, kept)))

        def score(block: tuple[slice, int, int]) -> Array:
            part, start, stop = block
            element = arange(stop - start, like) if kept is None else kept[start:stop] - part.start * per_row
            weight = None if pixels.weight is None else pixels.weight[start:stop, ...]
            own = replace(pixels, arrays=tuple(x[start:stop, ...] for x in pixels.arrays), weight=weight)
            return self.score(_counts(own, element // per_row, part.stop - part.start, index))

        blocks = [*zip(parts, starts.tolist(), [*starts[1:].tolist(), like.shape[0]], strict=True)]
        return xp.concat(parallel_map(score, blocks, threads_for(like)))

    def _chosen(self, batch: Batch, pixels: LabelRecords) -> tuple[object, ...] | None:
        """The classes to score, or None for all."""
        options, seen = self.state, pixels.classes
        if self._lists_classes() and (batch.scores is None or len(options.labels) == 1):
            return options.labels
        if self.binary and len(seen) > 2 and batch.scores is None and batch.classes is None:
            seen = seen[Coded(seen, [*pixels.arrays]).occurring()]
        if self.binary and len(seen) <= 2:
            return (positive_label(batch.rows, seen.tolist(), options.pos_label),)
        if options.names_positive and options.threshold is None:
            raise ValueError(
                f"pos_label={options.pos_label!r} does not apply to the mean over the classes {listing(seen)}. "
                f"Pass labels=[{options.pos_label!r}] instead."
            )
        return options.labels


def _counts(pixels: Pixels, image: Array, n: int, index: np.ndarray | None) -> Counts:
    """`(images, classes)`, of the classes at any `index`, where -1 is one that does not occur."""
    if isinstance(pixels, IndicatorRecords):
        table = widen(pixels.totals(image, n)["sum.weight"])
        return Counts(table[:, 3, :], table[:, 1, :], table[:, 2, :], None)
    xp = namespace(image)
    table = xp.reshape(widen(replace(pixels, has_halves=True).totals(image, n)["sum.weight"]), (n, 3, -1))
    if index is not None:
        table = xp.take(table, place(np.maximum(index, 0), table), axis=2) * place(1.0 * (index >= 0), table)
    return Counts(table[:, 0, :], table[:, 1, :], table[:, 2, :], None)
