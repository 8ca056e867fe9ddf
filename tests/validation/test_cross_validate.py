import multiprocessing
import os
import pickle
import runpy
import traceback
from collections import Counter
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import metrics as sk
from sklearn import model_selection
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, StackingClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import xpeval as xe
from tests.uncertainty.marks import each_library
from tests.validation.models import blobs, given, nearest
from xpeval.validation import _scoring

BINARY = {name: name for name in ("accuracy", "f1", "roc_auc", "average_precision")}
MULTI = {"f1_macro": "f1_macro", "roc_auc": "roc_auc_ovr", "top_k_accuracy": "top_k_accuracy"}
LOSSES = {"log_loss": "neg_log_loss", "brier_score_loss": "neg_brier_score"}
REPEATED, IN_TIME = xe.KFold(2, n_repeats=2, random_state=0), model_selection.TimeSeriesSplit(3)


@pytest.mark.parametrize(
    ("model", "n_classes", "scoring", "cv"),
    [
        (make_pipeline(StandardScaler(copy=False), LogisticRegression()), 2, BINARY | LOSSES, IN_TIME),
        (RidgeClassifier(), 2, BINARY, REPEATED),
        (GaussianNB(), 3, MULTI | LOSSES, REPEATED),
        (LogisticRegression(), 3, MULTI | {"average_precision": "average_precision"}, IN_TIME),
        (Ridge(), 3, {"r2": "r2", "mean_squared_error": "neg_mean_squared_error"}, REPEATED),
    ],
)
def test_fold_scores_equal_scikit_learns(model, n_classes, scoring, cv):
    X, y = blobs(n_classes=n_classes)
    ours = xe.cross_validate(model, X, y, metrics=list(scoring), cv=cv, return_train_score=True)
    for name, scorer in scoring.items():  # one at a time, because its own calls would see each other's scaling
        theirs = model_selection.cross_val_score(model, X, y, scoring=scorer, cv=cv) * (-1 if "neg" in scorer else 1)
        np.testing.assert_allclose(ours.scores[name], theirs, 1e-9)
        assert (ours.mean[name], ours.std[name]) == pytest.approx((theirs.mean(), theirs.std(ddof=1)))
    assert np.array_equal(ours.y_true, y[ours.rows])
    assert np.array_equal(X, blobs(n_classes=n_classes)[0])


def test_a_callable_on_every_backend(backend):
    (X, y), cv = blobs(), xe.KFold(3, random_state=0)
    metrics = {"accuracy": "accuracy", "own": lambda a, b: float(xe.f1_score(a, b)) * (type(a) is type(b))}
    ours = xe.cross_validate(nearest, backend(X), backend(y), metrics=metrics, cv=cv, return_train_score=True)
    expected = model_selection.cross_val_predict(KNeighborsClassifier(1), X, y, cv=cv)
    backend.check((ours.predictions, ours.y_true, ours.rows), (expected, y, np.arange(90)))
    backend.check(ours.scores["accuracy"], [(expected == y)[test].mean() for _, test in cv.split(X)])
    backend.check((ours.pooled["own"], ours.train_scores["accuracy"]), (sk.f1_score(y, expected), np.ones(3)))
    backend.check(ours.compare(ours, "accuracy").pvalue, 1)
    assert "train mean" in repr(ours)


@each_library
def test_foreign_splits_and_weights_on_every_backend(backend):
    (X, y), cv = blobs(), model_selection.StratifiedKFold(3)
    weight = np.arange(90) % 4
    ours = xe.cross_validate(given, backend(X[:, 1]), backend(y), metrics="roc_auc", cv=cv, sample_weight=weight)
    expected = [sk.roc_auc_score(y[test], X[test, 1], sample_weight=weight[test]) for _, test in cv.split(X, y)]
    backend.check(ours.scores["roc_auc"], expected)
    backend.check(ours.pooled["roc_auc"], sk.roc_auc_score(y, X[:, 1], sample_weight=weight))


