"""Following an error's advice gives the right answer."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import sklearn.metrics as sk

import xpeval as xe
from tests.cases import data, weights

Y, S = data("binary-scores")
P, W, ROW = S >= 0.5, weights(120), np.arange(120)
F1, WEIGHED, RIGHT = sk.f1_score(Y, P), sk.f1_score(Y, P, sample_weight=W), np.mean(Y == P)
TOKENS = {"y_true": Y.reshape(20, 6), "y_pred": P.reshape(20, 6), "multilabel": False}
FLAT = {"y_true": Y, "y_pred": P, "multilabel": None}
COUNTED = {"sample_weight": 1 + ROW % 3, "frequency_weights": True}


def report(**changes):
    given = {"y_true": Y, "y_pred": P, "metrics": "f1", "n_resamples": 20, "random_state": 0} | changes
    return xe.evaluate(**given).get().estimate


def band(**changes):
    return xe.curve_band(**{"y_true": Y, "y_score": S, "n_resamples": 20} | changes).estimate[-1]


def binomial(**changes):
    return xe.binomial_test(**{"y_true": Y, "y_pred": P, "error_rate": 0.3} | changes).estimate


def mcnemar(y_true=Y, y_pred=P, **changes):
    return xe.mcnemar_test(y_true, y_pred, y_true, **changes).estimate


CASES = [
    (report, {"groups": ROW.reshape(20, 6), **TOKENS}, "flatten the inputs", {"groups": ROW, **FLAT}, F1),
    (report, {"groups": ROW // 4, "stratify": True}, "same throughout each group", {"stratify": ROW // 40}, F1),
    (report, {"stratify": True, **TOKENS}, "an array with a label for each row", {"stratify": ROW[:20] % 2}, F1),
    (
        report,
        {"sample_weight": W, "frequency_weights": True},
        "Leave that option out",
        {"frequency_weights": False},
        WEIGHED,
    ),
    (
        report,
        {"metrics": partial(xe.f1_score, sample_weight=W), "frequency_weights": True},
        "Pass it to evaluate",
        {"metrics": "f1", **COUNTED},
        sk.f1_score(Y, P, sample_weight=1 + ROW % 3),
    ),
    (
        report,
        {"y_pred": S, "metrics": partial(xe.f1_score, sample_weight=W), "threshold": "f1"},
        "Pass sample_weight= to the call",
        {"metrics": "f1", "sample_weight": W},
        xe.best_threshold(Y, S, sample_weight=W)[1],
    ),
    (report, {"by": {}}, "a dict of such by name", {"by": {"half": ROW % 2}}, F1),
    (
        report,
        {"by": pd.DataFrame([[0, 1]] * 120, columns=["a", "a"])},
        "Rename one",
        {"by": pd.DataFrame([[0, 1]] * 120, columns=["a", "b"])},
        F1,
    ),
    (report, {"by": [None, 1]}, "one label for each row", {"by": [None, 1] * 60}, F1),
    (report, {"n_resamples": 10**8}, "Pass fewer", {"n_resamples": 1000}, F1),
    (band, {"curve": "calibration", "x": 1}, "Pass n_bins=", {"x": None, "n_bins": 1}, Y.mean()),
    (band, {"curve": "roc", "x": [1, 0.5]}, "rising values", {"x": [0.5, 1]}, 1),
    (binomial, {"groups": 0 * ROW}, "Pass more groups", {"groups": ROW // 10}, 1 - RIGHT),
    (mcnemar, {"method": "exact", **TOKENS}, "Leave method out", {"method": "auto"}, RIGHT - 1),
    (mcnemar, {"method": "exact", **TOKENS}, "one flat row for each", {"block_size": 1, **FLAT}, RIGHT - 1),
]


@pytest.mark.parametrize(("call", "wrong", "advice", "mended", "expected"), CASES, ids=[case[2] for case in CASES])
def test_the_advice_leads_to_the_right_value(call, wrong, advice, mended, expected):
    with pytest.raises(ValueError, match=advice):
        call(**wrong)
    assert call(**wrong | mended) == pytest.approx(expected)
