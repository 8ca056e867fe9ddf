"""Kernels in a process's life: its first call, its cache, its forks and its exit."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import xpeval as xe
from xpeval._array import warmup
from xpeval._array.cpu import jit

SOURCE = """
from xpeval._array.cpu.jit import callee, kernel
SCALE = {scale}

@callee
def helper(x):
    return x {sign} SCALE

@kernel
def doubled(x):
    return 2 * helper(x)
"""


def run(code, **environment):
    script = f"import sys, numpy as np, xpeval as xe\n{code}"
    done = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | environment, capture_output=True, text=True, timeout=200
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.fixture
def fresh(monkeypatch, tmp_path):
    """A kernel's value as a new process would find it, and whether it came from the cache."""
    monkeypatch.setattr(warmup, "folders", lambda: (tmp_path / "kernels",))

    def call(scale=1, sign="+"):
        exec(SOURCE.format(scale=scale, sign=sign), scope := {"__name__": jit.__name__})
        return scope["doubled"](10), bool(scope["doubled"].stats.cache_hits)

    return call


def test_a_changed_callee_or_constant_never_runs_stale(fresh):
    assert [fresh(), fresh(2), fresh(2, "*"), fresh()] == [(22, False), (24, False), (40, False), (22, True)]


@pytest.mark.parametrize("spoil", [lambda b: b"", lambda b: b[:-9], lambda b: b[:999] + bytes(64) + b[1063:]])
def test_a_spoilt_file_is_compiled_again(fresh, tmp_path, spoil):
    fresh()
    (path,) = (tmp_path / "kernels").iterdir()
    path.write_bytes(spoil(path.read_bytes()))
    assert [fresh(), fresh()] == [(22, False), (22, True)]


def test_a_full_disk_fails_no_call_and_leaves_nothing(fresh, tmp_path, monkeypatch):
    def write_half(path, content, write=Path.write_bytes):
        write(path, content[: len(content) // 2])
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_half)
        assert fresh() == (22, False)
    assert not list((tmp_path / "kernels").iterdir())
    assert [fresh(), fresh()] == [(22, False), (22, True)]


def test_no_folder_is_needed(fresh, tmp_path):
    (tmp_path / "kernels").touch()
    assert fresh() == (22, False)


def test_a_first_scoring_loads_no_compiler(tmp_path):
    code = """
rng = np.random.default_rng(0)
y, p, w = rng.integers(0, 2, 500_000), rng.random(500_000), rng.random(500_000)
for metric in (xe.roc_auc_score, xe.average_precision_score, xe.log_loss, xe.r2_score, xe.median_absolute_error):
    metric(y, p), metric(y, p.astype(np.float16), sample_weight=w)
xe.accuracy_score(y, p > 0.5), xe.f1_score(y, y[::-1]), xe.confusion_matrix(y * 7, y[::-1], sample_weight=w)
xe.roc_auc_score(np.arange(5000) % 100, p.reshape(-1, 100), from_logits=True)
print("numba" in sys.modules)
"""
    assert run(code, NUMBA_CACHE_DIR=str(tmp_path), XPEVAL_COMPILE="auto") == ["False"]


def test_a_large_call_from_atexit():
    code = "import atexit; atexit.register(lambda: print(xe.mean_absolute_error(np.ones(3 << 20), np.zeros(3 << 20))))"
    assert run(code, XPEVAL_COMPILE="always", OMP_NUM_THREADS="2") == ["1.0"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_while_numba_is_imported_and_while_it_compiles(tmp_path):
    code = """
import os, signal, threading, time
call = lambda: xe.mean_absolute_error(np.ones(20_000), np.zeros(20_000))
threading.Thread(target=call).start()
for awaited in ("numba", "numba.np.arraymath"):
    while awaited not in sys.modules:
        time.sleep(0.001)
    if not (child := os.fork()):
        signal.alarm(90)
        os._exit(int(call() != 1))
    print(os.waitpid(child, 0)[1])
"""
    assert run(code, NUMBA_CACHE_DIR=str(tmp_path), XPEVAL_COMPILE="always") == ["0", "0"]


@pytest.mark.backends("numpy", "numpy-kernels")
def test_true_bytes_of_255_count_once(backend, rng):
    y, p = rng.integers(0, 2, (2, 1000), np.uint8)
    odd, weight = [(x * np.uint8(255)).view(bool) for x in (y, p)], rng.random(1000)
    for w in (None, weight):
        assert xe.f1_score(*odd, sample_weight=w) == pytest.approx(xe.f1_score(y, p, sample_weight=w))
    assert xe.roc_auc_score(odd[0], weight) == xe.roc_auc_score(y, weight)
