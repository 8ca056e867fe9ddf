import subprocess
import sys
import tracemalloc
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp

import xpeval as xe
from xpeval._array import to_host

pytestmark = pytest.mark.filterwarnings("ignore:ks_2samp")


def ks(sample, reference):
    with np.errstate(all="ignore"):
        return ks_2samp(sample, reference, method="asymp").statistic


def check_slices(backend, result, X, y):
    """Each slice, rebuilt from its count alone, keeps ties together and has SciPy's distance."""
    distances, quantiles = backend.host(result.ks), backend.host(result.quantiles)
    for i, counts in enumerate(backend.host(result.counts)):
        order, used = np.argsort(X[:, i]), counts[counts > 0]
        assert used.sum() == len(y)
        slices = np.split(order, used.cumsum()[:-1])
        assert all(X[a, i].max() < X[b, i].min() for a, b in pairwise(slices))
        expected = [ks(y[rows], y) for rows in slices]
        np.testing.assert_allclose(distances[i, : used.size], expected, atol=1e-12 if backend.wide else 1e-6)
        assert np.isnan(distances[i, used.size :]).all()
        backend.check(result.conditional_cdfs[i], [np.mean(y[rows, None] <= quantiles, axis=0) for rows in slices])
        for name, summary in [("minimum", np.min), ("mean", np.mean), ("median", np.median), ("maximum", np.max)]:
            assert backend.host(getattr(result, name))[i] == pytest.approx(summary(expected), abs=1e-6)
    backend.check(result.cdf, np.mean(y[:, None] <= quantiles, axis=0))


def awkward(rng, n):
    columns = [
        rng.normal(size=n),
        rng.standard_cauchy(n),
        1000 + rng.random(n) / 100,
        rng.random(n) < 0.03,
        rng.poisson(6, n),
        np.where(rng.random(n) < 0.65, 0, rng.random(n)),
        np.where(rng.random(n) < 0.5, -0.0, rng.normal(size=n).round(1)),
        np.where(rng.random(n) < 0.6, np.inf, rng.random(n)),
    ]
    return np.column_stack(columns).astype("float32").astype("float64")


@pytest.mark.parametrize("decimals", [0, 4])
def test_equals_scipy_on_every_slice(backend, rng, decimals):
    X = awkward(rng, 403)
    y = (X[:, 0] + X[:, 3] + rng.normal(size=403)).round(decimals).astype("float32").astype("float64")
    check_slices(backend, xe.pawn(backend(X), backend(y)), X, y)


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 5)), min_size=1, max_size=40), st.integers(2, 7))
def test_any_ties(backend, rows, n_slices):
    x, y = np.array(rows).T
    result = xe.pawn(backend(x), backend(y), n_slices=n_slices)
    check_slices(backend, result, x[:, None], y)
    assert result.ks.shape == (1, n_slices)
    if np.unique(x).size <= n_slices:
        assert result.conditions == [np.unique(x).tolist()]


def test_large_inputs_and_many_slices(rng):
    X = awkward(rng, 20_000)[:, [0, 1, 5]]
    y = X[:, 0] + rng.normal(size=len(X))
    result = xe.pawn(X, y, n_slices=300)
    for i, conditions in enumerate(result.conditions):
        for at in (0, len(conditions) // 2, len(conditions) - 1):
            low, high = np.broadcast_to(conditions[at], 2)
            rows = (X[:, i] >= low) & (X[:, i] <= high)
            assert (result.counts[i, at], result.ks[i, at]) == pytest.approx((rows.sum(), ks(y[rows], y)), abs=1e-12)


@pytest.mark.parametrize(
    ("x", "y", "n_slices", "expected"),
    [
        ([0, 0, 0, 1], [0, 0, 0, 1], 3, [1 / 4, 3 / 4, np.nan]),
        (range(6), [0, 0, 0, 0, 0, 1], 3, [1 / 6, 1 / 6, 1 / 3]),
        (range(60), range(60), 6, np.array([5, 4, 3, 3, 4, 5]) / 6),
        ([1] * 4, [0, 1, 2, 3], 2, [0, np.nan]),
        (2**60 + np.arange(4), 2**60 + np.arange(4), 4, [3 / 4, 1 / 2, 1 / 2, 3 / 4]),
    ],
    ids=["discrete input", "last row", "slice count", "constant input", "integers past 2^53"],
)
def test_hard_cases(backend, x, y, n_slices, expected):
    backend.check(xe.pawn(backend(list(x)), backend(list(y)), n_slices=n_slices).ks, [expected])


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([60] + [1] * 40, [60, 10, 10, 10, 10]),
        ([69] + [1] * 31, [69, 10, 11, 10]),
        ([100] + [1] * 9 + [91], [100, 100]),
        ([960] + [1] * 40, [960, 40]),
        ([1] * 20 + [960] + [1] * 20, [20, 960, 20]),
        ([97, 1, 2], [97, 1, 2]),
    ],
    ids=["large tie", "even remainder", "sliver", "rare tail", "two rare tails", "few values"],
)
def test_slice_sizes(backend, runs, expected):
    x = backend(np.repeat(np.arange(len(runs)), runs))
    assert [count for count in to_host(xe.pawn(x, x).counts)[0] if count] == expected


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float16", "bfloat16", "float32"])
def test_dtype_and_row_order_do_not_matter(backend, rng, dtype):
    X, y, order = rng.integers(0, 100, (150, 2)), rng.integers(0, 100, 150), rng.permutation(150)
    backend.check(xe.pawn(backend(X[order], dtype), backend(y[order], dtype)).ks, xe.pawn(X * 1.0, y * 1.0).ks)


