"""What shapes, labels and options mean."""

import inspect
import tracemalloc
from functools import partial

import numpy as np
import pytest
import sklearn.metrics as sk

import xpeval as xe
from tests.cases import data

macro_f1 = partial(xe.f1_score, average="macro")


def test_an_ambiguous_class_axis_must_be_stated(backend, rng):
    y, z = rng.integers(0, 4, (3, 4)), rng.normal(size=(3, 4, 4))
    with pytest.raises(ValueError, match="class_axis"):
        xe.accuracy_score(backend(y), backend(z))
    for axis in (1, -1, 2):
        backend.check(xe.accuracy_score(backend(y), backend(z), class_axis=axis), np.mean(z.argmax(axis) == y))


def test_segmentation(backend, rng):
    y, s = rng.integers(0, 2, (2, 3, 5)), rng.random((2, 1, 3, 5))
    expected = sk.jaccard_score(y.ravel(), s.ravel() >= 0.5)
    for truth, scores in ((y, s), (y, s[:, 0]), (y[:, None], s)):
        backend.check(xe.jaccard_score(backend(truth), backend(scores), threshold=0.5), expected)
    w = rng.integers(0, 3, y.shape)
    backend.check(
        xe.mean_absolute_error(backend(y), backend(s[:, 0]), sample_weight=w), np.average(abs(y - s[:, 0]), weights=w)
    )


def test_multilabel_along_an_axis(backend, rng):
    y, s = rng.integers(0, 2, (4, 3, 5)), rng.random((4, 3, 5))
    expected = sk.roc_auc_score(*(x.transpose(0, 2, 1).reshape(-1, 3) for x in (y, s)), average=None)
    backend.check(xe.roc_auc_score(backend(y), backend(s), multilabel=True, class_axis=1, average=None), expected)


def test_multilabel_with_ignored_entries(backend, rng):
    y, s = data("multilabel-scores")
    known = rng.random(y.shape) < 0.7
    arguments = backend(np.where(known, y, -1)), backend(np.where(known, s, np.nan))
    options = {"ignore_index": -1, "multilabel": True}
    for metric in (xe.roc_auc_score, partial(xe.f1_score, threshold=0.5), xe.log_loss, xe.expected_calibration_error):
        expected = np.mean([metric(y[known[:, j], j], s[known[:, j], j]) for j in range(3)])
        average = {"average": "macro"} if isinstance(metric, partial) else {}
        backend.check(metric(*arguments, **options, **average), expected)
    right = np.all((y == (s >= 0.5)) | ~known, 1)[known.any(1)]
    backend.check(xe.accuracy_score(*arguments, threshold=0.5, **options), right.mean())


def test_which_column_is_whose(backend):
    s = backend(np.eye(3)[[0, 1, 2, 2]])
    for y, options in [
        ([0, 1, 2, 2], {}),
        ([1, 2, 3, 3], {}),
        (list("abcc"), {}),
        (list("cabb"), {"labels": list("cab")}),
    ]:
        backend.check(xe.accuracy_score(backend(y), s, **options), 1)
    backend.check(xe.accuracy_score(backend([2, 2, 2, 2]), s), 0.5)
    backend.check(xe.accuracy_score(backend([1, 2, 3, 3]), s, sample_weight=[1, 1, 0, 0]), 1)
    backend.check(xe.roc_auc_score(list("abab"), backend([[0.9, 0.1], [0.2, 0.8]] * 2), pos_label="a"), 1)


def test_macro_averages_cover_the_classes_seen(backend):
    y, s = backend([0, 3, 3]), backend(np.eye(5)[[0, 3, 3]])
    backend.check(macro_f1(y, s), 1)
    backend.check(macro_f1(y, s, labels=range(5), zero_division=0), 2 / 5)
    backend.check(xe.confusion_matrix(y, s), np.diag([1, 0, 0, 2, 0]))


def test_a_threshold_with_one_class_in_the_truth(backend):
    for y, options in [([1, 1], {}), (["a", "a"], {"pos_label": "a"}), ([0, 0], {"pos_label": 0})]:
        backend.check(xe.recall_score(backend(y), backend([0.9, 0.1]), threshold=0.5, **options), 0.5)
    backend.check(xe.confusion_matrix(backend([-1, -1]), backend([0.9, 0.1]), threshold=0.5), [[1, 1], [0, 0]])


def test_zero_division(backend):
    y, p = backend([0, 1]), backend([0, 0])
    with pytest.warns(xe.UndefinedMetricWarning, match="nothing is predicted positive"):
        backend.check(xe.precision_score(y, p), 0)
    with pytest.warns(xe.UndefinedMetricWarning, match=r"classes \[1\]"):
        backend.check(xe.precision_score(y, p, average="macro"), 0.25)
    backend.check(xe.precision_score(y, p, average="macro", zero_division=np.nan), 0.5)
    backend.check(xe.matthews_corrcoef(y, p), 0)


