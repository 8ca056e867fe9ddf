"""JAX arrays, and those of a library without 64-bit integers."""

import pickle
import re
import textwrap
from contextlib import contextmanager

import jax
import numpy as np
import pytest

import xpeval as xe
from tests.backends import GUESTS, JAX, Backend
from tests.cases import data
from tests.gpu.calls import CALLS, EXACT, inputs, numbers
from xpeval._array import Device, as_array, is_tensor

on_guests, on_jax = pytest.mark.backends(*GUESTS), pytest.mark.backends(*JAX)
# These run a model, which gets the caller's arrays and so is compiled for each shape.
WITH_MODELS = ("cross_validate", "compare", "bootstrap_632", "bias", "pawn_model", "sobol", "gradient", "one_at")
ONE_OF_EACH = ["roc_curve", "confusion_matrix", "Accumulator", "delong_test", "train_test_split", "KFold", "pawn"]


def leaves(result):
    parts = result.values() if isinstance(result, dict) else result
    return [x for part in parts for x in leaves(part)] if isinstance(result, dict | tuple | list) else [result]


def assert_as_on_numpy(backend, name):
    result, expected = (CALLS[name](inputs(where, 400)) for where in (backend, Backend("numpy")))
    assert {type(x) for x in leaves(result)} <= {type(backend([0])), float}
    np.testing.assert_allclose(numbers(result), numbers(expected), rtol=2e-5, atol=1e-6)


@pytest.mark.backends("jax")
@pytest.mark.parametrize("name", CALLS)
def test_every_function(backend, name):
    assert_as_on_numpy(backend, name)


@pytest.mark.backends("jax-as-gpu")
@pytest.mark.parametrize("name", [name for name in EXACT if "-" not in name and not name.startswith(WITH_MODELS)])
def test_every_function_by_dlpack(backend, name):
    assert is_tensor(as_array(backend([1.0]), "x"))
    assert_as_on_numpy(backend, name)


@pytest.mark.backends("jax-x64", "jax-sharded", "strict-int32")
@pytest.mark.parametrize("name", [*ONE_OF_EACH, "bootstrap", "evaluate"])
def test_each_kind_of_function(backend, name):
    assert_as_on_numpy(backend, name)


@on_guests
def test_results_have_the_predictions_place_and_width(backend):
    y, s = data("binary-scores")
    backend.check(xe.roc_auc_score(y, backend(s)), xe.roc_auc_score(y, s))
    backend.check(xe.confusion_matrix(backend(y), backend(s > 0.5)), xe.confusion_matrix(y, s > 0.5))
    assert type(xe.roc_auc_score(backend(y), s)) is np.float64


@pytest.mark.backends("jax", "strict-int32")
def test_sums_past_32_bits(backend, rng):
    x = rng.random((70_000, 2), np.float32)
    y = x[:, 0] + x[:, 1] / 4
    backend.check(xe.pawn(backend(x), backend(y)).median, xe.pawn(x, y).median)
    backend.check(xe.roc_auc_score(backend(y > 0.6), backend(x[:, 0])), xe.roc_auc_score(y > 0.6, x[:, 0]))
    backend.check(xe.max_error(backend([2**31 - 1]), backend([-(2**31)])), 2.0**32 - 1)


@pytest.mark.backends("jax", "jax-as-gpu", "strict-int32")
@pytest.mark.parametrize("error", [2.0**100, 2.0**-100])
def test_a_result_that_32_bits_cannot_hold(backend, error):
    arguments = backend([0.0]), backend([error])
    if backend.name in JAX:
        assert float(xe.mean_squared_error(*arguments)) == error**2
    else:
        with pytest.raises(OverflowError, match="32-bit"):
            xe.mean_squared_error(*arguments)


@on_jax
def test_narrow_types(backend):
    y, s = data("binary-scores")
    for dtype in ("bfloat16", "float16"):
        backend.check(xe.roc_auc_score(backend(y, "uint16"), backend(s, dtype)), xe.roc_auc_score(y, s))
        assert xe.train_test_split(backend(s, dtype), random_state=0)[0].dtype == dtype


@contextmanager
def compilations():
    events = []

    def listen(event, *_, **__):
        events.extend([event] * ("compile" in event))

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        yield events
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)


@on_jax
def test_uneven_batches_compile_nothing(backend):
    acc, batches = (
        xe.Accumulator(["accuracy", "roc_auc", "log_loss"]),
        [data("multiclass-scores", 20 + n) for n in range(14)],
    )
    with compilations() as events:
        for y, s in batches:
            acc.update(backend(y), backend(s))
            xe.roc_curve(backend(y > 0), backend(s[:, 0]))
        result = acc.compute()
        assert not events
        jax.jit(lambda x: x + 1)(1.0)
        assert events
    backend.check(result["log_loss"], xe.log_loss(*map(np.concatenate, zip(*batches, strict=True))))
    assert float(pickle.loads(pickle.dumps(acc)).compute()["accuracy"]) == float(result["accuracy"])


@pytest.mark.backends("jax", "jax-as-gpu")
def test_results_stay_on_a_second_device(backend):
    y, s = (jax.device_put(x, jax.devices()[-1]) for x in data("binary-scores"))
    assert xe.roc_auc_score(y, s).devices() == xe.train_test_split(s)[0].devices() == s.devices()


@pytest.mark.parametrize("viewed", [True, False])
@pytest.mark.backends("jax-sharded")
def test_sharded_arrays_take_their_splits(backend, viewed, monkeypatch):
    monkeypatch.setattr("xpeval._array.backend.VIEW_CPU_TENSORS", viewed)
    x = backend(np.arange(8.0))
    assert not x.is_fully_replicated
    _, test = next(xe.KFold(2, random_state=0).split(x))
    assert x[test].tolist() == test.tolist()
    backend.check(xe.mean_absolute_error(x, backend(np.zeros(8))), 3.5)


def test_the_recipe_for_traced_functions_works():
    y, p = jax.numpy.array([1.0, 2.0]), jax.numpy.array([1.0, 4.0])
    with pytest.raises(TypeError, match=r"y_true is being traced by jax\.jit") as refusal:
        jax.jit(xe.mean_squared_error)(y, p)
    recipe = textwrap.dedent(re.search(r"\n( .*)", str(refusal.value), re.DOTALL)[1])

    def step(y, p):
        exec(recipe, names := {"jax": jax, "np": np, "xe": xe, "y": y, "p": p})
        return p.sum(), names["value"]

    assert jax.jit(step)(y, p)[1] == 2
    assert jax.jit(jax.grad(step, 1, has_aux=True))(y, p)[1] == 2
    assert jax.vmap(step)(y[:, None], p[:, None])[1].tolist() == [0, 4]


def test_a_device_of_two_fields_is_unpickled():
    stored = b"\x80\x04\x8c\x15xpeval._array.backend\x8c\x04Home\x93N\x88\x86\x81."
    assert pickle.loads(stored) == Device(None, True, None)
