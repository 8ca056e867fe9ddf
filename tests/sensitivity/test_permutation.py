import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import inspection
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import xpeval as xe
from tests.uncertainty.marks import each_library
from xpeval._array import to_host

SEED = {"random_state": 0}


def linear(X):
    return X[:, 0] + 2 * X[:, 1]


@pytest.fixture
def data(rng):
    X = rng.normal(size=(400, 3))
    return X, linear(X) + rng.normal(size=400)


@pytest.mark.parametrize("batch_size", [None, 150, 400, 1300])
@each_library
def test_equals_a_loop_over_what_the_model_saw(backend, data, batch_size):
    (X, y), seen = data, []

    def model(rows):
        assert type(rows) is type(backend(X))
        assert rows.shape[0] <= (batch_size or np.inf)
        seen.append(np.array(to_host(rows)))
        return linear(rows)

    result = xe.permutation_importance(model, backend(X), backend(y), metric="mse", n_repeats=4, batch_size=batch_size)
    plain, *copies = np.vstack(seen).reshape(13, 400, 3)
    for i, rows in enumerate(copies):
        assert (
            (rows != plain).all(axis=0).tolist()
            == (rows != plain).any(axis=0).tolist()
            == [i // 4 == j for j in range(3)]
        )
        np.testing.assert_array_equal(np.sort(rows, axis=0), np.sort(plain, axis=0))
    baseline, *errors = (np.mean((linear(rows) - y) ** 2) for rows in (plain, *copies))
    expected = np.reshape(errors, (3, 4)) - baseline
    backend.check((result.baseline, result.importances, result.mean), (baseline, expected, expected.mean(axis=1)), 1e-9)


@pytest.mark.parametrize(
    ("ours", "theirs", "n_classes"),
    [
        (None, None, 0),
        (None, None, 2),
        ("roc_auc", "roc_auc", 2),
        ("log_loss", "neg_log_loss", 3),
        ("f1_macro", "f1_macro", 3),
        ("mae", "neg_mean_absolute_error", 0),
    ],
)
def test_agrees_with_scikit_learn(data, rng, ours, theirs, n_classes):
    (X, y), weight = data, rng.random(400)
    y = np.array(list("cab"))[np.digitize(y, [0, 2][: n_classes - 1])] if n_classes else y
    model = (LogisticRegression() if n_classes else Ridge()).fit(X, y)
    options = {"n_repeats": 20, "sample_weight": weight, **SEED}
    result = xe.permutation_importance(model, X, y, metric=ours, **options)
    expected = inspection.permutation_importance(model, X, y, scoring=theirs, **options)
    assert (abs(result.mean - expected.importances_mean) <= 1.3 * expected.importances_std + 1e-3).all()
    assert (result.low[:2] > 0).all()


@pytest.mark.parametrize("n_groups", [None, 40])
def test_intervals_cover_the_importance_on_unlimited_rows(rng, n_groups):
    groups, results = None if n_groups is None else np.arange(200) % n_groups, []
    for _ in range(60):
        rows = rng.normal(size=(n_groups or 200, 3))[slice(None) if groups is None else groups]
        X, y = rows[:, :2], rows[:, 0] + rows[:, 2]
        results.append(xe.permutation_importance(linear, X, y, metric="mse", groups=groups, random_state=rng))
    mean, low, high = (np.array([getattr(r, name) for r in results]) for name in ("mean", "low", "high"))
    assert np.mean((low <= [2, 0]) & (high >= [2, 0]), axis=0).min() >= 0.88
    assert ((high - low).mean(axis=0) < 8 * mean.std(axis=0)).all()


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_and_groups_of_columns(data, library):
    X, y = data
    frame = library.DataFrame({"a": X[:, 0], "site": np.where(X[:, 1] > 0, "n", "s"), "minus a": -X[:, 0]})
    model = make_pipeline(make_column_transformer((OneHotEncoder(), ["site"]), remainder="passthrough"), Ridge())
    model.fit(frame, y)
    alone = xe.permutation_importance(model, frame, y, **SEED)
    joined = xe.permutation_importance(model, frame, y, input_groups={"both": ["a", "minus a"]}, **SEED)
    assert joined.names == ["both", "site"]
    assert joined.mean[0] > 3 * alone.mean[0]
    assert joined.mean[1] == pytest.approx(alone.mean[1])
    assert repr(joined).splitlines()[2].startswith("site")


@pytest.mark.parametrize("container", [np.array, lambda X: X.astype(object), pd.DataFrame, lambda X: X.tolist()])
def test_a_model_that_writes_to_its_argument(data, container):
    (X, y), given = data, container(data[0])

    def careless(rows):
        rows *= 2
        return linear(np.asarray(rows, float)) / 2

    result = xe.permutation_importance(careless, given, y, metric="r2", batch_size=400, **SEED)
    np.testing.assert_allclose(
        result.to_pandas(), xe.permutation_importance(linear, X, y, metric="r2", **SEED).to_pandas()
    )
    np.testing.assert_array_equal(np.asarray(given, float), X)


def test_a_model_that_writes_only_to_shuffled_rows(data):
    X, y = np.sort(data[0]), data[1]

    def in_order(rows):
        rows.sort()
        return linear(rows)

    careless, careful = (
        xe.permutation_importance(model, X, y, metric="mae", batch_size=400, **SEED).importances
        for model in (in_order, lambda rows: in_order(rows.copy()))
    )
    np.testing.assert_array_equal(careless, careful)


def test_a_torch_module_with_logits(data):
    torch = pytest.importorskip("torch")
    X, y = data
    module = torch.nn.Sequential(torch.nn.Dropout(0.5), torch.nn.Linear(3, 2))
    module[1].weight.data = torch.tensor([[0.0, 0, 0], [1, 2, 0]])
    result = xe.permutation_importance(module, torch.tensor(X), y > 0, metric="log_loss", from_logits=True, **SEED)
    assert result.mean[1] > result.mean[0] > result.mean[2].abs() + 0.05
    assert module.training


def test_a_metric_of_your_own(data):
    X, y = data

    def error(y_true, y_pred):
        return np.mean(abs(y_true - y_pred))

    own = xe.permutation_importance(linear, X, y, metric=error, higher_is_better=False, **SEED)
    np.testing.assert_allclose(own.high, xe.permutation_importance(linear, X, y, metric="mae", **SEED).high)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": None}, "metric="),
        ({"metric": "roc_curve"}, "table or a curve"),
        ({"metric": lambda y, p: 0}, "higher_is_better"),
        ({"y": [1, 2, 3]}, "3"),
        ({"y": pd.Series(range(8))[::-1]}, r"y.loc\[X.index\]"),
        ({"model": Ridge}, "fitted model"),
        ({"model": lambda X: np.ones(3)}, "an entry for each row"),
        ({"n_repeats": 0}, "too small"),
    ],
)
def test_bad_input(options, message):
    arguments = {"model": lambda X: X["a"], "X": pd.DataFrame({"a": range(8)}), "y": np.arange(8), "metric": "r2"}
    with pytest.raises((TypeError, ValueError), match=message):
        xe.permutation_importance(**arguments | options)


def test_a_metric_by_query(data):
    X, y = data
    query = np.arange(400) // 10
    ranked = xe.permutation_importance(linear, X, y > 1, metric="ndcg@3", query=query, **SEED)
    assert ranked.baseline == pytest.approx(xe.ndcg_score(y > 1, linear(X), query=query, k=3))
    assert ranked.low[1] > ranked.high[2] == 0


def test_an_interval_that_cannot_be_valid_is_not_given(data):
    with pytest.warns(xe.UndefinedMetricWarning, match="max_error has no interval"):
        result = xe.permutation_importance(linear, *data, metric="max_error", **SEED)
    assert np.isnan([result.low, result.high]).all()
    assert result.mean[1] > 0
