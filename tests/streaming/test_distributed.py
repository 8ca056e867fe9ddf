"""Real processes, over gloo on the loopback interface."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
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
        assert result["keyed"] == pytest.approx(result["keyed whole"], rel=1e-12)
        assert result["sent"][1] < result["sent"][0] + 32 < 4000  # only the numbers in its description are longer
        assert "3 classes" in result["mismatched"]
    assert "empty" in results[1]["own"]
    assert results[0]["padding"] == results[1]["padding"] == {"accuracy": 2 / 3}


def test_lightning(tmp_path):
    for result in run("lightning", 2, tmp_path):
        np.testing.assert_allclose(result["found"], result["exact"], rtol=1e-12)
        assert result["resumed"] == pytest.approx(result["exact"][0][:2], rel=1e-12)
        assert "UnpaddedSampler" in result["refused"]


@pytest.mark.parametrize(("n", "world"), [(21, 2), (2, 5), (12, 3)])
def test_the_unpadded_sampler_deals_each_row_once(n, world):
    from xpeval.torch import UnpaddedSampler

    samplers = [UnpaddedSampler(range(n), world, rank, seed=3) for rank in range(world)]
    assert sorted(row for sampler in samplers for row in sampler) == [*range(n)]
    assert [len([*sampler]) for sampler in samplers] == [*map(len, samplers)]


def test_a_step_has_no_value_only_if_it_has_nothing_to_score():
    import torch

    from xpeval.lightning import Metric

    f1, y = Metric("f1", ignore_index=-100), torch.tensor([0, 1, 1])
    assert f1(y, torch.tensor([0, 1, 0])) == pytest.approx(2 / 3)
    assert f1(y * 0 - 100, y).isnan()
    with pytest.raises(ValueError, match="threshold="):
        f1(y, torch.tensor([0.2, 0.7, 0.9]))
    assert f1.compute() == pytest.approx(2 / 3)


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


class ResumableLoader:
    def __init__(self, batches):
        self.batches, self.position = batches, 0

    def __len__(self):
        return len(self.batches)

    def __iter__(self):
        while self.position < len(self):
            self.position += 1
            yield self.batches[self.position - 1]

    def state_dict(self):
        return {"position": self.position}

    def load_state_dict(self, state):
        self.position = state["position"]


@pytest.mark.filterwarnings("ignore")  # Lightning's hints
def test_an_epoch_that_is_resumed_counts_each_row_once(tmp_path):
    import lightning
    import torch

    from xpeval.lightning import Metric

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer, self.mean = torch.nn.Linear(1, 1), Metric("mean")
            self.mean.persistent(True)

        def training_step(self, batch):
            self.mean.update(None, batch)
            self.log("mean", self.mean, on_step=False, on_epoch=True)
            return self.layer(batch[:, None]).sum()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.0)

    def fit(**options):
        saver = lightning.pytorch.callbacks.ModelCheckpoint(tmp_path, "{step}", every_n_train_steps=2, save_top_k=-1)
        quiet = dict.fromkeys(["logger", "enable_progress_bar", "enable_model_summary"], False)
        trainer = lightning.Trainer(max_epochs=1, accelerator="cpu", callbacks=[saver], **quiet)
        trainer.fit(Module(), ResumableLoader(torch.arange(15.0).split(3)), **options)
        return trainer.callback_metrics["mean"]

    assert fit() == 7
    assert fit(ckpt_path=tmp_path / "step=2.ckpt") == 7
