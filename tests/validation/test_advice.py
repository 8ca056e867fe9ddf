"""Doing what an error says leads to the right answer. The advice on leaks is followed in `test_leaks`."""

from functools import partial

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn import model_selection as ms
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

import xpeval as xe
from tests.validation.models import blobs, given

(X, Y), CV = blobs(60, 3), xe.KFold(3, random_state=0)
SPLITS, WEIGHT = list(CV.split(X)), np.arange(60) % 4
SPENT = iter(())


def mean(model=GaussianNB, **changes):
    (value,) = xe.cross_validate(**{"model": model, "X": X, "y": Y, "cv": CV, **changes}).mean.values()
    return value


def bayes(X_train, y_train, X_test):
    return GaussianNB().fit(X_train, y_train).predict(X_test)


def theirs(model=None, scoring="accuracy"):
    return ms.cross_val_score(model or GaussianNB(), X, Y, cv=SPLITS, scoring=scoring).mean()


@pytest.mark.parametrize(
    ("refused", "advice", "mended"),
    [
        ({"model": bayes}, "metrics='accuracy'", {"model": bayes, "metrics": "accuracy"}),
        ({"model": "bayes"}, "Pass an estimator, its class", {}),
        ({"model": lambda: bayes}, "pass a function fit_predict", {"model": bayes, "metrics": "acc"}),
        ({"metrics": partial(xe.f1_score, average=None)}, "with an average", {"metrics": "f1_micro"}),
        ({"metrics": "neg_accuracy"}, "Pass 'accuracy'", {"metrics": "accuracy"}),
        ({"y": None}, "Pass the true label", {}),
        ({"cv": "3"}, "a splitter such as KFold", {}),
        ({"cv": SPENT}, "pass a list or the splitter", {"cv": SPLITS}),
        ({"cv": [test for _, test in SPLITS]}, r"Pass \(train, test\)", {"cv": SPLITS}),
        ({"cv": [(a + 1, b + 1) for a, b in SPLITS]}, "positions from 0 to 59", {"cv": SPLITS}),
        (
            {"cv": [(a * 1.0, b) for a, b in SPLITS]},
            "a mask of 60 rows",
            {"cv": [[np.isin(range(60), rows) for rows in split] for split in SPLITS]},
        ),
        ({"cv": SPLITS, "groups": Y}, "Leave it out", {"cv": SPLITS}),
    ],
)
def test_cross_validate(refused, advice, mended):
    with pytest.raises((ValueError, TypeError), match=advice):
        mean(**refused)
    assert mean(**mended) == pytest.approx(theirs())


def test_predictions_that_a_model_lacks():
    with pytest.raises(ValueError, match="decision_function_shape='ovr'"):
        mean(SVC(decision_function_shape="ovo"), metrics="top2")
    assert mean(SVC(decision_function_shape="ovr"), metrics="top2") == pytest.approx(theirs(SVC(), "top_k_accuracy"))
    with pytest.raises(TypeError, match="a model that gives such predictions"):
        mean(RidgeClassifier, metrics="log_loss")
    assert mean(metrics="log_loss") == pytest.approx(-theirs(scoring="neg_log_loss"))


def test_a_table_comes_from_the_out_of_fold_predictions():
    with pytest.raises(ValueError, match="Call it on the out-of-fold predictions"):
        mean(metrics="confusion_matrix")
    ours = xe.confusion_matrix(Y, xe.cross_validate(GaussianNB, X, Y, cv=CV).predictions)
    assert np.array_equal(ours, sk.confusion_matrix(Y, ms.cross_val_predict(GaussianNB(), X, Y, cv=SPLITS)))


def test_weights_out_of_bag():
    with pytest.raises(TypeError, match=r"cross_validate with cv=OutOfBag\(\)"):
        xe.bootstrap_632(given, X[:, 0], X[:, 1], metric="mae", sample_weight=WEIGHT)
    bags, errors = xe.OutOfBag(3), abs(X[:, 0] - X[:, 1])
    expected = np.mean([np.average(errors[test], weights=WEIGHT[test]) for _, test in bags.split(X)])
    assert mean(given, X=X[:, 0], y=X[:, 1], metrics="mae", cv=bags, sample_weight=WEIGHT) == pytest.approx(expected)


def test_the_direction_of_a_plain_function():
    run = partial(xe.bootstrap_632, Ridge, X, Y, n_resamples=3, random_state=0)
    with pytest.raises(ValueError, match="Pass higher_is_better"):
        run(metric=sk.max_error)
    assert run(metric=sk.max_error, higher_is_better=False).estimate == pytest.approx(run(metric="max_error").estimate)


def test_results_pair_up_under_the_same_splits():
    a = xe.cross_validate(GaussianNB, X, Y, cv=3, random_state=1)
    with pytest.raises(ValueError, match="the same cv to both, with the same random_state"):
        a.compare(xe.cross_validate(GaussianNB, X, Y, cv=3))
    assert a.compare(xe.cross_validate(GaussianNB, X, Y, cv=3, random_state=1)).pvalue == 1


def test_stratifying():
    for call, advice in [
        (lambda: xe.train_test_split(Y, stratify=True), "stratify=y"),
        (lambda: xe.train_test_split(Y, stratify=Y + 0.5), "bin it first"),
        (lambda: xe.train_test_split(Y, stratify=Y, shuffle=False), "Leave it out"),
        (lambda: xe.HoldOut(stratify=Y), r"labels go to split\(X, y\)"),
        (lambda: xe.HoldOut(stratify=True).split(X), r"as in split\(X, y\)"),
    ]:
        with pytest.raises((ValueError, TypeError), match=advice):
            call()
    assert np.bincount(xe.train_test_split(Y, stratify=np.digitize(Y + 0.5, [1, 2]))[1]).tolist() == [6] * 3
    assert np.bincount(Y[next(xe.HoldOut(stratify=True).split(X, Y))[1]]).tolist() == [6] * 3
