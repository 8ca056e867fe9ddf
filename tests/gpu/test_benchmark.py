"""The GPU benchmarks, which would otherwise first run where time is dear."""

import pytest

from benchmarks import gpu
from xpeval._array import backend as switches


@pytest.mark.parametrize(("least", "found"), [(50, "64 rows"), (0, "16 rows or fewer"), (2000, "not at 1,024 rows")])
def test_the_table_says_from_which_size_the_gpu_wins(least, found, tmp_path, monkeypatch):
    measure = gpu.measure

    def faster_from_least(function, data, backend):
        wins = backend != "numpy" and len(data[0]) >= least
        return measure(function, data, backend)._replace(seconds=1 if wins else 2)

    monkeypatch.setattr(gpu, "measure", faster_from_least)
    monkeypatch.setattr(gpu, "SECONDS", 0)
    monkeypatch.setattr(gpu, "find_spec", lambda _: None)  # no peers
    monkeypatch.setattr(switches, "VIEW_CPU_TENSORS", True)  # to be restored
    table = tmp_path / "gpu.md"
    assert not gpu.main(["--backend", "torch-as-gpu", "--job", "r2", "--scale", "1.024e-5", "--table", str(table)])
    assert f"| {found} |" in table.read_text()