@pytest.mark.parametrize(
    ("function", "y", "p", "options", "message"),
    [
        (xe.f1_score, [0, 1], [0.2, 0.7], {}, "fractional scores, but f1_score needs labels. Pass threshold=0.5"),
        (xe.f1_score, [0, 1], [0.0, 1.0], {"from_logits": True}, "threshold"),
        (xe.f1_score, [0, 1], [0.2, 3], {"from_logits": True, "threshold": 2}, "not a probability"),
        (xe.f1_score, [0, 1, 2], [0, 1, 2], {}, "average='macro'"),
        (xe.f1_score, [2, 3], [2, 3], {}, "pos_label=1 is not among"),
        (xe.f1_score, [0, 1], [0, 1], {"average": "mean"}, "average='mean' is not valid"),
        (xe.f1_score, [0, 1], [0, 1], {"average": "samples"}, "not multilabel"),
        (xe.f1_score, [0, 1], [0, 1], {"zero_division": 2}, "zero_division"),
        (xe.f1_score, [0, 1], [0, 1], {"binary": True}, "takes no option 'binary'"),
        (xe.f1_score, [0, 1], [0, 1], {"threshold": np.nan}, "threshold"),
        (xe.specificity_score, [1, 2], [1, 2], {}, "pos_label"),
        (macro_f1, [[0, 2], [1, 0]], [[0, 1], [1, 0]], {}, "multilabel=False"),
        (macro_f1, [[0, 1], [1, 0]], [[0, 1], [1, 0]], {"ignore_index": -100}, "multilabel=False for sequences"),
        (macro_f1, [0, 1], [0, 1], {"labels": [0, 0]}, "repeats"),
        (macro_f1, [0, 1], [0, 1], {"labels": ["0"]}, "strings and some are numbers"),
        (macro_f1, [0, 5], np.eye(3)[:2], {}, "out of range"),
        (macro_f1, [0, 1, -100], np.eye(3), {}, "ignore_index"),
        (macro_f1, [0, 1], np.eye(3)[:2], {"labels": [0, 5]}, "labels has 2 entries"),
        (macro_f1, [0, 4], np.eye(3)[:2], {"labels": [0, 1, 2]}, r"\[4\], which are not in labels"),
        (macro_f1, [0, 1], np.eye(3)[:2], {"threshold": 0.5}, "3 classes"),
        (macro_f1, [9, 9], [0, 1], {"ignore_index": 9}, "nothing to score"),
        (macro_f1, [0, 1], [0, 1], {"sample_weight": [1, 2, 3]}, "sample_weight has shape"),
        (xe.matthews_corrcoef, np.eye(2), np.eye(2), {}, "one label at a time"),
        (xe.top_k_accuracy_score, [0, 1], [0.2, 0.7], {"k": 1}, "threshold"),
        (xe.roc_auc_score, [0, 1, 2], np.eye(3) * 2, {}, "sums to 2.*from_logits=True"),
        (xe.roc_auc_score, [0, 1, 2], [0.1, 0.2, 0.3], {}, "3 classes"),
        (xe.roc_auc_score, [0, 1], [[0.1, 0.9], [np.nan, 0.5]], {}, "NaN"),
        (xe.roc_auc_score, [0, 1], [0.1, 0.2], {"max_fpr": 0}, "max_fpr"),
        (xe.log_loss, [0, 1], [0.1, 1.2], {}, "from_logits=True"),
        (xe.log_loss, [2, 2], [0.1, 0.2], {}, "pos_label"),
        (xe.log_loss, [0, 1], [[-np.inf] * 3, [0, 0, 0]], {"from_logits": True}, "no softmax"),
        (xe.mean_squared_error, [0, 1], [0, np.inf], {}, "y_pred holds an infinite value .* row 1"),
        (xe.median_absolute_error, [0, -np.inf], [0, 1], {}, "y_true holds an infinite value"),
        (xe.mean_squared_error, [0, 1], np.eye(2), {}, "same shape"),
        (xe.mean_squared_error, np.eye(2), np.eye(2), {"multioutput": [1, 2, 3]}, "2 outputs"),
        (xe.auc, [0, 2, 1], [0, 1, 1], {}, "neither increasing nor decreasing"),
    ],
)
def test_refusals(backend, function, y, p, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        function(backend(y), backend(p), **options)


def test_a_large_vocabulary_costs_no_table_and_no_copy(rng):
    y, z = rng.integers(0, 100_000, (4, 50)), rng.standard_normal((4, 51, 100_000), "f4")[:, :-1]
    for metric in (xe.accuracy_score, macro_f1, xe.top_k_accuracy_score):
        metric(y, z)
        tracemalloc.start()
        metric(y, z)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < z.nbytes / 4


def test_a_huge_confusion_matrix_is_refused():
    with pytest.raises(ValueError, match="over the limit of 16,384"):
        xe.confusion_matrix(np.arange(100_000), np.arange(100_000))


def test_signatures_spell_out_the_shared_options():
    assert {"threshold", "ignore_index", "labels", "pos_label"} <= inspect.signature(xe.f1_score).parameters.keys()
    assert xe.f1_score(y_pred=[0, 1], y_true=[0, 1]) == 1
