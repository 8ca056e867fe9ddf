import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from scipy.stats import ks_2samp
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression

import xpeval as xe
from xpeval._array import namespace, to_host


def ks(sample, reference):
    return ks_2samp(sample, reference, method="asymp").statistic


def model(X):
    return X[:, 0] * X[:, 1] + X[:, 0]


def fixed(X, index, value):
    X = X.astype(float)
    X[:, index] = value
    return X


@pytest.mark.parametrize("batch_size", [None, 70, 250])
@pytest.mark.parametrize("grid", ["quantile", "linspace"])
def test_equals_a_loop(backend, rng, grid, batch_size):
    X = np.column_stack([rng.permutation(100) ** 2, rng.integers(0, 2, 100), rng.permutation(100)])
    data, sizes = backend(X), []

    def watched(batch):
        assert (type(batch), batch.device) == (type(data), data.device)
        sizes.append(batch.shape[0])
        return model(batch)

    result = xe.pawn_model(watched, data, n_values=5, grid=grid, batch_size=batch_size)
    first = np.array([9, 29, 49, 69, 89]) ** 2 if grid == "quantile" else np.linspace(0, 99**2, 5)
    assert result.conditions[:2] == [first.tolist(), [0, 1]]
    samples = [[model(fixed(X, i, value)) for value in values] for i, values in enumerate(result.conditions)]
    backend.check(result.ks, [[ks(s, model(X)) for s in row] + [np.nan] * (5 - len(row)) for row in samples])
    backend.check(result.counts, [[100] * 5, [100, 100, 0, 0, 0], [100] * 5])
    backend.check(result.conditional_cdfs[1], [np.mean(s[:, None] <= np.sort(model(X)), axis=0) for s in samples[1]])
    assert max(sizes) <= (batch_size or 500)
    np.testing.assert_array_equal(to_host(data), X)


@pytest.mark.parametrize("grid", [[300, 0.5], {"x0": [0.5, 300]}, [[0.5, 300], "quantile"], np.array([0.5, 300])])
def test_own_values_are_not_truncated(backend, grid):
    result = xe.pawn_model(lambda X: X[:, 0], backend([[0, 1], [0, 2], [1, 3], [1, 4]], "uint8"), grid=grid)
    backend.check(result.ks[0, :2], [0.5, 1])


def test_a_dominant_tie_does_not_fill_the_grid():
    x = np.append(np.zeros(960), np.arange(1, 41))
    assert xe.pawn_model(lambda X: X[:, 0], x).conditions == [[0, 20]]


def test_several_outputs(backend, rng):
    X = rng.integers(0, 20, (40, 2))
    both = xe.pawn_model(lambda X: namespace(X).stack([model(X), X[:, 1]], axis=1), backend(X))
    backend.check(both.ks, [xe.pawn_model(model, X).ks, xe.pawn_model(lambda X: X[:, 1], X).ks])


def test_a_model_may_write_to_its_input_and_reuse_its_output(rng):
    X, buffer = rng.random((50, 2)), np.empty(50)

    def untidy(batch):
        buffer[:] = model(batch)
        batch[:] = 0
        return buffer

    np.testing.assert_array_equal(xe.pawn_model(untidy, X, batch_size=50).ks, xe.pawn_model(model, X).ks)


@pytest.mark.parametrize("library", ["pandas", "nullable", "polars"])
def test_frames_keep_their_columns_types_and_missing_values(library):
    data = {"n": [1, 2, 3, 4], "size": [0.5, None, 1.5, 2.5], "town": ["b", "a", None, "b"], "flag": [True, False] * 2}
    if library == "polars":
        X = pl.DataFrame(data, schema_overrides={"town": pl.Categorical, "size": pl.Float32})
    else:
        X = pd.DataFrame(data, index=[9, 9, 2, 1]).astype({"town": "category", "size": "float32"})
        X = X.convert_dtypes() if library == "nullable" else X
    before, seen = repr(X), []

    def price(frame):
        seen.append(frame)
        return frame["n"].to_numpy() + 10 * np.array([town == "a" for town in frame["town"].to_list()])

    result = xe.pawn_model(price, X)
    assert result.conditions == [[1, 2, 3, 4], [0.5, 1.5, 2.5], ["a", "b"], [False, True]]
    np.testing.assert_allclose(result.ks[2, :2], [0.75, 0.25])
    assert all(list(frame.columns) == list(data) and list(frame.dtypes) == list(X.dtypes) for frame in seen)
    assert pd.isna(seen[1]["size"].to_list()).sum() == 4
    assert repr(X) == before

    result = xe.pawn_model(price, X, grid={"n": [3.5], "town": ["b"]})
    np.testing.assert_allclose(result.ks[[0, 2], 0], [0.5, 0.25])


