"""One logit gives one probability, whichever path an array of its size takes."""

import numpy as np
import pytest

import xpeval as xe
from xpeval._array import sigmoid, sigmoid_at_least, threads


@pytest.mark.parametrize("width", [3, 100])
def test_equal_rows_tie_across_blocks_of_any_size(width, rng):
    n = threads.CHUNK // width + 200  # one long block, and a short one
    y = np.arange(n) * width // n
    for row in rng.normal(size=(10, width)).astype("f4"):
        assert xe.ks_statistic(y, np.tile(row, (n, 1)), from_logits=True) == 0


def test_a_returned_threshold_gives_its_value_again(rng):
    for _ in range(20):
        logits = rng.choice(rng.normal(size=9), 20_000)
        y = logits + rng.normal(size=logits.size) > 0
        threshold, value = xe.best_threshold(y, logits, from_logits=True)
        assert xe.f1_score(y, logits, threshold=threshold, from_logits=True) == value


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i8"])
def test_thresholds_on_logits_are_exact(dtype, rng):
    logits = np.concatenate([rng.normal(size=100), np.linspace(-760, 50, 300), [-1e-20, 0, 1e-20]]).astype(dtype)
    with np.errstate(all="ignore"):
        probabilities = sigmoid(logits)
        for threshold in [0, 1, *probabilities, *np.nextafter(probabilities, 1)]:
            assert np.array_equal(sigmoid_at_least(logits, threshold), probabilities >= threshold)
