"""What `pytest --gpu` runs: the tests that use a backend, on a machine that may lack the other tests' packages."""

import sys
from importlib.util import find_spec
from types import ModuleType

import pytest

OPTIONAL = {"array_api_strict", "dask", "distributed", "lightning", "matplotlib", "polars", "torchmetrics"}


class _AbsentPolars(ModuleType):
    """Lets a file be imported for its other tests. Those that use Polars when they run are skipped."""

    def __getattr__(self, name):
        if name.startswith(("_", "pytest")):
            raise AttributeError(name)
        return self

    def __call__(self, *_, **__):
        return self if sys.modules.get("polars") is self else pytest.skip("needs polars")


class GpuRun:
    def pytest_ignore_collect(self, collection_path, config):
        """The source's doctests use no backend."""
        return collection_path.is_relative_to(config.rootpath / "src") or None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector):
        # Only during the import: other libraries take a module of this name for the real one.
        with pytest.MonkeyPatch.context() as patch:
            if isinstance(collector, pytest.Module) and find_spec("polars") is None:
                patch.setitem(sys.modules, "polars", _AbsentPolars("polars"))
            report = yield
        absent = [name for name in OPTIONAL if report.failed and f"No module named '{name}'" in str(report.longrepr)]
        if absent:
            report.outcome, report.longrepr = "skipped", (str(collector.path), 0, f"Skipped: needs {absent[0]}")
        return report

    def pytest_collection_modifyitems(self, config, items):
        on_host = [item for item in items if "backend" not in getattr(item, "fixturenames", ())]
        config.hook.pytest_deselected(items=on_host)
        items[:] = [item for item in items if "backend" in getattr(item, "fixturenames", ())]
        for item in items:
            if any(isinstance(value, _AbsentPolars) for value in item.callspec.params.values()):
                item.add_marker(pytest.mark.skip("needs polars"))
