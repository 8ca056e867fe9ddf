"""The distributions from which a design samples a model's inputs, and the kind of table that holds the samples."""

from collections.abc import Callable, Iterable, Mapping, Set
from numbers import Real
from typing import Any

import numpy as np

from .._array import Array, as_array, copy, device_of, is_frame, is_text, kind, namespace, place, spans, to_host, widen
from .._intake import listing
from ._inputs import HOST, Inputs, default_names
from ._model import Model, require_finite
from ._reading import as_names, positions, read_inputs


class Distributions:
    def __init__(self, bounds: Any, names: Iterable[Any] | None, like: Any, categorical: Any = None) -> None:
        self._frame: Inputs | None = None
        """The bounds, if they came as a data frame."""
        given, entries = self._entries(bounds)
        if not entries:
            raise ValueError("bounds is empty. Pass a (low, high) pair or a SciPy distribution for each input.")
        self.names = (given or default_names(len(entries))) if names is None else as_names(names, len(entries))
        if self._frame is not None and (like is not None or categorical is not None):
            option = "categorical" if like is None else "like"
            raise ValueError(
                f"{option}= does not go with bounds in a data frame. Leave it out, or pass bounds as a dict."
            )
        self._like_frame = like if is_frame(like) else None
        self.device = HOST if like is None or is_frame(like) else device_of(like, as_array(like, "like"))

        self.levels: dict[int, np.ndarray] = {}
        """Of the categorical inputs. `quantiles` gives positions among them."""
        self.inverse: dict[int, Callable[[np.ndarray], Any]] = {}
        """The quantile functions of the inputs that are not uniform."""
        declared = set() if categorical is None else positions(categorical, self.names)
        for i, entry in enumerate(entries):
            if inverse := getattr(entry, "ppf", None) or getattr(entry, "icdf", None):
                self.inverse[i] = inverse
            elif self._frame is None and (i in declared or _lists_levels(entry)):
                self.levels[i], cumulative = _as_levels(entry, self.names[i])
                self.inverse[i] = cumulative.searchsorted
        ends = [(0, 1) if i in self.inverse else _as_pair(entry, self.names[i]) for i, entry in enumerate(entries)]
        self._low, high = np.array(ends, np.float64).T
        self._width = high - self._low

        self._text = [self.names[i] for i, levels in self.levels.items() if levels.dtype == object]
        if self._text and like is not None and not is_frame(like):
            raise ValueError(
                f"like= asks for an array of numbers, but the levels of {listing(self._text)} are not numbers. "
                "Number the levels and list those inputs in categorical=, or pass like= a data frame."
            )

    def _entries(self, bounds: Any) -> tuple[list[Any] | None, list[Any]]:
        if isinstance(bounds, Mapping):
            if {"num_vars", "bounds"} <= bounds.keys():
                raise ValueError(
                    'bounds is a SALib problem. Pass dict(zip(problem["names"], problem["bounds"])), with SciPy '
                    'distributions in place of its "dists", and its "groups" as input_groups=.'
                )
            return list(bounds), list(bounds.values())
        if isinstance(bounds, list | tuple):
            return None, list(bounds)
        if is_frame(bounds):
            self._frame = frame = read_inputs(bounds, "bounds")
            if frame.n_rows != 2:
                raise ValueError(
                    f"bounds has {frame.n_rows} rows. Pass a frame with a column for each input and two rows, the lows "
                    'and the highs, such as X.agg(["min", "max"]). If it has a row for each input, pass bounds.T.'
                )
            columns = [frame.column(i) for i in range(len(frame.names))]
            return frame.names, [column.shown(column.values) for column in columns]
        if getattr(bounds, "ndim", 0) != 2:
            raise TypeError(f"bounds={bounds!r} is not valid. Pass a list with a (low, high) pair for each input.")
        return None, list(to_host(bounds))

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        """The inputs at `(..., inputs)` probabilities."""
        values = shares * self._width
        values += self._low
        for i, inverse in self.inverse.items():
            values[..., i] = inverse(values[..., i])
            if not np.isfinite(values[..., i]).all():
                raise ValueError(
                    f"bounds for {self.names[i]!r} gives values that are not finite. Check its parameters."
                )
        return values

    def on_device(self, values: np.ndarray) -> Array:
        """`quantiles` in the library, device and float dtype of the samples."""
        like = self.device.like
        placed = place(values, like)
        return namespace(like).astype(placed, like.dtype, copy=False) if kind(like) == "float" else placed

    def as_samples(self, rows: Array) -> Any:
        """`(rows, inputs)` from `on_device`, as the table that the user or the model gets. `rows` is used up."""
        if self._frame is not None:
            return self._frame.vary(slice(0, 1), range(len(self.names)), rows, floats=True)
        xp = namespace(rows)
        codes = {i: xp.astype(rows[:, i], xp.int64) for i in self.levels}
        if self._like_frame is not None:
            from ._frames import frame_like

            columns = [self.levels[i][codes[i]] if i in codes else column for i, column in enumerate(rows.T)]
            return frame_like(self._like_frame, dict(zip(self.names, columns, strict=True)))
        if self._text:
            rows = rows.astype(object)
        for i, levels in self.levels.items():
            rows[:, i] = (levels if self._text else self.on_device(levels.astype(np.float64)))[codes[i]]
        return self.device.export(rows)

    def run(self, predict: Model, rows: Callable[[slice], Array], block: int, limit: int) -> Array:
        """The model's `(rows, outputs)` for some blocks of a design. `rows` makes a slice of each, `on_device`.

        Several blocks must fit within the `limit` on a batch. A single one is made and run in parts if it does not.
        """
        parts, tried = [], f"of samples of the inputs {listing(self.names)}"
        for own in map(rows, spans(block, limit)):
            outputs = predict(self.as_samples(own), own.shape[0], lambda _: tried, finite=False)
            parts.append(outputs if block <= limit else copy(outputs))  # the model may reuse its memory
        return outputs if block <= limit else namespace(outputs).concat(parts)

    def refuse_failures(self, outputs: Array, rows: Callable[[slice], Array], block: int) -> None:
        """Of what `run` returned for these arguments."""

        def trial(row: Any) -> str:
            index, point = divmod(row, block)
            values = [f"{value:.6g}" for value in to_host(widen(rows(slice(point, point + 1))[index, :])).tolist()]
            for i, levels in self.levels.items():
                values[i] = repr(levels.tolist()[int(values[i])])
            return "at " + ", ".join(f"{name!r}={value}" for name, value in zip(self.names, values, strict=True))

        require_finite(outputs, trial, 'Or pass missing="drop" to leave out the blocks of rows with failed runs.')


