import numpy as np
import pandas as pd
import pytest
from SALib.sample import sobol as salib

import xpeval as xe
from benchmarks.pawn_false_positives import DESIGNS
from benchmarks.sobol_coverage import MODELS


@pytest.mark.parametrize("name", MODELS)
def test_closed_forms(backend, rng, name):
    model, bounds, truths = MODELS[name]
    X = rng.uniform(*bounds[0], (8000, len(bounds)))
    result = xe.sobol_from_data(backend(X), backend(model(X)))
    backend.check(result.first_order, truths["first_order"], 0.025)
    assert (backend.host(result.first_order_high - result.first_order_low) < 0.06).all()


def test_categories_give_the_adjusted_r2_of_their_means(backend, rng):
    x = np.arange(60) % 5
    y = np.column_stack([x + rng.normal(size=60), rng.normal(size=60)])
    within = np.mean([y[x == level].var(axis=0, ddof=1) for level in range(5)], axis=0)
    backend.check(xe.sobol_from_data(backend(x), backend(y)).first_order[:, 0], 1 - within / y.var(axis=0, ddof=1))


def test_neither_noise_nor_coarse_slices_bias_it(rng):
    X = rng.random((200, 300))
    assert abs(xe.sobol_from_data(X, rng.normal(size=200)).first_order.mean()) < 0.006  # 0.085 without a correction
    x = rng.random(5000)
    assert xe.sobol_from_data(x, x, n_slices=3).first_order == pytest.approx(1, abs=0.01)  # 8/9 between the slices


def _salib(rng):
    return salib.sample({"num_vars": 6, "names": list("abcdef"), "bounds": [[0, 1]] * 6}, 256, seed=rng), None


@pytest.mark.parametrize(
    "design",
    [
        DESIGNS["200 points, 5 replicates each"],
        DESIGNS["AR(0.9) series of 1000"],
        DESIGNS["40 runs as `groups`, inputs varying"],
        _salib,
    ],
)
def test_dependent_rows_do_not_bias_it(rng, design):
    samples = (design(rng) for _ in range(20))
    results = [xe.sobol_from_data(X, X[:, 0] + X[:, 1], groups=groups) for X, groups in samples]
    value, low, high = (np.array([getattr(r, "first_order" + end) for r in results]) for end in ("", "_low", "_high"))
    truth = np.array([0.5, 0.5, 0, 0, 0, 0])
    np.testing.assert_allclose(value.mean(axis=0), truth, atol=0.04)
    assert np.mean((low <= truth) & (truth <= high)) >= 0.92
    assert results[0].dependence


def test_rows_as_their_own_clusters_and_replicates_change_nothing(backend, rng):
    X = rng.random((120, 2))
    y = np.column_stack([X[:, 0] ** 2, X[:, 1]]) + rng.normal(0, 0.2, (120, 2))
    once = xe.sobol_from_data(X, y, n_slices=6)
    often = xe.sobol_from_data(backend(X.repeat(3, axis=0)), backend(y.repeat(3, axis=0)), n_slices=6)
    backend.check((often.first_order, often.first_order_high), (once.first_order, once.first_order_high), 1e-9)


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e-200), (0, 1e200)])
def test_frames_missing_values_and_units(rng, offset, scale):
    frame = pd.DataFrame({"site": rng.choice(["n", "s"], 2000), "dose": rng.random(2000), "same": 1})
    frame.loc[::2, "dose"] = np.nan
    y = (frame["site"] == "n") + 2.0 * frame["dose"].isna()
    result = xe.sobol_from_data(frame, offset + scale * y, missing="slice").to_pandas()["first_order"]
    assert result.to_dict() == pytest.approx({"site": 0.2, "dose": 0.8, "same": 0}, abs=0.04)


@pytest.mark.parametrize(("X", "y"), [(range(9), [0.3, 0.1 + 0.2, 0.3] * 3), (list("abcd"), [1, 2, 3, 4])])
def test_undefined(X, y):
    with pytest.warns(xe.UndefinedMetricWarning):
        assert np.isnan(xe.sobol_from_data(list(X), y).first_order).all()
