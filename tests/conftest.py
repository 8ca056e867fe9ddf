import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from tests.backends import CPU, GPU, Backend, why_absent

settings.register_profile(
    "quick", max_examples=25, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=1000, derandomize=False)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="test on CUDA Torch and CuPy alone, and fail if one is absent")


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        names = GPU if metafunc.config.getoption("gpu") else CPU + [name for name in GPU if not why_absent(name)]
        metafunc.parametrize("backend", names, indirect=True)


def pytest_configure(config):
    if config.getoption("gpu") and (absent := [f"{name}: {why}" for name in GPU if (why := why_absent(name))]):
        raise pytest.UsageError("--gpu needs CUDA Torch and CuPy. " + "; ".join(absent))


@pytest.fixture
def backend(request):
    if reason := why_absent(request.param):
        pytest.skip(reason)
    with Backend(request.param).active() as active:
        yield active


@pytest.fixture
def rng():
    return np.random.default_rng(0)
