import gc
import os
import re
from importlib.util import find_spec
from pathlib import Path
from zlib import crc32

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from tests.backends import CPU, GPU, Backend, why_absent
from tests.gpu.selection import GpuRun
from xpeval._array import warmup

settings.register_profile(
    "quick", max_examples=25, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=1000, derandomize=False)
settings.load_profile("quick")


if find_spec("triton") is None:  # it has wheels only for Linux
    collect_ignore = [
        path
        for path in Path(__file__).parent.glob("gpu/test_*.py")
        if re.search(r"tests\.gpu\.harness|import measure", path.read_text())
    ]


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="test on CUDA Torch and CuPy alone, and fail if one is absent")
    parser.addoption("--all-backends", action="store_true", help="run each metric's case on every backend")
    parser.addoption("--kernels", action="store_true", help="as --gpu, but on CPU tensors under Triton's interpreter")


def pytest_configure(config):
    warmup.SETTING = os.environ.get("XPEVAL_COMPILE", "always")  # large inputs are there to reach the kernels
    # The workers inherit these. They fill the cores themselves, so a library's threads would only spin.
    for name, value in {"MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "OMP_WAIT_POLICY": "passive"}.items():
        os.environ.setdefault(name, value)
    config.addinivalue_line("markers", "backends(*names): the only backends that the test runs on")
    if config.getoption("gpu") and (absent := [f"{name}: {why}" for name in GPU if (why := why_absent(name))]):
        raise pytest.UsageError("--gpu needs CUDA Torch and CuPy. " + "; ".join(absent))
    if config.getoption("gpu") or config.getoption("kernels"):
        config.pluginmanager.register(GpuRun())


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The libraries and the cases live to the end. Searching them for garbage would take a tenth of the run."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(*gc.get_threshold()[:2], 200)
        gc.enable()


def pytest_unconfigure():
    gc.unfreeze()  # or Triton reports its objects as leaks


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("backends")
        wanted = marker.args if marker else CPU + GPU
        if metafunc.config.getoption("gpu"):
            names = [name for name in wanted if name in GPU]
        elif metafunc.config.getoption("kernels"):
            names = [name for name in wanted if name == "torch-as-gpu"]
        else:  # a test that only a GPU can run shows as skipped
            names = [name for name in wanted if name in CPU or not why_absent(name)] or wanted
        metafunc.parametrize("backend", names, indirect=True)


def pytest_collection_modifyitems(config, items):
    """A test of every metric gives each one NumPy, and the other backends in turn. The laws run on them all."""
    if not any(map(config.getoption, ("all_backends", "gpu", "kernels"))):
        items[:] = filter(_has_its_turn, items)


def _has_its_turn(item):
    case = getattr(getattr(item, "callspec", None), "params", {})
    if case.get("backend") not in CPU[1:] or "kind" not in case or item.originalname == "test_laws":
        return True
    others = item.get_closest_marker("backends") is None and CPU[1:]
    name = item.name.replace(case["backend"], "", 1)
    return not others or case["backend"] == others[crc32(name.encode()) % len(others)]


@pytest.fixture
def backend(request):
    if reason := why_absent(request.param):
        pytest.skip(reason)
    with Backend(request.param, request.config.getoption("kernels")).active() as active:
        yield active


@pytest.fixture
def rng():
    return np.random.default_rng(0)
