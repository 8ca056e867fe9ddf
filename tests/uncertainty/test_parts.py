"""Results with a value for each class or output, and thresholds that are chosen on the same rows."""

from functools import partial

import numpy as np
import pytest
import scipy.stats
import sklearn.metrics as sk

import xpeval as xe
from tests.cases import data, weights
from tests.uncertainty.marks import each_library

bootstrap = partial(xe.bootstrap, random_state=0, n_resamples=40)
evaluate = partial(xe.evaluate, random_state=0, n_resamples=40)
ROWS = np.arange(120)  # as groups, so that every metric draws the rows themselves


@pytest.mark.parametrize("metric", ["recall", "f1", "specificity", "roc_auc", "average_precision"])
@pytest.mark.parametrize("multilabel", [False, True])
def test_each_class_gets_the_interval_of_its_binary_problem(backend, rng, metric, multilabel):
    y = rng.choice(3, 120, p=[0.6, 0.35, 0.05])
    scores = np.round(rng.random((120, 3)) * 64) / 64 + np.eye(3)[y] / 2
    is_ranking, truth = metric in ("roc_auc", "average_precision"), y[:, None] == np.arange(3)
    columns = scores if is_ranking else scores.argmax(1)[:, None] == np.arange(3)
    given = (truth, columns) if multilabel else (y, scores)
    options = {"multilabel": True} if multilabel else {"from_logits": False}
    each = bootstrap(metric, *map(backend, given), average=None, groups=ROWS, **options)
    assert each.labels == (0, 1, 2)
    alone = [bootstrap(metric, backend(truth[:, j]), backend(columns[:, j]), groups=ROWS) for j in range(3)]
    for name in ("estimate", "low", "high"):
        backend.check(getattr(each, name), np.array([backend.host(getattr(x, name)) for x in alone]), 1e-5)
    assert [x.method for x in each] == [x.method for x in alone]


def test_classes_by_name_and_one_that_is_absent():
    y, p = ["cat"] * 30 + ["dog"] * 3, ["cat"] * 25 + ["dog"] * 8
    with pytest.warns(xe.UndefinedMetricWarning):
        each = bootstrap("recall", y, p, average=None, labels=["dog", "eel", "cat"])
    assert each["dog"].low == pytest.approx(scipy.stats.beta.ppf(0.025, 3, 1))
    assert each.distribution.shape == (40, 3)
    assert np.isnan(each.low).tolist() == [False, True, False]
    assert each.to_pandas().label.tolist() == ["dog", "eel", "cat"]
    assert "recall[eel]: Undefined" in repr(each)
    with pytest.raises(KeyError, match="'dog', 'eel', 'cat'"):
        each["cow"]


def test_a_report_has_a_column_for_each_class(rng):
    y, a, b = rng.choice(["x", "y", "z"], (3, 240))
    report = evaluate(y, {"A": a, "B": b}, ["accuracy", partial(xe.recall_score, average=None)], by=np.arange(240) % 2)
    assert report.metrics == ["accuracy", "recall[x]", "recall[y]", "recall[z]"]
    odd = [sk.recall_score(y[1::2], p[1::2], average=None) for p in (a, b)]
    np.testing.assert_allclose(report.get("recall", "B", 1).estimate, odd[1])
    assert report.difference("recall[y]", "A", "B", 1).estimate == pytest.approx(odd[0][1] - odd[1][1])


@each_library
def test_each_output(backend, rng):
    y = np.round(rng.normal(size=(120, 2)) * 64) / 64
    each = bootstrap("mae", backend(y), backend(0 * y), multioutput="raw_values")
    backend.check(each.high[1], backend.host(bootstrap("mae", backend(y[:, 1]), backend(0 * y[:, 1])).high))


def recall_at_the_best(y, s, sample_weight=None, among=None):
    threshold, _ = xe.best_threshold(y, s[:, 0], metric="youden", sample_weight=sample_weight)
    weight = (1 if sample_weight is None else sample_weight) * (np.ones(len(y)) if among is None else s[:, 1] == among)
    return xe.recall_score(y, s[:, 0], threshold=threshold, sample_weight=weight)


@each_library
@pytest.mark.parametrize("weight", [None, weights(120)])
def test_each_resample_chooses_its_threshold(backend, weight):
    (y, s), by = data("binary-scores"), ROWS % 2
    options = {"sample_weight": weight, "groups": ROWS // 2, "method": "percentile", "n_resamples": 12}
    rule = partial(xe.best_threshold, metric="youden")
    report = evaluate(y, {"A": backend(s), "B": s}, "recall", threshold={"A": rule, "B": 0.5}, by=by, **options)
    assert report.thresholds["A", "recall"] == rule(y, s, sample_weight=weight)[0]
    for among in (None, 1):

        def by_loop(y, s, sample_weight=None, among=among):
            return recall_at_the_best(
                *map(backend.host, (y, s)), None if weight is None else backend.host(sample_weight), among
            )

        looped = bootstrap(by_loop, y, backend(np.stack([s, by], axis=1)), **options)
        backend.check(report.get("recall", "A", among).distribution, backend.host(looped.distribution))
    backend.check(
        report.get("recall", "B", 1).estimate,
        xe.recall_score(y[1::2], s[1::2], threshold=0.5, sample_weight=None if weight is None else weight[1::2]),
    )
    assert "§ Chosen" in repr(report)
    assert len(report.gaps()) == 2


@pytest.mark.parametrize(
    ("rule", "labels"),
    [
        (partial(xe.best_threshold, metric="error_rate", subject_to={"recall": 0.8}), ("threshold", "value")),
        (partial(xe.sensitivity_at_specificity, specificity=0.8, return_threshold=True), ("value", "threshold")),
    ],
)
def test_an_interval_for_the_threshold_itself(rule, labels):
    y, s = data("binary-scores")
    both = bootstrap(rule, y, s, method="percentile")
    assert both.labels == labels
    np.testing.assert_allclose(both.estimate, rule(y, s))
    for i in range(2):
        looped = bootstrap(lambda y, s, i=i: rule(y, s)[i], y, s, method="percentile")
        np.testing.assert_allclose(both.distribution[:, i], looped.distribution)
    with pytest.raises(ValueError, match="Pass it as threshold="):
        evaluate(y, s, rule, by=ROWS % 2)
    report = evaluate(y, s, "recall", threshold=rule, by=ROWS % 2)
    assert report.get().estimate == sk.recall_score(y, s >= both["threshold"].estimate)


def test_a_threshold_by_name_with_labels_and_logits():
    y, s = data("binary-scores")
    named = bootstrap("f1", np.where(y, "ill", "well"), 4 * s - 2, threshold="f1", pos_label="ill", from_logits=True)
    assert named.estimate == pytest.approx(xe.best_threshold(y, s)[1])
    with pytest.raises(ValueError, match="'youden'"):
        bootstrap("f1", y, s, threshold="roc_auc")
