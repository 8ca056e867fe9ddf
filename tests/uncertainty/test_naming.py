from functools import partial

import pytest

import xpeval as xe
from xpeval.metrics._naming import resolve_many


def own(y_true, y_pred, threshold=0.0):
    return 0.0


def test_one_metric_a_list_or_a_dict():
    assert list(resolve_many("f1_macro", {})) == ["f1_macro"]
    assert list(resolve_many(xe.roc_auc_score, {})) == ["roc_auc"]
    assert list(resolve_many(("accuracy", own), {})) == ["accuracy", "own"]
    assert resolve_many({"AUC": "roc_auc"}, {})["AUC"].name == "AUC"


def test_shared_options_reach_the_metrics_that_take_them():
    metrics = ["roc_auc", "f1_macro", partial(xe.recall_score, threshold=0.1), own, lambda y, p: 0.0]
    named = resolve_many(metrics, {"threshold": 0.5})
    assert [n.options for n in named.values()] == [
        {},
        {"threshold": 0.5, "average": "macro"},
        {"threshold": 0.1},
        {"threshold": 0.5},
        {},
    ]


@pytest.mark.parametrize(
    ("metrics", "options", "error", "message"),
    [
        (["roc_auc"], {"threshold": 0.5}, TypeError, "takes the option 'threshold'"),
        (["f1"], {"y_true": [1]}, TypeError, "takes the option 'y_true'"),
        (["f1", xe.f1_score], {}, ValueError, "'f1' twice"),
        ([], {}, ValueError, "empty"),
        ({1: "f1"}, {}, TypeError, "key 1"),
        (3, {}, TypeError, "metrics=3 is not a metric"),
    ],
)
def test_bad_lists_are_refused(metrics, options, error, message):
    with pytest.raises(error, match=message):
        resolve_many(metrics, options)
