"""Real processes, over gloo on the loopback interface."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import xpeval as xe

SCRIPT = Path(__file__).with_name("processes.py")


def run(job, world, folder):
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "MASTER_ADDR": "127.0.0.1"}
    processes = [
        subprocess.Popen(
            [sys.executable, SCRIPT, job, str(rank), str(world), folder],
            env=os.environ | loopback | {"LOCAL_RANK": str(rank), "OMP_NUM_THREADS": "1"},
            cwd=folder,
        )
        for rank in range(world)
    ]
    try:
        assert [process.wait(180) for process in processes] == [0] * world
    finally:
        for process in processes:
            process.kill()
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(world)]


def test_three_ranks(tmp_path):
    results = run("reductions", 3, tmp_path)
    for result in results:
        assert result["empty ranks"] == {"roc_auc": 3 / 4}
        assert result["uneven"] == results[0]["uneven"] == pytest.approx(result["whole"], rel=1e-12)
        assert "batch 1 (counting from 0) on rank 1" in result["invalid"]
        assert result["omitted"] == pytest.approx(result["whole"], rel=1e-12)
    assert "empty" in results[1]["own"]
    assert results[0]["padding"] == results[1]["padding"] == {"accuracy": 2 / 3}


@pytest.mark.parametrize("world", [1, 2])
def test_lightning(world, tmp_path):
    for result in run("lightning", world, tmp_path):
        assert result["epochs"] == [pytest.approx(result["exact"], rel=1e-12)] * 2


def test_casting_the_module_leaves_the_state_alone():
    import torch

    from xpeval.lightning import Metric

    module = torch.nn.ModuleList([Metric("mean_squared_error")]).bfloat16()
    for _ in range(1000):
        module[0].update(torch.zeros(1).bfloat16(), torch.ones(1).bfloat16())
    assert module.half()[0].compute() == 1


def test_outside_a_distributed_run_all_reduce_is_a_copy():
    acc = xe.Accumulator("accuracy")
    acc.update([0, 1], [0, 0])
    reduced = acc.all_reduce()
    acc.reset()
    assert reduced.compute() == {"accuracy": 0.5}
