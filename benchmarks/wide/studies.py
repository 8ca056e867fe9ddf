"""Random calls that score nothing: splitters and sensitivity analyses."""

from dataclasses import dataclass
from functools import partial
from importlib import import_module

import numpy as np
import sklearn.model_selection

import xpeval as xe
from benchmarks.jobs.sensitivity import salib_problem, table, weighted
from benchmarks.jobs.validation import all_indices
from benchmarks.wide.cells import CONTAINERS
from benchmarks.wide.contests import Contest, fastest

SPLITTERS = {
    "folds": (partial(xe.KFold, stratify=False), "KFold"),
    "stratified folds": (xe.KFold, "StratifiedKFold"),
    "group folds": (partial(xe.KFold, stratify=False), "GroupKFold"),
}
ANALYSES = ("pawn", "sobol", "morris")


@dataclass
class Study:
    interface: str
    method: str
    rows: int
    width: int
    """The classes, or the inputs."""
    container: str
    seed: int

    @classmethod
    def draw(cls, seed):
        rng = np.random.default_rng(seed)
        method, rows, width, container = (
            items[rng.integers(len(items))]
            for items in ([*SPLITTERS, *ANALYSES], [1000, 20_000, 300_000], [3, 10, 30], [*CONTAINERS])
        )
        rows = min(rows, 20_000) if container == "list" else rows
        container = "numpy" if container == "jax" and method in ("sobol", "morris") else container
        return cls("validation" if method in SPLITTERS else "sensitivity", method, rows, width, container, seed)

    def contest(self):
        arrays, ours, peer, theirs = self._folds() if self.method in SPLITTERS else getattr(self, f"_{self.method}")()
        data = [CONTAINERS[self.container](x) for x in arrays]
        return Contest(partial(ours, *data), lambda: fastest({peer: theirs}, ours(*data), data), arrays)

    def _folds(self):
        (make, name), rng = SPLITTERS[self.method], np.random.default_rng(self.seed)
        y, groups = rng.integers(self.width, size=self.rows), rng.integers(self.rows // 10, size=self.rows)
        splitters = make(5, random_state=0), getattr(sklearn.model_selection, name)(5, shuffle=True, random_state=0)
        ours, theirs = (partial(all_indices, splitter) for splitter in splitters)
        return (y, y, groups)[: 2 + (name == "GroupKFold")], ours, "scikit-learn", theirs

    def _salib(self, *arrays, **options):
        analyze = import_module(f"SALib.analyze.{self.method}").analyze
        return analyze(salib_problem(self.width), *map(np.asarray, arrays), **options)

    def _pawn(self):
        arrays = table(self.rows, self.width)
        return arrays, lambda X, y: xe.pawn(X, y).median, "SALib", lambda X, y: self._salib(X, y)["median"]

    def _sobol(self):
        n_samples = 2 ** (self.rows // (self.width + 2)).bit_length()
        X = xe.sobol_samples([(0, 1)] * self.width, n_samples=n_samples, random_state=0)

        def theirs(_, y):
            return self._salib(y, calc_second_order=False, seed=0)["ST"]

        return (X, weighted(X, 1)), lambda X, y: xe.sobol_indices(X, y).total_order, "SALib", theirs

    def _morris(self):
        X = xe.morris_samples([(0, 1)] * self.width, n_trajectories=self.rows // (self.width + 1), random_state=0)

        def theirs(X, y):
            return np.asarray(self._salib(X, y, seed=0)["mu_star"])

        return (X, weighted(X, 1)), lambda X, y: xe.morris_indices(X, y).mu_star, "SALib", theirs

    def __str__(self):
        return f"{self.method}: {self.rows:,} x {self.width}, {self.container}"
