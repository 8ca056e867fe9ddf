"""The examples in the README, the manual and `examples/` run as they stand."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def blocks(page, language="python"):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def run(*arguments, folder):
    environment = os.environ | {"MPLBACKEND": "Agg", "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    done = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if blocks(page)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(blocks(page)))
    run("page.py", folder=tmp_path)


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda script: script.name)
def test_example(script, tmp_path):
    run(script, folder=tmp_path)


def test_the_torchrun_script(tmp_path):
    (tmp_path / "evaluate.py").write_text(blocks(ROOT / "docs/training-loops.md", "py")[0])
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    address = "--master-addr", "127.0.0.1", "--master-port", port
    run("-m", "torch.distributed.run", "--nproc-per-node", "2", *address, "evaluate.py", folder=tmp_path)
