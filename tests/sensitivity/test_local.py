import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LogisticRegression

import xpeval as xe
from xpeval._array import namespace


def bowl(X):
    return X[:, 0] ** 2 + (X[:, 1] + X[:, 1])  # an older ml_dtypes would widen `2 * x`


@pytest.mark.parametrize("method", ["auto", "central"])
def test_gradient(backend, method):
    result = xe.gradient_sensitivity(lambda X: -bowl(X), backend([1, 1]), method=method)
    backend.check(result.gradient, [-2, -2], 1e-9)
    backend.check((result.sensitivity, result.elasticity, result.baseline), ([2, 2], [2 / 3, 2 / 3], -3), 1e-9)
    assert result.method == ("autograd" if method == "auto" and "torch" in backend.name else "central")


def test_given_step(backend):
    backend.check(xe.gradient_sensitivity(bowl, backend([1, 1]), method="forward", step=0.1).gradient, [2.1, 2])
    backend.check(xe.gradient_sensitivity(lambda X: X**3, backend([1, 1]), step=[0.5, 1]).gradient, [[3.25, 0], [0, 4]])


@pytest.mark.parametrize(("method", "wide", "narrow"), [("central", 1e-8, 1e-3), ("forward", 1e-5, 1e-2)])
def test_inputs_of_very_different_sizes_in_one_call(backend, method, wide, narrow):
    calls = []

    def model(X):
        calls.append(X.shape)
        xp = namespace(X)
        return xp.sin(1e7 * X[:, 0]) + (X[:, 1] / 1e9) ** 3 + xp.exp(X[:, 2]) + xp.log(-X[:, 3] * 1e9)

    result = xe.gradient_sensitivity(model, backend([1e-7, 1e9, 1e-20, -1e-9]), method=method)
    expected = [1e7 * np.cos(1), 3e-9, 1, -1e9]
    np.testing.assert_allclose(backend.host(result.gradient), expected, rtol=wide if backend.wide else narrow)
    assert len(calls) == 1


@pytest.mark.parametrize(
    "model",
    [
        lambda X: X[:, 0].astype("float32") ** 2,
        lambda X: (X[:, 0].astype("float32") ** 2).astype("float64") * 0.3 / 0.3,
        lambda X: X[:, 0].astype("float32").astype("float64") ** 2,
    ],
    ids=["narrow output", "hidden", "narrow input only"],
)
@given(x=st.just(1.0) | st.floats(1e-6, 1e6))
def test_step_follows_the_real_precision(model, x):
    assert xe.gradient_sensitivity(model, [x]).gradient[0] == pytest.approx(2 * x, rel=1e-4)


def test_rounding_that_depends_on_the_row_is_not_a_slope_of_zero():
    def model(X):
        output = np.exp(X[:, 0]).astype("float32")
        output[0] = np.nextafter(output[0], np.float32(0))
        return output.astype("float64")

    for x in np.linspace(0.02, 0.1, 9):
        assert xe.gradient_sensitivity(model, [x]).gradient[0] == pytest.approx(np.exp(x), rel=1e-3)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float16", 1e-2), ("bfloat16", 5e-2)])
def test_narrow_baselines(backend, dtype, tolerance):
    backend.check(xe.gradient_sensitivity(bowl, backend([1, 1], dtype), method="central").gradient, [2, 2], tolerance)


@pytest.mark.parametrize(
    ("function", "x", "slope"),
    [
        (np.cos, np.pi, 0),
        (np.square, 0, 0),
        (lambda x: x**3, 0, 0),
        (lambda x: np.sin(1e7 * x), 0, 1e7),
        (lambda x: (x - 1) ** 2 + (x - 1) ** 3, 1, 0),
        (lambda x: (x - 1) ** 2 + 1e-5 * x, 1, 1e-5),
        (np.ones_like, 2, 0),
        (np.sin, 1e6, np.cos(1e6)),
        (lambda x: np.sin(500 * x), 1, 500 * np.cos(500)),
        (lambda x: np.log(1 - x), 0.999, -1000),
        (lambda x: x + 5 * np.maximum(x - 1.001, 0), 1, 1),
    ],
)
def test_awkward_smooth_points(function, x, slope):
    assert xe.gradient_sensitivity(function, [x]).gradient[0] == pytest.approx(slope, rel=1e-6, abs=1e-8)


