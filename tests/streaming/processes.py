"""What each process of the distributed tests runs: `python processes.py JOB RANK WORLD FOLDER`."""

import json
import sys
from pathlib import Path

import torch
import torch.distributed as dist
from torch.utils.data import DistributedSampler

import xpeval as xe


def outcome(acc, **options):
    try:
        return {name: float(value) for name, value in acc.compute(**options).items()}
    except ValueError as error:
        return str(error)


def reductions(rank):
    results = {}
    acc = xe.Accumulator("roc_auc")
    if rank == 0:
        acc.update(torch.tensor([0, 0, 1, 1]), torch.tensor([0.125, 0.5, 0.375, 0.75]))
    results["empty ranks"], results["own"] = outcome(acc.all_reduce()), outcome(acc)

    pair = dist.new_group([0, 1])
    if rank < 2:
        acc, correct = xe.Accumulator("accuracy"), torch.tensor([0, 1, 1])
        ids = torch.tensor(list(DistributedSampler(range(3), 2, rank, shuffle=False)))
        acc.update(torch.ones_like(ids), correct[ids], ids=ids)
        results["padding"] = outcome(acc.all_reduce(pair))

    generator = torch.Generator().manual_seed(0)
    y, z = torch.randint(4, (300,), generator=generator), torch.randn(300, 4, generator=generator)
    metrics, own = ["roc_auc", "f1_macro", "log_loss"], slice(*[(0, 7), (7, 250), (250, 300)][rank])
    acc, whole = (xe.Accumulator(metrics, from_logits=True) for _ in range(2))
    acc.update(y[own], z[own])
    whole.update(y, z)
    results["uneven"], results["whole"] = outcome(acc.all_reduce()), outcome(whole)

    if rank == 1:
        acc.update(y[:1], torch.full((1, 4), torch.nan))
    results["invalid"], results["omitted"] = outcome(acc.all_reduce()), outcome(acc.all_reduce(), invalid="omit")
    return results


def lightning(world):
    import lightning

    from xpeval.lightning import Metric

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.auc, self.mse = Metric("roc_auc"), Metric("mean_squared_error")
            self.unused = torch.nn.Linear(1, 1)

        def validation_step(self, batch, _):
            ids, y, s = batch
            self.auc.update(y, s, ids=ids)
            self.mse(y, s, ids=ids)
            self.log_dict({"auc": self.auc, "mse": self.mse})

    generator = torch.Generator().manual_seed(0)
    y, s = torch.randint(2, (101,), generator=generator), torch.rand(101, generator=generator)
    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(torch.arange(101), y, s), batch_size=8)
    quiet = dict.fromkeys(["logger", "enable_progress_bar", "enable_checkpointing"], False)
    trainer = lightning.Trainer(accelerator="cpu", devices=world, strategy="ddp" if world > 1 else "auto", **quiet)
    module = Module().bfloat16()
    epochs = [trainer.validate(module, loader, verbose=False)[0] for _ in range(2)]
    return {
        "epochs": epochs,
        "exact": {"auc": float(xe.roc_auc_score(y, s)), "mse": float(xe.mean_squared_error(y, s))},
    }


if __name__ == "__main__":
    job, rank, world, folder = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4])
    if world > 1:
        dist.init_process_group("gloo", init_method=(folder / "rendezvous").as_uri(), rank=rank, world_size=world)
    (folder / f"{rank}.json").write_text(json.dumps(reductions(rank) if job == "reductions" else lightning(world)))
    if world > 1:
        dist.barrier()
        dist.destroy_process_group()
