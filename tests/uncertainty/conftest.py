import os

import pytest

from xpeval._array import warmup


@pytest.fixture(autouse=True)
def _only_the_kernels_that_resample(request):
    """Those that wait to be compiled have their own tests. A few tests here ask for them too."""
    with pytest.MonkeyPatch.context() as patch:  # the fixture would then be undone after the backend's patches
        if "every_kernel" not in request.fixturenames:
            patch.setattr(warmup, "SETTING", os.environ.get("XPEVAL_COMPILE", "never"))
        yield


@pytest.fixture
def every_kernel():
    pass
