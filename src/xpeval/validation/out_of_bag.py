"""Bootstrap samples, each tested on the rows that it left out."""

from collections.abc import Iterator
from itertools import islice

from .._array import ArrayLike, arange, bags, namespace, tally
from .._docstrings import documented
from .._intake import as_count
from ._splitter import RandomState, Sample, Split, Splitter, draw_seed


@documented()
class OutOfBag(Splitter):
    """Train on n rows drawn with replacement, and test on the others: about 36.8% of them.

    Given `groups`, whole groups are drawn. A draw that leaves nothing out is drawn again.

    `split` takes `(n, ...)` data, and yields pairs of index vectors, `(train, test)`.

    Parameters
    ----------
    n_resamples : int
        The number of splits.

    Examples
    --------
    >>> train, test = next(OutOfBag(random_state=0).split(range(100_000)))
    >>> len(train), round(len(test) / 100_000, 2)
    (100000, 0.37)
    """

    def __init__(self, n_resamples: int = 200, *, random_state: RandomState = None) -> None:
        self.n_resamples = as_count("n_resamples", n_resamples)
        self.random_state, self._seed = random_state, draw_seed(random_state)

    def get_n_splits(
        self, X: ArrayLike | None = None, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> int:
        """How many pairs `split` yields."""
        return self.n_resamples

    def _splits(self, sample: Sample) -> Iterator[Split]:
        useful = (bag for bag in bags(self._seed, sample.n_units, sample.like) if bag[1].shape[0])
        for drawn, missed in islice(useful, self.n_resamples):
            if sample.groups is None:
                yield drawn, missed
            else:
                xp, copies = namespace(drawn), sample.by_row(tally((drawn,), (sample.n_units,)))
                yield xp.repeat(arange(sample.n_rows, copies), copies), xp.nonzero(copies == 0)[0]
