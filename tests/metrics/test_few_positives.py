"""With few positives, scores are ranked against those instead of being sorted."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import xpeval as xe
from xpeval._array import threads, warmup
from xpeval._array.cpu.uncompiled import coarse

METRICS = [
    xe.roc_auc_score,
    partial(xe.roc_auc_score, max_fpr=0.3),
    xe.average_precision_score,
    xe.break_even_point,
    xe.ks_statistic,
    xe.expected_cost,
    partial(xe.sensitivity_at_specificity, specificity=0.8),
    partial(xe.precision_at_recall, recall=0.6),
]
SCORES = {
    "float32": lambda x: x.astype("f4"),
    "float16": lambda x: x.astype("f2"),
    "ties": np.round,
    "integers": lambda x: (x * 2**40).astype(int),
    "booleans": lambda x: x > 1,
    "infinite": lambda x: np.where(abs(x) > 2, x * np.inf, x),
    "nearly equal": lambda x: np.where(x > 3, 1e300, 1 + 1e-14 * x),
}


def check(*arguments, **options):
    """The kernels only make the sweep, so one metric is enough to check them."""
    compiled = METRICS[0](*arguments, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(warmup, "SETTING", "never")
        results = [compiled, *(metric(*arguments, **options) for metric in METRICS)]
        patch.setattr(coarse, "ROWS_PER_POSITIVE", 10**9)
        by_sort = [metric(*arguments, **options) for metric in METRICS]
    np.testing.assert_allclose(results, [by_sort[0], *by_sort], 1e-11, 1e-13)


@pytest.mark.parametrize(
    ("scores", "weighted"), [*((name, False) for name in SCORES), ("ties", True), ("infinite", True)]
)
def test_binary(scores, weighted, rng, monkeypatch):
    monkeypatch.setattr(threads, "CHUNK", 2048)
    y = rng.random(40_000) < 0.01
    weight = rng.integers(0, 4, y.size) / 3 if weighted else None
    check(y, SCORES[scores](rng.normal(size=y.size) + y), sample_weight=weight)


@pytest.mark.parametrize("from_logits", [False, True])
@pytest.mark.filterwarnings("ignore::xpeval.UndefinedMetricWarning")
def test_many_classes_of_which_some_are_absent(from_logits, rng):
    y = rng.integers(2, 98, 9000)
    check(y, rng.normal(size=(9000, 100)).round(1) + np.eye(100)[y], from_logits=from_logits, average=None)


@given(arrays("f4", 60, elements=st.floats(width=32, allow_nan=False)), st.integers(1, 59))
def test_any_scores(scores, n_positives):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("xpeval._array.backend.KERNEL_LENGTH", 0)
        patch.setattr(coarse, "ROWS_PER_POSITIVE", 1)
        check(np.arange(60) < n_positives, scores)
