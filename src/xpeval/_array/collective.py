"""Named arrays from every rank of a `torch.distributed` group, by collectives on their device."""

import json
import sys
from collections.abc import Mapping
from math import inf, prod
from typing import Any

import numpy as np

from .backend import Array, Device, is_tensor, on_host

Arrays = dict[str, Array]


def exchange(note: str, arrays: Arrays, marks: Mapping[str, str], group: Any) -> list[tuple[str, Arrays]] | None:
    """Each rank's `note` and its arrays, as tensors. None outside a distributed run.

    Arrays that are marked `"sum"` or `"max"` are reduced instead, and come with the first rank that has them.
    """
    torch = sys.modules.get("torch")
    if torch is None or not (torch.distributed.is_available() and torch.distributed.is_initialized()):
        return None
    own = {name: _as_tensor(x) for name, x in arrays.items()}
    device = torch.device("cpu")
    if "nccl" in torch.distributed.get_backend(group):  # it takes only tensors on this rank's own GPU
        device = next((x.device for x in own.values() if x.is_cuda), torch.device("cuda", torch.cuda.current_device()))
    own = {name: x.to(device) for name, x in own.items()}

    outline = {name: (x.shape, str(x.dtype).removeprefix("torch."), marks[name]) for name, x in own.items()}
    header = torch.frombuffer(bytearray(json.dumps([note, outline]).encode()), dtype=torch.uint8).to(device)
    sizes = _gathered(torch.tensor([len(header)], device=device), [1] * torch.distributed.get_world_size(group), group)
    headers = _gathered(header, torch.cat(sizes).tolist(), group)
    notes, outlines = zip(*(json.loads(x.cpu().numpy().tobytes()) for x in headers), strict=True)

    reduced = _reduced(own, outlines, device, group)
    kept = [{name: x for name, x in outline.items() if name not in reduced} for outline in outlines]
    sent = [_padded(x.contiguous().reshape(-1).view(torch.uint8)) for name, x in own.items() if name not in reduced]
    lengths = [
        [_padded_length(prod(shape) * getattr(torch, dtype).itemsize) for shape, dtype, _ in x.values()] for x in kept
    ]
    parts = []
    blobs = _gathered(torch.cat([header[:0], *sent]), [*map(sum, lengths)], group)
    for note, outline, own_kept, own_lengths, blob in zip(notes, outlines, kept, lengths, blobs, strict=True):
        found = {name: reduced.pop(name) for name in outline if name in reduced}
        for (name, (shape, dtype, _)), piece in zip(own_kept.items(), blob.split(own_lengths), strict=False):
            found[name] = piece.view(getattr(torch, dtype))[: prod(shape)].reshape(shape)
        parts.append((note, found))
    return parts


def _as_tensor(x: Array) -> Any:
    if on_host(x):
        return Device(np.zeros(1), tensors=True).export(np.asarray(x))
    return x if is_tensor(x) else sys.modules["torch"].from_dlpack(x)


def _padded_length(n_bytes: int) -> int:
    """So that every array starts where its type may."""
    return n_bytes + -n_bytes % 8


def _padded(data: Any, length: int | None = None) -> Any:
    length = _padded_length(len(data)) if length is None else length
    return data if length == len(data) else sys.modules["torch"].cat([data, data.new_zeros(length - len(data))])


def _gathered(data: Any, lengths: list[int], group: Any) -> list[Any]:
    """Gloo gathers only tensors of one length."""
    parts = [data.new_empty(max(lengths)) for _ in lengths]
    if max(lengths):
        sys.modules["torch"].distributed.all_gather(parts, _padded(data, max(lengths)), group)
    return [part[:length] for part, length in zip(parts, lengths, strict=True)]


def _reduced(own: Arrays, outlines: tuple[dict[str, Any], ...], device: Any, group: Any) -> Arrays:
    """One collective for the counts, one for the other sums and one for the maxima."""
    torch, kinds, reduced = sys.modules["torch"], dict[tuple[str, Any], dict[str, Any]](), {}
    for name in sorted({name for outline in outlines for name in outline}):
        sent, dtypes, marks = zip(*(outline[name] for outline in outlines if name in outline), strict=True)
        # States of different shapes are gathered, so that merging them can say what is wrong.
        if marks[0] in ("sum", "max") and all(shape == sent[0] for shape in sent):
            dtype = torch.int64 if {*dtypes} == {"int64"} else torch.float64
            kinds.setdefault((marks[0], dtype), {})[name] = sent[0]
    for (mark, dtype), shapes in kinds.items():
        sizes = [*map(prod, shapes.values())]
        flat = torch.full((sum(sizes),), 0 if mark == "sum" else -inf, dtype=dtype, device=device)
        for (name, shape), part in zip(shapes.items(), flat.split(sizes), strict=True):
            reduced[name] = part.view(shape).copy_(own[name]) if name in own else part.view(shape)
        torch.distributed.all_reduce(flat, getattr(torch.distributed.ReduceOp, mark.upper()), group)
    return reduced
