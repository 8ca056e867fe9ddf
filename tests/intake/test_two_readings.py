"""Input that could mean two things is refused, and each call that the message gives has the right value."""

from functools import partial

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.metrics as sk
import torch
from scipy.special import log_softmax, softmax

import xpeval as xe
from tests.cases import data
from tests.interfaces import every_interface, streamed

LOGITS = np.array([[5.0, 3], [4, 2], [-2, 1], [-3, -1]] * 5)
TRUTH = np.array([0, 0, 1, 1] * 5)


@every_interface
@pytest.mark.parametrize(
    "metric",
    [xe.roc_auc_score, xe.average_precision_score, xe.ks_statistic, partial(xe.accuracy_score, threshold=0.5)],
)
def test_two_columns_that_are_no_probabilities(call, metric):
    with pytest.raises(ValueError, match=r"does not sum to 1.*from_logits=True.*from_logits=False"):
        call(metric, TRUTH, LOGITS)
    assert call(metric, TRUTH, LOGITS, from_logits=True) == 1
    assert call(metric, TRUTH, LOGITS, from_logits=False) == metric(TRUTH, LOGITS[:, 1])


@pytest.mark.parametrize(
    "function", [xe.roc_curve, xe.best_threshold, xe.calibration_curve, xe.delong_interval, xe.plot.roc]
)
def test_two_models_side_by_side_are_no_classes(function):
    with pytest.raises(ValueError, match="does not sum to 1"):
        function(TRUTH, np.c_[TRUTH * 0.8, TRUTH * 0.6 + 0.1])


def test_a_margin_beside_its_negative_has_one_reading(backend):
    margin = LOGITS[:, 1] - LOGITS[:, 0]
    backend.check(xe.roc_auc_score(backend(TRUTH), backend(np.c_[-margin, margin])), 1)


SCORES = [[0.9, 0.05, 0.05], [0.05, 0.9, 0.05]]


@pytest.mark.parametrize("container", [list, np.array, pd.DataFrame, lambda x: da.from_array(np.array(x), 1)])
@pytest.mark.parametrize("metric", [xe.accuracy_score, xe.log_loss, partial(xe.top_k_accuracy_score, k=1)])
def test_labels_that_may_count_from_one(container, metric):
    with pytest.raises(ValueError, match=r"labels=range\(3\).*labels=range\(1, 4\)"):
        metric([1, 2], container(SCORES))
    assert metric([1, 2], container(SCORES), labels=range(1, 4)) == metric([0, 1], SCORES)
    assert metric([1, 2], container(SCORES), labels=range(3)) == metric([1, 2], torch.tensor(SCORES, dtype=float))


def test_labels_that_surely_count_from_zero():
    assert xe.accuracy_score([1, 2], torch.tensor(SCORES)) == 0
    assert streamed(xe.accuracy_score, [1, 2], SCORES) == 0
    assert xe.accuracy_score([1, 2, 0], [*SCORES, [1, 0, 0]], ignore_index=0) == 0
    assert xe.accuracy_score([True, True], [[0.1, 0.9], [0.8, 0.2]]) == 0.5
    with pytest.raises(ValueError, match="labels=range"):
        xe.accuracy_score([1, 2, -100], [*SCORES, [1, 0, 0]], ignore_index=-100)
    with pytest.raises(ValueError, match="labels=range"):
        xe.cost_sensitive_error([1, 2], [2, 1], cost=np.arange(9).reshape(3, 3))
    y, s = np.arange(20).clip(max=2) % 3, np.eye(3)[np.arange(20) % 3]  # many resamples lack class 0
    xe.bootstrap(lambda y, s: xe.accuracy_score(y, s), y, s, n_resamples=50, random_state=0)


@every_interface
@pytest.mark.parametrize(
    "frame",
    [pd.DataFrame(SCORES * 5, columns=[1, 2, 3]), pl.DataFrame(SCORES * 5, ["1", "2", "3"], orient="row")],
    ids=["pandas", "polars"],
)
def test_numbered_columns_name_their_classes(call, frame):
    assert call(xe.accuracy_score, np.array([1, 2] * 5), frame) == 1


@pytest.mark.parametrize(
    ("y", "columns", "options"),
    [(["cat", "dog"], ["dog", "Cat"], {}), ([0, 1], [1, 2], {}), (["a", "b"], ["b", "a"], {"labels": ["a", "b"]})],
)
def test_column_names_that_half_fit_are_refused(y, columns, options):
    with pytest.raises(ValueError, match="column"):
        xe.accuracy_score(y, pd.DataFrame(np.eye(2), columns=columns), **options)


@every_interface
def test_column_names_that_are_no_labels_go_by_position(call):
    for columns in (["p0", "p1"], [2020, 2021]):
        assert call(xe.accuracy_score, TRUTH, pd.DataFrame(np.eye(2)[TRUTH], columns=columns)) == 1