def test_the_default_is_ten_folds_stratified_for_classes_only():
    X, y = blobs(100)
    cv = xe.cross_validate(GaussianNB(), X, y)
    assert list(cv.scores) == ["accuracy"]
    assert np.bincount(cv.folds, y).tolist() == [5] * 10
    assert np.ptp(np.bincount(xe.cross_validate(Ridge(), X, y, metrics="max_error").folds, y)) > 0


def test_repeats_follow_one_another():
    cv = xe.cross_validate(given, range(12), range(12), metrics="r2", cv=xe.KFold(3, n_repeats=2))
    assert cv.predictions.tolist() == cv.rows.tolist() == [*range(12)] * 2
    assert (cv.folds // 3).tolist() == [0] * 12 + [1] * 12


def test_a_model_may_reuse_its_buffer():
    buffer = np.zeros(4)
    cv = xe.cross_validate(lambda X, y, X_test: np.add(X_test, 0, buffer), range(12), range(12), metrics="r2", cv=3)
    assert cv.pooled["r2"] == 1


def test_leave_one_out_auc():
    X, y = blobs(20)
    with pytest.warns(xe.UndefinedMetricWarning, match="roc_auc is undefined on 20 of 20 folds") as caught:
        cv = xe.cross_validate(GaussianNB(), X, y, metrics=["roc_auc", "log_loss"], cv=xe.LeaveOneOut())
    expected = model_selection.cross_val_predict(GaussianNB(), X, y, cv=xe.LeaveOneOut(), method="predict_proba")
    assert len(caught) == 1
    assert np.isnan(cv.mean["roc_auc"])
    assert np.array_equal(cv.y_score, expected)
    assert cv.pooled["roc_auc"] == pytest.approx(sk.roc_auc_score(y, expected[:, 1]))


def test_a_fallback_in_a_fold_is_scikit_learns_and_is_told():
    with pytest.warns(xe.UndefinedMetricWarning, match="1 of 2 folds, which count as 0"):
        cv = xe.cross_validate(given, [1, 0, 0, 0], [1, 0, 1, 0], metrics="precision", cv=xe.KFold(2, shuffle=False))
    assert cv.scores["precision"].tolist() == [1, 0]


@pytest.mark.parametrize("names", [[0, 1, 2], [9, 5, 7], ["c", "a", "b"]])
def test_columns_align_when_a_fold_lacks_a_class(names):
    X, y = blobs(30, 3)
    y = np.array(names)[y]
    train = 3 + np.flatnonzero(y[3:] != names[1])
    splits = [(train, [0, 1, 2]), (np.arange(7, 30), [3, 6])]
    absent, expected = np.array(sorted(names)) == names[1], np.zeros((3, 3))
    expected[:, ~absent] = GaussianNB().fit(X[train], y[train]).predict_proba(X[:3])
    metrics = {"loss": "log_loss", "cost": partial(xe.cost_sensitive_error, cost=1 - np.eye(3))}
    for model in (GaussianNB(), lambda X, y, X_test: GaussianNB().fit(X, y).predict_proba(X_test)):
        cv = xe.cross_validate(model, X, y, metrics=metrics, cv=splits)
        assert cv.classes == sorted(names)
        assert np.array_equal((cv.predictions if cv.y_score is None else cv.y_score)[:3], expected)
        assert cv.scores["loss"][0] == pytest.approx(sk.log_loss(y[:3], expected))
    margins = xe.cross_validate(RidgeClassifier(), X, y, metrics="roc_auc", cv=splits[:1]).y_score
    assert np.array_equal(np.isneginf(margins).all(0), absent)


@pytest.mark.parametrize("model", [RidgeClassifier(), GaussianNB()])
def test_the_positive_class_may_sort_first(model):
    X, y = blobs()
    named, metrics = np.where(y, "cancer", "normal"), ["roc_auc", "average_precision", "f1"]
    with pytest.raises(ValueError, match="pos_label"):
        xe.cross_validate(model, X, named, metrics="average_precision")
    run = partial(xe.cross_validate, model, X, metrics=metrics, cv=xe.KFold(3, random_state=0))
    assert run(named, pos_label="cancer").mean == pytest.approx(run(y).mean)


@pytest.mark.parametrize("labels", [["no", "yes"], ["yes", "no"], [2, 1]])
@pytest.mark.parametrize(
    "model", [RidgeClassifier(), GaussianNB(), lambda X, y, X_test: GaussianNB().fit(X, y).predict_proba(X_test)]
)
def test_symmetric_metrics_need_no_positive_class(model, labels):
    X, y = blobs()
    metrics = ["roc_auc", "ks_statistic", "expected_cost"]
    metrics += [] if isinstance(model, RidgeClassifier) else ["log_loss", "brier_score_loss"]
    run = partial(xe.cross_validate, model, X, cv=xe.KFold(3, random_state=0))
    assert run(np.array(labels)[y], metrics=metrics).mean == pytest.approx(run(y, metrics=metrics).mean)
    with pytest.raises(ValueError, match="pos_label"):
        run(np.array(labels)[y], metrics="roc_auc", max_fpr=0.3)


@pytest.mark.parametrize("labels", [["dog", "cat"], [2021, 2020]])
def test_a_frame_of_scores_is_read_by_its_columns(labels):
    y = np.arange(12) % 2
    scores = pd.DataFrame(np.eye(2)[y], columns=labels)
    cv = xe.cross_validate(given, scores, np.array(labels)[y], metrics=["accuracy", "roc_auc"], cv=2)
    assert cv.mean == {"accuracy": 1, "roc_auc": 1}


def test_ranking_metrics_share_one_sort(monkeypatch):
    found, read = [], _scoring.read_shared
    monkeypatch.setattr(_scoring, "read_shared", lambda *arguments: found.append(read(*arguments)) or found[-1])
    xe.cross_validate(GaussianNB, *blobs(), metrics=["roc_auc", "average_precision"], cv=2)
    assert [first is second for first, second in found] == [True] * 3


def test_a_metrics_own_weights_are_split_with_the_rows():
    (X, y), weight = blobs(), np.arange(90) % 4
    own = xe.cross_validate(GaussianNB, X, y, metrics=partial(xe.f1_score, sample_weight=weight), cv=3)
    assert own.mean == xe.cross_validate(GaussianNB, X, y, metrics="f1", sample_weight=weight, cv=3).mean


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_the_fitted_models_can_be_kept(n_jobs):
    X, y = blobs()
    cv = xe.cross_validate(GaussianNB, X, y, cv=3, return_estimator=True, n_jobs=n_jobs)
    for fold, model in enumerate(cv.estimators):
        assert np.allclose(model.theta_, GaussianNB().fit(X[cv.folds != fold], y[cv.folds != fold]).theta_)
    assert len(cv.estimators) == 3
    assert xe.cross_validate(GaussianNB, X, y, cv=3).estimators is None


def test_thresholds_logits_and_other_libraries_metrics():
    X, y = blobs()
    metrics = {
        "at 0.3": partial(xe.recall_score, threshold=0.3),
        "logits": partial(xe.log_loss, from_logits=True),
        "reversed": partial(xe.log_loss, labels=[1, 0]),
        "theirs": sk.roc_auc_score,
    }
    cv = xe.cross_validate(LogisticRegression(), X, y, metrics=metrics, cv=3)
    p = cv.y_score[:, 1]
    expected = [sk.recall_score(y, p >= 0.3), sk.log_loss(y, p), sk.log_loss(y, p), sk.roc_auc_score(y, p)]
    assert list(cv.pooled.values()) == pytest.approx(expected)
    named = xe.cross_validate(LogisticRegression(), X, y + 5, metrics=metrics["logits"], cv=3)
    assert named.pooled["log_loss"] == pytest.approx(expected[1])


def test_a_model_whose_methods_appear_once_it_is_fitted():
    (X, y), cv, model = blobs(), xe.KFold(2, random_state=0), StackingClassifier([("a", GaussianNB())], cv=2)
    ours = xe.cross_validate(model, X, y, metrics=["accuracy", "roc_auc"], cv=cv)
    theirs = model_selection.cross_validate(model, X, y, scoring=["accuracy", "roc_auc"], cv=cv)
    np.testing.assert_allclose([*ours.scores.values()], [theirs["test_accuracy"], theirs["test_roc_auc"]])


def test_precomputed_distances():
    X, y = blobs()
    from_distances = xe.cross_validate(KNeighborsClassifier(metric="precomputed"), sk.pairwise_distances(X), y, cv=3)
    assert np.array_equal(from_distances.predictions, xe.cross_validate(KNeighborsClassifier(), X, y, cv=3).predictions)


def test_multilabel():
    X, _ = blobs()
    y, model, cv = (X > 0.5).astype(int), KNeighborsClassifier(), xe.KFold(3, random_state=0)
    ours = xe.cross_validate(model, X, y, metrics=["roc_auc", "f1_micro"], cv=cv)
    for name, scores in ours.scores.items():
        assert scores == pytest.approx(model_selection.cross_val_score(model, X, y, cv=cv, scoring=name))


def test_each_kind_of_prediction_is_asked_for_once():
    calls = Counter()

    class Counting:
        def fit(self, X, y, sample_weight, note):
            assert not hasattr(self, "fitted")
            assert (sample_weight.tolist(), note) == (X.tolist(), "kept")
            self.fitted = True

        def predict(self, X):
            calls["predict"] += 1
            return X % 2

        def predict_proba(self, X):
            calls["predict_proba"] += 1
            return np.eye(2)[X % 2]

    X = np.arange(12)
    params = {"sample_weight": X, "note": "kept"}
    cv = xe.cross_validate(Counting(), X, X % 2, metrics=[*BINARY, *LOSSES], cv=3, fit_params=params)
    assert calls == {"predict": 3, "predict_proba": 3}
    assert cv.mean["roc_auc"] == 1


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, sparse.csr_array, sparse.coo_matrix])
def test_data_reaches_the_model_as_it_came(make):
    X, y = blobs()

    def model(X_train, y_train, X_test):
        assert type(X_train) is type(X_test) is type(make(X))
        assert type(y_train) is pd.Series
        return RidgeClassifier().fit(X_train, y_train).predict(X_test)

    cv = xe.cross_validate(model, make(X), pd.Series(y, index=range(90, 0, -1)), metrics="accuracy", cv=3)
    assert np.array_equal(cv.predictions, xe.cross_validate(RidgeClassifier(), X, y, cv=3).predictions)


