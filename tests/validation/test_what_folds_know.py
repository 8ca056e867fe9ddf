"""A fold is scored as a direct call would score it, with what all the rows declare and with its own per-row options."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import model_selection
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB

import xpeval as xe
from tests.uncertainty.marks import each_library
from tests.validation.models import blobs, given

HALVES = xe.KFold(2, shuffle=False)
TRUE, PREDICTED = np.tile([0, 0, 1, 1, 2, 2], 2), np.tile([0, 0, 1, 2, 1, 2], 2)
GRADES = np.array(["mild", "moderate", "grave"])


@pytest.mark.parametrize("as_scores", [False, True])
def test_ordered_grades_keep_their_order(as_scores):
    y = pd.Series(pd.Categorical(GRADES[TRUE], GRADES, ordered=True))
    X = pd.DataFrame(np.eye(3)[PREDICTED], columns=GRADES) if as_scores else GRADES[PREDICTED]
    cost = np.arange(9).reshape(3, 3) ** 2
    metrics = [partial(xe.cohen_kappa_score, weights="quadratic"), partial(xe.cost_sensitive_error, cost=cost)]
    cv = xe.cross_validate(given, X, y, metrics=metrics, cv=HALVES)
    assert list(cv.mean.values()) == pytest.approx([0.75, cost[TRUE, PREDICTED].mean()])


@each_library
def test_whole_number_grades_keep_their_distances(backend):
    grades = np.array([0, 1, 4])
    X, y = backend(np.eye(3)[PREDICTED]), backend(grades[TRUE])
    cv = xe.cross_validate(given, X, y, metrics="kappa", weights="linear", cv=HALVES)
    backend.check(cv.mean["kappa"], 0.4375)


@pytest.mark.parametrize("shape", [(4,), (4, 1, 1)])
def test_a_fold_without_class_0_is_not_taken_to_count_from_1(shape):
    y = np.array([0, 1, 1, 2])
    scores = np.eye(3)[y].reshape(*shape, 3)
    cv = xe.cross_validate(given, scores, y.reshape(shape), metrics=["accuracy", "brier"], cv=HALVES)
    assert cv.mean == {"accuracy": 1, "brier": 0}


def test_a_frame_of_outputs_is_matched_by_name():
    y = pd.DataFrame({"a": np.arange(4.0), "b": -np.arange(4.0)})
    assert xe.cross_validate(given, y[["b", "a"]], y, metrics="mae", cv=2).mean["mae"] == 0


QUERY = np.random.default_rng(0).permutation(np.arange(90) // 9).astype(str)


@pytest.mark.parametrize("model", [GaussianNB, Ridge, lambda X, y, X_test: X_test[:, 1]])
def test_queries_are_split_with_the_rows_and_kept_whole(model):
    X, y = blobs()
    y = y if model is GaussianNB else y / 2
    cv = xe.cross_validate(model, X, y, metrics="ndcg@3", query=pd.Series(QUERY), cv=3)
    scores = cv.predictions if cv.y_score is None else cv.y_score[:, 1]
    expected = [xe.ndcg_score(y[at], scores[at], k=3, query=QUERY[at]) for at in cv.folds == np.arange(3)[:, None]]
    assert cv.scores["ndcg@3"] == pytest.approx(expected)
    assert cv.pooled["ndcg@3"] == pytest.approx(xe.ndcg_score(y, scores, k=3, query=QUERY))
    assert pd.Series(cv.folds).groupby(QUERY).nunique().max() == 1


def test_a_seeded_splitter_keeps_queries_whole_too():
    (X, y), options = blobs(), {"metrics": "mrr", "query": QUERY, "cv": xe.KFold(3, random_state=0)}
    whole, cut = (xe.cross_validate(Ridge, X, y, groups=groups, **options).folds for groups in (None, range(len(y))))
    assert pd.Series(whole).groupby(QUERY).nunique().max() == 1 < pd.Series(cut).groupby(QUERY).nunique().max()


def test_a_search_routes_queries_to_its_scorer():
    (X, y), cv = blobs(), xe.KFold(3, random_state=0)
    with sklearn.config_context(enable_metadata_routing=True):
        scoring = xe.scorer("mrr").set_score_request(query="groups")
        found = model_selection.cross_val_score(Ridge(), X, y, cv=cv, scoring=scoring, params={"groups": QUERY})
    assert found == pytest.approx(xe.cross_validate(Ridge, X, y, metrics="mrr", query=QUERY, cv=3).scores["mrr"])


@each_library
def test_events_are_split_with_the_rows(backend, rng):
    time, risk, event = rng.permutation(40), rng.permutation(40), rng.random(40) < 0.6
    options = {"metrics": "c_index", "event": backend(event), "cv": HALVES, "return_train_score": True}
    cv = xe.cross_validate(given, backend(risk), backend(time), **options)
    expected = [xe.concordance_index(time[at], risk[at], event=event[at]) for at in (slice(20), slice(20, None))]
    backend.check((cv.scores["c_index"], cv.train_scores["c_index"]), (np.array(expected), np.array(expected[::-1])))
    with pytest.raises(ValueError, match="event has 39"):
        xe.cross_validate(given, risk, time, metrics="c_index", event=event[1:])


def test_the_632_estimate_of_a_metric_with_events(rng):
    time, event = np.arange(60), rng.random(60) < 0.6
    result = xe.bootstrap_632(given, -time, time, metric="c_index", event=event, n_resamples=3, random_state=0)
    assert (result.estimate, result.no_information) == pytest.approx((1, 0.5), abs=0.03)


@pytest.mark.parametrize("y", [None, [0.5, 1, 2, 3]])
def test_a_metric_that_takes_no_truth(y):
    cv = xe.cross_validate(given, [1, 2, 3, 6], y, metrics="mean", cv=HALVES)
    assert (cv.scores["mean"].tolist(), cv.pooled["mean"], cv.y_true is None) == ([1.5, 4.5], 3, y is None)
    with pytest.raises(ValueError, match="which way is better"):
        xe.compare_learners({"a": given}, {"b": ([1, 2], y)}, metric="mean")
    with pytest.raises(TypeError, match="y is None"):
        xe.cross_validate(given, [1, 2], None, metrics=["mean", "r2"])


def test_weights_for_the_outputs_in_another_order_are_refused():
    y = pd.DataFrame({"a": np.arange(4.0), "b": -np.arange(4.0)})
    with pytest.raises(ValueError, match=r"multioutput\[y_true.columns\]"):
        xe.cross_validate(given, y, y, metrics="mae", multioutput=pd.Series({"b": 1, "a": 0}), cv=2)
