import matplotlib
import pytest
from matplotlib import pyplot

from xpeval._array import warmup

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def _leaves_matplotlib_alone(monkeypatch):
    monkeypatch.setattr(pyplot, "show", lambda *_, **__: pytest.fail("show was called"))
    monkeypatch.setattr(warmup, "SETTING", "never")  # no plot has a kernel of its own
    before = matplotlib.rcParams.copy()
    yield
    pyplot.close("all")
    assert dict(matplotlib.rcParams) == dict(before)
