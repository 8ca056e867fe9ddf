"""Each primitive against NumPy's plain way, on inputs that reach every branch of its kernel."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import log_softmax

from xpeval import _array as ax
from xpeval._states import first_argument

N = 50_000


@pytest.fixture
def small_pieces(monkeypatch):
    """So that tens of thousands of entries go where millions do."""
    monkeypatch.setattr("xpeval._array.threads.CHUNK", 2**13)
    monkeypatch.setattr("xpeval._array.cpu.sort.IN_CACHE", 2**12)


def outlier(rng):
    return np.append(1 + 1e-9 * rng.normal(size=N), [1e300, -1e300])


SAMPLES = {
    "float32": lambda rng: rng.standard_cauchy(N).astype("f4"),
    "float64": lambda rng: rng.normal(size=N),
    "nested clusters": lambda rng: np.concatenate([1 + scale * rng.random(N // 5) for scale in (1, 1e-5, 1e-11)]),
    "outlier": outlier,
    "ties": lambda rng: rng.normal(size=N).round(1),
    "constant": lambda rng: np.zeros(N),
    "rising": lambda rng: np.sort(rng.normal(size=N).round(2)),
    "periodic": lambda rng: np.tile(np.arange(85.0), N // 85),
    "int64": lambda rng: rng.integers(-(2**63), 2**63, N),
    "uint32": lambda rng: rng.integers(0, 2**32, N).astype("u4"),
    "float16": lambda rng: rng.normal(size=N).astype("f2"),
    "columns": lambda rng: rng.normal(size=(300, 100)).astype("f4").T,
    "long columns": lambda rng: rng.normal(size=(10_000, 3)).T,
}


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize("descending", [False, True])
def test_large_sorts(sample, descending, rng, monkeypatch, small_pieces):
    x = SAMPLES[sample](rng)
    index = np.broadcast_to(np.arange(x.shape[-1]), x.shape)
    values, order = ax.sort_by(x, index, descending=descending)
    assert np.array_equal(values, np.sort(x)[..., :: -1 if descending else 1])
    assert np.array_equal(np.take_along_axis(x, order, -1), values)
    assert np.array_equal(np.sort(order), index)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert np.array_equal(ax.sort_by(x, index, descending=descending)[1], order)


def test_labels_survive_where_subnormal_numbers_are_flushed(rng):
    torch = pytest.importorskip("torch")
    flags, x = rng.random(50) < 0.5, np.maximum(rng.normal(size=50), 0).astype("f4")
    torch.set_flush_denormal(True)
    try:
        values, carried = ax.sort_by(x, flags)
    finally:
        torch.set_flush_denormal(False)
    assert np.array_equal(values[carried], np.sort(x[flags]))


@pytest.mark.parametrize("sample", [name for name in SAMPLES if "int" not in name and "columns" not in name])
def test_large_selections(sample, rng, small_pieces):
    x = SAMPLES[sample](rng)
    for ranks in ([x.size // 2, x.size // 2 + 1], [0], [x.size // 10, x.size - 1]):
        assert np.array_equal(ax.select(x, ranks), np.sort(x)[ranks])


@given(arrays("f4", st.integers(1, 200), elements=st.floats(width=32, allow_nan=False)), st.booleans())
def test_any_sort(backend, x, descending):
    flags = np.arange(x.size) % 3 == 0
    values, load = map(
        ax.to_host, ax.sort_by(ax.as_array(backend(x), "x"), ax.as_array(backend(flags), "x"), descending=descending)
    )
    assert np.array_equal(values, np.sort(x)[:: -1 if descending else 1])
    assert np.array_equal(np.sort(values[load]), np.sort(x[flags]))


@pytest.mark.parametrize(
    "values",
    [
        [0, 1],
        [1],
        [-1, 1],
        [7, 10**12],
        range(200),
        range(-300, 300),
        range(20_000),
        [-(2**63), 0, 2**63 - 1],
        10**6 * np.arange(3000),
    ],
)
@pytest.mark.parametrize("stray", [None, 2, 300, -1, 10**15])
def test_encoding_survives_a_value_that_the_sample_missed(values, stray, rng):
    a, b = rng.choice(np.array(values), (2, 40_000))
    if stray is not None:
        b[12_346] = stray
    found, codes = ax.encode([a, b])
    assert np.all(found[1:] > found[:-1])
    assert len(found) <= max(256, 2 * len(a))
    assert np.array_equal(found[codes[0]], a)
    assert np.array_equal(found[codes[1]], b)
    table = ax.tally_small_integers(a, b)
    assert table is None or np.array_equal(table.ravel(), np.bincount(a * len(table) + b, minlength=table.size))


@pytest.mark.parametrize("stray", [0.5, np.nan, np.inf, 1e30])
@pytest.mark.parametrize("at", [0, 12_346])
def test_encoding_refuses_what_is_not_whole(stray, at):
    x = np.arange(100_000.0) % 2
    x[at] = stray
    with np.errstate(invalid="ignore"):
        assert ax.encode([x]) is None


@pytest.mark.parametrize("n_edges", [1, 14, 300])
def test_bucketize(n_edges, rng):
    x, edges = rng.random(20_000).round(2), np.sort(rng.random(n_edges).round(2))
    assert np.array_equal(ax.bucketize(x, edges), np.searchsorted(edges, x))


@pytest.mark.parametrize("bounds", [[0, 40], [0, 3000], [0, 1, 30, 1000]])
@pytest.mark.parametrize("tuned", [False, True])
def test_draws_are_multinomial(bounds, tuned):
    bounds = np.array(bounds)
    if tuned:
        counts = np.concatenate([ax.draw_tile(7, index, bounds) for index in range(64)]).astype(float)
    else:
        counts = ax.draw_counts(7, range(2048), bounds, bounds).astype(float)
    assert np.all(np.add.reduceat(counts, bounds[:-1], 1) == np.diff(bounds))
    last = counts[:, bounds[-2] :]
    n = last.shape[1]
    assert np.abs(last.mean(0) - 1).max() < 5 / np.sqrt(2048)
    assert np.mean(last == 0) == pytest.approx((1 - 1 / n) ** n, abs=0.006)
    assert last[:, : n // 2].sum(1).var() == pytest.approx(n / 4, rel=0.12)
    assert len(np.unique(counts, axis=0)) == len(counts)


@pytest.mark.parametrize("dtype", ["U", "S"])
@pytest.mark.parametrize("n_distinct", [1, 3, 20_000])
def test_long_arrays_of_text(dtype, n_distinct, rng):
    x = rng.integers(n_distinct, size=(2, 30_000)).astype(f"{dtype}7")[:, ::2]
    text, (codes,) = ax.encode_text([x])
    assert text.tolist() == sorted(set(x.astype("U").ravel().tolist()))
    assert np.array_equal(text[codes], x.astype("U"))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_every_16_bit_float(dtype):
    x = np.arange(2**16, dtype=np.uint16).view(dtype)
    with np.errstate(invalid="ignore"):
        wide = x.astype(float)
    assert np.array_equal(ax.apply_term(first_argument, x, x), wide, equal_nan=True)
    for kept in (~np.isnan(wide), ~np.isinf(wide)):
        assert ax.has_nan(x[kept]) == np.isnan(wide[kept]).any()


@pytest.mark.parametrize("shape", [(40_000,), (30_000, 3), (200, 1500)])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("weight_axes", [0, 1, 2])
def test_large_reductions(shape, order, weight_axes, rng, small_pieces):
    a, b = (np.asarray(rng.normal(size=shape), order=order) for _ in range(2))
    weight = rng.integers(0, 3, shape[:weight_axes]).astype(float) if weight_axes else None
    full = np.ones(shape) * (
        1 if weight is None else weight.reshape(shape[:weight_axes] + (1,) * (len(shape) - weight.ndim))
    )
    requests = [ax.Request(first_argument, a, b, "spread"), ax.Request(first_argument, b, a, "max")]
    (spread,), (_, largest) = ax.reduce_terms(requests[:1], weight), ax.reduce_terms(requests, weight)
    np.testing.assert_allclose(spread.centre, np.sum(full * a, 0) / full.sum(0), atol=5)
    for power, sums in enumerate(spread[:3]):
        np.testing.assert_allclose(sums, np.sum(full * (a - np.float64(spread.centre)) ** power, 0), 1e-10, 1e-9)
    assert np.array_equal(largest.first, np.where(full > 0, b, -np.inf).max(0))


@pytest.mark.parametrize("shape", [(50,), (50, 3), (100_000,), (30_000, 5), (200, 1500)])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("size", [2, 3])
def test_tallies_of_few_cells(shape, order, size, rng, small_pieces):
    a, b = (np.asarray(rng.integers(size, size=shape, dtype="u1"), order=order) for _ in range(2))
    expected = np.stack([np.sum(a * size + b == cell, 0) for cell in range(size**2)], -1)
    assert np.array_equal(ax.tally((a, b), (size, size)), expected.reshape(*shape[1:], size, size))


@pytest.mark.parametrize("first", [True, 1, 1.5])
@pytest.mark.parametrize("last", [False, 1, 7, -3, 300, 2**62, 0.25])
@pytest.mark.parametrize("width", [None, 3])
def test_long_lists(first, last, width):
    items = [first] * 29_999 + [last]
    items = items if width is None else [items[i : i + width] for i in range(0, len(items), width)]
    packed, expected = ax.as_array(items, "x"), np.array(items)
    assert packed.dtype == (bool if first is True and last == 1 and type(last) is int else expected.dtype)
    assert np.array_equal(packed, expected)


@pytest.mark.parametrize("last", [[1.0], [1.0, 2.0, 3.0], {1.0, 2.0}, 1.0])
def test_a_long_list_that_ends_badly_is_refused(last):
    with pytest.raises(ValueError, match="x does not form one array"):
        ax.as_array([[1.0, 2.0]] * 100 + [last], "x")


def _exp(xp, x, _):
    return xp.exp(x)


def _log(xp, x, _):
    return xp.log(x)


def _log1p(xp, x, _):
    return xp.log1p(x)


@pytest.mark.parametrize("term", [_exp, _log, _log1p])
def test_compiled_exponentials(term, rng):
    ends = [0, 1, np.inf, np.nan, 5e-324, 2.3e-308, 709.78, 709.79, 745.1, 745.2, 1.7e308, 0.5**0.5]
    any_bits = rng.integers(2**63, size=20_000).view(float)
    x = np.concatenate([ends, any_bits, 750 * rng.random(20_000), 2 * rng.random(20_000)])
    x = np.concatenate([x, -x])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(ax.apply_term(term, x, x), term(np, x, x), 2 * 2.0**-52, 5e-324)


@pytest.mark.parametrize("shape", [(9000, 3), (4096, 100), (300, 1000)])
@pytest.mark.parametrize("order", ["C", "F"])
def test_rows_of_large_score_matrices(shape, order, rng):
    x = np.asarray(rng.normal(size=shape).round(1), "f4", order)
    x[0, 1], x[1, 2], x[2, 0], x[3] = np.nan, np.inf, -np.inf, -np.inf
    assert np.array_equal(ax.row_argmax(x), [-1, *x[1:].argmax(1)])
    with np.errstate(invalid="ignore"):
        logs = ax.log_softmax(x, *ax.map_rows(ax.softmax_offsets, x))
    assert np.isnan(logs[[0, 3]]).all()
    assert np.array_equal(np.exp(logs[1]), np.isinf(x[1]))
    np.testing.assert_allclose(logs[4:], log_softmax(x[4:].astype(float), 1), 1e-13)


@pytest.mark.parametrize("size", [5, 200, 2**16, 2**16 + 1])
@pytest.mark.parametrize("share", [0.5, 0.97, 1])
def test_tallies_of_long_runs(size, share, rng):
    codes = np.where(rng.random(200_000) < share, np.arange(200_000) // 5000 % size, rng.integers(size, size=200_000))
    assert np.array_equal(ax.tally((size - 1 - codes,), (size,))[::-1], np.bincount(codes, minlength=size))


@pytest.mark.parametrize("size", [15, 2**14])
def test_a_long_float32_scatter_keeps_its_digits(size, monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setitem(ax.backend._WIDE_FLOATS, (ax.namespace(torch.ones(1)), "cpu"), torch.float32)  # as on MPS
    n = 2**18 + 1
    table = ax.tally((torch.arange(n) % 2,), (size,), torch.full((n,), 0.7))
    np.testing.assert_allclose(table[:3], [0.7 * (n // 2 + 1), 0.7 * (n // 2), 0], rtol=1e-5)