@every_interface
def test_one_hot_logits(call):
    y, z = np.eye(3)[np.arange(12) % 3], (5 + 2 * np.eye(3))[np.arange(12) % 3]
    with pytest.raises(ValueError, match=r"one_hot=True.*multilabel=True"):
        call(xe.log_loss, y, z, from_logits=True)
    assert call(xe.log_loss, y, z, from_logits=True, one_hot=True) == pytest.approx(0.2395, abs=5e-5)
    assert call(xe.log_loss, y, z, from_logits=True, multilabel=True) == pytest.approx(3.338, abs=5e-4)


def outcome(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except ValueError as error:
        assert "one_hot=True" in str(error)  # noqa: PT017
        return None


ON_ONE_HOT = [
    xe.accuracy_score,
    xe.top_k_accuracy_score,
    xe.matthews_corrcoef,
    partial(xe.f1_score, average="macro"),
    partial(xe.recall_score, average="micro"),
    xe.roc_auc_score,
    partial(xe.roc_auc_score, multi_class="ovo"),
    xe.average_precision_score,
    xe.log_loss,
    xe.brier_score_loss,
    xe.expected_calibration_error,
]


@pytest.mark.parametrize("metric", ON_ONE_HOT)
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.filterwarnings("ignore:k=2 covers")
def test_one_hot_truth_is_its_indices_or_is_refused(backend, metric, n_classes, rng):
    y, z = np.arange(48) % n_classes, rng.normal(size=(48, n_classes)).astype("f4")
    hot, w = np.eye(n_classes, dtype=int)[y], rng.integers(1, 4, 48)
    as_pixels = partial(np.moveaxis, source=-1, destination=1)
    for scores, options in ((softmax(z.astype(float), axis=1), {}), (z, {"from_logits": True})):
        expected = metric(y, scores, sample_weight=w, **options)
        arrays, tolerance = (backend(hot), backend(scores)), 1e-9 + backend.exp_error
        for call in (metric, partial(streamed, metric)):
            backend.check(call(*arrays, sample_weight=w, one_hot=True, **options), expected, tolerance)
        if (unstated := outcome(metric, *arrays, sample_weight=w, **options)) is not None:
            backend.check(unstated, expected, tolerance)
        masks = [backend(as_pixels(x.reshape(2, 4, 6, n_classes))) for x in (hot, scores)]
        backend.check(metric(*masks, one_hot=True, class_axis=1, **options), metric(y, scores, **options), tolerance)


def test_one_hot_masks(backend):
    y, p = np.array([[[0, 0], [1, 2]]]), np.array([[[0, 0], [2, 1]]])
    for axis in (1, -1):
        masks = [backend(np.moveaxis(np.eye(3, dtype=int)[x], -1, axis)) for x in (y, p)]
        for call in (xe.jaccard_score, partial(streamed, xe.jaccard_score)):
            backend.check(call(*masks, average="macro", class_axis=axis), 1 / 3)
            backend.check(call(*masks, average="macro", class_axis=axis, one_hot=True), 1 / 3)
            backend.check(call(*masks, multilabel=False), 1 / 3)
            with pytest.raises(ValueError, match=r"one_hot=True.*multilabel=False"):
                call(*masks)
        backend.check(xe.accuracy_score(masks[0], backend(p), one_hot=True, class_axis=axis), 0.5)


def test_only_all_the_batches_together_can_look_one_hot(backend):
    y, z = np.array([[1, 0], [0, 1], [1, 1]]), np.array([[1.0, 0], [0, 2], [3, 1]])
    acc = xe.Accumulator("log_loss", from_logits=True)
    for i in range(3):
        acc.update(backend(y[i : i + 1]), backend(z[i : i + 1]))
    backend.check(acc.compute()["log_loss"], xe.log_loss(y, z, from_logits=True))


def test_a_class_that_one_hot_labels_lack():
    y = np.eye(3, dtype=int)[[0, 1, 1]]
    with pytest.raises(ValueError, match="one_hot=True"):
        xe.f1_score(y, y, average="macro")
    assert xe.f1_score(y, y, average="macro", one_hot=True) == 1
    assert xe.f1_score(y, y, average="macro", multilabel=True, zero_division=0) == 2 / 3


def test_one_hot_with_padding_names_and_bad_rows(backend):
    y, s = np.array([[1, 0, 0], [0, 0, 1], [-100] * 3, [0, 1, 0]]), np.eye(3)[[0, 2, 0, 0]]
    for call in (xe.accuracy_score, partial(streamed, xe.accuracy_score)):
        backend.check(call(backend(y), backend(s), one_hot=True, ignore_index=-100), 2 / 3)
        with pytest.raises(ValueError, match="not one 1 among zeros"):
            call(backend(y.clip(0)), backend(s), one_hot=True)
    frame = pd.DataFrame(y[[0, 1, 3]], columns=["b", "a", "c"])
    report = xe.classification_report(frame, s[[0, 1, 3]], one_hot=True, output_dict=True, zero_division=0)
    assert [report[name]["recall"] for name in "bac"] == [1, 0, 1]


def test_soft_targets(backend, rng):
    t, z = rng.multinomial(16, [0.2, 0.3, 0.5], 40) / 16, rng.normal(size=(40, 3)).astype("f4")
    p = softmax(z.astype(float), axis=1)
    for call in (lambda f, *x, **options: f(*x, **options), streamed):
        for scores, options in ((p, {}), (z, {"from_logits": True})):
            arrays = backend(t), backend(scores)
            expected = -(t * log_softmax(z.astype(float), axis=1)).sum(1).mean()
            backend.check(call(xe.log_loss, *arrays, one_hot=True, **options), expected, 1e-9)
            backend.check(call(xe.brier_score_loss, *arrays, one_hot=True, **options), ((t - p) ** 2).sum(1).mean())
        share, q = t[:, 0], 1 / (1 + np.exp(-z[:, 0].astype(float)))
        for scores, options in ((q, {}), (z[:, 0], {"from_logits": True}), (np.c_[1 - q, q], {})):
            arrays = backend(share), backend(scores)
            expected = -np.mean(share * np.log(q) + (1 - share) * np.log1p(-q))
            backend.check(call(xe.log_loss, *arrays, **options), expected, 1e-9)
            backend.check(call(xe.brier_score_loss, *arrays, **options), np.mean((share - q) ** 2))
        with pytest.raises(ValueError, match="do not sum to 1"):
            call(xe.log_loss, backend(t / 2), backend(p), one_hot=True)
    assert xe.log_loss(da.from_array(share, 7), da.from_array(q, 7)) == pytest.approx(expected)
    with pytest.raises(ValueError, match="Pass the true labels first"):
        xe.log_loss(backend(q), backend((share > 0.2).astype(int)))


def test_a_channel_axis_in_the_truth(backend, rng):
    y, z = rng.integers(0, 3, (2, 1, 3, 3)), rng.normal(size=(2, 3, 3, 3)).astype("f4")
    backend.check(xe.accuracy_score(backend(y), backend(z)), np.mean(z.argmax(1) == y[:, 0]))
    backend.check(xe.accuracy_score(backend(y), backend(z.argmax(1))), np.mean(z.argmax(1) == y[:, 0]))


def test_the_advice_on_logits_is_right():
    y, z = [0, 0, 0, 1], [-3, -2, -1, 2.0]
    with pytest.raises(ValueError, match=r"Pass threshold=0\.5 as well") as error:
        xe.f1_score(y, z, from_logits=True)
    assert "threshold=0 " not in str(error.value)
    with pytest.raises(ValueError, match=r"Pass threshold=0\.5"):
        xe.f1_score(y, z, from_logits=True, threshold=0)
    assert xe.f1_score(y, z, from_logits=True, threshold=0.5) == xe.f1_score(y, z, threshold=0) == 1


@pytest.mark.parametrize(
    "choose", [xe.best_threshold, partial(xe.precision_at_recall, recall=1, return_threshold=True)]
)
def test_a_threshold_that_a_probability_cannot_hold(choose):
    y, z = [0, 0, 1, 1], [-1, 40, 50, 60]
    with pytest.raises(ValueError, match="Leave from_logits out"):
        choose(y, z, from_logits=True)
    assert 50 in choose(y, z)


def test_ids_that_are_really_groups(backend):
    acc = xe.Accumulator("accuracy")
    acc.update(backend([1, 0, 1, 0]), backend([1, 1, 1, 1]), ids=backend([7, 7, 8, 8]))
    with pytest.raises(ValueError, match=r"share an id differ in their truth.*groups="):
        acc.compute()
    backend.check(streamed(xe.accuracy_score, backend([1, 0, 1, 0]), backend([1] * 4), groups=[7, 7, 8, 8]), 1 / 2)


@pytest.mark.parametrize("y", [[["a", "b"], ["a", "c"]], [[0.5, 1], [1, 0.5]]])
def test_ids_compare_whole_rows(y):
    acc = xe.Accumulator("accuracy", multilabel=False) if isinstance(y[0][0], str) else xe.Accumulator("max_error")
    acc.update(y, y, ids=[1, 1])
    with pytest.raises(ValueError, match="share an id"):
        acc.compute()


def test_a_class_axis_that_has_no_effect():
    y, s = data("binary-scores")
    with pytest.raises(ValueError, match="Leave class_axis out"):
        xe.roc_auc_score(y, s, class_axis=1)


def test_a_stream_warns_of_row_sums_as_a_call_does(backend):
    y, s = backend([0, 1, 2]), backend(np.eye(3) * 0.5)
    for call in (xe.log_loss, partial(streamed, xe.log_loss)):
        with pytest.warns(UserWarning, match="does not sum to 1"):
            backend.check(call(y, s), np.log(2))


def test_values_on_an_edge_and_constants_but_for_rounding():
    for n_bins in range(2, 60):
        on_edges = np.arange(1, n_bins + 1) / n_bins
        assert len(xe.calibration_curve(np.ones(n_bins), on_edges, n_bins=n_bins)[0]) == n_bins
    y = [0.1 + 0.2, 0.3, 0.3]
    for call in (xe.r2_score, partial(streamed, xe.r2_score)):
        assert (call(y, [0.3] * 3), call(y, [0.4] * 3)) == (1, 0)
    y, p = 1e15 + np.arange(3), 1e15 + np.array([0, 1, 3])
    assert xe.r2_score(y, p) == sk.r2_score(y - 1e15, p - 1e15)
