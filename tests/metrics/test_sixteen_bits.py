"""Long vectors of 16-bit scores are tallied, and must give what a sort of the same values does."""

import ml_dtypes
import numpy as np
import pytest

import xpeval as xe


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize(("weighted", "from_logits"), [(False, True), (True, False)])
def test_a_tally_equals_a_sort(dtype, weighted, from_logits, rng):
    y = rng.random(600_000) < 0.3
    scores = (rng.normal(size=y.size) + y).astype(dtype)[::2]
    scores[:4] = 0.0, -0.0, np.inf, -np.inf
    options = {"sample_weight": rng.integers(0, 3, scores.size) / 4 if weighted else None, "from_logits": from_logits}
    for metric in (xe.threshold_sweep, xe.roc_curve, xe.best_threshold, xe.average_precision_score):
        tallied, by_sort = (metric(y[::2], x, **options) for x in (scores, scores.astype("f8")))
        for ours, theirs in zip(*(x if isinstance(x, tuple) else [x] for x in (tallied, by_sort)), strict=True):
            np.testing.assert_allclose(ours, theirs, 1e-13, strict=True)
