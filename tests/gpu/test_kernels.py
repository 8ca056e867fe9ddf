"""Reduce, Tally and Rows against the portable forms. Without a GPU they are interpreted, with every access checked."""

from contextlib import nullcontext
from functools import partial

import numpy as np
import pytest

from tests.backends import on_devices
from tests.gpu.harness import assert_compiles, guarded, unchecked
from xpeval import _array as ax
from xpeval._array.dispatch import without_triton
from xpeval._array.portable.fields import combine_fields
from xpeval._array.portable.screened import (
    Rule,
    is_between,
    is_nan,
    is_outside,
    reduce_log_own,
    reduce_screened,
    tally_labels,
    tally_screened,
)

pytestmark = on_devices
EVERYTHING = frozenset(ax.RowSummary._fields)
SPECIAL = [np.nan, np.inf, -np.inf]


@pytest.fixture
def guard(backend):
    with ax.simulated_gpu(kernels=True) if backend.name == "torch-as-gpu" else nullcontext(), guarded() as guard:
        yield guard
    assert guard.launches or backend.name != "torch-as-gpu"


def both(primitive, *arguments):
    ours = primitive(*arguments)
    with without_triton():
        return ours, primitive(*arguments)


def assert_same(ours, expected, tolerance=1e-12):
    if isinstance(expected, tuple | list):
        for pair in zip(ours, expected, strict=True):
            assert_same(*pair, tolerance)
    elif expected is None:
        assert ours is None
    else:
        assert ours.shape == expected.shape
        assert ax.kind(ours) == ax.kind(expected)
        np.testing.assert_allclose(ax.to_host(ours), ax.to_host(expected), tolerance, tolerance)


def first(_xp, a, _b):
    return a


def squared(_xp, a, b):
    return (a - b) ** 2


def moments(results):
    return [
        (w, one, sound) if centre is None else (w, centre + one / w, two - one * one / w, sound)
        for w, one, two, centre, sound in results
    ]


def requests(a, b):
    return [ax.Request(squared, a, b), ax.Request(first, a, a, "spread"), ax.Request(first, b, a, "max")]


@pytest.mark.parametrize(
    ("shape", "dtype", "weight"),
    [
        ((1,), "float32", None),
        ((35_001,), "float32", None),
        ((35_001,), "float64", "float32"),
        ((3000,), "bfloat16", "bool"),
        ((9001, 3), "float16", "int64"),
        ((530, 33), "int64", "by column"),
    ],
)
def test_reduce(backend, guard, shape, dtype, weight, rng):
    a = backend(rng.normal(size=(2 * shape[0], *shape[1:])) * 9, dtype)[::2]
    b = backend(rng.normal(size=shape[::-1]) * 9, dtype)
    b = b.T if b.ndim == 2 else b
    if weight is not None:
        weight = (
            backend(rng.integers(0, 3, shape))
            if weight == "by column"
            else backend(rng.integers(0, 3, shape[0]), weight)
        )
    assert_same(*map(moments, both(ax.reduce_terms, requests(a, b), weight)))
    assert_same(*both(ax.apply_term, squared, a, b))


@pytest.mark.parametrize(("shape", "weight"), [((17_000,), None), ((300, 33), "float32")])
def test_comoments(backend, guard, shape, weight, rng):
    a, b = backend(1e9 + rng.normal(size=shape)), backend(rng.integers(9, size=shape))
    found = both(ax.comoments, a, b, weight and backend(rng.integers(3, size=shape[0]), weight))
    assert_same(*(cross - a.first * b.first / a.weight for a, b, cross in found), 1e-9)


