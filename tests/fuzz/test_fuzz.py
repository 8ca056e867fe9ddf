"""A quick, seeded part of what `harness.py` runs at length."""

import numpy as np
import pytest

import xpeval as xe
from tests.backends import Backend
from tests.fuzz.families import FAMILIES, Draw, images
from tests.fuzz.harness import ROUTES, Case, shrunk
from tests.fuzz.own import STANDS_FOR
from xpeval._array import warmup

pytestmark = pytest.mark.filterwarnings("ignore")


def test_every_public_metric_has_an_oracle():
    drawn = (family(Draw(seed, [20], ["float64"], ["int64"])) for family in FAMILIES for seed in range(20))
    covered = {STANDS_FOR.get(function, function) for _, _, calls, *_ in drawn for function, *_ in calls}
    public = [getattr(xe, name) for name in xe.metrics.__all__]
    assert [f.__name__ for f in public if not isinstance(f, type) and f not in covered] == []


@pytest.mark.backends("numpy")
@pytest.mark.parametrize("family", FAMILIES)
def test_every_route_agrees_with_the_oracle(family, backend, monkeypatch):
    monkeypatch.setattr(warmup, "SETTING", "never")  # each mix of dtypes would be compiled
    with shrunk():
        for seed in range(8):
            case = Case(family, seed, backend)
            for route in ROUTES:
                route(case)


@pytest.mark.backends("numpy", "torch-as-gpu", "strict")
def test_images_are_counted_in_blocks(backend, monkeypatch):
    monkeypatch.setattr("xpeval._states.images.block_size", lambda _: 100)
    for seed in range(8):
        case = Case(images, seed, backend, floats=["float32"])
        case.direct()
        case.stream()


@pytest.mark.parametrize("metric", [xe.pearson_corrcoef, xe.r2_score])
def test_two_keys_of_several_outputs_in_the_kernels(metric, rng):
    pytest.importorskip("triton")
    (y, p), acc = rng.normal(size=(2, 12, 2)), xe.Accumulator({"m": metric})
    with Backend("torch-as-gpu", interprets=True).active() as backend:
        acc.update(backend(y), backend(p), by=backend(np.arange(12) % 2))
        backend.check(acc.compute(by=True)[0]["m"], metric(y[::2], p[::2]))