def test_host_data_follows_the_other_argument(backend, rng):
    X, y = rng.integers(0, 50, (60, 2)), rng.random(60) < 0.5
    backend.check(xe.pawn(backend(X), y.tolist()).ks, xe.pawn(X, y).ks)
    backend.check(xe.pawn(pd.DataFrame(X), backend(y)).ks, xe.pawn(X, y).ks)


def test_several_outputs(backend, rng):
    X, Y = rng.integers(0, 50, (2, 80, 3))
    result = xe.pawn(backend(X), backend(Y[:, :2]))
    backend.check(result.ks, [xe.pawn(X, y).ks for y in Y.T[:2]])
    assert result.conditional_cdfs[0].shape[0] == 2
    assert result.to_pandas().loc[("y1", "x2"), "median"] == to_host(result.median)[1, 2]
    assert xe.pawn(backend(X), backend(Y[:, :1])).median.shape == (3,)


def test_missing_values(backend):
    X, y = backend([[0, np.nan], [1, np.nan], [np.nan, np.nan], [1, np.nan]]), backend([0, 1, 2, 3])
    with pytest.raises(ValueError, match=r"Column 'x0' of X holds NaN .* row 2.*missing=\"slice\""):
        xe.pawn(X, y)
    with pytest.raises(ValueError, match=r"y holds NaN .* row 2"):
        xe.pawn(y, X[:, 0])
    result = xe.pawn(X, y, n_slices=2, missing="slice")
    backend.check(result.ks, [[3 / 4, 1 / 4, 1 / 2], [0, np.nan, np.nan]])
    assert result.conditions == [[0, 1, None], [None]]


@pytest.mark.parametrize("categorical", [["x1"], [1], [-1], [False, True], "x1"])
def test_categorical_columns(backend, categorical):
    x = np.arange(12) // 2
    result = xe.pawn(backend(np.column_stack([x, x])), backend(x), n_slices=2, categorical=categorical)
    backend.check(result.counts, [[6, 6, 0, 0, 0, 0], [2] * 6])


@pytest.mark.parametrize("holder", ["pandas", "nullable", "object", "polars", "rows"])
def test_tables_of_mixed_types(rng, holder):
    codes, y = rng.integers(0, 12, (200, 4)).astype(float), rng.normal(size=200)
    codes[:, 3] %= 2
    codes[rng.random(codes.shape) < 0.1] = np.nan
    kinds = {"size": float, "count": int, "town": lambda code: f"t{code:02.0f}", "flag": bool}
    data = {name: [None if c != c else to(c) for c in x] for (name, to), x in zip(kinds.items(), codes.T, strict=True)}
    X = {
        "pandas": lambda: pd.DataFrame(data, index=rng.permutation(200)),
        "nullable": lambda: pd.DataFrame(data).convert_dtypes().astype({"town": "category"}),
        "object": lambda: pd.DataFrame(data, dtype=object),
        "polars": lambda: pl.DataFrame(data),
        "rows": lambda: list(zip(*data.values(), strict=True)),
    }[holder]()
    result = xe.pawn(X, y, missing="slice", n_slices=4)
    np.testing.assert_array_equal(result.ks, xe.pawn(codes, y, missing="slice", n_slices=4, categorical=[2]).ks)
    assert result.conditions[2] == [*(f"t{i:02}" for i in range(12)), None]
    assert holder == "rows" or result.names == list(data)