@pytest.mark.parametrize("dtype", [None, "bool", "float32"])
def test_reduce_tells_of_bad_terms_and_leaves_out_those_without_weight(backend, guard, dtype, rng):
    a, weight = rng.normal(size=(2500, 7)), rng.integers(1, 3, 2500)
    a[5, :3], a[2499, 3:6], weight[5] = SPECIAL, SPECIAL, 0
    a = backend(a)
    asked = [ax.Request(first, a, a, how) for how in ("sum", "max")]
    assert_same(*both(ax.reduce_terms, asked, dtype and backend(weight, dtype)))


def test_reduce_tells_of_bad_weights(backend, guard):
    a, weight = backend(np.ones((2100, 4))), np.ones((2100, 4))
    weight[-1, :3] = -1, np.nan, np.inf
    (sums,) = ax.reduce_terms([ax.Request(first, a, a)], backend(weight))
    assert ax.to_host(sums.sound).tolist() == [False, False, False, True]


def test_a_spread_survives_an_offset_and_a_light_outlier_and_a_constant_has_none(backend, guard, rng):
    noise, weight = rng.integers(0, 9, 35_001), rng.random(35_001)
    values = np.stack([1e15 + noise, np.full(noise.shape, 0.1), noise], 1)
    values[:300, 2], weight[:300] = 1e12, 1e-60
    a = backend(values)
    ((_, _, squares, _),) = moments(ax.reduce_terms([ax.Request(first, a, a, "spread")], backend(weight)))
    expected = weight @ (noise - np.average(noise, weights=weight)) ** 2
    np.testing.assert_allclose(ax.to_host(squares), [expected, 0, expected], 1e-12)


def test_many_terms_with_parameters(backend, guard, rng):
    a = backend(rng.random(50))
    terms = [partial(lambda scale, xp, a, _: xp.tanh(a * scale), 0.1 * i) for i in range(9)] + [lambda *_: 0.1]
    ours = [sums.first for sums in ax.reduce_terms([ax.Request(term, a, a) for term in terms], None)]
    backend.check(tuple(ours), (*(np.tanh(ax.to_host(a) * 0.1 * i).sum() for i in range(9)), 5.0))


def product_and_sum(_xp, a, b, c, d):
    return a * c + 0.1, b + d


def test_combine_fields(backend, guard, rng):
    a, b = backend(rng.random((3, 50, 2))), backend(rng.random((3, 50, 4)))[..., ::2]
    assert_same(*both(combine_fields, a, b, product_and_sum))


def test_every_elementwise_function(backend, guard, rng):
    def term(xp, a, b):
        names = "abs acos asin asinh atan atanh ceil cos cosh exp expm1 floor log log1p log2 log10 round sin sinh sqrt"
        total = sum(getattr(xp, name)(a) for name in [*names.split(), "tan", "tanh", "trunc", "sign"])
        names = "atan2 copysign hypot logaddexp maximum minimum nextafter pow"
        total += sum(getattr(xp, name)(a, b) for name in names.split())
        return xp.where(xp.signbit(b) ^ ~(a < 0.3), total, -total) + xp.acosh(1 + a) + (a > b)

    a, b = backend([*rng.random(40), np.nan, 0.5]), backend([*rng.normal(size=41), np.nan])
    assert_same(*both(ax.apply_term, term, a, b))


@pytest.mark.parametrize(
    ("records", "shape", "dtype", "weight"),
    [
        ((0,), (5,), "int64", None),
        ((20_001,), (2, 2), "bool", None),
        ((20_001,), (40, 40), "int64", None),
        ((3000,), (700,), "int16", "bool"),
        ((35_001,), (3, 2), "uint8", "float32"),
        ((1500,), (300,), "int32", "int64"),
        ((900, 7), (15, 2), "int8", None),
        ((900, 7), (3,), "int64", "float64"),
        ((900, 40), (2, 2), "bool", "float32"),
        ((900, 3), (2,), "bool", None),
    ],
)
def test_tally(backend, guard, records, shape, dtype, weight, rng):
    codes = tuple(backend(rng.integers(size, size=(2 * records[0], *records[1:])), dtype)[1::2] for size in shape)
    assert_same(*both(ax.tally, codes, shape, weight and backend(rng.integers(0, 3, records[0]), weight)))


