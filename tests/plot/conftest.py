import matplotlib
import pytest
from matplotlib import pyplot

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def _leaves_matplotlib_alone(monkeypatch):
    monkeypatch.setattr(pyplot, "show", lambda *_, **__: pytest.fail("show was called"))
    before = matplotlib.rcParams.copy()
    yield
    pyplot.close("all")
    assert dict(matplotlib.rcParams) == dict(before)
