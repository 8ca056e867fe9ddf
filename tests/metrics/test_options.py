"""Options that would be misread, or would have no effect."""

import inspect

import numpy as np
import pytest

import xpeval as xe
from tests.cases import data
from tests.interfaces import every_interface
from xpeval.metrics._declare import DECLARED

REQUIRED = {"beta": 2, "specificity": 0.5, "recall": 0.5}
FLAGS = [
    (metric, name)
    for function, metric in DECLARED.items()
    for name, parameter in inspect.signature(function).parameters.items()
    if isinstance(parameter.default, bool)
]


def test_text_is_no_flag():
    for metric, name in [*FLAGS, (DECLARED[xe.log_loss], "from_logits")]:
        required = {option: value for option, value in REQUIRED.items() if option in metric.keywords}
        metric.define(**required, **{name: np.True_})
        with pytest.raises(ValueError, match=f"{name}='false' is not valid"):
            metric.define(**required, **{name: "false"})


@every_interface
def test_multilabel_needs_columns(call):
    y, p = np.array([0, 0, 1, 1] * 3), np.array([0, 1, 1, 1] * 3)
    with pytest.raises(ValueError, match="needs a column for each label"):
        call(xe.f1_score, y, p, multilabel=True, average="macro")
    assert call(xe.f1_score, y[:, None], p[:, None], multilabel=True, average="macro") == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("metric", "kind", "option", "beside"),
    [
        (xe.balanced_accuracy_score, "multiclass-labels", {"labels": [1, 2]}, "f1_macro"),
        (xe.accuracy_score, "multiclass-scores", {"labels": [1, 2]}, "f1_macro"),
        (xe.expected_calibration_error, "multiclass-scores", {"pos_label": 1}, "accuracy"),
        (xe.log_loss, "multiclass-scores", {"pos_label": 2}, "accuracy"),
        (xe.top_k_accuracy_score, "multiclass-scores", {"threshold": 0.5}, "log_loss"),
    ],
)
def test_an_option_without_effect_is_refused_unless_it_is_shared(metric, kind, option, beside):
    y, p = data(kind)
    with pytest.raises(ValueError, match=f"{min(option)}.*Leave it out"):
        metric(y, p, **option)
    report = xe.evaluate(y, p, {"own": metric, "other": beside}, n_resamples=0, **option)
    assert report.get("own").estimate == pytest.approx(metric(y, p))


def test_labels_may_list_every_class_that_counts():
    y, p = ["a", "b", "pad", "c"], ["a", "a", "a", "c"]
    assert xe.accuracy_score(y, p, labels=["b", "a", "z"], ignore_index="pad", sample_weight=[1, 1, 1, 0]) == 0.5


def test_choices_are_checked_where_they_go_unused():
    with pytest.raises(ValueError, match="warn_for='f1'"):
        xe.precision_recall_fscore_support([0, 1], [0, 1], warn_for=["f1"])
    with pytest.raises(ValueError, match="average='mean'"):
        xe.precision_at_recall([0, 1], [0, 1], recall=0.5, return_threshold=True, average="mean")
