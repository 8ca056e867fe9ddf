from functools import partial

import numpy as np
import pytest

import xpeval as xe
from xpeval.metrics._naming import _FULL_NAMES, resolve


def test_every_short_name_has_its_metric():
    assert all(resolve(name).metric.is_scalar for name in _FULL_NAMES)


@pytest.mark.parametrize(
    ("name", "function", "options"),
    [
        ("rmse", "root_mean_squared_error", {}),
        ("MAE", "mean_absolute_error", {}),
        ("mcc", "matthews_corrcoef", {}),
        ("brier", "brier_score_loss", {}),
        ("cross_entropy", "log_loss", {}),
        ("sensitivity", "recall_score", {}),
        ("ppv_weighted", "precision_score", {"average": "weighted"}),
        ("npv", "negative_predictive_value", {}),
        ("iou", "jaccard_score", {}),
        ("mIoU", "jaccard_score", {"average": "macro"}),
        ("auroc_ovo_weighted", "roc_auc_score", {"multi_class": "ovo", "average": "weighted"}),
        ("f1", "f1_score", {}),
        ("f0.5_macro", "fbeta_score", {"beta": 0.5, "average": "macro"}),
        ("ndcg@10", "ndcg_score", {"k": 10}),
        ("recall@5", "recall_at_k", {"k": 5}),
        ("mrr@3", "mean_reciprocal_rank", {"k": 3}),
        ("hits@1", "hit_rate", {"k": 1}),
        ("pass@2", "pass_at_k", {"k": 2}),
        ("dice", "dice_score", {}),
        ("top5", "top_k_accuracy_score", {"k": 5}),
        ("acc@3", "top_k_accuracy_score", {"k": 3}),
    ],
)
def test_short_names(name, function, options):
    named = resolve(name)
    assert (named.name, named.function, named.options) == (name, getattr(xe, function), options)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("rsme", "'rmse'"),
        ("roc", "'roc_auc'"),
        ("sensitivty", "'sensitivity'"),
        ("macro_f1", "'f1_macro'"),
        ("neg_brier_score", "Pass 'brier_score'"),
        ("neg_root_mean_squared_error", "Pass 'root_mean_squared_error'"),
        ("mae_macro", "Pass 'mean_absolute_error'"),
        ("f1@3", "Pass 'f1'"),
    ],
)
def test_an_unknown_name_leads_to_a_known_one(name, advice):
    with pytest.raises(ValueError, match=advice):
        resolve(name)
    assert resolve(advice.split("'")[1]).metric is not None


def test_map_has_two_readings():
    y, scores = [[0, 1], [1, 1]], [[0.9, 0.1], [0.8, 0.7]]
    with pytest.raises(ValueError, match="classes or over queries"):
        xe.evaluate(y, scores, "map")
    assert xe.evaluate(y, scores, "map@1", n_resamples=0).get().estimate == 0.25


def test_a_shared_ignore_index_must_reach_every_metric():
    y, p = np.array([0, 2, -100]), np.array([0, 1, 1])
    with pytest.raises(TypeError, match="mae takes no ignore_index"):
        xe.Accumulator(["accuracy", "mae"], ignore_index=-100)
    acc = xe.Accumulator([partial(xe.accuracy_score, ignore_index=-100), "mae"])
    acc.update(y, p, sample_weight=y != -100)
    assert acc.compute() == {"accuracy": 0.5, "mae": 0.5}
