"""Results and splitters that version 0.1.0 pickled open whole. Running this file there makes the pickle."""

import pickle
from pathlib import Path

import numpy as np

import xpeval as xe

PICKLE = Path(__file__).with_name("results_0_1_0.pickle")
X = np.arange(20.0)


def shifted(X_train, y_train, X_test):
    return X_test + y_train.mean() / 8


def results():
    learners = {"a": shifted, "b": lambda X, y, X_test: X_test}
    return [
        xe.cross_validate(shifted, X, X, metrics=["r2", "max_error"], cv=2, return_train_score=True),
        xe.bootstrap_632(shifted, X, X, metric="r2", n_resamples=3, random_state=0),
        xe.bias_variance(shifted, X, X, X, X, n_rounds=3, random_state=0),
        xe.compare_learners(learners, {1: (X, X), 2: (X, -X)}, metric="r2", cv=2),
    ]


def splitters():
    return [xe.KFold(2, random_state=1), xe.HoldOut(random_state=1), xe.OutOfBag(2, random_state=1), xe.LeaveOneOut()]


def test_released_pickles_open():
    old_results, old_splitters = pickle.loads(PICKLE.read_bytes())
    for old, new in zip(old_results, results(), strict=True):
        assert (repr(old), old.to_pandas().shape) == (repr(new), new.to_pandas().shape)
    assert old_results[0].estimators is None
    assert old_results[0].compare(results()[0], "r2").pvalue == 1
    for old, new in zip(old_splitters, splitters(), strict=True):
        assert repr(list(old.split(X))) == repr(list(new.split(X)))
        assert old.get_metadata_routing().split.requests == {"groups": True}


if __name__ == "__main__":
    PICKLE.write_bytes(pickle.dumps((results(), splitters()), 4))
