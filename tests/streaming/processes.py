"""What each process of the distributed tests runs: `python processes.py JOB RANK WORLD FOLDER`."""

import json
import sys
from pathlib import Path
from unittest.mock import patch

import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

import xpeval as xe


def outcome(acc, **options):
    try:
        return {name: float(value) for name, value in acc.compute(**options).items()}
    except ValueError as error:
        return str(error)


def keyed(y, z, own):
    """Every kind of mark, with groups that are split between the ranks, and named subgroups."""
    results, by, groups = {}, [["north", "south"][i % 2] for i in range(300)], torch.arange(300) % 7
    for keys in ({}, {"by": by, "groups": groups}):
        acc, part = xe.Accumulator(["r2", "max_error", "roc_auc", "f1"], threshold=0), own or slice(None)
        acc.update((y > 1)[part], z[part, 0].bfloat16(), **{name: x[part] for name, x in keys.items()})
        acc = acc if own is None else acc.all_reduce()
        for subgroup, values in (acc.compute(by=True) if keys else {"all": acc.compute()}).items():
            results |= {f"{subgroup} {name}": float(x) for name, x in values.items()}
    return results


def bytes_sent(n):
    acc, sent = xe.Accumulator(["accuracy", "log_loss", "r2"], threshold=0.5), []
    acc.update(torch.arange(n) % 2, torch.rand(n))

    def counting(collective, at):
        return lambda *arguments: (sent.append(arguments[at].nbytes), collective(*arguments))

    replaced = {"all_gather": counting(dist.all_gather, 1), "all_reduce": counting(dist.all_reduce, 0)}
    with patch.multiple(dist, all_gather_object=None, **replaced):
        acc.all_reduce()
    return sum(sent)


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

    results["keyed"], results["keyed whole"] = keyed(y, z, own), keyed(y, z, None)
    results["sent"] = [bytes_sent(n) for n in (10, 10_000)]
    mismatched = xe.Accumulator("accuracy")
    mismatched.update(y[:1] * 0, z[:1, : 2 + rank])
    try:
        mismatched.all_reduce()
    except ValueError as error:
        results["mismatched"] = str(error)

    if rank == 1:
        acc.update(y[:1], torch.full((1, 4), torch.nan))
    results["invalid"], results["omitted"] = outcome(acc.all_reduce()), outcome(acc.all_reduce(), invalid="omit")
    return results


def lightning(world, folder):
    import lightning

    from xpeval.lightning import Metric, Metrics
    from xpeval.torch import UnpaddedSampler

    class Module(lightning.LightningModule):
        def __init__(self, with_ids=False, flatten=False):
            super().__init__()
            self.mse = torch.nn.ModuleList(Metric("mean_squared_error") for _ in range(2))
            self.both = torch.nn.ModuleList(Metrics(["roc_auc", "f1"], threshold=0.5) for _ in range(2))
            self.with_ids, self.flatten, self.unused = with_ids, flatten, torch.nn.Linear(1, 1)

        def validation_step(self, batch, _, dataloader_idx=0):
            ids, y, s = (torch.cat([x, x]) if self.flatten else x for x in batch)
            per_row = {"ids": ids} if self.with_ids else {}
            self.both[dataloader_idx].update(y, s, **per_row)
            self.mse[dataloader_idx](y, s, **per_row)
            self.log_dict(self.both[dataloader_idx])
            self.log("mse", self.mse[dataloader_idx])

    def exact(rows):
        y, s = rows.tensors[1:]
        values = xe.roc_auc_score(y, s), xe.f1_score(y, s, threshold=0.5), xe.mean_squared_error(y, s)
        return [*map(float, values)]

    def validated(module, loaders):
        return [[*own.values()] for own in trainer.validate(module, loaders, verbose=False)]

    generator = torch.Generator().manual_seed(0)
    rows, fewer = (
        TensorDataset(torch.arange(n), torch.arange(n) % 2, torch.rand(n, generator=generator)) for n in (21, 9)
    )
    quiet = dict.fromkeys(["logger", "enable_progress_bar", "enable_checkpointing", "enable_model_summary"], False)
    options = {"accelerator": "cpu", "devices": world, "strategy": "ddp" if world > 1 else "auto", **quiet}
    trainer, module = lightning.Trainer(**options), Module().bfloat16()
    unpadded = UnpaddedSampler(rows, world, trainer.global_rank, shuffle=False)
    found = [
        *validated(module, DataLoader(rows, batch_size=4)),
        *validated(module, DataLoader([*DataLoader(rows, batch_size=3)], batch_size=None)),
        *validated(Module(with_ids=True), DataLoader(rows, batch_size=4)),
        *validated(Module(flatten=True), DataLoader(rows, batch_size=4, sampler=unpadded)),
        *validated(module, [DataLoader(rows, batch_size=8), DataLoader(fewer, batch_size=4)]),
    ]
    results = {"found": found, "exact": [exact(rows)] * 5 + [exact(fewer)]}

    saved, resumed = Module(), Module()
    saved.both[0].persistent(True)
    saved.both[0].update(*rows[trainer.global_rank : 10 : world][1:])
    torch.save(saved.state_dict(), folder / f"{trainer.global_rank}.pt")
    resumed.load_state_dict(torch.load(folder / f"{trainer.global_rank}.pt", weights_only=True))
    resumed.both[0].update(*rows[10 + trainer.global_rank :: world][1:])
    results["resumed"] = [*map(float, resumed.both[0].compute().values())]
    try:
        validated(Module(flatten=True), DataLoader(rows, batch_size=4))
    except ValueError as error:
        results["refused"] = str(error)
    return results


if __name__ == "__main__":
    job, rank, world, folder = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4])
    if world > 1:
        dist.init_process_group("gloo", init_method=(folder / "rendezvous").as_uri(), rank=rank, world_size=world)
    (folder / f"{rank}.json").write_text(
        json.dumps(reductions(rank) if job == "reductions" else lightning(world, folder))
    )
    if world > 1:
        dist.barrier()
        dist.destroy_process_group()