@pytest.mark.parametrize("step", [None, 1e-6])
def test_trees_point_to_one_at_a_time(rng, step):
    X = rng.random((400, 2))
    trees = GradientBoostingRegressor(n_estimators=30).fit(X * [1, 0], 3 * X[:, 0])
    on_a_split = trees.estimators_[0, 0].tree_.threshold[0]
    for x in (0.3, 0.71, on_a_split):
        with pytest.warns(UserWarning, match=r"disagree for inputs \['x0'\].*one_at_a_time"):
            result = xe.gradient_sensitivity(trees, [x, 0.5], step=step)
        assert result.reliable.tolist() == [False, True]
        assert "unreliable" in repr(result)


@pytest.mark.parametrize("x0", [[0.5, -1.0], torch.tensor([0.5, -1.0], dtype=torch.float64, requires_grad=True)])
def test_a_module_is_left_as_it_was(x0):
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.BatchNorm1d(3), torch.nn.Dropout(), torch.nn.Tanh())
    module[3].eval()
    module[0].weight.grad = torch.ones(3, 2)
    state = {name: value.clone() for name, value in module.state_dict().items()}
    with torch.inference_mode():
        exact = xe.gradient_sensitivity(module, x0)
    assert exact.method == "autograd"
    assert not exact.gradient.requires_grad
    torch.testing.assert_close(
        exact.gradient, xe.gradient_sensitivity(module, x0, method="central").gradient, rtol=0, atol=1e-3
    )
    assert [part.training for part in module.modules()] == [True, True, True, True, False]
    assert (module[0].weight.grad == 1).all()
    assert module[0].bias.grad is None
    torch.testing.assert_close(dict(module.state_dict()), state)


@pytest.mark.parametrize("convert", [np.asarray, torch.Tensor.detach])
def test_tensors_through_a_model_without_a_graph(convert):
    result = xe.gradient_sensitivity(lambda X: bowl(convert(X)), torch.ones(2, dtype=torch.float64))
    assert result.method == "central"
    torch.testing.assert_close(result.gradient, torch.full((2,), 2.0, dtype=torch.float64))


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("names", ["abcde", "cd", "ae", "b"])
def test_a_frame_keeps_its_columns_and_their_types(library, names):
    columns = {"a": np.float32([2]), "b": np.int16([3]), "c": [4.0], "d": [5], "e": ["x"]}
    x0, moving = library.DataFrame({name: columns[name] for name in names}), names.strip("e")
    expected = library.DataFrame({name: [0.0] if name in "bd" else columns[name] for name in names})

    def total(X):
        assert (list(X.columns), list(X.dtypes)) == (list(names), list(expected.dtypes))
        return sum(X[name].to_numpy() for name in moving)

    effect = xe.one_at_a_time(total, x0).effect[: len(moving)]
    np.testing.assert_allclose(effect, [0.2 * columns[name][0] for name in moving], rtol=1e-5)


@pytest.mark.parametrize("names", [["a", "b"], [0, 1]])
def test_nullable_columns_stay_so(names):
    x0 = pd.DataFrame([[1.0, 2.0]], index=[7], columns=names).astype({names[0]: "Float64"})

    def product(X):
        assert X.dtypes.equals(x0.dtypes)
        return (X[names[0]] * X[names[1]]).to_numpy(float)

    np.testing.assert_allclose(xe.gradient_sensitivity(product, x0).gradient, [2, 1])


def test_the_positive_class_is_not_guessed():
    fitted = LogisticRegression().fit([[0], [1], [2], [3]], ["normal", "normal", "cancer", "cancer"])
    with pytest.raises(ValueError, match="pos_label"):
        xe.gradient_sensitivity(fitted, [1.5])
    slope = xe.gradient_sensitivity(fitted, [1.5], pos_label="cancer").gradient
    np.testing.assert_allclose(slope, -fitted.coef_[0] / 4, rtol=1e-6)


@pytest.mark.parametrize("n_points", [2, 21])
def test_response_curves(backend, n_points):
    calls = []
    result = xe.one_at_a_time(lambda X: calls.append(1) or bowl(X), backend([-2, 10]), n_points=n_points)
    values = np.linspace([-2.2, 9], [-1.8, 11], n_points).T
    backend.check((result.baseline, result.values), (24, values))
    backend.check(result.outputs, [values[0] ** 2 + 20, 4 + 2 * values[1]])
    backend.check((result.effect, result.change), ([1.6, 4], [-1.6, 4]))
    assert len(calls) == 1