def test_costs_training_scores_and_tables():
    X, y = blobs()
    frame, options = pd.DataFrame(X, columns=list("abc")), {"cv": xe.KFold(3), "return_train_score": True}
    model = make_pipeline(make_column_transformer((StandardScaler(), ["a", "b"])), GaussianNB())
    cv = xe.cross_validate(model, frame, y, metrics={"<b>": "f1"}, return_model_size=True, **options)
    theirs = model_selection.cross_validate(model, frame, y, scoring="f1", return_estimator=True, **options)
    assert cv.train_scores["<b>"] == pytest.approx(theirs["train_score"])
    assert cv.model_bytes == pytest.approx([len(pickle.dumps(m)) for m in theirs["estimator"]], rel=0.1)
    assert list(cv.to_pandas()) == ["<b>", "train_<b>", "fit_time", "predict_time", "model_bytes"]
    assert min(*cv.fit_time, *cv.predict_time) > 0
    assert "<b>" not in cv._repr_html_()
    assert not hasattr(model[-1], "classes_")


def test_compare():
    X, y = blobs()
    a, b = (xe.cross_validate(model, X, y, cv=5) for model in (GaussianNB(), KNeighborsClassifier(1)))
    expected = xe.paired_t_test(a.scores["accuracy"], b.scores["accuracy"], test_fraction=0.2)
    assert a.compare(b).to_pandas().equals(expected.to_pandas())
    with pytest.raises(ValueError, match="both results have"):
        a.compare(b, "f1")
    shorter = [(train[1:], test) for train, test in xe.KFold(5, stratify=True, random_state=0).split(X, y)]
    for other in ({"cv": 5, "random_state": 1}, {"cv": 3}, {"cv": shorter}):
        with pytest.raises(ValueError, match="different splits"):
            a.compare(xe.cross_validate(GaussianNB(), X, y, **other), "accuracy")