def test_tally_keeps_stray_codes_inside_its_table(backend, guard):
    table = ax.tally((backend([0, -1, 2000, 1999, 2**32, -(2**63)]),), (2000,))
    assert ax.to_host(table).nonzero()[0].tolist() == [0, 1999]


def label_rules(truth, prediction, size, weight):
    rules = [Rule(is_between, truth, -1, -1), *(Rule(is_outside, x, 0, size - 1) for x in (truth, prediction))]
    return rules if weight is None else [*rules, Rule(is_nan, weight), Rule(is_outside, weight, 0, 1e308)]


@pytest.mark.parametrize(
    ("n", "size", "dtype", "weight"),
    [
        (0, 3, "int64", None),
        (35_001, 3, "int64", None),
        (3000, 50_000, "int64", None),
        (3000, 200, "uint8", "bool"),
        (3000, 5, "int16", "float32"),
        (700, 300, "int32", "float64"),
    ],
)
def test_screened(backend, guard, n, size, dtype, weight, rng):
    labels, values = rng.integers(-2, size + 2, (2, n)).astype(dtype), rng.integers(0, 3, n).astype(weight)
    labels[1, ::3] = labels[0, ::3]
    if n:
        values[7:13] = SPECIAL * 2
    truth, prediction, weight = *map(backend, labels), weight and backend(values)
    rules = label_rules(truth, prediction, size, weight)
    assert_same(*both(tally_labels, truth, prediction, size, weight, rules))
    assert size > 256 or not guard.moved["atomic"]
    if size <= 200:
        assert_same(*both(tally_screened, (truth, prediction), (size, size), weight, rules))
    if size <= 200 and n:
        results = both(reduce_screened, requests(truth, prediction), weight, rules)
        assert_same(*((moments(sums), left_out) for sums, left_out in results))


@pytest.mark.parametrize("columns", [3, 32])
def test_a_row_is_screened_as_a_whole(backend, guard, columns, rng):
    a, b = np.where(rng.random((2, 600, columns)) < 0.02, rng.choice(SPECIAL, (2, 600, columns)), rng.random(columns))
    a, b, weight = backend(a), backend(b + rng.random((600, 1))), backend(rng.integers(-1, 3, 600))
    rules = [
        Rule(is_outside, weight, 0, 9),
        Rule(is_nan, a),
        Rule(is_nan, b),
        *(Rule(is_outside, x, 0, 9) for x in (a, b)),
    ]
    results = both(reduce_screened, requests(a, b)[::2], weight, rules)
    assert_same(*((moments(sums), left_out) for sums, left_out in results))


@pytest.mark.parametrize(
    ("shape", "dtype", "axis"),
    [
        ((700, 3), "bfloat16", -1),
        ((3, 50, 16), "float16", -1),
        ((9, 130), "float64", -1),
        ((9, 5003), "bfloat16", -1),
        ((2, 5, 21, 31), "float32", 1),
        ((2, 300, 35), "float32", 1),
    ],
)
def test_rows(backend, guard, shape, dtype, axis, rng):
    values = rng.integers(-1, 10, shape) / 8
    rows = np.moveaxis(values, axis, -1)
    nan, sure, twice, masked, hopeless, high = (rows[np.unravel_index(i, rows.shape[:-1])] for i in range(6))
    nan[-1], sure[1], twice[[0, -1]], high[-1] = np.nan, np.inf, np.inf, 40
    masked[:-1] = hopeless[:] = -np.inf
    scores = backend(values, dtype)
    scores = ax.namespace(scores).moveaxis(scores, axis, -1)
    scores = scores[:, :-1] if scores.ndim > 2 else scores  # as in a language model's shifted logits
    truth = backend(rng.integers(-2, scores.shape[-1] + 2, np.prod(scores.shape[:-1])))
    assert ax.row_summary(scores[:0], truth[:0], EVERYTHING).best.shape == (0,)
    ours, expected = both(ax.row_summary, scores, truth, EVERYTHING)
    assert_same(ours[:7], expected[:7])
    assert_same(ours[7:], expected[7:], 1e-12 if dtype == "float64" else 1e-6)
    assert np.isnan(ax.to_host(ours.log_sum)).sum() == 3
    assert ours.log_sum[5].item() == pytest.approx(expected.log_sum[5].item(), rel=1e-5, abs=0)
    for name in EVERYTHING if shape == (700, 3) else ():
        assert_same(getattr(ax.row_summary(scores, truth, frozenset({name})), name), getattr(ours, name), 0)


