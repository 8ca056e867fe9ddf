"""Several learners on several data sets."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from math import isclose
from typing import Any

import numpy as np

from .._array import ROUNDING, Array, as_array, device_of, to_host
from .._display import Axes, Table, Tabular, number
from .._docstrings import documented
from .._progress import progress_bar
from ..metrics._naming import MetricLike, resolve
from ..significance import FriedmanResult, NemenyiResult, friedman_test, nemenyi_test
from ..significance._scores import refuse_missing_cells
from ._learner import as_data
from ._models import Model, read_model
from ._parameters import PARAMETERS
from ._protocol import MAX_FITS, Protocol, is_fold_count, splits_of, with_folds
from ._scoring import Scorer, direction
from ._splitter import RandomState, Split, Splitter, common_length, in_memory
from .cross_validation import cross_validate
from .result import CrossValidation


@dataclass(frozen=True, repr=False, eq=False)
class LearnerComparison(Tabular):
    """The result of `compare_learners`.

    Examples
    --------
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

    def plot(self, ax: Axes | None = None) -> Axes:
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


@documented(PARAMETERS)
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
    """Cross-validate each learner on each data set, with the same splits for all the learners.

    Parameters
    ----------
    learners : dict
        From names to models, each as `cross_validate` takes it.
    datasets : dict
        From names to `(X, y)` or `(X, y, groups)`.
    pooled : bool
        Score all the out-of-fold predictions at once, in place of the mean over the folds.
    random_state : int or numpy.random.Generator, optional
        Shuffles the folds when `cv` is a number.
    **options
        Keywords for `cross_validate`, and through it for the metric.

    Returns
    -------
    LearnerComparison
        The `(data sets, learners)` scores, with their tests and each cell's cross-validation.

    Examples
    --------
    >>> learners = {"copy": lambda X, y, X_test: X_test, "zero": lambda X, y, X_test: 0 * X_test}
    >>> datasets = {n: ([0, 1] * n, [0, 1] * n) for n in (10, 20, 30)}
    >>> compare_learners(learners, datasets, metric="error_rate").friedman().mean_ranks
    array([1., 2.])
    """
    for argument, given in (("learners", learners), ("datasets", datasets)):
        if not isinstance(given, Mapping) or not given:
            raise TypeError(f"{argument} is not a dict with at least one entry. Pass a dict from names to {argument}.")
    named = resolve(metric)
    higher_is_better = direction(named, higher_is_better)
    cv = list(islice(cv, MAX_FITS + 1)) if isinstance(cv, Iterator) else cv
    loaded = {}
    for name, data in datasets.items():
        if not isinstance(data, tuple | list) or len(data) not in (2, 3):
            raise TypeError(f"datasets[{name!r}] is not (X, y) or (X, y, groups). Pass such a tuple.")
        arrays = {f"datasets[{name!r}][{i}]": x for i, x in enumerate(data)}
        loaded[name] = in_memory(**arrays)
        common_length(**dict(zip(arrays, loaded[name], strict=True)))

    results: dict[Any, dict[Any, CrossValidation]] = {name: {} for name in datasets}
    with progress_bar(len(learners) * len(datasets), "compare_learners", progress) as bar:
        for name, (X, y, *groups) in loaded.items():
            shared = {"cv": cv, "groups": groups[0] if groups else options.get("query") if is_fold_count(cv) else None}
            if is_fold_count(cv):
                first = Scorer(read_model(next(iter(learners.values())), as_data(X)), y, [metric], {})
                shared["cv"] = with_folds(cv, X, y, shared["groups"], first.has_classes, random_state)
            elif not isinstance(cv, Splitter):
                shared["cv"] = _Drawn(list(splits_of(cv, X, y, shared["groups"])[0]))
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


@dataclass
class _Drawn:
    """The splits of another library's splitter, which may draw anew on each call."""

    splits: list[Split]

    def split(self, *_: Any) -> list[Split]:
        return self.splits


def _with_ties(scores: list[float]) -> list[float]:
    """Means of different fold scores may be equal but for rounding, which must not decide a rank."""
    return [next((s for s in scores if isclose(s, score, rel_tol=ROUNDING)), score) for score in scores]
