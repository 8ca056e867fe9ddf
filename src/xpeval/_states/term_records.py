"""Records of per-row terms, and how they are summed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from .._array import (
    Array,
    Draws,
    Namespace,
    Reduction,
    Request,
    Sums,
    Term,
    apply_term,
    arange,
    as_mask,
    gather,
    namespace,
    on_host,
    place,
    reduce_terms,
    tally,
    to_host,
    widen,
)
from .._intake import Origin, count_true
from .moments import Moments, Peak, Spread, Total
from .records import AdditiveRecords, Arrays, Records, Resampler, by_key


class Reduced(NamedTuple):
    """A term of the truth and the prediction, and how to reduce it."""

    term: Term
    how: Reduction = "sum"


def first_argument(_xp: Namespace, value: Array, _other: Array) -> Array:
    return value


def difference(_xp: Namespace, a: Array, b: Array) -> Array:
    return a - b


@dataclass(slots=True)
class MomentRecords(AdditiveRecords):
    """The values of some terms, and how each is reduced."""

    reductions: tuple[Reduction, ...] = ("sum",)
    centres: tuple[Array, ...] | None = None
    """If they came from totals: what has been taken off each term that has a spread."""
    n_rows: int | None = None
    """If they came from totals: how many rows those were of."""

    def _reduced(self, draws: Draws | None) -> list[Sums]:
        requests = [Request(first_argument, x, x, how) for x, how in zip(self.arrays, self.reductions, strict=True)]
        return reduce_terms(requests, self.weight, draws)

    def summary(self, draws: Draws | None = None) -> Moments:
        return self.moments_of(self._reduced(draws))

    def moments_of(self, reduced: list[Sums]) -> Moments:
        parts: list[Any] = []
        for i, sums in enumerate(reduced):
            if self.reductions[i] != "spread":
                parts.append(Peak(sums.first) if self.reductions[i] == "max" else Total(sums.weight, sums.first))
            elif self.centres is None:
                parts.append(Spread(sums.weight, sums.centre, sums.first, sums.second))
            else:
                shifted, centre = Spread(sums.weight, sums.centre, sums.first, sums.second), self.centres[i]
                shift, squares = shifted.about((centre + sums.centre) - centre)
                first = shift * sums.weight
                parts.append(Spread(sums.weight, centre + sums.centre, first, squares + shift * first))
        shape = self.arrays[0].shape
        return Moments(tuple(parts), self.n_rows or shape[0], shape[1] if len(shape) == 2 else None)

    @property
    def n_cells(self) -> int:
        return 0  # totals always take their place, since the two kinds cannot be joined

    def totals(self, key: Array | None = None, n_keys: int = 1) -> Arrays:
        like, weight, xp = self.arrays[0], self.weight, namespace(self.arrays[0])
        found = self.totals_of(self.summary()) if key is None else self._named(self.storable()._parts_by(key, n_keys))
        if "spread" in self.reductions:  # a variance needs two rows
            counted = (
                None if weight is None else as_mask(weight) if weight.ndim == 1 else xp.any(as_mask(weight), axis=1)
            )
            if key is not None:
                found["sum.rows"] = widen(tally((key,), (n_keys,), None if counted is None else widen(counted)))
            else:
                found["sum.rows"] = place([like.shape[0]], like) if counted is None else count_true(counted)
        return found

    def totals_of(self, moments: Moments) -> Arrays:
        """But for the number of rows."""
        return {name: namespace(x).asarray(x)[None, ...] for name, x in self._named(moments.parts).items()}

    def _named(self, parts: Sequence[Any]) -> Arrays:
        found: Arrays = {}
        for i, part in enumerate(parts):
            if isinstance(part, Total):
                found |= {"sum.weight": part.weight, f"sum.{i}": part.total}
            else:
                found[f"{self.reductions[i]}.{i}"] = part.largest if isinstance(part, Peak) else part.stacked()
        return found

    def storable(self) -> "MomentRecords":
        return self

    def _parts_by(self, key: Array, n_keys: int) -> list[Any]:
        xp, like = namespace(key), self.arrays[0]
        sums, weight = key_sums(key, n_keys, self.weight, like), self.weight
        total, parts = sums(1.0), list[Any]()
        for i, (values, how) in enumerate(zip(map(widen, self.arrays), self.reductions, strict=True)):
            if how == "max":
                if weight is not None:
                    values = xp.where(as_mask(weight if weight.ndim == like.ndim else weight[:, None]), values, -xp.inf)
                parts.append(Peak(_largest_by(key, n_keys, values)))
            elif how == "sum":
                parts.append(Total(total, sums(values)))
            else:
                offset = 0.0 if self.centres is None else self.centres[i]
                centre = xp.where(total > 0, sums(values) / total, 0.0) + offset
                apart = values - xp.take(centre - offset, key, axis=0)
                parts.append(Spread(total, centre, sums(apart), sums(apart * apart)))
        return parts

    def from_totals(self, totals: Arrays, keyed: bool) -> tuple[Records, Array]:
        parts: list[Any] = []
        for i, how in enumerate(self.reductions):
            x = totals[f"{how}.{i}"]
            parts.append(Total(totals["sum.weight"], x) if how == "sum" else Peak(x) if how == "max" else x)
        xp, spreads = namespace(x), {i: Spread.unstacked(x) for i, x in enumerate(parts) if hasattr(x, "shape")}
        n_rows = int(xp.sum(totals["sum.rows"])) if spreads else 2
        weight = totals.get("sum.weight", next((spread.weight for spread in spreads.values()), None))
        weight = widen(x > -xp.inf) if weight is None else weight
        if not keyed:
            parts = [_first(spreads.get(i, part)) for i, part in enumerate(parts)]
            return SummedRecords((), None, Origin(), Moments(tuple(parts), n_rows, (None, *weight.shape[1:])[-1])), None
        # A spread is two records, a standard deviation to either side of its mean.
        halves, centres, has_weight = [], list[Array](), weight > 0
        share = weight / xp.sum(weight, axis=0)
        for i, part in enumerate(parts):
            centres.append(None)
            if i in spreads:
                centres[i] = xp.sum(xp.where(has_weight, spreads[i].centre * share, 0.0), axis=0)
                shift, squares = spreads[i].about(centres[i])
                deviation = xp.sqrt(xp.where(has_weight, squares / weight, 0.0))
                halves.append([shift - deviation, shift + deviation])
            else:
                value = xp.where(has_weight, part.largest if isinstance(part, Peak) else part.mean, 0.0)
                halves.append([value] * (2 if spreads else 1))
        copies, n = len(halves[0]), weight.shape[0]
        if spreads:  # one row must count as one if these are summed again
            second = xp.where(xp.reshape(totals["sum.rows"] > 1, (n, *(1,) * (weight.ndim - 1))), weight / 2, 0.0)
            weight = xp.concat([weight - second, second])
        arrays = tuple(map(xp.concat, halves))
        records = replace(self, arrays=arrays, weight=weight, centres=tuple(centres), n_rows=n_rows)
        return records, arange(copies * n, weight) % n


def key_sums(key: Array, n_keys: int, weight: Array | None, like: Array) -> Callable[[Array], Array]:
    """From values of the shape of `like` to their weighted sum for each key."""
    xp = namespace(key)
    codes = (key if like.ndim == 1 else xp.broadcast_to(key[:, None], like.shape),)
    weight = weight if weight is None else widen(weight)

    def sums(values: Any) -> Array:
        if type(values) is float and (weight is None or weight.ndim == 1):  # every column has the same
            total: Array = values * widen(tally((key,), (n_keys,), weight))
            return (
                total
                if like.ndim == 1
                else xp.asarray(xp.broadcast_to(total[:, None], (n_keys, like.shape[1])), copy=True)
            )
        if weight is not None:
            values = values * (weight if weight.ndim == like.ndim else weight[:, None])
        return by_key(codes, (n_keys,), values, None, 1)[0, ...]

    return sums


def _first(part: Any) -> Any:
    fields = (getattr(part, name) for name in part.__slots__)
    return type(part)(*(x[0] if x.ndim == 1 else x[0, ...] for x in fields))


def _largest_by(key: Array, n_keys: int, values: Array) -> Array:
    """The standard has no maximum by key: order the values, then the keys, and take the last of each."""
    xp, sizes = namespace(key), tally((key,), (n_keys,))
    values = values.T if values.ndim == 2 else values
    rising = xp.argsort(values, axis=-1)
    by_key = xp.argsort(xp.reshape(key[xp.reshape(rising, (-1,))], rising.shape), axis=-1, stable=True)
    last = gather(gather(values, gather(rising, by_key)), xp.maximum(xp.cumulative_sum(sizes) - 1, 0))
    largest = xp.where(sizes > 0, last, -xp.inf)
    return largest.T if largest.ndim == 2 else largest


@dataclass(slots=True)
class SummedRecords(Records):
    """All that is left of records once they are summed."""

    moments: Moments

    def summary(self) -> Moments:
        return self.moments


@dataclass(slots=True)
class TermRecords(MomentRecords):
    """Two arrays for each term: its arguments. The terms are applied in the pass that sums them."""

    terms: tuple[Term, ...] = ()
    diagnose: Callable[[], None] | None = None
    """Raises if the inputs are bad. Bad inputs spoil the first sum, so it runs only if that is not finite."""
    ends_on_host: bool = False
    """Whether the wait for that brings the sums along. The formula then costs a GPU no launches."""

    @classmethod
    def of(
        cls,
        reduced: tuple[Reduced, ...],
        arrays: tuple[Array, ...],
        weight: Array | None,
        origin: Origin,
        diagnose: Callable[[], None] | None = None,
        ends_on_host: bool = False,
    ) -> "TermRecords":
        terms, reductions = zip(*reduced, strict=True)
        return cls(arrays, weight, origin, reductions, terms=terms, diagnose=diagnose, ends_on_host=ends_on_host)

    def requests(self) -> list[Request]:
        return list(map(Request, self.terms, self.arrays[::2], self.arrays[1::2], self.reductions))

    def _reduced(self, draws: Draws | None) -> list[Sums]:
        sums = reduce_terms(self.requests(), self.weight, draws)
        if self.diagnose is None or draws is not None:
            return sums
        is_early = self.ends_on_host and not on_host(sums[0].first)
        sums = _to_host(sums) if is_early else sums
        if not namespace(sums[0].sound).all(sums[0].sound) or (is_early and not sums[0].weight.any()):
            self.diagnose()
        return sums

    def storable(self) -> MomentRecords:
        values = []
        for term, a, b in zip(self.terms, self.arrays[::2], self.arrays[1::2], strict=True):
            values.append(apply_term(term, a, b) if a.ndim == 1 else apply_term(term, a.T, b.T).T)  # whole columns
        return moment_records(values, self.weight, self.origin, self.reductions, self.weighted)

    def blank(self) -> MomentRecords:
        return MomentRecords((), None, Origin(), self.reductions, weighted=self.weighted)

    def only(self, keep: Array) -> "TermRecords":
        """The terms of weight 0 add nothing, whatever they are."""
        weight = self.weight
        if weight is not None:
            weight = namespace(keep).where(keep if weight.ndim == 1 else keep[:, None], weight, 0.0)
        return replace(self, weight=keep if weight is None else weight)

    def resampler(self, unit: Array | None) -> Resampler:
        return self.storable().resampler(unit)


def _to_host(reduced: list[Sums]) -> list[Sums]:
    """In one copy. Only the first term's `sound` comes."""
    reduced = [reduced[0]._replace(sound=widen(reduced[0].sound)), *(sums._replace(sound=None) for sums in reduced[1:])]
    fields = iter(to_host(namespace(reduced[0].first).stack([x for sums in reduced for x in sums if x is not None])))
    return [Sums(*(None if x is None else next(fields) for x in sums)) for sums in reduced]


def moment_records(
    values: list[Array],
    weight: Array | None,
    origin: Origin,
    reductions: tuple[Reduction, ...] = ("sum",),
    weighted: bool = False,
) -> MomentRecords:
    if weight is not None:  # a weight of 0 must remove even the infinite loss of a masked logit
        weighed = as_mask(weight if weight.ndim == values[0].ndim else weight[:, None])
        values, weight = [namespace(x).where(weighed, x, 0.0) for x in values], widen(weight)
    return MomentRecords(tuple(values), weight, origin, reductions, weighted=weighted)
