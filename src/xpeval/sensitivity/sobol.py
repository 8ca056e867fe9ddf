"""Sobol's variance-based indices."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from .._array import (
    Array,
    Device,
    as_array,
    device_of,
    kind,
    namespace,
    place,
    to_host,
    widen,
)
from .._display import Table
from .._intake import as_count, as_generator, listing
from .._progress import progress_bar
from .._undefined import warn
from ..uncertainty.engine import as_level
from ._distributions import Distributions
from ._inputs import HOST
from ._model import Model, batch_rows
from .by_input import ByInput, exporter

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_INPUTS = 10_600
"""SciPy's sequence has 21,201 dimensions, and each input takes two."""
MAX_PREDICTIONS = 2**30
_BITS = 30
_HOST_CELLS = 2**19
"""A batch is written a column at a time, so it should fit the cache."""


@dataclass(frozen=True, repr=False, eq=False)
class SobolResult(ByInput):
    """The result of `sobol`. It prints as a table, ranked by total index.

    >>> from xpeval import sobol
    >>> sobol(lambda X: X[:, 0] * X[:, 1], [(-1, 1), (-1, 1)], random_state=0).total_order.round(1)
    array([1., 1.])
    """

    first_order: Array
    """`([outputs,] inputs)`, like the other arrays: the share of the variance that an input explains alone."""
    first_order_low: Array
    first_order_high: Array
    total_order: Array
    """The share that an input explains alone or together with others."""
    total_order_low: Array
    total_order_high: Array
    confidence_level: float
    n_samples: int

    def plot(self, ax: "Axes | None" = None, *, output: Any = None, top: int = 30) -> "Axes":
        """Bars for the first-order and total indices, with their intervals.

        It shows the `top` inputs. Each output has a panel, unless `output` names one.
        """
        from ..plot._sensitivity import draw_sobol

        return draw_sobol(self, ax, output, top)

    def _columns(self) -> dict[str, Array]:
        names = [order + end for order in ("first_order", "total_order") for end in ("", "_low", "_high")]
        return {name: getattr(self, name) for name in names}

    def _table(self) -> Table:
        table = self._ranked(f"Sobol indices, with {100 * self.confidence_level:g}% intervals", self.total_order)
        return table._replace(header=[name.rpartition("order ")[2] for name in table.header])


def sobol(
    model: Any,
    bounds: Any,
    *,
    n_samples: int = 4096,
    like: Array | None = None,
    names: Iterable[Any] | None = None,
    confidence_level: float = 0.95,
    response: str | None = None,
    pos_label: Any = None,
    batch_size: int | None = None,
    random_state: int | np.random.Generator | None = None,
    progress: bool | None = None,
) -> SobolResult:
    """First-order and total Sobol indices of independent inputs, from `n_samples * (inputs + 2)` predictions.

    `model` is as in `pawn_model`. `bounds` has a `(low, high)` pair or a SciPy distribution for each input, in a list
    or a dict by name. It may also be a data frame whose two rows are the lows and the highs; the model then receives
    such frames. `n_samples` is a power of 2. The samples take the library, device and float dtype of `like`.

    The samples come from a scrambled Sobol sequence, and the estimators are Saltelli's (2010) and Jansen's. The
    intervals treat the samples as independent, so they are on the wide side.

    >>> result = sobol(lambda X: X[:, 0] + 2 * X[:, 1], {"a": (0, 1), "b": (0, 1)}, random_state=0)
    >>> result.first_order.round(2)
    array([0.2, 0.8])
    """
    n_samples = _as_sample_count(n_samples)
    level, rng = as_level("confidence_level", confidence_level), as_generator(random_state)
    batch_size = None if batch_size is None else as_count("batch_size", batch_size)
    distributions = Distributions(bounds, names)
    if (count := len(distributions.names)) > MAX_INPUTS:
        raise ValueError(f"bounds has {count:,} inputs, over the limit of {MAX_INPUTS:,}. Screen them with pawn first.")
    if n_samples * (count + 2) > MAX_PREDICTIONS:
        raise ValueError(
            f"n_samples={n_samples:,} needs {n_samples * (count + 2):,} predictions, over the limit of "
            f"{MAX_PREDICTIONS:,}. Pass fewer."
        )
    if like is not None and distributions.frame is not None:
        raise ValueError("like= asks for arrays, but bounds is a data frame. Leave like out, or pass bounds as a dict.")
    device = HOST if like is None else device_of(like, as_array(like, "like"))
    predict = Model(model, response, device, pos_label=pos_label)

    with device.scope(), progress_bar(n_samples * (count + 2), "sobol", progress) as bar:
        limit = batch_rows(batch_size, count, device.like, _HOST_CELLS)
        first, total = _indices(_predict(predict, distributions, n_samples, limit, rng, bar))
    if np.isnan(total[0]).any():
        warn("Sobol indices are undefined for an output that is constant over the bounds. Returning nan for it.")
    z = NormalDist().inv_cdf((1 + level) / 2)
    export = exporter(predict.device, predict.output_names)
    arrays = {}
    for order, (index, error) in {"first_order": first, "total_order": total}.items():
        arrays[order] = export(index)
        arrays[f"{order}_low"] = export(np.maximum(index - z * error, np.minimum(index, 0)))
        arrays[f"{order}_high"] = export(np.minimum(index + z * error, np.maximum(index, 1)))
    return SobolResult(distributions.names, predict.output_names, **arrays, confidence_level=level, n_samples=n_samples)