def test_times_and_ordered_categories_keep_their_order():
    grades = ["low", "mid", "high"]
    X = pd.DataFrame({"day": pd.date_range("2020", periods=6)[::-1], 7: pd.Categorical(grades * 2, grades, True)})
    result = xe.pawn(X, [0, 0, 0, 0, 0, 1], n_slices=3)
    np.testing.assert_allclose(result.ks, [[1 / 3, 1 / 6, 1 / 6], [1 / 6, 1 / 6, 1 / 3]])
    assert result.conditions[1] == grades
    np.testing.assert_array_equal(xe.pawn(X["day"].dt.date, [0, 0, 0, 0, 0, 1], n_slices=3).ks, result.ks[:1])
    assert xe.pawn(pl.Series("grade", grades, pl.Enum(grades)), [1, 2, 3]).conditions == [grades]


@pytest.mark.parametrize("values", [[False, True], [3, 5], [0.5, 2.0]])
def test_conditions_keep_their_type(backend, values):
    assert repr(xe.pawn(backend(values), backend([0, 1])).conditions) == repr([values])


def test_ishigami_has_its_known_ranking(rng):
    X = rng.uniform(-np.pi, np.pi, (5000, 3))
    y = np.sin(X[:, 0]) * (1 + 0.1 * X[:, 2] ** 4) + 7 * np.sin(X[:, 1]) ** 2
    first, second, third = xe.pawn(X, y).median
    assert second > first > third


def test_table_is_ranked_and_names_stay_text(rng):
    X = rng.random((200, 2))
    result = xe.pawn(X, X[:, 1], names=["weak", "<b>"])
    assert [line.split()[0] for line in repr(result).splitlines()[2:]] == ["<b>", "weak"]
    assert "&lt;b&gt;" in result._repr_html_()


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        ([], [], {}, "X is empty"),
        ([[1], [2]], [1], {}, r"y has shape \(1,\), but X has 2 rows"),
        (np.ones((2, 2, 2)), [1, 2], {}, r"X has shape \(2, 2, 2\)"),
        ([[1, 2], [3]], [1, 2], {}, "X does not form one array"),
        ([1, 2], [1, np.inf], {}, "y holds an infinite value"),
        ([1, 2], pd.DataFrame({"a": [1, 2], "b": [1, np.nan]}), {}, "Column 'b' of y holds NaN"),
        ([1, 2], ["a", "b"], {}, "y holds text"),
        ([1, "b"], [1, 2], {}, "Column 'x0' of X holds values of type int, str"),
        (pl.DataFrame({"a": [1]}).lazy(), [1], {}, "X is a lazy LazyFrame"),
        (pl.DataFrame({"a": [[1]]}), [1], {}, "Column 'a' of X has dtype List"),
        ([1, 2], [1, 2], {"n_slices": 1}, "n_slices=1 is too small"),
        ([1, 2], [1, 2], {"n_slices": 10**6}, "over the limit"),
        (np.arange(10_001), np.arange(10_001), {"categorical": [0]}, "more than the limit"),
        ([1, 2], [1, 2], {"categorical": ["z"]}, "categorical names 'z'"),
        ([1, 2], [1, 2], {"categorical": [True, False]}, "mask of length 2"),
        ([1, 2], [1, 2], {"names": ["a", "b"]}, "does not fit the 1 inputs"),
        ([1, 2], [1, 2], {"names": range(10**12)}, "does not fit the 1 inputs"),
        ([1, 2], [1, 2], {"categorical": range(10**12)}, "categorical names 1,"),
        ([1, 2], [1, 2], {"statistic": "max"}, "statistic='max' is not valid"),
        ([1, 2], [1, 2], {"confidence_level": 1}, "strictly between"),
    ],
)
def test_bad_input(X, y, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        xe.pawn(X, y, **options)


def test_memory_does_not_grow_with_the_inputs(rng, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    X, peaks = rng.random((100_000, 24)), []
    for width in (3, 3, 24):
        tracemalloc.start()
        xe.pawn(X[:, :width], X[:, 0])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_small_inputs_load_nothing_heavy():
    code = (
        "import sys, numpy, xpeval; X = numpy.random.rand(3000, 100); xpeval.pawn(X, X[:, 0], n_resamples=2);"
        "assert not {'numba', 'scipy', 'narwhals', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_periods_and_bins_are_levels():
    code = np.arange(12) % 3
    months = pd.period_range("2020-01", periods=3, freq="M")[code]
    X = pd.DataFrame({"code": code, "month": months, "bin": pd.cut(code, 3).astype(object)})
    result = xe.pawn(X, np.arange(12) + 5 * code)
    np.testing.assert_array_equal(result.ks[1:], result.ks[[0, 0]])
    by_month = xe.pawn_model(lambda frame: frame["month"].dt.month, X)
    assert by_month.conditions[1] == list(months[:3])
    np.testing.assert_allclose(by_month.maximum, [0, 2 / 3, 0])
