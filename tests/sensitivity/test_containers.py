"""Results in pickles, and inputs from other libraries."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import xpeval as xe

RELEASED = Path(__file__).parent / "released" / "results.pickle"


def test_pickles_of_version_0_1_0_open_whole():
    results = pickle.loads(RELEASED.read_bytes())
    for result, printed in results:
        assert repr(result) == printed
    assert results[0][0].conditional_cdfs[1].shape == (2, 12)
    assert (results[2][0].second_order, results[2][0].n_dropped) == (None, 0)


def test_a_pickle_keeps_the_conditional_cdfs_and_not_the_rows(rng):
    X = rng.random((30_000, 2))
    result = xe.pawn(X, X)
    stored = pickle.dumps(result)
    assert len(stored) < X.nbytes / 10
    np.testing.assert_array_equal(pickle.loads(stored).conditional_cdfs[::-1], list(result.conditional_cdfs)[::-1])


def _arrow(x):
    pa = pytest.importorskip("pyarrow")
    return pa.array(x) if x.ndim == 1 else pa.table({f"x{i}": column.copy() for i, column in enumerate(x.T)})


def _jax(x):
    return pytest.importorskip("jax.numpy").asarray(x)


@pytest.mark.parametrize("hold", [_arrow, _jax, np.asfortranarray, np.ndarray.tolist])
def test_every_container_gives_the_result_of_an_array(hold):
    def model(X):
        return np.asarray(X, np.float32)[:, 0] ** 2

    sobol = xe.sobol_samples([(0, 1)] * 3, n_samples=32, like=np.float32([0]), random_state=0)
    morris = xe.morris_samples([(0, 1)] * 3, like=np.float32([0]), random_state=0)
    for X, analyse in [
        (sobol, xe.sobol_indices),
        (morris, xe.morris_indices),
        (sobol, xe.sobol_from_data),
        (sobol, lambda X, y: xe.pawn(X, y, n_resamples=20, random_state=0)),
        (sobol, lambda X, y: xe.permutation_importance(model, X, y, metric="r2", n_repeats=2, random_state=0)),
    ]:
        result = analyse(hold(X), hold(model(X)))
        pd.testing.assert_frame_equal(
            result.to_pandas(), analyse(X, model(X)).to_pandas(), check_dtype=False, atol=1e-6
        )


def test_slices_follow_a_categoricals_order():
    grade = pd.Categorical(["mild", "grave", "moderate"] * 3, ["mild", "moderate", "grave"], ordered=True)
    assert xe.pawn(pd.DataFrame({"grade": grade}), np.arange(9)).conditions == [["mild", "moderate", "grave"]]


ENDS = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0]})


@pytest.mark.parametrize(
    ("call", "entries"),
    [
        (lambda x: xe.one_at_a_time(lambda X: X.a + X.b, ENDS[:1], delta=x), [0.1, 0.5]),
        (lambda x: xe.pawn(ENDS, [0, 1], categorical=x), [True, False]),
        (lambda x: xe.sobol_samples(ENDS, n_samples=2, input_groups=x), ["first", "second"]),
    ],
)
def test_an_entry_for_each_input_must_be_in_their_order(call, entries):
    call(labelled := pd.Series(entries, ["a", "b"]))
    with pytest.raises(ValueError, match="order"):
        call(labelled[::-1])


def test_a_model_that_reorders_its_rows_is_refused():
    with pytest.raises(ValueError, match="in another order"):
        xe.sobol(lambda X: X.a.sort_values(), ENDS, n_samples=8, random_state=0)


def test_bounds_with_a_row_for_each_input_are_told_to_be_transposed():
    bounds = pd.DataFrame({"low": [0, 1, 2], "high": [3, 4, 5]}, ["a", "b", "c"])
    with pytest.raises(ValueError, match=r"bounds\.T"):
        xe.morris_samples(bounds)
    assert list(xe.morris_samples(bounds.T)) == ["a", "b", "c"]