def test_absolute_delta_sees_a_symmetric_response(backend):
    result = xe.one_at_a_time(bowl, backend([0, 0]), delta={"x1": 1, "x0": 3}, relative=False)
    backend.check((result.effect, result.change), ([9, 4], [0, 4]))


ROW = {"n": [2], "town": ["a"], "flag": [True], "code": [7], "size": [0.5]}


@pytest.mark.parametrize("x0", [pd.DataFrame(ROW, index=[5]), pd.DataFrame(ROW).iloc[0], pl.DataFrame(ROW)])
def test_categorical_columns_are_held_fixed(x0):
    def model(X):
        assert list(X.columns) == list(ROW)
        assert all(set(X[name].to_list()) == set(ROW[name]) for name in ("town", "flag", "code"))
        return X["n"] ** 2 * X["size"]

    gradient = xe.gradient_sensitivity(model, x0, categorical=["code"])
    np.testing.assert_allclose(gradient.gradient, [2, np.nan, np.nan, np.nan, 4])
    assert repr(gradient).count("held fixed") == 3
    np.testing.assert_allclose(xe.one_at_a_time(model, x0, categorical=["code"]).effect, [0.8, *[np.nan] * 3, 0.4])


@pytest.mark.parametrize("method", [xe.gradient_sensitivity, xe.one_at_a_time])
@pytest.mark.parametrize(
    ("function", "x0", "message"),
    [
        (lambda X: np.sqrt(X[:, 1] - 2), [1, 2], r"returned NaN with input 'x1' at 1\.[89]"),
        (lambda X: np.sqrt(-X[:, 1]), [1, 2], "returned NaN at x0"),
        (lambda x: x[0] + x[1], [1, 2], r"returned shape \(2,\)"),
        (bowl, [[1, 2], [3, 4]], "x0 has 2 rows"),
        (bowl, [1, np.nan], "Column 'x1' of x0 is missing"),
        (bowl, ["a"], "no numeric input"),
        (bowl, np.ones(5000), "over the limit"),
    ],
)
def test_bad_input(method, function, x0, message):
    with pytest.raises(ValueError, match=message):
        method(function, x0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: xe.one_at_a_time(bowl, [1, 0]), "Column 'x1' of x0 is 0.*relative=False"),
        (lambda: xe.one_at_a_time(bowl, pl.Series([1, 1]), delta={0: 1}), r"delta lacks the inputs \['x1'\]"),
        (lambda: xe.one_at_a_time(bowl, [1, 1], delta=0), "delta=0 is out of range"),
        (lambda: xe.one_at_a_time(bowl, [1, 1], delta=[1, 2, 3]), "one for each of the 2 inputs"),
        (lambda: xe.gradient_sensitivity(bowl, [1, 1e20], step=1e-3), "lost in rounding beside input 'x1'"),
        (lambda: xe.gradient_sensitivity(bowl, [1, 1], method="autograd"), "needs a Torch module"),
        (lambda: xe.gradient_sensitivity(bowl, [1, 1], method="autograd", step=1), "takes no step"),
        (lambda: xe.gradient_sensitivity(torch.sqrt, torch.zeros(1)), "derivative is not finite with input 'x0' at 0"),
    ],
)
def test_bad_options(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("names", [["p", "q"], ["b", "a"]])
def test_other_names_for_a_frame_change_only_the_labels(frame, names, rng):
    X = frame({"a": rng.random(100), "b": rng.random(100)})

    def model(rows):
        return rows["a"] + 2 * rows["b"]

    for values in (
        lambda **named: xe.gradient_sensitivity(model, X[:1], **named).gradient,
        lambda **named: xe.one_at_a_time(model, X[:1], **named).effect,
        lambda **named: xe.pawn(X, model(X), **named).median,
        lambda **named: xe.pawn_model(model, X, **named).median,
    ):
        assert np.array_equal(values(names=names), values())


def test_the_model_sees_the_name_of_the_columns():
    x0 = pd.DataFrame({"a": [1.0], "b": [2.0]}).rename_axis(columns="input")
    assert xe.gradient_sensitivity(lambda rows: rows["a"] * len(rows.columns.name), x0).gradient == pytest.approx(
        [5, 0]
    )
