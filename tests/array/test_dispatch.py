"""The table of forms, and the layout behind it."""

import ast
import inspect
import sys
from graphlib import TopologicalSorter
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from xpeval import _array as ax
from xpeval._array import dispatch

ROOT = Path(ax.__file__).parent


def name_of(path):
    return ".".join(["xpeval._array", *path.relative_to(ROOT).with_suffix("").parts])


def imported_by(path):
    package = name_of(path).rpartition(".")[0]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def parameters(function):
    return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]


def test_every_form_has_the_signature_of_its_primitive():
    modules = [import_module(name_of(path)) for path in (ROOT / "portable").glob("[a-z]*.py")]
    primitives = {name: value for module in modules for name, value in vars(module).items()}
    for name, forms in dispatch.TABLE.items():
        for package, module in (("cpu", forms.numba), ("cpu.uncompiled", forms.numpy), ("gpu", forms.library)):
            if module:
                form = getattr(import_module(f"xpeval._array.{package}.{module}"), name)
                assert parameters(form) == parameters(primitives[name]), f"{package}.{module}.{name}"


def test_portable_code_knows_no_backend():
    for path in (ROOT / "portable").glob("*.py"):
        names = {part for module in imported_by(path) for part in module.split(".")}
        assert not names & {"on_host", "is_tuned", "is_tensor", "cpu", "gpu"}, path


def test_imports_have_no_circles():
    graph = {name_of(path): set(imported_by(path)) for path in ROOT.rglob("[a-z]*.py")}
    TopologicalSorter(graph).prepare()


def test_a_triton_form_serves_only_a_gpu_and_may_decline(monkeypatch):
    torch = pytest.importorskip("torch")
    form = SimpleNamespace(served_by=lambda x: "triton" if len(x) > 1 else NotImplemented)
    monkeypatch.setitem(dispatch.TABLE, "served_by", dispatch.Forms(triton="trial"))
    monkeypatch.setitem(sys.modules, "xpeval._array.gpu.trial", form)
    monkeypatch.setattr(dispatch, "_has_triton", lambda: True)

    @dispatch.primitive
    def served_by(x):
        return "portable"

    assert served_by(torch.ones(2)) == "portable"
    with ax.simulated_gpu(kernels=True):
        assert served_by(torch.ones(2)) == "triton"
        assert served_by(torch.ones(1)) == served_by(np.ones(2)) == "portable"
        with dispatch.without_triton():
            assert served_by(torch.ones(2)) == "portable"
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    with ax.simulated_gpu():
        assert served_by(torch.ones(2)) == "triton"
    assert type(ax.as_array(torch.ones(2), "x")) is np.ndarray