def fail_on_fold_2(**options):
    class UnpicklableError(Exception):
        def __init__(self, first, second):
            super().__init__(f"{first} {second}")

    def fragile(X_train, y_train, X_test):
        if 9 in X_test:
            raise UnpicklableError("singular", "matrix")
        return X_test

    with pytest.raises(xe.FoldError, match=r"fold 2 .*singular matrix") as caught:
        xe.cross_validate(fragile, range(20), range(20), metrics="r2", cv=xe.KFold(5, shuffle=False), **options)
    return caught.value


@pytest.mark.parametrize(("pool", "n_jobs"), [("loky", None), ("loky", 2), ("threading", 2)])
def test_a_failing_fold(pool, n_jobs):
    with joblib.parallel_config(pool):
        error = fail_on_fold_2(n_jobs=n_jobs)
    assert "in fragile" in "".join(traceback.format_exception(error))
    assert (error.fold, error.finished.fold_numbers[:2]) == (2, [0, 1])
    assert error.finished.predictions[:8].tolist() == [*range(8)]
    assert 2 not in error.finished.folds


def test_results_do_not_depend_on_n_jobs():
    X, y = blobs()
    one, two = (xe.cross_validate(GaussianNB(), X, y, metrics=list(BINARY), n_jobs=n_jobs) for n_jobs in (1, 2))
    assert (one.mean, one.y_score.tolist()) == (two.mean, two.y_score.tolist())
    with pytest.raises(ValueError, match="pos_label"):
        xe.cross_validate(GaussianNB(), X, y + 1, metrics="f1", n_jobs=2)


