"""Terms as expressions, and the functions that have the same bits everywhere."""

import inspect
from functools import partial

import array_api_strict
import numpy as np
import pytest

from xpeval import _array as ax
from xpeval._array.host import HOST
from xpeval._array.portable.elementary import reproducible
from xpeval._array.portable.pairs import _centred_product
from xpeval._array.portable.terms import for_expressions
from xpeval._array.trace import trace

EDGES = [0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 2.5, -3.5, 7.0, 1e-310, 800.0, -800.0, np.inf, -np.inf, np.nan]
A, B = (x.ravel() for x in np.meshgrid(EDGES, EDGES))
STANDARD = {
    name: sum(p.kind is p.POSITIONAL_ONLY for p in inspect.signature(function).parameters.values())
    for name, function in vars(array_api_strict._elementwise_functions).items()
    if name in array_api_strict.__all__
    and function.__module__.endswith("elementwise_functions")
    and "shift" not in name
}
scale = 1.0


def huber(xp, a, b, *, delta=1.0):
    error = xp.abs(a - b)
    return xp.where(error < delta, xp.square(error) / 2, delta * (error - delta / 2))


TERMS = {
    "partial": partial(huber, delta=2.0),
    "boolean": lambda xp, a, b: (a > b) | ~(a < 1),
    "constant": lambda xp, a, b: 0.1,
    "booleans as numbers": lambda xp, a, b: (a > b) * 0.1 + xp.where(a > 0, 0.3, 0.7) + ((a > 1) + (b > 1)),
    "operators": lambda xp, a, b: -(a**2) + 2 / b - abs(+a) ** 0.5 + np.float64(3) * b**3 - (1 - a) ** -1,
    "clip": lambda xp, a, b: xp.clip(a, min=-1, max=b) + xp.maximum(0.3, b) - xp.minimum(a, b),
    "filled": lambda xp, a, b: xp.astype(a > b, a.dtype) + xp.ones_like(a) * xp.pi + xp.full_like(b, 2.0),
    "logs": lambda xp, a, b: xp.log(xp.abs(a)) + xp.logaddexp(a, b) + xp.exp(b / 200) + xp.log(2.0),
    "no kernel": lambda xp, a, b: xp.tanh(a) * xp.atan2(a, b),
}


def evaluated(term, **options):
    expression, parameters = trace(term, float, float, **options)
    return expression.evaluate(for_expressions(HOST), (A, B), parameters, np.float64)


@pytest.fixture(autouse=True)
def _quiet():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("name", STANDARD)
def test_every_elementwise_function_is_traced_with_numpys_meaning(name, exact):
    def term(xp, a, b):
        operands = (a > 0, b > 0) if name.startswith(("bitwise", "logical")) else (a, b)
        return getattr(xp, name)(*operands[: STANDARD[name]], *([-1, 2] if name == "clip" else []))

    np.testing.assert_allclose(evaluated(term, exact=exact), term(np, A, B), rtol=5e-16)