def _as_sample_count(n_samples: int) -> int:
    n = as_count("n_samples", n_samples, 2)
    if n & (n - 1):
        raise ValueError(
            f"n_samples={n} is no power of 2, which Sobol's sequence needs to cover the space evenly. "
            f"Pass {2 ** (n.bit_length() - 1)} or {2 ** n.bit_length()}."
        )
    return n


def _predict(
    predict: Model, distributions: Distributions, n_samples: int, limit: int, rng: np.random.Generator, bar: Any
) -> Array:
    """`(outputs, 2 + inputs, samples)`: on samples A, on samples B, and on A with each input taken from B."""
    count, device = len(distributions.names), predict.device
    size = min(n_samples, _power_of_two(limit // (count + 2)))
    outputs = None
    for start, pairs in zip(range(0, n_samples, size), _draw(distributions, n_samples, size, rng), strict=True):
        batch = _mix(pairs, device)
        for first in range(0, batch.shape[0], limit):  # several only if one sample's rows pass the limit
            part = _call(predict, distributions, batch[first : min(first + limit, batch.shape[0]), :], device)
            xp = namespace(part)
            if outputs is None:
                outputs = xp.empty((part.shape[1], count + 2, n_samples), dtype=part.dtype, device=part.device)
            part = xp.reshape(part.T, (part.shape[1], -1, size))
            outputs[:, first : first + part.shape[1], start : start + size] = part
        bar.update(batch.shape[0])
    return outputs


def _power_of_two(at_most: int) -> int:
    return 1 << max(0, at_most.bit_length() - 1)


def _draw(distributions: Distributions, n_samples: int, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """`(size, 2, inputs)` at a time. They are drawn in larger blocks, as each call of a distribution is slow."""
    from scipy.stats.qmc import Sobol

    count = len(distributions.names)
    sequence = Sobol(2 * count, bits=_BITS, rng=rng)
    block = min(n_samples, max(size, _power_of_two(_HOST_CELLS // (2 * count))))
    for _ in range(n_samples // block):
        shares = sequence.random(block)
        shares += 2.0 ** -(_BITS + 1)  # the middle of each cell, since a quantile at 0 may be infinite
        yield from distributions.quantiles(shares.reshape(block, 2, count)).reshape(-1, size, 2, count)


def _mix(pairs: np.ndarray, device: Device) -> Array:
    """`((2 + inputs) * samples, inputs)` at device, from `(samples, 2, inputs)` on the host."""
    xp, count = namespace(device.like), pairs.shape[2]
    both = place(pairs, device.like)
    both = xp.astype(both, device.like.dtype, copy=False) if kind(device.like) == "float" else both
    batch = xp.empty((2 + count, len(pairs), count), dtype=both.dtype, device=both.device)
    for i in (0, 1):
        batch[i, ...] = both[:, i, :]
    for i in range(count):
        batch[2 + i, ...] = batch[0, ...]
        batch[2 + i, :, i] = batch[1, :, i]
    return xp.reshape(batch, (-1, count))


def _call(predict: Model, distributions: Distributions, rows: Array, device: Device) -> Array:
    names, frame = distributions.names, distributions.frame

    def trial(row: int | None) -> str:
        if row is None:
            return f"of samples of the inputs {listing(names)}"
        values = to_host(widen(rows[row, :])).tolist()
        return "at " + ", ".join(f"{name!r}={value:.6g}" for name, value in zip(names, values, strict=True))

    data = device.export(rows) if frame is None else frame.vary(slice(0, 1), range(len(names)), rows, floats=True)
    return widen(predict(data, rows.shape[0], trial))


def _indices(outputs: Array) -> tuple[np.ndarray, np.ndarray]:
    """For the first and total order: `(2, outputs, inputs)` indices and standard errors."""
    xp, n = namespace(outputs), outputs.shape[2]
    # Subtracting a value of the output first leaves a constant one at exactly 0.
    shifted = outputs[:, :2, :] - outputs[:, :1, :1]
    centred = shifted - xp.mean(shifted, axis=(1, 2), keepdims=True)
    scale = xp.max(xp.abs(centred), axis=(1, 2))[:, None]  # fourth powers must not overflow
    a, b = centred[:, 0, :] / scale, centred[:, 1, :] / scale
    squares = (a * a + b * b) / 2
    variance = xp.mean(squares, axis=1)

    def share(terms: Array) -> Array:
        """The terms' mean as a share of the variance, with its standard error by the delta method."""
        index = xp.mean(terms, axis=1) / variance
        terms -= index[:, None] * squares
        terms *= terms
        return xp.stack([index, xp.sqrt(xp.sum(terms, axis=1) / (n * (n - 1))) / variance])

    found = []
    for i in range(2, outputs.shape[1]):
        change = (outputs[:, i, :] - outputs[:, 0, :]) / scale
        found.append(xp.stack([share(b * change), share(change * change / 2)]))
    first, total = to_host(xp.stack(found, axis=-1))
    return first, total