def test_fits_spread_over_a_dask_cluster():
    distributed = pytest.importorskip("distributed")
    X, y = blobs(900)

    class Centroid:
        """The worker need not import scikit-learn for it."""

        def fit(self, X, y):
            self.middle_ = X[y == 1].mean(axis=0)

        def predict(self, X):
            return X @ self.middle_

    run = partial(xe.cross_validate, Centroid, X, y, metrics=["roc_auc", "r2"], cv=4)

    def with_process(X_train, y_train, X_test):
        distributed.get_worker()
        return np.full(len(X_test), os.getpid())

    # Even without a dashboard the scheduler serves HTTP, on a fixed port unless it is told otherwise.
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=scheduler
        ) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config("dask"),
    ):
        spread = run()
        processes = xe.cross_validate(with_process, X, y, metrics="max_error", cv=2).predictions
        error = fail_on_fold_2()
    assert spread.mean == run().mean
    assert os.getpid() not in processes
    assert "in fragile" in error.traceback


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": given, "metrics": "f1", "return_estimator": True}, "needs an estimator"),
        ({"model": "forest"}, "no fit method"),
        ({"model": given}, "metrics is needed"),
        ({"model": given, "metrics": "f1", "return_model_size": True}, "needs an estimator"),
        ({"model": lambda X, y, X_test: y, "metrics": "f1"}, r"shape \(81,\) for 9 rows"),
        ({"model": RidgeClassifier(), "metrics": "log_loss"}, "needs predict_proba"),
        ({"metrics": "confusion_matrix"}, "out-of-fold predictions instead"),
        ({"metrics": partial(xe.f1_score, average=None)}, "one number"),
        ({"scoring": "f1"}, "option 'scoring'"),
        ({"y": [np.nan] * 90}, "y holds NaN"),
        ({"y": [0, 1]}, "X has 90 rows, but y has 2"),
        ({"cv": "loo"}, "not a way to split"),
        ({"cv": []}, "no splits"),
        ({"cv": [([0, 1], [])]}, "test set of split 0 is empty"),
        ({"cv": [([0, 1], [90])]}, "X has 90"),
        ({"cv": [([0, 1], [2])], "groups": range(90)}, "groups has no effect"),
    ],
)
def test_bad_input(changes, message):
    X, y = blobs()
    with pytest.raises((ValueError, TypeError, xe.FoldError), match=message):
        xe.cross_validate(**{"model": GaussianNB(), "X": X, "y": y, **changes})


