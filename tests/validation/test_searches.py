"""Our scorers and splitters inside scikit-learn's searches."""

import pickle

import numpy as np
import pytest
import sklearn
from sklearn import metrics as sk
from sklearn import model_selection as ms
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

import xpeval as xe
from tests.validation.models import blobs


@pytest.mark.parametrize(
    ("model", "labels", "ours", "theirs"),
    [
        (GaussianNB(), [0, 1], xe.scorer("f1"), "f1"),
        (GaussianNB(), ["no", "yes"], xe.scorer("roc_auc"), "roc_auc"),
        (RidgeClassifier(), ["no", "yes"], xe.scorer(xe.roc_auc_score), "roc_auc"),
        (RidgeClassifier(), [0, 1], xe.scorer("average_precision"), "average_precision"),
        (GaussianNB(), ["no", "yes"], xe.scorer("log_loss"), "neg_log_loss"),
        (GaussianNB(), [0, 1], xe.scorer("brier_score_loss"), "neg_brier_score"),
        (GaussianNB(), [1, 2, 3], xe.scorer("roc_auc", multi_class="ovo"), "roc_auc_ovo"),
        (LogisticRegression(), [0, 1, 2], xe.scorer("top_k_accuracy"), "top_k_accuracy"),
        (SVC(kernel="precomputed"), [0, 1, 2], xe.scorer("f1_macro"), "f1_macro"),
        (Ridge(), [0.5, 2], xe.scorer("root_mean_squared_error"), "neg_root_mean_squared_error"),
        (Ridge(), [0.5, 2], xe.scorer(sk.max_error, higher_is_better=False), "neg_max_error"),
        (
            RidgeClassifier(),
            ["a", "b"],
            xe.scorer("average_precision", pos_label="a"),
            sk.make_scorer(sk.average_precision_score, response_method="decision_function", pos_label="a"),
        ),
    ],
)
def test_a_scorer_has_scikit_learns_sign_and_response(model, labels, ours, theirs):
    X, y = blobs(n_classes=len(labels))
    X, y = X @ X.T if isinstance(model, SVC) else X, np.array(labels)[y]
    scores = ms.cross_validate(model, X, y, cv=2, scoring={"a": pickle.loads(pickle.dumps(ours)), "b": theirs})
    np.testing.assert_allclose(scores["test_a"], scores["test_b"], 1e-12)


def test_a_test_set_may_lack_a_class_that_the_model_knows():
    X, y = blobs(n_classes=3)
    model, some = GaussianNB().fit(X, y + 1), y < 2
    expected = sk.log_loss(y[some], model.predict_proba(X[some]), labels=[0, 1, 2])
    assert xe.scorer("log_loss")(model, X[some], y[some] + 1) == pytest.approx(-expected)


@pytest.mark.parametrize("routing", [False, True])
def test_weights_and_groups_in_a_search(routing):
    (X, y), weight, groups = blobs(), np.arange(90) % 5, np.arange(90) // 9
    cv, model = xe.KFold(3, random_state=0), GaussianNB()
    scoring = {"ours": xe.scorer("log_loss"), "theirs": sk.get_scorer("neg_log_loss")}
    with sklearn.config_context(enable_metadata_routing=routing):
        if routing:
            model.set_fit_request(sample_weight=True)
            scoring = {name: scorer.set_score_request(sample_weight=True) for name, scorer in scoring.items()}
        search = ms.GridSearchCV(model, [{}], cv=cv, scoring=scoring, refit="ours")
        search.fit(X, y, sample_weight=weight, groups=groups)
    weights = {"sample_weight": weight}
    expected = xe.cross_validate(
        GaussianNB, X, y, metrics="log_loss", cv=cv, groups=groups, fit_params=weights, **weights
    )
    assert search.best_score_ == pytest.approx(search.cv_results_["mean_test_theirs"][0])
    assert search.best_score_ == pytest.approx(-expected.mean["log_loss"])


@pytest.mark.parametrize("cv", [xe.KFold(3), xe.HoldOut(), xe.LeaveOneOut(), xe.OutOfBag(2)], ids=type)
def test_splitters_under_metadata_routing(cv):
    (X, y), groups = blobs(), np.arange(90) // 18
    with sklearn.config_context(enable_metadata_routing=True):
        for name in ("groups", "patient"):
            cv.set_split_request(groups=True if name == "groups" else name)
            found = ms.cross_validate(GaussianNB(), X, y, cv=cv, params={name: groups}, return_indices=True)["indices"]
            assert [list(test) for test in found["test"]] == [list(test) for _, test in cv.split(X, y, groups)]


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_scorer_picks_a_penalty():
    X, y = blobs()
    ours, theirs = (
        LogisticRegressionCV(Cs=3, cv=2, scoring=scoring, use_legacy_attributes=False).fit(X, y).scores_
        for scoring in (xe.scorer("log_loss"), "neg_log_loss")
    )
    np.testing.assert_allclose(ours, theirs)


def test_a_scorer_tunes_a_threshold():
    X, y = blobs()
    ours, theirs = (
        ms.TunedThresholdClassifierCV(GaussianNB(), scoring=scoring, cv=2, thresholds=9).fit(X, y)
        for scoring in (xe.scorer("f1"), "f1")
    )
    assert (ours.best_threshold_, ours.best_score_) == pytest.approx((theirs.best_threshold_, theirs.best_score_))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: xe.scorer("roc_curve"), "a table or a curve"),
        (lambda: xe.scorer("f1", averge="macro"), "averge"),
        (lambda: xe.scorer("f1", average="mean"), "average='mean' is not valid"),
        (lambda: xe.scorer(sk.max_error), "higher_is_better"),
        (lambda: xe.scorer("f1", sample_weight=[1, 2]), r"set_score_request\(sample_weight=True\)"),
        (lambda: xe.scorer("f1").set_score_request(groups=True), "takes no groups"),
    ],
)
def test_a_bad_scorer_is_refused_before_the_search(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize("n", [3, 11, 40])
def test_time_series_splits_are_scikit_learns(backend, n):
    for n_splits, max_train_size, test_size, gap in np.ndindex(2, 2, 2, 2):
        settings = {"max_train_size": 4 * max_train_size or None, "test_size": 3 * test_size or None, "gap": 2 * gap}
        ours, theirs = (library.TimeSeriesSplit(2 + 2 * n_splits, **settings) for library in (xe, ms))
        try:
            expected = tuple(theirs.split(range(n)))
        except ValueError:
            with pytest.raises(ValueError, match="nothing to train on"):
                ours.split(backend(np.arange(n)))
        else:
            backend.check(tuple(ours.split(backend(np.arange(n)))), expected)
            assert ours.get_n_splits() == len(expected)
