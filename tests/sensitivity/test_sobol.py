import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import xpeval as xe
from benchmarks.sobol_coverage import coverage
from xpeval._array import namespace

CUBE = [(-np.pi, np.pi)] * 3
PARTS = np.array([(1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * np.pi**8 * 8 / 225])
FIRST, TOTAL = np.array([[PARTS[0], PARTS[1], 0], [PARTS[0] + PARTS[2], PARTS[1], PARTS[2]]]) / PARTS.sum()


def ishigami(X):
    xp = namespace(X)
    return xp.sin(X[:, 0]) * (1 + 0.1 * X[:, 2] ** 4) + 7 * xp.sin(X[:, 1]) ** 2


def test_ishigami(backend):
    like = backend([0.0])

    def watched(X):
        assert (type(X), X.device, X.dtype) == (type(like), like.device, like.dtype)
        return ishigami(X)

    result = xe.sobol(watched, CUBE, n_samples=2**14, like=like, random_state=0)
    backend.check((result.first_order, result.total_order), (FIRST, TOTAL), 3e-3)
    assert (backend.host(result.total_order_low) < TOTAL).all()
    assert (backend.host(result.total_order_high) > TOTAL).all()


@pytest.mark.parametrize(("name", "n_samples"), [("g function", 256), ("Ishigami", 256), ("Ishigami", 4096)])
def test_intervals_cover_and_are_not_far_too_wide(name, n_samples):
    for covered, width in coverage(name, n_samples, 150).values():
        assert covered.min() >= 0.92
        assert width.max() <= 3


def test_g_function():
    a = np.array([0, 1, 4.5, 9, 99, 99])
    parts = 1 / (3 * (1 + a) ** 2)
    variance = np.prod(1 + parts) - 1
    result = xe.sobol(
        lambda X: np.prod((abs(4 * X - 2) + a) / (1 + a), axis=1), [(0, 1)] * 6, n_samples=2**14, random_state=0
    )
    np.testing.assert_allclose(result.first_order, parts / variance, atol=3e-3)
    np.testing.assert_allclose(result.total_order, parts / (1 + parts) * (1 + variance) / variance, atol=3e-3)


def test_agrees_with_scipy():
    ours = xe.sobol(ishigami, CUBE, n_samples=1024, random_state=0)
    theirs = stats.sobol_indices(
        func=lambda x: ishigami(x.T), n=1024, dists=[stats.uniform(-np.pi, 2 * np.pi)] * 3, rng=0
    )
    np.testing.assert_allclose(
        [ours.first_order, ours.total_order], [theirs.first_order, theirs.total_order], atol=0.03
    )


def test_distributions_and_several_outputs(backend):
    bounds = {"a": stats.norm(5, 1), "b": stats.Normal(mu=0, sigma=2), "c": stats.bernoulli(0.5), "d": (3, 3)}
    result = xe.sobol(
        lambda X: namespace(X).stack([X[:, 0] + X[:, 1], X[:, 0] + 2 * X[:, 2]], axis=1),
        bounds,
        like=backend([0]),
        random_state=0,
    )
    backend.check(result.first_order, [[0.2, 0.8, 0, 0], [0.5, 0, 0.5, 0]], 0.01)
    assert repr(result).splitlines()[2].split()[:2] == ["y0", "b"]


@pytest.mark.parametrize("batch_size", [2, 7, 100])
def test_batches_do_not_matter(backend, batch_size):
    def bounded(X):
        assert X.shape[0] <= batch_size
        return ishigami(X)

    result = xe.sobol(bounded, CUBE, n_samples=16, like=backend([0.0]), batch_size=batch_size, random_state=0)
    backend.check(result.total_order, xe.sobol(ishigami, CUBE, n_samples=16, random_state=0).total_order)


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e-200), (0, 1e200)])
def test_units_do_not_matter(offset, scale):
    moved = xe.sobol(lambda X: offset + scale * ishigami(X), CUBE, n_samples=256, random_state=0)
    np.testing.assert_allclose(
        moved.to_pandas(), xe.sobol(ishigami, CUBE, n_samples=256, random_state=0).to_pandas(), atol=1e-6
    )


@pytest.mark.parametrize("library", [pd, pl])
def test_bounds_in_a_frame_give_frames(library):
    result = xe.sobol(lambda X: X["a"] + X["b"], library.DataFrame({"a": [0, 1], "b": [0.0, 2.0]}), random_state=0)
    assert result.to_pandas()["first_order"].to_dict() == pytest.approx({"a": 0.2, "b": 0.8}, abs=0.01)


def test_constant_output():
    with pytest.warns(xe.UndefinedMetricWarning, match="constant"):
        assert np.isnan(xe.sobol(lambda X: 0 * X[:, 0] + 0.1, CUBE).total_order).all()


@pytest.mark.parametrize(
    ("function", "bounds", "options", "message"),
    [
        (lambda X: np.log(X[:, 1]), CUBE, {}, r"returned NaN at 'x0'=\S+, 'x1'=-"),
        (np.sum, CUBE, {}, r"returned shape \(\)"),
        (ishigami, [], {}, "bounds is empty"),
        (ishigami, (0, 1), {}, "bounds for 'x0' is 0"),
        (ishigami, {"a": (1, 0)}, {}, r"bounds for 'a' is \(1, 0\)"),
        (ishigami, [(0, np.inf)], {}, "finite"),
        (ishigami, [stats.norm(0, -1)], {}, "not finite"),
        (ishigami, CUBE, {"n_samples": 1000}, "Pass 512 or 1024"),
        (ishigami, CUBE, {"n_samples": 2**31}, "over the limit"),
        (ishigami, CUBE * 4000, {}, "over the limit"),
    ],
)
def test_bad_input(function, bounds, options, message):
    with pytest.raises(ValueError, match=message):
        xe.sobol(function, bounds, **options)