def test_the_example_runs(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "cross_validation.py"), run_name="__main__")
    assert "AUC 0.98" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("y", "options"),
    [
        ([1, 1, 1, 0, 1, 1], {"sample_weight": [0, 0, 1, 1, 1, 1]}),
        ([-100, -100, 1, 0, 1, 1], {"ignore_index": -100}),
        ([-100, 1, 1, 0, 1, 1], {"ignore_index": -100, "sample_weight": [1, 0, 1, 1, 1, 1]}),
    ],
)
@each_library
def test_a_fold_with_nothing_to_score_is_left_out(backend, y, options):
    X, folds = backend([1] * 6), xe.KFold(3, shuffle=False)
    with pytest.warns(xe.UndefinedMetricWarning, match="1 of 3 folds, which are NaN"):
        cv = xe.cross_validate(lambda X, y, X_test: X_test, X, backend(y), metrics="accuracy", cv=folds, **options)
    backend.check((cv.mean["accuracy"], cv.pooled["accuracy"]), (0.75, 0.75))


def test_a_metric_cannot_change_the_predictions():
    def in_place(y_true, y_pred):
        y_pred -= y_true
        y_true[:] = 0
        return np.abs(y_pred).mean()

    X, y = np.random.default_rng(0).normal(size=(2, 20))
    cv = xe.cross_validate(lambda X, y, X_test: X_test, X, y, metrics={"own": in_place, "ours": "mean_absolute_error"})
    np.testing.assert_array_equal([cv.predictions, cv.y_true], [X, y])
    np.testing.assert_allclose(cv.scores["own"], cv.scores["ours"])


def test_a_tuple_of_fit_weights_is_cut_to_the_training_rows():
    X, y, w = np.random.default_rng(0).random((3, 20))
    a, b = (xe.cross_validate(Ridge(), X[:, None], y, cv=2, fit_params={"sample_weight": x}) for x in (w, tuple(w)))
    np.testing.assert_array_equal(a.predictions, b.predictions)


class Wrapper:
    def __init__(self, members):
        self.members = members

    def get_params(self, deep=True):
        return {"members": self.members}

    def fit(self, X, y):
        self.members[0].fit(X, y)

    def predict(self, X):
        return self.members[0].predict(X)


def test_a_fitted_estimator_inside_a_wrapper_does_not_leak():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(120, 3)), rng.integers(0, 2, 120)
    forest = RandomForestClassifier(10, warm_start=True, random_state=0).fit(X, y)
    assert xe.cross_validate(Wrapper([forest]), X, y, metrics="accuracy", cv=2).mean["accuracy"] < 0.7


def test_scores_of_pairs_are_not_taken_for_those_of_classes():
    model = make_pipeline(StandardScaler(), SVC(decision_function_shape="ovo"))
    with pytest.raises(ValueError, match="pairs of classes"):
        xe.cross_validate(model, np.eye(30), np.arange(30) % 3, metrics="roc_auc")


