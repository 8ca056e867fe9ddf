"""The benchmarks of a GPU, which would otherwise first run where time is dear."""

import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from benchmarks import gpu
from xpeval import _benchmark
from xpeval._array import hardware, simulated_gpu
from xpeval._benchmark import drawing, jobs, timing

GPU = "torch-as-gpu"
R2 = jobs.R2._replace(largest=1024, smallest=16)


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs the command on given jobs, with CPU tensors for a GPU, and gives its exit status and what it printed."""

    def run(chosen, *arguments, kernels=False):
        monkeypatch.setattr(_benchmark, "JOBS", chosen)
        with simulated_gpu(kernels):
            status = _benchmark.main(["benchmark", *arguments])
        return status, " ".join(capsys.readouterr().out.split())

    monkeypatch.setattr(timing, "SECONDS", 0)
    monkeypatch.setattr(hardware, "available", lambda: ["numpy", "torch-cpu", GPU])
    monkeypatch.setattr(hardware, "is_gpu", lambda name: name == GPU)
    monkeypatch.setattr(hardware, "synchroniser", lambda _: None)
    monkeypatch.setattr(hardware, "release", lambda _: None)
    return run


def on_the_gpu(change):
    """R2, with `change` applied to the GPU's value and size."""
    return R2._replace(run=lambda y, p: R2.run(y, p) if isinstance(y, np.ndarray) else change(R2.run(y, p), len(y)))


def test_every_job_agrees(command, monkeypatch):
    monkeypatch.setattr(jobs, "RESAMPLES", 200)
    small = [job._replace(largest=16 * min(job.smallest, 250), smallest=10**9) for job in jobs.JOBS]
    status, text = command(small, "--quick")
    assert status == 0
    assert text.count("| no | yes |") == len(jobs.JOBS)
    assert f"- {GPU}: CPU tensors, not a GPU, torch" in text


@pytest.mark.parametrize("job", jobs.JOBS, ids=lambda job: job.title)
@pytest.mark.filterwarnings("ignore::xpeval.UndefinedMetricWarning")
def test_the_values_that_are_compared_are_numbers(job, monkeypatch):
    monkeypatch.setattr(jobs, "RESAMPLES", 200)
    assert np.isfinite(timing.as_numbers(job.run(*job.data(job.sizes(True)[0])))).all()


@pytest.mark.parametrize(
    ("wins", "found"),
    [
        ({64, 256, 1024}, "64 rows"),
        ({16, 1024}, "1,024 rows"),
        ({16, 64, 256, 1024}, "16 rows or fewer"),
        ({64}, "not at 1,024 rows"),
    ],
)
def test_the_size_from_which_the_gpu_wins(wins, found, command, monkeypatch):
    def measure(_, data, backend):
        return timing.Measured(2 if backend == "numpy" else 1 if len(data[0]) in wins else 3, np.ones(1), None)

    monkeypatch.setattr(timing, "measure", measure)
    assert f"| {found} |" in command([R2])[1]


def test_a_wrong_value_at_any_size_fails_the_run(command):
    status, text = command([on_the_gpu(lambda value, size: value + 1e-6 * (size == 64)), R2])
    assert status == 1
    assert text.count("| NO |") == text.count("| yes |") == 1
    assert "R2, 64 float32 gives [" in text


@pytest.mark.parametrize(("message", "status"), [("CUDA out of memory", 0), ("an illegal access", 1)])
@pytest.mark.parametrize("least", [16, 256])
def test_an_error_stops_only_its_own_job(command, message, status, least):
    def fail(value, size):
        if size >= least:
            raise RuntimeError(message)
        return value

    found, text = command([on_the_gpu(fail), R2])
    assert (found, message in text) == (status, bool(status))
    assert ("| R2, 64 float32 |" in text) == (least == 256)
    assert "| R2, 1,024 float32 |" in text


def test_whether_the_fused_kernels_are_in_use(command, monkeypatch):
    pytest.importorskip("triton")
    job = R2._replace(run=lambda y, _: y[0])
    assert "| yes | yes |" in command([job], kernels=True)[1]
    monkeypatch.setattr("xpeval._array.gpu.check._failed", {(sorted, "cpu"), (sum, "cuda:0")})
    assert "| not for sorted | yes |" in command([job], kernels=True)[1]


def test_without_a_gpu(command, monkeypatch):
    monkeypatch.setattr(hardware, "available", lambda: ["numpy"])
    status, text = command([R2])
    assert status == 0
    assert "GPU: none" in text
    assert "| Job | CPU | |" in text


def test_plots(command, tmp_path, monkeypatch, capsys):
    command([R2], "--plot", str(tmp_path / "times.png"))
    assert (tmp_path / "times.png").read_bytes().startswith(b"\x89PNG")
    monkeypatch.setattr(drawing, "find_spec", lambda _: None)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    command([R2], "--plot", str(tmp_path / "times.svg"))
    svg = ElementTree.parse(tmp_path / "times.svg")
    assert {"CPU", GPU, "R2", "Rows", "1k"} <= {text.text for text in svg.findall("{*}text")}
    assert len(svg.findall("{*}circle")) == 2 * (4 + 2)  # each size, and the key
    for name, advice in (("a.png", "a.svg"), ("a.txt", "must end in"), ("absent/a.svg", "no folder")):
        with pytest.raises(SystemExit):
            command([R2], "--plot", str(tmp_path / name))
        assert advice in capsys.readouterr().err


def test_the_module_runs():
    assert "--quick" in subprocess.check_output([sys.executable, "-m", "xpeval", "benchmark", "--help"], text=True)


def test_the_contest_with_peers(tmp_path, monkeypatch):
    monkeypatch.setattr(timing, "SECONDS", 0)
    table = tmp_path / "gpu.md"
    assert not gpu.main(["--backend", GPU, "--job", "tokens", "--scale", "1e-3", "--table", str(table)])
    cells = [cell.strip() for cell in table.read_text().splitlines()[-3].split("|")]
    assert cells[1:3] == ["Log loss of logits, 16 x 32,000", GPU]
    assert cells[7].startswith("torch ")
    assert not cells[8]
