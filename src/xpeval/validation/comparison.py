"""Several learners on several data sets."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import isclose
from typing import TYPE_CHECKING, Any

import numpy as np

from .._array import ROUNDING, Array, as_array, device_of, to_host
from .._display import Table, Tabular, number
from .._progress import progress_bar
from ..metrics._naming import MetricLike, resolve
from ..significance import FriedmanResult, NemenyiResult, friedman_test, nemenyi_test
from ..significance._scores import refuse_missing_cells
from ._learner import Model
from ._protocol import Protocol, splits_of, with_folds
from ._scoring import Scorer, direction, read_truth
from ._splitter import RandomState, Splitter, common_length
from .cross_validation import cross_validate
from .result import CrossValidation

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class LearnerComparison(Tabular):
    """The result of `compare_learners`.

    >>> learners = {"copy": lambda X, y, X_test: X_test, "flip": lambda X, y, X_test: 1 - X_test}
    >>> compare_learners(learners, {"a": ([0, 1] * 10, [0, 1] * 10), "b": ([0, 1] * 10, [1, 0] * 10)})
    accuracy (higher is better)
       copy  flip
    a     1     0
    b     0     1
    """

    scores: Array
    """`(data sets, learners)`, of the first learner's kind of array."""
    learners: list[Any]
    datasets: list[Any]
    metric: str
    higher_is_better: bool
    results: dict[Any, dict[Any, CrossValidation]]
    """By data set, and then by learner."""

    def friedman(self, **options: Any) -> FriedmanResult:
        """Do the learners differ at all? Keywords go to `friedman_test`."""
        return friedman_test(self._columns(), higher_is_better=self.higher_is_better, **options)

    def nemenyi(self, **options: Any) -> NemenyiResult:
        """Which pairs differ? Keywords go to `nemenyi_test`."""
        return nemenyi_test(self._columns(), higher_is_better=self.higher_is_better, **options)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The scores, shaded by rank on each data set. `.nemenyi().plot()` is the critical-difference diagram."""
        from ..plot._validation import draw_comparison

        return draw_comparison(self, ax)

    def to_pandas(self) -> Any:
        """A row for each data set, and a column for each learner."""
        import pandas as pd

        return pd.DataFrame(to_host(self.scores), index=self.datasets, columns=self.learners)

    def _columns(self) -> dict[Any, Array]:
        refuse_missing_cells(to_host(self.scores), self.datasets, self.learners)
        return {name: self.scores[:, j] for j, name in enumerate(self.learners)}

    def _table(self) -> Table:
        title = f"{self.metric} ({'higher' if self.higher_is_better else 'lower'} is better)"
        rows = [[str(name), *map(number, row)] for name, row in zip(self.datasets, to_host(self.scores), strict=True)]
        return Table(title, ["", *map(str, self.learners)], rows)


def compare_learners(
    learners: Mapping[Any, Model],
    datasets: Mapping[Any, tuple[Any, ...]],
    *,
    metric: MetricLike = "accuracy",
    cv: Protocol = None,
    pooled: bool = False,
    higher_is_better: bool | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: bool | None = None,
    **options: Any,
) -> LearnerComparison:
    """Cross-validate each of `learners` on each of `datasets`, `(X, y)` or `(X, y, groups)`, with the same splits.

    A score is the mean over the folds, or with `pooled=True` the metric on all out-of-fold predictions. A metric of
    your own needs `higher_is_better`. The other keywords are those of `cross_validate`.

    >>> learners = {"copy": lambda X, y, X_test: X_test, "zero": lambda X, y, X_test: 0 * X_test}
    >>> datasets = {n: ([0, 1] * n, [0, 1] * n) for n in (10, 20, 30)}
    >>> compare_learners(learners, datasets, metric="error_rate").friedman().mean_ranks
    array([1., 2.])
    """
    for argument, given in (("learners", learners), ("datasets", datasets)):
        if not isinstance(given, Mapping) or not given:
            raise TypeError(f"{argument} is not a dict with at least one entry. Pass a dict from names to {argument}.")
    named = resolve(metric)
    higher_is_better, cv = direction(named, higher_is_better), list(cv) if isinstance(cv, Iterator) else cv
    for name, data in datasets.items():
        if not isinstance(data, tuple | list) or len(data) not in (2, 3):
            raise TypeError(f"datasets[{name!r}] is not (X, y) or (X, y, groups). Pass such a tuple.")
        common_length(**{f"datasets[{name!r}][{i}]": x for i, x in enumerate(data)})

    results: dict[Any, dict[Any, CrossValidation]] = {name: {} for name in datasets}
    with progress_bar(len(learners) * len(datasets), "compare_learners", progress) as bar:
        for name, (X, y, *groups) in datasets.items():
            has_classes = Scorer(next(iter(learners.values())), read_truth(y, "y"), [metric], {}).has_classes
            shared = {"cv": with_folds(cv, has_classes, random_state), "groups": groups[0] if groups else None}
            if not isinstance(shared["cv"], Splitter):  # another library's may draw anew on each call
                shared = {"cv": list(splits_of(cv, X, y, shared["groups"])[0])}
            for learner, model in learners.items():
                try:
                    results[name][learner] = cross_validate(
                        model, X, y, metrics=[metric], n_jobs=n_jobs, progress=False, **shared, **options
                    )
                except Exception as error:
                    error.add_note(f"The learner was {learner!r}, and the data set {name!r}.")
                    raise
                bar.update()

    cells = [[(r.pooled if pooled else r.mean)[named.name] for r in row.values()] for row in results.values()]
    table = np.array([_with_ties([float(cell) for cell in row]) for row in cells])
    scores = device_of(cells[0][0], as_array(cells[0][0], "scores")).export(table)
    return LearnerComparison(scores, list(learners), list(datasets), named.name, higher_is_better, results)


def _with_ties(scores: list[float]) -> list[float]:
    """Means of different fold scores may be equal but for rounding, which must not decide a rank."""
    return [next((s for s in scores if isclose(s, score, rel_tol=ROUNDING)), score) for score in scores]