def test_bad_predictions_name_their_fold():
    X = np.r_[np.ones(5), np.nan]
    with pytest.raises(ValueError, match="fold 2"):
        xe.cross_validate(lambda X, y, X_test: X_test, X, range(6), metrics="r2", cv=xe.KFold(3, shuffle=False))


def test_compare_takes_a_metric_as_a_function():
    X, y = np.random.default_rng(0).normal(size=(2, 30))
    a, b = (xe.cross_validate(Ridge(alpha), X[:, None], y, metrics=["r2", "max_error"], cv=3) for alpha in (1, 9))
    assert a.compare(b, xe.r2_score).pvalue == a.compare(b, "r2").pvalue


@pytest.mark.parametrize("columns", [[0, 1, 2, 3], [0, 1, 2]])
def test_a_padding_label_takes_no_column_when_training_lacks_a_class(columns):
    y = np.array([0, 1, 2, -100, 0, 1, 2, 3])
    scores, split = np.eye(4)[y % 4], [(np.arange(4), np.arange(4, 8))]
    cv = xe.cross_validate(
        lambda X, y, test: test[:, columns], scores, y, metrics="accuracy", cv=split, ignore_index=-100
    )
    assert cv.mean["accuracy"] == len(columns) / 4


def test_an_error_in_scoring_leaves_the_workers_running():
    def workers():
        return {process.pid for process in multiprocessing.active_children()}

    X, y = blobs()
    xe.cross_validate(GaussianNB(), X, y, n_jobs=2)
    before = workers()
    with pytest.raises(ValueError, match="pos_label"):
        xe.cross_validate(GaussianNB(), X, y + 1, metrics="f1", n_jobs=2)
    assert before
    assert workers() == before


@pytest.mark.parametrize("hold", [np.array, np.asfortranarray, lambda X: X.repeat(4, axis=1)])
def test_folds_in_order_equal_their_indices_and_are_copies(hold):
    X, y = blobs(47)
    X, y, folds = hold(X), pd.Series(y), model_selection.KFold(4)

    def careless(X_train, y_train, X_test, note):
        assert note == y_train.index.tolist()
        X_train *= 2
        X_test *= 2
        return nearest(X_train, y_train.to_numpy(), X_test)

    options = {"metrics": "accuracy", "fit_params": {"note": [*range(47)]}}
    ours, listed = (xe.cross_validate(careless, X, y, cv=cv, **options) for cv in (folds, list(folds.split(X))))
    assert ours.compare(listed).pvalue == 1
    np.testing.assert_array_equal((ours.predictions, ours.folds), (listed.predictions, listed.folds))
    np.testing.assert_array_equal(X, hold(blobs(47)[0]))


def test_dask_collections_are_computed():
    dd = pytest.importorskip("dask.dataframe")
    X, y = blobs()
    frame = pd.DataFrame(X, columns=list("abc")).assign(y=y, w=np.arange(90) % 4, g=np.arange(90) // 3)
    lazy = dd.from_pandas(frame, 3)

    def run(data):
        rows, options = (data[["a", "b"]], data.y), {"groups": data.g, "random_state": 0}
        weights = {"sample_weight": data.w, "fit_params": {"sample_weight": data.w}}
        return [
            xe.cross_validate(GaussianNB, rows[0].values, rows[1], cv=2, **weights, **options).mean,
            xe.bootstrap_632(GaussianNB, *rows, n_resamples=2, **options).estimate,
            xe.bias_variance(Ridge, *rows, *rows, n_rounds=2, **options).loss,
            xe.compare_learners({"a": GaussianNB}, {"b": rows}, cv=2).scores.tolist(),
            xe.train_test_split(*rows, **options)[1].index.tolist(),
        ]

    assert run(lazy) == run(frame)
    shuffled = lazy.shuffle("g", shuffle_method="disk")
    with pytest.raises(ValueError, match="X comes from a shuffled Dask frame"):
        xe.cross_validate(GaussianNB, shuffled[["a", "b"]], shuffled.y)