def test_boosted_trees_on_a_frame(rng):
    X = pd.DataFrame({0: rng.random(200), 1: rng.integers(0, 2, 200), 2: np.nan})
    fitted = HistGradientBoostingRegressor(max_iter=5).fit(X[[0, 1]], X[0] + 3 * X[1])
    result = xe.pawn_model(lambda frame: fitted.predict(frame[[0, 1]]), X)
    expected = [ks(fitted.predict(fixed(X.to_numpy(), 1, v)[:, :2]), fitted.predict(X[[0, 1]])) for v in (0, 1)]
    np.testing.assert_allclose(result.ks[1, :2], expected)
    assert result.median[2] == 0


def test_rows_of_mixed_types():
    result = xe.pawn_model(lambda X: X[:, 0] * (X[:, 1] == "on"), [[1, "on"], [2, "off"], [3, None]])
    np.testing.assert_allclose(result.ks[1, :2], [1 / 3, 2 / 3])


def test_classifiers_are_read_through_probabilities(rng):
    X = rng.normal(size=(60, 2))
    binary = LogisticRegression().fit(X, X[:, 0] > 0)
    for options, function in [({}, lambda X: binary.predict_proba(X)[:, 1]), ({"response": "predict"}, binary.predict)]:
        np.testing.assert_array_equal(xe.pawn_model(binary, X, **options).cdf, xe.pawn_model(function, X).cdf)
        np.testing.assert_array_equal(xe.pawn_model(binary, X, **options).ks, xe.pawn_model(function, X).ks)
    three = LogisticRegression().fit(X, np.array(["a", "b", "c"])[np.arange(60) % 3])
    assert xe.pawn_model(three, X).output_names == ["a", "b", "c"]
    np.testing.assert_array_equal(xe.pawn_model(three, X, pos_label="c").ks, xe.pawn_model(three, X).ks[2])


def test_a_module_is_evaluated_and_left_in_training_mode(rng):
    module, X = torch.nn.Sequential(torch.nn.BatchNorm1d(2), torch.nn.Dropout()), rng.random((30, 2))
    result = xe.pawn_model(module, X)
    assert result.median[0, 1] == result.median[1, 0] == 0
    assert module.training
    assert module[0].num_batches_tracked == 0


def test_faulty_models_are_told_what_was_tried(backend):
    X = backend([[1.0, 1.0], [2.0, 3.0]])
    with pytest.raises(ValueError, match=r"returned NaN for row 0 of X with input 'x0' at 2\.0"):
        xe.pawn_model(lambda X: namespace(X).sqrt(X[:, 1] - X[:, 0]), X)
    with pytest.raises(ValueError, match=r"returned shape \(2,\) for 4 rows with input 'x0' at \[1\.0, 2\.0\]"):
        xe.pawn_model(lambda X: X[:2, 0], X)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (None, {}, "model is a NoneType"),
        (lambda X: None, {}, "no array of numbers"),
        (lambda X: ["a"] * len(X), {}, "returned text"),
        (model, {"response": "score"}, "response='score' is no method"),
        (model, {"pos_label": 1}, "pos_label picks a column"),
        (model, {"grid": "even"}, "grid='even' is not valid"),
        (model, {"grid": 10}, "grid=10 is not valid"),
        (model, {"grid": np.arange(10_001)}, "over the limit"),
        (model, {"grid": [[1]]}, "grid has 1 entries"),
        (model, {"grid": {"z": [1]}}, "grid names 'z'"),
        (model, {"grid": {0: []}}, "at least one number"),
        (model, {"grid": [np.nan]}, "grid for 'x0' holds NaN"),
    ],
)
def test_bad_input(function, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        xe.pawn_model(function, [[1, 2], [3, 4]], **options)


def test_progress(capsys):
    xe.pawn_model(model, [[1, 2], [3, 4]], progress=True)
    assert "10/10" in capsys.readouterr().err