@pytest.mark.parametrize("name", TERMS)
def test_a_term_means_the_same_on_every_backend(name, backend):
    a, b = (np.where(x == 1e-310, 0.25, x) for x in (A, B))
    expected, tolerance = np.broadcast_to(TERMS[name](np, a, b), a.shape), 1e-14 if backend.wide else 1e-5
    values = ax.apply_term(TERMS[name], *(ax.as_array(backend(x), "x") for x in (a, b)))
    np.testing.assert_allclose(ax.to_host(values), expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(
    "term",
    [lambda xp, a, b: a if a > b else b, lambda xp, a, b: np.where(a > b, a, b), lambda xp, a, b: a - xp.mean(b)],
)
def test_what_needs_values_is_not_traced(term):
    assert trace(term, float, float) is None


def test_new_numbers_give_new_values_from_one_expression(backend, monkeypatch):
    def term(xp, a, b):
        return huber(xp, a, b, delta=delta) * scale

    keys, (a, b) = set(), (ax.as_array(backend(x), "x") for x in ([0.0, 9.0], [4.0, 0.0]))
    for delta, value in [(1.0, 1.0), (2.0, 3), (0.7, 0.7)]:
        monkeypatch.setitem(globals(), "scale", value)
        keys.add(trace(term, float, float).expression.key)
        total = ax.reduce_terms([ax.Request(term, a, b)], None)[0].first
        assert float(total) == pytest.approx(value * delta * (13 - delta))
    assert len(keys) == 1
    assert trace(huber, float, float).expression.key not in keys


def test_a_sweep_term_reads_only_what_it_uses():
    expression, _ = trace(lambda xp, at, floor: (at.threshold, at.tp - floor)[1], ax.Step, float)
    assert [i for i in range(expression.n_inputs) if expression.reads(i)] == [1, 7]
    assert expression.source({}).splitlines()[-2:] == ["    v2 = v0 - v1", "    return v2"]
    assert trace(TERMS["no kernel"], float, float).expression.source({}) is None


@pytest.mark.parametrize("name", ["exp", "log", "log1p"])
def test_elementary_functions_are_accurate_and_the_same_on_every_backend(name, backend, rng):
    if not backend.wide:
        pytest.skip("they need float64")
    x = np.concatenate([EDGES, rng.normal(size=3000), rng.uniform(-750, 750, 3000), 10 ** rng.uniform(-320, 308, 3000)])
    on_numpy, array = getattr(reproducible(HOST), name)(x), ax.as_array(backend(x), "x")
    np.testing.assert_allclose(on_numpy, getattr(np, name)(x), rtol=4.5e-16, atol=5e-324)
    np.testing.assert_array_equal(ax.to_host(getattr(reproducible(ax.namespace(array)), name)(array)), on_numpy)


def test_a_softmax_for_ranking_has_the_same_bits_on_every_backend_and_in_any_order(backend, rng):
    if not backend.wide:
        pytest.skip("it needs float64")
    logits = rng.normal(size=(200, 19)).astype(np.float32) * np.float32(10.0) ** rng.integers(-1, 3, (200, 1), np.int8)
    expected = [ax.softmax_offsets(row[None], for_ranking=True)[1][0] for row in logits[:20]]
    array = ax.as_array(backend(rng.permuted(logits, axis=1)), "logits")
    log_sums = ax.to_host(ax.softmax_offsets(array, for_ranking=True)[1])
    np.testing.assert_array_equal(log_sums[:20], expected)
    # These bits are the same on any processor.
    row = ax.as_array(backend([[0.25, -1.5, 3.0]]), "logits")
    assert float(ax.softmax_offsets(row, for_ranking=True)[1][0]).hex() == "0x1.285da943658dfp-4"


def test_a_logit_reaches_its_own_sigmoid_and_no_higher_threshold(backend, rng):
    if not backend.wide:
        pytest.skip("it needs float64")
    logits = np.concatenate([[0, -1e-17, 36.7, 37, 800, -709, -800], rng.normal(size=12) * 5])
    array, probabilities = ax.as_array(backend(logits), "logits"), ax.sigmoid(logits)
    np.testing.assert_array_equal(ax.to_host(ax.sigmoid(array)), probabilities)
    for threshold in [*probabilities, *np.nextafter(probabilities, 2), 5e-324]:
        np.testing.assert_array_equal(ax.to_host(ax.sigmoid_at_least(array, threshold)), probabilities >= threshold)


def test_the_sigmoid_never_falls(rng):
    centres = np.concatenate([rng.normal(size=200) * 3, (np.arange(-60, 60) + 0.5) * np.log(2)])
    logits = centres[:, None] + np.abs(np.spacing(centres))[:, None] * np.arange(-100, 100)
    assert (np.diff(ax.sigmoid(logits)) >= 0).all()


def test_a_bound_term_of_the_package_follows_its_numbers():
    centres = (1.0, 0.0, -0.0, 1.0)
    found = [trace(partial(_centred_product, centre=centre), float, float) for centre in centres]
    assert [repr(traced.parameters) for traced in found] == [repr((centre, centre)) for centre in centres]
    assert found[0] is found[3]
