"""What importing costs, what is public, and which way imports run."""

import ast
import html
import inspect
import re
import subprocess
import sys
from operator import attrgetter
from pathlib import Path

import pytest

import xpeval as xe

NAMES = [*xe.__all__, *(f"plot.{name}" for name in xe.plot.__all__)]
SOURCE = Path(xe.__file__).parent
MODULES = sorted(path for path in SOURCE.rglob("*.py") if path != SOURCE / "__init__.py")
LAYERS = [
    "_array",
    "_display",
    "_docstrings",
    "_progress",
    "_intake",
    "_undefined",
    "_states",
    "metrics",
    "uncertainty",
]
LAYERS += [
    "significance",
    "streaming",
    "lightning",
    "torch",
    "validation",
    "sensitivity",
    "plot",
    "_benchmark",
    "__main__",
]
HEAVY = {"torch", "numba", "scipy", "matplotlib", "pandas", "narwhals", "joblib", "tqdm", "dask", "sklearn"}


def loaded_after(code):
    script = f"import sys, numpy as np, xpeval as xe\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_importing_every_name_loads_nothing_heavy():
    assert not loaded_after("from xpeval import *") & HEAVY


def test_small_inputs_load_no_compiler():
    code = """
y, s = np.arange(2000) % 2, np.linspace(0, 1, 2000)
xe.roc_auc_score(y, s), xe.f1_score(y, s, threshold=0.5), xe.r2_score(y, s), xe.expected_cost(y, s)
xe.bootstrap("roc_auc", y[:500], s[:500]), xe.pawn(np.stack([y, s], 1), s)
"""
    assert "numba" not in loaded_after(code)


@pytest.mark.parametrize("name", xe.__all__)
def test_every_public_name_is_documented(name):
    public = getattr(xe, name)
    assert public.__doc__
    assert isinstance(public, type) or ">>>" in public.__doc__
    assert name in dir(xe)


@pytest.mark.parametrize("name", [name for name in NAMES if inspect.isfunction(attrgetter(name)(xe))])
def test_every_parameter_and_result_is_documented(name):
    public = attrgetter(name)(xe)
    text = inspect.getdoc(public)
    headings = re.findall(r"^([\w*, ]+?)(?: :.*)?\n    ", text, re.MULTILINE)
    assert {*inspect.signature(public).parameters} <= {word for line in headings for word in re.findall(r"\w+", line)}
    assert "Returns\n---" in text


def test_the_reference_shows_every_name_as_it_is_called(tmp_path):
    build = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parent.parent, check=True)
    page = (tmp_path / "reference/index.html").read_text(encoding="utf-8")
    assert "<blockquote>" not in page  # an example that was read as Markdown
    entries = dict(re.findall(r'<h3 id="xpeval\.([\w.]+)"(.*?)class="doc doc-contents', page, re.DOTALL))
    shown = {path if path.startswith("plot.") else path.rpartition(".")[2]: entry for path, entry in entries.items()}
    for name in [*xe.__all__, *(f"plot.{name}" for name in xe.plot.__all__)]:
        public, text = attrgetter(name)(xe), html.unescape(re.sub("<.*?>", "", shown[name]))
        if inspect.isfunction(public):
            keywords = inspect.signature(public).parameters.keys() - {"options"}
            assert keywords <= set(re.findall(r"(\w+):", text)), name
            assert not re.search(r"\b(Plan|Unpack)\b", text), name


def imports(path):
    """Each imported module, with whether it is imported when this one is."""
    package, tree = path.relative_to(SOURCE.parent).parts[:-1], ast.parse(path.read_text())
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name.split("."), node in tree.body) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = [*package[: len(package) - node.level + 1]] if node.level else []
            yield [*base, *(node.module or node.names[0].name).split(".")], node in tree.body


def layer(path):
    return path.relative_to(SOURCE).parts[0].removesuffix(".py")


def test_imports_run_from_later_layers_to_earlier_ones():
    for path in MODULES:
        for module, eager in imports(path):
            on_use = not eager and (module[1:2] == ["plot"] or module[1:] == ["streaming", "chunks"])
            if module[0] == "xpeval" and not on_use:
                assert LAYERS.index(module[1]) <= LAYERS.index(layer(path)), f"{path} imports {'.'.join(module)}"


def test_only_the_array_layer_names_a_backend():
    for path in MODULES:
        if layer(path) not in ("_array", "lightning", "torch"):
            assert not {module[0] for module, _ in imports(path)} & {"torch", "cupy", "numba", "array_api_compat"}, path
