"""Rows and columns whose labels are in another order are never matched by position."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator

import xpeval as xe

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(30, 2)), RNG.permutation(30), ["a", "b"])


class Applying(BaseEstimator):
    def __init__(self, function):
        self.function = function

    def fit(self, X, y):
        return self

    def predict(self, X):
        return self.function(X)


def as_fit_predict(function):
    return lambda _X, _y, X_test: function(X_test)


SCORES = [
    lambda f, y: xe.cross_validate(Applying(f), X, y, metrics="r2", cv=2).mean["r2"],
    lambda f, y: xe.cross_validate(as_fit_predict(f), X, y, metrics="r2", cv=2, return_train_score=True).mean["r2"],
    lambda f, y: xe.scorer("r2")(Applying(f), X, y),
    lambda f, y: xe.permutation_importance(f, X, y, metric="r2", n_repeats=1).baseline,
]


@pytest.mark.parametrize("score", SCORES)
def test_a_model_that_reorders_its_rows_is_refused(score):
    with pytest.raises((ValueError, xe.FoldError), match="in another order"):
        score(lambda X: X.a.sort_values(), X.a)
    assert score(lambda X: X.a.sort_values().loc[X.index], X.a) == 1
    assert score(lambda X: pd.Series(X.a.to_numpy()), X.a) == 1  # a new index says nothing of the order


@pytest.mark.parametrize("score", SCORES)
def test_predicted_columns_are_matched_by_name(score):
    assert score(lambda X: X[["b", "a"]], X) == 1


def test_bias_variance_refuses_outputs_in_another_order():
    decompose = partial(xe.bias_variance, Applying(lambda X: X[["b", "a"]]), X, X, X, n_rounds=2)
    assert decompose(X, noiseless=X).loss == 0
    for y_test, noiseless in ((X[["b", "a"]], None), (X, X[["b", "a"]])):
        with pytest.raises(ValueError, match="another order"):
            decompose(y_test, noiseless=noiseless)