@pytest.mark.parametrize(("shape", "dtype"), [((300, 3), "float32"), ((7, 1100), "float64")])
def test_a_softmax_for_ranking_has_the_bits_of_the_host(backend, guard, shape, dtype, rng):
    logits = rng.normal(0, 20, shape).astype(dtype)
    logits[:3, 1], logits[3] = SPECIAL, -np.inf
    with np.errstate(all="ignore"):
        expected = ax.softmax_offsets(logits, for_ranking=True)
    np.testing.assert_equal([*map(ax.to_host, ax.softmax_offsets(backend(logits), for_ranking=True))], [*expected])


def test_survey_and_extent(backend, guard, rng):
    table = backend(rng.normal(size=(40, 50, 3)), "bfloat16")
    labels = [backend([3, -7, 2**62 + 1]), backend([True, True]), backend([1.0, 4.0]), backend([0.0, 0.5, 1.0])]
    others = [table, table[:, :7, 1], table[::2, ::2], backend([1.0, np.nan]), backend([-np.inf, 2.0])]
    np.testing.assert_equal(*both(ax.survey, labels, *others))
    for x in labels + others:
        np.testing.assert_equal(*both(ax.extent, x))


@pytest.mark.backends("torch-as-gpu")
@pytest.mark.parametrize("kernel", ["reduce", "tally", "rows"])
@unchecked()
def test_compiles_without_spills(backend, guard, kernel, rng):
    values, weight = backend(rng.random(20_000), "float32"), backend(rng.random(20_000))
    labels = backend(rng.integers(0, 3, 20_000))
    if kernel == "reduce":
        reduce_screened(requests(values, weight), weight, label_rules(values, weight, 1, weight))
        ax.reduce_terms(requests(values.reshape(-1, 50), weight.reshape(-1, 50))[:2], labels[:400] > 0)
        table = values.reshape(-1, 5)
        ax.comoments_screened(table, table, None, [Rule(is_nan, table)])
        combine_fields(weight.reshape(-1, 2), weight.reshape(-1, 2), product_and_sum)
        ax.apply_term(lambda xp, a, b: xp.log1p(xp.exp(-a)) + b, values, labels)
    elif kernel == "tally":
        tally_labels(labels, labels, 50_000, None, label_rules(labels, labels, 50_000, None))
        tally_labels(labels, other := labels + 1, 50_000, weight, label_rules(labels, other, 50_000, weight))
        ax.tally((labels.reshape(-1, 4), labels.reshape(-1, 4)), (3, 3), labels[:5000] > 0)
    else:
        ax.row_summary(values.reshape(4, 5000).bfloat16(), labels[:4], EVERYTHING)
        reduce_log_own(values[:300].reshape(100, 3), labels[:100], squared, -100)
        ax.softmax_offsets(values[:800].reshape(2, 400), for_ranking=True)
        ax.row_summary(weight[:48].reshape(3, 16), labels[:3], EVERYTHING)
        ax.row_summary(values.reshape(2, 5, 2000).mT, labels[:4000], frozenset({"best", "rank", "log_own"}))
    assert_compiles(guard.launches)
