"""Fitting on many splits, through joblib."""

import pickle
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._progress import progress_bar
from ._learner import Examples, Fit, Learner
from ._splitter import Split
from ._trained import LeakError


class FoldError(RuntimeError):
    """A model failed on one split. The model's own exception is the `__cause__`.

    Examples
    --------
    >>> from xpeval import cross_validate
    >>> try:
    ...     cross_validate(lambda X, y, X_test: 1 / 0, range(10), range(10), metrics="r2")
    ... except FoldError as error:
    ...     print(error)
    The model failed on fold 0 (counting from 0), with ZeroDivisionError: division by zero
    """

    fold: int
    """The number of the first split that failed, from 0."""
    traceback: str
    """The original traceback, from whichever process it was in."""
    finished: Any = None
    """From `cross_validate`, the result over the folds that finished, if any did."""


@dataclass
class _Failure:
    error: BaseException | None
    summary: str
    traceback: str

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            error = pickle.loads(pickle.dumps(self.error))
        except Exception:  # the text must reach the caller even if the exception cannot
            error = None
        return _Failure, (error, self.summary, self.traceback)


def _attempt(learner: Learner, *arguments: Any) -> Fit | _Failure:
    try:
        return learner.fit(*arguments)
    except Exception as error:
        return _Failure(error, f"{type(error).__name__}: {error}", traceback.format_exc())


class Run(NamedTuple):
    """How the fits are to be run."""

    name: str
    total: int | None
    n_jobs: int | None
    progress: bool | None


def refit(
    learner: Learner, examples: Examples, splits: Iterable[Split], run: Run, record: Callable[[int, Split, Fit], None]
) -> None:
    """Call `record` with each fit, in this process and in the order of the splits.

    After a failure no more fits start. Those under way are still recorded, and then a `FoldError` is raised.
    """
    from joblib import Parallel
    from joblib.parallel import get_active_backend

    under_way: dict[int, Split] = {}
    failures: list[tuple[int, _Failure]] = []
    refusal: ValueError | None = None

    def tasks() -> Iterator[Any]:
        nonlocal refusal
        try:
            for number, split in enumerate(splits):
                if failures or refusal:
                    return
                under_way[number] = split
                yield _attempt, (learner, *split, *examples), {}
        except ValueError as error:
            refusal = error

    # joblib's "multiprocessing" pool gives no result until it has all, so its other pool of processes stands in.
    pool = None if get_active_backend()[0].supports_return_generator else "loky"
    outcomes = Parallel(run.n_jobs, pool, return_as="generator", batch_size=1)(tasks())
    try:
        with progress_bar(run.total or 0, run.name, run.progress) as bar:
            for number, outcome in enumerate(outcomes):
                split = under_way.pop(number)
                if isinstance(outcome, _Failure):
                    failures.append((number, outcome))
                elif refusal is None:
                    try:
                        record(number, split, outcome)
                    except ValueError as error:
                        error.add_note(f"This came from scoring fold {number} (counting from 0). Rows count within it.")
                        refusal = error  # raising here would kill joblib's workers, which can crash its own thread
                bar.update()
    except BaseException:
        with warnings.catch_warnings(action="ignore"):  # joblib's remark on unused results would bury the error
            outcomes.close()
        raise
    if refusal is not None:
        raise refusal
    if failures and isinstance(failures[0][1].error, LeakError):
        raise failures[0][1].error
    if failures:
        raise _fold_error(*failures[0]) from failures[0][1].error


def _fold_error(number: int, failure: _Failure) -> FoldError:
    error = FoldError(f"The model failed on fold {number} (counting from 0), with {failure.summary}")
    error.fold, error.traceback = number, failure.traceback
    if failure.error is None or failure.error.__traceback__ is None:
        error.add_note(f"In the worker:\n{failure.traceback}")
    return error