def _lists_levels(entry: Any) -> bool:
    """Whether it cannot be a pair of bounds. A list of numbers can, or is a mistake for one."""
    if isinstance(entry, Mapping | Set) or str(getattr(entry, "dtype", "")) == "category":
        return True
    is_listing = isinstance(entry, list | tuple) or (getattr(entry, "ndim", 0) == 1 and not hasattr(entry, "device"))
    if is_listing or (isinstance(entry, np.ndarray) and entry.ndim == 1):
        return any(isinstance(item, str | bool | np.bool) for item in entry)
    return False


def _as_levels(entry: Any, name: Any) -> tuple[np.ndarray, np.ndarray]:
    """The levels, and the running total of their probabilities."""
    given = entry.tolist() if hasattr(entry, "tolist") else entry
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else []
    if not items or len(set(items)) < len(items):
        raise ValueError(f"bounds for {name!r} is {entry!r}. Pass a list with each of its levels once.")
    if isinstance(entry, Set):  # the order of a set changes from one process to the next
        items.sort(key=repr)
    weight = list(entry.values()) if isinstance(entry, Mapping) else [1 / len(items)] * len(items)
    if not all(isinstance(x, Real) and float(x) >= 0 for x in weight) or abs(sum(weight) - 1) > 0.02:
        raise ValueError(f"bounds for {name!r} is {entry!r}. Give its levels probabilities that sum to 1.")
    is_numeric = all(isinstance(item, Real | np.bool) for item in items)
    return np.array(items) if is_numeric else np.fromiter(items, object), np.cumsum(weight) / sum(weight)


def _as_pair(entry: Any, name: Any) -> np.ndarray:
    pair = as_array(entry, f"bounds for {name!r}")
    if not is_text(pair) and pair.shape == (2,):
        pair = to_host(pair).astype(np.float64)
        if np.isfinite(pair).all() and pair[0] <= pair[1]:
            return pair
    raise ValueError(
        f"bounds for {name!r} is {entry!r}. Pass a finite (low, high) pair, in that order, or a SciPy distribution. "
        "For Sobol indices of a categorical input, pass bounds as a dict or a list, and name it in categorical=."
    )
